from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.isotonic import IsotonicRegression

import brierly
from benchmarks import coverage_paired
from benchmarks.coverage_paired import compared, independent, table_of
from brierly.stats.comparison import paired
from brierly.stats.comparison.panel import Differences, Panel, Side, pair_powers, pairs_of
from brierly.stats.discrimination import thresholds
from brierly.stats.sample import Sample
from brierly.stats.scores import rules
from brierly.stats.segments import Segments


def field(seed, n=120, forecasters=4):
    probs, outcome, _ = independent(np.random.default_rng(seed), n, noise=[0.6] * forecasters)
    return [prob.round(1) for prob in probs], outcome.astype(np.int8)


def pairs(probs, outcome, layout=None, **options):
    return compared(table_of(probs, outcome, layout or {}), **options).pairs


@given(st.integers(0, 1000), st.sampled_from(["brier", "log_loss"]), st.booleans(), st.booleans())
def test_every_pair_has_the_moments_of_its_difference(seed, rule, weighted, by_products):
    probs, outcome = field(seed, 5000 if by_products else 120)
    weight = np.random.default_rng(seed).uniform(0.1, 3, len(outcome)) if weighted else None
    groups = Segments.of_sizes([len(outcome) - 50, 50])
    sides = [Side(Sample(prob, outcome, weight=weight, groups=groups)) for prob in probs]
    sums = Differences.of(Panel.of(sides[0].rows, sides), rule).sums
    weight = np.ones(len(outcome)) if weight is None else weight
    for pair, (a, b) in enumerate(zip(*pairs_of(4), strict=True)):
        with np.errstate(invalid="ignore"):
            gaps = getattr(rules, rule)(probs[a]) - getattr(rules, rule)(probs[b])
        powers = np.where(
            np.isfinite(gaps),
            np.nan_to_num(gaps, posinf=0, neginf=0) ** np.arange(4)[:, None, None],
            0,
        )
        happened = powers[:, outcome, np.arange(len(outcome))]
        terms = np.array([*(happened * weight**j for j in (1, 2, 3)), powers.sum(axis=1) * weight])
        for at in range(2):
            assert sums[:, :, pair, at] == pytest.approx(terms[..., groups[at]].sum(-1), abs=1e-8)


def test_nearly_identical_forecasters_keep_their_digits():
    values = np.random.default_rng(0).random((4, 5000))
    values[2] = values[1] + 1e-11 * values[2]
    found = pair_powers(values, np.ones((1, 5000)), Segments.whole(5000))[0, :, 3, 0]
    wanted = [((values[1] - values[2]) ** power).sum() for power in range(4)]
    assert found == pytest.approx(wanted, rel=1e-9, abs=0)


def test_auc_difference_is_delongs():
    probs, outcome = field(2)
    placed = []
    for prob in probs[2:]:
        wins = (np.sign(prob[outcome == 1, None] - prob[outcome == 0]) + 1) / 2
        placed.append((wins.mean(axis=1), wins.mean(axis=0)))
    gaps = [ours - theirs for ours, theirs in zip(*placed, strict=True)]
    found = pairs(probs, outcome)[-1].auc.difference
    assert found.value == pytest.approx(gaps[0].mean())
    assert found.se == pytest.approx(np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps)))


def test_split_adds_up_and_follows_the_refitted_losses():
    probs, outcome = field(3, 400, 2)
    a, b = ((IsotonicRegression().fit_transform(p, outcome) - outcome) ** 2 for p in probs)
    (pair,) = pairs(probs, outcome)
    reliability, resolution = pair.split.reliability, pair.split.resolution
    assert reliability.value - resolution.value == pytest.approx(pair.difference.value)
    assert resolution.value == pytest.approx((b - a).mean())
    assert resolution.se == pytest.approx(stats.sem(b - a, ddof=0))


