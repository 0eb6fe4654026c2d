"""Rows as a tally knows them, for the statistics that were made from it."""

from collections.abc import Callable

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK
from brierly.stats.inference.units import Units
from brierly.stats.lookup import place_among
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

# The cells of a grid, or of a tally this long, are pooled in so many stretches for each outcome.
# That moves a standard error by about one part in a thousand.
_LONG, _STRETCHES = 1 << 21, 1024


def as_tallied(tally: Tally, sample: Sample, units: Units, cuts: Callable[[], Ints]) -> Sample:
    """On the tally's grid, if it has one. Where few units hold many rows, those of one unit, cell
    and outcome become one count row. No pool of several cells reaches across any of `cuts`."""
    sample = grid.snapped(tally, sample)
    apart = (sample.follow_up, sample.stands_in, sample.other_unit)
    if sample.unit is None or len(sample) <= BLOCK or any(one is not None for one in apart):
        return sample
    first = int(sample.unit.min())
    units_here = int(sample.unit.max()) + 1 - first
    if 2 * min(_STRETCHES, tally.segments.sizes.max()) * units_here > len(sample):
        return sample
    is_coarse = (tally.shifts > 0) | (not tally.shifts.any() and len(tally) > _LONG)
    starts = _starts(tally, is_coarse, cuts) if is_coarse.any() else np.arange(len(tally))
    pools = tally.segments.keeping(starts)
    most = int(pools.sizes.max())
    if 2 * most * units_here > len(sample):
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


def _starts(tally: Tally, is_coarse: Bools, cuts: Callable[[], Ints]) -> Ints:
    """A heavy cell stands alone, and so does each in a group that is not coarse."""
    groups = tally.segments
    is_start = np.append((~is_coarse).repeat(groups.sizes), [False, False])
    for weight, totals in zip(tally.sums[:2], tally.totals, strict=False):
        ends = totals.cumsum()[:, None] - totals[:, None] * np.arange(_STRETCHES) / _STRETCHES
        crossing = weight.cumsum(dtype=np.float64).searchsorted(ends.ravel())
        is_start[crossing] = is_start[crossing + 1] = True
    is_start[cuts()] = is_start[groups.starts] = True
    return is_start[: len(tally)].nonzero()[0]


def _means(tally: Tally, starts: Ints) -> Floats:
    mass, pools = tally.sums[EVENTS] + tally.sums[OTHERS], Segments(np.append(starts, len(tally)))
    mean = pools.sum(mass * tally.prob) / pools.sum(mass)
    return np.clip(mean, tally.prob[starts], tally.prob[pools.lasts])
