"""Decisions, the smooth curve, backtests and what is handed in, against independent answers."""

import json
import tracemalloc
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

import brierly
from brierly.evaluation import accumulator, recipe
from brierly.present import charts
from brierly.present.markdown import markdown_of
from brierly.results.base import plain
from brierly.stats import stretches
from brierly.stats.discrimination import thresholds
from tests.alike import assert_alike
from tests.commands import run

EXAMPLES = Path(__file__).parents[1] / "examples"
SHARES = ("sensitivity", "specificity", "ppv", "npv")
GRADES = {
    "p": [0.0003, 0.001, 0.004, 0.012, 0.04, 0.1, 0.25],
    "events": [14, 8, 30, 70, 130, 95, 80],
    "total": [5000, 8000, 8000, 6000, 3000, 1000, 300],
}


def patients(n=1500, truth=lambda p: p, centre=-0.8, seed=0):
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(centre, 1.2, n))
    return {"p": p, "y": (rng.random(n) < truth(p)).astype(int)}


def scored(table, **options):
    return brierly.score(table, simulations=0, **options).results


def new_parts(entry):
    found = entry.calibration
    parts = (entry.decisions, entry.decision_curve, entry.risks, entry.bins, entry.gini)
    return plain([*parts, found.smooth, found.jeffreys_p])


def test_the_published_figures_of_nwtco(data):
    (entry,) = scored(data / "nwtco.csv", prob="central", outcome="rel", act_at=0.15)
    (found,), smooth = entry.decisions, entry.calibration.smooth
    values = [one.value for one in (found.sensitivity, found.specificity, found.ppv)]
    assert values == approx([0.560554, 0.669501, 0.206633], abs=1e-6)
    assert found.net_benefit.value == approx(0.024060, abs=1e-6)
    assert (smooth.ici, smooth.e90) == approx((0.038, 0.071), abs=0.01)


def test_the_published_figures_of_gbsg(data):
    options = {"outcome": "status", "follow_up": "days", "horizon": 1826, "act_at": 0.23}
    (entry,) = scored(data / "gbsg.csv", prob="pgr", **options)
    assert entry.decisions[0].net_benefit.value == approx(0.361489, abs=1e-6)
    assert entry.calibration.smooth.ici == approx(0.013, abs=0.005)
    # The one patient under the threshold was censored, so nothing is known of that side.
    assert (entry.decisions[0].npv.low, entry.decisions[0].npv.high) == approx((0, 1), abs=1e-6)


def test_decisions_are_the_counted_shares_with_wilsons_interval():
    table = patients(400)
    table["p"] = table["p"].round(2)
    (entry,) = scored(table, act_at=["30%", 0.1])
    assert [one.threshold for one in entry.decisions] == [0.1, 0.3]
    for found in entry.decisions:
        acts, y, t = table["p"] >= found.threshold, table["y"] == 1, found.threshold
        for name, right in zip(SHARES, (acts[y], ~acts[~y], y[acts], ~y[~acts]), strict=True):
            ours = getattr(found, name)
            ends = stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
            assert (ours.value, ours.low, ours.high) == approx((right.mean(), *ends))
        gain, benefit = acts * np.where(y, 1, -t / (1 - t)), found.net_benefit
        assert (benefit.value, benefit.se) == approx((gain.mean(), gain.std() / 20))
        assert benefit.high - benefit.low == approx(2 * 1.96 * benefit.se, rel=0.02)
        curve = entry.decision_curve
        at = curve.threshold.index(t)
        assert (curve.net_benefit[at], curve.low[at]) == approx((benefit.value, benefit.low))
        assert curve.act_on_all[at] == approx(np.where(y, 1, -t / (1 - t)).mean())


