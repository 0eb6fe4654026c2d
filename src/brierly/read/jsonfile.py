"""JSON (a list of records, or an object of lists) and JSON Lines."""

import json
from typing import Any

import numpy as np

from brierly.errors import InputError
from brierly.read.files import File
from brierly.read.frames import Frame, from_mapping
from brierly.read.header import check_header
from brierly.read.options import Reading


def read_json(file: File, reading: Reading) -> Frame:
    text = file.whole().decode(reading.encoding or "utf-8", "replace").removeprefix("\ufeff")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(file, error.lineno, error.msg) from None
        return _from_lines(file, text)
    except (ValueError, RecursionError):
        raise _invalid(file, 1, "A value is too long or too deeply nested") from None
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        tables = [value for value in lists if value and isinstance(value[0], dict)]
        if len(tables) == 1:
            document = tables[0]
        elif lists and len(lists) == len(document):
            return from_mapping(document, file.name)
        else:
            document = [document]
    if not isinstance(document, list):
        document = [document]
    return _from_records(file, document, list(range(1, len(document) + 1)))


def _from_lines(file: File, text: str) -> Frame:
    records, numbers = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                records.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise _invalid(file, number, getattr(error, "msg", "A value is too long")) from None
            numbers.append(number)
    return _from_records(file, records, numbers)


def _from_records(file: File, records: list[Any], numbers: list[int]) -> Frame:
    keys: dict[str, Any] = {}
    for record, number in zip(records, numbers, strict=True):
        if not isinstance(record, dict):
            raise InputError(
                f'{file.name}, row {number} is not a record. Write each as {{"p": 0.7, "y": 1}}.'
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
        f"{file.name}, line {line} is not valid JSON: {reason.removesuffix(' at').lower()}. "
        "Correct it, or check that the file is whole and in the encoding that --encoding names."
    )
