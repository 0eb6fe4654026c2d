"""The calibration test: its level and power, where it finds a fault, and its words."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import brierly
from benchmarks import verdicts as designs
from brierly.stats.calibration.cells import Cells
from brierly.stats.calibration.chance import simulate, with_neighbours
from brierly.stats.calibration.groups import level_and_slope
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally


def said(result):
    return " ".join(str(result).split())


def p_value(table, seed):
    """Without the rest of `score`, which takes longer than a test on few cells."""
    if "total" in table:
        counts = np.append(table["events"], table["total"] - table["events"]) * 1.0
        happened = np.repeat(np.int8([1, 0]), len(table["p"]))
        sample = Sample(prob=np.tile(table["p"], 2), outcome=happened, count=counts)
    else:
        sample = Sample(prob=table["p"], outcome=table["y"].view(np.int8), weight=table.get("w"))
    return simulate(Cells.of(Tally.of(sample)), 99, seed, 0.95).p_value


def small_case_control(truth=designs.calibrated):
    population = designs.rows(4000, -5, 1, truth)
    return designs.sampled(population, lambda _, event: np.where(event, 1, 0.02))


@pytest.mark.parametrize(
    ("design", "least", "most"),
    [
        (designs.grades(), 0.015, 0.09),
        (small_case_control(), 0.015, 0.09),
        (designs.grades(np.array([10, 1, 1, 1, 1, 1, 1])), 0.9, 1),
        (designs.grades(np.array([2, 2, 2, 1, 1, 1, 1])), 0.9, 1),
        (small_case_control(lambda prob: 2 * prob), 0.9, 1),
    ],
)
def test_level_and_power(design, least, most):
    rng = np.random.default_rng(0)
    assert least <= np.mean([p_value(design(rng), at) <= 0.05 for at in range(200)]) <= most


def test_one_probability_gives_about_the_binomial_test():
    table = {"p": [0.5], "events": [61], "total": [100]}
    (entry,) = brierly.score(table, simulations=9999).results
    assert entry.calibration_p_value == pytest.approx(stats.binomtest(61, 100).pvalue, abs=0.006)


def test_a_gross_fault_gets_the_smallest_p_that_the_draws_allow():
    table = designs.rows(300, 0, 1, lambda prob: 1 - prob)(np.random.default_rng(0))
    assert brierly.score(table).results[0].calibration_p_value == 1 / 500


def test_the_verdict_says_where_the_fault_is():
    events = np.rint(designs.GRADES * designs.OBLIGORS)
    events[0] = 14
    result = brierly.score({"p": designs.GRADES, "events": events, "total": designs.OBLIGORS})
    assert "When you said 0.03%, it happened 14 times in 5,000 (0.28%)." in said(result)


def test_a_sample_without_surprises_is_not_called_timid_for_its_repeats():
    prob = np.repeat([0.03, 0.97] * 15, 50)
    table = {"p": prob, "y": prob > 0.5, "race": np.arange(30).repeat(50)}
    assert brierly.score(table, cluster="race").results[0].calibration_p_value > 0.05
    assert brierly.score(table, independent=True).results[0].calibration_p_value == 1 / 500


def test_finding_nothing_says_what_could_still_be_true():
    result = brierly.score({"p": [0.2], "events": [20], "total": [100]})
    low, high = stats.binomtest(20, 100).proportion_ci(method="wilson")
    assert f"could still happen {low / 0.2:.2f} to {high / 0.2:.2f} times as often" in said(result)


def test_groups_that_cancel_reach_the_verdict():
    table = {"p": [0.2, 0.2], "events": [258, 142], "total": [1000, 1000], "g": ["a", "b"]}
    result = brierly.score(table, by="g")
    assert result.results[0].calibration_p_value > 0.5
    assert "off in 2 of 2 groups" in said(result)
    assert 'in "a" it happened 1.29 times as often as said' in said(result)
    assert result.table()["calibration_adjusted_p"].drop_nulls().max() < 1e-4


def test_one_group_among_thousands_is_named_alone():
    table = designs.grouped(3000, 40, -2, [6])(np.random.default_rng(0))
    assert 'off in 1 of 3,000 groups, allowing for their number: in "0"' in said(
        brierly.score(table, by="group")
    )


@pytest.mark.parametrize(("prob", "events"), [(0.001, 12), (0.01, 2), (0.5, 1100), (0.98, 1925)])
def test_the_closed_form_is_near_the_exact_tail(prob, events):
    counts = np.array([events, 2000.0 - events])
    tally = Tally.of(Sample(prob=np.full(2, prob), outcome=np.int8([1, 0]), count=counts))
    (found,) = level_and_slope(tally, np.ones((2, 1)), np.array([np.inf]))
    exact = 2 * min(stats.binom.cdf(events, 2000, prob), stats.binom.sf(events - 1, 2000, prob))
    assert exact < 1e-4
    assert exact / 1.2 < found < exact * 2


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (-5, 1), (0, 4)])
def test_the_closed_form_keeps_its_level_far_out(mean, deviation):
    rng, groups = np.random.default_rng(0), Segments(np.arange(10_001) * 50)
    prob = expit(rng.normal(mean, deviation, groups.length))
    happened = (rng.random(len(prob)) < prob).view(np.int8)
    tally = Tally.of(Sample(prob=prob, outcome=happened, groups=groups))
    found = level_and_slope(tally, np.ones((2, len(groups))), np.full(len(groups), np.inf))
    assert 0.002 < np.mean(found < 0.05) < 0.05 and np.mean(found < 0.001) < 0.001


def test_a_case_cohort_is_miscalibrated_and_shows_no_weighted_counts(data):
    source = data / "nwtco_case_cohort.csv"
    text = said(brierly.score(source, prob="central", outcome="rel", weight="w"))
    assert "Calibration is off by more than chance" in text and "too extreme" in text
    assert " times in " not in text and "Cases Rate" in text


def test_a_censored_result_names_its_horizon():
    table = designs.censored()(np.random.default_rng(0))
    result = brierly.score(table, follow_up="t", horizon=5)
    assert "(at the horizon of 5)." in str(result).splitlines()[0]
    chart = result.chart("reliability").to_json()
    assert "at the horizon of 5" in chart and "How often it happened by 5" in chart


def test_an_alert_on_count_rows_counts_their_cases():
    events = np.where(np.arange(60) < 40, 20, 60)
    table = {"p": [0.02] * 60, "events": events, "total": [1000] * 60, "time": np.arange(60)}
    alert = brierly.monitor(table).alerts[0]
    assert alert.n == 1000 * (int(alert.until) - int(alert.start) + 1)
    assert f"over {alert.n:,} forecasts" in alert.message


def test_a_slow_spell_that_outlasts_the_blocks_is_no_fault():
    level = 0.5 + np.sin(np.arange(20) / 20 * 2 * np.pi)
    widened = with_neighbours(level[:, None])[:, 0]
    assert widened == pytest.approx(0.5 + 2 * (level - 0.5))
    alternating = 0.5 + np.array([[1.0], [-1.0]] * 10)
    assert with_neighbours(alternating) == pytest.approx(alternating)
