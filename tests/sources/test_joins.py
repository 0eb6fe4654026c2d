"""Outcomes from a second source."""

from datetime import date, datetime
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import brierly
from brierly import InputError
from brierly.sources.keys import Index
from tests.alike import assert_alike
from tests.commands import run

FORECASTS = "q,p / a,0.9 / b,0.2 / c,0.6"
BRIER = (0.01 + 0.04 + 0.16) / 3


def brier(source, truth, **options):
    return brierly.score(source, truth=truth, simulations=0, **options).results[0].brier.value


def finding(result, code):
    return next((one for one in result.findings if one.code == code), None)


def tables(rows=400):
    rng = np.random.default_rng(0)
    truth = pl.DataFrame({"q": np.arange(90), "y": rng.integers(0, 2, 90)})
    truth = truth.with_columns(region=pl.Series(rng.choice(["North", "South"], 90)))
    forecasts = pl.DataFrame({"q": rng.integers(5, 100, rows), "p": rng.random(rows).round(2)})
    return forecasts, truth.sample(fraction=1, shuffle=True, seed=1)


@pytest.mark.parametrize("batch_rows", [None, 70])
@pytest.mark.parametrize("key", [pl.col("q"), "Q" + pl.col("q").cast(pl.String)])
def test_it_equals_the_rows_already_joined(tmp_path, batch_rows, key):
    forecasts, truth = (table.with_columns(q=key) for table in tables())
    forecasts.write_csv(tmp_path / "f.csv")
    truth.write_parquet(tmp_path / "t.parquet")
    options = {"by": "region", "simulations": 0, "batch_rows": batch_rows}
    found = brierly.score(tmp_path / "f.csv", truth=tmp_path / "t.parquet", on="q", **options)
    whole = forecasts.join(truth, "q", "left", maintain_order="left")
    expected = brierly.score(whole, cluster="q", **options)
    assert_alike(found.to_dict()["results"], expected.to_dict()["results"], 1e-12)
    assert found.rows.excluded == {"missing_outcome": whole["y"].null_count()}
    assert finding(found, "unused_outcomes").count == truth.join(forecasts, "q", "anti").height
    assert finding(found, "few_matches") is None


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["1", "2", "3"], [1.0, 2.0, 3.0]),
        (["1.0", " 2", "x"], ["1", "2", "X "]),
        ([1, 2, 10**12], ["1", "2", "1000000000000"]),
        (["1.1", "1.10", "01"], ["1.1", "1.10", "01"]),
        (["01/02/2024", "02/01/2024", "02/02/2024"],) * 2,
        (["NA", "US", "FR"], ["NA", "US", "FR"]),
        (["13/01/2024", "02/01/2024", "01/02/2024"], ["2024-01-13", "2024-01-02", "2024-02-01"]),
        ([date(2024, 1, d) for d in (1, 2, 3)], [datetime(2024, 1, d) for d in (1, 2, 3)]),
    ],
)
def test_keys_match_however_they_are_written(ours, theirs):
    forecasts = pl.DataFrame({"a": ours, "p": [0.9, 0.2, 0.6]})
    truth = pl.DataFrame({"b": theirs, "won": [1, 0, 1]}).reverse()
    assert brier(forecasts, truth, on="a=b") == pytest.approx(BRIER)


def test_blank_keys_match_nothing(write):
    truth = write("q,y / a,1 / ,1 / NULL,1", "t.csv")
    result = brierly.score(write("q,p / a,0.9 / ,0.2 / NULL,0.2"), truth=truth, on="q")
    assert result.rows.excluded == {"missing_outcome": 2}


