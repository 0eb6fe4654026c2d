"""Hubs, joins and databases, beside the least work that each needs."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy import special

from benchmarks import inputs, postgres
from benchmarks.timing import Case, command, scaled, scratch, script

LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
CHANGES = ["large_decrease", "decrease", "stable", "increase", "large_increase"]
PLACES = [*(f"{number:02}" for number in range(1, 53)), "US"]
FIRST = date(2023, 10, 14)

# It checks nothing, and gives only each model's mean.
BARE_HUB = """
import sys, glob, polars as pl
keys = ["location", "target_end_date", "target"]
kinds = {"output_type_id": pl.String, "location": pl.String, "value": pl.Float64}
scans = [
    pl.scan_csv(path, infer_schema=False, schema_overrides=kinds)
    .select(*keys, "output_type", "output_type_id", "value", model=pl.lit(path.split("/")[-2]))
    for path in glob.glob(sys.argv[1] + "/model-output/*/*.csv")
]
wanted = pl.col("output_type") == "quantile"
truth = pl.scan_csv(sys.argv[1] + "/target-data/oracle-output.csv", infer_schema=False)
truth = truth.filter(wanted).select(*keys, y=pl.col("oracle_value").cast(pl.Float64))
error, level = pl.col("value") - pl.col("y"), pl.col("output_type_id").cast(pl.Float64)
loss = 2 * ((error > 0).cast(pl.Float64) - level) * error
rows = pl.concat(scans).filter(wanted).join(truth, keys)
print(rows.group_by("model").agg(loss.mean()).collect(engine="streaming"))
"""
FETCH = """
import sys, polars, adbc_driver_postgresql.dbapi as db
with db.connect(sys.argv[1]) as connection, connection.cursor() as cursor:
    cursor.execute(sys.argv[2])
    polars.DataFrame(cursor.fetch_arrow())
"""


def write_hub(folder, files):
    """Of FluSight's shape: 90 models, 53 places, 4 horizons, 23 levels and 5 categories.

    With 4,000 files it has 23 M rows. Models skip rounds and places, and order columns freely.
    """
    rng, models = np.random.default_rng(5), min(90, max(files // 44, 2))
    rounds = 2 * -(-files // models)
    weeks = pl.Series([FIRST + timedelta(weeks=week) for week in range(rounds + 4)])
    wave = 3 + 2 * np.sin(np.arange(rounds + 4) / 8)[:, None] + rng.normal(0, 1, len(PLACES))
    truth = np.exp(wave + rng.normal(0, 0.2, wave.shape)).round()
    ids = pl.Series([*(f"{level:g}" for level in LEVELS), *CHANGES])
    place, horizon, slot = (one.ravel() for one in np.indices((len(PLACES), 4, len(ids))))
    is_level = slot < len(LEVELS)
    shared = pl.DataFrame(
        {
            "horizon": horizon,
            "target": np.where(is_level, "wk inc flu hosp", "wk flu hosp rate change"),
            "location": np.array(PLACES)[place],
            "output_type": np.where(is_level, "quantile", "pmf"),
            "output_type_id": ids.gather(slot),
        }
    )
    for model in range(models):
        (own := folder / "model-output" / f"team{model}-model").mkdir(parents=True)
        noise, order = rng.uniform(0.1, 0.6), rng.permutation(8)
        for week in rng.choice(rounds, len(range(model, files, models)), replace=False).tolist():
            centre = wave[week : week + 4].T + rng.normal(0, noise, (len(PLACES), 4))
            quantiles = np.exp(centre[..., None] + noise * special.ndtri(LEVELS)).round(3)
            chances = rng.dirichlet(np.ones(5), centre.shape).round(5)
            rows = shared.with_columns(
                reference_date=weeks[week],
                target_end_date=weeks.gather(week + horizon),
                value=np.concatenate([quantiles, chances], axis=2).ravel(),
            ).filter((rng.random(len(PLACES)) > 0.03)[place])
            rows[:, order.tolist()].write_csv(own / f"{weeks[week]}-{own.name}.csv")
    week, place = (one.ravel() for one in np.indices(truth.shape))
    oracle = {"target_end_date": weeks.gather(week), "location": np.array(PLACES)[place]}
    oracle |= {"target": "wk inc flu hosp", "output_type": "quantile", "output_type_id": "NA"}
    (folder / "target-data").mkdir()
    oracle = pl.DataFrame(oracle | {"oracle_value": truth.ravel()})
    oracle.write_csv(folder / "target-data" / "oracle-output.csv")


def hubs():
    for files in sorted({scaled(400), scaled(4000)}):
        write_hub(folder := scratch(f"hub{files}"), files)
        ours = command("rank", folder, "--baseline", "team0-model")
        work = f"rank, a hub of {files:,} files"
        yield Case(work, "bare Polars", ours, script(BARE_HUB, folder), 1 / 2)


def joins():
    rows = scaled(5_000_000)
    happened, prob = inputs.binary(rows)
    for what, ids in (("numbers", pl.col("n")), ("text", "case-" + pl.col("n").cast(pl.String))):
        table = pl.DataFrame({"n": np.arange(rows), "p": prob.round(4), "y": happened})
        table = table.select(id=ids, p="p", y="y")
        table.write_csv(both := scratch("both.csv"))
        table.drop("y").write_csv(forecasts := scratch("forecasts.csv"))
        table.drop("p").sample(fraction=1, shuffle=True, seed=1).write_csv(y := scratch("y.csv"))
        for said, more in (("", ("--id", "id")), (", no --id", ())):
            ours = command("score", forecasts, "--truth", y, "--on", "id", *more)
            work = f"score, {rows:,} rows joined to shuffled outcomes by {what}{said}"
            yield Case(work, "already joined", ours, command("score", both, *more), 1 / 1.5)


def databases():
    rows, query = scaled(5_000_000), "SELECT * FROM forecasts"
    with postgres.local_postgres() as url:
        postgres.execute(
            url,
            "CREATE TABLE forecasts AS SELECT id, p, (random() < p)::int AS y FROM "
            f"(SELECT id, random() AS p FROM generate_series(1, {rows}) AS id) AS drawn",
        )
        ours, work = command("score", url, "--query", query), f"score, {rows:,} rows of PostgreSQL"
        yield Case(work, "fetching them", ours, script(FETCH, url, query), 1 / 1.5)


def cases():
    yield from hubs()
    yield from joins()
    yield from databases() if postgres.programs() else ()
