"""Brief work on the journal: writes go first, and reads take turns.

Python runs one thread at a time, so ten reads at once would end no sooner, and would leave a write
an eleventh of the time.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from brierly import progress
from brierly.journal.overview import overview_of
from brierly.journal.store import awaits_index
from brierly.web import jobs
from brierly.web.answers import current_request
from brierly.web.workers import in_worker

Answer = TypeVar("Answer")
# A write that takes longer is a large one, or waits for another program.
_YIELD_SECONDS = 0.25


class Turns:
    def __init__(self) -> None:
        self._reading = asyncio.Lock()
        self._writes: set[asyncio.Future[Any]] = set()

    async def read(self, work: Callable[[], Answer]) -> Answer:
        async with self._reading:
            if self._writes:
                await asyncio.wait(self._writes, timeout=_YIELD_SECONDS)
                self._writes.clear()
            return await run_in_threadpool(work)

    async def write(self, work: Callable[[], Answer]) -> Answer:
        self._writes.add(ended := asyncio.get_running_loop().create_future())
        try:
            return await run_in_threadpool(work)
        finally:
            ended.set_result(None)
            self._writes.discard(ended)


def _taking(
    turn: Callable[[Turns, Callable[[], Any]], Awaitable[Any]], handler: Callable[..., Answer]
) -> Callable[..., Awaitable[Answer]]:
    async def in_turn(**arguments: Any) -> Answer:
        turns = current_request.get().app.state.turns
        answer: Answer = await turn(turns, partial(handler, **arguments))
        return answer

    in_turn.__name__, in_turn.__doc__ = handler.__name__, handler.__doc__
    in_turn.__signature__ = signature(handler)  # type: ignore[attr-defined]
    return in_turn


def brief_read(handler: Callable[..., Answer]) -> Callable[..., Awaitable[Answer]]:
    @wraps(handler)
    def once_indexed(**arguments: Any) -> Answer:
        path = current_request.get().app.state.site.settings.journal.path
        if awaits_index(path):
            # In a worker, which Ctrl+C can stop. It goes on for the next client if this one leaves.
            with progress.reported_to(_unless_closing):
                in_worker(partial(overview_of, path))
        return handler(**arguments)

    return _taking(Turns.read, once_indexed)


def _unless_closing(doing: str, done: int, total: int | None) -> None:
    if jobs.closing.is_set():
        raise HTTPException(503, "The server is stopping. Try again once it is back.")


def brief_write(handler: Callable[..., Answer]) -> Callable[..., Awaitable[Answer]]:
    return _taking(Turns.write, handler)
