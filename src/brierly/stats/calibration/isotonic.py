"""The isotonic (CORP) decomposition: Brier score = reliability - resolution + uncertainty."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks
from brierly.stats.records import records
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

_CURVE_STEPS = 500
_MOST_PASSES = 30


@frozen(slots=True)
class Decomposition:
    """Reliability is what recalibration would gain (lower is better); resolution is what the
    recalibrated forecasts gain over the base rate, whose own score is the uncertainty."""

    reliability: float
    resolution: float
    uncertainty: float


@frozen(slots=True)
class IsotonicCurve:
    """Steps of the isotonic fit: forecasts from `low` to `high` came true at rate `observed`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    observed: tuple[float, ...]


def steps(tally: Tally) -> Tally:
    """The tally pooled until the event rate rises with the probability, within each group."""
    # The rate cannot rise from 1, or to 0.
    runs = tally.joined((tally.sums[OTHERS, :-1] == 0) | (tally.sums[EVENTS, 1:] == 0))
    is_first = np.zeros(len(runs), bool)
    runs.segments.mark_starts(is_first)

    def of_block(cells: slice) -> tuple[Ints, Array]:
        events, others = runs.sums[:2, cells]
        starts, pools = _pool(_as_pools(events, events + others), is_first[cells].nonzero()[0])
        return starts + cells.start, pools

    starts, pools = map(np.concatenate, zip(*map_blocks(of_block, len(runs)), strict=True))
    if len(runs) > BLOCK:
        starts = starts[_pool(pools, is_first[starts].nonzero()[0])[0]]
    sums = np.add.reduceat(runs.sums, starts, axis=1)
    return Tally(runs.prob[starts], sums, runs.segments.keeping(starts))


def fit_rows(rates: Floats, weight: Floats) -> Floats:
    """The isotonic fit of each row of `rates`, all at once."""
    firsts = np.arange(0, rates.size, rates.shape[1])
    starts, pools = _pool(_as_pools(rates * weight, weight).ravel(), firsts)
    fitted = np.repeat(pools.real / pools.imag, np.diff(starts, append=rates.size))
    return fitted.reshape(rates.shape)


def _as_pools(events: Floats, weight: Floats) -> Array:
    """As the two parts of a complex number, both are added up in one pass."""
    pools = np.empty(events.shape, complex)
    pools.real, pools.imag = events, weight
    return pools


def _pool(pools: Array, firsts: Ints) -> tuple[Ints, Array]:
    """Pool adjacent violators: where each pool starts, and its sums. A new one starts at `firsts`.

    SciPy has this too, in a package that takes longer to load than most files take to score.
    """
    starts = np.arange(len(pools))
    for _ in range(_MOST_PASSES):
        rate, rises = pools.real / pools.imag, np.ones(len(pools), bool)
        np.greater(rate[1:], rate[:-1], out=rises[1:])
        rises[firsts] = True
        kept = rises.nonzero()[0]
        if len(kept) == len(pools):
            return starts, pools
        starts, pools = starts.take(kept), np.add.reduceat(pools, kept)
        firsts = kept.searchsorted(firsts)
    # A heavy pool takes in only one neighbour a pass, so what is left goes one by one.
    places: list[int] = []
    held: list[complex] = []
    closed = set(starts[firsts].tolist())
    for place, pool in zip(starts.tolist(), pools.tolist(), strict=True):
        while held and place not in closed:
            if held[-1].real / held[-1].imag < pool.real / pool.imag:
                break
            place, pool = places.pop(), held.pop() + pool
        places.append(place)
        held.append(pool)
    return np.array(places), np.array(held)


def scores(fit: Tally) -> Floats:
    """From `steps`, two Brier scores for each group: of the fit, and of its own rate."""
    events, others = fit.sums[:2]
    all_events, all_others = fit.totals[:2]
    total = all_events + all_others
    recalibrated = fit.segments.sum(events * others / (events + others)) / total
    return np.array([recalibrated, all_events / total * all_others / total])


def decompose(brier: Floats | float, fitted: Floats) -> Floats:
    """The three terms for each group, from its score and the sum of its categories' `scores`."""
    recalibrated, uncertainty = fitted
    return np.maximum([brier - recalibrated, uncertainty - recalibrated, uncertainty], 0.0)


def curves(tally: Tally, fit: Tally) -> list[IsotonicCurve]:
    ends = np.append(tally.cuts(fit.prob, fit.segments)[1:], len(tally)) - 1
    shown, segments = fit.segments.thinned(_CURVE_STEPS)
    columns = (fit.prob, tally.prob[ends], fit.rates)
    return records(IsotonicCurve, *(segments.tuples(column[shown]) for column in columns))


def thinned(points: int, most: int) -> Ints:
    """Evenly spaced places among `points`, the first and the last included."""
    return Segments.whole(points).thinned(most)[0]
