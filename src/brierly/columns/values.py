"""The values of forecast columns. One that cannot be right is refused; gaps are kept."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from brierly.columns import names
from brierly.columns.limits import ROUNDING, within_unit
from brierly.columns.odds import from_odds
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.sources import Table
from brierly.stats.arrays import Bools, Floats
from brierly.stats.blocks import map_large

LARGEST_VALUE = 1e50
_SAYS_ODDS = re.compile("(?i)^(?!.*(prob|implied|pct|%)).*odds")


@frozen(slots=True)
class Forecaster:
    """`columns` follow the order of the categories or horizons. `holds` is the option's name.

    `labels` stay with the columns where they are no categories. `note` is for the result to say.
    An ensemble that `is_ragged` has as many members in a row as it has values.
    """

    name: str
    columns: tuple[str, ...]
    holds: str
    is_named: bool = False
    labels: tuple[str, ...] = ()
    note: str | None = None
    is_logit: bool = False
    is_ragged: bool = False


def values_of(
    table: Table, one: Forecaster, percent: bool, categories: bool
) -> tuple[Floats, Floats | None]:
    """The probabilities, NaN where missing, and for odds each row's margin."""
    if one.holds == "odds":
        return from_odds(table, one.columns)
    if one.is_logit:
        return _from_logits(table, one.columns, categories), None
    if len(one.columns) == 1:
        return probabilities(table, one.columns[0], percent), None
    matrix = _lines(table, one.columns, partial(probabilities, table, percent=percent)).T
    if categories:
        check_sums(table, one.columns, matrix)
    return matrix, None


def _lines(table: Table, columns: tuple[str, ...], read: Callable[[str], Floats]) -> Floats:
    """A line for each column, with no second copy of them all."""
    lines = np.empty((len(columns), table.height))
    # Reading text leaves remarks, whose order must not depend on threads.
    rows = table.height if all(table.frame[one].dtype.is_float() for one in columns) else 0
    map_large(lambda at: np.copyto(lines[at], read(columns[at])), range(len(columns)), rows)
    return lines


def _from_logits(table: Table, columns: tuple[str, ...], categories: bool) -> Floats:
    # Among several logits, a very low one masks its category.
    logits = _lines(table, columns, table.numbers if categories else table.measured)
    for column, values in zip(columns, logits, strict=True):
        problem = "is not a finite logit. Correct it or, for no chance at all, write -1e9."
        refuse_any(table, column, np.isinf(values), problem)
    if categories:
        logits -= logits.max(axis=0)
        odds: Floats = np.exp(logits, out=logits)
        odds /= odds.sum(axis=0)
        return odds.T
    with np.errstate(over="ignore"):
        prob = 1 / (1 + np.exp(-logits))
    return np.asarray(prob[0] if len(columns) == 1 else prob.T)


def refuse_any(table: Table, column: str, wrong: Bools, problem: str) -> None:
    """Name the first cell at fault, and say how many more there are."""
    if wrong.any():
        more = int(wrong.sum()) - 1
        rest = f" {more:,} more {'row is' if more == 1 else 'rows are'} like it." if more else ""
        raise table.refuse(column, int(wrong.argmax()), problem + rest)


def measurements(table: Table, column: str) -> Floats:
    values = table.measured(column)
    problem = f"is infinite or above {LARGEST_VALUE:g}. Correct it, or name it with --missing."
    refuse_any(table, column, np.abs(values) > LARGEST_VALUE, problem)
    return values


def probabilities(table: Table, column: str, percent: bool) -> Floats:
    values = np.ascontiguousarray(table.numbers(column, percent=percent))
    is_within = within_unit(values)
    if _SAYS_ODDS.search(column) if percent else not is_within:
        _refuse_odds(table, column, 100 * values if percent else values, percent)
    if is_within:
        return values
    wrong = (values < 0) | (values > 1)
    is_marker = wrong.sum() > 1 and (values[wrong] == values[wrong][0]).all()
    looks_like_percent = not percent and not ((values < 0) | (values > 100)).any()
    remedy = "Correct it or, if it marks an empty cell, name it with --missing."
    if looks_like_percent:
        remedy = "If the column holds percentages, add --percent; if not, correct the cell."
    elif not (percent or is_marker) and (values < 0).any() and (values[wrong] % 1).any():
        remedy = "If the column holds logits, add --logits; if not, correct the cell."
    span = "0 to 100" if percent else "0 to 1"
    refuse_any(table, column, wrong, f"is not a probability from {span}. {remedy}")
    return values


def _refuse_odds(table: Table, column: str, values: Floats, percent: bool) -> None:
    """Decimal odds are above 1, mostly under 10, and seldom whole; American ones from 100."""
    known = values[~np.isnan(values)]
    if not len(known) or (np.abs(known) <= 1).any():
        return
    is_decimal = known.min() > 1 and np.median(known) < 10 and (known.round(9) % 1).any()
    if is_decimal or (np.abs(known).min() >= 100 and known.min() < known.max()):
        problem = (
            "may be odds, which need every outcome's column to remove the margin: give --odds or "
            "--baseline as 1=ODDS_FOR,0=ODDS_AGAINST. If the column holds percentages, "
        ) + ("rename it." if percent else "add --percent.")
        raise table.refuse(column, int(np.isnan(values).argmin()), problem, "bad_odds", "odds")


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
            f"{sums[row]:.6g}, not 1. Name every category once, or correct the row.",
            code="bad_value",
        )
