"""A progress bar on standard error, for work that takes a while."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from brierly.progress import reported_to

_QUIET_SECONDS, _REFRESH_SECONDS = 1.0, 0.1


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    state: dict[str, Any] = {"description": "Starting", "total": None}
    finished = threading.Event()
    drawing = threading.Thread(target=_draw, args=(state, finished))
    drawing.start()
    try:
        with reported_to(
            lambda doing, done, total: state.update(description=doing, completed=done, total=total)
        ):
            yield
    finally:
        finished.set()
        drawing.join()


def _draw(state: dict[str, Any], finished: threading.Event) -> None:
    """A short run ends before anything is loaded for the bar."""
    if finished.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(**state)
    bar.tasks[0].start_time = bar.get_time() - _QUIET_SECONDS
    bar.start()
    while not finished.wait(_REFRESH_SECONDS):
        bar.tasks[0].total = state["total"]  # To `update`, a total of None means unchanged.
        bar.update(task, **state)
    bar.live.stop()
