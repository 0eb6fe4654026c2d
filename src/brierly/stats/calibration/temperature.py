"""Temperature scaling: each row's probabilities are raised to a power, and scaled to add up to 1.

The best power is where the slope of the log loss is zero: where the log-probability that the
corrected forecasts expect is that of what happened.
"""

from math import inf, sqrt

import numpy as np
from numpy.polynomial import Polynomial

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats
from brierly.stats.blocks import BLOCK, dot, dots, map_blocks
from brierly.stats.sample import Sample

LEAST, MOST = 1e-300, 1 - 2.0**-53
COLDEST, HOTTEST = 0.01, 100.0
# In place of a probability, for an option that a question did not offer: no floor raises it.
NOT_OFFERED = -1.0
_NO_CHANCE = -1e6  # A log-probability that is still 0 at the hottest, and yet finite.
# With fewer misses the best fit is near certainty, so a few calibrated cases are added.
_FEWEST_MISSES, _ADDED_CASES = 10, 3
# Within this share of its power, a cubic has the expected log-probability to about eight digits.
_REACH = 0.01
# Newton's steps settle in under ten, and halving the whole range in under forty.
_MOST_STEPS = 100
# Of a large sample, one row in so many is fitted first, for a start.
_THINNING = 16


def tempered(prob: Floats, temperature: Floats | float, floor: Floats | float) -> Floats:
    """With one temperature and floor for all rows, or one for each. NaN stays NaN."""
    power, floors = (np.broadcast_to(one, len(prob)) for one in (1 / temperature, floor))
    corrected = np.empty_like(prob)

    def of_block(rows: slice) -> None:
        raised = _logs(prob[rows], floors[rows])
        raised *= power[rows]
        np.exp(raised, out=raised)
        raised /= raised.sum(axis=0)
        np.clip(raised, LEAST, MOST, out=corrected[rows].T)
        corrected[rows][prob[rows] == NOT_OFFERED] = 0

    map_blocks(of_block, *prob.shape)
    return corrected


def _logs(prob: Floats, floor: Floats | float) -> Floats:
    """A line for each category, counted from each row's largest."""
    logs: Floats = np.maximum(prob.T, floor, order="C")
    np.log(logs, out=logs)
    logs[prob.T == NOT_OFFERED] = _NO_CHANCE
    logs -= logs.max(axis=0)
    return logs


@frozen(slots=True)
class _Expansion:
    """Each row's expected log-probability near this `power`: the four `terms` of a cubic."""

    power: float
    floor: float
    terms: Floats

    @classmethod
    def of(cls, prob: Floats, power: float, floor: float) -> "_Expansion":
        """The derivatives are the cumulants of the log-probability."""
        terms = np.empty((4, len(prob)))

        def of_block(rows: slice) -> None:
            logs = _logs(prob[rows], floor)
            raised = logs * power
            total = np.exp(raised, out=raised).sum(axis=0)
            mean, second, third, fourth = (
                np.multiply(raised, logs, out=raised).sum(axis=0) / total for _ in range(4)
            )
            variance = second - mean * mean
            skew = third - mean * (3 * variance + mean * mean)
            fourth -= 3 * variance**2 + mean * (4 * skew + mean * (6 * variance + mean * mean))
            terms[:, rows] = mean, variance, skew / 2, fourth / 6

        map_blocks(of_block, *prob.shape)
        return cls(power, floor, terms)


class Temperatures:
    """Fits on some rows of one sample. Those of folds lie so near each other that they can share
    one pass over the probabilities."""

    def __init__(self, sample: Sample) -> None:
        def of_block(rows: slice) -> Floats:
            prob = sample.prob[rows]
            zeros, smallest = np.zeros(len(prob)), prob.min(axis=1)
            if smallest.min() <= 0:
                zeros, smallest = (prob == 0).sum(axis=1), np.where(prob > 0, prob, 1).min(axis=1)
            return np.array([zeros, smallest, prob.max(axis=1)])

        self._sample, self._given = sample, sample.prob[np.arange(len(sample)), sample.outcome]
        by_row = np.hstack(map_blocks(of_block, *sample.prob.shape))
        self._zeros, self._smallest, self._largest = by_row
        self._near: _Expansion | None = None
        self._start = 1.0
        if sample.prob.size > _THINNING * BLOCK and len(sample) > _THINNING**2:
            some = sample.take(slice(None, None, _THINNING))
            if some.weighed(np.ones(len(some))).any():
                self._start = 1 / Temperatures(some).fit()[0]

    def fit(self, rows: Bools | None = None) -> tuple[float, float]:
        """The temperature, and the floor to which a probability of 0 is raised."""
        sample = self._sample
        mass = sample.weighed(np.ones(len(sample)) if rows is None else rows.astype(np.float64))
        if sample.weight is not None:
            mass = mass * (mass.sum() / dot(mass, sample.weight))
        cases, floor = float(mass.sum()), self._floor(mass)
        if not dot(mass, self._smallest < self._largest) + dot(mass, self._zeros):
            return 1.0, floor
        given, mass = np.log(np.maximum(self._given, floor) / self._largest), mass / cases
        observed = dot(mass, given)
        if cases * dot(mass, given < 0) < _FEWEST_MISSES - 1e-9:
            calibrated = self._expected(mass, 1.0, floor)[0]
            observed = (cases * observed + _ADDED_CASES * calibrated) / (cases + _ADDED_CASES)
        self._start = self._power(mass, floor, observed)
        return 1 / self._start, floor

    def _floor(self, mass: Floats) -> float:
        smallest = float(self._smallest.min(where=mass > 0, initial=1.0))
        floor = min(smallest, 1 / float(mass.sum()), 0.25) / 2
        if happened := dot(mass, self._given == 0):
            floor = max(floor, min(happened / dot(mass, self._zeros), 0.9 * smallest))
        return max(floor, LEAST)

    def _power(self, mass: Floats, floor: float, observed: float) -> float:
        """Newton's steps, which halve what is known to hold the root when they would leave it."""
        power, low, high = self._start, 0.0, inf
        for _ in range(_MOST_STEPS):
            expected, slope = self._expected(mass, power, floor)
            low, high = (power, high) if expected < observed else (low, power)
            step = (observed - expected) / max(slope, LEAST)
            moved = float(np.clip(power + step, power / 4, power * 4))
            moved = min(max(moved, 1 / HOTTEST), 1 / COLDEST)
            if abs(moved - power) < 1e-9 * power:
                return moved
            power = moved if low < moved < high else sqrt(low * high)
        return power

    def _expected(self, mass: Floats, power: float, floor: float) -> tuple[float, float]:
        """The mean log-probability that the corrected forecasts expect, and its slope."""
        near, floor = self._near, floor if dot(mass, self._zeros) else LEAST
        if near is None or near.floor != floor or abs(power / near.power - 1) > _REACH:
            near = self._near = _Expansion.of(self._sample.prob, power, floor)
        cubic, step = Polynomial(dots(near.terms, mass)), power - near.power
        return float(cubic(step)), float(cubic.deriv()(step))
