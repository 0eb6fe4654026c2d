"""Gaps between forecasters: paired differences, their confidence sequence, and the leaderboard."""

from typing import Any

from brierly.errors import quoted
from brierly.present import words
from brierly.present.charts import choosing, rows
from brierly.present.charts.drawing import (
    BLUE,
    GREY,
    RED,
    TINT,
    WIDE,
    Drawing,
    LegendLine,
    axis,
    extent,
    guide,
    label,
    line,
    marks,
    panel,
)
from brierly.present.compare_verdicts import standing
from brierly.results.base import Result
from brierly.results.compare import CompareResult, Pair, Running
from brierly.results.rank import RankResult
from brierly.stats.inference.estimate import Estimate

_COLOURS = {"a_better": BLUE, "b_better": RED}


def differences(result: Result, *, horizon: Any = None, group: Any = None) -> Drawing | None:
    if not isinstance(result, CompareResult):
        return None
    two = len(result.forecasters) == 2
    # A lone pair has room for its groups beneath it.
    chosen = result.pairs if two and group is None else choosing.in_group(result.pairs, group)
    pairs = choosing.matching(
        (p for p in chosen if p.difference.value is not None), horizon=horizon
    )
    if not pairs:
        return None
    horizons, groups = len({pair.horizon for pair in pairs}) > 1, any(p.group for p in pairs)

    def row(pair: Pair) -> rows.Row:
        names, gap, colour = [pair.a, pair.b], pair.difference, _COLOURS.get(pair.verdict, GREY)
        if not two and pair.score_a > pair.score_b:
            names, gap = names[::-1], _negated(gap)
        name = choosing.joined(
            words.group_name(pair.group) * groups,
            " minus ".join(label(name, 16) for name in names) * (not two or not groups),
            f"by {pair.horizon:g}" if horizons else "",
        )
        return rows.Row(name, gap, colour if two or colour == GREY else BLUE)

    keys = [LegendLine("No clear difference", "dot", GREY)]
    if two:
        pairs.sort(key=lambda pair: (bool(pair.group), pair.difference.value))
        shown, note = rows.both_ends([row(pair) for pair in pairs])
        a, b = (label(quoted(name, 30)) for name in result.forecasters)
        keys += [
            LegendLine(f"{a} is better", "dot", BLUE),
            LegendLine(f"{b} is better", "dot", RED),
        ]
        caption = f"{a} minus {b} on the same events. Left of zero favours {a}."
    else:
        shown = [row(pair) for pair in sorted(pairs, key=standing)[: rows.MOST_ROWS // 2]]
        note = words.more(len(shown), len(pairs), "pairs")
        keys += [LegendLine("The first is better", "dot", BLUE)]
        caption = "Each pair on the same events, the lower score first."
    caption += f" Lines are {words.range_title(result)}s"
    caption += "; colours allow for the number of tests." if len(pairs) > 1 else "."
    return Drawing(
        "Paired differences",
        caption + note,
        rows.summary(shown, words.number),
        [rows.intervals(shown, f"Difference in {words.MEASURES[result.measure]}", words.number)],
        rows.used(keys, shown),
    )


def _negated(gap: Estimate) -> Estimate:
    value, low, high = (None if end is None else -end for end in (gap.value, gap.high, gap.low))
    return Estimate(value, low, high)


def confidence_sequence(result: Result, *, a: Any = None, b: Any = None) -> Drawing | None:
    if not isinstance(result, CompareResult):
        return None
    pairs = choosing.matching((pair for pair in result.pairs if pair.confidence_sequence), a=a, b=b)
    if not pairs:
        return None
    pair = min(pairs, key=standing)
    running = pair.confidence_sequence
    assert running is not None
    limits = zip(running.n, running.low, running.high, strict=True)
    layers = [
        marks("area", ({"x": n, "y": low, "y2": high} for n, low, high in limits), color=TINT),
        guide(y=0),
        line(zip(running.n, running.difference, strict=True), BLUE),
    ]
    x = axis(f"{running.step.capitalize()}s so far", 0, running.n[-1], ",d", tickMinStep=1)
    y = axis(f"Mean difference in {words.MEASURES[result.measure]}", *_late_extent(running))
    first, second = (label(quoted(name, 30)) for name in (pair.a, pair.b))
    last = Estimate(running.difference[-1], running.low[-1], running.high[-1])
    return Drawing(
        "The difference as evidence came in",
        f"{first} minus {second}: below zero favours {first}. The band holds at every step at "
        "once, so it is safe to look often and to stop when it leaves zero.",
        rows.summary([rows.Row("At the end", last, BLUE)], words.number),
        [panel(layers, x, y, WIDE, 240)],
        [
            LegendLine("Mean so far", "line", BLUE),
            LegendLine(f"{words.range_title(result)} (confidence sequence)", "area", TINT),
        ],
    )


def _late_extent(running: Running) -> tuple[float, float]:
    """The first steps' limits are as wide as the scale, and would flatten the rest."""
    start = next(at for at, n in enumerate(running.n) if n >= running.n[-1] / 6)
    return extent([0, *running.low[start:], *running.high[start:], *running.difference[start:]])


def leaderboard(result: Result, *, group: Any = None) -> Drawing | None:
    if not isinstance(result, RankResult):
        return None
    places = result.ranking
    if group and (chosen := choosing.matching(result.groups, group=group)):
        places = chosen[0].ranking
    elif group:
        return None
    shown = [
        rows.Row(
            f"{one.forecaster} (#{one.rank})", one.adjusted, BLUE if one.could_be_first else GREY
        )
        for one in places[: rows.MOST_ROWS]
    ]
    if not shown:
        return None
    title = f"Adjusted {words.MEASURES[result.measure]} (lower is better)"
    keys = [
        LegendLine("Could be first", "dot", BLUE),
        LegendLine("Clearly behind someone", "dot", GREY),
    ]
    return Drawing(
        "Leaderboard",
        "The score to expect of each on the average question, with its "
        f"{words.range_title(result)}." + words.more(len(shown), len(places), "forecasters"),
        rows.summary(shown, words.number),
        [rows.intervals(shown, title, words.number, zero=False)],
        rows.used(keys, shown),
    )
