"""Closed-form intervals that keep their coverage with few rows, rare events and dependence."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import TypeVar

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.blocks import dot
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.units import Influence, Units

ONE_UNIT = "no interval: all rows are one cluster"
# Where the skewness is smaller, the gamma function loses digits and one correction term is exact.
_NEARLY_NORMAL = 1e-3
# Powers of a loss that never varies leave about this much of its square after cancellation.
_ROUNDING = 1e-13
EVEN_ENOUGH = 1e-9
# One mean's figures, or those of many windows at once.
Number = TypeVar("Number", float, Floats)


@dataclass(frozen=True, slots=True)
class Between:
    """The sums of squares and of cubes of `count` units' weighed departures from a mean."""

    count: int
    name: str
    squares: float
    cubes: float


@dataclass(frozen=True, slots=True)
class Spread:
    """How a mean varies, told as an equally informative sample of `size` independent cases.

    `second` and `third` are that sample's central moments. `even` holds the mean powers 1 to 3
    of the loss if every outcome were equally likely, or None where outcomes cannot be listed.
    `lean` multiplies the skewness on the long side, where a sample tends to show too little.
    """

    mean: float
    se: float | None
    size: float
    second: float
    third: float
    even: tuple[float, ...] | None
    freedom: float = inf
    units: str | None = None
    lean: float = 1.0

    @classmethod
    def of(
        cls, power_sums: Floats, cases: float, units: Units | None, value: Influence
    ) -> "Spread":
        """From `Moments.power_sums`. Only dependent rows need `value`, each case's loss."""
        if units is None:
            return cls.over(power_sums, cases, None)
        mean = power_sums[0, 1] / power_sums[0, 0]
        parts = units.totals(lambda sample: value(sample) - mean)
        squares, cubes = dot(parts, parts), dot(parts * parts, parts)
        return cls.over(power_sums, cases, Between(units.count, units.name, squares, cubes))

    @classmethod
    def over(cls, power_sums: Floats, cases: float, units: Between | None) -> "Spread":
        plain, squared, cubed, even = power_sums.tolist()
        weight, mean = plain[0], plain[1] / plain[0]
        size = weight * weight / squared[0]
        squares, cubes = about(mean, *squared)[1], about(mean, *cubed)[2]
        varies = squares > _ROUNDING * squared[2]
        variance, skew = (squares / weight**2, cubes / weight**3) if varies else (0.0, 0.0)
        pseudo = tuple(power / even[0] for power in even[1:]) if even[0] else None
        count, freedom, name = cases, inf if pseudo else cases - 1, None
        if units is not None:
            dependent, skew = units.squares / weight**2 * varies, units.cubes / weight**3 * varies
            size = min(size, size * variance / dependent if dependent else units.count)
            variance, count, freedom = dependent, units.count, units.count - 1
            name = f"{units.count:,} {units.name}"
        se = sqrt(variance * count / (count - 1)) if count > 1 else None
        if se is not None and freedom < inf:
            variance = se * se
        if (uneven := unevenness(squared[0], cubed[0], cases)) > EVEN_ENOUGH:
            freedom = min(freedom, 1 / uneven)
        second, third = variance * size, skew * size * size
        return cls(mean, se, size, second, third, pseudo, freedom, name, 1.0 if pseudo else 2.0)

    def estimate(self, level: float, floor: float = -inf, ceiling: float = inf) -> Estimate:
        """The mean with its interval, kept between the least and the most that it can be."""
        if self.freedom < 1:
            return Estimate(self.mean, reason=ONE_UNIT)
        tail = float(special.ndtr(-critical(level, self.freedom)))
        curves = self._curves()
        low = min(centre + scale * _quantile(tail, skew) for centre, scale, skew in curves)
        high = max(centre - scale * _quantile(tail, -skew) for centre, scale, skew in curves)
        method = "smoothed, skew-corrected" if self.even else "skew-corrected t"
        method += f", over {self.units}" if self.units else ""
        low, high = min(max(low, floor), self.mean), max(min(high, ceiling), self.mean)
        return Estimate(self.mean, low, high, self.se, method)

    def p_value(self) -> float | None:
        """Two-sided, of a true mean of 0: the level at which the interval just reaches it."""
        if not self.se or self.freedom < 1:
            return None
        side = 1 if self.mean > 0 else -1
        tail = max(
            _below(-side * centre / scale, side * skew) for centre, scale, skew in self._curves()
        )
        if self.freedom < inf:
            tail = float(special.stdtr(self.freedom, max(special.ndtri(tail), -38.0)))
        return min(1.0, 2 * tail)

    def _curves(self) -> list[tuple[float, float, float]]:
        """Centre, deviation and skewness of the Dirichlet-weighted mean, after adding one and
        after adding two pseudo-cases spread over every outcome that could have happened."""
        if self.even is None:
            scale = sqrt(self.second / self.size)
            skew = self.third / self.size**2 / scale**3 if scale else 0.0
            # A sample that is this skewed has probably not yet seen its largest losses.
            unseen = 1 + 3 * skew * skew * (self.lean > 1)
            return [(self.mean, scale, 0.0), (self.mean, scale * unseen, self.lean * skew)]
        mean, gaps = self.mean, about(self.mean, 1.0, *self.even)
        curves = []
        for added in (1, 2):
            shift, scale, cube = smoothed(self.size, self.second, self.third, gaps, added)
            skew = cube / scale**3 if scale > 1e-100 else 0.0
            curves.append((mean + shift, scale, skew))
            if self.lean != 1 and added == 1:
                curves.append((mean + shift, scale, self.lean * skew))
        return curves


