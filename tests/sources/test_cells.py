from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from brierly.cells.labels import as_integers, to_labels
from brierly.errors import InputError
from brierly.sources import Reading, Upload, label_key, open_source, parse_time

NAN = float("nan")


def column(cells, **options):
    return open_source({"x": cells}, Reading(**options)).read(["x"])


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["NA", " n/a", "NaN", "#N/A", "", None, "1"], {}, [NAN] * 6 + [1]),
        (["70%", "0.7", "1e1%", "7,5 %"], {}, [0.7, 0.7, 0.1, 0.075]),
        (["1,234", "12,345,678", "5"], {}, [1234, 12345678, 5]),
        (["1.234", "0,5"], {}, [1234, 0.5]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1.444", "3.75"], {}, [1.444, 3.75]),
        (["1.234,5", "1 234", "1'234", "\u22121"], {}, [1234.5, 1234, 1234, -1]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1,234", "1.234"], {"decimal": ","}, [1.234, 1234]),
        (["TRUE", "false"], {}, [1, 0]),
        ([True, None], {}, [1, NAN]),
        ([Decimal("0.7")], {}, [0.7]),
        (["-0.010", "?", "1"], {"missing": ("-0.01", "?")}, [NAN, NAN, 1]),
        (np.float32([-0.01, 0.7]), {"missing": ("-0.01",)}, [NAN, 0.7]),
    ],
)
def test_numbers(cells, options, expected):
    table = column(cells, **options)
    assert_array_equal(table.numbers("x"), expected)
    assert_array_equal(table.blank("x"), np.isnan(expected))


@pytest.mark.parametrize("content", [b"n;y\n5;1\n1.234;1\n", b'n,y\n5,1\n"1,234",1\n'])
def test_a_doubtful_separator_is_refused(content):
    with pytest.raises(InputError, match=r"row 3.*--decimal"):
        open_source(Upload("in.csv", content)).read(["n"], ["n"]).numbers("n")


def test_other_columns_settle_a_doubtful_separator():
    for content in (b"p;n\n0,5;1.234\n", b'p,n\n0.5,"1,234"\n'):
        assert open_source(Upload("in.csv", content)).read(["n"], ["n"]).numbers("n") == [1234]


def test_percentages_are_the_typed_decimals():
    typed = [f"{n // 100}.{n % 100:02}" for n in range(10_001)] + ["1.1e-18"]
    exact = [float(Decimal(text) / 100) for text in typed]
    assert column([text + "%" for text in typed]).numbers("x", percent=True).tolist() == exact
    assert column(typed).numbers("x", percent=True).tolist() == exact
    assert column(np.float32(typed)).numbers("x", percent=True).tolist()[:-1] == exact[:-1]


def test_float32_gives_the_typed_decimal_and_keeps_order():
    rng = np.random.default_rng(1)
    typed = np.array([float(f"{x:.5e}") for x in 10 ** rng.uniform(-14, 6, 5000)])
    assert_array_equal(column(typed.astype(np.float32)).numbers("x"), typed)
    narrow = np.unique(rng.integers(0, 0x7F800001, 50_000).astype(np.uint32)).view(np.float32)
    assert_array_equal(column(narrow).numbers("x").astype(np.float32), narrow)


def test_doubles_are_not_copied():
    values = np.linspace(0, 1, 50)
    assert np.shares_memory(column(values).numbers("x"), values)


@pytest.mark.parametrize(
    ("cells", "names", "codes"),
    [
        (["sun", " Rain", "RAIN", "Rain ", "NA"], ("Rain", "sun"), [1, 0, 0, 0, -1]),
        (["10", "1.0", "1,0", "-0.0", "2", "+1"], ("0", "1", "2", "10"), [3, 1, 1, 0, 2, 1]),
        (["007", "7", "1e5", "100000"], ("007", "7", "100000", "1e5"), [0, 1, 3, 2]),
        (["9007199254740993", "9007199254740992"], (str(2**53), str(2**53 + 1)), [1, 0]),
        ([2**53 + 1, 2**53], (str(2**53), str(2**53 + 1)), [1, 0]),
        ([1.0, -0.0, NAN, -1.0], ("-1", "0", "1"), [2, 1, -1, 0]),
        ([0.5, 1.0, None], ("0.5", "1"), [0, 1, -1]),
        (np.uint8([200, 3]), ("3", "200"), [1, 0]),
        (["TRUE", "False"], ("false", "true"), [1, 0]),
        ([True, None], ("true",), [0, -1]),
        ([date(2024, 1, 31)], ("2024-01-31",), [0]),
        ([None, None], (), [-1, -1]),
        ([NAN], (), [-1]),
    ],
)
def test_labels(cells, names, codes):
    labels = column(cells).labels("x")
    assert (labels.names, labels.codes.tolist()) == (names, codes)


def test_namibia_and_markers():
    table = column(["NA", "", "?", "ZA"], missing=("?",))
    assert table.labels("x", markers=False).codes.tolist() == [0, -1, -1, 1]
    assert column([1, -9, 0], missing=("-9",)).labels("x").codes.tolist() == [1, -1, 0]


