"""The main job."""

from functools import partial

import numpy as np
import probcal.curves
import rapidstats.metrics
from model_diagnostics.scoring import SquaredError, decompose
from sklearn import metrics

import brierly
from benchmarks import inputs
from benchmarks.timing import Case, command, scaled, script

PEER_SCRIPT = "pandas and scikit-learn"


def beside(work, ours, peer, theirs, goal, *arrays):
    return Case(work, peer, partial(ours, *arrays), partial(theirs, *arrays), goal)


def cases():
    few, many = inputs.binary(100), inputs.binary(scaled(10_000_000))
    yield beside(
        "`brier`, 10 M", brierly.brier, "rapidstats", rapidstats.metrics.brier_loss, 4, *many
    )
    yield beside("`brier`, 100", brierly.brier, "scikit-learn", metrics.brier_score_loss, 30, *few)
    yield beside("`log_loss`, 10 M", brierly.log_loss, "scikit-learn", metrics.log_loss, 15, *many)
    yield beside("`auc`, 10 M", brierly.auc, "rapidstats", rapidstats.metrics.roc_auc, 5, *many)
    theirs = partial(decompose, scoring_function=SquaredError())
    yield beside("`decompose`, 10 M", brierly.decompose, "model-diagnostics", theirs, 15, *many)
    yield beside(
        "`score`, 10,000, with band and test",
        lambda happened, prob: brierly.score({"p": prob, "y": happened}),
        "probcal",
        probcal.curves.corp_reliability,
        10,
        *inputs.binary(10_000),
    )

    rows = scaled(1_000_000)
    grouped = inputs.table(rows, g=np.random.default_rng(1).permutation(rows) // 500).to_pandas()
    yield Case(
        "`score`, 2,000 groups of 500",
        f"{PEER_SCRIPT}, `groupby`",
        lambda: brierly.score(grouped, by="g"),
        lambda: [inputs.four_numbers(part["y"], part["p"]) for _, part in grouped.groupby("g")],
        4,
    )

    for groups, goal in ((5000, 1 / 5), (199_000, 1 / 30)):
        table = inputs.table(rows, g=np.random.default_rng(1).permutation(rows) % groups)
        ours, plain = partial(brierly.score, table, by="g"), partial(brierly.score, table)
        yield Case(f"`score`, 1 M in {groups:,} groups", "the same in none", ours, plain, goal)

    code = inputs.SCRIPT.format(reader="read_csv", how="")
    for size, rows, goal in (("100", 100, 1.5), ("10 M", scaled(10_000_000), 4)):
        path = inputs.saved(inputs.table(rows), "plain.csv")
        work = f"`brierly score`, whole process, CSV of {size}"
        yield Case(work, PEER_SCRIPT, command("score", path), script(code, path), goal)

    small = command("score", inputs.saved(inputs.table(100), "small.csv"))
    work = "`brierly score`, whole process, CSV of 100"
    yield Case(work, "importing NumPy and Polars", small, script("import numpy, polars"), 1 / 1.7)
