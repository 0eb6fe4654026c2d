"""Entries for count rows whose probabilities are only the means of bins."""

from dataclasses import replace

import numpy as np

from brierly.kinds.base import Settings
from brierly.results.score import Entry
from brierly.stats.inference.estimate import Estimate
from brierly.stats.sample import Sample, Scored
from brierly.stats.scores import bounds
from brierly.validate.forecasts import Forecasts

_BIN_MEANS = Estimate.undefined("undefined: bin means give only bounds")


def bounded(entries: list[Entry], used: Forecasts, rows: Scored, settings: Settings) -> list[Entry]:
    """Only what holds whatever the single forecasts were, and bounds for the score."""
    assert isinstance(rows, Sample) and rows.source is not None and settings.edges is not None
    assert used.events is not None and used.total is not None
    found = []
    for at, entry in enumerate(entries):
        own, first = np.unique(rows.source[rows.segments[at]], return_index=True)
        mean = rows.prob[rows.segments[at]][first]
        score = bounds.from_bin_means(mean, used.events[own], used.total[own], settings.edges)
        found.append(_with_bounds(entry, score))
    return found


def _with_bounds(entry: Entry, score: bounds.Bounds) -> Entry:
    assert entry.binned and entry.calibration
    rival = entry.baseline.brier
    return replace(
        entry,
        **dict.fromkeys(("brier", "log_loss", "auc", "skill"), _BIN_MEANS),  # type: ignore[arg-type]
        brier_bounds=score,
        skill_bounds=bounds.Bounds(1 - score.high / rival, 1 - score.low / rival)
        if rival
        else None,
        decomposition=None,
        curve=None,
        roc=None,
        binned=replace(entry.binned, within_variance=None, within_covariance=None),
        calibration=replace(
            entry.calibration, intercept=_BIN_MEANS, slope=_BIN_MEANS, spiegelhalter_z=None
        ),
    )
