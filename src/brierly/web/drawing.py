"""Results become HTML in a process of their own.

The library that draws charts holds Python's global lock while it works, which in the server's
process would hold up every other request.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from markupsafe import Markup

from brierly.present import report
from brierly.present.page import Block
from brierly.results.base import Result

Drawn = TypeVar("Drawn")


def _follow_server() -> None:
    """The server stops this process. If it is killed before it can, this ends it too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


class _Drawer:
    """Its process starts on first use, and again if it has died."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def run(self, job: Callable[[], Drawn]) -> Drawn:
        try:
            return self._started().submit(job).result()
        except BrokenExecutor:
            self.stop()
            return self._started().submit(job).result()

    def stop(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.shutdown()
            self._pool = None

    def _started(self) -> ProcessPoolExecutor:
        with self._lock:
            fresh = multiprocessing.get_context("spawn")
            self._pool = self._pool or ProcessPoolExecutor(1, fresh, _follow_server)
            return self._pool


_drawer = _Drawer()
stop = _drawer.stop


def body_of(result: Result, blocks: Iterable[Block] | None = None, level: int = 1) -> Markup:
    chosen = None if blocks is None else list(blocks)
    return _drawer.run(partial(report.body_of, result, chosen, level=level))


def html_of(result: Result) -> str:
    return _drawer.run(partial(report.html_of, result))
