"""A number with its uncertainty, or the reason why there is none."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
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
        return (self.reason or "").startswith("infinite")

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    @classmethod
    def between(cls, value: float, low: float, high: float, se: float, method: str) -> "Estimate":
        """An estimate whose interval is stretched, if need be, to contain its value."""
        return cls(float(value), float(min(low, value)), float(max(high, value)), float(se), method)
