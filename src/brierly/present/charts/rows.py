"""Charts with one labelled row for each thing, and an estimate with its interval on each."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from brierly.errors import listed
from brierly.frozen import frozen
from brierly.present import words
from brierly.present.charts.drawing import (
    GREY,
    GRID,
    INK,
    WIDE,
    LegendLine,
    Spec,
    axis,
    dots,
    extent,
    guide,
    hidden,
    label,
    marks,
    panel,
    percent_axis,
)
from brierly.stats.inference.estimate import Estimate

MOST_ROWS = 40


@frozen(slots=True)
class Row:
    name: str
    estimate: Estimate
    colour: str


def labelled(
    names: Sequence[str], values: Sequence[str], layers: Iterable[Spec], x: Spec, pitch: int = 22
) -> Spec:
    """Row i is at y = i, with its name on the left and its value on the right."""
    left = ({"y": at, "text": label(name)} for at, name in enumerate(names))
    right = ({"y": at, "text": text} for at, text in enumerate(values))
    margins = [
        marks("text", left, x=0, dx=-10, align="right", color=INK),
        marks("text", right, x="width", dx=10, align="left"),
    ]
    x["axis"] |= {"titleAnchor": "end", "titleAlign": "right"}
    return panel(
        [*layers, *margins], x, hidden(len(names) - 0.4, -0.6), WIDE, pitch * len(names) + 6
    )


def intervals(rows: Sequence[Row], title: str, write: words.Format, zero: bool = True) -> Spec:
    """An interval that runs off the axis ends in an arrow."""
    low, high = _reach([row.estimate for row in rows], zero)
    placed = [({"y": at, "colour": row.colour}, row.estimate) for at, row in enumerate(rows)]
    ranged = [(at, e.low, e.high) for at, e in placed if e.low is not None and e.high is not None]
    points = (
        at | {"x": e.value} for at, e in placed if e.value is not None and low <= e.value <= high
    )
    arrows = {
        "triangle-left": [at | {"x": low} for at, e in placed if (e.low or e.value or low) < low],
        "triangle-right": [
            at | {"x": high} for at, e in placed if (e.high or e.value or high) > high
        ],
    }
    layers = [
        marks("rule", ({"y": at} for at in range(len(rows))), color=GRID),
        *([guide(x=0)] if zero else []),
        marks("rule", (at | {"x": a, "x2": b} for at, a, b in ranged), strokeWidth=2),
        *(marks("point", at, shape=s, filled=True, opacity=1, size=70) for s, at in arrows.items()),
        dots(points, 80),
    ]
    x = (percent_axis if write is words.precise_percent else axis)(title, low, high)
    values = [words.value(row.estimate, write) for row in rows]
    return labelled([row.name for row in rows], values, layers, x, 28 if len(rows) < 9 else 20)


def _reach(estimates: Sequence[Estimate], zero: bool) -> tuple[float, float]:
    """One tiny group's vast interval must not squash the others."""
    widths = [e.high - e.low for e in estimates if e.low is not None and e.high is not None]
    widest = 8 * (median(widths or [0]) or math.inf)
    usual = (e for e in estimates if (e.high or 0) - (e.low or 0) <= widest)
    ends = [end for e in usual for end in (e.value, e.low, e.high)]
    return extent(ends + [0.0] * zero)


def both_ends(rows: Sequence[Row]) -> tuple[list[Row], str]:
    """A sorted list without its middle, if it is long, and the sentence that says so."""
    if len(rows) <= MOST_ROWS:
        return list(rows), ""
    half = MOST_ROWS // 2
    gap = Row(f"… {len(rows) - MOST_ROWS:,} more …", Estimate(None), GREY)
    note = f" Showing the first and last {half} of {len(rows):,}; the tables have all."
    return [*rows[:half], gap, *rows[-half:]], note


def used(keys: Iterable[LegendLine], rows: Iterable[Row]) -> list[LegendLine]:
    colours = {row.colour for row in rows if row.estimate.value is not None}
    return [key for key in keys if key.colour in colours]


def summary(rows: Sequence[Row], write: words.Format) -> str:
    told = (
        f"{row.name} {words.value(row.estimate, write)} ({words.span(row.estimate, write)})"
        for row in rows
    )
    return listed(told, 6) + "."
