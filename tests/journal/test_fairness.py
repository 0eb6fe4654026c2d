"""No way of writing takes a timed forecast out of the score, and every way obeys the same rules."""

import random
import re
from datetime import timedelta

import pytest
from polars import DataFrame

import brierly
from brierly import InputError, Journal
from brierly.journal import times


def test_an_outcome_cannot_be_dated_before_a_timed_forecast(journal, clock, refused, write):
    journal.add("Ships?", 0.1, id="q")
    clock.set("2024-01-09T00:00Z")
    for early in ("2023-12-31", "2024-01-01T12:00Z", "2024-01-01T20:59+09:00"):
        outcome = {"id": ["q"], "outcome": ["yes"], "resolved": [early]}
        refused("not after the last forecast", journal.resolve, "q", "yes", at=early)
        refused('row 1, column "resolved".*not after', journal.record, None, DataFrame(outcome))
        refused("not after the last forecast", journal.import_table, outcome)
    twice = DataFrame({"id": "q", "outcome": "yes", "resolved": ["2024-01-05", "2023-01-01"]})
    refused("not after the last forecast", journal.record, None, twice)
    assert journal.resolve("q", "yes", at="2024-01-01")[0].resolved == "2024-01-01"


def test_a_due_date_cannot_move_before_a_timed_forecast(journal, clock, refused):
    journal.add("Ships?", 0.9, id="q", due="2024-01-31")
    clock.set("2024-01-20T08:00Z")
    journal.update("q", 0.1)
    early = {"due": "2024-01-19", "forecaster": "other"}
    refused("before the last forecast", journal.correct, "q", due="2024-01-19", reason="r")
    refused("before the last forecast", journal.add, "Ships?", 0.5, id="q", **early)
    refused("before the last forecast", journal.record, DataFrame({"id": "q", "prob": 0.5} | early))
    assert journal.correct("q", due="2024-01-20", reason="Sooner")[0].due == "2024-01-20"


def test_an_update_cannot_be_dated_back_over_a_timed_forecast(journal, clock, refused):
    journal.add("Ships?", 0.1, id="q", due="2024-01-31")
    clock.set("2024-01-30T12:00Z")
    update = {"id": "q", "prob": 0.99}
    for issued in ("2024-01-01T12:00Z", "2024-01-01T12:01Z", "2024-01-30"):
        refused("dated back", journal.record, DataFrame(update | {"issued": issued}))
    assert journal.record(DataFrame(update | {"issued": "2024-01-30T11:58Z"})).forecasts == 1


@pytest.mark.parametrize(
    ("due", "last_open", "first_overdue"),
    [
        ("2024-01-05", "2024-01-05T23:59:59.999999Z", "2024-01-06T00:00Z"),
        ("2024-01-05", "2024-01-06T08:59+09:00", "2024-01-05T19:00-05:00"),
        ("2024-01-05T18:00+02:00", "2024-01-05T16:00Z", "2024-01-05T16:00:01Z"),
    ],
)
def test_a_question_is_overdue_once_its_day_has_ended(
    journal, clock, due, last_open, first_overdue
):
    journal.add("Ships?", 0.5, due=due)
    for moment, overdue in ((last_open, 0), (first_overdue, 1)):
        clock.set(moment)
        assert journal.list()[0].state == ("overdue" if overdue else "open")
        assert len(journal.list("overdue")) == journal.count("overdue") == overdue


def _code(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except InputError as error:
        return error.code
    return None


@pytest.mark.parametrize("seed", range(3))
def test_one_entry_and_a_batch_of_one_get_the_same_answer(tmp_path, clock, seed):
    rng, codes = random.Random(seed), set()
    single, batch = Journal(tmp_path / "single.db"), Journal(tmp_path / "batch.db")
    for journal in (single, batch):
        journal.add("First?", 0.5, id="first")
    for _ in range(50):
        clock.now += timedelta(hours=rng.randrange(1, 30))
        id, who = f"q{rng.randrange(6)}", rng.choice(["A", "a", "B"])
        day = (clock.now - timedelta(days=rng.randrange(12))).date()
        made = single.history(id)
        if rng.random() < 0.3 and not (made and made[0].outcome):
            outcome = rng.choice(["Y", "no", "void", "h", "maybe"])
            row = DataFrame({"id": id, "outcome": outcome, "resolved": day})
            answers = _code(single.resolve, id, outcome, at=day), _code(batch.record, None, row)
        else:
            p = rng.random()
            prob = {"H": p, "A": 1 - p} if rng.random() < 0.2 else p
            row = {"prob_H": p, "prob_A": 1 - p} if isinstance(prob, dict) else {"prob": p}
            row |= {"id": id, "forecaster": who}
            if any(one.forecaster.lower() == who.lower() for one in made):
                first = _code(single.update, id, prob, forecaster=who)
            else:
                row |= {"question": rng.choice(["Q?", "Q?", "R?"]), "due": day + timedelta(6)}
                asked = {"id": id, "forecaster": who, "due": row["due"]}
                first = _code(single.add, row["question"], prob, **asked)
            answers = first, _code(batch.record, DataFrame(row))
        assert answers[0] == answers[1]
        codes.add(answers[0])
    assert len(codes) >= 4
    assert single.verify().head == batch.verify().head


def test_the_same_words_are_the_same_question(journal, clock):
    first = journal.add("Ships by March?", 0.7, forecaster="A", due="2024-03-01")
    assert journal.add("ships  by march", 0.2, forecaster="B").id == first.id
    assert journal.add("Ships by March?", 0.3, forecaster="C", due="2024-03-01").id == first.id
    others = [
        journal.add("Ships by March?", 0.3, forecaster="D", due="2025-03-01"),
        journal.add("Ships by March?", "early=0.5,late=0.5", forecaster="E"),
        journal.add("Ships by May?", 0.3, forecaster="F"),
        journal.add("Ships by March?", 0.6, forecaster="a", due="2024-03-01"),
    ]
    assert len({first.id, *(one.id for one in others)}) == 5
    assert [one.question for one in journal.history(first.id)] == ["Ships by March?"] * 3


def test_a_question_that_has_passed_is_asked_anew(journal, clock):
    old = journal.add("Rain tomorrow?", 0.7, forecaster="A", due="2024-01-02")
    clock.set("2024-01-03T09:00Z")
    assert journal.add("Rain tomorrow?", 0.2, forecaster="B").id != old.id


def test_a_name_is_one_person_in_any_case(journal):
    journal.add("Q?", 0.1, id="q", forecaster="Zoë")
    assert journal.update("q", 0.2, forecaster="ZOË").updates == 1
    journal.add("R?", 0.1, forecaster="zoë")
    journal.record(DataFrame({"id": list("stu"), "prob": 0.5, "forecaster": ["zoË", "Bo", "bo"]}))
    assert [one.forecaster for one in journal.list()] == ["Zoë"] * 3 + ["Bo"] * 2


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        ("topic=home, size=small", {"topic": "home", "size": "small"}),
        ("health, work;topic=a", {"health": "yes", "work": "yes", "topic": "a"}),
        ("city=Paris, France\nurgent,", {"city": "Paris, France", "urgent": "yes"}),
    ],
)
def test_tags_as_people_type_them(journal, typed, tags):
    assert journal.add("Q?", 0.5, tags=typed).tags == tags


