"""Files as other programs save them are read, and what is no table is called by its name."""

import bz2
import gzip
import lzma
import pickle
import tracemalloc
import uuid
import zipfile
from pathlib import PureWindowsPath

import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import xlsxwriter
from pytest import approx

import brierly
from brierly.errors import InputError
from brierly.journal.store import sqlite_uri
from brierly.sources import Upload, open_source, text
from brierly.sources.blocks import regular

TABLE = {"p": [0.8, 0.3, 0.1], "y": [1, 0, 0]}
CSV = b"p,y\n0.8,1\n0.3,0\n0.1,0\n"
RIGHT = approx(7 / 150)


def scored(source, **options):
    return brierly.score(source, simulations=0, **options)


def brier(source, **options):
    return scored(source, **options).results[0].brier.value


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_breaks_in_cells_do_not_pile_up(tmp_path, monkeypatch, end):
    monkeypatch.setattr("brierly.sources.text.BLOCK_BYTES", 3000)
    monkeypatch.setattr("brierly.sources.text.LONGEST_ROW", 2000)
    note = '"' + 'say ""hi""\n' * 40 + '"'
    rows = ["a,p,b,y", *[f"{note},0.8,{note},1"] * 30, ""]
    (path := tmp_path / "notes.csv").write_bytes(end.join(rows).encode())
    table = open_source(path).read(["p", "b"], ["p"])
    assert table.row_numbers(np.arange(table.height)).tolist() == list(range(2, 30 * 81, 81))
    assert scored(path, batch_rows=3000).rows.used == 30


def test_an_open_quote_is_found_in_few_looks(write, monkeypatch):
    looks = []
    monkeypatch.setattr(text, "regular", lambda *given: looks.append(1) or regular(*given))
    source = open_source(write('n,p / a,1 / "b,1' + " / c,1" * 100_000))
    with pytest.raises(InputError, match="row 3: a cell opens with a quote"):
        list(source.parts(10))
    assert len(looks) < 40


@pytest.mark.parametrize(
    "rows",
    [
        '"p" "y" / "1" 0.8 1 / "2" 0.3 0 / "3" 0.1 0',
        '"p","y" / "Ann",0.8,1 / "Bo",0.3,0 / "Cy",0.1,0',
        "p\ty / 1\t0.8\t1 / 2\t0.3\t0 / 3\t0.1\t0",
        '"p" "y" "note" / "1" 0.8 1 "" / "2" 0.3 0 "x" / "3" 0.1 0 ""',
        '"p" "y" "note" / "1" 0.8 1 "a \\"b c\\"" / "2" 0.3 0 "5\\" of" / "3" 0.1 0 "x"',
        'p,y,note / 0.8,1,"a \\"b\\", c" / 0.3,0,"C:\\" / 0.1,0,x',
    ],
)
def test_row_names_of_r(write, rows):
    assert brier(write(rows)) == RIGHT


@pytest.mark.parametrize("batch_rows", [None, 2])
def test_stray_quotes_swallow_no_rows(write, batch_rows):
    ditto = 'p,y,town / 0.8,1,Rome / 0.3,0," / 0.1,0,"'
    with pytest.raises(InputError, match="row 3: a stray quote"):
        scored(write(ditto), batch_rows=batch_rows)
    assert brier(write(ditto.replace('"', "")), batch_rows=batch_rows) == RIGHT
    assert brier(write('p,y,note / 0.8,1,"so / a, b, c" / 0.3,0, / 0.1,0,')) == RIGHT


@pytest.mark.parametrize("names", [["./in.csv"], ["in.txt", "README.md", "LICENSE"]])
def test_a_zip_with_papers(tmp_path, names):
    with zipfile.ZipFile(path := tmp_path / "in.zip", "w") as archive:
        for name in names:
            archive.writestr(name, CSV)
    assert brier(path) == RIGHT


def test_the_pattern_for_a_folder_works(tmp_path):
    (tmp_path / "2024").mkdir()
    (tmp_path / "2024" / "in.tsv").write_bytes(CSV)
    with pytest.raises(InputError, match="is a folder") as caught:
        scored(tmp_path)
    assert brier(str(caught.value).split('"')[1]) == RIGHT


