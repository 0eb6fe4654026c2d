"""Scores over trailing windows of every group, from running totals: no window is added up twice."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks
from brierly.stats.drift.units import places
from brierly.stats.inference.estimate import Estimates, chosen
from brierly.stats.inference.intervals import Spread, about, pseudo_weights
from brierly.stats.inference.means import Skill
from brierly.stats.inference.moments import power_sums
from brierly.stats.inference.partition import block_count, time_kind
from brierly.stats.inference.units import CLUSTERS, Between, Units
from brierly.stats.sample import Scored
from brierly.stats.segments import Segments, numbered_within, renumbered

# Time shares of one question add up to 1 only nearly.
_SLACK = 1e-6
# Differences of running totals lose more digits than plain sums do.
_ROUNDING = 1e-10
# The powers of a loss and of the baseline's in each product of degree 0 to 3.
_A, _B = np.array([(degree - b, b) for degree in range(4) for b in range(degree + 1)]).T


@frozen(slots=True)
class Rolled:
    """For each window. `rates` has the share of each outcome."""

    cases: Floats
    rates: Floats
    score: Estimates
    baseline: Floats
    skill: Estimates


@frozen(slots=True)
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


@frozen
class Windows:
    """Rows with a baseline, in order of `time` within each group. A window is given by the rows at
    which it starts and stops, within one group. With `dates`, time is allowed for.
    """

    rows: Scored
    time: Floats
    dates: Floats | None = None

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

        _ = self.dates is None or (self._periods, self._running)  # Once, and not in each thread.

        def of_block(some: slice) -> Rolled:
            earlier = totals.take(first[some], axis=1) * is_inner[some]
            blocks = None if self.dates is None else self._blocks(start[some], stop[some])
            return self._scored(totals.take(beyond[some], axis=1) - earlier, blocks, level)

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
        return _stretches(self.time, self.rows.segments)

    @cached_property
    def _periods(self) -> Segments:
        assert self.dates is not None
        return _stretches(self.dates, self.rows.segments)

    @cached_property
    def _running(self) -> Floats:
        """From the start of each row's group up to and with it: the weight, the weighed loss and
        baseline's loss, and the rows that stand for several cases."""
        rows = self.rows
        terms = np.zeros((4, len(rows)))
        for at, values in enumerate((np.array(1.0), *self._losses)):
            terms[at] = rows.weighed(values)
        terms[3] = 0 if rows.count is None else rows.count > 1
        for first, beyond in pairwise(rows.segments.edges.tolist()):
            np.cumsum(terms[:, first:beyond], axis=1, out=terms[:, first:beyond])
        return terms

    def _blocks(self, start: Ints, stop: Ints) -> tuple[Units, Floats]:
        """The blocks of time that `score` would cut each window into, with the weight of each and
        its sums of the loss and the baseline's."""
        edges, groups = self._periods.edges, self.rows.segments
        first = edges.searchsorted(start, "right") - 1
        periods = edges.searchsorted(stop) - first
        blocks = Segments.of_sizes(block_count(periods))
        done = np.arange(1, blocks.length + 1) - blocks.spread(blocks.starts)
        last = blocks.spread(first) - (
            -done * blocks.spread(periods) // blocks.spread(blocks.sizes)
        )
        ends = self._running.take(np.minimum(edges.take(last), blocks.spread(stop)) - 1, axis=1)
        before = self._running[:, start - 1] * ~np.isin(start, groups.starts)
        sums = np.diff(ends[:3], prepend=0)
        sums[:, blocks.starts] = ends[:3, blocks.starts] - before[:3]
        are_rows = (blocks.sizes == stop - start) & (ends[3, blocks.lasts] == before[3])
        return Units.weighing(blocks, chosen(are_rows, None, time_kind(periods)), sums[0]), sums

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
    def _scored(self, lines: Floats, blocks: tuple[Units, Floats] | None, level: float) -> Rolled:
        rows, windows = self.rows, lines.shape[1]
        weighings = 1 if rows.weight is None else 3
        sizes = [1, 10 * weighings, rows.outcomes * min(weighings, 2), 10 * (rows.outcomes > 1), 20]
        (cases,), plain, by_outcome, even, pooled, repeats = np.split(lines, np.cumsum(sizes))
        joint = np.zeros((4, 4, 4, windows))
        joint[:3, _A, _B] = plain.reshape(-1, 10, windows)
        joint[3, _A, _B] = even if len(even) else 0
        joint[0, 1, 0], joint[0, 0, 1] = np.maximum(joint[0, [1, 0], [0, 1]], 0)
        by_outcome = by_outcome.reshape(-1, rows.outcomes, windows)[[0, -1]]
        weight, skill = joint[0, 0, 0], Skill(joint, by_outcome)

        def between(ratio: Floats) -> list[Between]:
            mean, found = (joint[0, 1, 0] - ratio * joint[0, 0, 1]) / weight, []
            if blocks is not None:
                units, (mass, loss, rival) = blocks
                ratios, means = units.segments.spread(np.array([ratio, mean]))
                found.append(Between.of(units, loss - ratios * rival - means * mass))
            return [*found, of_clusters(ratio, mean)] if len(repeats) else found

        def of_clusters(ratio: Floats, mean: Floats) -> Between:
            """Clusters of unequal size count as so many equal ones as they are worth."""
            own = np.zeros((2, 4, 4, windows))
            own[:, _A, _B] = pooled.reshape(2, 10, windows)
            squared, cubed = power_sums(own, ratio)
            count = np.maximum(np.floor(weight**2 / squared[0] + _SLACK), 1).astype(np.intp)
            units = Units(Segments.of_sizes(count), chosen(repeats[0] > 0.5, CLUSTERS, None))
            squares, ones = np.maximum(about(mean, *squared)[1], 0), np.ones(windows)
            return Between(units, squares, about(mean, *cubed)[2], ones, ones, units.df)

        light = pseudo_weights(by_outcome, cases)
        spread = Spread.of(power_sums(joint), cases, between(np.zeros(windows)), _ROUNDING, light)
        return Rolled(
            cases,
            np.maximum(by_outcome[0], 0) / weight,
            spread.estimates(level, 0.0, rows.worst[rows.main]),
            skill.baseline,
            skill.estimates(cases, level, between(skill.ratio), _ROUNDING),
        )


def _stretches(values: Floats, groups: Segments) -> Segments:
    is_new = np.append(True, values[1:] != values[:-1])
    groups.mark_starts(is_new)
    return Segments(np.append(is_new.nonzero()[0], len(is_new)))


def _products(x: Floats, y: Floats | None) -> Floats:
    """In the order of `_A` and `_B`."""
    assert y is not None
    xx, xy, yy = x * x, x * y, y * y
    return np.array([np.ones(x.shape), x, y, xx, xy, yy, xx * x, xx * y, yy * x, yy * y])
