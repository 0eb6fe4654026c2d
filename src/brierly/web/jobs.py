"""Long work: it waits its turn, shows how far it is, and stops when its client has left."""

import asyncio
import secrets
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from inspect import signature
from typing import Any

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from brierly import progress
from brierly.web.answers import current_request, is_for_programs, link, page

MOST_AT_ONCE = 4
# A browser gets the page of progress only for work that outlasts a user's patience.
_FIRST_WAIT_SECONDS = 3.0
_REFRESH_SECONDS = 1
# A page of progress that has not asked again for this long has been closed.
_GONE_SECONDS = 6.0
_TURN_POLL_SECONDS = 0.2

_turns = threading.Semaphore(MOST_AT_ONCE)
_watched: dict[str, "BackgroundJob"] = {}
closing = threading.Event()


class BackgroundJob:
    """Work on a thread, which stops at its next report of progress after `wanted_until`."""

    def __init__(self, work: Callable[[], Response]) -> None:
        self.key, self.started = secrets.token_urlsafe(12), time.monotonic()
        self.wanted_until = float("inf")
        self.step: tuple[str, int, int | None] = ("Starting", 0, None)
        self.answer = Future[Response]()
        # A daemon, so that no work can keep a stopped server alive.
        threading.Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    def _run(self, work: Callable[[], Response]) -> None:
        self.answer.set_running_or_notify_cancel()
        try:
            while not _turns.acquire(timeout=_TURN_POLL_SECONDS):
                self._hear("Waiting for other work to finish", 0, None)
            try:
                with progress.reported_to(self._hear):
                    progress.tell("Starting")
                    self.answer.set_result(work())
            finally:
                _turns.release()
        except BaseException as error:
            self.answer.set_exception(error)

    def _hear(self, doing: str, done: int, total: int | None) -> None:
        if closing.is_set():
            raise HTTPException(503, "The server is stopping. Try again once it is back.")
        if self.is_abandoned:
            raise HTTPException(503, "The work was stopped, since nobody waited for it.")
        self.step = doing, done, total

    @property
    def is_abandoned(self) -> bool:
        return time.monotonic() > self.wanted_until


def long_job(handler: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    """For a handler whose time grows with a file or the journal."""

    async def queued(**arguments: Any) -> Response:
        request = current_request.get()
        forget_abandoned()
        earlier = _watched.pop(request.query_params.get("job", ""), None)
        job = earlier or BackgroundJob(partial(handler, **arguments))
        job.wanted_until = float("inf")
        patience = _REFRESH_SECONDS if earlier else _FIRST_WAIT_SECONDS
        answered, left = asyncio.wrap_future(job.answer), asyncio.create_task(_leaving(request))
        either: list[asyncio.Future[Any]] = [answered, left]
        try:
            done, _ = await asyncio.wait(
                either,
                timeout=patience if _shows_progress(request) else None,
                return_when=asyncio.FIRST_COMPLETED,
            )
        finally:
            answered.cancel()
            left.cancel()
        if answered in done:
            return answered.result()
        # A page of progress that is reloaded by hand drops its request, and then asks again.
        job.wanted_until = time.monotonic() + (0 if done and not earlier else _GONE_SECONDS)
        _watched[job.key] = job
        return _progress_page(request, job)

    queued.__name__, queued.__doc__ = handler.__name__, handler.__doc__
    queued.__signature__ = signature(handler)  # type: ignore[attr-defined]
    return queued


def forget_abandoned() -> None:
    for key, job in list(_watched.items()):
        if job.is_abandoned:
            _watched.pop(key, None)


async def _leaving(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _shows_progress(request: Request) -> bool:
    """A download would leave the page of progress standing, and a post cannot be asked again."""
    is_page = "text/html" in request.headers.get("accept", "") and not is_for_programs(request)
    is_download = not {"download", "table"}.isdisjoint(request.query_params)
    return request.method == "GET" and is_page and not is_download


def _progress_page(request: Request, job: BackgroundJob) -> Response:
    again = link(f"{request.url.path}?{request.url.include_query_params(job=job.key).query}")
    seconds = round(time.monotonic() - job.started)
    answer = page("progress", 202, step=job.step, seconds=seconds, again=again)
    answer.headers["Refresh"] = f"{_REFRESH_SECONDS}; url={again}"
    return answer
