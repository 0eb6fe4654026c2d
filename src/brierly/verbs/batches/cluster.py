"""Batches on a Dask cluster, whose workers must have brierly and see the same files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from brierly.errors import InputError, printable, quoted
from brierly.extras import require

_SECONDS_TO_ANSWER = 5
_SECONDS_FOR_A_WORKER = 15


@dataclass(frozen=True, slots=True)
class Cluster:
    client: Any

    @property
    def threads(self) -> int:
        """Waits a while for a worker: without one, a task would wait for ever."""
        try:
            self.client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers. Start some, and run again."
            ) from None
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, task: Callable[[Any], Any], part: Any) -> "_Pending":
        return _Pending(self, self.client.submit(task, part, pure=False))


@dataclass(frozen=True, slots=True)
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
                "Check that it runs, and give its address as tcp://HOST:8786."
            ) from None
    lost = (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError)
    try:
        yield Cluster(client)
    except lost as error:
        raise InputError(
            f"The cluster could not finish the run ({printable(error)[:200]}). Check that each "
            "worker has brierly, enough memory, and the files at the same paths."
        ) from None
    finally:
        if client is not scheduler:
            client.close()
