"""Batch by batch gives what all rows at once give."""

import json
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import brierly
from brierly import progress
from brierly.evaluation import accumulator, recipe, runner
from brierly.stats.calibration import isotonic
from brierly.stats.sample import Sample
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally
from tests.alike import assert_alike

FIXTURE = Path(__file__).parent / "fixtures" / "summary-format-1.npz"


def forecasts(n, seed=0, decimals=3):
    rng = np.random.default_rng(seed)
    match = rng.integers(0, n // 5, n)
    log_odds = rng.normal(-0.4, 1.1, n // 5)
    prob = 1 / (1 + np.exp(-log_odds[match] - rng.normal(0, 0.3, n)))
    happened = (rng.random(n // 5) < 1 / (1 + np.exp(-log_odds)))[match]
    table = pl.DataFrame(
        {
            "p": prob.round(decimals),
            "q": (0.8 * prob + 0.05).round(decimals),
            "y": happened.astype(int),
            "w": rng.integers(0, 5, n),
            "g": rng.choice(["north", "South", "10", "9"], n),
            "match": [f"m{code}" for code in match],
            "day": match % 90,
        }
    )
    gaps = pl.int_range(n) % 97
    return table.with_columns(
        pl.when(gaps != 5).then("p"),
        pl.when(gaps != 7).then("y"),
        not_p=1 - pl.col("p"),
        odds_1=1 / (0.03 + 0.9 * pl.col("q")),
        odds_0=1 / (0.95 - 0.9 * pl.col("q")),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("batches"), forecasts(4000)
    table.write_csv(folder / "all.csv")
    table.write_parquet(folder / "all.parquet")
    for at, shard in enumerate(table.iter_slices(1500)):
        shard.write_csv(folder / f"shard-{at}.csv")
    return folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("all.csv", {}),
        ("shard-*.csv", {"prob": ["p", "q"], "by": "g", "where": "day > 3"}),
        ("all.parquet", {"weight": "w", "baseline": "q", "bins": [0, 0.2, 0.7, 1]}),
        ("all.parquet", {"prob": {1: "p", 0: "not_p"}, "ordered": True, "cluster": "match"}),
        ("all.parquet", {"odds": "odds_*", "by": "g"}),
        ("all.csv", {"forecaster": "g", "id": "match"}),
        ("all.csv", {"time": "day", "weight": "w"}),
        ("all.parquet", {"time": "day", "id": "match", "act_at": [0.2, 0.5]}),
    ],
)
def test_batches_agree_with_memory(folder, name, options):
    # Batches number clusters in another order, and so draw other signs for them.
    draws = 19 if "time" in options or not {"id", "cluster"} & set(options) else 0
    whole = brierly.score(folder / name, simulations=draws, **options)
    batched = brierly.score(folder / name, simulations=draws, batch_rows=700, **options)
    for part in ("rows", "findings", "coverage", "results"):
        assert_alike(batched.to_dict()[part], whole.to_dict()[part], 1e-12)
    assert batched.table("excluded").equals(whole.table("excluded"))
    assert [*batched.table("rows").columns, "contribution"] == whole.table("rows").columns
    assert batched.table("rows")["brier"].sum() == approx(whole.table("rows")["brier"].sum())


@pytest.mark.parametrize(
    "options",
    [
        {"by": "g"},
        {"weight": "w", "prob": ["p", "q", "not_p"]},
        {"id": "match", "where": "day < 80"},
        {"time": "day", "prob": {1: "p", 0: "not_p"}, "odds": "odds_*"},
    ],
)
def test_comparisons_agree_with_memory(folder, options):
    options = {"prob": ["p", "q"], "simulations": 0} | options
    whole = brierly.compare(folder / "all.parquet", **options).to_dict()
    batched = brierly.compare(folder / "all.parquet", batch_rows=700, **options).to_dict()
    for pair in whole["pairs"]:
        pair["confidence_sequence"] = None
    for part in ("rows", "coverage", "results", "confidence_set", "thresholds"):
        assert_alike(batched[part], whole[part], 1e-12)
    # Splits and p-values are differences of sums, which costs them a few digits.
    assert_alike(batched["pairs"], whole["pairs"], 1e-9)
    differences = ([pair["difference"] for pair in one["pairs"]] for one in (batched, whole))
    assert_alike(*differences, 1e-12)


def test_large_files_go_in_batches_unasked(tmp_path, monkeypatch):
    table = forecasts(400_000, decimals=15).select("p", "y")
    table.write_parquet(tmp_path / "large.parquet")
    (exact,) = brierly.score(table, simulations=0).results
    monkeypatch.setattr(runner, "MOST_ROWS_AT_ONCE", 100_000)
    monkeypatch.setattr(runner, "_CELLS_A_BATCH", 300_000)
    result = brierly.score(tmp_path / "large.parquet", simulations=0)
    (entry,) = result.results
    for name in ("brier", "log_loss", "skill"):
        assert getattr(entry, name).value == approx(getattr(exact, name).value, abs=1e-12)
    assert entry.binned.within_covariance == approx(exact.binned.within_covariance, abs=1e-12)
    assert [one.n for one in entry.bins] == [one.n for one in exact.bins]
    bound = entry.approximation
    assert 0 < abs(entry.auc.value - exact.auc.value) <= bound.auc < 1e-4
    off = exact.decomposition.resolution - entry.decomposition.resolution
    assert 0 <= off <= bound.decomposition < 1e-4
    assert "approximate" in [finding.code for finding in result.findings]


@given(st.integers(0, 999), st.sampled_from([(0, 1), (-14, 1), (14, 1), (0, 1e-4), (0, 30)]))
def test_grids_do_not_depend_on_batches_and_their_bounds_hold(seed, shape):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=3000)
    prob = 1 / (1 + np.exp(-shape[0] - shape[1] * signal))
    happened = (signal + rng.normal(size=3000) > 0).astype(np.int8)
    exact = Tally.of(Sample(prob, happened))
    whole = grid.within(exact, 300)
    parts = [grid.within(Tally.of(Sample(prob[at::3], happened[at::3])), 300) for at in range(3)]
    merged = grid.within(reduce(grid.merged, parts), 300)
    assert np.array_equal(merged.prob, whole.prob) and np.array_equal(merged.sums, whole.sums)
    assert 75 < len(whole) <= 300 and (np.diff(whole.prob) > 0).all()
    assert abs(whole.area - exact.area) <= grid.auc_error(whole) + 1e-15
    true, found = (
        isotonic.decompose(np.ones(1), isotonic.scores(isotonic.steps(one)))[1]
        for one in (exact, whole)
    )
    assert -1e-15 <= true - found <= grid.isotonic_error(whole) + 1e-15


def test_faults_in_a_shard_fail_the_run(tmp_path, write):
    write("p,y,q / 0.2,1,a / 0.3,0,b", "a.csv")
    write("p,y,q / 0.2,1,c / 0.4,0,a", "b.csv")
    with pytest.raises(brierly.InputError, match="conflicting outcomes"):
        brierly.score(tmp_path / "*.csv", id="q", batch_rows=2)
    write("p,y,q / 0.2,1,c / 1.4,0,d", "c.csv")
    with pytest.raises(brierly.InputError, match=r'c\.csv, row 3, column "p"'):
        brierly.score(tmp_path / "*.csv", batch_rows=2)
    with pytest.raises(brierly.InputError, match="--bootstrap needs all rows"):
        brierly.score(tmp_path / "a.csv", batch_rows=2, bootstrap=100)


def test_a_batch_may_lack_the_event():
    columns = {"p": [0.2, 0.1, 0.7, 0.6], "y": ["draw", "away", "home", "home"]}
    result = brierly.score(columns, positive="home", batch_rows=2)
    assert result.results[0].brier.value == approx(0.3 / 4)


OPTIONS = {"prob": ["p", "q"], "by": "g", "weight": "w", "simulations": 0}


def test_summaries_update_add_save_and_load(tmp_path):
    table = forecasts(1000)
    first = brierly.Summary(**OPTIONS).update(table[:300]).update(table[300:301])
    brierly.Summary(**OPTIONS).update(table[301:]).save(tmp_path / "rest.npz")
    both = first + brierly.Summary.load(tmp_path / "rest.npz") + brierly.Summary(**OPTIONS)
    whole = brierly.score(table, independent=True, **OPTIONS).to_dict()
    for part in ("rows", "coverage", "results"):
        assert_alike(both.score().to_dict()[part], whole[part], 1e-12)
    assert first.rows.read == 301


def test_the_first_format_still_opens():
    """The fixture holds the rows of `table`, saved by the first release."""
    table = {"p": [0.7, 0.7, 0.4, 0.4, 0.5], "y": [1, 0, 0, 1, None], "g": list("aabbb")}
    summary = brierly.Summary.load(FIXTURE)
    assert_alike(
        summary.score().to_dict()["results"],
        brierly.score(table, by="g").to_dict()["results"],
        1e-12,
    )
    assert summary.update(table).score().results[0].n == 8


def test_a_new_summary_has_the_first_formats_header(tmp_path):
    brierly.Summary.load(FIXTURE).save(tmp_path / "again.npz")
    again, first = (np.load(path)["header"].tobytes() for path in (tmp_path / "again.npz", FIXTURE))
    assert json.loads(again) == json.loads(first)


def test_summaries_refuse_what_does_not_add_up(tmp_path, write):
    summary = brierly.Summary().update({"p": [0.5], "y": [1]})
    np.savez(
        tmp_path / "newer.npz",
        header=np.frombuffer(json.dumps({"kind": "brierly summary", "format": 2}).encode(), "u1"),
    )
    refused = {
        "--bins": lambda: summary + brierly.Summary(bins=5),
        "other columns": lambda: summary.update({"chance": [0.5], "y": [1]}),
        "not a probability": lambda: summary.update({"p": [0.5, 1.5], "y": [1, 0]}),
        "--id": lambda: brierly.Summary(id="match"),
        "no rows yet": brierly.Summary().score,
        "not a summary": lambda: brierly.Summary.load(write("p,y")),
        "newer": lambda: brierly.Summary.load(tmp_path / "newer.npz"),
    }
    for cause, action in refused.items():
        with pytest.raises(brierly.InputError, match=cause):
            action()
    assert summary.rows.read == 1


@pytest.mark.parametrize("row", [1, 13])
def test_a_totals_row_is_refused_though_its_batch_cannot_tell(row):
    rows = [(0.5, 2, 10)] * 12
    rows.insert(row - 1, (0.5, 24, 120))
    table = pl.DataFrame(rows, ["p", "events", "total"], orient="row")
    with pytest.raises(brierly.InputError, match=f"row {row} looks like a totals row"):
        brierly.score(table, batch_rows=4)
    with pytest.raises(brierly.InputError, match="totals row"):
        brierly.Summary().update(table)
    coincidence = table.with_columns(p=pl.when(pl.col("total") > 10).then(0.9).otherwise(0.5))
    assert brierly.score(coincidence, batch_rows=4).rows.used == 13


@pytest.mark.parametrize("added", ["0.5,0.4,1,0", "0.5,0.4,1,new"])
@pytest.mark.parametrize(("verb", "prob"), [("score", "p"), ("compare", ["p", "q"])])
def test_a_log_that_grows_between_the_passes_is_refused(tmp_path, verb, prob, added):
    log = tmp_path / "log.csv"
    log.write_text("p,q,y,user\n" + "".join(f"0.3,0.6,{i % 2},{i % 7}\n" for i in range(50)))

    def append(doing, done, total):
        with log.open("a") as file:
            print(added, file=file)

    with progress.reported_to(append), pytest.raises(brierly.InputError, match="changed while"):
        getattr(brierly, verb)(log, prob=prob, cluster="user", batch_rows=100)


@pytest.mark.parametrize("batch_rows", [8, 100])
def test_too_many_groups_are_refused_before_the_rest_is_read(monkeypatch, batch_rows):
    monkeypatch.setattr(recipe, "MOST_ENTRIES", 10)
    table = {"p": [0.5] * 199 + [7], "y": [0, 1] * 100, "g": range(200)}
    with pytest.raises(brierly.InputError, match="too many results"):
        brierly.score(table, by="g", batch_rows=batch_rows)


def test_a_summary_refuses_a_grid_whose_cells_depend_on_each_other():
    days = np.datetime64("2025-01-01") + np.arange(30)
    prob = xr.DataArray(np.full((30, 2), 0.3), {"time": days, "lat": [0, 1]})
    with pytest.raises(brierly.InputError, match="implies --time"):
        brierly.Summary().update({"p": prob, "y": prob > 0})


def test_a_third_label_in_a_batch_of_its_own_is_refused():
    table = {"p": [0.2] * 8, "y": ["no", "yes"] * 2 + ["maybe", "yes"] * 2}
    with pytest.raises(brierly.InputError, match='"maybe" is neither'):
        brierly.score(table, positive="yes", batch_rows=4)


def test_subtotal_rows_are_refused_in_batches():
    rows = [(0.2, 2, 10), (0.4, 5, 10), (0.3, 7, 20), (0.6, 9, 15), (0.8, 12, 15), (0.7, 21, 30)]
    table = pl.DataFrame(rows, ["p", "events", "total"], orient="row")
    with pytest.raises(brierly.InputError, match="row 3 looks like a totals row"):
        brierly.score(table, batch_rows=2)
    with pytest.raises(brierly.InputError, match="row 3 looks like a totals row"):
        brierly.Summary().update(table)


@pytest.mark.parametrize(("days", "noted"), [(9, True), (10, False)])
@pytest.mark.parametrize("verb", [brierly.score, brierly.compare])
def test_batches_say_when_periods_are_few(verb, days, noted):
    table = forecasts(500).with_columns(pl.col("day") % days)
    for how in ({}, {"batch_rows": 100}):
        result = verb(table, prob=["p", "q"], time="day", simulations=0, **how)
        assert ("few_periods" in [one.code for one in result.findings]) == noted


@pytest.mark.parametrize("tied", [0.2, 0.3, 0.35])
@pytest.mark.parametrize("by", [None, "half"])
def test_many_equal_forecasts_on_a_grid_leave_the_errors_as_in_memory(monkeypatch, tied, by):
    for module in (accumulator, recipe):
        monkeypatch.setattr(module, "MOST_CELLS", 8192)
    rng, rows = np.random.default_rng(0), np.arange(300_000)
    prob = np.where(rng.random(len(rows)) < 0.3, tied, rng.random(len(rows)))
    table = {"p": prob, "y": rng.random(len(rows)) < prob, "t": rows // 600, "half": rows % 2}
    asked = {"prob": "p", "outcome": "y", "time": "t", "by": by, "simulations": 0}
    whole, batched = (brierly.score(table, **asked, batch_rows=x) for x in (None, 150_000))
    for ours, theirs in zip(batched.results, whole.results, strict=True):
        assert ours.approximation and ours.brier.se == approx(theirs.brier.se, rel=1e-9)
        assert ours.auc.se == approx(theirs.auc.se, rel=0.01)
        assert ours.calibration.slope.se == approx(theirs.calibration.slope.se, rel=0.01)
        widths = [np.subtract(x.decision_curve.high, x.decision_curve.low) for x in (ours, theirs)]
        assert np.all(widths[0] < 1.3 * widths[1])
