"""Skill against the baseline, by group and by lead time."""

from typing import Any

from brierly.present import verdicts, words
from brierly.present.charts import choosing, rows
from brierly.present.charts.drawing import (
    BLUE,
    GREY,
    INK,
    RED,
    SERIES,
    WIDE,
    Drawing,
    LegendLine,
    axis,
    dots,
    extent,
    guide,
    label,
    line,
    marks,
    panel,
    percent_axis,
)
from brierly.results.base import Result

SKILL = "Skill: gain over the baseline"
_COLOURS = {"better": BLUE, "worse": RED}
_KEYS = (
    LegendLine("Beats its baseline", "dot", BLUE),
    LegendLine("No clear difference", "dot", GREY),
    LegendLine("Worse than its baseline", "dot", RED),
)


def groups(
    result: Result, *, forecaster: Any = None, horizon: Any = None, threshold: Any = None
) -> Drawing | None:
    every = getattr(result, "results", ())
    scored = (entry for entry in every if entry.group and entry.skill.value is not None)
    chosen = choosing.matching(scored, forecaster=forecaster, horizon=horizon, threshold=threshold)
    if not chosen:
        return None
    # A group's forecasters stay together, and groups are in order of their best skill.
    best: dict[str, float] = {}
    for entry in sorted(chosen, key=lambda entry: -(entry.skill.value or 0)):
        best.setdefault(words.group_name(entry.group), len(best))
    chosen.sort(key=lambda entry: best[words.group_name(entry.group)])
    shown, note = rows.both_ends(
        [
            rows.Row(
                name or words.group_name(entry.group),
                entry.skill,
                _COLOURS.get(verdicts.standing(entry), GREY),
            )
            for name, entry in zip(choosing.names(chosen), chosen, strict=True)
        ]
    )
    return Drawing(
        "Skill in each group",
        f"Each group against its own baseline, with a {words.range_title(result)}. "
        f"A range that crosses zero leaves the question open.{note}",
        rows.summary(shown, words.precise_percent),
        [rows.intervals(shown, SKILL, words.precise_percent)],
        rows.used(_KEYS, shown),
    )


def lead_time(result: Result, *, forecaster: Any = None) -> Drawing | None:
    scored = (band for band in getattr(result, "by_lead", ()) if band.skill.value is not None)
    bands = choosing.matching(scored, forecaster=forecaster)
    if not bands:
        return None
    everyone = list(dict.fromkeys(band.forecaster for band in bands))
    names = everyone[: len(SERIES)]
    layers, keys = [guide(y=0)], []
    for name, (colour, dash) in zip(names, SERIES, strict=False):
        own = [((b.low + b.high) / 2, b.skill) for b in bands if b.forecaster == name]
        if len(names) <= 3:
            ranges = ({"x": x, "y": e.low, "y2": e.high} for x, e in own if e.low is not None)
            layers.append(
                marks("area" if len(own) > 1 else "rule", ranges, color=colour, opacity=0.15)
            )
        layers.append(line(((x, e.value) for x, e in own), colour, dash))
        layers.append(dots(({"x": x, "y": e.value} for x, e in own), color=colour))
        keys.append(LegendLine(label(name), "line", colour, dash))
    drawn = [band for band in bands if band.forecaster in names]
    ends = [(b.skill.value, *(b.skill.low, b.skill.high) * (len(names) <= 3)) for b in drawn]
    x = axis(
        "Days (or time units) from forecast to due date",
        *extent((b.low + b.high) / 2 for b in drawn),
        ",~r",
    )
    y = percent_axis(SKILL, *extent([0, *(end for each in ends for end in each)]))
    told = [rows.Row(f"{b.forecaster} at {b.low:.3g} to {b.high:.3g}", b.skill, INK) for b in drawn]
    return Drawing(
        "Skill by lead time",
        "Forecasts usually lose skill as they look further ahead."
        + (f" Shading is the {words.range_title(result)}." if len(names) <= 3 else "")
        + words.more(len(names), len(everyone), "forecasters"),
        rows.summary(told, words.precise_percent),
        [panel(layers, x, y, WIDE, 240)],
        keys if len(keys) > 1 else (),
    )
