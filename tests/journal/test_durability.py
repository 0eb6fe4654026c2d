import pytest

from benchmarks import journal_durability as trials
from tests.journal.test_verify import FIXTURES


def assert_nothing_lost(result):
    assert result["acknowledged"] > 0
    assert (result["lost"], result["partial"], result["unverified"]) == (0, 0, 0)


def test_kills(journal):
    assert_nothing_lost(trials.kills(journal.path, 8))


def test_eight_writers(journal):
    result = trials.writers(journal.path, 5)
    assert_nothing_lost(result)
    assert result["acknowledged"] == 40


def test_a_migration_that_finds_no_room_leaves_format_1_whole(journal):
    before = (FIXTURES / "format1.db").read_bytes()
    journal.path.write_bytes(before)
    result = trials.full_disk(journal.path, len(before) + 8_192)
    assert (result["acknowledged"], result["clear_message"]) == (0, 1)
    assert journal.path.read_bytes() == before


@pytest.mark.parametrize(("room", "batch"), [(80_000, 0), (250_000, trials.BATCH)])
def test_a_full_disk(journal, room, batch):
    result = trials.full_disk(journal.path, room, batch)
    assert_nothing_lost(result)
    assert result["clear_message"]
    journal.add("Room again?", 0.5)
    assert journal.verify().ok
