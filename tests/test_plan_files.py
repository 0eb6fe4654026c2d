"""Plans, audits and corrections on the command line: what they write, and what they never do."""

import os
import shutil
from pathlib import Path

import pytest

import brierly
from brierly.plan import Plan
from brierly.present.page import Figure, page_of
from tests.commands import run

CORRECTION = Path(__file__).parent / "fixtures" / "correction-format1.json"
RAIN = Path(__file__).parents[1] / "examples" / "rain.csv"


@pytest.fixture(autouse=True)
def folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("id,day,p,y / a,2024-01-01,0.2,0 / b,2024-01-02,0.7,1 / c,2024-01-03,0.6,0", "data.csv")
    write("id,day,p,y / d,2023-01-01,0.3,1 / e,2023-01-02,0.4,0", "fit.csv")
    shutil.copy(CORRECTION, "fix.json")
    brierly.draft_plan("data.csv", id="id", training="fit*.csv", missing="-1", to="plan.toml")


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("command", "other"),
    [
        ("plan --force --to", "fit.csv"),
        ("audit --export", "fit.csv"),
        ("audit --html", "fit.csv"),
        ("recalibrate --fit-on fit.csv --save", "fit.csv"),
        ("recalibrate --fit-on fit.csv --html", "fit.csv"),
        ("recalibrate --prob p --apply fix.json --output", "fix.json"),
    ],
)
def test_no_input_is_overwritten(command, other, link):
    verb, *words = command.split()
    for at, name in enumerate(("data.csv", "plan.toml", other)):
        before = Path(name).read_bytes()
        link(name, f"link{at}.csv")
        ran = run(verb, "data.csv", "--plan", "plan.toml", *words, f"link{at}.csv")
        assert ran.status == 2 and "never overwritten" in ran.err, name
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan --to out.csv --id id --training absent.csv", "absent.csv"),
        ("plan --to out.csv --time day --holdout-from soon", "--holdout-from"),
        ("plan --to out.csv --issued day --data-as-of id", 'column "id"'),
        ("audit --export out.csv --html ./out.csv", "same file"),
        ("audit --export out.xlsx", "writes CSV"),
    ],
)
def test_a_slip_is_refused_before_anything_is_written(words, message):
    verb, *rest = words.split()
    ran = run(verb, "data.csv", *rest)
    assert ran.status == 2 and message in ran.err
    assert not list(Path().glob("out.*"))


def test_a_plan_says_how_the_file_to_correct_is_read():
    correction, rows = brierly.Correction.load("fix.json"), {"p": ["0.9", "-1"]}
    corrected = correction.apply_table(rows, prob="p", plan="plan.toml")["p_corrected"]
    assert corrected.to_list() == [pytest.approx(0.75), None]


def test_the_baseline_that_monitor_takes_anyway_is_no_override():
    plan = Plan.of({"time": "day", "baseline": "sample"})
    for verb, flagged in ((brierly.monitor, False), (brierly.score, True)):
        found = verb("data.csv", plan=plan, baseline="past").findings
        assert any(one.code == "plan_override" for one in found) == flagged


def test_the_audit_page_names_only_rows_to_mend(write):
    gap = brierly.audit(write("a,b,y / 0.1,0.2,0 / 0.4,,1 / 0.7,0.6,1"), prob=["a", "b"])
    page = " ".join(str(gap).split())
    assert page.count("See row") == 1 and "See row 3." in page and "--export" in page
    assert "warning Under 10 of the rarer outcome" in page
    assert "--export" not in str(brierly.audit("data.csv"))


def test_one_correction_is_shown_with_its_reliability_diagram():
    for prob, names in (("p", ["correction", "reliability"]), (["p", "model"], ["correction"])):
        result = brierly.recalibrate(RAIN, prob=prob, outcome="rained", simulations=0)
        assert [one.name for one in page_of(result, 10) if isinstance(one, Figure)] == names
        assert result.chart("reliability").to_dict()
