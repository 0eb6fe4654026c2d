"""Sorting a long array of numbers, in whichever way is fast on this processor."""

from functools import cache
from itertools import pairwise
from timeit import timeit

import numpy as np

from brierly.stats.arrays import Array
from brierly.stats.blocks import BLOCK, map_threads, threads

_LONG = 8 * BLOCK


def sort_in_place(keys: Array) -> None:
    """The keys must not be negative."""
    if len(keys) <= _LONG:
        keys.sort()
    elif _numpy_sorts_fast():
        cuts = [len(keys) * part // threads() for part in range(threads() + 1)]
        for start, cut in pairwise(cuts[:-1]):
            keys[start:].partition(cut - start)
        map_threads(lambda ends: keys[ends[0] : ends[1]].sort(), list(pairwise(cuts)))
    else:
        import polars as pl

        # Floats that are not negative have the order of their bits, which Polars sorts sooner.
        bits = keys.view(f"u{keys.itemsize}")
        bits[:] = pl.Series(bits).sort().to_numpy()


@cache
def _numpy_sorts_fast() -> bool:
    """Its vector sort is some eight times as fast as its stable one, and twice as fast as Polars'.
    But not every processor has one, and that for AVX-512 is five times slower on AMD's Zen 4."""
    keys = np.sin(np.arange(BLOCK // 2) ** 2.0)
    quick = min(timeit(lambda: np.sort(keys), number=1) for _ in range(3))
    return 4 * quick < timeit(lambda: np.sort(keys, kind="stable"), number=1)
