"""How forecasts sort their cases (ROC), and where outcomes fall within an ensemble."""

from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    MUTED,
    SERIES,
    SKY,
    SMALL,
    SQUARE,
    Drawing,
    Key,
    axis,
    guide,
    label,
    line,
    marks,
    panel,
    percent_axis,
)
from brierly.results.base import Result

_MOST_PANELS = 12


def roc(
    result: Result,
    *,
    forecaster: Any = None,
    horizon: Any = None,
    threshold: Any = None,
    category: Any = None,
    group: Any = None,
) -> Drawing | None:
    chosen = choosing.entries(
        result, group, forecaster=forecaster, horizon=horizon, threshold=threshold
    )
    found = [(name, event) for name, event in choosing.events(chosen, category) if event.roc]
    if not found:
        return None
    layers, keys = [], []
    for (name, event), (colour, dash) in zip(found, SERIES, strict=False):
        points = zip(event.roc.false_alarm_rate, event.roc.hit_rate, strict=True)
        layers.append(line(points, colour, dash))
        area = f"AUC {words.value(event.auc)}"
        keys.append(Key(f"{label(name)}: {area}" if name else area, "line", colour, dash))
    x = percent_axis("False alarms: share of non-events flagged", 0, 1)
    y = percent_axis("Hits: share of events flagged", 0, 1, minExtent=40)
    return Drawing(
        "Telling events from non-events (ROC)",
        "Flag every forecast above a cut-off, and move the cut-off. The nearer the curve is to the "
        "top left, the better the forecasts sort the cases, calibrated or not."
        + words.more(len(keys), len(found), "curves"),
        listed(key.label for key in keys) + ".",
        [panel([guide(x=0, y=0, x2=1, y2=1), *layers], x, y, SQUARE, SQUARE)],
        [*keys, Key("Guessing", "line", MUTED, DASHED)],
    )


def rank_histogram(
    result: Result, *, forecaster: Any = None, threshold: Any = None, group: Any = None
) -> Drawing | None:
    chosen = choosing.entries(result, group, forecaster=forecaster, threshold=threshold)
    chosen = [entry for entry in chosen if entry.rank_histogram]
    if not chosen:
        return None
    found = [entry.rank_histogram or () for entry in chosen[:_MOST_PANELS]]
    size = SQUARE if len(found) == 1 else SMALL
    y = percent_axis("Share of outcomes", 0, 1.05 * max(map(max, found)), minExtent=40)
    panels = []
    for name, shares in zip(choosing.names(chosen), found, strict=False):
        bars = (
            {"x": at - 0.42, "x2": at + 0.42, "y": 0, "y2": s} for at, s in enumerate(shares, 1)
        )
        layers = [marks("rect", bars, color=SKY), guide(y=1 / len(shares))]
        x = axis(
            "Outcome's rank, from the lowest",
            0.5,
            len(shares) + 0.5,
            "d",
            grid=False,
            tickMinStep=1,
        )
        panels.append(panel(layers, x, y, size, size * 2 // 3, name))
    lowest, highest = (words.precise_percent(found[0][end]) for end in (0, -1))
    return Drawing(
        "Where outcomes fell within the forecast",
        "Calibrated forecasts give level bars. A U shape means too narrow, a hump too wide, and a "
        "slope a bias.",
        f"Of {len(found[0])} ranks, the lowest has {lowest} of outcomes and the highest {highest}.",
        panels,
        [Key("If calibrated", "line", MUTED, DASHED)],
        len(chosen),
    )
