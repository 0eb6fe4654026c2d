"""Scoring rules. Each gives one loss per row; lower is better.

`prob` is the event's probability, shape (n,), or one per category, shape (n, K). `outcome` holds
0/1 or category numbers. With no outcome a rule gives each row's loss under every outcome that
could have happened, shape (K, n).
"""

from typing import Protocol

import numpy as np

from brierly.stats.arrays import Array, Floats
from brierly.stats.blocks import row_sums

_NO_AND_YES = np.array([[0.0], [1.0]])


class Rule(Protocol):
    def __call__(self, prob: Floats, outcome: Array | None = None) -> Floats: ...


def brier(prob: Floats, outcome: Array | None = None) -> Floats:
    """Squared error: 0 to 1 for an event, and summed over categories, 0 to 2."""
    if prob.ndim == 1:
        error: Floats = prob - (_NO_AND_YES if outcome is None else outcome)
        error *= error
        return error
    given = _at(prob, outcome)
    elsewhere = np.einsum("nk,nk->n", prob, prob) - given * given
    loss: Floats = np.maximum(elsewhere, 0) + (1 - given) ** 2
    return loss


def half_brier(prob: Floats, outcome: Array | None = None) -> Floats:
    return brier(prob, outcome) / 2


def log_loss(prob: Floats, outcome: Array | None = None) -> Floats:
    """Natural logarithm, never clipped: a certain, wrong forecast loses infinitely."""
    with np.errstate(divide="ignore"):
        loss: Floats = np.log(_given(prob, outcome))
    return np.subtract(0.0, loss, out=loss)


def total(rule: Rule, prob: Floats, outcome: Array) -> float:
    """The sum of the rows' losses. Logarithms are slow, so one serves a product of 16 rows."""
    if rule is log_loss and len(prob) > 1000:
        given = _given(prob, outcome)
        whole = len(given) // 16 * 16
        products = np.append(given[:whole].reshape(16, -1).prod(axis=0), given[whole:])
        # Where all are near 1, rounding a product would cost a tiny loss its digits.
        if products.min() > 1e-300 and (loss := -np.log(products).sum()) > 1e-3 * len(given):
            return float(loss)
    return float(np.add.reduce(rule(prob, outcome)))


def rps(prob: Floats, outcome: Array | None = None) -> Floats:
    """Ranked probability score: the Brier scores of "at most category k", summed over k."""
    if prob.ndim == 1:
        return brier(prob, outcome)
    at_most = np.add.accumulate(prob[:, :-1], axis=1)
    if outcome is not None:
        at_most -= outcome[:, None] <= np.arange(at_most.shape[1])
        at_most *= at_most
        return row_sums(at_most)
    # Under every outcome at once, the terms before it and those from it on are running sums.
    losses = np.zeros(prob.shape)
    np.cumsum(at_most**2, axis=1, out=losses[:, 1:])
    losses[:, :-1] += np.cumsum((1 - at_most[:, ::-1]) ** 2, axis=1)[:, ::-1]
    return losses.T


def _given(prob: Floats, outcome: Array | None) -> Floats:
    """The probability of what happened."""
    if prob.ndim == 2:
        return _at(prob, outcome)
    given: Floats = prob + ((_NO_AND_YES if outcome is None else outcome) - 1.0)
    return np.abs(given, out=given)


def _at(values: Floats, outcome: Array | None) -> Floats:
    return values.T if outcome is None else values[np.arange(len(values)), outcome]