def test_censored_predictive_values_are_each_sides_kaplan_meier_with_greenwoods_error():
    rng, p = np.random.default_rng(1), patients(600)["p"]
    event, lost = rng.exponential(-1 / np.log1p(-p)), rng.exponential(1.5, 600)
    table = {"p": p, "y": event <= lost, "t": np.minimum(event, lost)}
    (found,) = scored(table, follow_up="t", horizon=1, act_at=0.3)[0].decisions
    for ours, side in ((found.ppv, p >= 0.3), (found.npv, p < 0.3)):
        time, ended = table["t"][side], table["y"][side]
        at_risk = np.array([(time >= t).sum() for t in time[ended & (time <= 1)]])
        survival = np.prod(1 - 1 / at_risk)
        assert ours.value == approx(survival if ours is found.npv else 1 - survival)
        assert ours.se == approx(survival * np.sum(1 / at_risk / (at_risk - 1)) ** 0.5, rel=0.02)


def test_copies_within_clusters_add_nothing():
    table = patients(250) | {"c": np.arange(250)}
    (once,) = scored(table, act_at=0.3)
    copied = {name: column.repeat(9) for name, column in table.items()}
    (often,) = scored(copied, act_at=0.3, cluster="c")
    for name in (*SHARES, "net_benefit"):
        ours, theirs = (getattr(one.decisions[0], name) for one in (often, once))
        assert (ours.value, ours.se) == approx((theirs.value, theirs.se), rel=0.02)
    assert often.decision_curve.low[:60] == approx(once.decision_curve.low[:60], abs=0.003)
    widths = [
        np.subtract(x.calibration.smooth.curve.high, x.calibration.smooth.curve.low)
        for x in (often, once)
    ]
    assert np.median(widths[0]) > 0.9 * np.median(widths[1])


@pytest.mark.parametrize(
    "options", [{}, {"weight": "w"}, {"cluster": "c"}, {"follow_up": "t", "horizon": 1}]
)
def test_a_group_gets_what_it_would_alone(options):
    rng = np.random.default_rng(2)
    parts = [patients(400), patients(6000, centre=-4.5, seed=1), patients(12, seed=2)]
    for at, one in enumerate(parts):
        n = len(one["p"])
        one |= {"g": np.full(n, at), "w": rng.uniform(1, 2, n), "c": np.arange(n) % 11}
        one["t"] = np.where(one["y"], 0.5, np.resize([2, 2, 2, 0.3], n))
    options = options | {"act_at": [0.02, 0.3], "prob": "p", "outcome": "y"}
    together = scored(pl.concat(map(pl.DataFrame, parts)), by="g", **options)[1:]
    assert [len(one.bins) > 10 for one in together] == [False, True, False]
    assert [bool(one.calibration.smooth) for one in together] == [True, True, False]
    for entry, own in zip(together, parts, strict=True):
        assert_alike(new_parts(entry), new_parts(scored(own, **options)[0]), 1e-6)


def test_a_threshold_that_nobody_reaches():
    result = brierly.score({"p": [0.1, 0.2, 0.3], "y": [0, 1, 0]}, act_at=0.9)
    (found,) = result.results[0].decisions
    assert (found.ppv.value, found.sensitivity.value, found.net_benefit.value) == (None, 0, 0)
    assert found.ppv.reason == "undefined: no forecast reached the threshold"
    assert "no forecast reached" in " ".join(str(result).split())
    assert "no forecast reached" in result.table("decisions")["note"][0]


@pytest.mark.parametrize("wrong", [0, 1, 20, -0.1, "nan", "high"])
def test_a_threshold_must_be_a_probability(wrong):
    with pytest.raises(brierly.InputError, match="above 0 and below 1") as caught:
        brierly.score(patients(10), act_at=wrong)
    assert caught.value.option == "act_at"


def test_a_threshold_needs_one_event():
    with pytest.raises(brierly.InputError, match="one event, not of categories"):
        brierly.score({"a": [0.5], "b": [0.5], "y": ["a"]}, prob="a,b", outcome="y", act_at=0.2)


