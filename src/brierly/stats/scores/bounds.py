"""Bounds on a score where part of the data is not known."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.sample import Scored


@frozen(slots=True)
class Bounds:
    low: float
    high: float


def reach_of_bins(mean: Floats, table: Ints) -> tuple[Floats, Floats]:
    """How far each row's bin can reach where its edges are unknown.

    The bins of one table do not overlap, so each ends before its neighbours' means. Rows that are
    out of order may come from several tables, and then say nothing of each other.
    """
    low, high = np.zeros(len(mean)), np.ones(len(mean))
    order = np.argsort(table, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(table[order])) + 1):
        steps = np.diff(mean[rows])
        if (steps >= 0).all() or (steps <= 0).all():
            means, place = np.unique(mean[rows], return_inverse=True)
            ends = np.concatenate([[0], means, [1]])
            low[rows], high[rows] = ends[place], ends[place + 2]
    return low, high


def from_bin_means(
    mean: Floats, events: Floats, total: Floats, low: Floats, high: Floats
) -> Bounds:
    """The best and worst Brier score of any forecasts with these means, within these ends."""
    others, prob_sum = total - events, mean * total

    # Best: events get all the probability that they can, and within a class all get the same.
    on_events = np.minimum(events * high, prob_sum - others * low)
    best = (events - on_events) ** 2 / np.maximum(events, 1)
    best += (prob_sum - on_events) ** 2 / np.maximum(others, 1)

    # Worst: events get the least, and all forecasts but one sit on an edge.
    on_events = np.maximum(events * low, prob_sum - others * high)
    between = (total * (mean - low) / (high - low)) % 1
    squares = (low + high) * prob_sum - total * low * high
    squares -= between * (1 - between) * (high - low) ** 2
    worst = squares - 2 * on_events + events
    ends = sorted(float(loss.sum() / total.sum()) for loss in (best, worst))
    return Bounds(max(ends[0], 0.0), min(ends[1], 1.0))


def unresolved_sums(pending: Scored) -> Floats:
    """By group, the weight of forecasts with no outcome, and their least and greatest loss."""
    losses = pending.possible("brier")
    terms = (np.ones(len(pending)), losses.min(axis=0), losses.max(axis=0))
    return np.array([pending.segments.sum(pending.weighed(term)) for term in terms])


def with_unresolved(brier: float, weight: float, unresolved: Floats) -> Bounds:
    """The whole set's best and worst score, however the missing outcomes fall."""
    extra, least, most = unresolved.tolist()
    total = weight + extra
    return Bounds((brier * weight + least) / total, (brier * weight + most) / total)
