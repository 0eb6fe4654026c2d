"""What comes of acting on every forecast at or above a threshold.

All follows from four counts: true and false positives, false and true negatives.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from brierly.stats import stretches
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import BinSums
from brierly.stats.discrimination import censored
from brierly.stats.inference.estimate import Estimate, Estimates
from brierly.stats.inference.intervals import ONE_UNIT, critical_value, wilson
from brierly.stats.inference.units import Influence, Units, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally

TP, FP, FN, TN = range(4)
_ALL = [TP, FP, FN, TN]
# Each is its first count's share of both, and has this reason where both are 0.
_SHARES = {
    "sensitivity": ([TP, FN], "undefined: there were no events"),
    "specificity": ([TN, FP], "undefined: there were only events"),
    "ppv": ([TP, FP], "undefined: no forecast reached the threshold"),
    "npv": ([TN, FN], "undefined: every forecast reached the threshold"),
}


@dataclass(frozen=True, slots=True)
class Decision:
    """`flagged` is the share acted on, and `act_on_all` the net benefit of acting on everyone."""

    threshold: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    net_benefit: Estimate
    flagged: float
    act_on_all: float


@dataclass(frozen=True)
class Counts:
    """`weight` has the four counts by threshold and group; `tallied` and `squares` have the tally's
    sums of weights and of their squares. `parts` has the counts of each of the units' `heaps`.

    Where the parts `stand_alone`, the variance of independent cases is no floor for theirs.
    """

    thresholds: Floats
    weight: Floats
    tallied: Floats
    squares: Floats
    units: Units
    parts: Floats | None = None
    heaps: Segments | None = None
    stand_alone: bool = False

    @classmethod
    def of(cls, tally: Tally, thresholds: Floats, units: Units) -> "Counts":
        sums = stretches.sums_of(tally, stretches.cells_between(tally, thresholds))
        sums = sums.reshape(4, len(tally.segments), -1)
        weight = four_counts(sums[:2])
        return cls(thresholds, weight, weight, four_counts(sums[2:]), units)

    def over_units(self, sums: UnitSums, name: str, most: int) -> "Counts":
        """With the sums of `influence`."""
        found, heaps = stretches.by_heap(sums, name, 2 * len(self.thresholds) + 2, most)
        parts = four_counts(found.reshape(len(found), -1, 2).transpose(2, 0, 1)[::-1])
        return replace(self, parts=parts, heaps=heaps)

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.weight.sum(axis=0))

    @property
    def odds(self) -> Floats:
        return (self.thresholds / (1 - self.thresholds))[:, None]

    @property
    def act_on_all(self) -> Floats:
        rate = (self.weight[TP] + self.weight[FN]) / self.total
        return np.asarray(rate - self.odds * (1 - rate))

    def share(self, counts: list[int], level: float) -> Estimates:
        """The first of these counts over their sum, by threshold and then by group."""
        rate, variance, size = self._share(counts)
        low, high = wilson(rate, size, self._critical(level))
        return self._estimates(rate, low, high, variance, "Wilson")

    @np.errstate(all="ignore")
    def net_benefit(self, level: float) -> Estimates:
        """The interval joins Wilson's for the shares of true and of false positives (MOVER)."""
        critical, odds = self._critical(level), self.odds
        (hits, of_hits, hit_size), (alarms, of_alarms, alarm_size) = (
            self._share(counts) for counts in (_ALL, [FP, TP, FN, TN])
        )
        value = hits - odds * alarms
        gradient = np.stack([1 - value, -odds - value, -value, -value]) / self.total
        variance, both = self._variance(gradient), 2 * odds * np.sqrt(of_hits * of_alarms)
        link = np.where(both > 0, (of_hits + odds * odds * of_alarms - variance) / both, 0)
        to_hits = np.abs(np.array(wilson(hits, hit_size, critical)) - hits)
        to_alarms = odds * np.abs(np.array(wilson(alarms, alarm_size, critical)) - alarms)[::-1]
        squares = to_hits**2 + to_alarms**2 - 2 * np.clip(link, -1, 1) * to_hits * to_alarms
        below, above = np.sqrt(np.abs(squares))
        return self._estimates(value, value - below, value + above, variance, "Wilson, MOVER")

    @np.errstate(all="ignore")
    def _share(self, counts: list[int]) -> tuple[Floats, Floats, Floats]:
        """Its value, its variance, and how many independent cases would give that."""
        whole, units = self.weight[counts].sum(axis=0), self.units
        rate, gradient = self.weight[counts[0]] / whole, np.zeros_like(self.weight)
        gradient[counts] = -rate / whole
        gradient[counts[0]] += 1 / whole
        variance, spread = self._variance(gradient), rate * (1 - rate)
        # A share of 0 or 1 shows nothing of the dependence, so each unit counts once.
        plain = np.fmax(self.tallied[counts].sum(0) ** 2 / self.squares[counts].sum(0), 1e-12)
        plain = np.minimum(plain, np.where(stretches.clustered(units), units.count, np.inf))
        return rate, variance, np.where(spread > 1e-12, spread / variance, plain)

    def _variance(self, gradient: Floats) -> Floats:
        """Of a measure that scaling all counts leaves as it is, so that its parts add up to 0."""
        independent = np.asarray((gradient * gradient * self.squares).sum(axis=0))
        if self.parts is None or self.heaps is None:
            return independent
        errors = (self.heaps.spread(gradient) * self.parts).sum(axis=0)
        count = self.heaps.sizes
        variance = self.heaps.sum(errors * errors) * count / np.maximum(count - 1, 1)
        is_exact = self.stand_alone & ~stretches.clustered(self.units)
        return np.where(is_exact, variance, np.maximum(variance, independent))

    def _critical(self, level: float) -> Floats:
        return critical_value(level, np.maximum(self.units.df, 1))

    def _estimates(
        self, value: Floats, low: Floats, high: Floats, variance: Floats, method: str
    ) -> Estimates:
        value, low, high, se = (one.ravel() for one in (value, low, high, np.sqrt(variance)))
        units = self.units.tiled(len(self.thresholds))
        found = Estimates.between(value, low, high, se, units.named(method))
        return found.without_interval(units.are_one, ONE_UNIT)


