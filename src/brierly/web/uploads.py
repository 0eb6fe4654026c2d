"""Uploaded files, kept in memory between the steps of a visit."""

import secrets
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from starlette.datastructures import MultiDict
from starlette.exceptions import HTTPException

from brierly.plan import Plan
from brierly.sources import Upload
from brierly.web.settings import MB, Settings

if TYPE_CHECKING:
    from brierly.results.base import Result

_MOST_FILES = 20
_MOST_RUNS = 50
_FULL_UPLOADS = 3


@dataclass(frozen=True, eq=False)
class Run:
    """One question put to a file, with the form as it was filled in."""

    verb: str
    options: Mapping[str, Any]
    typed: MultiDict
    plan: Plan | None = None
    with_training: bool = False


@dataclass(eq=False)
class Kept:
    """Only the `latest` result is held, since a result holds on to its rows."""

    file: Upload
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    used: float = field(default_factory=time.monotonic)
    training: Upload | None = None
    runs: dict[str, Run] = field(default_factory=dict)
    latest: "tuple[Run, Result] | None" = None

    @property
    def path(self) -> str:
        return f"/files/{self.key}"

    @property
    def size(self) -> int:
        return sum(len(one.content) for one in (self.file, self.training) if one)

    def add(self, run: Run, result: "Result") -> str:
        """The path of the result's page."""
        name = secrets.token_hex(4)
        self.runs = dict([*self.runs.items(), (name, run)][-_MOST_RUNS:])
        self.latest = run, result
        return f"{self.path}/{name}"

    def run(self, name: str) -> Run:
        if (found := self.runs.get(name)) is None:
            raise HTTPException(404, "That result is no longer kept. Ask for it again.")
        return found


class Uploads:
    """A file goes when its user says so, when it has lain unused, or to make room."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kept: dict[str, Kept] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    def keep(self, file: Upload) -> Kept:
        kept = Kept(file)
        with self._lock:
            self._kept[kept.key] = kept
        self.sweep()
        return kept

    def get(self, key: str) -> Kept:
        self.sweep()
        if (kept := self._kept.get(key)) is None:
            raise HTTPException(
                404,
                "That file is no longer here: uploads are removed after "
                f"{self._settings.keep_minutes:g} minutes without use. Choose it again.",
            )
        kept.used = time.monotonic()
        return kept

    def remove(self, key: str) -> None:
        with self._lock:
            self._kept.pop(key, None)

    def sweep(self) -> None:
        oldest = time.monotonic() - 60 * self._settings.keep_minutes
        room = _FULL_UPLOADS * self._settings.upload_mb * MB
        with self._lock:
            for place, kept in enumerate(sorted(self._kept.values(), key=lambda one: -one.used)):
                room -= kept.size
                if kept.used < oldest or place >= _MOST_FILES or room < 0:
                    del self._kept[kept.key]
