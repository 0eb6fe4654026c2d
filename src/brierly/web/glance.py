"""A first look at an upload: its top rows, and guesses at its columns for the user to correct."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from brierly.cells.text import UNDECODED
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options import flag_name
from brierly.sources import Source, Table
from brierly.sources.plain_headers import recognised
from brierly.stats.arrays import Floats

MOST_COLUMNS = 300
MOST_LABELS = 40
_ROWS_READ, _ROWS_SHOWN = 500, 5
_LONGEST_CELL = 200
# A column with more different values is not taken for outcomes.
_FEW = 12
_YES_NO = {"1", "0", "yes", "no", "y", "n", "true", "false"}
# The inverses of a bookmaker's odds add up to a little over 1, and those of percentages to less.
_LEAST_BOOK = 0.9

Rows = list[tuple[int, list[str]]]


@frozen
class Glance:
    """`columns` are those that the form offers, and `top` holds their first rows."""

    source: Source
    columns: tuple[str, ...]
    top: Table
    is_whole: bool

    @classmethod
    def of(cls, source: Source) -> "Glance":
        columns = tuple(name for name in source.columns if name not in source.layout.repeated)
        parts = source.parts(_ROWS_READ)
        top = next(parts).read(columns[:MOST_COLUMNS])
        return cls(source, columns[:MOST_COLUMNS], top, next(parts, None) is None)

    @cached_property
    def height(self) -> int:
        return self.top.height if self.is_whole else self.source.read(self.columns[:1]).height

    def rows(self, numbers: Sequence[int] = ()) -> Rows:
        """The rows with these numbers, or else the first few."""
        table, shown = self.top, np.arange(min(self.top.height, _ROWS_SHOWN))
        if numbers:
            table = table if self.is_whole else self.source.read(self.columns)
            shown = np.flatnonzero(np.isin(table.row_numbers(np.arange(table.height)), numbers))
        return [
            (int(number), [table.cell(column, int(at))[:_LONGEST_CELL] for column in self.columns])
            for at, number in zip(shown, table.row_numbers(shown), strict=True)
        ]

    @property
    def is_garbled(self) -> bool:
        """Whether what is shown has letters that could not be decoded."""
        return UNDECODED in "".join([*self.columns, *(c for _, row in self.rows() for c in row)])

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The first values of each column that holds numbers."""
        found = {}
        for column in self.columns:
            try:
                values = self.top.numbers(column)
            except InputError:
                continue
            if len(values := values[~np.isnan(values)]):
                found[column] = values
        return found

    @cached_property
    def chances(self) -> list[str]:
        """The columns that look like probabilities, by their header or their values."""
        within = [
            name
            for name, values in self.numbers.items()
            if (np.abs(values) <= 1).all() and (values % 1 > 0).any() and (values > 0).any()
        ]
        return list(dict.fromkeys(self.headed("prob") + within))

    def headed(self, option: str) -> list[str]:
        """The columns whose header says that they are for this option."""
        plain = recognised(self.source, flag_name(option))
        return [c for c in self.columns if c in plain or re.sub(r"\W", "_", c.lower()) == option]

    def has_no_number(self, column: str) -> bool:
        """Whether its first cells hold something, and none of them a number."""
        if column not in self.columns or column in self.numbers:
            return False
        cells = self.top.frame[column].cast(str).drop_nulls()
        is_number = cells.str.contains(r"^[^\d\p{L}]*\d[\d.,\s]*([eE][+-]?\d+)?\W*$")
        is_date = cells.str.contains(r"^\d+\.\d+\.\d+$")
        return bool(len(cells)) and not (is_number & ~is_date).any()

    def are_odds(self, columns: Sequence[str]) -> bool:
        each = [self.numbers.get(column) for column in columns]
        known = [values for values in each if values is not None and np.median(values) > 1]
        book = sum(float(np.mean(1 / values[values > 0])) for values in known)
        return len(known) == len(each) and book > _LEAST_BOOK

    def labels(self, column: str, whole: bool = True) -> tuple[str, ...]:
        """A column's different values; none, if they are too many to choose among."""
        if column not in self.columns:
            return ()
        try:
            table = self.source.read([column]) if whole and not self.is_whole else self.top
            names = table.labels(column).names
        except InputError:
            return ()
        return names if len(names) <= MOST_LABELS else ()

    def columns_for(self, labels: Sequence[str]) -> dict[str, str]:
        """A column for each label, in the file's order: p0 and p1, or home and away for H and A."""
        by_key = {name.casefold(): name for name in self.numbers}
        keys = [label.casefold() for label in labels]
        starts = [key.removesuffix(keys[0]) for key in by_key if keys and key.endswith(keys[0])]
        sets = [[by_key.get(start + key, "") for key in keys] for start in starts]
        initials = [[c for c in self.chances if c.casefold().startswith(key)] for key in keys]
        sets.append([each[0] if len(each) == 1 else "" for each in initials])
        complete = [each for each in sets if each and all(each) and len(set(each)) == len(each)]
        complete.sort(key=lambda each: not set(each) <= set(self.chances))
        pairs = zip(labels, complete[0], strict=True) if complete else ()
        return dict(sorted(pairs, key=lambda pair: self.columns.index(pair[1])))

    @cached_property
    def levels(self) -> dict[str, str]:
        """The largest family of columns whose headers end in a level, as q0.05 and q95 do."""
        families: dict[str, dict[str, str]] = {}
        for column in self.numbers:
            if found := re.fullmatch(r"(\D*?)(0?\.\d+)", column):
                families.setdefault(found[1], {})[found[2]] = column
            elif found := re.fullmatch(r"((?:.*_)?(?:q|quantile)_?)(\d\d?(\.\d+)?)", column, re.I):
                families.setdefault(found[1], {})[f"{float(found[2]) / 100:.6g}"] = column
        return max(families.values(), key=len, default={})

    @cached_property
    def outcome(self) -> str:
        if named := self.headed("outcome"):
            return named[0]
        few = [name for name in self.columns if self.top.frame[name].n_unique() <= _FEW]
        labels = {name: self.labels(name, whole=False) for name in few}
        two_valued = [
            name
            for name, each in labels.items()
            if len({*map(str.lower, each)} & _YES_NO) >= max(len(each) - 1, 2)
        ]
        two_valued.sort(key=lambda name: not re.search("outcome|happen|result", name.casefold()))
        mapped = (name for name, each in labels.items() if len(each) > 2 and self.columns_for(each))
        return next(mapped, "".join(two_valued[:1]))
