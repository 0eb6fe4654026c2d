"""What an output may replace, and what it may not."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import brierly
from brierly.drafts import replacing
from tests.commands import run

RAIN = Path(__file__).parents[1] / "examples" / "rain.csv"
FIX = Path(__file__).parent / "fixtures" / "correction-format1.json"
COLUMNS = ["--prob", "p", "--outcome", "rained", "--simulations", "0"]
OUTPUTS = [("score", "--html"), ("recalibrate", "--save"), ("audit", "--export")]


@pytest.mark.parametrize(("verb", "flag"), OUTPUTS)
def test_a_glob_after_an_output_costs_no_data_file(tmp_path, verb, flag):
    first = Path(shutil.copy(RAIN, tmp_path))
    ran = run(verb, flag, first, RAIN, *COLUMNS)
    assert ran.status == 2 and "is not an earlier" in ran.err
    assert first.read_bytes() == RAIN.read_bytes()


@pytest.mark.parametrize(("verb", "flag"), OUTPUTS)
def test_an_output_replaces_an_empty_file_and_its_own_kind(tmp_path, verb, flag):
    (out := tmp_path / "out.csv").touch()
    for _ in range(2):
        assert run(verb, RAIN, *COLUMNS, flag, out).status == 0
    assert out.stat().st_size


def test_a_journals_export_is_not_overwritten(tmp_path):
    journal, backup = brierly.Journal(tmp_path / "j.db"), tmp_path / "backup.csv"
    journal.add("Rain?", 0.7)
    journal.export(backup)
    before = backup.read_bytes()
    ran = run("recalibrate", RAIN, "--apply", FIX, "--prob", "p", "--output", backup)
    assert ran.status == 2 and "journal's export" in ran.err
    assert backup.read_bytes() == before


def test_seen_alerts_and_the_report_need_a_file_each(tmp_path):
    both = tmp_path / "both"
    ran = run("monitor", RAIN, "--prob", "p", "--outcome", "rained", "--seen", both, "--html", both)
    assert ran.status == 2 and "same file" in ran.err and not both.exists()


def test_a_correction_that_fails_to_save_leaves_the_earlier_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left")

    (saved := tmp_path / "fix.json").write_bytes(before := FIX.read_bytes() + b"\n\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(brierly.InputError, match="No space"):
        brierly.Correction.load(FIX).save(saved)
    assert saved.read_bytes() == before and list(tmp_path.iterdir()) == [saved]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"through")
        assert pipe.is_fifo() and reader.read() == b"through"


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (kept := tmp_path / "kept").write_text("old")
    # Root may write to anything, so a file's mode would not do.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError), replacing(kept) as file:
        file.write(b"new")
    assert kept.read_text() == "old"


@pytest.fixture
def with_lists(tmp_path):
    rain = pl.read_csv(RAIN).with_columns(
        pair=pl.concat_list("p", "model"), wait=pl.lit(timedelta(days=1))
    )
    rain.head(300).write_parquet(tmp_path / "early.parquet")
    rain.tail(300).write_parquet(tmp_path / "late.parquet")
    return tmp_path / "early.parquet", tmp_path / "late.parquet"


def test_applying_carries_columns_of_any_type(with_lists, tmp_path):
    late, words = with_lists[1], ["--apply", FIX, "--prob", "p"]
    for name in ("out.parquet", "out.csv"):
        assert run("recalibrate", late, *words, "--output", tmp_path / name).status == 0
    given = pl.read_parquet(late)
    assert pl.read_parquet(tmp_path / "out.parquet").drop("p_corrected").equals(given)
    assert pl.read_csv(tmp_path / "out.csv")["pair"][0] == str(given["pair"][0].to_list())
    assert run("recalibrate", late, *words).out == (tmp_path / "out.csv").read_text()
    assert "holds lists" in run("recalibrate", late, "--apply", FIX, "--prob", "pair").err

    given.with_columns(pair=pl.lit("none")).write_parquet(other := tmp_path / "other.parquet")
    assert run("recalibrate", late, other, *words).out.count("\n") == 601


def test_fitting_on_another_file_passes_over_lists(with_lists):
    early, late = with_lists
    assert (
        run("recalibrate", late, "--fit-on", early, *COLUMNS, "--json").json["rows"]["used"] == 300
    )
