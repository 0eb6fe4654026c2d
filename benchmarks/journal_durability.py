"""Is an acknowledged entry ever lost? Kills, eight writers at once, and a full disk (POSIX only).

Run: python -m benchmarks.journal_durability
"""

import json
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from brierly.errors import InputError
from brierly.journal import Journal

ROOT = Path(__file__).resolve().parents[1]
BATCH = 200


def write(path: str, name: str, writes: int = 0, batch: int = 0, room: int = 0) -> None:
    """The writing process. It prints a write's name only after the journal has acknowledged it."""
    journal = Journal(path)
    if batch:
        import polars as pl
    if room:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    print("ready", flush=True)
    sys.stdin.readline()
    for number in range(writes) if writes else count():
        id = f"{name}-{number}"
        try:
            if batch:
                journal.record(pl.DataFrame({"id": [f"{id}/{i}" for i in range(batch)], "prob": 1}))
            else:
                journal.add("Simulated " + "text " * 100, 0.5, id=id)
        except InputError as error:
            sys.exit(str(error))
        print(id, flush=True)


def start(path: Path, name: str, **options: int) -> subprocess.Popen[str]:
    arguments = json.dumps({"path": str(path), "name": name, **options})
    command = [sys.executable, "-m", "benchmarks.journal_durability", arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def release(writer: subprocess.Popen[str]) -> None:
    assert writer.stdin and writer.stdout
    assert writer.stdout.readline() == "ready\n"
    writer.stdin.write("\n")
    writer.stdin.flush()


def inspect(path: Path, acknowledged: list[str]) -> dict[str, int]:
    journal = Journal(path)
    found = Counter(forecast.id.partition("/")[0] for forecast in journal.list())
    return {
        "acknowledged": len(acknowledged),
        "lost": len(set(acknowledged) - set(found)),
        "partial": sum(rows not in (1, BATCH) for rows in found.values()),
        "unverified": int(not journal.verify().ok),
    }


def kills(path: Path, times: int, seed: int = 1) -> dict[str, int]:
    """Kill a writer at a random moment, again and again. One in four writes batches."""
    rng = random.Random(seed)
    Journal(path).add("Simulated", 0.5)
    acknowledged: list[str] = []
    unverified = mid_write = 0
    for number in range(times):
        with start(path, f"k{number}", batch=BATCH * (number % 4 == 3)) as writer:
            release(writer)
            time.sleep(rng.uniform(0, 0.1))
            writer.kill()
            acknowledged += writer.communicate()[0].split("\n")[:-1]
        mid_write += Path(f"{path}-journal").exists()
        unverified += not Journal(path).verify().ok
    return inspect(path, acknowledged) | {"unverified": unverified, "mid_write": mid_write}


def writers(path: Path, writes: int) -> dict[str, int]:
    """Eight processes write at once, and race to create the file."""
    with ExitStack() as stack:
        running = [stack.enter_context(start(path, f"w{i}", writes=writes)) for i in range(8)]
        for writer in running:
            release(writer)
        acknowledged = [id for writer in running for id in writer.communicate()[0].split()]
    return inspect(path, acknowledged)


def full_disk(path: Path, room: int, batch: int = 0) -> dict[str, int]:
    """Write until no file may grow past `room` bytes."""
    with start(path, "f", room=room, batch=batch) as writer:
        release(writer)
        out, message = writer.communicate()
    clear = "disk has room" in message and "Traceback" not in message
    return inspect(path, out.split()) | {"clear_message": int(clear)}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = {
            "200 kills": kills(folder / "kills.db", 200),
            "8 writers": writers(folder / "writers.db", 250),
            "full disk": full_disk(folder / "full.db", 1_000_000),
            "full disk, batches": full_disk(folder / "batches.db", 1_000_000, BATCH),
        }
    for title, result in runs.items():
        print(f"{title}: {result}")
    sys.exit(any(run["lost"] or run["partial"] or run["unverified"] for run in runs.values()))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write(**json.loads(sys.argv[1]))
    else:
        main()
