"""Verbs read a journal with no options."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import brierly
from brierly import InputError

TODAY = datetime.now(UTC).date()


def brier(source, **options):
    return brierly.score(source, **options).results[0].brier.value


@pytest.mark.parametrize("due", [None, *(TODAY + timedelta(days) for days in (-30, 0, 30))])
def test_add_resolve_score(journal, due):
    journal.resolve(journal.add("Ships?", "70%", due=due).id, "yes")
    for source in (journal, journal.path, str(journal.path), [journal.path]):
        result = brierly.score(source)
        assert (result.results[0].n, result.results[0].brier.value) == (1, pytest.approx(0.09))
        assert result.made.as_of == TODAY.isoformat()


def test_updates_are_averaged_over_time_unless_told_otherwise(journal):
    said = {"id": "a", "prob": [0.2, 0.8], "issued": ["2024-01-01", "2024-01-04"]}
    journal.record(
        pl.DataFrame(said | {"due": "2024-01-05"}), pl.DataFrame({"id": ["a"], "outcome": ["yes"]})
    )
    assert brier(journal) == pytest.approx(0.6 * 0.64 + 0.4 * 0.04)
    assert brier(journal, updates="last") == pytest.approx(0.04)
    assert brier(journal, lead="2d") == pytest.approx(0.64)


def test_an_undated_import_counts_beside_timed_forecasts(journal):
    journal.record(
        pl.DataFrame({"id": ["a"], "prob": [0.9]}), pl.DataFrame({"id": ["a"], "outcome": ["no"]})
    )
    assert brier(journal) == pytest.approx(0.81)
    journal.resolve(journal.add("Ships?", 0.7).id, "yes")
    assert brier(journal) == pytest.approx(0.45)


def test_tags_forecasters_and_entry_numbers(journal):
    journal.seal("plan")
    journal.add("Open?", 0.5, due=TODAY + timedelta(3))
    journal.add("Ships?", 0.7, id="a", tags={"topic": "work"}, due="2024-01-01T12:00Z")
    journal.add("Ships?", 0.6, id="a", forecaster="Model")
    journal.resolve("a", "yes")
    result = brierly.score(journal, by="topic")
    assert {entry.forecaster for entry in result.results} == {"me", "Model"}
    assert result.results[-1].group == {"topic": "work"}
    assert result.table("excluded").rows() == [(2, "missing_outcome")]


def test_ids_that_differ_in_case_are_two_questions(journal):
    for id, outcome in (("a", "yes"), ("A", "no")):
        journal.add("Ships?", 0.7, id=id)
        journal.resolve(id, outcome)
    assert brier(journal) == pytest.approx(0.29)


def test_the_commoner_kind_of_question_is_scored_and_the_other_named(journal):
    for _ in range(2):
        journal.resolve(journal.add("Ships?", 0.7).id, "yes")
    journal.resolve(journal.add("Who?", "H=0.5,D=0.3,A=0.2").id, "H")
    result = brierly.score(journal)
    assert (result.results[0].scale, result.results[0].brier.value) == ("0-1", pytest.approx(0.09))
    assert (result.rows.read, result.rows.used) == (3, 2)
    assert brier(journal, where="entry > 1") == pytest.approx(0.09)
    assert "categories <> 'yes/no'" in " ".join(result.made.reading)
    assert brier(journal, where="categories <> 'yes/no'") == pytest.approx(0.38)


def test_questions_with_different_categories_are_held_against_even_odds(journal):
    journal.resolve(journal.add("Who?", "H=0.5,D=0.3,A=0.2").id, "H")
    journal.resolve(journal.add("Which?", "red=0.6,blue=0.4").id, "blue")
    entry = brierly.score(journal).results[0]
    assert entry.brier.value == pytest.approx((0.38 + 0.72) / 2)
    assert entry.baseline.brier == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_a_journal_is_an_input_with_a_stable_digest(journal, tmp_path):
    named = brierly.Journal(tmp_path / "journal.json")
    named.resolve(named.add("Ships?", 0.7).id, "yes")
    result = brierly.score(named)
    assert result.to_dict() == brierly.score(named.path).to_dict()
    with pytest.raises(InputError, match="never overwritten"):
        result.save(named.path)
    named.add("More?", 0.2)
    assert brierly.score(named).made.data_sha256 != result.made.data_sha256


def test_refusals(journal, tmp_path):
    with pytest.raises(InputError, match="no journal at"):
        brierly.score(journal)
    journal.seal("plan")
    with pytest.raises(InputError, match="no forecasts yet"):
        brierly.score(journal)
    journal.export(tmp_path / "backup.csv")
    with pytest.raises(InputError, match="Restore it first"):
        brierly.score(tmp_path / "backup.csv")
    with pytest.raises(InputError, match="read on its own"):
        brierly.score([tmp_path / "backup.csv", journal.path])


def test_ordered_categories_keep_the_order_of_the_questions_that_are_scored(journal):
    journal.resolve(journal.add("Other", "high=0.5,low=0.5").id, "low")
    journal.resolve(journal.add("Level?", "low=0.6,mid=0.3,high=0.1", id="b").id, "high")
    entry = brierly.score(journal, where="id = 'b'", ordered=True).results[0]
    assert entry.rps.value == pytest.approx(0.6**2 + 0.9**2)


def test_a_slash_in_a_label_does_not_change_the_even_odds(journal):
    journal.resolve(journal.add("Double chance", "H/D=0.5,A=0.5").id, "A")
    journal.resolve(journal.add("Who?", "H=0.5,D=0.3,A=0.2").id, "H")
    assert brierly.score(journal).results[0].baseline.brier == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_an_update_in_another_order_is_of_the_same_kind(journal):
    journal.add("Ships?", "yes=0.7,no=0.3", id="a")
    journal.update("a", "no=0.6,yes=0.4")
    journal.resolve("a", "yes")
    assert journal.frame()["categories"].to_list() == ["yes/no", "yes/no"]
    assert brier(journal, updates="last") == pytest.approx(0.36)
