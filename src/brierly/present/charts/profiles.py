"""A kind's own check of its forecasts: bars that should be level, or points on a diagonal."""

from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    INK,
    MUTED,
    SKY,
    SMALL,
    SQUARE,
    Drawing,
    LegendLine,
    Spec,
    axis,
    dots,
    guide,
    marks,
    panel,
    percent_axis,
)
from brierly.results.base import Result
from brierly.results.score import Profile
from brierly.stats.inference.estimate import Estimate

_MOST_PANELS = 12


def profile(
    name: str, result: Result, *, forecaster: Any = None, threshold: Any = None, group: Any = None
) -> Drawing | None:
    entries = choosing.entries(result, group, forecaster=forecaster, threshold=threshold)
    named = zip(choosing.names(entries), entries, strict=True)
    found = [(title, one) for title, entry in named for one in entry.profiles if one.name == name]
    if not found:
        return None
    first, shown = found[0][1], found[:_MOST_PANELS]
    size = SQUARE if len(found) == 1 else SMALL
    top = 1.05 * max(
        (y for _, one in shown for y in one.y if not isinstance(y, Estimate)), default=1
    )
    told = (
        f"{line.name}: {words.value(line.share, words.precise_percent)}, against "
        f"{words.precise_percent(line.ideal)}"
        for line in first.lines
    )
    return Drawing(
        first.title,
        first.caption,
        f"{listed(told)}.",
        [
            _points(one, size, title) if one.ideal is None else _bars(one, size, title, top)
            for title, one in shown
        ],
        [LegendLine("If calibrated", "line", MUTED, DASHED)],
        len(found),
    )


def _bars(one: Profile, size: int, title: str, top: float) -> Spec:
    bars = (
        {"x": x - 0.42, "x2": x + 0.42, "y": 0, "y2": y} for x, y in zip(one.x, one.y, strict=True)
    )
    x = axis(one.axes[0], one.x[0] - 0.5, one.x[-1] + 0.5, "d", grid=False, tickMinStep=1)
    y = percent_axis(one.axes[1], 0, top, minExtent=40)
    return panel(
        [marks("rect", bars, color=SKY), guide(y=one.ideal)], x, y, size, size * 2 // 3, title
    )


def _points(one: Profile, size: int, title: str) -> Spec:
    points = [(x, y) for x, y in zip(one.x, one.y, strict=True) if isinstance(y, Estimate)]
    ranges = ({"x": x, "y": y.low, "y2": y.high} for x, y in points if y.low is not None)
    layers = [
        guide(x=0, y=0, x2=1, y2=1),
        marks("rule", ranges, color=INK, strokeWidth=1.5),
        dots(({"x": x, "y": y.value, "colour": INK} for x, y in points), 70),
    ]
    x, y = percent_axis(one.axes[0], 0, 1), percent_axis(one.axes[1], 0, 1, minExtent=40)
    return panel(layers, x, y, size, size, title)
