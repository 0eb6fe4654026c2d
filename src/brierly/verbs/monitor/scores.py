"""Rolling scores, the latest window and calibration by bin, for every stream."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from brierly.options.monitor import MonitorOptions
from brierly.results.monitor import Period, Reliability, Series
from brierly.results.score import Group
from brierly.stats.arrays import Floats, Ints
from brierly.stats.calibration import bins
from brierly.stats.drift.steps import with_overall
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import ONE_UNIT
from brierly.stats.inference.means import FEW_EVENTS, FEWEST_EVENTS
from brierly.stats.inference.units import units_of
from brierly.stats.rolling import Stream, Sums, Windows
from brierly.stats.rolling_intervals import Estimates, estimates
from brierly.stats.tallies.tally import Tally
from brierly.validate.forecasts import Forecasts
from brierly.verbs.entries import edges_of
from brierly.verbs.monitor.calendar import Calendar


@dataclass(frozen=True, slots=True)
class Scores:
    """`sums` has a window for each of `dates`, and then one for each of `periods`: the latest
    window and the whole stream, where they have rows. Periods still lack their estimates."""

    dates: Floats
    sums: Sums
    periods: dict[str, Period]
    rough: dict[str, bool]
    calibration: tuple[Reliability, ...]


def streams(rows: Forecasts, due: Floats) -> Iterator[tuple[int | None, Stream]]:
    """All rows in order of time, and then each group's."""
    group = None if rows.group is None else rows.group.codes
    if rows.numeric is not None:
        whole = Stream(rows.layout(), due, rows.losses(), rows.baseline_losses(), numeric=True)
    else:
        sample, source = rows.sample(), rows.sample_rows()
        assert sample.baseline is not None
        rival = sample.scoring.rules["brier"](sample.baseline, sample.outcome)
        whole = Stream(sample, due[source], sample.loss("brier"), rival, numeric=False)
        group = None if group is None else group[source]
    whole = replace(whole, sample=replace(whole.sample, time=None))
    order = np.argsort(whole.time, kind="stable")
    for code, own in with_overall(order, group).items():
        yield code, whole.take(own)


@dataclass(frozen=True, slots=True)
class Scorer:
    calendar: Calendar
    options: MonitorOptions
    categories: tuple[str, ...] | None

    def of(self, stream: Stream, until: float) -> Scores | None:
        """Of the rows that were due by `until`, if there are any."""
        calendar, options = self.calendar, self.options
        count = int(np.searchsorted(stream.time, until, side="right"))
        if not count:
            return None
        stream = stream if count == len(stream.time) else stream.take(np.arange(count))
        windows, dates = Windows(stream), calendar.dates(stream.time)
        today = calendar.dates(np.array([until]))
        ends = calendar.period_ends(stream.time, options.every)
        stop = np.append(np.flatnonzero(ends[1:] != ends[:-1]) + 1, count)
        ends = np.minimum(ends[stop - 1], today)

        def starts(window: int | str, stop: Ints, ends: Floats) -> Ints:
            if isinstance(window, int):
                return windows.last(window, stop)
            return np.searchsorted(dates, ends - float(window.removesuffix("d")), side="right")

        start = starts(options.window, stop, ends)
        filled = start < stop
        latest, for_bins = (
            int(starts(window, stop[-1:], today)[0])
            for window in (options.window, options.calibration_window)
        )
        firsts = {name: at for name, at in (("recent", latest), ("whole", 0)) if at < count}
        sums = windows.sums(
            np.append(start[filled], list(firsts.values())),
            np.append(stop[filled], [count] * len(firsts)),
        )
        described = {name: self._period(stream, at) for name, at in firsts.items()}
        return Scores(
            ends[filled],
            sums,
            {name: period for name, (period, _) in described.items()},
            {name: rough for name, (_, rough) in described.items()},
            () if stream.numeric or for_bins == count else self._calibration(stream, for_bins),
        )

    def _period(self, stream: Stream, first: int) -> tuple[Period, bool]:
        """The rows from `first` on, and whether they hold too few events for a firm interval."""
        sample, rate, rough = stream.sample, None, False
        if not stream.numeric:
            mass, cases = (
                np.bincount(
                    sample.outcome[first:],
                    None if each is None else each[first:],
                    sample.scoring.outcomes,
                )
                for each in (sample.mass, sample.count)
            )
            rate = None if self.categories else float(mass[1] / mass.sum())
            rough = bool(cases.sum() - cases.max() < FEWEST_EVENTS - 1e-9)
        start, end = (self.calendar.text(stream.time[at]) for at in (first, -1))
        return Period(start, end, 0, rate, Estimate(None), 0.0, Estimate(None)), rough

    def _calibration(self, stream: Stream, first: int) -> tuple[Reliability, ...]:
        sample = stream.sample.take(np.arange(first, len(stream.time)))
        start, found = self.calendar.text(stream.time[first]), []
        for code, label in enumerate(self.categories or [None]):
            event = sample if label is None else sample.event(code)
            sums = bins.BinSums.of(Tally.of(event), edges_of(self.options))
            table = bins.table(sums, self.options.level, units_of(event))
            found.append(Reliability(label, start, table))
        return tuple(found)

    def finished(
        self, scored: list[tuple[str, Group, Scores | None]], worst: float
    ) -> Iterator[tuple[Series, dict[str, Period]]]:
        """Each stream's series and periods. The intervals of all are found in one pass."""
        parts = [scores for *_, scores in scored if scores is not None]
        columns, times = [np.empty(0)] * 8, []
        if parts:
            sums = Sums.joined([scores.sums for scores in parts])
            score, baseline, skill = estimates(sums, self.options.level, worst)
            columns = [sums.cases, score.value, score.low, score.high, baseline]
            columns += [skill.value, skill.low, skill.high]
            times = self.calendar.texts(np.concatenate([scores.dates for scores in parts]))
        at = dated = 0
        for name, group, scores in scored:
            points = 0 if scores is None else len(scores.dates)
            own = (column[at : at + points] for column in columns)
            series = Series(name, group, tuple(times[dated : dated + points]), *own)
            at, dated, periods = at + points, dated + points, {}
            for which, period in scores.periods.items() if scores else ():
                assert scores is not None
                periods[which] = replace(
                    period,
                    n=bins.tidy(float(sums.cases[at])),
                    score=_estimate(score, at, worst, False),
                    baseline=float(baseline[at]),
                    skill=_estimate(skill, at, worst, scores.rough[which]),
                )
                at += 1
            yield series, periods


def _estimate(found: Estimates, at: int, worst: float, rough: bool) -> Estimate:
    value, low, high, se = (float(x[at]) for x in (found.value, found.low, found.high, found.se))
    if math.isnan(value):
        return Estimate.undefined("undefined: the baseline is perfect")
    if math.isnan(low + high):
        return Estimate(value, reason=ONE_UNIT)
    method = "smoothed, skew-corrected" if worst < math.inf else "skew-corrected t"
    reason = FEW_EVENTS if rough else None
    return Estimate(value, low, high, None if math.isnan(se) else se, method, reason)
