"""All the outcomes taken as one ensemble: the default baseline for forecasts of a number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import dot
from brierly.stats.tallies.grid import closing_shift


@dataclass(frozen=True)
class Climatology:
    """Rising distinct outcomes, each with its `weight`. They merge by addition.

    With `shift` above 0, outcomes that agree but for their last `shift` bits are pooled at their
    mean, and lie from `low` to `high`. As in `stats.grid`, batching does not change the pools.
    """

    value: Floats
    weight: Floats
    low: Floats
    high: Floats
    shift: int = 0

    @classmethod
    def of(cls, observed: Floats, weight: Floats | None) -> "Climatology":
        if weight is None:
            value, count = np.unique(observed + 0.0, return_counts=True)
            return cls(value, count.astype(np.float64), value, value)
        value, place = np.unique(observed + 0.0, return_inverse=True)
        return cls(value, np.bincount(place, weight).astype(np.float64), value, value)

    def __add__(self, other: "Climatology") -> "Climatology":
        both = np.hstack([[one.value, one.weight, one.low, one.high] for one in (self, other)])
        value, weight, low, high = both.take(np.argsort(both[0], kind="stable"), axis=1)
        return Climatology(value, weight, low, high)._pooled(max(self.shift, other.shift))

    def within(self, cells: int) -> "Climatology":
        """With the narrowest pools of which there are at most `cells`."""
        if len(self.value) <= cells:
            return self
        return self._pooled(max(closing_shift(self._gaps(), cells), self.shift))

    @property
    def error(self) -> float:
        """At most how far pooling moves the mean of `crps`."""
        return dot(np.square(self.weight / self.weight.sum()), self.high - self.low) / 2

    def crps(self, observed: Floats) -> Floats:
        order, loss = np.argsort(observed), np.empty(len(observed))
        ordered = observed[order]
        loss[order] = self._distance(ordered, np.searchsorted(self.value, ordered))
        return loss - self._half_spread

    @cached_property
    def _half_spread(self) -> float:
        own = self._distance(self.value, np.arange(len(self.value)))
        return dot(self.weight, own) / float(2 * self.weight.sum())

    @cached_property
    def _running(self) -> tuple[float, Floats, Floats]:
        """The median, and before each value the share of outcomes and their sum about it.

        Counted from the median, large values with a small spread keep their digits.
        """
        share = self.weight / self.weight.sum()
        shares = np.append(0, share.cumsum())
        centre = self.value[np.searchsorted(shares[1:-1], 0.5)]
        return centre, shares, np.append(0, (share * (self.value - centre)).cumsum())

    def _distance(self, observed: Floats, below: Ints) -> Floats:
        """The mean distance to all outcomes, from how many of `value` lie below each."""
        centre, shares, sums = self._running
        beyond = (observed - centre) * (2 * shares[below] - 1)
        return np.asarray(beyond + sums[-1] - 2 * sums[below])

    def _gaps(self) -> Ints:
        bits = self.low.view(np.uint64)
        return np.asarray(bits[1:] ^ bits[:-1])

    def _pooled(self, shift: int) -> "Climatology":
        starts = np.flatnonzero(np.append(True, self._gaps() >> shift > 0))
        weight = np.add.reduceat(self.weight, starts)
        low, high = np.minimum.reduceat(self.low, starts), np.maximum.reduceat(self.high, starts)
        mean = np.add.reduceat(self.weight * self.value, starts) / weight
        return Climatology(np.clip(mean, low, high), weight, low, high, shift)