@pytest.mark.parametrize(
    "truth", [lambda p: 0.1 + 0.7 * p, lambda p: expit(logit(p) + 0.4 * np.sin(2 * logit(p)))]
)
def test_the_smooth_curve_finds_the_truth(truth):
    table = patients(100_000, truth)
    smooth, gaps = scored(table)[0].calibration.smooth, np.abs(truth(table["p"]) - table["p"])
    expected = gaps.mean(), *np.quantile(gaps, [0.5, 0.9])
    assert (smooth.ici, smooth.e50, smooth.e90) == approx(expected, abs=0.006)
    curve, right = smooth.curve, truth(np.array(smooth.curve.prob))
    assert np.mean((curve.low <= right) & (right <= curve.high)) > 0.8
    assert np.median(np.subtract(curve.high, curve.low)) < 0.025


@pytest.mark.parametrize("p", [(0, 0.5, 1), (0, 1e-30, 0.9), (0.2, 0.5, 0.5)])
def test_few_and_certain_forecasts_get_a_curve_through_their_rates(p):
    table = {"p": p, "events": [1000, 5000, 5000], "total": [10_000] * 3}
    curve = scored(table)[0].calibration.smooth.curve
    assert curve.observed[-1] == approx(0.5, abs=0.01)
    assert curve.observed[0] == approx(0.3 if p[1] < 0.1 else 0.1, abs=0.01)


def test_risks_are_the_histograms_by_outcome():
    table = patients(centre=-4)
    risks = scored(table)[0].risks
    for outcome, shares in enumerate((risks.non_events, risks.events)):
        own = table["p"][table["y"] == outcome]
        assert shares == approx(np.histogram(own, [*risks.low, 1])[0] / len(own))


def test_each_grade_has_its_own_bin_and_jeffreys_p():
    (entry,) = scored(GRADES)
    p, events, total = map(np.array, GRADES.values())
    filled = [one for one in entry.bins if one.n]
    right = stats.beta.cdf(p, events + 0.5, total - events + 0.5)
    assert [one.jeffreys_p for one in filled] == approx(right, rel=1e-9)
    e, n = events.sum(), total.sum()
    assert entry.calibration.jeffreys_p == approx(
        stats.beta.cdf(p @ total / n, e + 0.5, n - e + 0.5)
    )
    assert (entry.gini.value, entry.gini.low) == approx(
        (2 * entry.auc.value - 1, 2 * entry.auc.low - 1)
    )
    (resampled,) = scored(GRADES, bootstrap=50)
    assert resampled.gini.high == approx(2 * resampled.auc.high - 1)
    (panel,) = charts.draw(brierly.score(GRADES), "reliability").panels
    assert panel["vconcat"][0]["layer"][0]["encoding"]["x"]["scale"]["type"] == "log"


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (GRADES, {"bins": 10}),
        (patients(), {}),
        (patients(60, centre=-5), {}),
        ({"p": [0.02, 0.5], "events": [20, 5], "total": [1000, 10]}, {}),
    ],
)
def test_tenths_stay_where_they_serve_or_were_asked_for(table, options):
    assert [one.low for one in scored(table, **options)[0].bins] == [at / 10 for at in range(10)]


def test_the_backtest_runs_from_the_safest_grade_and_names_dependence(data):
    options = {"prob": "PD", "events": "Defaults", "total": "Obligors", "cluster": "Time"}
    result = brierly.score(data / "credit_grades.csv", by="Rating", simulations=0, **options)
    text = str(result).partition("Backtest")[2]
    assert [line.split()[0] for line in text.splitlines()[4:9]] == ["A", "BBB", "BB", "B", "CCC"]
    assert "Gini 0.780" in text and "as independent" in " ".join(text.split())
    line = result.table("backtest").filter(Rating="CCC").row(0, named=True)
    assert (line["n"], line["events"]) == (463, 111)
    assert line["jeffreys_p"] == approx(stats.beta.cdf(line["mean_prob"], 111.5, 352.5))


