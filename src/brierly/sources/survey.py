"""What a whole column shows about its format, so that every part of a source reads it alike.

A question is put only when a cell needs it, and is answered from the top of the source, with its
files in the order of their names. So neither the size of batches nor the order of files matters.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from threading import RLock
from typing import Any

import polars as pl

from brierly.cells.format import Clue
from brierly.cells.labels import spellings
from brierly.cells.text import filled
from brierly.sources.frames import stacked

# The first rows nearly always answer a question; where they do not, longer stretches are quicker.
_FIRST_ROWS, _MOST_ROWS = 1000, 2**16


class Unsettled(Exception):
    """A part in another process needs an answer that its survey was sent without."""


class Survey:
    """`read` gives a column from the top, in frames of any size. Threads share one survey."""

    def __init__(
        self,
        read: Callable[[str], Iterable[pl.DataFrame]] | None,
        missing: tuple[str, ...] = (),
        answers: dict[tuple[str, str], Any] | None = None,
    ) -> None:
        self._read, self._missing, self._answers = read, missing, answers or {}
        self._unread: dict[str, Iterator[pl.Series]] = {}
        self._lock = RLock()

    def shown(self, column: str, clue: Clue, everywhere: bool = False) -> set[str]:
        """What the first cells to show anything show, or what cells show `everywhere`."""
        with self._lock:
            if (key := (column, clue.__name__)) not in self._answers:
                self._need_source("shown", column, clue, everywhere)
                found: set[str] = set()
                for cells in self._stretches(column, _FIRST_ROWS):
                    found |= clue(text) if len(text := filled(cells, self._missing)) else set()
                    if found and not everywhere:
                        break
                self._answers[key] = found
            return set(self._answers[key])

    def spellings(self, column: str, keys: Collection[str]) -> dict[str, str]:
        """Each label's commonest spelling, in the first stretch of rows that has the label."""
        with self._lock:
            known: dict[str, str] = self._answers.get((column, "spellings"), {})
            while lacking := [key for key in keys if key not in known]:
                self._need_source("spellings", column, lacking)
                unread = self._unread.setdefault(column, self._stretches(column, _MOST_ROWS))
                cells = next(unread, None)
                known = (dict.fromkeys(lacking, "") if cells is None else spellings(cells)) | known
                self._answers[column, "spellings"] = known
            return known

    def settle(self, question: Unsettled) -> None:
        getattr(self, question.args[0])(*question.args[1:])

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return Survey, (None, self._missing, dict(self._answers))

    def _need_source(self, *question: Any) -> None:
        if self._read is None:
            raise Unsettled(*question)

    def _stretches(self, column: str, rows: int) -> Iterator[pl.Series]:
        assert self._read is not None
        held: list[pl.DataFrame] = []
        for frame in self._read(column):
            held = [stacked([*held, frame])]
            while held[0].height >= rows:
                yield held[0][column].head(rows)
                held, rows = [held[0].slice(rows)], min(2 * rows, _MOST_ROWS)
        yield held[0][column]
