"""The isotonic (CORP) decomposition: Brier score = reliability - resolution + uncertainty."""

from dataclasses import dataclass

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

_CURVE_STEPS = 500
_MOST_PASSES = 30


@dataclass(frozen=True, slots=True)
class Decomposition:
    """Reliability is what recalibration would gain (lower is better); resolution is what the
    recalibrated forecasts gain over the base rate, whose own score is the uncertainty."""

    reliability: float
    resolution: float
    uncertainty: float


@dataclass(frozen=True, slots=True)
class Curve:
    """Steps of the isotonic fit: forecasts from `low` to `high` came true at rate `observed`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    observed: tuple[float, ...]


def steps(tally: Tally) -> Tally:
    """The tally pooled until the event rate rises with the probability."""
    runs = tally.runs

    def of_block(cells: slice) -> tuple[Ints, Array]:
        events, others = runs.sums[:2, cells]
        starts, pools = _pool(_as_pools(events, events + others))
        return starts + cells.start, pools

    starts, pools = map(np.concatenate, zip(*map_blocks(of_block, len(runs)), strict=True))
    if len(runs) > BLOCK:
        starts = starts[_pool(pools)[0]]
    return Tally(runs.prob[starts], np.add.reduceat(runs.sums, starts, axis=1))


def fit_rows(rates: Floats, weight: Floats) -> Floats:
    """The isotonic fit of each row of `rates`, all at once: lifted apart, rows cannot pool."""
    lift = (np.ptp(rates) + 1) * np.arange(len(rates))[:, None]
    starts, pools = _pool(_as_pools((rates + lift) * weight, weight).ravel())
    fitted = np.repeat(pools.real / pools.imag, np.diff(starts, append=rates.size))
    return np.asarray(fitted.reshape(rates.shape) - lift)


def _as_pools(events: Floats, weight: Floats) -> Array:
    """As the two parts of a complex number, both are added up in one pass."""
    pools = np.empty(events.shape, complex)
    pools.real, pools.imag = events, weight
    return pools


def _pool(pools: Array) -> tuple[Ints, Array]:
    """Pool adjacent violators: where each pool starts, and its sums.

    SciPy has this too, in a package that takes longer to load than most files take to score.
    """
    starts = np.arange(len(pools))
    for _ in range(_MOST_PASSES):
        rate, rises = pools.real / pools.imag, np.ones(len(pools), bool)
        np.greater(rate[1:], rate[:-1], out=rises[1:])
        kept = rises.nonzero()[0]
        if len(kept) == len(pools):
            return starts, pools
        starts, pools = starts.take(kept), np.add.reduceat(pools, kept)
    # A heavy pool takes in only one neighbour a pass, so what is left goes one by one.
    places: list[int] = []
    held: list[complex] = []
    for place, pool in zip(starts.tolist(), pools.tolist(), strict=True):
        while held and held[-1].real / held[-1].imag >= pool.real / pool.imag:
            place, pool = places.pop(), held.pop() + pool
        places.append(place)
        held.append(pool)
    return np.array(places), np.array(held)


def decompose(brier: float, fits: list[Tally], factor: float = 1.0) -> Decomposition:
    """From the score and the `steps` of the event, or of each category. `factor` is its scale."""
    recalibrated = uncertainty = 0.0
    for fit in fits:
        events, others = fit.sums[EVENTS], fit.sums[OTHERS]
        all_events, all_others = float(events.sum()), float(others.sum())
        total = all_events + all_others
        recalibrated += factor * float((events * others / (events + others)).sum()) / total
        uncertainty += factor * all_events / total * all_others / total
    return Decomposition(
        max(brier - recalibrated, 0.0), max(uncertainty - recalibrated, 0.0), uncertainty
    )


def curve(tally: Tally, fit: Tally) -> Curve:
    ends = np.append(np.searchsorted(tally.prob, fit.prob[1:]), len(tally)) - 1
    shown = thinned(len(fit), _CURVE_STEPS)
    columns = (fit.prob, tally.prob[ends], fit.rates)
    return Curve(*(tuple(column[shown].tolist()) for column in columns))


def thinned(points: int, most: int) -> Ints:
    """Evenly spaced places among `points`, the first and the last included."""
    return np.arange(points) if points <= most else np.arange(most) * (points - 1) // (most - 1)
