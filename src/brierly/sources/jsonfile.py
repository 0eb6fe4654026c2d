"""JSON (a list of records, or an object of lists) and JSON Lines."""

import io
import json
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError, quoted
from brierly.sources.files import File
from brierly.sources.frames import Frame, from_mapping, from_polars
from brierly.sources.header import check_header
from brierly.sources.options import Reading
from brierly.sources.records import NEWLINE, count, view

_LARGE = 2**18
_TYPES = {str: pl.String, bool: pl.Boolean, int: pl.Float64, float: pl.Float64}


def read_json(file: File, reading: Reading) -> Frame:
    content = file.whole()
    if len(content) > _LARGE and reading.encoding is None and (frame := _flat(file, content)):
        return frame
    text = content.decode(reading.encoding or "utf-8", "replace").removeprefix("\ufeff")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            found = quoted(text[error.pos : error.pos + 99].partition("\n")[0], 20)
            reason = f"{error.msg.removesuffix(' at').lower()} at {found}"
            raise _invalid(file, error.lineno, reason) from None
        return _from_lines(file, text)
    except (ValueError, RecursionError):
        raise _invalid(file, 1, "a value is too long or too deeply nested") from None
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        tables = [value for value in lists if value and isinstance(value[0], dict)]
        if len(tables) == 1:
            document = tables[0]
        elif lists and len(lists) == len(document):
            return from_mapping(document, file.name)
        elif document and all(isinstance(value, dict) for value in document.values()):
            raise InputError(
                f"{file.name} is an object of objects, which could be rows or columns. Write a "
                'list of records, as pandas does with to_json(orient="records").',
                code="ambiguous",
            )
        else:
            document = [document]
    if not isinstance(document, list):
        document = [document]
    return _from_records(file, document, list(range(1, len(document) + 1)))


def _flat(file: File, content: bytes) -> Frame | None:
    """Flat records like the first hundred are parsed by Polars, if it provably loses no value."""
    data = view(content)
    opens, closes = np.flatnonzero(data == ord("{")), np.flatnonzero(data == ord("}"))
    is_list = content[:100].lstrip().startswith(b"[")
    if len(opens) != len(closes) or not len(opens) or count(content, ord("[")) != is_list:
        return None
    if (opens > closes).any() or (opens[1:] < closes[:-1]).any():
        return None
    if not is_list and count(content, NEWLINE) + (not content.endswith(b"\n")) != len(opens):
        return None
    try:
        sample = [json.loads(content[a : b + 1]) for a, b in zip(opens[:100], closes, strict=False)]
        schema = {key: pl.String for record in sample for key in record} | {
            key: _TYPES[type(value)]
            for record in sample
            for key, value in record.items()
            if value is not None
        }
        if not 0 < len(schema) * len(opens) < len(content):
            return None
        frame = (pl.read_json if is_list else pl.read_ndjson)(io.BytesIO(content), schema=schema)
    except (ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    values = sum(column.count() for column in frame) + content.count(b"null")
    long_ids = any((c.abs() >= 2.0**53).any() for c in frame if c.dtype == pl.Float64)
    if frame.height != len(opens) or values != content.count(b'":') or long_ids:
        return None
    return from_polars(frame, file.name)


def _from_lines(file: File, text: str) -> Frame:
    records, numbers = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                records.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise _invalid(file, number, getattr(error, "msg", "a value is too long")) from None
            numbers.append(number)
    return _from_records(file, records, numbers)


def _from_records(file: File, records: list[Any], numbers: list[int]) -> Frame:
    keys: dict[str, Any] = {}
    for record, number in zip(records, numbers, strict=True):
        if not isinstance(record, dict):
            raise InputError(
                f'{file.name}, row {number} is not a record. Write each as {{"p": 0.7, "y": 1}}.',
                code="not_a_table",
                rows=[number],
            )
        keys |= record
    check_header(file.name, list(keys))
    frame = from_mapping({key: _Column(records, key) for key in keys}, file.name)
    frame.numbers = np.array(numbers, np.int64)
    return frame


class _Column:
    """One key's values, gathered only if they are used."""

    def __init__(self, records: list[Any], key: str) -> None:
        self.records, self.key = records, key

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Any:
        return (record.get(self.key) for record in self.records)


def _invalid(file: File, line: int, reason: str) -> InputError:
    return InputError(
        f"{file.name}, line {line} is not valid JSON: {reason}. "
        "Correct it, or check that the file is whole and in the encoding that --encoding names.",
        code="damaged",
        rows=[line],
    )
