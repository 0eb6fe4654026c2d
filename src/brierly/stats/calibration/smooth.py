"""The smooth calibration curve: a logistic regression on a natural cubic spline of the log-odds.

The band is that of the whole spline, which has knots to spare and so little bias. The curve is the
spline shrunk towards its straight line as far as its bends could be noise (James and Stein).
"""

from functools import reduce
from typing import Self

import numpy as np

from brierly.frozen import frozen
from brierly.stats import stretches
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.calibration.logistic import expit, logit
from brierly.stats.discrimination.auc import class_sizes, holding
from brierly.stats.inference.estimate import or_none
from brierly.stats.inference.intervals import critical_value
from brierly.stats.inference.units import Influence, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import (
    EVENTS,
    OTHERS,
    Tally,
    squared_errors,
)

# Forecasts are pooled in 32 cells for each doubling of their distance from 0 or 1, down to one in
# a million. The cells of a batch's grid nest in these.
_NEAR = np.ldexp(1 + np.arange(32) / 32, np.arange(-20, -1)[:, None]).ravel()
CUT_OFFS = np.concatenate([_NEAR, [0.5], np.nextafter(1 - _NEAR[::-1], 1)])
# A normal prior on each knot's distance from the diagonal, in log-odds. It keeps the fit finite
# where a stretch has no events, and weighs less than one case.
_PRIOR_SD = 4.0
# With fewer events or non-events, noise alone gives calibrated forecasts an ICI of about 0.05.
_FEWEST_EVENTS = 50
_FEWEST_KNOTS, _MOST_KNOTS = 3, 12
# The shares of the cases that lie beyond each outer knot, and beyond each end of the curve.
_OUTER_KNOT, _OUTER_POINT = 0.02, 0.005
_MOST_POINTS = 100
_MOST_STEPS, _SAFE_STEP, _SMALL_STEP = 100, 1.7, 1e-5


@frozen(slots=True)
class SmoothCurve:
    """Forecasts of `prob` came true at rate `observed`, from `low` to `high` point by point."""

    prob: tuple[float, ...]
    observed: tuple[float, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]


@frozen(slots=True)
class Smooth:
    """The mean, median and 90th percentile of the gap between forecast and curve."""

    ici: float
    e50: float
    e90: float
    curve: SmoothCurve


