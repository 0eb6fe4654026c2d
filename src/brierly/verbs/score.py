"""`score`: how good are these forecasts, and why?"""

from collections.abc import Iterator, Sequence
from typing import Any

from brierly.evaluation.load import begin
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.run import evaluate
from brierly.evaluation.runner import rows_of
from brierly.evaluation.targets import per_target
from brierly.options.keywords import with_options
from brierly.options.score import ScoreOptions
from brierly.results.base import Finding
from brierly.results.score import Entry, ScoreResult


@with_options(ScoreOptions)
@per_target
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
    recipe = Recipe.of(job.options, job.roles)
    with rows_of(job) as rows:
        found = evaluate(rows, recipe)
    return ScoreResult(
        results=found.entries,
        coverage=found.ledger.coverages,
        by_lead=found.by_lead(),
        **found.common(own_rows(found.entries, job.options.forecaster)),
    )


def own_rows(results: Sequence[Entry], long_table: str | None) -> Iterator[Finding]:
    if long_table and len({entry.forecaster for entry in results}) > 1:
        message = (
            "Each forecaster is scored on their own rows, so these scores give no order. "
            "Use compare or rank for that."
        )
        yield Finding("own_rows", "note", message)
