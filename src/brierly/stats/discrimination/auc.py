"""The area under the ROC curve: how often an event got a higher probability than a non-event."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.estimate import Estimates
from brierly.stats.inference.intervals import ONE_UNIT, critical_value, pseudo_weights, wilson
from brierly.stats.inference.units import Influence, UnitSums, candidates
from brierly.stats.lookup import place_among
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import CASES, EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

ONE_CLASS = "undefined: it needs both events and non-events"
_ROC_POINTS = 200
# The name of each unit's weight of the rarer outcome, on which AUC and the slope rest.
RARER = "rarer"


@frozen(slots=True)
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
    found = {"auc": Influence(errors_by_run(tally).take(cell_of(tally, sample)))}
    if sample.follow_up is None or sample.unit is not None:
        rarer = sample.segments.spread(tally.totals[EVENTS] <= tally.totals[OTHERS])
        found[RARER] = Influence((sample.outcome == rarer).astype(np.float64))
    return found


def cell_of(tally: Tally, sample: Sample) -> Ints:
    """Each row's place in a table by outcome and by run of the tally."""
    run = holding(tally.runs, sample.prob, sample.segments)
    run += sample.outcome * np.intp(len(tally.runs))
    return run


def holding(tally: Tally, prob: Floats, groups: Segments) -> Ints:
    """For each probability, the last cell of its group that is not above it, or else the first."""
    return place_among(tally.prob, prob, tally.segments, groups)


def class_sizes(tally: Tally) -> Floats:
    """Each group's effective numbers of events and of non-events."""
    squares = tally.totals[[EVENT_SQUARES, OTHER_SQUARES]]
    return np.asarray(tally.totals[:2] ** 2 / np.where(squares > 0, squares, 1))


def pseudo_weight(tally: Tally) -> Floats | None:
    """The most that one more case would weigh in each group; None without weights."""
    weight, squares = by_outcome = tally.totals[:4].reshape(2, 2, -1)
    light = pseudo_weights(by_outcome, tally.totals[CASES])
    return (
        None if light is None else np.asarray(light[1] * squares.sum(axis=0) / weight.sum(axis=0))
    )


@np.errstate(all="ignore")
def uneven_df(tally: Tally) -> Floats:
    """The degrees of freedom that uneven weights leave the smaller class; endless for even ones."""
    weight, squares = tally.totals[:4].reshape(2, 2, -1).sum(axis=1)
    uneven = 1 - weight * weight / squares / tally.totals[CASES]
    return np.where(uneven > 1e-9, np.ceil(class_sizes(tally).min(axis=0) / uneven), np.inf)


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
    shares, df = np.square(1 / (sizes + 1)) / 2, np.array(np.inf)
    if (heavy := pseudo_weight(tally)) is not None:
        # Where a class's cases are light, a heavy one may just not have come yet.
        unseen = np.square(1 / (tally.totals[:2] / heavy + 1))
        shares += np.maximum(unseen - 2 * shares, 0)
        df = uneven_df(tally)
    pseudo = (1 / 12 + (value - 0.5) ** 2) * shares.sum(axis=0)
    variance, df = candidates(sums.between_by("auc", RARER), plain, df)
    # An area of 1 shows nothing of the dependence, so each unit counts once.
    unseen = np.where(units.dependent, np.maximum(sizes.sum(axis=0) / units.effective, 1), 1)
    pseudo = pseudo * np.where(plain > 0, np.maximum(variance / plain, 1), unseen) ** 2
    fewer = sizes.min(axis=0)
    shrunk = (value * fewer + 0.25) / (fewer + 0.5)
    low, high = wilson(
        value, shrunk * (1 - shrunk) / (variance + pseudo), critical_value(level, df)
    )
    se, method = np.sqrt(sums.variance("auc", plain)), units.named("DeLong, score interval")
    found = Estimates.between(value, low.min(axis=0), high.max(axis=0), se, method)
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
