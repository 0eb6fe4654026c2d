"""How forecasts sort their cases: the ROC curve."""

from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    MUTED,
    SERIES,
    SQUARE,
    Drawing,
    LegendLine,
    guide,
    label,
    line,
    panel,
    percent_axis,
)
from brierly.results.base import Result


def roc(result: Result, *, category: Any = None, **which: Any) -> Drawing | None:
    chosen = choosing.entries(result, **which)
    found = [(name, event) for name, event in choosing.events(chosen, category) if event.roc]
    if not found:
        return None
    layers, keys = [], []
    for (name, event), (colour, dash) in zip(found, SERIES, strict=False):
        points = zip(event.roc.false_alarm_rate, event.roc.hit_rate, strict=True)
        layers.append(line(points, colour, dash))
        area = f"AUC {words.value(event.auc)}"
        keys.append(LegendLine(f"{label(name)}: {area}" if name else area, "line", colour, dash))
    x = percent_axis("False alarms: share of non-events flagged", 0, 1)
    y = percent_axis("Hits: share of events flagged", 0, 1, minExtent=40)
    return Drawing(
        "Telling events from non-events (ROC)",
        "Flag every forecast above a cut-off, and move the cut-off. The nearer the curve is to the "
        "top left, the better the forecasts sort the cases, calibrated or not."
        + words.more(len(keys), len(found), "curves"),
        listed(key.label for key in keys) + ".",
        [panel([guide(x=0, y=0, x2=1, y2=1), *layers], x, y, SQUARE, SQUARE)],
        [*keys, LegendLine("Guessing", "line", MUTED, DASHED)],
    )