def test_a_correction_can_remove_a_tag(journal):
    journal.add("Q?", 0.5, id="q", tags="helth, topic=home")
    journal.update("q", 0.6)
    (mended,) = journal.correct("q", tags=["helth=", "health"], reason="A slip")
    assert mended.tags == {"health": "yes", "topic": "home"}
    assert journal.frame().select("helth", "health").rows() == [(None, "yes")] * 2


def test_a_year_typed_short_is_refused(journal, refused):
    refused("year 27", journal.add, "Q?", 0.5, due="0027-03-01")
    refused("years 1000", journal.record, DataFrame({"id": "q", "prob": 1, "due": "0027-03-01"}))
    assert times.parse("1884-03-10", "due") == "1884-03-10"


def brier(journal, **options):
    return brierly.score(journal, **options).results[0].brier.value


@pytest.mark.parametrize(
    ("moment", "share"),
    [
        ("2024-01-05T00:00Z", 1 / 4),
        ("2024-01-05T21:00+09:00", 1 / 8),
        ("2024-01-05T18:00-05:00", 1 / 96),
        ("2024-01-06T00:00Z", 0),
    ],
)
def test_an_update_on_the_due_day_counts_until_midnight(journal, clock, moment, share):
    clock.set("2024-01-02T00:00Z")
    journal.add("Ships?", 0.1, id="q", due="2024-01-05")
    clock.set(moment)
    journal.update("q", 0.9)
    clock.set("2024-01-07T00:00Z")
    journal.resolve("q", "yes")
    assert brier(journal) == pytest.approx((1 - share) * 0.81 + share * 0.01)


def test_neither_hindsight_nor_a_claimed_past_dilutes_a_timed_forecast(journal, clock):
    journal.add("Ships?", 0.1, id="q", due="2024-01-05")
    journal.add("Shipped?", 0.1, id="past", due="2023-06-01")
    clock.set("2024-01-06T00:00Z")
    journal.update("past", 1)
    who = {"forecaster": ["me", "ghost"]}
    journal.record(DataFrame({"id": "q", "prob": 1, "issued": "2014-01-01"} | who))
    for id in ("q", "past"):
        journal.resolve(id, "yes")
    scores = {one.forecaster: one.brier.value for one in brierly.score(journal).results}
    assert scores["me"] == pytest.approx(0.81)


def test_every_verb_gives_a_late_joiner_the_same_score(journal, clock):
    for id in "abc":
        journal.add("Q?", 0.7, id=id, forecaster="A", due=clock.now.date() + timedelta(3))
        clock.now += timedelta(2)
        journal.update(id, 0.9, forecaster="B")
        clock.now += timedelta(3)
        journal.update(id, 0.99, forecaster="After the due date")
        journal.resolve(id, "yes")
    scored, ranking = brierly.score(journal).results, brierly.rank(journal).ranking
    for found in (
        {one.forecaster: one.brier.value for one in scored},
        {one.forecaster: one.brier.value for one in brierly.compare(journal).results},
        {one.forecaster: one.whole.score.value for one in brierly.monitor(journal).groups},
        {one.forecaster: one.raw for one in ranking},
    ):
        assert found == pytest.approx({"A": 0.09, "B": 0.01})
    assert ranking[0].forecaster == "B"
    assert [(one.mean_prob, one.n) for one in scored[1].bins if one.n] == [(pytest.approx(0.9), 3)]


def test_a_forecast_that_stood_for_seconds_makes_no_empty_bin_and_no_firm_slope(journal, clock):
    for id, prob in (("a", 0.2), ("b", 0.7), ("c", 0.1)):
        journal.add("Q?", prob, id=id, due="2024-02-01")
    clock.now += timedelta(seconds=1)
    journal.update("c", 0.9)
    for id, outcome in (("a", "no"), ("b", "yes"), ("c", "yes")):
        journal.resolve(id, outcome)
    result = brierly.score(journal)
    assert result.results[0].calibration.slope.value is None
    assert re.search(r"10-20%\*\s+10%\s+<0.1\s", str(result))
