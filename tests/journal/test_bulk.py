import random
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars import DataFrame

from brierly import InputError, Journal


def counts(result):
    return result.forecasts, result.outcomes, result.repeated_forecasts, result.repeated_outcomes


FORECASTS = DataFrame(
    {
        "id": [1, 1, 2],
        "prob": pl.Series([0.3, 0.7, 0.1], dtype=pl.Float32),
        "issued": [datetime(2024, 1, day) for day in (2, 1, 1)],
        "due": date(2024, 2, 1),
        "tag_League": ["x", "x", 'y "é"'],
    }
)
OUTCOMES = DataFrame({"id": [1, 1, 2], "outcome": [1.0, 1.0, 0.0]})


def test_a_repeat_adds_nothing(journal):
    assert counts(journal.record(FORECASTS, OUTCOMES)) == (3, 2, 0, 1)
    journal.correct("2", "yes", reason="Misread")
    before = journal.path.read_bytes()
    assert counts(journal.record(FORECASTS, OUTCOMES)) == (0, 0, 3, 3)
    assert counts(journal.record(FORECASTS[1], OUTCOMES[2])) == (0, 0, 1, 1)
    assert journal.path.read_bytes() == before
    assert journal.verify().ok
    assert [(f.prob, f.outcome, f.claimed, f.tags) for f in journal.list()] == [
        (0.3, "yes", True, {"league": "x"}),
        (0.1, "yes", True, {"league": 'y "é"'}),
    ]


def test_a_grown_table_adds_its_new_rows(journal):
    journal.record(FORECASTS[:2])
    assert counts(journal.record(FORECASTS)) == (1, 0, 2, 0)
    assert counts(journal.record(None, OUTCOMES)) == (0, 2, 0, 1)
    assert counts(journal.record()) == (0, 0, 0, 0)


def test_rows_without_times(journal, refused):
    first = DataFrame({"question": ["A?", "B?"], "prob": [0.6, 0.2]})
    journal.record(first)
    assert not journal.list()[0].claimed
    assert counts(journal.record(first[0].with_columns(prob=0.7))) == (1, 0, 0, 0)
    assert counts(journal.record(first)) == (0, 0, 2, 0)
    refused("updated since", journal.record, first.with_columns(prob=0.6))
    journal.record(None, DataFrame({"question": "A?", "outcome": True}))
    assert [(f.prob, f.outcome) for f in journal.list()] == [(0.7, "yes"), (0.2, None)]


def test_categories(journal):
    table = DataFrame(
        {"id": ["a", "b"], "prob_H": 0.5, "prob_D": [0.3, None], "prob_A": [0.2, 0.5]}
    )
    journal.record(table, DataFrame({"id": "a", "outcome": " d "}))
    journal.update("b", "a=0.1,h=0.9")
    assert [(f.prob, f.outcome) for f in journal.list()] == [
        ({"H": 0.5, "D": 0.3, "A": 0.2}, "D"),
        ({"a": 0.1, "h": 0.9}, None),
    ]


def test_zones_become_utc(journal):
    issued = pl.Series([datetime(2024, 1, 1, 9)]).dt.replace_time_zone("Asia/Tokyo")
    table = DataFrame({"id": "a", "prob": 1, "issued": issued.dt.cast_time_unit("ms")})
    journal.record(table)
    assert journal.frame()["issued"][0] == datetime(2024, 1, 1, tzinfo=UTC)
    assert (
        journal.record(table.with_columns(issued=pl.lit("2024-01-01T01:00+01:00"))).forecasts == 0
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prob": [0.5, 70.0]}, 'in.csv, row 8, column "prob": "70.0" is not a probability'),
        ({"prob": [0.5, float("nan")]}, "not a probability"),
        ({"prob": ["0.5", "high"]}, "not a probability"),
        ({"prob": [0.5, None]}, "row 8.*is empty"),
        ({"id": ["a", " "]}, "Give an id"),
        ({"id": ["a", "b\x00"]}, "control character"),
        ({"id": "a", "prob": [0.1, 0.2]}, "two different forecasts"),
        ({"id": "a", "forecaster": ["x", "y"], "question": ["A?", "B?"]}, "is taken"),
        ({"id": ["a", "match"], "question": "Other?"}, "is taken"),
        ({"id": ["a", "ship"]}, "no more forecasts"),
        ({"id": ["a", "match"]}, "same categories"),
        ({"issued": date(2999, 1, 1)}, "future"),
        ({"issued": "01/02/2024"}, "ISO 8601"),
        ({"due": 3}, "Give dates"),
        ({"league": "x"}, "is unknown"),
        ({"tag_due": "x"}, "own columns"),
        ({"prob": None, "prob_a": 0.9, "prob_b": 0.6}, "add up to 1"),
        ({"prob_a": 0.5, "prob_b": 0.5}, "not both"),
    ],
)
def test_bad_forecasts(filled, refused, columns, message):
    table = DataFrame({"row": [7, 8], "id": ["a", "b"], "prob": 0.5} | columns)
    refused(message, filled.record, table, source="in.csv")


@pytest.mark.parametrize(
    ("ids", "outcomes", "message"),
    [
        (["new", "nope"], "yes", 'row 2.*No question has the id "nope"'),
        (["new", "match"], "yes", "not an outcome"),
        (["new", "rain"], "yes", "already resolved"),
        (["new", "new"], ["yes", "no"], "one outcome"),
        (["new", "match"], ["yes", None], "is empty"),
    ],
)
def test_a_bad_outcome_stops_the_forecasts_too(filled, refused, ids, outcomes, message):
    new = DataFrame({"id": "new", "prob": 0.5})
    refused(message, filled.record, new, DataFrame({"id": ids, "outcome": outcomes}))


def test_a_recorded_forecast_cannot_be_replaced(journal, refused):
    refused("No question", journal.record, None, OUTCOMES)
    journal.record(FORECASTS)
    refused("different forecast", journal.record, FORECASTS.with_columns(prob=0.9))


def test_passing_over_copies_changes_no_answer(tmp_path, monkeypatch):
    def answers(name):
        draw = random.Random(0)
        for trial in range(4):
            journal, past = Journal(tmp_path / f"{name}{trial}.db"), []
            for _ in range(6):
                cells = ["ab", [0.2, 0.7], ["É", "é", "bo"], [None, None, "2024-01-01"]]
                rows = [*draw.sample(past, len(past) // 2), list(map(draw.choice, cells))]
                schema = {"id": str, "prob": float, "forecaster": str, "issued": str}
                outcomes = DataFrame({"id": ["a"], "outcome": [draw.choice(["yes", "yes", "no"])]})
                given = DataFrame(rows, schema, orient="row"), outcomes[: draw.choice([0, 0, 1])]
                try:
                    yield counts(journal.record(*given, timed_updates=draw.random() < 0.3))
                    past += rows
                except InputError as error:
                    yield str(error)

    quick = list(answers("quick"))
    monkeypatch.setattr("brierly.journal.repeats.copies", lambda store, rows: [])
    assert quick == list(answers("ruled"))
    assert any(isinstance(one, tuple) and one[2] for one in quick)
