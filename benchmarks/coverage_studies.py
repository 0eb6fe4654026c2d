"""Coverage on study designs that defeat the usual intervals.

python -m benchmarks.coverage_studies [RUNS [WORD IN A DESIGN'S NAME]]
"""

import sys

import numpy as np
from scipy import signal, special

import brierly
from benchmarks.runs import as_groups, options_for

GRADES = np.array([0.0003, 0.001, 0.004, 0.012, 0.04, 0.1, 0.25])
OBLIGORS = np.array([5000, 8000, 8000, 6000, 3000, 1000, 300])
COLUMNS = ("brier", "skill", "auc", "intercept", "slope", "observed_over_expected")


def _happened(prob, noise):
    return (noise < special.ndtri(prob)).astype(int)


def clustered(sizes, correlation=0.1):
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def draw(rng):
        prob = special.expit(rng.normal(-1, 1, len(cluster)))
        shared = np.sqrt(correlation) * rng.normal(size=len(sizes))[cluster]
        noise = shared + np.sqrt(1 - correlation) * rng.normal(size=len(cluster))
        return {"p": prob, "y": _happened(prob, noise), "cluster": cluster}

    return draw, lambda rng: special.expit(rng.normal(-1, 1, 1_000_000))


def grades(years=8, correlation=0.12):
    def draw(rng):
        shift = np.sqrt(correlation) * rng.normal(size=(years, 1))
        risk = special.ndtr((special.ndtri(GRADES) - shift) / np.sqrt(1 - correlation))
        found = {"y": rng.binomial(OBLIGORS, risk).ravel(), "time": np.arange(years).repeat(7)}
        return found | {"p": np.tile(GRADES, years), "total": np.tile(OBLIGORS, years)}

    return draw, lambda rng: GRADES.repeat(OBLIGORS)


def sampled(mean, deviation, people, chance):
    """`chance` of being in the sample, from the risk and the outcome."""

    def risks(rng, n=1_000_000):
        return special.expit(rng.normal(mean, deviation, n))

    def draw(rng):
        prob = risks(rng, people)
        happened = rng.random(people) < prob
        own = chance(prob, happened)
        kept = rng.random(people) < own
        return {"p": prob[kept], "y": happened[kept], "weight": 1 / own[kept]}

    return draw, risks


def daily(autocorrelation, days=730):
    def draw(rng):
        shocks = rng.normal(size=(2, days))
        shocks[:, 1:] *= np.sqrt(1 - autocorrelation**2)
        known, noise = signal.lfilter([1], [1, -autocorrelation], shocks)
        return {"p": special.ndtr(known), "y": noise < known, "time": np.arange(days)}

    return draw, lambda rng: rng.random(1_000_000)


def censored(link, n=1500):
    """Time is counted in horizons, of five years."""

    def risks(x):
        return -np.expm1(-0.5 * np.exp(0.8 * x))

    def draw(rng):
        x = rng.normal(size=n)
        ends = rng.exponential(1 / (0.5 * np.exp(0.8 * x)))
        leaves = rng.exponential(1 / (0.65 * np.exp(link * x)))
        return {"p": risks(x), "y": ends <= leaves, "follow_up": np.minimum(ends, leaves)}

    return draw, lambda rng: risks(rng.normal(size=1_000_000))


_SKEWED = np.rint(40 * np.exp(1.3 * special.ndtri((np.arange(30) + 0.5) / 30))).astype(int)
STUDIES = {
    "clusters of 1,000 and 24 of 40": clustered([1000] + [40] * 24),
    "clusters of 1,000 and 99 of 10": clustered([1000] + [10] * 99),
    "30 clusters of skewed sizes": clustered(_SKEWED),
    "credit grades over 8 years": grades(),
    "case-control, controls at weight 50": sampled(-5, 1, 20_000, lambda _, y: 0.02 + 0.98 * y),
    "survey that oversamples high risk": sampled(
        -3, 1.2, 5000, lambda p, _: np.clip(2 * p, 0.01, 1)
    ),
    "two years of days, autocorrelation 0.97": daily(0.97),
    "two years of independent days": daily(0),
    "censoring that follows risk": censored(0.4),
    "censoring that barely follows risk": censored(0.1),
}


def truth(risks):
    """Of calibrated forecasts, with no outcome drawn."""
    risk, count = np.unique(risks, return_counts=True)
    events, others = risk * count, (1 - risk) * count
    score, rate = (events * (1 - risk)).sum() / count.sum(), events.sum() / count.sum()
    auc = events @ (others.cumsum() - others / 2) / (events.sum() * others.sum())
    return dict(zip(COLUMNS, (score, 1 - score / (rate * (1 - rate)), auc, 0, 1, 1), strict=True))


def simulate(name, runs):
    """By statistic: the share of intervals that hold the truth, and their median width over that
    of the central 95% of the estimates."""
    (draw, risks), rng, found = STUDIES[name], np.random.default_rng(1), {}
    table, options = as_groups([draw(rng) for _ in range(runs)])
    if "total" in table:
        options = options_for(table) | {"by": "run", "events": "y", "total": "total"}
        del options["outcome"]
    entries = brierly.score(table, prob="p", simulations=0, **options).results[1:]
    for column, true in truth(risks(rng)).items():
        each = [
            getattr(one if column in COLUMNS[:3] else one.calibration, column) for one in entries
        ]
        value, low, high = np.array([(x.value, x.low, x.high) for x in each if x.low is not None]).T
        spread = np.ptp(np.quantile(value, [0.025, 0.975]))
        found[column] = np.mean((low <= true) & (true <= high)), np.median(high - low) / spread
    return found


def main(runs=1000, word=""):
    print("| design | Brier | skill | AUC | intercept | slope | observed / expected |")
    print("| --- |" + " ---: |" * len(COLUMNS))
    for name in (name for name in STUDIES if word in name):
        cells = (f"{held:.1%} ({width:.1f})" for held, width in simulate(name, int(runs)).values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
