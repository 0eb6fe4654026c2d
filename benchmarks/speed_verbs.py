"""Each verb, beside the time to read its input."""

import shlex
from datetime import date
from functools import partial

import numpy as np
import polars as pl

import brierly
from benchmarks import inputs
from benchmarks.timing import SIZES, Case, command, script

READ = "import sys, polars; polars.read_csv(sys.argv[1], try_parse_dates=True)"
VERBS = {
    "score": {"by": "league", "time": "date"},
    "compare": {"prob": ["p", "q"]},
    "rank": {"forecaster": "who", "id": "question"},
    "audit": {"forecaster": "who", "id": "question", "time": "date"},
    "recalibrate": {"time": "date"},
    "monitor": {"time": "date", "by": "league"},
}


def panel(rows):
    """Five of 500 people answer each question, in 20 leagues over three years."""
    rng, question = np.random.default_rng(3), np.arange(rows) // 5
    happened, prob = (each[question] for each in inputs.binary(rows // 5, seed=9))
    people = min(500, max(rows // 200, 5))
    day = question * 1100 // len(np.unique(question)) + (date(2020, 1, 1) - date(1970, 1, 1)).days
    return pl.DataFrame(
        {
            "p": (prob ** rng.uniform(0.8, 1.25, rows)).round(4).clip(1e-4, 1 - 1e-4),
            "q": (prob ** rng.uniform(0.6, 1.6, rows)).round(4).clip(1e-4, 1 - 1e-4),
            "y": happened,
            "question": question,
            "who": (rng.integers(0, people, rows // 5)[question] + np.arange(rows) % 5) % people,
            "league": question % (20 if rows > 100 else 2),
            "date": pl.Series(day, dtype=pl.Int32).cast(pl.Date),
        }
    )


def log(rows):
    """As a service writes it: each case once, in no order, with a timestamp and text for labels."""
    rng = np.random.default_rng(5)
    happened, prob = inputs.binary(rows, seed=4, mean=-2)
    seconds = pl.Series(rng.integers(1.6e9, 1.7e9, rows))
    return pl.DataFrame(
        {
            "question": "case-" + pl.Series(rng.permutation(rows)).cast(pl.String),
            "p": prob,
            "q": prob ** rng.uniform(0.8, 1.2, rows),
            "y": pl.Series(["No", "Yes"]).gather(happened),
            "who": "model " + pl.Series(rng.integers(0, 40, rows)).cast(pl.String),
            "league": "Région " + pl.Series(rng.zipf(1.5, rows) % 300).cast(pl.String),
            "date": pl.from_epoch(seconds).dt.strftime("%Y-%m-%d %H:%M:%S"),
        }
    )


def whole_process(verb, path, size, goal):
    words = [f"--{key}={one}" for key, value in VERBS[verb].items() for one in np.ravel(value)]
    work = f"`brierly {verb} {shlex.join(words)}`, {size}"
    return Case(work, "Polars reads it", command(verb, path, *words), script(READ, path), goal)


def cases():
    for size, rows in SIZES.items():
        path = inputs.saved(panel(rows), "panel.csv")
        read = partial(pl.read_csv, path, try_parse_dates=True)
        for verb, options in VERBS.items():
            if rows <= 100_000:
                ours = partial(getattr(brierly, verb), path, **options)
                yield Case(f"`{verb}`, {size}", "Polars reads it", ours, read, None)
            yield whole_process(verb, path, size, 1 / 5 if size == "10 M" else None)
        each = command("monitor", path, "--time=date", "--forecaster=who", "--cluster=question")
        work = f"`brierly monitor` of each forecaster, with clusters, {size}"
        yield Case(work, "Polars reads it", each, script(READ, path), None)
    path = inputs.saved(log(SIZES["10 M"]), "log.csv")
    # No two forecasters share a question there, so there is nothing to rank.
    yield from (
        whole_process(verb, path, "a log of 10 M", 1 / 5) for verb in VERBS if verb != "rank"
    )
