"""The forecast columns: whose they are, and in which order."""

from dataclasses import replace

from brierly.columns import names
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError, listed, quoted
from brierly.options import Options, parse
from brierly.sources import Source, label_key

MOST_FORECASTERS = 1_000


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
