from datetime import UTC, datetime

import pytest

from brierly.errors import InputError
from brierly.journal import Journal, times


@pytest.fixture(autouse=True)
def never_the_real_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("BRIERLY_JOURNAL", str(tmp_path / "journal.db"))


@pytest.fixture
def journal():
    return Journal()


@pytest.fixture
def filled(journal):
    """Simulated entries of every kind, with awkward text."""
    journal.seal("# Plan\r\nmetric = 'brier'\r\n\n", name="plan.toml")
    journal.add(
        '=1+1, "née" 雨?\nsecond line',
        "70%",
        id="ship",
        due="2030-03-01",
        tags={"topic": "work"},
        model="-v2",
        data_as_of="2024-01-01T10:00+02:00",
        note="'quoted",
    )
    journal.update("ship", 1e-7, note="NA")
    journal.resolve("ship", "yes")
    journal.correct("ship", "no", reason="Only the beta shipped")
    journal.add("Who wins?", "H=0.5,D=0.3,A=0.2", id="match", forecaster="@model")
    journal.add("Rain?", 0.2, id="rain")
    journal.void("rain")
    return journal


@pytest.fixture
def refused(journal):
    """Check that a call is refused with this message, and leaves the file as it was."""

    def content():
        return journal.path.read_bytes() if journal.path.exists() else None

    def refused(message, call, *arguments, **options):
        before = content()
        with pytest.raises(InputError, match=message):
            call(*arguments, **options)
        assert content() == before

    return refused


class Clock:
    """The journal's clock, which stands still until a test sets it."""

    def __init__(self):
        self.set("2024-01-01T12:00Z")

    def set(self, moment):
        self.now = datetime.fromisoformat(moment).astimezone(UTC)


@pytest.fixture
def clock(monkeypatch):
    controlled = Clock()
    monkeypatch.setattr(times, "now", lambda: controlled.now)
    return controlled
