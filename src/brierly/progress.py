"""Long work tells how far it is to whoever listens. By default nobody does."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def reported_to(listener: Listener) -> Iterator[None]:
    """`listener` is called with what is being done, the steps done and the steps in all."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tell(doing: str, done: int = 0, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(doing, done, total)


def tracked(doing: str, items: Iterable[T], total: int) -> Iterator[T]:
    for done, item in enumerate(items):
        tell(doing, done, total)
        yield item
