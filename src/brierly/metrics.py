"""Plain functions: arrays in, one number out, with the outcome first as in scikit-learn.

With several categories, `prob` is a table whose column names are the labels, or a matrix whose
columns are the outcomes 0 to K - 1. Missing values are refused, since a bare number cannot say
what it left out; `brierly.score` accounts for them.
"""

import math
from typing import Any

import numpy as np

from brierly.errors import InputError
from brierly.stats.arrays import Floats
from brierly.stats.blocks import dot, sum_blocks
from brierly.stats.calibration import isotonic
from brierly.stats.scores import rules
from brierly.stats.scores.numeric import ensemble_crps
from brierly.stats.tallies.tally import Tally
from brierly.validate import arrays
from brierly.validate.arrays import Arrays


def brier(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The Brier score: from 0 to 1 for an event; summed over categories, from 0 to 2."""
    return _mean(rules.brier, Arrays.of(outcome, prob, weight))


def log_loss(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The log loss in natural logs, never clipped: infinite if a certain forecast was wrong."""
    return _mean(rules.log_loss, Arrays.of(outcome, prob, weight))


def rps(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The ranked probability score of categories in their columns' order, from 0 to K - 1."""
    return _mean(rules.rps, Arrays.of(outcome, prob, weight))


def auc(outcome: Any, prob: Any, *, weight: Any = None) -> float:
    """The area under the ROC curve; with categories, the mean of each one's against the rest."""
    areas = [tally.area for tally in Tally.of_each(Arrays.of(outcome, prob, weight).sample())]
    known = [area for area in areas if area is not None]
    if len(known) < len(areas):
        raise InputError("The AUC is undefined: every outcome must have happened at least once.")
    return sum(known) / len(known)


def decompose(outcome: Any, prob: Any, *, weight: Any = None) -> isotonic.Decomposition:
    """The isotonic decomposition: Brier score = reliability - resolution + uncertainty."""
    given = Arrays.of(outcome, prob, weight)
    fits = [isotonic.steps(tally) for tally in Tally.of_each(given.sample())]
    return isotonic.decompose(_mean(rules.brier, given), fits)


def crps(observed: Any, members: Any, *, weight: Any = None, fair: bool = False) -> float:
    """The mean CRPS of ensembles, one a row. The fair form allows for the ensemble's size."""
    arrays.check_same_index(observed=observed, members=members, weight=weight)
    observed, members = arrays.numbers(observed, "observed"), arrays.numbers(members, "members")
    if observed.ndim == 0 and members.ndim == 1:
        observed, members = observed[None], members[None]
    if observed.ndim != 1 or members.ndim != 2 or members.shape[1] < 1 + fair:
        raise InputError(
            f"observed has the shape {observed.shape} and members {members.shape}. Give one row "
            "of members for each observation, and at least two members for the fair CRPS."
        )
    arrays.check_lengths(observed=observed, members=members)
    observed = np.asarray(observed, np.float64)
    with np.errstate(invalid="ignore"):
        losses = ensemble_crps(members, observed, fair)
    if not math.isfinite(total := np.add.reduce(losses)):
        for name, values in (("observed", observed), ("members", members)):
            arrays.refuse_unless(np.isfinite(values), values, slice(0, None), name, "finite")
    if weight is None:
        return float(total) / len(losses)
    return float(np.average(losses, weights=arrays.weights(weight, observed)))


def _mean(rule: rules.Rule, given: Arrays) -> float:
    weight, rows = given.weight, len(given.outcome)
    width = given.prob.size // rows
    if weight is None:
        total = sum_blocks(lambda block: rules.total(rule, *given.checked(block)), rows, width)
        return total / rows

    def weighed(block: slice) -> Floats:
        loss, mass = rule(*given.checked(block)), weight[block]
        if not mass.all():  # A weight of 0 removes a row, even if its loss is infinite.
            loss = np.where(mass > 0, loss, 0)
        return np.array([dot(loss, mass), mass.sum()])

    total, mass = sum_blocks(weighed, rows, width)
    return float(total / mass)
