"""Frozen records from columns. With thousands of groups, they take longer than their sums."""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from functools import cache
from itertools import repeat
from typing import Any, TypeVar

Record = TypeVar("Record")
# Fewer new objects than this are searched in a few milliseconds.
_MANY = 100_000


def records(
    kind: type[Record], first: list[Any], *more: Iterable[Any], **named: Iterable[Any]
) -> list[Record]:
    """As `map(kind, ...)` for a dataclass with slots, three times as fast: a field is set in all
    records at once, with no Python call for each. A field without a column takes its default."""
    found = list(map(object.__new__, repeat(kind, len(first))))
    columns = iter((first, *more))
    for name, setter, default in _slots(kind):  # type: ignore[arg-type]
        column = named.pop(name, None)
        column = next(columns, None) if column is None else column
        if column is None and default is MISSING:
            raise TypeError(f"{kind.__name__} needs {name}")
        deque(map(setter, found, repeat(default) if column is None else column), 0)
    if named:
        raise TypeError(f"{kind.__name__} has no {min(named)}")
    return found


@cache
def _slots(kind: Any) -> list[tuple[str, Any, Any]]:
    return [(one.name, getattr(kind, one.name).__set__, one.default) for one in fields(kind)]


@contextmanager
def uncollected() -> Iterator[None]:
    """Records hold no cycles, and searching millions of them for some would double their cost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY and not gc.get_freeze_count():
            # This makes them old at once, and spares them the next search of young objects.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
