"""`journal import` on tables."""

import json
from pathlib import Path

import pytest

import brierly
from brierly.cli import main

TABLE = "id;Chance;due;happened;Team / a;70%;31.01.2024;yes;x / b;20%;01.02.2024;;y / c;;;;y"


def test_a_table_is_recorded_once_with_its_tags(journal, write, capsys):
    path = write(TABLE)
    assert main(["journal", "import", str(path), "--tag", "team"]) == 0
    assert "Recorded 2 forecasts and 1 outcome.\nLeft out: 1 row" in capsys.readouterr().out
    found = [(one.id, one.prob, one.due, one.outcome, one.tags) for one in journal.list()]
    assert found == [
        ("a", 0.7, "2024-01-31", "yes", {"team": "x"}),
        ("b", 0.2, "2024-02-01", None, {"team": "y"}),
    ]
    assert main(["journal", "import", str(path), "--by", "team", "--json"]) == 0
    again = json.loads(capsys.readouterr().out)
    assert again == journal.import_table(path, by="team").to_dict()
    assert (again["forecasts"], again["outcomes"], again["repeated_forecasts"]) == (0, 0, 2)
    assert again["rows"] == {"read": 3, "used": 2, "excluded": {"missing_forecast": 1}}


def test_outcomes_come_later_in_a_table_of_their_own(journal, write):
    keys = {"id": ["home", "away"]}
    odds = write("home,away,h,d,a / A|B,C,2,4,4 / A,B|C,4,4,2 / D,E,3,3,3")
    journal.import_table(odds, odds="1=h,0=d,-1=a", **keys)
    scores = write("home,away,s1,s2 / A|B,C,2,0 / A,B|C,1,1 / D,E,,", "scores.csv")
    assert journal.import_table(scores, outcome="sign(s1 - s2)", **keys).outcomes == 2
    journal.import_table({"id": ["D|E"], "result": ["off"]}, void="off")
    assert [one.outcome for one in journal.list()] == ["1", "0", "void"]
    assert brierly.score(journal).results[0].brier.value == pytest.approx((0.375 + 0.875) / 2)


def test_wide_tables_give_a_forecaster_each_and_times_are_claimed(journal, write):
    path = write("question,a,b,issued,weather / Rain?,80,60,2024-01-01 10:00+02:00,wet")
    journal.import_table(path, prob=["a", "b"], percent=True, outcome="weather", positive="wet")
    found = {(one.forecaster, one.prob, one.claimed, one.outcome) for one in journal.list()}
    assert found == {("a", 0.8, True, "yes"), ("b", 0.6, True, "yes")}
    assert journal.list()[0].issued.startswith("2024-01-01T08:00")


def test_a_journal_scores_as_the_file_that_it_came_from(journal):
    path = Path(__file__).parents[2] / "examples" / "tournament.csv"
    journal.import_table(path)
    roles = {"id": "question", "forecaster": "forecaster", "issued": "issued", "time": "due"}
    direct = brierly.score(path, updates="active", simulations=0, **roles)
    kept = brierly.score(journal, simulations=0)
    assert kept.table()["brier"].to_list() == pytest.approx(direct.table()["brier"].to_list())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,p / n,0.5 / m,1.4", 'row 3, column "p": "1.4" is not a probability'),
        ("id,p,y / n,0.5,1 / m,0.5,perhaps", 'row 3, column "y"'),
        ("id,y / rain,void / unknown,yes", "row 3.*No question has the id"),
        ("id,p / n,0.5 / ship,0.5", "row 3.*is resolved"),
        ("p,y / 0.5,1", "Add --id COLUMN"),
        ("id,x / n,1", "holds forecasts or outcomes"),
        ("id,p,due / n,0.5,3", "plain numbers"),
        ("id,p,forecaster / n,0.5,Ann / m,0.5,", "row 3.*who forecast"),
        ("id,p", "no rows"),
    ],
)
def test_a_bad_table_changes_nothing(filled, refused, write, text, message):
    refused(message, filled.import_table, write(text))


def test_an_export_is_restored_and_a_journal_refused(filled, refused, tmp_path):
    backup, copy = tmp_path / "backup.csv", brierly.Journal(tmp_path / "copy.db")
    filled.export(backup)
    assert copy.import_table(backup).head == filled.verify().head
    refused("Leave out --id", filled.import_table, backup, id="id")
    refused("is a journal", filled.import_table, copy.path)
