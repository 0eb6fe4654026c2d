"""Plans are loaded, saved and audited against."""

import shlex
from hashlib import sha256

import pytest

import brierly
from tests.commands import run
from tests.web.visiting import Page, result_of, submit, upload

PLAN = b"""format = 1\r
# Our own comment.\r
[worksheet]\r
event = "Rain"\r
[options]\r
prob = ["p"]\r
outcome = "y"\r
id = ["case"]\r
bins = [0, 0.25, 1]\r
"""


def load(client, plan):
    files = {"plan": ("ours.toml", plan)}
    return submit(client, client.get("/worksheet"), files=files, action="load")


def test_a_plan_keeps_its_text_until_it_is_changed(client):
    loaded = load(client, PLAN)
    assert submit(client, loaded, action="save").content == PLAN
    changed = brierly.Plan.parse(submit(client, loaded, action="save", level="90%").content)
    assert changed.values == brierly.Plan.parse(PLAN).values | {"level": 0.9}


def test_the_worksheet_audits_against_training_data(client):
    files = {
        "file": ("test.csv", b"case,p,y\na,0.7,1\nb,0.4,0"),
        "training": ("train.csv", b"case\nb\nc"),
    }
    slip = submit(client, load(client, PLAN), files=files, action="audit", level="much")
    assert list(Page(slip).faults) == ["level"]
    found = result_of(client, slip, action="audit", level="")
    assert found["made"]["plan_sha256"] == sha256(PLAN).hexdigest()
    assert [f["rows"] for f in found["findings"] if f["code"] == "training_overlap"] == [[3]]


@pytest.mark.parametrize(
    "line",
    [
        b'[audit]\ntraining = ["train.csv"]',
        b'where = "abs(p) > 0"',
        b'plan = "x"',
        b'query = "SELECT 1"',
        b'truth = "y.csv"',
        b"=",
    ],
)
def test_an_uploaded_plan_names_no_file_and_no_expression(client, line):
    assert list(Page(load(client, PLAN + line)).faults) == ["plan"]


def test_a_results_choices_become_a_plan(client):
    form = upload(client, b"a,b,c,result\n0.5,0.3,0.2,A\n0.1,0.3,0.6,C\n0.2,0.6,0.2,B")
    *_, key, run = submit(client, form, follow=False, bins="4").headers["location"].split("/")
    sheet = client.get("/worksheet", params={"file": key, "run": run})
    saved = brierly.Plan.parse(submit(client, sheet, action="save").content)
    assert saved.options == {"prob": ("A=a,B=b,C=c",), "outcome": "result", "bins": 4}


DATA = ("test.csv", b"case,p,y\na,0.7,1\nb,0.4,0")


def test_replacing_the_forecasts_keeps_the_training_data(client):
    files = {"file": DATA, "training": ("train.csv", b"case\nb\nc")}
    sheet = load(client, PLAN)
    submit(client, sheet, files=files, action="audit", follow=False)
    files = {"file": ("new.csv", DATA[1] + b"\nc,0.5,1")}
    found = result_of(client, sheet, files=files, action="audit")
    assert [f["rows"] for f in found["findings"] if f["code"] == "training_overlap"] == [[3, 4]]
    found = result_of(client, submit(client, sheet, remove="training"), action="audit")
    assert found["worksheet"]["training_sha256"] is None


def test_a_chosen_plan_counts_without_being_loaded(client):
    blank, files = client.get("/worksheet"), {"plan": ("ours.toml", PLAN), "file": DATA}
    found = result_of(client, blank, files=files, action="audit")
    assert found["made"]["plan_sha256"] == sha256(PLAN).hexdigest()
    assert submit(client, blank, files=files, action="save").content == PLAN
    both = submit(client, blank, files=files, action="save", level="0.9")
    assert brierly.Plan.parse(both.content).values == brierly.Plan.parse(PLAN).values | {
        "level": 0.9
    }


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"baseline": "1.5"}, "baseline"),
        ({"holdout_from": "last spring"}, "holdout_from"),
        ({"as_of": "2026-02-30"}, "as_of"),
        ({"follow_up": "days"}, "horizon"),
        ({"lookback": "30d"}, "lookback"),
        ({"encoding": "latin-99"}, "encoding"),
        ({"where": "abs(p) > 0"}, "where"),
    ],
)
def test_a_plan_that_cannot_run_is_not_saved(client, typed, field):
    page = Page(submit(client, client.get("/worksheet"), action="save", **typed))
    assert list(page.faults) == [field]


def test_a_plan_may_leave_to_the_data_what_only_it_can_tell(client):
    typed = {"members": "m*", "baseline": "1.5", "as_of": "today", "holdout_from": "12"}
    saved = submit(client, client.get("/worksheet"), action="save", **typed)
    assert brierly.Plan.parse(saved.content).options["baseline"] == "1.5"


def followed(found):
    return {one["name"]: one["status"] for one in found["worksheet"]["checked"]}.get(
        "plan_override"
    )


@pytest.mark.parametrize("change", [{"baseline": "0.3"}, {"bins": ""}, {"event": "Snow"}])
def test_a_change_to_a_loaded_plan_is_flagged_and_the_command_repeats_it(
    client, tmp_path, monkeypatch, change
):
    found = result_of(client, load(client, PLAN), files={"file": DATA}, action="audit", **change)
    assert followed(found) == "warning"
    assert [one["code"] for one in found["findings"]].count("plan_override") == 1
    monkeypatch.chdir(tmp_path)
    (tmp_path / DATA[0]).write_bytes(DATA[1])
    again = run(*shlex.split(found["made"]["command"])[1:], "--json")
    assert again.json["results"] == found["results"]


def test_only_a_saved_plan_can_have_been_followed(client):
    files = {"file": DATA, "training": ("train.csv", b"case\nc")}
    assert followed(result_of(client, load(client, PLAN), files=files, action="audit")) == "passed"
    typed = result_of(client, client.get("/worksheet"), files=files, action="audit", id="case")
    assert followed(typed) is None and typed["made"]["plan_sha256"] is None


def test_an_audit_names_its_baseline_and_whose_each_chart_is(client):
    files = {"file": ("two.csv", b"ann,bo,y\n0.7,0.6,1\n0.4,0.2,0")}
    sheet = client.get("/worksheet")
    words = Page(
        submit(client, sheet, files=files, action="audit", prob="ann\nbo", baseline="0.3")
    ).words
    assert "gain over always saying 30%" in words and "(ann)" in words and "(bo)" in words
