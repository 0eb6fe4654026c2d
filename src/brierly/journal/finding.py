"""Lists, searches and counts, from the index."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from brierly.frozen import frozen
from brierly.journal import index, times, values
from brierly.journal.entry import JournalEntry, folded
from brierly.journal.question import Question, gather
from brierly.journal.records import Forecast, State
from brierly.journal.store import JournalStore

# A search in order of due date ranks this many of its newest matches, so that it stays quick.
MOST_MATCHES = 1_000
# Sorting this many questions takes about a millisecond.
_FEW = 5_000
# Each read holds up a writer, so none takes more questions than this.
_CHUNK = 200
_MOST_WORDS = 30
_IN_STATE = {
    None: "1",
    "open": "resolved = 0",
    "overdue": "resolved = 0 AND deadline < :now",
    "resolved": "resolved > 0",
}


class Count(NamedTuple):
    """`forecasts` counts one for each forecaster on each question."""

    questions: int
    forecasts: int


@frozen
class Filter:
    """Which questions are wanted. "open" includes the overdue."""

    state: State | None = None
    search: str = ""
    forecaster: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def narrows(self) -> bool:
        return bool(self.search or self.forecaster or self.tags)


class Hits(NamedTuple):
    """A search as the index takes it and, if they are few, its matches in any state as JSON."""

    match: str
    numbers: str | None


def count(store: JournalStore, wanted: Filter) -> Count:
    if not wanted.narrows:
        return _count_in_state(store, wanted.state)
    query = f"SELECT count(*), total(size) FROM ({_in_order(store, wanted)})"
    questions, forecasts = _run(store, wanted, query).fetchone()
    return Count(questions, int(forecasts))


def forecasts(
    store: JournalStore, wanted: Filter, offset: int, limit: int | None, newest: bool
) -> list[Forecast]:
    """Each forecaster's latest on each question, in the order in which the questions came."""
    query = (
        "SELECT json_group_array(entry), json_group_array(size) "
        f"FROM ({_in_order(store, wanted, newest)} LIMIT :most OFFSET :skipped)"
    )
    # With one forecast a question, the database can do the skipping.
    whole = _count_in_state(store, None)
    skipped = offset if wanted.forecaster or whole.questions == whole.forecasts else 0
    offset -= skipped
    most = -1 if limit is None else offset + limit
    row = _run(store, wanted, query, most=most, skipped=skipped).fetchone()
    numbers, sizes = map(json.loads, row)
    starts = [0, *accumulate(sizes)]
    first = bisect_right(starts, offset) - 1
    last = len(numbers) if limit is None else bisect_right(starts, most - 1)
    found = (
        forecast
        for question in _read(store, numbers[first:last])
        for forecast in _standing(question, wanted)[:: -1 if newest else 1]
    )
    return list(islice(found, offset - starts[first], None))[:limit]


def most_pressing(store: JournalStore, wanted: Filter, offset: int, limit: int) -> list[Question]:
    """Open questions by their due date, and resolved ones from the latest."""
    chosen = f"questions WHERE {_IN_STATE[wanted.state]}"
    if wanted.narrows:
        chosen = f"({_in_order(store, wanted, newest=True)} LIMIT {MOST_MATCHES})"
    order = "resolved DESC" if wanted.state == "resolved" else "deadline, entry"
    query = f"SELECT entry FROM {chosen} ORDER BY {order} LIMIT :limit OFFSET :offset"
    rows = _run(store, wanted, query, limit=limit, offset=offset).fetchall()
    return list(_read(store, [number for (number,) in rows]))


def matches(store: JournalStore, wanted: Filter) -> int:
    """How many questions there are; of a search, at most one more than `MOST_MATCHES`."""
    if not wanted.narrows:
        return _count_in_state(store, wanted.state).questions
    query = f"SELECT count(*) FROM ({_in_order(store, wanted, True)} LIMIT {MOST_MATCHES + 1})"
    return int(_run(store, wanted, query).fetchone()[0])


def names(store: JournalStore, field: str, most: int) -> list[str]:
    """The first forecasters, tags or values of a tag, by the alphabet, each in one spelling."""
    query = "SELECT min(value) FROM counts WHERE field = ? GROUP BY key ORDER BY key LIMIT ?"
    return [value for (value,) in store.connection.execute(query, (field, most))]


def known_spelling(store: JournalStore, forecaster: str) -> str:
    """ "B" and "b" are one person, who keeps the name that the journal has."""
    query = "SELECT min(value) FROM counts WHERE field = ? AND key = ?"
    (known,) = store.connection.execute(query, (index.FORECASTER, folded(forecaster))).fetchone()
    return str(known or forecaster)


