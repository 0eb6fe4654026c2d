"""How numbers and shared sentences are written, for terminal and report alike."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from brierly.errors import listed
from brierly.kinds import RULES
from brierly.present.page import Block, Heading, Problem, Text
from brierly.results.base import EMPTY, FOUND_DEPENDENCE, Finding, Result
from brierly.results.reasons import REASONS
from brierly.stats.inference.estimate import Estimate

if TYPE_CHECKING:
    from brierly.results.monitor import MonitorResult

NONE = "-"
MEASURES = {rule: long for rule, (_, long) in RULES.items()}
Format = Callable[[float | None], str]
SKILL_DIGITS = 6
_ROWS_SHOWN = 5
_FULL_WINDOW = 1.1  # With a few more forecasts than asked for, a window still goes by its name.


def number(value: float | None, digits: int = 3) -> str:
    """Three decimals, and more where a small value would otherwise lose its digits."""
    if value is None:
        return NONE
    size = abs(value)
    if size < 1e-12:
        return "0"
    if not 1e-5 <= size < 1e9:
        return f"{value:.1e}"
    decimals = max(digits, digits - 2 - math.floor(math.log10(size)))
    return f"{value:,.{decimals if size < 1000 else 0}f}"


def rough(value: float | None) -> str:
    return NONE if value is None else f"{value:z,.2f}" if abs(value) < 1e9 else f"{value:.1e}"


def percent(value: float | None) -> str:
    """Whole percents, with decimals where rounding would say never, always or nothing."""
    if value is None:
        return NONE
    scaled = 100 * value
    nearest = min(abs(scaled), abs(100 - scaled))
    if nearest < 1e-9 or nearest >= 2 or scaled > 100:
        return f"{scaled:z,.0f}%" if abs(scaled) < 1e7 else f"{scaled:.0e}%"
    decimals = 1 if nearest >= 0.95 else min(1 - math.floor(math.log10(nearest)), 8)
    return f"{scaled:.{decimals}f}".rstrip("0").rstrip(".") + "%"


def precise_percent(value: float | None) -> str:
    return percent(value) if value is None or not 0.001 <= abs(value) <= 0.999 else f"{value:.1%}"


def whole_percent(value: float | None) -> str:
    return percent(value and round(value, 2))


def skill(value: float | None) -> str:
    """A tiny probability keeps its digits, but a skill that rounds to nothing is nothing."""
    return precise_percent(value and round(value, SKILL_DIGITS))


def rough_skill(value: float | None) -> str:
    return percent(value and round(value, SKILL_DIGITS))


def count(value: float | None) -> str:
    """A forecast that stood briefly is a small part of a case, and not none."""
    if value is None:
        return NONE
    return "<0.1" if 0 < value < 0.05 else f"{value:,.1f}".removesuffix(".0")


def counted(value: float, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def p_value(value: float | None) -> str:
    if value is None:
        return NONE
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_is(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def value(estimate: Estimate | None, write: Format = number) -> str:
    if estimate and estimate.is_infinite:
        return "infinite"
    return write(estimate.value) if estimate else NONE


def span(estimate: Estimate | None, write: Format = number) -> str:
    if estimate is None or estimate.low is None:
        return NONE
    return f"{write(estimate.low)} to {write(estimate.high)}"


def range_title(result: Result) -> str:
    return f"{100 * result.made.level:g}% range"


def better(gain: float) -> str:
    return f"{rough_skill(abs(gain))} {'better' if gain >= 0 else 'worse'}"


def rule(name: str) -> str:
    return RULES[name][0]


def ends_of(scale: str | None) -> str:
    return f"0 is perfect, {scale[-1]} is worst" if scale else "0 is perfect"


def last(result: "MonitorResult") -> str:
    """What a window holds. Rows of one time or cluster stay together, and may far overfill it."""
    window, recent = result.window, [one.recent for one in result.groups if one.recent]
    if isinstance(window, str):
        return f"last {counted(float(window.removesuffix('d')), 'day')}"
    if all(one.n <= _FULL_WINDOW * window for one in recent):
        return f"last {counted(window, 'forecast')}"
    if all(one.start == one.end for one in recent):
        return "latest date" if result.dated else "latest period"
    return f"last {window:,} or more forecasts"


def group_name(group: Mapping[str, str | None]) -> str:
    return " / ".join(value or EMPTY for value in group.values()) or "All"


def more(shown: int, total: int, what: str) -> str:
    """The end of a note under a list that was cut short."""
    said = f" Showing {shown:,} of {total:,} {what}; the tables and JSON have all."
    return said if shown < total else ""


def rows_named(finding: Finding) -> str:
    shown = ", ".join(f"{row}" for row in finding.rows[:_ROWS_SHOWN])
    rest = finding.count - _ROWS_SHOWN
    return f"row{('s' if finding.count != 1 else '')} {shown}" + (
        f" and {rest:,} more" if rest > 0 else ""
    )


def problem(finding: Finding) -> Problem:
    where = f" See {rows_named(finding)}." if finding.rows else ""
    return Problem(finding.severity, finding.message + where, finding.why, finding.remedy)


def problems(result: Result, severities: Sequence[str] = ("error", "warning")) -> Iterator[Block]:
    """Findings other than exclusions, which `rows_used` tells, and than `dependence`."""
    for finding in result.findings:
        is_told = finding.code in result.rows.excluded or finding.code == FOUND_DEPENDENCE
        if finding.severity in severities and not is_told:
            yield problem(finding)


def dependence(result: Result) -> Iterator[Block]:
    for finding in result.findings:
        if finding.code == FOUND_DEPENDENCE:
            yield Problem("note", finding.message, None, finding.remedy)


def at_horizon(sentence: str, result: Result) -> str:
    """A verdict on censored outcomes holds only for the time by which they were forecast."""
    horizons = [f"{one:g}" for one in map(float, result.made.options.get("horizon") or ())]
    ending = f" (at the horizon{'s' if len(horizons) > 1 else ''} of {listed(horizons)})."
    return sentence.removesuffix(".") + ending if horizons else sentence


def rows_used(result: Result) -> Text:
    rows = result.rows
    if not rows.excluded:
        return Text("The one row was used." if rows.read == 1 else f"All {rows.read:,} rows used.")
    found = {finding.code: finding for finding in result.findings}
    left_out = [f"{rows_named(found[why])} ({REASONS[why][0]})" for why in rows.excluded]
    return Text(f"{rows.used:,} of {rows.read:,} rows used. Left out: {listed(left_out, 20)}.")


def reading(result: Result) -> Text:
    made = result.made
    return Text(
        " ".join([*made.reading, *([f"As of {made.as_of}."] if made.as_of else [])]), "aside"
    )


def how_made(result: Result, *methods: str) -> Iterator[Block]:
    """The last section of every page."""
    made = result.made
    yield Heading("How this was made")
    yield from problems(result, ["note"])
    plan = f", plan {made.plan_sha256[:12]}" if made.plan_sha256 else ""
    stamp = f"brierly {made.version}, seed {made.seed}, data {made.data_sha256[:12]}{plan}."
    yield Text(" ".join([*methods, stamp]), "aside")
    yield Text(made.command, "code")
