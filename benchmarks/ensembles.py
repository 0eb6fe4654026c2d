"""How often the intervals of the CRPS and its skill hold the true values.

Run: python -m benchmarks.ensembles
"""

from functools import cache

import numpy as np

import brierly
from benchmarks.runs import as_groups

MEMBERS = 10


def forecasts(kind, random, n):
    """Calibrated ensembles, and their outcomes."""
    if kind == "temperature":
        draws = random.normal(random.normal(size=(n, 1)), 1, (n, MEMBERS + 1))
    else:
        draws = random.gamma(0.6, random.gamma(3, 1, (n, 1)), (n, MEMBERS + 1))
    return {"y": draws[:, 0]} | {f"m{at}": draws[:, at] for at in range(1, MEMBERS + 1)}


@cache
def truth(kind):
    (entry,) = brierly.score(
        forecasts(kind, np.random.default_rng(1), 500_000), members="m*"
    ).results
    return entry.crps.value, entry.skill.value


def coverage(kind, n, runs):
    """Of the 95% intervals of the CRPS and of its skill."""
    random, held = np.random.default_rng(0), []
    table, options = as_groups([forecasts(kind, random, n) for _ in range(runs)])
    for entry in brierly.score(table, members="m*", **options).results[1:]:
        pairs = zip((entry.crps, entry.skill), truth(kind), strict=True)
        held.append([found.low <= true <= found.high for found, true in pairs])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print("| outcome | n | CRPS | skill |\n| --- | --- | --- | --- |")
    for kind in ("temperature", "rain"):
        for n in (30, 100, 1000):
            score, skill = coverage(kind, n, 2000)
            print(f"| {kind} | {n:,} | {score:.1%} | {skill:.1%} |")
