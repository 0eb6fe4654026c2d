"""The area under the ROC curve: how often an event got a higher probability than a non-event."""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import dot, is_long_and_sorted
from brierly.stats.calibration.bins import bin_of
from brierly.stats.calibration.isotonic import thinned
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import ONE_UNIT, critical, unit_variance, wilson
from brierly.stats.inference.units import Influence, Units
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import (
    EVENT_SQUARES,
    EVENTS,
    OTHER_SQUARES,
    OTHERS,
    Tally,
    in_order,
)

ONE_CLASS = "undefined: it needs both events and non-events"
_ROC_POINTS = 200


@dataclass(frozen=True, slots=True)
class Roc:
    false_alarm_rate: tuple[float, ...]
    hit_rate: tuple[float, ...]


def errors_by_run(tally: Tally, value: float) -> Floats:
    """A case's part in the error of the area, by its outcome and its run: DeLong's placements,
    centred and scaled."""
    errors = np.stack([1 - tally.share_below(EVENTS), tally.share_below(OTHERS)]) - value
    errors /= tally.totals[[OTHERS, EVENTS], None]
    return errors


def influence(tally: Tally, value: float) -> Influence:
    errors = errors_by_run(tally, value)
    return lambda sample: errors.take(cell_of(tally, sample))


def cell_of(tally: Tally, sample: Sample) -> Ints:
    """Each row's place in a table by outcome and by run of the tally."""
    prob, starts = sample.prob, tally.runs.prob
    if len(starts) < 100 or is_long_and_sorted(prob):
        run = bin_of(starts, prob)
    else:
        # Looking up in sorted order keeps a long search within the cache.
        (order, ordered), run = in_order(prob), np.empty(len(prob), np.intp)
        run[order] = bin_of(starts, ordered)
    run += sample.outcome * np.intp(len(starts))
    return run


def estimate(tally: Tally, level: float, units: Units | None = None) -> Estimate:
    """With DeLong's standard error, and a score interval that stays open at an area of 1."""
    if (value := tally.area) is None:
        return Estimate.undefined(ONE_CLASS)
    sums, totals = tally.runs.sums, tally.totals.tolist()
    beaten, beating = tally.share_below(OTHERS), 1 - tally.share_below(EVENTS)
    plain, pseudo, sizes = 0.0, 0.0, []
    for row, squares, place in ((EVENTS, EVENT_SQUARES, beaten), (OTHERS, OTHER_SQUARES, beating)):
        size = totals[row] ** 2 / totals[squares]
        place -= value
        place *= place
        variance = dot(sums[squares if tally.weighted else row], place) / totals[row] ** 2
        plain += variance * size / (size - 1) if size > 1 + 1e-9 else variance
        # Half a pseudo-case of each class, ranked anywhere.
        pseudo += (1 / 12 + (value - 0.5) ** 2) / 2 / (size + 1) ** 2
        sizes.append(size)
    variance, freedom, method = plain, inf, "DeLong, score interval"
    if units is not None:
        if units.count < 2:
            return Estimate(value, reason=ONE_UNIT)
        variance = unit_variance(units.totals(influence(tally, value)))
        pseudo *= max(variance / plain, 1) ** 2 if plain else (sum(sizes) / units.count) ** 2
        freedom, method = units.count - 1, f"{method}, over {units.count:,} {units.name}"
    shrunk = (value * min(sizes) + 0.25) / (min(sizes) + 0.5)
    size = shrunk * (1 - shrunk) / (variance + pseudo)
    low, high = wilson(value, size, critical(level, freedom))
    return Estimate.between(value, low, high, sqrt(variance), method)


def roc(tally: Tally) -> Roc | None:
    if tally.area is None:
        return None
    fewer = tally.runs.pooled(thinned(len(tally.runs), _ROC_POINTS))
    rates = np.zeros((2, len(fewer) + 1))
    np.cumsum(fewer.sums[:2, ::-1], axis=1, out=rates[:, 1:])
    rates /= rates[:, -1:]
    return Roc(tuple(rates[OTHERS].tolist()), tuple(rates[EVENTS].tolist()))
