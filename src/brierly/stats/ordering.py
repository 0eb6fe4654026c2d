"""Putting values, times and codes in order, and numbering them: faster than by `argsort`."""

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, is_long_and_sorted, map_blocks
from brierly.stats.segments import Segments, in_segment, order_of, starts_run


def by_value(values: Floats, segments: Segments) -> tuple[Ints, Floats]:
    """The stable order of finite values from 0 up within each segment, and them in that order.

    Each row's number replaces the last bits of its value. One plain sort then leaves only
    near-equal neighbours out of order, which a stable sort mends in about one pass.
    """
    row_bits = len(values).bit_length()
    order, ordered = np.empty(len(values), np.int64), np.empty(len(values))
    alike = np.zeros(len(values) + 1, bool)

    def pack(rows: slice) -> None:
        # Without the sign, -0.0 is 0.0.
        keys = np.bitwise_and(values[rows].view(np.int64), 2**63 - 2**row_bits, out=order[rows])
        keys |= np.arange(rows.start, rows.stop)

    def unpack(rows: slice) -> None:
        order[rows] &= (1 << row_bits) - 1
        np.add(values.take(order[rows]), 0.0, out=ordered[rows])

    map_blocks(pack, len(values))
    segments.sort(order.view(np.float64))
    np.less(order[1:] ^ order[:-1], 1 << row_bits, out=alike[1:-1])
    alike[segments.edges] = False
    map_blocks(unpack, len(values))
    if (alike[1:-1] & (ordered[1:] < ordered[:-1])).any():
        near = np.flatnonzero(alike[1:] | alike[:-1])
        keys = (
            ordered[near] if len(segments) == 1 else in_segment(segments.ids[near], ordered[near])
        )
        mended = near[np.argsort(keys, kind="stable")]
        order[near], ordered[near] = order[mended], ordered[mended]
    return order, ordered


def by_time(time: Floats) -> Ints:
    """The stable order of times."""
    if is_long_and_sorted(time):
        return np.arange(len(time))
    if len(time) > BLOCK and 0 <= time.min() <= time.max() < np.inf:
        return by_value(time, Segments.whole(len(time)))[0]
    return np.argsort(time, kind="stable")


def in_order(codes: Ints, count: int, time: Floats | None = None) -> tuple[Ints, Bools]:
    """The stable order by code and then time, with NaN last; and where in it each code starts."""
    order = order_of(codes, count)
    is_new = starts_run(codes[order])
    if time is not None and not is_new.all():
        time = np.fmin(time[order], np.inf)
        if not (is_new[1:] | (time[1:] >= time[:-1])).all():
            # Only short stretches are still out of order, which is quick work for a merging sort.
            order = order[in_segment(is_new.cumsum(), time).argsort(kind="stable")]
    return order, is_new


def renumbered(codes: Ints) -> tuple[Ints, int]:
    """Codes from 0 with no gaps, in the same order, and how many there are.

    Codes that are so already are not copied.
    """
    if not len(codes):
        return codes, 0
    low = int(codes.min())
    span = int(codes.max()) - low + 1
    shifted = np.subtract(codes, low, dtype=np.intp) if low else np.asarray(codes, np.intp)
    if span > 8 * len(codes):
        # Hashes leave no room for row numbers, and equal ones need no stable order.
        order = order_of(shifted, span) if span * len(codes) < 2**61 else np.argsort(codes)
        number, dense = np.cumsum(starts_run(shifted[order])), np.empty_like(order)
        dense[order] = np.subtract(number, 1, out=number)
        return dense, int(number[-1]) + 1
    seen = np.zeros(span, bool)
    seen[shifted] = True
    if seen.all():
        return shifted, len(seen)
    used, number = seen.nonzero()[0], np.empty(span, np.min_scalar_type(-len(codes)))
    number[used] = np.arange(len(used))
    return number.take(shifted).astype(np.intp), len(used)


def packed(parts: list[Ints]) -> tuple[Ints, int]:
    """One code for each combination of several, in their order, and a number above them all."""
    codes, count = np.zeros(len(parts[0]), np.intp), 1
    for part in parts:
        low = int(part.min(initial=0))
        span = int(part.max(initial=0)) - low + 1
        if count * span * len(codes) >= 2**61:  # `order_of` needs room for the row numbers.
            codes, count = renumbered(codes)
        codes *= span
        codes += np.subtract(part, low, dtype=np.intp) if low else part
        count *= span
    return codes, count


def ranks(time: Floats) -> tuple[Ints, int]:
    """Each time's place among the distinct times, and how many there are. None may be NaN."""
    if is_long_and_sorted(time):
        runs = Segments.marked(starts_run(time))
        return runs.ids, len(runs)
    with np.errstate(invalid="ignore"):
        whole = time.astype(np.int64)
    if (whole == time).all():
        return renumbered(whole)
    order, place = by_time(time), np.empty(len(time), np.intp)
    runs = Segments.marked(starts_run(time[order]))
    place[order] = runs.ids
    return place, len(runs)


def numbered_within(codes: Ints, count: int, segments: Segments) -> tuple[Ints, Segments]:
    """From codes up to `count`, each in use: one code for each that a segment has, in the same
    order, and the segments of those."""
    if len(segments) == 1:
        return codes, Segments.whole(count)
    codes, _ = renumbered(segments.spread(np.arange(len(segments)) * count) + codes)
    ends = np.maximum.accumulate(segments.reduce(np.maximum, codes, -1) + 1)
    return codes, Segments(np.append(0, ends))
