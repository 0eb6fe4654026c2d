"""Sums over trailing windows of one stream, from running totals: no window is added up twice."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import islice

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.drift.steps import Steps, running
from brierly.stats.drift.units import places
from brierly.stats.sample import Sample

# Time shares of one question add up to 1 only nearly.
_SLACK = 1e-6


@dataclass(frozen=True, slots=True)
class Sums:
    """One column a window. Rows follow `_powers` of the loss and the baseline's loss.

    They are weighed by each case's weight (`plain`), its square and its cube, where a cluster
    counts as one case. `even` is as `plain`, if every outcome were equally likely; it is 0 where
    outcomes cannot be listed. `pooled` counts rows that share a cluster with an earlier one.
    `apart` is as `squared`, if no row shared a cluster. `commonest` is the weight of the commonest
    outcome.
    """

    cases: Floats
    pooled: Floats
    commonest: Floats
    plain: Floats
    squared: Floats
    cubed: Floats
    apart: Floats
    even: Floats

    @classmethod
    def joined(cls, parts: list["Sums"]) -> "Sums":
        names = [one.name for one in fields(cls)]
        return cls(*(np.concatenate([getattr(p, name) for p in parts], axis=-1) for name in names))


@dataclass(frozen=True, slots=True)
class Stream:
    """Scored rows in order of `time`. A `numeric` sample has no probabilities."""

    sample: Sample
    time: Floats
    loss: Floats
    rival: Floats
    numeric: bool

    def take(self, rows: Ints) -> "Stream":
        taken = self.time[rows], self.loss[rows], self.rival[rows]
        return Stream(self.sample.take(rows), *taken, self.numeric)


class Windows:
    """A stream's windows, each given by the rows at which it starts and stops."""

    def __init__(self, stream: Stream) -> None:
        self.stream, sample = stream, stream.sample
        self.loss, self.rival, self.heft = stream.loss, stream.rival, sample.weight
        self.counted = sample.count
        self.pooled: Bools | None = None
        if sample.cluster is not None:
            self._pool(sample.cluster)

    def _pool(self, cluster: Ints) -> None:
        """The rows of a cluster that share a time become one piece, with their mean losses."""
        sample, steps = self.stream.sample, Steps.of(self.stream.time)
        earlier = places(cluster) > 0
        several = np.zeros(len(cluster), bool) if sample.count is None else sample.count > 1
        if sample.count is None and not earlier.any():
            return
        step = np.repeat(np.arange(len(steps.time)), steps.rows)
        keys, piece = np.unique(cluster * np.int64(len(steps.time)) + step, return_inverse=True)
        mass = sample.weighed(np.ones(len(cluster)))
        size = np.bincount(piece, mass).astype(np.float64, copy=False)
        self.loss, self.rival = (
            (np.bincount(piece, mass * values) / size)[piece] for values in (self.loss, self.rival)
        )
        # Later rows may not change an earlier window, so a cluster's pieces are not merged. They
        # are taken to move as one: 1 + 3 + 5 + … is the square of their number.
        self.heft = (size * (2 * places(keys // len(steps.time)) + 1))[piece]
        self.counted, self.pooled = mass / size[piece], earlier | several

    def last(self, count: int, stop: Ints) -> Ints:
        """The starts of the shortest windows with `count` cases. Rows of one time stay together."""
        if self.counted is None:
            start = np.maximum(stop - count, 0)
        else:
            totals = running(self.counted)
            start = np.maximum(np.searchsorted(totals, totals[stop] - count + _SLACK) - 1, 0)
        return np.searchsorted(self.stream.time, self.stream.time[start])

    def sums(self, start: Ints, stop: Ints) -> Sums:
        sample, totals = self.stream.sample, np.zeros(len(self.loss) + 1)

        def total(values: Floats | None) -> Floats:
            if values is None:
                return (stop - start).astype(np.float64)
            np.cumsum(values, out=totals[1:])
            return totals[stop] - totals[start]

        def table(weight: Floats | None, terms: Iterator[Floats], most: int = 9) -> Floats:
            weighed = (term if weight is None else term * weight for term in islice(terms, most))
            return np.stack([total(weight), *map(total, weighed)])

        mass = sample.mass
        if self.heft is None:
            plain = squared = cubed = table(mass, _powers(self.loss, self.rival))
        else:
            square = sample.weighed(self.heft)
            plain = table(mass, _powers(self.loss, self.rival), 2)
            squared = table(square, _powers(self.loss, self.rival), 5)
            cubed = table(square * self.heft, _powers(self.loss, self.rival))
        even, commonest = np.zeros_like(cubed), np.zeros(len(stop))
        if not self.stream.numeric and sample.baseline is not None:
            rule = sample.scoring.rules["brier"]
            possible = _powers(rule(sample.prob), rule(sample.baseline))
            even = table(mass, (term.sum(axis=0) for term in possible))
            even[0] *= sample.scoring.outcomes
            for outcome in range(sample.scoring.outcomes):
                happened = sample.weighed((sample.outcome == outcome).astype(np.float64))
                np.maximum(commonest, total(happened), out=commonest)
        pooled, apart = np.zeros(len(stop)), squared[:6]
        if self.pooled is not None:
            pooled = total(self.pooled.astype(np.float64))
            own = mass if sample.weight is None else sample.weighed(sample.weight)
            apart = table(own, _powers(self.stream.loss, self.stream.rival), 5)
        cases = total(sample.count)
        return Sums(cases, pooled, commonest, plain[:3], squared[:6], cubed, apart, even)


def _powers(x: Floats, y: Floats) -> Iterator[Floats]:
    """The products of degree 1 to 3. In `Sums`, that of degree 0 comes before them."""
    yield from (x, y)
    xx, yy = x * x, y * y
    yield from (xx, x * y, yy)
    for square, other in ((xx, x), (xx, y), (yy, x), (yy, y)):
        yield square * other
