"""What the first lines of delimited text show: separator, header, decimal mark and column types."""

import csv
import io
from contextlib import suppress

import polars as pl

from brierly.cells.numbers import decimal_marks
from brierly.cells.text import LONGEST_CELL, MARKERS
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.sources.header import (
    SAMPLE_ROWS,
    Row,
    column_names,
    count_expected,
    filled,
    find_header,
    is_value,
    refuse_missing_header,
)
from brierly.sources.options import Reading
from brierly.sources.records import OpenQuote, with_regular_quotes

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}


@frozen
class Dialect:
    """`skip` counts the lines up to the header's last. `sample` holds the first rows under it."""

    separator: str
    header: tuple[str, ...]
    names: tuple[str, ...]
    skip: int
    decimal: str | None
    sample: tuple[Row, ...]
    notes: tuple[str, ...]


def split_rows(text: str, separator: str, most: int) -> tuple[list[Row], list[int]]:
    """The first records, trimmed, and the line on which each ends."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    lines = []
    # An enormous cell ends the sample; whether it matters is decided when its column is read.
    with suppress(csv.Error):
        for row in reader:
            rows.append([cell.strip() for cell in row])
            lines.append(reader.line_num)
            if len(rows) == most:
                break
    return rows, lines


def _first_rows(text: str, separator: str, most: int) -> tuple[list[Row], list[int]]:
    """R's write.table gives the column of row names no header cell. They are quoted, or count."""
    if '\\"' in text:
        with suppress(OpenQuote):
            text = with_regular_quotes(text.encode() + b"\n", ord(separator)).decode()
    rows, lines = split_rows(text, separator, most)
    body = [row for row in rows[1:] if row]
    if any(row[-1] for row in body) and all(rows[0]) and {*map(len, body)} == {len(rows[0]) + 1}:
        names = [row[0] for row in body]
        is_quoted = text.startswith('"') and f'\n"{names[0]}"{separator}' in text
        counts = separator != "," and names == [str(row + 1) for row in range(len(body))]
        if counts or (is_quoted and len(set(names)) == len(names)):
            rows[0] = ["", *rows[0]]
    return rows, lines


def settle(name: str, text: str, reading: Reading) -> Dialect:
    if "\0" in text[:8] or text.count("\0", 0, 1000) > 3:
        raise InputError(
            f"{name} is not text, or not in the expected encoding. Save it as CSV, xlsx, Parquet "
            "or JSON or, if it is text, name its encoding, as with --encoding utf-16.",
            code="not_a_table",
            option="encoding",
        )
    blank = text[: len(text) - len(text.lstrip("\r\n"))]
    above = len(blank.replace("\r\n", "\n"))
    text = text[len(blank) :]
    separator = reading.separator or _separator(text, reading)
    rows, lines = _first_rows(text, separator, SAMPLE_ROWS)
    at = find_header(rows, reading.expected)
    if at is None:
        if len(text.strip()) > LONGEST_CELL:
            raise InputError(
                f"{name} starts with a cell longer than the limit of {LONGEST_CELL:,} characters. "
                "Check that it is a table, and that its quotes are closed.",
                code="too_large",
            )
        raise InputError(
            f"{name} is empty. It needs a header, and a row for each forecast.", code="no_rows"
        )
    header, body = list(rows[at]), rows[at + 1 :]
    first_line = above + (lines[at - 1] if at else 0) + 1
    if not body and any("\n" in cell for cell in header):
        raise InputError(
            f'{name}, row {first_line}: a quote (") is never closed. Close or remove it.',
            code="open_quote",
            rows=[first_line],
        )
    if separator == " " and not header[-1]:
        header.pop()
    refuse_missing_header(name, header, body, reading.expected)
    notes = []
    if separator != ",":
        notes.append(f"Columns are separated by {_SEPARATORS.get(separator, quoted(separator))}.")
    if any(any(row) for row in rows[:at]):
        notes.append(f"The header is on row {first_line}.")
    return Dialect(
        separator,
        tuple(header),
        column_names(name, header, body, reading.every_column),
        above + lines[at],
        reading.decimal or suggested_decimal(body, separator),
        tuple(body),
        tuple(notes),
    )


def _separator(text: str, reading: Reading) -> str:
    present = [mark for mark in _SEPARATORS if mark in text]
    if len(present) < 2:
        present = [mark for mark in present if mark != " " or _fit(text, mark, reading)[0]]
        return present[0] if present else ","
    fits = {mark: _fit(text, mark, reading) for mark in present if mark != " "}
    if " " in present and not any(fit[0] for fit in fits.values()):
        spaces = _fit(text, " ", reading)
        if spaces[0]:
            return " "
    return max(fits, key=fits.__getitem__)


def _fit(text: str, separator: str, reading: Reading) -> tuple[bool, int, float, int]:
    """How well a separator splits the text: into a table at all, known names, and clean values."""
    rows, _ = _first_rows(text, separator, 60)
    at = find_header(rows, reading.expected)
    if at is None:
        return False, 0, 0, 0
    header, body = rows[at], [row for row in rows[at + 1 :] if any(row)]
    hits = count_expected(header, reading.expected)
    fitting = sum(len(row) > 1 and not any(row[len(header) :]) for row in body)
    named = hits > 0 or not any(map(is_value, header)) or (at == 0 and separator != " ")
    table = filled(header) > 1 and named and 2 * fitting >= len(body) and (at == 0 or bool(body))
    values = sum(len(cell) + 1 for row in rows[:30] for cell in row if is_value(cell))
    return table, hits if filled(header) > 1 else 0, values, filled(header)


def suggested_decimal(body: list[Row], separator: str) -> str | None:
    """What the sample suggests about cells such as 1.234, in the form that `to_numbers` takes."""
    cells = [cell for row in body for cell in row if "," in cell or "." in cell]
    marks = decimal_marks(pl.Series(cells, dtype=pl.String))
    if len(marks) == 1:
        return "?" + marks.pop()
    return "?" if separator == ";" else None


def gap_marker(dialect: Dialect, position: int, missing: tuple[str, ...]) -> str:
    """The marker that a column of numbers most likely uses for its gaps."""
    words = MARKERS | {word.lower() for word in missing if not is_value(word)}
    cells = (row[position] for row in dialect.sample if position < len(row))
    return next((cell for cell in cells if cell and cell.lower() in words), "NA")
