"""Findings that any verb may have about the rows that it was given."""

from collections.abc import Iterable, Iterator, Mapping

from brierly.frozen import frozen
from brierly.options import Options
from brierly.results.base import MOST_ROWS_LISTED, Finding, Severity
from brierly.results.reasons import REASONS
from brierly.sources import Table
from brierly.sources.matches import Matches
from brierly.stats.arrays import Bools, Ints
from brierly.validate import faults, timeline
from brierly.validate.clock import Clock
from brierly.validate.forecasts import Forecasts

_SEVERITIES = ("error", "warning", "note")
_FLAGS: dict[str, tuple[Severity, str]] = {
    "not_yet_due": (
        "warning",
        "resolved before being due. Early resolutions are mostly events, so they bias the sample "
        "until the other questions are due too.",
    ),
    "same_day": (
        "note",
        "issued on the day of the outcome, with no time of day. They cannot be ordered, and count "
        "as on time.",
    ),
    "undated": ("note", "with no time, so serial dependence is not allowed for."),
}


@frozen(slots=True)
class Marked:
    """How many rows, and the numbers of the first of them."""

    count: int
    rows: tuple[int, ...]

    @classmethod
    def at(cls, table: Table, places: Ints) -> "Marked":
        return cls(len(places), tuple(table.row_numbers(places[:MOST_ROWS_LISTED]).tolist()))

    @classmethod
    def among(cls, forecasts: Forecasts, rows: Bools) -> "Marked":
        return cls.at(forecasts.table, forecasts.positions(rows))

    def __add__(self, other: "Marked") -> "Marked":
        return Marked(self.count + other.count, (self.rows + other.rows)[:MOST_ROWS_LISTED])


def rows_phrase(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def about(
    forecasts: Forecasts, rows: Bools, code: str, severity: Severity, message: str
) -> Finding:
    """A finding about the marked rows."""
    marked = Marked.among(forecasts, rows)
    return Finding(code, severity, message, marked.count, marked.rows)


def exclusion(reason: str, marked: Marked) -> Finding:
    words, severity = REASONS[reason]
    message = f"{rows_phrase(marked.count)} left out: {words}."
    return Finding(reason, severity, message, marked.count, marked.rows)


def flag(code: str, marked: Marked) -> Finding:
    severity, words = _FLAGS[code]
    return Finding(
        code, severity, f"{rows_phrase(marked.count)} {words}", marked.count, marked.rows
    )


def of_join(matches: Matches) -> Iterator[Finding]:
    if doubt := matches.doubt():
        yield Finding("few_matches", "warning", doubt, matches.rows - matches.matched)
    if matches.unused and not matches.is_archive:
        message = f"No forecast has the key of {rows_phrase(matches.unused)} of {matches.truth}."
        yield Finding("unused_outcomes", "note", message, matches.unused)


def exclusion_counts(excluded: Mapping[str, int]) -> str:
    return ", ".join(f"{rows_phrase(count)} ({REASONS[why][0]})" for why, count in excluded.items())


def ordered(found: Iterable[Finding]) -> tuple[Finding, ...]:
    """The gravest first. Of findings with one code and the same rows, the first stands."""
    unique: dict[tuple[str, object], Finding] = {}
    for finding in found:
        unique.setdefault((finding.code, finding.rows or finding.message), finding)
    return tuple(sorted(unique.values(), key=lambda finding: _SEVERITIES.index(finding.severity)))


def flagged(used: Forecasts, today: Clock | None) -> dict[str, Marked]:
    """Rows that count, but whose times need a word."""
    if used.time is None and used.resolved is None:
        return {}
    masks = {"not_yet_due": faults.not_yet_due(used, today), "same_day": faults.same_day(used)}
    masks |= {"undated": used.time.missing} if used.time else {}
    return {code: Marked.among(used, rows) for code, rows in masks.items() if rows.any()}


def timing(used: Forecasts) -> Iterator[Finding]:
    dated = used.time is not None and not used.time.missing.any()
    if used.share is not None and not dated:
        message = (
            "Some questions have no due date, so their time average ends at their resolution or "
            "last forecast. Where that came early, bold forecasts gain."
        )
        yield Finding("no_due_date", "warning", message)


def without_past(used: Forecasts, everything: Forecasts) -> Iterator[Finding]:
    rows = timeline.before_any_outcome(used, everything)
    if rows.any():
        message = (
            f"{rows_phrase(rows.sum())} forecast before any outcome was known. Their baseline is "
            "no past rate but the day's mean forecast, or even odds. For a firmer one, give "
            "--baseline a number or a column."
        )
        yield about(used, rows, "no_past", "warning", message)


def updates_rule(used: Forecasts, options: Options) -> Iterator[str]:
    """Words for which of several forecasts of one id were scored."""
    if options.lead is not None:
        unit = (
            "" if used.time and used.time.numeric else " day" + ("s" if options.lead != 1 else "")
        )
        yield f"Scored the forecast of each id that stood {options.lead:g}{unit} before it was due."
    elif options.updates == "active" and used.forecaster is not None and used.issued is not None:
        yield (
            "Scored each forecaster by their average from when they joined a question to its due "
            "date. Those who join late know more, which only a ranking allows for."
        )
    elif used.share is not None:
        yield "Scored updated forecasts by their average over each question's scheduled window."
    elif options.updates in ("first", "last"):
        order = "issue time" if options.issued else "order in the file"
        yield f"Scored the {options.updates} forecast of each id, by {order}."
