"""Decimal, American and fractional odds as probabilities. Each row shows which it has."""

from dataclasses import replace

import numpy as np
import polars as pl

from brierly.columns.limits import ROUNDING
from brierly.sources import Table
from brierly.stats.arrays import Bools, Floats

_FRACTION = r"^\s*([0-9]+\.?[0-9]*) ?[-/:] ?([0-9]+\.?[0-9]*)\s*$"
_EVENS = r"(?i)^\s*(evens?|evs?)\s*$"
# The best prices of many bookmakers, or a market without its draw, still imply over a half.
_SMALLEST_BOOK = 0.5
# Margins grow with the field: some 5% on a match, and up to 100% on a golf tournament.
_MARGIN_PER_OUTCOME, _LARGEST_BOOK = 0.2, 3.0


def from_odds(table: Table, columns: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The probabilities, with the margin removed in proportion, and each row's margin."""

    def refuse(wrong: Bools, problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong.T)[0]
            raise table.refuse(columns[column], row, problem, "bad_odds", "odds")

    cells = zip(*(_cells(table, column) for column in columns), strict=True)
    odds, is_fraction, is_evens = map(np.stack, cells)
    if is_fraction.any():
        problem = "is beside fractional odds. Write the whole row as fractions, such as 4/1."
        refuse(is_fraction.any(axis=0) & ~is_fraction & ~np.isnan(odds), problem)
    if (is_long := np.abs(odds) >= 100).any():
        # As decimals, odds that are all 100 or more would imply next to nothing.
        is_american = (is_long | np.isnan(odds)).all(axis=0) & ~is_fraction.any(axis=0)
        is_american &= (odds < 0).any(axis=0) | (len(columns) < 100 * _SMALLEST_BOOK)
        size = np.maximum(np.abs(odds), 100)
        odds = np.where(is_american, 1 + np.where(odds < 0, 100 / size, size / 100), odds)
    odds[is_evens] = 2
    refuse(
        (odds <= 1) | np.isinf(odds),
        "is not decimal odds, which are above 1, nor in a row of American odds, such as -150 and "
        "+130. Correct it, or name it with --missing.",
    )
    implied = 1 / odds
    book = implied.sum(axis=0)
    largest = min(1 + _MARGIN_PER_OUTCOME * len(columns), _LARGEST_BOOK)
    if (wrong := (book < _SMALLEST_BOOK) | (book > largest)).any():
        refuse(
            wrong[None],
            f"and its row's other odds imply {book[wrong][0]:.0%} in all, a margin that no "
            "bookmaker has. Name the odds of every outcome once, correct the row or leave it out "
            "with --where or, if these are percentages, use --prob and --percent.",
        )
    return (implied / book).T, book - 1


def are_odds(table: Table, columns: tuple[str, ...]) -> bool:
    """Whether most rows hold odds, which are above 1 and add up neither to 1 nor to 100."""
    odds, is_fraction, _ = map(np.stack, zip(*(_cells(table, c) for c in columns), strict=True))
    total = (odds - is_fraction).sum(axis=0)
    adds_up = np.minimum(np.abs(total - 1), np.abs(total / 100 - 1)) <= ROUNDING
    could_be = (np.abs(odds) > 1).all(axis=0) & ~adds_up
    return bool(could_be.sum() > np.count_nonzero(~np.isnan(total)) / 2)


def _cells(table: Table, column: str) -> tuple[Floats, Bools, Bools]:
    """The numbers, fractions as decimal odds; which cells were fractions; and which "evens"."""
    cells = table.frame[column]
    if cells.dtype.is_numeric():
        none = np.zeros(table.height, bool)
        return table.numbers(column), none, none
    text = cells.cast(pl.String)
    is_evens = text.str.contains(_EVENS).fill_null(False)
    parts = text.str.extract_groups(_FRACTION).struct.unnest().cast(pl.Float64)
    ratio = (parts[:, 0] / parts[:, 1]).to_numpy()
    is_fraction = ~np.isnan(ratio)
    rest = text.set(is_evens | pl.Series(is_fraction), None)
    numbers = replace(table, frame=table.frame.with_columns(rest)).numbers(column)
    return np.where(is_fraction, 1 + ratio, numbers), is_fraction, is_evens.to_numpy()
