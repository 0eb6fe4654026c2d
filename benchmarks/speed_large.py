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
    for size, count, goal in (("30 M", 3, None), ("100 M", 10, 1 / 3)):
        path = scratch("large.parquet")
        pl.scan_parquet(shards[:count]).sink_parquet(path)
        work = f"`brierly score`, whole process, Parquet of {size}"
        yield Case(
            work, "Polars, the mean only", command("score", path), script(MEAN_ONLY, path), goal
        )
    with local_cluster(2) as two, local_cluster(1) as one:
        ours, theirs = (partial(brierly.score, path, scheduler=client) for client in (two, one))
        yield Case("`score`, 100 M on two Dask workers", "one worker", ours, theirs, 1.6)
    yield from other_shapes(pl.scan_parquet(shards[:3]))


def other_shapes(rows):
    p, place = pl.col("p"), pl.int_range(pl.len())
    table = rows.with_columns(q=p**1.1, r=p.round(3), w=1 + p, g=place % 60, day=place // 20_000)
    table.sink_parquet(path := scratch("shapes.parquet"))
    shapes = {
        "rounded": ["score", "--prob=r"],
        "weights": ["score", "--weight=w"],
        "60 groups": ["score", "--by=g"],
        "1,500 days": ["score", "--time=day"],
        "ensembles of 3": ["score", "--members=p,q,w", "--outcome=r"],
        "two forecasters": ["compare", "--prob=p", "--prob=q"],
    }
    for shape, (verb, *words) in shapes.items():
        work = f"`brierly {verb}`, whole process, Parquet of 30 M, {shape}"
        ours = command(verb, path, *words)
        yield Case(work, "the plain `score`", ours, command("score", path, "--prob=p"), 1 / 2.5)
