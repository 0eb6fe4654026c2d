"""Small inputs with answers worked by hand, and the faults that other tools have had."""

import shlex
from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import brierly
from tests.commands import run


@pytest.fixture
def scored(write):
    return lambda text, **options: brierly.score(write(text), **options)


@pytest.mark.parametrize(
    ("text", "options", "brier"),
    [
        ("p,y / 0.7,1 / 0.7,0 / 0.4,0 / 0.4,1", "", 0.275),
        ("p,y / 0.8,1 / 0.3,0 / 0.6,1 / 0.1,0 / 0.55,0", "", 0.1205),
        ("p,y / 0.8,1", "", 0.04),
        ("p,y / 0.8,0", "", 0.64),
        ("p,y / 0.8,rain / 0.3,sun / 0.1,SUN", "--positive Rain", 7 / 150),
        ("p,y / 0.2,yes / 0.7,No / 0.9,N", "--positive no", 7 / 150),
        ("p,y / 0.9,1 / 0.6,1", "", 17 / 200),
        ("a,b,c,y / 0.5,0.3,0.2,a / 0.2,0.6,0.2,b", "--prob a=a,b=b,c=c", 0.31),
        ("a,b,c,y / 0.5,0.3,0.2,a / 0.2,0.6,0.2,b", "--prob c,a,b", 0.31),
        ("a,b,c,y / 0.5,0.3,0.2,a / 0.2,0.6,0.2,b", "--prob a,b,c --halve", 0.155),
        ("p_a,p_b,p_c,y / 0.5,0.3,0.2,A / 0.2,0.6,0.2,B", "--prob p_*", 0.31),
        (
            "home,draw,away,y / 0.7,0.2,0.1,home / 0.2,0.5,0.3,draw / 0.1,0.3,0.6,away",
            "--prob away=away,home=home,draw=draw",
            0.26,
        ),
        ("none,some,y / 0.7,0.3,None / 0.4,0.6,some", "--prob none,some", 0.25),
        ("p,y / 80,1 / 30,0", "--percent", 13 / 200),
        ("Chance;Happened? / 80%;yes / 30%;no", "", 13 / 200),
        ("a,b,y / 0.5,0.52,a", "--prob a,b", 0.25 + 0.52**2),
        ("a,b,c,y / 0.7,0.3,0,a / 0.4,0.6,0,b", "--prob a,b,c", 0.25),
        ("a,b,c,y / 0.7,0.3,0,a / 0.4,0.6,0,b", "--prob a,b", 0.25),
        ("p,y,w / 0.9,1,1 / 0.6,0,3 / 0.1,1,0", "--weight w", 109 / 400),
        ("p,events,total / 0.25,1,4 / 0.6,3,5", "", 13 / 60),
        ("h,a,y / 1.5,2.5,h", "--odds h,a", 2 * 0.375**2),
        ("o,u,goals / 1.5,2.5,3", '--odds 1=o,0=u --outcome "goals > 2.5"', 2 * 0.375**2),
        ("p,y,s / 0.9,1,2021 / 7,maybe,2019", '--where "s >= 2020"', 0.01),
        ("p,y / 0.9,1 / -1,0", "--missing -1", 0.01),
        (
            "t,e,p / 1,1,0.8 / 2,1,0.6 / 2,0,0.4 / 4,1,0.3 / 5,0,0.2",
            "--outcome e --follow-up t --horizon 3",
            0.079,
        ),
    ],
)
def test_known_scores(write, text, options, brier):
    found = run("score", write(text), *shlex.split(options), "--json").json
    assert found["results"][0]["brier"]["value"] == approx(brier, abs=1e-12)
    assert found["rows"]["read"] == found["rows"]["used"] + sum(found["rows"]["excluded"].values())


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        ("p,y / 0.8,rain / 0.3,sun / 0.1,sun", "", ["row 2", '"y"', "--positive rain"]),
        ("p,y / 0.8,rain / 0.3,sun", "--positive rian", ["rian", "spelling"]),
        ("p,y / 0.8,1 / 0.3,2 / 0.1,2", "", ["row 3", '"2"', "--positive"]),
        ("p,y / 0.8,yes / 0.3,no / 0.1,maybe", "--positive yes", ["row 4", "--void"]),
        ("p,y / 0.8,1 / 0.3,0 / 0.1,0.5", "--positive 1", ["row 4", "--void"]),
        ("p,y / 1.4,1 / -0.3,0", "", ["input.csv", "row 2", '"p"', '"1.4"']),
        ("p,y / 80,1 / 30,0", "", ["--percent"]),
        ("p,y / 180,1", "--percent", ["0 to 100"]),
        ("p,y / inf,1", "", ["row 2"]),
        ("a,b,y / 0.5,0.5,a / 0.9,0.6,b", "--prob a,b", ["row 3", "1.5"]),
        ("a,b,y / 0.5,0.5,c", "--prob a,b", ['"c"', "categories"]),
        ("a,b,A,B / 0.5,0.5,1,1", "--prob a,b --outcome a=A,b=B", ["row 2", "exactly one"]),
        ("a,b,y / 0.5,0.5,a", "--prob a=a,A=b", ["twice"]),
        ("h,a,y / 0.5,2,h", "--odds h,a", ["decimal odds"]),
        ("p,y", "", ["no rows"]),
        ("p,y / 0.5,", "", ["no outcome"]),
        ("p,y,w / 0.9,1,2 / 0.6,0,-1", "--weight w", ["row 3", "negative"]),
        ("p,y,w / 0.9,1,inf", "--weight w", ["row 2"]),
        ("p,events,total / 0.2,60,50", "", ["row 2", "more events"]),
        ("p,events,total / 0.2,1.5,50", "", ["whole number"]),
        ("p,events,total / 0.2,10,50 / 0.8,40,50 / ,50,100", "", ["row 4", "totals row"]),
        ("p,events,total / 0.2,10,50 / 0.8,40,50 / 0.5,50,100", "", ["row 4", "totals row"]),
        ("p,events,total / 0.2,10,50 / 0.8,40,50 / 1,50,100", "", ["row 4", "totals row"]),
        ("p,events,total / 0.2,10,50 / 0.8,40,50 / Total,50,100", "", ["row 4"]),
        ("p,events,total / 0.21,10,50 / 0.26,9,50", "--bin-means --bins 10", ["Rows 2 and 3"]),
        ("p,chance,y / 0.2,0.3,1", "", ["--prob p or --prob chance"]),
        ("a,b,y / 0.2,0.3,1", "", ["--prob COLUMN", '"a"']),
        ("p,y / 0.2,1", "--prob q", ['"q"', "--prob"]),
        ("p,y / 0.2,1", "--bins 10001", ["10,000"]),
        ("p,y / 0.2,1", "--bins 0,0.5,0.4,1", ["rising"]),
        ("p,y / 0.2,1", "--level 95", ["--level"]),
        ("p,y / 0.2,1", "--baseline 30", ["30%"]),
        ("p,y / 0.2,1", "--where p", ["not a condition"]),
        ("p,y / 0.2,1", "--updates last", ["--id"]),
        ("p,y / 0.2,1", "--nonsense", ["--nonsense"]),
        ("p,y,q / 0.2,1,a / 0.3,0,a", "--id q", ["conflicting", "rows 2, 3"]),
    ],
)
def test_refusals_name_the_cause(write, text, options, named):
    ran = run("score", write(text), *shlex.split(options))
    assert (ran.status, ran.out) == (2, "")
    assert len(ran.err.splitlines()) == 1
    assert [part for part in named if part not in ran.err] == [], ran.err