@frozen(slots=True)
class Spline:
    """The fit to each group's `cells`, which means nothing unless the group `has_curve`.

    `basis` has a line for each knot. `free` and `shrunk` are the cells' fitted log-odds, and
    `lever` is how far an error in a cell moves each knot's value. `firsts` has the cells under
    their lower edges.
    """

    cells: Tally
    has_curve: Bools
    is_shown: Bools
    basis: Floats
    free: Floats
    shrunk: Floats
    variance: Floats
    lever: Floats
    firsts: Tally

    @classmethod
    def of(cls, tally: Tally) -> Self | None:
        rarer = class_sizes(tally).min(axis=0)
        if not (has_curve := rarer >= _FEWEST_EVENTS - 1e-9).any():
            return None
        cells, firsts, log_odds = _pooled(tally)
        groups, (events, others) = cells.segments, cells.sums[:2]
        has_curve &= log_odds[groups.lasts] > log_odds[groups.starts]
        if not has_curve.any():
            return None
        # Events and non-events have equal say in where the knots go, however rare either is.
        share = (cells.sums[:2] / groups.spread(np.maximum(cells.totals[:2], 1e-300))).mean(axis=0)
        reached = groups.running(share)
        is_shown = (reached > _OUTER_POINT + 1e-9) & (reached - share < 1 - _OUTER_POINT - 1e-9)
        # The fifth root is the rate at which bias and variance stay in balance.
        count = np.clip(np.rint(1.6 * rarer**0.2), _FEWEST_KNOTS, _MOST_KNOTS).astype(np.intp)
        knots = _knots(log_odds, reached - share / 2, groups, count)
        basis, line = _cardinal_basis(log_odds, knots, groups, count)
        # What one case of the lighter class weighs.
        weight = (cells.totals[2:4] / np.maximum(cells.totals[:2], 1e-300)).min(axis=0)
        weight = np.where(has_curve, weight, cells.totals[:2].sum(axis=0))
        prior = np.eye(len(basis)) * (weight / _PRIOR_SD**2)[:, None, None]
        values, information = _fit(basis, log_odds, events, others, groups, prior)

        free, inverse = log_odds + _at_cells(basis, values, groups), np.linalg.inv(information)
        chance = expit(free)
        noise = inverse @ _products(basis, squared_errors(cells.sums, chance), groups) @ inverse
        lever, spread = (_each_cell(basis, one, groups) for one in (inverse, noise))
        # A sandwich is too small where few events were seen; the model's own variance is not.
        variance = np.maximum(
            (spread * basis).sum(0), (lever * basis).sum(0) * groups.spread(weight)
        )
        values = _shrunk(values, line, information - prior, noise)
        shrunk = log_odds + _at_cells(basis, values, groups)
        return cls(cells, has_curve, is_shown, basis, free, shrunk, variance, lever, firsts)

    def influences(self, sample: Sample) -> dict[str, Influence]:
        groups, cell = self.cells.segments, holding(self.firsts, sample.prob, sample.segments)
        errors = sample.outcome - expit(self.free).take(cell)
        cell -= sample.segments.spread(groups.starts)
        return {"smooth": Influence(errors, cell, int(groups.sizes.max()), stretches.MOST_HEAPS)}

    def records(self, level: float, sums: UnitSums) -> list[Smooth | None]:
        cells, groups, units = self.cells, self.cells.segments, sums.units
        observed, weight = expit(self.shrunk), cells.sums[EVENTS] + cells.sums[OTHERS]
        gap, weight = np.abs(observed - cells.prob), weight / groups.spread(groups.sum(weight))
        order = np.lexsort((gap, groups.ids))
        reached = groups.running(weight[order])
        below = groups.sum(reached < np.array([[0.5], [0.9]]) - 1e-9).astype(np.intp)
        gaps = np.vstack([groups.dots(gap, weight), gap[order][groups.starts + below]])

        shown = np.flatnonzero(self.is_shown)
        some, points = groups.keeping(shown).thinned(_MOST_POINTS)
        at, variance = shown[some], self.variance[shown[some]]
        if stretches.are_clustered(units):
            variance = self._variance_over_units(sums, at, points, level)
        half = points.spread(np.where(units.are_one, np.nan, critical_value(level)))
        half = half * np.sqrt(variance)
        low = np.minimum(expit(self.free[at] - half), observed[at])
        high = np.maximum(expit(self.free[at] + half), observed[at])
        columns = (list(or_none(one)) for one in (cells.prob[at], observed[at], low, high))
        curves = map(SmoothCurve, *map(points.tuples, columns))
        found = zip(map(Smooth, *gaps.tolist(), curves), self.has_curve.tolist(), strict=True)
        return [one if has_curve else None for one, has_curve in found]

    def _variance_over_units(
        self, sums: UnitSums, at: Ints, points: Segments, level: float
    ) -> Floats:
        """At the cells `at`, which are each group's `points`."""
        groups, most = self.cells.segments, int(self.cells.segments.sizes.max())
        levers = np.zeros((len(self.basis), most, len(groups)))
        levers[:, np.arange(groups.length) - groups.spread(groups.starts), groups.ids] = self.lever
        # A line for each point; a group with fewer repeats its last.
        along = np.arange(points.sizes.max())[:, None]
        lines, errors = at[points.starts + np.minimum(along, points.sizes - 1)], []
        for cut in stretches.cuts_of(sums, "smooth", most, stretches.MOST_HEAPS):
            spread = cut.units.segments.spread
            each = (
                spread(line[lines]) * (spread(lever) * cut.sums).sum(axis=0)
                for line, lever in zip(self.basis, levers, strict=True)
            )
            errors.append(stretches.Cut(cut.units, reduce(np.add, each)))
        variance = stretches.widest(*stretches.variances(self.variance[lines], errors), level)
        return np.asarray(variance.T[(along < points.sizes).T])


def _pooled(tally: Tally) -> tuple[Tally, Tally, Floats]:
    """The cells, under their middle and under their first probability; and their log-odds."""
    every = stretches.cells_between(tally, CUT_OFFS)
    filled = every.sizes.nonzero()[0]
    own, groups = Segments(np.append(every.starts[filled], len(tally))), tally.segments
    groups, first = groups.keeping(own.starts), tally.prob[own.starts]
    prob, place = (first + tally.prob[own.lasts]) / 2, filled % (len(CUT_OFFS) + 1)
    sums = stretches.sums_of(tally, own)
    sums = np.vstack([sums, sums[EVENTS] + sums[OTHERS]])
    # Forecasts of 0 and 1 have no log-odds, and stand one step beyond the others.
    log_odds, is_inner = (
        logit(np.clip(prob, CUT_OFFS[0], CUT_OFFS[-1])),
        place % len(CUT_OFFS) > 0,
    )
    least = groups.reduce(np.minimum, np.where(is_inner, log_odds, 0)) - 1
    most = groups.reduce(np.maximum, np.where(is_inner, log_odds, 0)) + 1
    log_odds = np.clip(log_odds, groups.spread(least), groups.spread(most))
    firsts = Tally(np.append(0.0, CUT_OFFS)[place], sums, groups)
    return Tally(prob, sums, groups), firsts, log_odds


