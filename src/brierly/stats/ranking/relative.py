"""Relative skill from a pairwise tournament (Cramer and others 2022), as hubs publish it."""

import numpy as np
from scipy import sparse

from brierly.stats.arrays import Floats, Ints
from brierly.stats.ordering import renumbered


def relative_skill(
    loss: Floats, forecaster: Ints, question: Ints, weight: Floats | None, baseline: int
) -> Floats:
    """By forecaster's code, its skill over that of the baseline; NaN where either has none.

    Two forecasters' ratio is that of their mean losses on the questions that both answered. A
    skill is the geometric mean of the ratios to everyone met, with a ratio of 1 to oneself.
    """
    question, questions = renumbered(question)
    answer, answers = renumbered(forecaster.astype(np.int64) * questions + question)
    rows = np.empty(answers, np.intp)
    rows[answer] = np.arange(len(answer))
    # Several rows on one question count as their mean.
    each = np.bincount(answer, loss if weight is None else loss * weight) / np.bincount(answer)
    count, places = max(int(forecaster.max()), baseline) + 1, (forecaster[rows], question[rows])
    # The imaginary part counts the shared questions, which keeps a pair whose losses are 0.
    losses = sparse.csr_array((each + 1j, places), (count, questions))
    answered = sparse.csr_array((np.ones(answers), places), (count, questions))
    sums = sparse.csr_array(losses @ answered.T).tocoo()
    own, other = sums.coords
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(own == other, 0, np.log(sums.data.real))
        met = np.bincount(own, minlength=count)
        skill = (np.bincount(own, logs, count) - np.bincount(other, logs, count)) / met
        relative = np.exp(np.where(met > 1, skill, np.nan) - skill[baseline])
    return np.where(np.isfinite(relative) & (met[baseline] > 1), relative, np.nan)
