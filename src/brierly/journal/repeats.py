"""Which rows of a batch only say again what was said, so that a retry adds nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

import polars as pl

from brierly.errors import InputError, quoted
from brierly.journal import values
from brierly.journal.entry import FORECAST, RESOLUTION, JournalEntry, folded
from brierly.journal.question import Question
from brierly.journal.store import JournalStore
from brierly.journal.tables import load_on

_SAID = ("time", "prob", "categories", "question", "due", "tags", "model", "data_as_of", "note")
_said = attrgetter(*_SAID)
# By forecaster and claimed time: what was said, and in which entry it was last said.
_Sayings = dict[tuple[str, str], dict[tuple[str, ...], int]]


@dataclass
class Earlier:
    """What came before a row. Entries up to `last` are the journal's, and the rest the batch's."""

    last: int
    _sayings: dict[str, tuple[int, _Sayings]] = field(default_factory=dict)

    def has(self, question: Question, entry: JournalEntry) -> bool:
        """Whether the entry is a repeat. One that contradicts its double is refused."""
        if entry.kind != FORECAST:
            return self._has_outcome(question, entry)
        if not question.entries:
            return False
        said = self._of(question).get((folded(entry.forecaster), entry.time), {})
        if not said or _said(entry) in said:
            return bool(said)
        id, forecaster = quoted(entry.id), quoted(entry.forecaster)
        if max(said.values()) > self.last:
            raise _needs_time(
                f"{id} has two different forecasts by {forecaster}. "
                "Give each its own time of issue, or its own id or forecaster."
            )
        if entry.time:
            raise _needs_time(
                f"The journal has a different forecast on {id} by {forecaster} issued "
                f"{entry.time}. An update needs its own time."
            )
        return False

    def doubt(self, question: Question, repeat: JournalEntry) -> InputError | None:
        """With no time, a return to an earlier probability may be old news or a change of mind."""
        if repeat.kind != FORECAST or repeat.time:
            return None
        if _said(question.by(repeat.forecaster)[-1][2]) == _said(repeat):
            return None
        return _needs_time(
            f"This repeats a forecast on {quoted(repeat.id)} that was updated since. "
            "If it is a new forecast, give the time it was issued; if not, drop the row."
        )

    def _of(self, question: Question) -> _Sayings:
        taken, sayings = self._sayings.get(question.id, (0, {}))
        for number, entry in question.entries[taken:]:
            if entry.kind == FORECAST:
                sayings.setdefault((folded(entry.forecaster), entry.time), {})[_said(entry)] = (
                    number
                )
        self._sayings[question.id] = len(question.entries), sayings
        return sayings

    def _has_outcome(self, question: Question, entry: JournalEntry) -> bool:
        if not question.outcome:
            return False
        outcome = values.outcome(entry.outcome, question.categories)
        # A repeat of an outcome that was corrected since must not undo the correction.
        if any(one.outcome == outcome for _, one in reversed(question.entries)):
            return True
        if question.entries[-1][0] > self.last:
            raise InputError(
                f"{quoted(entry.id)} is {quoted(outcome)} here and {quoted(question.outcome)} in "
                "an earlier row. Give each question one outcome.",
                code="conflicting_outcome",
                option="outcome",
            )
        return False


def copies(store: JournalStore, rows: pl.DataFrame) -> list[int]:
    """The places of the rows that are stored letter for letter, and so need no rule.

    A forecast with no time is among them only if it is its forecaster's one word on the question.
    """
    places = []
    who = pl.struct("id", pl.col("forecaster").str.to_lowercase())
    for kind, fields in ((FORECAST, ["id", "forecaster", *_SAID]), (RESOLUTION, ["id", "outcome"])):
        given = rows.filter(kind=kind)
        if given.height and (stored := load_on(store, given["id"].unique(), kind, fields)).height:
            is_sure = pl.col("time").is_not_null() | who.is_unique() if kind == FORECAST else True
            both = given.filter(is_sure).join(
                stored.filter(is_sure), fields, "semi", nulls_equal=True
            )
            places += both["place"].to_list()
    return places


def untimed_updates(
    questions: dict[str, Question], placed: list[tuple[int, JournalEntry]]
) -> Iterator[tuple[int, InputError]]:
    """The rows with no time that are not their forecaster's only word on a question."""
    for place, entry in placed:
        if entry.kind == FORECAST and not entry.time:
            made = questions[entry.id].by(entry.forecaster)
            if any(_said(one) != _said(entry) for _, _, one in made):
                message = (
                    f"{quoted(entry.id)} has another forecast by {quoted(entry.forecaster)}, so "
                    "this one needs the time it was issued. If it was sent before, drop the row."
                )
                yield place, InputError(message, code="untimed_update", option="issued")


def _needs_time(message: str) -> InputError:
    return InputError(message, code="same_issue_time", option="issued")
