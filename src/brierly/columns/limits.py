"""What a probability may be."""

import numpy as np

from brierly.stats.arrays import Floats

# Category probabilities may miss 1 by this much, as rounded ones do, and are scored as written.
ROUNDING = 0.02 + 1e-9
_ONE = int(np.float64(1).view(np.uint64))


def within_unit(prob: Floats) -> bool:
    """True if every value is from 0 to 1. False may also mean a -0.0 or a missing value.

    Read as integers, floats from 0 to 1 keep their order and all others are larger.
    """
    return bool(np.maximum.reduce(prob.view(np.uint64), axis=None, initial=0) <= _ONE)
