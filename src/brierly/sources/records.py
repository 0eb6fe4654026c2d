"""Delimited text as bytes: where its quoted cells and records are, and how to make it regular.

Polars parses only regular quoting, and can lose rows at a stray quote, so each block passes here.
"""

import re

import numpy as np
from numpy.typing import NDArray

from brierly.cells.text import Integers, Mask

Bytes = NDArray[np.uint8]

QUOTE, NEWLINE, RETURN, SPACE = b'"\n\r '
_STEP = 2**18
_QUOTED = re.compile(rb'"[^"]*+(?:""[^"]*+)*+"')
# R's write.table, and many a script, put a backslash before a quote in a cell.
_ESCAPED = re.compile(rb'"[^"\n]*\\"(?:[^"\n]*\\")*+[^"\n]*+"')


class OpenQuote(Exception):
    """A quoted cell that starts at `position` and is not closed, or not `closed` properly."""

    def __init__(self, position: int, closed: bool = False) -> None:
        self.position, self.closed = position, closed


def view(block: bytes) -> Bytes:
    return np.frombuffer(block, np.uint8)


def count(block: bytes, byte: int) -> int:
    """Several times quicker than `bytes.count`."""
    data = view(block)
    return sum(
        int(np.count_nonzero(data[at : at + _STEP] == byte)) for at in range(0, len(data), _STEP)
    )


def with_newlines(block: bytes) -> bytes:
    """Every line ends in a line feed, with or without a carriage return before it."""
    if not block.endswith(b"\n"):
        block += b"\n"
    if b"\r" in block:
        data = view(block)
        for at in range(0, len(data), _STEP):
            step = data[at : at + _STEP + 1]
            if ((step[:-1] == RETURN) & (step[1:] != NEWLINE)).any():
                return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def with_regular_quotes(block: bytes, separator: int) -> bytes:
    """Each quote opens a cell, closes one, or is doubled inside one. Lines stay as they are."""
    if b'"' not in block:
        return block
    data = view(block)
    quotes = np.flatnonzero(data == QUOTE)
    edge = np.zeros(256, bool)
    edge[[separator, NEWLINE, RETURN]] = True
    # Index -1 is the block's last line feed, which stands in for the start of the first line.
    before, after = quotes[0::2] - 1, quotes[1::2] + 1
    padding: list[Integers] = []
    doubled = data[before] == QUOTE, data[after] == QUOTE
    for outside, step in ((before, -1), (after, 1)):
        padded = np.flatnonzero(data[outside] == SPACE)
        while len(padded) and separator != SPACE and len(padding) < 200:
            padding.append(outside[padded])
            outside[padded] += step
            padded = padded[data[outside[padded]] == SPACE]
    if (edge[data[before]] | doubled[0]).all() and (edge[data[after]] | doubled[1]).all():
        if len(quotes) % 2:
            raise OpenQuote(int(quotes[0::2][~doubled[0]][-1]))
        return np.delete(data, np.concatenate(padding)).tobytes() if padding else block
    return _requoted(block, separator)


def _requoted(block: bytes, separator: int) -> bytes:
    """The slow way, a quote at a time: a quote inside a bare cell, as in 5" of rain, is text."""
    mark = bytes([separator])
    rest_of_cell = re.compile(b"[^" + re.escape(mark) + b"\r\n]*")
    ends = re.compile(b"[ \t]*[" + re.escape(mark) + b"\r\n]")
    pieces, done = [], 0
    while (quote := block.find(b'"', done)) >= 0:
        start = max(block.rfind(mark, done, quote), block.rfind(b"\n", done, quote), done - 1) + 1
        opens = not block[start:quote].strip(b" \t")
        found = _QUOTED.match(block, quote) if opens else None
        # A space after a quote is too common in text to show that the cell ends there.
        is_sure = found and separator != SPACE and ends.match(block, found.end())
        escaped = _ESCAPED.match(block, quote) if opens and not is_sure else None
        if escaped and ends.match(block, escaped.end()):
            found = escaped
        if opens and found is None:
            raise OpenQuote(quote)
        rest = rest_of_cell.match(block, found.end() if found else quote)
        assert rest is not None
        if found and not rest[0].strip(b" \t"):
            cell = found[0].replace(b'\\"', b'""') if found is escaped else found[0]
        elif found and (b"\n" in found[0] or mark in found[0]):
            raise OpenQuote(quote, closed=True)
        else:
            cell = b'"' + block[start : rest.end()].replace(b'"', b'""') + b'"'
        pieces += [block[done:start], cell]
        done = rest.end()
    return b"".join([*pieces, block[done:]])


