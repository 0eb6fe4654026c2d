"""The tally: for each distinct probability, how much had the event and how much did not.

It is exact, merges by addition, and is all that AUC, binning, the isotonic decomposition and the
calibration fit need.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import map_blocks, map_large
from brierly.stats.ordering import by_value
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments, widened

EVENTS, OTHERS, EVENT_SQUARES, OTHER_SQUARES, CASES = range(5)
# Below this many cells, finding the runs takes longer than it saves.
_FEW_CELLS = 2048


@frozen
class Tally:
    """`prob` rises strictly within each group. `sums` has the rows EVENTS and OTHERS, which are
    summed weights.

    With importance weights three more rows follow: the squared weights of events and of others,
    and the number of cases. Ten million distinct forecasts are summed in single bytes.
    `shift` is above 0 for a group whose `prob` holds the cells of a grid; see `grid`.
    """

    prob: Floats
    sums: Array
    groups: Segments | None = None
    shift: Ints | int = 0

    @classmethod
    def of_each(cls, sample: Sample) -> list["Tally"]:
        """One for each category, or one for the event."""
        labels = range(sample.scoring.categories or 1)
        return map_large(lambda at: cls.of(sample.event(labels[at : at + 1])), labels, len(sample))

    @classmethod
    def of(cls, sample: Sample) -> "Tally":
        mass, segments = sample.mass, sample.segments
        if mass is None:
            return cls._of_rows(sample.prob, sample.outcome, segments)
        order, prob = by_value(sample.prob, segments)
        sums = np.empty((2 if sample.weight is None else 5, len(mass)))

        def fill(cells: slice) -> None:
            rows, out = order[cells], sums[:, cells]
            own = mass[rows]
            np.multiply(own, sample.outcome[rows], out=out[EVENTS])
            np.subtract(own, out[EVENTS], out=out[OTHERS])
            if sample.weight is not None:
                weight = own if sample.count is None else sample.weight[rows]
                np.multiply(out[:2], weight, out=out[2:4])
                out[CASES] = 1 if sample.count is None else sample.count[rows]

        map_blocks(fill, len(mass))
        found = cls(prob, sums, segments)
        if not mass.all():
            found = found.taking(np.flatnonzero(sums[EVENTS] + sums[OTHERS]))
        return found.without_repeats()

    @classmethod
    def _of_rows(cls, prob: Floats, outcome: Array, segments: Segments) -> "Tally":
        """One case a row. Sorting the probability's bits with the outcome as the last bit is
        several times faster than sorting one array by the other. The keys are still finite floats,
        which sort faster than integers."""
        keys = np.empty(len(prob), np.uint64)
        sums = np.empty((2, len(prob)), np.uint8)

        def pack(rows: slice) -> None:
            # The shift drops the sign, so -0.0 becomes 0.0.
            np.left_shift(prob[rows].view(np.uint64), 1, out=keys[rows])
            keys[rows] |= outcome[rows].astype(np.uint8, copy=False)

        def unpack(rows: slice) -> None:
            np.bitwise_and(keys[rows].astype(np.uint8), 1, out=sums[EVENTS, rows])
            np.subtract(1, sums[EVENTS, rows], out=sums[OTHERS, rows])
            keys[rows] >>= 1

        map_blocks(pack, len(keys))
        segments.sort(keys.view(np.float64))
        map_blocks(unpack, len(keys))
        return cls(keys.view(np.float64), sums, segments).without_repeats()

    @classmethod
    def stacked(cls, tallies: Sequence["Tally"]) -> "Tally":
        """The groups of all, one tally after the other."""
        if len(tallies) == 1:
            return tallies[0]
        return cls(
            np.concatenate([one.prob for one in tallies]),
            np.concatenate([one.sums for one in tallies], axis=1),
            Segments.joined([one.segments for one in tallies]),
            np.concatenate([one.shifts for one in tallies]),
        )

    def __add__(self, other: "Tally") -> "Tally":
        """Of tallies with the same groups, on the same grids."""
        prob = np.concatenate([self.prob, other.prob])
        sums = np.concatenate([self.sums, other.sums], axis=1, dtype=np.float64)
        keys = np.concatenate([one.segments.keyed(one.prob) for one in (self, other)])
        # A stable sort finds the stretches that are in order already and only merges them.
        order = np.argsort(keys, kind="stable")
        segments = Segments(self.segments.edges + other.segments.edges)
        return Tally(prob[order], sums.take(order, axis=1), segments, self.shift).without_repeats()

    def __len__(self) -> int:
        return len(self.prob)

    @cached_property
    def segments(self) -> Segments:
        return Segments.whole(len(self)) if self.groups is None else self.groups

    @property
    def shifts(self) -> Ints:
        return np.broadcast_to(self.shift, len(self.segments))

    @property
    def weighted(self) -> bool:
        return len(self.sums) > 2

    @cached_property
    def totals(self) -> Floats:
        """All five rows of sums for each group, weighted or not."""
        totals = self.segments.sum(self.sums)
        return totals if self.weighted else np.array([*totals, *totals, totals[0] + totals[1]])

    @property
    def rates(self) -> Floats:
        return np.asarray(self.sums[EVENTS] / (self.sums[EVENTS] + self.sums[OTHERS]))

    def cuts(self, prob: Floats, groups: Segments) -> Ints:
        """The first cell at or above each of these probabilities, in its own group."""
        return self.segments.search(self.prob, prob, groups)

    def taking(self, cells: Ints) -> "Tally":
        sums = self.sums.take(cells, axis=1)
        return Tally(self.prob.take(cells), sums, self.segments.keeping(cells), self.shift)

    def select(self, groups: Ints) -> "Tally":
        cells, segments = self.segments.select(groups)
        return Tally(self.prob[cells], self.sums.take(cells, axis=1), segments, self.shifts[groups])

    def widened(self, places: Ints, count: int) -> "Tally":
        """With its groups at these `places` among `count`."""
        ordered = self if (places[1:] > places[:-1]).all() else self.select(np.argsort(places))
        segments = Segments.of_sizes(widened(self.segments.sizes, places, count))
        return replace(ordered, groups=segments, shift=widened(self.shifts, places, count))

    def group(self, at: int) -> "Tally":
        if len(self.segments) == 1:
            return self
        cells = self.segments[at]
        return Tally(self.prob[cells], self.sums[:, cells], None, int(self.shifts[at]))

    def as_sample(self) -> Sample:
        """The cases as count rows. They must have no importance weights."""
        place, row = self.sums.T.nonzero()
        count, groups = self.sums[row, place].astype(np.float64), self.segments.keeping(place)
        return Sample(self.prob[place], (row == EVENTS).view(np.int8), count=count, groups=groups)

    def without_repeats(self) -> "Tally":
        starts = self.segments.run_starts(self.prob)
        return self if starts.all() else self.pooled(starts.nonzero()[0])

    def pooled(self, starts: Ints) -> "Tally":
        """Neighbours added up, from each of `starts` to the next, under their first probability.
        Each group's first cell must be among them."""
        sums = np.empty((len(self.sums), len(starts)))
        prob = np.empty(len(starts))

        def add_up(cells: slice) -> None:
            first, beyond = np.searchsorted(starts, [cells.start, cells.stop])
            if first < beyond:
                mine = starts[first:beyond]
                end = starts[beyond] if beyond < len(starts) else len(self)
                part = self.sums[:, mine[0] : end]
                sums[:, first:beyond] = _stretch_sums(part, mine - mine[0])
                prob[first:beyond] = self.prob[mine]

        map_blocks(add_up, len(self))
        return Tally(prob, sums, self.segments.keeping(starts), self.shift)

    @cached_property
    def runs(self) -> "Tally":
        """Neighbours with one and the same outcome pooled: the AUC is unchanged, and has a fraction
        of the work left."""
        no_events, no_others = self.sums[:2] == 0
        return self.joined((no_events[1:] & no_events[:-1]) | (no_others[1:] & no_others[:-1]))

    def joined(self, to_next: Bools) -> "Tally":
        """With these cells pooled with the next of their group, unless all cells are few."""
        if len(self) < _FEW_CELLS:
            return Tally(self.prob, self.sums.astype(np.float64), self.segments, self.shift)
        starts = np.append(True, ~to_next)
        self.segments.mark_starts(starts)
        return self.pooled(starts.nonzero()[0])

    @cached_property
    def area(self) -> Floats:
        """Each group's AUC: how often an event outranked a non-event, with ties as a half.
        NaN without both."""

        def of_block(cells: slice) -> tuple[slice, Floats, Floats, Floats]:
            which, parts = self.segments.within(cells)
            events, others = self.sums[:2, cells].astype(np.float64, copy=False)
            pairs = parts.dots(events, parts.running(others)) - parts.dots(events, others) / 2
            return which, parts.sum(events), parts.sum(others), pairs

        all_events, all_others, outranked = np.zeros((3, len(self.segments)))
        for which, events, others, pairs in map_blocks(of_block, len(self)):
            outranked[which] += pairs + events * all_others[which]
            all_events[which] += events
            all_others[which] += others
        with np.errstate(invalid="ignore"):
            return np.minimum(np.maximum(outranked / all_events / all_others, 0), 1)

    def share_below(self, row: int) -> Floats:
        """For each run, the share of one class with a lower probability, plus half the ties."""
        weight, segments = self.runs.sums[row], self.runs.segments
        share = segments.running(weight)
        share *= 2
        share -= weight
        share /= segments.spread(2 * np.where(self.totals[row] > 0, self.totals[row], 1))
        return share


def squared_errors(sums: Array, chance: Floats) -> Floats:
    """For each cell, the sum of the squares of weight x (outcome - chance)."""
    events, others = sums[2:4] if len(sums) > 2 else sums
    return np.asarray(events * (1 - chance) ** 2 + others * chance**2)


def _stretch_sums(values: Array, starts: Ints) -> Array:
    """`reduceat` costs more for each stretch than for each value, so short ones go other ways."""
    length = values.shape[1]
    if values.dtype == np.uint8 and len(starts) * 16 >= length:
        # Single cases: differences of a running count are exact.
        edges = np.append(starts, length)
        running = np.zeros(length + 1, np.int32)
        np.cumsum(values[EVENTS], out=running[1:])
        events = np.diff(running[edges])
        return np.stack([events, np.diff(edges) - events])
    if len(starts) < max(length / 3, 500):
        return np.add.reduceat(values, starts, axis=1, dtype=np.float64)
    follows = np.ones(length, bool)
    follows[starts] = False
    rest = follows.nonzero()[0]
    segment, sums = rest - np.arange(1, len(rest) + 1), values.take(starts, axis=1)
    for total, row in zip(sums, values, strict=True):
        np.add.at(total, segment, row.take(rest))
    return sums
