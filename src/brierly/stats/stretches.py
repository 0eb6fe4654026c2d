"""Sums over the stretches of probability between some cut-offs: of a tally, and of each unit."""

from collections.abc import Sequence

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.inference.estimate import chosen
from brierly.stats.inference.intervals import critical_value
from brierly.stats.inference.keyed import Keyed
from brierly.stats.inference.units import SUBJECTS, Units, UnitSums, candidates
from brierly.stats.lookup import place_among
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally

# A curve has too many points to keep each for each unit. This many heaps of units give its
# standard errors to within 5%.
MOST_HEAPS = 256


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
    return place_among(np.append(0.0, cut_offs), prob)


def clustered(units: Units) -> Bools:
    """The groups whose rows go together. Censored subjects are units too, but stand alone."""
    return np.asarray(units.dependent & (units.kind != SUBJECTS))


def are_clustered(units: Units) -> bool:
    return units.any and bool(clustered(units).any())


@frozen(slots=True)
class Cut:
    """One way to cut the rows into `units`, or heaps of them, with `sums` along the last axis."""

    units: Units
    sums: Floats


def cuts_of(sums: UnitSums, name: str, cells: int, most: int | None = None) -> list[Cut]:
    """The sums of an `Influence` by cell and by unit or, with `most`, by heap. Groups that are not
    clustered count as independent."""
    found = []
    for cut in sums.cuts:
        units, own = cut.units, cut.units.segments
        heaps, share = own if most is None else units.heaps(most), units.share
        if most is not None and share is not None:
            share = np.bincount(units.heap_of(most), share, heaps.length).astype(float)
        kind = chosen(clustered(units), units.kind, None)
        by_cell = cut.sums[name].filled(heaps.length * cells).reshape(heaps.length, cells).T
        found.append(Cut(Units(heaps, kind, share), by_cell))
    return found


def variances(
    independent: Floats, errors: Sequence[Cut], masses: Sequence[Floats] = ()
) -> tuple[Floats, Floats]:
    """`units.candidates` for lines of statistics by group, from each unit's `errors`. `masses` are
    the units' weights of the cases on which the lines rest."""
    between = []
    for at, one in enumerate(errors):
        named = {"errors": one.sums, "mass": masses[at] if masses else one.sums}
        dense = {name: Keyed.dense(values.ravel()) for name, values in named.items()}
        sums = UnitSums(one.units.tiled(len(independent)), dense)
        between += sums.between_by("errors", "mass") if masses else sums.between("errors")
    variance, df = candidates(between, independent.ravel())
    return variance.reshape(-1, *independent.shape), df.reshape(-1, *independent.shape)


def widest(variance: Floats, df: Floats, level: float) -> Floats:
    """The variance whose normal interval is the widest of those of these `variances`."""
    if len(variance) == 1:
        return np.asarray(variance[0])
    critical = critical_value(level, df.ravel()).reshape(df.shape)
    return np.asarray((variance * np.square(critical / critical_value(level))).max(axis=0))
