"""One block of delimited text becomes rows, with every row accounted for."""

from collections.abc import Collection, Sequence
from dataclasses import field
from functools import cached_property

import numpy as np
import polars as pl

from brierly.cells.text import Integers, Mask
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.sources import records
from brierly.sources.dialect import Dialect, gap_marker, split_rows
from brierly.sources.files import File
from brierly.sources.header import Row, count_footer, filled, footer_notes, is_value
from brierly.sources.options import MOST_COLUMNS
from brierly.sources.rows import Chunk, Run
from brierly.stats.blocks import side_by_side

_LAST_ROWS = 50
_MOST_SUSPECTS = 200  # Where more cells of a block have line breaks, they are meant.
_PACKED = (b"\x1f\x8b", b"x\x01", b"x^", b"x\x9c", b"x\xda", b"(\xb5")


class NotPlainNumbers(Exception):
    """These columns need the cell rules, so they must be read as text."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns


def regular(raw: bytes, separator: str | None) -> bytes:
    """The same lines, in the form that Polars parses. With no separator, only their ends."""
    block = records.with_newlines(raw)
    if separator is not None:
        block = records.with_regular_quotes(block, ord(separator))
    return records.with_single_spaces(block) if separator == " " else block


@frozen
class Block:
    """Bytes `start` to `stop` of a file: `lines` lines from `line` on, in `content` if loaded.

    `unfinished` marks a last line without a line end, in a file that a program wrote.
    """

    file: File
    dialect: Dialect
    missing: tuple[str, ...]
    start: int
    stop: int
    line: int
    lines: int
    content: bytes | None = field(repr=False)
    last: bool
    unfinished: bool

    @property
    def rows(self) -> int:
        return self.lines

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        content = self.content
        if content is None:
            with self.file.stored() as stream:
                stream.seek(self.start)
                raw = stream.read(self.stop - self.start)
            try:
                content = regular(raw, self.dialect.separator)
            except records.OpenQuote:
                content = b""
            if len(raw) < self.stop - self.start or records.count(content, 10) != self.lines:
                raise InputError(
                    f"{self.file.name} changed while it was being read. Run it again.",
                    code="source_changed",
                )
        return _Parser(self, content).read(columns, numeric)


class _Parser:
    def __init__(self, block: Block, content: bytes) -> None:
        self.block, self.content, self.dialect = block, content, block.dialect
        self.name, self.width = block.file.name, len(block.dialect.names)
        self.separator = ord(block.dialect.separator)
        self.named_width = max(at for at, name in enumerate(block.dialect.header, 1) if name)

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        ending, notes = self._ending() if self.block.last else (0, ())
        # With no column asked for, one is still needed to count the rows.
        positions = {name: self.dialect.names.index(name) for name in columns} or {"": 0}
        floats = {name: at for name, at in positions.items() if name in numeric}
        if ending:
            self.content = self.content[: self.bounds[-1 - ending]] or b"\n"
            del self.bounds
        has_points = self.dialect.decimal in (".", "?.")
        if floats and not has_points and records.may_group_thousands(self.content):
            raise NotPlainNumbers(floats)
        frame = self._all_columns(positions, floats)
        if frame is None:
            works = self._check_lengths, lambda: self._some_columns(positions, floats)
            _, frame = side_by_side(works, self.block.lines)
        if not floats:
            self._check_no_header(frame, positions)
        offsets = None
        if b'"' in self.content and frame.height != self.block.lines - ending:
            offsets = self._line_offsets()
            self._check_no_rows_in_cells(offsets)
        keep = self._filled(frame)
        if keep is not None:
            frame = frame.filter(pl.Series(keep))
            offsets = np.flatnonzero(keep).astype(np.int32) if offsets is None else offsets[keep]
        run = Run(self.name, self.block.line, frame.height, offsets)
        return Chunk(frame if columns else frame.drop(""), run, notes)

    @cached_property
    def bounds(self) -> Integers:
        return records.record_bounds(self.content)

    def _line_offsets(self) -> Integers:
        return np.searchsorted(np.flatnonzero(records.view(self.content) == 10), self.bounds[:-1])

    def _row_number(self, record: int) -> int:
        return self.block.line + self.content.count(b"\n", 0, self.bounds[record])

    def _cells(self, record: int) -> Row:
        text = self.content[self.bounds[record] : self.bounds[record + 1]].decode(errors="replace")
        rows, _ = split_rows(text, self.dialect.separator, 1)
        return rows[0] if rows else ["…"] * self.width

    def _scan(self, floats: dict[str, int], width: int, strict: bool) -> pl.LazyFrame:
        """Columns are named by their positions."""
        numbers = set(floats.values())
        markers = {str(at): gap_marker(self.dialect, at, self.block.missing) for at in numbers}
        return pl.scan_csv(
            # Polars would try to unpack a block whose first cell starts like a packed file.
            b" " + self.content if self.content.startswith(_PACKED) else self.content,
            has_header=False,
            separator=self.dialect.separator,
            schema={str(at): pl.Float64 if at in numbers else pl.String for at in range(width)},
            null_values=markers or None,
            decimal_comma=self.dialect.decimal in (",", "?,"),
            encoding="utf8" if self.content.isascii() else "utf8-lossy",  # That would copy it.
            raise_if_empty=False,
            missing_columns="insert",
            extra_columns="raise" if strict else "ignore",
            truncate_ragged_lines=not strict,
        )

    def _all_columns(
        self, positions: dict[str, int], floats: dict[str, int]
    ) -> pl.DataFrame | None:
        """Quick for a narrow file: parsing every column, Polars notices long rows itself."""
        width = max([self.width, *map(len, self.dialect.sample)])
        if width > len(positions) + 2:
            return None
        try:
            frame = self._scan(floats, width, strict=True).collect()
        except pl.exceptions.PolarsError:
            return None
        if any(frame[str(at)].count() for at in range(self.named_width, width)):
            return None
        return pl.DataFrame({name: frame[str(at)] for name, at in positions.items()})

    def _some_columns(self, positions: dict[str, int], floats: dict[str, int]) -> pl.DataFrame:
        wanted = [pl.col(str(at)).alias(name) for name, at in positions.items()]
        try:
            return self._scan(floats, self.width, strict=False).select(wanted).collect()
        except pl.exceptions.PolarsError:
            if not floats:
                raise InputError(
                    f"{self.name} cannot be read as a table from row {self.block.line} on. "
                    "Check its quotes and --separator.",
                    code="unreadable",
                    option="separator",
                ) from None
        text = self._some_columns(floats, {})
        untidy = [name for name, at in floats.items() if not self._plain(text[name], at)]
        raise NotPlainNumbers(untidy or floats)

    def _plain(self, text: pl.Series, position: int) -> bool:
        text = text.str.strip_chars_start()
        text = text.filter(
            ~text.is_in(["", gap_marker(self.dialect, position, self.block.missing)])
        )
        if self.dialect.decimal in (",", "?,"):
            text = text.str.replace(",", ".", literal=True)
        return not text.cast(pl.Float64, strict=False).has_nulls()

    def _check_lengths(self) -> None:
        """Refuse a row with values past the header. Polars does not, when it skips columns."""
        width = self.named_width
        if not records.is_overlong(self.content, self.separator, self.width):
            return
        separators = records.unquoted(self.content, self.separator)
        first = np.searchsorted(separators, self.bounds)
        fields = np.diff(first) + 1
        if fields.max() > MOST_COLUMNS:
            row = self._row_number(int(fields.argmax()))
            raise InputError(
                f"{self.name}, row {row} has more cells than the limit of {MOST_COLUMNS:,}. "
                "Check its line ends.",
                code="too_large",
                rows=[row],
            )
        # A value under an unnamed column is a remark, unless the row is also too long.
        long = np.flatnonzero(fields > self.width)
        if not len(long):
            return
        starts = separators[first[long] + width - 1]
        bad = records.has_content(self.content, starts, self.bounds[long + 1], self.separator)
        if bad.any():
            record = int(long[bad.argmax()])
            extra = next((cell for cell in self._cells(record)[width:] if cell), "")
            raise InputError(
                f"{self.name}, row {self._row_number(record)} has {fields[record]} cells, but the "
                f"header has {width}: {quoted(extra)} is under no column. Put quotes around any "
                f"cell that holds {quoted(self.dialect.separator)}, or name the column.",
                code="long_row",
                rows=[self._row_number(record)],
            )

    def _check_no_rows_in_cells(self, offsets: Integers) -> None:
        """Two stray quotes, such as ditto marks, make one cell of the rows between them."""
        mark, extra = self.dialect.separator, self.width - 1
        if extra < 2 or records.count(self.content, self.separator) <= extra * len(offsets):
            return
        ends = np.append(offsets[1:], records.count(self.content, records.NEWLINE))
        for record in np.flatnonzero(ends - offsets > 1)[:_MOST_SUSPECTS]:
            text = self.content[self.bounds[record] : self.bounds[record + 1]]
            rows = [line.split(mark) for line in text.decode(errors="replace").splitlines()]
            if {*map(len, rows)} == {self.width} and any(
                all(is_value(cell.strip()) for cell in cells) for cells in zip(*rows, strict=True)
            ):
                row = self._row_number(record)
                raise InputError(
                    f"{self.name}, row {row}: a stray quote (\") would make one cell of this row's "
                    f"end and the {len(rows) - 1:,} below it. Remove the quote.",
                    code="open_quote",
                    rows=[row],
                )

    def _check_no_header(self, frame: pl.DataFrame, positions: dict[str, int]) -> None:
        name, at = next(iter(positions.items()))
        header = list(self.dialect.header)
        if self.width < 2 or not (alike := frame[name] == header[at]).any():
            return
        for record in alike.arg_true().head(20):
            if [cell.lstrip("\ufeff") for cell in self._cells(record)] == header:
                raise InputError(
                    f"{self.name}, row {self._row_number(record)} repeats the header. Remove it.",
                    code="repeated_header",
                    rows=[self._row_number(record)],
                )

    def _filled(self, frame: pl.DataFrame) -> Mask | None:
        """Which records hold anything, in any column; None if all do."""
        full = (column for column in frame if not column.has_nulls())
        if any(column.dtype.is_float() or str(column.min()) >= "!" for column in full):
            return None
        maybe = pl.repeat(True, frame.height, eager=True)
        for column in frame:
            maybe &= (
                column.is_null() if column.dtype == pl.Float64 else (column < "!").fill_null(True)
            )
            if not maybe.any():
                return None
        at = maybe.arg_true().to_numpy()
        keep = np.ones(frame.height, bool)
        keep[at] = records.has_content(
            self.content, self.bounds[at], self.bounds[at + 1], self.separator
        )
        return None if keep.all() else keep

    def _ending(self) -> tuple[int, tuple[str, ...]]:
        """How many records at the end of the file are not data, and a note if they say anything."""
        total = len(self.bounds) - 1
        # Only a file that does not end in two whole rows needs a longer look.
        for rows in (2, _LAST_ROWS):
            tail = range(max(0, total - rows), total)
            last = [self._cells(record) for record in tail]
            if all(len(row) >= self.width and filled(row) > 1 for row in last):
                break
        numbers = [self._row_number(tail[0])]
        for record in tail[:-1]:
            start, stop = self.bounds[record : record + 2]
            numbers.append(numbers[-1] + self.content.count(b"\n", start, stop))
        footer = count_footer(
            self.name, last, numbers, self.width, lambda word: self.content.count(word.encode())
        )
        others = [row for row in last[:-1] if row]
        short = (
            not footer
            and len(last[-1]) < self.width
            and all(len(row) >= self.width for row in others)
        )
        if self.block.unfinished and short:
            raise InputError(
                f"{self.name}, row {numbers[-1]}: the file ends in the middle of this row, so it "
                "seems cut short. Copy or export it again or, if it is whole, end the line.",
                code="damaged",
                rows=numbers[-1:],
            )
        return footer, footer_notes(last, numbers, footer)
