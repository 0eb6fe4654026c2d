"""Dependent rows: which sets of them may count as independent of each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy import sparse

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.sample import Sample

T = TypeVar("T")
FEWEST_PERIODS = 10
BLOCKS = "blocks of time"
Influence = Callable[[Sample], Array]


class Remembered(Generic[T]):
    """A function of rows that is asked for the same rows twice in a row, and computed once."""

    def __init__(self, compute: Callable[[Sample], T]) -> None:
        self.compute = compute
        self.held: tuple[Sample, T] | None = None

    def __call__(self, rows: Sample) -> T:
        held = self.held
        if held is None or held[0] is not rows:
            held = self.held = rows, self.compute(rows)
        return held[1]

    def line(self: "Remembered[Floats]", at: int, rows: Sample) -> Floats:
        """One of several influences that are computed together."""
        return np.asarray(self(rows)[at])


class Units(Protocol):
    """Adds up values per independent unit. `value` gives one number a case; it is weighed here."""

    @property
    def count(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def rows(self) -> int:
        """How many rows each sum passes over; 0 where sums must be asked for in a fixed order."""

    def totals(self, value: Influence) -> Floats: ...

    def table(
        self, value: Influence, cell: Influence, cells: int, heaps: int | None = None
    ) -> sparse.csr_array:
        """Sums per unit and cell. With `heaps`, units are dealt into at most that many rows."""


@dataclass(frozen=True, slots=True)
class RowUnits:
    """The units of a sample in memory. `codes` numbers each row's unit from 0."""

    sample: Sample
    codes: Ints
    count: int
    name: str

    @property
    def rows(self) -> int:
        return len(self.codes)

    def totals(self, value: Influence) -> Floats:
        parts = self._parts(value)
        return np.bincount(self.codes, parts, self.count).astype(np.float64, copy=False)

    def table(
        self, value: Influence, cell: Influence, cells: int, heaps: int | None = None
    ) -> sparse.csr_array:
        weighed, places = self.sample.weighed(value(self.sample)), cell(self.sample)
        rows = min(heaps or self.count, self.count)
        codes = self.codes if rows == self.count else self.codes % rows
        if rows * cells > 4 * len(weighed):
            return sparse.csr_array((weighed, (codes, places)), shape=(rows, cells))
        dense = np.bincount(codes * np.int64(cells) + places, weighed, rows * cells)
        return sparse.csr_array(dense.reshape(rows, cells))

    def _parts(self, value: Influence) -> Floats:
        weighed, follow_up = self.sample.weighed(value(self.sample)), self.sample.follow_up
        return weighed if follow_up is None else follow_up.allow_for_weights(weighed)


class Subjects(RowUnits):
    """Each row is a unit of its own, so there is nothing to add up."""

    def totals(self, value: Influence) -> Floats:
        return self._parts(value)

    def table(
        self, value: Influence, cell: Influence, cells: int, heaps: int | None = None
    ) -> sparse.csr_array:
        if heaps:
            return super().table(value, cell, cells, heaps)
        entries = self.sample.weighed(value(self.sample)), cell(self.sample)
        return sparse.csr_array((*entries, np.arange(self.count + 1)), shape=(self.count, cells))


@dataclass(frozen=True, slots=True)
class Seen:
    """The same units, whose rows are seen through `view`: as one category's forecasts, say."""

    units: Units
    view: Callable[[Sample], Sample]

    @property
    def count(self) -> int:
        return self.units.count

    @property
    def name(self) -> str:
        return self.units.name

    @property
    def rows(self) -> int:
        return self.units.rows

    def totals(self, value: Influence) -> Floats:
        return self.units.totals(lambda rows: value(self.view(rows)))

    def table(
        self, value: Influence, cell: Influence, cells: int, heaps: int | None = None
    ) -> sparse.csr_array:
        view = Remembered(self.view)
        return self.units.table(
            lambda rows: value(view(rows)), lambda rows: cell(view(rows)), cells, heaps
        )


def units_of(sample: Sample) -> RowUnits | None:
    """The sample's units, or None where every case is one and its weight is known."""
    found = unit_codes(sample.cluster, sample.time)
    if found is not None:
        codes, count, name = found
        if count < len(sample) or (sample.count is not None and (sample.count > 1).any()):
            return RowUnits(sample, codes, count, name)
    if sample.follow_up is not None:
        return Subjects(sample, np.arange(len(sample)), len(sample), "subjects")
    return None


def unit_codes(cluster: Ints | None, time: Floats | None) -> tuple[Ints, int, str] | None:
    """Each row's unit, the number of units, and what they are.

    With times, the units are blocks of consecutive periods, which gives the batch-means estimate
    of a long-run variance. A cluster stays whole, in the period of its last row.
    """
    clusters = None if cluster is None else renumbered(cluster)
    if time is not None:
        if clusters is not None:
            latest = np.full(clusters[1], -np.inf)
            np.maximum.at(latest, clusters[0], time)
            time = latest[clusters[0]]
        period, periods = ranks(time)
        if periods >= FEWEST_PERIODS:
            blocks = block_count(periods)
            return period * blocks // periods, blocks, BLOCKS
    return None if clusters is None else (*clusters, "clusters")


def block_count(periods: int) -> int:
    """More blocks give more degrees of freedom, and longer ones catch more dependence."""
    return max(FEWEST_PERIODS, round(0.25 * float(periods ** (2 / 3))))


def renumbered(codes: Ints) -> tuple[Ints, int]:
    """Codes from 0 with no gaps, in the same order, and how many there are."""
    if not len(codes):
        return codes, 0
    low = int(codes.min())
    if int(codes.max()) - low > 8 * len(codes):
        distinct, dense = np.unique(codes, return_inverse=True)
        return dense, len(distinct)
    shifted = np.subtract(codes, low, dtype=np.intp)
    seen = np.zeros(int(shifted.max()) + 1, bool)
    seen[shifted] = True
    if seen.all():
        return shifted, len(seen)
    number = np.cumsum(seen) - 1
    return number[shifted], int(number[-1]) + 1


def ranks(time: Floats) -> tuple[Ints, int]:
    """Each time's place among the distinct times, and how many there are."""
    whole = time.astype(np.int64)
    if (whole == time).all():
        return renumbered(whole)
    distinct, place = np.unique(time, return_inverse=True)
    return place, len(distinct)
