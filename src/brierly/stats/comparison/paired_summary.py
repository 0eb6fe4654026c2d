"""Several forecasters on the same events, reduced to sums for every pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial, reduce
from operator import add
from typing import TypeVar

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.blocks import BLOCK, dots, map_large
from brierly.stats.inference.moments import WEIGHT, weighings
from brierly.stats.products import map_products
from brierly.stats.sample import Sample, Scoring
from brierly.stats.tallies.tally import Tally

T = TypeVar("T")
CRPS = "crps"
# A pair that varies less than this, beside the products that it came from, has lost its digits.
_CANCELLED = 1e-6
_STRETCHES = 8


@dataclass(frozen=True, slots=True)
class Side:
    """One forecaster's rows, in the order of the events.

    In a time average an event has several rows, from one of `starts` up to the next, whose counts
    add up to 1. For a numeric forecast, `crps` holds the losses and `sample` has no forecasts.
    """

    sample: Sample
    starts: Ints | None = None
    crps: Floats | None = None

    def per_event(
        self, value: Callable[[Floats, Ints], Array], events: slice = slice(None)
    ) -> Floats:
        """A value of probabilities and outcomes, with one entry an event along its last axis."""
        prob, outcome, share = self.sample.prob, self.sample.outcome, self.sample.count
        if self.starts is None or share is None:
            return value(prob[events], outcome[events])
        starts = self.starts[:-1][events]
        rows = slice(starts[0], self.starts[1:][events][-1])
        shares = value(prob[rows], outcome[rows]) * share[rows]
        return np.add.reduceat(shares, starts - starts[0], axis=-1)

    def loss(self, rule: str, events: slice = slice(None)) -> Floats:
        if self.crps is not None:
            return self.crps[events]
        return self.per_event(self.sample.scoring.rules[rule], events)

    def possible(self, rule: str, events: slice = slice(None)) -> Floats:
        """The loss under every outcome, shape (K, n)."""
        return self.per_event(lambda prob, _: self.sample.scoring.rules[rule](prob), events)


@dataclass(frozen=True, slots=True)
class Panel(Sample):
    """The shared events, with their outcomes, weights and dependence, and each one's `sides`."""

    sides: tuple[Side, ...] = ()

    @classmethod
    def of(cls, events: Sample, sides: Sequence[Side]) -> "Panel":
        held = {one.name: getattr(events, one.name) for one in fields(Sample)}
        return cls(**held, sides=tuple(sides))

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(self.scoring.rules) if self.sides[0].crps is None else (CRPS,)

    def weighings(self, events: slice) -> Floats:
        """Each event's count times its weight, and with weights, times their square and cube.
        The last line is what it adds under each outcome that could have happened."""
        count, weight = (None if x is None else x[events] for x in (self.count, self.weight))
        table: Floats = weighings(np.zeros(len(self.outcome[events]), np.int8), 1, count, weight)[0]
        table[-1] = table[WEIGHT]
        return table

    def add_up(self, work: Callable[[slice], T]) -> T:
        """The sum of `work` over blocks of events. Its parts are large, so few are kept at once."""
        size = max(BLOCK // (len(self.sides) * self.scoring.outcomes), 4096)
        blocks = [slice(at, at + size) for at in range(0, len(self), size)]
        stretches = [blocks[at::_STRETCHES] for at in range(min(_STRETCHES, len(blocks)))]
        total: T = reduce(add, map_products(lambda mine: reduce(add, map(work, mine)), stretches))
        return total


@dataclass(frozen=True, slots=True)
class Differences:
    """One rule's losses. `sums[a, b]` is `Moments.power_sums` of a's loss less b's, and `totals`
    is each forecaster's weighed loss, which may be infinite."""

    sums: Floats
    totals: Floats

    @classmethod
    def of(cls, panel: Panel, rule: str, events: slice) -> "Differences":
        weighed, count = panel.weighings(events), len(panel.sides)
        happened = np.stack([side.loss(rule, events) for side in panel.sides])
        sums = np.zeros((count, count, 4, 4))
        sums[:, :, :3] = pair_powers(happened, weighed[:-1])
        if rule != CRPS:
            possible = np.stack([side.possible(rule, events).ravel() for side in panel.sides])
            sums[:, :, 3:] = pair_powers(possible, np.tile(weighed[-1:], panel.scoring.outcomes))
        if not weighed[WEIGHT].all():
            happened[:, weighed[WEIGHT] == 0] = 0
        return cls(sums, np.einsum("fn,n->f", happened, weighed[WEIGHT]))

    def __add__(self, other: "Differences") -> "Differences":
        return Differences(self.sums + other.sums, self.totals + other.totals)

    @property
    def means(self) -> Floats:
        """Each forecaster's mean loss."""
        return np.asarray(self.totals / self.sums[:, :, WEIGHT, 0].max())


@dataclass(frozen=True, slots=True)
class PairedSummary:
    """`rules` has the main one first. `tallies` has each forecaster's, one per category or one in
    all, and none for numeric forecasts."""

    scoring: Scoring
    cases: float
    rules: dict[str, Differences]
    tallies: list[list[Tally]]

    @classmethod
    def of(cls, panel: Panel) -> "PairedSummary":
        samples = [side.sample for side in panel.sides if side.crps is None]
        tallies = map_large(Tally.of_each, samples, len(panel))
        return cls(panel.scoring, panel.cases, differences_of(panel), tallies)

    @property
    def main(self) -> str:
        return next(iter(self.rules))

    @property
    def scores(self) -> Floats:
        return self.rules[self.main].means


def differences_of(panel: Panel) -> dict[str, Differences]:
    return {rule: panel.add_up(partial(Differences.of, panel, rule)) for rule in panel.rules}


def pair_powers(values: Floats, weights: Floats, cubes: bool = True) -> Floats:
    """`[a, b, j, k]` adds up weights[j] x (values[a] - values[b])^k where both are finite.

    The powers are multiplied out, so that matrix products serve all pairs at once. Unlike
    `@`, `np.dot` lets other threads run. Without `cubes`, the third powers are not to be used.
    """
    count, finite = len(values), np.isfinite(values)
    mask = None if finite.all() else finite.astype(np.float64)
    values = values if mask is None else np.where(finite, values, 0)
    centred = values - values[0] if mask is None else (values - values[0]) * mask
    sums = np.empty((count, count, len(weights), 4))
    for weight, out in zip(weights, sums.transpose(2, 3, 0, 1), strict=True):
        # NumPy multiplies a matrix by its own transpose in half the time.
        once = centred if (weight == 1).all() else centred * weight
        twice = once * centred
        own = np.empty((4, count, count))
        if mask is None:
            own[0] = weight.sum()
            own[1:] = np.array([once.sum(1), twice.sum(1), dots(twice, centred)])[:, :, None]
        else:
            own[:] = [np.dot(x, mask.T) for x in (mask * weight, once, twice, twice * centred)]
        squares, lean = own[2] + own[2].T, np.dot(twice, centred.T) if cubes else own[3]
        out[0], out[1] = own[0], own[1] - own[1].T
        out[2] = squares - 2 * np.dot(once, centred.T)
        out[3] = own[3] - own[3].T - 3 * (lean - lean.T)
        varies = out[2] * out[0] - out[1] ** 2
        for a, b in np.argwhere(varies < _CANCELLED * squares * out[0]).tolist():
            if a < b:
                gap = np.where(finite[a] & finite[b], values[a] - values[b], 0)
                out[1:, a, b] = np.array([gap, gap * gap, gap * gap * gap]) @ weight
                out[1:, b, a] = out[1:, a, b] * [-1, 1, -1]
    return sums
