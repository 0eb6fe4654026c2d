"""All of a group's outcomes taken as one forecast: the default baseline for a number."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.segments import Segments, order_of, widened
from brierly.stats.tallies.grid import bit_lengths, closing_shift


@frozen
class Climatology:
    """Each group's rising distinct outcomes, each with its `weight`. They merge by addition.

    With a `shift` above 0, a group's outcomes that agree but for so many last bits are pooled at
    their mean, and lie from `low` to `high`. As on a tally's grid, batching changes no pool.
    """

    value: Floats
    weight: Floats
    low: Floats
    high: Floats
    segments: Segments
    shift: Ints

    @classmethod
    def of(cls, observed: Floats, weight: Floats | None, groups: Segments) -> "Climatology":
        value = observed + 0.0
        if weight is None:
            groups.sort(value)
        else:
            order = _order(value, groups)
            value, weight = value[order], weight[order]
        alike = Segments.marked(groups.run_starts(value))
        mass = alike.sizes.astype(np.float64) if weight is None else alike.reduce(np.add, weight)
        value, exact = value[alike.starts], np.zeros(len(groups), np.intp)
        return cls(value, mass, value, value, groups.keeping(alike.starts), exact)

    def __add__(self, other: "Climatology") -> "Climatology":
        both = np.hstack([[one.value, one.weight, one.low, one.high] for one in (self, other)])
        keys = np.concatenate([one.segments.keyed(one.value) for one in (self, other)])
        value, weight, low, high = both.take(np.argsort(keys, kind="stable"), axis=1)
        segments = Segments(self.segments.edges + other.segments.edges)
        shift = np.maximum(self.shift, other.shift)
        return Climatology(value, weight, low, high, segments, shift)._pooled(shift)

    def select(self, groups: Ints) -> "Climatology":
        at, segments = self.segments.select(groups)
        value, weight, low, high = (x[at] for x in (self.value, self.weight, self.low, self.high))
        return Climatology(value, weight, low, high, segments, self.shift[groups])

    def widened(self, places: Ints, count: int) -> "Climatology":
        ordered = self.select(np.argsort(places))
        segments = Segments.of_sizes(widened(self.segments.sizes, places, count))
        return replace(ordered, segments=segments, shift=widened(self.shift, places, count))

    def within(self, cells: int) -> "Climatology":
        """With the narrowest pools of which each group has at most `cells`."""
        if self.segments.sizes.max(initial=0) <= cells:
            return self
        shift = np.minimum(closing_shift(bit_lengths(self._gaps()), self.segments, cells), 63)
        return self._pooled(np.maximum(shift, self.shift))

    @property
    def crps_error(self) -> float:
        """At most how far pooling moves a group's mean CRPS."""
        return float(self.segments.dots(self._shares**2, self.high - self.low).max() / 2)

    @property
    def quantile_error(self) -> float:
        """The same for the quantile score, whose quantile may lie anywhere in its pool."""
        return 2 * float((self._shares * (self.high - self.low)).max())

    def crps(self, observed: Floats, groups: Segments) -> Floats:
        order, loss = _order(observed, groups), np.empty(len(observed))
        ordered = observed[order]
        below = self.segments.search(self.value, ordered, groups)
        loss[order] = self._distance(ordered, below, groups)
        return np.asarray(loss - groups.spread(self._half_spread))

    def quantiles(self, levels: Floats) -> Floats:
        """For each level and group, the least outcome with that share at or below it. No other
        constant has a lower quantile score on these outcomes."""
        asked = Segments(np.arange(len(self.segments) + 1) * len(levels))
        # At a share of just the level, both neighbours score the same; rounding must not choose.
        wanted = np.tile(levels - 1e-12, len(asked))
        at = self.segments.search(self.segments.running(self._shares), wanted, asked)
        return self.value[at].reshape(len(asked), -1).T

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.weight / self.segments.spread(self.segments.sum(self.weight)))

    @cached_property
    def _half_spread(self) -> Floats:
        own = self._distance(self.value, np.arange(len(self.value)), self.segments)
        return self.segments.dots(self._shares, own) / 2

    @cached_property
    def _running(self) -> tuple[Floats, Floats, Floats]:
        """Each group's median, and before each value the share of outcomes and their sum about it.
        Each group has one more place, after its last value.

        Counted from the median, large values with a small spread keep their digits.
        """
        groups, (centre,) = self.segments, self.quantiles(np.array([0.5]))
        terms = self._shares, self._shares * (self.value - groups.spread(centre))
        shares, sums = (np.insert(groups.running(term), groups.starts, 0) for term in terms)
        return centre, shares, sums

    def _distance(self, observed: Floats, below: Ints, groups: Segments) -> Floats:
        """The mean distance to all outcomes, from the place of the first that is not below each."""
        centre, shares, sums = self._running
        numbers = np.arange(len(groups))
        at, whole = below + groups.spread(numbers), sums[self.segments.edges[1:] + numbers]
        beyond = (observed - groups.spread(centre)) * (2 * shares[at] - 1)
        return np.asarray(beyond + groups.spread(whole) - 2 * sums[at])

    def _gaps(self) -> Array:
        """The bits in which each differs from the one before; all, at a group's start."""
        bits = self.low.view(np.uint64)
        gaps = bits ^ np.roll(bits, 1)
        gaps[self.segments.starts[self.segments.sizes > 0]] = 1 << 63
        return gaps

    def _pooled(self, shift: Ints) -> "Climatology":
        starts = np.flatnonzero(self._gaps() >> self.segments.spread(shift).astype(np.uint64))
        weight = np.add.reduceat(self.weight, starts)
        low, high = np.minimum.reduceat(self.low, starts), np.maximum.reduceat(self.high, starts)
        mean = np.clip(np.add.reduceat(self.weight * self.value, starts) / weight, low, high)
        return Climatology(mean, weight, low, high, self.segments.keeping(starts), shift)


def _order(values: Floats, groups: Segments) -> Ints:
    """The order that sorts the values within each group."""
    order = np.argsort(values)
    return order if len(groups) == 1 else order[order_of(groups.ids[order], len(groups))]
