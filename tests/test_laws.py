"""Laws that hold for every input, and agreement with independent implementations."""

from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from model_diagnostics.scoring import SquaredError, decompose
from pytest import approx
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

import brierly
from brierly.results.base import plain
from tests.alike import assert_alike, leaves

PROBS = st.one_of(st.sampled_from([0, 0.1, 0.3, 0.5, 0.7, 1]), st.floats(1e-6, 1 - 1e-6))
ROWS = st.lists(st.tuples(PROBS, st.integers(0, 1), st.integers(1, 5)), min_size=1, max_size=30)


def entry_of(columns, **options):
    return brierly.score(columns, simulations=0, **options).to_dict()["results"][0]


def columns_of(rows):
    return dict(zip("pyw", map(list, zip(*rows, strict=True)), strict=True))


def assert_same(one, other):
    # A standard error near 0 is the root of a rounding error.
    assert_alike(one, other, 1e-7)


def simulated(n, seed=0, decimals=12):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1.2, n)
    prob = special.expit(1.3 * log_odds + 0.2).round(decimals).clip(0.001, 0.999)
    return prob, (rng.random(n) < special.expit(log_odds)).astype(int), rng.lognormal(size=n)


@given(ROWS, st.randoms(), st.sampled_from([{}, {"weight": "w"}, {"cluster": "w"}]))
def test_row_order_does_not_matter(rows, random, options):
    shuffled = random.sample(rows, len(rows))
    assert_same(entry_of(columns_of(rows), **options), entry_of(columns_of(shuffled), **options))


@given(ROWS)
def test_count_rows_equal_single_rows(rows):
    counts = {"p": [], "events": [], "total": []}
    single = {"p": [], "y": []}
    for prob, happened, events in rows:
        total = events + 2 * happened
        for column, value in zip(counts.values(), (prob, events - 1, total), strict=True):
            column.append(value)
        single["p"] += [prob] * total
        single["y"] += [1] * (events - 1) + [0] * (total - events + 1)
    assert_same(entry_of(counts), entry_of(single))


@given(ROWS, ROWS, st.booleans(), st.booleans())
def test_merged_summaries_equal_the_whole(first, second, weighted, categories):
    def summary(rows):
        table = columns_of(rows)
        rest = 1 - np.array(table["p"])
        table |= {"a": rest / 4, "b": 3 * rest / 4}
        prob = {0: "p", 1: "a", 2: "b"} if categories else "p"
        options = {"ordered": categories, "weight": "w" if weighted else None, "simulations": 0}
        return brierly.Summary(prob=prob, **options).update(table)

    merged, whole = summary(first) + summary(second), summary(first + second)
    assert_same(*(plain(one.score().results[0]) for one in (merged, whole)))


@given(ROWS, st.sampled_from([1, 3, 10, "exact"]), st.sampled_from([None, "w"]), st.booleans())
def test_decompositions_add_up_and_intervals_hold_their_value(rows, bins, weight, categories):
    columns = columns_of(rows)
    columns["q"] = [1 - prob for prob in columns["p"]]
    entry = entry_of(
        columns, prob={1: "p", 0: "q"} if categories else "p", bins=bins, weight=weight
    )
    whole, binned = entry["decomposition"], entry["binned"]
    brier = approx(entry["brier"]["value"], abs=1e-12)
    assert whole["reliability"] - whole["resolution"] + whole["uncertainty"] == brier
    assert np.dot(list(binned.values()), [1, -1, 1, 1, -1]) == brier
    found = leaves(entry)
    for path, value in found.items():
        if path.endswith("/value") and (low := found[path[:-5] + "low"]) is not None:
            assert low <= value <= found[path[:-5] + "high"], path


@given(ROWS, st.sampled_from([1, 2, 5]))
def test_bin_mean_bounds_hold_the_truth(rows, count):
    prob, happened, _ = np.array(rows, float).T
    edges = np.arange(count + 1) / count
    place = np.minimum(np.searchsorted(edges, prob, side="right") - 1, count - 1)
    groups = [place == at for at in np.unique(place)]
    table = {
        "p": [np.clip(prob[each].mean(), prob[each].min(), prob[each].max()) for each in groups],
        "events": [happened[each].sum() for each in groups],
        "total": [each.sum() for each in groups],
    }
    bounds = entry_of(table, bin_means=True, bins=count)["brier_bounds"]
    assert bounds["low"] - 1e-12 <= np.mean((prob - happened) ** 2) <= bounds["high"] + 1e-12


