"""What calibrated forecasts would show by chance: a level, a band and a test, by simulation.

The test takes three statistics from the same draws: the scores of level and of slope, and the
isotonic fit's gain in log loss, which sees faults in shape and at low probabilities.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import BLOCK, map_threads
from brierly.stats.calibration.cells import Cells, LargestGap
from brierly.stats.calibration.isotonic import fit_rows, thinned
from brierly.stats.calibration.trials import Trials, log_odds_of
from brierly.stats.products import map_products
from brierly.stats.tallies.tally import squared_errors

_BAND_POINTS = 100
# More units than this are dealt into this many heaps, which are as independent as they are.
MOST_HEAPS = 200
# With fewer units, too few patterns of signs exist for a test to reach 5%.
FEWEST_UNITS = 6
# Dependence is measured within these stretches of log-odds, since it costs rare outcomes less.
_STRETCHES = np.array([-6.0, -3.0, 0.0, 3.0, 6.0])
# This autocorrelation of blocks makes four of them worth one; a few blocks cannot tell more.
_MOST_ALIKE = 0.6
# A count with this variance has a skewness under a third, and is drawn far faster as a normal one.
# Among this many of them, it makes no difference that a count is whole.
_NORMAL, _MANY_CELLS = 10, 200
# Statistics that differ by less than this share of their usual size differ only by rounding.
_ROUNDING = 1e-7


@frozen(slots=True)
class Band:
    """Where the isotonic curve of calibrated forecasts stays, point by point."""

    prob: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@frozen(slots=True)
class Chance:
    reliability: float
    p_value: float
    band: Band
    gap: LargestGap


class _Null:
    """Draws of the cells' errors if the forecasts are calibrated, and what is measured on them."""

    def __init__(self, trials: Trials) -> None:
        self.trials, self.weight = trials, trials.weight
        self.count = np.maximum(np.rint(trials.count), 1).astype(np.int64)
        # Whole numbers of trials keep the variance of the true number.
        self.scale = np.sqrt(trials.count / self.count)
        self.log_odds = log_odds_of(trials.prob)
        information = self.weight * trials.prob * (1 - trials.prob)
        centre = information @ self.log_odds / information.sum() if information.any() else 0.0
        # An error moves the score of the level by 1, and that of the slope by its lever.
        self.levers = np.stack([np.ones(len(self.weight)), self.log_odds - centre])
        self.shown = _band_places(trials.prob)

    def draw(self, effects: Floats | float, rng: np.random.Generator, draws: int) -> Floats:
        """Errors per draw and cell. Under a design effect, fewer trials each weigh more."""
        trials, effects = self.trials, np.broadcast_to(effects, self.count.shape)
        variance = self.count / effects * trials.sampled * (1 - trials.sampled)
        errors, few = np.empty((len(variance), draws)), variance < _NORMAL
        few |= np.count_nonzero(~few) < _MANY_CELLS
        # A cell's draws follow each other, so that NumPy sets up its distribution once.
        count, shape = self.count[few, None], (np.count_nonzero(few), draws)
        if effects.max() > 1:
            count = rng.binomial(count, 1 / effects[few, None], shape)
        sampled = trials.sampled[few, None]
        errors[few] = rng.binomial(count, sampled, shape) - count * sampled
        normal = rng.standard_normal((len(variance) - shape[0], draws))
        errors[~few] = normal * np.sqrt(variance[~few, None])
        return np.asarray(errors.T * (self.scale * effects * trials.jump))

    def measure(self, errors: Floats) -> tuple[Floats, Floats, Floats]:
        """Per draw: the three statistics, the reliability term, and the fit where it is shown."""
        prob, weight = self.trials.prob, self.weight
        fitted = fit_rows(prob + errors / weight, weight)
        level, slope = np.einsum("dc,kc->kd", errors, self.levers)
        moved = fitted - prob
        reliability = np.einsum("dc,dc->d", moved, 2 * errors - moved * weight) / weight.sum()
        gain = self._fit_term(fitted) - np.einsum("dc,c->d", errors, self.log_odds)
        statistics = np.stack([np.abs(level), np.abs(slope), gain], axis=1)
        return statistics, reliability, fitted[:, self.shown]

    def _fit_term(self, fitted: Floats) -> Floats:
        """The part of the gain in log loss that depends on the fit, summed step by step.

        Flipped errors can take a fit below 0 or above 1, where it counts as 0 or 1.
        """
        rises = np.ones(fitted.shape, bool)
        np.not_equal(fitted[:, 1:], fitted[:, :-1], out=rises[:, 1:])
        draw, start = rises.nonzero()
        stop = np.append(start[1:], 0)
        stop[stop == 0] = fitted.shape[1]
        running = np.zeros((2, fitted.shape[1] + 1))
        np.cumsum([self.weight, self.weight * self.log_odds], axis=1, out=running[:, 1:])
        weight, log_odds = running[:, stop] - running[:, start]
        step = fitted[draw, start]
        rate = np.clip(step, 1e-15, 1 - 1e-15)
        likelihood = rate * np.log(rate) + (1 - rate) * np.log1p(-rate)
        return np.bincount(draw, weight * likelihood - (rate - step) * log_odds).astype(np.float64)


