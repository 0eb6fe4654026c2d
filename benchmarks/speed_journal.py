"""The journal."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Case, Process, command, scaled, scratch, script
from brierly.journal import Journal
from brierly.journal.store import SCHEMA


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


def add(path: Path) -> Process:
    return command("journal", "add", "Ships?", "70%", "--due", "2030-03-01", "--journal", path)


def bare_insertion(filled: Path, fresh: Path) -> Callable[[], None]:
    """The peer of an import: one executemany of a journal's rows into a new file."""
    with closing(sqlite3.connect(filled)) as connection:
        stored = connection.execute("SELECT * FROM entries").fetchall()

    def insert() -> None:
        with closing(sqlite3.connect(fresh)) as connection, connection:
            for statement in SCHEMA:
                connection.execute(statement)
            connection.executemany(f"INSERT INTO entries VALUES ({', '.join('?' * 17)})", stored)

    return insert


def cases() -> Iterator[Case]:
    table, large, fresh = forecasts(scaled(1_000_000)), scratch("large.db"), scratch("fresh.db")
    Journal(large).record(table)
    clear = partial(fresh.unlink, missing_ok=True)
    yield Case(
        "`Journal.record`, 1 M",
        "a bare executemany of the same rows",
        lambda: Journal(fresh).record(table),
        bare_insertion(large, fresh),
        1 / 3,
        clear,
    )
    again, first = partial(Journal(large).record, table), partial(Journal(fresh).record, table)
    yield Case("`Journal.record`, the same 1 M again", "the first time", again, first, 1, clear)
    Journal(large).list(limit=1)  # Builds the index, which `verify` builds again to compare.
    work = "`Journal.verify`, 1 M, indexed"
    yield Case(work, "recording them", Journal(large).verify, first, None, clear)
    work = "`brierly journal add`, on 1 M entries"
    yield Case(work, "the same on an empty journal", add(large), add(fresh), 1 / 1.5, clear)
    imports = script("import pandas, sklearn.metrics")
    yield Case(work, "importing pandas and scikit-learn", add(large), imports, 4)
