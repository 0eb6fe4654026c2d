"""Excel workbooks. Calamine reads the values; the sheet's XML tells what it does not."""

import io
import posixpath
import re
import zipfile
import zlib
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from brierly.cells.numbers import spelled
from brierly.cells.text import UNCALCULATED
from brierly.errors import InputError, listed, quoted
from brierly.sources.files import File
from brierly.sources.frames import Frame
from brierly.sources.header import (
    SAMPLE_ROWS,
    Row,
    column_names,
    count_expected,
    count_footer,
    find_header,
    footer_notes,
    refuse_missing_header,
)
from brierly.sources.names import name_key
from brierly.sources.options import LARGEST_WORKBOOK, MOST_CELLS, Reading

_FORMULA, _VALUE = r"<(?:\w+:)?f(?:\s[^>]*)?/?>", r"<(?:\w+:)?v>"
_FAULTS = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    pl.exceptions.PolarsError,
    LookupError,
    EOFError,
    RuntimeError,
    ValueError,
)


def read_workbook(file: File, reading: Reading) -> Frame:
    try:
        return _Workbook(file).table(reading)
    except InputError:
        raise
    except _FAULTS:
        raise InputError(
            f"{file.name} is not a whole xlsx workbook. Save it again as xlsx or CSV.",
            code="unreadable",
        ) from None


class _Sheet(NamedTuple):
    """Every row as `text`, and the first ones as `rows`, of which `header` is one's position."""

    name: str
    text: pl.DataFrame
    columns: list[int]
    special: pl.DataFrame
    rows: list[Row]
    header: int


