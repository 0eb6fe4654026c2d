"""Forecasts of a number, and those with times of issue, batch by batch."""

import numpy as np
import polars as pl
import pytest
import scoringrules
from pytest import approx

import brierly
from brierly.evaluation import accumulator
from tests.alike import assert_alike


def ensembles(n, decimals=1):
    rng = np.random.default_rng(0)
    centre = rng.normal(3, 4, n)
    table = pl.DataFrame(
        {f"m{at}": (centre + rng.normal(0, 1.5, n)).round(1) for at in range(5)}
        | {
            "mm": (centre + rng.normal(0, 2, n)).round(decimals),
            "mu": centre,
            "sigma": rng.uniform(1, 3, n),
            "w": rng.integers(0, 4, n),
            "g": rng.choice(["a", "B", "c"], n),
            "day": rng.integers(0, 60, n),
        }
    )
    gaps = pl.int_range(n) % 53
    return table.with_columns(pl.when(gaps != 3).then("m1"), pl.when(gaps != 8).then("mm"))


MEMBERS, NORMAL = {"members": "m0,m1,m2,m3,m4"}, {"mean": "mu", "sd": "sigma"}


def both_ways(verb, table, **options):
    options = {"outcome": "mm", "simulations": 0} | options
    return [verb(table, **options, **how).to_dict() for how in ({"batch_rows": 400}, {})]


@pytest.mark.parametrize(
    "options",
    [
        MEMBERS | {"by": "g", "fair": True},
        MEMBERS | {"threshold": [0, 5], "time": "day", "weight": "w"},
        MEMBERS | {"threshold": 5, "by": "g", "baseline": 3},
        MEMBERS | {"outcome": "mm <= 2", "cluster": "day"},
        NORMAL | {"forecaster": "g", "baseline": "m0", "threshold": 1, "cluster": "day"},
        NORMAL | MEMBERS,
    ],
)
def test_scores_agree_with_memory(options):
    batched, whole = both_ways(brierly.score, ensembles(1500), **options)
    for part in ("rows", "findings", "coverage", "results"):
        assert_alike(batched[part], whole[part], 1e-12)


@pytest.mark.parametrize("options", [{"by": "g"}, {"time": "day", "weight": "w"}])
def test_comparisons_agree_with_memory(options):
    batched, whole = both_ways(brierly.compare, ensembles(1500), **MEMBERS, **NORMAL, **options)
    for part in ("measure", "rows", "results", "pairs"):
        assert_alike(batched[part], whole[part], 1e-11)


@pytest.mark.parametrize("verb", [brierly.compare, brierly.rank])
def test_an_ensemble_beside_a_normal_forecast(verb):
    table = ensembles(300).drop_nulls()
    observed = table["mm"].to_numpy()
    wanted = [
        scoringrules.crps_normal(observed, *table.select("mu", "sigma").to_numpy().T).mean(),
        scoringrules.crps_ensemble(observed, table[:, :5].to_numpy(), estimator="qd").mean(),
    ]
    result = verb(table, outcome="mm", **NORMAL, **MEMBERS)
    if verb is brierly.compare:
        assert [entry.crps_form for entry in result.results] == ["normal", "plain"]
        assert [entry.crps.value for entry in result.results] == approx(wanted)
    else:
        assert list(result.table()["adjusted"]) == approx(sorted(wanted))


def test_pooled_outcomes_keep_their_bound_however_they_are_batched(monkeypatch):
    monkeypatch.setattr(accumulator, "MOST_CELLS", 200)
    table, options = ensembles(3000, decimals=12), {"outcome": "mm", **NORMAL}
    (exact,) = brierly.score(table, **options).results
    small, large = (brierly.score(table, batch_rows=rows, **options) for rows in (170, 3000))
    assert_alike(small.to_dict()["results"], large.to_dict()["results"], 1e-12)
    (said,) = [one.message for one in small.findings if one.code == "approximate_baseline"]
    bound = float(said.split()[-1].rstrip("."))
    assert bound / 10 < abs(small.results[0].baseline.crps - exact.baseline.crps) < bound < 0.01


def test_an_id_with_two_measurements_is_refused_across_batches():
    table = {"mu": [1, 2, 3, 4], "sigma": [1] * 4, "mm": [1.5, 2, 3, 2.5], "id": list("abca")}
    with pytest.raises(brierly.InputError, match="conflicting outcomes"):
        brierly.score(table, outcome="mm", id="id", batch_rows=2, **NORMAL)


@pytest.mark.parametrize("options", [{}, {"as_of": "2024-03-01"}])
def test_times_of_issue_and_resolution_agree_with_memory(options):
    rng, n = np.random.default_rng(1), 1500
    due = np.datetime64("2024-01-01") + np.sort(rng.integers(0, 100, n))
    table = {
        "p": rng.random(n).round(2).clip(0.01, 0.99),
        "y": rng.integers(0, 2, n),
        "due": due,
        "made": due - rng.integers(0, 20, n),
        "known": due - rng.integers(1, 6, n),
    }
    roles = {"outcome": "y", "time": "due", "issued": "made", "resolved": "known"}
    batched, whole = both_ways(brierly.score, table, **roles, **options)
    assert {"late_forecast", "not_yet_due"} <= {one["code"] for one in whole["findings"]}
    assert [one for one in batched["findings"] if one["code"] != "no_leads"] == whole["findings"]
    assert batched["made"]["as_of"] == whole["made"]["as_of"]
    for part in ("rows", "results"):
        assert_alike(batched[part], whole[part], 1e-12)
