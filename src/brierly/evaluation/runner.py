"""Running work on each batch of a job's rows: on threads or on a cluster, unless they are one."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from brierly import progress
from brierly.errors import InputError, printable
from brierly.evaluation.cluster import connected
from brierly.evaluation.load import Checked, Job, Loaded, check, load
from brierly.options import Options
from brierly.options.large import LargeOptions
from brierly.sources import Part, Source
from brierly.stats.blocks import alone, threads
from brierly.validate.roles import Roles

T = TypeVar("T")
Mapper = Callable[[Callable[[Any], Any], Iterator[Any]], Iterator[Any]]
Stamp = tuple[int, int] | None

MOST_ROWS_AT_ONCE = 18_000_000
MOST_CELLS_AT_ONCE = 100_000_000
_CELLS_A_BATCH = 8_000_000


@contextmanager
def rows_of(job: Job[Any], obstacle: str | None = None) -> Iterator["Loaded[Any] | Batches"]:
    """The job's rows: all at once or, where they are many, batch by batch."""
    if goes_in_batches(job, obstacle):
        with batches(job) as parts:
            yield parts
    else:
        yield load(job)


def goes_in_batches(job: Job[Any], obstacle: str | None = None) -> bool:
    """Asked for, or a large file. `obstacle` names a verb's own reason to need all rows."""
    options: LargeOptions = job.options
    obstacle = str(found) if (found := options.needs_all_rows) else obstacle
    if job.roles.baseline.forecaster is not None:
        obstacle = "A forecaster as --baseline"
    if options.scheduler is not None or options.batch_rows:
        if obstacle:
            asked = "--batch-rows" if options.scheduler is None else "--scheduler"
            raise InputError(
                f"{obstacle} needs all rows in memory, so it cannot go with {asked}.",
                code="option_clash",
            )
        return True
    if obstacle or not job.source.is_on_disk:
        return False
    rows = job.source.estimated_rows()
    return rows > MOST_ROWS_AT_ONCE or rows * len(job.roles.columns) > MOST_CELLS_AT_ONCE


@dataclass(slots=True)
class Batches:
    """A job's rows. Roles and formats are the same in every batch."""

    job: Job[Any]
    source: Source
    rows: int
    mapper: Mapper
    stamps: dict[Path, Stamp]
    passes: int = 0

    @property
    def options(self) -> Options:
        """What a worker needs to know, which a live client is not."""
        options: Options = replace(self.job.options, scheduler=None)
        return options

    def each(self, work: Callable[[Checked], T], doing: str) -> Iterator[T]:
        """`work` on each checked batch, in the file's order. The first fault ends the run."""
        task = partial(_on_part, self.job.roles, self.options, work)
        parts = -(-self.source.estimated_rows() // self.rows)
        self.passes += 1
        try:
            yield from progress.tracked(
                doing, self.mapper(task, self.source.parts(self.rows)), parts
            )
        finally:
            # Rows that the first pass never saw may also be why this one failed.
            if self.passes > 1:
                self._refuse_changes()

    def _refuse_changes(self) -> None:
        for path, before in self.stamps.items():
            if _stamp(path) != before:
                raise InputError(
                    f"{printable(path)} changed while it was being read. Run it on a copy.",
                    code="source_changed",
                ) from None


def _stamp(path: Path) -> Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


@contextmanager
def batches(job: Job[Any], here: bool = False) -> Iterator[Batches]:
    options: LargeOptions = job.options
    rows = options.batch_rows or max(_CELLS_A_BATCH // len(job.roles.columns), 1000)
    source = job.source
    stamps = {path: _stamp(path) for path in source.paths}
    if here or options.scheduler is None:
        job.digest.start()
        with ThreadPoolExecutor(threads()) as pool:
            yield Batches(job, source, rows, partial(_in_order, pool.submit, threads() + 1), stamps)
    else:
        with connected(options.scheduler) as cluster, cluster.hashing(source, job.digest):
            yield Batches(
                job, source, rows, partial(_in_order, cluster.submit, 3 * cluster.threads), stamps
            )


def _on_part(roles: Roles, options: Options, work: Callable[[Checked], T], part: Part) -> T:
    return alone(lambda: work(check(part.read(roles.columns, roles.numeric), roles, options)))


def _in_order(
    submit: Callable[..., Any], ahead: int, task: Callable[[Any], T], parts: Iterator[Any]
) -> Iterator[T]:
    """Only a few batches are under way at once, which is what bounds the memory."""
    waiting: deque[Any] = deque()
    try:
        for part in parts:
            waiting.append(submit(task, part))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
