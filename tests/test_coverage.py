"""Small seeded runs of benchmarks/coverage.py. A rate may miss its goal by two standard errors."""

import pytest

from benchmarks import coverage

RUNS = 400


def at_least(goal, runs=RUNS):
    return goal - 2 * (goal * (1 - goal) / runs) ** 0.5


@pytest.mark.parametrize(("name", "n"), [("SHARP", 30), ("OVERCONFIDENT", 50), ("RARE", 100)])
def test_the_brier_interval_covers(name, n):
    assert coverage.simulate(getattr(coverage, name), n, RUNS)["brier"] >= at_least(0.93)


def test_it_is_no_wider_than_it_needs_and_the_test_keeps_its_level():
    found = coverage.simulate(coverage.BALANCED, 200, RUNS, simulations=39)
    assert found["width"] <= 1.1
    assert 1 - found["rejects"] >= at_least(0.95)


def test_skill_covers_with_few_events():
    assert coverage.simulate(coverage.RARE, 1500, RUNS)["skill"] >= at_least(0.92)


@pytest.mark.parametrize("name", ["clustered", "serial"])
def test_dependence_is_allowed_for(name):
    found = coverage.simulate(getattr(coverage, name), 1000, 150, simulations=19)
    assert found["brier"] >= at_least(0.93, 150)
    assert 1 - found["rejects"] >= at_least(0.95, 150)


def test_the_calibration_test_finds_a_fault():
    assert coverage.simulate(coverage.OVERCONFIDENT, 300, 40, simulations=39)["rejects"] > 0.9
