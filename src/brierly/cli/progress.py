"""A progress bar on standard error, for work that takes a while."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from brierly.progress import reported_to

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Starting", total=None)

    def update(doing: str, done: int, total: int | None) -> None:
        bar.tasks[0].total = total  # To `update`, a total of None means unchanged.
        bar.update(task, description=doing, completed=done)

    appears = threading.Timer(_QUIET_SECONDS, bar.start)
    appears.start()
    try:
        with reported_to(update):
            yield
    finally:
        appears.cancel()
        appears.join()
        bar.live.stop()
