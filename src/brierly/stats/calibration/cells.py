"""One event's forecasts pooled into at most about a thousand cells, on which it is tested."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import BinSums
from brierly.stats.calibration.isotonic import thinned
from brierly.stats.calibration.trials import Trials, weight_ratio
from brierly.stats.tallies.tally import CASES, EVENTS, OTHERS, Tally

_CELLS = 1000
# A fault's range starts and ends at about this many places.
_CUTS = 60


@frozen(slots=True)
class LargestGap:
    """The range of forecasts that is furthest from what happened. `observed` is its event rate.

    `n` and `events` count its cases, and are None where weights make the rate another one.
    """

    low: float
    high: float
    mean_prob: float
    observed: float
    n: float | None
    events: float | None


@frozen(slots=True)
class Cells:
    """`sums` has the five rows of a weighted tally; `high` is each cell's highest forecast."""

    bins: BinSums
    high: Floats
    sums: Floats
    trials: Trials

    @classmethod
    def of(cls, tally: Tally) -> "Cells":
        """Half are of equal weight, and half follow the distinct values."""
        fine, starts, edges = tally, np.arange(min(len(tally), _CELLS)), None
        if len(tally) > _CELLS:
            fine = tally.pooled(thinned(len(tally), 50 * _CELLS))
            running = np.cumsum(fine.sums[EVENTS] + fine.sums[OTHERS])
            shares = np.arange(_CELLS // 2) / (_CELLS // 2)
            evenly = fine.prob[np.searchsorted(running, shares * running[-1])]
            low = np.union1d(tally.prob[thinned(len(tally), _CELLS // 2)], evenly)
            starts, edges = np.searchsorted(tally.prob, low), np.append(low, 1.0)
        bins, high = BinSums.of(tally, edges), tally.prob[np.append(starts[1:], len(tally)) - 1]
        cases, _, weight, events, prob_sum = bins.sums[:5]
        prob = np.clip(prob_sum / weight, bins.low, high)
        if tally.weighted:
            sums = tally.pooled(starts).sums
            ratio = np.interp(prob, fine.prob, weight_ratio(fine.sums))
            return cls(bins, high, sums, Trials.of(prob, sums, ratio))
        sums = np.stack([events, weight - events, events, weight - events, cases])
        return cls(bins, high, sums, Trials.of(prob, sums[:2]))

    @property
    def prob(self) -> Floats:
        return self.trials.prob

    @property
    def errors(self) -> Floats:
        """The weighed sum of outcome - prob."""
        return np.asarray(self.sums[EVENTS] * (1 - self.prob) - self.sums[OTHERS] * self.prob)

    def widest_gap(self, log_odds: Floats, effects: Floats | float) -> LargestGap:
        """The range with the largest deviance, on as many cases as its variance is worth."""
        prob, (events, others), trials = self.prob, self.sums[:2], self.trials
        along = np.searchsorted(log_odds, np.linspace(log_odds[0], log_odds[-1], _CUTS // 2))
        cuts = np.unique([*thinned(len(prob), _CUTS), *along, len(prob)])
        odds = np.exp(-np.abs(log_odds))
        weight, spread = events + others, odds / (1 + odds) ** 2
        per_case = effects * trials.step * (trials.ratio * (1 - prob) + prob)
        columns = [events, others, weight * prob, weight * (1 - prob), weight * spread]
        columns += [weight * spread * per_case, self.sums[CASES]]
        pieces = np.add.reduceat(columns, cuts[:-1], axis=1)
        # Adding from each start, and never subtracting, keeps tiny probabilities' digits.
        first, last = np.triu_indices(len(cuts) - 1)
        ranges = np.triu(np.repeat(pieces[:, None], len(cuts) - 1, 1)).cumsum(2)[:, first, last]
        seen, expected = ranges[:2], np.maximum(ranges[2:4], ranges[4])
        deviance = (seen * np.log(np.where(seen > 0, seen / expected, 1))).sum(axis=0)
        # Narrow ranges are many, so chance takes the worst of them further; by up to this much.
        by_chance = np.sqrt(2 * np.log(ranges[4].max() / ranges[4]))
        z = np.sqrt(2 * np.maximum(deviance, 0) * ranges[4] / ranges[5])
        at = int(np.argmax(z - by_chance / 2))
        happened, missed, said, *_, cases = ranges[:, at].tolist()
        low, high = float(self.bins.low[cuts[first[at]]]), float(self.high[cuts[last[at] + 1] - 1])
        total, counted = happened + missed, np.allclose(weight, self.sums[CASES], 1e-9, 0)
        counts = (cases, happened) if counted else (None, None)
        return LargestGap(low, high, min(max(said / total, low), high), happened / total, *counts)
