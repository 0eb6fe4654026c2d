"""Batches on a Dask cluster, whose workers must have brierly and see the same files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from brierly.errors import InputError, printable, quoted
from brierly.extras import require
from brierly.frozen import frozen
from brierly.sources import Part, Source
from brierly.sources.digest import Digest
from brierly.sources.files import File
from brierly.sources.survey import Unsettled
from brierly.version import __version__

_SECONDS_TO_ANSWER = 5
_SECONDS_FOR_A_WORKER = 15


@frozen(slots=True)
class Cluster:
    client: Any

    @property
    def threads(self) -> int:
        """Waits a while for a worker: without one, a task would wait for ever."""
        try:
            self.client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers. Start some, and run again.",
                code="cluster_failed",
            ) from None
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, task: Callable[[Part], Any], part: Part) -> "_Settling":
        files = [piece.file for piece in part.pieces if hasattr(piece, "file")]
        return _Settling(part, partial(self._submit, partial(task, part), files))

    @contextmanager
    def hashing(self, source: Source, digest: Digest) -> Iterator[None]:
        """Meanwhile the workers hash the files, so that this computer need not read them."""
        hashes = [self._submit(file.digest, [file]) for file in source.files]
        try:
            yield
            if hashes:
                digest.settle(source.digest([one.result() for one in hashes]))
        finally:
            for one in hashes:
                one.cancel()

    def _submit(self, task: Callable[[], Any], files: list[File]) -> "_Pending":
        sent = self.client.submit(_on_worker, task, _releases(), _sizes(files), pure=False)
        return _Pending(self, sent)


def _on_worker(task: Callable[[], Any], releases: str, sizes: dict[Path, int | None]) -> Any:
    """Another release may hash clusters differently, and another copy has other rows."""
    if releases != _releases():
        raise InputError(
            f"A Dask worker has {_releases()}, and this computer {releases}. Install the same.",
            code="cluster_failed",
        )
    for path, size in sizes.items():
        if (found := _size(path)) != size:
            problem = "cannot see" if found is None else "has a different copy of"
            raise InputError(
                f"A Dask worker {problem} {printable(path)}. "
                "Every worker needs the same files, at the same paths.",
                code="cluster_failed",
            )
    try:
        return task()
    except Unsettled as question:
        return question


def _releases() -> str:
    return f"brierly {__version__} with Polars {pl.__version__}"


def _sizes(files: list[File]) -> dict[Path, int | None]:
    return {file.origin: _size(file.origin) for file in files if isinstance(file.origin, Path)}


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


@frozen(slots=True)
class _Pending:
    """Dask itself runs a lost worker's batch again on another."""

    cluster: Cluster
    future: Any

    def result(self) -> Any:
        while True:
            try:
                return self.future.result(timeout=_SECONDS_TO_ANSWER)
            except TimeoutError:
                _ = self.cluster.threads

    def cancel(self) -> None:
        self.future.release()


class _Settling:
    """A worker sees only its part, and asks here for what the rest of a column shows."""

    def __init__(self, part: Part, send: Callable[[], _Pending]) -> None:
        self._part, self._send, self._sent = part, send, send()

    def result(self) -> Any:
        while isinstance(found := self._sent.result(), Unsettled):
            self._part.survey.settle(found)
            self._sent = self._send()
        return found

    def cancel(self) -> None:
        self._sent.cancel()


@contextmanager
def connected(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which stays open."""
    distributed = require("distributed", "dask")
    client = scheduler
    if not isinstance(scheduler, distributed.Client):
        try:
            client = distributed.Client(scheduler, timeout=_SECONDS_TO_ANSWER, set_as_default=False)
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"No Dask scheduler answers at {quoted(scheduler)}. "
                "Check that it runs, and give its address as tcp://HOST:8786.",
                code="cluster_failed",
            ) from None
    lost = (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError)
    try:
        yield Cluster(client)
    except lost as error:
        raise InputError(
            f"The cluster could not finish the run ({printable(error)[:200]}). Check that each "
            "worker has brierly, enough memory, and the files at the same paths.",
            code="cluster_failed",
        ) from None
    finally:
        if client is not scheduler:
            client.close()
