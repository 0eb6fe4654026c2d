"""Numbers such as -999, which instruments and archives write for a gap."""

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


def refuse_far_off(values: Floats, format: Format, real: tuple[float, ...]) -> None:
    """Refuse a well-known marker that no other value of the whole column comes near."""
    for extreme in (np.fmin, np.fmax) if len(values) else ():
        if _is_usual(marker := float(extreme.reduce(values))) and marker not in real:
            others = _others(values)
            if _is_far(marker, others) and _is_far(
                marker, np.array([*map(float, format.shown(_ends, everywhere=True))])
            ):
                shown = repr(marker).removesuffix(".0")
                problem = (
                    "is a usual marker for a gap, and far from the other values. Add "
                    f"--missing {shown} if it is one, or --real {shown} if it is a true value."
                )
                raise BadCell(int((values == marker).argmax()), problem, "far_off", "missing")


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
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    others = _others(numbers.to_numpy())
    return {str(others.min()), str(others.max())} if len(others) else set()
