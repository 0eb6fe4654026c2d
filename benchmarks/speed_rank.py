"""`rank` with times of issue, and as rows grow."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

import brierly
from benchmarks.timing import Case, scaled

# Forecasters in all, forecasters on each question, and forecasts by each of them.
SHAPES = {
    "a hub of 90": (90, 60, 1),
    "500 in fives": (500, 5, 1),
    "2,000 who update": (2000, 100, 4),
}


def site(rows, people, crowd, updates):
    rng, questions = np.random.default_rng(0), max(rows // (crowd * updates), 2)
    question, seat = np.divmod(np.arange(questions * crowd * updates) // updates, crowd)
    logit, due = rng.normal(size=questions), question * 1000 // questions + 40
    return pl.DataFrame(
        {
            "who": (rng.integers(people, size=questions)[question] + seat) % people,
            "question": question,
            "p": expit(logit[question] + rng.normal(0, 0.5, len(seat))),
            "y": (rng.random(questions) < expit(logit))[question],
            "at": due - rng.uniform(1, 30, len(seat)),
            "due": due,
        }
    )


def cases():
    rank = partial(brierly.rank, forecaster="who", id="question")
    for name, shape in SHAPES.items():
        table = site(scaled(1_000_000), *shape)
        plain = partial(rank, table.drop("at", "due"))
        timed = partial(rank, table, issued="at", time="due")
        tenth = partial(rank, site(scaled(100_000), *shape).drop("at", "due"))
        yield Case(f"`rank --issued`, 1 M rows, {name}", "plain `rank`", timed, plain, 1 / 2.5)
        yield Case(f"`rank`, 1 M rows, {name}", "a tenth of the rows", plain, tenth, None)
