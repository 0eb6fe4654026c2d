"""The same sums on a real scheduler and two worker processes, on the loopback address."""

import os
import signal
import socket
import sys
from pathlib import Path

import polars as pl
import pytest

import brierly
from benchmarks.cluster import local_cluster
from brierly import progress
from brierly.evaluation import cluster
from tests.alike import assert_alike
from tests.commands import run
from tests.test_batches import forecasts
from tests.test_batches_numeric import MEMBERS, ensembles


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for at, shard in enumerate(forecasts(6000).iter_slices(2000)):
        shard.write_parquet(folder / f"{at}.parquet")
    return folder / "*.parquet"


@pytest.mark.parametrize("role", [("--by", "g"), ("--time", "day")])
def test_by_address_from_the_command_line(client, shards, role):
    options = [*role, "--simulations", "19", "--json"]
    remote = run("score", shards, *options, "--scheduler", client.scheduler.address).json
    local = run("score", shards, *options).json
    assert_alike(remote["results"], local["results"], 1e-12)
    assert remote["made"]["data_sha256"] == local["made"]["data_sha256"]
    assert client.scheduler.address not in str(remote)


def test_ensembles_on_the_workers(client):
    options = {"outcome": "mm", "threshold": 2, "time": "day", "simulations": 0, **MEMBERS}
    remote = brierly.score(ensembles(1500), scheduler=client, batch_rows=400, **options).to_dict()
    local = brierly.score(ensembles(1500), **options).to_dict()
    assert_alike(remote["results"], local["results"], 1e-12)


def test_workers_read_a_cell_as_the_whole_column_shows(client, write):
    early, late = ['0.9,1,"1,250",01/02/24,east'] * 900, ['0.9,0,"1,5",13/02/24,East'] * 1000
    path = write(" / ".join(["p,y,w,day,g", *early, *late]))
    options = {"weight": "w", "by": "g", "where": "month(day) = 2", "simulations": 0}
    remote = brierly.score(path, scheduler=client, batch_rows=500, **options).to_dict()
    assert_alike(remote["results"], brierly.score(path, **options).to_dict()["results"], 1e-12)


def test_a_bad_shard_fails_the_run(client, tmp_path):
    pl.DataFrame({"p": [0.5] * 3, "y": 1}).write_csv(tmp_path / "a.csv")
    pl.DataFrame({"p": [0.5, 0.5, 1.5], "y": 1}).write_csv(tmp_path / "b.csv")
    with pytest.raises(brierly.InputError, match=r"b\.csv, row 4"):
        brierly.score(tmp_path / "*.csv", scheduler=client, batch_rows=2)


def test_a_path_is_relative_to_the_users_folder(client, shards, monkeypatch):
    monkeypatch.chdir(shards.parent)
    assert brierly.score("0.parquet", scheduler=client, simulations=0).rows.read == 2000


@pytest.mark.parametrize(
    ("name", "ours", "message"),
    [
        ("__version__", "0.0.0", "this computer brierly 0.0.0"),
        ("_sizes", lambda files: {files[0].origin: 1}, r"different copy of .*0\.parquet"),
        ("_sizes", lambda files: {files[0].origin.with_name("gone"): 1}, "cannot see"),
    ],
)
def test_a_worker_that_differs_is_refused(client, shards, monkeypatch, name, ours, message):
    monkeypatch.setattr(cluster, name, ours)
    with pytest.raises(brierly.InputError, match=message):
        brierly.score(shards, scheduler=client)


def test_a_worker_killed_midway_changes_nothing(client, shards):
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(doing, done, total):
        if done == 3 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with progress.reported_to(kill_one):
        remote = brierly.score(shards, scheduler=client, batch_rows=200, simulations=0)
    assert not victims
    local = brierly.score(shards, simulations=0).to_dict()
    for part in ("rows", "results"):
        assert_alike(remote.to_dict()[part], local[part], 1e-12)


def test_a_scheduler_that_does_not_answer(shards, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_ANSWER", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        ran = run("score", shards, "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert ran.status == 2 and "No Dask scheduler answers" in ran.err


def test_a_missing_extra(shards, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(brierly.InputError, match=r"\[dask\]"):
        brierly.score(shards, scheduler="tcp://127.0.0.1:8786")


def test_joined_and_long_sources_and_a_hub_on_the_workers(client):
    examples = Path(__file__).parents[1] / "examples"
    contest = {"truth": examples / "contest/questions.csv", "on": "question=id", "long": "option"}
    contest |= {"forecaster": "name", "by": "topic", "simulations": 0}
    for source, options in ((examples / "contest/answers.csv", contest), (examples / "hub", {})):
        remote = brierly.score(source, scheduler=client, batch_rows=70, **options).to_dict()
        local = brierly.score(source, **options).to_dict()
        assert_alike(remote["results"], local["results"], 1e-9)
        assert remote["rows"] == local["rows"]
        assert remote["made"]["data_sha256"] == local["made"]["data_sha256"]
