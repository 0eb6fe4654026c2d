"""Forecasters by the probability at which one would act: Murphy diagram and decision curve."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    GREY,
    MUTED,
    SERIES,
    SMALL,
    SQUARE,
    Drawing,
    Key,
    Spec,
    axis,
    extent,
    guide,
    label,
    line,
    panel,
    percent_axis,
    stretched,
)
from brierly.results.base import Result
from brierly.results.compare import CompareResult, Thresholds
from brierly.stats.discrimination.thresholds import Curves

# A forecaster's place among the curves, and how its line looks.
Lines = Sequence[tuple[int, Key]]
Plot = Callable[[Curves, Lines], tuple[list[Spec], Spec]]
_MOST_PANELS = 12


def murphy(
    result: Result, *, forecaster: Any = None, horizon: Any = None, category: Any = None
) -> Drawing | None:
    caption = (
        "The cost of false alarms and misses to someone who acts at each threshold. A line that is "
        "lowest throughout is best for everyone; the area under it is the Brier score."
    )
    words_only = Drawing("Cost at each threshold (Murphy diagram)", caption, "", ())
    return _drawn(result, words_only, _costs, forecaster, horizon=horizon, category=category)


def decision_curve(
    result: Result, *, forecaster: Any = None, horizon: Any = None, category: Any = None
) -> Drawing | None:
    caption = (
        "Events caught per case, less false alarms weighed by the threshold's odds. A forecast is "
        "of use where it is above both always and never acting."
    )
    keys = [Key("Always act", "line", GREY), Key("Never act", "line", MUTED, DASHED)]
    words_only = Drawing("Benefit at each threshold (decision curve)", caption, "", (), keys)
    return _drawn(result, words_only, _benefits, forecaster, horizon=horizon, category=category)


def _costs(curves: Curves, lines: Lines) -> tuple[list[Spec], Spec]:
    layers = [
        line(zip(curves.threshold, curves.murphy[at], strict=True), key.colour, key.dash)
        for at, key in lines
    ]
    top = extent([0, *(max(curves.murphy[at]) for at, _ in lines)])[1]
    return layers, axis("Cost (lower is better)", 0, top)


def _benefits(curves: Curves, lines: Lines) -> tuple[list[Spec], Spec]:
    top = extent([0, curves.act_on_all[0], *(max(curves.net_benefit[at]) for at, _ in lines)])[1]
    floor = -top / 5

    def visible(values: Sequence[float]) -> list[tuple[float, float | None]]:
        return [
            (x, y if y >= floor else None) for x, y in zip(curves.threshold, values, strict=True)
        ]

    layers = [guide(y=0), line(visible(curves.act_on_all), GREY)]
    layers += [line(visible(curves.net_benefit[at]), key.colour, key.dash) for at, key in lines]
    return layers, axis("Net benefit (higher is better)", floor, top)


def _drawn(
    result: Result, drawing: Drawing, plot: Plot, forecaster: Any, **choices: Any
) -> Drawing | None:
    if not isinstance(result, CompareResult) or not result.thresholds:
        return None
    found, everyone = choosing.matching(result.thresholds, **choices), result.forecasters
    wanted = everyone if forecaster is None else choosing.among("forecaster", forecaster, everyone)
    scores = {entry.forecaster: entry.score.value or 0 for entry in result.overall}
    best = sorted(wanted, key=scores.__getitem__)[: len(SERIES)]
    lines = [
        (at, Key(label(everyone[at]), "line", *look))
        for at, look in zip(sorted(map(everyone.index, best)), SERIES, strict=False)
    ]
    size, panels = SQUARE if len(found) == 1 else SMALL, []
    for one in found[:_MOST_PANELS]:
        layers, y = plot(one.curves, lines)
        x = percent_axis("Threshold for acting", 0, 1, tickCount=5 if size == SQUARE else 2)
        # Only rare events have thresholds under 1%.
        x = stretched(x) if one.curves.threshold[0] < 0.01 else x
        y["axis"]["minExtent"] = 40
        panels.append(panel(layers, x, y, size, size * 4 // 5, _title(one, result.thresholds)))
    rare = any(one.curves.threshold[0] < 0.01 for one in found[:_MOST_PANELS])
    return replace(
        drawing,
        caption=drawing.caption
        + " Thresholds are stretched near zero (square root)." * rare
        + words.more(len(lines), len(wanted), "forecasters, the best"),
        summary=_wins(found[0].curves, everyone) if found else "",
        panels=panels,
        keys=[*(key for _, key in lines), *drawing.keys],
        of=len(found),
    )


def _title(one: Thresholds, among: Sequence[Thresholds]) -> str:
    return choosing.joined(
        "" if one.category is None else f"Outcome {one.category}",
        f"by {one.horizon:g}" if len({each.horizon for each in among}) > 1 else "",
    )


def _wins(curves: Curves, names: Sequence[str]) -> str:
    longest = sorted(curves.wins, key=lambda win: win.low - win.high)[:3]
    told = [
        f"{names[win.forecaster]} from {words.percent(win.low)} to {words.percent(win.high)}"
        for win in longest
    ]
    return f"Best: {listed(told)}." if told else "No one is best at any threshold."
