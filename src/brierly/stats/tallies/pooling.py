"""Rows as a tally knows them, for the statistics that were made from it."""

from collections.abc import Callable

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK
from brierly.stats.inference.units import Units
from brierly.stats.lookup import place_among
from brierly.stats.sample import Sample
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

# The cells of a grid are pooled in stretches of this share of the cases. That moves a standard
# error by about one part in a thousand.
_STRETCH = 1 / 2048


def as_tallied(tally: Tally, sample: Sample, units: Units, cuts: Callable[[], Ints]) -> Sample:
    """On the tally's grid, if it has one. Where few units hold many rows, those of one unit, cell
    and outcome become one count row. No pool of a grid's cells reaches across any of `cuts`."""
    sample = grid.snapped(tally, sample)
    apart = (sample.follow_up, sample.stands_in, sample.other_unit)
    if sample.unit is None or len(sample) <= BLOCK or any(one is not None for one in apart):
        return sample
    starts = _starts(tally, cuts).nonzero()[0] if tally.shifts.any() else np.arange(len(tally))
    pools, first = tally.segments.keeping(starts), int(sample.unit.min())
    most = int(pools.sizes.max())
    if 2 * most * (int(sample.unit.max()) + 1 - first) > len(sample):
        return sample
    keys = place_among(tally.prob[starts], sample.prob, pools, sample.segments)
    keys -= sample.segments.spread(pools.starts + first * most)
    keys += sample.unit * most
    keys += keys
    keys += sample.outcome
    mass = np.bincount(keys, sample.mass)
    filled = mass.nonzero()[0]
    unit, pool = np.divmod(filled // 2 + first * most, most)
    groups = units.segments.keeping(unit)
    prob = _means(tally, starts).take(pool + groups.spread(pools.starts))
    outcome, count = (filled % 2).astype(np.int8), mass[filled].astype(np.float64)
    return Sample(prob, outcome, count=count, unit=unit, groups=groups)


def _starts(tally: Tally, cuts: Callable[[], Ints]) -> Bools:
    """Events and non-events have equal say, and a heavy cell stands alone."""
    groups, is_start = tally.segments, np.zeros(len(tally) + 1, bool)
    share = (tally.sums[:2] / groups.spread(np.maximum(tally.totals[:2], 1e-300))).mean(axis=0)
    crosses = np.diff(groups.running(share) // _STRETCH, prepend=0) != 0
    is_start[:-1] = crosses | (groups.spread(tally.shifts) == 0)
    is_start[1:] |= crosses
    is_start[cuts()] = is_start[groups.starts] = True
    return is_start[:-1]


def _means(tally: Tally, starts: Ints) -> Floats:
    mass = np.add(tally.sums[EVENTS], tally.sums[OTHERS], dtype=np.float64)
    mean = np.add.reduceat(mass * tally.prob, starts) / np.add.reduceat(mass, starts)
    return np.clip(mean, tally.prob[starts], tally.prob[np.append(starts[1:], len(tally)) - 1])
