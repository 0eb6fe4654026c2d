"""What an output may replace, and what it may not."""

import os
import shutil
import subprocess
import sys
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
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs its limits and its fork")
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
    assert "of one event" in run("recalibrate", late, "--apply", FIX, "--prob", "pair").err

    given.with_columns(pair=pl.lit("none")).write_parquet(other := tmp_path / "other.parquet")
    assert run("recalibrate", late, other, *words).out.count("\n") == 601


def test_fitting_on_another_file_passes_over_lists(with_lists):
    early, late = with_lists
    assert (
        run("recalibrate", late, "--fit-on", early, *COLUMNS, "--json").json["rows"]["used"] == 300
    )


def limited(resource_name, limit, *words, **streams):
    """The program in a process of its own, under a limit of the system."""
    script = (
        "import resource, signal; from brierly.cli import run; "
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        f"resource.setrlimit(resource.{resource_name}, ({limit}, {limit})); run()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-c", script, *map(str, words)], text=True, **pipes)


@on_linux
@pytest.mark.parametrize("name", ["report.html", "out.csv", "out.parquet"])
def test_a_disk_that_fills_leaves_the_earlier_file_whole(tmp_path, name):
    (path := tmp_path / name).write_text("earlier")
    applying = ["recalibrate", RAIN, "--apply", FIX, "--prob", "p", "--output"]
    words = ["score", RAIN, *COLUMNS, "--html"] if name == "report.html" else applying
    ran = limited("RLIMIT_FSIZE", 1000, *words, path)
    assert ran.returncode == 2 and ran.stderr.startswith(f"brierly: Cannot write {path}")
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


@on_linux
def test_a_full_standard_output_gets_one_message(tmp_path):
    with (tmp_path / "out").open("w") as full:
        ran = limited("RLIMIT_FSIZE", 10, "score", RAIN, *COLUMNS, stdout=full)
    assert (ran.returncode, ran.stderr) == (
        2,
        "brierly: Cannot write the output: File too large.\n",
    )


@on_linux
def test_without_room_for_charts_the_result_is_printed(tmp_path):
    ran = limited("RLIMIT_AS", 12 * 10**9, "score", RAIN, *COLUMNS, "--html", tmp_path / "r.html")
    assert ran.returncode == 2 and "Brier" in ran.stdout and "ulimit -v" in ran.stderr


@on_linux
def test_a_forked_worker_is_told_to_spawn():
    script = f"""
import multiprocessing, brierly
def work():
    return brierly.score({str(RAIN)!r}, prob="p", outcome="rained", simulations=0).rows.used
work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply_async(work).get(30)"""
    ran = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True)
    assert 'get_context("spawn")' in ran.stderr.splitlines()[-1]
