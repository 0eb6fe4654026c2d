"""One forecaster at every threshold: the decision curve, and the spread of risks by outcome."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats import stretches
from brierly.stats.arrays import Bools, Floats
from brierly.stats.calibration.low_bins import LOW_EDGES
from brierly.stats.discrimination import decisions, thresholds
from brierly.stats.discrimination.decisions import FN, FP, TN, TP, Counts
from brierly.stats.inference.estimate import or_none
from brierly.stats.inference.units import Influence, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally

# The edges between which risks are counted: every other percent, and finer ones for rare events.
_EDGES = np.append(LOW_EDGES[LOW_EDGES < 0.02], np.arange(1, 50) / 50)


@frozen(slots=True)
class DecisionCurve:
    """`low` and `high` hold point by point. Acting on no one has a net benefit of 0."""

    threshold: tuple[float, ...]
    net_benefit: tuple[float, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]
    act_on_all: tuple[float, ...]


@frozen(slots=True)
class Risks:
    """The shares of `events`, and of `non_events`, that were forecast from `low` up to `high`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    events: tuple[float, ...]
    non_events: tuple[float, ...]


def influences(tally: Tally, sample: Sample) -> dict[str, Influence]:
    return {"curve": decisions.influence(sample, grid_of(tally)[0], stretches.MOST_HEAPS)}


def records(
    tally: Tally, level: float, sums: UnitSums
) -> tuple[list[DecisionCurve], list[Risks | None]]:
    """Each group's. One that lacks events or non-events has no risks by outcome."""
    grid, is_own = grid_of(tally)
    counts = Counts.of(tally, grid, sums.units)
    if stretches.are_clustered(sums.units):
        counts = counts.over_units(sums, "curve", stretches.MOST_HEAPS)
    found, points = counts.net_benefit(level), Segments.of_sizes(is_own.sum(axis=1))
    columns = (grid.repeat(len(is_own)), found.value, found.low, found.high, counts.act_on_all)
    lines = (list(or_none(one.reshape(len(grid), -1).T[is_own])) for one in columns)
    curves = list(map(DecisionCurve, *map(points.tuples, lines)))
    return curves, _risks(counts, is_own)


def grid_of(tally: Tally) -> tuple[Floats, Bools]:
    """The thresholds of any group, and for each group those that are its own."""
    return thresholds.grids(tally.totals[0] / tally.totals[:2].sum(axis=0))


@np.errstate(all="ignore")
def _risks(counts: Counts, is_own: Bools) -> list[Risks | None]:
    grid, weight = counts.thresholds, counts.weight
    is_edge = is_own & (_EDGES.take(_EDGES.searchsorted(grid), mode="clip") == grid)
    # Whole percents are the finest steps of events that are not rare.
    is_edge &= (grid != 0.01) | is_own[:, grid < 0.01].any(axis=1, keepdims=True)
    totals = weight[[TP, FP], 0] + weight[[FN, TN], 0]
    below = np.ones((2, len(is_own), len(grid) + 1))
    below[..., :-1] = weight[[FN, TN]].swapaxes(1, 2) / totals[..., None]
    is_end = np.append(is_edge, np.ones((len(is_own), 1), bool), axis=1)
    bars = Segments.of_sizes(is_end.sum(axis=1))
    ends = np.vstack([np.append(grid, 1.0)[is_end.nonzero()[1]], below[:, is_end]])
    starts = np.roll(ends, 1, axis=1)
    starts[:, bars.starts] = 0
    shares = np.maximum(ends[1:] - starts[1:], 0)
    found = map(Risks, *map(bars.tuples, (starts[0], ends[0], *shares)))
    return [one if both else None for one, both in zip(found, totals.min(axis=0) > 0, strict=True)]
