"""The Pearson type III distribution with mean 0 and deviation 1: a gamma curve of any skewness."""

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_elements

# Where the skewness is smaller, the gamma function loses digits and one correction term is exact.
_NEARLY_NORMAL = 1e-3
# Up to this product of skewness and normal quantile, the series is within 1e-9 of the quantile.
_SERIES_HOLDS = 0.4


def highest(normal: Floats, centre: Floats, scale: Floats, skew: Floats) -> Floats:
    """Of several curves along the first axis, the highest quantile at the share that lies below
    this normal quantile.

    The Cornish-Fisher series serves where it can. Inverting the gamma function takes fifty times as
    long, and is left to the curves that the series cannot rule out.
    """
    ends = centre + scale * _series(normal, skew)
    beyond = np.abs(skew) * np.maximum(np.abs(normal), 2) / _SERIES_HOLDS
    if (is_far := beyond > 1).any():
        # The first term that the series lacks has the seventh power; this allows ten times that.
        error = 1e-8 * scale * np.square(beyond * beyond * beyond) * beyond
        is_open = ~(ends + error < (ends - error).max(axis=0))
        at = is_far & is_open
        ends[~is_open] = -np.inf
        ends[at] = centre[at] + scale[at] * map_elements(
            _inverted, np.broadcast_to(normal, at.shape)[at], skew[at]
        )
    return np.asarray(ends.max(axis=0))


def _series(normal: Floats, skew: Floats) -> Floats:
    z, t = normal, skew / 2
    u = z * z
    terms = (
        -z * (((3753 * u + 4353) * u - 289517) * u - 289717) / 146966400,
        (((12 * u - 243) * u - 923) * u + 1472) / 204120,
        z * ((9 * u + 256) * u - 433) / 38880,
        -((3 * u + 7) * u - 16) / 810,
        z * (u - 7) / 36,
        (u - 1) / 3,
        z,
    )
    found: Floats = terms[0] * t + terms[1]
    for term in terms[2:]:
        found *= t
        found += term
    return found


def _inverted(normal: Floats, skew: Floats) -> Floats:
    shape, tail, is_lower = 4 / skew**2, special.ndtr(-np.abs(normal)), (normal < 0) == (skew > 0)
    gamma = np.empty(len(skew))
    gamma[is_lower] = special.gammaincinv(shape[is_lower], tail[is_lower])
    gamma[~is_lower] = special.gammainccinv(shape[~is_lower], tail[~is_lower])
    return np.asarray((gamma - shape) * skew / 2)


def below(value: Floats, skew: Floats) -> Floats:
    """The share that lies below `value`."""
    is_normal = np.abs(skew) < _NEARLY_NORMAL
    shape = 4 / np.where(is_normal, 1, skew) ** 2
    at = np.maximum(shape + 2 * value / np.where(is_normal, 1, skew), 0.0)
    gamma = np.where(skew > 0, special.gammainc(shape, at), special.gammaincc(shape, at))
    normal = special.ndtr(value - skew * (np.minimum(value * value, 1e3) - 1) / 6)
    return np.asarray(np.where(is_normal, normal, gamma))
