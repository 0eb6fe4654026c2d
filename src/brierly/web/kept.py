"""What the server keeps of each form between requests: its values, its error and its files."""

import secrets
import time
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.plan import Plan
from brierly.results.base import Result
from brierly.sources import Upload
from brierly.web.forms import Form, Values
from brierly.web.recent import Recent
from brierly.web.settings import MB, ServerSettings

MOST_WITH_FILES = 20
_MOST_FORMS = 2_000
_MOST_TYPED = 50 * MB
_MOST_RUNS = 50
_FULL_UPLOADS = 3


def new_key() -> str:
    return secrets.token_urlsafe(16)


@frozen(eq=False)
class KeptRun:
    """One question put to the files, with the form as it was filled in."""

    verb: str
    options: Mapping[str, Any]
    typed: Values
    files: Mapping[str, Upload]
    plan: Plan | None = None
    # The field that stands for each option.
    anchors: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Kept:
    """`gone` says why the files are no longer here. What was typed outlasts them."""

    key: str
    form: Form = field(default_factory=lambda: Form(Values()))
    error: InputError | None = None
    files: dict[str, Upload] = field(default_factory=dict)
    runs: dict[str, KeptRun] = field(default_factory=dict)
    latest: tuple[KeptRun, Result] | None = None
    gone: str = ""
    used: float = field(default_factory=time.monotonic)

    @property
    def size(self) -> int:
        held = [self.files, *(run.files for run in self.runs.values())]
        return sum({id(one): len(one.content) for each in held for one in each.values()}.values())

    def put(self, values: Values, error: InputError | None = None) -> None:
        # A traceback would hold on to the files.
        self.form, self.error = Form(values), error and copy(error)

    def take(self, files: Mapping[str, Upload]) -> None:
        """Each replaces only the file of its own field."""
        self.files = self.files | dict(files)
        self.gone = "" if files else self.gone

    def add(self, run: KeptRun) -> str:
        name = secrets.token_hex(4)
        self.runs = dict([*self.runs.items(), (name, run)][-_MOST_RUNS:])
        return name

    def drop_files(self, why: str) -> None:
        self.files, self.runs, self.latest, self.gone = {}, {}, None, why


class Forms:
    """Files go when their user says so, when they have lain unused, or to make room."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._kept = Recent[Kept](_MOST_FORMS)

    def get(self, key: str) -> Kept:
        """An empty one, which is not kept, if the key is unknown."""
        self.sweep()
        return self.keep(key) if self._kept.get(key) else Kept(key)

    def keep(self, key: str = "") -> Kept:
        key = key or new_key()
        kept = self._kept.use(key, lambda: Kept(key))
        kept.used = time.monotonic()
        return kept

    def remove(self, key: str) -> None:
        self._kept.pop(key)

    def sweep(self) -> None:
        minutes, places, typed = self._settings.keep_minutes, MOST_WITH_FILES, 0
        room = _FULL_UPLOADS * self._settings.upload_mb * MB
        for kept in self._kept.newest_first():
            if (typed := typed + kept.form.size) > _MOST_TYPED:
                self.remove(kept.key)
            if not (kept.files or kept.runs):
                continue
            if kept.size > room:
                # Files that were replaced are held only for the sake of earlier results.
                kept.runs = {key: run for key, run in kept.runs.items() if run.files == kept.files}
            if kept.used < time.monotonic() - 60 * minutes:
                kept.drop_files(f"after {minutes:g} minutes without use")
            elif not places or kept.size > room:
                kept.drop_files("to make room for newer uploads")
            else:
                places, room = places - 1, room - kept.size
