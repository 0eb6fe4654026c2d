"""The score by lead time: how it improves as the event draws near."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from brierly.results.score import Lead
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import bin_of, tidy
from brierly.stats.inference import means
from brierly.stats.inference.losses import Losses
from brierly.stats.inference.units import units_of
from brierly.stats.summary import moments_of
from brierly.validate.forecasts import Forecasts

_BANDS = 8
_MOST_FORECASTERS = 20


def by_lead(used: Forecasts, level: float) -> tuple[Lead, ...]:
    """Every forecast counts once in its band, whatever share of a time average it has."""
    due = used.time or used.resolved
    too_many = len(used.forecaster or used.prob) > _MOST_FORECASTERS
    if used.issued is None or due is None or used.horizons or too_many:
        return ()
    lead = np.maximum(due.days - used.issued.days, 0)
    known = ~np.isnan(lead)
    rows, lead = replace(used, share=None, absent=None).take(known), lead[known]
    if len(lows := _band_starts(lead)) < 2:
        return ()
    band = bin_of(lows, lead)
    found = [
        one
        for at in range(len(lows))
        for one in _of_band(rows.take(band == at), lead[band == at], level)
    ]
    return tuple(sorted(found, key=lambda one: one.forecaster))


def _band_starts(lead: Floats) -> Floats:
    """Each distinct lead where there are few, and else bands with equally many forecasts."""
    distinct = np.unique(lead)
    if len(distinct) <= 2 * _BANDS:
        return distinct
    return np.unique(np.quantile(lead, np.arange(_BANDS) / _BANDS, method="lower"))


def _of_band(band: Forecasts, lead: Floats, level: float) -> Iterator[Lead]:
    low, high = float(lead.min()), float(lead.max())
    for name, rows in band.by_forecaster():
        if rows.numeric is not None:
            losses, loss = Losses.of(rows.layout(), level), rows.losses()
            skill = losses.skill(loss, rows.baseline_losses())
            yield Lead(name, low, high, losses.cases, None, losses.mean(loss, 0.0), skill)
            continue
        sample = rows.sample()
        moments, units = moments_of(sample, only="brier")["brier"], units_of(sample)
        score = means.mean_loss(moments, "brier", sample.scoring, sample.cases, level, units)
        _, skill = means.brier_skill(moments, sample.scoring, sample.cases, level, units)
        rate = None if sample.scoring.categories else float(means.outcome_rates(moments)[1])
        yield Lead(name, low, high, tidy(sample.cases), rate, score, skill)
