"""When each group's forecasts came: whether they have stopped, or all lie on one date."""

from collections.abc import Iterator

import numpy as np

from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.results.monitor import Alert, Obstacle
from brierly.stats.arrays import Floats, Ints
from brierly.validate.forecasts import Forecasts
from brierly.verbs.monitor.alerts import Raised, Reporter
from brierly.verbs.monitor.calendar import Calendar

# With fewer forecasts, it is their number that stands in the way, and not their dates.
_FEWEST_ROWS = 50
# Fewer gaps between forecasts say too little about the usual one.
_FEWEST_GAPS = 8
# Next season's break may be somewhat longer than the last.
_LONGEST_GAPS = 1.25
# Together, three usual gaps for a schedule, and twelve for arrivals at random. Of those, one in
# 160,000 is longer, which is 2.5% over 4,000.
_MEAN_GAPS, _GAP_DEVIATIONS = 3, 9
# A source that fell silent before any monthly job could have missed it is an archive.
_NEWS_DAYS = 62


@frozen(slots=True)
class Activity:
    """`last` is the latest due time by now; `silent_from` when the pause since grew too long."""

    last: float
    silent_from: float | None
    on_one_date: bool

    def obstacle(self, too_few: bool) -> Obstacle | None:
        if self.silent_from is not None:
            return "no_recent_forecasts"
        return "one_date" if self.on_one_date else "few_forecasts" if too_few else None


def activity_of(
    used: Forecasts, pending: Forecasts | None, calendar: Calendar, grace: float
) -> dict[int | None, Activity]:
    """Of one forecaster, by group and over all (None). A forecast with no outcome counts too."""
    parts = [(calendar.due(used), used.group)]
    if pending is not None and pending.time is not None:
        parts.append((calendar.read(pending.time), pending.group))
    due = np.concatenate([times for times, _ in parts])
    found: dict[int | None, Activity] = {
        None: _by_group(due, np.zeros(len(due), np.intp), calendar.now, grace)[0]
    }
    if used.group is not None:
        codes = np.concatenate([key.codes for _, key in parts if key is not None])
        found.update(_by_group(due, codes, calendar.now, grace).items())
    return found


def _by_group(due: Floats, group: Ints, now: float, grace: float) -> dict[int, Activity]:
    count = int(group.max()) + 1
    goes_on = np.bincount(group[due > now], minlength=count) > 0
    due, group = due[due <= now], group[due <= now]
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, group, due)
    np.maximum.at(last, group, due)
    sizes = np.bincount(group, minlength=count)
    # A date that holds most of all rows is their median.
    median = np.partition(due, len(due) // 2)[len(due) // 2]
    crowded = (first == last) | (2 * np.bincount(group[due == median], minlength=count) > sizes)
    crowded &= sizes >= _FEWEST_ROWS

    silent_from = {}
    rows = np.flatnonzero((~goes_on & (now - last > grace))[group])
    rows = rows[np.argsort(group[rows], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(group[rows])) + 1) if len(rows) else ():
        code = int(group[own[0]])
        if (limit := last[code] + grace + _longest_usual_pause(due[own])) < now:
            silent_from[code] = float(limit)
    return {
        code: Activity(float(last[code]), silent_from.get(code), bool(crowded[code]))
        for code in np.flatnonzero(sizes).tolist()
    }


def _longest_usual_pause(due: Floats) -> float:
    gaps = np.diff(np.unique(due))
    if len(gaps) < _FEWEST_GAPS:
        return np.inf
    usual = _MEAN_GAPS * gaps.mean() + _GAP_DEVIATIONS * gaps.std()
    return float(max(usual, _LONGEST_GAPS * gaps.max()))


def silences(
    activity: dict[str, dict[int | None, Activity]], reporter: Reporter
) -> Iterator[Raised]:
    """An alert for each forecaster who has stopped, or else for each group in which they have."""
    calendar = reporter.calendar
    ends = [groups[None].silent_from for groups in activity.values()]
    if all(end is not None and end < calendar.now - _NEWS_DAYS for end in ends):
        return
    for name, groups in activity.items():
        silent = {code: one for code, one in groups.items() if one.silent_from is not None}
        for code, one in ({None: silent[None]} if None in silent else silent).items():
            assert one.silent_from is not None
            where = f" for {quoted(name)}" if reporter.several else ""
            where += reporter.place(code)
            alert = Alert(
                forecaster=name,
                group=reporter.group(code),
                kind="forecasts_stopped",
                time=calendar.text(one.silent_from),
                message=f"Forecasts have stopped{where}: the last was due on "
                f"{calendar.day(one.last)}, and no pause before was as long.",
                start=calendar.text(one.last),
                until=calendar.text(one.silent_from),
                ended=None,
                n=0,
            )
            yield Raised(alert, calendar.rounded(one.silent_from), code)
