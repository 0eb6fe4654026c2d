import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

from brierly.journal import Journal, is_journal, times


@pytest.mark.parametrize(
    ("typed", "prob"),
    [
        (0.7, 0.7),
        ("70.1 %", 0.701),
        ("0,7", 0.7),
        (1, 1.0),
        ("1e-20", 1e-20),
        ("H=50%, D=0.3, A=0.2", {"H": 0.5, "D": 0.3, "A": 0.2}),
        ("<=2=0.33,>2=0.66", {"<=2": 0.33, ">2": 0.66}),
        ({"a, b": 0.5, "c": "50%"}, {"a, b": 0.5, "c": 0.5}),
    ],
)
def test_probabilities_are_kept_as_typed(journal, typed, prob):
    assert journal.add("Q?", typed).prob == prob
    assert journal.list()[0].prob == prob


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (70, "write 70% or 0.7"),
        *[(bad, "not a probability") for bad in (-0.1, "140%", "nan", "sNaN", "1e9999999", True)],
        ("a=0.9,b=0.6", "add up to 1.5"),
        ("a=0.5,A=0.5", "name of their own"),
        ("a=0.5,void=0.5", "name of their own"),
        ({"a": 1}, "needs 2"),
    ],
)
def test_bad_probabilities_create_nothing(journal, refused, typed, message):
    refused(message, journal.add, "Q?", typed)


def test_refusals_leave_the_file_unchanged(filled, refused):
    refused("No question has the id", filled.resolve, "nope", "yes")
    refused("No question has the id", filled.update, "", 0.5)
    refused("already resolved", filled.resolve, "ship", "yes")
    refused("already resolved", filled.void, "ship")
    refused("no more forecasts", filled.update, "ship", 0.5)
    refused("no more forecasts", filled.add, "Rain?", 0.5, id="rain", forecaster="other")
    refused("is taken", filled.add, "Other?", 0.5, id="match")
    refused("for each of", filled.update, "match", 0.5)
    refused('Give "H", "D", "A" or "void"', filled.resolve, "match", "yes")
    refused("not text", filled.add, "a\x1fb", 0.5)
    refused("Shorten", filled.add, "Q?", 0.5, id="x" * 501)
    refused("own columns", filled.add, "Q?", 0.5, tags="Outcome=1")
    refused("future", filled.resolve, "match", "H", at="2999-01-01")


def test_no_correction_hides_a_loss(filled, refused):
    refused("take its score out", filled.correct, "ship", "void", reason="r")
    refused("final", filled.correct, "ship", tags={"topic": "other"}, reason="r")
    refused("final", filled.correct, "ship", due="2001-01-01", reason="r")
    refused("needs a --reason", filled.correct, "ship", "yes", reason=" ")
    refused("no outcome yet", filled.correct, "match", "H", reason="r")
    refused("not after the last forecast", filled.resolve, "match", "H", at="2001-01-01")
    ship = filled.list("resolved")[0]
    assert (ship.outcome, ship.first_outcome, ship.prob, ship.updates) == ("no", "yes", 1e-7, 1)


def test_states(journal):
    journal.add("Past?", 0.5, id="past", due=date(2001, 1, 1))
    journal.add("Today?", 0.5, id="today", due=times.now().date())
    journal.add("Done?", 0.5, id="done", due="2001-01-01")
    journal.resolve("done", True)
    ids = {state: [f.id for f in journal.list(state)] for state in ("open", "overdue", "resolved")}
    assert ids == {"open": ["past", "today"], "overdue": ["past"], "resolved": ["done"]}
    journal.correct("past", due="2999-01-01", reason="Postponed")
    assert journal.list("overdue") == []


def test_several_forecasters(journal, refused):
    journal.add("Q?", 0.1, id="q", forecaster="a")
    assert journal.update("q", 0.2).forecaster == "a"
    journal.add("Q?", 0.9, id="q", forecaster="b")
    refused("--forecaster", journal.update, "q", 0.5)
    assert [(f.forecaster, f.prob) for f in journal.resolve("q", "Y")] == [("a", 0.2), ("b", 0.9)]


def test_dates_in_other_spellings(journal, refused):
    assert journal.add("Q?", 0.5, due="2030-01-31T10:00+02:00").due == "2030-01-31T08:00:00.000000Z"
    assert journal.add("Q?", 0.5, due="31 Jan 2030").due == "2030-01-31"
    assert journal.add("Q?", 0.5, due="01/02/2030", date_order="dmy").due == "2030-02-01"
    refused("--date-order", journal.add, "Q?", 0.5, due="01/02/2030")
    refused("--due", journal.add, "Q?", 0.5, due="soon")


def test_times_increase_when_the_clock_goes_back(journal, monkeypatch):
    first = journal.add("Q?", 0.5, id="q")
    monkeypatch.setattr(times, "now", lambda: datetime(2001, 1, 1, tzinfo=UTC))
    second = journal.update("q", 0.6)
    assert first.issued < second.issued < journal.resolve("q", "no")[0].resolved


def test_a_plan_is_sealed_once_and_exactly(filled):
    (plan,) = filled.plans()
    assert plan.text == "# Plan\r\nmetric = 'brier'\r\n\n"
    assert filled.seal(plan.text) == plan
    assert filled.seal(plan.text + " ").entry == 9


def test_the_file_is_private_and_reading_creates_nothing(tmp_path, journal, refused):
    assert journal.list() == []
    for call in (journal.verify, journal.frame, journal.plans):
        refused("no journal at", call)
    refused("no journal at", journal.resolve, "q", "yes")
    assert not list(tmp_path.iterdir())
    nested = Journal(tmp_path / "new" / "a?b#%20.db")
    nested.add("Q?", 0.5)
    assert stat.S_IMODE(nested.path.stat().st_mode) == 0o600
    before = nested.path.read_bytes()
    assert nested.verify().ok and nested.list() and is_journal(nested)
    assert [path.read_bytes() for path in nested.path.parent.iterdir()] == [before]


@pytest.mark.parametrize("content", [b"x", b"p,y\n0.5,1\n" * 100, None])
def test_other_files_are_left_alone(journal, refused, content):
    if content:
        journal.path.write_bytes(content)
    else:
        with closing(sqlite3.connect(journal.path)) as other:
            other.execute("CREATE TABLE things (name)")
    assert not is_journal(journal.path)
    refused("not a brierly journal", journal.add, "Q?", 0.5)
    refused("not a brierly journal", journal.list)
    refused("not a brierly journal", journal.verify)


def test_a_newer_format_is_refused(filled, refused):
    with closing(sqlite3.connect(filled.path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    refused("Upgrade", filled.add, "Q?", 0.5)
    refused("Upgrade", filled.verify)


def test_threads_share_one_journal(journal):
    def work(number):
        journal.add("Q?", 0.5, id=f"q{number}")
        return is_journal(journal.path)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(24)))
    assert (journal.verify().ok, len(journal.list())) == (True, 24)


def test_history_has_every_forecast_on_one_question(filled, tmp_path):
    assert [(one.prob, one.note, one.outcome) for one in filled.history("ship")] == [
        (0.7, "'quoted", "no"),
        (1e-7, "NA", "no"),
    ]
    assert filled.history("unknown") == Journal(tmp_path / "absent.db").history("ship") == []


def test_other_types_are_refused_with_a_remedy(journal, refused, tmp_path):
    refused("takes a plan's text", journal.seal, tmp_path / "plan.toml")
    refused("use import_table", journal.record, {"id": ["a"], "prob": [0.5]})
