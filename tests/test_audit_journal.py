import sqlite3
from contextlib import closing

import polars as pl
import pytest

import brierly
from brierly.plan import Plan
from brierly.verbs.plan import draft_plan


@pytest.fixture
def journal(tmp_path):
    journal = brierly.Journal(tmp_path / "journal.db")
    journal.add("First?", 0.7, id="a")
    journal.add("Second?", 0.2, id="b")
    return journal


def rows_of(result):
    return {one.code: one.rows for one in result.findings}


def test_a_plan_must_be_sealed_before_the_outcomes(journal):
    plan = draft_plan(journal)
    journal.resolve("a", "yes")
    journal.seal(plan.text)
    journal.resolve("b", "no")
    result = brierly.audit(journal, plan=plan)
    assert not result.failed and rows_of(result)["plan_not_sealed"] == (1,)
    assert rows_of(brierly.audit(journal, plan=Plan.of({"bins": 3})))["plan_not_sealed"] == ()


def test_a_sound_journal_passes(journal):
    plan = Plan.of({"bins": 3})
    journal.seal(plan.text)
    journal.resolve("a", "yes")
    checked = {one.name: one.status for one in brierly.audit(journal, plan=plan).worksheet.checked}
    names = ("plan_sealed", "journal_chain", "claimed_times", "corrected_outcome", "late_forecast")
    assert {checked[name] for name in names} == {"passed"}


def test_claimed_times_corrections_and_overlap(journal):
    journal.record(pl.DataFrame({"id": ["c"], "prob": [0.4], "issued": ["2020-01-01"]}))
    journal.resolve("b", "yes")
    journal.correct("b", "no", reason="Misread")
    found = rows_of(brierly.audit(journal, training={"id": ["a"]}))
    wanted = {"training_overlap": (1,), "corrected_outcome": (2,), "claimed_times": (3,)}
    assert {code: found[code] for code in wanted} == wanted


def test_an_altered_journal_fails(journal):
    journal.resolve("a", "yes")
    with closing(sqlite3.connect(journal.path)) as store, store:
        for (name,) in store.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            store.execute(f"DROP TRIGGER {name}")
        store.execute("UPDATE entries SET prob = '0.9' WHERE prob = '0.7'")
    result = brierly.audit(journal)
    assert result.failed and result.findings[0].code == "journal_altered"
