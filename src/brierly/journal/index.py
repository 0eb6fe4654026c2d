"""The index, which lets a list or a search read only what it shows.

All of it follows from the entries, up to the one that `indexed` names. Scores never read it.
"""

import json
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from brierly.journal.entry import CORRECTION, FORECAST, RESOLUTION, SEPARATOR, VOID, folded
from brierly.journal.times import DATE_LENGTH, END_OF_DAY

SCHEMA = (
    "CREATE TABLE indexed (entries INTEGER NOT NULL)",
    "CREATE TABLE questions (entry INTEGER PRIMARY KEY, forecasters INTEGER NOT NULL, "
    "resolved INTEGER NOT NULL, deadline TEXT NOT NULL)",
    "CREATE INDEX questions_by_state ON questions (resolved, deadline)",
    "CREATE TABLE counts (field TEXT, key TEXT, value TEXT, questions INTEGER, forecasts INTEGER, "
    "PRIMARY KEY (field, key, value)) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, "
    "tokenize='porter unicode61 remove_diacritics 2')",
)
# The fields of `counts`. A tag's values are under TAG and its name.
STATE, DUE_DAY, FORECASTER, TAG, HAS = "state", "due", "forecaster", "tag:", "has"
NEVER = "never"  # The deadline of a question with no due date. It sorts after every time.

# Thai, kana and Han are written without spaces, so each character counts as a word.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
# One row for each question that has an entry after :after, as it stood at entry :until.
# The index hands a question's entries to group_concat in their order.
_SUMMARISE = f"""
INSERT INTO summaries
SELECT first, coalesce(resolved, 0),
    coalesce((SELECT due || iif(length(due) = {DATE_LENGTH}, '{END_OF_DAY}', '')
              FROM entries WHERE entry = dated), '{NEVER}'),
    id || coalesce((SELECT ' ' || question FROM entries WHERE entry = worded), ''),
    json_array(resolved IS NOT NULL, scored, has_categories, has_model, forecasters, tags)
FROM (
    SELECT id, min(entry) AS first,
        max(entry) FILTER (WHERE due != '') AS dated,
        max(entry) FILTER (WHERE question != '') AS worded,
        max(entry) FILTER (WHERE kind = '{RESOLUTION}') AS resolved,
        max(outcome NOT IN ('', '{VOID}')) AS scored,
        max(categories != '') AS has_categories,
        max(model != '') AS has_model,
        group_concat(forecaster, '{SEPARATOR}') FILTER (WHERE kind = '{FORECAST}') AS forecasters,
        group_concat((kind = '{CORRECTION}') || tags, '{SEPARATOR}')
            FILTER (WHERE tags != '') AS tags
    FROM entries INDEXED BY entries_by_id
    WHERE entry <= :until AND id != '' AND {{touched}}
    GROUP BY id
)"""
_TOUCHED = "id IN (SELECT id FROM entries WHERE entry > :after)"
_SCRATCH = {
    "summaries": "(entry INTEGER PRIMARY KEY, resolved, deadline, wording, traits)",
    "decoded": "(traits PRIMARY KEY, forecasters, terms) WITHOUT ROWID",
}
_SUMMARIES = "FROM summaries CROSS JOIN decoded USING (traits) ORDER BY entry"
# Questions' counts and forecasts' counts, by field and value.
_Counts = tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]


class _Traits(NamedTuple):
    """What a question is counted under, as (field, value), and the words that find it by those."""

    forecasters: int
    facets: list[tuple[str, str]]
    terms: str


def spaced(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_UNSPACED, r" \g<0> ", unicodedata.normalize("NFC", text))


@lru_cache(4096)
def term(field: str, value: str) -> str:
    """One word for a field's value. It starts with a private character, so no search finds it."""
    digest = blake2b(f"{field}{SEPARATOR}{folded(value)}".encode(), digest_size=6).hexdigest()
    return f"\ue000{digest}0"  # The last digit keeps the stemmer off it.


