import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks.sequences import best_kept
from brierly.stats.comparison.confidence_set import confidence_set_p_values, holm, simulated_means


def p_values(loss, draws=2000):
    means, events = loss.mean(axis=0), len(loss)
    simulated = simulated_means(means, np.cov(loss.T) / events, events - 1, draws=draws)
    return confidence_set_p_values(means, simulated)


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_p_values_agree_with_eliminating_one_at_a_time(seed, models):
    rng = np.random.default_rng(seed)
    means, noise = rng.normal(0, 2, models), rng.normal(size=(99, models)) * rng.random(models)
    expected, left, floor = np.ones(models), list(range(models)), 0
    while len(left) > 1:
        gaps = noise[:, left, None] - noise[:, None, left]
        se = np.sqrt((gaps**2).mean(axis=0)) + np.eye(len(left))
        t = (means[left, None] - means[left]) / se
        floor = max(floor, (1 + ((gaps / se).max(axis=(1, 2)) >= t.max()).sum()) / 100)
        expected[left.pop(t.max(axis=1).argmax())] = floor
    assert confidence_set_p_values(means, means + noise) == pytest.approx(expected)


def test_two_models_give_the_paired_t_test():
    loss = np.random.default_rng(0).random((12, 2)) + np.array([0.2, 0])
    expected = stats.ttest_rel(*loss.T).pvalue
    assert p_values(loss, 200_000) == pytest.approx([expected, 1], abs=0.004)


def test_identical_models_share_a_p_value():
    loss = np.random.default_rng(1).random((100, 2)) + np.array([0, 0.08])
    found = p_values(loss[:, [0, 1, 0, 1]])
    assert found[0] == found[2] == 1
    assert found[1] == found[3] < 1
    assert p_values(np.zeros((5, 3))).tolist() == [1, 1, 1]


def test_a_model_worse_on_every_event_by_the_same_amount_is_dropped():
    loss = np.random.default_rng(2).random((50, 1)) + np.array([0, 0.01])
    assert p_values(loss) == pytest.approx([1, 0], abs=0.001)


def test_the_best_stays_in_and_the_poor_go():
    kept, _, size = best_kept("10 spread, 500 events", 60)
    assert kept >= 0.95
    assert size < 4
    assert best_kept("10 tied, 30 events", 200)[0] >= 0.95


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels_and_skips_missing_values(values):
    adjusted = holm([None, *values])
    assert adjusted[0] is None
    assert adjusted[1:] == pytest.approx(multipletests(values, method="holm")[1])
