"""Do things happen as often as they were said to? The measures of one event or category."""

from dataclasses import dataclass
from functools import partial
from math import inf, sqrt

import numpy as np

from brierly.stats.arrays import Bools, Floats
from brierly.stats.blocks import dot, map_blocks, side_by_side, sum_blocks
from brierly.stats.calibration import bins, chance, logistic
from brierly.stats.calibration.isotonic import thinned
from brierly.stats.discrimination.auc import ONE_CLASS
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import ONE_UNIT, critical, unit_variance
from brierly.stats.inference.units import Influence, Remembered, Units
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

NOT_SIMULATED = "not simulated: there are many results or categories; ask with --simulations 499"
FEW_UNITS = f"not tested: it needs at least {chance.FEWEST_UNITS} independent clusters"
_SEPARATED = "undefined: the forecasts are all alike, or split events from non-events perfectly"
_LONG = 5_000


@dataclass(frozen=True, slots=True)
class Calibration:
    """`p_value`, `chance_reliability` and `band` are simulated; `reason` says why they are not.

    The intercept is fitted with the slope held at 1. Calibrated forecasts have 0 and 1.
    """

    p_value: float | None
    chance_reliability: float | None
    band: chance.Band | None
    reason: str | None
    intercept: Estimate
    slope: Estimate
    observed_over_expected: Estimate
    spiegelhalter_z: float | None
    ece: float


def assess(
    tally: Tally, binned: bins.BinSums, level: float, draws: int, seed: int, units: Units | None
) -> Calibration:
    reason = None if draws else NOT_SIMULATED
    if draws and units is not None and units.count < chance.FEWEST_UNITS:
        reason = FEW_UNITS
    simulated, fits, ratio, z = side_by_side(
        [
            lambda: None if reason else _simulate(tally, draws, seed, level, units),
            lambda: _intercept_and_slope(tally, level, units),
            lambda: _observed_over_expected(binned, level, units),
            lambda: _spiegelhalter(tally, units),
        ],
        len(tally) if units is None else units.rows,
    )
    return Calibration(
        simulated.p_value if simulated else None,
        simulated.reliability if simulated else None,
        simulated.band if simulated else None,
        reason,
        fits[0],
        fits[1],
        ratio,
        z,
        bins.expected_error(binned),
    )


def _simulate(
    tally: Tally, draws: int, seed: int, level: float, units: Units | None
) -> chance.Chance:
    cells = chance.cells_of(tally)
    if units is None:
        return chance.simulate(cells, draws, seed, level)
    errors = units.table(
        lambda sample: sample.outcome - sample.prob,
        lambda sample: cells.holding(sample.prob),
        len(cells.low),
        chance.MOST_HEAPS,
    )
    return chance.simulate(cells, draws, seed, level, np.asarray(errors.toarray(), np.float64))


def _observed_over_expected(binned: bins.BinSums, level: float, units: Units | None) -> Estimate:
    (whole,) = bins.table(binned.whole(), level, units)
    rate, expected = whole.observed, whole.mean_prob
    if not expected or expected < 1e-300:
        return Estimate.undefined("undefined: no event was expected")
    value, low, high, se = (
        (x or 0.0) / expected for x in (rate.value, rate.low, rate.high, rate.se)
    )
    return Estimate(value, low, high, se, rate.method)


def _spiegelhalter(tally: Tally, units: Units | None) -> float | None:
    """How many standard errors the Brier score lies above what the forecasts themselves expect."""

    def add_up(cells: slice) -> Floats:
        prob, sums = tally.prob[cells], tally.sums[:, cells]
        weight, lean = sums[EVENTS] + sums[OTHERS], 1 - 2 * prob
        squares = sums[EVENT_SQUARES] + sums[OTHER_SQUARES] if tally.weighted else weight
        excess = dot(sums[EVENTS] - weight * prob, lean)
        return np.array([excess, dot(squares * prob * (1 - prob), lean * lean)])

    excess, variance = sum_blocks(add_up, len(tally), width=2).tolist()
    if units is not None:
        if units.count < 2:
            return None
        mean = excess / tally.totals[:2].sum()
        parts = units.totals(lambda rows: (rows.outcome - rows.prob) * (1 - 2 * rows.prob) - mean)
        variance = max(variance, unit_variance(parts))
    return excess / sqrt(variance) if variance > 0 else None


