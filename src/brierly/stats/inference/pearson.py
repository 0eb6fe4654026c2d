"""The Pearson type III distribution with mean 0 and deviation 1: a gamma curve of any skewness."""

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats

# Where the skewness is smaller, the gamma function loses digits and one correction term is exact.
_NEARLY_NORMAL = 1e-3
# Up to this product of skewness and normal quantile, the series is within 1e-9 of the quantile.
_SERIES_HOLDS = 0.4


def quantile(normal: Floats, skew: Floats) -> Floats:
    """At the share that lies below this normal quantile.

    The Cornish-Fisher series in half the skewness serves where it can: inverting the gamma
    function takes fifty times as long.
    """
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
    if (is_far := np.abs(skew) * np.maximum(np.abs(z), 2) > _SERIES_HOLDS).any():
        z, t = (np.broadcast_to(x, found.shape)[is_far] for x in (z, t))
        shape, tail, is_lower = 1 / (t * t), special.ndtr(-np.abs(z)), (z < 0) == (t > 0)
        gamma = np.empty(len(t))
        gamma[is_lower] = special.gammaincinv(shape[is_lower], tail[is_lower])
        gamma[~is_lower] = special.gammainccinv(shape[~is_lower], tail[~is_lower])
        found[is_far] = (gamma - shape) * t
    return found


def below(value: Floats, skew: Floats) -> Floats:
    """The share that lies below `value`."""
    is_normal = np.abs(skew) < _NEARLY_NORMAL
    shape = 4 / np.where(is_normal, 1, skew) ** 2
    at = np.maximum(shape + 2 * value / np.where(is_normal, 1, skew), 0.0)
    gamma = np.where(skew > 0, special.gammainc(shape, at), special.gammaincc(shape, at))
    normal = special.ndtr(value - skew * (np.minimum(value * value, 1e3) - 1) / 6)
    return np.asarray(np.where(is_normal, normal, gamma))
