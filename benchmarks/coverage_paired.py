"""How often paired intervals hold the truth, and how often `compare` claims what is not so.

python -m benchmarks.coverage_paired [RUNS] [closed | bootstrap | splits | fields ...]
"""

import sys
from functools import cache, partial

import numpy as np
from scipy import signal
from scipy.special import expit

import brierly
from benchmarks.runs import as_groups, options_for


def table_of(probs, outcome, layout):
    columns = {f"p{at}": prob for at, prob in enumerate(probs)} | {"y": outcome} | layout
    return {name: column for name, column in columns.items() if column is not None}


def compared(table, **options):
    names = [name for name in table if name.startswith("p")]
    return brierly.compare(table, prob=names, simulations=0, **options_for(table) | options)


def _pairs(tables, resamples=0):
    """The one pair of each table."""
    if resamples:
        return [
            compared(one, bootstrap=resamples, seed=run).pairs[0] for run, one in enumerate(tables)
        ]
    table, options = as_groups(tables)
    return compared(table, **options).pairs[1:]


def independent(rng, n, centre=0.0, spread=1.0, noise=(0.3, 1.0), weighted=False):
    """Each forecaster sees the true log-odds through noise of their own."""
    logit = rng.normal(centre, spread, n)
    probs = [expit(logit + rng.normal(0, each, n)) for each in noise]
    weight = rng.lognormal(0, 1, n) if weighted else None
    return probs, rng.random(n) < expit(logit), {"weight": weight}