def four_counts(sums: Floats) -> Floats:
    """From events and others by group and stretch: the four counts by threshold and group."""
    above = sums[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return np.concatenate([above, sums[..., :-1].cumsum(axis=-1)]).swapaxes(1, 2)


def influence(sample: Sample, thresholds: Floats, heaps: int) -> Influence:
    """For each unit's weight by stretch and outcome."""
    cell = 2 * stretches.stretch_of(thresholds, sample.prob) + sample.outcome
    return Influence(np.ones(len(sample)), cell, 2 * len(thresholds) + 2, heaps)


def influences(sample: Sample, thresholds: Floats, units: Units) -> dict[str, Influence | Floats]:
    if sample.follow_up is None:
        return {"decisions": influence(sample, thresholds, int(units.count.max()))}
    weight, parts = censored.four_counts(sample, thresholds, units)
    return {"decided": weight.ravel(), "decisions": parts.ravel()}


def records(
    tally: Tally, bins: BinSums, thresholds: Floats, level: float, sums: UnitSums
) -> list[tuple[Decision, ...]]:
    """Each group's. Where the tally is on a grid, the `bins` have an edge at every threshold."""
    units, groups = sums.units, len(tally.segments)
    counts = Counts.of(tally, thresholds, units)
    if tally.shifts.any() and bins.edges is not None:
        weight, events = bins.sums[2:4].reshape(2, groups, -1)
        exact = four_counts(np.array([events, np.maximum(weight - events, 0)]))
        counts = replace(counts, weight=exact[:, bins.edges.searchsorted(thresholds) - 1])
    if "decided" in sums.sums:
        shape = 4, len(thresholds), -1
        weight, parts = (
            sums.sums[name].filled(4 * len(thresholds) * count).reshape(shape)
            for name, count in (("decided", groups), ("decisions", units.segments.length))
        )
        counts = replace(counts, weight=weight, parts=parts, heaps=units.segments, stand_alone=True)
    elif units.any:
        counts = counts.over_units(sums, "decisions", int(units.count.max()))
    with np.errstate(all="ignore"):
        shares = [
            counts.share(own, level).undefined(counts.weight[own].sum(axis=0).ravel() == 0, reason)
            for own, reason in _SHARES.values()
        ]
    flagged = (counts.weight[TP] + counts.weight[FP]) / counts.total
    found = list(
        map(
            Decision,
            thresholds.repeat(groups).tolist(),
            *(one.records() for one in (*shares, counts.net_benefit(level))),
            flagged.ravel().tolist(),
            counts.act_on_all.ravel().tolist(),
        )
    )
    return [tuple(found[at::groups]) for at in range(groups)]
