"""What every check is given, and what it hands back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from brierly.columns.outcomes import MISSING, VOID
from brierly.errors import InputError
from brierly.evaluation import findings
from brierly.evaluation.load import Job, Loaded, begin
from brierly.frozen import frozen
from brierly.options.audit import AuditOptions
from brierly.results.audit import NOTHING_TO_MEND, Check, Gap, Status
from brierly.results.base import Finding
from brierly.results.score import Entry
from brierly.sources.journal import JournalSource
from brierly.stats.arrays import Bools, Ints
from brierly.validate.forecasts import Forecasts
from brierly.verbs.audit.catalogue import FINDINGS, TITLES

_JOURNAL_COLUMNS = ("claimed", "first_outcome", "outcome", "data_as_of", "resolved")


def begin_audit(verb: str, source: Any, keywords: Mapping[str, Any]) -> Job[AuditOptions]:
    """A job that reads the audit's columns too. A check that is asked for must be possible."""
    job = begin(verb, source, keywords, AuditOptions)
    options, roles = job.options, job.roles
    timed = options.issued or options.time or options.resolved
    if options.training and not options.id:
        raise InputError(
            "--training needs --id: the column on which the two files are matched.",
            code="option_needed",
            option="id",
        )
    if options.data_as_of and not timed:
        raise InputError(
            "--data-as-of needs --issued: when each forecast was made.",
            code="option_needed",
            option="issued",
        )
    if options.holdout_from and not timed:
        raise InputError(
            "--holdout-from needs --time or --issued: the column of dates to check.",
            code="option_needed",
            option="time",
        )
    single, columns = dict(roles.single), list(roles.columns)
    if isinstance(job.source, JournalSource):
        single["data_as_of"] = "data_as_of"
        columns += _JOURNAL_COLUMNS
    if options.data_as_of:
        single["data_as_of"] = job.source.column(options.data_as_of, "--data-as-of")
        columns.append(single["data_as_of"])
    return replace(job, roles=replace(roles, single=single, columns=tuple(dict.fromkeys(columns))))


@frozen
class Evidence:
    """`rows` are all that passed --where; `used` those that are scored."""

    loaded: Loaded[AuditOptions]

    @property
    def options(self) -> AuditOptions:
        return self.loaded.options

    @property
    def rows(self) -> Forecasts:
        return self.loaded.checked.everything

    @property
    def used(self) -> Forecasts:
        return self.loaded.used

    @cached_property
    def live(self) -> Bools:
        """Rows that were meant to count: not void, not of weight 0 and not without cases."""
        live = np.asarray(self.rows.outcome != VOID)
        for size in (self.rows.weight, self.rows.total):
            if size is not None:
                live &= size != 0
        return live

    @cached_property
    def unknown(self) -> Bools:
        """Rows with no outcome, as of the date taken as today."""
        rows, today = self.rows, self.loaded.checked.today
        unknown: Bools = rows.outcome == MISSING
        if rows.follow_up is not None:
            unknown |= np.isnan(rows.follow_up)
        if self.options.as_of and today is not None and rows.resolved is not None:
            unknown |= rows.resolved.after(today)
        return unknown & self.live


def with_rows(overall: Sequence[Entry], used: Forecasts) -> Iterator[tuple[Entry, Forecasts]]:
    """Each overall entry with the rows that it scores."""
    parts = (rows for _, part in used.by_horizon() for _, rows in part.by_forecaster())
    return zip(overall, parts, strict=True)


@frozen(slots=True)
class Fault:
    """A finding, with all of its rows as places in the table."""

    finding: Finding
    places: Ints


def explained(code: str, message: str) -> Finding:
    severity, why, remedy = FINDINGS[code]
    return Finding(code, severity, message, why=why, remedy=remedy)


def remark(code: str, message: str) -> Fault:
    """A finding about the evaluation as a whole."""
    return Fault(explained(code, message), np.empty(0, np.intp))


def fault(code: str, rows: Forecasts, marked: Bools, what: str) -> list[Fault]:
    """The finding about the marked rows, if any are. `what` follows "3 rows"."""
    if not marked.any():
        return []
    count = int(np.count_nonzero(marked))
    said = explained(code, f"{findings.rows_phrase(count)} {what}")
    found = findings.about(rows, marked, code, said.severity, said.message)
    places = np.empty(0, np.intp) if code in NOTHING_TO_MEND else rows.positions(marked)
    return [Fault(replace(said, count=count, rows=found.rows), places)]


@frozen(slots=True)
class Checkup:
    """A check that was made. `detail` says on what."""

    name: str
    detail: str
    faults: list[Fault]

    @property
    def check(self) -> Check:
        found = [one.finding for one in self.faults]
        grave = any(finding.severity == "error" for finding in found)
        status: Status = "error" if grave else "warning" if found else "passed"
        codes = tuple(dict.fromkeys(finding.code for finding in found))
        return Check(self.name, TITLES[self.name], status, self.detail, codes)


Report = Checkup | Gap


def gap(name: str, needs: str) -> Gap:
    return Gap(name, TITLES[name], needs)
