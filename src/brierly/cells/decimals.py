"""Arithmetic that gives the double of the decimal that was typed, so that bins come out right."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brierly.cells.text import Floats

_BLOCK = 2**15

# For each float32 exponent, the finest decimal grid that is coarser than the floats themselves.
_FLOAT32_SCALE = np.array(
    [float(10 ** max(0, int((150 - exponent) * np.log10(2)))) for exponent in range(256)] * 2
)
# Likewise for doubles, with a grid a thousand times as coarse. Powers of ten are exact to 1e22.
_DOUBLE_SCALE = 10.0 ** np.clip(np.floor((1065 - np.arange(2048)) * np.log10(2)), 0, 22)
_ROUNDING_ERROR = 2.0**-51  # Four roundings: of the operands, and of the steps between.


def as_decimal(values: Floats, sizes: Floats) -> Floats:
    """The short decimal that a sum of terms, of these `sizes` in all, missed by rounding alone."""
    scale = _DOUBLE_SCALE.take(sizes.view(np.int64) >> 52, mode="wrap")
    with np.errstate(invalid="ignore"):
        short = np.rint(values * scale) / scale
        is_near = np.abs(short - values) <= np.minimum(sizes * _ROUNDING_ERROR, 0.01 / scale)
    return np.where(is_near, short, values)


def widen(values: NDArray[np.float32]) -> Floats:
    """0.7f becomes 0.7. Each result still rounds to its float32, so order and ties are kept."""
    wide = np.empty(len(values))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(values), _BLOCK):
            narrow = values[start : start + _BLOCK]
            scale = _FLOAT32_SCALE.take(narrow.view(np.uint32) >> 23)
            short = np.rint(narrow * scale) / scale
            wide[start : start + _BLOCK] = np.where(
                short.astype(np.float32) == narrow, short, narrow
            )
    return wide


def hundredths(values: Floats) -> Floats:
    """Percentages as fractions: exact for up to 12 decimals, and for tiny values."""
    fractions = np.empty(len(values))
    with np.errstate(over="ignore"):
        for start in range(0, len(values), _BLOCK):
            block = values[start : start + _BLOCK]
            digits = np.rint(block * 1e12)
            fractions[start : start + _BLOCK] = np.where(
                (digits / 1e12 == block) & (np.abs(block) < 1e3), digits / 1e14, block / 100
            )
    tiny = np.flatnonzero((values > 0) & (values < 1e-3))
    if len(tiny):
        fractions[tiny] = hundredths_of_text(pl.Series(values[tiny]).cast(pl.String)).to_numpy()
    return fractions


def hundredths_of_text(text: pl.Series) -> pl.Series:
    """Move the decimal point before parsing, so that there is one rounding only."""
    values = (text + "e-2").cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count():
        return values
    parts = text.str.to_lowercase().str.splitn("e", 2).struct.unnest()
    exponent = parts["field_1"].cast(pl.Int32, strict=False).cast(pl.Int64) - 2
    shifted = parts["field_0"] + "e" + exponent.cast(pl.String)
    return values.fill_null(shifted.cast(pl.Float64, strict=False))
