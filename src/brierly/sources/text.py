"""A file of delimited text, cut into blocks that end where a record ends."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from brierly.errors import InputError
from brierly.sources.blocks import Block, regular
from brierly.sources.dialect import settle
from brierly.sources.files import File
from brierly.sources.options import LONGEST_ROW, Reading
from brierly.sources.records import NEWLINE, OpenQuote, count

BLOCK_BYTES = 8 * 2**20
_SAMPLE_BYTES = 2**16
_TAIL_BYTES = 2**12


class TextFile:
    def __init__(self, file: File, reading: Reading, one_of_many: bool = False) -> None:
        self.file, self.name, self.reading = file, file.name, reading
        self._one_of_many = one_of_many
        self._recoded = codecs.lookup(reading.encoding or "utf-8").name not in (
            "utf-8",
            "utf-8-sig",
        )
        sample = self._sample()
        self.dialect = settle(file.name, sample.decode("utf-8-sig", "replace"), reading)
        self.columns, self.notes = self.dialect.names, self.dialect.notes
        self.decimal = self.dialect.decimal
        self._row_bytes = len(sample) / max(1, sample.count(b"\n"), sample.count(b"\r"))

    def estimated_rows(self) -> int:
        return max(0, round(self.file.unpacked_size / self._row_bytes) - self.dialect.skip)

    def pieces(self, rows: int | None) -> Iterator[Block]:
        """Blocks of about `rows` rows or less, to be read later; with None, to be read at once."""
        size = BLOCK_BYTES
        if rows is not None:
            wanted = rows * self._row_bytes
            size = max(1, int(wanted / -(-wanted // BLOCK_BYTES)))
        if rows is None or self.file.uploaded:
            self.file.check_unpacked()
        by_range = isinstance(self.file.origin, Path) and not (self._recoded or self.file.unpacker)
        for block in self._blocks(size):
            yield replace(block, content=None) if by_range and rows is not None else block

    def stretches(self, rows: int, many: int) -> Block:
        """`many` stretches of about `rows` rows from all over the file, as one block whose rows
        are numbered anyhow. Of a file that can only be read in order, its start."""
        if self._recoded or self.file.unpacker:
            return next(self._blocks(int(many * rows * self._row_bytes)))
        size = min(int(rows * self._row_bytes), BLOCK_BYTES // many)
        first = next(self._blocks(size))
        contents = [first.content or b""]
        with self.file.stored() as stream:
            # The last rows may be a footer.
            step = (self.file.size - _TAIL_BYTES - first.stop - size) // max(many - 1, 1)
            for at in range(1, many if step >= size else 0):
                stream.seek(first.stop + at * step)
                raw = stream.read(size)
                lines = raw[_first_line_length(raw) : raw.rfind(b"\n") + 1 or raw.rfind(b"\r") + 1]
                with suppress(OpenQuote):
                    contents.append(regular(lines, self.dialect.separator))
        content = b"".join(contents)
        return replace(first, content=content, lines=count(content, NEWLINE))

    def _blocks(self, size: int) -> Iterator[Block]:
        separator = self.dialect.separator
        start, line, skip, carry = 0, 1, self.dialect.skip, b""
        later = bytearray()
        for raw, last in self._lines(size):
            if carry:
                # Looking for a quote's end only as the text doubles keeps the time linear.
                later += raw
                if len(later) < len(carry) and not last:
                    continue
                raw, later = carry + later, bytearray()
            while skip and raw:
                cut = _first_line_length(raw)
                raw, start, line, skip = raw[cut:], start + cut, line + 1, skip - 1
            carry = b""
            while raw or last:
                try:
                    content = regular(raw, separator)
                    break
                except OpenQuote as quote:
                    # The block ends inside a cell: the lines from its start on join the next one.
                    cut = max(raw.rfind(end, 0, quote.position) for end in (b"\n", b"\r")) + 1
                    cut += raw[cut - 1 : cut + 1] == b"\r\n"
                    if quote.closed or last or len(raw) - cut + len(carry) > LONGEST_ROW:
                        raise self._open_quote(raw, line, quote) from None
                    raw, carry = raw[:cut], raw[cut:] + carry
            else:
                continue
            lines = count(content, NEWLINE)
            yield Block(
                self.file if isinstance(self.file.origin, Path) else File(self.name, b""),
                self.dialect,
                self.reading.missing,
                start,
                start + len(raw),
                line,
                lines,
                content,
                last,
                last
                and not raw.endswith((b"\n", b"\r"))
                and (self._one_of_many or line + lines > 100),
            )
            start, line = start + len(raw), line + lines

    def _lines(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Stretches of whole lines, and whether each is the last, which is never a short one."""
        chunks = self._chunks(size)
        rest, chunk = b"", next(chunks, b"")
        ahead = [next(chunks, b"")]
        while True:
            while ahead[-1] and sum(map(len, ahead)) < _TAIL_BYTES:
                ahead.append(next(chunks, b""))
            if not ahead[-1]:
                yield b"".join([rest, chunk, *ahead]), True
                return
            cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            if cut:
                yield b"".join([rest, memoryview(chunk)[:cut]]), False
                rest = chunk[cut:]
            elif len(rest := rest + chunk) > LONGEST_ROW:
                raise self._long_row()
            chunk = ahead.pop(0)
            ahead = ahead or [next(chunks, b"")]

    def _chunks(self, size: int) -> Iterator[bytes]:
        """The text in UTF-8."""
        with self.file.unpacked() as stream:
            if not self._recoded:
                yield from iter(lambda: stream.read(size), b"")
                return
            text = io.TextIOWrapper(stream, self.reading.encoding, "replace", newline="")
            try:
                yield from iter(lambda: text.read(size).encode(errors="replace"), b"")
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not in {self.reading.encoding}. Check --encoding.",
                    code="unreadable",
                    option="encoding",
                ) from None

    def _sample(self) -> bytes:
        """Whole lines from the start: enough of them to see the header and some rows."""
        chunks, lines = [], 0
        for chunk in self._chunks(_SAMPLE_BYTES):
            chunks.append(chunk)
            lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
            full = len(chunks) * _SAMPLE_BYTES > LONGEST_ROW
            if len(chunk) >= _SAMPLE_BYTES and (lines > 30 or full):
                if not lines:
                    raise self._long_row()
                sample = b"".join(chunks)
                return sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1]
        return b"".join(chunks) or b"\n"

    def _long_row(self) -> InputError:
        return InputError(
            f"{self.name} has a row longer than the limit of {LONGEST_ROW // 2**20} MB. "
            "Check that it is a table.",
            code="too_large",
        )

    def _open_quote(self, raw: bytes, line: int, quote: OpenQuote) -> InputError:
        row = line + regular(raw, None).count(b"\n", 0, quote.position)
        return InputError(
            f'{self.name}, row {row}: a cell opens with a quote (") that is not closed at its end. '
            'Close or remove it; a quote inside a quoted cell is written twice ("").',
            code="open_quote",
            rows=[row],
        )


def _first_line_length(raw: bytes) -> int:
    feed = raw.find(b"\n") + 1 or len(raw)
    carriage = raw.find(b"\r", 0, feed) + 1
    return carriage if carriage and raw[carriage : carriage + 1] != b"\n" else feed
