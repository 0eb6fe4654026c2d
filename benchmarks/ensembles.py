"""How often the intervals of the CRPS and its skill hold the true values.

Run: python -m benchmarks.ensembles
"""

from functools import cache

import numpy as np

from brierly.stats.inference.losses import Losses
from brierly.stats.sample import Sample
from brierly.stats.scores.climatology import Climatology
from brierly.stats.scores.numeric import ensemble_crps

MEMBERS = 10


def losses(kind, random, n):
    """Of calibrated ensembles, and of the sample's own distribution."""
    if kind == "temperature":
        draws = random.normal(random.normal(size=(n, 1)), 1, (n, MEMBERS + 1))
    else:
        draws = random.gamma(0.6, random.gamma(3, 1, (n, 1)), (n, MEMBERS + 1))
    observed = draws[:, 0].copy()
    return ensemble_crps(draws[:, 1:], observed), Climatology.of(observed, None).crps(observed)


@cache
def truth(kind):
    loss, rival = losses(kind, np.random.default_rng(1), 500_000)
    return loss.mean(), 1 - loss.mean() / rival.mean()


def coverage(kind, n, runs):
    """Of the 95% intervals of the CRPS and of its skill."""
    random, held = np.random.default_rng(0), []
    means = Losses.of(Sample(np.zeros(n), np.zeros(n, np.int8)), 0.95)
    for _ in range(runs):
        loss, rival = losses(kind, random, n)
        pairs = zip((means.mean(loss), means.skill(loss, rival)), truth(kind), strict=True)
        held.append([found.low <= true <= found.high for found, true in pairs])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print("| outcome | n | CRPS | skill |\n| --- | --- | --- | --- |")
    for kind in ("temperature", "rain"):
        for n in (30, 100, 1000):
            score, skill = coverage(kind, n, 2000)
            print(f"| {kind} | {n:,} | {score:.1%} | {skill:.1%} |")