@given(ROWS, st.integers(1, 6), st.sampled_from(["one", "falling", "by", "stacked"]))
def test_bin_mean_bounds_hold_the_truth_with_unknown_edges(rows, count, shape):
    prob, happened, _ = np.array(rows, float).T
    part = np.arange(len(prob)) % 2 if shape in ("by", "stacked") else np.zeros(len(prob))
    lines = []
    for at in np.unique(part):
        order = np.flatnonzero(part == at)[np.argsort(prob[part == at])]
        for each in filter(len, np.array_split(order, count)):
            mean = np.clip(prob[each].mean(), prob[each].min(), prob[each].max())
            lines.append((mean, happened[each].sum(), len(each), at))
    columns = np.array(lines[::-1] if shape == "falling" else lines).T
    # Two tables that happen to look like one cannot be told from it.
    steps = np.diff(columns[0])
    is_named = shape == "by" or (steps >= 0).all() or (steps <= 0).all()
    table = dict(zip(("p", "events", "total", "part"), columns, strict=True))
    bounds = entry_of(table, bin_means=True, by="part" if is_named else None)["brier_bounds"]
    assert bounds["low"] - 1e-9 <= np.mean((prob - happened) ** 2) <= bounds["high"] + 1e-9


@pytest.mark.parametrize("events", [0, 1, 2, 3])
def test_bin_mean_bounds_are_reached(events):
    grid = np.array(list(product(np.arange(20, 61), repeat=3)))
    forecasts = grid[grid.sum(axis=1) == 126] / 100
    scores = ((forecasts - (np.arange(3) < events)) ** 2).mean(axis=1)
    table = {"p": [0.42], "events": [events], "total": [3]}
    bounds = entry_of(table, bin_means=True, bins=[0, 0.2, 0.6, 1])["brier_bounds"]
    assert (bounds["low"], bounds["high"]) == approx((scores.min(), scores.max()), abs=1e-4)


@given(ROWS, st.lists(PROBS, min_size=1, max_size=4))
def test_missing_bounds_are_the_best_and_worst(rows, open_forecasts):
    prob, happened, _ = map(list, zip(*rows, strict=True))
    prob += open_forecasts
    scores = [
        np.mean((np.array(prob) - [*happened, *rest]) ** 2)
        for rest in product([0, 1], repeat=len(open_forecasts))
    ]
    bounds = entry_of({"p": prob, "y": happened + [None] * len(open_forecasts)})["missing_bounds"]
    assert (bounds["low"], bounds["high"]) == approx((min(scores), max(scores)))


