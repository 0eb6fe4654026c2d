"""Skill over time, with the alerts that it raised."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    BLUE,
    RED,
    SMALL,
    TINT,
    WIDE,
    Drawing,
    LegendLine,
    Spec,
    axis,
    dots,
    extent,
    guide,
    line,
    marks,
    panel,
    percent_axis,
)
from brierly.results.base import Result
from brierly.results.monitor import Alert, MonitorResult, Series
from brierly.stats.calibration.isotonic import thinned

_MOST_PANELS = 60
_EPISODE = "#f9e0cf"


def rolling(result: Result, *, group: Any = None, forecaster: Any = None) -> Drawing | None:
    if not isinstance(result, MonitorResult):
        return None
    chosen = choosing.matching(choosing.in_group(result.rolling, group), forecaster=forecaster)
    found = [one for one in chosen if any(map(math.isfinite, one.skill))]
    if not found:
        return None
    # A group's own alert matters more than a stoppage that many share.
    urgency = {words.group_name(g): 1 for alert in result.alerts for g in alert.groups}
    urgency |= {words.group_name(alert.group): 0 for alert in result.alerts}
    found.sort(key=lambda one: urgency.get(words.group_name(one.group), 2))
    shown, size = found[:_MOST_PANELS], WIDE if len(found) == 1 else SMALL
    alerts = [result.alerts_of(one.forecaster, one.group) for one in shown]
    x, y = _time_axis(result, shown, alerts, size), _skill_axis(shown)
    end = x["scale"]["domain"][1]
    several = len({one.forecaster for one in result.rolling}) > 1
    names = [
        choosing.joined(words.group_name(one.group) * bool(one.group), one.forecaster * several)
        for one in shown
    ]
    panels = [
        panel(_layers(result, one, own, size, end), x, y, size, 240 if size == WIDE else 130, name)
        for one, own, name in zip(shown, alerts, names, strict=True)
    ]
    pooled = not shown[0].group and any(one.group for one in result.rolling)
    kinds = ", ".join(sorted({alert.kind.replace("_", " ") for own in alerts for alert in own}))
    keys = [LegendLine("Skill", "line", BLUE), LegendLine(words.range_title(result), "area", TINT)]
    if any(alerts):
        keys += [
            LegendLine(f"Alert: {kinds}", "tick", RED),
            LegendLine("Period it covers", "area", _EPISODE),
        ]
    return Drawing(
        "Skill over time" + (", all groups together" if pooled else ""),
        f"The gain over the baseline on the {words.last(result)} at each point. Dips happen "
        "by chance; an alert needs more than a dip."
        + " Groups with alerts come first."
        * (len(shown) > 1 and any(alerts) and bool(shown[0].group)),
        " ".join(map(_summary, names[:6], shown, alerts)),
        panels,
        keys,
        len(found),
    )


def _at(result: MonitorResult, time: str) -> float:
    """A time's place on the axis: dates are milliseconds, read and shown as UTC."""
    if not result.dated:
        return float(time)
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp() * 1000


def _time_axis(
    result: MonitorResult, shown: Sequence[Series], alerts: Sequence[list[Alert]], size: int
) -> Spec:
    times = [one.time[end] for one in shown for end in (0, -1)]
    times += [alert.time for own in alerts for alert in own]
    places = [_at(result, time) for time in times]
    x = axis("Time", min(places), max(places), "~f", tickCount=6 if size == WIDE else 3)
    if result.dated:
        days = (max(places) - min(places)) / 86_400_000
        form = "%b %Y" if days > 180 else "%-d %b %Y" if days > 4 else "%-d %b %H:%M"
        x["type"], x["scale"]["type"] = "temporal", "utc"
        x["axis"] |= {"title": None, "format": form}
        del x["scale"]["zero"]
    return x


def _skill_axis(shown: Sequence[Series]) -> Spec:
    """The first few forecasts swing widely, so fuller windows set the scale."""
    ends = [0.0]
    for one in shown:
        full = one.n >= one.n.max() / 2
        for column in (one.skill, one.skill_low, one.skill_high):
            ends += extent(column[full].tolist())
    return percent_axis("Skill", min(ends), min(max(ends), 1), minExtent=40)


def _layers(
    result: MonitorResult, one: Series, alerts: Sequence[Alert], size: int, end: float
) -> list[Spec]:
    kept = thinned(len(one.time), size)
    times = [_at(result, one.time[at]) for at in kept]
    skill, low, high = (
        [value if math.isfinite(value) else None for value in column[kept].tolist()]
        for column in (one.skill, one.skill_low, one.skill_high)
    )
    episodes = (
        {"x": _at(result, alert.start), "x2": _at(result, alert.ended) if alert.ended else end}
        for alert in alerts
    )
    ranges = [{"x": x, "y": a, "y2": b} for x, a, b in zip(times, low, high, strict=True)]
    return [
        marks("rect", episodes, color=_EPISODE),
        marks("area", ranges, color=TINT, opacity=0.85),
        guide(y=0),
        line(zip(times, skill, strict=True), BLUE, strokeWidth=1.6),
        dots([{"x": times[-1], "y": skill[-1]}] * (skill[-1] is not None), 40, color=BLUE),
        marks("rule", ({"x": _at(result, a.time)} for a in alerts), color=RED, strokeWidth=2),
    ]


def _summary(name: str, series: Series, alerts: Sequence[Alert]) -> str:
    latest = next(value for value in series.skill[::-1].tolist() if math.isfinite(value))
    return (
        f"{name or 'All'}: skill {words.percent(latest)} at the end, with "
        f"{words.counted(len(alerts), 'alert')}."
    )
