"""Logistic regression on counts of events, by damped Newton steps."""

from dataclasses import dataclass
from math import log1p

import numpy as np

from brierly.stats.arrays import Array, Floats
from brierly.stats.blocks import sum_blocks

_MOST_STEPS = 2000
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

    A step that could move a log-odds by d > 1 is cut to log(1 + d). That always gains likelihood
    on this loss, so no line search is needed.
    """
    size = len(features) + 1
    reach = np.ones(size)
    reach[1:] = np.maximum(features.max(axis=1), -features.min(axis=1))
    coefficients = start.copy()

    def derivatives(cells: slice) -> Floats:
        design = np.ones((size, cells.stop - cells.start))
        design[1:] = features[:, cells]
        log_odds = np.einsum("k,kn->n", coefficients, design)
        chance = expit(log_odds if offset is None else log_odds + offset[cells])
        expected = (events[cells] + others[cells]) * chance
        terms = np.empty((size + 1, len(chance)))
        np.subtract(events[cells], expected, out=terms[0])
        np.multiply(design, expected * (1 - chance), out=terms[1:])
        return np.asarray(np.einsum("jn,kn->jk", terms, design))

    for _ in range(_MOST_STEPS):
        sums = sum_blocks(derivatives, len(events), width=4)
        try:
            covariance = np.asarray(np.linalg.inv(sums[1:]))
        except np.linalg.LinAlgError:
            return None
        step = covariance @ sums[0]
        moved = float(np.abs(step) @ reach)
        if not moved < np.inf:
            return None
        coefficients += step if moved <= 1 else step * (log1p(moved) / moved)
        if moved < _SMALL_STEP:
            return Fit(coefficients, covariance) if (covariance.diagonal() > 0).all() else None
    return None
