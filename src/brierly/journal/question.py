"""Where one question stands, from the entries that name it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from brierly.errors import InputError, quoted
from brierly.journal import times
from brierly.journal.entry import CORRECTION, FORECAST, RESOLUTION, JournalEntry, folded
from brierly.journal.records import Forecast, State
from brierly.journal.store import JournalStore

# A forecast in its forecaster's history: when it was issued, its entry's number, and the entry.
Issued = tuple[str, int, JournalEntry]


@dataclass(slots=True)
class Question:
    """`forecasts` is by folded name. `timed` is when the journal last timed a forecast itself."""

    id: str
    text: str = ""
    due: str = ""
    categories: str = ""
    outcome: str = ""
    timed: str = ""
    resolution: JournalEntry | None = None
    entries: list[tuple[int, JournalEntry]] = field(default_factory=list)
    forecasts: dict[str, list[Issued]] = field(default_factory=dict)

    def take(self, number: int, entry: JournalEntry) -> None:
        self.entries.append((number, entry))
        self.text = entry.question or self.text
        self.due = entry.due or self.due
        self.outcome = entry.outcome or self.outcome
        if entry.kind == FORECAST:
            self.categories = self.categories or entry.categories
            self.timed = self.timed if entry.claimed else entry.recorded
            issued = issue_time(entry), number, entry
            self.forecasts.setdefault(folded(entry.forecaster), []).append(issued)
        elif entry.kind == RESOLUTION:
            self.resolution = entry

    def tags(self) -> dict[str, str]:
        """The last value of each."""
        return self._tags([self.entries[-1][0]])[0]

    def _tags(self, numbers: Sequence[int]) -> list[dict[str, str]]:
        """An entry has its own tags, or else its question's; a later correction overrides both."""
        wanted, current = set(numbers), dict[str, str]()
        found: dict[int, dict[str, str]] = {}
        for number, entry in self.entries:
            if entry.tags:
                current = current | (given := _decoded(entry.tags))
                if entry.kind == CORRECTION:
                    found = {earlier: tags | given for earlier, tags in found.items()}
            if number in wanted:
                found[number] = current
        # A correction removes a tag by giving it no value.
        return [{name: value for name, value in found[at].items() if value} for at in numbers]

    def state(self) -> State:
        if self.outcome:
            return "resolved"
        overdue = self.due and times.last_moment(self.due) < times.stamp(times.now())
        return "overdue" if overdue else "open"

    def by(self, forecaster: str) -> list[Issued]:
        return self.forecasts.get(folded(forecaster), [])

    def forecasters(self) -> list[str]:
        return [made[0][2].forecaster for made in self.forecasts.values()]

    def latest(self, forecaster: str) -> Forecast:
        return self.described([max(self.by(forecaster))])[0]

    def standing(self) -> list[Forecast]:
        return self.described([max(made) for made in self.forecasts.values()])

    def history(self) -> list[Forecast]:
        return self.described(sorted(chain(*self.forecasts.values())))

    def described(self, issued: Sequence[Issued]) -> list[Forecast]:
        tags, state = self._tags([number for _, number, _ in issued]), self.state()
        return [self._forecast(*one, own, state) for one, own in zip(issued, tags, strict=True)]

    def _forecast(
        self, issued: str, number: int, entry: JournalEntry, tags: dict[str, str], state: State
    ) -> Forecast:
        resolution, made = self.resolution, self.by(entry.forecaster)
        return Forecast(
            id=self.id,
            question=self.text or self.id,
            prob=probability_of(entry),
            issued=issued,
            due=self.due or None,
            outcome=self.outcome or None,
            forecaster=made[0][2].forecaster,
            state=state,
            resolved=(resolution.time or resolution.recorded) if resolution else None,
            first_outcome=resolution.outcome if resolution else None,
            updates=len(made) - 1,
            claimed=bool(entry.claimed),
            tags=tags,
            model=entry.model or None,
            data_as_of=entry.data_as_of or None,
            note=entry.note or None,
            entry=number,
        )


def issue_time(entry: JournalEntry) -> str:
    return min(entry.time or entry.recorded, entry.recorded)


def probability_of(entry: JournalEntry) -> float | dict[str, float]:
    numbers = [float(part) for part in entry.prob.split(",")]
    if not entry.categories:
        return numbers[0]
    return dict(zip(json.loads(entry.categories), numbers, strict=True))


@lru_cache(1024)
def _decoded(tags: str) -> dict[str, str]:
    return dict(json.loads(tags))


def gather(entries: Iterable[tuple[int, JournalEntry]]) -> dict[str, Question]:
    questions: dict[str, Question] = {}
    for number, entry in entries:
        if entry.id not in questions:
            questions[entry.id] = Question(entry.id)
        questions[entry.id].take(number, entry)
    return questions


def find(store: JournalStore, id: str) -> Question | None:
    return gather(store.entries("id = ?", id)).get(id) if id else None


def require(store: JournalStore, id: str) -> Question:
    question = find(store, id)
    if question is None:
        raise unknown(id)
    return question


def unknown(id: str) -> InputError:
    return InputError(
        f"No question has the id {quoted(id)}. Check the id, or record its forecast first.",
        code="unknown_question",
        option="id",
    )
