import hashlib
import json
import pickle
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from brierly.errors import InputError
from brierly.sources import Reading, Upload, open_source

COLUMNS = {"p": [0.7, None, 1 / 3], "y": ["a", "b", None]}


def saved(folder, kind):
    path, frame = folder / f"in.{kind}", pl.DataFrame(COLUMNS)
    if kind == "columns.json":
        path.write_text(json.dumps(COLUMNS))
    else:
        getattr(frame, "write_" + {"xlsx": "excel", "jsonl": "ndjson"}.get(kind, kind))(path)
    return path


def check(source):
    parts = [pickle.loads(pickle.dumps(part)) for part in source.parts(2)]
    for readers in ([source], parts):
        tables = [reader.read(["p", "y"], ["p"]) for reader in readers]
        assert_array_equal(np.concatenate([t.numbers("p") for t in tables]), [0.7, np.nan, 1 / 3])
    assert source.read(["y"]).labels("y").codes.tolist() == [0, 1, -1]
    assert source.read([]).height == 3


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx", "json", "jsonl", "columns.json"])
def test_formats(tmp_path, kind):
    path = saved(tmp_path, kind)
    check(open_source(path))
    check(open_source(Upload("upload", path.read_bytes())))
    assert open_source(path).digest() == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "json", "jsonl"])
def test_truncated_files_are_refused(tmp_path, kind):
    with pytest.raises(InputError, match="whole"):
        open_source(Upload("upload", saved(tmp_path, kind).read_bytes()[:-9]))


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        lambda columns: pd.DataFrame(columns).astype({"y": "category", "p": object}),
        lambda columns: pd.DataFrame(columns).set_index("y"),
        lambda columns: columns | {"p": np.ma.masked_equal([0.7, 9, 1 / 3], 9)},
    ],
)
def test_frames(make):
    source = open_source(make(COLUMNS))
    check(source)
    assert open_source(make(COLUMNS)).digest() == source.digest()
    assert open_source(make(COLUMNS | {"y": ["a", "c", None]})).digest() != source.digest()


def test_pandas_without_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from brierly.sources import open_source
frame = pd.DataFrame({"t": ["a", None], "n": pd.array([1, None]), "c": pd.Categorical(["x", None])})
print(open_source(frame).read(["t", "n", "c"]).frame.rows())"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[('a', 1, 'x'), (None, None, None)]"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"p": [0.5], "y": [1, 0]}, "has 1 values"),
        ({"p": 0.5, "y": [1, 0]}, "not a list"),
        ({"p": np.zeros((2, 2, 2))}, "not a list"),
        ({"p": pl.Series([[1], [2]])}, "holds lists"),
        ({"p": pd.Series([1, 2]), "y": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
        (Upload("in.json", b'{"p": {"0": 0.2}, "y": {"0": 1}}'), 'orient="records"'),
        ({0.5, 0.2}, "not a source"),
        ("absent.csv", "no file"),
        ("absent-*.csv", "No file matches"),
        ("file://absent.csv", "Download it first"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        open_source(source).read(["p"])


def test_several_files(write, tmp_path):
    write("p,y / 0.1,1", "a1.csv")
    write("y;p /  / 0;x", "a2.csv")
    literal = write("p,z / 0.9,1", "a[1].csv")
    assert open_source(literal).read(["p"]).numbers("p") == [0.9]
    with pytest.raises(InputError, match=r'a2\.csv, row 3, column "p"'):
        open_source(tmp_path / "a?.csv").read(["p"], ["p"]).numbers("p")
    with pytest.raises(InputError, match=r'a\[1\].csv lacks the column "y"'):
        open_source(tmp_path / "*.csv").read(["y"])
    assert open_source(tmp_path / "*.csv").read(["p"]).height == 3
    with pytest.raises(InputError, match="given twice"):
        open_source([literal, literal])


def test_names():
    source = open_source({" Prob ": [1], "y": [1], "Ab": [1], "aB": [1]})
    assert [source.find(name) for name in ("PROB", "Ab", "z")] == ["Prob", "Ab", None]
    with pytest.raises(InputError, match="could be any"):
        source.find("ab")


def test_the_date_order_is_settled_for_all_parts():
    source = open_source({"d": ["01/02/2024"] * 3 + ["13/02/2024"]})
    assert next(source.parts(1)).read(["d"]).times("d").values.tolist() == [datetime(2024, 2, 1)]


@pytest.fixture
def book(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    sheet["B2"] = "Rain forecasts"
    for row in (
        [],
        [None, "p", "day", "id", "y"],
        [None, 0.7, date(2024, 1, 31), "007", True],
        [],
        [None, 30, "1 Feb 2024", 7, False],
        [None, "NA", date(2024, 2, 2), 1e-12, "#N/A"],
    ):
        sheet.append(row)
    sheet["B5"].number_format = "0%"
    book.save(tmp_path / "in.xlsx")
    return book


def test_workbook(book, tmp_path):
    source = open_source(tmp_path / "in.xlsx", Reading(expected=("p", "y")))
    table = source.read(source.columns)
    assert source.notes == ('Read sheet "Data".', "The header is on row 4.")
    assert table.row_numbers(np.arange(3)).tolist() == [5, 7, 8]
    assert_array_equal(table.numbers("p", percent=True), [0.7, 0.3, np.nan])
    assert_array_equal(table.numbers("id"), [7, 7, 1e-12])
    assert table.labels("id").names == ("1e-12", "007", "7")
    assert table.labels("y").codes.tolist() == [1, 0, -1]
    assert table.times("day").date_only is True
    assert table.times("day").values[1] == np.datetime64("2024-02-01")


def test_workbook_refusals(book, tmp_path, monkeypatch):
    path = tmp_path / "in.xlsx"
    with pytest.raises(InputError, match="no sheet"):
        open_source(path, Reading(sheet="Other"))
    book.copy_worksheet(book["Data"])
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        open_source(path, Reading(expected=("p",)))
    book["Data"]["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="spans more than"):
        open_source(path, Reading(sheet="data"))
    monkeypatch.setattr("brierly.sources.workbook.LARGEST_WORKBOOK", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_source(path)


@pytest.mark.parametrize("late", [0.25, "25%", None, True, 2**60 + 1, "NA", 1])
@pytest.mark.parametrize("usual", [1, "0.5", True, None])
@pytest.mark.parametrize("lines", [False, True])
def test_large_json_reads_as_small_json_does(monkeypatch, usual, late, lines):
    records = [{"p": usual, "y": 1}] * 120 + [{"p": late, "y": 0}]
    text = "\n".join(map(json.dumps, records)) if lines else json.dumps(records)
    upload = Upload("in.json", text.encode())
    small = open_source(upload).read(["p"])
    monkeypatch.setattr("brierly.sources.jsonfile._LARGE", 0)
    large = open_source(upload).read(["p"])
    assert_array_equal(large.numbers("p"), small.numbers("p"))
    assert large.place(120) == "in.json, row 121"


def test_typed_decimals_beside_decimal_commas_stay_decimals():
    assert open_source({"x": [1.234, "0,5"]}).read(["x"]).numbers("x").tolist() == [1.234, 0.5]
