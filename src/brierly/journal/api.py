"""`Journal`: each method is one transaction, so one object serves any number of threads."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, get_args

from brierly.errors import InputError, listed, quoted
from brierly.journal import finding, rules, times, values
from brierly.journal.entry import (
    CORRECTION,
    DEFAULT_FORECASTER,
    FORECAST,
    PLAN,
    RESOLUTION,
    VOID,
    YES,
    JournalEntry,
)
from brierly.journal.question import Question, find, require
from brierly.journal.records import (
    Forecast,
    Imported,
    Recorded,
    Restored,
    SealedPlan,
    State,
    Verification,
)
from brierly.journal.store import JournalStore, indexed, opened
from brierly.journal.times import When
from brierly.journal.values import Prob, Tags
from brierly.journal.verify import verify

if TYPE_CHECKING:
    import polars as pl

# No vowels, so no words, and nothing that looks like something else.
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"


def default_path() -> Path:
    if chosen := os.environ.get("BRIERLY_JOURNAL"):
        return Path(chosen)
    from platformdirs import user_data_path

    return user_data_path("brierly", appauthor=False) / "journal.db"


class Journal:
    """Forecasts recorded before the outcome, in a file to which entries are only ever added.

    `path` defaults to BRIERLY_JOURNAL, or else to `journal.db` in the user's data folder.
    The first write creates the file. A method that returns has put its entries on disk.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(os.path.expanduser(default_path() if path is None else path)).absolute()

    def __repr__(self) -> str:
        return f"Journal({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def add(
        self,
        question: str,
        prob: Prob,
        *,
        due: When = None,
        id: str | None = None,
        forecaster: str | None = None,
        tags: Tags = None,
        model: str | None = None,
        data_as_of: When = None,
        note: str | None = None,
        date_order: str | None = None,
    ) -> Forecast:
        """Record a forecast: `prob` is 0.7, "70%", a dict, or "H=0.5,D=0.3,A=0.2".

        With no `id`, it joins an open question that others have asked in the same words.
        """
        wording = _checked(values.text, question, "question", "The question")
        if not wording:
            message = 'The question is empty. Say what you forecast: "Ships by March?"'
            raise InputError(message, code="bad_value", option="question")
        entry = _forecast(prob, forecaster, model, data_as_of, note, date_order)
        entry = entry._replace(
            id=_checked(values.name, id, "id"),
            question=wording,
            forecaster=entry.forecaster or DEFAULT_FORECASTER,
            due=times.parse(due, "due", date_order),
            tags=values.tags(tags),
        )
        with opened(self.path, "create") as store, store.decoding():
            if not entry.id:
                store.complete_index()
            name = finding.known_spelling(store, entry.forecaster)
            entry = entry._replace(forecaster=name, recorded=store.clock())
            if entry.id:
                asked = find(store, entry.id) or Question(entry.id)
            else:
                asked = finding.same_question(store, entry) or Question(_new_id(store))
                entry = entry._replace(id=asked.id, question=asked.text or wording)
            if asked.by(name):
                rules.check_open(asked)
                raise rules.id_taken(asked)
            return _appended(store, asked, rules.forecast(asked, entry)).latest(name)

    def update(
        self,
        id: str,
        prob: Prob,
        *,
        forecaster: str | None = None,
        model: str | None = None,
        data_as_of: When = None,
        note: str | None = None,
        date_order: str | None = None,
    ) -> Forecast:
        """Give a new probability. The earlier one still counts for the time that it stood."""
        entry = _forecast(prob, forecaster, model, data_as_of, note, date_order)
        with opened(self.path, "write") as store, store.decoding():
            question = require(store, values.name(id, "The id"))
            name = finding.known_spelling(store, entry.forecaster or _whose(question))
            entry = entry._replace(id=question.id, forecaster=name, recorded=store.clock())
            return _appended(store, question, rules.forecast(question, entry)).latest(name)

    def resolve(
        self,
        id: str,
        outcome: str | bool | int,
        *,
        at: When = None,
        by: str | None = None,
        note: str | None = None,
        date_order: str | None = None,
    ) -> builtins.list[Forecast]:
        """Record what happened: yes, no, a category, or void. Returns the forecasts it closes.

        `by` is who says so, for the question's history.
        """
        entry = JournalEntry(
            RESOLUTION,
            recorded="",
            forecaster=_checked(values.name, by, "by"),
            outcome=values.name(outcome, "The outcome"),
            time=(time := times.parse_past(at, "at", date_order)),
            claimed=YES if time else "",
            note=_checked(values.text, note, "note"),
        )
        return self._append(id, entry, rules.resolution)

    def void(self, id: str, *, note: str | None = None) -> builtins.list[Forecast]:
        """Annul an open question. It stays in the journal, and is counted but not scored."""
        return self.resolve(id, VOID, note=note)

    def correct(
        self,
        id: str,
        outcome: str | bool | int | None = None,
        *,
        reason: str,
        by: str | None = None,
        question: str | None = None,
        due: When = None,
        tags: Tags = None,
        date_order: str | None = None,
    ) -> builtins.list[Forecast]:
        """Mend an open question's details, or a resolved one's outcome. Never a probability."""
        entry = JournalEntry(
            CORRECTION,
            recorded="",
            forecaster=_checked(values.name, by, "by"),
            outcome=values.name(outcome, "The outcome"),
            question=_checked(values.text, question, "question"),
            due=times.parse(due, "due", date_order),
            tags=values.tags(tags, removing=True),
            note=_checked(values.text, reason, "reason"),
        )
        return self._append(id, entry, rules.correction)

    def seal(self, text: str, *, name: str | None = None) -> SealedPlan:
        """Record a plan's exact text. Sealing it again returns the first seal."""
        if not isinstance(text, str):
            raise InputError(
                "seal takes a plan's text, such as Path(FILE).read_text().", code="bad_plan"
            )
        if not values.verbatim(text, "The plan", values.LONGEST_PLAN).strip():
            raise InputError("The plan is empty. Write it first, then seal it.", code="bad_plan")
        entry = JournalEntry(PLAN, recorded="", question=values.name(name, "--name"), note=text)
        with opened(self.path, "create") as store:
            if earlier := builtins.list(store.entries("id = '' AND note = ?", text)):
                return _plan(*earlier[0])
            entry = entry._replace(recorded=store.clock())
            return _plan(store.append([entry]).entries, entry)

    def plans(self) -> builtins.list[SealedPlan]:
        """The sealed plans, oldest first."""
        with opened(self.path, "read") as store:
            return [_plan(*found) for found in store.entries("id = ''")]

    def list(
        self,
        state: State | None = None,
        *,
        search: str | None = None,
        forecaster: str | None = None,
        tags: Tags = None,
        offset: int = 0,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Forecast]:
        """Each forecaster's latest forecast on each question. "open" includes the overdue.

        `search` keeps the questions with all of its words in their wording, id, tags or names.
        """
        wanted = _wanted(state, search, forecaster, tags)
        for option, number in (("offset", offset), ("limit", limit or 0)):
            if not 0 <= number < 2**62:
                message = f"--{option} takes a whole number, 0 or more."
                raise InputError(message, code="bad_value", option=option)
        with indexed(self.path) as store:
            return finding.forecasts(store, wanted, offset, limit, newest_first)

    def count(
        self,
        state: State | None = None,
        *,
        search: str | None = None,
        forecaster: str | None = None,
        tags: Tags = None,
    ) -> int:
        """How many forecasts `list` has."""
        wanted = _wanted(state, search, forecaster, tags)
        with indexed(self.path) as store:
            return finding.count(store, wanted).forecasts

    def history(self, id: str) -> builtins.list[Forecast]:
        """Every forecast on a question, in the order of issue. An unknown id has none."""
        if not os.path.lexists(self.path):
            return []
        with opened(self.path, "read") as store, store.decoding():
            question = find(store, values.name(id, "The id"))
            return question.history() if question else []

    def verify(self, head: str | None = None) -> Verification:
        """Check every entry and, given a `head` published earlier, that the journal extends it."""
        return verify(self.path, head)

    def record(
        self,
        forecasts: pl.DataFrame | None = None,
        outcomes: pl.DataFrame | None = None,
        *,
        source: str | None = None,
        timed_updates: bool = False,
    ) -> Recorded:
        """Record a batch, all or nothing. Rows that are there already are counted, not added.

        `forecasts` has `id` or `question`; `prob` or one `prob_LABEL` per category; and optionally
        `forecaster`, `issued`, `due`, `model`, `data_as_of`, `note` and any `tag_NAME`.
        `outcomes` has `id` (or `question` and `due`) and `outcome`; optionally `resolved`, `note`.
        Messages name `source` and the optional column `row`, or else count rows from 1.
        With `timed_updates`, only a forecaster's one word on a question may lack `issued`.
        """
        from brierly.journal.bulk import record

        return record(self.path, forecasts, outcomes, source, timed_updates)

    def import_table(self, source: Any, **options: Any) -> Imported | Restored:
        """Record the forecasts and outcomes of any source that a verb reads, or restore an export.

        The options are those of `brierly journal import --help`, with `_` for `-`.
        """
        # The journal does not depend on how tables are read; this convenience looks it up.
        found: Imported | Restored = import_module("brierly.verbs.journal_import").import_table(
            self, source, **options
        )
        return found

    def frame(self) -> pl.DataFrame:
        """One row per forecast, updates included, with its standing outcome."""
        from brierly.journal.frame import OFFERED, forecast_frame

        return forecast_frame(self.path).drop(OFFERED)

    def export(self, to: str | os.PathLike[str] | IO[bytes]) -> int:
        """Write every entry as CSV, which `restore` reads back. Returns how many there are."""
        from brierly.journal.transfer import export

        return export(self.path, to)

    def to_dict(self) -> dict[str, Any]:
        """Every entry as plain data. Saved as JSON, it too is an export that `restore` reads."""
        from brierly.journal.transfer import as_dict

        return as_dict(self.path)

    def restore(self, export: str | os.PathLike[str]) -> Restored:
        """Read an export into an empty journal, or bring an earlier copy up to date."""
        from brierly.journal.transfer import restore

        return restore(self.path, Path(export))

    def _append(
        self, id: str, entry: JournalEntry, rule: Callable[[Question, JournalEntry], JournalEntry]
    ) -> builtins.list[Forecast]:
        id = values.name(id, "The id")
        with opened(self.path, "write") as store, store.decoding():
            question = require(store, id)
            entry = rule(question, entry._replace(id=id, recorded=store.clock()))
            return _appended(store, question, entry).standing()


