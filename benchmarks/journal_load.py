"""Does a long journal stay quick, and do writes get through while others read? (Linux only.)

Run: python -m benchmarks.journal_load [FORECASTS]
"""

import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import count, cycle
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import polars as pl

from brierly import Journal

SHORT, READERS = 1_000, 10
BRIERLY = [sys.executable, "-m", "brierly"]
READS = {
    "the list": "/journal",
    "the overdue": "/journal?state=overdue",
    "the resolved": "/journal?state=resolved",
    "a search for one question": "/journal?search=match-77",
    "a search for a common word": "/journal?search=wins&state=resolved",
    "a search within a tag": "/journal?search=wins&tag=league%3Dleague+7",
    "a question": "/journal/question?id=match-77",
    "/api/forecasts": "/api/forecasts",
    "/api/forecasts?limit=1": "/api/forecasts?limit=1",
    "/metrics, unchanged": "/metrics",
}


def fill(path: Path, rows: int) -> None:
    """Simulated: three years up to next month, in 20 leagues. The last tenth is open."""
    rng = np.random.default_rng(1)
    today = np.datetime64(datetime.now(UTC).date())
    due = today + np.sort(rng.integers(-1_065, 30, rows)).astype("timedelta64[D]")
    number = pl.int_range(rows)
    forecasts = pl.DataFrame({"prob": rng.random(rows), "due": due, "issued": due - 40})
    forecasts = forecasts.with_columns(
        id=pl.format("match-{}", number),
        question=pl.format("Team {} wins at home against team {}?", number % 397, number % 389),
        tag_league=pl.format("league {}", number % 20),
    )
    outcomes = forecasts.select("id", outcome=pl.col("prob") > pl.Series(rng.random(rows)))
    Journal(path).record(forecasts, outcomes.head(rows * 9 // 10))


@contextmanager
def served(path: Path) -> Iterator[tuple[int, httpx.Client]]:
    command = [*BRIERLY, "serve", "--port", "0", "--journal", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield server.pid, client
        finally:
            server.terminate()


def seconds(work: Callable[[], object], times: int = 1) -> float:
    found = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        found.append(time.perf_counter() - start)
    return median(found)


def get(client: httpx.Client, path: str) -> None:
    client.get(path).raise_for_status()


def run(*words: object) -> None:
    status = subprocess.run([*BRIERLY, *map(str, words)], stdout=subprocess.DEVNULL).returncode
    assert status in (0, 3)


def megabytes(pid: int, field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1000


def workers(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def reads(path: Path, client: httpx.Client) -> dict[str, float]:
    get(client, "/metrics")
    found = {name: seconds(partial(get, client, where), 15) for name, where in READS.items()}
    return found | {"journal list": seconds(partial(run, "journal", "list", "--journal", path), 3)}


@contextmanager
def reading(client: httpx.Client, paths: list[str]) -> Iterator[None]:
    stop = threading.Event()

    def read(first: int) -> None:
        for path in cycle(paths[first:] + paths[:first]):
            if stop.is_set():
                return
            get(client, path)

    with ThreadPoolExecutor(READERS) as pool:
        readers = [pool.submit(read, at % len(paths)) for at in range(READERS)]
        try:
            yield
        finally:
            stop.set()
    for reader in readers:
        reader.result()


def under_load(path: Path, client: httpx.Client) -> None:
    ids = count()

    def write() -> None:
        row = {"id": f"new-{next(ids)}", "prob": 0.5}
        client.post("/api/batch", json={"forecasts": [row]}).raise_for_status()

    def writes() -> float:
        return median(time.sleep(0.1) or seconds(write) for _ in range(30))

    idle = writes()
    print(f"A one-row write, idle: {idle * 1000:.0f} ms")
    for what, paths in (("lists", [*READS.values()][:-1]), ("everything", [*READS.values()])):
        with reading(client, paths):
            print(f"  while {READERS} clients read {what}: {writes() / idle:.1f} times (goal: 5)")
    for where, options in (("/metrics", ()), ("/monitor", ("--by", "league"))):
        alone = seconds(partial(run, "monitor", path, *options))
        write()
        with ThreadPoolExecutor(READERS) as pool:
            shared = seconds(lambda at=where: list(pool.map(partial(get, client), [at] * READERS)))
        print(f"{where} after a write, for {READERS}: {shared:.1f} s; `monitor`: {alone:.1f} s")


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.db"), Path(folder, "long.db")
        fill(short, SHORT)
        print(f"Recording {rows:,} forecasts: {seconds(partial(fill, long, rows)):.1f} s")
        with served(short) as (_, client):
            before = reads(short, client)
        with served(long) as (pid, client):
            first = seconds(partial(get, client, "/journal"))
            print(f"The first list, which indexes them: {first:.1f} s")
            print(f"| read | {SHORT:,} | {rows:,} | ratio (goal: 5) |\n| --- | --- | --- | --- |")
            for name, after in reads(long, client).items():
                times = f"{before[name] * 1000:.0f} ms | {after * 1000:.0f} ms"
                print(f"| {name} | {times} | {after / before[name]:.1f} |")
            idle = sum(megabytes(worker, "VmRSS") for worker in workers(pid))
            print(f"The server's peak: {megabytes(pid, 'VmHWM')} MB (goal: 300)")
            print(f"Its idle workers, after the monitor's run: {idle} MB")
            under_load(long, client)
        assert Journal(long).count() > rows


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
