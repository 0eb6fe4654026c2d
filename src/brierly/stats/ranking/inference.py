"""Intervals for the adjusted scores, and who could still be first."""

import numpy as np
from scipy import special

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ranking.sampling import ScoreErrors

# Only the strongest few are tried as rivals. Leaving out the rest can only keep more people in.
RIVALS = 16


def effect_variance(errors: ScoreErrors, timing: Floats) -> Floats:
    """Of each score beside the others', with what a short record cannot rule out."""
    return errors.steadied_variance + errors.own_allowance + _indirect(errors, timing)


def margins(
    errors: ScoreErrors, timing: Floats, extrapolation: Floats, level: float
) -> tuple[Floats, Floats, Floats]:
    """Each score's standard error, and the distances down and up to its interval's limits."""
    own, common = errors.own_variance, errors.common @ errors.common
    variance = errors.variance + _indirect(errors, timing)
    df = _combined_df(own + errors.own_allowance, errors.own_df, common, errors.common_df)
    critical_value = np.asarray(special.stdtrit(df, (1 + level) / 2), np.float64)
    padded: Floats = variance + errors.own_allowance + errors.cluster_allowance
    # Extrapolation is not measured between clusters, so their number does not widen it.
    padded += (extrapolation * special.ndtri((1 + level) / 2) / critical_value) ** 2
    # Losses are skewed: it is the rare large one that a sample lacks.
    return (
        np.sqrt(variance),
        critical_value * np.sqrt(padded),
        critical_value * np.sqrt(padded + errors.reversal),
    )


def could_be_first(
    score: Floats, errors: ScoreErrors, shifts: Floats, ranked: Ints, level: float, tie: float
) -> Bools:
    """For each of `ranked`, whether no rival is clearly better.

    The true best can be wronged only in their own comparisons with the others, so one-sided
    paired tests share the error rate among that many, not among all pairs. `shifts` has a column
    for each further error, such as that of the time trend, with its effect on every score.
    """
    alone = errors.own_variance + errors.own_allowance
    pessimistic = score + 3 * np.sqrt(alone + _squares(errors.linked - errors.local))
    rivals = ranked[np.argsort(pessimistic[ranked], kind="stable")[:RIVALS]]

    together = (errors.own @ errors.own[rivals].T).toarray()
    variance = np.maximum(alone[:, None] + alone[rivals] - 2 * together, 0)
    variance += np.maximum(_apart(errors.linked, rivals) - _apart(errors.local, rivals), 0)
    variance += _apart(shifts, rivals)
    df = _combined_df(alone[:, None], errors.own_df[:, None], alone[rivals], errors.own_df[rivals])
    gap = score[:, None] - score[rivals]
    behind = gap > tie
    chance = np.ones_like(gap)
    with np.errstate(divide="ignore"):
        chance[behind] = special.stdtr(df[behind], -gap[behind] / np.sqrt(variance[behind]))
    return np.asarray(chance[ranked].min(axis=1) * max(len(ranked) - 1, 1) >= 1 - level)


def _indirect(errors: ScoreErrors, timing: Floats) -> Floats:
    """The variance that comes of links through other people, and of the time trend."""
    return np.maximum(_squares(errors.linked) - _squares(errors.local), 0) + _squares(timing)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _apart(rows: Floats, rivals: Ints) -> Floats:
    """Squared distances from every row to the rivals' rows."""
    squares = _squares(rows)
    return np.maximum(squares[:, None] + squares[rivals] - 2 * rows @ rows[rivals].T, 0)


def _combined_df(
    first: Floats, first_df: Floats, second: Floats | float, second_df: Floats | float
) -> Floats:
    """Degrees of freedom of a sum of two variances, which may come from the same clusters."""
    total = first + second
    share = np.divide(first, total, out=np.full_like(total, 0.5), where=total > 0)
    return np.asarray(1 / (share / first_df + (1 - share) / second_df))
