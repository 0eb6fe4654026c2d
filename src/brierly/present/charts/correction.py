"""What a correction makes of each probability."""

from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    MUTED,
    RARE,
    SERIES,
    SQUARE,
    Drawing,
    LegendLine,
    guide,
    label,
    line,
    panel,
    percent_axis,
    stretched,
)
from brierly.results.base import Result
from brierly.results.recalibrate import Mapped, RecalibrateResult


def correction(result: Result, *, forecaster: Any = None, horizon: Any = None) -> Drawing | None:
    if not isinstance(result, RecalibrateResult) or not result.mapped:
        return None
    found = choosing.matching(result.mapped, forecaster=forecaster, horizon=horizon)
    horizons = len({one.horizon for one in found}) > 1
    layers, keys = [guide(x=0, y=0, x2=1, y2=1)], []
    for one, (colour, dash) in zip(found, SERIES, strict=False):
        layers.append(line(zip(one.prob, one.corrected, strict=True), colour, dash))
        name = choosing.joined(label(one.forecaster), f"by {one.horizon:g}" if horizons else "")
        keys.append(LegendLine(name if len(found) > 1 else "Corrected", "line", colour, dash))
    rare = all(gain.base_rate is not None and gain.base_rate < RARE for gain in result.overall)
    x = percent_axis("Probability as given", 0, 1)
    y = percent_axis("Corrected probability", 0, 1, minExtent=40)
    x, y = (stretched(x), stretched(y)) if rare else (x, y)
    return Drawing(
        "What the correction does",
        "Above the diagonal it raises a forecast, and below it lowers one."
        + (" Both axes are stretched near zero (square root)." if rare else "")
        + words.more(len(keys), len(found), "corrections"),
        _summary(found[0]),
        [panel(layers, x, y, SQUARE, SQUARE)],
        [*keys, LegendLine("No change", "line", MUTED, DASHED)],
    )


def _summary(mapped: Mapped) -> str:
    points = list(zip(mapped.prob, mapped.corrected, strict=True))
    nearest = (min(points, key=lambda point: abs(point[0] - said)) for said in (0.1, 0.5, 0.9))
    return listed(f"{words.percent(a)} becomes {words.percent(b)}" for a, b in nearest) + "."