def test_count_rows_worked_example(scored):
    (entry,) = scored("p,events,total / 0.2,10,50 / 0.8,40,50").results
    found = (entry.brier.value, entry.baseline.brier, entry.skill.value, entry.n)
    assert found == approx((0.16, 0.25, 0.36, 100))
    assert entry.decomposition.reliability == approx(0, abs=1e-15)


def test_five_rows_support_no_claim(scored):
    result = scored("p,y / 0.8,1 / 0.3,0 / 0.6,1 / 0.1,0 / 0.55,0")
    assert result.results[0].decomposition.uncertainty == approx(0.24)
    assert str(result).startswith("Too early to tell")
    assert "5 forecasts cannot tell much about calibration" in str(result)
    assert "few_events" in [finding.code for finding in result.findings]


def test_no_row_vanishes(scored):
    result = scored("Export of 2 May /  / p,y / 0.9,1 /  / ,0 / 0.2,0 / 0.5,void / 0.4,NA")
    assert result.results[0].brier.value == approx(1 / 40)
    assert (result.rows.read, result.rows.used) == (5, 2)
    assert result.table("excluded").rows() == [
        (6, "missing_forecast"),
        (8, "void"),
        (9, "missing_outcome"),
    ]
    assert astuple(result.results[0].missing_bounds) == approx((0.21 / 3, 0.41 / 3))


def test_forecasters_share_their_rows(scored):
    result = scored("a,b,y / 0.1,0.2,0 / 0.9,0.8,1 / 0.4,,1", prob=["a", "b"])
    assert [entry.brier.value for entry in result.results] == approx([0.01, 0.04])
    assert [astuple(one) for one in result.coverage] == [("a", 3, 3), ("b", 2, 3)]


def test_long_tables_use_own_rows_and_say_so(scored):
    result = scored("who,p,y / b,0.8,1 / a,0.9,1 / b,0.4,0", forecaster="who")
    assert [(e.forecaster, e.n) for e in result.results] == [("a", 1), ("b", 2)]
    assert "own_rows" in [finding.code for finding in result.findings]


