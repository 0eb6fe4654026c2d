"""Entries for count rows whose probabilities are only the means of bins."""

from dataclasses import replace

import numpy as np

from brierly.errors import InputError
from brierly.kinds.base import Settings
from brierly.results.score import Entry
from brierly.stats.arrays import Floats
from brierly.stats.inference.estimate import Estimate
from brierly.stats.lookup import place_among
from brierly.stats.sample import Sample, Scored
from brierly.stats.scores import bounds
from brierly.validate.forecasts import Forecasts

_BIN_MEANS = Estimate.undefined("undefined: bin means give only bounds")


def bounded(entries: list[Entry], used: Forecasts, rows: Scored, settings: Settings) -> list[Entry]:
    """Only what holds whatever the single forecasts were, and bounds for the score."""
    assert isinstance(rows, Sample) and rows.source is not None
    assert used.events is not None and used.total is not None
    places, first = np.unique(rows.source, return_index=True)
    mean, events, total = rows.prob[first], used.events[places], used.total[places]
    low, high = _ends(used.take(places), mean, settings.edges)
    found = []
    for at, entry in enumerate(entries):
        own = np.searchsorted(places, np.unique(rows.source[rows.segments[at]]))
        score = bounds.from_bin_means(mean[own], events[own], total[own], low[own], high[own])
        found.append(_with_bounds(entry, score))
    return found


def _ends(used: Forecasts, mean: Floats, edges: Floats | None) -> tuple[Floats, Floats]:
    """Each forecaster, group, cluster and time has a table of bins of its own."""
    keys = [key.codes for key in (used.forecaster, used.group, used.cluster) if key is not None]
    times = [] if used.time is None else [np.nan_to_num(used.time.days)]
    table = np.unique([np.zeros(len(mean)), *keys, *times], axis=1, return_inverse=True)[1].ravel()
    if edges is None:
        return bounds.reach_of_bins(mean, table)
    place = place_among(edges[:-1], mean)
    order = np.lexsort((mean, place, table))
    is_shared = (np.diff(table[order]) == 0) & (np.diff(place[order]) == 0)
    if len(pairs := np.flatnonzero(is_shared & (np.diff(mean[order]) > 0))):
        both = np.sort(order[pairs[0] : pairs[0] + 2])
        a, b = used.table.row_numbers(used.positions()[both])
        low, high = edges[place[both[0]] :][:2]
        raise InputError(
            f"Rows {a} and {b} both lie in the bin from {low:g} to {high:g}, so these are not the "
            "bins that the means came from. Correct --bins, or leave it out if the edges are not "
            "known. If the rows come from several tables, tell those apart with --by.",
            code="wrong_edges",
            option="bins",
            rows=(a, b),
        )
    return edges[place], edges[place + 1]


def _with_bounds(entry: Entry, score: bounds.Bounds) -> Entry:
    assert entry.binned and entry.calibration
    rival = entry.baseline.brier
    return replace(
        entry,
        **dict.fromkeys(("brier", "log_loss", "auc", "gini", "skill"), _BIN_MEANS),  # type: ignore[arg-type]
        brier_bounds=score,
        skill_bounds=bounds.Bounds(1 - score.high / rival, 1 - score.low / rival)
        if rival
        else None,
        decomposition=None,
        curve=None,
        roc=None,
        risks=None,
        decision_curve=None,
        binned=replace(entry.binned, within_variance=None, within_covariance=None),
        calibration=replace(
            entry.calibration,
            intercept=_BIN_MEANS,
            slope=_BIN_MEANS,
            spiegelhalter_z=None,
            smooth=None,
        ),
    )