def test_copies_within_a_cluster_add_no_information():
    probs, outcome = field(4, 200, 2)
    copies = [np.repeat(prob, 5) for prob in probs], np.repeat(outcome, 5)
    (once,) = pairs(probs, outcome)
    (again,) = pairs(*copies, {"cluster": np.arange(1000) // 5})
    assert again.difference.se == pytest.approx(once.difference.se)
    assert again.auc.difference.se == pytest.approx(once.auc.difference.se, rel=0.01)
    assert again.split.reliability.low == pytest.approx(once.split.reliability.low, abs=5e-4)


@given(st.integers(0, 1000), st.sampled_from([0, 400]), st.sampled_from([0.6, 0.95]))
def test_the_test_and_the_interval_agree(seed, resamples, level):
    probs, outcome, _ = independent(np.random.default_rng(seed), 60)
    (found,) = pairs(probs, outcome, level=level, bootstrap=resamples)
    if abs(found.p_value - (1 - level)) > 0.006:
        clear = not found.difference.low <= 0 <= found.difference.high
        assert clear == (found.p_value < 1 - level)


def test_more_cases_follow_the_power_formula():
    found = replace(paired.Estimate(0.01), low=0.01 - 0.0196, high=0.01 + 0.0196)
    # One standard error from 0, where 1.96 + 0.84 are needed: 7.85 times as many in all.
    assert paired.more_cases(found, 1000, 0.95) == 6800
    assert paired.more_cases(found, 1000, 0.95, tests=10) > 6800
    assert paired.more_cases(replace(found, value=0.0), 1000, 0.95) is None


def test_threshold_curves_match_their_definitions():
    probs, outcome = field(5, 300, 2)
    probs[1] = (0.5 + 0.4 * probs[1]).round(2)
    table = {f"p{at}": prob for at, prob in enumerate(probs)}
    found = brierly.compare(table | {"y": outcome}, prob=list(table)).thresholds[0].curves
    at = np.array(found.threshold)[:, None]
    for prob, murphy, benefit in zip(probs, found.murphy, found.net_benefit, strict=True):
        acts = prob >= at
        cost = np.where(outcome, (1 - at) * ~acts, at * acts)
        assert murphy == pytest.approx(2 * cost.mean(axis=1))
        assert benefit == pytest.approx((acts * np.where(outcome, 1, -at / (1 - at))).mean(axis=1))
        area = np.trapezoid(murphy, found.threshold)
        assert area == pytest.approx(np.mean((prob - outcome) ** 2), abs=0.003)
    assert found.wins
    for stretch in found.wins:
        inside = (at[:, 0] >= stretch.low) & (at[:, 0] <= stretch.high)
        lines = np.array(found.net_benefit)[:, inside]
        assert (lines.argmax(axis=0) == stretch.forecaster).all()


def test_rare_events_get_thresholds_below_their_rate():
    assert thresholds.grids(np.array([0.3]))[0][0] == 0.01
    assert thresholds.grids(np.array([0.0004]))[0][0] <= 0.00001


@pytest.mark.parametrize("name", coverage_paired.DESIGNS)
def test_coverage(name):
    runs, goal = 150, coverage_paired.DESIGNS[name][2]
    brier, _, _ = coverage_paired.coverage(name, runs, population=100_000)
    assert brier >= goal - 2 * np.sqrt(goal * (1 - goal) / runs)


def test_close_bookmakers_get_an_informative_split(data):
    odds = ["B365:H=B365H,D=B365D,A=B365A", "PS:H=PSH,D=PSD,A=PSA"]
    (pair,) = brierly.compare(data / "odds_england_2025.csv", odds=odds, outcome="FTR").pairs
    for part in pair.split.reliability, pair.split.resolution:
        assert 1 < (part.high - part.low) / (2 * 1.96 * part.se) <= 4


@pytest.mark.parametrize("name", coverage_paired.SPLITS)
def test_splits_claim_no_more_than_chance_allows(name):
    assert coverage_paired.false_splits(name, 80) <= 0.08


@pytest.mark.parametrize("name", [name for name in coverage_paired.FIELDS if "n = 200" not in name])
def test_one_lucky_event_makes_no_winner_among_equals(name):
    assert max(coverage_paired.false_winners(name, 60)) <= 0.05
