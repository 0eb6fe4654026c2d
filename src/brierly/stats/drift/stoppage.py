"""Noticing that outcomes have stopped arriving for forecasts that are due."""

import math

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.drift.budget import RATE, STOPPAGE_SHARE, Budget
from brierly.stats.drift.records import Stoppage
from brierly.stats.drift.steps import Steps, running, split
from brierly.stats.segments import starts_run

GRACE = 7.0  # Days after it is due before any outcome is late.
LAGS = 3.0  # On top of that, this many times the stream's mean lag so far.
TRICKLE = 0.2  # A step is silent if less than this share of its outcomes came in time.
RUN = 3  # Steps in a row that it takes to start a stoppage, or to end one.


@frozen(slots=True)
class Silence:
    """A stoppage in one stream. `late` are the rows that set it off, and `groups` are theirs."""

    group: int | None
    time: float
    start: float
    last: float  # When its last silent step was found to be so.
    ended: float  # Infinite while it goes on.
    cleared: float  # When the outcomes of its last silent step were all in, or infinite.
    late: Ints
    groups: frozenset[int]


def find_stoppages(
    due: Floats,
    known: Floats,
    now: float,
    group: Ints | None = None,
    *,
    grace: float = GRACE,
    rate: float = RATE,
    per_group: bool = False,
) -> tuple[Stoppage, ...]:
    """Stoppages up to `now`, among all forecasts that should get an outcome.

    `known` is when each outcome arrived: NaN if it has not, and `due` if it has but no time
    was recorded.
    """
    is_judged, is_late = due + grace <= now, ~(known <= now) | (known > due + grace)
    if not (is_judged & is_late).any():
        return ()
    known = np.where(known <= now, np.maximum(known, due), np.inf)
    rows = np.flatnonzero(is_judged)
    order = rows[np.argsort(due[rows])]
    members = split(order, group)
    budget = Budget.plan([due[own] for own in members.values()], group is not None, rate, per_group)
    silences = [
        silence
        for code, own in ({None: order} | members).items()
        for silence in _silences(code, own, due[own], known[own], group, now, grace, budget)
    ]
    silences.sort(key=lambda silence: silence.time)
    ordered_due = due[order]

    def overdue(first: Silence) -> Ints:
        """All groups' missing rows, if they too were silent: one group is often just ahead."""
        low = np.searchsorted(ordered_due, first.start)
        span = order[low : np.searchsorted(ordered_due, due[first.late].max(), side="right")]
        missing = span[known[span] > first.time]
        return missing if len(missing) > (1 - TRICKLE) * len(span) else first.late

    return tuple(_stoppage(parts, overdue(parts[0]), group) for parts in _merge(silences, grace))


def _silences(
    group: int | None,
    rows: Ints,
    due: Floats,
    known: Floats,
    codes: Ints | None,
    now: float,
    grace: float,
    budget: Budget,
) -> list[Silence]:
    steps = Steps.of(due)
    deadline = deadlines(due, known, steps.time, grace)
    late = known > steps.repeat(deadline)
    silent = steps.sum(np.where(late, 0.0, 1.0)) < TRICKLE * steps.rows
    silent = silent[: np.searchsorted(deadline, now, side="right")]
    if silent.sum() < RUN:
        return []
    at = np.arange(len(silent))
    start = _run_starts(silent)
    # The chance of a silent step is their share before the run. Where there has been none,
    # one of many rows is less likely than one of few.
    silent_before = running(silent.astype(np.float64))[start]
    evidence = running(np.log((start + 1) / (silent_before + 1 / steps.rows[at])))
    allowed = STOPPAGE_SHARE * (budget.per_row(group, steps.time) * steps.rows)[start]
    enough = evidence[1:] - evidence[start] >= -np.log(allowed)
    lasting = at - start + 1 >= RUN
    fires = np.flatnonzero(silent & lasting & enough & (start - silent_before >= RUN))
    ends = np.append(np.flatnonzero(~silent & lasting), len(silent))

    found, begin = [], 0
    while (next_fire := np.searchsorted(fires, begin)) < len(fires):
        step = fires[next_fire]
        begin = ends[np.searchsorted(ends, step)]
        last = step + np.flatnonzero(silent[step:begin])[-1]
        ended = float(deadline[begin]) if begin < len(silent) else math.inf
        cleared = float(known[_rows_of(steps, last, last)].max())
        span = _rows_of(steps, start[step], step)
        missing = rows[span][late[span]]
        groups = frozenset(() if codes is None else np.unique(codes[missing]).tolist())
        time, since = float(deadline[step]), float(steps.time[start[step]])
        found.append(Silence(group, time, since, deadline[last], ended, cleared, missing, groups))
    return found


def _rows_of(steps: Steps, first: int, last: int) -> slice:
    return slice(steps.first[first], steps.first[last] + steps.rows[last])


def _run_starts(flags: Bools) -> Ints:
    """For each position, where its run of equal flags began."""
    return np.maximum.accumulate(np.arange(len(flags)) * starts_run(flags))


def deadlines(due: Floats, known: Floats, times: Floats, grace: float) -> Floats:
    """When the outcomes that are due at each of the ordered `times` become late."""
    return np.maximum.accumulate(times + grace + LAGS * _mean_lag(due, known, times))


def _mean_lag(due: Floats, known: Floats, times: Floats) -> Floats:
    """The mean wait for the outcomes that had arrived by each time."""
    order = np.argsort(known)
    arrived = np.searchsorted(known[order], times, side="right")
    lag: Floats = running((known - due)[order])[arrived] / np.maximum(arrived, 1)
    return lag


def _groups(parts: list[Silence]) -> set[int]:
    return {code for part in parts for code in part.groups}


def _merge(silences: list[Silence], grace: float) -> list[list[Silence]]:
    """Join each silence to a stoppage that it is part of, or begin one with it."""
    merged: list[list[Silence]] = []
    live: list[list[Silence]] = []
    for new in silences:
        live = [parts for parts in live if any(part.ended > new.time for part in reversed(parts))]
        home = next((parts for parts in live if _belongs(new, parts, grace)), None)
        if home is None:
            home = []
            merged.append(home)
            live.append(home)
        home.append(new)
    return merged


def _belongs(new: Silence, parts: list[Silence], grace: float) -> bool:
    """Whether it began with the others, lies in their groups, or falls in a general stoppage."""
    if abs(new.start - parts[0].start) <= grace:
        return True
    still = [part for part in parts if part.ended > new.time]
    general = any(len(part.groups) > 1 and part.start <= new.start for part in still)
    return general or new.groups <= _groups(still)


def _stoppage(parts: list[Silence], overdue: Ints, group: Ints | None) -> Stoppage:
    opening = [part for part in parts if part.time == parts[0].time]
    missing = np.unique(np.concatenate([overdue, *(part.late for part in opening)]))
    first_groups = set() if group is None else set(group[missing].tolist())
    # A group whose season closed during the stoppage never resumes: the last to be silent counts.
    ends = [min(part.ended, max(part.cleared, part.time)) for part in parts]
    resumed = max((end for end in ends if end < math.inf), default=-math.inf)
    ongoing = any(
        end == math.inf and part.last > resumed for part, end in zip(parts, ends, strict=True)
    )
    return Stoppage(
        group=min(first_groups) if len(first_groups) == 1 else None,
        groups=tuple(sorted(first_groups | _groups(parts))),
        time=parts[0].time,
        start=min(part.start for part in opening),
        ended=None if ongoing else resumed,
        missing=len(missing),
    )
