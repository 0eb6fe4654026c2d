"""Scores and skill of many windows at once, with the intervals of `intervals.Spread`.

There are two differences. The quantiles of the skewed curve have Wilson and Hilferty's closed form,
and clusters of unequal size give the degrees of freedom of as many equal ones as they are worth.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.inference.intervals import EVEN_ENOUGH, about, smoothed, unevenness
from brierly.stats.inference.means import FEWEST_EVENTS
from brierly.stats.rolling import Sums

# Differences of running totals lose more digits than plain sums do.
_ROUNDING = 1e-10
_MOST_SKEW = 3.0  # Up to here the closed form holds.


@dataclass(frozen=True, slots=True)
class Estimates:
    """NaN where undefined."""

    value: Floats
    low: Floats
    high: Floats
    se: Floats


def estimates(sums: Sums, level: float, worst: float) -> tuple[Estimates, Floats, Estimates]:
    """Each window's score, the baseline's score, and the skill against it."""
    with np.errstate(all="ignore"):
        score, baseline = np.maximum(sums.plain[1:] / sums.plain[0], 0)
        below, above, se = _errors(sums, np.zeros_like(score), level, of_skill=False)
        scores = Estimates(
            score,
            np.maximum(score - below, 0),
            np.minimum(score + above, np.maximum(worst, score)),
            se,
        )
        ratio = np.where(baseline > 1e-100, score / baseline, np.nan)
        below, above, se = (each / baseline for each in _errors(sums, ratio, level, of_skill=True))
        skill = 1 - ratio
        return scores, baseline, Estimates(skill, skill - above, np.minimum(skill + below, 1), se)


def _freedom(sums: Sums, units: Floats) -> Floats:
    freedom = np.where((sums.pooled > 0) | (sums.even[0] == 0), units - 1, np.inf)
    uneven = unevenness(sums.squared[0], sums.cubed[0], sums.cases)
    # Pooled rows have paid for their weight already.
    is_uneven = (uneven > EVEN_ENOUGH) & (sums.pooled == 0)
    return np.minimum(freedom, np.where(is_uneven, 1 / uneven, np.inf))


def _reach(freedom: Floats, level: float) -> Floats:
    """Student's critical values, found once for each 1% step in the degrees of freedom."""
    steps = np.where(freedom > 1 - 1e-6, np.round(np.log(np.minimum(freedom, 1e9)), 2), np.nan)
    distinct, at = np.unique(steps, return_inverse=True)
    reach: Floats = -special.stdtrit(np.exp(distinct), (1 - level) / 2)[at]
    return reach


def _about(table: Floats, ratio: Floats, mean: Floats) -> tuple[Floats, Floats, Floats]:
    """Sums of the powers 1 to 3 of: loss - ratio x rival's loss - mean."""
    weight, x, y, xx, xy, yy, *cubes = table
    one, two = x - ratio * y, xx - ratio * (2 * xy - ratio * yy)
    xxx, xxy, xyy, yyy = cubes or [np.nan] * 4
    return about(mean, weight, one, two, xxx - ratio * (3 * xxy - ratio * (3 * xyy - ratio * yyy)))


def _errors(
    sums: Sums, ratio: Floats, level: float, of_skill: bool
) -> tuple[Floats, Floats, Floats]:
    """How far the interval reaches below and above the mean, and the standard error."""
    weight = sums.plain[0]
    mean = (sums.plain[1] - ratio * sums.plain[2]) / weight
    squares = _about(sums.squared, ratio, mean)[1]
    varies = squares > _ROUNDING * sums.squared[3]
    variance = np.where(varies, squares, 0) / weight**2
    cube = np.where(varies, _about(sums.cubed, ratio, mean)[2], 0) / weight**3
    size = units = weight**2 / sums.squared[0]
    if sums.pooled.any():
        # As many independent cases as would give this variance, and no more than there are.
        kept = np.minimum(_about(sums.apart, ratio, mean)[1] / squares, 1)
        size = np.where((sums.pooled > 0) & varies, weight**2 / sums.apart[0] * kept, units)
    count = np.where(sums.pooled > 0, units, sums.cases)
    se = np.sqrt(variance * count / np.where(count > 1 + 1e-6, count - 1, np.nan))
    freedom = _freedom(sums, units)
    if not sums.even[0].any():
        skew = np.where(varies, cube / se**3, 0)
        curves = [(0 * se, se, 0 * se), (0 * se, se * (1 + 3 * skew * skew), 2 * skew)]
    else:
        second, third = size * np.where(sums.pooled > 0, se * se, variance), cube * size**2
        gaps = _about(sums.even / sums.even[0], ratio, mean)
        curves = [
            (shift, scale, np.where(scale > 1e-100, moment / (scale * scale * scale), 0))
            for shift, scale, moment in (smoothed(size, second, third, gaps, n) for n in (1, 2))
        ]
        if of_skill:
            # Skill rests on the few cases of the rarer outcomes.
            rare = np.maximum(size * (1 - sums.commonest / weight), FEWEST_EVENTS)
            freedom = np.minimum(freedom, rare - 1)
            shift, scale, skew = curves[0]
            curves.append((shift, scale, 2 * skew))
    reach = _reach(freedom, level)
    below = [scale * _quantile(reach, -skew) - shift for shift, scale, skew in curves]
    above = [scale * _quantile(reach, skew) + shift for shift, scale, skew in curves]
    return np.max(below, axis=0, initial=0), np.max(above, axis=0, initial=0), se


def _quantile(reach: Floats, skew: Floats) -> Floats:
    """Of the Pearson type III distribution with mean 0 and deviation 1, at a normal quantile."""
    sixth = np.clip(skew, -_MOST_SKEW, _MOST_SKEW) / 6
    step = reach - sixth
    # The distribution ends where this lean reaches -1.
    step = np.where(sixth * step < -1, -1 / sixth, step)
    lean = sixth * step
    quantile: Floats = step * (1 + lean + lean * lean / 3)
    return quantile
