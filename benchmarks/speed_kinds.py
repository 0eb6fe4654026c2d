"""Each verb on each kind of forecast, beside the time to read its Parquet file."""

from functools import partial

import numpy as np
import polars as pl

import brierly
from benchmarks import inputs
from benchmarks.speed_verbs import panel
from benchmarks.timing import SIZES, Case, scaled

# What each verb needs beside the forecast. A long table serves `compare` too.
VERBS = {
    "score": {},
    "compare": {"forecaster": "seat", "id": "question"},
    "rank": {"forecaster": "who", "id": "question"},
    "audit": {"id": ["question", "seat"]},
    "recalibrate": {"time": "date"},
    "monitor": {"time": "date"},
}


def kinds(rows):
    """Each kind's name, its columns, its options, and the verbs that refuse it."""
    rng, questions = np.random.default_rng(4), rows // 5
    question, p = np.arange(rows) // 5, pl.col("p")
    happened, prob = inputs.categorical(questions, 3)
    prob = (0.9 * prob[question] + 0.1 * rng.dirichlet(np.ones(3), rows)).T
    three = {"y": happened[question]}
    yield "3 categories", three | {f"p_{k}": prob[k] for k in range(3)}, {"prob": "p_*"}, ()
    yield (
        "odds",
        three | {f"o_{k}": 0.95 / prob[k].clip(0, 0.9) for k in range(3)},
        {"odds": "o_*"},
        (),
    )
    counts = {"events": rng.binomial(20, 0.4, questions)[question], "total": np.full(rows, 20)}
    yield "count rows", counts, {"prob": "p", "events": "events", "total": "total"}, ()
    days = {"days": np.ceil(rng.exponential(1000, questions))[question]}
    yield "censored", days, {"prob": "p", "follow_up": "days", "horizon": 500}, ("monitor",)
    centre = rng.normal(10, 3, questions)
    observed, centre = {"mm": rng.normal(centre).round(1)[question]}, centre[question]
    members = {f"m{at}": rng.normal(centre) for at in range(10)}
    numeric = {"outcome": "mm"}
    yield (
        "ensembles of 10",
        observed | members,
        numeric | {"members": ",".join(members)},
        ("recalibrate",),
    )
    normal = observed | {"mu": pl.lit(pl.Series(centre)) + p, "sigma": 0.5 + p}
    yield "normal", normal, numeric | {"mean": "mu", "sd": "sigma"}, ("recalibrate",)
    levels = {
        f"q{at / 10}": pl.lit(pl.Series(centre)) + (at - 5) * (0.1 + p) for at in range(1, 10)
    }
    yield (
        "9 quantiles",
        observed | levels,
        numeric | {"quantiles": ",".join(f"{name[1:]}={name}" for name in levels)},
        ("recalibrate",),
    )


def by_groups():
    """The costliest fit and tests, beside the same without groups."""
    rows = scaled(200_000)
    happened, prob = inputs.categorical(rows, 20)
    table = pl.DataFrame({f"p_{k}": prob[:, k] for k in range(20)})
    table = table.with_columns(y=happened, g=np.arange(rows) % 1000)
    plain = partial(brierly.recalibrate, table, prob="p_*")
    work = "`recalibrate`, 200,000 of 20 categories, by 1,000 groups"
    return Case(work, "the same without groups", partial(plain, by="g"), plain, 1 / 5)


def cases():
    yield by_groups()
    for size, rows in SIZES.items():
        table = panel(rows).with_columns(seat=pl.int_range(rows) % 5)
        for kind, columns, options, refusing in kinds(rows):
            path = inputs.saved(table.with_columns(**columns), "kind.parquet")
            # On 10 M rows, the page of verbs shows what each adds to `score`.
            for verb in VERBS if rows <= 100_000 else ["score"]:
                if verb not in refusing:
                    ours = partial(getattr(brierly, verb), path, **options, **VERBS[verb])
                    read = partial(pl.read_parquet, path)
                    yield Case(f"`{verb}`, {size}, {kind}", "Polars reads it", ours, read, None)
