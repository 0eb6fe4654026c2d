"""Option values from typed text or Python objects. A ValueError says what was expected."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from itertools import pairwise
from numbers import Number
from typing import Any

from brierly.frozen import frozen

MOST_BINS = 10_000
_DAYS = {"w": 7.0, "d": 1.0, "h": 1 / 24, "min": 1 / 1440, "s": 1 / 86400, "": 1.0}
# A bare m is minutes to some and months to others, and months differ in length.
SPANS = "90min, 12h, 30d or 2w (for 6 months, 183d)"

Columns = str | dict[str, Any]
Bins = int | str | tuple[float, ...]


def is_list(value: Any) -> bool:
    sized = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | Mapping)


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if is_list(value) or isinstance(value, Mapping | bytes):
        raise ValueError("one name or value")
    return str(value)


@frozen(eq=False)
class InMemory:
    """A table or an upload as an option's value. Results and other processes get only its name."""

    value: Any

    def __str__(self) -> str:
        return name if isinstance(name := getattr(self.value, "name", None), str) else "FILE"

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def source(value: Any) -> str | InMemory:
    if isinstance(value, str | os.PathLike):
        return text(value)
    return value if isinstance(value, InMemory) else InMemory(value)


def flag(value: Any) -> bool:
    if str(value) not in ("True", "False", "1", "0") or isinstance(value, str):
        raise ValueError("true or false")
    return bool(value)


def number(value: Any) -> float:
    """`70%` is 0.7, exactly as if that had been typed."""
    try:
        typed = text(value).strip()
        found = float(Decimal(typed[:-1]) / 100) if typed.endswith("%") else float(typed)
    except (ValueError, ArithmeticError):
        found = math.nan
    if not math.isfinite(found):
        raise ValueError("a number")
    return found


def positive(value: Any) -> float:
    if (found := number(value)) <= 0:
        raise ValueError("a number above 0")
    return found


def share(value: Any) -> float:
    if not 0 < (found := number(value)) < 1:
        raise ValueError("a number between 0 and 1, such as 0.95 or 95%")
    return found


def cut_off(value: Any) -> float:
    try:
        return share(value)
    except ValueError:
        raise ValueError("a probability above 0 and below 1, such as 0.2 or 20%") from None


def whole(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        typed = str(value).strip().removesuffix(".0")
        if not (typed.isdecimal() and len(typed) < 30 and least <= int(typed) <= most):
            raise ValueError(f"a whole number from {least:,} to {most:,}")
        return int(typed)

    return parse


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if (typed := str(value).strip().lower()) not in choices:
            raise ValueError(" or ".join(f'"{choice}"' for choice in choices))
        return typed

    return parse


def days(value: Any) -> float:
    """A span such as `30d`, `12h` or `2w`. A bare number is days, or the time column's units."""
    if hasattr(value, "total_seconds"):
        value = f"{value.total_seconds():f}s"
    found = re.fullmatch(r"(\d{1,12}\.?\d*|\.\d+) ?([a-z]*)", str(value).strip().lower())
    if not found or found[2] not in _DAYS:
        raise ValueError(f"a span such as {SPANS}")
    return float(found[1]) * _DAYS[found[2]]


def columns(value: Any) -> Columns:
    """A column or typed map, a dict from label to column, or such dicts by forecaster."""
    if not isinstance(value, Mapping):
        return text(value)
    if not value:
        raise ValueError("a column, or a map of labels to columns")
    return {text(label): columns(column) for label, column in value.items()}


def baseline(value: Any) -> Columns:
    if isinstance(value, str) and value.strip().lower() in ("sample", "past"):
        return value.strip().lower()
    return columns(value)


def bins(value: Any) -> Bins:
    if isinstance(value, str) and value.strip().lower() in ("auto", "exact"):
        return value.strip().lower()
    expected = (
        f"a count up to {MOST_BINS:,}, rising edges from 0 to 1 such as 0,0.1,0.5,1, "
        '"exact" or "auto"'
    )
    try:
        if isinstance(value, Number) or (isinstance(value, str) and "," not in value):
            return whole(1, MOST_BINS)(value)
        edges = [number(edge) for edge in (value if is_list(value) else text(value).split(","))]
    except ValueError:
        raise ValueError(expected) from None
    # linspace gives 0.30000000000000004, which would put a forecast of 0.3 in the bin below.
    edges = [
        round(edge, 9) if math.isclose(edge, round(edge, 9), rel_tol=1e-15) else edge
        for edge in edges
    ]
    rising = all(low < high for low, high in pairwise(edges))
    if not (rising and 2 <= len(edges) <= MOST_BINS + 1 and edges[0] >= 0 and edges[-1] <= 1):
        raise ValueError(expected)
    return tuple(sorted({0.0, *edges, 1.0}))