def clustered(rng, n, size=25):
    """A cluster's rows share their outcome, and most of each forecaster's error."""
    cluster = np.arange(n) // size
    logit = rng.normal(0, 1.5, n // size)
    probs = [
        expit((logit + rng.normal(0, each, len(logit)))[cluster] + rng.normal(0, 0.2, n))
        for each in (0.3, 1.0)
    ]
    return probs, (rng.random(len(logit)) < expit(logit))[cluster], {"cluster": cluster}


def serial(rng, n, memory=0.893):
    """Signal, errors and luck all persist; the loss differences have an autocorrelation of 0.6."""

    def series():
        noise = rng.normal(0, np.sqrt(1 - memory**2), n + 100)
        return signal.lfilter([1], [1, -memory], noise)[100:]

    logit = series()
    probs = [expit(logit + each * series()) for each in (0.3, 1.0)]
    return probs, logit + 1.7 * series() > 0, {"time": np.arange(n, dtype=float)}


def censored(rng, n):
    """About 40% are censored before the horizon, which is 1."""
    logit = rng.normal(-0.3, 1, n)
    probs = [expit(logit + rng.normal(0, each, n)) for each in (0.3, 1.0)]
    time, leaves = rng.exponential(1 / np.logaddexp(0, logit)), rng.exponential(1.37, n)
    return probs, time <= leaves, {"follow_up": np.minimum(time, leaves)}


# How the data are made, how many rows they have, and the least coverage wanted.
DESIGNS = {
    "Balanced, n = 200": (independent, 200, 0.93),
    "Sharp, n = 30": (partial(independent, spread=4.0), 30, 0.93),
    "1% events, n = 300": (partial(independent, centre=-5.1), 300, 0.93),
    "Sharp, equal forecasters, n = 30": (partial(independent, spread=4.0, noise=(1, 1)), 30, 0.93),
    "1% events, equal forecasters, n = 300": (
        partial(independent, centre=-5.1, noise=(1, 1)),
        300,
        0.93,
    ),
    "Unequal weights, n = 200": (partial(independent, weighted=True), 200, 0.93),
    "40 clusters of 25 rows": (clustered, 1000, 0.93),
    "Differences with autocorrelation 0.6, n = 1,000": (serial, 1000, 0.92),
    "40% censored, n = 300": (censored, 300, 0.93),
}
METHODS = {"closed": ("closed form", 0), "bootstrap": ("199 resamples", 199)}


def _differences(pair):
    return pair.difference, pair.log_loss.difference, pair.auc.difference


@cache
def _truth(name, rows):
    table = table_of(*DESIGNS[name][0](np.random.default_rng(99), rows))
    return [one.value for one in _differences(compared(table).pairs[0])]


def coverage(name, runs, resamples=0, seed=0, population=1_000_000):
    """For the Brier score, log loss and AUC: the share of intervals that hold the truth."""
    (make, n, _), rng = DESIGNS[name], np.random.default_rng(seed)
    held = [
        [
            np.nan if one.low is None else one.low <= truth <= one.high
            for one, truth in zip(_differences(pair), _truth(name, population), strict=True)
        ]
        for pair in _pairs([table_of(*make(rng, n)) for _ in range(runs)], resamples)
    ]
    return np.nanmean(np.array(held, float), axis=0)


def _coarse(rng, n, size=1):
    """Both are calibrated; b knows less, and has two values where a has many."""
    chance = np.repeat(rng.random(n // size), size)
    outcome = np.repeat(rng.random(n // size), size) < chance
    layout = {"cluster": np.arange(n) // size} if size > 1 else {}
    return [chance, np.where(chance < 0.5, 0.25, 0.75)], outcome, layout


def _uninformed(rng, n):
    """Neither knows anything: a is miscalibrated, with values that an isotonic fit can overfit."""
    return [rng.random(n), np.full(n, 0.5)], rng.random(n) < 0.5, {}


def _equally_sharp(rng, n):
    """Each sees one of two equal signals; b overstates it."""
    signals = rng.normal(size=(2, n))
    outcome = rng.random(n) < expit(signals.sum(axis=0))
    return [expit(0.85 * signals[0]), expit(2 * signals[1])], outcome, {}


def _rounded(rng, n, step):
    """Both are calibrated; b is a, rounded to the middle of a step, so their fits gain alike."""
    chance = rng.random(n)
    return [chance, (chance // step + 0.5) * step], rng.random(n) < chance, {}


# How the data are made, and the term that truly does not differ.
SPLITS = {
    "both calibrated, n = 50": (partial(_coarse, n=50), "reliability"),
    "both calibrated, n = 1,000": (partial(_coarse, n=1000), "reliability"),
    "both calibrated, 100 clusters of 10": (partial(_coarse, n=1000, size=10), "reliability"),
    "one rounds to tenths, n = 300": (partial(_rounded, n=300, step=0.1), "reliability"),
    "one rounds to fiftieths, n = 300": (partial(_rounded, n=300, step=0.02), "reliability"),
    "close and equal, n = 300": (partial(independent, n=300, noise=(0.05, 0.05)), "resolution"),
    "1% events, equal, n = 500": (
        partial(independent, n=500, centre=-5.1, noise=(1, 1)),
        "resolution",
    ),
    "neither informed, n = 300": (partial(_uninformed, n=300), "resolution"),
    "equal resolution, n = 1,000": (partial(_equally_sharp, n=1000), "resolution"),
}


def false_splits(name, runs, seed=0):
    """The share of intervals that exclude 0 for a term that does not differ."""
    (make, term), rng, wrong = SPLITS[name], np.random.default_rng(seed), 0
    for pair in _pairs([table_of(*make(rng)) for _ in range(runs)]):
        found = getattr(pair.split, term)
        wrong += not found.low <= 0 <= found.high
    return wrong / runs


FIELDS = {
    "Balanced, n = 200": partial(independent, n=200, noise=[0.5] * 5),
    "Sharp, n = 30": partial(independent, n=30, spread=4.0, noise=[1.0] * 5),
    "1% events, n = 300": partial(independent, n=300, centre=-5.1, noise=[1.0] * 5),
}


def false_winners(name, runs, seed=0):
    """Among equals: how often the confidence set drops anyone, and any pair gets a verdict."""
    rng, wrong = np.random.default_rng(seed), []
    for run in range(runs):
        found = compared(table_of(*FIELDS[name](rng)), seed=run)
        dropped = not all(one.could_be_best for one in found.confidence_set)
        wrong.append([dropped, min(pair.adjusted_p_value for pair in found.pairs) < 0.05])
    return np.mean(wrong, axis=0)


def _table(header, rows):
    """In Markdown, as in docs/methods/comparing.md."""
    print("\n| data |", " | ".join(header), "|\n|" + " --- |" * (len(header) + 1))
    for name, shares in rows.items():
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def main(runs=2000, *parts):
    runs, parts, missed = int(runs), parts or (*METHODS, "splits", "fields"), []
    if methods := dict(METHODS[part] for part in METHODS if part in parts):
        found = {
            name: np.array([coverage(name, runs, resamples) for resamples in methods.values()])
            for name in DESIGNS
        }
        for at, measure in enumerate(("Brier", "Log loss", "AUC")):
            print(f"\n{measure}: coverage of the difference")
            _table(methods, {name: shares[:, at] for name, shares in found.items()})
        for name, (_, _, goal) in DESIGNS.items():
            if found[name][:, 0].min() < goal - 2 * np.sqrt(goal * (1 - goal) / runs):
                missed.append(name)
                print(f"\nMISSED the Brier goal of {goal:.0%}: {name}")
    if "splits" in parts:
        header = ["false claims about calibration or resolution"]
        _table(header, {name: [false_splits(name, runs)] for name in SPLITS})
    if "fields" in parts:
        header = ["anyone dropped from the set", "any pair decided"]
        _table(header, {name: false_winners(name, runs) for name in FIELDS})
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
