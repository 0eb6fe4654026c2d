"""From clusters and times to the units that count as independent.

Rows in memory and a roster of batches both list each group's clusters and periods. All else is
found from those lists, so it cannot depend on how the rows were read.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.inference.estimate import chosen
from brierly.stats.inference.units import BLOCKS, CLUSTERS, PERIODS, SUBJECTS, Units
from brierly.stats.ordering import numbered_within, ranks, renumbered
from brierly.stats.sample import Cases
from brierly.stats.segments import Segments

# With fewer, Student's t lengthens an interval by more than a sixth.
FEWEST_BLOCKS = 10


@frozen(slots=True)
class Listed:
    """Each group's clusters, or its periods in order, with the weight and the times of each.

    A time is NaN where a row has none.
    """

    groups: Segments
    mass: Floats
    first: Floats
    last: Floats


@frozen(slots=True)
class Partition:
    """`unit` numbers the unit of each of some items, which lie in `groups`."""

    units: Units
    unit: Ints
    groups: Segments

    @classmethod
    def of_clusters(cls, clusters: Listed) -> "Partition":
        groups = clusters.groups
        units = Units.weighing(groups, np.full(len(groups), CLUSTERS, object), clusters.mass)
        return cls(units, np.arange(groups.length), groups)

    @classmethod
    def of_periods(cls, periods: Listed) -> "Partition":
        """Blocks of consecutive periods, for the batch-means estimate of a long-run variance."""
        groups = periods.groups
        blocks = Segments.of_sizes(block_count(groups.sizes))
        step = np.arange(groups.length) - groups.spread(groups.starts)
        unit = step * groups.spread(blocks.sizes) // groups.spread(groups.sizes)
        unit += groups.spread(blocks.starts)
        kind = chosen(np.isnan(groups.sum(periods.last)), None, time_kind(groups.sizes))
        mass = np.bincount(unit, periods.mass, blocks.length).astype(np.float64, copy=False)
        return cls(Units.weighing(blocks, kind, mass), unit, groups)

    def of_members(self, item: Ints, groups: Segments) -> "Partition":
        """The same units, of things that each belong to an `item`."""
        return Partition(self.units, self.unit.take(item), groups)

    def where(self, wanted: Bools, other: "Partition") -> "Partition":
        """This one in the `wanted` groups, and the other in the rest."""
        if wanted.all() or not wanted.any():
            return self if wanted.all() else other
        ours, theirs = self.units, other.units
        own = np.arange(len(wanted)) + len(wanted) * ~wanted
        places, segments = Segments.joined([ours.segments, theirs.segments]).select(own)
        assert ours.share is not None and theirs.share is not None
        share = np.append(ours.share, theirs.share)[places]
        moved = [
            one.unit + self.groups.spread(segments.starts - one.units.segments.starts)
            for one in (self, other)
        ]
        units = Units(segments, chosen(wanted, ours.kind, theirs.kind), share)
        return Partition(units, np.where(self.groups.spread(wanted), *moved), self.groups)


@frozen(slots=True)
class Arrangement:
    """`main` is of the clusters or, without any, of the periods.

    Clusters with times give other units as well. Where they were `blocked` by time, those are the
    `clusters` themselves, and elsewhere blocks of `periods`.
    """

    main: Partition
    clusters: Partition | None = None
    periods: Partition | None = None
    blocked: Bools | None = None

    @classmethod
    def of(
        cls, clusters: Listed | None, periods: Callable[[], Listed], row_counts: Floats
    ) -> "Arrangement":
        """A brief cluster stays whole, in the period of its last row. Clusters that last, such as
        hospitals over the years, cross the periods and cannot be put in one."""
        if clusters is None:
            return cls(_unless_rows(Partition.of_periods(periods()), row_counts))
        groups, whole = clusters.groups, Partition.of_clusters(clusters)
        alone = _unless_rows(whole, row_counts)
        if not (is_dated := ~np.isnan(groups.sum(clusters.last))).any():
            return cls(alone)
        span = groups.reduce(np.maximum, clusters.last) - groups.reduce(np.minimum, clusters.first)
        # On average, such a cluster would not fit into the longest block that there can be.
        lasting = groups.sum(clusters.last - clusters.first) * FEWEST_BLOCKS > span * groups.sizes
        ends, period = _periods_of(clusters.last, clusters.mass, groups)
        blocks = Partition.of_periods(ends).of_members(period, groups)
        blocked = blocks.units.dependent & ~lasting
        main = _unless_rows(blocks.where(blocked, whole), row_counts)
        if (is_dated & ~blocked & (span > 0)).any():
            return cls(
                main, alone, _unless_rows(Partition.of_periods(periods()), row_counts), blocked
            )
        return cls(main, alone if (blocked & alone.units.dependent).any() else None, None, blocked)

    @property
    def units(self) -> Units:
        none = np.empty(0, np.intp)
        empty = Segments.of_sizes(np.zeros(len(self.main.groups), np.intp))
        other = self._other(none, lambda: none, empty)
        return replace(self.main.units, other=other.units if other else None)

    def placed(self, cases: Cases, item: Ints, period: Callable[[], Ints]) -> Cases:
        """With their units, from each one's place in the list of `main`, and among the periods."""
        other = self._other(item, period, cases.segments)
        other_unit = other.unit if other else None
        return replace(cases, unit=self.main.unit.take(item), other_unit=other_unit)

    def _other(self, item: Ints, period: Callable[[], Ints], groups: Segments) -> Partition | None:
        if self.clusters is None or self.blocked is None:
            return None
        clusters = self.clusters.of_members(item, groups)
        if self.periods is None:
            kind = chosen(self.blocked, clusters.units.kind, None)
            return replace(clusters, units=replace(clusters.units, kind=kind))
        return clusters.where(self.blocked, self.periods.of_members(period(), groups))


