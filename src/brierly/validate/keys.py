"""Groups, ids, clusters and forecasters: columns whose values together name a set of rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from brierly.cells.labels import folded
from brierly.cells.text import UNDECODED
from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.results.base import EMPTY
from brierly.sources import Table
from brierly.sources.names import name_key
from brierly.stats.arrays import Array, Ints
from brierly.stats.ordering import packed, renumbered
from brierly.stats.segments import Segments

# A tuple is quicker to look into than a Series, but few of so many names are ever shown.
_MOST_NAMES = 250_000


@frozen(slots=True)
class Key:
    """`codes` numbers each row's value, in sorted order. An empty cell is a value of its own.

    `parts[j, code]` is the place of that value's j-th part in `names[j]`, or -1 if it is empty.
    `merged` are the columns in which several spellings became one value.
    """

    codes: Ints
    columns: tuple[str, ...]
    names: tuple[tuple[str, ...] | pl.Series, ...]
    parts: Ints
    merged: tuple[str, ...] = ()
    is_found: bool = False
    is_cased: bool = False

    @classmethod
    def read(cls, table: Table, columns: tuple[str, ...], exact: bool = False) -> "Key":
        # "NA" may be Namibia, or someone's initials.
        labels = [
            table.labels(column, False, exact)
            if exact or name_key(column) in table.reading.ids
            else table.names(column, False)
            for column in columns
        ]
        merged = tuple(name for name, one in zip(columns, labels, strict=True) if one.merges_cases)
        codes, count = combined([one.codes for one in labels])
        parts = np.empty((len(labels), count), np.intp)
        for part, one in zip(parts, labels, strict=True):
            part[codes] = one.codes
        names = tuple(one.text if len(one.text) > _MOST_NAMES else one.names for one in labels)
        return cls(codes, columns, names, parts, merged, is_cased={*columns} <= {*table.cased})

    @classmethod
    def found(cls, table: Table, columns: tuple[str, ...], ids: "Key | None") -> "Key":
        """Of columns that nobody named, which therefore refuse no cell and split no id."""
        texts = (table.frame[name] for name in columns if table.frame.schema[name] == pl.String)
        garbled = (one for one in texts if one.str.contains(UNDECODED, literal=True).any())
        frame = table.frame.with_columns(one.str.replace_all(UNDECODED, "?") for one in garbled)
        reading = replace(table.reading, ids=frozenset(map(name_key, columns)))
        key = cls.read(replace(table, frame=frame, reading=reading), columns)
        if ids is None:
            return replace(key, is_found=True)
        of_id = np.empty(len(ids), key.codes.dtype)
        of_id[ids.codes] = key.codes
        return replace(key, codes=of_id[ids.codes], is_found=True)

    def __len__(self) -> int:
        """How many values the whole table has; some may have no rows left."""
        return len(self.parts[0])

    def __getitem__(self, rows: Array | slice) -> "Key":
        return Key(
            self.codes[rows], self.columns, self.names, self.parts, (), self.is_found, self.is_cased
        )

    @property
    def blank(self) -> Array:
        """The rows in which every part is empty."""
        return np.isin(self.codes, np.flatnonzero((self.parts < 0).all(axis=0)), kind="sort")

    def value(self, code: int) -> dict[str, str | None]:
        places = zip(self.columns, self.names, self.parts[:, code].tolist(), strict=True)
        return {column: names[at] if at >= 0 else None for column, names, at in places}

    def label(self, code: int) -> str:
        return " / ".join(part or EMPTY for part in self.value(code).values())

    @property
    def texts(self) -> list[pl.Series]:
        """Each column's `names`, and a null at place -1."""
        return [pl.Series(names, dtype=pl.String).extend_constant(None, 1) for names in self.names]

    @property
    def comparable(self) -> list[pl.Series]:
        """The `texts` in a form that all spellings of one value share."""
        return self.texts if self.is_cased else list(map(folded, self.texts))

    def cells(self) -> Iterator[tuple[str, pl.Series]]:
        """Each column, with its label in every row."""
        for column, text, part in zip(self.columns, self.texts, self.parts, strict=True):
            yield column, text.gather(part[self.codes])

    def described(self, row: int) -> str:
        """One row's value, for a message."""
        return quoted(self.label(int(self.codes[row])))

    def rows_by_value(self) -> Iterator[tuple[int, Ints]]:
        """Each code that has rows, with those rows in their order."""
        order, values = Segments.sorting(self.codes, len(self))
        for code in values.sizes.nonzero()[0].tolist():
            yield code, order[values[code]]


def combined(parts: list[Ints]) -> tuple[Ints, int]:
    """One code from 0 for each combination of several codes, and how many there are."""
    return renumbered(packed(parts)[0] if len(parts) > 1 else parts[0])
