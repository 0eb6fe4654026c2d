"""The first steps of every verb: open the source, check the values, choose the rows."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import numpy as np
import polars as pl

from brierly import progress
from brierly.errors import InputError, printable
from brierly.options import Options, flag_name
from brierly.read import Source, Table
from brierly.results.base import Finding, Provenance, Rows
from brierly.stats.arrays import Ints
from brierly.validate import names, outcomes, timeline, values
from brierly.validate.clock import Clock
from brierly.validate.forecasts import Forecasts
from brierly.validate.roles import Roles, settle
from brierly.validate.selection import Selection, refuse_conflicts, select
from brierly.verbs import findings
from brierly.verbs.settings import Asked, asked
from brierly.verbs.sources import SomeOptions, opened
from brierly.version import __version__


@dataclass(frozen=True, slots=True)
class Job(Generic[SomeOptions]):
    """What is settled before any row is read."""

    verb: str
    source: Source
    options: SomeOptions
    roles: Roles
    asked: Asked
    typed: Mapping[str, Any]
    digest: Future[str]

    def provenance(self, reading: Iterable[str], as_of: str | None) -> Provenance:
        options = self.options
        return Provenance(
            __version__,
            self.source.name,
            self.digest.result(),
            self.asked.plan_sha256,
            options.seed,
            options.level,
            as_of,
            options.as_keywords(),
            tuple(dict.fromkeys([*self.source.notes, *reading])),
            self._command(),
            self.source.paths,
        )

    def _command(self) -> str:
        words = ["brierly", self.verb, *(map(_as_typed, self.source.paths or [Path("FILE")]))]
        for keyword, value in type(self.options).of(self.typed).as_keywords().items():
            if keyword == "bins" and isinstance(value, tuple):
                value = ",".join(f"{edge:.15g}" for edge in value)
            for one in value if isinstance(value, tuple) else [value]:
                words += _typed_option(flag_name(keyword), one)
        return printable(shlex.join(words))


def _as_typed(path: Path) -> str:
    """From the working folder, so that a report does not spell out its author's home folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _typed_option(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, dict) and all(isinstance(inner, dict) for inner in value.values()):
        return [word for item in value.items() for word in (flag, names.as_text(dict([item])))]
    text = names.as_text(value) if isinstance(value, dict) else str(value)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def begin(
    verb: str, source: Any, keywords: Mapping[str, Any], options_class: type[SomeOptions]
) -> Job[SomeOptions]:
    wanted = asked(keywords, options_class)
    source, options = opened(source, wanted.keywords, options_class)
    roles = settle(source, options)
    # Hashing runs beside the rest of the work.
    background = ThreadPoolExecutor(1)
    digest = background.submit(source.digest)
    background.shutdown(wait=False)
    return Job(verb, source, options, roles, wanted, keywords, digest)


@dataclass(frozen=True, slots=True)
class Checked:
    """A table's rows after the filter, parsed (`everything`) and then chosen (`selection`)."""

    table: Table
    filtered: Ints
    parsed: values.Parsed
    everything: Forecasts
    today: Clock | None
    selection: Selection

    @property
    def excluded(self) -> dict[str, tuple[Table, Ints]]:
        """By reason, the rows left out, as places in a table."""
        found = {"filtered": (self.table, self.filtered)} if len(self.filtered) else {}
        kept = self.everything.table
        return found | {reason: (kept, at) for reason, at in self.selection.excluded.items()}

    @property
    def rows(self) -> Rows:
        counts = {reason: len(places) for reason, (_, places) in self.excluded.items()}
        return Rows(self.table.height, len(self.selection.used), counts)

    def excluded_table(self) -> pl.DataFrame:
        parts = [
            pl.DataFrame({"row": table.row_numbers(places), "reason": reason}).cast(
                {"row": pl.Int64}
            )
            for reason, (table, places) in self.excluded.items()
        ]
        empty = pl.DataFrame(schema={"row": pl.Int64, "reason": pl.String})
        return pl.concat([empty, *parts]).sort("row", maintain_order=True)


def check(table: Table, roles: Roles, options: Options, shared: bool = True) -> Checked:
    kept, filtered = table, np.empty(0, np.intp)
    if options.where:
        wanted = values.kept_by(table, options.where)
        kept, filtered = table.filter(wanted), np.flatnonzero(~wanted)
    parsed = values.parse_table(kept, roles, options)
    everything = parsed.forecasts
    if roles.baseline.kind == "past":
        everything = timeline.with_past_baseline(everything, options)
    today = timeline.today_of(everything, options)
    return Checked(
        table, filtered, parsed, everything, today, select(everything, options, today, shared)
    )


@dataclass(frozen=True, slots=True)
class Loaded(Generic[SomeOptions]):
    job: Job[SomeOptions]
    checked: Checked

    @property
    def options(self) -> SomeOptions:
        return self.job.options

    @property
    def used(self) -> Forecasts:
        return self.checked.selection.used

    def common(
        self,
        found: Iterable[Finding] = (),
        row_tables: Mapping[str, Callable[[], pl.DataFrame]] | None = None,
    ) -> dict[str, Any]:
        """The fields that every result has, with the verb's own findings and row tables."""
        job, checked = self.job, self.checked
        excluded = (
            findings.exclusion(reason, len(places), table.row_numbers(findings.first(places)))
            for reason, (table, places) in checked.excluded.items()
        )
        timing = findings.timing(self.used, checked.today, job.options)
        today = checked.today.text(checked.today.days[0]) if checked.today else None
        reading = [values.described(job.roles, checked.parsed), *checked.everything.table.notes]
        return {
            "rows": checked.rows,
            "findings": findings.ordered([*job.asked.findings, *found, *timing, *excluded]),
            "made": job.provenance(
                [*reading, *findings.updates_rule(self.used, job.options)], today
            ),
            "row_tables": {"excluded": checked.excluded_table, **(row_tables or {})},
        }


def load(
    job: Job[SomeOptions], *, shared: bool = True, lenient: bool = False
) -> Loaded[SomeOptions]:
    """Read every row. A `lenient` verb reports conflicts itself, and copes with no used rows."""
    progress.tell("Reading")
    table = job.source.read(job.roles.columns, job.roles.numeric)
    progress.tell("Checking")
    checked = check(table, job.roles, job.options, shared)
    everything = checked.everything
    if job.source.paths and everything.events is not None and everything.total is not None:
        first = next(iter(everything.prob.values()))
        outcomes.refuse_totals_row(everything.table, first, everything.events, everything.total)
    if not lenient:
        refuse_conflicts(everything)
    if not len(checked.selection.used) and not (lenient and table.height):
        raise nothing_to_score(job, checked.rows, checked.selection.coverage)
    return Loaded(job, checked)


def nothing_to_score(job: Job[Any], rows: Rows, coverage: Mapping[str, int]) -> InputError:
    if not rows.read:
        return InputError(
            f"{job.source.name} has a header but no rows, so there is nothing to score."
        )
    why = findings.exclusion_counts(rows.excluded)
    if len(coverage) > 1 and any(coverage.values()):
        each = ", ".join(f"{printable(name)} {count:,}" for name, count in coverage.items())
        return InputError(
            f"The forecasters in {job.source.name} have no shared rows (forecasts: {each}). "
            "Name fewer with --prob, or use rank."
        )
    return InputError(f"No row of {job.source.name} can be scored. Left out: {why}.")
