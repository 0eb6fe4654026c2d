"""An interval for a running mean that holds at all times at once, so one may stop at any.

It mixes exponential supermartingales over bets of many sizes. Both forecasts are known before the
outcome, and so is the range of their difference: each row is charged by its own range, not by the
widest there could be. docs/methods/comparing.md gives the argument.
"""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints

# Bets and ranges go up by factors of √2, which is about how closely the data single out a bet.
# The ends serve sums of differences whose standard deviation is from 0.0002 to 50,000.
_HALF_OCTAVES = 28
BETS = 2.0 ** (np.arange(-_HALF_OCTAVES, _HALF_OCTAVES + 1) / 2)
# The widest range is twice the scale, and a little more where categories add up to over 1.
_RANGES = 2.0 ** (np.arange(-_HALF_OCTAVES - 4, 4) / 2)
# A Cauchy prior on the bet's logarithm. It is nearly flat for sums of squares from 0.2 to 500,
# and its heavy tails cost very close forecasters, and very long streams, little.
PRIOR = 1 / (1 + (np.log(BETS) / 2) ** 2)
PRIOR /= PRIOR.sum()
# Up to this product of bet and range, a row is charged by its own deviation, at no more than 1.55
# times a normal's rate. That rate is infinite at 1, so beyond it a row is charged by its range.
_SWITCH = 0.5
_BLOCK = 1 << 15


@frozen(slots=True)
class ConfidenceSequence:
    """The running mean and its limits after each of `rows` (indices), which hold `n` cases."""

    rows: Ints
    n: Floats
    mean: Floats
    low: Floats
    high: Floats


def confidence_sequence(
    difference: Floats,
    least: Floats,
    most: Floats,
    *,
    scale: float = 1.0,
    counts: Floats | None = None,
    level: float = 0.95,
    points: int = 300,
) -> ConfidenceSequence:
    """Limits for the average so far of the expected differences, each given all before it.

    `least` and `most` are what each row's difference could have been, known before its outcome.
    `scale` is the top of the score's scale. With `counts`, a row is a batch of independent cases,
    and `difference` and `counts` have a line for each outcome: its difference, and how many had
    it. At most `points` rows are reported, evenly spaced, with the last among them.
    """
    rows = np.linspace(len(least) - 1, 0, min(points, len(least))).astype(np.intp)[::-1]
    sums, by_range = _running_sums(np.atleast_2d(difference), least, most, counts, rows, scale)
    seen = sums[0] > 0
    n, total, lowest, highest = sums[:, seen]
    squares, squared_ranges = by_range[:, seen] / scale**2
    radius = scale * _boundary(squares, squared_ranges, (1 - level) / 2)
    low, high = np.maximum(total - radius, lowest), np.minimum(total + radius, highest)
    return ConfidenceSequence(rows[seen], n, total / n, low / n, high / n)


def _running_sums(
    difference: Floats, least: Floats, most: Floats, counts: Floats | None, rows: Ints, scale: float
) -> tuple[Floats, Floats]:
    """Up to each of `rows`: the cases, and the sums of `difference`, `least` and `most`; and for
    each of _RANGES, the squared deviations and squared ranges of the rows just under it."""
    sums, by_range = np.zeros((4, len(rows))), np.zeros((2, len(rows), len(_RANGES)))
    for start in range(0, len(least), _BLOCK):
        block = slice(start, start + _BLOCK)
        gap, low, high = difference[:, block], least[block], most[block]
        count = None if counts is None else counts[:, block]
        cases = np.ones(len(low)) if count is None else count.sum(axis=0)
        totals = _over_outcomes(gap, count)
        n_before, total_before = (
            so_far.sum() + np.cumsum(line) - line
            for so_far, line in zip(sums, (cases, totals), strict=False)
        )
        centre = np.clip(total_before / np.maximum(n_before, 1), low, high)
        squares, squared_range = _over_outcomes((gap - centre) ** 2, count), (high - low) ** 2

        # A row adds to the first point at or after it, and to the first range above its own.
        first, last = np.searchsorted(rows, [start, start + len(low) - 1])
        edges = np.append(0, rows[first:last] + 1 - start)
        size = np.frexp(np.maximum(squared_range / (scale * _RANGES[0]) ** 2, 0.5))[1]
        cell = np.repeat(np.arange(len(edges)) * len(_RANGES), np.diff(edges, append=len(low)))
        cell += np.minimum(size, len(_RANGES) - 1)
        for out, line in zip(sums, (cases, totals, low * cases, high * cases), strict=True):
            out[first : last + 1] += np.add.reduceat(line, edges)
        for out, line in zip(by_range, (squares, squared_range * cases), strict=True):
            found = np.bincount(cell, line, len(edges) * len(_RANGES))
            out[first : last + 1] += found.reshape(len(edges), -1)
    return np.cumsum(sums, axis=1), np.cumsum(by_range, axis=1)


def _over_outcomes(values: Floats, counts: Floats | None) -> Floats:
    return np.asarray(values[0] if counts is None else (counts * values).sum(axis=0))


def _boundary(squares: Floats, squared_ranges: Floats, alpha: float) -> Floats:
    """The sum of errors at which the mixture of all bets reaches 1 / alpha."""
    stake = np.outer(_RANGES, BETS)
    small = stake < _SWITCH + 1e-9
    bernstein = (-np.log1p(-stake * small) - stake * small) / _RANGES[:, None] ** 2
    hoeffding = np.where(small, 0, BETS**2 / 8)
    needed = np.einsum("pr,rb->pb", squares, bernstein) - np.log(alpha * PRIOR)
    needed += np.einsum("pr,rb->pb", squared_ranges, hoeffding)
    # The mixture's logarithm is convex, so Newton's steps come down from the best single bet's
    # answer and never overshoot. Five leave no error that matters.
    total: Floats = (needed / BETS).min(axis=1)
    for _ in range(5):
        wealth = np.exp(np.maximum(np.outer(total, BETS) - needed, -100))
        mixture = wealth.sum(axis=1)
        total -= np.log(mixture) * mixture / (wealth * BETS).sum(axis=1)
    return total
