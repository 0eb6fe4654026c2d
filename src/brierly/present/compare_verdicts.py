"""What a comparison comes to, in sentences."""

from collections.abc import Sequence

from brierly.errors import listed, quoted
from brierly.present import words
from brierly.present.words import number
from brierly.results.compare import Candidate, CompareResult, Pair, Running, Thresholds
from brierly.stats.comparison.paired import WHY_UNTESTED

_MOST_STRETCHES = 4


def standing(pair: Pair) -> list[float]:
    """Sorts the best forecaster's pairs first, and of those the nearest rival's."""
    return sorted([pair.score_a, pair.score_b])


def winner(pair: Pair) -> str | None:
    return {"a_better": pair.a, "b_better": pair.b}.get(pair.verdict)


def in_order(pair: Pair) -> tuple[str, str]:
    """The one with the lower score, then the other, both in quotes."""
    a, b = quoted(pair.a), quoted(pair.b)
    return (a, b) if (pair.difference.value or 0) <= 0 else (b, a)


def on_pair(pair: Pair) -> str:
    ahead, behind = in_order(pair)
    if winner(pair):
        return f"{ahead} is better than {behind}."
    if pair.verdict == "identical":
        return f"{ahead} and {behind} score the same on every event: there is nothing to test."
    if pair.verdict == "undefined":
        why = WHY_UNTESTED[pair.difference.reason]
        return f"No test can tell {ahead} from {behind}: {why}."
    return f"No clear difference between {quoted(pair.a)} and {quoted(pair.b)}."


def on_field(field: Sequence[Candidate]) -> str:
    hopeful = [quoted(one.forecaster) for one in field if one.could_be_best]
    if len(hopeful) == 1:
        return f"{hopeful[0]} is the best of these {len(field):,} forecasters."
    if len(hopeful) == len(field):
        return f"No clear difference: any of these {len(field):,} forecasters could be the best."
    return (
        f"{len(hopeful):,} of {len(field):,} forecasters could be the best: {listed(hopeful, 6)}."
    )


def on_gap(result: CompareResult, pair: Pair) -> str:
    (ahead, behind), gap = in_order(pair), pair.difference
    least, most = standing(pair)
    digits = next((at for at in range(3, 7) if number(least, at) != number(most, at)), 3)
    said = (
        f"{words.rule(result.measure)} {number(least, digits)} for {ahead} against "
        f"{number(most, digits)} for {behind} (lower is better)"
    )
    if pair.adjusted_p_value is None or gap.value is None or gap.low is None or gap.high is None:
        return said + "."
    low, high = (-gap.high, -gap.low) if gap.value <= 0 else (gap.low, gap.high)
    test = words.p_is(pair.adjusted_p_value)
    test += ", allowing for the other pairs" if pair.adjusted_p_value != pair.p_value else ""
    said += f": {number(abs(gap.value))} better"
    if low > 0:
        return f"{said}, likely by {number(low)} to {number(high)} ({test})."
    return f"{said}, but anywhere from {number(-low)} worse to {number(high)} better ({test})."


def on_what_next(pair: Pair) -> str | None:
    """Where a clear gap comes from, or what would settle an unclear one."""
    if pair.more_events:
        if pair.more_events > 100 * pair.n:
            return "A gap this small would take over 100 times as many events to confirm."
        more = words.counted(pair.more_events, "more event")
        return f"If the true gap is this large, about {more} would likely settle it."
    if not winner(pair) or pair.split is None:
        return None
    ahead, behind = in_order(pair)
    return {
        "calibration": f"Calibration is a clear part of the gap, so recalibrating {behind} could "
        "narrow it.",
        "resolution": f"Resolution is a clear part of the gap: {ahead} tells the outcomes apart "
        f"better, which recalibrating {behind} cannot make up.",
        "both": f"The gap comes from both calibration and resolution: recalibrating {behind} "
        "could close only part of it.",
        "unclear": "These events cannot tell whether the gap comes from calibration or resolution.",
    }[pair.split.cause]


def on_running(pair: Pair, running: Running) -> str:
    low, high = running.low[-1], running.high[-1]
    span = f"{number(low)} to {number(high)}"
    counted = ", with each cluster counting once" if running.step == "cluster" else ""
    leader = quoted(pair.a if high < 0 else pair.b)
    state = f"{leader} is ahead" if high < 0 or low > 0 else "neither is ahead yet"
    return (
        f"If you check as results come in, {state}: the range for {quoted(pair.a)} minus "
        f"{quoted(pair.b)} that holds whenever you stop is {span}{counted}."
    )


def on_thresholds(one: Thresholds, names: Sequence[str]) -> str:
    """The widest stretches, in order."""
    wins = one.curves.wins
    if not wins:
        return "No forecaster gave clearly the best decisions at any threshold."
    widest = sorted(wins, key=lambda stretch: stretch.low - stretch.high)[:_MOST_STRETCHES]
    by_name: dict[str, list[str]] = {}
    for stretch in sorted(widest, key=lambda stretch: stretch.low):
        ends = dict.fromkeys(map(words.percent, (stretch.low, stretch.high)))
        by_name.setdefault(quoted(names[stretch.forecaster]), []).append(" to ".join(ends))
    said = "; ".join(f"{name} at {', '.join(spans)}" for name, spans in by_name.items())
    rest = " (the widest stretches)" if len(wins) > len(widest) else ""
    return (
        f"Clearly best to act on, by the probability at which you act{rest}: {said}. "
        "Elsewhere the gap may be noise."
    )
