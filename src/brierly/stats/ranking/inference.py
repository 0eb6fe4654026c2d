"""Intervals for the adjusted scores, and who could still be first."""

import numpy as np
from scipy import special

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ranking.sampling import Errors

# Only the strongest few are tried as rivals. Leaving out the rest can only keep more people in.
RIVALS = 16


def margins(errors: Errors, timing: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Each score's standard error, and the distances down and up to its interval's limits."""
    own, common = _own_variance(errors), errors.common @ errors.common
    variance = np.maximum(own + 2 * (errors.own @ errors.common) + common, 0)
    variance += np.maximum(_squares(errors.linked) - _squares(errors.local), 0) + _squares(timing)
    freedom = _freedom(own + errors.doubt, errors.own_freedom, common, errors.common_freedom)
    quantile = special.stdtrit(freedom, (1 + level) / 2)
    padded = variance + errors.doubt + errors.extrapolation
    # Losses are skewed: it is the rare large one that a sample lacks.
    return (
        np.sqrt(variance),
        quantile * np.sqrt(padded),
        quantile * np.sqrt(padded + errors.surprise),
    )


def could_be_first(
    score: Floats, errors: Errors, timing: Floats, ranked: Ints, level: float
) -> Bools:
    """For each of `ranked`, whether no rival is clearly better.

    The true best can be wronged only in their own comparisons with the others, so one-sided
    paired tests share the error rate among that many, not among all pairs.
    """
    own = _own_variance(errors)
    alone = own + errors.doubt
    pessimistic = score + 3 * np.sqrt(alone + _squares(errors.linked - errors.local))
    rivals = ranked[np.argsort(pessimistic[ranked], kind="stable")[:RIVALS]]

    together = (errors.own @ errors.own[rivals].T).toarray()
    variance = np.maximum(alone[:, None] + alone[rivals] - 2 * together, 0)
    variance += np.maximum(_apart(errors.linked, rivals) - _apart(errors.local, rivals), 0)
    variance += _apart(timing, rivals)
    freedom = _freedom(
        alone[:, None], errors.own_freedom[:, None], alone[rivals], errors.own_freedom[rivals]
    )
    gap = score[:, None] - score[rivals]
    behind = gap > 0
    chance = np.ones_like(gap)
    with np.errstate(divide="ignore"):
        chance[behind] = special.stdtr(freedom[behind], -gap[behind] / np.sqrt(variance[behind]))
    return np.asarray(chance[ranked].min(axis=1) * max(len(ranked) - 1, 1) >= 1 - level)


def _own_variance(errors: Errors) -> Floats:
    return np.add.reduceat(errors.own.data**2, errors.own.indptr[:-1])


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _apart(rows: Floats, rivals: Ints) -> Floats:
    """Squared distances from every row to the rivals' rows."""
    squares = _squares(rows)
    return np.maximum(squares[:, None] + squares[rivals] - 2 * rows @ rows[rivals].T, 0)


def _freedom(
    first: Floats, first_freedom: Floats, second: Floats | float, second_freedom: Floats | float
) -> Floats:
    """Degrees of freedom of a sum of two variances, which may come from the same clusters."""
    total = first + second
    share = np.divide(first, total, out=np.full_like(total, 0.5), where=total > 0)
    return np.asarray(1 / (share / first_freedom + (1 - share) / second_freedom))
