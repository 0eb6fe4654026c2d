"""Ensembles and normal forecasts, against scoringrules, `scores` and worked cases."""

import operator
from functools import partial

import numpy as np
import pytest
import scoringrules
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scores.probability import brier_score_for_ensemble

import brierly
from benchmarks.ensembles import coverage
from brierly import InputError

score = partial(brierly.score, simulations=0)
RANDOM = np.random.default_rng(0)
# Rounded, so that members tie with each other, with outcomes and with thresholds.
MEMBERS, OBSERVED = RANDOM.gamma(1, 3, (300, 7)).round(), RANDOM.gamma(1, 3, 300).round()
WEIGHT = RANDOM.uniform(0, 2, 300)


def table(members=MEMBERS, observed=OBSERVED, **more):
    return {f"m{at}": column for at, column in enumerate(np.transpose(members))} | {
        "y": observed,
        **more,
    }


def test_the_worked_case():
    assert brierly.crps(2, [0, 1, 5]) == pytest.approx(8 / 9)
    assert brierly.crps(2, [0, 1, 5], fair=True) == pytest.approx(1 / 3)
    assert brierly.crps([2], [[5]]) == 3


def test_innsbruck(data):
    source, members = data / "innsbruck.csv", "rainfc.*"
    (entry,) = score(source, members=members, outcome="rain", threshold=10).results
    (event,) = score(source, members=members, outcome="rain > 10").results
    assert entry.crps.value == pytest.approx(6.977277, abs=5e-7)
    assert entry.brier.value == event.brier.value == pytest.approx(0.269449, abs=5e-7)
    (dated,) = score(source, members=members, outcome="rain", time="date").results
    (plain,) = score(source, members=members, outcome="rain", independent=True).results
    assert entry.crps.se == dated.crps.se > 1.4 * plain.crps.se


@pytest.mark.parametrize(("form", "estimator"), [("plain", "nrg"), ("fair", "fair")])
def test_ensembles_agree_with_scoringrules(form, estimator):
    losses = scoringrules.crps_ensemble(OBSERVED, MEMBERS, estimator=estimator, backend="numpy")
    theirs, fair = np.average(losses, weights=WEIGHT), form == "fair"
    (entry,) = score(table(w=WEIGHT), members="m*", weight="w", fair=fair).results
    assert (entry.crps.value, entry.crps_form) == (pytest.approx(theirs), form)
    assert brierly.crps(OBSERVED, MEMBERS, weight=WEIGHT, fair=fair) == pytest.approx(theirs)


def test_normal_forecasts_agree_with_scoringrules():
    mean, sd = MEMBERS[:, 0], WEIGHT + 0.01
    (entry,) = score({"m": mean, "s": sd, "y": OBSERVED}, mean="m", sd="s").results
    theirs = scoringrules.crps_normal(OBSERVED, mean, sd, backend="numpy")
    assert entry.crps.value == pytest.approx(theirs.mean())
    assert entry.crps.se == pytest.approx(theirs.std(ddof=1) / 300**0.5)


def test_skill_is_against_all_outcomes_as_one_ensemble():
    (entry,) = score(table(), members="m*").results
    rival = np.abs(OBSERVED[:, None] - OBSERVED).mean() / 2
    assert entry.baseline.crps == pytest.approx(rival)
    assert entry.skill.value == pytest.approx(1 - entry.crps.value / rival)
    (entry,) = score(table(), members="m*", baseline=2).results
    assert entry.baseline.crps == pytest.approx(np.abs(OBSERVED - 2).mean())


def test_thresholds_agree_with_scores():
    arrays = xr.DataArray(MEMBERS, dims=("case", "member")), xr.DataArray(OBSERVED, dims="case")
    theirs = partial(
        brier_score_for_ensemble, *arrays, "member", [1, 4], event_threshold_operator=operator.gt
    )
    entries = score(table(), members="m*", threshold=[1, 4]).results
    assert [e.brier.value for e in entries] == pytest.approx(theirs(fair_correction=False).values)
    assert [e.fair_brier.value for e in entries] == pytest.approx(theirs().values)


