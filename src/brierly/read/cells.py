"""What all kinds of cell have in common: their text, and when they count as empty."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Integers = NDArray[np.signedinteger[Any]]

MARKERS = frozenset({"", "na", "n/a", "nan", "#n/a", "null", "<na>", "nat"})
UNDECODED = "\ufffd"
ENCODING_REMEDY = "Name the file's encoding with --encoding, such as cp1252 or utf-16."


class BadCell(Exception):
    """A cell that cannot be read. The table that holds it adds the place."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index, self.problem = index, problem


def refuse_first(bad: pl.Series, problem: str) -> None:
    if bad.any():
        raise BadCell(int(bad.arg_true()[0]), problem)


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars()


def is_marker(text: pl.Series, missing: Iterable[str], markers: bool = True) -> pl.Series:
    """Which trimmed cells stand for a missing value."""
    words = {word.strip().lower() for word in missing} | (MARKERS if markers else {""})
    return text.str.to_lowercase().is_in(list(words)).fill_null(True)


def marker_values(missing: Iterable[str]) -> list[float]:
    """The markers that are numbers, which match however the number is spelled."""
    values = []
    for word in missing:
        with suppress(ValueError):
            values.append(float(word.replace(",", ".")))
    return values


def distinct(text: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct cells, and each cell's position among them (-1 for null)."""
    # Most label columns show all their values early, which saves one pass of hashing.
    values = text.head(4096).drop_nulls().unique()
    coded = text.cast(pl.Enum(values), strict=False) if len(values) < 2048 else None
    if coded is None or coded.null_count() > text.null_count():
        values = text.drop_nulls().unique()
        coded = text.cast(pl.Enum(values))
    width = pl.Int8 if len(values) < 128 else pl.Int32
    return values, coded.to_physical().cast(width).fill_null(-1).to_numpy()