@pytest.fixture
def coarse(monkeypatch):
    for module in (recipe, accumulator):
        monkeypatch.setattr(module, "MOST_CELLS", 4096)


def test_batches_on_a_grid_and_summaries_have_the_same_bins_and_decisions(coarse, tmp_path):
    table = pl.DataFrame(patients(40_000, centre=-4.5))
    options = {"act_at": [0.0123, 0.05], "simulations": 0}
    (whole,) = brierly.score(table, **options).results
    brierly.Summary(**options).update(table[:25_000]).save(tmp_path / "s.npz")
    (merged,) = brierly.Summary.load(tmp_path / "s.npz").update(table[25_000:]).score().results
    assert merged.approximation and len(whole.bins) > 10
    assert_alike(plain([merged.bins, merged.decisions]), plain([whole.bins, whole.decisions]), 1e-9)
    assert merged.calibration.smooth.ici == approx(whole.calibration.smooth.ici, rel=0.02)


@pytest.mark.parametrize(("rows", "tolerance"), [(3000, 0), (20_000, 30)])
def test_a_summary_with_only_tenths_opens_and_takes_more(coarse, tmp_path, rows, tolerance):
    table, path = patients(rows, centre=-4.5), tmp_path / "s.npz"
    brierly.Summary().update(table).save(path)
    with np.load(path) as archive:
        assert json.loads(archive["header"].tobytes())["format"] == 1
        assert archive["0/0/bins"].shape[1] == 10
        kept = {name: archive[name] for name in archive if "fine" not in name}
    np.savez(path, **kept)
    (opened,), (whole,) = brierly.Summary.load(path).update(table).score().results, scored(table)
    ours, theirs = ([one.n for one in entry.bins if one.low >= 0.001] for entry in (opened, whole))
    assert ours == approx([2 * n for n in theirs], abs=tolerance)
    assert sum(one.n for one in opened.bins) == approx(2 * rows)


def test_the_quick_search_of_thresholds_is_exact():
    grid, rng = thresholds.grids(np.array([1e-4]))[0], np.random.default_rng(0)
    prob = np.concatenate([grid, np.nextafter(grid, 0), [0, -0.0, 1], rng.random(10_000) ** 9])
    assert np.array_equal(stretches.stretch_of(grid, prob), grid.searchsorted(prob, "right"))


def wins(table, **options):
    options = {"prob": ["a", "b"], "outcome": "y", "simulations": 0} | options
    return brierly.compare(table, **options).thresholds[0].curves.wins


def test_only_a_clear_lead_wins_a_threshold():
    table, rng = patients(3000), np.random.default_rng(3)
    a, b = expit(logit(table["p"]) + rng.normal(0, 0.5, (2, 3000)))
    assert wins({"a": a, "b": b, "y": table["y"]}) == ()
    spoilt = np.where(table["p"] > 0.5, rng.uniform(0.5, 1, 3000), table["p"])
    found = wins({"a": spoilt, "b": table["p"], "y": table["y"]})
    assert found and all(one.forecaster == 1 and one.low > 0.5 for one in found)


def test_copies_win_no_threshold_once_they_are_named():
    table, rng = patients(150), np.random.default_rng(4)
    a, b = expit(logit(table["p"]) + rng.normal(0, 0.5, (2, 150)))
    table = {
        k: v.repeat(40) for k, v in {"a": a, "b": b, "y": table["y"], "c": np.arange(150)}.items()
    }
    assert wins(table, independent=True)
    assert wins(table, cluster="c") == ()


def test_the_plain_screen_leaves_the_measures_to_the_report():
    result = brierly.score(patients(), simulations=0)
    assert not any(word in str(result) for word in ("ICI", "Gini", "Jeffreys"))
    line = result.table("measures").filter(measure="Calibration slope").row(0, named=True)
    slope = result.results[0].calibration.slope
    assert (line["value"], line["low"], line["high"]) == (slope.value, slope.low, slope.high)


