"""Closed-form intervals that keep their coverage with few rows, rare events and dependence.

The interval for a mean is this project's own construction. It serves one group, many groups,
pairs of forecasters and rolling windows alike: every figure has one entry for each.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.inference import pearson
from brierly.stats.inference.estimate import Estimates, Texts
from brierly.stats.inference.units import Between

ONE_UNIT = "no interval: all rows are one cluster"
# Powers of a loss that never varies leave about this much of its square after cancellation.
ROUNDING = 1e-13
# Weights that leave more than a billion degrees of freedom are equal, but for rounding.
_EVEN_ENOUGH = 1e-9
# A sample from a long-tailed loss tends to show about half of the true skewness.
UNSEEN_SKEW = 2.0


@dataclass(frozen=True, slots=True)
class Spread:
    """How a mean varies, told as an equally informative sample of `size` independent cases.

    `second` and `third` are that sample's central moments. `even` holds the mean powers 1 to 3
    of the loss if every outcome were equally likely, or None where outcomes cannot be listed.
    The interval also holds that of a curve whose skewness is `skew_factor` times the one seen.
    """

    mean: Floats
    se: Floats
    size: Floats
    second: Floats
    third: Floats
    even: Floats | None
    df: Floats
    method: Texts
    skew_factor: float

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, power_sums: Floats, cases: Floats, between: Between | None, rounding: float = ROUNDING
    ) -> "Spread":
        """From `moments.power_sums` and, where any rows are dependent, the units' sums."""
        plain, squared, cubed, even = power_sums
        weight, mean = plain[0], plain[1] / plain[0]
        size = weight * weight / squared[0]
        squares, cubes = about(mean, *squared)[1], about(mean, *cubed)[2]
        varies = squares > rounding * squared[2]
        variance, skew = squares / weight**2 * varies, cubes / weight**3 * varies
        pseudo = even[1:] / even[0] if even[0].any() else None
        count, df = cases, cases - 1 if pseudo is None else np.full(len(cases), np.inf)
        method: Texts = "skew-corrected t" if pseudo is None else "smoothed, skew-corrected"
        if between is not None:
            units, dependent = between.units, between.units.dependent
            theirs = between.squares / weight**2 * varies
            worth = np.where(theirs > 0, size * variance / theirs, units.count)
            size = np.where(dependent, np.minimum(size, worth), size)
            variance = np.where(dependent, theirs, variance)
            skew = np.where(dependent, between.cubes / weight**3 * varies, skew)
            count, df = np.where(dependent, units.count, count), np.where(dependent, units.df, df)
            method = units.named(method)
        se = np.sqrt(variance * count / np.where(count > 1, count - 1, np.nan))
        variance = np.where((count > 1) & (df < np.inf), se * se, variance)
        # A few heavy weights leave as few degrees of freedom (Satterthwaite).
        uneven = (cubed[0] / squared[0]) ** 2 / squared[0] - 1 / cases
        df = np.where(uneven > _EVEN_ENOUGH, np.minimum(df, 1 / uneven), df)
        factor = UNSEEN_SKEW if pseudo is None else 1.0
        return cls(mean, se, size, variance * size, skew * size * size, pseudo, df, method, factor)

    @np.errstate(all="ignore")
    def estimates(self, level: float, floor: float = -np.inf, ceiling: float = np.inf) -> Estimates:
        """The mean with its interval, kept between the least and the most that it can be."""
        centre, scale, skew = self._curves()
        below = -critical_value(level, np.maximum(self.df, 1))
        low, high = centre + scale * pearson.quantile(np.array([[below], [-below]]), skew)
        low, high = np.maximum(low.min(axis=0), floor), np.minimum(high.max(axis=0), ceiling)
        found = Estimates.between(self.mean, low, high, self.se, self.method)
        return found.without_interval(self.df < 1, ONE_UNIT)

    @np.errstate(all="ignore")
    def p_values(self) -> Floats:
        """Two-sided, of a true mean of 0: the level at which the interval just reaches it."""
        centre, scale, skew = self._curves()
        side = np.where(self.mean > 0, 1, -1)
        tail = pearson.below(-side * centre / scale, side * skew).max(axis=0)
        student = special.stdtr(self.df, np.maximum(special.ndtri(tail), -_FARTHEST - 1))
        p_value = np.minimum(2 * np.where(self.df < np.inf, student, tail), 1.0)
        return np.where((self.se > 0) & (self.df >= 1), p_value, np.nan)

    def _curves(self) -> Floats:
        """Centre, deviation and skewness of each curve that the interval must hold.

        With listed outcomes they are those of the Dirichlet-weighted mean, after adding one and
        after adding two pseudo-cases spread over every outcome that could have happened.
        """
        mean = self.mean
        if self.even is None:
            scale = np.sqrt(self.second / self.size)
            skew = np.where(scale > 0, self.third / self.size**2 / scale**3, 0.0)
            # A sample that is this skewed has probably not yet seen its largest losses. The 3 is
            # the least whole factor that kept the coverage of lognormal losses in simulation.
            wider = scale * (1 + 3 * skew * skew)
            return np.array([[mean, mean], [scale, wider], [0 * skew, self.skew_factor * skew]])
        added = np.array([[1.0], [2.0], [1.0]][: 2 if self.skew_factor == 1 else 3])
        gaps, total = about(mean, 1.0, *self.even), self.size + added
        shift = added * gaps[0] / total
        squares = (self.size * self.second + added * gaps[1]) / total
        cubes = (self.size * self.third + added * gaps[2]) / total
        cubes += shift * (2 * shift * shift - 3 * squares)
        scale = np.sqrt(np.abs(squares - shift * shift) / (total + 1))
        skew = np.where(scale > 1e-100, 2 * cubes / ((total + 1) * (total + 2)) / scale**3, 0.0)
        skew[2:] *= self.skew_factor
        return np.array([mean + shift, scale, skew])


def about(
    mean: Floats, weight: Floats | float, one: Floats, two: Floats, three: Floats
) -> tuple[Floats, Floats, Floats]:
    """From the sums of a value's powers 0 to 3, those of the powers 1 to 3 of value - mean."""
    return (
        one - mean * weight,
        two - mean * (2 * one - mean * weight),
        three - mean * (3 * two - mean * (3 * one - mean * weight)),
    )


# Past this, the normal tail that stands for a quantile is too small for a float.
_FARTHEST = 37.0


def critical_value(level: float, df: Floats | float = np.inf) -> Floats:
    """How many standard errors an interval reaches to each side."""
    tail = (1 - level) / 2
    if np.size(df) < 100:
        return np.minimum(-special.stdtrit(df, tail), _FARTHEST)
    # Student's quantile is slow, and many groups have the same degrees of freedom.
    distinct, at = np.unique(df, return_inverse=True)
    return np.asarray(np.minimum(-special.stdtrit(distinct, tail), _FARTHEST)[at])


def wilson(rate: Floats, size: Floats, critical: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a proportion of `size` cases."""
    pull = critical * critical / size
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (np.maximum(rate * (1 - rate), 0.0) + pull / 4)) / (1 + pull)
    return np.maximum(centre - half, 0.0), np.minimum(centre + half, 1.0)
