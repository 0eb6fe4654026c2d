"""Dependence that no option names, looked for in a sample before the rows are scored."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from brierly.errors import InputError, listed, quoted
from brierly.options import Options
from brierly.results.base import FOUND_DEPENDENCE, Finding
from brierly.sources import Source, Table
from brierly.sources.names import wide_name
from brierly.sources.sampling import sample_of
from brierly.stats.arrays import Floats, Ints
from brierly.stats.calibration.trials import log_odds_of
from brierly.stats.inference import comovement, repeats
from brierly.stats.inference.repeats import Outcomes
from brierly.stats.ordering import ranks
from brierly.validate.clock import readable_dates
from brierly.validate.forecasts import Forecasts
from brierly.validate.roles import Found, Roles

# Bounds on the search's time: the cells that are read, and the columns that are tried.
_MOST_CELLS, _MOST_COLUMNS = 1_500_000, 30
# Rows with a gap all count as one event or date, which only a few may do.
_MOST_GAPS = 0.01
# So many cells tell text and measurements from whole numbers.
_FIRST_CELLS = 100
# Plain numbers are periods only under such a header. "time" and "days" are as often durations.
_PERIODS = {"date", "year", "yr", "yyyy", "season", "quarter", "month", "week", "day", "period"}
# Parsing is tried only on a column whose first cell has a year, or three numbers.
_LIKE_A_DATE = re.compile(r"(?i)^\s*\d{4}[-/ qwm]|\d[-/. ]\w+[-/., ]+\d\d|[-/ ]\d{4}$")
# These dates tell of the case, or of how it ended, and not of when it took place.
_NOT_WHEN = re.compile(r"birth|born|\bdob\b|death|died|resolv|resolution|closed|\bend(ed)?\b")


def search(
    source: Source, roles: Roles, options: Options, used_of: Callable[[Table], Forecasts]
) -> Found:
    """`used_of` gives the rows of a table that count."""
    if options.independent or options.cluster or not source.columns_are_the_users:
        return Found()
    spare = _spare_columns(source, roles)
    if not spare:
        return Found()
    rows = min(max(_MOST_CELLS // len(source.columns), 4_000), repeats.MOST_ROWS)
    try:
        carried = set(spare) - set(roles.columns)
        table = sample_of(source, rows, [*roles.columns, *spare], roles.numeric, carried)
        used = used_of(table)
    except InputError:
        return Found()  # Reading all rows finds the same fault, and knows its row.
    spare = [name for name in spare if _is_plain(table.frame[name]) and _follows_id(used, name)]
    used = _one_forecaster(used)
    if len(used) < comovement.FEWEST_DATES or not spare:
        return Found()
    return _found(used, spare, min(table.height / max(source.estimated_rows(), 1), 1.0))


def told(found: Found) -> list[Finding]:
    named = listed(map(quoted, found.event))
    signs = [f"rows with the same {named} repeat one event"] if found.event else []
    signs += [f"errors move together within {quoted(found.dates)}"] if found.dates else []
    message = f"Ranges and tests allow for dependence: {', and '.join(signs)}."
    remedy = "To take the rows as independent, add --independent."
    return [Finding(FOUND_DEPENDENCE, "note", message, remedy=remedy)] if signs else []


def _spare_columns(source: Source, roles: Roles) -> list[str]:
    """Those that hold no forecast, outcome or weight. Of very many, the first, and any dates."""
    taken = {*roles.numeric, *roles.keys.get("forecaster", ()), *source.layout.repeated, ""}
    if isinstance(roles.outcome, str):
        taken.update(source.expression_columns(roles.outcome, "--outcome"))
    elif roles.outcome is not None:
        taken.update(roles.outcome.columns)
    names = [name for name in source.columns if taken.isdisjoint((name, wide_name(name, "0")))]
    return [*names[:_MOST_COLUMNS], *filter(_names_periods, names[_MOST_COLUMNS:])][
        : 2 * _MOST_COLUMNS
    ]


def _follows_id(used: Forecasts, column: str) -> bool:
    """Whether it describes what was forecast, and so is the same in all rows of an id."""
    if used.id is None:
        return True
    values = used.table.frame[column].hash().to_numpy()[used.positions()]
    of_id = np.empty(len(used.id), values.dtype)
    of_id[used.id.codes] = values
    return bool((of_id[used.id.codes] == values).all())


def _is_plain(cells: pl.Series) -> bool:
    kind = cells.dtype
    return kind.is_numeric() or kind in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Datetime)


def _one_forecaster(used: Forecasts) -> Forecasts:
    """One row for each id, or else the rows of the forecaster who has most."""
    _, used = next(used.by_horizon())
    name = max(used.prob, key=lambda name: np.count_nonzero(used.has_forecast(name)))
    used = replace(used, prob={name: used.prob[name]})
    used = used.take(used.has_forecast(name))
    if used.id is not None:
        used = used.take(np.sort(np.unique(used.id.codes, return_index=True)[1]))
    elif used.forecaster is not None and len(used):
        used = used.take(used.forecaster.codes == np.bincount(used.forecaster.codes).argmax())
    return used.take(np.arange(len(used)) < repeats.MOST_ROWS)


def _found(used: Forecasts, spare: list[str], sampled: float) -> Found:
    key: tuple[str, ...] = ()
    columns = dict(_keys(used, spare)) if used.total is None else {}
    if columns and (found := repeats.repeated_key(list(columns.values()), _views(used), sampled)):
        key, used = tuple(list(columns)[at] for at in found.columns), used.take(found.rows)
    # Under censoring, who is still followed depends on the date, whatever the outcomes do.
    is_open = used.time is None and used.follow_up is None
    if not (is_open and (dates := dict(_dates(used, spare)))):
        return Found(key, None)
    errors, squares = _errors(used)
    effects = {
        name: comovement.design_effect(date, errors, squares, len(dates), sampled)
        for name, date in dates.items()
    }
    strongest = max(effects, key=effects.__getitem__)
    return Found(key, strongest if effects[strongest] > 1 else None)


def _keys(used: Forecasts, spare: list[str]) -> Iterator[tuple[str, Floats]]:
    """The columns that could name something, as numbers: their own, or one for each text."""
    for name in spare:
        cells = used.table.frame[name]
        first = _numbers(cells.head(_FIRST_CELLS))
        if first is not None and (first % 1 > 0).any():
            continue  # A measurement.
        cells = cells if used.position is None else cells.gather(used.position)
        if cells.null_count() > _MOST_GAPS * len(cells):
            continue
        numbers = None if first is None else _numbers(cells)
        if numbers is None:
            # Fifty-two bits are whole numbers as doubles too.
            numbers = (cells.cast(pl.String).hash() // 2**12).cast(pl.Float64)
        values = np.clip(np.nan_to_num(numbers.to_numpy()), -(2.0**62), 2.0**62)
        if values.min() < values.max():
            yield name, values


def _numbers(cells: pl.Series) -> pl.Series | None:
    is_typed = cells.dtype.is_numeric() or cells.dtype.is_temporal()
    numbers = (cells.to_physical() if is_typed else cells.cast(pl.String)).cast(
        pl.Float64, strict=False
    )
    return numbers if numbers.null_count() == cells.null_count() else None


def _as_event(used: Forecasts) -> tuple[Floats, Ints]:
    """With categories, the event is that one of the first few happened, about half the time."""
    prob = used.forecast()
    if prob.ndim == 1:
        return prob, used.happened
    last = int(np.abs(np.cumsum(prob.mean(axis=0))[:-1] - 0.5).argmin())
    return np.minimum(prob[:, : last + 1].sum(axis=1), 1), (used.outcome <= last).view(np.int8)


def _views(used: Forecasts) -> list[Outcomes]:
    observed = used.observed if used.follow_up is None else used.follow_up * (1 + used.outcome)
    if observed is not None:
        return [Outcomes.of_number(used.kind.centres(used.forecast())[0], observed)]
    prob, happened = _as_event(used)
    views = [Outcomes.of_event(prob, happened)]
    if prob.min() < 0.5 < prob.max() and used.categories is None:
        # A row for each side of a game repeats whether the favourite won.
        views.append(Outcomes.of_event(np.maximum(prob, 1 - prob), happened == (prob >= 0.5)))
    return views


def _words(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", header).casefold()


def _names_periods(header: str) -> bool:
    return not _PERIODS.isdisjoint(_words(header).split())


def _dates(used: Forecasts, spare: list[str]) -> Iterator[tuple[str, Ints]]:
    """The columns of dates or periods, with each row's place among them."""
    table = used.table
    for name in spare:
        first = "".join(table.frame[name].drop_nulls().head(1).cast(pl.String))
        may_be = _names_periods(name) or "time" in _words(name) or _LIKE_A_DATE.search(first)
        if not may_be or _NOT_WHEN.search(_words(name)):
            continue
        with suppress(InputError):
            clock = readable_dates(table, name)[used.positions()]
            is_period = _names_periods(name) and not (clock.dates % 1 > 0).any()
            if clock.missing.mean() <= _MOST_GAPS and (is_period or not clock.numeric):
                yield name, ranks(np.nan_to_num(clock.dates).clip(-(2.0**62), 2.0**62))[0]


def _errors(used: Forecasts) -> tuple[Floats, Floats]:
    """Each row's sum of errors that the forecast does not explain, and of their squares."""
    weight = np.ones(len(used)) if used.weight is None else used.weight
    cases = weight if used.total is None else weight * used.total
    if used.observed is not None:
        centre = used.kind.centres(used.forecast())[0]
        # As ranks, a few large misses do not decide.
        errors, place = (
            np.sort(x).searchsorted(x) / len(x) for x in (used.observed - centre, centre)
        )
        basis, spread = np.stack([place**power for power in range(4)]), np.zeros(len(used))
    else:
        prob, happened = _as_event(used)
        rate = happened if used.events is None or used.total is None else used.events / used.total
        errors, variance = rate - prob, prob * (1 - prob)
        spread = np.asarray(rate * (1 - rate), float)
        basis = np.stack([np.ones(len(prob)), prob, variance, variance * log_odds_of(prob)])
    left = comovement.unexplained(errors, cases, basis)
    return cases * left, cases * weight * (left**2 + spread)
