"""The reliability diagram: what was said against what happened, over the spread of forecasts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    BLUE,
    DASHED,
    GREY,
    INK,
    MUTED,
    PALE,
    SMALL,
    SQUARE,
    TINT,
    Drawing,
    LegendLine,
    Spec,
    axis,
    dots,
    guide,
    line,
    marks,
    panel,
)
from brierly.present.charts.scales import Scale
from brierly.results.base import Result
from brierly.stats.calibration.bins import THIN, Bin
from brierly.stats.calibration.isotonic import IsotonicCurve

_MOST_PANELS = 60
_MOST_DOTS = 60
_AXES = ("Forecast probability", "How often it happened")


def reliability(result: Result, *, category: Any = None, **which: Any) -> Drawing | None:
    chosen = choosing.entries(result, **which)
    found = [pair for pair in choosing.events(chosen, category) if _filled(pair[1])]
    if not found:
        return None
    shown = found[:_MOST_PANELS]
    events = [event for _, event in shown]
    means = [one.mean_prob or 0 for event in events for one in _filled(event)]
    scale = Scale.of(max(map(_reach, events)), (one.base_rate or 0 for one in events), means)
    size = SQUARE if len(found) == 1 else SMALL
    caption = "Calibrated forecasts follow the diagonal. Above it, things happened more often than "
    caption += "was said; below it, less often. The bars count the forecasts."
    caption += scale.caption
    return Drawing(
        "Reliability: what was said, and what happened",
        caption,
        " ".join(_summary(name, event) for name, event in shown[:3]),
        [_panel(name, event, scale, size) for name, event in shown],
        _keys(result, events),
        len(found),
    )


def top_label(result: Result, *, forecaster: Any = None, group: Any = None) -> Drawing | None:
    chosen = choosing.entries(result, group, forecaster=forecaster)
    named = zip(choosing.names(chosen), chosen, strict=True)
    found = [(name, one.top_label) for name, one in named if one.top_label]
    if not (shown := found[:_MOST_PANELS]):
        return None
    tops, size = [top for _, top in shown], SQUARE if len(found) == 1 else SMALL
    scale, axes = Scale.of(1, [0.5], [0.5]), ("Confidence in the top label", "Accuracy")
    return Drawing(
        "Top label: confidence and accuracy",
        "Below the diagonal the forecasts are overconfident, and above it underconfident. "
        "The bars count the forecasts.",
        " ".join(_summary(name, top) for name, top in shown[:3]),
        [_panel(name, top, scale, size, axes) for name, top in shown],
        _keys(result, tops),
        len(found),
    )


def _filled(event: Any) -> list[Bin]:
    return [one for one in event.bins or () if one.n]


def _dotted(event: Any) -> list[Bin]:
    known = [one for one in _filled(event) if one.observed.value is not None]
    return known if len(known) <= _MOST_DOTS else []


def _band(event: Any) -> Any:
    tested = getattr(event, "calibration", event)
    return event.curve and tested and tested.band


def _reach(event: Any) -> float:
    ends = [max(one.mean_prob or 0, one.observed.value or 0) for one in _filled(event)]
    # A thin bin's long range would squeeze the others, if there are any.
    ranged = [one for one in _dotted(event) if not one.thin] or _dotted(event)
    ends += [one.observed.high or 0 for one in ranged]
    return min(max(ends + list(event.curve.high if event.curve else ())), 1)


def _panel(name: str, event: Any, scale: Scale, size: int, axes: tuple[str, str] = _AXES) -> Spec:
    layers, top = [], scale.top
    if band := _band(event):
        limits = zip(band.prob, band.low, band.high, strict=True)
        layers.append(marks("area", ({"x": p, "y": a, "y2": b} for p, a, b in limits), color=TINT))
    layers.append(guide(x=0, y=0, x2=top, y2=top))
    if curve := event.curve:
        layers.append(line(_corners(curve, top), BLUE))
    bins = [
        ({"x": b.mean_prob, "colour": GREY if b.thin else INK}, b.observed) for b in _dotted(event)
    ]
    ranges = (at | {"y": seen.low, "y2": seen.high} for at, seen in bins if seen.low is not None)
    layers.append(marks("rule", ranges, strokeWidth=1.3))
    layers.append(dots((at | {"y": seen.value} for at, seen in bins), size / 6 + 15))
    upright = scale.axis(axes[1] + choosing.by_horizon(event), size, minExtent=40)
    across = scale.axis(None, size, labels=False)
    diagram = panel(scale.within(layers), across, upright, size, size, name)
    spread = _spread(_filled(event), scale, size, axes[0])
    return {"vconcat": [diagram, spread], "spacing": 8}


def _corners(curve: IsotonicCurve, top: float) -> Iterator[tuple[float, float]]:
    """The curve ends where it leaves the panel, and does not run along its edge."""
    for low, high, observed in zip(curve.low, curve.high, curve.observed, strict=True):
        yield low, observed
        if observed > top:
            return
        yield high, observed


def _spread(bins: Sequence[Bin], scale: Scale, size: int, title: str) -> Spec:
    """A bar a bin, or a spike where a bin is one probability."""
    top = scale.top
    bars = [(one.low, min(one.high, top), one.n) for one in bins]
    if len(bins) > _MOST_DOTS:
        pooled: dict[int, float] = defaultdict(float)
        for one in bins:
            pooled[min(int((one.mean_prob or 0) / top * 20), 19)] += one.n
        bars = [(top * at / 20, top * (at + 1) / 20, n) for at, n in pooled.items()]
    counts, free_from = [], -size
    for low, high, n in bars:
        (prob, middle), text = scale.middle(low, high), _short(n)
        if middle * size - 3 * len(text) >= free_from and size == SQUARE and len(bars) < 16:
            counts.append({"x": prob, "y": n, "text": text})
            free_from = round(middle * size + 3 * len(text) + 2)
    boxes = ({"x": a, "x2": b, "y": 0, "y2": n} for a, b, n in bars if a < b)
    spikes = ({"x": a, "y": 0, "y2": n} for a, b, n in bars if a >= b)
    layers = [
        marks("rect", boxes, color=PALE, stroke=GREY, strokeWidth=0.6),
        marks("rule", spikes, color=GREY, strokeWidth=3),
        marks("rule", [{"y": 0}], color=GREY),
        marks("text", counts, baseline="bottom", dy=-2, fontSize=11),
    ]
    tallest = max(n for *_, n in bars) * (1.4 if counts else 1)
    y = axis("Cases", 0, tallest, labels=False, grid=False, minExtent=40)
    x = scale.axis(title, size, grid=False)
    return panel(scale.within(layers, "x"), x, y, size, size // 7)


def _short(n: float) -> str:
    for unit, mark in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if n >= 0.9995 * unit:
            return f"{n / unit:.{int(n < 9.95 * unit)}f}{mark}"
    return f"{n:.0f}"


def _keys(result: Result, events: Sequence[Any]) -> list[LegendLine]:
    thin = {one.thin for event in events for one in _dotted(event)}
    keys = [
        (LegendLine("Perfect calibration", "line", MUTED, DASHED), True),
        (LegendLine("Fitted curve (isotonic)", "line", BLUE), any(event.curve for event in events)),
        (LegendLine("Where chance alone keeps the curve", "area", TINT), any(map(_band, events))),
        (LegendLine(f"Bin, with its {words.range_title(result)}", "dot", INK), False in thin),
        (LegendLine(f"Thin bin: in effect under {THIN} cases", "dot", GREY), True in thin),
    ]
    return [key for key, drawn in keys if drawn]


def _summary(name: str, event: Any) -> str:
    fullest = sorted(_filled(event), key=lambda one: -one.n)[:3]
    told = "; ".join(
        f"said {words.percent(one.mean_prob)}, happened {words.value(one.observed, words.percent)}"
        for one in fullest
    )
    return f"{name or 'The fullest bins'}: {told}."
