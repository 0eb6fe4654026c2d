"""What comes of acting on every forecast at or above a threshold.

All follows from four counts: true and false positives, false and true negatives.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from brierly.frozen import frozen
from brierly.stats import stretches
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import BinSums
from brierly.stats.discrimination import censored
from brierly.stats.inference.estimate import Estimate, Estimates
from brierly.stats.inference.intervals import ONE_UNIT, critical_value, wilson
from brierly.stats.inference.units import Influence, Units, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.stretches import Cut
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


@frozen(slots=True)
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


@frozen
class Counts:
    """`weight` has the four counts by threshold and group; `tallied` and `squares` have the tally's
    sums of weights and of their squares. The `cuts` have the counts of each unit."""

    thresholds: Floats
    weight: Floats
    tallied: Floats
    squares: Floats
    units: Units
    cuts: Sequence[Cut] = ()

    @classmethod
    def of(cls, tally: Tally, thresholds: Floats, units: Units) -> "Counts":
        sums = stretches.sums_of(tally, stretches.cells_between(tally, thresholds))
        sums = sums.reshape(4, len(tally.segments), -1)
        weight = four_counts(sums[:2])
        return cls(thresholds, weight, weight, four_counts(sums[2:]), units)

    def over_units(self, sums: UnitSums, name: str, most: int | None = None) -> "Counts":
        """With the sums of `influence`."""
        stretch_count, cuts = len(self.thresholds) + 1, []
        for cut in stretches.cuts_of(sums, name, 2 * stretch_count, most):
            by_outcome = cut.sums.reshape(stretch_count, 2, -1).transpose(1, 2, 0)[::-1]
            cuts.append(Cut(cut.units, four_counts(by_outcome)))
        return replace(self, cuts=cuts)

    @np.errstate(all="ignore")
    def exact(self, bins: BinSums) -> "Counts":
        """A cell of a grid may lie across a threshold, but these bins have an edge at each."""
        assert bins.edges is not None
        weight, events = bins.sums[2:4].reshape(2, len(bins.segments), -1)
        weight = four_counts(np.array([events, np.maximum(weight - events, 0)]))
        weight = weight[:, bins.edges.searchsorted(self.thresholds) - 1]
        typical = self.squares.sum(axis=0) / self.total
        squares = weight * np.where(self.tallied > 0, self.squares / self.tallied, typical)
        return replace(self, weight=weight, tallied=weight, squares=squares)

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
        rate, variance, (low, high) = self._share(counts, level)
        return self._estimates(rate, low, high, variance[0], "Wilson")

    @np.errstate(all="ignore")
    def net_benefit(self, level: float) -> Estimates:
        """The interval joins Wilson's for the shares of true and of false positives (MOVER)."""
        hits, (_, of_hits), hit_limits = self._share(_ALL, level)
        alarms, (_, of_alarms), alarm_limits = self._share([FP, TP, FN, TN], level)
        if self.cuts:
            # With no hits each unit counts once, but hits cannot outnumber events, all missed.
            of_events = self._share([FN, TP, FP, TN], level)[2][1]
            hit_limits[1] = np.where(hits > 0, hit_limits[1], np.fmin(hit_limits[1], of_events))
        odds = self.odds
        value, both = hits - odds * alarms, 2 * odds * np.sqrt(of_hits * of_alarms)
        gradient = np.array([1 - value, -odds - value, -value, -value]) / self.total
        variance, widest = self._variances(gradient, _ALL, level)
        correlation = np.where(both > 0, (of_hits + odds * odds * of_alarms - widest) / both, 0)
        to_hits, to_alarms = np.abs(hit_limits - hits), odds * np.abs(alarm_limits - alarms)[::-1]
        shared = 2 * np.minimum(correlation, 1) * to_hits * to_alarms
        below, above = np.sqrt(np.abs(to_hits * to_hits + to_alarms * to_alarms - shared))
        return self._estimates(value, value - below, value + above, variance, "Wilson, MOVER")

    @np.errstate(all="ignore")
    def _share(
        self, counts: list[int], level: float
    ) -> tuple[Floats, tuple[Floats, Floats], Floats]:
        """Its value, its `_variances` and its limits."""
        whole, units = self.weight[counts].sum(axis=0), self.units
        rate, gradient = self.weight[counts[0]] / whole, np.zeros_like(self.weight)
        gradient[counts] = -rate / whole
        gradient[counts[0]] += 1 / whole
        variances, spread = self._variances(gradient, counts, level), rate * (1 - rate)
        plain = np.fmax(self.tallied[counts].sum(0) ** 2 / self.squares[counts].sum(0), 1e-12)
        if self.cuts:
            # A share of 0 or 1 shows nothing of the dependence, so each unit counts once.
            plain = np.minimum(plain, np.where(stretches.clustered(units), units.effective, np.inf))
        size = np.where(spread > 1e-12, spread / variances[1], plain)
        return rate, variances, np.array(wilson(rate, size, critical_value(level)))

    def _variances(
        self, gradient: Floats, counts: list[int], level: float
    ) -> tuple[Floats, Floats]:
        """The plain one and the `stretches.widest`, of a measure that rests on these counts.
        Scaling all counts leaves it as it is, so the units' parts in its error add up to 0."""
        independent = np.asarray((gradient * gradient * self.squares).sum(axis=0))
        if not self.cuts:
            return independent, independent
        errors = [
            Cut(one.units, (one.units.segments.spread(gradient) * one.sums).sum(axis=0))
            for one in self.cuts
        ]
        masses = [one.sums[counts].sum(axis=0) for one in self.cuts]
        variance, df = stretches.variances(independent, errors, masses)
        units = errors[0].units
        plain = (
            units.segments.sum(errors[0].sums ** 2) * units.count / np.maximum(units.count - 1, 1)
        )
        return np.where(units.dependent, plain, independent), stretches.widest(variance, df, level)

    def _estimates(
        self, value: Floats, low: Floats, high: Floats, variance: Floats, method: str
    ) -> Estimates:
        value, low, high, se = (one.ravel() for one in (value, low, high, np.sqrt(variance)))
        lines, named = len(self.thresholds), self.units.named(method)
        named = np.tile(named, lines) if isinstance(named, np.ndarray) else named
        found = Estimates.between(value, low, high, se, named)
        return found.without_interval(np.tile(self.units.are_one, lines), ONE_UNIT)


