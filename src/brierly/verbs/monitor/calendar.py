"""The monitor's time: when rows are due, what has arrived by now, and how a time is written."""

import math
from dataclasses import replace

import numpy as np

from brierly.errors import InputError
from brierly.evaluation.load import Loaded
from brierly.frozen import frozen
from brierly.options.monitor import MonitorOptions
from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.drift.settling import Settlement
from brierly.stats.drift.steps import with_overall
from brierly.validate import faults
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts
from brierly.validate.timeline import typed_time

_SUNDAY = 3  # The first one of 1970, in days.
_MOMENT = 1e-9


@frozen(slots=True)
class Calendar:
    """With `whole_days`, due times are bare dates, so all other times count as dates too."""

    clock: Clock
    whole_days: bool
    now: float

    @classmethod
    def of(cls, loaded: Loaded[MonitorOptions]) -> "Calendar":
        used, options, today = loaded.used, loaded.options, loaded.checked.today
        known = faults.known_at(used)
        assert known is not None
        clock = known if used.time is None or used.time.missing.all() else used.time
        if known.missing.all():
            raise InputError(
                f"No forecast in {loaded.job.source.name} that has an outcome has a time. "
                "Name another column with --time.",
                code="option_needed",
                option="time",
            )
        if not clock.numeric and options.every % 1:
            raise InputError(
                '--every takes "day", "week" or whole days, such as 30d.',
                code="bad_option",
                option="every",
            )
        calendar = cls(clock[:0], bool((clock.date_only | clock.missing).all()), math.nan)
        if options.as_of and today is not None:
            return replace(calendar, now=calendar.end_of(today))
        now = float(np.nanmax(calendar.read(known)))
        if options.is_unattended and not clock.numeric:
            now = max(now, calendar.typed("today", "--as-of", options))
        return replace(calendar, now=now)

    def read(self, clock: Clock) -> Floats:
        return clock.dates if self.whole_days else clock.days

    def end_of(self, moment: Clock) -> float:
        """A bare date includes all of its day."""
        rest = 1 - _MOMENT if moment.date_only[0] and not self.whole_days else 0.0
        return float(self.read(moment)[0]) + rest

    def typed(self, text: str, option: str, options: MonitorOptions) -> float:
        moment = typed_time(text, option, options, self.clock.numeric)
        check_comparable({option: moment, "--time": self.clock})
        return self.end_of(moment)

    def due(self, rows: Forecasts) -> Floats:
        """A row with no due time takes that of its outcome."""
        due = [self.read(clock) for clock in (rows.time, rows.resolved) if clock is not None]
        return due[0] if len(due) == 1 else np.where(np.isnan(due[0]), due[1], due[0])

    def dates(self, time: Floats) -> Floats:
        return time if self.clock.numeric or self.whole_days else np.floor(time)

    def period_ends(self, time: Floats, every: float) -> Floats:
        """The last date of each time's period. Weeks end on Sundays, whatever the data."""
        origin = 0 if self.clock.numeric else _SUNDAY
        ends: Floats = origin + every * np.ceil((self.dates(time) - origin) / every - _MOMENT)
        return np.maximum(ends, self.dates(time))

    def rounded(self, time: float) -> float:
        """The first time on the calendar by which `time` has come."""
        return float(math.ceil(time - _MOMENT)) if self.whole_days else time

    def text(self, time: float) -> str:
        return self.clock.text(self.rounded(time))

    def day(self, time: float) -> str:
        """A time in a sentence."""
        return f"time {time:.10g}" if self.clock.numeric else self.text(time).partition("T")[0]

    def texts(self, dates: Floats) -> list[str]:
        distinct, place = np.unique(dates, return_inverse=True)
        found: list[str] = np.array(self.clock.texts(distinct), object)[place].tolist()
        return found


def joined(used: Array, pending: Array) -> Array:
    return np.append(used, pending) if len(pending) else used


def due_by_now(loaded: Loaded[MonitorOptions], calendar: Calendar) -> Loaded[MonitorOptions]:
    """Without the rows that have no place in time, or whose place is still to come."""
    used, due = loaded.used, calendar.due(loaded.used)
    reasons = {"missing_time": np.isnan(due), "not_due": due > calendar.now}
    places = {reason: used.positions(rows) for reason, rows in reasons.items()}
    kept = used.take(due <= calendar.now)
    return loaded.choosing(loaded.checked.selection.leaving_out(places, used=kept))


@frozen(slots=True)
class Arrivals:
    """Each question that is due by now, with when its outcome arrived (NaN if it has not)."""

    due: Floats
    known: Floats
    group: Ints | None
    settling: dict[int | None, Settlement]

    @classmethod
    def of(cls, loaded: Loaded[MonitorOptions], calendar: Calendar) -> "Arrivals":
        used, pending = loaded.used, loaded.checked.selection.pending
        arrived = faults.known_at(used)
        assert arrived is not None
        never = np.full(len(pending), np.nan)
        waiting = never if pending.time is None else calendar.read(pending.time)
        due, known = joined(calendar.due(used), waiting), joined(calendar.read(arrived), never)
        ids, group = (
            None if mine is None or theirs is None else joined(mine.codes, theirs.codes)
            for mine, theirs in ((used.id, pending.id), (used.group, pending.group))
        )
        counted = due <= calendar.now
        if ids is not None and counted.any():
            counted &= ~faults.after_first([ids] if group is None else [ids, group], counted)
        rows = slice(None) if counted.all() else counted
        due, known, group = due[rows], known[rows], None if group is None else group[rows]
        settling = {}
        if used.resolved is not None and not (known <= due).all():
            order = np.argsort(due)
            settling = {
                code: Settlement.of(due[rows], known[rows], loaded.options.grace)
                for code, rows in with_overall(order, group).items()
            }
        return cls(due, known, group, settling)

    def settled(self, group: int | None, due: float) -> float:
        return self.settling[group].at(due) if group in self.settling else due

    def frontier(self, group: int | None, now: float) -> float:
        return self.settling[group].frontier(now) if group in self.settling else now

    def overdue(self, before: float) -> dict[int | None, int]:
        late = np.isnan(self.known) & (self.due <= before)
        counts = [] if self.group is None else np.bincount(self.group[late]).tolist()
        return {None: int(late.sum())} | dict(enumerate(counts))
