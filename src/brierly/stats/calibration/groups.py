"""Which of many groups are miscalibrated: tests of level and slope, in closed form.

Among thousands of groups a p-value must be right far out in its tail, where no affordable
simulation reaches and a normal curve is wrong for rare events.
"""

import math

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.calibration.trials import Trials, log_odds_of, weight_ratio
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally


def level_and_slope(tally: Tally, effects: Floats, df: Floats) -> Floats:
    """Each group's p-value. Dependence multiplies the variances of its two scores by `effects`,
    which are known with `df` degrees of freedom."""
    groups = tally.segments
    ratio = weight_ratio(tally.sums, len(groups)) if tally.weighted else None

    def of_block(cells: slice, _: slice, parts: Segments) -> Floats:
        """Sums of each term times the powers of the log-odds."""
        prob, sums = tally.prob[cells], tally.sums[:, cells]
        trials = Trials.of(prob, sums, None if ratio is None else ratio[cells])
        log_odds, jump = log_odds_of(prob), trials.jump if tally.weighted else 1.0
        # A forecast of 0 or 1 is given the variance of one as near as its log-odds.
        rate = np.clip(trials.sampled, 1e-6, 1 - 1e-6)
        variance = trials.count * jump**2 * rate * (1 - rate)
        error = sums[EVENTS] * (1 - prob) - sums[OTHERS] * prob
        found = np.zeros((4, 5, len(parts)))
        terms = (error, variance, variance * jump * (1 - 2 * rate), variance * jump**2)
        for order, term in enumerate(terms):
            for power in range(order + 2):
                found[order, power] = parts.sum(term)
                term *= log_odds
        return found

    sums = groups.sum_blocks(of_block, width=2)
    centre = sums[1, 1] / sums[1, 0]
    slope = np.array(
        [
            sum(math.comb(k, j) * sums[k - 1, j] * (-centre) ** (k - j) for j in range(k + 1))
            for k in range(1, 5)
        ]
    )
    # Forecasts that are all but alike have no slope, and their central moments only rounding.
    has_slope = slope[1] > 1e-4 * sums[1, 0]
    slope = np.where(has_slope, slope, [[0.0], [1.0], [0.0], [1.0]])
    score, variance, third, fourth = np.stack([sums[:, 0], slope], axis=1)
    z = _normal_score(score, variance, third, fourth, effects)
    p_value = 2 * special.stdtr(np.maximum(df, 1), -z.max(axis=0))
    return np.asarray(np.minimum(p_value * (1 + has_slope), 1))


def _normal_score(
    score: Floats, variance: Floats, third: Floats, fourth: Floats, effect: Floats
) -> Floats:
    """The normal deviate that is as rare as this score: the root of its likelihood ratio, taking
    it as steps up less steps down, each Poisson, that have its first moments."""
    step = np.sqrt(np.maximum(fourth / variance, variance * 1e-30))
    steps = variance / step**2 / effect
    lean = np.clip(np.sign(score) * third / (variance * step), -1 + 1e-9, 1 - 1e-9)
    along, against = steps * (1 + lean) / 2, steps * (1 - lean) / 2
    # Half a step less allows for counts being whole.
    net = np.maximum(np.abs(score) / step / effect - 0.5, 0) + along - against
    root = np.sqrt(net * net + 4 * along * against)
    larger = (root + np.abs(net)) / 2
    tilt = np.where(net > 0, larger / along, against / larger)
    return np.asarray(np.sqrt(2 * np.maximum(net * np.log(tilt) - root + steps, 0)))
