import csv
import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brierly.errors import InputError
from brierly.export import read_csv, write_csv
from brierly.journal import Journal


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_round_trip(filled, tmp_path, kind):
    file, copy = tmp_path / "export", Journal(tmp_path / "copy.db")
    for added in (8, 1):
        if kind == "csv":
            filled.export(file)
        else:
            file.write_text(json.dumps(filled.to_dict(), indent=2))
        assert copy.restore(file).added == added
        assert copy.restore(file).added == 0
        assert copy.verify() == filled.verify()
        assert copy.to_dict() == filled.to_dict()
        filled.update("match", "H=1,D=0,A=0")
    assert filled.restore(file).added == 0


def test_an_empty_journal_round_trips(journal, tmp_path):
    journal.path.touch()
    assert journal.export(tmp_path / "export.csv") == 0
    assert Journal(tmp_path / "copy.db").restore(tmp_path / "export.csv").head == "0" * 64


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace(b'"0.7"', b'"0.1"'),
        lambda text: text[: text.rindex(b"\n", 0, -1) + 1],
        lambda text: text[:-30],
        lambda text: text.replace(b'"prob"', b'"p"'),
    ],
)
def test_a_changed_export_is_refused(filled, tmp_path, spoil):
    file, copy = tmp_path / "export.csv", Journal(tmp_path / "copy.db")
    filled.export(file)
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match="has changed since"):
        copy.restore(file)
    assert not copy.path.exists()


def test_nothing_is_overwritten_or_merged(filled, refused, tmp_path, write):
    refused("not an earlier export", filled.export, filled.path)
    refused("not an earlier export", filled.export, write("p,y / 0.5,1"))
    refused("not a journal's export", filled.restore, write("p,y / 0.5,1"))
    refused("Cannot write", filled.export, tmp_path / "absent" / "export.csv")
    other = Journal(tmp_path / "other.db")
    other.add("Q?", 0.5)
    other.export(tmp_path / "other.csv")
    refused("different histories", filled.restore, tmp_path / "other.csv")


def test_text_cannot_run_as_a_formula():
    cells = ["=1+1", "+1+A1", "-1+A1", "@SUM(A1)", "\t=1", "  =1", "\uff1d1", "'a"]
    frame = pl.DataFrame({"=name": cells, "n": -1.5})
    frame = frame.with_columns(c=pl.nth(0).cast(pl.Categorical), e=pl.nth(0).cast(pl.Enum(cells)))
    write_csv(frame, out := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(out.getvalue().decode()))
    assert header == ["'=name", "n", "c", "e"]
    assert rows == [["'" + cell, "-1.5", "'" + cell, "'" + cell] for cell in cells]


def test_a_signed_number_is_no_formula():
    write_csv(pl.DataFrame({"text": ["+1", "-1.5"]}), out := io.BytesIO())
    assert out.getvalue().decode().split() == ['"text"', '"+1"', '"-1.5"']


@given(st.lists(st.none() | st.text("='\"-,;\r\n\t aé#"), min_size=1))
def test_escaping_loses_nothing(tmp_path_factory, cells):
    file = tmp_path_factory.getbasetemp() / "cells.csv"
    with file.open("wb") as stream:
        write_csv(pl.DataFrame({"n": 1, "text": pl.Series(cells, dtype=pl.String)}), stream)
    assert read_csv(file)["text"].to_list() == cells


def test_a_backup_is_not_lost_to_a_journal_that_lacks_its_entries(filled, refused, tmp_path):
    backup, older, new = tmp_path / "backup.csv", *(Journal(tmp_path / name) for name in "ab")
    filled.export(backup)
    older.restore(backup)
    new.add("Q?", 0.5)
    filled.add("Later?", 0.5)
    filled.export(backup)
    kept = backup.read_bytes()
    for journal in (older, new):
        refused("not an earlier export of this journal", journal.export, backup)
    assert backup.read_bytes() == kept


def test_an_export_that_was_saved_again_says_so(filled, refused, tmp_path):
    filled.export(file := tmp_path / "backup.csv")
    pl.read_csv(file, infer_schema=False).write_csv(file)
    refused("saved again", filled.import_table, file)
