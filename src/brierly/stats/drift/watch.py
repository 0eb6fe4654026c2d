"""Running the detectors of calibration and skill over each group and over all together."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, map_threads
from brierly.stats.drift import calibration, skill
from brierly.stats.drift.budget import (
    CALIBRATION_SHARE,
    RATE,
    SKILL_SHARE,
    Budget,
    thresholds,
    usual_threshold,
)
from brierly.stats.drift.records import Detection, Kind, Sensitivity, Watch
from brierly.stats.drift.steps import Steps, dot, running, split
from brierly.stats.ordering import by_time
from brierly.stats.scores.past import PRIOR

LATEST = 500  # Rows that stand for a stream's forecasts to come.
LEAST_GROWTH = 1e-6  # Evidence per row below which nothing would ever show.
SHARED = 8.0  # Evidence from the other groups that makes a group's fault a general one.

_Timed = tuple[Floats, Floats]  # Ordered times, and the evidence at each.


@frozen(slots=True)
class Judged:
    """A stream's evidence with each step at its worth. That on calibration is in running totals."""

    skill: Floats
    calibration: Floats
    growth: tuple[float, float]
    is_untried: bool


@frozen(slots=True)
class StreamSums:
    """A stream's sums for each step. Those of all groups add up to the overall stream's."""

    time: Floats
    rows: Floats
    cases: Floats
    skill: Floats
    calibration: Floats  # With no axes if there are only losses.
    growth: tuple[float, float]  # Per row: under a total failure, and under the plainest fault.

    @property
    def sums(self) -> tuple[Floats, ...]:
        return self.rows, self.cases, self.skill, self.calibration

    def discounted(self) -> Judged:
        """With steps at their worth. Groups may share their luck too, so add them up first."""
        signs, discount = skill.allow_for_dependence(self.skill, self.rows)
        table = self.calibration
        if len(table):
            table, discount = calibration.allow_for_dependence(table, self.cases)
        since = _latest(self.rows)
        # A total failure shows on the last line, and a shift on the one that is least affected.
        worth = discount.worth(self.rows, since)
        growth = self.growth[0] * worth[-1], self.growth[1] * worth.max()
        return Judged(signs, table, growth, discount.is_untried(self.rows, since))

    def line(self, number: int) -> Floats:
        tilts = self.calibration[:, : calibration.TILTS]
        bets = self.skill[:, : len(skill.BETS)]
        found: Floats = [line for part in (*tilts, *bets) for line in part][number]
        return found


def watch_forecasts(
    prob: Floats,
    outcome: Array,
    time: Floats,
    group: Ints | None = None,
    cases: Floats | None = None,
    *,
    losses: tuple[Floats, Floats] | None = None,
    rate: float = RATE,
    per_group: bool = False,
) -> Watch:
    """Alerts for resolved forecasts, in any order, that were due at `time`.

    `prob` has shape (n,), with outcomes of 0 or 1, or (n, K), with outcomes as codes. A count
    row has its number of `cases`, and as its outcome the share of them that were events.
    Skill is the Brier skill against the group's rate at earlier times, unless `losses` gives
    each row's loss and a baseline's, per case.
    """
    order = _in_order(time, cases)
    if not len(order):
        return Watch((), ())
    by_category = np.stack([1 - prob, prob]) if prob.ndim == 1 else np.ascontiguousarray(prob.T)
    if prob.ndim > 1:
        by_category = by_category / by_category.sum(axis=0)  # Rounded forecasts miss 1 a little.
    everything = Steps.of(time[order])
    said = np.cumsum(everything.sum(by_category.take(order, axis=1)), axis=1)
    overall_mean = said / said.sum(axis=0)

    def gather(rows: Ints, steps: Steps, count: Floats) -> StreamSums:
        p, seen = by_category.take(rows, axis=1), outcome[rows].astype(np.float64)
        y = np.stack([1 - seen, seen]) if prob.ndim == 1 else seen == np.arange(len(p))[:, None]
        own = (losses[0][rows], losses[1][rows]) if losses else None
        prior = overall_mean[:, np.searchsorted(everything.time, steps.time)]
        return _forecast_evidence(steps, p, y.astype(np.float64, copy=False), count, prior, own)

    return _watch(gather, time, order, group, cases, rate, per_group)


def watch_losses(
    loss: Floats,
    baseline_loss: Floats,
    time: Floats,
    group: Ints | None = None,
    cases: Floats | None = None,
    *,
    rate: float = RATE,
    per_group: bool = False,
) -> Watch:
    """Drops in skill from finite losses alone, such as the CRPS of numeric forecasts."""
    order = _in_order(time, cases)
    if not len(order):
        return Watch((), ())

    def gather(rows: Ints, steps: Steps, count: Floats) -> StreamSums:
        gain = skill.gain_evidence(steps, loss[rows], baseline_loss[rows], count, has_units=True)
        signs, size = np.array([gain]), steps.rows.astype(np.float64)
        growth = skill.growth(signs, size)
        none = np.empty((0, 0, len(size)))
        return StreamSums(steps.time, size, steps.sum(count), signs, none, (growth, growth))

    return _watch(gather, time, order, group, cases, rate, per_group)


