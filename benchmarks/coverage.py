"""How often the intervals of `score` hold the truth, and its calibration test cries wolf.

python -m benchmarks.coverage [RUNS]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import signal, special, stats

from brierly.stats.evaluation import Settings, evaluate
from brierly.stats.sample import Sample

EDGES = np.arange(11) / 10


def forecaster(mean, deviation, boldness=1.0):
    """True log-odds are normal, and the forecast's are `boldness` times as large."""

    def draw(rng, n):
        log_odds = rng.normal(mean, deviation, n)
        happened = rng.random(n) < special.expit(log_odds)
        return Sample(special.expit(boldness * log_odds), happened.astype(np.int8))

    return draw


BALANCED, SHARP = forecaster(0, 1), forecaster(0, 4)
OVERCONFIDENT, RARE = forecaster(0, 1, boldness=2.5), forecaster(-5.08, 1)


def weighted(rng, n):
    return replace(BALANCED(rng, n), weight=rng.lognormal(0, 1, n))


def clustered(rng, n):
    """Each outcome is forecast 25 times."""
    events, cluster = BALANCED(rng, n // 25), np.arange(n) // 25
    prob = special.expit(special.logit(events.prob)[cluster] + rng.normal(0, 0.1, n))
    return Sample(prob, events.outcome[cluster], cluster=cluster)


def serial(rng, n):
    """Signal and noise both have autocorrelation 0.6."""
    shocks = rng.normal(size=(2, n + 50))
    known, noise = signal.lfilter([0.8], [1, -0.6], shocks)[:, 50:]
    return Sample(special.ndtr(known), (noise < known).astype(np.int8), time=np.arange(n) * 1.0)


# Name, forecasts, n, and whether they are calibrated.
SCENARIOS = [
    ("balanced", BALANCED, 30, True),
    ("balanced", BALANCED, 200, True),
    ("sharp", SHARP, 30, True),
    ("sharp", SHARP, 200, True),
    ("overconfident", OVERCONFIDENT, 50, False),
    ("1% events", RARE, 100, True),
    ("1% events", RARE, 1000, True),
    ("1% events", RARE, 3000, True),
    ("weights", weighted, 200, True),
    ("40 clusters", clustered, 1000, True),
    ("serial", serial, 1000, True),
]


def truth(draw):
    """By the plain formulas, on two million rows."""
    sample = draw(np.random.default_rng(99), 2_000_000 * (5 if draw is clustered else 1))
    prob, happened = sample.prob, sample.outcome == 1
    rate, brier = happened.mean(), np.mean((prob - happened) ** 2)
    ranked = stats.rankdata(prob[:2_000_000])[happened[:2_000_000]]
    others = min(len(prob), 2_000_000) - len(ranked)
    return {
        "brier": brier,
        "skill": 1 - brier / (rate * (1 - rate)),
        "log_loss": -np.log(np.where(happened, prob, 1 - prob)).mean(),
        "auc": (ranked.mean() - (len(ranked) + 1) / 2) / others,
    }


def simulate(draw, n, runs, simulations=0, resamples=0, seed=1):
    """Shares of runs. Skill and AUC count only runs with ten or more of each outcome."""
    true, rng = truth(draw), np.random.default_rng(seed)
    seen = {key: [] for key in (*true, "t", "width", "rejects")}
    for run in range(runs):
        sample = draw(rng, n)
        found = evaluate(sample, Settings(EDGES, 0.95, run, simulations, resamples))
        (event,) = found.events
        estimates = dict(found.losses)
        if min(sample.outcome.sum(), n - sample.outcome.sum()) >= 10:
            estimates |= {"skill": found.skill, "auc": event.auc}
        for key, estimate in estimates.items():
            seen[key].append(estimate.low <= true[key] <= estimate.high)
        loss, brier = (sample.prob - sample.outcome) ** 2, found.losses["brier"]
        half = stats.t.ppf(0.975, n - 1) * loss.std(ddof=1) / np.sqrt(n)
        seen["t"].append(abs(loss.mean() - true["brier"]) <= half)
        seen["width"].append((brier.high - brier.low) / (2 * half))
        if simulations:
            seen["rejects"].append(event.calibration.p_value <= 0.05)
    shares = {key: np.mean(values) for key, values in seen.items() if len(values) >= runs / 4}
    return shares | {"width": np.median(seen["width"])}


def main(runs=4000):
    print(
        "| forecasts | n | plain t | Brier | width / t | skill | log loss | AUC "
        "| test rejects | bootstrap Brier |"
    )
    print("| --- |" + " ---: |" * 9)
    for name, draw, n, calibrated in SCENARIOS:
        closed = simulate(draw, n, runs)
        drawn = simulate(draw, n, runs // 2, simulations=99 * calibrated, resamples=400)
        shares = [closed.get(key) for key in ("t", "brier", "skill", "log_loss", "auc")]
        cells = [
            "" if x is None else f"{x:.1%}" for x in (*shares, drawn.get("rejects"), drawn["brier"])
        ]
        cells.insert(2, f"{closed['width']:.2f}")
        print(f"| {name} | {n:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
