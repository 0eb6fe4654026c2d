"""Other shapes and sizes, each beside the fastest peer; verbs without the calibration test."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import rapidstats.metrics as rapid
import scoringrules
from model_diagnostics.scoring import SquaredError, decompose
from sklearn import metrics

import brierly
from benchmarks import inputs
from benchmarks.speed_score import PEER_SCRIPT, beside
from benchmarks.timing import SIZES, Case, scaled

decompose = partial(decompose, scoring_function=SquaredError())


def cases():
    for size, rows in SIZES.items():
        yield from plain_functions(size, *inputs.binary(rows, seed=7))
    rows = scaled(1_000_000)
    happened, prob = inputs.binary(rows, seed=8)
    shapes = {
        "heavy ties": (happened, prob.round(2).clip(0.01, 0.99)),
        "rare events": inputs.binary(rows, mean=-7),
        "float32 and int8": (happened.astype(np.int8), prob.astype(np.float32)),
        "pandas": (pd.Series(happened), pd.Series(prob)),
    }
    for shape, arrays in shapes.items():
        yield from plain_functions(f"1 M, {shape}", *arrays)
    yield from weights_and_labels(happened, prob)
    for size, rows, count in (
        ("100", 100, 3),
        ("100,000", 100_000, 3),
        ("10 M", scaled(10_000_000), 3),
        ("10,000", scaled(10_000), 1000),
    ):
        yield from categories(f"{size} of {count:,} categories", *inputs.categorical(rows, count))
    for size, rows in (("100", 100), ("100,000", 100_000), ("1 M", scaled(1_000_000))):
        members = np.random.default_rng(0).normal(size=(rows, 21))
        theirs = partial(scoringrules.crps_ensemble, estimator="qd")
        arrays = members[:, 0].copy(), members[:, 1:].copy()
        yield beside(f"`crps`, {size} of 20", brierly.crps, "scoringrules", theirs, 2, *arrays)
    yield from many_forecasters(happened[:100_000], prob[:100_000])


def plain_functions(shape, *arrays):
    yield beside(f"`brier`, {shape}", brierly.brier, "rapidstats", rapid.brier_loss, 2, *arrays)
    yield beside(f"`log_loss`, {shape}", brierly.log_loss, "scoringrules", log_score, 2, *arrays)
    yield beside(f"`auc`, {shape}", brierly.auc, "rapidstats", rapid.roc_auc, 2, *arrays)
    yield beside(
        f"`decompose`, {shape}", brierly.decompose, "model-diagnostics", decompose, 2, *arrays
    )
    yield beside(f"`score`, {shape}", scored, "scikit-learn", inputs.four_numbers, 2, *arrays)


def log_score(happened, prob):
    return scoringrules.log_score(np.asarray(happened, float), prob).mean()


def scored(happened, prob, **options):
    """With intervals and decompositions, which the peer leaves out, but no calibration test."""
    return brierly.score({"p": prob, "y": happened}, simulations=0, **options)


def weights_and_labels(happened, prob):
    weight = np.random.default_rng(1).lognormal(size=len(prob))
    peers = {
        "brier": ("scikit-learn", metrics.brier_score_loss),
        "log_loss": ("scikit-learn", metrics.log_loss),
        "auc": ("rapidstats", rapid.roc_auc),
    }
    for name, (peer, theirs) in peers.items():
        ours, theirs = (
            partial(getattr(brierly, name), weight=weight),
            partial(theirs, sample_weight=weight),
        )
        yield beside(f"`{name}`, 1 M, weights", ours, peer, theirs, 2, happened, prob)
    ours, theirs = partial(brierly.decompose, weight=weight), partial(decompose, weights=weight)
    yield beside("`decompose`, 1 M, weights", ours, "model-diagnostics", theirs, 2, happened, prob)
    yield Case(
        "`score`, 1 M, weights",
        "scikit-learn",
        lambda: brierly.score({"p": prob, "y": happened, "w": weight}, weight="w", simulations=0),
        partial(inputs.four_numbers, happened, prob, weight),
        2,
    )
    yield beside(
        "`score`, 1 M, text labels in pandas",
        partial(scored, positive="rain"),
        PEER_SCRIPT,
        lambda labels, prob: inputs.four_numbers(labels == "rain", prob),
        2,
        pd.Series(np.where(happened, "rain", "dry")),
        pd.Series(prob),
    )


def categories(shape, happened, prob):
    labels = np.arange(prob.shape[1])
    brier, log_loss = (
        partial(f, labels=labels) for f in (metrics.brier_score_loss, metrics.log_loss)
    )
    yield beside(f"`brier`, {shape}", brierly.brier, "scikit-learn", brier, 2, happened, prob)
    yield beside(
        f"`log_loss`, {shape}", brierly.log_loss, "scikit-learn", log_loss, 2, happened, prob
    )
    ranked = partial(scoringrules.rps_score, happened + 1, prob)
    yield Case(f"`rps`, {shape}", "scoringrules", partial(brierly.rps, happened, prob), ranked, 2)
    frame = pl.DataFrame(prob).with_columns(y=happened)
    yield Case(
        f"`score`, {shape}",
        "scikit-learn, per category",
        partial(brierly.score, frame, prob="column_*", simulations=0),
        lambda: [inputs.four_numbers(happened == k, prob[:, k]) for k in np.unique(happened)],
        2,
    )


def many_forecasters(happened, prob):
    rng = np.random.default_rng(2)
    columns = {f"m{at}": prob ** rng.uniform(0.7, 1.4, len(prob)) for at in range(50)}
    frame = pl.DataFrame(columns | {"y": happened})
    for verb in (brierly.score, brierly.compare):
        yield Case(
            f"`{verb.__name__}`, 100,000 by 50 forecasters",
            "scikit-learn, scores only",
            partial(verb, frame, prob=list(columns), simulations=0),
            lambda: [inputs.four_numbers(happened, each) for each in columns.values()],
            2,
        )