def _intercept_and_slope(
    tally: Tally, level: float, units: Units | None
) -> tuple[Estimate, Estimate]:
    # Forecasts of exactly 0 or 1 have no log-odds.
    inner = slice(int(tally.prob[0] == 0), len(tally) - int(tally.prob[-1] == 1))
    prob, sums = tally.prob[inner], tally.sums[:, inner]
    method = "logistic regression" + ("" if len(prob) == len(tally) else ", without 0s and 1s")
    has_events, has_others = sums[EVENTS] > 0, sums[OTHERS] > 0
    if not (has_events.any() and has_others.any()):
        return Estimate.undefined(ONE_CLASS), Estimate.undefined(ONE_CLASS)
    last = len(prob) - 1
    overlap = (
        has_events.argmax() < last - has_others[::-1].argmax()
        and has_others.argmax() < last - has_events[::-1].argmax()
    )
    log_odds = np.empty(len(prob))
    map_blocks(lambda part: np.copyto(log_odds[part], logistic.logit(prob[part])), len(prob))

    of_cases = Remembered(_log_odds)
    pooled = _pooled(log_odds, sums) if len(prob) > 3 * _LONG else None

    def estimate(free_slope: bool) -> Estimate:
        start = np.array([0.0, 1.0] if free_slope else [0.0])
        if pooled is not None and (rough := _fit(*pooled, start)):
            start = rough.coefficients
        fit = _fit(log_odds, sums, start)
        if fit is None:
            return Estimate.undefined(_SEPARATED)
        value, freedom = float(fit.coefficients[-1]), inf
        if units is not None:
            if units.count < 2:
                return Estimate(value, reason=ONE_UNIT)
            variance = unit_variance(units.totals(partial(_case_influence, fit, of_cases)))
            freedom = units.count - 1
        elif tally.weighted:
            chance_of, lever = _chance_and_lever(fit, log_odds)
            errors = sums[EVENT_SQUARES] * (1 - chance_of) ** 2 + sums[OTHER_SQUARES] * chance_of**2
            variance = dot(errors, lever * lever)
        else:
            variance = float(fit.covariance[-1, -1])
        half = critical(level, freedom) * sqrt(variance)
        return Estimate(value, value - half, value + half, sqrt(variance), method)

    return estimate(False), estimate(True) if overlap else Estimate.undefined(_SEPARATED)


def _fit(log_odds: Floats, sums: Floats, start: Floats) -> logistic.Fit | None:
    """The intercept alone, or with the slope, as `start` has one number or two."""
    features = log_odds[None][: len(start) - 1]
    offset = log_odds if len(start) == 1 else None
    return logistic.fit(features, sums[EVENTS], sums[OTHERS], start, offset)


def _pooled(log_odds: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """Pooled neighbours, a fit on which leaves a long tally about one step."""
    ends = np.linspace(log_odds[0], log_odds[-1], _LONG // 2)[:-1]
    starts = np.union1d(thinned(len(log_odds), _LONG // 2), np.searchsorted(log_odds, ends))
    cells = Tally(log_odds, sums[:2]).pooled(starts).sums
    weighed = np.add.reduceat(log_odds * (sums[EVENTS] + sums[OTHERS]), starts)
    return weighed / cells.sum(axis=0), cells


def _chance_and_lever(fit: logistic.Fit, log_odds: Floats) -> tuple[Floats, Floats]:
    """The fitted probability, and how far an error there moves the last coefficient."""
    intercept, slope = [*fit.coefficients, 1.0][:2]
    level, tilt = [*fit.covariance[-1], 0.0][:2]
    return logistic.expit(intercept + slope * log_odds), level + tilt * log_odds


def _case_influence(fit: logistic.Fit, log_odds: Influence, sample: Sample) -> Floats:
    chance_of, lever = _chance_and_lever(fit, log_odds(sample))
    return np.asarray((sample.outcome - chance_of) * lever * _has_log_odds(sample))


def _has_log_odds(sample: Sample) -> Bools:
    return (sample.prob > 0) & (sample.prob < 1)


def _log_odds(sample: Sample) -> Floats:
    return logistic.logit(np.where(_has_log_odds(sample), sample.prob, 0.5))
