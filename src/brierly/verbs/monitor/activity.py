"""When each group's forecasts came: whether they have stopped, or all lie on one date."""

from collections.abc import Iterator

import numpy as np

from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.results.monitor import Alert, Obstacle
from brierly.stats.arrays import Floats
from brierly.stats.drift.steps import with_overall
from brierly.validate.forecasts import Forecasts
from brierly.verbs.monitor.alerts import Raised, Reporter
from brierly.verbs.monitor.calendar import Calendar, joined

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
    due, group = calendar.due(used), None if used.group is None else used.group.codes
    if pending is not None and pending.time is not None:
        due = joined(due, calendar.read(pending.time))
        if group is not None and pending.group is not None:
            group = joined(group, pending.group.codes)
    past, found = due[due <= calendar.now], {}
    # A date that holds most of all rows is their median.
    past.partition(len(past) // 2)
    median = past[len(past) // 2]
    for code, rows in with_overall(np.arange(len(due)), group).items():
        own = due[rows]
        goes_on = (own > calendar.now).any()
        if not len(own := own[own <= calendar.now]):
            continue
        last, limit = float(own.max()), np.inf
        if not goes_on and calendar.now - last > grace:
            limit = last + grace + _longest_usual_pause(own)
        crowded = own.min() == last or 2 * np.count_nonzero(own == median) > len(own)
        silent_from = limit if limit < calendar.now else None
        found[code] = Activity(last, silent_from, bool(crowded) and len(own) >= _FEWEST_ROWS)
    return found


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
