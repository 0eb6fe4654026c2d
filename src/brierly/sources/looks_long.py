"""A long table read as a wide one gives a wrong score, so one that looks long is refused."""

import re

import numpy as np
import polars as pl

from brierly.cells.labels import YES_NO, keys_of
from brierly.errors import InputError, quoted
from brierly.options import Options, flag_name
from brierly.sources.keys import numbered
from brierly.sources.names import long_column
from brierly.sources.plain_headers import as_text, recognised, typed
from brierly.sources.source import Source

_ROWS, _MOST_COLUMNS = 1000, 100
_HEADERS = {
    "quantiles": r"output_type_id|(quantile_?)?level|quantile|tau|percentile|prob(ability)?",
    "members": r"output_type_id|(ensemble_?)?(member|sample|draw|reali[sz]ation)(_?id)?",
}
# Outcomes that are known for flags as they stand, which saves reading them as labels.
_PLAIN_FLAGS = {0, 1, "0", "1", None}
# Forecasters round, and a few slip.
_SUM_TOLERANCE, _MOST = 0.02, 0.9


def refuse_long(source: Source, options: Options) -> None:
    """Where one column holds the values, and another seems to say what each is the value of."""
    keyword, *others = options.holding("probabilities", "numbers") or ["prob"]
    given = getattr(options, keyword) or recognised(source, "--prob")
    if others or not given or not (value := source.find(as_text(given[0]))):
        return
    if keyword in _HEADERS:
        names = (c for c in source.columns if re.fullmatch(_HEADERS[keyword], c.casefold()))
        column = next((name for name in names if name != value), None)
    else:
        column = _column_of_options(source, options, value) if keyword == "prob" else None
    if column:
        keys = "" if options.id else " --id COLUMN, with the column that says what was forecast"
        raise InputError(
            f"{source.name} looks like a long table, in which several rows form one forecast and "
            f"{quoted(column)} tells them apart. Beside {flag_name(keyword)} {typed(value)}, add "
            f"--long {typed(column)}{keys}.",
            code="looks_long",
            option="long",
            column=column,
        )


def refuse_ungathered(source: Source, fitted: tuple[str, ...]) -> None:
    """Where a correction's columns were gathered from one, which this source has in their stead."""
    if fitted and not source.find(fitted[0]) and (column := source.find(long_column(fitted[0]))):
        raise InputError(
            f"{source.name} has one column {quoted(column)} for all categories. Add --long and "
            "--id, as for the fit.",
            code="looks_long",
            option="long",
        )


def _column_of_options(source: Source, options: Options, value: str) -> str | None:
    """The one whose labels are the outcomes', and over which the probabilities add up to 1."""
    named = [as_text(options.outcome)] if options.outcome else recognised(source, "--outcome")
    outcome = source.find(named[0]) if len(named) == 1 else None
    if not outcome or options.events or options.follow_up or len(source.columns) > _MOST_COLUMNS:
        return None
    part = next(source.parts(_ROWS))
    try:
        table = part.read([outcome])
        if not options.id and {*table.frame[outcome].to_list()} <= _PLAIN_FLAGS:
            return None
        said = table.labels(outcome)
        words = {*keys_of(said.names)}
        # Rows that each say yes or no are forecasts of events, unless they claim one id.
        are_marks = words <= YES_NO.keys()
        if are_marks and not options.id and not _may_hold_words(words):
            return None
        given = (*options.id, options.forecaster, options.issued) if options.id else ()
        keys = [source.column(key, "--id") for key in given if key]
        table = part.read([value, *keys])
        values = table.numbers(value)
        forecast = numbered([table.labels(key).codes for key in keys])[0] if keys else None
    except InputError:
        return None  # It is refused again, and in its turn, when all rows are read.
    if forecast is not None and not _add_up(values, forecast):
        return None
    for column in (name for name in source.columns if name not in (value, outcome, *keys)):
        try:
            labels = part.read([column]).labels(column)
        except InputError:
            continue
        is_offered = words <= {*keys_of(labels.names)}
        if forecast is None:
            rounds = _rounds(labels.codes)
            fits = is_offered and _add_up(values, rounds) and _is_steady(said.codes, rounds)
        else:
            is_once = numbered([forecast, labels.codes])[1].size == len(values)
            is_marked = are_marks and not _is_steady(said.codes, forecast)
            fits = is_once and (is_offered or is_marked) and len(labels.names) < len(values)
        if fits:
            return column
    return None


def _may_hold_words(outcomes: set[str]) -> bool:
    """Whether they could name options, as yes and no do. Any column of flags has 1 and 0."""
    return not outcomes <= {"0", "1", "true", "false"}


def _rounds(labels: np.ndarray) -> np.ndarray:
    """A new forecast starts where a label comes again."""
    starts, seen = np.zeros(len(labels), int), set[int]()
    for row, label in enumerate(labels.tolist()):
        if label in seen:
            starts[row], seen = 1, set()
        seen.add(label)
    return starts.cumsum()


def _add_up(values: np.ndarray, forecast: np.ndarray) -> bool:
    sums, sizes = np.bincount(forecast, values), np.bincount(forecast)
    whole = np.isclose(sums, 1, atol=_SUM_TOLERANCE) | np.isclose(sums, 100, _SUM_TOLERANCE)
    return len(sums) > 1 and bool((whole & (sizes > 1)).mean() >= _MOST)


def _is_steady(outcomes: np.ndarray, forecast: np.ndarray) -> bool:
    return numbered([forecast, outcomes])[1].size == pl.Series(forecast).n_unique()
