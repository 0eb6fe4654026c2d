"""Saved corrections: their format, and applying them from Python and the command line."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import brierly
from brierly import Correction, InputError

EXAMPLES = Path(__file__).parents[1] / "examples"
# It halves the log-odds: odds of 9 to 1 become 3 to 1.
FORMAT_1 = Path(__file__).parent / "fixtures" / "correction-format1.json"


def command(*words):
    words = [sys.executable, "-m", "brierly", "recalibrate", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_format_1_still_opens():
    correction = Correction.load(FORMAT_1)
    corrected = correction.apply([[0.9, 0.2], [np.nan, 1]])
    expected = [[0.75, 1 / 3], [np.nan, 99**0.5 / (1 + 99**0.5)]]
    np.testing.assert_allclose(corrected, expected)
    assert correction.apply(0.1) == pytest.approx(0.25)


@pytest.mark.parametrize("method", ["logistic", "intercept", "beta", "isotonic"])
def test_a_correction_survives_saving(tmp_path, method):
    options = {"prob": "model", "outcome": "rained", "time": "date", "simulations": 0}
    correction = brierly.recalibrate(EXAMPLES / "rain.csv", method=method, **options).correction
    correction.save(tmp_path / "fix.json")
    assert Correction.load(tmp_path / "fix.json") == correction


def test_categories_are_matched_by_label(tmp_path):
    odds = {"H": "odds_H", "D": "odds_D", "A": "odds_A"}
    source = EXAMPLES / "football.csv"
    result = brierly.recalibrate(source, odds=odds, outcome="result", time="date", simulations=0)
    result.correction.save(tmp_path / "fix.json")
    correction = Correction.load(tmp_path / "fix.json")
    new = pd.DataFrame({"odds_A": [4.0, None], "odds_D": [4.0, 3], "odds_H": [2.0, 2]})
    corrected = correction.apply_table(new).select("^p_.*$")
    assert corrected.columns == ["p_H_corrected", "p_D_corrected", "p_A_corrected"]
    powers = np.array([0.5, 0.25, 0.25]) ** (1 / correction.parameters["temperature"])
    assert corrected.row(0) == pytest.approx(powers / powers.sum())
    assert corrected.row(1) == (None, None, None)
    with pytest.raises(InputError, match="categories"):
        correction.apply_table({"p": [0.5]}, prob="p")
    with pytest.raises(InputError, match="sum of prob"):
        correction.apply([[0.5, 0.5, 0.5]])


def test_every_row_and_column_is_kept_and_none_can_run(write, tmp_path):
    new = write("id,Model,change,note / 007,90%,-3.50,=1+1 / 008,,NA, / 009,0.2,+2,@a")
    Correction.load(FORMAT_1).apply_table(new, tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["id", "Model", "change", "note", "Model_corrected"]
    assert [row[:4] for row in rows] == [
        ["007", "90%", "-3.50", "'=1+1"],
        ["008", "", "NA", ""],
        ["009", "0.2", "+2", "'@a"],
    ]
    assert [row[4][:4] for row in rows] == ["0.75", "", "0.33"]


def test_percentages_stay_percentages(tmp_path):
    path = tmp_path / "out.parquet"
    Correction.load(FORMAT_1).apply_table({"q": [90, 10]}, path, prob="q", percent=True)
    assert pl.read_parquet(path)["q_corrected"].to_list() == pytest.approx([75, 25])


def test_no_input_is_overwritten(write, tmp_path):
    new, saved = write("model / 0.9"), write(FORMAT_1.read_text(), "saved.csv")
    (tmp_path / "link.csv").hardlink_to(new)
    for output in (new, tmp_path / "link.csv", saved):
        with pytest.raises(InputError, match="never overwritten"):
            Correction.load(saved).apply_table(new, output)
    assert new.read_text() == "model\n0.9\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("model / 0.5 / 1.4", {}, 'row 3, column "model"'),
        ("a,b / 0.5,1", {}, '"model"'),
        ("model,model_corrected / 0.5,0.5", {}, "already has"),
        ("model / 0.5", {"where": "model > 0"}, "--where has no part"),
    ],
)
def test_bad_new_forecasts(write, text, options, message):
    with pytest.raises(InputError, match=message):
        Correction.load(FORMAT_1).apply_table(write(text), **options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"format": 1', '"format": "1"', "damaged: its format is not the number 1"),
        ('"format": 1,', '"format": 1,,', r"stops being JSON at line \d"),
        ('"floor": 0.01', '"floor": null', '"floor" is no number'),
        ("brierly correction", "other", "not a saved correction"),
        ("}", "", "not a saved correction"),
        ('"slope": 0.5', '"slope": NaN', "no number"),
        ('"slope": 0.5', '"slope": [1]', "damaged"),
        ('"slope"', '"tilt"', "not its method's"),
        ('"floor": 0.01', '"floor": 0', "floor"),
        ('"logistic"', '"magic"', "unknown"),
        ('"columns"', '"rows"', "lacks"),
    ],
)
def test_damaged_files(write, old, new, message):
    with pytest.raises(InputError, match=message):
        Correction.load(write(FORMAT_1.read_text().replace(old, new), "fix.json"))


def test_from_the_command_line(write, tmp_path):
    saved, fit = tmp_path / "fix.json", ["--prob", "model", "--outcome", "rained"]
    fitted = command(EXAMPLES / "rain.csv", *fit, "--save", saved, "--json")
    assert json.loads(fitted.stdout)["corrections"] == [json.loads(saved.read_text())]
    applied = command(write("model / 0.9"), "--apply", saved)
    assert float(applied.stdout.split(",")[-1]) == Correction.load(saved).apply(0.9)
    refused = command(write("model / 0.9"), "--apply", saved, "--folds", "3")
    assert refused.returncode == 2 and "--folds cannot be used with --apply" in refused.stderr


def test_a_late_remark_in_a_column_with_no_header_is_kept(write):
    new = write("model,,z / " + "0.5,,1 / " * 5000 + "0.5,checked,1")
    assert Correction.load(FORMAT_1).apply_table(new).row(-1) == ("0.5", "checked", "1", 0.5)


def test_a_long_table_keeps_its_rows():
    rng = np.random.default_rng(0)
    prob = rng.dirichlet([3, 3], 60)
    old = {"q": np.arange(120) // 2, "o": ["a", "b"] * 60, "p": prob.ravel()}
    old["y"] = np.where(prob[:, 0] + rng.normal(0, 0.1, 60) > 0.5, "a", "b").repeat(2)
    fix = brierly.recalibrate(old, long="o", id="q").correction
    new = {"q": [1, 2, 1, 2, 2, 3, 3], "o": [*"axbyzab"], "p": [0.3, 0.2, 0.7, 0.3, 0.5, None, 0.4]}
    raised = pl.col("p") ** (1 / fix.curve.parameters["temperature"])
    expected = pl.DataFrame(new).select(raised / raised.sum().over("q"))["p"].to_list()
    found = fix.apply_table(new, long="o", id="q")
    assert found.drop("p_corrected").to_dict(as_series=False) == new
    assert found["p_corrected"].to_list() == pytest.approx([*expected[:5], None, None])
    with pytest.raises(InputError, match="Add --long and --id"):
        fix.apply_table(new)
