import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import brierly
from brierly.plan import Plan
from brierly.verbs.plan import draft_plan

PATIENTS = Path(__file__).parents[1] / "examples" / "patients.csv"
FORMAT_1 = Path(__file__).parent / "fixtures" / "plan-format1.toml"
ROWS = {"p": [0.7, 0.7, 0.4, 0.4], "y": [1, 0, 0, 1], "g": list("aabb")}


def overrides(result):
    return [one.message for one in result.findings if one.code == "plan_override"]


def test_format_1_still_opens_and_equals_its_options():
    planned = brierly.audit(PATIENTS, plan=FORMAT_1)
    typed = brierly.score(
        PATIENTS,
        prob=["old_risk", "new:new_risk"],
        outcome="status",
        positive="relapse",
        competing="died",
        follow_up="days",
        horizon=1825,
        id="patient",
        issued="predicted_on",
        bins="0,0.2,0.5,1",
        level=0.9,
        seed=3,
    )
    assert planned.to_dict()["results"] == typed.to_dict()["results"]
    assert planned.made.plan_sha256 == hashlib.sha256(FORMAT_1.read_bytes()).hexdigest()
    assert not planned.failed and len(planned.worksheet.declared) == 6
    assert not overrides(brierly.score(PATIENTS, plan=FORMAT_1))


@pytest.mark.parametrize(
    ("direct", "flagged"),
    [
        ({"bins": 5}, '--bins overrides the plan: 5 in place of "auto".'),
        ({"baseline": 0.3}, '--baseline overrides the plan: "0.3" in place of "sample".'),
        ({"by": "g"}, '--by overrides the plan: "g" in place of none.'),
        ({"seed": 0}, "--seed overrides the plan: 0 in place of 4."),
        ({"bins": "10", "baseline": "Sample", "level": "95%", "prob": " P", "by": None}, None),
        ({"bins": [edge / 10 for edge in range(11)], "percent": False, "seed": 4}, None),
    ],
)
def test_only_a_real_change_is_flagged(direct, flagged):
    plan = Plan.of({"prob": "p", "outcome": "y", "seed": 4})
    assert overrides(brierly.score(ROWS, plan=plan, **direct)) == [flagged] * bool(flagged)


def test_the_direct_option_wins():
    assert len(brierly.score(ROWS, plan=Plan.of({"bins": 2}), bins=4).results[0].bins) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[options]\nbins = 3", "format = 1"),
        ("format = true", "format = 1"),
        ("format = 2\n[new]", "newer.*Upgrade"),
        ("p,y\n0.3,1", "not a plan in TOML"),
        ("format = 1\n[option]", "Did you mean options"),
        ("format = 1\noptions = 3", "must be a table"),
        ("format = 1\nbins = 3", r"Move it under \[options\]"),
        ("format = 1\n[options]\nbinz = 3", '"binz".*Did you mean bins'),
        ("format = 1\n[options]\nfollow-up = 't'", "Did you mean follow_up"),
        ("format = 1\n[options]\ntraining = 'x'", r"under \[audit\]"),
        ("format = 1\n[options]\nplan = 'x'", "Remove it"),
        ("format = 1\n[options]\npercent = 'yes'", "true or false"),
        ("format = 1\n[options]\nweight = true", "text in quotes"),
        ("format = 1\n[options]\noutcome = ['a', 'b']", "outcome.*one name"),
        ("format = 1\n[options]\nlevel = 95", "level.*between 0 and 1"),
        ("format = 1\n[worksheet]\nscale = '0-3'", '"0-1" or "0-2"'),
        pytest.param("format = 1\nx = " + "[" * 5000, "not a plan", id="deep"),
        pytest.param("#" * 1_000_001, "limit", id="long"),
        (b"format = 1 # \xff", "UTF-8"),
    ],
)
def test_a_bad_plan_names_its_fault(text, message):
    with pytest.raises(brierly.InputError, match=f"mine.toml.*{message}"):
        Plan.parse(text, "mine.toml")


@pytest.mark.parametrize(
    "values",
    [{"training": "fit.csv"}, {"where": "a > 1 and b > 2"}, {"outcome": "pow(a, 9) > 1"}],
)
def test_an_upload_names_no_file_and_no_long_expression(values, tmp_path):
    text = Plan.of(values, folder=tmp_path).text
    with pytest.raises(brierly.InputError):
        Plan.parse(text)


@pytest.mark.parametrize(
    "outcome", ["Happened?", "obs > 0.2", "H=h,A=a", "sign(a - b)", "won or not"]
)
def test_an_upload_may_name_any_column(outcome):
    assert Plan.of({"outcome": outcome}, columns=["won or not"]).options["outcome"] == outcome


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_survives_saving_and_stays_text(words, label):
    values = {"event": words, "prob": ({label: words, label + "x": "b"},), "lead": 0.5}
    plan = Plan.of(values, hints={"where": words}, remarks=[words])
    assert Plan.parse(plan.text.encode()).values == values == Plan.of(plan.values).values


def test_a_draft_fixes_the_guesses_and_tells_nothing_of_the_outcomes():
    plan = draft_plan(ROWS)
    fixed = {"prob": ("p",), "outcome": "y", "baseline": "sample", "bins": "auto", "level": 0.95}
    assert plan.options == fixed | {"seed": 0}
    other = draft_plan(ROWS | {"y": [1, 1, 1, 0]})
    changed = set(plan.text.splitlines()) ^ set(other.text.splitlines())
    assert {line.split()[1] for line in changed} == {"sample_sha256"}


def test_paths_start_from_the_plan(write, tmp_path, monkeypatch):
    (tmp_path / "old").mkdir()
    data, training = write("id,p,y / a,0.2,0 / b,0.7,1"), write("id / b", "old/fit.csv")
    monkeypatch.chdir(tmp_path)
    draft_plan(data, id="id", training=training, to="old/plan.toml")
    shutil.move("old", "new")
    result = brierly.audit(data, plan="new/plan.toml")
    assert result.findings[0].code == "training_overlap"
    assert not overrides(
        brierly.audit(data, plan="new/plan.toml", training=tmp_path / "new/fit.csv")
    )


def test_nothing_is_overwritten_unasked(write):
    data, existing = write("p,y / 0.2,0"), write("mine", "plan.toml")
    with pytest.raises(brierly.InputError, match="exists already"):
        draft_plan(data, to=existing)
    with pytest.raises(brierly.InputError, match="is an input"):
        draft_plan(data, to=data, force=True)
    assert (existing.read_text(), data.read_text()) == ("mine\n", "p,y\n0.2,0\n")
    assert draft_plan(data, to=existing, force=True).text == existing.read_text()
    with pytest.raises(brierly.InputError, match="is an input"):
        brierly.score(data, plan=existing.rename(data.with_suffix(".json"))).save(
            data.with_suffix(".json")
        )


def test_reading_a_plan_loads_nothing_heavy():
    code = "import sys, brierly.plan; sys.exit(bool({'numpy', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
