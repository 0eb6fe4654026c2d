"""A long batch of yes/no forecasts summarised with no sort, and no logarithm for each row.

Rows are counted straight onto the grid. For the exact statistics, the rows of each narrow stretch
of probability give way to two with the same count, mean, variance and third moment (Gaussian
quadrature). A stretch is at most a thousandth as wide as its distance from 0 and 1, so the sum of
any smooth loss changes by about one part in 10^14, as it would by rounding.
"""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.calibration.bins import BinSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally

# In bits of a probability: the widest stretch, and how much finer the cells of the grid are.
_WIDEST, _FINER = 42, 5
# Each step holds the interpreter lock, so longer ones keep two threads busier than a block would.
_ROWS_AT_ONCE = 100_000


def condensed(sample: Sample, edges: Floats, cells: int) -> tuple[Tally, BinSums, Sample] | None:
    """The tally within `cells`, the bins, and a few rows with the same moments as all.
    None unless the rows are many and plain, in one group."""
    is_plain = sample.prob.ndim == 1 and sample.mass is None and sample.baseline is None
    if not is_plain or len(sample) < 4 * cells or len(sample.segments) > 1:
        return None
    # The grid that some of the rows need is no coarser than the one that all of them need.
    some = np.sort(sample.prob[:: len(sample) // (2 * cells)]) + 0.0
    shift = int(grid.shift_for(some, Segments.whole(len(some)), cells)[0])
    if shift > _WIDEST:
        return None
    if shift:
        tally, rows = _Window.around(some, shift, 2 * cells).condensed(sample, edges)
        bins = BinSums.of(Tally.of(rows), edges).with_whole_counts()
    else:
        tally = Tally.of(sample)
        rows, bins = tally.as_sample(), BinSums.of(tally, edges)
    return grid.within(tally, cells), bins, rows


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

    def condensed(self, sample: Sample, edges: Floats) -> tuple[Tally, Sample]:
        """The tally on the grid, and a few rows with the same sums as all, in every bin."""
        as_they_are = self._unfit(edges)
        counts, sums = np.zeros(4 * self.count, np.int32), np.zeros((3, len(as_they_are)))
        kept = []
        for start in range(0, len(sample), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            place, bits = self.places(sample.prob[rows], sample.outcome[rows])
            np.add.at(counts, place, np.int32(1))
            place >>= self.finer
            kept.append(as_they_are.take(place).nonzero()[0] + start)
            bits &= (1 << self.shift + self.finer) - 1
            along = bits.astype(np.float64)
            power = along * along
            np.add.at(sums[0], place, along)
            np.add.at(sums[1], place, power)
            power *= along
            np.add.at(sums[2], place, power)
        by_stretch = counts.reshape(len(as_they_are), -1)
        by_stretch[as_they_are] = 0
        others = sample.take(np.concatenate(kept))
        prob, outcome, count = self._stand_ins(np.einsum("sc->s", by_stretch), sums)
        stand_ins = Sample(
            np.append(prob, others.prob),
            np.append(outcome, others.outcome),
            count=np.append(count, np.ones(len(others))),
        )
        return grid.merged(self._tally(counts), Tally.of(others)), stand_ins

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

    def _stand_ins(self, counts: Ints, sums: Floats) -> tuple[Floats, Ints, Floats]:
        """Two probabilities for each stretch with rows, with their outcomes and counts."""
        filled = counts.nonzero()[0]
        count = counts[filled]
        along, share = two_points(sums[:, filled] / count)
        np.clip(along, 0, (1 << self.shift + self.finer) - 1, out=along)
        kind, stretch = np.divmod(filled, self.count >> self.finer)
        distance = self._floats(stretch, along)
        prob = np.where(kind > 1, 1 - distance, distance)
        outcome = np.tile((kind & 1).astype(np.int8), 2)
        return prob.ravel(), outcome, (count * [share, 1 - share]).ravel()

    def _tally(self, counts: Ints) -> Tally:
        """The cells are joined in pairs while the window is more than half full."""
        counts, joined = counts.reshape(2, 2, self.count)[:, ::-1], 0
        while True:
            filled = counts[:, 0] | counts[:, 1] != 0
            if joined == self.finer or 2 * np.count_nonzero(filled) <= self.count:
                break
            counts, joined = counts[..., ::2] + counts[..., 1::2], joined + 1
        cells = filled[0].nonzero()[0], filled[1].nonzero()[0][::-1]
        shift, first = self.shift + joined, self.first >> joined
        low, high = (grid.middles(cell + first, shift) for cell in cells)
        sums = [half.take(cell, axis=1) for half, cell in zip(counts, cells, strict=True)]
        return Tally(np.append(low, 1 - high), np.hstack(sums, dtype=np.float64), None, shift)