@given(st.lists(st.text("aAé01.,- ", max_size=4), min_size=1))
def test_labels_match_their_keys_in_any_row_order(cells):
    labels = column(cells).labels("x")
    assert labels.names == column(cells[::-1]).labels("x").names
    keys = [label_key(name) for name in labels.names] + [""]
    expected = ["" if cell.strip().lower() in (".", ".a") else label_key(cell) for cell in cells]
    assert [keys[code] for code in labels.codes] == expected


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M+05:30"),
        *("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S -0800", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m", "%b %Y"),
    ],
)
def test_dates_agree_with_strptime(spelling):
    seconds = np.random.default_rng(2).integers(0, 2_000_000_000, 60)
    cells = [datetime.fromtimestamp(s + 0.25, UTC).strftime(spelling) for s in seconds]
    zone = next((z for z in ("GMT", "+05:30", "-0800", "Z") if spelling.endswith(z)), None)
    pattern = spelling.replace(zone, "%z") if zone else spelling
    moments = [datetime.strptime(cell.replace("GMT", "Z"), pattern) for cell in cells]
    expected = [m.astimezone(UTC).replace(tzinfo=None) if zone else m for m in moments]
    for form in (cells, [" " + cell.upper().lstrip("0") for cell in cells] * 3):
        times = column(form).times("x")
        assert times.values.tolist()[:60] == expected
        assert (times.zoned, times.date_only) == (bool(zone), ":" not in spelling)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"] * 5, "row 1.*--date-order"),
        (["13/02/2024", "14/02/2024", "02/13/2024"], "row 3.*day first"),
        (["2024-01-01"] * 5 + ["2023-02-29"], "row 6.*not a date"),
        ([20240130, 20240131, 20240231], "row 3.*not a date"),
        (["20240130", "20240231", "20240301"], "row 2.*not a date"),
        (["2024-01-01 25:00"], "not a date"),
        (["2024-01-01", "soon"], "row 2.*not a date"),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "row 2.*zone"),
    ],
)
def test_dates_refused(cells, message):
    with pytest.raises(InputError, match=message):
        column(cells).times("x")


def test_kinds_of_time():
    mixed = column(["2024-01-31", "2024-01-31 10:00", "NA"]).times("x")
    assert mixed.date_only[:2].tolist() == [True, False]
    assert np.isnat(mixed.values[2])
    periods = column(["2020", "2021"]).times("x")
    assert (periods.numeric, periods.values.tolist()) == (True, [2020, 2021])
    paris = pl.Series([datetime(2024, 1, 1, 1)]).dt.replace_time_zone("Europe/Paris")
    assert column(paris).times("x").values.tolist() == [datetime(2024, 1, 1)]
    assert parse_time("1/2/24", "--as-of", "mdy").values.tolist() == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match='--as-of "soon" is not a date'):
        parse_time("soon", "--as-of")


def test_filters_keep_row_numbers():
    table = column([0.1, 0.2, 0.3, 1.4]).filter(np.array([0, 1, 1, 1], bool))
    table = table.filter(np.array([1, 0, 1], bool))
    assert str(table.refuse("x", 1, "is bad.")) == 'the table, row 4, column "x": "1.4" is bad.'


@pytest.mark.parametrize("ending", ["", "Z"])
@pytest.mark.parametrize("unit", ["s", "us"])
def test_many_iso_stamps(ending, unit):
    moments = np.datetime64("2024-01-01", unit) + np.arange(2000) * 100_003
    cells = [f"{moment}{ending}" for moment in moments]
    times = column(cells).times("x")
    assert_array_equal(times.values, moments)
    assert times.zoned == bool(ending)
    with pytest.raises(InputError, match="row 2001"):
        column([*cells, cells[0].replace("-01-01", "-02-30")]).times("x")


def test_the_first_bad_cell_of_a_repetitive_column_is_named():
    with pytest.raises(InputError, match=r'row 301.*"b"'):
        column(["70%", None, "0,5"] * 100 + ["b", "a", "b"]).numbers("x")


@pytest.mark.parametrize("odd", ["007", "+7", "-7", " 7", "7.0", "", "NA", "99999999999"])
def test_only_text_that_an_integer_would_give_back_becomes_one(odd):
    assert as_integers(pl.Series(["0", "10", None, "7"])).to_list() == [0, 10, None, 7]
    assert as_integers(pl.Series(["0", "10", None, odd])).to_list() == ["0", "10", None, odd]


def test_runs_of_cells_in_several_chunks_keep_their_labels():
    rng = np.random.default_rng(0)
    cells = rng.choice(np.array([*"abcdefghij", None]), 2000).repeat(rng.integers(1, 9, 2000))
    parts = [pl.Series(part.tolist(), dtype=pl.String) for part in np.split(cells, [1, 1, 5001])]
    labels = to_labels(pl.concat(parts), (), None)
    assert [(*labels.names, None)[code] for code in labels.codes] == cells.tolist()
