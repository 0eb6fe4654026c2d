"""The forecast columns: who they belong to, and their values, checked."""

from dataclasses import dataclass, replace

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.options import Options, parse
from brierly.sources import Source, Table, label_key
from brierly.stats.arrays import Bools, Floats
from brierly.validate import names
from brierly.validate.arrays import ROUNDING, within_unit
from brierly.validate.names import Named

MOST_FORECASTERS = 1_000
LARGEST_VALUE = 1e50
_SMALLEST_BOOK = 0.2


@dataclass(frozen=True, slots=True)
class Forecaster:
    """`columns` follow the order of the categories or horizons. `holds` is the option's name."""

    name: str
    columns: tuple[str, ...]
    holds: str
    is_named: bool = False


def forecasters_of(
    source: Source, options: Options
) -> tuple[tuple[Forecaster, ...], tuple[str, ...] | None]:
    """The forecasters in the order given, and the categories that they share."""
    if len(options.mean) != len(options.sd):
        raise InputError("A normal forecast needs one --sd for each --mean.")
    kinds = ("prob", "odds", "members", "mean")
    given = [
        (kind, one)
        for kind in sorted(kinds, key=(*options.given, *kinds).index)
        for one in _named(source, options, kind)
    ]
    if len(given) > MOST_FORECASTERS:
        raise InputError(
            f"{len(given):,} forecasters were named; the limit is {MOST_FORECASTERS:,}."
        )
    categories = None
    if options.follow_up:
        given = [("prob", one) for one in _by_horizon([one for _, one in given], options.horizon)]
    elif not options.is_numeric:
        categories = given[0][1].labels
        given = [(kind, _in_order(one, categories, kind)) for kind, one in given]
    elif options.fair and any(len(one.columns) < 2 for _, one in given):
        raise InputError("--fair needs at least two members.")
    titles = [one.title for _, one in given]
    found = tuple(
        Forecaster(
            title if titles.count(title) == 1 else one.name or ",".join(one.columns),
            one.columns,
            kind,
            one.name is not None,
        )
        for title, (kind, one) in zip(titles, given, strict=True)
    )
    if len({one.name for one in found}) < len(found):
        twice = next(title for title in titles if titles.count(title) > 1)
        raise InputError(
            f"The forecaster {quoted(twice)} is named twice. Drop one, or name each: --prob NAME:…"
        )
    return found, categories


def _named(source: Source, options: Options, kind: str) -> list[Named]:
    if kind != "mean":
        return list(names.forecasters(source, getattr(options, kind), f"--{kind}"))
    centres = [names.named(source, mean, "--mean") for mean in options.mean]
    if any(len(centre.columns) > 1 for centre in centres):
        raise InputError(
            "--mean takes one column. Repeat --mean and --sd for each forecaster or, for an "
            "ensemble, use --members."
        )
    return [
        Named(centre.title, (centre.columns[0], source.column(sd, "--sd")))
        for centre, sd in zip(centres, options.sd, strict=True)
    ]


def _in_order(one: Named, categories: tuple[str, ...] | None, kind: str) -> Named:
    if one.labels is None and kind == "odds":
        raise InputError(
            "--odds needs the odds of every outcome, to remove the margin: "
            "--odds H=home_odds,D=draw_odds,A=away_odds."
        )
    if one.labels is not None and len(one.labels) < 2:
        raise InputError(f"--{kind} names one category. Name all of them, or one plain column.")
    column = dict(zip(map(label_key, one.labels or ()), one.columns, strict=False))
    if set(column) != set(map(label_key, categories or ())):
        shown = [listed(map(quoted, labels or ())) or "none" for labels in (categories, one.labels)]
        raise InputError(
            f"Every forecaster needs the same categories. The first has {shown[0]}, "
            f"and {quoted(one.title)} has {shown[1]}."
        )
    if categories is None:
        return one
    return replace(one, columns=tuple(column[label_key(label)] for label in categories))