def unquoted(block: bytes, byte: int) -> Integers:
    """Where a byte stands outside quotes, in a block with regular quotes."""
    data = view(block)
    positions = np.flatnonzero(data == byte)
    if b'"' not in block:
        return positions
    inside = np.logical_xor.accumulate(data == QUOTE)
    return positions[~inside[positions]]


def with_single_spaces(block: bytes) -> bytes:
    """Columns lined up with spaces get one space between them, and none at the ends."""
    for neighbours, step in (((SPACE, NEWLINE), -1), ((NEWLINE, RETURN), 1)):
        data, spaces = view(block), unquoted(block, SPACE)
        beside = data[spaces + step]
        spare = spaces[(beside == neighbours[0]) | (beside == neighbours[1])]
        if len(spare):
            block = np.delete(data, spare).tobytes()
    return block


def record_bounds(block: bytes) -> Integers:
    """Record i is `block[bounds[i] : bounds[i + 1]]`."""
    return np.concatenate([[0], unquoted(block, NEWLINE) + 1])


def has_content(block: bytes, starts: Integers, stops: Integers, separator: int) -> Mask:
    """Whether each of these stretches, in rising order, holds more than empty cells."""
    data = view(block)

    def content(some: Bytes) -> Mask:
        mask: Mask = (some > SPACE) & (some != separator) & (some != QUOTE)
        return mask

    found = content(data[starts])
    unsure = np.flatnonzero(~found & (data[starts] != NEWLINE) & (data[starts] != RETURN))
    if len(unsure):
        edges = np.column_stack([starts[unsure], stops[unsure]]).ravel()
        found[unsure] = np.logical_or.reduceat(np.append(content(data), False), edges)[::2]
    return found


def may_group_thousands(block: bytes) -> bool:
    """Whether a point is followed by exactly three digits anywhere, and not after a lone 0."""
    if b"." not in block:
        return False
    data = view(block)
    points = np.flatnonzero(data[:-4] == ord("."))
    for step in (3, 4, 2, 1):
        points = points[(data[points + step] - ord("0") < 10) == (step < 4)]
    return bool(((data[points - 1] != ord("0")) | (data[points - 2] - ord("0") < 10)).any())


def is_overlong(block: bytes, separator: int, width: int) -> bool:
    """Whether any record has more than `width` cells. Separators are counted 64 bytes at a time."""
    data = view(block)
    marks, ends = _bits(data, separator), np.flatnonzero(data == NEWLINE)
    word, bit = ends >> 6, (ends & 63).astype(np.uint64)
    is_end: Mask | slice = slice(None)
    if b'"' in block:
        inside = _bits(data, QUOTE)
        for shift in (1, 2, 4, 8, 16, 32):  # Each bit becomes the parity of those up to it.
            inside ^= inside << shift
        inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
        marks &= ~inside
        is_end = (inside[word] >> bit) & 1 == 0
    so_far = np.bitwise_count(marks).cumsum(dtype=np.int64)
    before = so_far[word] - np.bitwise_count(marks[word] >> bit)
    return bool(np.diff(before[is_end], prepend=0).max(initial=0) >= width)


def _bits(data: Bytes, byte: int) -> NDArray[np.uint64]:
    """Where a byte stands, as one bit for each, the first in the lowest place."""
    packed = np.packbits(data == byte, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