def four_counts(sums: Floats) -> Floats:
    """From events and others by group and stretch: the four counts by threshold and group."""
    above = sums[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return np.concatenate([above, sums[..., :-1].cumsum(axis=-1)]).swapaxes(1, 2)


def influence(sample: Sample, thresholds: Floats, heaps: int | None = None) -> Influence:
    """For each unit's weight by stretch and outcome."""
    cell = 2 * stretches.stretch_of(thresholds, sample.prob) + sample.outcome
    return Influence(np.ones(len(sample)), cell.astype(np.int16), 2 * len(thresholds) + 2, heaps)


def influences(sample: Sample, thresholds: Floats, units: Units) -> dict[str, Influence | Floats]:
    if sample.follow_up is None:
        return {"decisions": influence(sample, thresholds)}
    weight, parts = censored.four_counts(sample, thresholds, units)
    return {"decided": weight.ravel(), "decisions": parts.ravel()}


def records(
    tally: Tally, bins: BinSums, thresholds: Floats, level: float, sums: UnitSums
) -> list[tuple[Decision, ...]]:
    """Each group's. Where the tally is on a grid, the `bins` have an edge at every threshold."""
    units, groups = sums.units, len(tally.segments)
    counts = Counts.of(tally, thresholds, units)
    if tally.shifts.any():
        counts = counts.exact(bins)
    if "decided" in sums.sums:
        weight, parts = (
            sums.sums[name].filled(4 * len(thresholds) * count).reshape(4, len(thresholds), count)
            for name, count in (("decided", groups), ("decisions", units.segments.length))
        )
        counts = replace(counts, weight=weight, cuts=[Cut(replace(units, other=None), parts)])
    elif units.any:
        counts = counts.over_units(sums, "decisions")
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
