"""What it is worth to join a question late, so that it can be given back.

Every forecast shows what its maker would have scored by joining just then. That onward loss is
fitted as forecaster + trend(time) + the question's own curve(time), with curves linear between
knots. Small penalties settle what the data leave open, and they favour time: a gain seen only in
people who are always late is not taken for skill.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from brierly.stats.arrays import Floats, Ints
from brierly.stats.ranking.answers import sums
from brierly.stats.ranking.solve import solve
from brierly.stats.scores.updates import Spans

# Closer together at the end of the window, where the answer often comes into view.
KNOTS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
# Penalties, in forecasts' worth: on a forecaster's effect, and on a step between two knots.
SKILL_PENALTY = 1.0
TREND_PENALTY = 0.1
CURVE_PENALTY = 2.0


@dataclass(frozen=True, slots=True)
class Lateness:
    """`gain` is, for each span, how much lower a loss comes of joining then than at the opening.

    `errors` has a row for each forecaster; its product with its transpose is the covariance of
    their mean gains that comes of not knowing the trend.
    """

    gain: Floats
    errors: Floats


def onward_loss(loss: Floats, stood: Spans) -> Floats:
    """For each span, its forecaster's time-averaged loss from then to the end of the window."""
    beyond = np.append(np.flatnonzero(stood.first), len(loss))[np.cumsum(stood.first)]
    area = np.append(0.0, np.cumsum(loss * (stood.end - stood.start)))
    remaining = 1 - stood.start
    # A forecast that stands to the end keeps its own loss, free of the running sum's rounding.
    replaced = (stood.end < 1) & (remaining > 1e-6)
    return np.asarray(np.divide(area[beyond] - area[:-1], remaining, loss.copy(), where=replaced))


def lateness(onward: Floats, forecaster: Ints, question: Ints, stood: Spans) -> Lateness:
    """Arrays have an entry for each span."""
    people, knots = int(forecaster.max()) + 1, len(KNOTS)
    questions = int(question.max()) + 1
    # A burst of updates counts as one forecast for each tenth of the window that it covers.
    weight = np.where(
        stood.first | (stood.end == 1), 1.0, np.minimum(10 * (stood.end - stood.start), 1.0)
    )
    trend = _interpolation(stood.start, np.zeros_like(question), 1)
    curves = _interpolation(stood.start, question, questions)
    who = sparse.csr_array((np.ones(len(onward)), forecaster, np.arange(len(onward) + 1)))
    # The trend is 0 at the opening, since each question's curve carries its level.
    shared = sparse.hstack([who, trend[:, 1:]], format="csr")

    steps = sparse.csr_array(np.diff(np.eye(knots), axis=0))
    roughness = steps.T @ steps
    weighted = sparse.diags_array(weight) @ curves
    within = curves.T @ weighted + sparse.kron(
        sparse.eye_array(questions), CURVE_PENALTY * roughness, format="csr"
    )
    factor = linalg.cholesky_banded([np.append(0, within.diagonal(1)), within.diagonal()])
    crossed = shared.T @ weighted
    penalty = sparse.block_diag(
        [SKILL_PENALTY * sparse.eye_array(people), TREND_PENALTY * roughness[1:, 1:]]
    )
    normal = shared.T @ (sparse.diags_array(weight) @ shared) + penalty

    def fit_curves(totals: Floats) -> Floats:
        return np.asarray(linalg.cho_solve_banded((factor, False), totals, check_finite=False))

    def product(effects: Floats) -> Floats:
        return np.asarray(normal @ effects - crossed @ fit_curves(crossed.T @ effects))

    # The first column gives the effects; the others, the trend's block of the inverse.
    targets = np.zeros((people + knots - 1, knots))
    targets[:, 0] = shared.T @ (weight * onward) - crossed @ fit_curves(weighted.T @ onward)
    targets[people:, 1:] = np.eye(knots - 1)
    solved = solve(product, normal.diagonal(), targets, 1e-6)

    rest = onward - shared @ solved[:, 0]
    heights = fit_curves(weighted.T @ rest)
    fitted = curves @ heights
    gain = heights[::knots][question] - fitted - trend[:, 1:] @ solved[people:, 0]

    variance = weight @ (rest * (rest - fitted)) / max(weight.sum() - questions, 1)
    values, vectors = np.linalg.eigh(variance * solved[people:, 1:])
    joining = sparse.diags_array(stood.first.astype(float)) @ trend[:, 1:]
    joins = np.maximum(sums(forecaster, stood.first.astype(float)), 1)
    exposure = (who.T @ joining).toarray() / joins[:, None]
    return Lateness(gain, exposure @ (vectors * np.sqrt(np.maximum(values, 0))))


def _interpolation(time: Floats, curve: Ints, curves: int) -> sparse.csr_array:
    """The matrix that reads each row's curve at its time, from all curves' heights at the knots."""
    left = np.searchsorted(KNOTS[1:-1], time, side="right")
    along = (time - KNOTS[left]) / np.diff(KNOTS)[left]
    column = curve.astype(np.intp) * len(KNOTS) + left
    return sparse.csr_array(
        (
            np.column_stack([1 - along, along]).ravel(),
            np.column_stack([column, column + 1]).ravel(),
            np.arange(0, 2 * len(time) + 1, 2),
        ),
        shape=(len(time), curves * len(KNOTS)),
    )
