"""Keys in the form in which two sources agree on them, and finding one side's in the other."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from brierly.cells.labels import folded
from brierly.cells.text import Integers, trimmed
from brierly.sources.table import Table

_DATE = re.compile(r"\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:\d\d.*)?\s*")
# The numbers that have other spellings, such as 7.0 and +7.
_RESPELLED = r"^[+-]?\d*[.,]\d+$|^\+\d+$"
# Whole keys are looked up in an array if that has at most this many places for each.
_SPARSEST = 16


def are_dates(cells: pl.Series) -> bool:
    first = cells.head(100).drop_nulls()
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    return cells.dtype == pl.String and len(first) > 0 and all(map(_DATE.fullmatch, first))


def key_of(table: Table, column: str, as_date: bool = False) -> pl.Series:
    """Equal where --id would take the cells for one label, and null where they are empty."""
    if as_date:
        return pl.Series(table.times(column).values)
    cells = table.frame[column]
    if cells.dtype == pl.String or cells.dtype.is_integer():
        if (whole := _whole_numbers(cells)) is not None:
            return whole
        # Ids are many and mostly plain, which spares them the labels' rules and their sorting.
        text = trimmed(cells)
        if not text.str.contains(_RESPELLED).any():
            return folded(text.replace("", None))
    labels = table.labels(column, markers=False)
    names = folded(pl.Series(labels.names, dtype=pl.String))
    return names.extend_constant(None, 1).gather(labels.codes)


def _whole_numbers(cells: pl.Series) -> pl.Series | None:
    for some in (cells.head(100), cells):
        whole = some.cast(pl.Int64, strict=False)
        if whole.null_count() > some.null_count():
            return None
    if cells.dtype == pl.String and (cells.str.starts_with("0") & (cells != "0")).any():
        return None
    return whole


def numbered(codes: list[Integers]) -> tuple[Integers, Integers]:
    """Each row's number among the combinations of codes, as they appear; and their first rows."""
    height = len(codes[0])
    starts = np.zeros(height, bool)
    starts[:1] = True
    for part in codes:
        starts[1:] |= part[1:] != part[:-1]
    # Rows that belong together mostly stand together, so only the first of each run is hashed.
    heads = np.flatnonzero(starts)
    frame = pl.DataFrame({str(at): part[heads] for at, part in enumerate(codes)})
    first = _first_alike(frame)
    is_first = first == np.arange(len(heads))
    number = (np.cumsum(is_first, dtype=np.int32) - 1)[first]
    return np.repeat(number, np.diff(heads, append=height)), heads[is_first]


def _first_alike(keys: pl.DataFrame) -> Integers:
    first = keys.with_row_index().select(pl.col("index").first().over(keys.columns))
    return first.to_series().to_numpy().astype(np.int32)


@dataclass(frozen=True)
class Index:
    """The keys of one table. `first` gives for each row the first that has its key.

    `places` gives that row for each whole key from `low` on, where such an array is short enough.
    """

    keys: pl.DataFrame
    first: Integers
    places: Integers | None = None
    low: int = 0

    @classmethod
    def of(cls, keys: pl.DataFrame) -> "Index":
        if keys.dtypes == [pl.Int64] and keys.height and not keys.to_series().has_nulls():
            whole = keys.to_series().to_numpy()
            low, high = int(whole.min()), int(whole.max())
            if high - low < _SPARSEST * len(whole):
                places, rows = np.full(high - low + 2, -1, np.int32), np.arange(len(whole))
                places[whole - low] = rows
                if np.array_equal(places[whole - low], rows):
                    return cls(keys, rows, places, low)
        return cls(keys, _first_alike(keys))

    def rows_of(self, keys: pl.DataFrame, blanks_match: bool) -> Integers:
        """The first row that has each key, or -1."""
        if self.places is not None and keys.dtypes == [pl.Int64]:
            place = keys.to_series() - self.low
            beyond = len(self.places) - 1
            return self.places[place.clip(-1, beyond).fill_null(-1).to_numpy()]
        if not any(keys.null_count().row(0)) and keys.equals(self.keys):
            return self.first
        own = self.keys.with_row_index().filter(pl.Series(self.first == np.arange(len(self.first))))
        unlike = pl.col([name for name in keys.columns if keys[name].dtype != own[name].dtype])
        keys, own = (side.with_columns(unlike.cast(pl.String)) for side in (keys, own))
        found = keys.join(
            own, keys.columns, "left", nulls_equal=blanks_match, maintain_order="left"
        )
        return found["index"].cast(pl.Int32).fill_null(-1).to_numpy()