def test_replaced_rows_of_a_delta_table_are_not_scored(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pl.DataFrame(TABLE).write_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta"):
        scored(tmp_path)


def test_unquoted_decimal_commas_are_no_row_names(write):
    with pytest.raises(InputError, match="has 3 cells"):
        scored(write('"p","y" / 1,0,1 / 0,3,0'))


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2025-01-16 10:05:7", "2025-01-16T10:05:07"),
        ("05jan2024", "2024-01-05"),
        ("05jan2024 10:05:07", "2024-01-05T10:05:07"),
        ("05JAN24:10:05:07.50", "2024-01-05T10:05:07.5"),
        ("Friday, 5th Sept 1969", "1969-09-05"),
        ("Fri Jan  5 10:05:07 2024", "2024-01-05T10:05:07"),
        ("2024-01-05 0:30 a.m.", "2024-01-05T00:30"),
        ("31/01/69", "1969-01-31"),
        ("20240105T100507Z", "2024-01-05T10:05:07"),
        ("2024010518", "2024-01-05T18"),
        ("1735689600000", "2025-01-01"),
        ("1735689601", "2025-01-01T00:00:01"),
        *((week, "2024-01-29") for week in ("2024-W05", "5 WK 2024")),
        *((hour, "2024-01-13T15") for hour in ("2024-01-13T15", "1/13/2024 3 PM")),
        *((month, "2024-01-01") for month in ("2024m1", "2024M01", "JAN2024", "1/2024", "2024h1")),
        *((third, "2024-07-01") for third in ("2024q3", "2024-Q3", "Q3 2024", "3 Q 2024")),
    ],
)
def test_times_of_statistics_packages(cell, moment):
    times = open_source({"t": [".", cell]}).read(["t"]).times("t")
    assert np.isnat(times.values[0]) and times.values[1] == np.datetime64(moment)


def test_one_column_may_write_dates_in_several_ways():
    cells = ["jan 5 24", "jan 2024", "2024-01-05 10:00+1", "5/1/2024 10:00-0330", "13/1/24"]
    expected = ["2024-01-05", "2024-01-01", "2024-01-05T09", "2024-01-05T13:30", "2024-01-13"]
    found = open_source({"t": cells}).read(["t"]).times("t").values
    assert found.tolist() == np.array(expected, "datetime64[us]").tolist()


@pytest.mark.parametrize("pack", [gzip, bz2, lzma])
def test_packed_text(pack):
    assert brier(Upload("in.csv", pack.compress(CSV))) == RIGHT
    with pytest.raises(InputError, match="cut short"):
        scored(Upload("in.csv", pack.compress(CSV)[:-9]))


def test_one_table_in_a_zip(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("README.txt", "__MACOSX/._in.csv", "data/in.csv"):
            archive.writestr(name, CSV if name.startswith("data") else b"\0")
    assert brier(path) == brier(path, batch_rows=2) == RIGHT
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", CSV)
    with pytest.raises(InputError, match=r'"more.csv". Unpack it'):
        scored(path)


@pytest.mark.parametrize("megabytes", [480, 600])
def test_an_upload_that_unpacks_too_far_is_refused_in_little_memory(megabytes):
    # Its start packs badly, so that no estimate from it would do.
    start = "".join(f"{p:.9f},1\n" for p in np.random.default_rng(1).random(200_000))
    filler = gzip.compress(b"0.500,1\n" * 125_000)
    content = gzip.compress(f"p,y\n{start}".encode(), 1) + filler * megabytes
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to more than the limit of 200 MB"):
            scored(Upload("in.csv.gz", content))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_a_folder_of_partitions(tmp_path, pattern):
    frame = pd.DataFrame(TABLE | {"town": ["São Paulo", None, "São Paulo"], "year": [7, 8, 8]})
    frame.to_parquet(tmp_path, partition_cols=["town", "year"])
    for marker in ("_SUCCESS", "_common_metadata", ".part-0.parquet.crc", "README.md", "DONE"):
        (tmp_path / marker).write_text("x")
    overall, *towns = scored(tmp_path / pattern, by="town", where="year >= 7").results
    assert overall.brier.value == RIGHT
    assert [(town.group["town"], town.n) for town in towns] == [(None, 1), ("São Paulo", 2)]


ODD_COLUMNS = {
    "months": (pd.period_range("2024-01", periods=3, freq="M"), "2024-03-01"),
    "quarters": (pd.period_range("2024-01", periods=3, freq="Q"), "2024-07-01"),
    "intervals": (pd.interval_range(0, 3), "3"),
    "uuids": ([uuid.UUID(int=2**127 + n) for n in range(3)], "80000000-0000-0000-0000-0000000"),
    "india": (pd.to_datetime(["2024-01-05T02:00+05:30"] * 3), "2024-01-05 02:00:00.000000+05:30"),
    "newfoundland": (pd.to_datetime(["2024-01-05T23:00-03:30"] * 3), "2024-01-05 23:00:00"),
}


@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_types_of_pandas_and_arrow(tmp_path, capfd, kind):
    cells, last = ODD_COLUMNS[kind]
    frame = pd.DataFrame(TABLE | {"x": cells})
    pq.write_table(table := pa.table(frame), parquet := tmp_path / "in.parquet")
    frame.to_feather(feather := tmp_path / "in.feather")
    for source in (frame, table, parquet, feather):
        assert brier(source) == RIGHT
        assert last in scored(source, by="x").results[-1].group["x"]
        if kind in ("india", "newfoundland"):
            assert brier(source, where="day(x) = 5 and x >= '2024-01-05'") == RIGHT
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "an image"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "an image"),
        (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
        (b"\0" * 8 + b"DUCK@\0\0\0", "a database"),
        (b"MATLAB 5.0 MAT-file\0\0\0\0", "an array"),
        (pickle.dumps(TABLE), "a Python pickle"),
        (gzip.compress(b"X\n\0\0\0\3"), "a data file of R"),
        (b"Obj\x01\x02\x16avro.schema", "an Avro file"),
        (pl.DataFrame(TABLE).write_ipc_stream(None).getvalue(), "an Arrow stream"),
        (gzip.compress(gzip.compress(CSV)), "an archive"),
        (b"<stata_dta><header>", "a data file of Stata"),
        (b"\n<!DOCTYPE html><p>Sign in", "a web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_named(content, what):
    with pytest.raises(InputError, match=f"is {what}") as caught:
        scored(Upload("in.csv", content))
    assert "--encoding" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Rain,70%,yes / Snow,20%,no / Hail,5%,no / Sun,60%,yes", {}),
        ("Rain,70%,yes / Snow,20%,no / Sun,60%,yes", {"prob": "70%", "outcome": "yes"}),
        ("2024-01-01;0,7;won / 2024-01-02;0,2;lost", {}),
        ("0.7,1 / 0.2,0", {}),
    ],
)
def test_a_missing_header_is_named(write, text, options):
    with pytest.raises(InputError, match="no header"):
        scored(write(text), **options)


