"""More than fits in memory."""

from functools import partial

import polars as pl

import brierly
from benchmarks import inputs
from benchmarks.cluster import local_cluster
from benchmarks.timing import Case, command, scaled, scratch, script

MEAN_ONLY = """
import sys
import polars as pl
loss = (pl.col("p") - pl.col("y")) ** 2
print(pl.scan_parquet(sys.argv[1]).select(loss.mean()).collect(engine="streaming"))
"""


def cases():
    shards = [
        inputs.saved(inputs.table(scaled(10_000_000), seed), f"shard-{seed}.parquet")
        for seed in range(10)
    ]
    for size, count, goal in (("30 M", 3, None), ("100 M", 10, 1 / 4)):
        path = scratch("large.parquet")
        pl.scan_parquet(shards[:count]).sink_parquet(path)
        work = f"`brierly score`, whole process, Parquet of {size}"
        yield Case(
            work, "Polars, the mean only", command("score", path), script(MEAN_ONLY, path), goal
        )
    with local_cluster(2) as two, local_cluster(1) as one:
        ours, theirs = (partial(brierly.score, path, scheduler=client) for client in (two, one))
        yield Case("`score`, 100 M on two Dask workers", "one worker", ours, theirs, 1.6)