def _by_horizon(given: list[Named], horizons: tuple[float, ...]) -> list[Named]:
    """Each forecaster with one column per horizon: a risk by one time is no risk by another."""
    if len(set(horizons)) < len(horizons):
        raise InputError("A --horizon is given twice. Give each once.")
    example = ",".join(f"{horizon:g}=COLUMN" for horizon in horizons)
    refusal = InputError(
        "Each --horizon needs its own probability column. Give one --prob for each, in the same "
        f"order, or for each forecaster --prob NAME:{example}."
    )
    if all(one.labels is None for one in given) and len(horizons) > 1:
        columns = tuple(one.columns[0] for one in given)
        if not len(columns) == len(set(columns)) == len(horizons):
            raise refusal
        return [Named(None, columns)]
    found = []
    for one in given:
        try:
            times = horizons[:1] if one.labels is None else map(parse.number, one.labels)
            column = dict(zip(times, one.columns, strict=True))
            found.append(Named(one.name, tuple(column[horizon] for horizon in horizons)))
        except (KeyError, ValueError):
            raise refusal from None
    return found


def values_of(
    table: Table, one: Forecaster, percent: bool, categories: bool
) -> tuple[Floats, Floats | None]:
    """The forecasts, NaN where missing, and for odds each row's margin."""
    if one.holds == "odds":
        return _from_odds(table, one.columns)
    if one.holds == "prob":
        values = [probabilities(table, column, percent) for column in one.columns]
        if len(values) == 1:
            return values[0], None
        matrix = np.stack(values).T
        if categories:
            check_sums(table, one.columns, matrix)
        return matrix, None
    matrix = np.stack([measurements(table, column) for column in one.columns]).T
    if one.holds == "mean":
        refuse_any(
            table,
            one.columns[1],
            matrix[:, 1] <= 0,
            "is no standard deviation: it must be above 0.",
        )
    return matrix, None


def refuse_any(table: Table, column: str, wrong: Bools, problem: str) -> None:
    """Name the first cell at fault, and say how many more there are."""
    if wrong.any():
        more = int(wrong.sum()) - 1
        rest = f" {more:,} more {'row is' if more == 1 else 'rows are'} like it." if more else ""
        raise table.refuse(column, int(wrong.argmax()), problem + rest)


def measurements(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    problem = f"is infinite or above {LARGEST_VALUE:g}. Correct it, or name it with --missing."
    refuse_any(table, column, np.abs(values) > LARGEST_VALUE, problem)
    return values


def probabilities(table: Table, column: str, percent: bool) -> Floats:
    values = np.ascontiguousarray(table.numbers(column, percent=percent))
    if within_unit(values):
        return values
    wrong = (values < 0) | (values > 1)
    looks_like_percent = not percent and not ((values < 0) | (values > 100)).any()
    remedy = "Correct it or, if it marks an empty cell, name it with --missing."
    if looks_like_percent:
        remedy = "If the column holds percentages, add --percent; if not, correct the cell."
    span = "0 to 100" if percent else "0 to 1"
    refuse_any(table, column, wrong, f"is not a probability from {span}. {remedy}")
    return values


def refuse_doubtful_scale(table: Table, column: str) -> None:
    """Under "Risk (%)", a bare 0.5 may be one half or half a percent."""
    if "%" in column:
        # A cell with its own percent sign or format is the same on both scales.
        bare = table.numbers(column) > table.numbers(column, percent=True)
        problem = (
            "could be a percentage or a fraction. Add --percent if the column runs to 100, or "
            f"--prob {names.typed(column)} if it runs to 1."
        )
        refuse_any(table, column, bare, problem)


def check_sums(table: Table, columns: tuple[str, ...], prob: Floats) -> None:
    sums = prob.sum(axis=1)
    wrong = np.abs(sums - 1) > ROUNDING
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(row)}: the probabilities in {listed(map(quoted, columns))} add up to "
            f"{sums[row]:.6g}, not 1. Name every category once, or correct the row."
        )


def _from_odds(table: Table, columns: tuple[str, ...]) -> tuple[Floats, Floats]:
    odds = np.stack([measurements(table, column) for column in columns])
    for column, values in zip(columns, odds, strict=True):
        problem = "is not decimal odds, which are above 1. Correct it, or name it with --missing."
        refuse_any(table, column, values <= 1, problem)
    implied = 1 / odds
    book = implied.sum(axis=0)
    problem = (
        f"and its row's other odds imply under {_SMALLEST_BOOK:.0%} in all, not about 100%. Give "
        "decimal odds for every outcome or, if these are percentages, use --prob and --percent."
    )
    refuse_any(table, columns[0], book < _SMALLEST_BOOK, problem)
    return (implied / book).T, book - 1
