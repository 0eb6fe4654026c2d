"""Times our code beside a peer's, in turns and in one run, so that only the ratio matters."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SECONDS_PER_SIDE = 2.0
_SHORTEST_TIMING = 0.02


@dataclass(frozen=True)
class Case:
    """`goal` is the least wanted ratio of the peer's time to ours; None only reports it.

    `before` runs untimed before each call.
    """

    work: str
    peer: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    goal: float | None
    before: Callable[[], object] | None = None


@dataclass(frozen=True)
class Process:
    """Calling it runs a whole process, and gives its peak memory in bytes."""

    arguments: tuple[str, ...]

    def __call__(self) -> int:
        # A small launcher does the waiting: a child of this large process would inherit its peak.
        launched = [sys.executable, "-S", "-c", _LAUNCHER, *self.arguments]
        return Peak(subprocess.run(launched, check=True, stdout=subprocess.PIPE).stdout)


class Peak(int):
    """Bytes of memory."""


_LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status) not in (0, 3))
"""


def command(*arguments: object) -> Process:
    return Process((sys.executable, "-m", "brierly", *map(str, arguments)))


def script(code: str, *arguments: object) -> Process:
    return Process((sys.executable, "-c", code, *map(str, arguments)))


def scaled(rows: int) -> int:
    """BRIERLY_BENCHMARK_SCALE=0.01 makes a quick check of the scripts themselves."""
    return max(round(rows * float(os.environ.get("BRIERLY_BENCHMARK_SCALE", "1"))), min(rows, 100))


SIZES = {"100": 100, "100,000": 100_000, "10 M": scaled(10_000_000)}


@cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="brierly-benchmark-")


def scratch(name: str) -> Path:
    """A path that is removed when the run ends."""
    return Path(_folder().name) / name


def measure(case: Case) -> tuple[tuple[float, object], tuple[float, object]]:
    """For our side and the peer's: the best time in seconds, and what the last call gave."""
    sides = [_Side(call, case.before) for call in (case.ours, case.theirs)]
    for _ in range(7):
        for side in sides:
            if side.spent < _SECONDS_PER_SIDE or (side.runs < 2 and side.spent < 10):
                side.run()
    ours, theirs = ((side.best, side.last) for side in sides)
    return ours, theirs


class _Side:
    def __init__(self, call: Callable[[], object], before: Callable[[], object] | None) -> None:
        self.call, self.before = call, before
        self.best, self.spent, self.runs, self.last = float("inf"), 0.0, 0, None

    def run(self) -> None:
        calls = 1 if self.before else max(int(_SHORTEST_TIMING / self.best), 1)
        if self.before:
            self.before()
        start = time.perf_counter()
        for _ in range(calls):
            found = self.call()
        took = time.perf_counter() - start
        self.last = found if isinstance(found, Peak) else None
        self.best = min(self.best, took / calls)
        self.spent += took
        self.runs += 1
