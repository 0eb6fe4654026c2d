"""Where rows came from. Nothing is stored per row until rows are skipped."""

from dataclasses import field, replace
from functools import cached_property

import numpy as np
import polars as pl

from brierly.cells.text import Integers, Mask
from brierly.frozen import frozen


@frozen
class Run:
    """`count` rows of one file, numbered on from `first`, or at `offsets` from it."""

    name: str
    first: int
    count: int
    offsets: Integers | None = None


@frozen
class Chunk:
    """What one stretch of a file holds. `fractions` and `compacted` are as in `Table`."""

    frame: pl.DataFrame
    run: Run
    notes: tuple[str, ...] = ()
    fractions: dict[str, Mask] = field(default_factory=dict)
    compacted: frozenset[str] = frozenset()


@frozen
class Origins:
    """The file and row number of each row of a table, through any filters."""

    runs: tuple[Run, ...]
    filters: tuple[Mask, ...] = ()

    def filter(self, mask: Mask) -> "Origins":
        return replace(self, filters=(*self.filters, mask))

    def unfiltered(self, indices: Integers) -> Integers:
        """The positions that these rows had before any filter."""
        return self._kept[indices] if self.filters and len(indices) else indices

    def numbers(self, indices: Integers) -> Integers:
        runs, within = self._locate(indices)
        numbers = np.array([run.first for run in self.runs], np.int64)[runs]
        for position, run in enumerate(self.runs):
            if run.offsets is not None:
                here = runs == position
                within[here] = run.offsets[within[here]]
        return numbers + within

    def name(self, index: int) -> str:
        return self.runs[int(self._locate(np.array([index]))[0][0])].name

    def names(self, indices: Integers) -> pl.Series:
        return pl.Series([run.name for run in self.runs]).gather(self._locate(indices)[0])

    @cached_property
    def _kept(self) -> Integers:
        kept = np.flatnonzero(self.filters[0])
        for mask in self.filters[1:]:
            kept = kept[mask]
        return kept

    def _locate(self, indices: Integers) -> tuple[Integers, Integers]:
        positions = self.unfiltered(np.asarray(indices, np.int64))
        starts = np.cumsum([0] + [run.count for run in self.runs])
        runs = np.searchsorted(starts, positions, side="right") - 1
        return runs, positions - starts[runs]
