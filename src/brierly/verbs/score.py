"""`score`: how good are these forecasts, and why?"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from brierly.errors import InputError
from brierly.evaluation import caveats, findings
from brierly.evaluation.load import begin, load
from brierly.evaluation.row_scores import row_scores
from brierly.evaluation.runner import goes_in_batches
from brierly.options.keywords import with_options
from brierly.options.score import ScoreOptions
from brierly.results.base import Finding, Provenance
from brierly.results.score import Entry, ScoreResult
from brierly.verbs.batches import score as batched
from brierly.verbs.entries import entries
from brierly.verbs.leads import by_lead


@with_options(ScoreOptions)
def score(source: Any, **options: Any) -> ScoreResult:
    """Score forecasts: Brier score, skill, log loss, AUC and calibration, with intervals.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result whose `results` has an entry for each forecaster and group, the overall ones first.

    References:
        docs/score.md and docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> result = brierly.score({"p": [0.7, 0.7, 0.4, 0.4], "y": [1, 0, 0, 1]})
        >>> round(result.results[0].brier.value, 6)
        0.275
    """
    job = begin("score", source, options, ScoreOptions)
    if job.options.threshold and not job.options.is_numeric:
        raise InputError("--threshold needs a numeric forecast: --members, or --mean and --sd.")
    if job.options.threshold and not job.roles.is_of_a_number:
        raise InputError("--threshold needs a number as --outcome, not an event.")
    if goes_in_batches(job):
        scores = batched.scored(job)
        made = job.provenance(scores.ledger)
        return result_of(scores, made, job.asked.findings, batched.row_tables(job))
    loaded = load(job)
    used, bin_means = loaded.used, job.options.bin_means
    results = entries(loaded, thresholds=job.options.threshold)
    found = [*_caveats(results, job.options.forecaster), *caveats.of_rows(used, results)]
    return ScoreResult(
        results=results,
        coverage=loaded.checked.ledger.coverages,
        by_lead=() if bin_means else by_lead(used, job.options.level),
        **loaded.common(found, {"rows": partial(row_scores, used, bin_means)}),
    )


def result_of(
    scores: batched.Scores,
    made: Provenance,
    found: Iterable[Finding],
    row_tables: Mapping[str, Callable[[], pl.DataFrame]],
) -> ScoreResult:
    caveated = _caveats(scores.entries, made.options.get("forecaster"))
    return ScoreResult(
        results=scores.entries,
        coverage=scores.ledger.coverages,
        rows=scores.ledger.rows,
        findings=findings.ordered([*found, *caveated, *scores.findings, *scores.ledger.findings()]),
        made=made,
        row_tables=row_tables,
    )


def _caveats(results: Sequence[Entry], long_table: str | None) -> Iterator[Finding]:
    yield from caveats.of_entries(results)
    if long_table and len({entry.forecaster for entry in results}) > 1:
        message = (
            "Each forecaster is scored on their own rows, so these scores give no order. "
            "Use compare or rank for that."
        )
        yield Finding("own_rows", "note", message)
