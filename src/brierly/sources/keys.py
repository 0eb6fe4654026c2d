"""Keys in the form in which two sources agree on them, and finding one side's in the other."""

import re

import numpy as np
import polars as pl

from brierly.cells.labels import folded
from brierly.cells.text import Integers, is_marker, trimmed
from brierly.sources.table import Table

_DATE = (
    r"(?i)\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(\d\d?[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d\d?, )(\d\d){1,2})([ T]\d\d?:\d\d.*)?\s*"
)
_NOT_PLAIN = r"^(NULL)?$|[^0-9A-Za-z_:/#-]"
# The numbers that have other spellings, such as 7.0 and +7.
_RESPELLED = r"^[+-]?\d*[.,]\d+$|^\+\d+$"


def are_dates(cells: pl.Series) -> bool:
    first = cells.head(100).drop_nulls()
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    return (
        cells.dtype == pl.String
        and len(first) > 0
        and all(re.fullmatch(_DATE, one) for one in first)
    )


def key_of(table: Table, column: str, as_date: bool = False) -> pl.Series:
    """Equal where --id would take the cells for one label, and null where they are empty."""
    if as_date:
        return pl.Series(table.times(column).values)
    cells = table.frame[column]
    if cells.dtype == pl.String or cells.dtype.is_integer():
        if (whole := _whole_numbers(cells)) is not None:
            return whole
        # Ids are many and mostly plain, which spares them the labels' rules and their sorting.
        text = cells.cast(pl.String)
        if not text.str.contains(_NOT_PLAIN).any():
            return text.str.to_lowercase()
        text = trimmed(text)
        if not text.str.contains(_RESPELLED).any():
            return folded(text.set(is_marker(text, (), markers=False), None))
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
    first = Index(frame).first
    is_first = first == np.arange(len(heads))
    number = (np.cumsum(is_first, dtype=np.int32) - 1)[first]
    return np.repeat(number, np.diff(heads, append=height)), heads[is_first]


class Index:
    """A hash table of one source's keys, which is built once and then serves every batch.

    Polars' join would build its own for each. `first` gives for each row the first with its key.
    """

    def __init__(self, keys: pl.DataFrame) -> None:
        self._types = keys.schema
        self._mask = 2 ** (2 * keys.height).bit_length() - 1
        cells = keys.to_series()
        is_whole = keys.dtypes == [pl.Int64] and not cells.has_nulls() and keys.height > 0
        # Whole keys that lie close together never share a slot, so they need no hashing.
        self._is_dense = is_whole and cells.max() - cells.min() <= self._mask  # type: ignore[operator]
        self._hashes = self._hashed(keys)
        self._rows = np.full(self._mask + 1, -1, np.int32)
        self.first = self._probed(self._hashes, insert=True)

    def rows_of(self, keys: pl.DataFrame, blanks_match: bool) -> Integers:
        """The first row that has each key, or -1."""
        typed = pl.DataFrame([_as_type(cells, self._types[cells.name]) for cells in keys])
        rows = self._probed(self._hashed(typed))
        for cells, own in zip(typed, keys, strict=True):
            if cells.has_nulls():
                can_match = own.is_null() & (blanks_match and not self._is_dense)
                rows[(cells.is_null() & ~can_match).to_numpy()] = -1
        return rows

    def _hashed(self, keys: pl.DataFrame) -> list[Integers]:
        """Two hashes of 64 bits, which in practice only equal keys share."""
        if self._is_dense:
            return [keys.to_series().fill_null(0).to_numpy()]
        each = keys.to_series().hash if keys.width == 1 else keys.hash_rows
        return [each(seed).to_numpy().view(np.int64) for seed in (1, 2)]

    def _probed(self, hashes: list[Integers], insert: bool = False) -> Integers:
        """All keys try their slots at once, and those that meet another key try the next."""
        slots = hashes[0] & self._mask
        found = np.full(len(slots), -1, np.int32)
        waiting = np.arange(len(slots), dtype=np.int32)
        while len(waiting) and len(self._hashes[0]):
            if insert:
                # Of several rows for one slot, the last one written stays.
                is_free = np.flatnonzero(self._rows.take(slots) < 0)[::-1]
                self._rows[slots[is_free]] = waiting[is_free]
            found[waiting] = rows = self._rows.take(slots)
            is_other = np.zeros(len(rows), bool)
            for own, sought in zip(self._hashes, hashes, strict=True):
                is_other |= own.take(rows) != sought
            again = np.flatnonzero(is_other & (rows >= 0))
            found[waiting[again]] = -1
            if self._is_dense:
                break
            waiting, slots = waiting[again], (slots[again] + 1) & self._mask
            hashes = [one[again] for one in hashes]
        return found


def _as_type(cells: pl.Series, kind: pl.DataType) -> pl.Series:
    """Null where that would change a key, as it would make 07 into 7."""
    if cells.dtype == kind:
        return cells
    typed = cells.cast(kind, strict=False)
    return typed.set(typed.cast(cells.dtype).ne_missing(cells), None)