def test_numbers_may_be_names(write):
    assert open_source(write("id,0.1,0.5,0.9 / a,1.5,2,3 / b,2,3,4")).columns[1] == "0.1"
    assert brier(write("0,1,kind / 0.2,0.8,1"), prob="0,1", outcome="kind") == approx(0.08)


def test_formulas_that_were_never_calculated(tmp_path):
    def save(results):
        with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["percent", "p", "y"])
            for row, (p, y, result) in enumerate(zip(*TABLE.values(), results, strict=True), 1):
                sheet.write_row(row, 0, [100 * p, None, y])
                sheet.write_formula(row, 3, "=1+1", None, 2)
                sheet.write_formula(row, 1, f"=A{row + 1}/100", None, result)
        return tmp_path / "in.xlsx"

    assert brier(save(TABLE["p"])) == RIGHT
    path = save([0, 0, 0])
    assert brier(path, prob="percent", percent=True) == RIGHT
    openpyxl.load_workbook(path).save(without_values := tmp_path / "other.xlsx")
    for book in (path, without_values):
        for roles in ({}, {"prob": "y", "outcome": "p"}):
            with pytest.raises(InputError, match=r'row 2, column "p".*recalculate'):
                scored(book, **roles)


def netcdf(path, kind, rain, times=None, **attributes):
    """Three forecasts and their rain as stored, and a fourth whose rain may be left unwritten."""
    with netCDF4.Dataset(path, "w", format=attributes.pop("format", "NETCDF4")) as file:
        file.createDimension("time", 4)
        file.createVariable("p", "f8", "time")[:] = [0.8, 0.7, 0.1, 0.9]
        if times:
            file.createVariable("time", "f8", "time")[:] = range(4)
            file["time"].setncatts(times)
        mm = file.createVariable("mm", kind, "time")
        mm.set_auto_maskandscale(False)
        mm.setncatts(attributes)
        mm[: len(rain)] = rain
    return path


