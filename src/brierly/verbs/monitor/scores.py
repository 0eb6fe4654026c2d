"""Rolling scores, the latest window and calibration by bin, for all rows and for every group."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from brierly.evaluation.recipe import edges_of
from brierly.frozen import frozen
from brierly.kinds.base import Settings
from brierly.options.monitor import MonitorOptions
from brierly.results.monitor import Period, Reliability, Series
from brierly.results.score import Group
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import is_long_and_sorted, side_by_side
from brierly.stats.calibration import bins, low_bins
from brierly.stats.drift.steps import split
from brierly.stats.inference.estimate import tidy
from brierly.stats.inference.partition import with_units
from brierly.stats.inference.rolling import Rolled, Windows
from brierly.stats.inference.units import Influence, UnitSums
from brierly.stats.ordering import by_time
from brierly.stats.sample import Sample, Scored
from brierly.stats.segments import Segments, in_segment, starts_run
from brierly.stats.tallies.tally import Tally
from brierly.validate.forecasts import Forecasts
from brierly.verbs.monitor.calendar import Calendar

# Groups are scored in lots of about this many rows, which keeps the arrays of a lot small.
_ROWS_AT_ONCE = 1 << 18


@frozen(slots=True)
class Scores:
    """Of one forecaster in one group. The `series` still lacks their names."""

    series: Series = Series("", {}, (), *[np.empty(0)] * 8)
    recent: Period | None = None
    whole: Period | None = None
    calibration: tuple[Reliability, ...] = ()

    def named(self, forecaster: str, group: Group) -> Series:
        return replace(self.series, forecaster=forecaster, group=group)


@frozen(slots=True)
class WindowScorer:
    """`frontier` gives the time up to which a group's outcomes count; None is all groups."""

    calendar: Calendar
    options: MonitorOptions
    frontier: Callable[[int | None], float]

    def of(self, rows: Forecasts) -> dict[int | None, Scores]:
        """By the code of each group that has rows, after None for all of them."""
        scored = replace(rows.scored(), time=None)
        due = scored.of_source(self.calendar.due(rows))
        order = by_time(due)
        lots: list[list[tuple[int | None, Ints]]] = [[(None, order)]]
        if rows.group is not None:
            members = list(split(order, scored.of_source(rows.group.codes)).items())
            lot = np.cumsum([len(own) for _, own in members]) // _ROWS_AT_ONCE
            lots += [members[a:b] for a, b in pairwise([*starts_run(lot).nonzero()[0], None])]
        works = [partial(self._of_groups, rows, scored, due, dict(lot)) for lot in lots]
        return {code: one for lot in side_by_side(works, len(due)) for code, one in lot.items()}

    def _of_groups(
        self, source: Forecasts, scored: Scored, due: Floats, members: dict[int | None, Ints]
    ) -> dict[int | None, Scores]:
        found, counted = dict.fromkeys(members, Scores()), {}
        for code, own in members.items():
            if size := bisect_right(own, self.frontier(code), key=due.item):
                counted[code] = own[:size]
        if counted:
            order, *more = counted.values()
            order = np.concatenate([order, *more]) if more else order
            rows = slice(None) if len(order) == len(due) and is_long_and_sorted(order) else order
            groups, time = Segments.of_sizes(list(map(len, counted.values()))), due[rows]
            dates = None if source.time is None else self.calendar.dates(time)
            windows = Windows(replace(scored.take(rows), groups=groups), time, dates)
            today = self.calendar.dates(np.array(list(map(self.frontier, counted))))
            found |= zip(counted, self._of_windows(source, windows, today), strict=True)
        return found

    def _of_windows(self, source: Forecasts, windows: Windows, today: Floats) -> list[Scores]:
        calendar, options, groups = self.calendar, self.options, windows.groups
        time, beyond = windows.time[windows.times.starts], groups.edges[1:]

        def starts(window: int | str, stop: Ints, ends: Floats) -> Ints:
            if isinstance(window, int):
                return windows.last(window, stop)
            earliest = in_segment(groups.ids[stop - 1], ends - float(window.removesuffix("d")))
            return in_segment(groups.ids, calendar.dates(time)).searchsorted(earliest, "right")

        ends = calendar.period_ends(time, options.every)
        stop = np.union1d(np.flatnonzero(ends[1:] != ends[:-1]) + 1, beyond)
        ends = np.minimum(ends[stop - 1], today[groups.ids[stop - 1]])
        start = starts(options.window, stop, ends)
        filled = start < stop
        start, stop, ends = start[filled], stop[filled], ends[filled]
        latest = starts(options.window, beyond, today)
        firsts = np.append(np.minimum(latest, beyond - 1), groups.starts)
        rolled = windows.scores(
            np.append(start, firsts), np.concatenate([stop, beyond, beyond]), options.level
        )
        periods = self._periods(
            rolled, time[firsts], np.tile(time[beyond - 1], 2), source.kind.events == 1
        )
        recent = [
            one if has_rows else None
            for one, has_rows in zip(periods, latest < beyond, strict=False)
        ]
        score, skill, points = rolled.score, rolled.skill, groups.keeping(stop - 1)
        columns = [rolled.cases, score.value, score.low, score.high, rolled.baseline]
        columns += [skill.value, skill.low, skill.high]
        series = [
            Series("", {}, times, *(column[points[at]] for column in columns))
            for at, times in enumerate(points.tuples(list(calendar.texts(ends))))
        ]
        first = windows.times.edges[starts(options.calibration_window, beyond, today)]
        calibration = self._calibration(source, windows, first)
        return list(map(Scores, series, recent, periods[len(groups) :], calibration))

    def _periods(self, rolled: Rolled, first: Floats, last: Floats, has_rate: bool) -> list[Period]:
        """From the last of the windows."""
        own = np.arange(len(rolled.cases))[-len(first) :]
        return list(
            map(
                Period,
                *(map(self.calendar.text, ends.tolist()) for ends in (first, last)),
                tidy(rolled.cases[own]),
                rolled.rates[-1, own].tolist() if has_rate else [None] * len(own),
                rolled.score.take(own).records(),
                rolled.baseline[own].tolist(),
                rolled.skill.take(own).records(),
            )
        )

    def _calibration(
        self, source: Forecasts, windows: Windows, first: Ints
    ) -> list[tuple[Reliability, ...]]:
        """Of each group's rows from its `first` on."""
        groups = windows.rows.segments
        sizes = groups.edges[1:] - first
        found: list[tuple[Reliability, ...]] = [()] * len(groups)
        if not (source.kind.events and sizes.any()):
            return found
        recent = np.arange(sizes.sum()) + (groups.edges[1:] - sizes.cumsum()).repeat(sizes)
        dates, filled = None if windows.dates is None else windows.dates[recent], sizes.nonzero()[0]
        rows = replace(
            windows.rows.take(recent), time=dates, groups=Segments.of_sizes(sizes[filled])
        )
        units, placed = with_units(rows)
        rows = replace(rows, unit=placed.unit, other_unit=placed.other_unit)
        may_split = self.options.bins == "auto" and source.kind.events == 1
        settings = Settings(edges_of(self.options), low_bins=may_split)
        starts = list(map(self.calendar.text, windows.time[first[filled]].tolist()))
        for label, event in zip(source.categories or [None], rows.made().events(), strict=True):
            fine = bins.BinSums.of(Tally.of(event), settings.summed_edges)
            binned, _ = low_bins.shown(fine, settings.edges, settings.low_bins)
            sums = units.answers(event, [partial(_of_bins, binned, event)]) if units.any else {}
            tables = bins.tables(binned, self.options.level, UnitSums(units, sums))
            for at, start, table in zip(filled.tolist(), starts, tables, strict=True):
                found[at] += (Reliability(label, start, table),)
        return found


def _of_bins(binned: bins.BinSums, event: Sample) -> dict[str, Influence]:
    return {"bins": binned.influence(event)}
