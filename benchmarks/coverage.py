"""How often the intervals of `score` hold the truth, and its calibration test cries wolf.

python -m benchmarks.coverage [RUNS]
"""

import sys

import numpy as np
from scipy import signal, special, stats

import brierly
from benchmarks.runs import as_groups, options_for


def forecaster(mean, deviation, boldness=1.0):
    """True log-odds are normal, and the forecast's are `boldness` times as large."""

    def draw(rng, n):
        log_odds = rng.normal(mean, deviation, n)
        happened = rng.random(n) < special.expit(log_odds)
        return {"p": special.expit(boldness * log_odds), "y": happened}

    return draw


BALANCED, SHARP = forecaster(0, 1), forecaster(0, 4)
OVERCONFIDENT, RARE = forecaster(0, 1, boldness=2.5), forecaster(-5.08, 1)


def weighted(rng, n):
    return BALANCED(rng, n) | {"weight": rng.lognormal(0, 1, n)}


def clustered(rng, n):
    """Each outcome is forecast 25 times."""
    events, cluster = BALANCED(rng, n // 25), np.arange(n) // 25
    prob = special.expit(special.logit(events["p"])[cluster] + rng.normal(0, 0.1, n))
    return {"p": prob, "y": events["y"][cluster], "cluster": cluster}


def serial(rng, n):
    """Signal and noise both have autocorrelation 0.6."""
    shocks = rng.normal(size=(2, n + 50))
    known, noise = signal.lfilter([0.8], [1, -0.6], shocks)[:, 50:]
    return {"p": special.ndtr(known), "y": noise < known, "time": np.arange(n)}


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
    prob, happened = sample["p"], sample["y"]
    rate, brier = happened.mean(), np.mean((prob - happened) ** 2)
    ranked = stats.rankdata(prob[:2_000_000])[happened[:2_000_000]]
    others = min(len(prob), 2_000_000) - len(ranked)
    return {
        "brier": brier,
        "skill": 1 - brier / (rate * (1 - rate)),
        "log_loss": -np.log(np.where(happened, prob, 1 - prob)).mean(),
        "auc": (ranked.mean() - (len(ranked) + 1) / 2) / others,
    }


def _entries(samples, simulations, resamples):
    if not (simulations or resamples):
        table, options = as_groups(samples)
        return brierly.score(table, simulations=0, **options).results[1:]
    # Each run needs a seed of its own.
    draws = {"simulations": simulations, "bootstrap": resamples}
    return [
        brierly.score(one, seed=run, **draws, **options_for(one)).results[0]
        for run, one in enumerate(samples)
    ]


def simulate(draw, n, runs, simulations=0, resamples=0, seed=1):
    """Shares of runs. Skill and AUC count only runs with ten or more of each outcome."""
    true, rng = truth(draw), np.random.default_rng(seed)
    seen = {key: [] for key in (*true, "t", "width", "rejects")}
    samples = [draw(rng, n) for _ in range(runs)]
    for sample, found in zip(samples, _entries(samples, simulations, resamples), strict=True):
        estimates = {"brier": found.brier, "log_loss": found.log_loss}
        if min(sample["y"].sum(), n - sample["y"].sum()) >= 10:
            estimates |= {"skill": found.skill, "auc": found.auc}
        for key, estimate in estimates.items():
            seen[key].append(estimate.low <= true[key] <= estimate.high)
        loss, brier = (sample["p"] - sample["y"]) ** 2, found.brier
        half = stats.t.ppf(0.975, n - 1) * loss.std(ddof=1) / np.sqrt(n)
        seen["t"].append(abs(loss.mean() - true["brier"]) <= half)
        seen["width"].append((brier.high - brier.low) / (2 * half))
        if simulations:
            seen["rejects"].append(found.calibration_p_value <= 0.05)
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
