import random
from datetime import UTC, date, datetime

from polars import DataFrame

from brierly.journal.values import FRAME_COLUMNS


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_an_empty_journal_has_the_columns(journal):
    journal.path.touch()
    assert (journal.frame().columns, journal.frame().height) == (list(FRAME_COLUMNS), 0)


def test_overdue_forecasts_resolved_at_once_are_not_late(journal):
    for id in "abc":
        journal.add("Q?", 0.5, id=id, due="2001-01-01")
    journal.resolve("a", "yes")
    journal.record(None, DataFrame({"id": "b", "outcome": "no"}))
    journal.resolve("c", "no", at=datetime.now(UTC).date())
    frame = journal.frame()
    assert (frame["issued"] < frame["resolved"]).to_list() == [True] * 3
    assert not frame["claimed"].any()


def test_imported_outcomes_without_a_time_date_from_the_deadline(journal):
    issued = [datetime(2024, 1, 1, 15), datetime(2024, 1, 2), None]
    table = DataFrame({"id": list("abc"), "prob": 0.5, "issued": issued, "due": date(2024, 1, 1)})
    journal.record(table, DataFrame({"id": list("abc"), "outcome": "yes"}))
    frame = journal.frame()
    assert frame["resolved"].to_list() == [utc(2024, 1, 1, 23, 59, 59, 999_999)] * 3
    assert (frame["issued"] < frame["resolved"]).to_list() == [True, False, None]
    assert frame["claimed"].all()


def test_mixed_questions(filled):
    filled.add("Cup?", "h=0.6,a=0.4", id="cup")
    filled.resolve("cup", "a")
    frame = filled.frame()
    assert frame["categories"].to_list() == ["yes/no", "yes/no", "H/D/A", "yes/no", "h/a"]
    assert frame.select("^prob.*$", "outcome")[[0, 2, 4]].to_dict(as_series=False) == {
        "prob": [0.7, None, None],
        "prob_yes": [0.7, 0, 0],
        "prob_no": [0.3, 0, 0],
        "prob_H": [0, 0.5, 0.6],
        "prob_D": [0, 0.3, 0],
        "prob_A": [0, 0.2, 0.4],
        "outcome": ["no", None, "A"],
    }


def test_tags_pass_to_updates_and_corrections_override(journal):
    journal.add("Q?", 0.1, id="q", tags=["kind=a", "work"])
    journal.add("R?", 0.1, id="r")
    journal.update("q", 0.2)
    journal.record(DataFrame({"id": "q", "prob": 0.3, "tag_kind": "b"}))
    assert journal.frame()["kind"].to_list() == ["a", None, "a", "b"]
    journal.correct("q", tags={"kind": "c"}, reason="Misfiled")
    journal.update("q", 0.4)
    assert journal.frame()["kind"].to_list() == ["c", None, "c", "c", "c"]
    assert journal.frame()["work"].to_list() == ["yes", None, "yes", "yes", "yes"]


def test_frame_and_list_agree_with_what_was_done(journal):
    rng = random.Random(3)
    made, outcomes = [], {}
    for _ in range(80):
        id, prob = f"q{rng.randrange(15)}", rng.random()
        if id not in outcomes:
            journal.add("Q?", prob, id=id)
            outcomes[id] = None
            made.append((id, prob))
        elif outcomes[id] is None and rng.random() < 0.7:
            journal.record(DataFrame({"id": id, "prob": prob}))
            made.append((id, prob))
        elif outcomes[id] is None:
            outcomes[id] = rng.choice(["yes", "no", "void"])
            journal.resolve(id, outcomes[id])
        else:
            outcomes[id] = "no" if outcomes[id] == "yes" else "yes"
            journal.correct(id, outcomes[id], reason="Simulated")
    rows = journal.frame().select("id", "prob", "outcome").rows()
    assert rows == [(id, prob, outcomes[id]) for id, prob in made]
    assert {f.id: (f.prob, f.outcome) for f in journal.list()} == {r[0]: r[1:] for r in rows}
