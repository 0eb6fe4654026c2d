"""The area under the ROC curve: how often an event got a higher probability than a non-event."""

from dataclasses import dataclass

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import is_long_and_sorted
from brierly.stats.calibration.bins import bin_of
from brierly.stats.inference.estimate import Estimates
from brierly.stats.inference.intervals import ONE_UNIT, critical_value, wilson
from brierly.stats.inference.units import Influence, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.sorting import in_order
from brierly.stats.tallies.tally import EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

ONE_CLASS = "undefined: it needs both events and non-events"
_ROC_POINTS = 200


@dataclass(frozen=True, slots=True)
class Roc:
    false_alarm_rate: tuple[float, ...]
    hit_rate: tuple[float, ...]


def errors_by_run(tally: Tally) -> Floats:
    """A case's part in the error of the area, by its outcome and its run: DeLong's placements,
    centred and scaled. They are 0 in a group with no area."""
    runs, has_area = tally.runs.segments, ~np.isnan(tally.area)
    errors = np.stack([1 - tally.share_below(EVENTS), tally.share_below(OTHERS)])
    errors -= runs.spread(np.where(has_area, tally.area, 0))
    errors /= runs.spread(np.where(has_area, tally.totals[[OTHERS, EVENTS]], np.inf))
    return errors


def influences(tally: Tally, sample: Sample) -> dict[str, Influence]:
    return {"auc": Influence(errors_by_run(tally).take(cell_of(tally, sample)))}


def cell_of(tally: Tally, sample: Sample) -> Ints:
    """Each row's place in a table by outcome and by run of the tally."""
    run = holding(tally.runs, sample.prob, sample.segments)
    run += sample.outcome * np.intp(len(tally.runs))
    return run


def holding(tally: Tally, prob: Floats, groups: Segments) -> Ints:
    """For each probability, the last cell of its group that is not above it, or else the first."""

    def search(values: Floats) -> Ints:
        if len(groups) == 1:
            return bin_of(tally.prob, values)
        after = tally.keys.searchsorted(groups.keyed(values), "right")
        return np.maximum(after - 1, groups.spread(tally.segments.starts))

    if len(tally) < 100 or is_long_and_sorted(prob):
        return search(prob)
    # Looking up in sorted order keeps a long search within the cache.
    (order, ordered), cell = in_order(prob, groups), np.empty(len(prob), np.intp)
    cell[order] = search(ordered)
    return cell


def class_sizes(tally: Tally) -> Floats:
    """Each group's effective numbers of events and of non-events."""
    squares = tally.totals[[EVENT_SQUARES, OTHER_SQUARES]]
    return np.asarray(tally.totals[:2] ** 2 / np.where(squares > 0, squares, 1))


@np.errstate(all="ignore")
def estimates(tally: Tally, level: float, sums: UnitSums) -> Estimates:
    """With DeLong's standard error, and a score interval that stays open at an area of 1."""
    value, runs, units, sizes = tally.area, tally.runs, sums.units, class_sizes(tally)
    places = np.stack([tally.share_below(OTHERS), 1 - tally.share_below(EVENTS)])
    places -= runs.segments.spread(value)
    places *= places
    squares = runs.sums[2:4] if tally.weighted else runs.sums
    each = runs.segments.dots(squares, places) / tally.totals[:2] ** 2
    plain = np.where(sizes > 1 + 1e-9, each * sizes / (sizes - 1), each).sum(axis=0)
    # Half a pseudo-case of each class, ranked anywhere.
    pseudo = ((1 / 12 + (value - 0.5) ** 2) / 2 / (sizes + 1) ** 2).sum(axis=0)
    variance = sums.variance("auc", plain)
    if units.any:
        effect = np.where(plain > 0, np.maximum(variance / plain, 1), sizes.sum(0) / units.count)
        pseudo *= np.where(units.dependent, effect, 1) ** 2
    fewer = sizes.min(axis=0)
    shrunk = (value * fewer + 0.25) / (fewer + 0.5)
    size = shrunk * (1 - shrunk) / (variance + pseudo)
    low, high = wilson(value, size, critical_value(level, np.maximum(units.df, 1)))
    method = units.named("DeLong, score interval")
    found = Estimates.between(value, low, high, np.sqrt(variance), method)
    return found.without_interval(units.are_one, ONE_UNIT).undefined(np.isnan(value), ONE_CLASS)


def gini(area: Estimates) -> Estimates:
    """The accuracy ratio of credit scoring: twice the area, less 1."""
    value, low, high = (2 * one - 1 for one in (area.value, area.low, area.high))
    return Estimates(value, low, high, 2 * area.se, area.method, area.reason)


def roc(tally: Tally) -> Roc | None:
    """Of one group."""
    if np.isnan(tally.area[0]):
        return None
    fewer = tally.runs.pooled(tally.runs.segments.thinned(_ROC_POINTS)[0])
    rates = np.zeros((2, len(fewer) + 1))
    np.cumsum(fewer.sums[:2, ::-1], axis=1, out=rates[:, 1:])
    rates /= rates[:, -1:]
    return Roc(tuple(rates[OTHERS].tolist()), tuple(rates[EVENTS].tolist()))
