"""Runs every check, and gathers the worksheet."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from brierly import progress
from brierly.evaluation import findings
from brierly.evaluation.load import load, refuse_unscorable
from brierly.evaluation.run import evaluate
from brierly.options.audit import AuditOptions
from brierly.options.keywords import with_options
from brierly.results.audit import AuditResult, Gap, Sheet, SoundScore
from brierly.results.base import Finding
from brierly.results.score import Entry
from brierly.sources import Table, Upload
from brierly.validate.forecasts import Forecasts
from brierly.verbs.audit import (
    declarations,
    gaps,
    identity,
    journal,
    plausibility,
    timing,
    training,
)
from brierly.verbs.audit.catalogue import TITLES
from brierly.verbs.audit.evidence import Checkup, Evidence, Fault, Report, begin_audit, with_rows


@with_options(AuditOptions)
def audit(source: Any, **options: Any) -> AuditResult:
    """Check an evaluation for late forecasts, leakage, duplicates, gaps and too little data.

    `training` may be any source.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result with `findings`. `failed` is true on any error, and `table("faults")` has the rows.

    References:
        docs/audit.md and docs/methods/auditing.md

    Examples:
        >>> import brierly
        >>> twice = {"case": ["a", "b", "a"], "p": [0.7, 0.4, 0.7], "y": [1, 0, 1]}
        >>> brierly.audit(twice, id="case").findings[0].code
        'duplicate'
    """
    in_memory = _table_in(options.get("training"))
    if in_memory is not None:
        options = options | {
            "training": in_memory.name if isinstance(in_memory, Upload) else "TABLE"
        }
    job = begin_audit("audit", source, options)
    fitted_on = list(job.options.training) if in_memory is None else in_memory
    with ThreadPoolExecutor(1) as beside:
        reading = job.options.training and beside.submit(training.Training.read, fitted_on, job)
        loaded = load(job, lenient=True)
        fitted = reading.result() if reading else None
    if not len(loaded.checked.everything):
        # A filter that keeps nothing must not pass a gate.
        refuse_unscorable(job.source.name, loaded.checked.ledger, job.options)
    progress.tell("Auditing")
    repeats = identity.repeats_of(loaded.checked.everything, job.options)
    loaded = identity.without(loaded, repeats)
    evidence = Evidence(loaded)
    reports = [
        *timing.checks(evidence),
        *identity.checks(evidence, repeats),
        training.check(evidence, fitted),
    ]
    scores = evaluate(loaded) if _can_be_scored(evidence, reports) else None
    results = scores.entries if scores else ()
    overall = [entry for entry in results if not entry.group]
    missingness = tuple(gaps.missingness_of(evidence))
    coverage, on_coverage = gaps.coverage(evidence)
    reports += [
        gaps.missing_forecasts(evidence),
        gaps.missing_outcomes(evidence, overall, missingness),
        *on_coverage,
        *plausibility.checks(evidence, overall),
        *declarations.checks(evidence),
        *journal.checks(evidence),
    ]
    reports.sort(key=lambda report: list(TITLES).index(report.name))
    faults = [one for report in reports if isinstance(report, Checkup) for one in report.faults]
    faults += declarations.undeclared_counts(evidence)
    common = loaded.common(
        scores.findings if scores else (),
        {"faults": partial(_rows_at_fault, evidence.rows.table, faults)},
    )
    found = _merged(faults, common["findings"])
    inputs = (*common["made"].inputs, *(fitted.paths if fitted else ()))
    common.update(findings=found, made=replace(common["made"], inputs=inputs))
    return AuditResult(
        passed=not any(finding.severity == "error" for finding in found),
        worksheet=_sheet(evidence, reports, fitted),
        results=results,
        coverage=coverage,
        missingness=missingness,
        without_errors=() if job.options.bin_means else tuple(_sound(loaded.used, faults, overall)),
        **common,
    )


def _table_in(given: Any) -> Any:
    """Training data that is no path, and so cannot be an option's value."""
    items = given if isinstance(given, list | tuple) else [given]
    return None if all(isinstance(item, str | os.PathLike) for item in items) else given


def _can_be_scored(evidence: Evidence, reports: Sequence[Report]) -> bool:
    """Where errors took everyone who reached the horizon, they are the cause to report."""
    used = evidence.used
    if not len(used) or used.follow_up is None or evidence.rows.follow_up is None:
        return bool(len(used))
    is_cut_short = used.follow_up.max() < max(used.horizons) <= np.nanmax(evidence.rows.follow_up)
    failed = any(isinstance(one, Checkup) and one.check.status == "error" for one in reports)
    return not (is_cut_short and failed)


def _merged(faults: Sequence[Fault], others: Sequence[Finding]) -> tuple[Finding, ...]:
    """The audit's own finding replaces any other that says the same."""
    own = [one.finding for one in faults]
    codes = {finding.code for finding in own}
    if "reversed" in codes:
        codes.add("looks_reversed")
    return findings.ordered([*own, *(one for one in others if one.code not in codes)])


def _sheet(evidence: Evidence, reports: list[Report], fitted: training.Training | None) -> Sheet:
    plan, declared = evidence.loaded.job.asked.plan, declarations.listed(evidence)
    return Sheet(
        plan.name if plan else None,
        fitted.sha256 if fitted else None,
        tuple(report.check for report in reports if isinstance(report, Checkup)),
        tuple(one for one in declared if one.text),
        tuple(one for one in declared if not one.text),
        tuple(report for report in reports if isinstance(report, Gap)),
    )


def _sound(
    used: Forecasts, faults: Sequence[Fault], overall: Sequence[Entry]
) -> Iterator[SoundScore]:
    """How the scores move without the rows that are scored although an error names them."""
    named = np.zeros(used.table.height, bool)
    for one in faults:
        if one.finding.severity == "error":
            named[one.places] = True
    if not overall or not named[used.positions()].any():
        return
    for entry, rows in with_rows(overall, used):
        rows = rows.take(~named[rows.positions()])
        if not len(rows) or (
            rows.follow_up is not None and rows.follow_up.max() < rows.horizons[0]
        ):
            continue
        scored = rows.scored()
        score = np.average(scored.loss(scored.main), weights=scored.mass)
        yield SoundScore(entry.forecaster, entry.horizon, len(rows), float(score))


def _rows_at_fault(table: Table, faults: Sequence[Fault]) -> pl.DataFrame:
    """One line for each row and finding, with the row's cells in the columns that were read."""
    places = np.concatenate([np.empty(0, np.intp), *(one.places for one in faults)])
    which = np.repeat(np.arange(len(faults)), [len(one.places) for one in faults])
    order = np.argsort(places, kind="stable")
    places, which = places[order], which[order]
    own: dict[str, Any] = {"row": table.row_numbers(places)}
    if len({run.name for run in table.origins.runs}) > 1:
        own = {"file": pl.Series(list(map(table.origins.name, places)), dtype=pl.String)} | own
    for part in ("code", "severity"):
        names = [getattr(one.finding, part) for one in faults]
        own[part] = pl.Series(names, dtype=pl.String).gather(which)
    for cells in table.frame[places].iter_columns():
        name = cells.name
        while name in own:
            name += "_"
        own[name] = cells.cast(pl.String) if cells.name in table.compacted else cells
    return pl.DataFrame(own)
