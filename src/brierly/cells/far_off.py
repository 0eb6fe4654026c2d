"""Numbers such as -999, which instruments and archives write for a gap."""

import numpy as np
import polars as pl

from brierly.cells.format import Format
from brierly.cells.text import BadCell, Floats

_NINES = [float("9" * n + end) for n in range(2, 10) for end in ("", ".9", ".99", ".25")]
_FILLS = [888, 8888, 7777, 9998, 32767, 32768, 65535, 2**31 - 1, 2**31, 9.99e8, 9.99e33, 9.999e20]
_FILLS += [1e20, 1e30, 1e35, 1e36, 1e37, 1e38, 9.96921e36, 9.969209968386869e36]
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
        if (marker := float(extreme.reduce(values))) in _MARKERS and marker not in real:
            others = values[~np.isin(values, list(_MARKERS)) & ~np.isnan(values)]
            if _is_far(marker, others) and _is_far(
                marker, np.array([*map(float, format.shown(_ends, everywhere=True))])
            ):
                shown = repr(marker).removesuffix(".0")
                problem = (
                    "is a usual marker for a gap, and far from the other values. Add "
                    f"--missing {shown} if it is one, or --real {shown} if it is a true value."
                )
                raise BadCell(int((values == marker).argmax()), problem, "far_off", "missing")


def _is_far(marker: float, others: Floats) -> bool:
    low, high = others.min(initial=np.inf), others.max(initial=-np.inf)
    gap = max(low - marker, marker - high)
    return bool(gap > abs(marker) / 2 and (gap > high - low or marker < 0 <= low))


def _ends(text: pl.Series) -> set[str]:
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    others = numbers.filter(~numbers.is_in(list(_MARKERS)))
    return {str(others.min()), str(others.max())} if len(others) else set()
