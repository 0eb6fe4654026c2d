"""A tally with too many distinct probabilities, kept on a grid, and how far off that can be.

A cell holds the probabilities that agree but for their last `shift` bits, counted from the nearer
of 0 and 1, so rare events are resolved as finely as common ones. Coarser grids nest in finer
ones, and the finest that fits is chosen: the result does not depend on how rows were batched.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import dot
from brierly.stats.calibration import isotonic
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

_COARSEST = 62


def within(tally: Tally, cells: int) -> Tally:
    """The tally itself if it has at most `cells` probabilities, else on the finest such grid."""
    if len(tally) <= cells:
        return tally
    return _on_grid(tally, max(shift_for(tally.prob, cells), tally.shift))


def shift_for(prob: Floats, cells: int) -> int:
    """The finest grid on which these sorted probabilities fill at most `cells` cells."""
    return 0 if len(prob) <= cells else min(closing_shift(_gaps(prob), cells), _COARSEST)


def closing_shift(gaps: Ints, cells: int) -> int:
    """The fewest last bits to drop, so that fewer than `cells` of these gaps stay open."""
    return int(np.partition(gaps, -cells)[-cells]).bit_length()


def merged(tallies: Sequence[Tally]) -> Tally:
    """The sum of tallies, on the coarsest of their grids."""
    shift = max(tally.shift for tally in tallies)
    return replace(Tally.merged([_on_grid(tally, shift) for tally in tallies]), shift=shift)


def auc_error(tally: Tally) -> float:
    """Pairs within a cell count as ties, and each may be off by a half."""
    pairs = tally.totals[EVENTS] * tally.totals[OTHERS]
    return dot(tally.sums[EVENTS], tally.sums[OTHERS]) / float(2 * pairs) if pairs else 0.0


def isotonic_error(tally: Tally) -> float:
    """At best, each cell's non-events had lower probabilities than its events."""
    sums = np.zeros((2, 2 * len(tally)))
    sums[OTHERS, ::2], sums[EVENTS, 1::2] = tally.sums[OTHERS], tally.sums[EVENTS]
    filled = sums.any(axis=0)
    best = Tally(np.flatnonzero(filled).astype(float), sums[:, filled])
    finest, ours = (isotonic.decompose(1.0, [isotonic.steps(one)]) for one in (best, tally))
    return max(finest.resolution - ours.resolution, 0.0)


def distance_bits(prob: Floats) -> Ints:
    """The distance from the nearer of 0 and 1, as integers in the same order; -0.0 is negative."""
    distance = 1 - prob
    return np.minimum(distance, prob, out=distance).view(np.int64)


def middles(cell: Ints, shift: int) -> Floats:
    """The distance that stands for each cell."""
    middle = ((cell << shift) | (1 << shift >> 1)).view(np.float64)
    return np.minimum(np.where(cell == 0, 0.0, middle), 0.5)


def _on_grid(tally: Tally, shift: int) -> Tally:
    if tally.shift == shift or not len(tally):
        return replace(tally, shift=shift)
    pooled = tally.pooled(np.flatnonzero(np.append(True, _gaps(tally.prob) >= 1 << shift)))
    distance = middles(distance_bits(pooled.prob) >> shift, shift)
    return Tally(np.where(pooled.prob >= 0.5, 1 - distance, distance), pooled.sums, shift)


def _gaps(prob: Floats) -> Ints:
    """The bits in which sorted neighbours differ. No cell reaches across a half."""
    bits, half = distance_bits(prob), int(np.searchsorted(prob, 0.5))
    gaps = bits[1:] ^ bits[:-1]
    if 0 < half < len(prob):
        gaps[half - 1] = 1 << _COARSEST
    return gaps
