"""Whatever the file or the options, the answer is a result or an InputError. All are seeded."""

import gzip
import io
import json
import os
import random
import re

import polars as pl
import pytest

import brierly
from brierly.options import declared
from brierly.options.score import ScoreOptions

ROUNDS = int(os.environ.get("BRIERLY_FUZZ_ROUNDS", "60"))

CLEAN = {
    "p": ["0.8", "0.3", "0.6", "0.1", "0.5", "0.5"],
    "q": ["0.2", "0.7", "0.4", "0.9", "0.5", "0.5"],
    "y": ["1", "0", "1", "0", "0", "1"],
    "k": ["a", "b", "a", "b", "b", "a"],
    "who": ["ann", "ann", "ann", "bo", "bo", "bo"],
    "id": ["1", "2", "3", "2", "4", "1"],
    "e": ["1", "0", "2", "3", "1", "2"],
    "t": ["4", "2", "7", "3", "5", "9"],
    "made": [f"2024-01-0{day}" for day in range(1, 7)],
    "due": [f"2024-02-1{day}" for day in (1, 2, 3, 2, 4, 1)],
}
JOBS = [
    {"prob": "p", "outcome": "y"},
    {"prob": ["p", "q"], "outcome": "y", "by": "k", "weight": "t"},
    {"prob": "a=p,b=q", "outcome": "k", "ordered": True},
    {"odds": "a=o1,b=o2", "outcome": "k"},
    {"prob": "p", "events": "e", "total": "t"},
    {"prob": "p", "events": "e", "total": "t", "bin_means": True, "bins": 20},
    {"prob": "p", "outcome": "t > 4", "where": "q > 0.1", "baseline": "q"},
    {"prob": "p", "outcome": "y", "time": "due", "baseline": "past", "by": "who"},
    {
        "prob": "p",
        "outcome": "y",
        "id": "id",
        "issued": "made",
        "time": "due",
        "updates": "average",
    },
    {"prob": "p", "outcome": "y", "forecaster": "who", "id": "id", "resolved": "due"},
    {"prob": "p", "outcome": "y", "follow_up": "t", "horizon": 4},
    {"members": "p,q,e", "outcome": "t", "threshold": 3},
    {"mean": "e", "sd": "p", "outcome": "t", "cluster": "k"},
]
CLEAN["o1"] = ["1.5", "2.4", "1.8", "2", "1.6", "2.5"]
CLEAN["o2"] = CLEAN["o1"][::-1]
ODD = [
    *["", " ", "NA", "0", "1", "-0", "-1", "2", "0.5", "1e-320", "1e308", "1e999", "inf", "nan"],
    *["70%", "%", "0,5", "1.234", "1,234.5", "9" * 30, "٣", "²", "true", "void", "Total", "p"],
    *["0000-00-00", "9999-12-31", "0001-01-01", "31/02/24", "01/02/24", "31 Jan 2024", "45321"],
    *["2024-01-31T25:00", "2024-01-31 10:00+99:00", "2024-01-31T10:00Z", "today", "1e9d", "7d"],
    *['"', "'", "\x00", "\x1b[2J", "\n", "\u202e", "[red]", "^.*$", "*", "=", ",", ":", "a=", "("],
]
WORDS = [
    *CLEAN,
    *["a=p,b=q", "a=p,a=q", "p,q", "p,", "n:p", "n:", "t*", "1=y,0=e", "=p,=q", "0,0.5,1", "exact"],
    *["past", "sample", "first", "last", "average", "dmy", ".", "utf-16", "hex", "idna", "3", "50"],
    *[
        "t > 3",
        "t / 0 > 1",
        "k = 'a'",
        "due > '2024-02-12'",
        "sum(t) > 1",
        "1 = 0",
        "y + k",
        "NULL",
    ],
]
OBJECTS = [
    True,
    0,
    1,
    -1,
    0.5,
    float("nan"),
    10**400,
    [],
    ["p", "p"],
    {},
    {"a": "p"},
    b"p",
    "\ud800",
]
OBJECTS += [{"a": {"b": {"c": "p"}}}, {1: "p", 0: "q"}, [["p"]], [None], {"a": None}, 1j]
# These name other files or machines, and have tests of their own.
OPTIONS = sorted(set(declared(ScoreOptions)) - {"plan", "scheduler", "workers"})


def survives(source, options):
    """Whether there was a result, which must account for every row and be fit to print."""
    try:
        result = brierly.score(source, **{"simulations": 19} | options)
    except brierly.InputError as error:
        assert "\x1b" not in str(error)
        return False
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values())
    json.dumps(result.to_dict(), allow_nan=False)
    assert "\x1b" not in str(result)
    return True


def as_csv(columns):
    return pl.DataFrame(columns).write_csv().encode()


def saved(kind):
    frame, buffer = pl.read_csv(as_csv(CLEAN)), io.BytesIO()
    if kind == "csv.gz":
        return gzip.compress(as_csv(CLEAN), mtime=0)
    writer = {"jsonl": "ndjson", "xlsx": "excel"}.get(kind, kind)
    getattr(frame, f"write_{writer}")(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("job", JOBS)
def test_the_clean_table_suits_every_job(job):
    assert survives(CLEAN, job)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_odd_cells(seed, tmp_path):
    chance = random.Random(seed)
    job, rows = chance.choice(JOBS), chance.choice([1, 2, 3, 6, 6, 6])
    columns = {name: cells[:rows] for name, cells in CLEAN.items()}
    named = [name for name in CLEAN if name in re.findall(r"\w+", str(job))]
    for name in chance.sample(named, chance.randint(1, 2)):
        odd = chance.choice(ODD[: chance.choice([14, None])])
        for row in chance.sample(range(rows), chance.choice([1, rows])):
            columns[name][row] = odd
    (path := tmp_path / "odd.csv").write_bytes(as_csv(columns))
    survives(chance.choice([path, columns]), job)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_odd_options(seed, tmp_path):
    chance = random.Random(seed)
    options = dict(chance.choice(JOBS))
    for name in chance.sample(OPTIONS, chance.randint(1, 2)):
        is_flag = declared(ScoreOptions)[name].is_flag
        options[name] = is_flag or chance.choice(chance.choice([ODD, WORDS, WORDS, OBJECTS]))
    (path := tmp_path / "clean.csv").write_bytes(as_csv(CLEAN))
    survives(path, options)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_mixed_jobs(seed):
    chance = random.Random(seed)
    extras = [{}, {"bootstrap": 20}, {"bins": "exact"}, {"baseline": 0}, {"where": "y = 1"}]
    options = chance.choice(JOBS) | chance.choice(JOBS) | chance.choice(extras)
    survives(CLEAN, {name: value for name, value in options.items() if chance.random() < 0.95})


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_damaged_files(seed, tmp_path):
    chance = random.Random(seed)
    kind = chance.choice(["csv", "csv", "csv.gz", "json", "jsonl", "parquet", "xlsx"])
    content = bytearray(saved(kind))
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(content))
        pieces = [b"", chance.randbytes(1), chance.choice(ODD).encode(), content[at // 2 : at]]
        content[at : at + chance.choice([0, 1, 1, 20])] = chance.choice(pieces)
    (path := tmp_path / f"damaged.{kind}").write_bytes(content)
    survives(path, chance.choice(JOBS))
