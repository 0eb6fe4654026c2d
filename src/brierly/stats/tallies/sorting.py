"""Putting probabilities in order, several times faster than `argsort`."""

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.segments import Segments, in_segment


def by_probability(prob: Floats, segments: Segments) -> tuple[Ints, Floats]:
    """The order that sorts the probabilities within each segment, and them in that order.

    Each row's number replaces the last bits of its probability. One plain sort then leaves only
    near-equal neighbours out of order, which a stable sort mends in about one pass.
    """
    row_bits = len(prob).bit_length()
    order, ordered = np.empty(len(prob), np.int64), np.empty(len(prob))
    alike = np.zeros(len(prob) + 1, bool)

    def pack(rows: slice) -> None:
        keys = np.left_shift(prob[rows].view(np.int64), 1, out=order[rows])
        keys &= -1 << row_bits
        keys |= np.arange(rows.start, rows.stop)

    def unpack(rows: slice) -> None:
        order[rows] &= (1 << row_bits) - 1
        np.add(prob.take(order[rows]), 0.0, out=ordered[rows])

    map_blocks(pack, len(prob))
    segments.sort(order.view(np.float64))
    np.less(order[1:] ^ order[:-1], 1 << row_bits, out=alike[1:-1])
    alike[segments.edges] = False
    map_blocks(unpack, len(prob))
    if (alike[1:-1] & (ordered[1:] < ordered[:-1])).any():
        near = np.flatnonzero(alike[1:] | alike[:-1])
        keys = (
            ordered[near] if len(segments) == 1 else in_segment(segments.ids[near], ordered[near])
        )
        mended = near[np.argsort(keys, kind="stable")]
        order[near], ordered[near] = order[mended], ordered[mended]
    return order, ordered
