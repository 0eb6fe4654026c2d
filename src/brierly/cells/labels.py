"""Cells as labels: one code for all the spellings of a value."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from brierly.cells.numbers import AMBIGUOUS, typed_numbers
from brierly.cells.text import (
    ENCODING_REMEDY,
    LONGEST_CELL,
    UNCALCULATED,
    UNDECODED,
    BadCell,
    Integers,
    distinct,
    is_marker,
    marker_values,
    trimmed,
)
from brierly.errors import printable
from brierly.frozen import frozen

# No leading zeros and no exponent: "007" and "1e5" are ids, and stay as they are.
_NUMBER = r"^[+-]?((0|[1-9][0-9]*)([.,][0-9]+)?|\.[0-9]+)$"
# But numpy.savetxt writes the outcome 1 as 1.000000000000000000e+00.
_SCIENTIFIC = r"^-?[0-9]([.,][0-9]+)?[eE]\+0*[0-9]$"
YES_NO = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)
CASED = "Ids that differ only in letter case count as different ones."
# So many ids that differ from another only in letter case are no slips of the hand.
MANY_TWINS = 10
LETTERED = r"[[:alpha:][:^ascii:]]"
_UNSEEN = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"  # Marks of no width, which pasting brings along.
_BLOCK = 2**16


@frozen
class Labels:
    """Each row's position in the sorted `text`, or -1 where the cell is missing."""

    codes: Integers
    text: pl.Series
    merges_cases: bool = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Made only when asked for, since ids come in millions."""
        return tuple(self.text.to_list())

    def by_row(self, by_label: pl.Series) -> pl.Series:
        """Each row's value, given each label's; null where the cell is missing."""
        return by_label.extend_constant(None, 1).gather(self.codes)


def label_key(text: object) -> str:
    """The form in which two spellings of one label are equal."""
    word = str(text).strip()
    if word.isascii() and (word[:1].isalpha() or word.isdigit() or not word):
        return word.lower()
    try:
        cells = pl.Series([word])
    except UnicodeError:
        return printable(word)
    return str(label_keys(cells)[0])


def keys_of(names: Sequence[str]) -> list[str]:
    """`label_key` of each name. A column taken for labels by mistake may have millions."""
    if len(names) < 10:
        return list(map(label_key, names))
    return label_keys(pl.Series(names, dtype=pl.String)).to_list()


def label_keys(text: pl.Series) -> pl.Series:
    return folded(_canonical(text, None))


def folded(names: pl.Series) -> pl.Series:
    """Without what tells two spellings apart: case, full width, and how an accent is stored."""
    is_ascii = (names.str.len_bytes() == names.str.len_chars()).all()
    if not is_ascii:
        names = names.str.normalize("NFKC").str.replace_all(_UNSEEN, "")
    return names.str.to_lowercase()


def to_labels(
    cells: pl.Series,
    missing: tuple[str, ...],
    decimal: str | None,
    markers: bool = True,
    exact: bool = False,
) -> Labels:
    if cells.dtype == pl.Boolean:
        codes: Integers = _filled(cells.cast(pl.Int8))
        return _present(codes, pl.Series(["false", "true"]))
    if (cells := as_integers(cells)).dtype.is_numeric():
        return _small_integers(cells, missing) or _numbers(cells, missing)
    values, codes = distinct(cells.cast(pl.String))
    _check(values, codes)
    text = trimmed(values)
    names = _canonical(text, decimal, as_name=not markers)
    gaps = is_marker(text, missing, markers)
    if numbers := marker_values(missing):
        gaps |= names.cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)
    return _merged(names.set(gaps, None), codes, exact)


def as_integers(cells: pl.Series) -> pl.Series:
    """Text as integers, if all of it is what they would be written as; else the same cells."""
    if cells.dtype != pl.String or not len(cells) or not (cells[0] or "").isdigit():
        return cells
    whole = cells.cast(pl.Int32, strict=False)
    longer = sum((whole >= 10**power).sum() for power in range(1, len(str(whole.max()))))
    # A sign or a leading zero would make the text longer than the digits.
    is_plain = cells.str.len_bytes().cast(pl.Int64).sum() == whole.count() + longer
    return whole if is_plain and whole.count() == cells.count() else cells


def spellings(cells: pl.Series) -> dict[str, str]:
    """The commonest spelling of each label that has letters, by its `folded` form."""
    values, codes = distinct(cells.cast(pl.String))
    counts = pl.DataFrame({"name": _canonical(trimmed(values), None), "n": np.bincount(codes)})
    totals = counts.filter(pl.col("name").str.contains(LETTERED)).group_by("name").sum()
    names = totals.sort("n", "name", descending=[False, True])["name"]
    return dict(zip(folded(names), names, strict=True))


def _check(values: pl.Series, codes: Integers) -> None:
    for bad, problem in (
        (values == UNCALCULATED, "has no value."),
        (values.str.contains(UNDECODED, literal=True), f"is not valid text. {ENCODING_REMEDY}"),
        (
            values.str.len_chars() > LONGEST_CELL,
            f"is longer than the limit of {LONGEST_CELL:,} characters. Shorten it.",
        ),
    ):
        if bad.any():
            raise BadCell(int(bad.fill_null(False).to_numpy()[codes].argmax()), problem)


def _canonical(text: pl.Series, decimal: str | None, as_name: bool = False) -> pl.Series:
    """Numbers and truth values in one spelling. It works on the digits, so none are lost.

    As names, such as of versions or questions, 1.1 and 1.10 are two.
    """
    if not as_name and (is_scientific := text.str.contains(_SCIENTIFIC)).any():
        values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        text = values.cast(pl.String).zip_with(is_scientific, text)
    number = text.str.contains(r"^[+-]|[.,]") & text.str.contains(_NUMBER)
    if number.any():
        if decimal not in (",", "?,"):
            number &= ~(text.str.contains(AMBIGUOUS) & text.str.contains(",", literal=True))
        plain = text.str.replace(",", ".", literal=True).str.strip_prefix("+")
        short = plain.str.replace(r"\.0*$" if as_name else r"\.?0*$", "")
        plain = short.zip_with(plain.str.contains(".", literal=True), plain)
        plain = plain.str.replace(r"^(-?)\.", "${1}0.").str.replace(r"^(-0?)?$", "0")
        text = plain.zip_with(number, text)
    truth = text.str.contains("^(?i:true|false)$")
    return text.str.to_lowercase().zip_with(truth, text) if truth.any() else text


def _merged(names: pl.Series, codes: Integers, exact: bool) -> Labels:
    """Merge the names that differ only in spelling, under the commonest spelling, and sort them."""
    frame = pl.DataFrame({"name": names, "key": names if exact else folded(names)})
    frame = frame.with_row_index("old").drop_nulls("key")
    values = frame["key"].cast(pl.Float64, strict=False)
    order = ["key"] if values.has_nulls() else ["value", "key"]
    frame = frame.with_columns(value=values)
    # A query sorts millions of texts in a third of the time, but takes longer to start.
    frame = frame.lazy().sort(order).collect() if len(frame) > _BLOCK else frame.sort(order)
    first = frame["key"].ne_missing(frame["key"].shift())
    merges_cases = (~first & (frame["name"] != frame["name"].shift())).any()
    if merges_cases:
        counts = np.bincount(codes, minlength=len(names))[frame["old"].to_numpy()]
        frame = frame.with_columns(rarity=-counts)
        frame = frame.sort(*order, pl.col("rarity").sum().over("name"), "name")
    new = np.full(len(names) + 1, -1, dtype=codes.dtype)
    new[frame["old"].to_numpy()] = first.cum_sum().to_numpy() - 1
    return Labels(_recode(codes, new), frame["name"].filter(first), merges_cases)


def _recode(codes: Integers, new: Integers) -> Integers:
    if np.array_equal(new[:-1], np.arange(len(new) - 1)):
        return codes
    recoded = np.empty(len(codes), new.dtype)
    for start in range(0, len(codes), _BLOCK):
        recoded[start : start + _BLOCK] = new.take(codes[start : start + _BLOCK])
    return recoded


def _small_integers(cells: pl.Series, missing: tuple[str, ...]) -> Labels | None:
    """Whole numbers within a narrow range need no hashing: the number is the code."""
    if cells.dtype.is_decimal() or cells.null_count() == len(cells):
        return None
    low, high = cells.min(), cells.max()
    assert isinstance(low, int | float) and isinstance(high, int | float)
    if not (-(2**24) < low <= high < 2**24 and high - low < 2**16 + 2 * len(cells)):
        return None
    low, span = int(low), int(high) - int(low) + 1
    narrow = pl.Int8 if -64 < low <= high < 64 else pl.Int32
    whole = cells.cast(narrow, strict=False, wrap_numerical=cells.dtype.is_integer())
    if cells.dtype.is_float() and not (whole == cells).all():
        return None
    codes = _filled(whole - low if low else whole)
    values = pl.Series(np.arange(low, low + span))
    if gaps := marker_values(missing):
        values = values.set(values.cast(pl.Float64).is_in(gaps), None)
    return _present(codes, values)


def _filled(codes: pl.Series) -> Integers:
    """Filling gaps starts a query, which takes longer than the rest does on a small table."""
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def _present(codes: Integers, names: pl.Series) -> Labels:
    """Keep the names that occur."""
    seen = np.zeros(len(names) + 1, bool)
    for start in range(0, len(codes), _BLOCK):
        seen[codes[start : start + _BLOCK]] = True
        if seen[:-1].all():
            break
    seen[-1] = False
    if names.has_nulls():
        seen[:-1] &= names.is_not_null().to_numpy()
    new = np.where(seen, np.cumsum(seen) - 1, -1).astype(codes.dtype)
    return Labels(_recode(codes, new), names.filter(seen[:-1]).cast(pl.String))


def _numbers(cells: pl.Series, missing: tuple[str, ...]) -> Labels:
    if cells.dtype.is_float():
        cells = pl.Series(typed_numbers(cells) + 0.0, nan_to_null=True)
    if gaps := marker_values(missing):
        cells = cells.set(cells.cast(pl.Float64).is_in(gaps).fill_null(False), None)
    values = cells.drop_nulls().unique().sort()
    codes = cells.replace_strict(
        values, pl.int_range(len(values), eager=True), default=-1, return_dtype=pl.Int32
    )
    names = values.cast(pl.String)
    if values.dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        names = whole.cast(pl.String).zip_with((whole == values).fill_null(False), names)
    elif values.dtype.is_decimal():
        names = _canonical(names, None)
    return Labels(codes.to_numpy(), names)
