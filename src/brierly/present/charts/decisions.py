"""Forecasters by the probability at which one would act: Murphy diagram and decision curve."""

from collections.abc import Sequence
from typing import Any

from brierly.errors import listed
from brierly.frozen import frozen
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import (
    DASHED,
    GREY,
    INK,
    MUTED,
    SERIES,
    SMALL,
    SQUARE,
    TINT,
    Drawing,
    LegendLine,
    Spec,
    axis,
    extent,
    guide,
    label,
    line,
    marks,
    panel,
    percent_axis,
    stretched,
)
from brierly.results.base import Result
from brierly.results.compare import CompareResult, Thresholds
from brierly.results.score import Entry
from brierly.stats.discrimination.decision_curve import DecisionCurve
from brierly.stats.discrimination.thresholds import Curves

_MOST_PANELS = 12
# More bands than this hide each other.
_MOST_BANDS = 3
_STRETCHED = " Thresholds are stretched near zero (square root)."


@frozen(slots=True)
class Benefits:
    """One panel's curves, by forecaster."""

    title: str
    curves: dict[str, DecisionCurve]


def murphy(
    result: Result, *, forecaster: Any = None, horizon: Any = None, category: Any = None
) -> Drawing | None:
    if not isinstance(result, CompareResult) or not result.thresholds:
        return None
    found = choosing.matching(result.thresholds, horizon=horizon, category=category)
    keys, more = _keys(result.overall, forecaster)
    size, panels = SQUARE if len(found) == 1 else SMALL, []
    for one in found[:_MOST_PANELS]:
        at, costs = (
            one.curves.threshold,
            dict(zip(result.forecasters, one.curves.murphy, strict=True)),
        )
        layers = [
            line(zip(at, costs[name], strict=True), key.colour, key.dash)
            for name, key in keys.items()
        ]
        top = extent([0, *(max(costs[name]) for name in keys)])[1]
        y = axis("Cost (lower is better)", 0, top, minExtent=40)
        panels.append(panel(layers, _x(at, 1, size), y, size, size * 4 // 5, _title(one, result)))
    caption = (
        "The cost of false alarms and misses to someone who acts at each threshold. A line that is "
        "lowest throughout is best for everyone; the area under it is the Brier score."
    )
    caption += _STRETCHED if any(_is_rare(one.curves.threshold) for one in found) else ""
    title, summary = "Cost at each threshold (Murphy diagram)", _wins(found[0].curves, result)
    return Drawing(title, caption + more, summary, panels, list(keys.values()), len(found))


def decision_curve(result: Result, *, category: Any = None, **which: Any) -> Drawing | None:
    chosen = choosing.entries(result, **which)
    found, summary = _of_entries(chosen) if category is None else [], ""
    if isinstance(result, CompareResult) and result.thresholds and not which.get("group"):
        every = choosing.matching(
            result.thresholds, horizon=which.get("horizon"), category=category
        )
        found = found or [_of_comparison(one, result) for one in every]
        summary = _wins(every[0].curves, result)
    if not found:
        return None
    keys, more = _keys(chosen, None)
    shown, size = found[:_MOST_PANELS], SQUARE if len(found) == 1 else SMALL
    curves = [curve for one in shown for name, curve in one.curves.items() if name in keys]
    has_bands = max(len(one.curves) for one in shown) <= _MOST_BANDS and any(curves[0].low)
    marked = [one.threshold for one in chosen[0].decisions or ()]
    caption = (
        "Events caught per case, less false alarms weighed by the threshold's odds. A forecast is "
        "of use where it is above both always and never acting (treating all, and none)."
    )
    caption += " Dotted lines mark where you act." if marked else ""
    caption += _STRETCHED if any(_is_rare(one.threshold) for one in curves) else ""
    legend = [
        *keys.values(),
        LegendLine("Always act", "line", GREY),
        LegendLine("Never act", "line", MUTED, DASHED),
    ]
    legend += (
        [LegendLine(f"{words.range_title(result)}, point by point", "area", TINT)]
        if has_bands
        else []
    )
    return Drawing(
        "Benefit at each threshold (decision curve)",
        caption + more,
        summary or _use(curves[0]),
        [_benefit_panel(one, keys, has_bands, marked, size) for one in shown],
        legend,
        len(found),
    )


def _of_entries(chosen: Sequence[Entry]) -> list[Benefits]:
    """Forecasters share a panel if they share their cases, and so their line for always acting."""
    panels: dict[Any, list[Entry]] = {}
    for one in chosen:
        if one.decision_curve:
            cases = words.group_name(one.group), one.horizon, one.threshold, one.n
            panels.setdefault((*cases, round(one.base_rate or 0, 12)), []).append(one)
    firsts, is_alone = (
        [own[0] for own in panels.values()],
        all(len(x) == 1 for x in panels.values()),
    )
    return [
        Benefits(title, {one.forecaster: one.decision_curve for one in own if one.decision_curve})
        for title, own in zip(choosing.names(firsts, is_alone), panels.values(), strict=True)
    ]


def _of_comparison(one: Thresholds, result: CompareResult) -> Benefits:
    at, always = one.curves.threshold, one.curves.act_on_all
    lines = zip(result.forecasters, one.curves.net_benefit, strict=True)
    curves = {name: DecisionCurve(at, own, (), (), always) for name, own in lines}
    return Benefits(_title(one, result), curves)


def _benefit_panel(
    one: Benefits, keys: dict[str, LegendLine], has_bands: bool, marked: Sequence[float], size: int
) -> Spec:
    first = next(iter(one.curves.values()))
    curves = [(one.curves[name], key) for name, key in keys.items() if name in one.curves]
    at = first.threshold
    highest = [max(curve.net_benefit) for curve, _ in curves]
    highest += [curve.high[0] or 0 for curve, _ in curves if has_bands]
    top = extent([0, first.act_on_all[0], *highest])[1]
    floor = -top / 5
    # Past the highest forecast no one is acted on, and there is nothing to see.
    acted = [x for curve, _ in curves for x, y in zip(at, curve.net_benefit, strict=True) if y]
    last = max([*acted, *marked], default=1)
    end = next(end for end in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1) if last <= end)

    def visible(values: Sequence[float]) -> list[tuple[float, float | None]]:
        return [(x, y if y >= floor else None) for x, y in zip(at, values, strict=True) if x <= end]

    layers = []
    for curve, key in curves if has_bands else ():
        limits = zip(at, curve.low, curve.high, strict=True)
        band = ({"x": x, "y": a, "y2": b} for x, a, b in limits if x <= last and a is not None)
        layers.append(marks("area", band, color=key.colour, opacity=0.16))
    layers += [marks("rule", ({"x": x} for x in marked), color=INK, strokeDash=[1, 3])]
    layers += [guide(y=0), line(visible(first.act_on_all), GREY)]
    layers += [line(visible(curve.net_benefit), key.colour, key.dash) for curve, key in curves]
    y = axis("Net benefit (higher is better)", floor, top, minExtent=40)
    return panel(layers, _x(at, end, size), y, size, size * 4 // 5, one.title)


def _keys(entries: Sequence[Entry], forecaster: Any) -> tuple[dict[str, LegendLine], str]:
    """How the lines of the best few look, and a note if there were more."""
    chosen = choosing.matching(entries, forecaster=forecaster)
    scores = {entry.forecaster: entry.score.value or 0 for entry in chosen}
    best = sorted(scores, key=scores.__getitem__)[: len(SERIES)]
    looks = zip(filter(best.__contains__, scores), SERIES, strict=False)
    keys = {name: LegendLine(label(name), "line", *look) for name, look in looks}
    return keys, words.more(len(keys), len(scores), "forecasters, the best")


def _is_rare(thresholds: Sequence[float]) -> bool:
    """Only rare events have thresholds under 1%."""
    return thresholds[0] < 0.01


def _x(thresholds: Sequence[float], end: float, size: int) -> Spec:
    x = percent_axis("Threshold for acting", 0, end, tickCount=5 if size == SQUARE else 2)
    return stretched(x) if _is_rare(thresholds) else x


def _title(one: Thresholds, result: CompareResult) -> str:
    return choosing.joined(
        "" if one.category is None else f"Outcome {one.category}",
        f"by {one.horizon:g}" if len({each.horizon for each in result.thresholds}) > 1 else "",
    )


def _use(curve: DecisionCurve) -> str:
    points = zip(curve.threshold, curve.net_benefit, curve.act_on_all, strict=True)
    useful = [at for at, ours, always in points if ours > max(always, 0) + 1e-12]
    if not useful:
        return "The curve is nowhere above both always and never acting."
    ends = " and ".join(dict.fromkeys(map(words.percent, (useful[0], useful[-1]))))
    return f"The first and last thresholds at which it is above always and never acting: {ends}."


def _wins(curves: Curves, result: CompareResult) -> str:
    longest = sorted(curves.wins, key=lambda win: win.low - win.high)[:3]
    told = [
        f"{result.forecasters[one.forecaster]} from {words.percent(one.low)} to "
        f"{words.percent(one.high)}"
        for one in longest
    ]
    return f"Clearly best: {listed(told)}." if told else "No one is clearly best at any threshold."
