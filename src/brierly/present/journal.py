"""The words and tables that the journal's commands print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from brierly.errors import printable, quoted

if TYPE_CHECKING:
    from pathlib import Path

    from brierly.journal import Forecast, Imported, Restored, SealedPlan, Verification

_LEFT_OUT = {
    "filtered": "outside --where",
    "missing_forecast": "no forecast",
    "missing_outcome": "no outcome",
}


def chance(prob: float | dict[str, float]) -> str:
    """A probability as it was given: rounding would show 99.9% as certainty."""
    if isinstance(prob, dict):
        return ", ".join(f"{printable(label)}={chance(each)}" for label, each in prob.items())
    percent = Decimal(repr(prob)).scaleb(2)
    short = f"{float(percent):.4g}"
    return f"{percent:f}%" if short == "100" else f"{short}%"


def when(stored: str | None) -> str:
    """A stored date as it is, and a stored time to the minute."""
    if stored is None or "T" not in stored:
        return stored or ""
    return stored[:16].replace("T", " ") + " UTC"


def outcome(forecast: Forecast) -> str:
    """The outcome, with the first one if it was corrected; or else the state."""
    if forecast.outcome is None:
        return forecast.state
    if forecast.first_outcome == forecast.outcome:
        return printable(forecast.outcome)
    return printable(f"{forecast.outcome} (corrected from {forecast.first_outcome})")


def tags(given: Mapping[str, str]) -> list[str]:
    """As they are typed: a tag that was given no value is its bare name."""
    return [name if value == "yes" else f"{name}={value}" for name, value in given.items()]


def weightless(forecast: Forecast) -> str:
    """Scores average over the time from the first forecast to the due date."""
    is_late = forecast.state == "overdue" and forecast.updates
    return " It came after the due date, so earlier forecasts keep their weight." if is_late else ""


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _about(forecast: Forecast) -> str:
    return quoted(forecast.question) + (f", due {when(forecast.due)}" if forecast.due else "")


def added(forecast: Forecast, path: Path) -> str:
    return (
        f"Added {printable(forecast.id)}: {chance(forecast.prob)} on {_about(forecast)}.\n"
        f"Journal: {printable(path)}"
    )


def updated(forecast: Forecast) -> str:
    whose = "" if forecast.forecaster == "me" else f" for {printable(forecast.forecaster)}"
    said = f"{chance(forecast.prob)} on {_about(forecast)}"
    return f"Updated {printable(forecast.id)}{whose}: {said}.{weightless(forecast)}"


def resolved(forecasts: Sequence[Forecast]) -> str:
    first = forecasts[0]
    said = f"The last forecast was {chance(first.prob)}."
    if len(forecasts) > 1:
        said = f"It closes the forecasts of {len(forecasts):,} forecasters."
    return f"Resolved {printable(first.id)}, {quoted(first.question)}: {outcome(first)}. {said}"


def corrected(forecasts: Sequence[Forecast]) -> str:
    first = forecasts[0]
    return (
        f"Corrected {printable(first.id)}, {_about(first)}: {outcome(first)}. "
        "The earlier entries stay in the journal."
    )


def sealed(plan: SealedPlan) -> str:
    return (
        f"The plan {quoted(plan.name)} is sealed as entry {plan.entry:,}, at {when(plan.sealed)}.\n"
        f"SHA-256 of its text: {plan.sha256}"
    )


def listing(forecasts: Sequence[Forecast], total: int, kind: str | None, path: Path) -> str:
    if not total:
        if kind:
            return f"No {kind} forecasts in {printable(path)}."
        example = 'brierly journal add "Ships by March?" 70%'
        return f"No forecasts in {printable(path)} yet. Add one: {example}"
    columns = {
        "id": [printable(each.id) for each in forecasts],
        "forecaster": [printable(each.forecaster) for each in forecasts],
        "chance": [chance(each.prob) for each in forecasts],
        "issued": [
            printable(each.issued[:10]) + ("*" if each.claimed else "") for each in forecasts
        ],
        "due": [printable(when(each.due)) for each in forecasts],
        "outcome": [outcome(each) for each in forecasts],
        "tags": [printable(", ".join(tags(each.tags))) for each in forecasts],
        "question": [printable(each.question) for each in forecasts],
    }
    if len(set(columns["forecaster"])) == 1:
        del columns["forecaster"]
    if not any(columns["tags"]):
        del columns["tags"]
    states = Counter(each.state for each in forecasts)
    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(states.items()))
    lines = [
        *_aligned(columns),
        "",
        f"{_count(len(forecasts), 'forecast', 'forecasts')}: {counts}.",
    ]
    if total > len(forecasts):
        lines.append(f"These are the newest of {total:,}. Narrow them, or raise --limit.")
    if any(each.claimed for each in forecasts):
        lines.append("* Imported: the time is claimed, not seen by the journal.")
    return "\n".join(lines)


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    # One long cell must not push every row off the screen.
    widths = [min(max(map(len, [name, *cells])), 40) for name, cells in columns.items()]
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def verification(result: Verification) -> str:
    if not result.ok:
        return f"The journal does not verify. {result.problem}"
    entries = _count(result.entries, "entry", "entries")
    lines = [f"The journal verifies: {entries}, in an unbroken chain.", f"Head: {result.head}"]
    if result.published_entry is None:
        lines.append("Publish the head. Only against it (--head) can a full rewrite be detected.")
    else:
        lines.append(
            f"The published head is that of entry {result.published_entry:,}: "
            "nothing up to there has changed."
        )
    return "\n".join(lines)


def exported(entries: int, path: Path) -> str:
    return f"Exported {_count(entries, 'entry', 'entries')} to {printable(path)}."


def imported(result: Imported, path: Path) -> str:
    return "\n".join([*recorded(result), *result.reading, f"Journal: {printable(path)}"])


def recorded(result: Imported) -> list[str]:
    lines = [f"Recorded {both(result.forecasts, result.outcomes)}."]
    if result.repeated_forecasts or result.repeated_outcomes:
        repeats = both(result.repeated_forecasts, result.repeated_outcomes)
        lines.append(f"There already, or repeated in the table: {repeats}.")
    return lines + left_out(result.rows)


def both(forecasts: int, outcomes: int) -> str:
    made = _count(forecasts, "forecast", "forecasts")
    return f"{made} and {_count(outcomes, 'outcome', 'outcomes')}"


def left_out(rows: Mapping[str, Any]) -> list[str]:
    return [
        f"Left out: {_count(count, 'row', 'rows')} ({_LEFT_OUT[reason]})."
        for reason, count in rows["excluded"].items()
    ]


def restored(result: Restored) -> str:
    repeated = f" {result.repeated:,} were there already." if result.repeated else ""
    return f"Restored {_count(result.added, 'entry', 'entries')}.{repeated}\nHead: {result.head}"
