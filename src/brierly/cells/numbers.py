"""Cells as numbers: percentages, decimal commas, thousands separators and missing markers."""

import numpy as np
import polars as pl

from brierly.cells.decimals import hundredths, hundredths_of_text, widen
from brierly.cells.format import Format
from brierly.cells.text import (
    BadCell,
    Floats,
    by_distinct,
    is_marker,
    marker_values,
    trimmed,
)

COMMA_NOTE = "has decimal commas"
THOUSANDS_NOTE = "has thousands separators"

# 1.234 and 1,234: a decimal in one country and a count in the next.
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SPACES = "[ '\u2019\u00a0\u202f\u2009]"
_GROUPED = {
    ".": r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?$",
    ",": r"^[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?$",
    " ": rf"^[+-]?[1-9][0-9]{{0,2}}({_SPACES}[0-9]{{3}})+([.,][0-9]*)?$",
}
_DOUBTFUL = (
    "could have a decimal mark or a thousands separator. "
    'Name the decimal mark with --decimal "." or --decimal ",".'
)
_NOT_A_NUMBER = "is not a number. Correct it or, if it marks a gap, name it with --missing."


def to_numbers(cells: pl.Series, format: Format, percent: bool = False) -> tuple[Floats, list[str]]:
    """The cells as doubles, NaN where missing, and what was unusual about them."""
    missing = format.missing
    notes: list[str] = []
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return _finished(
            typed_numbers(cells), missing, percent and cells.dtype != pl.Boolean
        ), notes

    def parse(text: pl.Series) -> Floats:
        bare, signed = _from_text(text, format, notes)
        values = _finished(bare.to_numpy(), missing, percent)
        if signed is None:
            return values
        return np.where(signed.is_null().to_numpy(), values, signed.to_numpy())

    values, spread = by_distinct(cells.cast(pl.String), parse)
    return values[spread], notes


def _finished(values: Floats, missing: tuple[str, ...], percent: bool) -> Floats:
    if gaps := marker_values(missing):
        values = np.where(np.isin(values, gaps), np.nan, values)
    return hundredths(values) if percent else values


def spelled(numbers: pl.Series) -> pl.Series:
    """Typed cells as text. A fourth decimal keeps 1.234 from being taken for a count."""
    text = numbers.cast(pl.String)
    if not numbers.dtype.is_numeric():
        return text
    return (text + "0").zip_with(text.str.contains(AMBIGUOUS), text.str.strip_suffix(".0"))


def typed_numbers(cells: pl.Series) -> Floats:
    if cells.dtype in (pl.Float32, pl.Float16):
        return widen(cells.cast(pl.Float32).to_numpy())
    if cells.dtype.is_decimal():
        cells = cells.cast(pl.String)
    return cells.cast(pl.Float64).to_numpy()


def decimal_marks(text: pl.Series) -> set[str]:
    """The decimal marks that these trimmed cells show beyond doubt."""
    clear = text.filter(~text.str.contains(AMBIGUOUS))
    return {
        mark
        for mark in ".,"
        if clear.str.contains(rf"^[+-]?[0-9]*[{mark}][0-9]+([eE][+-]?[0-9]+)? ?%?$").any()
        or clear.str.contains(_GROUPED[mark]).any()
    }


def _from_text(
    text: pl.Series, format: Format, notes: list[str]
) -> tuple[pl.Series, pl.Series | None]:
    """The bare numbers, and the fractions of the cells that carry a percent sign."""
    missing, dots_are_decimal = format.missing, format.decimal in (".", "?.")
    if not text.head(100).drop_nulls().cast(pl.Float64, strict=False).has_nulls():
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count() and (
            dots_are_decimal or not text.filter(values.abs() >= 1).str.contains(AMBIGUOUS).any()
        ):
            return values, None
    text = trimmed(text)
    has_sign = text.str.ends_with("%").fill_null(False)
    digits = text.str.strip_suffix("%").str.strip_chars_end() if has_sign.any() else text
    if digits.str.contains(",", literal=True).any() or not dots_are_decimal:
        digits = _with_points(digits, has_sign, format, notes)
    values = _parse(digits, has_sign)
    odd = (values.is_null() & text.is_not_null()).arg_true()
    odd = odd.filter(~is_marker(text.gather(odd), missing))
    if len(odd):
        retried = _parse(_respelled(digits.gather(odd)), has_sign.gather(odd))
        if retried.has_nulls():
            raise BadCell(
                odd[retried.is_null().arg_true()[0]], _NOT_A_NUMBER, "not_a_number", "missing"
            )
        values = values.scatter(odd, retried)
    if not has_sign.any():
        return values, None
    signed = values.set(~has_sign, None)
    if any("%" in word for word in missing):
        signed = signed.set(is_marker(text, missing), None)
    return values.set(has_sign, None), signed


def _parse(digits: pl.Series, has_sign: pl.Series) -> pl.Series:
    if not has_sign.any():
        return digits.cast(pl.Float64, strict=False)
    fractions = hundredths_of_text(digits.set(~has_sign, None))
    return fractions.fill_null(digits.set(has_sign, None).cast(pl.Float64, strict=False))


def _with_points(
    digits: pl.Series, has_sign: pl.Series, format: Format, notes: list[str]
) -> pl.Series:
    """Rewrite decimal commas as points, and drop thousands separators."""
    # Only a cell that starts with 1 to 9 and has three digits after a mark can be grouped.
    maybe = (~digits.str.starts_with("0") & ~has_sign).arg_true()
    maybe = maybe.filter(digits.gather(maybe).str.contains(r"[.,][0-9]{3}([.,]|$)"))
    if len(maybe):
        cells = digits.gather(maybe)
        doubtful = cells.str.contains(AMBIGUOUS)
        # The file's own decimal mark is one wherever it stands, as Polars' parser takes it.
        doubtful_own = doubtful & cells.str.contains((format.decimal or "?")[-1], literal=True)
        doubtful &= ~doubtful_own
        mark = _decimal_mark(format) if doubtful.any() else None
        if mark is None:
            unsettled = doubtful & (bool(format.decimal) | cells.str.contains(",", literal=True))
            if unsettled.any():
                raise BadCell(maybe.filter(unsettled)[0], _DOUBTFUL, "decimal_mark", "decimal")
        plain = cells
        for point, separator in (".,", ",."):
            grouped = cells.str.contains(_GROUPED[point]) & ~doubtful_own
            grouped &= ~doubtful | (mark == point)
            plain = cells.str.replace_all(separator, "", literal=True).zip_with(grouped, plain)
        if (plain != cells).any():
            notes.append(THOUSANDS_NOTE)
            digits = digits.clone().scatter(maybe, plain)
    points = digits.str.replace(",", ".", literal=True)
    if (points != digits).any():
        notes.append(COMMA_NOTE)
    return points


def _decimal_mark(format: Format) -> str | None:
    if format.decimal in (".", ","):
        return format.decimal
    if marks := format.shown(decimal_marks, everywhere=True):
        return min(marks) if len(marks) == 1 else None
    return (format.decimal or "?")[1:] or None


def _respelled(digits: pl.Series) -> pl.Series:
    """The rarer spellings: a typographic minus, spaces between thousands, true and false."""
    digits = digits.str.replace("\u2212", "-", literal=True).str.to_lowercase()
    spaced = digits.str.contains(_GROUPED[" "])
    digits = digits.str.replace_all(_SPACES, "").zip_with(spaced, digits)
    return digits.replace({"true": "1", "false": "0"})
