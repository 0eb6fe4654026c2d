"""The isotonic (CORP) decomposition: Brier score = reliability - resolution + uncertainty."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from brierly.stats.arrays import Floats, Ints
from brierly.stats.tally import EVENTS, OTHERS, Tally

_CURVE_STEPS = 500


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
    weight = runs.sums[EVENTS] + runs.sums[OTHERS]
    starts: Ints = isotonic_regression(runs.sums[EVENTS] / weight, weights=weight).blocks[:-1]
    return Tally(runs.prob[starts], np.add.reduceat(runs.sums, starts, axis=1))


def fit_rows(rates: Floats, weight: Floats) -> Floats:
    """The isotonic fit of each row of `rates`, in one call: lifted apart, rows cannot pool."""
    lift = (np.ptp(rates) + 1) * np.arange(len(rates))[:, None]
    fitted = isotonic_regression((rates + lift).ravel(), weights=np.tile(weight, len(rates))).x
    return np.asarray(fitted.reshape(rates.shape) - lift)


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
    observed = fit.sums[EVENTS] / (fit.sums[EVENTS] + fit.sums[OTHERS])
    columns = (fit.prob, tally.prob[ends], observed)
    return Curve(*(tuple(column[shown].tolist()) for column in columns))


def thinned(points: int, most: int) -> Ints:
    """Evenly spaced places among `points`, the first and the last included."""
    return np.arange(points) if points <= most else np.arange(most) * (points - 1) // (most - 1)
