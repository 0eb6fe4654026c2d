"""What a chart is made of: panels of marks as Vega-Lite data, with a key and a caption.

Field names are always ours (`x`, `y`, `x2`, `y2`, `text`, `colour`). Users' text is only ever a
value to print, so it cannot become a field, a scale's key or an expression.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from brierly.errors import printable
from brierly.frozen import frozen

Spec = dict[str, Any]

INK, MUTED, GREY, PALE, GRID = "#1c2733", "#55616e", "#98a2ad", "#c9d0d7", "#e9edf0"
# Okabe and Ito's colours, which stay apart for colour-blind readers. Lines differ in dash too.
BLUE, RED, GREEN, AMBER, PINK, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
)
TINT = "#d6e8f4"
SERIES = (
    (BLUE, ()),
    (RED, (7, 3)),
    (GREEN, (2, 2)),
    (PINK, (9, 3, 2, 3)),
    (AMBER, ()),
    (SKY, (4, 2)),
)
DASHED = (4, 4)
# Below this rate, events crowd into a corner of plain axes.
RARE = 0.05

# Widths of the plotting area, in pixels.
WIDE, SQUARE, SMALL = 560, 330, 190

_AXIS_TEXT = {"labelColor": MUTED, "labelFontSize": 12, "titleColor": INK, "titleFontSize": 12}
CONFIG: Spec = {
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": _AXIS_TEXT
    | {"titleFontWeight": "normal", "titlePadding": 8, "labelPadding": 6, "labelFlush": False}
    | {"gridColor": GRID, "domain": False, "ticks": False, "labelOverlap": "greedy"}
    | {"labelSeparation": 6},
    "text": {"color": MUTED, "fontSize": 12},
    "title": {"color": INK, "fontSize": 13, "anchor": "start", "frame": "group", "offset": 10},
}


@frozen(slots=True)
class LegendLine:
    """One line of a legend."""

    label: str
    shape: Literal["line", "dot", "area", "tick"]
    colour: str
    dash: tuple[int, ...] = ()


@frozen(slots=True)
class Drawing:
    """`caption` says how to read it, and `summary` what it shows, for those who cannot see it.

    `of` counts the panels that there would be without a cap.
    """

    title: str
    caption: str
    summary: str
    panels: Sequence[Spec]
    keys: Sequence[LegendLine] = ()
    of: int = 0

    @property
    def width(self) -> int:
        first = self.panels[0]
        return int(first.get("vconcat", [first])[0]["width"])


def label(text: object, longest: int = 40) -> str:
    """Users' text, fit for XML and cut in the middle: similar names differ at either end."""
    whole = printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    half = longest // 2
    return whole if len(whole) <= longest else f"{whole[:half]}…{whole[1 - half :]}"


def axis(title: str | None, low: float, high: float, form: str = "~r", **look: Any) -> Spec:
    """Marks beyond its ends stop at them."""
    return {
        "type": "quantitative",
        "scale": {"domain": [low, high], "nice": False, "zero": False, "clamp": True},
        "axis": {"title": title, "format": form, "tickCount": 5} | look,
    }


def percent_axis(title: str | None, low: float, high: float, **look: Any) -> Spec:
    return axis(title, low, high, ",.4~p", **look)


def stretched(plain: Spec) -> Spec:
    """The axis from 0 on a square-root scale, which gives rare events room."""
    top = plain["scale"]["domain"][1]
    rounded = (step / 10**power for power in range(7, 0, -1) for step in (1, 3))
    ticks = [0, *(tick for tick in rounded if top / 120 < tick < top / 1.5), top]
    look = {key: value for key, value in plain["axis"].items() if key != "tickCount"}
    return plain | {"scale": plain["scale"] | {"type": "sqrt"}, "axis": look | {"values": ticks}}


def hidden(low: float, high: float) -> Spec:
    return axis(None, low, high) | {"axis": None}


def extent(values: Iterable[float | None]) -> tuple[float, float]:
    """Ends that hold every finite value, with a margin."""
    known = [value for value in values if value is not None and math.isfinite(value)] or [0.0]
    low, high = min(known), max(known)
    margin = 0.05 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def marks(kind: str, rows: Iterable[Mapping[str, Any]], **style: Any) -> Spec:
    return {"mark": {"type": kind, "aria": False, **style}, "data": {"values": list(rows)}}


def line(
    points: Iterable[tuple[Any, float | None]], colour: str, dash: Sequence[int] = (), **style: Any
) -> Spec:
    """Joined in the order given."""
    look = {"color": colour, "strokeWidth": 2, "strokeDash": list(dash), "order": False}
    rows = ({"x": x, "y": y} for x, y in points)
    return marks("line", rows, strokeJoin="round", **look | style)


def guide(**at: Any) -> Spec:
    """A dashed line of reference: across the panel at `x` or `y`, or on to `x2` and `y2`."""
    return marks("rule", [at], color=MUTED, strokeDash=list(DASHED))


def dots(rows: Iterable[Mapping[str, Any]], size: float = 55, **style: Any) -> Spec:
    return marks("circle", rows, size=size, opacity=1, stroke="white", strokeWidth=1, **style)


def panel(
    layers: Iterable[Spec], x: Spec, y: Spec, width: int, height: int, title: str | None = None
) -> Spec:
    """Layers on shared axes. Each one's channels are the keys of its rows."""
    channels: Spec = {"x": x, "y": y, "x2": {}, "y2": {}, "text": {"type": "nominal"}}

    def encoded(layer: Spec) -> Spec:
        first = layer["data"]["values"][0]
        encoding = {key: {"field": key} | how for key, how in channels.items() if key in first}
        if "colour" in first:
            encoding["color"] = {"field": "colour", "type": "nominal", "scale": None}
        return layer | {"encoding": encoding}

    drawn = [encoded(layer) for layer in layers if layer["data"]["values"]]
    heading = {"title": label(title, width // 7)} if title else {}
    return {"layer": drawn, "width": width, "height": height} | heading
