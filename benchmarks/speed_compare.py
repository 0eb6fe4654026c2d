"""Resampled intervals, the ranking and many pairs, each beside what one would use otherwise."""

from functools import partial

import numpy as np
import polars as pl
import rapidstats
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import expit

import brierly
from benchmarks.timing import Case, command, scaled, scratch, script

ROLES = {"forecaster": "who", "id": "question"}
LSQR_SCRIPT = """
import sys, polars as pl
from benchmarks.speed_compare import fixed_effects
fixed_effects(pl.read_parquet(sys.argv[1]))
"""


def forecasts(rows, forecasters=1):
    rng = np.random.default_rng(0)
    logit = rng.normal(0, 1.5, rows)
    probs = {f"p{at}": expit(logit + rng.normal(0, 0.5, rows)) for at in range(forecasters)}
    return probs | {"y": (rng.random(rows) < expit(logit)).astype(np.int8)}


def tournament(rows, people, questions):
    rng = np.random.default_rng(0)
    who, question = np.divmod(rng.choice(people * questions, rows, replace=False), questions)
    logit, noise = rng.normal(0, 1.5, questions), rng.uniform(0.2, 1.5, people)
    outcome = (rng.random(questions) < expit(logit)).astype(np.int8)
    prob = expit(logit[question] + rng.normal(0, noise[who]))
    return pl.DataFrame({"who": who, "question": question, "p": prob, "y": outcome[question]})


def fixed_effects(table):
    """The point estimates alone: loss = forecaster + question, at lsqr's own tolerance."""
    who, question, prob, outcome = (column.to_numpy() for column in table)
    columns = np.column_stack([who, who.max() + 1 + question]).ravel()
    design = sparse.csr_array((np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, 2)))
    return lsqr(design, (prob - outcome) ** 2)[0]


def _rapidstats(table):
    resampler = rapidstats.Bootstrap(iterations=1000, seed=0)
    outcome = table["y"].astype(bool)
    return resampler.brier_loss(outcome, table["p0"]), resampler.roc_auc(outcome, table["p0"])


def cases():
    table = forecasts(scaled(100_000))
    yield Case(
        "`score`, 100,000, 1,000 resamples",
        "rapidstats, Brier and AUC",
        partial(brierly.score, table, prob="p0", bootstrap=1000),
        partial(_rapidstats, table),
        4,
    )

    table = tournament(scaled(1_000_000), 2000, 5000)
    ranked = partial(brierly.rank, table, **ROLES)
    work = "`rank`, 1 M by 2,000 people"
    yield Case(work, "lsqr, estimates only", ranked, partial(fixed_effects, table), 1 / 15)
    due = pl.col("question") // 10
    dated = table.with_columns(
        due=due, issued=due - np.random.default_rng(1).uniform(0, 99, len(table))
    )
    timed = partial(brierly.rank, dated, **ROLES, time="due", issued="issued")
    yield Case(f"{work}, with times of issue", "the same without", timed, ranked, None)
    table.write_parquet(path := scratch("tournament.parquet"))
    whole = command("rank", path, "--forecaster", "who", "--id", "question")
    yield Case(f"{work}, whole process", "lsqr script", whole, script(LSQR_SCRIPT, path), None)

    larger = tournament(scaled(10_000_000), 6000, 17_000)
    work, more = "`rank`, 10 M by 6,000 people", partial(brierly.rank, larger, **ROLES)
    yield Case(work, "lsqr, estimates only", more, partial(fixed_effects, larger), 1 / 15)
    yield Case(work, "the same on a tenth of the rows", more, ranked, 1 / 15)
    larger.write_parquet(path := scratch("larger.parquet"))
    more = command("rank", path, "--forecaster", "who", "--id", "question")
    yield Case(f"{work}, whole process", "the same on a tenth of the rows", more, whole, None)

    table = forecasts(scaled(20_000), 200)
    names = [name for name in table if name != "y"]
    yield Case(
        "`compare`, 20,000 by 200 forecasters",
        "`score`, which tests no pair",
        partial(brierly.compare, table, prob=names),
        partial(brierly.score, table, prob=names),
        None,
    )
