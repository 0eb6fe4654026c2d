"""The score by lead time: how it improves as the event draws near."""

from dataclasses import replace

import numpy as np

from brierly.evaluation.batch import Batch
from brierly.evaluation.scored import Slotted
from brierly.results.score import Lead
from brierly.stats.arrays import Floats
from brierly.stats.inference.estimate import tidy
from brierly.stats.inference.moments import Moments
from brierly.stats.inference.units import UnitSums
from brierly.validate.keys import Key

_BANDS = 8
_MOST_FORECASTERS = 20


def by_lead(batch: Batch) -> tuple[Lead, ...]:
    """Every forecast counts once in its band, whatever share of a time average it has."""
    used, found = batch.used, []
    due = used.time or used.resolved
    too_many = len(used.forecaster or used.prob) > _MOST_FORECASTERS
    if used.issued is None or due is None or used.horizons or too_many:
        return ()
    lead = np.maximum(due.days - used.issued.days, 0)
    known = ~np.isnan(lead)
    rows, lead = replace(used, share=None, absent=None).take(known), lead[known]
    if len(lows := _band_starts(lead)) < 2:
        return ()
    band, highs = np.digitize(lead, lows[1:]), np.zeros(len(lows))
    np.maximum.at(highs, band, lead)
    numbers = np.arange(len(lows))
    bands = Key(band, ("band",), (tuple(map(str, numbers)),), numbers[None])
    slotted = Slotted.of(replace(rows, group=bands), grouped=True, whole=True)
    for track in dict.fromkeys(line[-1] for line in batch.recipe.lines):
        scored, units, rule = slotted.scored(track), slotted.units(track), track.kind.rule
        moments = Moments.of_each(scored, (rule,))
        means = track.kind.means({"moments": moments}, scored.cases)
        sums = UnitSums(units, units.answers(scored, means.questions(scored)) if units.any else {})
        estimates = means.estimates(batch.recipe.options.level, sums)
        rates = moments[rule].outcome_weights[-1] / moments[rule].weight
        columns = (
            tidy(scored.cases),
            rates.tolist(),
            estimates[rule].records(),
            estimates["skill"].records(),
        )
        for (who, at), n, rate, score, skill in zip(slotted.slots, *columns, strict=True):
            ends = float(lows[int(at or 0)]), float(highs[int(at or 0)])
            found.append(
                Lead(
                    who or track.name,
                    *ends,
                    n,
                    rate if track.kind.events == 1 else None,
                    score,
                    skill,
                )
            )
    return tuple(sorted(found, key=lambda one: one.forecaster))


def _band_starts(lead: Floats) -> Floats:
    """Each distinct lead where there are few, and else bands with equally many forecasts."""
    distinct = np.unique(lead)
    if len(distinct) <= 2 * _BANDS:
        return distinct
    return np.unique(np.quantile(lead, np.arange(_BANDS) / _BANDS, method="lower"))
