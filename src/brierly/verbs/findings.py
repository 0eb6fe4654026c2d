"""Findings that any verb may have about the rows that it was given."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from brierly.options import Options
from brierly.results.base import MOST_ROWS_LISTED, Finding, Severity
from brierly.results.reasons import REASONS
from brierly.stats.arrays import Bools, Ints
from brierly.stats.units import FEWEST_PERIODS, ranks
from brierly.validate import faults
from brierly.validate.clock import Clock
from brierly.validate.forecasts import Forecasts

_SEVERITIES = ("error", "warning", "note")


def rows_phrase(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def first(places: Ints) -> Ints:
    return places[:MOST_ROWS_LISTED]


def about(
    forecasts: Forecasts, rows: Bools, code: str, severity: Severity, message: str
) -> Finding:
    """A finding about the marked rows."""
    marked = np.flatnonzero(rows)
    numbers = forecasts.row_numbers(first(marked))
    return Finding(code, severity, message, len(marked), tuple(numbers.tolist()))


def exclusion(reason: str, count: int, row_numbers: Ints) -> Finding:
    words, severity = REASONS[reason]
    message = f"{rows_phrase(count)} left out: {words}."
    return Finding(reason, severity, message, count, tuple(first(row_numbers).tolist()))


def exclusion_counts(excluded: Mapping[str, int]) -> str:
    return ", ".join(f"{rows_phrase(count)} ({REASONS[why][0]})" for why, count in excluded.items())


def ordered(found: Iterable[Finding]) -> tuple[Finding, ...]:
    """The gravest first. Of findings with one code and the same rows, the first stands."""
    unique: dict[tuple[str, object], Finding] = {}
    for finding in found:
        unique.setdefault((finding.code, finding.rows or finding.message), finding)
    return tuple(sorted(unique.values(), key=lambda finding: _SEVERITIES.index(finding.severity)))


def timing(used: Forecasts, today: Clock | None, options: Options) -> Iterator[Finding]:
    if (early := faults.not_yet_due(used, today)).any():
        yield about(
            used,
            early,
            "not_yet_due",
            "warning",
            f"{rows_phrase(early.sum())} resolved before being due. Early resolutions are mostly "
            "events, so they bias the sample until the other questions are due too.",
        )
    if (unclear := faults.same_day(used)).any():
        yield about(
            used,
            unclear,
            "same_day",
            "note",
            f"{rows_phrase(unclear.sum())} issued on the day of the outcome, with no time of day. "
            "They cannot be ordered, and count as on time.",
        )
    if used.time is not None and len(used) and (gaps := used.time.missing).any():
        message = (
            f"{rows_phrase(gaps.sum())} with no time, so serial dependence is not allowed for."
        )
        yield about(used, gaps, "undated", "note", message)
    elif used.time is not None and len(used) > 100 and ranks(used.time.dates)[1] < FEWEST_PERIODS:
        message = (
            f"With under {FEWEST_PERIODS} distinct times, serial dependence is not allowed for."
        )
        yield Finding("few_periods", "note", message)
    if used.share is not None and (used.time is None or used.time.missing.any()):
        message = (
            "Some questions have no due date, so their time average ends at their resolution or "
            "last forecast. Where that came early, bold forecasts gain."
        )
        yield Finding("no_due_date", "warning", message)


def updates_rule(used: Forecasts, options: Options) -> Iterator[str]:
    """Words for which of several forecasts of one id were scored."""
    if options.lead is not None:
        yield f"Scored the forecast of each id that stood {options.lead:g} before it was due."
    elif used.share is not None:
        yield "Scored updated forecasts by their average over each question's scheduled window."
    elif options.updates in ("first", "last"):
        order = "issue time" if options.issued else "order in the file"
        yield f"Scored the {options.updates} forecast of each id, by {order}."