def about(
    mean: Number, weight: Number, one: Number, two: Number, three: Number
) -> tuple[Number, Number, Number]:
    """From the sums of a value's powers 0 to 3, those of the powers 1 to 3 of value - mean."""
    return (
        one - mean * weight,
        two - mean * (2 * one - mean * weight),
        three - mean * (3 * two - mean * (3 * one - mean * weight)),
    )


def unevenness(squares: Number, cubes: Number, cases: Number) -> Number:
    """One over the degrees of freedom that a few heavy weights leave; 0 for equal ones."""
    return (cubes / squares) ** 2 / squares - 1 / cases


def smoothed(
    size: Number, second: Number, third: Number, gaps: tuple[Number, Number, Number], added: int
) -> tuple[Number, Number, Number]:
    """The shift, deviation and third moment of the Dirichlet-weighted mean, with pseudo-cases
    whose mean powers `about` the sample's mean are `gaps`."""
    total = size + added
    shift = added * gaps[0] / total
    squares = (size * second + added * gaps[1]) / total
    cubes = (size * third + added * gaps[2]) / total + shift * (2 * shift * shift - 3 * squares)
    scale: Number = (abs(squares - shift * shift) / (total + 1)) ** 0.5
    return shift, scale, 2 * cubes / ((total + 1) * (total + 2))


def _quantile(tail: float, skew: float) -> float:
    """Of the Pearson type III distribution with mean 0 and deviation 1."""
    if abs(skew) < _NEARLY_NORMAL:
        normal = float(special.ndtri(tail))
        return normal + skew * (normal * normal - 1) / 6
    shape = 4 / skew**2
    inverse = special.gammaincinv if skew > 0 else special.gammainccinv
    return float(inverse(shape, tail) - shape) * skew / 2


def _below(value: float, skew: float) -> float:
    """The inverse of `_quantile`."""
    if abs(skew) < _NEARLY_NORMAL:
        return float(special.ndtr(value - skew * (min(value * value, 1e3) - 1) / 6))
    shape = 4 / skew**2
    share = special.gammainc if skew > 0 else special.gammaincc
    return float(share(shape, max(shape + 2 * value / skew, 0.0)))


def critical(level: float, freedom: float = inf) -> float:
    """How many standard errors an interval reaches to each side."""
    tail = (1 - level) / 2
    quantile = special.ndtri(tail) if freedom == inf else special.stdtrit(freedom, tail)
    # Past this, the normal tail that stands for the quantile is too small for a float.
    return min(-float(quantile), 37.0)


def wilson(rate: float, size: float, reach: float) -> tuple[float, float]:
    """Wilson's interval for a proportion of `size` cases; `reach` is the critical value."""
    pull = reach * reach / size
    centre = (rate + pull / 2) / (1 + pull)
    half = sqrt(pull * (max(rate * (1 - rate), 0.0) + pull / 4)) / (1 + pull)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def unit_variance(parts: Floats) -> float:
    """The variance of a statistic, from each independent unit's part in its error."""
    return float(np.square(parts).sum()) * len(parts) / (len(parts) - 1)
