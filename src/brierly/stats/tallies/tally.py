"""The tally: for each distinct probability, how much had the event and how much did not.

It is exact, merges by addition, and is all that AUC, binning, the isotonic decomposition and the
calibration fit need.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.blocks import dot, is_long_and_sorted, map_blocks, map_large, sort_in_place
from brierly.stats.sample import Sample

EVENTS, OTHERS, EVENT_SQUARES, OTHER_SQUARES, CASES = range(5)


@dataclass(frozen=True)
class Tally:
    """`prob` rises strictly. `sums` has the rows EVENTS and OTHERS, which are summed weights.

    With importance weights three more rows follow: the squared weights of events and of others,
    and the number of cases. Ten million distinct forecasts are summed in single bytes.
    `shift` is above 0 where `prob` holds the cells of a grid; see `stats.grid`.
    """

    prob: Floats
    sums: Array
    shift: int = 0

    @classmethod
    def of_each(cls, sample: Sample) -> list["Tally"]:
        """One for each category, or one for the event."""
        if sample.scoring.categories is None:
            return [cls.of(sample)]
        labels = range(sample.scoring.outcomes)
        return map_large(lambda label: cls.of(sample.event(label)), labels, len(sample))

    @classmethod
    def of(cls, sample: Sample) -> "Tally":
        mass = sample.mass
        if mass is None:
            return cls.of_rows(sample.prob, sample.outcome)
        order, prob = (
            (None, sample.prob + 0.0) if is_long_and_sorted(sample.prob) else in_order(sample.prob)
        )
        sums = np.empty((2 if sample.weight is None else 5, len(mass)))

        def fill(cells: slice) -> None:
            rows, out = cells if order is None else order[cells], sums[:, cells]
            own = mass[rows]
            np.multiply(own, sample.outcome[rows], out=out[EVENTS])
            np.subtract(own, out[EVENTS], out=out[OTHERS])
            if sample.weight is not None:
                np.multiply(
                    out[:2], own if sample.count is None else sample.weight[rows], out=out[2:4]
                )
                out[CASES] = 1 if sample.count is None else sample.count[rows]

        map_blocks(fill, len(mass))
        if not mass.all():
            counted = np.flatnonzero(sums[EVENTS] + sums[OTHERS])
            prob, sums = prob.take(counted), sums.take(counted, axis=1)
        return cls._of_sorted(prob, sums)

    @classmethod
    def of_rows(cls, prob: Floats, outcome: Array) -> "Tally":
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
        sort_in_place(keys.view(np.float64))
        map_blocks(unpack, len(keys))
        return cls._of_sorted(keys.view(np.float64), sums)

    @classmethod
    def merged(cls, tallies: Sequence["Tally"]) -> "Tally":
        prob = np.concatenate([tally.prob for tally in tallies])
        sums = np.concatenate([tally.sums for tally in tallies], axis=1, dtype=np.float64)
        # A stable sort finds the stretches that are in order already and only merges them.
        order = np.argsort(prob, kind="stable")
        return cls._of_sorted(prob[order], sums.take(order, axis=1))

    @classmethod
    def _of_sorted(cls, prob: Floats, sums: Array) -> "Tally":
        starts = np.ones(len(prob), bool)
        np.not_equal(prob[1:], prob[:-1], out=starts[1:])
        return cls(prob, sums) if starts.all() else cls(prob, sums).pooled(starts.nonzero()[0])

    def __len__(self) -> int:
        return len(self.prob)

    @property
    def weighted(self) -> bool:
        return len(self.sums) > 2

    @cached_property
    def totals(self) -> Floats:
        """All five rows of sums over every probability, weighted or not."""
        totals = self.sums.sum(axis=1, dtype=np.float64)
        return totals if self.weighted else np.array([*totals, *totals, totals.sum()])

    @property
    def rates(self) -> Floats:
        return np.asarray(self.sums[EVENTS] / (self.sums[EVENTS] + self.sums[OTHERS]))

    def as_sample(self) -> Sample:
        """Count rows with the same cases, which must have no importance weights."""
        row, place = self.sums.nonzero()
        count = self.sums[row, place].astype(np.float64)
        return Sample(self.prob[place], (row == EVENTS).view(np.int8), count=count)

    def pooled(self, starts: Ints) -> "Tally":
        """Neighbours added up, from each of `starts` to the next, under their first probability."""
        sums = np.empty((len(self.sums), len(starts)))
        prob = np.empty(len(starts))

        def add_up(cells: slice) -> None:
            first, beyond = np.searchsorted(starts, [cells.start, cells.stop])
            if first < beyond:
                mine = starts[first:beyond]
                end = starts[beyond] if beyond < len(starts) else len(self)
                part = self.sums[:, mine[0] : end]
                sums[:, first:beyond] = _segment_sums(part, mine - mine[0])
                prob[first:beyond] = self.prob[mine]

        map_blocks(add_up, len(self))
        return Tally(prob, sums)

    @cached_property
    def runs(self) -> "Tally":
        """Neighbours with one and the same outcome pooled: AUC and the isotonic fit are unchanged,
        and have a fraction of the work left."""
        if len(self) < 2048:
            return Tally(self.prob, self.sums.astype(np.float64))
        no_events, no_others = self.sums[:2] == 0
        joins = np.zeros(len(self), bool)
        joins[1:] = (no_events[1:] & no_events[:-1]) | (no_others[1:] & no_others[:-1])
        return self.pooled(np.flatnonzero(~joins))

    @cached_property
    def area(self) -> float | None:
        """The AUC: how often an event outranked a non-event, with ties as a half."""

        def of_block(cells: slice) -> tuple[float, float, float]:
            events, others = self.sums[:2, cells].astype(np.float64, copy=False)
            below = others.cumsum()
            return events.sum(), below[-1], dot(events, below) - dot(events, others) / 2

        events, others, pairs = np.array(map_blocks(of_block, len(self))).T
        if not (events.any() and others.any()):
            return None
        outranked = pairs.sum() + dot(events, others.cumsum() - others)
        return min(float(outranked / events.sum() / others.sum()), 1.0)

    def share_below(self, row: int) -> Floats:
        """For each run, the share of one class with a lower probability, plus half the ties."""
        weight = self.runs.sums[row]
        share: Floats = weight.cumsum()
        share *= 2
        share -= weight
        share /= 2 * self.totals[row]
        return share


def _segment_sums(values: Array, starts: Ints) -> Array:
    """`reduceat` costs more for each segment than for each value, so short ones go other ways."""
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


def in_order(prob: Floats) -> tuple[Ints, Floats]:
    """The order that sorts probabilities, faster than `argsort`, and them in that order.

    Each row's number replaces the last bits of its probability. One plain sort then leaves only
    near-equal neighbours out of order, which a stable sort mends in about one pass.
    """
    row_bits = len(prob).bit_length()
    order, ordered, alike = (
        np.empty(len(prob), np.int64),
        np.empty(len(prob)),
        np.zeros(len(prob) + 1, bool),
    )

    def pack(rows: slice) -> None:
        keys = np.left_shift(prob[rows].view(np.int64), 1, out=order[rows])
        keys &= -1 << row_bits
        keys |= np.arange(rows.start, rows.stop)

    def unpack(rows: slice) -> None:
        order[rows] &= (1 << row_bits) - 1
        np.add(prob.take(order[rows]), 0.0, out=ordered[rows])

    map_blocks(pack, len(prob))
    sort_in_place(order.view(np.float64))
    np.less(order[1:] ^ order[:-1], 1 << row_bits, out=alike[1:-1])
    map_blocks(unpack, len(prob))
    if (ordered[1:] < ordered[:-1]).any():
        near = np.flatnonzero(alike[1:] | alike[:-1])
        mended = near[np.argsort(ordered[near], kind="stable")]
        order[near], ordered[near] = order[mended], ordered[mended]
    return order, ordered
