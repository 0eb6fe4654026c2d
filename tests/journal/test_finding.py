"""Lists and searches come from the index, which must agree with the entries."""

import random
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from polars import DataFrame

from brierly import InputError, Journal, progress
from brierly.journal import finding, store
from tests.journal.test_verify import FIXTURES, FORMAT_1_HEAD, run


def ids(forecasts):
    return [one.id for one in forecasts]


def version(journal):
    with closing(sqlite3.connect(journal.path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("ship", ["a"]),
        ("SHIPPING march", ["a"]),
        ("muller", ["b"]),
        ("lond", ["b"]),
        ("雨", ["match-7"]),
        ("match-7", ["match-7"]),
        ("health", ["a"]),
        ("ann", ["b"]),
        ("ship rain", []),
        ('" OR * NEAR( text: \x00\ud800', []),
        ("?", []),
        ("open", []),
    ],
)
def test_search(journal, search, found):
    journal.add("Ships by March?", 0.5, id="a", tags="health")
    journal.add("Müller moves to London?", 0.5, id="b", forecaster="Ann")
    journal.add("明日は雨ですか", 0.5, id="match-7")
    assert ids(journal.list(search=search)) == found
    assert journal.count(search=search) == len(found)


@pytest.mark.parametrize("few", [0, 5_000])
def test_every_list_is_the_whole_list_filtered(journal, clock, monkeypatch, few):
    monkeypatch.setattr(finding, "_FEW", few)
    monkeypatch.setattr(finding, "MOST_MATCHES", few)
    rng = random.Random(few)
    journal.add("First?", 0.5, due="2024-01-02")
    for _ in range(120):
        clock.now += timedelta(hours=5)
        id, who = f"q{rng.randrange(25)}", rng.choice(["A", "B", "b", "Ç"])
        due = rng.choice([None, clock.now + timedelta(2), clock.now.date() + timedelta(9)])
        tags = {"size": rng.choice(["big", "Small", ""])}
        word = rng.choice(["Rain?", "Snow?"])
        try:
            match rng.randrange(6):
                case 0 | 1 | 2 if journal.history(id):
                    journal.update(id, rng.random(), forecaster=who)
                case 0 | 1 | 2:
                    journal.add(word, 0.5, id=id, forecaster=who, due=due, tags=tags)
                case 3 | 4:
                    journal.correct(id, question=word, due=due, tags=tags, reason="Simulated")
                case 5:
                    journal.resolve(id, rng.choice(["yes", "void"]))
        except InputError as error:
            assert error.code in (
                "unknown_question",
                "question_closed",
                "details_final",
                "already_resolved",
            )
    whole = journal.list()
    assert {one.state for one in whole} == {"open", "overdue", "resolved"}
    assert sorted(one.entry for one in whole) == sorted(
        journal.frame().unique(["id", "forecaster"], keep="last")["entry"]
    )
    filters = [
        ({}, lambda one: True),
        ({"search": "snow"}, lambda one: one.question == "Snow?"),
        ({"forecaster": "ç"}, lambda one: one.forecaster == "Ç"),
        ({"tags": "size=small"}, lambda one: one.tags.get("size") == "Small"),
    ]
    for state, states in {
        None: (),
        "open": ("open", "overdue"),
        "overdue": (),
        "resolved": (),
    }.items():
        for given, keeps in filters:
            wanted = [one for one in whole if keeps(one)]
            wanted = [one for one in wanted if state in (None, one.state) or one.state in states]
            assert journal.list(state, **given) == wanted
            assert journal.count(state, **given) == len(wanted)
            for offset, limit in [(0, 0), (1, 3), (4, None), (len(wanted), 2), (99, 1)]:
                part = {"offset": offset, "limit": limit, **given}
                assert journal.list(state, **part) == wanted[offset:][:limit]
                assert (
                    journal.list(state, **part, newest_first=True) == wanted[::-1][offset:][:limit]
                )
    assert journal.verify().ok  # Which builds the index afresh, and compares.


def test_format_1_is_read_as_it_is_and_migrated_by_a_write(journal):
    shutil.copy(FIXTURES / "format1.db", journal.path)
    before, listed = journal.path.read_bytes(), journal.list()
    assert ids(listed) == ["ship", "match", "rain"]
    assert ids(journal.list(search="rain")) == ["rain"]
    entries = journal.to_dict()["entries"]
    with pytest.raises(InputError):
        journal.resolve("ship", "yes")
    assert journal.path.read_bytes() == before
    journal.add("New?", 0.5)
    assert (version(journal), journal.list()[:3]) == (2, listed)
    assert journal.to_dict()["entries"][:8] == entries
    assert journal.verify(FORMAT_1_HEAD).published_entry == 8


def test_a_long_journal_is_indexed_once_when_it_is_first_listed(journal, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "_SHORT", 5)
    shutil.copy(FIXTURES / "format1.db", journal.path)
    assert (journal.count(), version(journal)) == (3, 2)
    journal.record(DataFrame({"id": [f"n{at}" for at in range(9)], "prob": 0.5}))
    journal.resolve("match", "H")
    assert journal.verify(FORMAT_1_HEAD).ok
    assert (journal.count("open"), journal.count("resolved")) == (9, 3)
    before = journal.path.read_bytes()
    assert ids(journal.list(search="n7")) == ["n7"]
    assert journal.path.read_bytes() == before
    assert journal.verify(FORMAT_1_HEAD).ok
    journal.export(tmp_path / "export.csv")
    (copy := Journal(tmp_path / "copy.db")).restore(tmp_path / "export.csv")
    assert copy.list() == journal.list()


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM questions WHERE entry = 2",
        "UPDATE questions SET resolved = 0",
        "UPDATE counts SET forecasts = forecasts + 1",
        "INSERT INTO words (words) VALUES ('delete-all')",
        "UPDATE indexed SET entries = 99",
        "UPDATE indexed SET entries = 3",
        "DELETE FROM indexed",
    ],
)
def test_verify_finds_a_changed_index(filled, script):
    run(filled, script)
    assert not filled.verify().ok


def test_a_long_read_lets_writers_in_and_sees_the_journal_as_it_began(journal, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0)
    journal.record(DataFrame({"id": range(1_200), "prob": 0.5}))
    with progress.reported_to(lambda *step: journal.add("Meanwhile?", 0.5)):
        assert journal.frame().height == 1_200
    assert journal.count() == 1_203
