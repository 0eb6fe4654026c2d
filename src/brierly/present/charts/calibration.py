"""The calibration plot of a validation: the smooth curve, over the spread of risks by outcome."""

from collections.abc import Sequence
from typing import Any

from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    BLUE,
    DASHED,
    GREY,
    MUTED,
    RED,
    SMALL,
    SQUARE,
    TINT,
    Drawing,
    LegendLine,
    Spec,
    axis,
    extent,
    guide,
    line,
    marks,
    panel,
)
from brierly.present.charts.scales import Scale
from brierly.results.base import Result
from brierly.stats.discrimination.decision_curve import Risks

_MOST_PANELS = 60
_SPREAD_KEYS = (LegendLine("Had the event", "area", RED), LegendLine("Did not", "area", GREY))
_SPREAD = "The bars show where the forecasts lay, as shares of those with and without the event."


def calibration(result: Result, *, category: Any = None, **which: Any) -> Drawing | None:
    chosen = choosing.entries(result, **which)
    every = choosing.events(chosen, category)
    found = [(name, one) for name, one in every if one.calibration and one.calibration.smooth]
    if not (shown := found[:_MOST_PANELS]):
        return None
    curves = [one.calibration.smooth.curve for _, one in shown]
    highest = max(max(*curve.prob, *curve.observed) for curve in curves)
    ends = [end for curve in curves for end in (curve.prob[0], curve.prob[-1])]
    scale = Scale.of(highest, (one.base_rate for _, one in shown), ends)
    size, has_risks = SQUARE if len(found) == 1 else SMALL, getattr(shown[0][1], "risks", None)
    keys = [
        LegendLine("Perfect calibration", "line", MUTED, DASHED),
        LegendLine("Smooth curve (spline)", "line", BLUE),
        LegendLine(f"Its {words.range_title(result)}, point by point", "area", TINT),
    ]
    caption = "Where the curve is below the diagonal the risks were too high, and above it too low."
    return Drawing(
        "Calibration: predicted and observed risk",
        " ".join([caption, *([_SPREAD] if has_risks else [])]) + scale.caption,
        " ".join(_summary(name, one) for name, one in shown[:3]),
        [_panel(name, one, scale, size) for name, one in shown],
        [*keys, *(_SPREAD_KEYS if has_risks else ())],
        len(found),
    )


def risks(result: Result, **which: Any) -> Drawing | None:
    chosen = choosing.entries(result, **which)
    named = zip(choosing.names(chosen), chosen, strict=True)
    found = [(name, one.risks, one.base_rate or 0) for name, one in named if one.risks]
    if not (shown := found[:_MOST_PANELS]):
        return None
    bars = [bar for _, own, _ in shown for bar in _bars(own)]
    highest, middles = max(bar[1] for bar in bars), [(low + high) / 2 for low, high, *_ in bars]
    scale = Scale.of(highest - 1e-12, (rate for *_, rate in shown), middles)
    size = SQUARE if len(found) == 1 else SMALL
    return Drawing(
        "Spread of predicted risks, by outcome",
        f"{_SPREAD} The less they overlap, the better the cases are told apart.{scale.caption}",
        f"Forecasts lay between {words.percent(min(bars)[0])} and {words.percent(highest)}.",
        [_spread(own, scale, size, size * 2 // 3, name, labelled=True) for name, own, _ in shown],
        _SPREAD_KEYS,
        len(found),
    )


def _panel(name: str, event: Any, scale: Scale, size: int) -> Spec:
    curve, spread = event.calibration.smooth.curve, getattr(event, "risks", None)
    limits = zip(curve.prob, curve.low, curve.high, strict=True)
    band = ({"x": p, "y": a, "y2": b} for p, a, b in limits if a is not None)
    layers = [
        marks("area", band, color=TINT),
        guide(x=0, y=0, x2=scale.top, y2=scale.top),
        line(zip(curve.prob, curve.observed, strict=True), BLUE),
    ]
    x = scale.axis(None, size, labels=False) if spread else scale.axis("Predicted risk", size)
    y = scale.axis(f"Observed risk{choosing.by_horizon(event)}", size, minExtent=40)
    plot = panel(scale.within(layers), x, y, size, size, name)
    return (
        {"vconcat": [plot, _spread(spread, scale, size, size // 5)], "spacing": 8}
        if spread
        else plot
    )


def _bars(spread: Risks) -> Sequence[tuple[float, float, float, float]]:
    bars = zip(spread.low, spread.high, spread.events, spread.non_events, strict=True)
    return [bar for bar in bars if bar[2] + bar[3] > 1e-12]


def _spread(
    spread: Risks, scale: Scale, width: int, height: int, name: str = "", labelled: bool = False
) -> Spec:
    """Events go up from the middle line, and non-events down."""
    bars = [bar for bar in _bars(spread) if bar[0] < scale.top]
    up = ({"x": a, "x2": b, "y": 0, "y2": share} for a, b, share, _ in bars if share)
    down = ({"x": a, "x2": b, "y": 0, "y2": -share} for a, b, _, share in bars if share)
    edge = {"stroke": "white", "strokeWidth": 0.4}
    layers = [marks("rect", up, color=RED, **edge), marks("rect", down, color=GREY, **edge)]
    layers.append(marks("rule", [{"y": 0}], color=MUTED))
    ends = extent([0, *(bar[2] for bar in bars), *(-bar[3] for bar in bars)])
    unsigned = "format(abs(datum.value), '.3~p')"
    y = axis("Share", *ends, minExtent=40, labelExpr=unsigned, labels=labelled, grid=labelled)
    x = scale.axis("Predicted risk", width, grid=False)
    return panel(scale.within(layers, "x"), x, y, width, height, name)


def _summary(name: str, event: Any) -> str:
    smooth = event.calibration.smooth
    start = f"{name}: the" if name else "The"
    return f"{start} curve is {words.number(smooth.ici)} from the diagonal on average."
