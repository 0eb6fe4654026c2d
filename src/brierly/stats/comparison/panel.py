"""Several forecasters on the same events, reduced to sums for every pair."""

from collections.abc import Callable
from functools import cache, partial, reduce
from operator import add

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import BLOCK, dots
from brierly.stats.inference.moments import WEIGHT, weighings
from brierly.stats.products import map_products
from brierly.stats.sample import ALL, Cases, Scored
from brierly.stats.segments import Segments, widened

# A pair that varies less than this, beside the products that it came from, has lost its digits.
_CANCELLED = 1e-6
_STRETCHES = 8
# Beside this many cases, the two pseudo-cases make a fifty-thousandth of an interval's variance.
_MANY_CASES = 100_000
# With fewer differences than this in a group, multiplying matrices costs more than it saves.
_FEW_DIFFERENCES = 10_000


@frozen(slots=True)
class Side:
    """One forecaster's rows, in the order of the events.

    In a time average each of `events` has several rows, whose counts add up to 1.
    """

    rows: Scored
    events: Segments | None = None

    def per_event(self, value: Callable[[slice], Floats], events: slice = ALL) -> Floats:
        """A value of some rows, with one entry an event along its last axis."""
        if self.events is None or self.rows.count is None:
            return value(events)
        first, beyond, _ = events.indices(len(self.events))
        edges = self.events.edges[first : beyond + 1]
        rows = slice(edges[0], edges[-1])
        share = self.rows.count[rows]
        return Segments(edges - edges[0]).sum(np.where(share > 0, value(rows), 0) * share)

    def loss(self, rule: str, events: slice = ALL) -> Floats:
        return self.per_event(partial(self.rows.loss, rule), events)

    def possible(self, rule: str, events: slice = ALL) -> Floats:
        """The loss under every outcome, shape (K, n)."""
        return self.per_event(partial(self.rows.possible, rule), events)


