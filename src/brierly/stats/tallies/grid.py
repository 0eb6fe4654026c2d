"""A tally with too many distinct probabilities, kept on a grid, and how far off that can be.

A cell holds the probabilities that agree but for their last `shift` bits, counted from the nearer
of 0 and 1, so rare events are resolved as finely as common ones. Coarser grids nest in finer
ones, and the finest that fits is chosen: the result does not depend on how rows were batched.
"""

from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.calibration import isotonic
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

# A probability has 62 bits; a gap with the next one set never closes.
_COARSEST = 62


def within(tally: Tally, cells: int) -> Tally:
    """Each group as it is if it has at most `cells` probabilities, else on the finest such grid."""
    if tally.segments.sizes.max(initial=0) <= cells:
        return tally
    return _on_grid(tally, np.maximum(shift_for(tally.prob, tally.segments, cells), tally.shift))


def shift_for(prob: Floats, segments: Segments, cells: int) -> Ints:
    """The finest grid on which each group's sorted probabilities fill at most `cells` cells."""
    return np.minimum(closing_shift(_gaps(prob, segments), segments, cells), _COARSEST)


def closing_shift(gaps: Ints, segments: Segments, cells: int) -> Ints:
    """The fewest last bits to drop, so that at most `cells` of each group's gaps stay open."""
    # Without the bit below its highest, a number cannot round up to the next power of two.
    bits = np.frexp((gaps & ~(gaps >> 1)).astype(np.float64))[1]
    places = bits if len(segments) == 1 else bits + 65 * segments.ids
    counts = np.bincount(places, minlength=65 * len(segments)).reshape(-1, 65)
    still_open = segments.sizes[:, None] - counts.cumsum(axis=1)
    return np.asarray((still_open > cells).sum(axis=1))


def merged(one: Tally, other: Tally) -> Tally:
    """The sum of two tallies, each group on the coarser of its grids."""
    shift = np.maximum(one.shifts, other.shifts)
    return _on_grid(one, shift) + _on_grid(other, shift)


def auc_error(tally: Tally) -> Floats:
    """Pairs within a cell count as ties, and each may be off by a half."""
    pairs = tally.totals[EVENTS] * tally.totals[OTHERS]
    ties = tally.segments.dots(*tally.sums[:2].astype(np.float64, copy=False))
    return np.asarray(ties / np.where(pairs > 0, 2 * pairs, 1))


def isotonic_error(tally: Tally) -> Floats:
    """At best, each cell's non-events had lower probabilities than its events."""
    sums = np.zeros((2, 2 * len(tally)))
    sums[OTHERS, ::2], sums[EVENTS, 1::2] = tally.sums[OTHERS], tally.sums[EVENTS]
    apart = Tally(np.arange(2.0 * len(tally)), sums, Segments(2 * tally.segments.edges))
    best = apart.taking(np.flatnonzero(sums.any(axis=0)))
    finest, ours = (isotonic.scores(isotonic.steps(one))[0] for one in (best, tally))
    return np.asarray(np.maximum(ours - finest, 0.0))


def distance_bits(prob: Floats) -> Ints:
    """The distance from the nearer of 0 and 1, as integers in the same order; -0.0 is negative."""
    distance = 1 - prob
    return np.minimum(distance, prob, out=distance).view(np.int64)


def middles(cell: Ints, shift: Ints | int) -> Floats:
    """The distance that stands for each cell."""
    middle = ((cell << shift) | (1 << shift >> 1)).view(np.float64)
    return np.minimum(np.where(cell == 0, 0.0, middle), 0.5)


def _on_grid(tally: Tally, shift: Ints) -> Tally:
    if not (tally.shifts != shift)[tally.segments.sizes > 0].any():
        return replace(tally, shift=shift)
    gaps = _gaps(tally.prob, tally.segments)
    pooled = tally.pooled(np.flatnonzero(gaps >> tally.segments.spread(shift)))
    own = pooled.segments.spread(shift)
    distance = middles(distance_bits(pooled.prob) >> own, own)
    return replace(pooled, prob=np.where(pooled.prob >= 0.5, 1 - distance, distance), shift=shift)


def _gaps(prob: Floats, segments: Segments) -> Ints:
    """The bits in which each differs from the one before. No cell reaches across a half."""
    bits, is_high = distance_bits(prob), prob >= 0.5
    gaps, opens = np.empty(len(prob), np.int64), np.zeros(len(prob), bool)
    np.bitwise_xor(bits[1:], bits[:-1], out=gaps[1:])
    np.not_equal(is_high[1:], is_high[:-1], out=opens[1:])
    segments.mark_starts(opens)
    gaps[opens] = 1 << _COARSEST
    return gaps
