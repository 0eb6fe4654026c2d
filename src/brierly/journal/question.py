"""Where one question stands, from the entries that name it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from brierly.errors import InputError, quoted
from brierly.journal import times
from brierly.journal.entry import CORRECTION, FORECAST, Entry
from brierly.journal.records import Forecast, State
from brierly.journal.store import Store


@dataclass
class Question:
    id: str
    text: str = ""
    due: str = ""
    categories: str = ""
    outcome: str = ""
    resolution: Entry | None = None
    tags: dict[str, str] = field(default_factory=dict)
    tags_by_entry: dict[int, dict[str, str]] = field(default_factory=dict)
    # Each forecaster's forecasts, as (issued, entry number, entry).
    forecasts: dict[str, list[tuple[str, int, Entry]]] = field(default_factory=dict)

    def take(self, number: int, entry: Entry) -> None:
        self.text = entry.question or self.text
        self.due = entry.due or self.due
        self.outcome = entry.outcome or self.outcome
        tags = json.loads(entry.tags) if entry.tags else {}
        self.tags |= tags
        if entry.kind == FORECAST:
            self.tags_by_entry[number] = dict(self.tags)
            self.categories = self.categories or entry.categories
            issued = min(entry.time or entry.recorded, entry.recorded)
            self.forecasts.setdefault(entry.forecaster, []).append((issued, number, entry))
        elif entry.kind == CORRECTION:
            for earlier in self.tags_by_entry.values():
                earlier.update(tags)
        else:
            self.resolution = entry

    def state(self) -> State:
        if self.outcome:
            return "resolved"
        overdue = self.due and times.last_moment(self.due) < times.stamp(times.now())
        return "overdue" if overdue else "open"

    def last_issued(self) -> str:
        return max(max(made)[0] for made in self.forecasts.values())

    def latest(self, forecaster: str) -> Forecast:
        return self._forecast(*max(self.forecasts[forecaster]))

    def standing(self) -> list[Forecast]:
        return [self.latest(forecaster) for forecaster in self.forecasts]

    def history(self) -> list[Forecast]:
        return [self._forecast(*one) for one in sorted(chain(*self.forecasts.values()))]

    def _forecast(self, issued: str, number: int, entry: Entry) -> Forecast:
        numbers = [float(part) for part in entry.prob.split(",")]
        labels = json.loads(entry.categories) if entry.categories else None
        resolution = self.resolution
        return Forecast(
            id=self.id,
            question=self.text or self.id,
            prob=dict(zip(labels, numbers, strict=True)) if labels else numbers[0],
            issued=issued,
            due=self.due or None,
            outcome=self.outcome or None,
            forecaster=entry.forecaster,
            state=self.state(),
            resolved=(resolution.time or resolution.recorded) if resolution else None,
            first_outcome=resolution.outcome if resolution else None,
            updates=len(self.forecasts[entry.forecaster]) - 1,
            claimed=bool(entry.claimed),
            tags=self.tags_by_entry[number],
            model=entry.model or None,
            data_as_of=entry.data_as_of or None,
            note=entry.note or None,
            entry=number,
        )


def gather(entries: Iterable[tuple[int, Entry]]) -> dict[str, Question]:
    questions: dict[str, Question] = {}
    for number, entry in entries:
        if entry.id not in questions:
            questions[entry.id] = Question(entry.id)
        questions[entry.id].take(number, entry)
    return questions


def find(store: Store, id: str) -> Question | None:
    return gather(store.entries("id = ?", id)).get(id) if id else None


def require(store: Store, id: str) -> Question:
    question = find(store, id)
    if question is None:
        raise InputError(f"No question has the id {quoted(id)}. See `brierly journal list`.")
    return question
