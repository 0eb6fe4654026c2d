"""Matrix products on our own threads, with which those of the BLAS library would compete."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from brierly.stats.blocks import map_threads, threads

T = TypeVar("T")
Item = TypeVar("Item")

# The limit holds for the whole process, so two callers must not set and restore it in turns.
_limiting = threading.Lock()


def map_products(work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """As `map_threads`, for work that multiplies matrices."""
    if min(threads(), len(items)) < 2 or not _limiting.acquire(blocking=False):
        return map_threads(work, items)
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            return map_threads(work, items)
    finally:
        _limiting.release()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()
