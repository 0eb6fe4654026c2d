"""A hub's folder, against published figures and against the same rows worked out by hand."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import brierly
from brierly import InputError
from tests.alike import assert_alike
from tests.commands import run

EXAMPLE = Path(__file__).parents[2] / "examples" / "hub"
TASK = ["reference_date", "horizon", "location"]
BASELINE = "hub-baseline"


@pytest.fixture
def hub(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "hub")


def files(hub, model="*"):
    return sorted(hub.glob(f"model-output/{model}/*.csv"))


def read(path):
    return pl.read_csv(path, infer_schema=False)


def board(source, **options):
    return brierly.rank(source, **options).to_dict()["ranking"]


@pytest.fixture(scope="module")
def losses():
    """Each model's WIS by task, from the pinball loss."""
    rows = pl.concat(
        read(one).with_columns(model=pl.lit(one.parent.name)) for one in files(EXAMPLE)
    )
    rows = rows.join(
        read(EXAMPLE / "target-data/oracle-output.csv"), ["location", "target_end_date"]
    )
    level, value, y = (pl.col(c).cast(float) for c in ("output_type_id", "value", "oracle_value"))
    loss = (2 * ((y < value).cast(float) - level) * (value - y)).mean()
    scores = rows.group_by("model", *TASK).agg(loss=loss)
    return scores.pivot("model", index=TASK, values="loss").drop(TASK)


def test_raw_scores_and_relative_skill(losses):
    def skill(model):
        shared = (losses.select(a=model, b=other).drop_nulls().mean() for other in losses.columns)
        return np.exp(np.mean([np.log(one["a"][0] / one["b"][0]) for one in shared]))

    ranking = brierly.rank(EXAMPLE, baseline=BASELINE).ranking
    assert {one.forecaster: (one.raw, one.relative_skill) for one in ranking} == {
        model: pytest.approx((losses[model].mean(), skill(model) / skill(BASELINE)))
        for model in losses.columns
    }


def test_skill_against_a_model(losses):
    for entry in brierly.score(EXAMPLE, baseline=BASELINE).results:
        own, rival = losses.select(a=entry.forecaster, b=BASELINE).drop_nulls().mean().row(0)
        assert entry.skill.value == pytest.approx(1 - own / rival)


def test_files_as_teams_send_them(hub):
    one, two, three, four, five, *_ = files(hub)
    typed = pl.read_csv(one, try_parse_dates=True, schema_overrides={"location": pl.String})
    typed.with_columns(pl.col("horizon").cast(float)).write_parquet(one.with_suffix(".parquet"))
    one.unlink()
    read(two).select(reversed(read(two).columns)).reverse().write_csv(two, quote_style="always")
    three.write_text(three.read_text().replace(",", " , ").replace("\n", " \n\n"))
    four.write_bytes(b"\xef\xbb\xbf" + four.read_bytes().replace(b"\n", b"\r\n").rstrip())
    five.write_text(five.read_text().replace(",0.1,", ",0.10000000000000002,"))
    (five.parent / "README.md").write_text("About this model.")
    (five.parent / "empty.csv").write_text(five.read_text().partition("\n")[0])
    oracle = read(path := hub / "target-data/oracle-output.csv")
    types = pl.DataFrame({"output_type": ["mean", "quantile", "sample"], "output_type_id": "NA"})
    types = types.with_columns(horizon=pl.lit(None, pl.Int32))
    oracle.join(types, how="cross").write_parquet(path.with_suffix(""), partition_by="output_type")
    path.unlink()
    (hub / "model-output").rename(hub / "forecasts")
    (hub / "hub-config").mkdir()
    (hub / "hub-config/admin.json").write_text('{"model_output_dir": "forecasts"}')
    assert_alike(board(hub), board(EXAMPLE), 1e-9)


def test_batches_equal_memory():
    whole, parts = (brierly.score(EXAMPLE, by="horizon", batch_rows=n) for n in (None, 100))
    assert_alike(parts.to_dict()["results"], whole.to_dict()["results"], 1e-9)
    assert parts.table("excluded").equals(whole.table("excluded"))
    assert parts.table("excluded")["file"].str.ends_with(".csv").all()