@pytest.mark.parametrize(
    ("sign", "holds"),
    [(">", operator.gt), (">=", operator.ge), ("<", operator.lt), ("<=", operator.le)],
)
def test_an_event_is_read_from_members_and_outcome_alike(sign, holds):
    (entry,) = score(table(), members="m*", outcome=f"y {sign} 2").results
    expected = ((holds(MEMBERS, 2).mean(axis=1) - holds(OBSERVED, 2)) ** 2).mean()
    assert entry.brier.value == pytest.approx(expected)


def test_a_normal_forecast_of_frost():
    (entry,) = score({"m": [1], "s": [1], "y": [-1]}, mean="m", sd="s", outcome="y < 0").results
    assert entry.brier.value == pytest.approx(0.841344746**2)


def test_a_tied_outcome_is_shared_among_its_ranks():
    (entry,) = score(table([[0, 0, 3], [1, 2, 3]], [0, 9]), members="m*").results
    assert entry.rank_histogram == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_calibrated_ensembles_with_many_ties_have_a_flat_histogram():
    draws = np.random.default_rng(1).poisson(0.5, (20_000, 5))
    (entry,) = score(table(draws[:, 1:], draws[:, 0]), members="m*").results
    assert entry.rank_histogram == pytest.approx([0.2] * 5, abs=0.01)


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=12), st.sampled_from([0, 1e12]))
def test_crps_is_its_definition_however_far_from_zero(values, shift):
    observed, members = values[0], np.array(values[1:])
    expected = np.abs(members - observed).mean() - np.abs(members[:, None] - members).mean() / 2
    assert brierly.crps(observed + shift, members + shift) == pytest.approx(expected, abs=1e-9)


def test_a_row_that_lacks_a_member_is_left_out_and_counted():
    result = score(table([[0, 1, 5], [0, np.nan, 5]], [2, 2]), members="m*")
    assert result.rows.excluded == {"missing_forecast": 1}
    assert result.results[0].crps.value == pytest.approx(8 / 9)


def test_intervals_cover_skewed_losses():
    runs = 400
    assert min(coverage("rain", 100, runs)) > 0.95 - 2.5 * (0.95 * 0.05 / runs) ** 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": "m0", "fair": True}, "two members"),
        ({"members": "m*", "outcome": "y > 2", "fair": True}, "--threshold"),
        ({"members": "m*", "outcome": "sqrt(y) > 2"}, "--threshold"),
        ({"members": "m*", "outcome": "y > 2", "baseline": 5}, "--baseline"),
        ({"mean": "m0", "sd": "m1"}, "above 0"),
        ({"mean": "m0"}, "--sd"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        score(table(), **options)


@pytest.mark.parametrize("members", [[[1, np.nan]], [[1, np.inf]], [[1, 2], [3, 4]], [1, 2]])
def test_the_plain_function_refuses_gaps_and_never_broadcasts(members):
    with pytest.raises(InputError):
        brierly.crps([1], members)


def test_a_threshold_counts_once_and_bounds_the_missing_outcomes():
    table = {"m1": [0, 2, 0], "m2": [3, 2, 0], "y": [2, None, 0]}
    (entry,) = brierly.score(table, members="m*", outcome="y", threshold=[1, 1]).results
    assert (entry.missing_bounds.low, entry.missing_bounds.high) == pytest.approx(
        (0.25 / 3, 1.25 / 3)
    )


TWO = {
    "a1": [0, 2, 0],
    "a2": [3, 2, 0],
    "b1": [1, 1, 1],
    "b2": [2, 5, 2],
    "b3": [0, 1, 4],
    "y": [2, 0, 1],
}


@pytest.mark.parametrize("fair", [False, True])
def test_ensembles_of_different_sizes_are_ranked(fair):
    options = {"members": ["a*", "b*"], "outcome": "y", "fair": fair}
    ranked = brierly.rank(TWO, **options).to_dict()["ranking"]
    scored = {one.forecaster: one.crps.value for one in brierly.score(TWO, **options).results}
    assert {one["forecaster"]: one["adjusted"]["value"] for one in ranked} == pytest.approx(scored)


def test_an_infinite_log_loss_at_a_threshold_names_its_rows():
    found = brierly.score(TWO, members="a*", outcome="y", threshold=1).findings
    assert [one.rows for one in found if one.code == "infinite_log_loss"] == [(2,)]


def test_a_number_has_no_void_label():
    with pytest.raises(brierly.InputError, match="--missing"):
        brierly.score(TWO, members="a*", outcome="y", void="0")
