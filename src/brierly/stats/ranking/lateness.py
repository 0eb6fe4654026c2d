"""What it is worth to join a question late, so that it can be given back.

Every forecast shows what its maker would have scored by joining just then. That onward loss is
fitted as forecaster + question + trend(time), and what is left as the question's own curve(time).
Both are linear between knots. Small penalties settle what the data leave open, and they favour
time: a gain seen only in people who are always late is not taken for skill.
"""

import numpy as np
from scipy import linalg

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.ranking.answers import sums
from brierly.stats.ranking.effects import Participation
from brierly.stats.scores.updates import Spans

# Closer together at the end of the window, where the answer often comes into view.
KNOTS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
# Penalties, in forecasts' worth: on a forecaster's effect, and on a step between two knots. The
# trend is the cheapest, so it takes what is ambiguous; a question's curve needs several forecasts.
SKILL_PENALTY = 1.0
TREND_PENALTY = 0.1
CURVE_PENALTY = 2.0


@frozen(slots=True)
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
    people, questions = int(forecaster.max()) + 1, int(question.max()) + 1
    # A burst of updates counts as one forecast for each tenth of the window that it covers.
    weight = np.where(
        stood.first | (stood.end == 1), 1.0, np.minimum(10 * (stood.end - stood.start), 1.0)
    )
    left = np.searchsorted(KNOTS[1:-1], stood.start, side="right")
    times = _KnotShares(left, (stood.start - KNOTS[left]) / np.diff(KNOTS)[left])
    by_question = times.in_curves(question)
    totals, beside = by_question.totals(weight, questions), by_question.beside(weight, questions)

    rows = onward, forecaster, question, weight, stood.first.nonzero()[0]
    effect, trend, covariance = _trend(*rows, times, totals, beside)
    rest = onward - effect[forecaster] - times.read(trend)
    known = totals, beside, by_question.totals(weight * rest, questions)
    heights = np.concatenate(
        map_blocks(lambda some: _curves(*(one[some] for one in known)), questions, len(KNOTS))
    )
    fitted = by_question.read(heights)
    gain = heights[:, 0][question] - fitted - times.read(trend)

    # The trend was fitted without the curves, so their departures from a level count as noise.
    level = sums(question, weight * rest) / totals.sum(axis=1)
    variance = (weight * (rest - level[question]) ** 2).sum() / max(weight.sum() - questions, 1)
    values, vectors = np.linalg.eigh(variance * covariance)
    joins = times.in_curves(forecaster).totals(stood.first.astype(np.float64), people)
    exposure = joins[:, 1:] / np.maximum(joins.sum(axis=1, keepdims=True), 1)
    return Lateness(gain, exposure @ (vectors * np.sqrt(np.maximum(values, 0))))


@frozen(slots=True)
class _KnotShares:
    """Each row lies a share `along` the way from the knot `left` to the next."""

    left: Ints
    along: Floats

    def in_curves(self, curve: Ints) -> "_KnotShares":
        """With a curve for each code, and the knots of all numbered on."""
        return _KnotShares(curve.astype(np.intp) * len(KNOTS) + self.left, self.along)

    def read(self, heights: Floats) -> Floats:
        left, right = heights.take(self.left), heights.ravel()[1:].take(self.left)
        return np.asarray(left + self.along * (right - left))

    def totals(self, values: Floats, curves: int) -> Floats:
        """For each curve and knot: each row's value, shared between the knots on its two sides."""
        onward = sums(self.left, values * self.along, curves * len(KNOTS))
        totals = sums(self.left, values, len(onward)) - onward
        totals[1:] += onward[:-1]
        return totals.reshape(curves, -1)

    def beside(self, weight: Floats, curves: int) -> Floats:
        """For each curve and knot: the summed products of its share and the next knot's."""
        products = weight * self.along * (1 - self.along)
        return sums(self.left, products, curves * len(KNOTS)).reshape(curves, -1)


def _normal_bands(totals: Floats, beside: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The diagonal of the curves' normal equations, and the band beside it."""
    band = beside.copy()
    band[..., :-1] -= penalty
    # A row's shares add up to 1 and a level costs no penalty, so each line adds up to its total.
    diagonal = totals - band
    diagonal[..., 1:] -= band[..., :-1]
    return diagonal, band


def _curves(totals: Floats, beside: Floats, targets: Floats) -> Floats:
    """Each question's heights at the knots."""
    diagonal, band = _normal_bands(totals, beside, CURVE_PENALTY)
    bands = np.stack([diagonal.ravel(), band.ravel()])
    heights = linalg.solveh_banded(bands, targets.ravel(), lower=True, check_finite=False)
    return np.asarray(heights.reshape(targets.shape))


def _trend(
    onward: Floats,
    forecaster: Ints,
    question: Ints,
    weight: Floats,
    first: Ints,
    times: _KnotShares,
    totals: Floats,
    beside: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Fit forecaster + question + trend: the forecasters' effects, the trend's heights, and the
    covariance, per unit of noise, of all but the first height, which is 0.

    Questions and then forecasters are taken out of the loss and of each knot's shares, which leaves
    one equation for each knot. `first` has the span at which each answer starts.
    """
    design = Participation.of(forecaster[first], question[first], np.add.reduceat(weight, first))
    people, question_weight = len(design.forecaster_weight), design.question_weight
    departure = weight * (onward - (sums(question, weight * onward) / question_weight)[question])
    shares = totals / question_weight[:, None]
    crossed = times.in_curves(forecaster).totals(weight, people) - design.matrix @ shares
    targets = np.column_stack([sums(forecaster, departure), crossed[:, 1:]])
    # Six digits are far more than the data give.
    effects = design.effects(targets, 1e-6, SKILL_PENALTY)
    explained = crossed[:, 1:].T @ effects

    diagonal, band = _normal_bands(totals.sum(axis=0), beside.sum(axis=0), TREND_PENALTY)
    normal = np.diag(diagonal) + np.diag(band[:-1], 1) + np.diag(band[:-1], -1) - totals.T @ shares
    covariance = np.linalg.inv(normal[1:, 1:] - explained[:, 1:])
    trend = covariance @ (times.totals(departure, 1)[0, 1:] - explained[:, 0])
    return effects[:, 0] - effects[:, 1:] @ trend, np.append(0, trend), covariance
