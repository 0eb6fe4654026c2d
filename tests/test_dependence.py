"""Dependence that no option names: what is found, what is not, and what it may change."""

import gzip

import numpy as np
import polars as pl
import pytest

import brierly
from benchmarks import verdicts as designs
from tests.alike import assert_alike


def draw(design, seed=0):
    return pl.DataFrame(design(np.random.default_rng(seed)))


def note(result):
    return "".join(one.message for one in result.findings if one.code == "found_dependence")


def found(source, **options):
    return note(brierly.score(source, simulations=0, **options))


REPEATS = draw(designs.updated(80, 10))
GAMES = draw(designs.rows(400, 0, 1)).with_columns(game=pl.int_range(400))
YEARS = draw(designs.grades(years=12, correlation=0.12))


@pytest.mark.parametrize(
    ("table", "named"), [(REPEATS, {"cluster": "question"}), (YEARS, {"time": "year"})]
)
def test_what_is_found_counts_as_if_it_were_named_and_moves_no_score(table, named):
    result, plain = brierly.score(table), brierly.score(table, independent=True)
    assert result.results == brierly.score(table, **named).results
    assert not note(plain) and plain.results[0].dependence is None
    assert result.results[0].brier.value == plain.results[0].brier.value
    assert result.results[0].brier.se > 1.5 * plain.results[0].brier.se
    assert "--independent" in str(result).partition("rows used")[0]


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (brierly.compare, {"prob": ["p", "q"]}),
        (brierly.audit, {}),
        (brierly.recalibrate, {}),
        (brierly.monitor, {"time": "when"}),
    ],
)
def test_every_verb_finds_it_and_says_so(verb, options):
    table = REPEATS.with_columns(q=pl.col("p") * 0.9, when=pl.int_range(800) // 200)
    assert 'same "question" repeat' in " ".join(str(verb(table, **options)).split())


def test_a_correction_is_judged_on_the_same_folds():
    (gain,), (plain,) = (brierly.recalibrate(REPEATS, independent=x).gains for x in (False, True))
    assert gain.gain.value == pytest.approx(plain.gain.value) and gain.gain.se > plain.gain.se


def test_an_event_is_found_among_ids_that_are_finer():
    table = REPEATS.with_row_index("entry")
    both = pl.concat(
        table.with_columns(who=pl.lit(who), p=pl.col("p") ** k) for k, who in enumerate("ab", 1)
    )
    assert '"question"' in note(brierly.rank(both, forecaster="who", id="entry"))


def test_other_kinds_of_repeats():
    parts = REPEATS.select("p", "y", a=pl.col("question") // 9, b=pl.col("question") % 9)
    assert '"a", "b"' in found(parts.sample(fraction=1, shuffle=True, seed=0))
    other_side = GAMES.with_columns(p=1 - pl.col("p"), y=~pl.col("y"))
    assert '"game"' in found(pl.concat([GAMES, other_side]))
    rng = np.random.default_rng(0)
    centre, item = rng.normal(size=50), np.arange(50).repeat(6)
    numbers = {"m": centre[item] + rng.normal(0, 0.3, 300), "s": np.ones(300), "item": item}
    assert '"item"' in found(
        numbers | {"y": (centre + rng.normal(size=50))[item]}, mean="m", sd="s"
    )


def test_columns_that_give_the_outcome_away_are_no_events():
    rng = np.random.default_rng(0)
    strength, (home, away) = rng.normal(0, 0.5, 20), rng.integers(20, size=(2, 600))
    lead = strength[home] - strength[away]
    goals = rng.poisson(1.5 * np.exp([lead / 2, -lead / 2]))
    won = goals[0] > goals[1]
    table = {"p": 1 / (1 + np.exp(0.5 - lead)), "y": won, "home": home, "away": away}
    table |= {"winner": np.where(won, home, away), "scored": goals[0], "conceded": goals[1]}
    assert not found(table | {"score": [f"{a}:{b}" for a, b in goals.T]})
    heat = rng.normal(20, 8, 2000)
    measured = np.rint(heat + rng.normal(0, 2, 2000))
    assert not found({"p": 1 / (1 + np.exp(20 - heat)), "y": measured > 20, "degrees": measured})
    assert not found(GAMES.sort("y").with_columns(batch=pl.int_range(400) // 10))


def test_independent_rows_are_left_alone():
    design = designs.beside(designs.rows(300, -1, 1, designs.slope(2, 0)), **designs.SPARE)
    assert sum(bool(found(draw(design, seed))) for seed in range(40)) == 0


def test_cells_that_nobody_named_cost_no_row(tmp_path):
    dates = [f"2020-{1 + at // 40:02}-01" for at in range(480)]
    table = draw(designs.clustered([40] * 12, 0.4)).select("p", "y", issued_on=pl.Series(dates))
    table[3, "issued_on"], table[9, "issued_on"] = "unknown", None
    assert '"issued_on"' in note(result := brierly.score(table)) and result.rows.used == 480
    text = REPEATS.write_csv().replace("\n7,", "\n\xe9,").replace("\n9,", "\n,", 1)
    (tmp_path / "latin.csv").write_bytes(text.encode("latin-1"))
    assert note(result := brierly.score(tmp_path / "latin.csv")) and result.rows.used == 800


@pytest.mark.parametrize("suffix", ["csv", "parquet", "csv.gz"])
def test_a_long_sorted_file_is_sampled_all_over_and_batches_find_the_same(tmp_path, suffix):
    sizes = [40_000] + [2_000] * 14 if suffix != "csv.gz" else [4_000] * 17
    table = draw(designs.clustered(sizes, 0.1, name="year")).with_columns(pl.col("p").round(2))
    path = tmp_path / f"long.{suffix}"
    if suffix == "csv.gz":
        path.write_bytes(gzip.compress(table.write_csv().encode(), 1))
    else:
        getattr(table, f"write_{suffix}")(path)
    whole, batched = (brierly.score(path, simulations=0, batch_rows=x) for x in (None, 20_000))
    assert '"year"' in note(whole) == note(batched)
    assert_alike(batched.to_dict()["results"], whole.to_dict()["results"], 1e-9)


def test_real_files(data):
    races = brierly.score(data / "governors.csv", prob="probwin", outcome="probwin_outcome")
    assert 0.007 < races.results[0].brier.se < 0.0101
    three_way = "1=prob1,X=probtie,2=prob2"
    marks = "1=prob1_outcome,X=probtie_outcome,2=prob2_outcome"
    cup = brierly.score(data / "world_cup_in_play.csv", prob=three_way, outcome=marks)
    assert '"team1", "team2"' in note(cup) and cup.results[0].calibration_p_value > 0.05
    assert '"Time"' in found(data / "credit_grades.csv")
    assert not found(data / "nfl.csv", prob="prob1", outcome="prob1_outcome", void=0.5)
    assert not found(data / "soccer.csv", prob="prob1", outcome="score1 > score2")
    for odds in data.glob("odds_*.csv"):
        assert not found(odds, odds="H=B365H,D=B365D,A=B365A", outcome="FTR")
