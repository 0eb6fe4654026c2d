"""Scores for forecasts of a number: the CRPS, and the weighted interval score."""

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_blocks, row_sums


def ensemble_crps(members: Floats, observed: Floats, fair: bool = False) -> Floats:
    """Mean distance to the outcome, less half the mean distance between members.

    The fair form leaves out each member's distance to itself, so that small ensembles are not
    marked down for their size.
    """
    size = members.shape[1]
    rank_weight = np.arange(1.0 - size, size, 2.0) / (size * (size - 1 if fair else size))
    loss = np.empty(len(observed))

    def of_block(rows: slice) -> None:
        errors = np.subtract(members[rows], observed[rows, None], order="C")
        errors.sort(axis=1)
        spread = np.einsum("nm,m->n", errors, rank_weight)
        loss[rows] = row_sums(np.abs(errors, out=errors)) / size - spread

    map_blocks(of_block, len(observed), size)
    return np.maximum(loss, 0, out=loss)


def normal_crps(mean: Floats, deviation: Floats, observed: Floats) -> Floats:
    error = observed - mean
    density = np.exp(-0.5 * np.minimum(np.abs(error / deviation), 40) ** 2) / np.sqrt(2 * np.pi)
    spread = deviation * (2 * density - 1 / np.sqrt(np.pi))
    return np.asarray(error * (2 * normal_below(mean, deviation, observed) - 1) + spread)


def weighted_interval_score(quantiles: Floats, levels: Floats, observed: Floats) -> Floats:
    """The mean over the levels of 2 (1[y <= q] - level) (q - y)."""
    loss, even, tilt = np.empty(len(observed)), np.ones(len(levels)), 1 - 2 * levels

    def of_block(rows: slice) -> None:
        errors = np.subtract(quantiles[rows], observed[rows, None])
        loss[rows] = errors.dot(tilt)
        loss[rows] += np.abs(errors, out=errors).dot(even)

    map_blocks(of_block, len(observed), len(levels))
    return np.maximum(loss, 0, out=loss) / len(levels)


def normal_below(mean: Floats, deviation: Floats, value: Floats | float) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr((value - mean) / deviation))
