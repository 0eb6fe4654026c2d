"""Whether errors move together in time: within dates, or from one date to the next."""

import numpy as np
from scipy import special

from brierly.stats.arrays import Array, Floats, Ints

# Fewer dates than this leave no interval worth having.
FEWEST_DATES = 4
# The chance, for all columns together, that independent errors seem to move together.
_FALSE_FINDS = 0.003
# A smaller design effect leaves a 95% interval covering 92% or more.
_LEAST_EFFECT = 1.25
# Stretches of this many dates show serial dependence, however quick or slow it is.
_STRETCHES = (4, 16, 64)
_FEWEST_STRETCHES = 8


def unexplained(errors: Floats, weight: Floats, basis: Floats) -> Floats:
    """Each row's error per case, less what the rows of `basis` explain. Errors that follow the
    forecast are miscalibration, and not dependence."""
    weighed = basis * weight
    moments = np.einsum("in,jn->ij", weighed, basis)
    fit = np.linalg.lstsq(moments, np.einsum("in,n->i", weighed, errors))[0]
    return np.asarray(errors - np.einsum("i,in->n", fit, basis))


def design_effect(
    date: Ints, errors: Floats, squares: Floats, columns: int = 1, sampled: float = 1.0
) -> float:
    """By how much dependence clearly multiplies the variance of the mean error; else 1.

    `date` numbers the dates in order, from 0. A row has the sum of its cases' `errors` and of
    their `squares`. The rows are the share `sampled` of all, and so show a smaller effect. This
    is one of so many `columns` that are tried."""
    dates = int(date.max()) + 1
    if dates < FEWEST_DATES:
        return 1.0
    # A row of counts is many cases, whose own squares' squares are as good as nothing.
    fourths = np.where(np.isclose(errors**2, squares, 1e-9, 0), squares**2, 0)
    by_date = np.stack([np.bincount(date, each, dates) for each in (errors, squares, fourths)])
    starts = [np.arange(0, dates, size) for size in _STRETCHES if dates >= size * _FEWEST_STRETCHES]
    tests = [_excess(by_date), *(_excess(np.add.reduceat(by_date, at, axis=1)) for at in starts)]
    limit = _FALSE_FINDS / columns / len(tests)
    effect = max((effect for effect, p_value in tests if p_value < limit), default=1.0)
    return effect if (effect - 1) / sampled >= _LEAST_EFFECT - 1 else 1.0


def _excess(sums: Array) -> tuple[float, float]:
    """The squared sums of errors over the sum of squares, and its p-value.

    The signs of independent errors agree only by chance. The ratio then has mean 1, and is taken
    as a shifted chi-square with its variance and, at most, its skewness.
    """
    errors, squares, fourths = sums
    total = squares.sum()
    pairs = np.maximum(squares**2 - fourths, 0)
    if not pairs.sum() > 1e-12 * total**2:
        return 1.0, 1.0
    excess = (errors**2).sum() - total
    scale = (pairs**1.5).sum() / pairs.sum()
    df = pairs.sum() / scale**2
    return float(1 + excess / total), float(special.chdtrc(df, max(df + excess / scale, 0)))
