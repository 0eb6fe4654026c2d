"""The axis of groups: consecutive stretches of one array, worked on all at once.

Rows, tallies, bins and units lie in order of their group. One group is the case of one segment.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, dots, is_long_and_sorted, map_blocks
from brierly.stats.sort import sort_in_place

# For segments this long on average, one NumPy call each costs less than a temporary array.
_LONG = 2000
# And for these, less than a search by two keys.
_FEW = 200


@frozen(eq=False)
class Segments:
    """Segment i runs from `edges[i]` up to `edges[i + 1]`, along the last axis. It may be empty."""

    edges: Ints

    @classmethod
    def whole(cls, length: int) -> "Segments":
        return cls(np.array([0, length]))

    @classmethod
    def of_sizes(cls, sizes: Ints | Sequence[int]) -> "Segments":
        edges = np.zeros(len(sizes) + 1, np.intp)
        np.cumsum(sizes, out=edges[1:])
        return cls(edges)

    @classmethod
    def marked(cls, is_start: Bools) -> "Segments":
        return cls(np.append(is_start.nonzero()[0], len(is_start)))

    @classmethod
    def joined(cls, parts: Sequence["Segments"]) -> "Segments":
        return cls.of_sizes(np.concatenate([part.sizes for part in parts]))

    @classmethod
    def sorting(cls, codes: Ints, count: int) -> tuple[Ints, "Segments"]:
        """The stable order of codes from 0 up to `count`, and a segment for each code."""
        return order_of(codes, count), cls.of_sizes(np.bincount(codes, minlength=count))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, segment: int) -> slice:
        return slice(int(self.edges[segment]), int(self.edges[segment + 1]))

    @cached_property
    def length(self) -> int:
        return int(self.edges[-1])

    @property
    def starts(self) -> Ints:
        return self.edges[:-1]

    @property
    def lasts(self) -> Ints:
        return self.edges[1:] - 1

    @cached_property
    def sizes(self) -> Ints:
        return self.edges[1:] - self.edges[:-1]

    @cached_property
    def ids(self) -> Ints:
        """The segment of each element."""
        return np.arange(len(self)).repeat(self.sizes)

    def spread(self, values: Array) -> Array:
        """One value a segment, made fit to broadcast against the elements."""
        return values if len(self) == 1 else values.repeat(self.sizes, axis=-1)

    def mark_starts(self, marks: Array) -> None:
        marks[slice(1) if len(self) == 1 else self.starts[self.sizes > 0]] = True

    def reduce(self, how: np.ufunc, values: Array, empty: Any = 0, dtype: Any = None) -> Array:
        if self.sizes.all():
            return how.reduceat(values, self.starts, axis=-1, dtype=dtype)
        filled = self.sizes.nonzero()[0]
        found = np.full((*values.shape[:-1], len(self)), empty, dtype or values.dtype)
        found[..., filled] = how.reduceat(values, self.starts[filled], axis=-1, dtype=dtype)
        return found

    def sum(self, values: Array) -> Floats:
        if len(self) == 1:
            total: Floats = np.add.reduce(values, -1, np.float64, keepdims=True)
            return total
        return self.reduce(np.add, values, dtype=np.float64)

    def dots(self, left: Array, right: Array) -> Floats:
        if len(self) == 1:
            return dots(left, right)[..., None]
        if self.length < _LONG * len(self):
            return self.sum(left * right)
        parts = (slice(*ends) for ends in pairwise(self.edges.tolist()))
        return np.stack([dots(left[..., part], right[..., part]) for part in parts], axis=-1)

    def running(self, values: Floats) -> Floats:
        """Running sums that start again in each segment."""
        if len(self) == 1:
            return values.cumsum()
        if self.length >= _LONG * len(self):
            return np.concatenate([part.cumsum() for part in np.split(values, self.edges[1:-1])])
        # Scaled by powers of two, a light segment keeps its digits beside a heavy one.
        scale = self.spread(np.ldexp(1.0, np.frexp(self.sum(np.abs(values)))[1]))
        totals = np.zeros(len(values) + 1)
        np.cumsum(values / scale, out=totals[1:])
        return np.asarray((totals[1:] - self.spread(totals[self.starts])) * scale)

    def later(self, values: Floats) -> Floats:
        """For each element, the sum of those after it in its segment."""
        mirrored = Segments(self.length - self.edges[::-1])
        found = np.append(mirrored.running(values[::-1])[-2::-1], 0.0)
        found[self.lasts[self.sizes > 0]] = 0
        return found

    def within(self, block: slice) -> tuple[slice, "Segments"]:
        """Which segments reach into a block of elements, and their parts there."""
        if len(self) == 1:
            return slice(0, 1), Segments.whole(block.stop - block.start)
        first = int(self.edges.searchsorted(block.start, "right")) - 1
        beyond = max(int(self.edges.searchsorted(block.stop)), first + 1)
        edges = np.clip(self.edges[first : beyond + 1], block.start, block.stop)
        return slice(first, beyond), Segments(edges - block.start)

    def sum_blocks(
        self, work: Callable[[slice, slice, "Segments"], Floats], width: int = 1
    ) -> Floats:
        """Add up `work`, which gets a block of elements and what `within` tells of it."""

        if self.length * width <= BLOCK:
            return work(slice(0, self.length), slice(0, len(self)), self)

        def of_block(block: slice) -> tuple[slice, Floats]:
            which, parts = self.within(block)
            return which, work(block, which, parts)

        found = map_blocks(of_block, self.length, width)
        total = np.zeros((*found[0][1].shape[:-1], len(self)))
        for which, sums in found:
            total[..., which] += sums
        return total

    def run_starts(self, *columns: Array) -> Bools:
        """Where a segment starts, or any of the columns changes."""
        is_start: Bools = reduce(np.logical_or, map(starts_run, columns))
        self.mark_starts(is_start)
        return is_start

    def runs(self, columns: Sequence[Array], least: int) -> "Segments | None":
        """The stretches of a segment in which no column changes, as in a file in order of date.
        None unless the rows are many, and the stretches on average longer than `least`."""
        if self.length <= BLOCK:
            return None
        starts = self.run_starts(*columns)
        return Segments.marked(starts) if np.count_nonzero(starts) * least < self.length else None

    def keeping(self, places: Ints) -> "Segments":
        """The segments of just the elements at these rising places."""
        return Segments(places.searchsorted(self.edges))

    def select(self, segments: Ints) -> tuple[Ints, "Segments"]:
        """The places of these segments' elements, and the segments that they form."""
        chosen = Segments.of_sizes(self.sizes[segments])
        offset = (self.starts[segments] - chosen.starts).repeat(chosen.sizes)
        return np.arange(chosen.length) + offset, chosen

    def tiled(self, copies: int) -> "Segments":
        return self if copies == 1 else Segments.of_sizes(np.tile(self.sizes, copies))

    def thinned(self, most: int) -> tuple[Ints, "Segments"]:
        """Evenly spaced places in each segment, with its first and last, and their segments."""
        if self.sizes.max() <= most:
            return np.arange(self.length), self
        kept = Segments.of_sizes(np.minimum(self.sizes, most))
        step = np.arange(kept.length) - kept.spread(kept.starts)
        span = kept.spread(np.maximum(self.sizes, most) - 1)
        return kept.spread(self.starts) + step * span // (most - 1), kept

    def sort(self, keys: Array) -> None:
        """Sort each segment in place."""
        if len(self) == 1:
            sort_in_place(keys)
            return
        # NumPy has no segmented sort, and a call for each beats a sort by two keys at any size.
        for start, stop in pairwise(self.edges.tolist()):
            keys[start:stop].sort()

    def search(
        self,
        values: Floats,
        asked: Floats,
        groups: "Segments",
        side: Literal["left", "right"] = "left",
    ) -> Ints:
        """`searchsorted` of each group of `asked`, among its own segment's rising values."""
        if len(self) == 1:
            return values.searchsorted(asked, side)
        if self.length + groups.length < _FEW * len(self):
            return self.keyed(values).searchsorted(groups.keyed(asked), side)
        each = [values[self[at]].searchsorted(asked[groups[at]], side) for at in range(len(self))]
        return np.concatenate(each) + groups.spread(self.starts)

    def keyed(self, values: Floats) -> Array:
        """Values that sort and are searched for by segment first, as complex numbers are."""
        return values if len(self) == 1 else in_segment(self.ids, values)

    def tuples(self, values: Array | list[Any]) -> list[tuple[Any, ...]]:
        listed = values if isinstance(values, list) else values.tolist()
        parts = map(slice, self.starts.tolist(), self.edges[1:].tolist())
        return list(map(tuple(listed).__getitem__, parts))