def test_the_sheet_is_that_of_the_only_workbook(write, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        pl.DataFrame({"q": ["a"], "y": [0]}).write_excel(book, "Draft")
        pl.DataFrame({"q": list("abc"), "y": [1, 0, 1]}).write_excel(book, "Final")
    assert brier(write(FORECASTS), path, on="q", sheet="Final") == pytest.approx(BRIER)


def test_each_source_keeps_its_own_format(write):
    truth = write("q;mm / a;1,5 / b;0,1 / c;2,250", "t.csv")
    assert brier(write(FORECASTS), truth, id="q", outcome="mm > 1") == pytest.approx(BRIER)


def test_the_outcome_is_the_truths_where_both_have_its_name(write):
    forecasts = write("q,value / a,0.9 / b,0.2 / c,0.6")
    truth = write("q,value / a,1 / b,0 / c,1", "t.csv")
    options = {"on": "q", "prob": "value"}
    assert brier(forecasts, truth, outcome="value", **options) == pytest.approx(BRIER)
    with pytest.raises(InputError, match=r"truth\.value"):
        brier(forecasts, truth, outcome="value > 0.5", **options)
    assert brier(forecasts, truth, outcome="truth.value > 0.5", **options) == pytest.approx(BRIER)


def test_repeats_and_unmatched_rows_of_the_truth_do_no_harm(write):
    truth = write("q,y,note / a,1,x / A,1.0,y / b,0, / c,1, / z,?, / z,0,", "t.csv")
    assert brier(write(FORECASTS), truth, on="q") == pytest.approx(BRIER)


@pytest.mark.parametrize(
    ("truth", "options", "words"),
    [
        ("q,y / a,1 / b,0 / A,0", ["--on", "q"], ["t.csv, row 4", "t.csv, row 2", '"A"']),
        ("q,y / c,1 / b,0 / a,perhaps", ["--on", "q"], ['t.csv, row 4, column "y"']),
        ("key,y / a,1", ["--on", "q"], ['t.csv has no column "q"', "OURS=THEIRS"]),
        ("key,y / a,1", ["--on", "key"], ['input.csv has no column "key"']),
        ("q,y / a,1", [], ['--on "q"']),
        ("q,y / a.,1 / b.,0", ["--on", "q"], ["0 of 3", '"a"', '"a."']),
        ("q,y", ["--on", "q"], ["no outcome"]),
    ],
)
def test_refusals(write, truth, options, words):
    ran = run("score", write(FORECASTS), "--truth", write(truth, "t.csv"), *options)
    assert ran.status == 2
    assert [word for word in words if word not in " ".join(ran.err.split())] == []


@pytest.mark.parametrize("batch_rows", [None, 2])
def test_a_near_miss_is_a_warning_though_most_keys_match(batch_rows):
    forecasts = {"fips": ["10", "11", "12", "01"], "p": [0.1, 0.2, 0.3, 0.4]}
    truth = {"fips": [1, 10, 11, 12], "y": [0, 1, 0, 1]}
    result = brierly.score(forecasts, truth=truth, on="fips", batch_rows=batch_rows)
    warning = finding(result, "few_matches")
    assert warning.severity == "warning" and '"01"' in warning.message and '"1"' in warning.message


def test_the_digest_and_the_inputs_cover_both(write):
    forecasts, truth = write(FORECASTS), write("q,y / a,1 / b,0", "t.csv")
    before = brierly.score(forecasts, truth=truth, on="q")
    write("q,y / a,1 / b,1", "t.csv")
    assert brierly.score(forecasts, truth=truth, on="q").made.data_sha256 != before.made.data_sha256
    assert truth in before.made.inputs


def test_a_plan_finds_the_truth_beside_it_and_an_upload_may_not(write, tmp_path, monkeypatch):
    forecasts, truth = write(FORECASTS), write("q,y / a,1 / b,0 / c,1", "t.csv")
    plan = brierly.draft_plan(forecasts, truth=truth, on="q", to=tmp_path / "plan.toml")
    assert 'truth = "t.csv"' in plan.text
    monkeypatch.chdir(tmp_path.parent)
    found = brierly.score(forecasts, plan=tmp_path / "plan.toml")
    assert found.results[0].brier.value == pytest.approx(BRIER)
    for line in ('truth = "t.csv"', 'truth = "postgresql://host/db"', 'query = "SELECT 1"'):
        with pytest.raises(InputError, match="only a plan that is read from its own file"):
            brierly.Plan.parse(f"format = 1\n[options]\n{line}")


@pytest.mark.parametrize("verb", ["compare", "rank", "audit", "monitor", "recalibrate"])
def test_every_verb(verb):
    forecasts, truth = tables(300)
    forecasts = forecasts.with_columns(other=pl.col("p") ** 2)
    truth = truth.with_columns(date=pl.lit(date(2024, 1, 1)) + pl.duration(days="q"))
    options = {"prob": ["p", "other"] if verb in ("compare", "rank") else "p", "cluster": "q"}
    found = getattr(brierly, verb)(forecasts, truth=truth, on="q", **options).to_dict()
    whole = forecasts.join(truth, "q", "left", maintain_order="left")
    expected = getattr(brierly, verb)(whole, **options).to_dict()
    for key in found.keys() - {"made", "findings", "worksheet", "correction", "corrections"}:
        assert_alike(found[key], expected[key], 1e-12)


KEYS = st.lists(
    st.none() | st.integers(-3, 40) | st.sampled_from([2**62, -(2**63), 2**63 - 1, "07", "x", "7"])
)


@given(KEYS, KEYS, st.booleans())
def test_the_index_finds_what_a_dict_finds(ours, theirs, blanks_match):
    def frame(keys):
        is_text = any(isinstance(key, str) for key in keys)
        cells = [str(key) if is_text and key is not None else key for key in keys]
        return pl.DataFrame({"0": cells}, {"0": pl.String if is_text else pl.Int64})

    first = {str(key): row for row, key in reversed(list(enumerate(theirs)))}
    with patch("brierly.sources.keys._STEP", 3):
        index = Index(frame(theirs))
    assert index.first.tolist() == [first[str(key)] for key in theirs]
    expected = [-1 if key is None and not blanks_match else first.get(str(key), -1) for key in ours]
    assert index.rows_of(frame(ours), blanks_match).tolist() == expected


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"])
def test_dates_as_spreadsheets_write_them(form):
    days = [date(2024, 1, day) for day in (2, 15, 20)]
    truth = {"q": [day.strftime(form) for day in days], "y": [1, 0, 1]}
    assert brier({"q": days, "p": [0.9, 0.2, 0.6]}, truth, on="q") == pytest.approx(BRIER)


@pytest.mark.parametrize("batch_rows", [None, 700])
def test_keys_that_repeat_only_far_apart_form_clusters(tmp_path, monkeypatch, batch_rows):
    monkeypatch.setattr("brierly.sources.join._PART_ROWS", 500)
    rng, key = np.random.default_rng(0), np.arange(2000)
    truth = pl.DataFrame({"q": key, "y": rng.integers(0, 2, 2000)})
    pl.DataFrame({"q": np.tile(key, 2), "p": rng.random(4000)}).write_csv(
        path := tmp_path / "f.csv"
    )
    entry = brierly.score(path, truth=truth, on="q", batch_rows=batch_rows).results[0]
    assert (entry.dependence.kind, entry.dependence.units) == ("clusters", 2000)


@pytest.mark.parametrize("options", [{"on": "q"}, {"id": "q"}, {"on": "q", "batch_rows": 1}])
def test_keys_that_the_outcomes_tell_apart_by_case_stay_apart(write, options):
    forecasts = write("q,p / x7A,0.9 / x7a,0.2 / x7b,0.6 / x7B,0.5")
    others = "".join(f" / y{at}a,0 / y{at}A,1" for at in range(9))
    truth = write(f"q,y / x7a,0 / x7b,1 / x7A,1{others}", "truth.csv")
    result = brierly.score(forecasts, truth=truth, **options)
    assert result.results[0].brier.value == pytest.approx(BRIER)
    assert result.results[0].dependence is None
    assert "count as different" in " ".join(str(result).split())


def test_two_spellings_of_one_key_are_one_cluster_and_are_told(write):
    truth = write("q,y / Paris,1 / Rome,0", "truth.csv")
    result = brierly.score(write("q,p / Paris,0.9 / PARIS,0.6 / Rome,0.2"), truth=truth, on="q")
    assert result.results[0].brier.value == pytest.approx(BRIER)
    assert result.results[0].dependence.units == 2
    assert "letter case count as one" in " ".join(str(result).split())


def test_a_lone_twin_with_another_outcome_is_refused_with_both_spellings(write):
    with pytest.raises(InputError, match=r'key "A" .* written "a"'):
        brier(write(FORECASTS), write("q,y / a,1 / b,0 / A,0", "truth.csv"), on="q")


@pytest.mark.parametrize("cities", [1, 12])
def test_outcomes_given_again_in_another_case_still_serve_every_forecast(cities):
    row = np.arange(240)
    truth = pl.DataFrame({"city": [f"City{at % 12}" for at in row], "n": row // 12, "y": row % 2})
    small = truth.with_columns(pl.col("city").str.to_lowercase())
    again = small.filter(pl.Series(row % 12 < cities) & (pl.col("n") < 10))
    forecasts = small.drop("y").with_columns(p=0.4)
    result = brierly.score(forecasts, truth=pl.concat([truth, again]), on=["city", "n"])
    assert result.rows.used == 240


@pytest.mark.parametrize("batch_rows", [None, 150])
def test_keys_told_apart_by_case_are_clusters_of_their_own(tmp_path, batch_rows):
    rng, ids = np.random.default_rng(0), [f"{at}{end}" for at in range(100) for end in "aA"]
    truth, path = pl.DataFrame({"q": ids, "y": rng.integers(0, 2, 200)}), tmp_path / "f.csv"
    truth.insert_column(0, pl.Series("unused", [[at] for at in range(200)]))
    pl.DataFrame({"q": ids * 2, "p": rng.random(400)}).write_csv(path)
    result = brierly.score(path, truth=truth, on="q", batch_rows=batch_rows)
    assert result.results[0].dependence.units == 200
    assert "count as one" not in " ".join(str(result).split())


def test_repeats_are_found_between_parts_of_numbers_and_of_text(tmp_path, monkeypatch):
    monkeypatch.setattr("brierly.sources.join._PART_ROWS", 500)
    ids, paths = [*map(str, range(600)), "x"], [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, own in zip(paths, (ids[:600], [*ids[:20], "x"]), strict=True):
        pl.DataFrame({"q": own, "p": 0.4}).write_csv(path)
    truth = pl.DataFrame({"q": ids, "y": np.arange(601) % 2})
    assert brierly.score(paths, truth=truth, on="q").results[0].dependence.units == 601
