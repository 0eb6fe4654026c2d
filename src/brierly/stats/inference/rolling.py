"""Scores over trailing windows of every group, from running totals: no window is added up twice."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks
from brierly.stats.drift.units import places
from brierly.stats.inference.estimate import Estimates, chosen
from brierly.stats.inference.intervals import Spread, about
from brierly.stats.inference.means import Skill, rare_cases
from brierly.stats.inference.moments import power_sums
from brierly.stats.inference.units import CLUSTERS, Between, Units
from brierly.stats.sample import Scored
from brierly.stats.segments import Segments, numbered_within, renumbered

# Time shares of one question add up to 1 only nearly.
_SLACK = 1e-6
# Differences of running totals lose more digits than plain sums do.
_ROUNDING = 1e-10
# The powers of a loss and of the baseline's in each product of degree 0 to 3.
_A, _B = np.array([(degree - b, b) for degree in range(4) for b in range(degree + 1)]).T


@dataclass(frozen=True, slots=True)
class Rolled:
    """For each window. `rates` has the share of each outcome."""

    cases: Floats
    rates: Floats
    score: Estimates
    baseline: Floats
    skill: Estimates


@dataclass(frozen=True, slots=True)
class _Pieces:
    """The rows of a cluster that share a time are one piece. For each row: its piece's mean losses
    and `weight`, its `share` of the piece, and whether it `repeats` a cluster.

    Later rows may not change an earlier window, so a cluster's pieces are not merged. They are
    taken to move as one: 1 + 3 + 5 + … is the square of their number.
    """

    loss: Floats
    rival: Floats
    weight: Floats
    share: Floats
    repeats: Bools


@dataclass(frozen=True)
class Windows:
    """Rows with a baseline, in order of `time` within each group. A window is given by the rows at
    which it starts and stops, within one group."""

    rows: Scored
    time: Floats

    def last(self, count: int, stop: Ints) -> Ints:
        """The starts of the shortest windows with `count` cases. Rows of one time stay together."""
        groups, counted = (
            self.rows.segments,
            self._pieces.share if self._pieces else self.rows.count,
        )
        start = stop - min(count, len(self.rows))
        if counted is not None:
            totals = np.append(0, counted.cumsum())
            start = totals.searchsorted(totals[stop] - count + _SLACK) - 1
        start = np.maximum(start, groups.starts[groups.edges.searchsorted(stop) - 1])
        return self._times.starts[self._times.edges.searchsorted(start, "right") - 1]

    def scores(self, start: Ints, stop: Ints, level: float) -> Rolled:
        cuts = np.unique(np.concatenate([start, stop]))
        totals, first, beyond = (
            self._totals(cuts),
            cuts.searchsorted(start),
            cuts.searchsorted(stop),
        )
        is_inner = ~np.isin(start, self.rows.segments.starts)

        def of_block(some: slice) -> Rolled:
            earlier = totals.take(first[some], axis=1) * is_inner[some]
            return self._scored(totals.take(beyond[some], axis=1) - earlier, level)

        parts = map_blocks(of_block, len(start), width=8)
        cases, rates, baseline = (
            np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in ("cases", "rates", "baseline")
        )
        score, skill = (
            Estimates.joined([getattr(p, x) for p in parts]) for x in ("score", "skill")
        )
        return Rolled(cases, rates, score, baseline, skill)

    @cached_property
    def _times(self) -> Segments:
        """The stretches of rows that share a group and a time."""
        is_new = np.append(True, self.time[1:] != self.time[:-1])
        self.rows.segments.mark_starts(is_new)
        return Segments(np.append(is_new.nonzero()[0], len(is_new)))

    @cached_property
    def _losses(self) -> tuple[Floats, Floats]:
        rival = self.rows.baseline_loss()
        assert rival is not None
        return self.rows.loss(self.rows.main), rival

    @cached_property
    def _pieces(self) -> _Pieces | None:
        rows = self.rows
        if rows.cluster is None:
            return None
        cluster, _ = numbered_within(*renumbered(rows.cluster), rows.segments)
        repeats = places(cluster) > 0
        if rows.count is None and not repeats.any():
            return None
        keys, piece = np.unique(
            cluster * np.int64(len(self._times)) + self._times.ids, return_inverse=True
        )
        mass = rows.weighed(np.ones(len(rows)))
        size = np.bincount(piece, mass).astype(np.float64, copy=False)
        loss, rival = ((np.bincount(piece, mass * values) / size)[piece] for values in self._losses)
        weight = (size * (2 * places(keys // len(self._times)) + 1))[piece]
        repeats |= False if rows.count is None else rows.count > 1
        return _Pieces(loss, rival, weight, mass / size[piece], repeats)

    def _totals(self, cuts: Ints) -> Floats:
        """Before each cut, the sums of `_terms` from the start of their group.

        They are added strictly in order, so that later rows change no digit of an earlier window.
        """
        groups, carried = self.rows.segments, np.zeros(len(self._terms(slice(1))))
        found, size = np.zeros((len(carried), len(cuts))), max(4 * BLOCK // len(carried), 256)
        for start in range(0, groups.length, size):
            block = slice(start, min(start + size, groups.length))
            (which, parts), terms = groups.within(block), self._terms(block)
            terms[:, 0] += carried * (groups.starts[which.start] < start)
            for first, beyond in pairwise(parts.edges.tolist()):
                np.cumsum(terms[:, first:beyond], axis=1, out=terms[:, first:beyond])
            own = slice(*cuts.searchsorted([block.start, block.stop], "right"))
            found[:, own], carried = terms.take(cuts[own] - 1 - start, axis=1), terms[:, -1]
        return found

    def _terms(self, block: slice) -> Floats:
        """For each row, the lines that `_scored` takes apart."""
        rows, pieces = self.rows, self._pieces
        count = np.ones(len(self.time[block])) if rows.count is None else rows.count[block]
        weight = None if rows.weight is None else rows.weight[block]
        weighings = np.array([count] if weight is None else [count * weight**j for j in (1, 2, 3)])
        found = [
            count,
            weighings[:, None] * _products(*(x[block] for x in self._losses)),
            weighings[:2, None] * (rows.outcome[block] == np.arange(rows.outcomes)[:, None]),
        ]
        if rows.outcomes > 1:
            possible = _products(rows.possible(rows.main, block), rows.baseline_possible(block))
            found.append(weighings[0] * possible.sum(axis=1))
        if pieces:
            own = np.array([weighings[0] * pieces.weight[block] ** j for j in (1, 2)])
            products = _products(pieces.loss[block], pieces.rival[block])
            found += [own[:, None] * products, pieces.repeats[block]]
        return np.vstack([one.reshape(-1, len(count)) for one in found])

    @np.errstate(all="ignore")
    def _scored(self, lines: Floats, level: float) -> Rolled:
        rows, windows = self.rows, lines.shape[1]
        weighings = 1 if rows.weight is None else 3
        sizes = [1, 10 * weighings, rows.outcomes * min(weighings, 2), 10 * (rows.outcomes > 1), 20]
        (cases,), plain, by_outcome, even, pooled, repeats = np.split(lines, np.cumsum(sizes))
        joint = np.zeros((4, 4, 4, windows))
        joint[:3, _A, _B] = plain.reshape(-1, 10, windows)
        joint[3, _A, _B] = even if len(even) else 0
        joint[0, 1, 0], joint[0, 0, 1] = np.maximum(joint[0, [1, 0], [0, 1]], 0)
        by_outcome = by_outcome.reshape(-1, rows.outcomes, windows)
        weight, skill = joint[0, 0, 0], Skill(joint, rare_cases(by_outcome[0], by_outcome[-1]))

        def between(ratio: Floats) -> Between | None:
            """Clusters of unequal size count as so many equal ones as they are worth."""
            if not len(repeats):
                return None
            own = np.zeros((2, 4, 4, windows))
            own[:, _A, _B] = pooled.reshape(2, 10, windows)
            squared, cubed = power_sums(own, ratio)
            mean = (joint[0, 1, 0] - ratio * joint[0, 0, 1]) / weight
            count = np.maximum(np.floor(weight**2 / squared[0] + _SLACK), 1).astype(np.intp)
            units = Units(Segments.of_sizes(count), chosen(repeats[0] > 0.5, CLUSTERS, None))
            return Between(units, np.maximum(about(mean, *squared)[1], 0), about(mean, *cubed)[2])

        spread = Spread.of(power_sums(joint), cases, between(np.zeros(windows)), _ROUNDING)
        return Rolled(
            cases,
            np.maximum(by_outcome[0], 0) / weight,
            spread.estimates(level, 0.0, rows.worst[rows.main]),
            skill.baseline,
            skill.estimates(cases, level, between(skill.ratio), _ROUNDING),
        )


def _products(x: Floats, y: Floats | None) -> Floats:
    """In the order of `_A` and `_B`."""
    assert y is not None
    xx, xy, yy = x * x, x * y, y * y
    return np.array([np.ones(x.shape), x, y, xx, xy, yy, xx * x, xx * y, yy * x, yy * y])
