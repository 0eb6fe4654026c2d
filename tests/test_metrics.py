"""The plain functions on arrays of every kind."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import brierly

OUTCOME, PROB = [1, 0, 0, 1], [0.7, 0.7, 0.4, 0.4]
FUNCTIONS = [brierly.brier, brierly.log_loss, brierly.auc, brierly.rps, brierly.decompose]


@pytest.mark.parametrize("holder", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    "outcome", [OUTCOME, [True, False, False, True], [1.0, 0.0, -0.0, 1.0], ["Yes", "no", "N", "y"]]
)
def test_any_array_will_do(holder, outcome):
    assert brierly.brier(holder(outcome), holder(PROB)) == approx(0.275)
    assert brierly.auc(holder(outcome), holder(PROB)) == 0.5


@pytest.mark.parametrize("dtype", ["f4", ">f8", "object"])
def test_any_layout_will_do(dtype):
    outcome, prob = np.array(OUTCOME * 2, ">i4")[::-2], np.array(PROB * 2, dtype)[::-2]
    assert brierly.brier(outcome, prob) == approx((0.36 + 0.49) / 2)


@pytest.mark.parametrize("holder", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_match_by_label(holder):
    table = holder({"home": [0.7, 0.2, 0.1], "draw": [0.2, 0.5, 0.3], "away": [0.1, 0.3, 0.6]})
    assert brierly.brier(["home", "Draw", "away"], table) == approx(0.26)
    with pytest.raises(brierly.InputError, match="none of the categories"):
        brierly.brier(["home", "draw", "awya"], table)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("outcome", "prob", "weight", "cause"),
    [
        ([1, 0], [0.5, np.nan], None, "position 1 is missing"),
        ([1, None], [0.5, 0.5], None, "position 1 is missing"),
        ([1, 0], np.ma.array([0.5, 0.5], mask=[0, 1]), None, "missing"),
        (pd.Series([1, None], dtype="Int64"), [0.5, 0.5], None, "missing"),
        ([1, 0], [80, 30], None, "Divide percentages"),
        ([1, 0], [0.5, -1e-300], None, "not a probability"),
        ([1, -1], [0.5, 0.5], None, "not 0 or 1"),
        ([1, 0.5], [0.5, 0.5], None, "not 0 or 1"),
        (["rain", "sun"], [0.5, 0.5], None, "event"),
        ([1, 0], [0.5], None, "2 rows"),
        ([1, 0], 0.5, None, "shape"),
        ([[1], [0]], [0.5, 0.5], None, "shape"),
        ([1, 0], [[0.5], [0.5]], None, "shape"),
        ([], [], None, "empty"),
        ([1, 0], [[0.9, 0.6], [0.5, 0.5]], None, "1.5"),
        ([1, 2], [[0.5, 0.5], [0.5, 0.5]], None, "not 0 or 1"),
        ([1, 0], [0.5, 0.5], [1, -1], "weight"),
        ([1, 0], [0.5, 0.5], [0, 0], "Every weight"),
        ([1, 0], [0.5, 0.5], [1], "2 rows"),
    ],
)
def test_refusals(function, outcome, prob, weight, cause):
    with pytest.raises(brierly.InputError, match=cause):
        function(outcome, prob, weight=weight)


def test_a_fault_deep_in_a_long_array_is_found():
    prob = np.full(700_000, 0.5)
    prob[654_321] = np.nextafter(1, 2)
    with pytest.raises(brierly.InputError, match="654,321"):
        brierly.brier(np.zeros(700_000, int), prob)


def test_edges():
    assert brierly.log_loss([1, 0], [0, 0.5]) == np.inf
    assert brierly.log_loss([1, 0], [0, 0.5], weight=[0, 1]) == approx(np.log(2))
    assert brierly.auc([0, 1, 1], [-0.0, 0.0, 1]) == 0.75
    assert brierly.auc([0, 1, 1], [-0.0, 0.0, 1], weight=[1, 1, 3]) == 0.875
    with pytest.raises(brierly.InputError, match="undefined"):
        brierly.auc([1, 1], [0.2, 0.4])


def test_long_arrays_sort_on_several_threads():
    rng = np.random.default_rng(0)
    prob, outcome = rng.random(600_000), rng.integers(0, 2, 600_000)
    ranks = prob.argsort().argsort()[outcome == 1]
    expected = (ranks.mean() - (len(ranks) - 1) / 2) / (600_000 - len(ranks))
    assert brierly.auc(outcome, prob) == approx(expected, rel=1e-12)
    assert brierly.auc(outcome, prob, weight=np.full(600_000, 0.1)) == approx(expected, rel=1e-9)