def test_the_digest_covers_outcomes_and_names(hub):
    digests = {brierly.rank(hub).made.data_sha256}
    (hub / "model-output" / BASELINE).rename(hub / "model-output/hub-baseline2")
    digests.add(brierly.rank(hub).made.data_sha256)
    read(path := hub / "target-data/oracle-output.csv")[1:].write_csv(path)
    assert len(digests | {brierly.rank(hub).made.data_sha256}) == 3


@pytest.fixture
def two_targets(hub):
    """The second has another scale, fewer levels, and no baseline model."""
    for path in [*files(hub), hub / "target-data/oracle-output.csv"]:
        rows = read(path)
        value = pl.col(rows.columns[-1])
        other = rows.with_columns((value.cast(float) / 100).cast(str), target=pl.lit("deaths"))
        if "value" in rows.columns:
            other = other.filter(pl.col("output_type_id") != "0.5", path.parent.name != BASELINE)
        pl.concat([rows, other]).write_csv(path)
    return hub


@pytest.mark.parametrize(
    ("verb", "part"), [("score", "results"), ("compare", "pairs"), ("monitor", "groups")]
)
def test_targets_are_never_pooled(two_targets, verb, part):
    found = run(verb, two_targets, "--json").json
    assert found["rows"]["read"] == found["rows"]["used"] + sum(found["rows"]["excluded"].values())
    assert {one["group"]["target"] for one in found[part]} == {"deaths", "admissions"}
    alone = run(verb, two_targets, "--where", "target = 'deaths'", "--json").json
    deaths = [one | {"group": {}} for one in found[part] if one["group"]["target"] == "deaths"]
    assert_alike(deaths, alone[part], 1e-9)


def test_a_leaderboard_for_each_target(two_targets):
    result = brierly.rank(two_targets, baseline=BASELINE)
    assert result.ranking == () and "Target: deaths" in str(result)
    assert_alike(result.to_dict()["groups"][0]["ranking"], board(EXAMPLE, baseline=BASELINE), 1e-9)
    assert {place.relative_skill for place in result.groups[1].ranking} == {None}
    assert result.table()["target"].unique().sort().to_list() == ["admissions", "deaths"]
    assert run("audit", two_targets).status in (0, 3)
    with pytest.raises(InputError, match="none of the forecasters"):
        brierly.rank(two_targets, baseline="nobody")


def test_ordinal_categories_and_a_target_with_no_date(tmp_path):
    order = ["low", "mid", "high"]
    for model, week in product("ab", (1, 8)):
        (folder := tmp_path / "model-output" / model).mkdir(parents=True, exist_ok=True)
        chances = {"high": 0.5, "low": 0.5} if model == "a" else {"high": 0.8, "mid": 0.2}
        lines = (
            f"2024-01-0{week},{place},NA,pmf,{label},{chance}\n"
            for place, (label, chance) in product(("01", "US"), chances.items())
        )
        header = "reference_date,location,target_end_date,output_type,output_type_id,value\n"
        (folder / f"{week}.csv").write_text(header + "".join(lines))
    (tmp_path / "target-data").mkdir()
    (tmp_path / "target-data/oracle-output.csv").write_text(
        "location,target_end_date,output_type,output_type_id,oracle_value\n"
        "01,NA,pmf,mid,1\n01,NA,pmf,low,0\nUS,,pmf,high,1\n"
    )
    task = {"output_type": {"pmf": {"output_type_id": {"required": order}}}}
    task["target_metadata"] = [{"target_type": "ordinal"}]
    (tmp_path / "hub-config").mkdir()
    (tmp_path / "hub-config/tasks.json").write_text(
        json.dumps({"rounds": [{"model_tasks": [task]}]})
    )
    entry = brierly.score(tmp_path, output_type="pmf").results[0]
    assert [one.label for one in entry.categories] == order and entry.rps is not None
    assert (entry.n, entry.brier.value, entry.dependence.units) == (4, (1.5 + 0.5) / 2, 2)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda lines: [*lines, lines[1]], ["twice", "row 2"]),
        (lambda lines: [*lines[:3], lines[3] + "x", *lines[4:]], ["row 4", "not a number"]),
        (lambda lines: [*lines[:3], lines[3] + ",1", *lines[4:]], ["row 4", "cells"]),
        (lambda lines: [lines[0], lines[1] + "e9", *lines[2:]], ["row 2", "cannot cross"]),
        (lambda lines: [line.replace(",0.5,", ",50,") for line in lines], ["not a level"]),
        (lambda lines: [line.replace("quantile", "quantil") for line in lines], ["output types"]),
        (lambda lines: [line.rpartition(",")[0] for line in lines], ['lacks the column "value"']),
        (lambda lines: [line.partition(",")[2] for line in lines], ["lacks the column"]),
        (lambda lines: [*lines[:-1], lines[-1][:20]], ["row 43"]),
        (lambda lines: [], ["empty"]),
    ],
)
def test_one_bad_file_is_named(hub, spoil, words):
    path = files(hub)[5]
    path.write_text("\n".join(spoil(path.read_text().splitlines())))
    ran = run("rank", hub)
    assert (ran.status, ran.out) == (2, "")
    assert [word for word in [path.name, *words] if word not in " ".join(ran.err.split())] == []


