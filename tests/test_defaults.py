"""Slips that would give a wrong number if they were let through."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import brierly
from brierly.cells import labels
from tests.commands import run

PARTS = "a,.2,10,50 / a,.8,40,50 / all,.5,50,100 / b,.1,1,10 / b,.7,7,10 / all,.4,8,20"


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (f"g,p,events,total / {PARTS}", [], ["row 4", "totals row"]),
        ("p,events,total / .5,50,100 / .2,10,50 / .8,40,50", [], ["row 2", "rows below"]),
        ("Risk (%),y / 0.5,0 / 0.2,0", [], ["row 2", "--percent", "--prob 'Risk (%)'"]),
        ("p,y / .8,rain / .3,sun / .1,?", ["--positive", "rain"], ["row 4", "--missing"]),
        ("p,y / .8,rain / .1,Pending", ["--positive", "rain"], ["row 3", "--missing"]),
        ("p,y / .8,1", ["--void", "--json"], ["--void needs a value"]),
        ("p,y / .8,1", ["--html", "--bins=5"], ["--html needs a value"]),
        ("p,q,y / .8,.5,1", ["--baseline", "q", "--where", "y = 0"], ["No row"]),
        ("h,a,y / 60,40,h", ["--odds", "h,a"], ["row 2", "--percent"]),
        ("p,y,t / .8,1,1 / .3,0,1e30", ["--time", "t"], ["row 3", "too large"]),
        ("p,y,t / .8,1,45296", ["--time", "t", "--as-of", "20240101"], ["format them as dates"]),
        ("a,b,s,y / 1,2,1,3", ["--mean", "a,b", "--sd", "s"], ["--mean takes one column"]),
        ("m,q,y" + " / 1,a,2" * 4 + " / 1,a,5", ["--members", "m", "--id", "q"], ["4, 6)"]),
        (".8,1 / .3,0", [], ["no header"]),
    ],
)
def test_refusals(write, text, options, words):
    ran = run("score", write(text), *options)
    assert (ran.status, ran.out) == (2, "")
    assert [word for word in words if word not in ran.err] == []


@pytest.mark.parametrize(
    ("text", "options", "brier"),
    [
        (f"g,p,events,total / {PARTS}", ["--where", "g <> 'all'"], 19 / 120),
        ("p,events,total / .1,1,10 / .3,3,10 / .2,4,20 / .5,5,10", [], 8.7 / 50),
        ("Risk (%),y / 50%,0 / 20%,0 / 0,0", [], 0.29 / 3),
        ("Risk (%),y / 0.5,0", ["--percent"], 0.005**2),
        ("Risk (%),y / 0.5,0", ["--prob", "risk (%)"], 0.25),
        ("p,y / .8,+ / .3,-", ["--positive", "+"], 0.065),
        ("p,y / .8,a / .3,b / .1,--", ["--positive", "a", "--missing=--"], 0.065),
    ],
)
def test_what_only_looks_like_a_slip_is_scored(write, text, options, brier):
    found = run("score", write(text), *options, "--json").json
    assert found["results"][0]["brier"]["value"] == approx(brier)


def test_a_totals_row_is_refused_in_a_dataframe_too():
    frame = pd.DataFrame({"p": [0.2, 0.8], "events": [10, 40], "total": [50, 50]})
    frame.loc[2] = frame.sum()
    with pytest.raises(brierly.InputError, match="totals row"):
        brierly.score(frame)


def test_columns_named_like_options_are_pointed_out(write):
    path = write("Forecaster,weight,p,y / a,1,.8,1 / b,2,.3,0")
    said = " ".join(brierly.score(path).made.reading)
    assert "--forecaster Forecaster" in said and "--weight weight" in said
    assert "--" not in " ".join(brierly.score(path, by="forecaster", weight="weight").made.reading)


def test_ids_merged_by_letter_case_are_pointed_out(write):
    for other, is_said in (("Ab", True), ("cd", False)):
        result = brierly.score(write(f"id,p,y / aB,.8,1 / {other},.3,1"), id="id")
        assert ("letter case" in " ".join(result.made.reading)) == is_said


def test_reversed_forecasts_are_pointed_out():
    table = {"p": [0.9, 0.1] * 30, "y": [0, 1] * 30}
    assert [one.code for one in brierly.score(table).findings] == ["looks_reversed"]
    assert brierly.score(table, positive=0).findings == ()
    few = brierly.score({"p": [0.9] * 60 + [0.1] * 8, "y": [0] * 60 + [1] * 8})
    assert [one.code for one in few.findings] == ["few_events"]


def test_row_numbers_of_several_files_are_explained(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("p,y\n.8,1\n.3,\n")
    result = brierly.score(tmp_path / "*.csv")
    assert "within each file" in " ".join(result.made.reading)
    assert [result.table(name)["file"].n_unique() for name in ("excluded", "rows")] == [2, 2]


def test_the_baseline_itself_scores_the_same(write):
    assert "is worst): the same." in str(brierly.score(write("p,events,total / .2,20,100")))


def test_versions_are_not_numbers(write):
    result = brierly.score(write("v,p,y / 3.1,.8,1 / 3.10,.3,0 / 4,.2,0 / 4.0,.6,1.00"), by="v")
    assert [(one.group["v"], one.n) for one in result.results[1:]] == [
        ("3.1", 1),
        ("3.10", 1),
        ("4", 2),
    ]


def test_computed_edges_are_the_decimals_that_were_meant():
    table = {"p": [0.25, 0.3, 0.65, 0.7], "y": [0, 1, 0, 1]}
    bins = brierly.score(table, bins=np.linspace(0, 1, 11)).results[0].bins
    assert [one.low for one in bins if one.n] == [0.2, 0.3, 0.6, 0.7]
    assert brierly.score(table, bins=[0, 2 / 3, 1]).results[0].bins[1].low == 2 / 3


@pytest.mark.parametrize("value", [pd.NA, "False", [True], 2])
def test_a_flag_is_true_or_false(value):
    with pytest.raises(brierly.InputError, match="true or false"):
        brierly.score({"p": [0.5], "y": [1]}, percent=value)


@pytest.mark.parametrize("options", [{"prob": "p"}, {"prob": "a=p,b=q"}, {"positive": "x"}])
def test_a_measurement_taken_for_labels_is_refused_without_work_per_label(options, monkeypatch):
    calls, label_keys = [], labels.label_keys
    monkeypatch.setattr(labels, "label_keys", lambda text: calls.append(1) or label_keys(text))
    table = {"p": [0.5] * 500, "q": [0.5] * 500, "y": np.arange(500) / 7}
    with pytest.raises(brierly.InputError):
        brierly.score(table, independent=True, **options)
    assert 0 < len(calls) < 5


def test_a_file_on_standard_input_is_not_overwritten(write):
    path = write("p,y / 0.2,1")
    with path.open() as source:
        command = [sys.executable, "-m", "brierly", "score", "-", "--html", path]
        assert subprocess.run(command, stdin=source, capture_output=True).returncode == 2
    assert path.read_text() == "p,y\n0.2,1\n"


def test_a_past_baseline_with_no_past_says_so():
    table = {"p": [0.7] * 60, "y": [1, 0] * 30, "due": range(1, 61), "made": [0] * 60}
    result = brierly.score(table, time="due", issued="made", baseline="past")
    assert [(f.severity, f.count) for f in result.findings if f.code == "no_past"] == [
        ("warning", 60)
    ]


@pytest.mark.parametrize(("last", "as_of"), [(20240301, "2024-03-01"), (20240341, "20240341")])
def test_compact_dates_are_dates(write, last, as_of):
    path = write(f"p,y,day / 0.2,1,20240229 / 0.3,0, / 0.4,1,{last}")
    assert brierly.score(path, time="day").made.as_of == as_of


@pytest.mark.parametrize(("header", "is_noted"), [("Due date", True), ("step", False)])
def test_a_spreadsheets_day_numbers_are_pointed_out(write, header, is_noted):
    ran = run("score", write(f"p,y,{header} / 0.2,1,45296 / 0.3,0,45297"), "--time", header)
    assert ran.status == 0
    assert ("format them as dates" in " ".join(ran.out.split())) == is_noted


def test_a_row_with_another_weight_is_no_copy(write):
    path = write("p,y,q,at,w / .5,1,a,1,1 / .5,1,a,1,3 / .5,1,a,1,3 / .2,0,b,1,1")
    result = brierly.score(path, id="q", issued="at", weight="w")
    assert result.rows.excluded == {"duplicate": 1}
    assert result.results[0].brier.value == approx((4 * 0.25 + 0.04) / 5)


@pytest.mark.parametrize("verb", ["rank", "compare", "recalibrate"])
def test_bin_means_are_not_offered_where_they_are_refused(write, verb):
    assert "--bin-means" not in run(verb, "--help").out
    path = write("p,q,events,total / .2,.3,10,50 / .8,.7,40,50")
    ran = run(verb, path, "--prob", "p", "--prob", "q", "--bin-means", "--bins", 2)
    assert ran.status == 2 and "--bin-means cannot be" in ran.err


@pytest.mark.parametrize("more", [{}, {"time": "day"}, {"batch_rows": 500}])
@pytest.mark.parametrize(("events", "is_few"), [(6, True), (12, False)])
def test_a_few_events_that_each_fill_several_rows_are_few(events, is_few, more):
    match = np.arange(300).repeat(5)
    happened = np.isin(match, np.arange(events) * 23)
    prob = np.random.default_rng(0).uniform(0.01, 0.05, len(match)) + 0.1 * happened
    table = {"p": prob, "y": happened, "match": match, "day": match // 3}
    result = brierly.score(table, cluster="match", simulations=0, **more)
    said = [one.message for one in result.findings if one.code == "few_events"]
    assert len(said) == is_few and all("under 10 clusters with" in one for one in said)
