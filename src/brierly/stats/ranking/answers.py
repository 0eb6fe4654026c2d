"""From rows to answers: one loss for each forecaster and question."""

import numpy as np
from scipy import sparse

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.segments import renumbered


@frozen(slots=True)
class AnswerLosses:
    """Sorted by forecaster, then question.

    `flipped` is the loss had the outcome gone the other way, or None for a loss with no bound.
    """

    forecaster: Ints
    question: Ints
    weight: Floats
    loss: Floats
    flipped: Floats | None

    @classmethod
    def of(
        cls, forecaster: Ints, question: Ints, weight: Floats, loss: Floats, worst: float | None
    ) -> "AnswerLosses":
        # Exact for a binary Brier score on either scale, and near enough for a margin otherwise.
        flipped = None if worst is None else (np.sqrt(worst) - np.sqrt(np.maximum(loss, 0))) ** 2
        return cls(forecaster.astype(np.intp), question.astype(np.intp), weight, loss, flipped)

    def among(self, kept: Bools) -> "AnswerLosses":
        """Some of the answers, with forecasters and questions numbered anew, in the same order."""
        return AnswerLosses(
            renumbered(self.forecaster[kept])[0],
            renumbered(self.question[kept])[0],
            self.weight[kept],
            self.loss[kept],
            None if self.flipped is None else self.flipped[kept],
        )


def collect(
    loss: Floats, forecaster: Ints, question: Ints, weight: Floats, worst: float | None
) -> AnswerLosses:
    """Each forecaster's mean loss on each question, which counts once however many rows it has."""
    order, starts = runs(forecaster, question)
    loss, weight = loss[order], weight[order]
    if len(starts) < len(order):
        total = np.add.reduceat(weight, starts)
        loss = np.add.reduceat(weight * loss, starts) / total
        weight = total / np.diff(starts, append=len(order))
        order = order[starts]
    return AnswerLosses.of(forecaster[order], question[order], weight, loss, worst)


def runs(major: Ints, minor: Ints) -> tuple[Ints, Ints]:
    """The order that sorts pairs of codes, and where in it each distinct pair starts."""
    key = major.astype(np.int64) * (int(minor.max(initial=0)) + 1) + minor
    order = np.argsort(key)
    return order, np.flatnonzero(np.diff(key[order], prepend=-1))


def by_forecaster(values: Floats, forecaster: Ints, column: Ints) -> sparse.csr_array:
    """A matrix with a row for each forecaster, from entries already sorted by forecaster."""
    edges = np.searchsorted(forecaster, np.arange(forecaster[-1] + 2))
    return sparse.csr_array((values, column, edges), shape=(len(edges) - 1, int(column.max()) + 1))


def sums(codes: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(codes, values, length).astype(np.float64, copy=False)