def with_units(cases: Cases) -> tuple[Units, Cases]:
    """Of rows that are all in memory. Where a row has no `unit`, it is one, or none is needed."""
    groups, units, placed = cases.segments, Units.independent(len(cases.segments)), cases
    cluster = None if _has_lone_rows(cases) else cases.cluster
    if cluster is not None or cases.time is not None:
        mass = cases.mass if cases.follow_up is None else cases.follow_up.importance
        found, item, period = _arranged(cluster, cases.time, mass, groups, row_counts(cases))
        if (units := found.units).any:
            placed = found.placed(cases, item, period)
    if cases.follow_up is None or units.dependent.all():
        return units, placed
    subjects = np.full(len(groups), SUBJECTS, object)
    if placed.unit is None:
        return Units(groups, subjects), cases
    each = Partition(
        Units.weighing(groups, subjects, np.ones(len(cases))), np.arange(len(cases)), groups
    )
    both = Partition(units, placed.unit, groups).where(units.dependent, each)
    return replace(both.units, other=units.other), replace(placed, unit=both.unit)


def _has_lone_rows(cases: Cases) -> bool:
    """Whether no group has two rows of one cluster, as where everyone answers a question once. Such
    clusters change nothing, and a plain sort shows that in a fifth of the time to list them."""
    groups, cluster = cases.segments, cases.cluster
    if cluster is None or cases.count is not None or not groups.run_starts(cluster).all():
        return False
    groups.sort(ordered := cluster.copy())
    return bool(groups.run_starts(ordered).all())


def unit_codes(cluster: Ints | None, time: Floats | None) -> tuple[Ints, int, str] | None:
    """For rows in one group: each one's unit, the number of units, and what they are. Time counts
    only where there are periods enough for blocks."""
    if (given := time if cluster is None else cluster) is None:
        return None
    groups = Segments.whole(len(given))
    found, item, _ = _arranged(cluster, time, None, groups, np.ones((2, 1)))
    main = found.main.units
    if main.kind[0] == PERIODS:
        return unit_codes(cluster, None)
    return (found.main.unit.take(item), int(main.count[0]), main.kind[0]) if main.any else None


