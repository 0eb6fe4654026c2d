"""A verb runs once on each state of the journal, and all who ask share its result."""

import threading
import time
from collections.abc import Hashable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException

from brierly import progress
from brierly.journal import Journal
from brierly.journal.overview import Overview
from brierly.results.base import Result
from brierly.web import jobs
from brierly.web.asking import ask, checked
from brierly.web.recent import Recent

_MOST_KEPT = 8
_POLL_SECONDS = 0.1
# A run that nobody has waited for in this time is stopped.
_PATIENCE_SECONDS = 1.0


class _Run:
    """It reads the journal in this `state`, or in a later one."""

    def __init__(
        self, verb: str, journal: Journal, keywords: Mapping[str, Any], state: str
    ) -> None:
        self.state, self.began = state, time.monotonic()
        self.wanted_until = self.began + _PATIENCE_SECONDS
        self.step: tuple[str, int, int | None] = ("Starting", 0, None)
        self.result = Future[Result]()
        self.is_stopped = False
        threading.Thread(target=self._run, args=(verb, journal, keywords), daemon=True).start()

    def _run(self, verb: str, journal: Journal, keywords: Mapping[str, Any]) -> None:
        try:
            with progress.reported_to(self._hear):
                self.result.set_result(ask(verb, journal, keywords))
        except BaseException as error:
            self.result.set_exception(error)

    def _hear(self, doing: str, done: int, total: int | None) -> None:
        if jobs.closing.is_set() or time.monotonic() > self.wanted_until:
            self.is_stopped = True
            raise HTTPException(503, "The work was stopped.")
        self.step = doing, done, total

    def has_result(self) -> bool:
        return self.result.done() and self.result.exception() is None

    def wait(self, patience: float) -> None:
        while not self.result.done():
            self.wanted_until = max(self.wanted_until, time.monotonic() + patience)
            progress.tell(*self.step)
            wait([self.result], _POLL_SECONDS)


@dataclass
class _Latest:
    lock: threading.Lock = field(default_factory=threading.Lock)
    run: _Run | None = None


_latest = Recent[_Latest](_MOST_KEPT)


def ready(verb: str, journal: Journal, keywords: Mapping[str, Any], now: Overview) -> Result | None:
    """The result, if it is at hand."""
    latest = _latest.get(_key(verb, journal, keywords))
    run = latest.run if latest else None
    return run.result.result() if run and run.state == now.state and run.has_result() else None


def result_of(
    verb: str,
    journal: Journal,
    keywords: Mapping[str, Any],
    now: Overview,
    patience: float = _PATIENCE_SECONDS,
) -> Result:
    """One run at a time for each question: those who come after a write share the next one."""
    latest = _latest.use(_key(verb, journal, keywords), _Latest)

    def is_current(run: _Run) -> bool:
        return (run.state == now.state or run.began > now.taken) and not run.is_stopped

    while True:
        with latest.lock:
            run = latest.run
            if run is None or (run.result.done() and not (is_current(run) and run.has_result())):
                run = latest.run = _Run(verb, journal, keywords, now.state)
        run.wait(patience)
        if is_current(run):
            return run.result.result()


def _key(verb: str, journal: Journal, keywords: Mapping[str, Any]) -> Hashable:
    return verb, journal.path, repr(sorted(checked(verb, keywords).as_keywords().items()))
