"""The first steps of every verb: open the source, check the values, choose the rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Generic

import numpy as np
import polars as pl

from brierly import progress
from brierly.columns import doubts, names, outcomes
from brierly.errors import InputError, listed, printable
from brierly.evaluation import dependence, findings, signs
from brierly.evaluation.command_line import command_line, recordable
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger
from brierly.evaluation.settings import Asked, asked
from brierly.frozen import frozen
from brierly.options import Options
from brierly.results.base import Finding, Provenance, Rows
from brierly.sources import Source, Table
from brierly.sources.digest import Digest
from brierly.sources.implied import SomeOptions, opened
from brierly.stats.arrays import Ints
from brierly.validate import crowd, rival, timeline, values
from brierly.validate.clock import Clock
from brierly.validate.description import described
from brierly.validate.forecasts import Forecasts
from brierly.validate.roles import Roles, settle
from brierly.validate.selection import Selection, refuse_conflicts, select
from brierly.validate.totals import refuse_totals
from brierly.version import __version__


@frozen(slots=True)
class Job(Generic[SomeOptions]):
    """What is settled before any row is read."""

    verb: str
    source: Source
    options: SomeOptions
    roles: Roles
    asked: Asked
    typed: Mapping[str, Any]
    digest: Digest

    def common(
        self,
        ledger: Ledger,
        found: Iterable[Finding],
        row_tables: Mapping[str, Callable[[], pl.DataFrame]],
        remarks: Iterable[str] = (),
    ) -> dict[str, Any]:
        """The fields that every result has, with the verb's own findings and row tables."""
        notes = dict.fromkeys(one.note for one in self.roles.forecasters if one.note)
        noted = [Finding("shared_levels", "warning", note) for note in notes]
        noted += doubts.warnings(self.source, self.options)
        noted += dependence.told(self.roles.found)
        return {
            "rows": ledger.rows,
            "findings": findings.ordered(
                [*self.asked.findings, *noted, *found, *ledger.findings()]
            ),
            "made": self.provenance(ledger, remarks),
            "row_tables": row_tables,
        }

    def provenance(self, ledger: Ledger, remarks: Iterable[str] = ()) -> Provenance:
        options = self.options
        said = [*self.source.notes, *reading(self.roles, ledger), *remarks]
        if self.source.columns_are_the_users:
            said += names.passed_over(self.source, options, self.roles.columns)
        if len(self.source.files) > 1 and ledger.excluded:
            said.append("Rows are numbered within each file; --table excluded names the files.")
        return Provenance(
            __version__,
            self.source.name,
            self.digest.result(),
            self.asked.plan_sha256,
            options.seed,
            options.level,
            ledger.today[1] if ledger.today else None,
            recordable(options),
            tuple(dict.fromkeys(said)),
            command_line(self.verb, self.source, type(options).of(self.typed)),
            (*self.source.paths, *([plan.path] if (plan := self.asked.plan) and plan.path else [])),
        )


def reading(roles: Roles, ledger: Ledger) -> tuple[str, ...]:
    """Sentences on how the columns were read."""
    # A summary from an earlier release has no counts of its rows' labels.
    counts = ledger.label_counts if sum(ledger.label_counts.values()) == ledger.used else {}
    return (described(roles, ledger.labels, counts), *ledger.notes)


def begin(
    verb: str, source: Any, keywords: Mapping[str, Any], options_class: type[SomeOptions]
) -> Job[SomeOptions]:
    for keyword in options_class.cannot_apply if verb != "plan" else ():
        if str(keywords.get(keyword)) not in ("None", "False", "0", "()", "[]"):
            raise options_class.refusal(keyword, verb)
    wanted = asked(keywords, options_class)
    source, options = opened(source, wanted.keywords, options_class, settle)
    doubts.refuse_contradicted(source, options, wanted.keywords)
    roles = settle(source, options)
    used_of = partial(_used, roles, options)
    roles = roles.having(dependence.search(source, roles, options, used_of))
    return Job(verb, source, options, roles, wanted, wanted.typed, Digest(source))


def _used(roles: Roles, options: Options, table: Table) -> Forecasts:
    return check(table, roles, options, shared=False).selection.used


