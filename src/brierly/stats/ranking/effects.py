"""Least squares for loss = forecaster + question, on a connected set of shared questions."""

import numpy as np
from scipy import sparse

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.ranking.answers import AnswerLosses, by_column, sum_parts, sums
from brierly.stats.ranking.solve import solve

# Up to this many on a question, listing their pairs costs less than the solver's steps would.
_SMALL_CROWD = 12


@frozen(slots=True)
class Participation:
    """Who answered what, as a forecasters-by-questions matrix of weights.

    `information` is each answer's weight, less the part spent on learning its question's
    difficulty. `importance` is each question's share of the average that sets the scale.
    `overlap` says how much each two forecasters share, where few answer each question.
    """

    matrix: sparse.csc_array
    forecaster_weight: Floats
    question_weight: Floats
    information: Floats
    forecaster_information: Floats
    importance: Floats
    overlap: sparse.csr_array | None

    @classmethod
    def of(cls, forecaster: Ints, question: Ints, weight: Floats) -> "Participation":
        """From answers in order of question."""
        matrix = by_column(weight, forecaster, question)
        question_weight, crowds = sums(question, weight), np.diff(matrix.indptr)
        information = weight * (1 - weight / question_weight[question])
        importance, overlap = question_weight / crowds, None

        def shared(part: sparse.csc_array, questions: slice, _: slice) -> sparse.csr_array:
            shares = part.T.copy()
            shares.data /= question_weight[questions].repeat(crowds[questions])
            return sparse.csr_array(part.tocsr() @ shares)

        # Small crowds link people only through long chains, which take the solver many steps.
        if crowds @ crowds <= _SMALL_CROWD * len(question):
            overlap = sum_parts(shared, matrix)
        return cls(
            matrix,
            sums(forecaster, weight),
            question_weight,
            information,
            sums(forecaster, information),
            importance / importance.sum(),
            overlap if overlap is not None and overlap.nnz < 2 * matrix.nnz else None,
        )

    def effects(self, totals: Floats, tolerance: float, penalty: float = 0.0) -> Floats:
        """Forecaster effects, from columns of their summed departures from question means.

        `penalty` draws each towards 0, as that many answers would.
        """
        diagonal = self.forecaster_information + penalty
        # Without a penalty effects are known only up to a constant: this holds their mean at 0.
        anchor = np.zeros_like(diagonal) if penalty else diagonal / np.sqrt(diagonal.sum())

        def product(effects: Floats) -> Floats:
            if self.overlap is None:
                peers = self.matrix @ ((self.matrix.T @ effects) / self.question_weight[:, None])
            else:
                peers = self.overlap @ effects
            departures = (self.forecaster_weight[:, None] + penalty) * effects - peers
            return np.asarray(departures + np.outer(anchor, anchor @ effects))

        return solve(product, diagonal, totals, tolerance)


@frozen(slots=True)
class FittedEffects:
    """Each forecaster's score on the average question, and each question's excess over it."""

    score: Floats
    difficulty: Floats
    residual: Floats


def fit(answers: AnswerLosses, design: Participation) -> FittedEffects:
    means = sums(answers.question, answers.weight * answers.loss) / design.question_weight
    departure = answers.loss - means[answers.question]
    totals = sums(answers.forecaster, answers.weight * departure)
    effect = design.effects(totals[:, None], 1e-12)[:, 0]
    crowd = (design.matrix.T @ effect) / design.question_weight
    level = design.importance @ (means - crowd)
    departure += crowd[answers.question]
    departure -= effect[answers.forecaster]
    return FittedEffects(effect + level, means - crowd - level, departure)