def test_markdown_keeps_users_text_as_text(tmp_path):
    name, table = "a|b <i>[x](y) *c* _d_ e_f", patients(50)
    result = brierly.score({"who": [name] * 50, **table}, forecaster="who", simulations=0)
    result.save(tmp_path / "measures.md")
    lines = (tmp_path / "measures.md").read_text().splitlines()
    assert r"a\|b \<i\>\[x\](y) \*c\* \_d\_ e_f" in lines[2]
    assert {line.replace(r"\|", "").count("|") for line in lines if line[:1] == "|"} == {3}


def test_each_chart_file_names_its_model_data_and_horizon(tmp_path):
    options = "--prob new_risk --outcome status --positive relapse --competing died"
    options += " --follow-up days --horizon 1825 --simulations 0 --markdown"
    ran = run("score", EXAMPLES / "patients.csv", *options.split(), "--charts", tmp_path / "c")
    assert ran.status == 0 and "| AUC (time-dependent)" in ran.out
    files = list((tmp_path / "c").iterdir())
    assert {"calibration.svg", "decision_curve.svg", "risks.svg"} <= {one.name for one in files}
    for one in files:
        text = " ".join(" ".join(ET.parse(one).getroot().itertext()).split())
        assert "Model: new_risk. Data: patients.csv" in text and "Horizon: 1825 (days)" in text


def test_censoring_that_follows_the_forecast_leaves_decisions_unbiased():
    rng, p = np.random.default_rng(5), patients(30_000)["p"]
    event, lost = rng.exponential(-1 / np.log1p(-p)), rng.exponential(0.4 / p)
    table = {"p": p, "y": event <= lost, "t": np.minimum(event, lost)}
    (found,) = scored(table, follow_up="t", horizon=1, act_at=0.2)[0].decisions
    assert found.ppv.value == approx(p[p >= 0.2].mean(), abs=0.012)
    assert found.sensitivity.value == approx(p[p >= 0.2].sum() / p.sum(), abs=0.012)


def test_clusters_beside_times_give_at_least_the_wider_intervals():
    rng, table = np.random.default_rng(6), patients(3000)
    table |= {"c": np.arange(3000) % 30, "day": np.arange(3000) // 100 + 1}
    table["y"] = rng.random(3000) < expit(logit(table["p"]) + rng.normal(size=30)[table["c"]])

    def widths(**options):
        (entry,) = scored(table, prob="p", outcome="y", act_at=0.3, **options)
        ppv, curves = entry.decisions[0].ppv, (entry.decision_curve, entry.calibration.smooth.curve)
        return np.array([ppv.high - ppv.low, *(one.high[30] - one.low[30] for one in curves)])

    assert (widths(cluster="c") > 1.5 * widths(independent=True)).all()
    assert (widths(cluster="c", time="day") > widths(cluster="c") - 1e-9).all()


def test_a_grade_cannot_gain_more_than_its_defaults(data):
    counts = {"prob": "PD", "events": "Defaults", "total": "Obligors"}
    result = brierly.score(data / "credit_grades.csv", by="Rating", act_at=0.04, **counts)
    (best,) = (one for one in result.results if one.group == {"Rating": "A"})
    assert best.base_rate < best.decisions[0].net_benefit.high < 10 * best.base_rate
    page = " ".join(str(result).split())
    assert "the slope of 1.13 to 1.32 hints that the forecasts are too timid" in page
    assert "Rating: BBB" in markdown_of(result)


def test_the_decision_curve_keeps_nothing_for_each_threshold_and_id():
    rng, rows = np.random.default_rng(0), 100_000
    table = {"id": np.arange(rows), "p": rng.random(rows).round(2), "y": rng.random(rows) < 0.5}
    tracemalloc.start()
    result = brierly.score(table, id="id", simulations=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * rows * len(result.results[0].decision_curve.threshold)