@frozen
class Panel(Cases):
    """The shared events, with their outcomes, weights and dependence, and each one's `sides`."""

    sides: tuple[Side, ...]

    @classmethod
    def of(cls, events: Cases, sides: list[Side]) -> "Panel":
        return cls(**events.shared(), sides=tuple(sides))

    @property
    def worst(self) -> dict[str, float]:
        return self.sides[0].rows.worst

    @property
    def outweighs_pseudo_cases(self) -> bool:
        """Whether these are plain rows in one group, of which very many differ in their outcome."""
        if self.mass is not None or len(self.segments) > 1 or len(self) < 2 * _MANY_CASES:
            return False
        others = int(np.count_nonzero(self.outcome != self.outcome[0]))
        return min(others, len(self) - others) >= _MANY_CASES

    def weighings(self, events: slice) -> Floats:
        """Each event's count times its weight, and with weights, times their square and cube."""
        count, weight = (None if x is None else x[events] for x in (self.count, self.weight))
        return weighings(np.zeros(len(self.outcome[events]), np.int8), 1, count, weight)[0, :-1]

    def add_up(self, work: Callable[[slice, Segments], Floats], step: int = 1) -> Floats:
        """The sum of `work` over blocks of events, by group. Its parts are large, so few are kept
        at once. Work that takes every outcome of only each `step`th event gets longer blocks."""
        outcomes = self.sides[0].rows.outcomes
        size = max(BLOCK // (len(self.sides) * outcomes), min(BLOCK // outcomes, 4096), 64)
        size = min(size * step, max(size, BLOCK // len(self.sides), 64 * step)) // step * step
        blocks = [slice(at, min(at + size, len(self))) for at in range(0, len(self), size)]

        def of_stretch(mine: list[slice]) -> Floats:
            total = None
            for block in mine:
                which, parts = self.segments.within(block)
                sums = work(block, parts)
                total = np.zeros((*sums.shape[:-1], len(self.segments))) if total is None else total
                total[..., which] += sums
            assert total is not None
            return total

        stretches = [blocks[at::_STRETCHES] for at in range(min(_STRETCHES, len(blocks)))]
        return np.asarray(reduce(add, map_products(of_stretch, stretches)))


@frozen(slots=True)
class Differences:
    """One rule's losses. `sums[:, :, pair, group]` is `moments.power_sums` of a's loss less b's,
    for the pairs of `pairs_of`."""

    sums: Floats

    @classmethod
    def of(cls, panel: Panel, rule: str, step: int = 1) -> "Differences":
        """One group of plain rows may have a `step`, as in `Moments.of_many_outcomes`."""
        outcomes = panel.sides[0].rows.outcomes

        def of_block(events: slice, groups: Segments) -> Floats:
            weighed = panel.weighings(events)
            happened = np.stack([side.loss(rule, events) for side in panel.sides])
            sums = np.zeros((4, 4, len(pairs_of(len(panel.sides))[0]), len(groups)))
            sums[:3] = pair_powers(happened, weighed, groups)
            if outcomes > 1:
                some, weight = slice(events.start, events.stop, step), weighed[WEIGHT, None, ::step]
                possible = np.stack([side.possible(rule, some) for side in panel.sides])
                parts = groups if step == 1 else Segments.whole(weight.size)
                sums[3:] = step * pair_powers(possible, weight, parts)
            return sums

        return cls(panel.add_up(of_block, step))

    def __add__(self, other: "Differences") -> "Differences":
        return Differences(self.sums + other.sums)

    def widened(self, places: Ints, count: int) -> "Differences":
        return Differences(widened(self.sums, places, count))


@cache
def pairs_of(count: int) -> tuple[Ints, Ints]:
    """The places of a and of b in every pair, with a before b."""
    a, b = np.nonzero(np.arange(count)[:, None] < np.arange(count))
    return a, b


def pair_powers(values: Floats, weights: Floats, groups: Segments, cubes: bool = True) -> Floats:
    """`[j, k, pair, group]` adds up weights[j] x (values[a] - values[b])^k where both are finite.

    `values` may have a middle axis, which is added up too. Without `cubes`, the third powers are
    not to be used.
    """
    values = values.reshape(len(values), -1, values.shape[-1])
    a, b = pairs_of(len(values))
    if len(a) <= 3 or len(a) * values[0].size < _FEW_DIFFERENCES * len(groups):
        step = max(4 * BLOCK // max(values[0].size, 1), 1)
        parts = (slice(at, at + step) for at in range(0, len(a), step))
        return np.concatenate(
            [_direct(values[a[p]], values[b[p]], weights, groups, cubes) for p in parts], 2
        )
    found = np.zeros((len(weights), 4, len(a), len(groups)))
    for at in groups.sizes.nonzero()[0].tolist():
        own = values[..., groups[at]].reshape(len(values), -1)
        found[..., at] = _by_products(own, np.tile(weights[:, groups[at]], values.shape[1]), cubes)
    return found


def of_pairs(totals: Floats, factors: Floats, units: Segments) -> Floats:
    """The `Powers` of every pair's difference, from each forecaster's totals by unit."""
    return pair_powers(totals, factors, units)[:, 2:].reshape(len(factors), 2, -1)


def _direct(
    ours: Floats, theirs: Floats, weights: Floats, groups: Segments, cubes: bool = True
) -> Floats:
    sums = np.zeros((4, len(weights), *ours.shape[:2], len(groups)))
    weights = weights[:, None, None]
    with np.errstate(invalid="ignore"):
        gaps = ours - theirs
        sums[0], sums[1] = groups.sum(weights), groups.dots(weights, gaps)
    if not np.isfinite(sums[1]).all():
        is_finite = np.isfinite(gaps)
        gaps = np.where(is_finite, gaps, 0)
        sums[0], sums[1] = groups.dots(weights, is_finite * 1.0), groups.dots(weights, gaps)
    squares = gaps * gaps
    sums[2] = groups.dots(weights, squares)
    if cubes:
        sums[3] = groups.dots(weights, np.multiply(squares, gaps, out=squares))
    return np.asarray(sums.sum(axis=3).swapaxes(0, 1))


def _by_products(values: Floats, weights: Floats, cubes: bool) -> Floats:
    """The powers are multiplied out, so that matrix products serve all pairs at once. Unlike `@`,
    `np.dot` lets other threads run."""
    count, finite, (a, b) = len(values), np.isfinite(values), pairs_of(len(values))
    mask = None if finite.all() else finite.astype(np.float64)
    known = values if mask is None else np.where(finite, values, 0)
    centred = known - known[0] if mask is None else (known - known[0]) * mask
    sums, whole = np.empty((len(weights), 4, len(a))), Segments.whole(values.shape[1])
    for weight, out in zip(weights, sums, strict=True):
        # NumPy multiplies a matrix by its own transpose in half the time.
        once = centred if (weight == 1).all() else centred * weight
        twice = once * centred
        own = np.empty((4, count, count))
        if mask is None:
            own[0] = weight.sum()
            own[1:] = np.array([once.sum(1), twice.sum(1), dots(twice, centred)])[:, :, None]
        else:
            own[:] = [np.dot(x, mask.T) for x in (mask * weight, once, twice, twice * centred)]
        squares, cross = own[2, a, b] + own[2, b, a], np.dot(twice, centred.T) if cubes else own[3]
        out[0], out[1] = own[0, a, b], own[1, a, b] - own[1, b, a]
        out[2] = squares - 2 * np.dot(once, centred.T)[a, b]
        out[3] = own[3, a, b] - own[3, b, a] - 3 * (cross[a, b] - cross[b, a])
        for pair in np.flatnonzero(out[2] * out[0] - out[1] ** 2 < _CANCELLED * squares * out[0]):
            ours, theirs = (values[side[pair], None, None] for side in (a, b))
            out[:, pair] = _direct(ours, theirs, weight[None], whole).ravel()
    return sums
