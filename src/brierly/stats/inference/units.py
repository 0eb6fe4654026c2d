"""Dependent rows: which sets of them may count as independent, and sums over those sets.

A statistic names each case's part in its error as an `Influence`. A second pass over the rows adds
them up per unit, and the statistic gets its `UnitSums` back under the same names.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import side_by_side
from brierly.stats.inference.estimate import Texts, chosen
from brierly.stats.inference.keyed import Keyed
from brierly.stats.sample import Cases
from brierly.stats.segments import Segments, numbered_within, ranks, renumbered

FEWEST_PERIODS = 10
CLUSTERS, BLOCKS, SUBJECTS = "clusters", "blocks of time", "subjects"


@dataclass(frozen=True, slots=True)
class Influence:
    """A `value` for each case, not yet weighed; or several such lines, one after the other.

    With `cell`, from 0 up to `cells`, each unit gets a sum for each cell. With `heaps`, a group's
    units are dealt into at most that many, which are as independent as they are.
    """

    value: Floats
    cell: Ints | None = None
    cells: int = 1
    heaps: int | None = None


# Influences that share some work are found together, and apart from others on long arrays. A plain
# array holds sums that need no units.
Question = Callable[[], Mapping[str, Influence | Floats]]


@dataclass(frozen=True)
class Units:
    """Each group's units, and their `kind`: None for a group whose cases are independent."""

    segments: Segments
    kind: Array

    @classmethod
    def independent(cls, groups: int) -> "Units":
        return cls(Segments(np.zeros(groups + 1, np.intp)), np.full(groups, None))

    @classmethod
    def of(cls, cases: Cases) -> tuple["Units", Ints | None]:
        """The units, and each row's. With no codes for that, each row is one, or none is needed."""
        groups = cases.segments
        units, codes = cls.independent(len(groups)), None
        if cases.cluster is not None or cases.time is not None:
            units, codes = cls.found(cases.cluster, cases.time, groups)
            units = units.unless_rows(cls.row_counts(cases))
        if cases.follow_up is None or units.dependent.all():
            return units, codes if units.any else None
        kind = chosen(units.dependent, units.kind, SUBJECTS)
        if codes is None or not units.any:
            return cls(groups, kind), None
        own = np.where(groups.spread(units.dependent), codes, np.arange(len(cases)))
        codes, segments = numbered_within(own, len(cases), groups)
        return cls(segments, kind), codes

    @classmethod
    def found(
        cls, cluster: Ints | None, time: Floats | None, groups: Segments
    ) -> tuple["Units", Ints]:
        """With times, the units are blocks of consecutive periods, which gives the batch-means
        estimate of a long-run variance. A cluster stays whole, in the period of its last row."""
        if cluster is None:
            codes, segments = groups.ids, Segments(np.arange(len(groups) + 1))
        else:
            codes, segments = numbered_within(*renumbered(cluster), groups)
        kind = np.full(len(groups), None if cluster is None else CLUSTERS, object)
        if time is None or not (is_dated := ~np.isnan(groups.sum(time))).any():
            return cls(segments, kind), codes
        time = time if is_dated.all() else np.nan_to_num(time)
        if cluster is not None:
            latest = np.full(segments.length, -np.inf)
            np.maximum.at(latest, codes, time)
            time = latest[codes]
        period, periods = numbered_within(*ranks(time), groups)
        has_blocks = is_dated & (periods.sizes >= FEWEST_PERIODS)
        blocks = block_count(periods.sizes)
        units = Segments.of_sizes(np.where(has_blocks, blocks, segments.sizes))
        step = np.arange(periods.length) - periods.spread(periods.starts)
        block = step * periods.spread(blocks) // periods.spread(periods.sizes)
        found = (block + periods.spread(units.starts)).take(period)
        if not has_blocks.all():
            moved = codes + groups.spread(units.starts - segments.starts)
            found = np.where(groups.spread(has_blocks), found, moved)
        return cls(units, chosen(has_blocks, BLOCKS, kind)), found

    @staticmethod
    def row_counts(cases: Cases) -> Floats:
        """Each group's rows, and how many of them stand for several cases."""
        groups = cases.segments
        several = np.zeros(len(groups)) if cases.count is None else groups.sum(cases.count > 1)
        return np.array([groups.sizes, several])

    def unless_rows(self, row_counts: Floats) -> "Units":
        """Where each unit is a single case, the cases are independent."""
        rows, several = row_counts
        return replace(self, kind=chosen((self.count == rows) & (several == 0), None, self.kind))

    @property
    def count(self) -> Ints:
        return self.segments.sizes

    @cached_property
    def dependent(self) -> Bools:
        return self.kind.astype(bool)

    @cached_property
    def any(self) -> bool:
        return bool(self.dependent.any())

    @property
    def df(self) -> Floats:
        """The degrees of freedom of a variance over the units."""
        return np.where(self.dependent, self.count - 1.0, np.inf)

    @property
    def are_one(self) -> Bools:
        return self.dependent & (self.count < 2)

    def named(self, method: Texts) -> Texts:
        """The method of an interval, with what it counted as independent."""
        if not self.any:
            return method
        pairs = zip(self.count.tolist(), self.kind.tolist(), strict=True)
        over = np.array(
            [f", over {count:,} {kind}" if kind else "" for count, kind in pairs], object
        )
        return np.asarray(np.asarray(method, object) + over)

    def tiled(self, copies: int) -> "Units":
        return (
            self if copies == 1 else Units(self.segments.tiled(copies), np.tile(self.kind, copies))
        )

    def answers(self, cases: Cases, questions: Sequence[Question]) -> dict[str, Keyed]:
        """These cases' part of the sums for all the questions."""

        def answer(question: Question) -> dict[str, Keyed]:
            return {name: self.add_up(cases, one) for name, one in question().items()}

        found = side_by_side([partial(answer, one) for one in questions], len(cases))
        return {name: sums for some in found for name, sums in some.items()}

    def group(self, at: int) -> "Units":
        return Units(Segments.whole(int(self.count[at])), self.kind[at : at + 1])

    def heaps(self, most: int) -> Segments:
        return Segments.of_sizes(np.minimum(self.count, most))

    def add_up(self, cases: Cases, influence: Influence | Floats) -> Keyed:
        """The weighed sums of these cases, keyed by line, then by unit or heap, then by cell."""
        if not isinstance(influence, Influence):
            return Keyed.dense(influence)
        lines = cases.weighed(influence.value.reshape(-1, len(cases)))
        if influence.cell is None and cases.follow_up is not None:
            lines = np.stack([cases.follow_up.allow_for_weights(line) for line in lines])
        if cases.unit is None and influence.cell is None:
            return Keyed.dense(lines.ravel())
        keys, count = (
            np.arange(len(cases)) if cases.unit is None else cases.unit,
            self.segments.length,
        )
        if influence.heaps:
            groups, heaps = cases.segments, self.heaps(influence.heaps)
            keys = (keys - groups.spread(self.segments.starts)) % influence.heaps
            keys, count = keys + groups.spread(heaps.starts), heaps.length
        if len(lines) > 1:
            keys = (keys + count * np.arange(len(lines))[:, None]).ravel()
        if influence.cell is not None:
            keys = keys * np.int64(influence.cells) + influence.cell
        if cases.unit is None and not influence.heaps:
            return Keyed(((keys, lines.ravel()),))
        return Keyed.summed(keys, lines.ravel(), len(lines) * count * influence.cells)


