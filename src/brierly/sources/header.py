"""Finding the header under a title, and what stands under a table, in text and workbooks alike."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from brierly.cells.text import LONGEST_CELL, MARKERS
from brierly.errors import InputError, quoted
from brierly.sources.names import name_key
from brierly.sources.options import MOST_COLUMNS

Row = Sequence[str]

SAMPLE_ROWS = 200
_VALUE = re.compile(r"[-+]?[.,]?[0-9][-+0-9.,:/ eETZ]*%?")
_REMARK = re.compile(r" |^\W{3}")
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|average|mean|overall):?")


def is_value(cell: str) -> bool:
    """Whether a trimmed cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def filled(row: Row) -> int:
    return len(row) - row.count("")


def is_wordy(row: Row) -> bool:
    return not any(cell and (is_value(cell) or cell.lower() in MARKERS) for cell in row)


def _names(row: Row) -> set[str]:
    return {name_key(cell) for cell in row if cell}


def count_expected(row: Row, expected: Iterable[str]) -> int:
    return len(_names(row) & {name_key(name) for name in expected})


def find_header(rows: Sequence[Row], expected: Sequence[str]) -> int | None:
    """The position of the header among the first rows, whose cells are trimmed."""
    used = [position for position, row in enumerate(rows) if any(row)]
    if not used:
        return None
    widths = Counter(filled(rows[position]) for position in used[len(used) // 2 :])
    usual = max(widths, key=lambda width: (widths[width], width))
    keys = {name_key(name) for name in expected}
    best, best_score = used[0], (0, 0, 0)
    data_rows = 0
    for position in used[:100]:
        row = rows[position]
        # A repeated header must not turn the rows above it into a title.
        if position > best and best_score[1] and _names(row) == _names(rows[best]):
            break
        # A column of row names, or of notes, often has no header.
        wide = filled(row) >= max(min(usual, 2), usual - 1)
        wordy = is_wordy(row)
        hits = len(keys & _names(row))
        hits = hits if hits > 1 or (wide and wordy) else 0
        below = rows[position + 1] if position + 1 < len(rows) else ()
        heads_data = wide and wordy and data_rows < 3 and any(below) and not is_wordy(below)
        set_off = position > used[0] and not any(rows[position - 1])
        score = (hits, wide + (wide and wordy and data_rows < 3), heads_data * (1 + set_off))
        # Words in a row under a header of numbers, or of words, are more likely data than header.
        follows = (
            position == best + 1 and best_score[1] and filled(rows[best]) >= max(filled(row), 3)
        )
        settled = follows or (best_score[0] > 1 and best_score[1] > 1)
        if score > best_score and not (settled and hits <= best_score[0]):
            best, best_score = position, score
        data_rows += wide and not wordy
        if data_rows > 20:
            break
    return best


def refuse_missing_header(
    source: str, first: Row, body: Sequence[Row], expected: Sequence[str]
) -> None:
    """A first row is data if it has numbers wherever the others do, and no name that is expected.

    Rising numbers may name levels or members, unless a word beside them comes again below.
    """
    below = [[row[at] for row in body if at < len(row) and row[at]] for at in range(len(first))]
    pairs = [(cell, cells) for cell, cells in zip(first, below, strict=True) if cells]
    numeric = [cell for cell, cells in pairs if 2 * sum(map(is_value, cells)) > len(cells)]
    words = [(cell, cells) for cell, cells in pairs if not is_value(cell)]
    if not numeric or not all(map(is_value, numeric)):
        return
    rising = len(numeric) > 1 and numeric == sorted(
        set(numeric), key=lambda n: (len(n) * n.isdigit(), n)
    )
    is_named = rising or count_expected([cell for cell, _ in words], expected)
    if not is_named or any(cell in cells for cell, cells in words):
        raise InputError(
            f"{source} seems to have no header: its first row, with {quoted(numeric[0])}, is like "
            "the others. Add a first row that names the columns, such as: probability,outcome",
            code="no_header",
        )


def column_names(
    source: str, header: Row, body: Sequence[Row], every: bool = False
) -> tuple[str, ...]:
    """A name for each position: "column 3" if it has values but no header, "" if neither."""
    check_header(source, header)
    return tuple(
        name
        or (f"column {at + 1}" if every or any(at < len(row) and row[at] for row in body) else "")
        for at, name in enumerate(header)
    )


def check_header(source: str, header: Row) -> None:
    if len(header) > MOST_COLUMNS:
        raise InputError(
            f"{source} has {len(header):,} columns, more than the limit of {MOST_COLUMNS:,}. "
            "Keep only those that you need.",
            code="too_large",
        )
    if any(len(name) > LONGEST_CELL for name in header):
        raise InputError(
            f"{source} has a header longer than the limit of {LONGEST_CELL:,} characters. "
            "Check that it is a table.",
            code="too_large",
        )


def count_footer(
    source: str,
    last: Sequence[Row],
    numbers: Sequence[int],
    width: int,
    occurrences: Callable[[str], float],
) -> int:
    """How many of a table's last rows are remarks. A totals row is refused.

    A remark is one cell of words or dashes, below an empty row or a column of numbers or dates.
    """
    footer = 0
    for position in reversed(range(len(last))):
        row = last[position]
        if not any(row):
            footer = len(last) - position
        elif width < 2 or filled(row) > 1 or not row[0] or not is_wordy(row):
            remarks = last[position + 1 : len(last) - footer]
            if row[0] and is_value(row[0]) and all(_REMARK.search(one[0]) for one in remarks):
                footer = len(last) - position - 1
            break
    body = [at for at in range(len(last) - footer) if any(last[at])]
    if len(body) > 1:
        final = last[body[-1]]
        word = next(filter(None, final))
        if _TOTAL.fullmatch(word) and occurrences(word) == 1:
            raise InputError(
                f"{source}, row {numbers[body[-1]]}: {quoted(word)} marks a totals row, "
                "which would be counted as data. Remove that row or, if it is data, move it up.",
                code="totals_row",
                rows=[numbers[body[-1]]],
            )
    return footer


def footer_notes(last: Sequence[Row], numbers: Sequence[int], footer: int) -> tuple[str, ...]:
    remarks = [numbers[at] for at in range(len(last) - footer, len(last)) if any(last[at])]
    return (f"The text under the table, from row {remarks[0]}, is not data.",) if remarks else ()
