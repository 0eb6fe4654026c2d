"""What a cell cannot tell by itself, and the rest of its column must."""

from collections.abc import Callable

import polars as pl

from brierly.frozen import frozen

# What some filled cells of a column show about its format; nothing, if they leave it open.
Clue = Callable[[pl.Series], set[str]]


@frozen
class Format:
    """`shown` takes a clue and gives what the source's column shows, whichever rows are in hand.

    `decimal` is "." or "," if the user said so, "?." or "?," if the file's first rows suggest it,
    "?" if they leave it open, and None for a plain file.
    """

    shown: Callable[..., set[str]]
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