def _in_order(time: Floats, cases: Floats | None) -> Ints:
    order = by_time(time)  # It is stable, so that later rows change no earlier rounding.
    return order if cases is None else order[cases[order] > 0]


def _latest(rows: Array) -> int:
    """The first of the steps that hold the latest rows."""
    backwards = np.cumsum(rows[::-1][:LATEST])
    return max(len(rows) - 1 - int(backwards.searchsorted(LATEST)), 0)


def _forecast_evidence(
    steps: Steps,
    prob: Floats,
    outcome: Floats,
    cases: Floats,
    overall_mean: Floats,
    losses: tuple[Floats, Floats] | None,
) -> StreamSums:
    said = np.cumsum(steps.sum(prob), axis=1)
    # One row's worth of the overall mean gives even a lone forecast something to differ from.
    mean = (said + overall_mean) / (steps.first + steps.rows + 1)
    if losses is None:
        counts = running(steps.sum(outcome * cases))[:, :-1] + PRIOR * mean
        rates = steps.repeat(counts / counts.sum(axis=0))
        losses = 1 + dot(prob, prob - 2 * outcome), 1 + dot(rates, rates - 2 * outcome)
    rows, count = steps.rows.astype(np.float64), steps.sum(cases)
    signs = np.array(
        [
            skill.gain_evidence(steps, *losses, cases, has_units=False),
            skill.spread_evidence(steps, prob, count),
        ]
    )
    centre = steps.repeat(mean)
    table = calibration.evidence(steps, prob, outcome, cases, centre)
    latest = steps.first[_latest(steps.rows)]
    growth = calibration.growth(prob[:, latest:], cases[latest:], centre[:, latest:])
    return StreamSums(steps.time, rows, count, signs, table, growth)


def _watch(
    gather: Callable[[Ints, Steps, Floats], StreamSums],
    time: Floats,
    order: Ints,
    group: Ints | None,
    cases: Floats | None,
    rate: float,
    per_group: bool,
) -> Watch:
    members = split(order, group)
    times = {code: time[rows] for code, rows in members.items()}
    budget = Budget.plan(times.values(), group is not None, rate, per_group)
    clock = Steps.of(time[order]).time
    alerts: list[Detection] = []
    sensitivity: list[Sensitivity] = []
    pooled: list[Floats] = []
    growth = np.zeros(2)
    given: list[_Timed] = []  # For each alert: times, and what its group added to that line.
    for code, rows in members.items():
        count = np.ones(len(rows)) if cases is None else cases[rows].astype(np.float64)
        stream = gather(rows, Steps.of(times[code]), count)
        judged = stream.discounted()
        found = _alerts(code, stream, judged, budget)
        alerts += found
        sensitivity.append(_sensitivity(code, stream, judged, budget, clock))
        if group is not None:
            pooled = pooled or [np.zeros((*sums.shape[:-1], len(clock))) for sums in stream.sums]
            quiet = _quiet(stream.time, found)
            slots = np.searchsorted(clock, stream.time)
            for total, sums in zip(pooled, stream.sums, strict=True):
                _add_at(total, slots, sums * quiet if found else sums)
            lines = {line: stream.line(line) * quiet for line in {one.line for one in found}}
            given += [(stream.time, lines[alert.line]) for alert in found]
            growth += np.multiply(stream.growth, len(rows) / len(order))
    if pooled:
        size, count, signs, table = pooled
        overall = StreamSums(clock, size, count, signs, table, (growth[0], growth[1]))
        # Until a second group appears, the overall stream only repeats the first.
        second = sorted([math.inf, *(ordered[0] for ordered in times.values())])[1]
        judged = overall.discounted()
        general = [a for a in _alerts(None, overall, judged, budget) if a.time >= second]
        alerts = _folded(general, overall, alerts, given)
        sensitivity.insert(0, _sensitivity(None, overall, judged, budget, clock))
    return Watch(tuple(sorted(alerts, key=lambda alert: alert.time)), tuple(sensitivity))


def _add_at(total: Floats, slots: Ints, sums: Floats) -> None:
    """Line by line, since the lines of a long clock lie too far apart for the cache."""
    if total.shape[-1] <= BLOCK:
        total[..., slots] += sums
        return
    lines = zip(total.reshape(-1, total.shape[-1]), sums.reshape(-1, len(slots)), strict=True)
    map_threads(lambda one: one[0].put(slots, one[0].take(slots) + one[1]), list(lines))