class _Workbook:
    def __init__(self, file: File) -> None:
        self.name, content = file.name, file.whole()
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in self.archive.infolist()) > LARGEST_WORKBOOK:
            raise InputError(
                f"{self.name} unpacks to more than the limit of {LARGEST_WORKBOOK // 2**20:,} MB. "
                "Save the sheet as CSV.",
                code="too_large",
            )
        if "xl/workbook.xml" not in (members := self.archive.namelist()):
            raise InputError(
                f"{self.name} is neither an xlsx workbook nor a zip of one table: it holds "
                f"{listed(map(quoted, members), 4)}. Unpack it, or save it as xlsx or CSV.",
                code="not_a_table",
            )
        self.awaits_calculation = b'fullCalcOnLoad="1"' in self.archive.read("xl/workbook.xml")
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
            for link in self._xml("xl/_rels/workbook.xml.rels")
        }
        self.sheets, self.visible = {}, []
        for sheet in self._xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            self.sheets[sheet.attrib["name"]] = targets[link]
            if sheet.get("state", "visible") == "visible" and "chartsheet" not in targets[link]:
                self.visible.append(sheet.attrib["name"])
        self.reader = fastexcel.read_excel(content)

    def _xml(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.archive.read(member))

    def table(self, reading: Reading) -> Frame:
        found = []
        for sheet in self._candidates(reading.sheet):
            special = self._special_cells(sheet)
            text, columns = self._load(sheet, "string", special)
            rows = _rows(text.head(SAMPLE_ROWS))
            if (at := find_header(rows, reading.expected)) is not None:
                found.append(_Sheet(sheet, text, columns, special, rows, at))
        if not found:
            raise InputError(
                f"{self.name} is empty. It needs a header, and a row for each forecast.",
                code="no_rows",
            )
        hits = [count_expected(one.rows[one.header], reading.expected) for one in found]
        best = [one for one, count in zip(found, hits, strict=True) if count == max(hits)]
        if len(best) > 1:
            raise InputError(
                f"{self.name} has several sheets that could hold the forecasts: "
                f"{listed(quoted(one.name) for one in best)}. Choose one with --sheet.",
                code="ambiguous",
                option="sheet",
            )
        return self._frame(best[0], reading.expected)

    def _candidates(self, wanted: str | None) -> list[str]:
        if wanted is None:
            return self.visible
        names = list(self.sheets)
        matches = [name for name in names if name_key(name) == name_key(wanted)]
        matches += [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not matches:
            raise InputError(
                f"--sheet: {self.name} has no sheet {quoted(wanted)}. "
                f"Its sheets are {listed(map(quoted, names), 20)}.",
                code="no_such_name",
                option="sheet",
            )
        return matches[:1]

    def _load(
        self, sheet: str, dtype: Any, special: pl.DataFrame
    ) -> tuple[pl.DataFrame, list[int]]:
        """Every row from the sheet's first, and each column's position in the sheet."""
        loaded = self.reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        columns = [column.absolute_index for column in loaded.selected_columns]
        frame = pl.DataFrame(loaded) if columns else pl.DataFrame()
        for (column,), cells in special.filter("uncalculated").group_by("column"):
            if column in columns:
                rows = cells["row"].filter(cells["row"] <= frame.height) - 1
                frame[rows, frame.columns[columns.index(column)]] = UNCALCULATED
        return frame, columns

    def _frame(self, chosen: _Sheet, expected: tuple[str, ...]) -> Frame:
        sheet, text, columns, special, rows, at = chosen
        refuse_missing_header(self.name, rows[at], rows[at + 1 :], expected)
        body = text.slice(at + 1)
        last = _rows(body.tail(50))
        numbers = range(text.height - len(last) + 1, text.height + 1)
        footer = count_footer(
            self.name,
            last,
            numbers,
            text.width,
            lambda word: sum(int((c == word).sum()) for c in body),
        )
        keep = body.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        kept = keep.head(body.height - footer).arg_true().to_numpy().astype(np.int64) + at + 1
        text, floats = text[kept], self._load(sheet, "float", special.clear())[0][kept]
        # Each column's last cell in sorted order is empty only if all are.
        fullest = [str(cells.str.strip_chars().max() or "") for cells in text]
        names = column_names(self.name, rows[at], [fullest])
        notes = [f"Read sheet {quoted(sheet)}."] if len(self.sheets) > 1 else []
        if any(any(row) for row in rows[:at]):
            notes.append(f"The header is on row {at + 1}.")
        fractions = {}
        for name, column in zip(names, columns, strict=True):
            if len(marked := special.filter("percent", column=column)["row"]):
                fractions[name] = np.isin(kept + 1, marked.to_numpy())
        return Frame(
            self.name,
            names,
            [partial(_cells, *pair) for pair in zip(text, floats, strict=True)],
            len(kept),
            numbers=kept + 1,
            fractions=fractions,
            notes=(*notes, *footer_notes(last, numbers, footer)),
        )

    def _special_cells(self, sheet: str) -> pl.DataFrame:
        """The places of percentages and uncalculated formulas, once the sheet's size is checked."""
        xml = pl.Series([self.archive.read(self.sheets[sheet]).decode(errors="replace")])
        has_formulas = xml.str.contains(_FORMULA).any()
        inside = rf"(?:\s*{_FORMULA}(?:[^<]*</[\w:]+>)?\s*(?:{_VALUE}[^<]*)?)?"
        tag = r"<(?:\w+:)?c\s[^>]*[^/>]>" + (inside if has_formulas else "")
        tags = xml.str.extract_all(tag).explode().drop_nulls()
        place = tags.str.extract(r"""\sr=["']([A-Za-z]+[0-9]+)""").str.to_uppercase()
        letters = place.str.strip_chars_end("0123456789")
        positions = {word: _column_position(word) for word in letters.drop_nulls().unique()}
        cells = pl.DataFrame(
            {
                "row": place.str.strip_prefix(letters).cast(pl.Int64),
                "column": letters.replace_strict(positions, default=None, return_dtype=pl.Int64),
            }
        )
        height, last_column = cells.max().fill_null(0).row(0)
        if height * (last_column + 1) > MOST_CELLS:
            raise InputError(
                f"{self.name}, sheet {quoted(sheet)} spans more than the limit of "
                f"{MOST_CELLS:,} cells. Delete stray cells, or save the table as CSV.",
                code="too_large",
            )
        percent = uncalculated = pl.repeat(False, len(tags), eager=True)
        if styles := self._percent_styles():
            style = tags.str.extract(r"""\ss=["']([0-9]+)""").fill_null("0")
            percent = style.is_in(styles) & ~tags.str.contains(r"""\st=["'](s|inlineStr)""")
        if has_formulas:
            # Programs that cannot calculate store no value, or 0 all down a column, for Excel.
            formula, stored = tags.str.contains(_FORMULA), tags.str.extract(f"{_VALUE}(.+)")
            uncalculated = formula & stored.is_null() & ~tags.str.contains(r"""\st=["']str""")
            if self.awaits_calculation:
                calculated = cells["column"].filter(stored != "0")
                uncalculated |= formula & ~cells["column"].is_in(calculated.implode())
        cells = cells.with_columns(percent=percent, uncalculated=uncalculated)
        return cells.filter(percent | uncalculated).drop_nulls()

    def _percent_styles(self) -> list[str]:
        if "xl/styles.xml" not in self.archive.namelist():
            return []
        styles = self._xml("xl/styles.xml")
        # Formats 9 and 10 are built in. A quoted or escaped sign is only a label.
        formats = {"9", "10"} | {
            custom.get("numFmtId")
            for custom in styles.iterfind("{*}numFmts/{*}numFmt")
            if "%" in re.sub(r'"[^"]*"|\\.', "", custom.get("formatCode", ""))
        }
        used = styles.iterfind("{*}cellXfs/{*}xf")
        return [
            str(number) for number, style in enumerate(used) if style.get("numFmtId") in formats
        ]


def _column_position(letters: str) -> int:
    position = 0
    for letter in letters[:6]:
        position = position * 26 + ord(letter) - ord("A") + 1
    return position - 1


def _rows(text: pl.DataFrame) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in text.rows()]


def _cells(text: pl.Series, floats: pl.Series) -> pl.Series:
    """One column. Calamine rounds a number that it gives as text, so numbers come from `floats`."""
    shown = text.cast(pl.Float64, strict=False)
    # Text such as "007", or a long id, is not how Calamine would spell a number.
    number = text.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,8}[1-9])?$")
    number = (number & floats.is_not_null() & shown.is_not_null()).fill_null(False)
    if number.sum() == text.count():
        return floats
    exact = spelled(floats).zip_with(number, text)
    # A date cell is stored as its midnight.
    midnight = exact.str.ends_with(" 00:00:00")
    timed = exact.str.contains(r"[0-9]:[0-9]{2}") & ~midnight
    return exact if timed.any() else exact.str.strip_suffix(" 00:00:00")
