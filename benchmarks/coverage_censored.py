"""How often censored intervals cover the truth: python -m benchmarks.coverage_censored [RUNS].

Each run has 300 subjects, of whom 40% are censored before the horizon.
"""

import sys

import numpy as np
from scipy.optimize import brentq

import brierly
from benchmarks.runs import as_groups

SUBJECTS, CENSORED = 300, 0.4
# The typical hazard of the event, and that of a competing one. The horizon is 1.
SCENARIOS = {"common event": (0.5, 0.0), "rarer event": (0.12, 0.0), "competing event": (0.5, 0.3)}


def uncensored(rng, n, typical, competing):
    hazard = typical * np.exp(rng.normal(0, 0.8, n))
    either = hazard + competing
    cause = np.where(rng.random(n) < hazard / either, 1, 2)
    return hazard / either * -np.expm1(-either), rng.exponential(1 / either), cause


def truth(risk):
    risk = np.sort(risk)
    score, rate = np.mean(risk * (1 - risk)), risk.mean()
    auc = risk @ np.cumsum(1 - risk) / (risk.sum() * (1 - risk).sum())
    values = {"brier": score, "skill": 1 - score / (rate * (1 - rate)), "auc": auc}
    return values | {"intercept": 0, "slope": 1}


def simulate(scenario, runs):
    rng, samples = np.random.default_rng(1), []
    risk, time, _ = uncensored(rng, 2_000_000, *scenario)
    true, open_for = truth(risk), np.minimum(time[:200_000], 1)
    loss_rate = brentq(lambda rate: np.mean(-np.expm1(-rate * open_for)) - CENSORED, 0.01, 10)
    for _ in range(runs):
        risk, time, cause = uncensored(rng, SUBJECTS, *scenario)
        lost = rng.exponential(1 / loss_rate, SUBJECTS)
        samples.append(
            {"p": risk, "follow_up": np.minimum(time, lost), "y": cause * (time <= lost)}
        )
    table, options = as_groups(samples)
    entries = brierly.score(table, prob="p", competing=2, simulations=0, **options).results[1:]
    shares = {}
    for name, value in true.items():
        is_fit = name in ("intercept", "slope")
        found = [getattr(entry.calibration if is_fit else entry, name) for entry in entries]
        shares[name] = np.mean([x.low is not None and x.low <= value <= x.high for x in found])
    return shares


if __name__ == "__main__":
    for title, scenario in SCENARIOS.items():
        shares = simulate(scenario, int(sys.argv[1]) if sys.argv[1:] else 2000)
        print(
            f"{title}: " + ", ".join(f"{k} {share:.1%}" for k, share in shares.items()), flush=True
        )
