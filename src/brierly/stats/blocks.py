"""Work on long arrays in pieces that fit the processor's cache, on every core."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, TypeVar

import numpy as np

from brierly.stats.arrays import Array

T = TypeVar("T")
Item = TypeVar("Item")

BLOCK = 1 << 16
_PIECE = 1 << 13
# Memory bandwidth and the interpreter lock leave nothing to gain from more threads than this.
_MOST_THREADS = 8
_worker = threading.local()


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

    with ThreadPoolExecutor(count - 1) as pool:
        others = pool.map(stretch, range(1, count))
        return reduce(add, others, stretch(0))


def side_by_side(works: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
    """The results of separate passes over this many rows: in turn or, if it pays, all at once."""
    if rows <= BLOCK or threads() < 2:
        return [work() for work in works]
    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(lambda work: work(), works))


def map_blocks(work: Callable[[slice], T], rows: int, width: int = 1) -> list[T]:
    """`work` for each block of rows, of which each holds `width` values.

    The blocks do not depend on the number of cores, so neither does a sum over them.
    """
    size = max(BLOCK // width, 256)
    if rows <= size:
        return [work(slice(0, rows))]
    return map_threads(work, [slice(at, min(at + size, rows)) for at in range(0, rows, size)])


def sum_blocks(work: Callable[[slice], T], rows: int, width: int = 1) -> T:
    total: T = reduce(add, map_blocks(work, rows, width))
    return total


def sort_in_place(keys: Array) -> None:
    parts = threads() if len(keys) > 8 * BLOCK else 1
    cuts = [len(keys) * part // parts for part in range(parts + 1)]
    for start, cut in pairwise(cuts[:-1]):
        keys[start:].partition(cut - start)
    map_threads(lambda ends: keys[ends[0] : ends[1]].sort(), list(pairwise(cuts)))


def is_long_and_sorted(values: Array) -> bool:
    """Whether it pays, and is right, to skip a search or a sort."""
    if len(values) <= BLOCK:
        return False
    return all((part[1:] >= part[:-1]).all() for part in (values[:100], values))


def dot(left: Array, right: Array) -> float:
    return float(dots(left, right))


def dots(left: Array, right: Array) -> Array:
    """Dot products along the last axis, in pieces too short for BLAS to start threads for."""
    pieces = left.shape[-1] // _PIECE
    whole = pieces * _PIECE
    total: Array = np.vecdot(left[..., whole:], right[..., whole:])
    if pieces:
        cut = (one[..., :whole].reshape(*one.shape[:-1], pieces, _PIECE) for one in (left, right))
        total = total + np.vecdot(*cut).sum(axis=-1)
    return total
