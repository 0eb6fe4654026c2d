"""Decisions under censoring: the risk on each side of a threshold is that side's own Kaplan-Meier
or Aalen-Johansen estimate (Vickers and others, 2008), within each stratum of censoring."""

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.inference.units import Units
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments


def four_counts(sample: Sample, thresholds: Floats, units: Units) -> tuple[Floats, Floats]:
    """The true and false positives and the false and true negatives, by threshold: of each group,
    and each unit's part in them."""
    given, groups = sample.follow_up, sample.segments
    assert given is not None
    unit = np.arange(len(sample)) if sample.unit is None else sample.unit
    # Only the order of the times matters, and those past the horizon come last.
    horizon = float(given.step.max())
    time = np.where(given.seen_out, horizon + 1, given.step)
    ended = ~given.lost & ~given.seen_out
    weight = np.empty((4, len(thresholds), len(groups)))
    parts = np.empty((4, len(thresholds), units.segments.length))
    stratum, strata = given.steps.ids[given.step], given.strata
    for at, threshold in enumerate(thresholds):
        is_below = sample.prob < threshold
        order, sides = Segments.sorting(2 * stratum + is_below, 2 * strata.length)
        filled, cases = Segments(np.unique(sides.edges)), given.importance[order]
        own = FollowUp.of(time[order], ended[order], horizon, cases, filled)
        events = own.weight * sample.outcome[order]
        totals, everyone = (strata.sum(sides.sum(x).reshape(-1, 2).T) for x in (events, cases))
        others = np.where(everyone - totals > 1e-12 * everyone, everyone - totals, 0)
        weight[0::2, at], weight[1::2, at] = totals, others
        events, key = own.allow_for_weights(events), 2 * unit[order] + is_below[order]
        for first, values in enumerate((events, cases - events)):
            parts[first::2, at] = np.bincount(key, values, 2 * parts.shape[2]).reshape(-1, 2).T
    return weight, parts