def _folded(
    general: list[Detection], overall: StreamSums, alerts: list[Detection], given: list[_Timed]
) -> list[Detection]:
    """During an overall episode, a group's first fault is part of it if the others share it."""
    general, alone = list(general), []
    for alert, own in zip(alerts, given, strict=True):
        everyone = overall.time, overall.line(alert.line)
        for at, whole in enumerate(general):
            during = whole.time <= alert.time and (whole.ended is None or alert.time < whole.ended)
            alike = (whole.kind == "skill_drop") == (alert.kind == "skill_drop")
            first = all(part.group != alert.group for part in whole.parts)
            span = whole.start, alert.time
            others = _between(everyone, *span) - _between(own, *span)
            if during and alike and first and others >= SHARED:
                general[at] = replace(whole, parts=(*whole.parts, alert))
                break
        else:
            alone.append(alert)
    return general + alone


def _between(timed: _Timed, first: float, last: float) -> float:
    time, evidence = timed
    return float(
        evidence[np.searchsorted(time, first) : np.searchsorted(time, last, "right")].sum()
    )


def _quiet(time: Floats, alerts: list[Detection]) -> Bools:
    """Steps outside a group's episodes. The overall stream must not report those again."""
    quiet = np.ones(len(time), dtype=np.bool_)
    for alert in alerts:
        end = math.inf if alert.ended is None else alert.ended
        quiet[slice(*np.searchsorted(time, [alert.time, end]))] = False
    return quiet


def _shares(stream: StreamSums) -> tuple[float, float]:
    """The share of the budget for one line of evidence: of calibration, and of skill."""
    skill_lines = len(stream.skill) * len(skill.BETS)
    if not len(stream.calibration):
        return 0.0, (CALIBRATION_SHARE + SKILL_SHARE) / skill_lines
    tilts = len(stream.calibration) * calibration.TILTS
    return CALIBRATION_SHARE / tilts, SKILL_SHARE / skill_lines


def _alerts(
    group: int | None, stream: StreamSums, judged: Judged, budget: Budget
) -> list[Detection]:
    """Episodes are found in the discounted evidence, and measured in the plain sums."""
    threshold = thresholds(stream.rows, stream.cases, budget.per_row(group, stream.time))
    for_tilt, for_bet = _shares(stream)
    faults = []
    if for_tilt:
        bar = threshold - math.log(for_tilt)
        faults = calibration.episodes(judged.calibration, stream.cases, bar)
    if faults and stream.cases[: faults[0].crossing.start].sum() < skill.WARM_UP:
        # So few cases cannot show that all was well before.
        first = faults[0]
        faults[0] = replace(first, crossing=replace(first.crossing, start=0), standing=True)
    drifts = [fault for fault in faults if not fault.standing]
    drops = skill.episodes(judged.skill, threshold - math.log(for_bet), drifts)
    alerts = []
    for number, episode in enumerate(faults + drops):
        crossing, line = episode.crossing, episode.crossing.line
        kind: Kind = "standing_fault" if episode.standing else "calibration_drift"
        if number < len(faults):
            size = calibration.describe(stream.calibration, stream.cases, crossing)
        else:
            kind, size = "skill_drop", skill.describe(stream.skill, crossing)
            line += len(stream.calibration) * calibration.TILTS
        direction, category, expected, observed = size
        skill_before, skill_since = skill.skills(stream.skill, crossing)
        alert = Detection(
            group=group,
            kind=kind,
            direction=direction,
            category=category,
            time=float(stream.time[crossing.step]),
            start=float(stream.time[crossing.start]),
            ended=None if episode.end is None else float(stream.time[episode.end]),
            rows=int(stream.rows[crossing.start : crossing.step + 1].sum()),
            expected=expected,
            observed=observed,
            skill_before=skill_before,
            skill_since=skill_since,
            line=line,
        )
        alerts.append(alert)
    return alerts


def _sensitivity(
    group: int | None, stream: StreamSums, judged: Judged, budget: Budget, clock: Floats
) -> Sensitivity:
    for_tilt, for_bet = _shares(stream)
    threshold = usual_threshold(budget.per_row(group, clock[-1:])[0] * (for_tilt or for_bet))
    (failure, fault), rows = judged.growth, int(stream.rows.sum())
    step = stream.rows[_latest(stream.rows) :].mean()  # Nothing shows before the next time.
    delay = math.ceil(max(threshold / failure, step)) if failure > LEAST_GROWTH else None
    # With no skill to lose, losses give no evidence; their scores can still be judged.
    is_few = rows * max(failure, fault) < threshold if for_tilt or delay else rows < LATEST
    return Sensitivity(group, rows, delay, bool(judged.is_untried or is_few))
