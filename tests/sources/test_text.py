import csv
import gzip
import io
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brierly.errors import InputError
from brierly.sources import Reading, Upload, open_source
from brierly.sources.records import is_overlong


def opened(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return open_source(Upload("in.csv", content), Reading(**options))


def rows_of(table):
    return table.row_numbers(np.arange(table.height)).tolist()


SAME_TABLE = {
    "clean": ("p,y\n0.7,1\n0.25,0\n", [2, 3]),
    "no last line end": ("p,y\n0.7,1\n0.25,0", [2, 3]),
    "semicolons": ("p;y\n0,7;1\n0,25;0\n", [2, 3]),
    "separator line": ("sep=;\np;y\n0,7;1\n0,25;0\n", [3, 4]),
    "tabs": ("p\ty\n0,7\t1\n0,25\t0\n", [2, 3]),
    "bars": ("p|y\n0.7|1\n0.25|0\n", [2, 3]),
    "lined up": ("  p     y \n  0.7   1\n  0.25  0  \n", [2, 3]),
    "spaces and commas": ("p y\n0,7 1\n0,25 0\n", [2, 3]),
    "quoted commas": ('p,y\n"0,7",1\n"0,25",0\n', [2, 3]),
    "percent": ("p,y\n70%,1\n25 %,0\n", [2, 3]),
    "mark": ('\ufeff"p",y\r\n0.7,1\r\n0.25,0\r\n', [2, 3]),
    "returns": ("p,y\r0.7,1\r0.25,0\r", [2, 3]),
    "mixed ends": ("p,y\r\n0.7,1\r0.25,0\n", [2, 3]),
    "title": ("Rain, by day\nMade: 2024-01-01\n\np,y\n0.7,1\n0.25,0\n", [5, 6]),
    "title with commas": ("Rain, by day\np;y\n0,7;1\n0,25;0\n", [3, 4]),
    "details": ("Source,Office\nMade,2024-01-01\n\np,y\n0.7,1\n0.25,0\n", [5, 6]),
    "title with a quote": ('Over 1" of rain\np,y\n0.7,1\n0.25,0\n', [3, 4]),
    "empty rows": ('\n\np,y\n\n0.7,1\n,\n  \n"",""\n0.25,0\n\n\n', [5, 9]),
    "empty columns": (",p,,y,,\n,0.7,,1,,\n,0.25,,0,,\n", [2, 3]),
    "uneven": ("p,y,note\n0.7,1\n0.25,0,,,,\n", [2, 3]),
    "padded": (" P , Y \n 0.7 , 1 \n\t0.25\u00a0, 0\n", [2, 3]),
    "padded quotes": ('"n", "p", "y"\n "a,b" , "0.7", "1"\n"c", "0.25" , "0" \n', [2, 3]),
    "quoted breaks": ('n,p,y\n"a\n\nb",0.7,1\n"say ""hi""",0.25,0\n', [2, 5]),
    "stray quotes": ('n,p,y\n5" rain,0.7,1\n"big" 6" rain,0.25,0\n', [2, 3]),
    "stray byte": (b"n,p,y\n\xe9,0.7,1\nb,0.25,0\n", [2, 3]),
    "starts like zlib": ("n,p,y\nx^2,0.7,1\nb,0.25,0\n", [2, 3]),
    "footer": ("p,y\n0.7,1\n0.25,0\n\nSource: our own records\n", [2, 3]),
    "close footer": ("p,y\n0.7,1\n0.25,0\nEnd of report\n", [2, 3]),
    "fenced": ("```csv\np,y\n0.7,1\n0.25,0\n```\n", [3, 4]),
    "row names": (",p,y\n0,0.7,1\n1,0.25,0\n", [2, 3]),
    "repeated unused name": ("n,n,p,y\na,b,0.7,1\na,b,0.25,0\n", [2, 3]),
    "gzip": (gzip.compress(b"p,y\n0.7,1\n0.25,0\n"), [2, 3]),
}


@pytest.mark.parametrize("form", SAME_TABLE)
@pytest.mark.parametrize("hinted", [False, True])
def test_untidy_forms_give_the_clean_result(form, hinted):
    content, rows = SAME_TABLE[form]
    source = opened(content, expected=("p", "y") if hinted else ())
    p, y = source.column("p", "--prob"), source.column("y", "--outcome")
    table = source.read([p, y], [p, y] if hinted else [])
    assert table.numbers(p).tolist() == [0.7, 0.25]
    assert table.labels(y).names == ("0", "1")
    assert table.labels(y).codes.tolist() == [1, 0]
    assert rows_of(table) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("p,y\n0.5,1\n0,1,1\n", "row 3 has 3 cells, but the header has 2"),
        ("p,y,n\n0.5,1\n0.5\n0.5,1,,,x\n", 'row 4 has 5 cells.*"x"'),
        ("p,y,\n0.5,1,\n0,1,1,\n", "row 3 has 4 cells"),
        ('p,y,n\n0.5,1,a\n0.5,1,"b\n0.5,0,c\n', "row 3: a cell opens with a quote"),
        ('p,y,n\n0.5,1,"a\n0.5,1,"b"\n', "row 2: a cell opens with a quote"),
        ('p,"y\n0.5,1\n', "row 1: a quote"),
        ("p,y\n0.5,1\np,y\n0.5,0\n", "row 3 repeats the header"),
        ("p,y\n0.5,1\n\np,y\n0.5,0\n", "row 4 repeats the header"),
        ("n,p,y\na,0.5,1\nb,0.5,0\nTotal,0.5,1\n", "row 4.*totals row"),
        ("p,y\n0.5,1\nmaybe,0\n", 'row 3, column "p": "maybe" is not a number.*--missing'),
        (b"p,y\n0.5\xa0,1\n", "row 2.*--encoding"),
        ("p,y\n0.5,1\n".encode("utf-16"), "--encoding"),
        ("p,p\n0.5,1\n", "more than one column"),
        ("p,y\n" + "0.5,1\n" * 200 + "0.", "row 202.*cut short"),
        (gzip.compress(b"p,y\n" + b"0.5,1\n" * 99)[:-9], "cut short"),
        ("p" + ",x" * 20_000 + "\n1,2\n", "limit of 20,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=message):
        opened(content).read(["p"], ["p"]).numbers("p")


def test_a_row_that_is_empty_only_where_read_is_a_row():
    table = opened("p,y,n\n0.5,1,a\n,,b\nNA,NA,\n,,\n").read(["p", "y"], ["p", "y"])
    assert rows_of(table) == [2, 3, 4]
    assert table.blank("p").tolist() == [False, True, True]


def test_encoding_and_standard_input(monkeypatch):
    text = "who;p\nZoë;0,5\n"
    for encoding in ("utf-16", "cp1252"):
        table = opened(text.encode(encoding), encoding=encoding).read(["who"])
        assert table.labels("who").names == ("Zoë",)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert open_source("-").read(["p"]).place(0) == "standard input, row 2"


def test_a_late_untidy_cell_does_not_change_earlier_ones(monkeypatch):
    monkeypatch.setattr("brierly.sources.text.BLOCK_BYTES", 5000)
    table = opened("p;y\n0,5;1\n" + "1,234;1\n" * 3000 + "70%;0\n").read(["p"], ["p"])
    assert table.numbers("p").tolist() == [0.5] + [1.234] * 3000 + [0.7]


def test_gzip_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("brierly.sources.files.LARGEST_PACKED_UPLOAD", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        opened(gzip.compress(b"p,y\n" + b"0.5,1\n" * 5000)).read(["p"])


@given(
    notes=st.lists(st.text('ab ,;"\n', max_size=6), min_size=1, max_size=30),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n"]),
    size=st.integers(1, 12),
)
def test_parts_hold_what_the_csv_module_wrote(tmp_path_factory, notes, separator, end, size):
    out, lines = io.StringIO(), []
    writer = csv.writer(out, delimiter=separator, lineterminator=end)
    writer.writerow(["note", "n"])
    for number, note in enumerate(notes):
        lines.append(out.getvalue().count("\n") + 1)
        writer.writerow([note, number])
        out.write(end * (number % 5 == 3))
    path = tmp_path_factory.mktemp("parts") / "in.csv"
    path.write_bytes(out.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("brierly.sources.text._TAIL_BYTES", 1)
        source = open_source(path)
        parts = [pickle.loads(pickle.dumps(part)) for part in source.parts(size)]
    for readers in ([source], parts):
        tables = [reader.read(["note", "n"], ["n"]) for reader in readers]
        assert [cell or "" for table in tables for cell in table.frame["note"]] == notes
        assert [row for table in tables for row in rows_of(table)] == lines


@given(st.lists(st.sampled_from([*'py01.,;%" \t\n\r-/:{}[', "NA", "p,y\n", "\ufeff", "\0", "é"])))
def test_any_text_gives_a_result_or_a_refusal(pieces):
    try:
        source = opened("".join(pieces))
        table = source.read(source.columns, source.columns[:1])
    except InputError as error:
        assert "in.csv" in str(error)
        return
    assert rows_of(table) == sorted(set(rows_of(table)))
    for column in source.columns:
        for kind in (table.numbers, table.labels, table.times, table.blank):
            try:
                kind(column)
            except InputError as error:
                assert "row" in str(error)


def test_real_files_agree_with_the_csv_module(data):
    for path in sorted(data.glob("*.csv")):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            header, *rows = [row for row in csv.reader(stream) if any(row)]
        source = open_source(path)
        assert source.columns == tuple(filter(None, header))
        cells = source.read([header[1]]).frame[header[1]].to_list()
        assert cells == [row[1] or None for row in rows]


@pytest.mark.parametrize("unused", [0, 6])
@pytest.mark.parametrize("extra", [",1", ",,x", ',"x"', ",,,,,1"])
@pytest.mark.parametrize("row", [2, 500, 60_001])
def test_a_long_row_is_found_anywhere(unused, extra, row):
    lines = ["p,y" + ",n" * unused] + ["0.5,1" + ",a" * unused] * 60_000
    lines[row - 1] += extra
    with pytest.raises(InputError, match=f"row {row} has"):
        opened("\n".join(lines)).read(["p", "y"], ["p", "y"])


def test_the_longest_record_is_found_whatever_its_quotes_hold():
    rng = np.random.default_rng(0)
    cells = ["", "1", "word" * 20, '"a,b"', '"a\nb,"', '""', '"' + ',\n""' * 40 + '"']
    for _ in range(200):
        widths = rng.integers(1, rng.choice([5, 400]), rng.integers(1, 9))
        kinds = cells[: rng.choice([3, len(cells)])]
        block = "".join(",".join(rng.choice(kinds, width)) + "\n" for width in widths).encode()
        assert is_overlong(block, ord(","), widths.max() - 1)
        assert not is_overlong(block, ord(","), widths.max())
