"""A tally with too many distinct probabilities, kept on a grid, and how far off that can be.

A cell holds the probabilities that agree but for their last `shift` bits, counted from the nearer
of 0 and 1, so rare events are resolved as finely as common ones. Coarser grids nest in finer
ones, and the finest that fits is chosen: the result does not depend on how rows were batched.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brierly.stats import isotonic
from brierly.stats.arrays import Array, Floats
from brierly.stats.blocks import dot
from brierly.stats.tally import EVENTS, OTHERS, Tally

_UPPER_HALF = np.uint64(2**63 - 1)
_COARSEST = 62


def within(tally: Tally, cells: int) -> Tally:
    """The tally itself if it has at most `cells` probabilities, else on the finest such grid."""
    if len(tally) <= cells:
        return tally
    codes = _codes(tally.prob)
    gaps = codes[1:] ^ codes[:-1]
    first_to_close = int(np.partition(gaps, len(gaps) - cells)[len(gaps) - cells])
    return _pooled(
        tally, codes, gaps, min(max(first_to_close.bit_length(), tally.shift), _COARSEST)
    )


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


def _on_grid(tally: Tally, shift: int) -> Tally:
    if tally.shift == shift:
        return tally
    codes = _codes(tally.prob)
    return _pooled(tally, codes, codes[1:] ^ codes[:-1], shift)


def _codes(prob: Floats) -> Array:
    """Rising integers: the bits of p below a half, and from there those of 1 - p, reversed."""
    half = int(np.searchsorted(prob, 0.5))
    codes = prob.view(np.uint64).copy()
    codes[half:] = (1 - prob[half:]).view(np.uint64) ^ _UPPER_HALF
    return codes


def _pooled(tally: Tally, codes: Array, gaps: Array, shift: int) -> Tally:
    starts = np.flatnonzero(np.append(True, gaps >= np.uint64(1 << shift)))
    is_upper = tally.prob[starts] >= 0.5
    cell = np.where(is_upper, codes[starts] ^ _UPPER_HALF, codes[starts]) >> np.uint64(shift)
    middle = ((cell << np.uint64(shift)) | np.uint64(1 << shift >> 1)).view(np.float64)
    distance = np.minimum(np.where(cell == 0, 0.0, middle), 0.5)
    return Tally(np.where(is_upper, 1 - distance, distance), tally.pooled(starts).sums, shift)
