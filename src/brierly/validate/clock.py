"""Times on one axis, in days, and how two of them are ordered."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from brierly.cells.text import BadCell
from brierly.cells.times import to_times
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.sources import Table, Times
from brierly.stats.arrays import Array, Bools, Floats

_MICROSECONDS = 86_400_000_000
# Each different unreadable cell costs a pass over the column.
_MOST_UNREADABLE = 20


@frozen(slots=True)
class Clock:
    """`days` counts from 1970, NaN where missing; a `numeric` column keeps its own units.

    `local` counts likewise to each time as it was written, where its zone is not UTC.
    """

    days: Floats
    date_only: Bools
    zoned: bool
    numeric: bool
    local: Floats | None = None

    @classmethod
    def of(cls, times: Times) -> "Clock":
        values = times.values
        if times.numeric:
            return cls(values, np.zeros(len(values), bool), False, True)
        local = None if times.local is None else _days(times.local)
        date_only = np.full(len(values), times.date_only)
        return cls(_days(values), date_only, times.zoned, False, local)

    def __getitem__(self, rows: Array | slice) -> "Clock":
        local = None if self.local is None else self.local[rows]
        return Clock(self.days[rows], self.date_only[rows], self.zoned, self.numeric, local)

    def or_else(self, other: "Clock") -> "Clock":
        """With the other's times where this has none."""
        gap, local = self.missing, None
        if self.local is not None or other.local is not None:
            local = np.where(gap, other.dates, self.dates)
        return Clock(
            np.where(gap, other.days, self.days),
            np.where(gap, other.date_only, self.date_only),
            self.zoned or other.zoned,
            self.numeric or other.numeric,
            local,
        )

    @property
    def missing(self) -> Bools:
        return np.isnan(self.days)

    @property
    def dates(self) -> Floats:
        """Whole days as written, so that the hours of one day do not tell its rows apart."""
        if self.numeric or (self.local is None and self.date_only.all()):
            return self.days
        return np.floor(self.days if self.local is None else self.local)

    def text(self, days: float) -> str:
        return self.texts(np.array([days]))[0]

    def texts(self, days: Floats) -> list[str]:
        """Times on this axis in ISO 8601, to the second."""
        if self.numeric:
            return [f"{one:.15g}" for one in days.tolist()]
        moments = np.datetime_as_string(np.rint(days * 86_400).astype("datetime64[s]")).tolist()
        each, zone = zip(moments, (days % 1 == 0).tolist(), strict=True), "Z" if self.zoned else ""
        return [moment.partition("T")[0] if is_date else moment + zone for moment, is_date in each]

    def after(self, other: "Clock", or_at: bool = False) -> Bools:
        """Rows known to be later than `other`. Within a bare date, nothing is known."""
        by_date = self.date_only | other.date_only
        exactly = self.days >= other.days if or_at else self.days > other.days
        return np.where(by_date, self.dates > other.dates, exactly)

    def unordered(self, other: "Clock") -> Bools:
        """Rows on the same day as `other`, where one of the two has no time of day."""
        return np.asarray((self.date_only | other.date_only) & (self.dates == other.dates))


def _days(moments: Array) -> Floats:
    days: Floats = moments.view(np.int64) / _MICROSECONDS
    days[np.isnat(moments)] = np.nan
    return days


def readable_dates(table: Table, column: str) -> Clock:
    """Of a column that nobody named, and whose few unreadable cells therefore count as empty."""
    for _ in range(_MOST_UNREADABLE):
        cells = table.frame[column]
        try:
            return Clock.of(to_times(cells, table.format(column)))
        except BadCell as bad:
            if bad.option:
                break
            is_bad = cells.eq_missing(cells.slice(bad.index, 1))
            table = replace(table, frame=table.frame.with_columns(cells.set(is_bad, None)))
    raise InputError(
        f"Errors move together within {quoted(column)}, but many of its cells are no dates. "
        "Correct them, or add --independent.",
        code="not_a_date",
        option="independent",
        column=column,
    )


def check_comparable(clocks: dict[str, Clock]) -> None:
    """`clocks` is keyed by how a message should name each."""
    filled = {name: clock for name, clock in clocks.items() if not clock.missing.all()}
    for (one, first), (other, second) in combinations(filled.items(), 2):
        if first.numeric != second.numeric:
            dates, numbers = (other, one) if first.numeric else (one, other)
            raise InputError(
                f"{dates} holds dates but {numbers} plain numbers, so they cannot be compared. "
                "Write both the same way.",
                code="bad_time",
            )
        timed = all((~clock.date_only & ~clock.missing).any() for clock in (first, second))
        if timed and first.zoned != second.zoned:
            zoned, bare = (one, other) if first.zoned else (other, one)
            raise InputError(
                f"{zoned} has times with a time zone and {bare} times without, so they cannot be "
                "compared. Give both a zone, such as Z or +01:00, or neither.",
                code="bad_time",
            )
