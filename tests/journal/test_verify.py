import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from brierly.journal import Journal
from brierly.journal.entry import COLUMNS

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1_HEAD = "361ce27bcf137faa6855e2c321d0d10e24900a0a3024b0070d05baec97a0d1dc"


def run(journal, script):
    with closing(sqlite3.connect(journal.path)) as connection:
        connection.executescript(script)


@pytest.fixture
def old(journal):
    shutil.copy(FIXTURES / "format1.db", journal.path)
    return journal


def test_format_1_still_opens(old, tmp_path):
    assert old.verify(FORMAT_1_HEAD).published_entry == 8
    assert old.frame().select("id", "prob", "outcome").rows() == [
        ("ship", 0.7, "no"),
        ("ship", 1e-7, "no"),
        ("match", None, None),
        ("rain", 0.2, "void"),
    ]
    old.resolve("match", "d")
    assert old.verify(FORMAT_1_HEAD).ok
    assert Journal(tmp_path / "new.db").restore(FIXTURES / "format1.csv").head == FORMAT_1_HEAD


def test_the_chain_is_as_documented(filled):
    digest = "0" * 64
    with closing(sqlite3.connect(filled.path)) as connection:
        for *fields, _ in connection.execute("SELECT * FROM entries ORDER BY entry"):
            digest = hashlib.sha256("\x1f".join([digest, *map(str, fields)]).encode()).hexdigest()
    assert filled.verify().head == digest


@pytest.mark.parametrize("column", COLUMNS[1:])
def test_any_edit_is_found(old, column):
    run(old, f"UPDATE entries SET {column} = {column} || '1' WHERE entry = 2")
    result = old.verify()
    assert (result.ok, result.entries) == (False, 1)
    assert "Entry 2" in result.problem


@pytest.mark.parametrize(
    "script",
    [
        *(f"DELETE FROM entries WHERE entry = {number}" for number in (1, 4, 8)),
        "DELETE FROM entries",
        "UPDATE entries SET entry = 9 WHERE entry = 8",
        "UPDATE entries SET entry = entry - 5 WHERE entry = 1",
        "UPDATE entries SET entry = -entry WHERE entry IN (2, 3);"
        "UPDATE entries SET entry = 5 + entry WHERE entry < 0",
        "UPDATE entries SET prob = CAST(prob AS BLOB)",
        "UPDATE entries SET note = CAST(x'ff' AS TEXT)",
        "UPDATE head SET entries = 7",
        "UPDATE head SET digest = 'x'",
        "DELETE FROM head",
        "DROP TABLE entries",
        "CREATE TRIGGER quiet BEFORE INSERT ON entries BEGIN SELECT RAISE(IGNORE); END",
    ],
)
def test_other_changes_are_found(old, script):
    run(old, script)
    assert not old.verify().ok


def test_a_cut_file_does_not_verify(old):
    old.path.write_bytes(old.path.read_bytes()[:6000])
    assert not old.verify().ok


def test_a_later_write_does_not_cover_a_removal(old):
    run(old, "DELETE FROM entries WHERE entry = 8")
    old.add("Q?", 0.5)
    assert "Entry 8 was removed" in old.verify().problem


def test_only_a_published_head_finds_a_careful_removal(old, refused):
    run(
        old,
        "DELETE FROM entries WHERE entry = 8;"
        "UPDATE head SET entries = 7, digest = (SELECT digest FROM entries WHERE entry = 7)",
    )
    assert old.verify().ok
    assert not old.verify(FORMAT_1_HEAD).ok
    refused("64 characters", old.verify, FORMAT_1_HEAD[:8])


def test_unreadable_entries_get_a_message(old, refused):
    run(old, "UPDATE entries SET prob = 'high'")
    refused("damaged", old.list)
    refused("damaged", old.frame)
    refused("damaged", old.resolve, "match", "H")
