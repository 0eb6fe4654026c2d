"""Scores over trailing windows of every group, from running totals: no window is added up twice."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks, map_threads
from brierly.stats.drift.units import places
from brierly.stats.inference.estimate import Estimates, chosen
from brierly.stats.inference.intervals import Spread, about, pseudo_weights
from brierly.stats.inference.means import Skill
from brierly.stats.inference.moments import power_sums
from brierly.stats.inference.partition import block_count, time_kind
from brierly.stats.inference.units import CLUSTERS, Between, Units
from brierly.stats.ordering import numbered_within, packed, renumbered
from brierly.stats.sample import Scored
from brierly.stats.segments import Segments

# Time shares of one question add up to 1 only nearly.
_SLACK = 1e-6
# Differences of running totals lose more digits than plain sums do.
_ROUNDING = 1e-10
_SPAN = 2048  # Rows of one time whose terms are held at once.
# The powers of a loss and of the baseline's in each product of degree 0 to 3.
_A, _B = np.array([(degree - b, b) for degree in range(4) for b in range(degree + 1)]).T


# Lines with a term for each of some rows, or with one for each outcome of each, to be added up.
_Terms = Callable[[slice], Iterator[Floats]]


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
    """The rows of a cluster that share a time are one piece. For each: its mean losses, its
    `mass` and `weight`, and whether it `repeats` a cluster. `times` has those of each time.

    Later rows may not change an earlier window, so a cluster's pieces are not merged. They are
    taken to move as one: 1 + 3 + 5 + … is the square of their number.
    """

    times: Segments
    loss: Floats
    rival: Floats
    mass: Floats
    weight: Floats
    repeats: Bools

    def terms(self, block: slice) -> Iterator[Floats]:
        for power in (1, 2):
            weight = self.mass[block] * self.weight[block] ** power
            yield from _products(weight, self.loss[block], self.rival[block])
        yield self.repeats[block].astype(np.float64)


@frozen
class Windows:
    """Rows with a baseline, in order of `time` within each group. A window is given by the `times`
    at which it starts and stops, within one group. With `dates`, time is allowed for.
    """

    rows: Scored
    time: Floats
    dates: Floats | None = None

    def last(self, count: int, stop: Ints) -> Ints:
        """The starts of the shortest windows with `count` cases. Rows of one time stay together."""
        totals: Array = self.times.edges if self._pieces is None else self._pieces.times.edges
        if self._pieces is None and self.rows.count is not None:
            totals = np.append(0, self.times.sum(self.rows.count).cumsum())
        start = totals.searchsorted(totals[stop] - float(count) + _SLACK) - 1
        return np.maximum(start, self.groups.starts[self.groups.edges.searchsorted(stop) - 1])

    def scores(self, start: Ints, stop: Ints, level: float) -> Rolled:
        place, count = renumbered(np.append(start, stop))
        cuts, (first, beyond) = np.empty(count, np.intp), place.reshape(2, -1)
        cuts[place] = np.append(start, stop)
        totals = self._totals(self._terms, self.times, cuts)
        if self._pieces:
            totals = np.vstack([totals, self._totals(self._pieces.terms, self._pieces.times, cuts)])
        is_inner = ~np.isin(start, self.groups.starts)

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
    def times(self) -> Segments:
        """The stretches of rows that share a group and a time."""
        return Segments.marked(self.rows.segments.run_starts(self.time))

    @cached_property
    def groups(self) -> Segments:
        """Of the `times`."""
        return self.rows.segments.keeping(self.times.starts)

    @cached_property
    def _periods(self) -> Segments:
        assert self.dates is not None
        return Segments.marked(self.groups.run_starts(self.dates[self.times.starts]))

    @cached_property
    def _running(self) -> Floats:
        """From the start of each time's group up to and with it: the weight, the weighed loss and
        baseline's loss, and the rows that stand for several cases."""
        rows = self.rows
        terms = np.zeros((4, len(self.times)))
        for at, values in enumerate((np.broadcast_to(1.0, len(rows)), *self._losses)):
            terms[at] = self.times.reduce(np.add, rows.weighed(values))
        terms[3] = 0 if rows.count is None else self.times.sum(rows.count > 1)
        for first, beyond in pairwise(self.groups.edges.tolist()):
            np.cumsum(terms[:, first:beyond], axis=1, out=terms[:, first:beyond])
        return terms

    def _blocks(self, start: Ints, stop: Ints) -> tuple[Units, Floats]:
        """The blocks of time that `score` would cut each window into, with the weight of each and
        its sums of the loss and the baseline's."""
        edges, groups, rows = self._periods.edges, self.groups, self.times.edges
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
        are_rows = (blocks.sizes == rows[stop] - rows[start]) & (ends[3, blocks.lasts] == before[3])
        return Units.weighing(blocks, chosen(are_rows, None, time_kind(periods)), sums[0]), sums

    @cached_property
    def _losses(self) -> tuple[Floats, Floats]:
        rival = self.rows.baseline_loss()
        assert rival is not None
        return self.rows.loss(self.rows.main), rival

    @cached_property
    def _pieces(self) -> _Pieces | None:
        rows, times, cluster = self.rows, self.times, self.rows.cluster
        if cluster is None or (rows.count is None and renumbered(cluster)[1] == len(rows)):
            return None
        masses, losses = rows.weighed(np.broadcast_to(1.0, len(rows))), self._losses

        def of_lot(lot: slice) -> list[Array]:
            block = slice(times.edges[lot.start], times.edges[lot.stop])
            own, mass = times.within(block)[1], masses[block]
            piece, pieces = numbered_within(*renumbered(cluster[block]), own)
            size, codes = np.bincount(piece, mass), np.empty(pieces.length, np.intp)
            codes[piece] = cluster[block]
            cases = np.bincount(piece, None if rows.count is None else 1 + (rows.count[block] > 1))
            means = (np.bincount(piece, mass * values[block]) / size for values in losses)
            return [pieces.sizes, codes, size, cases > 1, *means]

        lots = zip(*map_threads(of_lot, _lots(times, BLOCK)), strict=True)
        sizes, codes, mass, is_several, loss, rival = map(np.concatenate, lots)
        by_time = Segments.of_sizes(sizes)
        place = places(packed([Segments(by_time.edges[self.groups.edges]).ids, codes])[0])
        repeats = is_several | (place > 0)
        if rows.count is None and not repeats.any():
            return None
        return _Pieces(by_time, loss, rival, mass, mass * (2 * place + 1), repeats)

    def _totals(self, terms: _Terms, times: Segments, cuts: Ints) -> Floats:
        """Before each cut, the sums of `terms` from the start of their group.

        Each time is added up alone, in spans, and those strictly in order, so that later rows
        change no digit of an earlier window.
        """
        carried = np.zeros(len(list(terms(slice(1)))))
        split = Segments.of_sizes(-(-times.sizes // _SPAN))
        starts = split.spread(times.starts - split.starts * _SPAN) + np.arange(split.length) * _SPAN
        spans, found = (
            Segments(np.append(starts, times.length)),
            np.zeros((len(carried), len(cuts))),
        )
        groups, cuts = Segments(split.edges[self.groups.edges]), split.edges[cuts]
        for lot in _lots(spans, BLOCK // 2):
            (which, parts), edges = groups.within(lot), spans.edges[lot.start : lot.stop + 1]
            sums, firsts = np.empty((len(carried), len(edges) - 1)), edges[:-1] - edges[0]
            for out, line in zip(sums, terms(slice(edges[0], edges[-1])), strict=True):
                if line.shape[-1] > len(out):
                    line = np.add.reduceat(line, firsts, axis=-1)
                out[:] = line if line.ndim == 1 else line.sum(axis=0)
            sums[:, 0] += carried * (groups.starts[which.start] < lot.start)
            for first, beyond in pairwise(parts.edges.tolist()):
                np.cumsum(sums[:, first:beyond], axis=1, out=sums[:, first:beyond])
            own = slice(*cuts.searchsorted([lot.start, lot.stop], "right"))
            found[:, own], carried = sums.take(cuts[own] - 1 - lot.start, axis=1), sums[:, -1]
        return found

    def _terms(self, block: slice) -> Iterator[Floats]:
        """The lines that `_scored` takes apart; those of the pieces follow."""
        rows = self.rows
        count = np.ones(len(self.time[block])) if rows.count is None else rows.count[block]
        weight = None if rows.weight is None else rows.weight[block]
        weighings = [count] if weight is None else [count * weight**j for j in (1, 2, 3)]
        happened = rows.outcome[block] == np.arange(rows.outcomes)[:, None]
        yield count
        for one in weighings:
            yield from _products(one, *(x[block] for x in self._losses))
        yield from (line for one in weighings[:2] for line in one * happened)
        if rows.outcomes > 1:
            possible = rows.possible(rows.main, block), rows.baseline_possible(block)
            yield from _products(np.broadcast_to(weighings[0], happened.shape), *possible)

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


def _lots(segments: Segments, size: int) -> list[slice]:
    """Whole segments, with about this many elements in each lot."""
    firsts = segments.edges.searchsorted(np.arange(0, segments.length, size))
    return [slice(*ends) for ends in pairwise(np.union1d(firsts, len(segments)).tolist())]


def _products(weight: Floats, x: Floats, y: Floats | None) -> Iterator[Floats]:
    """In the order of `_A` and `_B`. Few are held at once, so that they stay in the cache."""
    assert y is not None
    yield from (weight, wx := weight * x, wy := weight * y)
    yield from (wxx := wx * x, wx * y, wyy := wy * y)
    yield from (square * one for square in (wxx, wyy) for one in (x, y))
