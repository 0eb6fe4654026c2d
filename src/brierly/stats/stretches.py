"""Sums over the stretches of probability between some cut-offs: of a tally, and of each unit."""

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.inference.units import SUBJECTS, Units, UnitSums
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally

# A curve has too many points to keep each for each unit. This many heaps of units give its
# standard errors to within 5%.
MOST_HEAPS = 256
# Without these last bits, probabilities that differ by 1 part in 100 still differ.
_LAST_BITS = 45


def cells_between(tally: Tally, cut_offs: Floats) -> Segments:
    """For each group in turn, its cells below the first cut-off, and from each up to the next."""
    low, groups = np.append(0.0, cut_offs), len(tally.segments)
    starts = tally.cuts(np.tile(low, groups), Segments(np.arange(groups + 1) * len(low)))
    return Segments(np.append(starts, len(tally)))


def sums_of(tally: Tally, stretches: Segments) -> Floats:
    """The weights of events and of others in each stretch, and then their squared weights."""
    sums = stretches.sum_blocks(lambda cells, _, parts: parts.sum(tally.sums[:4, cells]))
    return sums if tally.weighted else np.vstack([sums, sums])


def stretch_of(cut_offs: Floats, prob: Floats) -> Ints:
    """How many of the rising cut-offs each probability has reached."""
    first = cut_offs.view(np.int64) >> _LAST_BITS
    if len(prob) < 10_000 or (first[1:] == first[:-1]).any():
        return cut_offs.searchsorted(prob, "right")
    # A probability's first bits leave one cut-off in doubt: far quicker than a search.
    surely = first.searchsorted(np.arange(first[0], first[-1] + 2))
    place = np.ascontiguousarray(prob).view(np.int64) >> _LAST_BITS
    found = surely.take(place - first[0], mode="clip")
    found += prob >= np.append(cut_offs, np.inf).take(found)
    return found


def clustered(units: Units) -> Bools:
    """The groups whose rows go together. Censored subjects are units too, but stand alone."""
    return np.asarray(units.dependent & (units.kind != SUBJECTS))


def are_clustered(units: Units) -> bool:
    return units.any and bool(clustered(units).any())


def by_heap(sums: UnitSums, name: str, cells: int, most: int) -> tuple[Floats, Segments]:
    """The sums of an `Influence` by heap and cell, and each group's heaps. They are 0 in groups
    that are not clustered."""
    heaps = sums.units.heaps(most)
    found = sums.sums[name].filled(heaps.length * cells).reshape(heaps.length, cells)
    return found * heaps.spread(clustered(sums.units))[:, None], heaps
