"""Observed over expected: the event rate over the mean forecast."""

from functools import cached_property

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import BinSums
from brierly.stats.discrimination.auc import pseudo_weight
from brierly.stats.inference.estimate import Estimates
from brierly.stats.inference.intervals import ONE_UNIT, critical_value, wilson
from brierly.stats.inference.units import Influence, UnitSums, candidates
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import Tally, squared_errors


@frozen
class Ratio:
    """Of each group. With censoring, `plain_mean` is the mean forecast of all subjects, and the
    rate is Kaplan and Meier's or Aalen and Johansen's."""

    tally: Tally
    bins: BinSums
    plain_mean: Floats | None = None

    @cached_property
    def _parts(self) -> tuple[Floats, Floats, Floats]:
        """The rate, the mean forecast, and their ratio or else 0."""
        whole = self.bins.whole()
        expected = whole.sums[4] / whole.sums[2] if self.plain_mean is None else self.plain_mean
        expected = np.minimum(expected, 1)
        return whole.rates, expected, whole.rates / np.where(expected < 1e-100, np.inf, expected)

    def influence(self, sample: Sample) -> Influence:
        if sample.follow_up is None:
            errors = sample.segments.spread(self._parts[2]) * sample.prob
            np.subtract(sample.outcome, errors, out=errors)
            return Influence(errors)
        rate, expected, ratio = sample.segments.spread(np.array(self._parts))
        return Influence(sample.outcome - rate, uncensored=ratio * (expected - sample.prob))

    @np.errstate(all="ignore")
    def estimates(self, level: float, sums: UnitSums, name: str) -> Estimates:
        """With Wilson's interval for the rate, on as many trials as give the ratio's variance."""
        (rate, expected, ratio), units, plain = self._parts, sums.units, self._squared_errors()
        cases, squares, weight = self.bins.whole().sums[:3]
        pseudo = squares / weight if (heavy := pseudo_weight(self.tally)) is None else heavy
        variance, df = candidates(sums.between(name), plain)
        # A sample with no error shows nothing of the dependence, so each unit counts once.
        unseen = np.where(units.dependent, cases / units.effective, 1)
        effect = np.where(plain > 1e-12 * squares, np.maximum(variance / plain, 1), unseen)
        # One pseudo-case steadies the number of trials where events are few.
        size = weight * (weight * rate * (1 - rate) + pseudo) / (variance + effect * pseudo**2)
        low, high = wilson(rate, size, critical_value(level, df))
        se = np.sqrt(sums.variance(name, plain)) / weight
        ends = low.min(axis=0) / expected, high.max(axis=0) / expected
        found = Estimates.between(ratio, *ends, se / expected, "Wilson, on the effective n")
        found = found.without_interval(units.are_one, ONE_UNIT)
        return found.undefined(expected < 1e-100, "undefined: no event was expected")

    def _squared_errors(self) -> Floats:
        """The sum of the squares of weight x (outcome - ratio x forecast)."""
        tally, ratio = self.tally, self._parts[2]
        if not tally.weighted:
            events, _, prob_squared, prob_events = self.bins.whole().sums[3:]
            squares: Floats = events - ratio * (2 * prob_events - ratio * prob_squared)
            return np.maximum(squares, 0)
        groups = tally.segments
        return groups.sum(squared_errors(tally.sums, groups.spread(ratio) * tally.prob))
