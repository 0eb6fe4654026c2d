"""Work on long arrays in pieces that fit the processor's cache, on every core."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from brierly.stats.arrays import Array

T = TypeVar("T")
Item = TypeVar("Item")

BLOCK = 1 << 16
_LONGEST_PIECE = 1 << 13
# Memory bandwidth and the interpreter lock leave nothing to gain from more threads than this.
_MOST_THREADS = 8
# A pass over this many rows holds so much memory that few may run at once.
HUGE = 1 << 22
_ONES = np.ones(_LONGEST_PIECE)
_worker = threading.local()
# Once glibc has freed this much in one piece, it keeps smaller arrays' memory for the next block,
# and no longer asks the system for it page by page (mallopt(3), M_MMAP_THRESHOLD).
np.empty(30 << 20, np.uint8)


def threads() -> int:
    """How many threads to use. Work that already runs on one of them starts no more."""
    if getattr(_worker, "busy", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def alone(work: Callable[[], T]) -> T:
    """Run `work` on this thread only."""
    was_busy, _worker.busy = getattr(_worker, "busy", False), True
    try:
        return work()
    finally:
        _worker.busy = was_busy


def map_threads(work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """`work` for each item, in order. Each thread takes one stretch of the items."""
    count = min(threads(), len(items))
    if count < 2:
        return [work(item) for item in items]

    def stretch(part: int) -> list[T]:
        mine = items[len(items) * part // count : len(items) * (part + 1) // count]
        return alone(lambda: [work(item) for item in mine])

    others = _pool(os.getpid()).map(stretch, range(1, count))
    return reduce(add, others, stretch(0))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting a thread takes as long as a block does. A forked process needs its own."""
    return ThreadPoolExecutor(4 * _MOST_THREADS)


def map_large(work: Callable[[Item], T], items: Sequence[Item], rows: int) -> list[T]:
    """`work` for items of this many rows each. On few rows, threads only wait for each other."""
    return map_threads(work, items) if rows > BLOCK // 2 else [work(item) for item in items]


def side_by_side(works: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
    """The results of separate passes over this many rows: in turn or, if it pays, all at once."""
    if rows <= BLOCK or threads() < 2 or len(works) < 2:
        return [work() for work in works]
    with ThreadPoolExecutor(min(len(works), threads() + (rows < HUGE))) as pool:
        return list(pool.map(lambda work: work(), works))


def map_blocks(work: Callable[[slice], T], rows: int, width: int = 1) -> list[T]:
    """`work` for each block of rows, of which each holds `width` values.

    The blocks do not depend on the number of cores, so neither does a sum over them.
    """
    size = max(BLOCK // width, 256)
    if rows <= size:
        return [work(slice(0, rows))]
    size = -(-rows // -(-rows // size))  # As many blocks, but equally long.
    return map_threads(work, [slice(at, min(at + size, rows)) for at in range(0, rows, size)])


def map_elements(function: Callable[..., Array], *arrays: Array) -> Array:
    """A function that takes long for each element, such as one of SciPy's, on every core."""
    parts = map_blocks(lambda rows: function(*(one[rows] for one in arrays)), len(arrays[0]), 16)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def sum_blocks(work: Callable[[slice], T], rows: int, width: int = 1) -> T:
    total: T = reduce(add, map_blocks(work, rows, width))
    return total


def is_long_and_sorted(values: Array) -> bool:
    """Whether it pays, and is right, to skip a search or a sort."""
    if len(values) <= BLOCK:
        return False
    return all((part[1:] >= part[:-1]).all() for part in (values[:100], values))


def dot(left: Array, right: Array) -> float:
    """Long arrays are kept from BLAS, whose own threads would compete with ours."""
    if len(left) < _LONGEST_PIECE:
        return float(np.vecdot(left, right))
    return float(np.einsum("n,n->", left, right))


def dots(left: Array, right: Array) -> Array:
    """Dot products along the last axis, in pieces: too short for BLAS to start threads for, and
    many enough for NumPy to let go of the interpreter lock."""
    length = left.shape[-1]
    if length < _LONGEST_PIECE:
        return np.asarray(np.vecdot(left, right))
    piece = min(max(np.broadcast(left, right).size // 512, 64), _LONGEST_PIECE)
    whole = length // piece * piece
    cut = (one[..., :whole].reshape(*one.shape[:-1], -1, piece) for one in (left, right))
    rest = np.vecdot(left[..., whole:], right[..., whole:])
    return np.asarray(np.vecdot(*cut).sum(axis=-1) + rest)


def row_sums(values: Array) -> Array:
    """`sum` is slow along short rows, and `einsum` slow to start."""
    is_small = values.size < _LONGEST_PIECE
    sums: Array = values.dot(_ONES[: values.shape[1]]) if is_small else np.einsum("nk->n", values)
    return sums