@frozen
class Checked:
    """A table's rows after the filter, parsed (`everything`) and then chosen (`selection`)."""

    table: Table
    filtered: Ints
    parsed: values.Parsed
    everything: Forecasts
    today: Clock | None
    selection: Selection
    in_percent: bool = False

    @property
    def excluded(self) -> dict[str, tuple[Table, Ints]]:
        """By reason, the rows left out, as places in a table."""
        found = {"filtered": (self.table, self.filtered)} if len(self.filtered) else {}
        kept = self.everything.table
        return found | {reason: (kept, at) for reason, at in self.selection.excluded.items()}

    @property
    def rows(self) -> Rows:
        counts = {reason: len(places) for reason, (_, places) in self.excluded.items()}
        return Rows(self.table.height, len(self.selection.used.as_read()), counts)

    @cached_property
    def ledger(self) -> Ledger:
        chosen, today = self.selection, self.today
        chosen = replace(chosen, used=chosen.used.as_read())
        return Ledger(
            self.table.height,
            len(chosen.used),
            chosen.eligible,
            {reason: Marked.at(*places) for reason, places in self.excluded.items()},
            findings.flagged(chosen.used, today),
            chosen.coverage,
            self.parsed.labels,
            self.everything.table.notes,
            (float(today.days[0]), today.text(today.days[0])) if today else None,
            signs.label_counts(self.parsed.written, chosen.used),
            signs.as_fractions(chosen.used) if self.in_percent else 0.0,
            matches=self.table.matches,
        )

    def excluded_table(self, name_files: bool = False) -> pl.DataFrame:
        """Every row left out, in the order of the input."""
        found = self.excluded
        places = [table.origins.unfiltered(at) for table, at in found.values()]
        at = np.concatenate([np.empty(0, np.intp), *places])
        reasons = pl.Series(list(found), dtype=pl.String)
        columns = {"file": self.table.origins.names(at)} if name_files else {}
        columns["row"] = pl.Series(self.table.row_numbers(at))
        columns["reason"] = reasons.gather(np.arange(len(found)).repeat(list(map(len, places))))
        return pl.DataFrame(columns)[np.argsort(at, kind="stable")]


def check(table: Table, roles: Roles, options: Options, shared: bool = True) -> Checked:
    kept, filtered = table, np.empty(0, np.intp)
    if options.where:
        wanted = table.kept_by(options.where)
        kept, filtered = table.filter(wanted), np.flatnonzero(~wanted)
    parsed = values.parse_table(kept, roles, options)
    everything = parsed.forecasts
    if roles.baseline.kind == "past":
        everything = timeline.with_past_baseline(everything, options)
    if options.has_crowd:
        everything = crowd.entered(everything, options)
    if roles.baseline.forecaster is not None:
        everything = rival.with_rival_baseline(everything, roles.baseline.forecaster)
    today = timeline.today_of(everything, options)
    selection = select(everything, options, today, shared)
    in_percent = options.percent and not options.odds
    return Checked(table, filtered, parsed, everything, today, selection, in_percent)


@frozen(slots=True)
class Loaded(Generic[SomeOptions]):
    job: Job[SomeOptions]
    checked: Checked

    @property
    def options(self) -> SomeOptions:
        return self.job.options

    @property
    def used(self) -> Forecasts:
        return self.checked.selection.used

    def choosing(self, selection: Selection) -> "Loaded[SomeOptions]":
        return replace(self, checked=replace(self.checked, selection=selection))

    def common(
        self,
        found: Iterable[Finding] = (),
        row_tables: Mapping[str, Callable[[], pl.DataFrame]] | None = None,
    ) -> dict[str, Any]:
        """As `Job.common`, with what only all rows together show."""
        job, ledger = self.job, self.checked.ledger
        found = [*found, *findings.timing(self.used)]
        if job.roles.baseline.kind == "past":
            found += findings.without_past(self.used, self.checked.everything)
        excluded = partial(self.checked.excluded_table, len(job.source.files) > 1)
        tables: dict[str, Callable[[], pl.DataFrame]] = {"excluded": excluded, **(row_tables or {})}
        return job.common(ledger, found, tables, findings.updates_rule(self.used, job.options))


def load(
    job: Job[SomeOptions], *, shared: bool = True, lenient: bool = False
) -> Loaded[SomeOptions]:
    """Read every row. A `lenient` verb reports conflicts itself, and copes with no used rows."""
    progress.tell("Reading")
    job.digest.start()
    roles = job.roles
    labels = {*roles.columns} - {*roles.numeric, *roles.single.values()}
    table = job.source.read(roles.columns, roles.numeric, labels=labels)
    progress.tell("Checking")
    checked = check(table, job.roles, job.options, shared)
    everything = checked.everything
    refuse_totals(everything)
    if not lenient:
        refuse_conflicts(everything)
    outcomes.check_positive(checked.parsed.labels, job.options)
    if not len(checked.selection.used) and not (lenient and table.height):
        refuse_unscorable(job.source.name, checked.ledger, job.options)
    return Loaded(job, checked)


def refuse_unscorable(source: str, ledger: Ledger, options: Options) -> None:
    outcomes.check_positive(ledger.labels, options)
    if ledger.used:
        return
    if not ledger.read:
        raise InputError(
            f"{source} has a header but no rows, so there is nothing to score.",
            code="nothing_to_score",
        )
    if len(ledger.coverage) > 1 and any(ledger.coverage.values()):
        each = listed(f"{printable(name)} {count:,}" for name, count in ledger.coverage.items())
        raise InputError(
            f"The forecasters in {source} have no shared rows (forecasts: {each}). "
            "Name fewer with --prob, or use rank.",
            code="nothing_to_score",
            option="prob",
        )
    why = findings.exclusion_counts(ledger.rows.excluded)
    doubt = ledger.matches.doubt() if ledger.matches else None
    message = f"No row of {source} can be scored. Left out: {why}. {doubt or ''}"
    raise InputError(message.rstrip(), code="nothing_to_score")
