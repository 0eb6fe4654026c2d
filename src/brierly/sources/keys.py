"""Keys in the form in which two sources agree on them, and finding one side's in the other."""

import re
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
import polars as pl

from brierly.cells.labels import folded
from brierly.cells.text import Integers, is_marker, trimmed
from brierly.sources.table import Table

_DATE = (
    r"(?i)\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(\d\d?[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d\d?, )(\d\d){1,2})([ T]\d\d?:\d\d.*)?\s*"
)
_PLAIN, _CAPITALS = f"{digits}{ascii_lowercase}_:/#-".encode(), ascii_uppercase.encode()
# The numbers that have other spellings, such as 7.0 and +7.
_RESPELLED = r"^[+-]?\d*[.,]\d+$|^\+\d+$"
_STEP = 2**16  # Rows at a time, so that what is made on the way stays in the cache.


def are_dates(cells: pl.Series) -> bool:
    first = cells.head(100).drop_nulls()
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    return (
        cells.dtype == pl.String
        and len(first) > 0
        and all(re.fullmatch(_DATE, one) for one in first)
    )


def key_of(table: Table, column: str, as_date: bool = False, exact: bool = False) -> pl.Series:
    """Equal where --id would take the cells for one label, and null where they are empty.
    With `exact`, letter case tells keys apart."""
    if as_date:
        return pl.Series(table.times(column).values)
    cells = table.frame[column]
    if cells.dtype == pl.String or cells.dtype.is_integer():
        if (whole := _whole_numbers(cells)) is not None:
            return whole
        # Ids are many and mostly plain, which spares them the labels' rules and their sorting.
        text = cells.cast(pl.String)
        if (plain := _plain_words(text, exact)) is not None:
            return plain
        text = trimmed(text)
        if not text.str.contains(_RESPELLED).any():
            text = text.set(is_marker(text, (), markers=False), None)
            return text if exact else folded(text)
    labels = table.labels(column, markers=False, exact=exact)
    return labels.by_row(labels.text if exact else folded(labels.text))


def _plain_words(text: pl.Series, exact: bool) -> pl.Series | None:
    """Many cells as one text are searched much faster than each on its own."""
    has_capitals = False
    for at in range(0, len(text), _STEP):
        others = text.slice(at, _STEP).str.join("")[0].encode().translate(None, _PLAIN)
        if others.translate(None, _CAPITALS):
            return None
        has_capitals |= bool(others)
    if (text == "").any() or (has_capitals and (text == "NULL").any()):
        return None
    return text.str.to_lowercase() if has_capitals and not exact else text


def _whole_numbers(cells: pl.Series) -> pl.Series | None:
    for some in (cells.head(100), cells):
        whole = some.cast(pl.Int64, strict=False)
        if whole.null_count() > some.null_count():
            return None
    if cells.dtype == pl.String and (cells.filter(cells.str.starts_with("0")) != "0").any():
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
        slots = 2 ** (2 * keys.height).bit_length()
        cells = keys.to_series()
        # Whole keys that lie close together are their own slots, and need no hashing.
        self._least: int | None = None
        if keys.dtypes == [pl.Int64] and not cells.has_nulls() and keys.height > 0:
            least, most = int(cells.to_numpy().min()), int(cells.to_numpy().max())
            self._least, slots = (
                (least, most - least + 2) if most - least < slots else (None, slots)
            )
        self._rows = np.full(slots, -1, np.int32)
        self._hashes = self._hashed(keys)
        self.first = self._found(self._hashes, insert=True)

    @cached_property
    def again(self) -> Integers:
        """The rows whose key an earlier row has."""
        return np.flatnonzero(self.first != np.arange(len(self.first), dtype=np.int32))

    def rows_of(self, keys: pl.DataFrame, blanks_match: bool) -> Integers:
        """The first row that has each key, or -1."""
        typed = pl.DataFrame([_as_type(cells, self._types[cells.name]) for cells in keys])
        rows = self._found(self._hashed(typed))
        for cells, own in zip(typed, keys, strict=True):
            if cells.has_nulls():
                can_match = own.is_null() & (blanks_match and self._least is None)
                rows[(cells.is_null() & ~can_match).to_numpy()] = -1
        return rows

    def _hashed(self, keys: pl.DataFrame) -> Integers:
        """For each key its own slot, or two hashes, which in practice only equal keys share."""
        if self._least is not None:
            # Keys outside the range get the last slot, which stays empty.
            places = (keys.to_series().fill_null(0).to_numpy() - self._least).view(np.uint64)
            return np.asarray(np.minimum(places, len(self._rows) - 1).view(np.int64))
        each = keys.to_series().hash if keys.width == 1 else keys.hash_rows
        return np.column_stack([each(seed).to_numpy().view(np.int64) for seed in (1, 2)])

    def _found(self, hashes: Integers, insert: bool = False) -> Integers:
        if self._least is not None:
            if insert:
                self._rows[hashes[::-1]] = (rows := np.arange(len(hashes), dtype=np.int32))[::-1]
                if np.count_nonzero(self._rows >= 0) == len(rows):
                    return rows
            return self._rows.take(hashes)
        found = np.full(len(hashes), -1, np.int32)
        for at in range(0, len(hashes) if len(self._hashes) else 0, _STEP):
            self._probe(hashes[at : at + _STEP], at, found, insert)
        return found

    def _probe(self, hashes: Integers, start: int, found: Integers, insert: bool) -> None:
        """All keys try their slots at once, and those that meet another key try the next."""
        mask = len(self._rows) - 1
        slots = hashes[:, 0] & mask
        waiting = np.arange(start, start + len(slots), dtype=np.int32)
        while len(waiting):
            rows = self._rows.take(slots)
            if insert:
                # Of several rows for one slot, the last one written stays.
                free = np.flatnonzero(rows < 0)[::-1]
                self._rows[free_slots := slots[free]] = waiting[free]
                rows[free] = self._rows.take(free_slots)
            found[waiting] = rows
            met = np.flatnonzero(rows != waiting if insert else rows >= 0)
            differs = self._hashes.take(rows[met], axis=0) != hashes.take(met, axis=0)
            again = met[differs[:, 0] | differs[:, 1]]
            waiting, slots, hashes = waiting[again], (slots[again] + 1) & mask, hashes[again]


def _as_type(cells: pl.Series, kind: pl.DataType) -> pl.Series:
    """Null where that would change a key, as it would make 07 into 7."""
    if cells.dtype == kind:
        return cells
    typed = cells.cast(kind, strict=False)
    return typed.set(typed.cast(cells.dtype).ne_missing(cells), None)
