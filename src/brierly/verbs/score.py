"""`score`: how good are these forecasts, and why?"""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError
from brierly.options.score import ScoreOptions
from brierly.results.base import Coverage, Finding
from brierly.results.score import ScoreResult
from brierly.validate.forecasts import Forecasts
from brierly.verbs import caveats
from brierly.verbs.entries import entries
from brierly.verbs.leads import by_lead
from brierly.verbs.load import Loaded, begin, load


def score(source: Any, **options: Any) -> ScoreResult:
    """Score forecasts: Brier score, skill, log loss, AUC and calibration, with intervals.

    `source` is a path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, or a
    dict of arrays. The options are those of `brierly score --help`, with `_` for `-`.

    >>> score({"p": [0.7, 0.7, 0.4, 0.4], "y": [1, 0, 0, 1]}).results[0].brier.value
    0.275
    """
    job = begin("score", source, options, ScoreOptions)
    loaded = load(job)
    used = loaded.used
    if job.options.threshold and used.numeric is None:
        raise InputError("--threshold needs a numeric forecast: --members, or --mean and --sd.")
    results = entries(loaded, thresholds=job.options.threshold)
    found = [*caveats.of_entries(results), *caveats.of_rows(used, results)]
    if len({entry.forecaster for entry in results}) > 1 and used.forecaster is not None:
        message = (
            "Each forecaster is scored on their own rows, so these scores give no order. "
            "Use compare or rank for that."
        )
        found.append(Finding("own_rows", "note", message))
    return ScoreResult(
        results=results,
        coverage=coverage_of(loaded),
        by_lead=() if job.options.bin_means else by_lead(used, job.options.level),
        **loaded.common(found, {"rows": partial(row_scores, used, job.options.bin_means)}),
    )


def coverage_of(loaded: Loaded[Any]) -> tuple[Coverage, ...]:
    """For forecasters side by side, how many rows each had before only shared ones counted."""
    selection = loaded.checked.selection
    found = (
        Coverage(name, count, selection.eligible) for name, count in selection.coverage.items()
    )
    return tuple(found) if len(selection.coverage) > 1 else ()


def row_scores(used: Forecasts, bin_means: bool) -> pl.DataFrame:
    """One line per row and forecaster: its score, and its `contribution` to the mean."""
    if bin_means:
        raise InputError("Bin means have no exact score per row. See the table of bins.")
    parts = [
        _row_scores(name, rows).with_columns([pl.lit(horizon).alias("horizon")] if horizon else [])
        for horizon, at_horizon in used.by_horizon()
        for name, rows in at_horizon.by_forecaster()
    ]
    return pl.concat(parts)


def _row_scores(name: str, rows: Forecasts) -> pl.DataFrame:
    columns: dict[str, Any] = {"row": rows.row_numbers(), "forecaster": name}
    for key in (rows.id, rows.group):
        if key is not None:
            columns |= dict(key.cells()) | columns
    if rows.numeric is not None:
        columns |= {"observed": rows.observed, "crps": rows.losses()}
    else:
        if rows.categories:
            columns["outcome"] = pl.Series(rows.categories).gather(rows.outcome)
        elif rows.total is not None:
            columns |= {"prob": rows.forecast(), "events": rows.events, "total": rows.total}
        else:
            columns |= {"prob": rows.forecast(), "outcome": rows.happened}
        columns |= {rule: rows.losses(rule=rule) for rule in rows.scoring.rules}
    mass = rows.layout().weighed(np.ones(len(rows)))
    columns["contribution"] = rows.losses() * mass / mass.sum()
    return pl.DataFrame(columns)
