"""What all kinds of cell have in common: their text, and when they count as empty."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from string import ascii_lowercase
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Integers = NDArray[np.signedinteger[Any]]

# A spreadsheet's errors in any language, and the ways in which C prints NaN.
_ERRORS = r"^(#.*[^#][!?]|#./.|#n/a n/a|#getting_data|err:[0-9]+|-nan.*|-?1\.#(ind|qnan)0*)$"
# SAS, Stata and SPSS write a point, and one with a letter to say why; MySQL writes \N.
MARKERS = frozenset(
    ["", "na", "n/a", "nan", "null", "<na>", "nat", "\\n", "(null)", "<missing>"]
    + ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#nv"]
    + [f".{letter}" for letter in ["", ".", "_", *ascii_lowercase]]
)
VOID_WORDS = ("void", "annulled")
_OPEN = "? ?? -- ... \u2013 \u2014 tba tbd tbc pending unknown unresolved"
OPEN_WORDS = frozenset(_OPEN.split())
# These may be the opposite of an event, but beside another opposite they leave it open.
_UNSETTLED = (
    "- open ongoing running undecided unsettled missing n.a. nd n.a * undefined "
    "cancelled canceled postponed abandoned suspended voided push refund refunded withdrawn "
    "ambiguous error (blank) -9 -99 -999 -9999 999 9999"
)
UNSETTLED_WORDS = OPEN_WORDS | {*_UNSETTLED.split()}
LONGEST_CELL = 100_000
UNCALCULATED = "(uncalculated formula)"
UNDECODED = "\ufffd"
ENCODING_REMEDY = "Name the file's encoding with --encoding, such as cp1252 or utf-16."


class BadCell(Exception):
    """A cell that cannot be read. The table that holds it adds the place."""

    def __init__(
        self, index: int, problem: str, code: str = "bad_cell", option: str | None = None
    ) -> None:
        super().__init__(index, problem, code, option)
        self.index, self.problem, self.code, self.option = index, problem, code, option


def refuse_first(bad: pl.Series, problem: str) -> None:
    if bad.any():
        raise BadCell(int(bad.arg_true()[0]), problem)


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars()


def is_marker(text: pl.Series, missing: Iterable[str], markers: bool = True) -> pl.Series:
    """Which trimmed cells stand for a missing value."""
    words = {word.strip().lower() for word in missing} | (MARKERS if markers else {""})
    # Among names, NA may be Namibia and Null a surname, but NULL is a database's gap.
    lower = text.str.to_lowercase()
    gaps = lower.is_in(list(words)) | (text == "NULL")
    return (gaps | lower.str.contains(_ERRORS) if markers else gaps).fill_null(True)


def is_blank(cells: pl.Series, missing: tuple[str, ...]) -> Mask:
    """Which text cells are empty or hold a marker, however a marker's number is spelled."""
    text = trimmed(cells)
    blank = is_marker(text, missing)
    if gaps := marker_values(missing):
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        blank |= numbers.is_in(gaps).fill_null(False)
    return blank.to_numpy()


def marker_values(missing: Iterable[str]) -> list[float]:
    """The markers that are numbers, which match however the number is spelled."""
    values = []
    for word in missing:
        with suppress(ValueError):
            values.append(float(word.replace(",", ".")))
    return values


def filled(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """The cells that hold a value, as trimmed text."""
    text = trimmed(cells)
    return text.filter(~is_blank(text, missing))


def is_repetitive(text: pl.Series) -> bool:
    """Whether it pays to work on the distinct cells only."""
    sample = text.gather_every(max(1, len(text) // 20_000))
    return len(text) > 100 and sample.n_unique() < len(sample) // 2


def distinct(text: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct cells in order of appearance, and each cell's position among them."""
    values = text.head(4096).unique(maintain_order=True)
    if len(values) <= 6:
        # A few comparisons are quicker than hashing.
        codes = np.zeros(len(text), np.int8)
        matched = 0
        for code, value in enumerate(values):
            same = text.is_null() if value is None else text.eq_missing(value)
            matched += int(same.sum())
            if code:
                codes += same.to_numpy().view(np.int8) * np.int8(code)
        if matched == len(text):
            return values, codes
    # Ids and dates mostly come in runs, of which only the first cell needs hashing. Polars would
    # copy all chunks to work on them at once.
    chunks = [part for part in text.get_chunks() if len(part)] if len(text) > 4096 else []
    is_new = [pl.Series([True]).append(part[1:].ne_missing(part[:-1])).rechunk() for part in chunks]
    if chunks and sum(one.sum() for one in is_new) < len(text) // 2:
        values, positions = distinct(pl.concat(map(pl.Series.filter, chunks, is_new), rechunk=True))
        heads = pl.concat(is_new).arg_true().to_numpy()
        return values, positions.repeat(np.diff(heads, append=len(text)))
    rows = text.to_frame("cell").with_row_index()
    first = rows.select(pl.col("index").first().over("cell")).to_series()
    is_first = first == rows["index"]
    values = text.filter(is_first)
    numbers = (is_first.cum_sum() - 1).gather(first)
    return values, numbers.cast(pl.Int8 if len(values) < 128 else pl.Int32).to_numpy()


def by_distinct(text: pl.Series, work: Callable[[pl.Series], T]) -> tuple[T, Integers | slice]:
    """The work's result on the distinct cells if that pays, and the index that spreads it."""
    if not is_repetitive(text):
        return work(text), slice(None)
    values, codes = distinct(text)
    try:
        return work(values), codes
    except BadCell as bad:
        raise BadCell(int((codes == bad.index).argmax()), *bad.args[1:]) from None
