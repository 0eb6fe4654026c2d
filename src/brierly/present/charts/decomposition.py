"""Where a Brier score comes from: uncertainty, resolution and reliability."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing, rows
from brierly.present.charts.drawing import (
    BLUE,
    DASHED,
    INK,
    MUTED,
    PALE,
    RED,
    SQUARE,
    Drawing,
    LegendLine,
    Spec,
    axis,
    dots,
    extent,
    guide,
    label,
    marks,
    panel,
)
from brierly.present.words import number
from brierly.results.base import Result
from brierly.results.score import Entry
from brierly.stats.calibration.bins import THIN
from brierly.stats.calibration.isotonic import Decomposition

_CHANCE = LegendLine("Miscalibration expected by chance", "tick", INK)
_MOST_POINTS = 2000
_MOST_NAMES = 15


class DrawnTerms(NamedTuple):
    name: str
    terms: Decomposition
    chance: float | None
    thin: bool


def _splits(chosen: Sequence[Entry]) -> list[DrawnTerms]:
    """The greatest net gain first."""
    chosen = [entry for entry in chosen if entry.decomposition]
    found = [
        DrawnTerms(name or entry.forecaster, terms, entry.chance_reliability, entry.n < THIN)
        for name, entry in zip(choosing.names(chosen), chosen, strict=True)
        if (terms := entry.decomposition)
    ]
    return sorted(found, key=lambda split: split.terms.reliability - split.terms.resolution)


def _summary(splits: Sequence[DrawnTerms]) -> str:
    told = (
        f"{name}: resolution {number(terms.resolution)} and reliability {number(terms.reliability)}"
        for name, terms, *_ in splits
    )
    return listed(told, 6) + "."


def decomposition(result: Result, **which: Any) -> Drawing | None:
    splits = _splits(choosing.entries(result, **which))
    if not splits:
        return None
    shown = sorted(splits, key=lambda one: one.thin)[: rows.MOST_ROWS // 2]
    keys = [_CHANCE] * any(one.chance is not None for one in shown)
    if len(splits) == 1:
        caption = "Always saying the overall rate would score the uncertainty. Insight takes "
        caption += "from that, and miscalibration adds to it."
        drawn = _waterfall(shown[0].terms, shown[0].chance)
    else:
        caption = "What each gains by insight and loses by miscalibration, with the net change "
        caption += "in score on the right."
        caption += words.more(len(shown), len(splits), "results")
        keys[:0] = [
            LegendLine("Insight (resolution)", "area", BLUE),
            LegendLine("Miscalibration (reliability)", "area", RED),
        ]
        drawn = _side_by_side(shown)
    return Drawing("Where the score comes from", caption, _summary(shown), [drawn], keys)


def _bars(bars: Sequence[tuple[int, float, float, str]], ticks: Sequence[Spec]) -> list[Spec]:
    boxes = ({"y": y - 0.3, "y2": y + 0.3, "x": a, "x2": b, "colour": c} for y, a, b, c in bars)
    lines = ({"x": at["x"], "y": at["y"] - 0.45, "y2": at["y"] + 0.45} for at in ticks)
    return [marks("rect", boxes), marks("rule", lines, color=INK, strokeWidth=1.5)]


def _waterfall(terms: Decomposition, chance: float | None) -> Spec:
    recalibrated = terms.uncertainty - terms.resolution
    score = recalibrated + terms.reliability
    bars = [
        (0, 0.0, terms.uncertainty, PALE),
        (1, recalibrated, terms.uncertainty, BLUE),
        (2, recalibrated, score, RED),
        (3, 0.0, score, MUTED),
    ]
    ticks = [] if chance is None else [{"x": recalibrated + chance, "y": 2}]
    top = extent([0, terms.uncertainty, score, recalibrated + (chance or 0)])[1]
    return rows.labelled(
        ["Uncertainty", "Insight (resolution)", "Miscalibration", "Brier score"],
        [
            number(terms.uncertainty),
            ("-" if terms.resolution else "") + number(terms.resolution),
            ("+" if terms.reliability else "") + number(terms.reliability),
            number(score),
        ],
        _bars(bars, ticks),
        axis("Brier score (lower is better)", 0, top),
        30,
    )


def _side_by_side(splits: Sequence[DrawnTerms]) -> Spec:
    bars = [(at, -one.terms.resolution, 0.0, BLUE) for at, one in enumerate(splits)]
    bars += [(at, 0.0, one.terms.reliability, RED) for at, one in enumerate(splits)]
    ticks = [{"x": one.chance, "y": at} for at, one in enumerate(splits) if one.chance is not None]
    ends = [end for bar in bars for end in bar[1:3]] + [tick["x"] for tick in ticks]
    return rows.labelled(
        [name for name, *_ in splits],
        [number(terms.reliability - terms.resolution) for _, terms, *_ in splits],
        _bars(bars, ticks),
        axis("Change in Brier score (lower is better)", *extent(ends)),
        26,
    )


def reliability_resolution(
    result: Result, *, horizon: Any = None, threshold: Any = None, group: Any = None
) -> Drawing | None:
    chosen = choosing.entries(result, group, horizon=horizon, threshold=threshold)
    splits = _splits(chosen)
    if len(splits) < 2:
        return None
    # A few forecasts can look perfect or hopeless by luck, and would set the scale of a crowd.
    solid = [one for one in splits if not one.thin]
    kept = solid if len(solid) > _MOST_NAMES else sorted(splits, key=lambda one: one.thin)
    shown = kept[:_MOST_POINTS]
    points: list[Spec] = [
        {
            "x": one.terms.reliability,
            "y": one.terms.resolution,
            "colour": PALE if one.thin else BLUE,
        }
        for one in shown
    ]
    right, top = (1.1 * extent([0, *(point[end] for point in points)])[1] for end in "xy")
    names = _apart([label(name, 16) for name, *_ in shown], points, right, top)
    keys = [LegendLine("No better than the overall rate", "line", MUTED, DASHED)]
    keys += [LegendLine(f"Under {THIN} cases", "dot", PALE)] * shown[-1].thin

    layers = [
        guide(x=0, y=0, x2=min(right, top), y2=min(right, top)),
        dots(points[::-1], 80 if len(points) < 50 else 40),
        marks("text", names, align="left", dx=7, color=INK),
    ]
    x = axis("Miscalibration (reliability): lower is better", 0, right)
    y = axis("Insight (resolution): higher is better", 0, top)
    return Drawing(
        "Insight against miscalibration",
        "The best are at the top left. Recalibrating would move a point left, never up."
        + (" Some names are left out for room." if len(names) < len(shown) else "")
        + (f" Those with under {THIN} cases are not drawn." if len(kept) < len(splits) else "")
        + words.more(len(shown), len(splits), "results"),
        _summary(shown),
        [panel(layers, x, y, SQUARE, SQUARE)],
        keys,
    )


def _apart(names: Sequence[str], points: Sequence[Spec], right: float, top: float) -> list[Spec]:
    """The first few names, without those that would cover a point or an earlier name."""
    pixels = [(point["x"] / right * SQUARE, point["y"] / top * SQUARE) for point in points]
    placed: list[Spec] = []
    for name, point, (x, y) in zip(names[:_MOST_NAMES], points, pixels[:], strict=False):
        end = x + 12 + 7 * len(name)
        if sum(x <= px <= end and abs(py - y) < 11 for px, py in pixels) == 1:
            placed.append({"x": point["x"], "y": point["y"], "text": name})
            pixels += [(px, y) for px in range(int(x) + 7, int(end), 7)]
    return placed