@dataclass(frozen=True, slots=True)
class Between:
    """The sums of squares and of cubes of the units' weighed departures from a mean."""

    units: Units
    squares: Floats
    cubes: Floats


@dataclass(frozen=True, slots=True)
class UnitSums:
    """What the second pass found, by name. There is nothing where no group is dependent."""

    units: Units
    sums: Mapping[str, Keyed]

    @classmethod
    def independent(cls, groups: int) -> "UnitSums":
        return cls(Units.independent(groups), {})

    def under(self, prefix: str, copies: int = 1) -> "UnitSums":
        """Those whose names were given this prefix, for so many lines of each group."""
        own = {k.removeprefix(prefix): v for k, v in self.sums.items() if k.startswith(prefix)}
        return UnitSums(self.units.tiled(copies), own)

    def totals(self, name: str) -> Floats:
        return self.sums[name].filled(self.units.segments.length)

    def between(self, name: str) -> Between | None:
        if not self.units.any:
            return None
        parts, segments = self.totals(name), self.units.segments
        return Between(self.units, segments.dots(parts, parts), segments.dots(parts * parts, parts))

    def variance(self, name: str, independent: Floats) -> Floats:
        """Of a statistic, from each unit's part in its error; else as given."""
        if not self.units.any:
            return independent
        parts, count = self.totals(name), self.units.count
        variance = self.units.segments.dots(parts, parts) * count / np.maximum(count - 1, 1)
        return np.where(self.units.dependent, variance, independent)

    def cells(self, name: str, cells: int) -> tuple[Ints, Ints, Floats]:
        """The sums that are not empty, each with its group and its cell."""
        keys, values = self.sums[name].folded()
        unit, cell = np.divmod(keys, cells)
        return self.units.segments.ids.take(unit), cell, values


def prefixed(prefix: str, question: Question) -> Question:
    return lambda: {prefix + name: influence for name, influence in question().items()}


def unit_codes(cluster: Ints | None, time: Floats | None) -> tuple[Ints, int, str] | None:
    """For rows in one group: each one's unit, the number of units, and what they are."""
    if (given := time if cluster is None else cluster) is None:
        return None
    units, codes = Units.found(cluster, time, Segments.whole(len(given)))
    return (codes, int(units.count[0]), units.kind[0]) if units.any else None


def block_count(periods: Ints) -> Ints:
    """More blocks give more degrees of freedom, and longer ones catch more dependence."""
    return np.maximum(FEWEST_PERIODS, np.rint(0.25 * periods ** (2 / 3))).astype(np.intp)
