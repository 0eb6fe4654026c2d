"""Intervals under unequal clusters, few periods, weights and censoring."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import brierly
from benchmarks import coverage_studies
from benchmarks.crossed import estimates_of
from brierly.stats.inference import pearson
from brierly.stats.inference.units import CLUSTERS, Between, Units
from brierly.stats.segments import Segments


def forecasts(n, seed=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1, n)
    found = {"a": special.expit(log_odds), "b": special.expit(log_odds + rng.normal(0, 0.5, n))}
    return found | {"y": (rng.random(n) < found["a"]).astype(int)}


def codes(result):
    return {one.code: one.message for one in result.findings}


def test_unequal_clusters_get_the_jackknife():
    sizes = np.array([50, 3, 8, 20, 5])
    cluster, values = np.arange(5).repeat(sizes), np.random.default_rng(0).normal(size=86)
    units = Units.weighing(Segments.whole(5), np.array([CLUSTERS], object), sizes * 1.0)
    found = Between.of(units, np.bincount(cluster, values - values.mean()) / 86)
    without = np.array([values[cluster != at].mean() for at in range(5)])
    assert found.variance == pytest.approx(4 / 5 * np.sum((without - values.mean()) ** 2))
    assert found.df == pytest.approx(86**2 / (sizes**2).sum() - 1, abs=0.05)


def test_the_warning_counts_effective_clusters():
    table = forecasts(1960) | {"c": np.arange(25).repeat([1000] + [40] * 24)}
    result = brierly.score(table, prob="a", cluster="c", simulations=0)
    assert result.results[0].dependence.effective == 3.7
    assert "25 clusters, so unequal that they count as 3.7" in codes(result)["few_clusters"]


def test_blocks_of_time_do_not_hide_how_few_the_clusters_are():
    table = forecasts(48) | {"c": np.arange(48) // 4, "day": np.arange(48)}
    result = brierly.score(table, prob="a", cluster="c", time="day", simulations=0)
    assert "Only 12 clusters" in codes(result)["few_clusters"]


def test_few_dates_count_as_clusters_do():
    table = forecasts(400) | {"year": 2000 + np.arange(400) % 3}
    timed, clustered = (brierly.score(table, prob="a", **{x: "year"}) for x in ("time", "cluster"))
    assert timed.results[0].brier.high == pytest.approx(clustered.results[0].brier.high)
    assert timed.results[0].dependence.kind == "periods"
    assert "Only 3 periods" in codes(timed)["few_periods"]


def test_lasting_clusters_do_not_hide_the_periods():
    rng, table = np.random.default_rng(1), forecasts(4000)
    table |= {"firm": np.arange(4000) // 8, "year": 2000 + np.arange(4000) % 8}
    table["y"] = rng.random(4000) < table["a"] * np.tile([0.5, 0.6, 1.4, 1.5], 1000)
    firms, years, both = (
        brierly.score(table, prob="a", simulations=0, **named).results[0].calibration.intercept
        for named in ({"cluster": "firm"}, {"time": "year"}, {"cluster": "firm", "time": "year"})
    )
    assert both.low == pytest.approx(years.low)
    assert both.high - both.low > 3 * (firms.high - firms.low)


@pytest.mark.parametrize("seed", range(6))
def test_naming_dependence_never_narrows_an_interval(seed):
    table = forecasts(300, seed) | {"day": np.arange(300) // (4, 60)[seed % 2]}
    table |= {"c": np.arange(300) // 2 if seed < 4 else np.arange(300) % 30}

    def found(**named):
        result = brierly.compare(table, prob=["a", "b"], **named)
        return estimates_of(result.results[0], result.pairs[0], 3), result.pairs[0].p_value

    plain, clustered, timed = found(), found(cluster="c"), found(time="day")
    both = found(cluster="c", time="day")
    for (less, p), (more, larger_p) in ((plain, clustered), (plain, timed), (clustered, both)):
        assert larger_p >= p - 1e-12
        for name, one in less.items():
            if name not in ("reliability difference", "resolution difference") or less is plain[0]:
                assert more[name].low <= one.low + 1e-12, name
                assert more[name].high >= one.high - 1e-12, name


def test_days_that_agree_by_chance_prove_nothing():
    table = {"day": range(10), "a": [0.6] * 10, "b": [0.5] * 10, "e": [7] + [6] * 9, "n": [10] * 10}
    options = {"prob": ["a", "b"], "events": "e", "total": "n"}
    plain, timed = (brierly.compare(table, **options, **x).pairs[0] for x in ({}, {"time": "day"}))
    assert timed.p_value >= plain.p_value > 0.2


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("clusters of 1,000 and 24 of 40", 0.93),
        ("credit grades over 8 years", 0.9),
        ("case-control, controls at weight 50", 0.93),
        ("two years of days, autocorrelation 0.97", 0.9),
        ("censoring that follows risk", 0.9),
    ],
)
def test_hard_studies_are_covered(name, goal, runs=150):
    found = coverage_studies.simulate(name, runs)
    for held, width in (found["brier"], found["observed_over_expected"]):
        assert held >= goal - 2 * (goal * (1 - goal) / runs) ** 0.5
        assert width < 1.8


def test_censoring_that_follows_risk_is_weighed_within_tenths():
    table = coverage_studies.censored(0.6)[0](np.random.default_rng(0))
    result = brierly.score(table, prob="p", follow_up="follow_up", horizon=1, simulations=0)
    time, ended, risks = table["follow_up"], table["y"], []
    for rows in np.split(np.argsort(table["p"]), 10):
        seen = stats.CensoredData(time[rows][ended[rows]], right=time[rows][~ended[rows]])
        risks.append(stats.ecdf(seen).cdf.evaluate(1))
    (entry,) = result.results
    assert entry.censoring.strata == 10
    assert entry.base_rate == pytest.approx(np.mean(risks))
    ratio = entry.calibration.observed_over_expected.value
    assert ratio == pytest.approx(np.mean(risks) / table["p"].mean())
    assert "censoring_follows_risk" in codes(result)


def test_long_and_wide_tables_get_the_same_censoring_weights():
    wide = pl.DataFrame(coverage_studies.censored(0.6, 600)[0](np.random.default_rng(0)))
    wide = wide.with_row_index("who").with_columns(q=pl.col("p").reverse() / 4 + pl.col("p") / 2)
    long = wide.unpivot(["p", "q"], index=["who", "y", "follow_up"])
    options = {"follow_up": "follow_up", "horizon": 1, "outcome": "y"}
    ours = brierly.compare(long, prob="value", forecaster="variable", id="who", **options)
    theirs = brierly.compare(wide, prob=["p", "q"], **options)
    assert theirs.results[0].censoring.strata > 1
    assert ours.pairs[0].difference.low == pytest.approx(theirs.pairs[0].difference.low)
    assert ours.results[1].brier.value == pytest.approx(theirs.results[1].brier.value)


def test_observed_over_expected_under_censoring_is_the_standard_one(data):
    options = {"prob": "pgr", "outcome": "status", "follow_up": "days", "horizon": 1826}
    (entry,) = brierly.score(data / "gbsg.csv", simulations=0, **options).results
    assert entry.calibration.observed_over_expected.value == pytest.approx(0.995586, abs=1e-6)


def test_resamples_of_no_events_do_not_look_certain():
    table = {"p": np.linspace(0.005, 0.02, 100), "y": np.zeros(100)}
    assert brierly.score(table, bootstrap=200).results[0].brier.high > 0.02


def test_a_forecast_that_is_far_off_is_plainly_worse():
    table = {"m1": np.arange(100, 106), "m2": np.arange(110, 116), "y": [1, 2, 3, 4, 5, 9]}
    assert brierly.score(table, members="m*", outcome="y").results[0].skill.high < -10


@pytest.mark.parametrize("per_day", [1, 3, 100])
def test_the_ranges_of_monitor_are_those_of_score(per_day):
    table = pl.DataFrame(forecasts(600) | {"day": np.arange(600) // per_day})
    options = {"prob": "a", "time": "day", "baseline": 0.4}
    (status,) = brierly.monitor(table, window=300, **options).groups
    for period, rows in ((status.whole, table), (status.recent, table.tail(300))):
        (entry,) = brierly.score(rows, simulations=0, **options).results
        for ours, theirs in ((period.score, entry.brier), (period.skill, entry.skill)):
            assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_the_highest_of_several_gamma_curves():
    rng = np.random.default_rng(0)
    centre, skew = rng.normal(0, [[[0.1]], [[1.0]]], (2, 3, 300))
    scale, normal = rng.uniform(0.8, 1.2, skew.shape), rng.uniform(0.5, 5, 300)
    each = stats.pearson3.ppf(special.ndtr(normal), skew, centre, scale)
    assert pearson.highest(normal, centre, scale, skew) == pytest.approx(each.max(axis=0), abs=1e-7)