def _knots(log_odds: Floats, reached: Floats, groups: Segments, count: Ints) -> Floats:
    """By group: quantiles, moved a fifth of the way to even steps so that ties keep them apart.
    A group with fewer knots than others repeats its last."""
    along = np.minimum(np.arange(count.max()) / (count[:, None] - 1), 1)
    share = _OUTER_KNOT + (1 - 2 * _OUTER_KNOT) * along
    share = np.clip(share, reached[groups.starts, None], reached[groups.lasts, None])
    quantiles = np.interp(share + np.arange(len(groups))[:, None], reached + groups.ids, log_odds)
    least, span = log_odds[groups.starts, None], log_odds[groups.lasts] - log_odds[groups.starts]
    return np.asarray(0.8 * quantiles + 0.2 * (least + along * np.where(span, span, 1)[:, None]))


def _cardinal_basis(
    log_odds: Floats, knots: Floats, groups: Segments, count: Ints
) -> tuple[Floats, Floats]:
    """The natural splines that are 1 at one knot and 0 at the others; and by group, the values at
    the knots of a constant and of a slope."""
    size, first, span = knots.shape[1], knots[:, 0], knots[:, -1] - knots[:, 0]
    knots, is_used = (knots.T - first) / span, np.arange(size)[:, None] < count
    before_last = knots[count - 2, np.arange(len(count))]

    def powers(x: Floats, inner: Floats, last_inner: Floats, used: Bools) -> Floats:
        def bend(knot: Floats) -> Floats:
            beyond, past_end = np.maximum(x - knot, 0), np.maximum(x - 1, 0)
            cubes = beyond * beyond * beyond - past_end * past_end * past_end
            return np.asarray(cubes / np.maximum(1 - knot, 1e-9))

        return np.concatenate([[np.ones_like(x), x], (bend(inner) - bend(last_inner)) * used])

    at_knots = powers(knots, knots[:-2, None], before_last, is_used[2:, None]).T
    at_knots = np.where(is_used.T[..., None], at_knots, np.eye(size))
    x = (log_odds - groups.spread(first)) / groups.spread(span)
    at_cells = powers(x, *map(groups.spread, (knots[:-2], before_last, is_used[2:])))
    return _each_cell(at_cells, np.linalg.inv(at_knots), groups), at_knots[..., :2]


def _fit(
    basis: Floats, offset: Floats, events: Floats, others: Floats, groups: Segments, prior: Floats
) -> tuple[Floats, Floats]:
    """Each group's values at the knots, and their information. Steps are damped as in
    `logistic.fit`."""
    values, weight, log_odds = np.zeros((*prior.shape[:2], 1)), events + others, offset
    for _ in range(_MOST_STEPS):
        chance = expit(log_odds)
        expected = weight * chance
        information = _products(basis, expected * (1 - chance), groups) + prior
        gradient = groups.dots(basis, events - expected).T[..., None] - prior @ values
        step = np.linalg.solve(information, gradient)
        change = _at_cells(basis, step, groups)
        moved = groups.reduce(np.maximum, np.abs(change))
        damping = np.where(moved <= _SAFE_STEP, 1, np.log1p(moved) / np.maximum(moved, _SAFE_STEP))
        values += step * damping[:, None, None]
        log_odds = log_odds + change * groups.spread(damping)
        if moved.max() < _SMALL_STEP:
            break
    chance = expit(log_odds)
    return values, _products(basis, weight * chance * (1 - chance), groups) + prior


def _shrunk(values: Floats, line: Floats, information: Floats, noise: Floats) -> Floats:
    """Less the share of the departure from the nearest straight line that noise would give."""
    weighed = line.mT @ information
    off_line = np.eye(line.shape[1]) - line @ np.linalg.pinv(weighed @ line) @ weighed
    size = off_line.mT @ information @ off_line
    seen, by_chance = values.mT @ size @ values, (size * noise).sum(axis=(1, 2), keepdims=True)
    return np.asarray(
        values - np.clip(by_chance / np.maximum(seen, 1e-300), 0, 1) * (off_line @ values)
    )


def _products(basis: Floats, weight: Floats, groups: Segments) -> Floats:
    """By group, the weighed sums of each line of the basis times each."""
    return groups.dots((basis * weight)[:, None], basis).transpose(2, 0, 1)


def _each_cell(basis: Floats, matrices: Array, groups: Segments) -> Floats:
    """Each cell's column of the basis, times its group's matrix."""
    if len(groups) == 1:
        return np.asarray(np.dot(matrices[0].T, basis))
    return np.asarray(np.einsum("kc,kjc->jc", basis, groups.spread(matrices.transpose(1, 2, 0))))


def _at_cells(basis: Floats, values: Array, groups: Segments) -> Floats:
    return np.asarray(_each_cell(basis, values, groups)[0])
