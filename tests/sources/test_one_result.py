"""However a table is saved, cut into files or read in batches, it gives one result."""

import csv
import gzip
import io
import zipfile
from datetime import datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import brierly

QUICK = {"simulations": 0}


def outcome_of(source, **options):
    """The scores by group and the rows used, or the refusal."""
    try:
        result = brierly.score(source, **QUICK, **options)
    except brierly.InputError as error:
        return str(error)
    scores = [(entry.group, round(entry.brier.value, 12)) for entry in result.results]
    return result.rows.used, scores


@pytest.mark.parametrize(
    ("header", "early", "late", "options", "expected"),
    [
        ("p,y,w", '0.9,1,"1,250"', '0.9,0,"1,5"', {"weight": "w"}, (3000, [({}, 0.164838709677)])),
        ("p,y,w", "90%,1,1.250", '90%,0,"1,5"', {"weight": "w"}, (3000, [({}, 0.010191953931)])),
        ("p;y;w", "0,9;1;1.250", "0,9;0;1.5", {"weight": "w"}, (3000, [({}, 0.164838709677)])),
        ("p,y,s", "0.9,1,10", "0.9,0,x", {"where": "s > '5'"}, 'row 2502, column "s": "x" is not'),
        ("p,y,s", "0.9,1,10", "0.9,0,T", {"where": "s > 2.5"}, 'row 2502, column "s": "T" is not'),
        ("p,y,s", "0.9,1,a", "0.9,0,7", {"where": "s = p"}, "mixes numbers"),
        ("p,y,d", "0.9,1,01/02/24", "0.9,0,01/13/24", {"where": "month(d) = 1"}, (3000,)),
        ("p,y,d", "0.9,1,01/02/24", "0.9,0,13/01/24", {"where": "d < '2024-02-01'"}, (500,)),
        ("p,y,d", "0.9,1,01/02/24", "0.9,0,02/01/24", {"time": "d"}, "--date-order"),
        ("p,y,d", "0.9,1,20240131", "0.9,0,7", {"time": "d"}, 'row 2502, column "d": "7" is not'),
        ("p,y,d", "0.9,1,2024-01-31", "0.9,0,7", {"time": "d"}, "is not a date"),
        (
            "p,y,d",
            "0.9,1,2024-01-31 10:00Z",
            "0.9,0,2024-01-31 10:00",
            {"time": "d"},
            "no time zone",
        ),
    ],
)
def test_late_rows_settle_what_early_rows_mean(write, header, early, late, options, expected):
    path = write(" / ".join([header, *[early] * 2500, *[late] * 500]))
    found = outcome_of(path, **options)
    assert expected in found if isinstance(expected, str) else found[: len(expected)] == expected
    assert outcome_of(path, batch_rows=500, **options) == found


@pytest.mark.parametrize("batch_rows", [None, 3])
def test_a_label_has_one_spelling_in_any_order_of_files(write, batch_rows):
    first = write("p,y,g" + " / 0.9,1,east" * 4 + " / 0.5,1,Caf\u00e9", "a.csv")
    second = write("p,y,g" + " / 0.9,1,East" * 5 + " / 0.5,0,Cafe\u0301" * 2, "b.csv")
    for files in ([first, second], [second, first]):
        _, scores = outcome_of(files, by="g", batch_rows=batch_rows)
        assert scores[1:] == [({"g": "Cafe\u0301"}, 0.25), ({"g": "East"}, 0.01)]


ROWS = 48
RNG = np.random.default_rng(3)
PROB = RNG.integers(1, 1000, ROWS) / 1000
HAPPENED = RNG.random(ROWS) < PROB
WEIGHT = RNG.integers(2, 5000, ROWS) + np.where(np.arange(ROWS) % 9 == 8, 0.5, 0)
DUE = [datetime(2023, 12, 1, 22) + timedelta(hours=23 * row) for row in range(ROWS)]
GAPS = np.arange(ROWS) % 11 == 5
KEPT = ~GAPS & np.array([due >= datetime(2023, 12, 6) for due in DUE])


def cells(row, way):
    def number(text):
        return text.translate(str.maketrans(".,", ",.")) if way["comma"] else text

    zone = way["zone"] and timezone(timedelta(minutes=way["zone"]))
    due = DUE[row].replace(tzinfo=zone or None).strftime(way["date"] + (" %z" if zone else ""))
    return [
        number(f"{100 * PROB[row]:.1f}%" if way["percent"] else f"{PROB[row]:.3f}"),
        way["gap"] if GAPS[row] else way["outcomes"][int(HAPPENED[row])],
        number(format(WEIGHT[row], way["weights"])),
        due,
        ("North", "South")[row % 2].upper() if row < 2 else ("North", "South")[row % 2],
    ]


def save(path, rows, way):
    header = ["p", "y", "w", "due", "side"]
    frame = pl.DataFrame(rows, schema=header, orient="row")
    if way["format"] in ("parquet", "json", "ndjson", "excel"):
        return getattr(frame, f"write_{way['format']}")(path)
    text = io.StringIO()
    csv.writer(text, delimiter=way["separator"]).writerows([header, *rows])
    if way["format"] == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            return archive.writestr("forecasts.csv", text.getvalue())
    content = text.getvalue().encode()
    return path.write_bytes(gzip.compress(content) if way["format"] == "gz" else content)


WAYS = {
    "format": ["csv", "gz", "zip", "parquet", "json", "ndjson", "excel"],
    "separator": ",;\t|",
    "comma": [False, True],
    "percent": [False, True],
    "weights": ["g", ",g", ",.2f"],
    "gap": ["", "NA", ".", "#DIV/0!", "NaN"],
    "outcomes": [("0", "1"), ("no", "Yes"), ("FALSE", "TRUE")],
    "date": ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d%b%Y:%H:%M:%S"],
    "zone": [0, -480, 330],
    "files": [(0,), (0, 1, 2), (2, 0, 1)],
    "batch_rows": [None, 7, 30],
}


@settings(max_examples=30)
@given(way=st.fixed_dictionaries({key: st.sampled_from(each) for key, each in WAYS.items()}))
def test_one_table_saved_in_many_ways(tmp_path_factory, way):
    folder, each = tmp_path_factory.mktemp("ways"), ROWS // len(way["files"])
    paths = [folder / f"{number}.{way['format']}" for number in way["files"]]
    for number, path in zip(way["files"], paths, strict=True):
        save(path, [cells(row, way) for row in range(number * each, (number + 1) * each)], way)
    options = {"weight": "w", "by": "side", "where": "due >= '2023-12-06'"}
    used, scores = outcome_of(paths, batch_rows=way["batch_rows"], **options)
    assert used == KEPT.sum()
    assert [group for group, _ in scores] == [{}, {"side": "North"}, {"side": "South"}]
    expected = np.average((PROB - HAPPENED)[KEPT] ** 2, weights=WEIGHT[KEPT])
    assert scores[0][1] == approx(expected, abs=1e-11)