@pytest.mark.parametrize(("n", "decimals"), [(60, 1), (5000, 12), (150_000, 12), (150_000, 5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn_and_model_diagnostics(n, decimals, weighted):
    prob, happened, weight = simulated(n, decimals=decimals)
    weight = weight if weighted else None
    columns = {"p": prob, "y": happened} | ({"w": weight} if weighted else {})
    entry = entry_of(columns, weight="w" if weighted else None)
    peers = {
        "brier": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
        "auc": metrics.roc_auc_score,
    }
    for name, peer in peers.items():
        expected = approx(peer(happened, prob, sample_weight=weight), rel=1e-11)
        assert entry[name]["value"] == expected
        assert getattr(brierly, name)(happened, prob, weight=weight) == expected
    terms = decompose(happened, prob, weight, scoring_function=SquaredError()).row(0)[:3]
    assert tuple(entry["decomposition"].values()) == approx(terms, abs=1e-12)
    assert astuple(brierly.decompose(happened, prob, weight=weight)) == approx(terms, abs=1e-12)


@pytest.mark.parametrize("n", [400, 60_000])
@pytest.mark.parametrize("design", ["independent", "weight", "cluster"])
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_calibration_fit_agrees_with_statsmodels(n, design):
    prob, happened, weight = simulated(n)
    cluster, log_odds = np.arange(n) // 8, special.logit(prob)
    options = {} if design == "independent" else {design: design}
    columns = {"p": prob, "y": happened, "weight": weight, "cluster": cluster}
    found = entry_of(columns, **options)["calibration"]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": cluster, "use_correction": False}}
    how = {"independent": {}, "weight": {"cov_type": "HC0"}, "cluster": robust}[design]
    correction = np.sqrt(n / (n - 8)) if design == "cluster" else 1
    shared = {
        "family": sm.families.Binomial(),
        "var_weights": weight if design == "weight" else None,
    }
    models = {
        "intercept": sm.GLM(happened, np.ones(n), offset=log_odds, **shared),
        "slope": sm.GLM(happened, sm.add_constant(log_odds), **shared),
    }
    for name, model in models.items():
        fit = model.fit(tol=1e-12, **how)
        assert found[name]["value"] == approx(fit.params[-1], abs=1e-8)
        assert found[name]["se"] == approx(fit.bse[-1] * correction, rel=1e-4)


def test_details_agree_with_their_formulas():
    prob, happened, _ = simulated(800)
    entry = entry_of({"p": prob, "y": happened})
    rates, means = calibration_curve(happened, prob, n_bins=10)
    sizes = np.array([one["n"] for one in entry["bins"]])
    assert [one["mean_prob"] for one in entry["bins"]] == approx(means)
    wilson = proportion_confint(rates * sizes, sizes, method="wilson")
    assert [one["observed"]["low"] for one in entry["bins"]] == approx(wilson[0])
    assert [one["observed"]["high"] for one in entry["bins"]] == approx(wilson[1])
    assert [one["thin"] for one in entry["bins"]] == (sizes < 30).tolist()
    found, lean = entry["calibration"], 1 - 2 * prob
    assert found["ece"] == approx(np.abs(rates - means) @ sizes / 800)
    assert found["observed_over_expected"]["value"] == approx(happened.sum() / prob.sum())
    z = (happened - prob) @ lean / np.sqrt((lean**2 * prob * (1 - prob)).sum())
    assert found["spiegelhalter_z"] == approx(z)
    assert entry["brier"]["se"] == approx(stats.sem((prob - happened) ** 2))
    beats = prob[happened == 1][:, None] > prob[happened == 0]
    beats = beats + (prob[happened == 1][:, None] == prob[happened == 0]) / 2
    delong = np.hypot(stats.sem(beats.mean(axis=0)), stats.sem(beats.mean(axis=1)))
    assert entry["auc"]["se"] == approx(delong)


def test_repeating_rows_within_clusters_adds_nothing():
    prob, happened, _ = simulated(60)
    once = entry_of({"p": prob, "y": happened})
    many = {"p": prob.repeat(30), "y": happened.repeat(30), "c": np.arange(60).repeat(30)}
    clustered = entry_of(many, cluster="c")
    for name in ("brier", "log_loss", "skill"):
        assert clustered[name]["se"] == approx(once[name]["se"])
        assert (
            clustered[name]["low"]
            < once[name]["low"]
            < once[name]["high"]
            < clustered[name]["high"]
        )


@pytest.mark.parametrize(
    "options", [{}, {"weight": "w"}, {"cluster": "c"}, {"time": "t"}, {"baseline": 0.4}]
)
def test_bootstrap_is_seeded_and_near_the_closed_form(options):
    prob, happened, weight = simulated(3000)
    columns = {
        "p": prob,
        "y": happened,
        "w": weight,
        "c": np.arange(3000) // 5,
        "t": np.arange(3000),
    }
    closed, drawn = entry_of(columns, **options), entry_of(columns, bootstrap=1000, **options)
    assert drawn == entry_of(columns, bootstrap=1000, **options)
    assert drawn != entry_of(columns, bootstrap=1000, seed=1, **options)
    for name in ("brier", "log_loss", "skill", "auc"):
        assert drawn[name]["method"].startswith("bootstrap")
        assert drawn[name]["value"] == closed[name]["value"]
        for end in ("low", "high"):
            assert drawn[name][end] == approx(closed[name][end], abs=0.4 * closed[name]["se"])


def test_categories_agree_with_plain_formulas():
    rng = np.random.default_rng(3)
    prob, happened = rng.dirichlet(np.ones(4), 500), rng.integers(0, 4, 500)
    columns = {f"p{k}": prob[:, k] for k in range(4)} | {"y": happened}
    entry, marks = entry_of(columns, prob="p*", ordered=True), np.eye(4)[happened]
    expected = {
        "brier": ((prob - marks) ** 2).sum(axis=1).mean(),
        "rps": ((prob - marks).cumsum(axis=1) ** 2).sum(axis=1).mean(),
        "log_loss": metrics.log_loss(happened, prob),
    }
    for name, value in expected.items():
        assert entry[name]["value"] == approx(value)
        assert getattr(brierly, name)(happened, prob) == approx(value)
    areas = metrics.roc_auc_score(happened, prob, multi_class="ovr", average=None)
    assert [one["auc"]["value"] for one in entry["categories"]] == approx(areas)
    assert brierly.auc(happened, prob) == approx(areas.mean())
    assert (entry["scale"], entry["auc"], entry["bins"]) == ("0-2", None, None)
