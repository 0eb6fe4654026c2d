"""A number with its uncertainty, or the reason why there is none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats
from brierly.stats.records import records

INFINITE = "infinite: something happened that was given a probability of 0"
INFINITE_GAP = "infinite: one of them gave a probability of 0 to something that happened"

# One text for all, or an array with one, or None, for each.
Texts = str | Array | None


@frozen(slots=True)
class Estimate:
    """A value, its interval and its plain standard error.

    `reason` says why the value, or only its interval, is missing.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    method: str | None = None
    reason: str | None = None

    @property
    def is_infinite(self) -> bool:
        return self.reason in (INFINITE, INFINITE_GAP)

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    @classmethod
    def between(cls, value: float, low: float, high: float, se: float, method: str) -> "Estimate":
        """An estimate whose interval is stretched, if need be, to contain its value."""
        return cls(float(value), float(min(low, value)), float(max(high, value)), float(se), method)


@frozen(slots=True)
class Estimates:
    """Many estimates as columns, with NaN for what is missing."""

    value: Floats
    low: Floats
    high: Floats
    se: Floats
    method: Texts = None
    reason: Texts = None

    @classmethod
    def between(
        cls, value: Floats, low: Floats, high: Floats, se: Floats, method: Texts
    ) -> "Estimates":
        """Each interval is stretched, if need be, to contain its value."""
        return cls(value, np.minimum(low, value), np.maximum(high, value), se, method)

    @classmethod
    def joined(cls, parts: Sequence["Estimates"]) -> "Estimates":
        def column(name: str, dtype: type) -> Any:
            each: Iterator[Array] = (np.asarray(getattr(part, name), dtype) for part in parts)
            return np.concatenate(
                [np.broadcast_to(x, len(p.value)) for x, p in zip(each, parts, strict=True)]
            )

        numbers = [column(name, float) for name in ("value", "low", "high", "se")]
        return cls(*numbers, *(column(name, object) for name in ("method", "reason")))

    def noting(self, where: Bools, reason: str) -> "Estimates":
        if not np.count_nonzero(where):
            return self
        return replace(self, reason=chosen(where, reason, self.reason))

    def without_interval(self, where: Bools, reason: str) -> "Estimates":
        if not np.count_nonzero(where):
            return self
        low, high, se = (np.where(where, np.nan, x) for x in (self.low, self.high, self.se))
        method, why = chosen(where, None, self.method), chosen(where, reason, self.reason)
        return Estimates(self.value, low, high, se, method, why)

    def undefined(self, where: Bools, reason: str) -> "Estimates":
        if not np.count_nonzero(where):
            return self
        value = np.where(where, np.nan, self.value)
        return replace(self.without_interval(where, reason), value=value)

    def take(self, places: Array) -> "Estimates":
        columns = (self.value, self.low, self.high, self.se, self.method, self.reason)
        taken: list[Any] = [x[places] if isinstance(x, np.ndarray) else x for x in columns]
        return Estimates(*taken)

    def records(self) -> list[Estimate]:
        numbers = map(or_none, (self.value, self.low, self.high, self.se))
        texts = (
            one.tolist() if isinstance(one, np.ndarray) else repeat(one)
            for one in (self.method, self.reason)
        )
        return records(Estimate, *numbers, *texts)


def chosen(where: Bools, text: Texts, otherwise: Texts) -> Array:
    return np.where(where, np.asarray(text, object), np.asarray(otherwise, object))


def or_none(values: Floats) -> list[Any]:
    """As Python's floats, with None for NaN."""
    gaps = np.isnan(values)
    found = np.where(gaps, np.array(None), values) if np.count_nonzero(gaps) else values
    listed: list[Any] = found.tolist()
    return listed


def tidy(counts: Floats) -> list[float]:
    """Numbers of cases, each an integer unless time shares or weights have split cases."""
    whole = np.rint(counts)
    is_whole, exact = np.abs(counts - whole) <= 1e-6 * (whole > 0), whole.astype(np.int64)
    found = exact if is_whole.all() else np.where(is_whole, exact.astype(object), counts)
    listed: list[float] = found.tolist()
    return listed