def same_question(store: JournalStore, entry: JournalEntry) -> Question | None:
    """The open question that others have asked in the same words, if it is plain which."""
    if not set(map(folded, names(store, index.FORECASTER, 2))) - {folded(entry.forecaster)}:
        return None
    query = (
        "SELECT entry FROM words(:match) CROSS JOIN questions ON entry = words.rowid "
        "WHERE deadline = :deadline OR (deadline >= :now AND :never IN (deadline, :deadline)) "
        f"ORDER BY words.rowid DESC LIMIT {_CHUNK}"
    )
    wording = _phrase(" ".join(entry.question.split()[:_MOST_WORDS]))
    given = {
        "match": f"{wording} {index.term(index.STATE, 'open')}",
        "deadline": times.last_moment(entry.due) or index.NEVER,
        "now": entry.recorded,
        "never": index.NEVER,
    }
    numbers = [number for (number,) in store.connection.execute(query, given)]
    alike = [
        question
        for question in _read(store, numbers)
        if _gist(question.text) == _gist(entry.question)
        and values.category_set(question.categories) == values.category_set(entry.categories)
        and not question.by(entry.forecaster)
    ]
    alike = [one for one in alike if entry.due and one.due == entry.due] or alike
    return alike[0] if len(alike) == 1 else None


def _gist(wording: str) -> list[str]:
    return folded(wording).rstrip("?.! ").split()


def _count_in_state(store: JournalStore, state: State | None) -> Count:
    totals = "SELECT total(questions), total(forecasts) FROM counts WHERE field ="
    if state == "overdue":
        query = (
            f"{totals} '{index.DUE_DAY}' AND key < :today UNION ALL "
            "SELECT count(*), total(forecasters) FROM questions "
            f"WHERE {_IN_STATE[state]} AND deadline >= :today"
        )
    else:
        query = f"{totals} '{index.STATE}' AND key = coalesce(:state, key)"
    parts = _run(store, Filter(state), query).fetchall()
    return Count(*(int(sum(column)) for column in zip(*parts, strict=True)))


def _in_order(store: JournalStore, wanted: Filter, newest: bool = False) -> str:
    """A query for the wanted questions by age, with the `size` of each one's part of a list."""
    size = "1" if wanted.forecaster else "forecasters"
    source, key = "words(:match) CROSS JOIN questions ON entry = words.rowid", "words.rowid"
    if not wanted.narrows and wanted.state is None:
        source, key = "questions", "entry"
    elif wanted.narrows and _hits(store, wanted).numbers is not None:
        source = "json_each(:numbers) AS hit CROSS JOIN questions ON entry = hit.value"
        key = "entry"
    elif not wanted.narrows and _count_in_state(store, wanted.state).questions <= _FEW:
        source, key = "questions INDEXED BY questions_by_state", "entry"
    return (
        f"SELECT entry, resolved, deadline, {size} AS size FROM {source} "
        f"WHERE {_IN_STATE[wanted.state]} ORDER BY {key} {'DESC' if newest else ''}"
    )


def _run(store: JournalStore, wanted: Filter, query: str, **more: int) -> Any:
    now = store.began
    given = {"now": now, "today": now[: times.DATE_LENGTH], "state": wanted.state}
    if wanted.narrows:
        hits = _hits(store, wanted)
        given |= {"match": hits.match, "numbers": hits.numbers}
    if wanted.state:
        state = index.term(index.STATE, "resolved" if wanted.state == "resolved" else "open")
        given["match"] = f"{given.get('match', '')} {state}"
    return store.connection.execute(query, given | more)


def _hits(store: JournalStore, wanted: Filter) -> Hits:
    """Finding few matches among common words is slow, so it is done once for all states."""
    facets = [(index.TAG + name, value) for name, value in wanted.tags.items()]
    if wanted.forecaster:
        facets.append((index.FORECASTER, wanted.forecaster))

    def find(spelled: Callable[[str], str]) -> Hits:
        words = map(spelled, wanted.search.split()[:_MOST_WORDS])
        match = " ".join([*words, *(index.term(*facet) for facet in facets)])
        first = f"SELECT rowid FROM words(?) LIMIT {MOST_MATCHES + 1}"
        query = f"SELECT count(*), json_group_array(rowid) FROM ({first})"
        found, numbers = store.connection.execute(query, (match,)).fetchone()
        return Hits(match, numbers if found <= MOST_MATCHES else None)

    if (key := (wanted.search, *facets)) not in store.searches:
        hits = find(_phrase)
        store.searches[key] = hits if hits.numbers != "[]" else find(partial(_word, store))
    return Hits(*store.searches[key])


def _word(store: JournalStore, word: str) -> str:
    """The whole word, in any of its forms; or, if the journal has no such word, its start."""
    whole = _phrase(word)
    is_known = store.connection.execute("SELECT 1 FROM words(?) LIMIT 1", (whole,)).fetchone()
    return whole if is_known else whole + "*"


def _phrase(text: str) -> str:
    """Users' text, with nothing left in it that the search would take for its own syntax."""
    return '"' + re.sub('["\x00\ud800-\ue000]', " ", index.spaced(text)) + '"'


def _standing(question: Question, wanted: Filter) -> list[Forecast]:
    return [question.latest(wanted.forecaster)] if wanted.forecaster else question.standing()


def _read(store: JournalStore, numbers: Sequence[int]) -> Iterator[Question]:
    """The questions whose first entries these are, in this order."""
    last = store.head().entries
    store.release()
    for start in range(0, len(numbers), _CHUNK):
        chunk = numbers[start : start + _CHUNK]
        found = gather(store.entries_beside(chunk, last)).values()
        by_number = {question.entries[0][0]: question for question in found}
        yield from (by_number[number] for number in chunk)
