"""Logistic regression on counts of events, by damped Newton steps."""

from dataclasses import dataclass
from math import log1p

import numpy as np

from brierly.stats.arrays import Array, Floats
from brierly.stats.blocks import dots, sum_blocks

_MOST_STEPS = 2000
_SAFE_STEP = 1.7
# Convergence is quadratic: after a step this small, the error is about its square.
_SMALL_STEP = 3e-5


@dataclass(frozen=True, slots=True)
class Fit:
    """The intercept comes first. `covariance` is the inverse of the information."""

    coefficients: Floats
    covariance: Floats


def logit(prob: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(prob / (1 - prob))


def expit(log_odds: Floats) -> Floats:
    odds_against = np.exp(np.minimum(-log_odds, 700.0))
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def fit(
    features: Floats, events: Array, others: Array, start: Floats, offset: Floats | None = None
) -> Fit | None:
    """Fit an intercept and one coefficient per row of `features`; None if it does not settle.

    A step that could move a log-odds by d > 1.7 is cut to log(1 + d). On this loss, either kind
    always gains likelihood, so no line search is needed.
    """
    size = len(features) + 1
    reach = np.ones(size)
    reach[1:] = np.maximum(features.max(axis=1), -features.min(axis=1))
    coefficients = start.copy()

    def derivatives(cells: slice) -> Floats:
        given = features[:, cells]
        log_odds = coefficients[0] + (np.zeros(1) if offset is None else offset[cells])
        for coefficient, feature in zip(coefficients[1:], given, strict=True):
            log_odds = log_odds + coefficient * feature
        chance = expit(log_odds)
        expected = (events[cells] + others[cells]) * chance
        terms = np.empty((size + 1, len(expected)))
        np.subtract(events[cells], expected, out=terms[0])
        np.multiply(expected, 1 - chance, out=terms[1])
        np.multiply(given, terms[1], out=terms[2:])
        sums = np.empty((size + 1, size))
        sums[:, 0] = terms.sum(axis=1)
        if size > 1:
            sums[:, 1:] = dots(terms[:, None], given)
        return sums

    for _ in range(_MOST_STEPS):
        sums = sum_blocks(derivatives, len(events), width=2)
        try:
            covariance = np.asarray(np.linalg.inv(sums[1:]))
        except np.linalg.LinAlgError:
            return None
        step = covariance @ sums[0]
        moved = float(np.abs(step) @ reach)
        if not moved < np.inf:
            return None
        coefficients += step if moved <= _SAFE_STEP else step * (log1p(moved) / moved)
        if moved < _SMALL_STEP:
            return Fit(coefficients, covariance) if (covariance.diagonal() > 0).all() else None
    return None
