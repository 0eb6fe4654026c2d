"""An interval for a running mean that holds at all times at once, so one may stop at any.

The empirical-Bernstein confidence sequence of Choe and Ramdas (2024, theorem 2), with the
gamma-exponential mixture boundary.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from brierly.errors import InputError
from brierly.stats.arrays import Floats, Ints

# The sum of squares, in units of the bound, where the boundary is tightest: the authors' default.
TIGHTEST_AT = 10.0
_BLOCK = 1 << 15


@dataclass(frozen=True, slots=True)
class ConfidenceSequence:
    """The running mean and its limits after each of `rows` (indices), which hold `n` cases."""

    rows: Ints
    n: Floats
    mean: Floats
    low: Floats
    high: Floats


def confidence_sequence(
    difference: Floats,
    bound: float,
    *,
    counts: Floats | None = None,
    level: float = 0.95,
    points: int = 300,
) -> ConfidenceSequence:
    """Limits for the average so far of the expected differences, each given all before it.

    `bound` is the largest size that a difference could have, known beforehand: 1 for binary Brier
    scores. With `counts`, a row is a batch of independent cases, and both arrays have a column for
    each outcome: its difference, and how many had it. (A batch's mean would hide its variance.)
    At most `points` rows are reported, evenly spaced, with the last among them.
    """
    if max(difference.max(initial=0), -difference.min(initial=0)) > bound * (1 + 1e-9):
        raise InputError(f"A confidence sequence needs differences between ±{bound:g}.")
    rows = np.linspace(len(difference) - 1, 0, min(points, len(difference))).astype(np.intp)[::-1]
    n, total, squares = _running_sums(difference, counts, rows)
    seen = n > 0
    rows, n, mean = rows[seen], n[seen], total[seen] / n[seen]
    radius = bound * _boundary(squares[seen] / bound**2, (1 - level) / 2) / n
    return ConfidenceSequence(
        rows, n, mean, np.maximum(mean - radius, -bound), np.minimum(mean + radius, bound)
    )


def _running_sums(difference: Floats, counts: Floats | None, rows: Ints) -> Floats:
    """At `rows`: cases, summed differences, and summed squares about the mean of earlier rows."""
    sums = np.empty((3, len(rows)))
    cases = total = squares = 0.0
    for start in range(0, len(difference), _BLOCK):
        block = difference[start : start + _BLOCK]
        count = None if counts is None else counts[start : start + _BLOCK]
        n = cases + _accumulated(np.ones_like(block), count)
        totals = total + _accumulated(block, count)
        before = np.append(cases, n[:-1])
        centre = np.append(total, totals[:-1])
        np.divide(centre, before, out=centre, where=before > 0)
        spread = squares + _accumulated((block.T - centre).T ** 2, count)
        wanted = (rows >= start) & (rows < start + _BLOCK)
        at = rows[wanted] - start
        sums[:, wanted] = n[at], totals[at], spread[at]
        cases, total, squares = n[-1], totals[-1], spread[-1]
    return sums


def _accumulated(values: Floats, counts: Floats | None) -> Floats:
    return np.cumsum(
        values if counts is None else (counts * values).reshape(len(values), -1).sum(1)
    )


def _boundary(squares: Floats, alpha: float) -> Floats:
    """The sum at which the mixture martingale reaches 1 / alpha, for values between -1 and 1."""
    width = 2.0
    rarity = -2 * np.log(2 * alpha)
    prior = TIGHTEST_AT / (rarity + np.log1p(rarity)) / width**2
    shape = squares / width**2 + prior

    def log_integral(shape: Floats | float, rate: Floats | float) -> Floats:
        gamma = special.gammaln(shape) + np.log(special.gammainc(shape, rate))
        return np.asarray(gamma - shape * np.log(rate) + rate)

    goal = log_integral(prior, prior) - np.log(alpha)
    low, high = np.zeros_like(shape), np.sqrt(shape) + 1
    while (short := log_integral(shape, shape + high) < goal).any():
        high[short] *= 2
    for _ in range(30):
        middle = (low + high) / 2
        short = log_integral(shape, shape + middle) < goal
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.asarray(width * high)
