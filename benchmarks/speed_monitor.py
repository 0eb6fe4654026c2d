"""Monitoring, and importing a file into a journal."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.speed_journal import bare_insertion
from benchmarks.timing import Case, command, scaled, scratch, script
from brierly import Journal

PER_GROUP_AND_DAY = """
import sys, pandas
from sklearn.metrics import brier_score_loss
table = pandas.read_csv(sys.argv[1], parse_dates=["date"])
table.groupby(["league", "date"]).apply(lambda day: brier_score_loss(day["y"], day["p"]))
"""


def forecasts(rows: int) -> pl.DataFrame:
    """A year, with 5,000 forecasts in each group."""
    rng = np.random.default_rng(1)
    prob = expit(rng.normal(-0.2, 0.9, rows)).round(4)
    table = {
        "date": np.datetime64("2024-01-01") + np.sort(rng.integers(365, size=rows)),
        "league": rng.integers(max(rows // 5000, 1), size=rows),
        "p": prob,
        "y": (rng.random(rows) < prob).astype(int),
    }
    return pl.DataFrame(table).with_columns(league=pl.format("league {}", "league"))


def cases() -> Iterator[Case]:
    table = forecasts(scaled(1_000_000))
    resolved, unresolved, journal = map(scratch, ("monitor.csv", "import.csv", "import.db"))
    table.write_csv(resolved)
    yield Case(
        work="`brierly monitor --json`, 1 M in 200 groups over a year",
        peer="pandas with scikit-learn's Brier score per group and day",
        ours=command("monitor", resolved, "--by", "league", "--json"),
        theirs=script(PER_GROUP_AND_DAY, resolved),
        goal=20,
    )

    table.drop("y").with_columns(
        id=pl.format("match-{}", pl.int_range(pl.len())), issued=pl.col("date").dt.offset_by("-1d")
    ).write_csv(unresolved)
    Journal(journal).import_table(unresolved, tag="league")
    yield Case(
        work="`brierly journal import`, CSV of 1 M",
        peer="a bare executemany of the same rows",
        ours=command("journal", "import", unresolved, "--tag", "league", "--journal", journal),
        theirs=bare_insertion(journal, journal),
        goal=1 / 3,
        before=lambda: journal.unlink(missing_ok=True),
    )
