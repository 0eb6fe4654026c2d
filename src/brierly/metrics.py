"""Plain functions: arrays in, one number out, with the outcome first as in scikit-learn.

Missing values are refused, since a bare number cannot say what it left out; `brierly.score`
accounts for them.
"""

import math
from typing import Any

import numpy as np

from brierly.columns import arrays
from brierly.columns.arrays import Arrays
from brierly.errors import InputError
from brierly.stats.arrays import Floats
from brierly.stats.blocks import BLOCK, alone, dot, sum_blocks
from brierly.stats.calibration import isotonic
from brierly.stats.scores import rules
from brierly.stats.scores.numeric import ensemble_crps, weighted_interval_score
from brierly.stats.tallies.tally import Tally


def brier(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The Brier score: the mean squared error of probabilities. Lower is better.

        mean of (p - y)^2

    Here y is 1 if the event happened, and else 0. With categories, the squares are summed over
    them.

    Parameters:
        outcome: What happened in each row: 1 or 0, or the label of a category.
        prob: The event's probability in each row. For categories, a table whose column names are
            the labels, or a matrix whose columns are the outcomes 0 to K - 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        The score: from 0 to 1 for an event, and from 0 to 2 for categories.

    References:
        docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> round(brierly.brier([1, 0], [0.7, 0.4]), 6)  # (0.3^2 + 0.4^2) / 2
        0.125
    """
    return _mean(rules.brier, Arrays.of(outcome, prob, weight))


def log_loss(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The log loss, in natural logs. Lower is better.

        mean of -ln(the probability given to what happened)

    Parameters:
        outcome: What happened in each row: 1 or 0, or the label of a category.
        prob: The event's probability in each row. For categories, a table whose column names are
            the labels, or a matrix whose columns are the outcomes 0 to K - 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        The loss, from 0 up. It is never clipped: infinite if a certain forecast was wrong.

    References:
        docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> round(brierly.log_loss([1, 0], [0.5, 0.5]), 6)  # ln 2
        0.693147
    """
    return _mean(rules.log_loss, Arrays.of(outcome, prob, weight))


def rps(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The ranked probability score of K categories on a scale. Lower is better.

        mean of the sum over k of (P_k - Y_k)^2

    P_k is the probability of category k or an earlier one, in the order of the columns. Y_k is 1 if
    one of those happened, and else 0.

    Parameters:
        outcome: What happened in each row: 1 or 0, or the label of a category.
        prob: The event's probability in each row. For categories, a table whose column names are
            the labels, or a matrix whose columns are the outcomes 0 to K - 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        The score, from 0 to K - 1. It is not divided by K - 1.

    References:
        docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> round(brierly.rps([2], [[0.2, 0.3, 0.5]]), 6)  # 0.2^2 + 0.5^2
        0.29
    """
    return _mean(rules.rps, Arrays.of(outcome, prob, weight))


def auc(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The area under the ROC curve: how well forecasts sort the cases. Higher is better.

        P(p of an event > p of a non-event) + P(they are equal) / 2

    Parameters:
        outcome: What happened in each row: 1 or 0, or the label of a category.
        prob: The event's probability in each row. For categories, a table whose column names are
            the labels, or a matrix whose columns are the outcomes 0 to K - 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        The area, from 0 to 1, where chance gives 0.5. With categories, the mean of each one's
        against the rest.

    References:
        docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> brierly.auc([1, 1, 0, 0], [0.8, 0.3, 0.4, 0.1])  # 3 of the 4 pairs are in order
        0.75
    """
    areas = [tally.area[0] for tally in Tally.of_each(Arrays.of(outcome, prob, weight).sample())]
    if math.isnan(total := sum(areas)):
        raise InputError(
            "The AUC is undefined: every outcome must have happened at least once.",
            code="bad_value",
        )
    return float(total) / len(areas)


def decompose(outcome: Any, prob: Any, *, weight: Any = None) -> isotonic.Decomposition:
    """The isotonic decomposition of the Brier score, which needs no bins.

        Brier score = reliability - resolution + uncertainty

    The fit is the best rising function from p to y. Reliability is the score less the fit's score,
    resolution is the base rate's score less the fit's, and uncertainty is the base rate's score.

    Parameters:
        outcome: What happened in each row: 1 or 0, or the label of a category.
        prob: The event's probability in each row. For categories, a table whose column names are
            the labels, or a matrix whose columns are the outcomes 0 to K - 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        `reliability`, `resolution` and `uncertainty`. With categories, each is summed over them.

    References:
        Dimitriadis, Gneiting and Jordan (2021); docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> parts = brierly.decompose([1, 0], [0.7, 0.4])
        >>> round(parts.reliability, 6), parts.resolution, parts.uncertainty
        (0.125, 0.25, 0.25)
    """
    given = Arrays.of(outcome, prob, weight)
    fitted = np.sum(
        [isotonic.scores(isotonic.steps(one)) for one in Tally.of_each(given.sample())], 0
    )
    return isotonic.Decomposition(
        *isotonic.decompose(_mean(rules.brier, given), fitted)[:, 0].tolist()
    )


def crps(observed: Any, members: Any, *, weight: Any = None, fair: bool = False) -> float:
    """The continuous ranked probability score of ensembles. Lower is better.

        mean of |x_i - y| - sum of |x_i - x_j| / (2 m^2)

    for members x_1 to x_m and an outcome y. The fair form divides by 2 m (m - 1).

    Parameters:
        observed: The number that came about in each row.
        members: A matrix with one ensemble a row.
        weight: Each row's importance. Only their ratios matter.
        fair: Estimate the score of an endless ensemble, of which the members are independent draws.

    Returns:
        The mean over the rows, in the units of `observed`.

    References:
        docs/methods/numeric.md

    Examples:
        >>> import brierly
        >>> brierly.crps([2.0], [[1.0, 3.0]])  # 1 - 4 / 8
        0.5
    """
    observed, members = _rows_of_numbers(observed, weight, "members", members, 1 + fair)
    with np.errstate(invalid="ignore"):
        return _mean_of(
            ensemble_crps(members, observed, fair), weight, observed=observed, members=members
        )


def wis(observed: Any, quantiles: Any, levels: Any, *, weight: Any = None) -> float:
    """The weighted interval score of quantile forecasts. Lower is better.

        mean of 2 (1[y <= q] - t) (q - y)

    over the levels t and their quantiles q, for an outcome y. With the median alone, it is the
    absolute error. Scores over different levels are not comparable.

    Parameters:
        observed: The number that came about in each row.
        quantiles: A matrix with a row for each forecast and a column for each level.
        levels: Each column's level, between 0 and 1.
        weight: Each row's importance. Only their ratios matter.

    Returns:
        The mean over the rows, in the units of `observed`.

    References:
        docs/methods/numeric.md

    Examples:
        >>> import brierly
        >>> round(brierly.wis([5.0], [[0.0, 5.0, 10.0]], [0.1, 0.5, 0.9]), 6)  # (1 + 0 + 1) / 3
        0.666667
    """
    observed, quantiles = _rows_of_numbers(observed, weight, "quantiles", quantiles, 1)
    quantiles, levels = arrays.by_level(quantiles, levels)
    with np.errstate(invalid="ignore"):
        losses = weighted_interval_score(quantiles, levels, observed)
    return _mean_of(losses, weight, observed=observed, quantiles=quantiles)


def _rows_of_numbers(
    observed: Any, weight: Any, name: str, matrix: Any, fewest: int
) -> tuple[Floats, Floats]:
    arrays.check_same_index(observed=observed, **{name: matrix}, weight=weight)
    observed, matrix = arrays.numbers(observed, "observed"), arrays.numbers(matrix, name)
    if observed.ndim == 0 and matrix.ndim == 1:
        observed, matrix = observed[None], matrix[None]
    if observed.ndim != 1 or matrix.ndim != 2 or matrix.shape[1] < fewest:
        least = ", and at least two members for the fair CRPS" if fewest > 1 else ""
        raise InputError(
            f"observed has the shape {observed.shape} and {name} {matrix.shape}. Give one row "
            f"of {name} for each observation{least}.",
            code="bad_shape",
            option=name,
        )
    arrays.check_lengths(observed=observed, **{name: matrix})
    return np.asarray(observed, np.float64), matrix


def _mean_of(losses: Floats, weight: Any, **given: Floats) -> float:
    """A loss that is not finite shows that some of what was `given` is not."""
    if not math.isfinite(total := np.add.reduce(losses)):
        for name, values in given.items():
            arrays.refuse_unless(np.isfinite(values), values, slice(0, None), name, "finite")
    if weight is None:
        return float(total) / len(losses)
    return float(np.average(losses, weights=arrays.weights(weight, losses)))


def _mean(rule: rules.Rule, given: Arrays) -> float:
    weight, rows = given.weight, len(given.outcome)
    width = given.prob.size // rows
    if weight is None:

        def mean() -> float:
            return sum_blocks(lambda at: rules.total(rule, *given.checked(at)), rows, width) / rows

        # A few blocks of one probability a row are done before another thread has woken.
        return alone(mean) if width == 1 and BLOCK < rows < 4 * BLOCK else mean()

    def weighed(block: slice) -> Floats:
        loss, mass = rule(*given.checked(block)), weight[block]
        if not mass.all():  # A weight of 0 removes a row, even if its loss is infinite.
            loss = np.where(mass > 0, loss, 0)
        return np.array([dot(loss, mass), mass.sum()])

    total, mass = sum_blocks(weighed, rows, width)
    return float(total / mass)