def _appended(store: JournalStore, question: Question, entry: JournalEntry) -> Question:
    question.take(store.append([entry]).entries, entry)
    return question


def _new_id(store: JournalStore) -> str:
    """A short unused id. It is random, so that a slip of the finger names no other question."""
    length = 4
    while True:
        id = "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(length))
        if find(store, id) is None:
            return id
        length += 1


def _whose(question: Question) -> str:
    """The forecaster of an update that names none."""
    names = question.forecasters()
    if len(names) == 1:
        return names[0]
    if question.by(DEFAULT_FORECASTER):
        return DEFAULT_FORECASTER
    rules.check_open(question)
    raise InputError(
        f"The question {quoted(question.id)} has forecasts by {listed(map(quoted, names))}. "
        "Say whose this is with --forecaster.",
        code="whose_forecast",
        option="forecaster",
    )


def _checked(
    check: Callable[[object, str], str], value: object, option: str, what: str = ""
) -> str:
    with values.about(option):
        return check(value, what or f"--{option}")


def _wanted(
    state: State | None, search: str | None, forecaster: str | None, tags: Tags
) -> finding.Filter:
    if state not in (None, *get_args(State)):
        message = f'{quoted(state)} is no state. Give "open", "overdue" or "resolved".'
        raise InputError(message, code="bad_value", option="state")
    name = _checked(values.name, forecaster, "forecaster")
    return finding.Filter(state, (search or "").strip(), name, values.tag_values(tags))


def _forecast(
    prob: Prob,
    forecaster: str | None,
    model: str | None,
    data_as_of: When,
    note: str | None,
    date_order: str | None,
) -> JournalEntry:
    numbers, categories = values.probability(prob)
    return JournalEntry(
        FORECAST,
        recorded="",
        forecaster=_checked(values.name, forecaster, "forecaster"),
        prob=numbers,
        categories=categories,
        model=_checked(values.name, model, "model"),
        data_as_of=times.parse(data_as_of, "data_as_of", date_order),
        note=_checked(values.text, note, "note"),
    )


def _plan(number: int, entry: JournalEntry) -> SealedPlan:
    digest = sha256(entry.note.encode()).hexdigest()
    return SealedPlan(number, entry.recorded, entry.question, entry.note, digest)
