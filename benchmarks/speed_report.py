"""Writing a report, beside writing the JSON.

Each side is a whole command, so the report pays for starting the chart engine. It may take three
seconds longer and weigh 2 MB: `python -m benchmarks.speed_report` checks both limits.
"""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.timing import Case, command, measure, scaled, scratch

MOST_SECONDS, MOST_BYTES = 3, 2_000_000


def forecasts(rows: int, groups: int, categories: int) -> str:
    rng = np.random.default_rng(0)
    prob = rng.dirichlet(np.ones(categories), rows)
    outcome = (rng.random((rows, 1)) > prob.cumsum(axis=1)[:, :-1]).sum(axis=1)
    columns = {f"p{at}": column for at, column in enumerate(prob.T)}
    columns |= {"q": prob[:, 1] ** 1.2, "y": outcome, "g": np.arange(rows) % groups}
    columns["day"] = np.arange(rows) * 1000 // rows
    path = scratch(f"report-{rows}-{groups}-{categories}.parquet")
    pl.DataFrame(columns).write_parquet(path)
    return str(path)


def cases() -> Iterator[Case]:
    rows, groups = scaled(10_000_000), scaled(2000)
    long, grouped = forecasts(rows, 1, 2), forecasts(100 * groups, groups, 2)
    ten = ",".join(f"{at}=p{at}" for at in range(10))
    runs = {
        "`brierly score --html`, 10 M": ["score", long, "--prob", "p1"],
        "`brierly compare --html`, 10 M": ["compare", long, "--prob", "p1", "--prob", "q"],
        "`brierly score --html`, 2,000 groups": ["score", grouped, "--prob", "p1", "--by", "g"],
        "`brierly monitor --html`, 2,000 groups": [
            "monitor",
            grouped,
            "--prob",
            "p1",
            "--by",
            "g",
            "--time",
            "day",
        ],
        "`brierly score --html`, 10 categories": [
            "score",
            forecasts(scaled(100_000), 1, 10),
            "--prob",
            ten,
        ],
    }
    for work, arguments in runs.items():
        run = [*arguments, "--outcome", "y"]
        report = command(*run, "--html", scratch("report.html"))
        yield Case(work, "`--json`", report, command(*run, "--json"), None)


def main() -> int:
    missed = False
    for case in cases():
        (report, _), (json, _) = measure(case)
        size = scratch("report.html").stat().st_size
        over = report - json > MOST_SECONDS or size >= MOST_BYTES
        print(f"{case.work}: {report - json:+.2f} s, {size / 1e3:,.0f} kB" + " (missed)" * over)
        missed |= over
    return missed


if __name__ == "__main__":
    sys.exit(main())
