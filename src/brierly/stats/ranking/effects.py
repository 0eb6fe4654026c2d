"""Least squares for loss = forecaster + question, on a connected set of shared questions."""

import numpy as np
from scipy import sparse

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.ranking.answers import AnswerLosses, by_forecaster, sums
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

    matrix: sparse.csr_array
    forecaster_weight: Floats
    question_weight: Floats
    information: Floats
    forecaster_information: Floats
    importance: Floats
    overlap: sparse.csr_array | None

    @classmethod
    def of(cls, answers: AnswerLosses) -> "Participation":
        return cls._of(by_forecaster(answers.weight, answers.forecaster, answers.question))

    @classmethod
    def of_rows(cls, forecaster: Ints, question: Ints, weight: Floats) -> "Participation":
        """From rows in any order, of which several may make one answer."""
        return cls._of(sparse.csr_array((weight, (forecaster, question))))

    @classmethod
    def _of(cls, matrix: sparse.csr_array) -> "Participation":
        def alike(values: Floats) -> sparse.csr_array:
            return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)

        weight, question = matrix.data, matrix.indices
        question_weight, crowds = sums(question, weight), np.bincount(question)
        share = weight / question_weight[question]
        information, importance = weight * (1 - share), question_weight / crowds
        overlap = None
        # Small crowds link people only through long chains, which take the solver many steps.
        if crowds @ crowds <= _SMALL_CROWD * len(question):
            overlap = sparse.csr_array(alike(share) @ matrix.T)
        return cls(
            matrix,
            matrix.sum(axis=1),
            question_weight,
            information,
            alike(information).sum(axis=1),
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
    residual = departure + crowd[answers.question] - effect[answers.forecaster]
    return FittedEffects(effect + level, means - crowd - level, residual)
