"""Least squares for loss = forecaster + question, on a connected set of shared questions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from brierly.stats.arrays import Floats
from brierly.stats.ranking.answers import Answers, by_forecaster, sums
from brierly.stats.ranking.solve import solve

_SMALL_CROWD = 12


@dataclass(frozen=True, slots=True)
class Design:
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
    def of(cls, answers: Answers) -> "Design":
        weight, question = answers.weight, answers.question
        question_weight = sums(question, weight)
        information = weight * (1 - weight / question_weight[question])
        crowds = np.bincount(question)
        importance = question_weight / crowds
        matrix, overlap = by_forecaster(weight, answers.forecaster, question), None
        # Small crowds link people only through long chains, which take the solver many steps.
        if crowds @ crowds <= _SMALL_CROWD * len(question):
            shares = by_forecaster(weight / question_weight[question], answers.forecaster, question)
            overlap = sparse.csr_array(shares @ matrix.T)
        return cls(
            matrix,
            sums(answers.forecaster, weight),
            question_weight,
            information,
            sums(answers.forecaster, information),
            importance / importance.sum(),
            overlap if overlap is not None and overlap.nnz < 2 * matrix.nnz else None,
        )

    def effects(self, totals: Floats, tolerance: float) -> Floats:
        """Forecaster effects, from columns of their summed departures from question means."""
        diagonal = self.forecaster_information
        anchor = diagonal / np.sqrt(diagonal.sum())

        def product(effects: Floats) -> Floats:
            if self.overlap is None:
                peers = self.matrix @ ((self.matrix.T @ effects) / self.question_weight[:, None])
            else:
                peers = self.overlap @ effects
            departures = self.forecaster_weight[:, None] * effects - peers
            # Effects are known only up to a constant: the last term holds their mean at 0.
            return np.asarray(departures + np.outer(anchor, anchor @ effects))

        return solve(product, diagonal, totals, tolerance)


@dataclass(frozen=True, slots=True)
class Fit:
    """Each forecaster's score on the average question, and each question's excess over it."""

    score: Floats
    difficulty: Floats
    residual: Floats


def fit(answers: Answers, design: Design) -> Fit:
    means = sums(answers.question, answers.weight * answers.loss) / design.question_weight
    departure = answers.loss - means[answers.question]
    totals = sums(answers.forecaster, answers.weight * departure)
    effect = design.effects(totals[:, None], 1e-12)[:, 0]
    crowd = (design.matrix.T @ effect) / design.question_weight
    level = design.importance @ (means - crowd)
    residual = departure + crowd[answers.question] - effect[answers.forecaster]
    return Fit(effect + level, means - crowd - level, residual)