def test_other_refusals(hub):
    with pytest.raises(InputError, match="Add --output-type quantile"):
        brierly.rank(hub, output_type="pmf")
    oracle = (hub / "target-data/oracle-output.csv").rename(hub / "outcomes.csv")
    with pytest.raises(InputError, match=r"has no outcomes.*--truth"):
        brierly.rank(hub)
    assert board(hub, truth=oracle) == board(EXAMPLE)
    shutil.copy(files(hub)[0], files(hub)[0].with_name("again.csv"))
    with pytest.raises(InputError, match=r"again\.csv, row 2 repeats"):
        brierly.rank(hub, truth=oracle)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [329.4545, 315.2393, 227.9527]),
        ({"output_type": "sample"}, [351.5887, 347.1502, 247.3640]),
        ({"log_scale": True}, [0.539927, 0.573851, 0.361163]),
        ({"output_type": "pmf"}, [1.282416, 0.914117, 1.014176]),
    ],
)
def test_the_hubverse_example(data, options, expected):
    places = sorted(board(data / "hub_example", **options), key=lambda one: one["forecaster"])
    assert [one["raw"] for one in places] == pytest.approx(expected, rel=2e-6)


def test_metrocast_against_scoringutils(data):
    options = {"where": "target = 'Flu ED visits pct'", "baseline": "epiENGAGE-baseline"}
    found = {
        one["forecaster"]: (round(one["raw"], 6), round(one["relative_skill"], 6))
        for one in board(data / "hub_metrocast", **options)
    }
    assert found.items() >= {
        ("UMass-alloy", (1.421391, 0.389596)),
        ("UT-GBQR", (1.560387, 0.425536)),
        ("FluSight-ensemble", (1.703400, 0.589121)),
        ("NAU-Copycat", (4.673719, 1.280974)),
    }


def test_one_file_that_spells_a_key_otherwise_is_warned_of(hub):
    path = files(hub)[0]
    read(path).with_columns(pl.col("location") + ".").write_csv(path)
    assert "few_matches" in [one.code for one in brierly.score(hub, simulations=0).findings]


def test_one_file_with_dates_as_a_spreadsheet_saves_them(hub):
    path = files(hub)[0]
    dates = pl.col("reference_date", "target_end_date").str.to_date().dt.strftime("%m/%d/%Y")
    read(path).with_columns(dates).write_csv(path)
    assert_alike(board(hub, date_order="mdy"), board(EXAMPLE), 1e-9)


def test_categories_in_another_case(data, tmp_path):
    hub = shutil.copytree(data / "hub_example", tmp_path / "hub", copy_function=shutil.copyfile)
    path = files(hub)[-1]
    read(path).with_columns(pl.col("output_type_id").str.to_uppercase()).write_csv(path)
    found = brierly.score(hub, output_type="pmf", simulations=0).results[-1]
    assert found.brier.value == pytest.approx(1.014176, abs=1e-6)


@pytest.mark.parametrize("rows", [1, 10_000])
def test_a_target_in_another_case_is_the_same_target(hub, rows):
    other = pl.when(pl.int_range(pl.len()) < rows).then(pl.col("target").str.to_titlecase())
    for path in files(hub, "north-seir"):
        read(path).with_columns(other.otherwise("target")).write_csv(path)
    assert_alike(board(hub), board(EXAMPLE), 1e-9)
