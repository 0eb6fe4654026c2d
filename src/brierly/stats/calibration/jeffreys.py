"""Jeffreys' test, as supervisors ask for it: were these probabilities too low?"""

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_elements


def p_values(sums: Floats) -> Floats:
    """From the `BinSums.sums` of bins with cases: the chance that the true rate is below the mean
    forecast. Cases count as independent, and with weights as their effective number."""
    squares, weight, events, prob = sums[1:5]
    size, rate = weight * weight / squares, np.minimum(events / weight, 1)
    shapes = size * rate + 0.5, size * (1 - rate) + 0.5
    return map_elements(special.betainc, *shapes, np.clip(prob / weight, 0, 1))


def of_groups(sums: Floats) -> tuple[list[float], list[float]]:
    """From each group's sums over its bins: the mean forecasts, and their p-values."""
    return np.minimum(sums[4] / sums[2], 1).tolist(), p_values(sums).tolist()