HUNDREDTHS = {"scale_factor": np.float32(0.01)}


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize(
    ("kind", "rain", "attributes"),
    [
        ("f4", [3, 0.1, 0], {}),
        ("f8", [3, 0.1, 0, -5], {"valid_range": [0.0, 500.0]}),
        ("f4", [3, 0.1, 0, 600], {"valid_max": np.float32(500)}),
        ("i4", [3, 1, 0], {}),
        ("i4", [300, 10, 0], HUNDREDTHS),
        ("f4", [300, 20, 0, 2000], HUNDREDTHS | {"valid_max": np.float32(1000)}),
        ("i1", [-56, 1, 0, -1], {"_Unsigned": "true", "valid_range": np.int8([0, -6])}),
        ("i2", [300, 10, 0], HUNDREDTHS),
        ("i2", [200, -90, -100, 900], HUNDREDTHS | {"add_offset": 1.0, "valid_max": np.int16(800)}),
    ],
)
def test_netcdf_values_are_what_netcdf4_reads(tmp_path, format, kind, rain, attributes):
    path = netcdf(tmp_path / "in.nc", kind, rain, format=format, **attributes)
    with xr.open_dataset(path) as dataset:
        for source in (path, dataset):
            assert brier(source, outcome="mm >= 0.1") == RIGHT
    if "_Unsigned" in attributes:
        pytest.importorskip("netCDF4", "1.7.6", "Earlier releases cannot mask unsigned bytes.")
    with netCDF4.Dataset(path) as file:
        assert file["mm"][:].mask.tolist() == [False, False, False, True]


def test_each_netcdf_file_has_its_own_packing(tmp_path):
    for year, scale, rain in ((2023, 1, [3, 0, 0]), (2024, 0.01, [300, 10, 0])):
        days = {"units": f"days since {year}-01-01"}
        netcdf(tmp_path / f"{year}.nc", "i2", rain, days, scale_factor=np.float32(scale))
    assert brier(tmp_path / "*.nc", outcome="mm >= 0.1") == approx((0.54 + 0.14) / 6)


@pytest.mark.parametrize(
    ("units", "calendar", "last"),
    [
        ("months since 1960-01-01", "standard", "1960-04-01"),
        ("months since 1960-01-01", "360", "1960-04-01"),
        ("years since 2000-07-01 00:00", "standard", "2003-07-01"),
        ("days since 2000-02-27", "noleap", "2000-03-02"),
        ("days since 2001-02-27", "360_day", "2001-02-28T16:00:00"),
        ("hours since 1-1-1 00:00:0.0", "standard", "0001-01-01T03:00:00"),
        ("steps since the start", "standard", "3"),
    ],
)
def test_netcdf_calendars(tmp_path, units, calendar, last):
    path = netcdf(tmp_path / "in.nc", "f4", [3, 1, 0, 1], {"units": units, "calendar": calendar})
    assert scored(path, outcome="mm > 0", time="time").made.as_of == last


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_a_models_calendar_has_serial_dependence(calendar):
    rng = np.random.default_rng(4)
    cells = {"p": ("time", rng.random(400)), "y": ("time", rng.integers(0, 2, 400))}
    found, usual = (
        scored(xr.Dataset(cells, {"time": xr.date_range("2001", periods=400, calendar=one)}))
        for one in (calendar, "standard")
    )
    kinds = [one.to_dict()["results"][0]["dependence"] for one in (found, usual)]
    assert kinds[0] is not None and kinds[0].keys() == kinds[1].keys()


def test_a_journal_on_a_windows_share_has_no_host(tmp_path):
    # https://sqlite.org/uri.html: the authority must be blank or localhost.
    assert sqlite_uri(PureWindowsPath(r"\\nas\team\a b.db")) == "file:////nas/team/a%20b.db"
    assert sqlite_uri(PureWindowsPath(r"C:\me\j#1.db")) == "file:///C:/me/j%231.db"
    brierly.Journal(path := f"/{tmp_path}/100% ?.db").add("Rain?", 0.7)
    assert brierly.Journal(path).frame().height == 1


def test_an_unused_column_may_be_missing_from_some_files(tmp_path):
    pl.DataFrame(TABLE).head(1).with_columns(extra=1).write_csv(tmp_path / "a.csv")
    pl.DataFrame(TABLE).tail(2).write_csv(tmp_path / "b.csv")
    assert brier(tmp_path / "*.csv") == RIGHT
    assert brierly.audit(tmp_path / "*.csv").rows.used == 3


@pytest.mark.parametrize("options", [{}, {"positive": 1}])
def test_outcomes_as_numpy_saves_them(tmp_path, options):
    path = tmp_path / "saved.csv"
    np.savetxt(path, [[0.9, 1], [0.2, 0], [0.6, 1]], delimiter=",", header="p,y", comments="")
    assert brierly.score(path, **options).results[0].brier.value == pytest.approx(0.07)