def row_counts(cases: Cases) -> Floats:
    """Each group's rows, and how many of them stand for several cases."""
    groups = cases.segments
    several = np.zeros(len(groups)) if cases.count is None else groups.sum(cases.count > 1)
    return np.array([groups.sizes, several])


def block_count(periods: Ints) -> Ints:
    """More blocks give more degrees of freedom, and longer ones catch more dependence. A number
    that grows with the power 2/3 balances the two errors of batch means."""
    wanted = np.maximum(FEWEST_BLOCKS, np.rint(0.25 * periods ** (2 / 3)))
    return np.asarray(np.minimum(wanted, periods).astype(np.intp))


def time_kind(periods: Ints) -> Array:
    """What so many periods make as units. A single one shows nothing of time."""
    return chosen(periods < 2, None, chosen(periods < FEWEST_BLOCKS, PERIODS, BLOCKS))


def _unless_rows(found: Partition, row_counts: Floats) -> Partition:
    """Where each unit is a single case, the cases are independent."""
    (rows, several), units = row_counts, found.units
    kind = chosen((units.count == rows) & (several == 0), None, units.kind)
    return replace(found, units=replace(units, kind=kind))


def _arranged(
    cluster: Ints | None, time: Floats | None, mass: Floats | None, groups: Segments, counts: Floats
) -> tuple[Arrangement, Ints, Callable[[], Ints]]:
    """With what `Arrangement.placed` needs."""

    @cache
    def periods() -> tuple[Listed, Ints]:
        return listing(None, time, mass, groups)

    if cluster is None:
        clusters, item = None, periods()[1]
    else:
        clusters, item = listing(cluster, time, mass, groups)
    return Arrangement.of(clusters, lambda: periods()[0], counts), item, lambda: periods()[1]


def listing(
    cluster: Ints | None, time: Floats | None, mass: Floats | None, groups: Segments
) -> tuple[Listed, Ints]:
    """The clusters or, without any, the periods; and each row's place among them."""
    runs = groups.runs([one for one in (cluster, time) if one is not None], 3)
    if runs is not None:
        cluster = None if cluster is None else cluster[runs.starts]
        time = None if time is None else time[runs.starts]
        mass = runs.sizes.astype(np.float64) if mass is None else runs.sum(mass)
        groups = groups.keeping(runs.starts)
    if cluster is not None:
        listed, item = _clusters_of(cluster, time, mass, groups)
    else:
        assert time is not None
        listed, item = _periods_of(time, mass, groups)
    return listed, item if runs is None else item.repeat(runs.sizes)


def _clusters_of(
    cluster: Ints, time: Floats | None, mass: Floats | None, groups: Segments
) -> tuple[Listed, Ints]:
    item, listed = numbered_within(*renumbered(cluster), groups)
    first, last = np.full((2, listed.length), [[np.inf], [np.nan if time is None else -np.inf]])
    if time is not None:
        with np.errstate(invalid="ignore"):
            np.minimum.at(first, item, time)
            np.maximum.at(last, item, time)
    return Listed(listed, _masses(item, mass, listed), first, last), item


def _periods_of(time: Floats, mass: Floats | None, groups: Segments) -> tuple[Listed, Ints]:
    """With each one's period. A period's place stands for its time, which no block needs."""
    is_undated = np.isnan(groups.sum(time))
    known = np.nan_to_num(time) if is_undated.any() else time
    period, listed = numbered_within(*ranks(known), groups)
    times: Array = np.arange(listed.length) + listed.spread(np.where(is_undated, np.nan, 0))
    return Listed(listed, _masses(period, mass, listed), times, times), period


def _masses(item: Ints, mass: Floats | None, listed: Segments) -> Floats:
    return np.bincount(item, mass, listed.length).astype(np.float64, copy=False)
