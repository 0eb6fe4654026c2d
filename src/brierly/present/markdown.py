"""A result's tables as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from brierly.errors import printable
from brierly.present import measures, words
from brierly.present.page import PageTable
from brierly.present.subject import subject_of
from brierly.results.base import Result

# An underscore within a word marks nothing, and a name reads better without its backslash.
_MARKUP = re.compile(r"[\\`*\[\]>|&~$@]|<(?!\d)|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def markdown_of(result: Result, name: str | None = None) -> str:
    """A tidy table; by default the main measures, set out to be read, or else the main table."""
    entries = getattr(result, "results", None) if result.verb in ("score", "compare") else None
    if entries and name in (None, "measures"):
        found = list(measures.side_by_side(result, entries))
    else:
        frame = result.table(name)
        texts = [not dtype.is_numeric() for dtype in frame.dtypes]
        rows = [list(map(_cell, row)) for row in frame.iter_rows()]
        found = [PageTable(frame.columns, rows, labels=[*texts, False].index(False))]
    parts = [_escaped(subject_of(result))]
    for table in found:
        parts += [_grid(table)] if table.header else []
        parts += [_escaped(table.note)] if table.note else []
    return "\n\n".join(parts) + "\n"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return words.count(value) if value.is_integer() else f"{value:.4g}"
    return str(value)


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text))


def _grid(table: PageTable) -> str:
    lines = [list(map(_escaped, row)) for row in (table.header, *table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def padded(row: Sequence[str]) -> str:
        cells = enumerate(zip(row, widths, strict=True))
        return line(x.ljust(w) if at < table.labels else x.rjust(w) for at, (x, w) in cells)

    rule = ("-" * (w - 1) + ("-" if at < table.labels else ":") for at, w in enumerate(widths))
    return "\n".join([padded(lines[0]), line(rule), *map(padded, lines[1:])])
