"""`audit` beside `score` on the same file, and censored scoring beside scikit-survival."""

from functools import partial

import numpy as np
import polars as pl
from sksurv.metrics import brier_score
from sksurv.util import Surv

import brierly
from benchmarks.timing import Case, scaled, scratch

ROLES = {"prob": "p", "outcome": "y", "id": "id", "issued": "issued", "time": "due"}


def forecasts(n):
    """A file with a few faults of each kind, and training data that overlaps it."""
    rng = np.random.default_rng(0)
    prob, day = rng.beta(2, 3, n).round(4), np.datetime64("2020-01-01") + rng.integers(0, 1500, n)
    table = pl.DataFrame(
        {
            "id": np.arange(n),
            "p": prob,
            "y": (rng.random(n) < prob).astype(int),
            "issued": day - np.where(rng.random(n) < 0.001, -1, 7),
            "due": day,
            "inputs": day - np.where(rng.random(n) < 0.001, 2, 9),
        }
    )
    table[rng.choice(n, n // 100, replace=False), "y"] = None
    path, training = scratch(f"audit-{n}.csv"), scratch(f"training-{n}.csv")
    pl.concat([table, table.head(n // 1000)]).write_csv(path)
    pl.DataFrame({"id": np.arange(n // 2) + n - 50}).write_csv(training)
    return path, {"data_as_of": "inputs", "training": training, "holdout_from": "2020-01-03"}


def cases():
    n = scaled(1_000_000)
    path, leakage = forecasts(n)
    score, audit = (partial(verb, path, **ROLES) for verb in (brierly.score, brierly.audit))
    yield Case("`audit`, 1 M", "`score`", audit, score, 0.5)
    yield Case("`audit`, 1 M, with training data", "`score`", partial(audit, **leakage), score, 0.5)
    small, its_leakage = forecasts(n // 4)
    quarter = partial(brierly.audit, small, **ROLES, **its_leakage)
    yield Case(
        "`audit`, 1 M", "the same on a quarter of the rows", partial(audit, **leakage), quarter, 0.2
    )
    for size, rows in (("100", 100), ("100,000", 100_000), ("1 M", n)):
        yield from censored(size, rows)


def censored(size, n):
    rng = np.random.default_rng(1)
    hazard = 0.0003 * np.exp(rng.normal(0, 0.8, n))
    event, lost = rng.exponential(1 / hazard), rng.uniform(0, 5000, n)
    rows = {
        "p": -np.expm1(-hazard * 1825),
        "y": event <= lost,
        "t": np.ceil(np.minimum(event, lost)),
    }
    seen = Surv.from_arrays(rows["y"], rows["t"])
    ours = partial(brierly.score, rows, follow_up="t", horizon=1825)
    theirs = partial(brier_score, seen, seen, 1 - rows["p"], 1825)
    peer = "scikit-survival, Brier score alone"
    yield Case(f"`score`, {size}, censored, no test", peer, partial(ours, simulations=0), theirs, 2)
    if n > 100_000:
        yield Case(f"`score`, {size}, censored, with band and test", peer, ours, theirs, 2)
