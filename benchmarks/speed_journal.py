"""The journal's speed goals, on simulated forecasts."""

import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Case
from brierly.journal import Journal
from brierly.journal.store import INSERT, SCHEMA


def forecasts(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(1)
    seconds = np.sort(rng.integers(0, 365 * 86_400, rows)).astype("timedelta64[s]")
    issued = np.datetime64("2024-01-01", "us") + seconds
    return pl.DataFrame(
        {"prob": rng.random(rows), "issued": issued, "due": issued + np.timedelta64(1, "D")}
    ).with_columns(
        id=pl.format("match-{}", pl.int_range(rows)),
        tag_league=pl.format("league {}", pl.int_range(rows) % 200),
        model=pl.lit("v1"),
    )


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def add(path: Path) -> None:
    command = "import sys; from brierly.cli import main; sys.exit(main())"
    arguments = ["journal", "add", "Ships?", "70%", "--due", "2030-03-01", "--journal", str(path)]
    python("-c", command, *arguments)


def bare_insertion(filled: Path, fresh: Path) -> Callable[[], None]:
    """The peer of an import: one executemany of a journal's rows into a new file."""
    with closing(sqlite3.connect(filled)) as connection:
        stored = connection.execute("SELECT * FROM entries").fetchall()

    def insert() -> None:
        with closing(sqlite3.connect(fresh)) as connection, connection:
            for statement in SCHEMA:
                connection.execute(statement)
            connection.executemany(INSERT, stored)

    return insert


def cases(rows: int = 1_000_000) -> Iterator[Case]:
    table = forecasts(rows)
    with tempfile.TemporaryDirectory() as name:
        large, fresh = Path(name) / "large.db", Path(name) / "fresh.db"
        Journal(large).record(table)
        bare_insert = bare_insertion(large, fresh)

        def clear() -> None:
            fresh.unlink(missing_ok=True)

        yield Case(
            work=f"Import {rows:,} forecasts into a journal",
            peer="a bare executemany of the same rows",
            ours=lambda: Journal(fresh).record(table),
            theirs=bare_insert,
            goal=1 / 3,
            before=clear,
        )
        del bare_insert  # It holds every row.
        yield Case(
            work=f"`journal add` on {rows:,} entries",
            peer="the same on an empty journal",
            ours=lambda: add(large),
            theirs=lambda: add(fresh),
            goal=1 / 1.5,
            before=clear,
        )
        yield Case(
            work=f"`journal add` on {rows:,} entries",
            peer="importing pandas and scikit-learn",
            ours=lambda: add(large),
            theirs=lambda: python("-c", "import pandas, sklearn.metrics"),
            goal=4,
        )
