"""The digest of a job's data, which is found beside the rest of the work."""

from concurrent.futures import Future
from threading import Thread

from brierly.sources.source import Source

_FEW_ROWS = 10_000


class Digest:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._found: Future[str] | None = None

    def start(self) -> None:
        """A run that is refused must not wait at its exit for a long file to be hashed."""
        if self._found is None and self._source.estimated_rows() > _FEW_ROWS:
            self._found = Future()
            Thread(target=self._hash, args=[self._found], daemon=True).start()

    def settle(self, digest: str) -> None:
        """With what was found elsewhere."""
        self._found = Future()
        self._found.set_result(digest)

    def result(self) -> str:
        if self._found is None:
            self.settle(self._source.digest())
        assert self._found is not None
        return self._found.result()

    def _hash(self, found: Future[str]) -> None:
        try:
            found.set_result(self._source.digest())
        except BaseException as error:
            found.set_exception(error)
