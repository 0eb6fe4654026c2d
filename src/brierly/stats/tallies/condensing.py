"""A long batch of yes/no forecasts summarised with no sort, and no logarithm for each row.

Rows are counted straight onto the grid. For the exact statistics, the rows of each narrow stretch
of probability give way to two with the same count, mean, variance and third moment (Gaussian
quadrature). A stretch is at most a thousandth as wide as its distance from 0 and 1, so the sum of
any smooth loss changes by about one part in 10^14, as it would by rounding.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.calibration.bins import BinSums
from brierly.stats.inference.moments import CUBED, SQUARED, WEIGHT, Moments
from brierly.stats.sample import Sample
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally

# In bits of a probability: the widest stretch, and how much finer the cells of the grid are.
_WIDEST, _FINER = 42, 5
# Each step holds the interpreter lock, so longer ones keep two threads busier than a block would.
_ROWS_AT_ONCE = 100_000


def condensed(
    sample: Sample, edges: Floats, cells: int
) -> tuple[Tally, BinSums, dict[str, Moments]] | None:
    """The tally within `cells`, the bins and the moments. None unless the rows are in one group,
    with many more probabilities than cells, and have no baseline of their own."""
    is_plain = sample.prob.ndim == 1 and sample.baseline is None and len(sample.segments) == 1
    if not is_plain or len(sample) < 4 * cells:
        return None
    # The grid that some of the rows need is no coarser than the one that all of them need.
    some = np.sort(sample.prob[:: len(sample) // (2 * cells)]) + 0.0
    shift = grid.shift_for(some, cells)
    if not 0 < shift <= _WIDEST:
        return None
    pooled, stand_ins, others = _Window.around(some, shift, 2 * cells).condensed(sample, edges)
    counted, smooth = (BinSums.of(one, edges) for one in (pooled, Tally.of(stand_ins[0])))
    bins = replace(counted, sums=np.vstack([counted.sums[:4], smooth.sums[4:]]))
    moments, *by_powers = map(Moments.of_each, stand_ins)
    for row, each in zip((SQUARED, CUBED), by_powers, strict=False):
        for rule, one in each.items():
            moments[rule].sums[:, row] = one.sums[:, WEIGHT]
    rest, more = Tally.of(others), Moments.of_each(others)
    moments = {rule: one + more[rule] for rule, one in moments.items()}
    return grid.within(grid.merged(pooled, rest), cells), bins + BinSums.of(rest, edges), moments


def two_points(powers: Floats) -> tuple[Ints, Floats]:
    """The two whole numbers that have these mean powers 1 to 3, and the share of the lower."""
    mean, second, third = powers
    variance = second - mean * mean
    varies = variance > 1e-12 * second
    variance = np.where(varies, variance, 0.0)
    third = third - mean * (3 * variance + mean * mean)
    lean = np.divide(third, 2 * variance, out=np.zeros(len(mean)), where=varies)
    radius = np.sqrt(lean * lean + variance)
    share = 0.5 + np.divide(lean, 2 * radius, out=np.zeros(len(mean)), where=varies)
    return np.rint([mean + lean - radius, mean + lean + radius]).astype(np.int64), share


@frozen(slots=True)
class _Window:
    """`count` cells of the grid from cell `first`, by distance from the nearer of 0 and 1.

    Each has four places: for the lower and the upper half, without and with the event. A stretch
    is 2^`finer` cells.
    """

    shift: int
    finer: int
    first: int
    count: int

    @classmethod
    def around(cls, prob: Floats, shift: int, count: int) -> "_Window":
        """The window that holds most of these probabilities."""
        finer = min(_FINER, _WIDEST - shift)
        stretches = (count >> finer) + 4
        held = np.sort(grid.distance_bits(prob[:: len(prob) // 1000 + 1]) >> shift + finer)
        ends = np.searchsorted(held, held + stretches - 2)
        start = int((ends - np.arange(len(held))).argmax())
        first = (held[start] + held[ends[start] - 1] + 1 - stretches) // 2
        return cls(shift, finer, max(int(first), 0) << finer, stretches << finer)

    def places(self, prob: Floats, outcome: Array) -> tuple[Ints, Ints]:
        """Each row's place, and the bits of its distance. Rows outside go to the last cell."""
        bits = grid.distance_bits(prob)
        place = bits >> self.shift
        place -= self.first
        np.minimum(place.view(np.uint64), self.count - 1, out=place.view(np.uint64))
        kind = (prob >= 0.5).view(np.int8)
        kind += kind
        kind += outcome
        offset = kind.astype(np.int64)
        offset *= self.count
        place += offset
        return place, bits

    def condensed(self, sample: Sample, edges: Floats) -> tuple[Tally, list[Sample], Sample]:
        """Of the rows that can be pooled, the tally and a few stand-ins with the same sums in every
        bin: with weights, for each of their first three powers. And then the other rows."""
        as_they_are, masses = self._unfit(edges), 1 if sample.weight is None else 3
        has_mass = sample.count is not None or sample.weight is not None
        counts = np.zeros((masses + masses // 3, 4 * self.count), float if has_mass else np.int32)
        sums, kept = np.zeros((masses, 3, len(as_they_are))), []
        for start in range(0, len(sample), _ROWS_AT_ONCE):
            rows = sample.take(slice(start, start + _ROWS_AT_ONCE))
            place, bits = self.places(rows.prob, rows.outcome)
            each: list[Any] = [counts.dtype.type(1) if rows.count is None else rows.count]
            while len(each) < len(counts):
                each.append(each[-1] * rows.weight)
            for total, mass in zip(counts, each, strict=True):
                np.add.at(total, place, mass)
            place >>= self.finer
            kept.append(as_they_are.take(place).nonzero()[0] + start)
            bits &= (1 << self.shift + self.finer) - 1
            along = bits.astype(np.float64)
            for totals, mass in zip(sums, each[-masses:], strict=True):
                for power, total in enumerate(totals):
                    mass = mass * along if power or has_mass else along
                    np.add.at(total, place, mass)
        by_stretch = counts.reshape(len(counts), len(as_they_are), -1)
        by_stretch[:, as_they_are] = 0
        stand_ins = list(map(self._stand_ins, np.einsum("msc->ms", by_stretch[-masses:]), sums))
        return self._tally(counts[:3]), stand_ins, sample.take(np.concatenate(kept))

    def _unfit(self, edges: Floats) -> Bools:
        """The stretches whose rows cannot be pooled: at the window's end, at a bin's edge or a
        half, and next to 0 or 1, where floats are too coarse for their logarithms."""
        edges = np.append(edges, 0.5)
        unfit = np.zeros((4, self.count >> self.finer), bool)
        unfit[:, -1] = True
        unfit[:, self.places(edges, np.zeros(1, np.int8))[0] % self.count >> self.finer] = True
        starts = self._floats(np.arange(unfit.shape[1]), 0)
        unfit[:2, starts < 1e-300] = unfit[2:, starts < 1e-5] = True
        return unfit.ravel()

    def _floats(self, stretch: Ints, along: Ints | int) -> Floats:
        """The distance that lies `along` bits into each stretch."""
        bits = (((stretch << self.finer) + self.first) << self.shift) + along
        return np.asarray(bits.view(np.float64))

    def _stand_ins(self, counts: Array, sums: Floats) -> Sample:
        """Two probabilities for each stretch with rows."""
        filled = counts.nonzero()[0]
        count = counts[filled]
        along, share = two_points(sums[:, filled] / count)
        np.clip(along, 0, (1 << self.shift + self.finer) - 1, out=along)
        kind, stretch = np.divmod(filled, self.count >> self.finer)
        distance = self._floats(stretch, along)
        prob = np.where(kind > 1, 1 - distance, distance)
        outcome = np.tile((kind & 1).astype(np.int8), 2)
        return Sample(prob.ravel(), outcome, count=(count * [share, 1 - share]).ravel())

    def _tally(self, counts: Array) -> Tally:
        """From the cases and, with weights, the sums of those and of their squares. The cells are
        joined in pairs while the window is more than half full."""
        counts, joined = counts.reshape(-1, 2, 2, self.count)[:, :, ::-1], 0
        while True:
            filled = counts[0, :, 0] + counts[0, :, 1] != 0
            if joined == self.finer or 2 * np.count_nonzero(filled) <= self.count:
                break
            counts, joined = counts[..., ::2] + counts[..., 1::2], joined + 1
        cells = filled[0].nonzero()[0], filled[1].nonzero()[0][::-1]
        shift, first = self.shift + joined, self.first >> joined
        low, high = (grid.middles(cell + first, shift) for cell in cells)
        halves = [counts[:, half].take(cell, axis=-1) for half, cell in enumerate(cells)]
        cases, *weights = np.concatenate(halves, axis=-1, dtype=np.float64)
        sums = np.vstack([*weights, cases.sum(axis=0)]) if weights else cases
        return Tally(np.append(low, 1 - high), sums, None, shift)
