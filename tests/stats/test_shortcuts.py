"""Each quick way through long arrays, against the plain way or another library's."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import isotonic_regression
from scipy.special import expit
from threadpoolctl import threadpool_info, threadpool_limits

import brierly
from brierly.kinds.base import Given, Settings
from brierly.kinds.event import Event
from brierly.stats import sort
from brierly.stats.calibration import isotonic
from brierly.stats.comparison import paired_parts
from brierly.stats.inference import partition
from brierly.stats.lookup import place_among
from brierly.stats.ordering import by_time, by_value, ranks
from brierly.stats.products import map_products
from brierly.stats.ranking import lateness
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally
from tests.alike import assert_alike

ROWS = 100_000
SHAPES = {
    "uniform": lambda rng: rng.random(ROWS),
    "sorted": lambda rng: np.sort(rng.random(ROWS)),
    "rare": lambda rng: expit(rng.normal(-8, 0.3, ROWS)),
    "too wide for a window": lambda rng: expit(rng.normal(-100, 100, ROWS)),
    "at an edge": lambda rng: rng.normal(0.1, 1e-4, ROWS),
    "at a half": lambda rng: rng.normal(0.5, 1e-7, ROWS),
    "nearly certain": lambda rng: 1 - rng.uniform(0.5e-5, 2e-5, ROWS),
    "tiny": lambda rng: rng.uniform(1e-310, 2e-310, ROWS),
    "rounded": lambda rng: rng.random(ROWS).round(2),
    "single precision": lambda rng: rng.uniform(0.2, 0.8, ROWS).astype("f4").astype(float),
    "ties and outliers": lambda rng: np.where(
        rng.random(ROWS) < 0.4,
        rng.choice([0, -0.0, 1e-20, 0.3, 0.3333, 0.5, 1], ROWS),
        rng.uniform(0.2, 0.8, ROWS),
    ),
}


@pytest.mark.parametrize("cells", [8192, 5001])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_condensed_batch_has_the_plain_sums_and_grid(shape, cells):
    rng, edges = np.random.default_rng(0), np.arange(11) / 10
    prob = SHAPES[shape](rng)
    sample = Sample(prob, (rng.random(ROWS) < 0.01 + 0.98 * prob).astype(np.int8))
    quick, plain = (Event().totals(sample, Given(prob), Settings(edges, x)) for x in (cells, None))
    ours, theirs = (grid.within(one["tallies"][0], cells) for one in (quick, plain))
    assert ours.shifts == theirs.shifts
    assert np.array_equal(ours.prob, theirs.prob) and np.array_equal(ours.sums, theirs.sums)
    assert np.array_equal(quick["bins"][0].sums[:4], plain["bins"][0].sums[:4])
    assert quick["bins"][0].sums == approx(plain["bins"][0].sums, rel=1e-13, abs=1e-300)
    for rule, moments in plain["moments"].items():
        assert quick["moments"][rule].infinite == moments.infinite
        assert quick["moments"][rule].sums == approx(moments.sums, rel=5e-13, abs=1e-300)


@pytest.mark.parametrize("masses", [["count"], ["weight"], ["count", "weight"]])
@pytest.mark.parametrize("shape", SHAPES)
def test_so_has_one_with_counts_or_weights(shape, masses):
    rng, edges = np.random.default_rng(0), np.arange(11) / 10
    prob, drawn = SHAPES[shape](rng), {"count": rng.integers(1, 9, ROWS) + 0.0}
    drawn["weight"] = rng.lognormal(0, 2, ROWS)
    outcome = (rng.random(ROWS) < 0.01 + 0.98 * prob).astype(np.int8)
    sample = Sample(prob, outcome, **{name: drawn[name] for name in masses})
    quick, plain = (Event().totals(sample, Given(prob), Settings(edges, x)) for x in (8192, None))
    ours, theirs = (grid.within(one["tallies"][0], 8192) for one in (quick, plain))
    assert ours.shifts == theirs.shifts and np.array_equal(ours.prob, theirs.prob)
    assert np.allclose(ours.sums, theirs.sums, rtol=1e-12, atol=0)
    assert quick["bins"][0].sums == approx(plain["bins"][0].sums, rel=1e-12, abs=1e-300)
    for rule, moments in plain["moments"].items():
        assert quick["moments"][rule].infinite == moments.infinite
        # A heavy row's stand-in at 1e-5 from 1 is rounded by 1e-11 of that, and its loss cubed.
        assert quick["moments"][rule].sums == approx(moments.sums, rel=3e-11, abs=1e-300)


@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from([0, 1, 8]))
def test_the_isotonic_fit_is_scipys(seed, cells, spread):
    rng = np.random.default_rng(seed)
    rates, weight = rng.random((3, cells)).round(1), rng.lognormal(0, spread / 4, cells)
    wanted = [isotonic_regression(row, weights=weight).x for row in rates]
    assert isotonic.fit_rows(rates, weight) == approx(np.array(wanted), abs=1e-12)


def test_a_heavy_last_step_takes_in_a_long_rise():
    rates, weight = np.linspace(0.1, 0.9, 200_000), np.ones(200_000)
    rates[-1], weight[-1] = 0, 50_000
    steps = isotonic.steps(Tally(np.arange(200_000.0), np.stack([rates, 1 - rates]) * weight))
    assert np.array_equal(steps.prob, isotonic_regression(rates, weights=weight).blocks[:-1])


@pytest.mark.parametrize("log_odds", [0, 30, -60])
def test_log_loss_by_products_keeps_its_digits(log_odds):
    rng = np.random.default_rng(0)
    given = expit(rng.normal(log_odds, 2, 5003))
    wanted = -math.fsum(map(math.log, given)) / len(given)
    assert brierly.log_loss(np.ones(5003), given) == approx(wanted, rel=1e-13, abs=0)
    given[77] = 0
    assert brierly.log_loss(np.ones(5003), given) == math.inf


@pytest.mark.parametrize("rows", [1, 50, 200_000])
def test_near_ties_are_put_in_order(rows):
    rng = np.random.default_rng(0)
    prob = rng.choice([0, -0.0, 5e-324, 0.25, 1], rows) * (1 - rng.integers(0, 99, rows) * 1e-16)
    order, ordered = by_value(prob, Segments.whole(rows))
    assert np.array_equal(ordered, np.sort(prob)) and np.array_equal(prob[order], ordered)
    assert np.array_equal(np.sort(order), np.arange(rows))


@pytest.mark.parametrize("edges", [10, 50_000])
def test_probabilities_find_their_bins(edges):
    prob = np.sort(np.random.default_rng(0).integers(0, 70_001, 100_000)) / 70_000
    low = np.arange(edges) / edges
    for given_order in (prob, prob[::-1]):
        assert np.array_equal(place_among(low, given_order), np.digitize(given_order, low) - 1)


@pytest.mark.parametrize("sizes", [[1], [9], [20_000], [1, 5000, 3, 700]])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_group_finds_its_places_as_a_search_does(shape, sizes):
    rng = np.random.default_rng(1)
    prob, groups = SHAPES[shape](rng), Segments(np.linspace(0, ROWS, len(sizes) + 1).astype(int))
    lows = [np.unique(rng.choice(prob, size) + 0.0) for size in sizes]
    segments = Segments.of_sizes(list(map(len, lows)))
    wanted = [
        segments.starts[at] + low[1:].searchsorted(prob[groups[at]], "right")
        for at, low in enumerate(lows)
    ]
    found = place_among(np.concatenate(lows), prob, segments, groups)
    assert np.array_equal(found, np.concatenate(wanted))


@pytest.mark.parametrize("by_numpy", [True, False])
def test_either_sort_gives_the_plain_order(monkeypatch, by_numpy):
    monkeypatch.setattr(sort, "_numpy_sorts_fast", lambda: by_numpy)
    rng = np.random.default_rng(0)
    prob = np.append(rng.random(600_000) ** 20, [0, 1, 5e-324])
    for keys in (prob.copy(), rng.integers(0, 2**62, len(prob))):
        wanted = np.sort(keys)
        sort.sort_in_place(keys)
        assert np.array_equal(keys, wanted)


def test_the_callers_blas_threads_are_left_as_they_were():
    def limits(_=None):
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = limits()
        with ThreadPoolExecutor(4) as callers:
            list(callers.map(lambda _: map_products(limits, range(4)), range(12)))
        assert limits() == before


def tournament(questions, people=4):
    rng, question = np.random.default_rng(0), np.arange(questions).repeat(people)
    log_odds = rng.normal(size=questions)
    return {
        "question": question,
        "who": np.tile(np.arange(people), questions),
        "p": expit(log_odds[question] + rng.normal(0, 0.3, len(question))),
        "q": expit(log_odds[question] + rng.normal(0, 0.6, len(question))),
        "y": (rng.random(questions) < expit(log_odds))[question],
        "w": rng.uniform(0.5, 2, questions)[question],
        "day": question // 7,
    }


@pytest.mark.parametrize("more", [{}, {"time": "day"}, {"time": "day", "weight": "w"}])
@pytest.mark.parametrize("repeats", [False, True])
def test_clusters_of_one_row_change_nothing(monkeypatch, more, repeats):
    table = tournament(300)
    # The one cluster that repeats does so far apart, and only for one forecaster.
    table["case"] = table["question"].copy()
    table["case"][-1] *= not repeats
    options = {"prob": "p", "forecaster": "who", "cluster": "case", **more}
    quick = brierly.score(table, **options)
    monkeypatch.setattr(partition, "_has_lone_rows", lambda cases: False)
    assert_alike(quick.to_dict(), brierly.score(table, **options).to_dict(), 1e-12)
    if not more:
        assert [bool(one.dependence) for one in quick.results] == [False, False, False, repeats]


def test_heaps_of_clusters_allow_for_overfit_as_the_clusters_do(monkeypatch):
    def width():
        result = brierly.compare(tournament(5000), prob=["p", "q"], cluster="question")
        return result.pairs[0].split.reliability.high - result.pairs[0].split.reliability.low

    exact = width()
    monkeypatch.setattr(paired_parts, "_MANY_CASES", 10_000)
    assert exact != width() == approx(exact, rel=0.02)


def test_each_questions_curve_solves_its_normal_equations():
    rng, knots = np.random.default_rng(0), len(lateness.KNOTS)
    weight, question = rng.uniform(0.1, 1, 40), np.arange(40) % 8
    left, along, loss = rng.integers(0, knots - 1, 40), rng.random(40), rng.random(40)
    shares = lateness._KnotShares(left, along).in_curves(question)
    found = lateness._curves(
        shares.totals(weight, 8), shares.beside(weight, 8), shares.totals(weight * loss, 8)
    )
    design = np.eye(knots)[left] * (1 - along[:, None]) + np.eye(knots)[left + 1] * along[:, None]
    steps = np.diff(np.eye(knots), axis=0)
    for at, heights in enumerate(found):
        own = design.T * (weight * (question == at))
        normal = own @ design + lateness.CURVE_PENALTY * steps.T @ steps
        assert heights == approx(np.linalg.solve(normal, own @ loss))


@pytest.mark.parametrize("start", [0, -500, 20_000, 1.7e9])
@pytest.mark.parametrize("step", [1, 1 / 86_400, 1e-9])
def test_times_are_ordered_and_numbered_as_numpy_does(start, step):
    time = start + step * np.random.default_rng(0).integers(0, 50_000, ROWS).astype(float)
    assert np.array_equal(by_time(time), np.argsort(time, kind="stable"))
    distinct, place = np.unique(time, return_inverse=True)
    assert np.array_equal(ranks(time)[0], place) and ranks(time)[1] == len(distinct)
