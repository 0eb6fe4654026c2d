"""A tally with too many distinct probabilities, kept on a grid, and how far off that can be.

A cell holds the probabilities that agree but for their last `shift` bits, counted from the nearer
of 0 and 1, so rare events are resolved as finely as common ones. Coarser grids nest in finer
ones, and the finest that fits is chosen: the result does not depend on how rows were batched.
"""

from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.calibration import isotonic
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

# A probability has 62 bits; a gap with the next one set never closes.
_COARSEST = 62


def within(tally: Tally, cells: int, fewer: int | None = None) -> Tally:
    """Each group as it is if it has at most `cells` probabilities. Else on the finest grid with as
    many cells or, if given, with `fewer`."""
    sizes = tally.segments.sizes
    most = np.where((sizes > cells) | (tally.shifts > 0), fewer or cells, cells)
    if (sizes <= most).all():
        return tally
    gaps = _gaps(tally.prob, tally.segments)
    shift = np.minimum(closing_shift(gaps, tally.segments, most[:, None]), _COARSEST)
    return _on_grid(tally, np.maximum(shift, tally.shift), gaps)


def shift_for(prob: Floats, cells: int) -> int:
    """The finest grid on which these sorted probabilities fill at most `cells` cells."""
    whole = Segments.whole(len(prob))
    return int(closing_shift(_gaps(prob, whole), whole, cells)[0])


def closing_shift(gaps: Ints, segments: Segments, cells: Ints | int) -> Ints:
    """The fewest last bits to drop, so that at most `cells` of each group's gaps stay open. The
    gaps are as `bit_lengths` gives them."""

    def of_block(block: slice, _: slice, parts: Segments) -> Array:
        places = gaps[block] + parts.spread(65 * np.arange(len(parts)))
        return np.bincount(places, minlength=65 * len(parts)).reshape(-1, 65).T

    still_open = segments.sizes[:, None] - segments.sum_blocks(of_block).T.cumsum(axis=1)
    return np.asarray((still_open > cells).sum(axis=1))


def bit_lengths(values: Ints) -> Ints:
    # Without the bit below its highest, a number cannot round up to the next power of two.
    exponent = (values & ~(values >> 1)).astype(np.float64).view(np.int64) >> 52 & 0x7FF
    return np.maximum(exponent - 1022, 0)


def merged(one: Tally, other: Tally) -> Tally:
    """The sum of two tallies, each group on the coarser of its grids."""
    shift = np.maximum(one.shifts, other.shifts)
    return _on_grid(one, shift) + _on_grid(other, shift)


def snapped(tally: Tally, sample: Sample) -> Sample:
    """With each probability as the tally has it. Many equal ones could else all miss their cell."""
    if not tally.shifts.any():
        return sample
    prob = np.empty(len(sample))

    def of_block(rows: slice) -> None:
        which, parts = sample.segments.within(rows)
        prob[rows] = _cell_of(sample.prob[rows], parts.spread(tally.shifts[which]))

    map_blocks(of_block, len(prob))
    return replace(sample, prob=prob)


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
    bits = (cell << shift) | (1 << shift >> 1)
    bits[cell <= 0] = 0
    return np.minimum(bits.view(np.float64), 0.5)


def _on_grid(tally: Tally, shift: Ints, gaps: Ints | None = None) -> Tally:
    if not (tally.shifts != shift)[tally.segments.sizes > 0].any():
        return replace(tally, shift=shift)
    gaps = _gaps(tally.prob, tally.segments) if gaps is None else gaps
    pooled = tally.pooled(np.flatnonzero(gaps > tally.segments.spread(shift.astype(np.int8))))
    prob = _cell_of(pooled.prob, pooled.segments.spread(shift))
    return replace(pooled, prob=prob, shift=shift)


def _cell_of(prob: Floats, shift: Ints) -> Floats:
    """The probability that stands for the cell of each."""
    distance = middles(distance_bits(prob) >> shift, shift)
    return np.abs(np.subtract(prob >= 0.5, distance, out=distance), out=distance)


def _gaps(prob: Floats, segments: Segments) -> Ints:
    """In how many last bits each differs from the one before. No cell reaches across a half."""
    gaps = np.empty(len(prob), np.int8)

    def of_block(block: slice) -> None:
        own = prob[block.start : block.stop + 1]
        bits = distance_bits(own) | (own >= 0.5).astype(np.int64) << _COARSEST
        gaps[block.start + 1 : block.stop + 1] = bit_lengths(bits[1:] ^ bits[:-1])

    map_blocks(of_block, len(prob))
    gaps[segments.starts[segments.sizes > 0]] = _COARSEST + 1
    return gaps
