"""The page of `monitor`."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import median

from brierly.errors import listed, quoted
from brierly.present import alerts, entries, words
from brierly.present.monitor_tables import TABLES
from brierly.present.page import Block, Figure, Heading, PageTable, Text
from brierly.present.words import whole_percent
from brierly.results.monitor import MonitorResult, Obstacle, Period, Status

__all__ = ["TABLES", "group_page", "page", "state"]

_OBSTACLES: dict[Obstacle, str] = {
    "few_forecasts": "too few",
    "no_recent_forecasts": "silent",
    "one_date": "one date",
}
_EXPLAINED = {
    "unproven": '"Unproven": nothing has changed, but there is no clear gain since the start.',
    "worse": '"Worse": nothing has changed, but the baseline has done better since the start.',
    "too few": 'With "too few" forecasts, not even a gross fault would show yet.',
    "silent": '"Silent": forecasts have stopped, so the figures are old.',
    "one date": '"One date": most forecasts fall on the same date, so no change can show.',
}
_ORDER = {"alert": 0, "fine": 1, "too_little_data": 2}
_POINTS = 8
_INTERVALS = "Ranges are made as in score, from each window's own rows."


def page(result: MonitorResult, most: int) -> Iterator[Block]:
    yield Text(_verdict(result), "verdict")
    yield from alerts.blocks(result, result.alerts, most)
    if still := [alert for alert in result.earlier_alerts if alert.ended is None]:
        yield Text(f"Reported earlier, and still going on: {words.counted(len(still), 'alert')}.")
    if result.alerts and (silent := _silent(result)) and not _has_silence_alert(result):
        yield Text(f"Forecasts have stopped{silent}.")
    yield from words.problems(result)
    if weak := [quoted(_name(result, one)) for one in result.groups if _is_unproven(one)]:
        where = f", for {listed(weak, 5)}" if len(result.groups) > 1 else ""
        yield Text(f"There is no clear gain over {_rival(result)} so far{where}.")
    if len(result.overall) == 1:
        yield from _standing(result, result.overall[0])
    yield from words.dependence(result)
    yield words.rows_used(result)
    yield words.reading(result)
    if len(result.groups) > 1:
        yield from _groups(result, most)
    elif result.groups:
        yield from _details(result, result.groups[0], most)
    if result.is_grouped:
        yield Figure("rolling", {"group": True})
    if len(result.groups) > 1:
        yield Figure("rolling")
    yield Heading("How far to trust it")
    yield Text(" ".join([_false_alarms(result), *_reach(result)]))
    yield from words.how_made(result, _INTERVALS)


def group_page(result: MonitorResult, status: Status, most: int) -> Iterator[Block]:
    """One forecaster in one group: its alerts, rolling scores and calibration."""
    yield Text(f"{_name(result, status)}: {state(status)}.", "verdict")
    yield from alerts.blocks(result, result.alerts_of(status.forecaster, status.group), most)
    if status.last_due:
        yield Text(f"The latest forecast was due on {alerts.when(result, status.last_due)}.")
    yield from _standing(result, status)
    yield Text(f"A total failure {_how_soon(result, status)}.")
    yield from _details(result, status, most)


def _verdict(result: MonitorResult) -> str:
    if result.alerts:
        return alerts.in_brief(result)
    opening = "No new alerts" if result.earlier_alerts else "No alerts"
    for finding in result.findings:
        if finding.code == "after_last_outcome":
            return (
                f"{opening} up to {alerts.when(result, result.made.as_of or '')}, but since then "
                f"{words.counted(finding.count, 'forecast')} came due and got no outcome."
            )
    if silent := _silent(result):
        return f"{opening}, but forecasts have stopped{silent}."
    if result.earlier_alerts:
        return "No new alerts."
    if all(status.state == "too_little_data" for status in result.groups):
        if any(status.obstacle == "one_date" for status in result.groups):
            return "It cannot tell: most of the forecasts fall on one date, so no change can show."
        return "No alerts, but it is too early to tell: not even a gross fault would show yet."
    if len(result.overall) == 1 and _is_worse(result.overall[0]):
        return f"No alerts, but since the start these forecasts do worse than {_rival(result)}."
    states = Counter(status.state for status in result.groups if status.group)
    thin = states["too_little_data"]
    rest = f"; {thin:,} of {states.total():,} groups have too little data to judge" if thin else ""
    return f"No alerts: nothing has changed by more than chance{rest}."


def _is_silent(status: Status) -> bool:
    return status.obstacle == "no_recent_forecasts"


def _has_silence_alert(result: MonitorResult) -> bool:
    return any(alert.kind == "forecasts_stopped" for alert in result.alerts)


def _silent(result: MonitorResult) -> str:
    """Where forecasts have stopped, and when; or nothing."""
    found = [status for status in result.groups if _is_silent(status)]
    gone = {status.forecaster for status in found if not status.group}
    found = [status for status in found if not (status.group and status.forecaster in gone)]
    if not found:
        return ""
    last = max(status.last_due or "" for status in found)
    names = listed((quoted(_name(result, status)) for status in found), 3)
    where = "" if len(gone) == len(result.overall) else f" for {names}"
    return f"{where}: the last was due on {alerts.when(result, last)}"


def _is_unproven(status: Status) -> bool:
    """Enough data, no alert, and yet no clear gain over the baseline since the start."""
    low = status.whole.skill.low if status.whole else None
    return status.state == "fine" and low is not None and low <= 0


def _is_worse(status: Status) -> bool:
    high = status.whole.skill.high if status.whole else None
    return status.state == "fine" and high is not None and high < 0


def state(status: Status) -> str:
    if status.ongoing:
        return ", ".join(alerts.NAMES[kind].upper() for kind in status.ongoing)
    if status.state == "fine":
        return "worse" if _is_worse(status) else "unproven" if _is_unproven(status) else "fine"
    return _OBSTACLES[status.obstacle or "few_forecasts"]


def _name(result: MonitorResult, status: Status) -> str:
    group = words.group_name(status.group)
    if len(result.overall) == 1:
        return group
    return f"{status.forecaster}: {group}" if result.is_grouped else status.forecaster


def _rival(result: MonitorResult) -> str:
    if result.baseline != "past":
        return f"the baseline {quoted(result.baseline)}"
    whose = "each group's" if result.is_grouped else "the"
    return f"{whose} past {'rates' if result.rule == 'brier' else 'outcomes'}"


def _standing(result: MonitorResult, status: Status) -> Iterator[Block]:
    def said(period: Period) -> str:
        skill, rate = period.skill, period.base_rate
        text = f"{words.counted(period.n, 'forecast')}"
        text += "" if rate is None else f" ({words.percent(rate)} happened)"
        text += f", {words.rule(result.rule)} {words.value(period.score)}"
        if skill.value is None:
            return text + "."
        span = "" if skill.low is None else f" ({words.span(skill, words.percent)})"
        return f"{text}, skill {words.percent(skill.value)}{span}."

    if status.whole:
        scale = f" Brier runs from 0 to {result.scale[-1]}." if result.scale else ""
        yield Text(
            f"Since {alerts.when(result, status.whole.start)}: {said(status.whole)} "
            f"Skill is the gain over {_rival(result)}.{scale}"
        )
    if status.whole and status.recent and status.recent.n < status.whole.n:
        ends = (alerts.when(result, at) for at in (status.recent.start, status.recent.end))
        span = " to ".join(dict.fromkeys(ends))
        yield Text(f"Lately, {span}: {said(status.recent)}")


def _groups(result: MonitorResult, most: int) -> Iterator[Block]:
    def urgency(status: Status) -> tuple[int, bool, float]:
        skill = status.recent.skill.value if status.recent else None
        return (
            0 if _is_silent(status) else _ORDER[status.state],
            not _is_unproven(status),
            -1e300 if skill is None else skill,
        )

    listing = [s for s in result.groups if s.group or len(result.overall) > 1]
    shown = sorted(listing, key=urgency)[:most]
    title = " / ".join(result.groups[-1].group) or "Forecaster"
    binary = any(s.whole and s.whole.base_rate is not None for s in shown)
    header = [
        title,
        "State",
        "Cases",
        *(["Rate"] if binary else []),
        words.rule(result.rule),
        "Skill",
    ]
    rows = []
    for status in shown:
        recent, cells = status.recent, [words.NONE] * (4 + binary)
        if recent:
            cells = [words.count(recent.n), *([words.percent(recent.base_rate)] if binary else [])]
            cells += [words.value(recent.score), words.value(recent.skill, whole_percent)]
            cells.append(words.span(recent.skill, whole_percent).replace("% to", " to"))
        usual = words.value(status.whole.skill if status.whole else None, whole_percent)
        rows.append([_name(result, status), state(status), *cells, usual])
    whose = "group's" if result.is_grouped else "forecaster's"
    yield Heading(f"Each {whose} {words.last(result)}")
    note = (
        f"The worst come first. Skill is the gain over {_rival(result)}, and "
        '"Ever" is that since the start. Low skill with no alert can be chance, or hard questions.'
    )
    states = set(map(state, shown))
    note = " ".join([note, *(said for name, said in _EXPLAINED.items() if name in states)])
    note += words.more(len(shown), len(listing), "lines")
    yield PageTable([*header, words.range_title(result), "Ever"], rows, note, labels=2)
    if late := sorted((s for s in listing if s.overdue and s.group), key=lambda s: -s.overdue):
        counts = {quoted(words.group_name(status.group)): status.overdue for status in late}
        yield Text(f"Overdue outcomes: {listed((f'{k} {n:,}' for k, n in counts.items()), 5)}.")


def _details(result: MonitorResult, status: Status, most: int) -> Iterator[Block]:
    series = result.rolling[result.groups.index(status)]
    if points := len(series.time):
        step = -(-points // _POINTS)
        shown = range((points - 1) % step, points, step)
        columns = (series.n, series.score, series.baseline, series.skill)
        rows = []
        for at in shown:
            n, score, baseline, skill, low, high = (
                None if math.isnan(column[at]) else float(column[at])
                for column in (*columns, series.skill_low, series.skill_high)
            )
            span = words.NONE if low is None else f"{whole_percent(low)} to {whole_percent(high)}"
            cells = words.count(n), words.number(score), words.number(baseline)
            rows.append([series.time[at], *cells, words.percent(skill), span])
        yield Heading(f"The {words.last(result)}, over time")
        header = ["Until", "Cases", words.rule(result.rule), "Baseline", "Skill"]
        note = words.more(len(rows), points, "points").strip() or None
        yield PageTable([*header, words.range_title(result)], rows, note)
        group = {"group": status.group} if status.group else {}
        yield Figure("rolling", {**group, "forecaster": status.forecaster})
    for one in status.calibration[:4]:
        of = f" of {quoted(one.category)}" if one.category else ""
        yield Heading(f"Calibration{of}, since {alerts.when(result, one.start)}")
        yield entries.reliability(result, one.bins, most)


def _false_alarms(result: MonitorResult) -> str:
    limit = result.false_alarms
    many = len(result.groups) > 1
    scope = {"run": " anywhere in this run", "group": " in any one group"}[limit.scope]
    where, each = (scope, " per group") if many else ("", "")
    has_counts = any(one.whole and one.whole.n > result.rows.used for one in result.groups)
    noun = "count rows" if has_counts else "forecasts"
    return (
        f"If nothing is wrong, the chance of any false alert{where} is at most "
        f"{words.percent(limit.rate)} over {limit.horizon:,} {noun}{each}."
    )


def _how_soon(result: MonitorResult, status: Status) -> str:
    if status.failure_delay is None:
        return "would not show, since the forecasts have no skill to lose yet"
    return f"would show in about {_delay(result, status.failure_delay, status.failure_days)}"


def _delay(result: MonitorResult, forecasts: float, days: float | None) -> str:
    pace = f" ({words.counted(max(_rounded(days), 1), 'day')})" if days and result.dated else ""
    return words.counted(_rounded(forecasts), "forecast") + pace


def _rounded(value: float) -> int:
    return round(float(f"{value:.2g}"))


def _reach(result: MonitorResult) -> Iterator[str]:
    failure = "outcomes no longer following the forecasts"
    failure = failure if result.rule == "brier" else "forecasts no better than the baseline"
    if not result.groups:
        return
    if len(result.groups) == 1:
        yield f"A total failure ({failure}) {_how_soon(result, result.groups[0])}."
        return
    seen = [s for s in result.groups if s.failure_delay and bool(s.group) == result.is_grouped]
    if not seen:
        yield "There is no skill to lose yet, so a total failure would not show."
        return
    forecasts = median(status.failure_delay or 0 for status in seen)
    days = median([status.failure_days for status in seen if status.failure_days] or [0])
    typical = "in a typical group" if result.is_grouped else "for a typical forecaster"
    delay = _delay(result, forecasts, days)
    yield f"A total failure ({failure}) would show {typical} in about {delay}."
    if len(result.overall) == 1 and result.overall[0].failure_delay:
        yield f"One in all groups at once {_how_soon(result, result.overall[0])}."