def order_of(codes: Ints, count: int) -> Ints:
    """The stable order of codes from 0 up to `count`."""
    # A radix sort's second pass is slow once the codes no longer fit the cache.
    if count <= (1 << 16 if len(codes) < 1 << 20 else 1 << 8):
        narrow = np.uint8 if count <= 1 << 8 else np.uint16  # These get a radix sort.
        return np.argsort(codes.astype(narrow), kind="stable")
    if is_long_and_sorted(codes):
        return np.arange(len(codes))
    bits = len(codes).bit_length()
    if count.bit_length() + bits > 63:
        return np.argsort(codes, kind="stable")
    order: Ints = np.left_shift(codes, bits, dtype=np.int64)
    order |= np.arange(len(codes), dtype=np.min_scalar_type(-len(codes)))
    sort_in_place(order)
    order &= (1 << bits) - 1
    return order


def starts_run(values: Array) -> Bools:
    """Which values differ from the one before."""
    is_new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def in_segment(ids: Ints, values: Floats) -> Array:
    """As `Segments.keyed`, for values in any order, each with the number of its segment."""
    keys = np.empty(len(values), complex)
    keys.real, keys.imag = ids, values
    return keys


def widened(values: Array, places: Ints, count: int) -> Array:
    """One value a segment, put at these `places` among `count` segments; 0 in the others."""
    found = np.zeros((*values.shape[:-1], count), values.dtype)
    found[..., places] = values
    return found
