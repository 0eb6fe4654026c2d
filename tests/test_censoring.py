"""Censored scoring, against published values and independent computations."""

import numpy as np
import pytest
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

import brierly

CENSORED = {"prob": "p", "outcome": "e", "follow_up": "t", "simulations": 0}


def cohort(seed, n=400, competing=0.0, whole_days=False):
    rng = np.random.default_rng(seed)
    hazard = 0.1 * np.exp(rng.normal(0, 0.8, n))
    other = rng.exponential(1 / competing, n) if competing else np.full(n, np.inf)
    times = np.stack([rng.exponential(12, n), rng.exponential(1 / hazard), other])
    times = np.ceil(times) if whole_days else times
    risk = {
        f"p{h}": hazard / (hazard + competing) * -np.expm1(-(hazard + competing) * h)
        for h in (2, 5)
    }
    return {
        "t": times.min(0),
        "e": times.argmin(0),
        "p": risk["p5"],
        "g": rng.integers(2, size=n),
        **risk,
    }


def one(rows, **options):
    return brierly.score(rows, **CENSORED | {"horizon": 5} | options).results[0]


def incidence(time, ended, horizon):
    """The Aalen-Johansen estimate of cause 1, step by step."""
    free, total = 1.0, 0.0
    for moment in np.unique(time[time <= horizon]):
        at_risk, now = (time >= moment).sum(), time == moment
        total += free * (now & (ended == 1)).sum() / at_risk
        free *= 1 - (now & (ended > 0)).sum() / at_risk
    return total


def redistributed(time, ended, horizon):
    """Efron's weights: each censored row hands its mass to those who outlast it."""
    mass = np.ones(len(time))
    for moment in np.unique(time[(ended == 0) & (time <= horizon)]):
        lost, later = (time == moment) & (ended == 0), time > moment
        mass[later] *= 1 + mass[lost].sum() / mass[later].sum()
        mass[lost] = 0
    return mass


def test_events_come_first_at_ties(write):
    path = write("t,e,p / 1,1,0.8 / 2,1,0.6 / 2,0,0.4 / 4,1,0.3 / 5,0,0.2")
    assert one(path, horizon=3).brier.value == pytest.approx(0.079, abs=1e-12)


def test_an_event_at_the_horizon_counts(write):
    assert one(write("t,e,p / 5,1,0.8 / 9,0,0.4")).brier.value == pytest.approx(0.1)


def test_breast_cancer_agrees_with_risk_regression(data):
    entry = one(
        data / "breast_cancer.csv",
        prob="pred5",
        outcome="status",
        follow_up="rfstime",
        horizon=1825,
    )
    found = (entry.brier.value, entry.baseline.brier, entry.skill.value, entry.auc.value)
    assert found == pytest.approx((0.224782, 0.249930, 0.100620, 0.677464), abs=5e-7)
    assert entry.brier.se == pytest.approx(0.007857, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scikit_survival(seed):
    rows = cohort(seed)
    rows["e"][rows["t"].argmax()] = 1  # The peer needs a censoring curve that stays above 0.
    seen, entry = Surv.from_arrays(rows["e"] == 1, rows["t"]), one(rows)
    assert entry.brier.value == pytest.approx(brier_score(seen, seen, 1 - rows["p"], 5)[1][0])
    assert entry.auc.value == pytest.approx(cumulative_dynamic_auc(seen, seen, rows["p"], 5)[0][0])


@pytest.mark.parametrize("whole_days", [False, True])
def test_competing_events_agree_with_aalen_johansen(whole_days):
    rows = cohort(4, competing=0.08, whole_days=whole_days)
    entry, time, ended = one(rows, competing=2), rows["t"], rows["e"]
    rate, happened = incidence(time, ended, 5), (ended == 1) & (time <= 5)
    assert entry.base_rate == pytest.approx(rate)
    assert entry.baseline.brier == pytest.approx(rate * (1 - rate))
    mass = redistributed(time, ended, 5)
    assert entry.brier.value == pytest.approx(np.mean(mass * (rows["p"] - happened) ** 2))
    parts = entry.decomposition
    assert parts.reliability - parts.resolution + parts.uncertainty == pytest.approx(
        entry.brier.value
    )
    assert entry.censoring.competing == ((ended == 2) & (time <= 5)).sum()
    assert sum(each.at_risk for each in entry.bins) == (time > 5).sum()


def test_standard_errors_agree_with_the_jackknife():
    rows = cohort(5, n=150, competing=0.05)
    entry, left_out = one(rows, competing=2), []
    for row in range(150):
        time, ended, prob = (np.delete(rows[name], row) for name in "tep")
        mass, happened = redistributed(time, ended, 5), (ended == 1) & (time <= 5)
        score, rate = np.mean(mass * (prob - happened) ** 2), np.mean(mass * happened)
        pairs = np.outer(mass * happened, mass * ~happened)
        auc = (pairs * (prob[:, None] > prob)).sum() / pairs.sum()
        left_out.append([score, 1 - score / (rate * (1 - rate)), auc])
    errors = np.std(left_out, axis=0) * np.sqrt(149)
    assert [entry.brier.se, entry.skill.se, entry.auc.se] == pytest.approx(errors, rel=0.05)


def test_the_bootstrap_agrees_with_the_closed_form():
    rows = cohort(6, n=1000)
    closed, drawn = one(rows), one(rows, bootstrap=1000)
    for name in ("brier", "skill", "auc"):
        ours, theirs = getattr(closed, name), getattr(drawn, name)
        assert theirs.high - theirs.low == pytest.approx(ours.high - ours.low, rel=0.1)


def test_each_horizon_and_group_is_scored_as_if_alone():
    rows = cohort(7)
    found = brierly.score(rows, **CENSORED | {"prob": ["p2", "p5"], "horizon": [2, 5], "by": "g"})
    assert len(found.results) == 6
    for entry in found.results:
        kept = rows["g"] == int(entry.group["g"]) if entry.group else slice(None)
        part = {name: values[kept] for name, values in rows.items()}
        alone = one(part, prob=f"p{entry.horizon:g}", horizon=entry.horizon)
        assert (entry.brier.value, entry.brier.se) == pytest.approx(
            (alone.brier.value, alone.brier.se)
        )


def test_whole_weights_act_as_copies():
    rows = cohort(8, whole_days=True)
    copied = {name: np.repeat(values, rows["g"] + 1) for name, values in rows.items()}
    weighted = one(rows | {"w": rows["g"] + 1}, weight="w")
    assert weighted.brier.value == pytest.approx(one(copied).brier.value)


def test_without_censoring_it_is_the_plain_score():
    rows = cohort(9) | {"e": np.ones(400, int)}
    assert one(rows).brier.value == pytest.approx(np.mean((rows["p"] - (rows["t"] <= 5)) ** 2))


@pytest.mark.parametrize("verb", ["score", "audit"])
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,1,0.8 / 2,0,0.4", {"horizon": 3}, "beyond follow-up"),
        ("-1,1,0.8 / 4,0,0.4", {"horizon": 3}, "row 2.*negative"),
        ("1,1,0.8 / 4,0,0.4", {"horizon": [2, 3]}, "own probability column"),
        ("1,1,0.8 / 4,0,0.4 / 2,2,0.3", {"horizon": 3}, "--competing"),
    ],
)
def test_refusals(write, verb, text, options, message):
    with pytest.raises(brierly.InputError, match=message):
        getattr(brierly, verb)(write(f"t,e,p / {text}"), **CENSORED | options)