@pytest.mark.parametrize("form", ["text", "percent", "float32", "float64"])
def test_bins_follow_the_typed_decimals(scored, form):
    if form == "text":
        result = scored("p,y / 0.25,0 / 0.3,1 / 0.65,0 / 0.7,1")
    elif form == "percent":
        result = scored("p,y / 25,0 / 30,1 / 65,0 / 70,1", percent=True)
    else:
        result = brierly.score({"p": np.array([0.25, 0.3, 0.65, 0.7], form), "y": [0, 1, 0, 1]})
    assert [one.n for one in result.results[0].bins] == [0, 0, 1, 1, 0, 0, 1, 1, 0, 0]


def test_log_loss_is_never_clipped(scored):
    result = scored("p,y / 0,1 / 0.5,0")
    assert result.results[0].log_loss.reason.startswith("infinite")
    assert [f.rows for f in result.findings if f.code == "infinite_log_loss"] == [(2,)]
    assert scored("p,y / 1e-20,1 / 0.5,0").results[0].log_loss.value == approx(23.372425, abs=1e-6)
    assert scored("p,y / 0.9,1 / 0.6,1").results[0].log_loss.value == approx(0.308093, abs=1e-6)
    assert scored("p,y / 0,0 / 1,1").results[0].log_loss.value == 0


def test_undefined_says_why_and_the_rest_stands(scored):
    (entry,) = scored("p,y / 0.7,1").results
    assert entry.brier.value == approx(0.09)
    for estimate in (entry.auc, entry.skill, entry.calibration.slope):
        assert estimate.value is None and estimate.reason.startswith("undefined")


def test_decompositions_by_hand(scored):
    (entry,) = scored("p,y / 0.61,0 / 0.69,1 / 0.21,0 / 0.29,0").results
    assert astuple(entry.binned) == approx((0.0425, 0.0625, 0.1875, 0.0016, 0.02))
    (entry,) = scored("p,y / 0.2,1 / 0.5,0 / 0.5,0 / 0.5,1 / 0.8,1").results
    assert astuple(entry.decomposition) == approx((0.086, 0.04, 0.24))


def test_a_lower_score_is_not_better_calibration(scored):
    a, b = scored("a,b,y / 0.5,0.3,0 / 0.5,0.7,1", prob=["a", "b"]).results
    assert b.brier.value < a.brier.value
    assert a.decomposition.reliability < b.decomposition.reliability


def test_weights_have_no_unit(scored):
    small, large = (
        scored(f"p,y,w / 0.9,1,{unit} / 0.6,0,{3 * unit}", weight="w").results[0].brier
        for unit in (1, 1000)
    )
    assert astuple(small)[:4] == approx(astuple(large)[:4])


def test_early_resolutions_are_flagged(scored):
    result = scored("p,y,due / 0.7,yes,2130-01-01 / 0.4,,2130-06-01", time="due")
    assert [f.rows for f in result.findings if f.code == "not_yet_due"] == [(2,)]


def test_series_are_never_paired_by_position():
    prob, outcome = pd.Series([0.9, 0.2], [0, 1]), pd.Series([0, 1], [1, 0])
    with pytest.raises(brierly.InputError, match="index"):
        brierly.brier(outcome, prob)
    with pytest.raises(brierly.InputError, match="index"):
        brierly.score({"p": prob, "y": outcome})


@pytest.mark.parametrize(
    ("baseline", "rival"), [(0.5, 0.25), ("20%", 0.34), ("market", 0.125), ("sample", 0.25)]
)
def test_baselines(scored, baseline, rival):
    (entry,) = scored("p,market,y / 0.9,0.6,1 / 0.2,0.3,0", baseline=baseline).results
    assert (entry.baseline.brier, entry.skill.value) == approx((rival, 1 - 0.025 / rival))


def test_groups_are_judged_against_their_own_rates(scored):
    rows = ["a,0.25,1", *["a,0.25,0"] * 3, "b,0.75,0", *["B,0.75,1"] * 3, ",0.5,1", ",0.5,0"]
    overall, *groups = scored(" / ".join(["g,p,y", *rows]), by="g").results
    assert [(entry.group["g"] or "").lower() for entry in groups] == ["", "a", "b"]
    assert [entry.skill.value for entry in groups] == approx([0, 0, 0], abs=1e-12)
    assert overall.skill.value == approx(0.2)
    assert overall.skill_within_groups.value == approx(0, abs=1e-12)


def test_bin_means_give_bounds_and_no_false_score(scored):
    text = "p,events,total / 0.2,10,50 / 0.8,40,50"
    (entry,) = scored(text, bin_means=True, bins="0,0.5,1").results
    assert (entry.brier.value, entry.skill.value, entry.decomposition) == (None, None, None)
    assert astuple(entry.brier_bounds) == approx((0.0625, 0.3))
    assert entry.baseline.brier == approx(0.25)


def test_rows_table_adds_up(scored):
    result = scored("p,events,total / 0.25,1,4 / 0.6,3,5")
    table = result.table("rows")
    assert table["brier"].to_list() == approx([0.1875, 0.24])
    assert table.select(pl.sum("contribution")).item() == approx(13 / 60)
