"""What calibrated forecasts would show by chance: a level, a band and a test, by simulation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import BLOCK, map_threads
from brierly.stats.calibration.bins import BinSums
from brierly.stats.calibration.isotonic import fit_rows, thinned
from brierly.stats.products import map_products
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

_CELLS = 1000
_BAND_POINTS = 100
# More units than this are dealt into this many heaps, which are as independent as they are.
MOST_HEAPS = 200
# With fewer units, too few patterns of signs exist for a test to reach 5%.
FEWEST_UNITS = 6


@dataclass(frozen=True, slots=True)
class Band:
    """Where the isotonic curve of calibrated forecasts stays, point by point."""

    prob: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Chance:
    reliability: float
    p_value: float
    band: Band


def cells_of(tally: Tally) -> BinSums:
    """About a thousand cells: half of equal weight, and half that follow the distinct values."""
    if len(tally) <= _CELLS:
        return BinSums.of(tally, None)
    starts = thinned(len(tally), _CELLS // 2)
    fine = tally.pooled(thinned(len(tally), 50 * _CELLS))
    running = np.cumsum(fine.sums[EVENTS] + fine.sums[OTHERS])
    shares = np.arange(_CELLS // 2) / (_CELLS // 2)
    low = np.union1d(tally.prob[starts], fine.prob[np.searchsorted(running, shares * running[-1])])
    return BinSums.of(tally, np.append(low, 1.0))


def simulate(
    cells: BinSums, draws: int, seed: int, level: float, unit_errors: Floats | None = None
) -> Chance:
    """Draw outcomes from the forecasts and refit.

    Dependent rows are simulated a second way too, by flipping the sign of each unit's errors,
    and the result that allows more to chance stands. `unit_errors` holds the weighed sums of
    outcome - prob, per heap of units and cell.
    """
    _, squares, weight, events, prob_sum = cells.sums[:5]
    prob = np.clip(prob_sum / weight, 0, 1)
    size = np.maximum(np.floor(weight * weight / squares + 1e-6), 1).astype(np.int64)
    shown = _band_places(prob)

    def refit(rates: Floats) -> tuple[Floats, Floats]:
        fitted = fit_rows(rates, weight)
        gain = (prob - fitted) * (prob + fitted - 2 * rates)
        return np.einsum("dc,c->d", gain, weight / weight.sum()), fitted[:, shown]

    def drawn(rng: np.random.Generator, count: int) -> Floats:
        # A cell's draws follow each other, so that NumPy sets up its distribution once.
        events = rng.binomial(size[:, None], prob[:, None], (len(prob), count))
        return np.asarray(events.T / size)

    ways: list[Callable[[np.random.Generator, int], Floats]] = [drawn]
    if unit_errors is not None:
        errors = unit_errors / weight
        ways.append(
            lambda rng, count: prob + rng.choice([-1.0, 1.0], (count, len(errors))) @ errors
        )

    def some(way: int, start: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([seed, way, start])
        return refit(ways[way](rng, min(at_once, draws - start)))

    observed, at_once = refit((events / weight)[None])[0][0], BLOCK // len(prob)
    reliability, as_large, limits = 0.0, 0, []
    for way in range(len(ways)):
        # Only flipping multiplies matrices, and `map_products` has a library to load.
        mapped = map_products if way else map_threads
        found = mapped(partial(some, way), range(0, draws, at_once))
        terms, fits = map(np.concatenate, zip(*found, strict=True))
        reliability = max(reliability, float(terms.mean()))
        as_large = max(as_large, int((terms >= observed * (1 - 1e-7) - 1e-12).sum()))
        fits.sort(axis=0)
        outside = int((1 - level) / 2 * draws)
        limits += [fits[outside], fits[-1 - outside]]
    low, high = np.clip([np.min(limits, axis=0), np.max(limits, axis=0)], 0, 1).round(9)
    band = Band(*(tuple(values.tolist()) for values in (prob[shown], low, high)))
    return Chance(reliability, (1 + as_large) / (1 + draws), band)


def _band_places(prob: Floats) -> Ints:
    """Half follow the cells and half the axis, where sharp forecasts leave few cells."""
    if len(prob) <= _BAND_POINTS:
        return np.arange(len(prob))
    along = np.searchsorted(prob, np.linspace(prob[0], prob[-1], _BAND_POINTS // 2))
    return np.union1d(thinned(len(prob), _BAND_POINTS // 2), np.minimum(along, len(prob) - 1))
