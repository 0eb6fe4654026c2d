import numpy as np
import pytest

from brierly.stats.scores.past import past_normal, past_rates


def row_by_row(outcome, categories, asked, known, group, weight, lookback, prior):
    happened = np.eye(categories or 2)[outcome] * weight[:, None]
    rates = []
    for row, time in enumerate(asked):
        seen = (known < time) & (known >= time - (np.inf if lookback is None else lookback))
        counts = happened[seen].sum(axis=0) + 1
        if group is not None:
            counts = happened[seen & (group == group[row])].sum(axis=0) + prior * counts / sum(
                counts
            )
        rates.append(counts / sum(counts))
    return np.array(rates) if categories else np.array(rates)[:, 1]


@pytest.mark.parametrize("categories", [None, 3])
@pytest.mark.parametrize("groups", [None, 3, 60])
@pytest.mark.parametrize("lookback", [None, 4])
def test_matches_a_loop_over_rows(categories, groups, lookback):
    rng = np.random.default_rng(1)
    outcome = rng.integers(categories or 2, size=200)
    asked = rng.integers(20, size=200).astype(float)
    known = asked + rng.choice([0, 1, 5, np.nan, np.inf], size=200)
    group = groups and rng.integers(groups, size=200).astype(np.uint8)
    given = (outcome, categories, asked, known, group, rng.integers(4, size=200) * 1.5, lookback)
    np.testing.assert_allclose(past_rates(*given, prior=7), row_by_row(*given, 7))


def test_results_of_the_same_day_are_not_used():
    days = np.array([0.0, 0, 1, 1, 2])
    rates = past_rates(np.array([1.0, 1, 0, 1, 0]), None, days, days)
    np.testing.assert_allclose(rates, [1 / 2, 1 / 2, 3 / 4, 3 / 4, 4 / 6])


def test_a_new_group_gets_the_overall_rate():
    days = np.array([0.0, 0, 1])
    rates = past_rates(np.array([1.0, 1, 0]), None, days, days, np.array([0, 0, 1]))
    assert rates[2] == pytest.approx(3 / 4)


def test_nothing_known_gives_even_odds():
    rates = past_rates(np.zeros(2), 4, np.zeros(2), np.full(2, np.nan), np.array([0, 1]))
    np.testing.assert_allclose(rates, np.full((2, 4), 0.25))


def test_past_normal_is_the_mean_and_deviation_of_earlier_outcomes():
    rng = np.random.default_rng(3)
    observed, day = 1e9 + rng.normal(size=60), np.arange(60) // 2 * 1.0
    found = past_normal(observed, day, day, lookback=10)
    assert np.isnan(found[:2]).all()
    for row in range(2, 60):
        earlier = observed[(day < day[row]) & (day >= day[row] - 10)] - 1e9
        expected = [earlier.mean(), earlier.std(ddof=1)]
        np.testing.assert_allclose(found[row] - [1e9, 0], expected, atol=1e-6)
