"""From rows to answers: one loss for each forecaster and question."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import BLOCK, T, map_threads
from brierly.stats.ordering import in_order, packed, renumbered
from brierly.stats.segments import Segments


@frozen(slots=True)
class AnswerLosses:
    """Sorted by question, so that sums by question read memory in order.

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
        flipped = None if worst is None else (np.sqrt(np.maximum(loss, 0)) - np.sqrt(worst)) ** 2
        return cls(forecaster, question, weight, loss, flipped)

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
    order, is_new = in_order(*packed([question, forecaster]))
    loss, weight = loss[order], weight[order]
    if not is_new.all():
        rows = Segments.marked(is_new)
        total = rows.sum(weight)
        loss, weight, order = rows.sum(weight * loss) / total, total / rows.sizes, order[is_new]
    return AnswerLosses.of(forecaster[order], question[order], weight, loss, worst)


def by_column(values: Floats, forecaster: Ints, column: Ints) -> sparse.csc_array:
    """A matrix with a row for each forecaster, from entries already sorted by column."""
    edges = Segments.of_sizes(np.bincount(column)).edges
    return sparse.csc_array((values, forecaster, edges), (forecaster.max() + 1, len(edges) - 1))


def sum_parts(work: Callable[[sparse.csc_array, slice, slice], T], matrix: sparse.csc_array) -> T:
    """Add up `work` on stretches of columns, which gets each with its columns and entries."""
    people, edges = matrix.shape[0], matrix.indptr
    # Each result has a line for everyone, which must stay small beside the stretch.
    count = -(-matrix.nnz // max(4 * BLOCK, 500 * people))

    def of_part(at: int) -> T:
        first, beyond = ((len(edges) - 1) * end // count for end in (at, at + 1))
        entries = slice(edges[first], edges[beyond])
        return work(matrix[:, first:beyond], slice(first, beyond), entries)

    total: T = reduce(add, map_threads(of_part, range(count)))
    return total


def sums(codes: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(codes, values, length).astype(np.float64, copy=False)
