"""What the user says about how to read, and the limits on what is read."""

import re

from brierly.errors import InputError, quoted
from brierly.frozen import frozen

MOST_COLUMNS = 20_000
LONGEST_ROW = 16 * 2**20
LONGEST_EXPRESSION = 2_000
LARGEST_WORKBOOK = 2**30
MOST_CELLS = 50_000_000
LARGEST_PACKED = 2_200_000_000
LARGEST_PACKED_UPLOAD = 200_000_000  # What the web app takes unpacked, by default.

DATABASE_URL = re.compile(r"(?i)(?!(https?|s?ftp|s3|gs|az|abfss?|file|hf)://)[a-z][\w+]+://")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@frozen
class Reading:
    """How to read a source. A plain file needs none of it.

    `missing` holds further markers for an empty cell, and `real` numbers that only look like
    such markers. `expected` holds header names that are
    likely to be there, which helps to find the header under a title. `every_column` keeps one
    with no header even if its first rows are empty. `ids` are the columns whose labels are never
    shown, by their `name_key`.
    """

    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    real: tuple[float, ...] = ()
    void_or_competing: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()
    every_column: bool = False
    ids: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(
                f'--decimal is "." or ",", not {quoted(self.decimal)}.',
                code="bad_option",
                option="decimal",
            )
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(
                f"--date-order is dmy or mdy, not {quoted(self.date_order)}.",
                code="bad_option",
                option="date_order",
            )
        if self.separator is not None:
            mark = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n':
                raise InputError(
                    '--separator is one mark such as ";", or the word tab or space, '
                    f"not {quoted(self.separator)}.",
                    code="bad_option",
                    option="separator",
                )
            object.__setattr__(self, "separator", mark)
        if self.encoding is not None:
            try:
                b"text".decode(self.encoding, "replace")
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {quoted(self.encoding)} is not a known encoding. "
                    "Common ones are utf-8, cp1252 and utf-16.",
                    code="bad_option",
                    option="encoding",
                ) from None