def create(connection: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        connection.execute(statement)
    connection.execute("INSERT INTO indexed VALUES (0)")


def length(connection: sqlite3.Connection) -> int:
    """How many entries it covers."""
    ((entries,),) = connection.execute("SELECT entries FROM indexed")
    return int(entries)


def drop(connection: sqlite3.Connection) -> None:
    for table in ("indexed", "questions", "counts", "words"):
        connection.execute(f"DROP TABLE {table}")


def extend(connection: sqlite3.Connection, until: int) -> None:
    """Take in the entries up to number `until`: their questions leave, and enter anew."""
    if (after := length(connection)) >= until:
        return
    run, counts = connection.execute, (Counter[tuple[str, str]](), Counter[tuple[str, str]]())
    for table, columns in _SCRATCH.items():
        run(f"CREATE TEMP TABLE {table} {columns}")
    text = f"entry, wording || terms {_SUMMARIES}"
    if after:
        _summarise(connection, after, after, counts, -1)
        run(f"INSERT INTO words (words, rowid, text) SELECT 'delete', {text}")
    _summarise(connection, after, until, counts, 1)
    run(f"INSERT INTO words (rowid, text) SELECT {text}")
    run(f"REPLACE INTO questions SELECT entry, forecasters, resolved, deadline {_SUMMARIES}")
    run("UPDATE indexed SET entries = ?", (until,))
    _add_counts(connection, counts)
    for table in _SCRATCH:
        run(f"DROP TABLE {table}")


def _summarise(
    connection: sqlite3.Connection, after: int, until: int, counts: _Counts, sign: int
) -> None:
    """Fill the scratch tables, and count their questions in or out.

    SQLite calls no function of ours: it would take Ctrl+C within one for an error of its own.
    """
    run, (questions, forecasts) = connection.execute, counts
    for table in _SCRATCH:
        run(f"DELETE FROM {table}")
    run(_SUMMARISE.format(touched=_TOUCHED if after else 1), {"after": after, "until": until})
    beyond_ascii = "length(wording) != length(CAST(wording AS BLOB))"
    connection.executemany(
        "UPDATE summaries SET wording = ? WHERE entry = ?",
        (
            (spaced(wording), entry)
            for entry, wording in run(f"SELECT entry, wording FROM summaries WHERE {beyond_ascii}")
        ),
    )
    day = f"iif(resolved, '', substr(deadline, 1, {DATE_LENGTH}))"
    alike = run(f"SELECT traits, {day}, count(*) FROM summaries GROUP BY 1, 2 ORDER BY 1")
    for text, by_day in groupby(alike, itemgetter(0)):
        found = _traits(text)
        run("INSERT INTO decoded VALUES (?, ?, ?)", (text, found.forecasters, found.terms))
        for _, due, count in by_day:
            for facet in [*found.facets, (DUE_DAY, due)] if due else found.facets:
                questions[facet] += sign * count
                forecasts[facet] += sign * count * found.forecasters


def _add_counts(connection: sqlite3.Connection, counts: _Counts) -> None:
    questions, forecasts = counts
    changes = [
        (field, folded(value), value, count, forecasts[field, value])
        for (field, value), count in questions.items()
        if count or forecasts[field, value]
    ]
    connection.executemany(
        "INSERT INTO counts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (field, key, value) "
        "DO UPDATE SET questions = questions + ?4, forecasts = forecasts + ?5",
        changes,
    )
    connection.executemany(
        "DELETE FROM counts WHERE (field, key, value) = (?, ?, ?) AND questions = 0",
        [change[:3] for change in changes if change[3] < 0],
    )


def _traits(text: str) -> _Traits:
    resolved, scored, has_categories, has_model, names, tagged = json.loads(text)
    forecasters = {folded(name): name for name in reversed((names or "").split(SEPARATOR))}
    tags: dict[str, dict[str, None]] = {}
    for given in tagged.split(SEPARATOR) if tagged else ():
        for name, value in json.loads(given[1:]).items():
            is_correction = given[0] == "1"
            kept = {} if is_correction else tags.get(name, {})
            tags[name] = kept | {value: None} if value else kept
    found = [(FORECASTER, name) for name in forecasters.values()]
    found += [(TAG + name, value) for name, values in tags.items() for value in values]
    named = [name for name, values in tags.items() if values]
    words = spaced(" ".join([*named, *(value for _, value in found)]))
    found.append((STATE, "resolved" if resolved else "open"))
    terms = " ".join(["", words, *(term(*facet) for facet in found)])
    has = {
        "outcome": scored,
        "model": has_model,
        "categories": has_categories,
        "yes/no": not has_categories,
    }
    found += [(TAG, name) for name in named] + [(HAS, what) for what in has if has[what]]
    return _Traits(len(forecasters), found, terms)


def contents(connection: sqlite3.Connection) -> Iterator[Any]:
    """Every row, in an order that does not depend on how the index was built up."""
    connection.execute("INSERT INTO words (words) VALUES ('integrity-check')")
    connection.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, instance)")
    yield from connection.execute("SELECT * FROM questions ORDER BY entry")
    yield from connection.execute("SELECT * FROM counts ORDER BY field, key, value")
    yield from connection.execute("SELECT term, group_concat(doc) FROM terms GROUP BY term")
    connection.execute("DROP TABLE terms")
