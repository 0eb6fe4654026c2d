"""Simulated inputs, and the peers' scripts, for the timings."""

import numpy as np
import polars as pl

from benchmarks.timing import scratch

# What people write today: four numbers, with no intervals and no account of the rows.
SCRIPT = """
import sys
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
table = pd.{reader}(sys.argv[1]{how})
y, p = table["y"], table["p"]
print(brier_score_loss(y, p), log_loss(y, p), roc_auc_score(y, p))
print(calibration_curve(y, p, n_bins=10))
"""


def binary(rows, seed=0, mean=-0.3):
    """Outcomes and unrounded, slightly overconfident probabilities."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(mean, 1.2, rows)
    happened = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    return happened.astype(np.int64), 1 / (1 + np.exp(-1.1 * log_odds))


def categorical(rows, categories, seed=0):
    rng = np.random.default_rng(seed)
    prob = rng.dirichlet(np.ones(categories), rows)
    drawn = (rng.random(rows)[:, None] > prob.cumsum(axis=1)).sum(axis=1)
    return np.minimum(drawn, categories - 1), prob


def table(rows, seed=0, **more):
    happened, prob = binary(rows, seed)
    return pl.DataFrame({"p": prob, "y": happened, **more})


def saved(frame, name, **how):
    path = scratch(name)
    writers = {".parquet": "parquet", ".xlsx": "excel", ".json": "json", ".jsonl": "ndjson"}
    getattr(frame, f"write_{writers.get(path.suffix, 'csv')}")(path, **how)
    return path


def four_numbers(happened, prob, weight=None):
    """The script's work, in this process."""
    from sklearn import calibration, metrics

    scores = (metrics.brier_score_loss, metrics.log_loss, metrics.roc_auc_score)
    found = [score(happened, prob, sample_weight=weight) for score in scores]
    return found, calibration.calibration_curve(happened, prob, n_bins=10)
