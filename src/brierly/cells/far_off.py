"""Numbers such as -999, which instruments and archives write for a gap."""

import re

import numpy as np
import polars as pl

from brierly.cells.format import Format
from brierly.cells.text import BadCell, Floats

_NINES = [float("9" * n + end) for n in range(1, 10) for end in ("", ".9", ".99", ".25")]
_FILLS = [777, 888, 997, 998, 6999, 7777, 7999, 8888, 9990, 9997, 9998, 9.99e8]
_FILLS += [32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 1e20, 9.999e20]
# Programs fill gaps with all manner of huge values, such as the largest of a type.
_HUGE = 9e29
_LEAST_SPREAD = 49  # Beside a few small values, a -9 is no stranger for being outside them.
# 99 and 99.9 are too often real.
_MARKERS = {
    float(sign * value)
    for value in _NINES + _FILLS
    for sign in (1, -1)
    if not 0 < sign * value < 900
}
_MARKERS |= {float(np.float32(marker)) for marker in _MARKERS}
# Headers under which -1 is a value like any other, and under which it cannot be one.
_SIGNED = (
    "(?i)(?<![a-z])((diff|anom|resid)[a-z]*|change|delta|margin|net|error|log|minus|spread"
    "|return|profit|growth|yoy|trend|gd|temp(erature)?)s?(?![a-z])"
)
_NEVER_NEGATIVE = (
    "(?i)(.*[^a-z])?(goals|count|cases|deaths|visits|sales|rain(fall)?|precip[a-z]*|prcp)"
    "([^a-z].*)?"
)


def refuse_far_off(values: Floats, header: str, format: Format, real: tuple[float, ...]) -> None:
    """Refuse a well-known marker that is unlike the other values of the whole column."""
    for extreme in (np.fmin, np.fmax) if len(values) else ():
        if (marker := float(extreme.reduce(values))) in real:
            continue
        if marker == -1:
            signs = format.shown(_on_minus_one, everywhere=True)
            is_real = "real" in signs or re.search(_SIGNED, header)
            is_gap = not is_real and bool(signs or re.fullmatch(_NEVER_NEGATIVE, header))
        else:
            is_gap = _is_usual(marker) and _is_far(marker, _others(values))
            if is_gap:
                ends = format.shown(_ends, everywhere=True)
                is_gap = _is_far(marker, np.array([*map(float, ends)]))
        if is_gap:
            shown = repr(marker).removesuffix(".0")
            problem = (
                "is a usual marker for a gap, and unlike the other values. Add "
                f"--missing {shown} if it is one, or --real {shown} if it is a true value."
            )
            raise BadCell(int((values == marker).argmax()), problem, "far_off", "missing")


def _on_minus_one(text: pl.Series) -> set[str]:
    """As the only negative, -1 is a gap under a floor of zeros, or well under all else.

    Margins, whole degrees and the profits of bets, which do reach down to -1, are like neither.
    """
    values = _others(_numbers(text))
    rest = values[values != -1]
    if (rest < 0).any():
        return {"real"}
    if len(rest) < 2 * (len(values) - len(rest)) or len(rest) in (0, len(values)):
        return set()
    zeros, low = (rest == 0).sum(), rest.min()
    # Whole numbers need more: a long tail, and a step at 0 that no smooth spread has.
    is_step = rest.max() >= 10 and zeros > 5 + 2 * (rest == 1).sum()
    has_floor = zeros > max(1, len(rest) / 4) and (is_step or (rest % 1).any())
    is_apart = low >= 5 and len(np.unique(rest[rest <= 2 * low + 1])) >= 5
    return {"gap"} if has_floor or is_apart else set()


def _is_usual(value: float) -> bool:
    return value in _MARKERS or _HUGE < abs(value) < np.inf


def _others(values: Floats) -> Floats:
    return values[~np.isin(values, list(_MARKERS)) & (np.abs(values) <= _HUGE)]


def _is_far(marker: float, others: Floats) -> bool:
    low, high = others.min(initial=np.inf), others.max(initial=-np.inf)
    gap = max(low - marker, marker - high)
    is_apart = gap > max(high - low, _LEAST_SPREAD) or marker < 0 <= low
    return bool(gap > abs(marker) / 2 and is_apart)


def _ends(text: pl.Series) -> set[str]:
    others = _others(_numbers(text))
    return {str(others.min()), str(others.max())} if len(others) else set()


def _numbers(text: pl.Series) -> Floats:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
