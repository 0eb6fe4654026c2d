"""Closed-form intervals that keep their coverage with few rows, rare events and dependence.

The interval for a mean is this project's own construction. It serves one group, many groups,
pairs of forecasters and rolling windows alike: every figure has one entry for each.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats
from brierly.stats.inference import pearson
from brierly.stats.inference.estimate import Estimates, Texts, chosen
from brierly.stats.inference.units import SUBJECTS, Between

ONE_UNIT = "no interval: all rows are one cluster"
# Powers of a loss that never varies cancel but for rounding, of 1e-16 in each of many additions.
ROUNDING = 1e-13
# Weights that leave more than a billion degrees of freedom are equal, but for rounding.
_EVEN_ENOUGH = 1e-9
# A sample of 30 to 100 lognormal or gamma losses shows 0.3 to 0.8 of the true skewness.
UNSEEN_SKEW = 2.0


@frozen(slots=True)
class Spread:
    """How a mean varies, told as an equally informative sample of `size` independent cases.

    `second` and `third` are that sample's central moments. They, `size` and `df` have a line for
    independent cases and one for each cut into units, and the interval holds those of all lines.
    `of_units` marks where a line does count units.

    `even` holds the mean powers 1 to 3 of the loss if every outcome were equally likely, or None
    where outcomes cannot be listed. The interval also holds that of a curve whose skewness is
    `skew_factor` times the one seen.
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
    pseudo_weights: Floats | None
    of_units: Bools

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        power_sums: Floats,
        cases: Floats,
        between: Sequence[Between],
        rounding: float = ROUNDING,
        pseudo_weights: Floats | None = None,
    ) -> "Spread":
        """From `moments.power_sums` and, where any rows are dependent, the units' sums."""
        plain, squared, cubed, even = power_sums
        weight, mean = plain[0], plain[1] / plain[0]
        size = weight * weight / squared[0]
        squares, cubes = about(mean, *squared)[1], about(mean, *cubed)[2]
        varies = squares > rounding * squared[2]
        variance, skew = squares / weight**2 * varies, cubes / weight**3 * varies
        pseudo = even[1:] / even[0] if even[0].any() else None
        df = cases - 1 if pseudo is None else np.full(len(cases), np.inf)
        method: Texts = "skew-corrected t" if pseudo is None else "smoothed, skew-corrected"
        se = np.sqrt(variance * cases / np.where(cases > 1, cases - 1, np.nan))
        lines = [
            np.array([size, np.where((cases > 1) & (df < np.inf), se * se, variance), skew, df])
        ]
        for cut in between:
            units, theirs = cut.units, cut.squares / weight**2 * varies
            worth = np.where(theirs > 0, size * variance / theirs / cut.inflation, units.effective)
            third = cut.cubes / weight**3 * varies * cut.inflation**1.5
            own = [np.minimum(size, worth), cut.variance / weight**2 * varies, third, cut.df]
            lines[0] = np.where(units.kind == SUBJECTS, own, lines[0])
            lines.append(np.where(units.dependent, own, lines[0]))
        plain_method = method
        for cut in reversed(between):
            units, theirs = cut.units, np.sqrt(cut.plain_variance * varies) / weight
            se = np.where(units.dependent, np.where(units.count > 1, theirs, np.nan), se)
            method = chosen(units.dependent, units.named(plain_method), method)
        size, variance, skew, df = np.swapaxes(lines, 0, 1)
        # A few heavy weights leave as few degrees of freedom (Satterthwaite).
        uneven = (cubed[0] / squared[0]) ** 2 / squared[0] - 1 / cases
        df = np.where(uneven > _EVEN_ENOUGH, np.minimum(df, 1 / uneven), df)
        factor = UNSEEN_SKEW if pseudo is None else 1.0
        moments = variance * size, skew * size * size
        of_units = np.array([np.zeros(len(mean), bool), *(cut.units.dependent for cut in between)])
        return cls(mean, se, size, *moments, pseudo, df, method, factor, pseudo_weights, of_units)

    @property
    def has_interval(self) -> Bools:
        return np.asarray(self.df.min(axis=0) >= 1)

    @np.errstate(all="ignore")
    def estimates(self, level: float, floor: float = -np.inf, ceiling: float = np.inf) -> Estimates:
        """The mean with its interval, kept between the least and the most that it can be."""
        curves = self._curves()
        critical = np.broadcast_to(critical_value(level, np.maximum(self.df, 1)), curves.shape[1:])
        centre, scale, skew = curves.reshape(3, -1, len(self.mean))
        critical = critical.reshape(centre.shape)
        # The lowest end is the highest of the mirrored curves.
        both = np.array([[critical, centre, scale, skew], [critical, -centre, scale, -skew]])
        high, low = pearson.highest(*both.transpose(1, 2, 0, 3))
        low, high = np.maximum(-low, floor), np.minimum(high, ceiling)
        found = Estimates.between(self.mean, low, high, self.se, self.method)
        return found.without_interval(~self.has_interval, ONE_UNIT)

    @np.errstate(all="ignore")
    def p_values(self) -> Floats:
        """Two-sided, of a true mean of 0: the level at which the interval just reaches it."""
        centre, scale, skew = self._curves()
        side = np.where(self.mean > 0, 1, -1)
        tail = pearson.below(-side * centre / scale, side * skew).max(axis=0)
        student = special.stdtr(self.df, np.maximum(special.ndtri(tail), -_FARTHEST - 1))
        p_value = np.minimum(2 * np.where(self.df < np.inf, student, tail), 1.0)
        is_tested = (self.second[0] > 0) & (self.se >= 0) & self.has_interval
        return np.where(is_tested, np.fmax.reduce(p_value), np.nan)

    def _curves(self) -> Floats:
        """Centre, deviation and skewness of each curve that the interval must hold.

        With listed outcomes they are those of the Dirichlet-weighted mean, after adding one and
        after adding two pseudo-cases spread over every outcome that could have happened.
        """
        mean = np.broadcast_to(self.mean, self.size.shape)
        if self.even is None:
            scale = np.sqrt(self.second / self.size)
            skew = np.where(scale > 0, self.third / self.size**2 / scale**3, 0.0)
            # A sample that is this skewed has probably not yet seen its largest losses. With the
            # 3, the interval holds 94% of the means of 30 lognormal losses, and without it 91%.
            wider = scale * (1 + 3 * skew * skew)
            return np.array([[mean, mean], [scale, wider], [0 * skew, self.skew_factor * skew]])
        curves = [0, 1, 0][: 2 if self.skew_factor == 1 else 3]
        added = np.array([1.0, 2.0])[curves, None, None]
        gaps, total = about(self.mean, 1.0, *self.even), self.size + added
        if self.pseudo_weights is not None:
            light = self.pseudo_weights[curves, None]
            gaps = gaps[0] * light, gaps[1] * light**2, gaps[2] * light**3
        shift = added * gaps[0] / total
        squares = (self.size * self.second + added * gaps[1]) / total
        cubes = (self.size * self.third + added * gaps[2]) / total
        cubes += shift * (2 * shift * shift - 3 * squares)
        scale = np.sqrt(np.abs(squares - shift * shift) / (total + 1))
        skew = np.where(scale > 1e-100, 2 * cubes / ((total + 1) * (total + 2)) / scale**3, 0.0)
        skew[2:] *= self.skew_factor
        found = np.array([mean + shift, scale, skew])
        if len(self.size) == 1 or not self.skew_factor:
            return found
        # The skewness of a few units is mostly chance, and may not shorten either side.
        level = found[:, :1].copy()
        level[2] *= ~self.of_units
        return np.concatenate([found, level], axis=1)


@np.errstate(all="ignore")
def pseudo_weights(by_outcome: Floats, cases: Floats) -> Floats | None:
    """From the weights and squared weights by outcome: what a pseudo-case weighs beside a typical
    case, at the least and at the most.

    In a case-control sample one more event would weigh as little as the events do. But where
    weights vary for other reasons, the events may be light only because no heavy one has come yet.
    So the second line goes only as far as the outcome explains the unevenness of the weights.
    """
    weight, squares = by_outcome
    if len(weight) == 1 or (weight == squares).all():
        return None
    typical = squares.sum(axis=0) / weight.sum(axis=0)
    kish = weight.sum(axis=0) / typical
    sizes = weight * weight / np.where(squares > 0, squares, 1)
    # One case of typical weight steadies each outcome's figure.
    least = np.minimum(((weight / typical + 1) / (sizes + 1)).min(axis=0), 1)
    explained = np.nan_to_num((sizes.sum(axis=0) - kish) / (cases - kish))
    return np.array([least, least ** np.clip(explained, 0, 1)])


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