def simulate(
    cells: Cells, draws: int, seed: int, level: float, unit_errors: Floats | None = None
) -> Chance:
    """Draw outcomes from the forecasts and refit.

    `unit_errors` holds the weighed sums of outcome - prob, per heap of dependent units and cell.
    They thin the draws, and are simulated a second way too, by flipping each heap's sign. The
    result that allows more to chance stands.
    """
    null, at_once = _Null(cells.trials), BLOCK // len(cells.prob)
    effects: Floats | float = 1.0
    ways: list[Callable[[np.random.Generator, int], Floats]] = []
    wider = np.ones(3)
    if unit_errors is not None:
        effects, wider[:2] = _design_effects(cells, null, unit_errors)
        ways.append(lambda rng, n: rng.choice([-1.0, 1.0], (n, len(unit_errors))) @ unit_errors)
    ways.insert(0, partial(null.draw, effects))

    def some(way: int, start: int) -> tuple[Floats, Floats, Floats]:
        rng = np.random.default_rng([seed, way, start])
        return null.measure(ways[way](rng, min(at_once, draws - start)))

    reliability, drawn, limits = 0.0, [], []
    for way in range(len(ways)):
        # Only flipping multiplies matrices, and `map_products` has a library to load.
        mapped = map_products if way else map_threads
        found = mapped(partial(some, way), range(0, draws, at_once))
        statistics, terms, fits = map(np.concatenate, zip(*found, strict=True))
        drawn.append(statistics if way else statistics * wider)
        reliability = max(reliability, float(terms.mean()))
        fits.sort(axis=0)
        outside = int((1 - level) / 2 * draws)
        limits += [fits[outside], fits[-1 - outside]]
    low, high = np.clip([np.min(limits, axis=0), np.max(limits, axis=0)], 0, 1).round(9)
    band = Band(*(tuple(values.tolist()) for values in (cells.prob[null.shown], low, high)))
    usual = np.sqrt((cells.trials.count * cells.trials.jump**2).sum())
    p_value = _p_value(null.measure(cells.errors[None])[0], drawn, _ROUNDING * usual)
    return Chance(reliability, p_value, band, cells.widest_gap(null.log_odds, effects))


def with_neighbours(block_errors: Floats) -> Floats:
    """The errors of consecutive blocks of time, as far from their mean as those of independent
    blocks with the same long-run variance. Slow weather outlasts a block."""
    mean = block_errors.mean(axis=0)
    level = (block_errors - mean).sum(axis=1)
    if not level @ level > 0:
        return block_errors
    # The sample's autocorrelation falls short by one over the number of blocks.
    alike = level[1:] @ level[:-1] / (level @ level) + 1 / len(level)
    alike = min(max(alike, 0), _MOST_ALIKE)
    return np.asarray(mean + np.sqrt((1 + alike) / (1 - alike)) * (block_errors - mean))


def _p_value(observed: Floats, drawn: list[Floats], tolerance: float) -> float:
    """The share of draws whose most extreme statistic is as extreme as the observed one's."""
    ranked = [_extremity(np.vstack([observed, each]), tolerance) for each in drawn]
    seen = np.min([each[0] for each in ranked], axis=0).max()
    as_extreme = max(int((each[1:].max(axis=1) >= seen - 1e-6).sum()) for each in ranked)
    return (1 + as_extreme) / len(ranked[0])


def _extremity(statistics: Floats, tolerance: float) -> Floats:
    """For each draw and statistic, how many draws lie below it.

    Each statistic has a largest draw. Lest those tie, which would triple the smallest p-value, a
    fraction is added that grows with the distance from the mean.
    """
    below = [np.searchsorted(np.sort(each), each - tolerance) for each in statistics.T]
    z = (statistics - statistics.mean(axis=0)) / (statistics.std(axis=0) + 1e4 * tolerance)
    return np.asarray(np.transpose(below) + np.arctan(z) / 4)


def _design_effects(cells: Cells, null: _Null, unit_errors: Floats) -> tuple[Floats, Floats]:
    """By how much dependence multiplies each cell's variance; and how much wider than that leaves
    them the scores of level and slope are, since a unit's errors also agree between stretches.

    An effect is the units' squared errors over the cases'. What all units share is a fault, and
    not dependence. But in a sample that happens to lack surprises it is all there is to go by, so
    two units' worth of it stays.
    """
    prob, (events, others, event_squares, other_squares) = cells.prob, cells.sums[:4]
    squares = squared_errors(cells.sums, prob)
    stretch = np.unique(np.searchsorted(_STRETCHES, null.log_odds), return_inverse=True)[1]
    levers = np.vstack([np.equal.outer(np.arange(stretch[-1] + 1), stretch), null.levers])
    by_unit, among = np.einsum("uc,kc->ku", unit_errors, levers), levers != 0
    units = np.maximum(np.count_nonzero(by_unit, axis=1), 1)
    cases = _at_least_one((among @ (events + others)) ** 2, among @ (event_squares + other_squares))
    shared = by_unit.sum(axis=1) ** 2 * np.maximum(1 - 2 / units, 0)
    together = (by_unit**2).sum(axis=1) - shared / units
    apart = levers**2 @ squares - shared / cases
    # Independent units show an effect of 1 within this standard error.
    effects = _at_least_one(together - np.sqrt(2 / units) * apart, apart)
    drawn = _at_least_one(null.levers**2 @ (squares * effects[stretch]), null.levers**2 @ squares)
    return effects[stretch], np.sqrt(_at_least_one(effects[-2:], drawn))


def _at_least_one(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.ones(len(above)), where=(above > below) & (below > 0))


def _band_places(prob: Floats) -> Ints:
    """Half follow the cells and half the axis, where sharp forecasts leave few cells."""
    if len(prob) <= _BAND_POINTS:
        return np.arange(len(prob))
    along = np.searchsorted(prob, np.linspace(prob[0], prob[-1], _BAND_POINTS // 2))
    return np.union1d(thinned(len(prob), _BAND_POINTS // 2), np.minimum(along, len(prob) - 1))
