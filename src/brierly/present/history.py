"""Everything that happened to a question, in words."""

import json

from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.journal.entry import FORECAST, RESOLUTION, VOID, JournalEntry
from brierly.journal.question import Question, probability_of
from brierly.present import journal as words


@frozen
class HistoryLine:
    when: str
    who: str
    what: str
    note: str


def events(question: Question, skip: int, most: int) -> list[HistoryLine]:
    """The newest first, in the order in which the journal saw them."""
    end = max(len(question.entries) - skip, 0)
    before, found = Question(question.id), []
    for at, (number, entry) in enumerate(question.entries[:end]):
        if at >= end - most:
            what = " ".join([*_action(before, entry), *_details(before, entry)])
            found.append(
                HistoryLine(words.when(entry.recorded), entry.forecaster, what, entry.note)
            )
        before.take(number, entry)
    return found[::-1]


def _action(before: Question, entry: JournalEntry) -> list[str]:
    dated = f", as of {words.when(entry.time)}" if entry.time else ""
    if entry.kind == FORECAST:
        verb = "Updated to" if before.by(entry.forecaster) else "Forecast"
        return [f"{verb} {words.chance(probability_of(entry))}{dated}."]
    if entry.kind == RESOLUTION:
        return [f"{'Annulled' if entry.outcome == VOID else f'Resolved: {entry.outcome}'}{dated}."]
    return [f"Outcome corrected from {before.outcome} to {entry.outcome}."] if entry.outcome else []


def _details(before: Question, entry: JournalEntry) -> list[str]:
    if not before.entries:
        return []
    said = []
    if entry.question not in ("", before.text):
        said.append(f"Reworded; it was {quoted(before.text or before.id, 500)}.")
    if entry.due not in ("", before.due):
        was = f"; it was {words.when(before.due)}" if before.due else ""
        said.append(f"Due {words.when(entry.due)}{was}.")
    if entry.tags and entry.kind != FORECAST:
        tags = json.loads(entry.tags)
        if given := words.tags({name: value for name, value in tags.items() if value}):
            said.append(f"Tagged {', '.join(given)}.")
        if removed := [name for name, value in tags.items() if not value]:
            said.append(f"No longer tagged {', '.join(removed)}.")
    return said
