"""Forecasts of a number, as ensembles or normal distributions: CRPS and the rank histogram."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_blocks, row_sums

Form = Literal["ensemble", "fair ensemble", "normal"]
_NORMAL_RANKS = 10


@dataclass(frozen=True, slots=True)
class Numeric:
    """How to read a matrix of forecasts: members, or a column of means and one of deviations."""

    form: Form

    @property
    def name(self) -> str:
        return {"ensemble": "plain", "fair ensemble": "fair", "normal": "normal"}[self.form]

    def crps(self, forecast: Floats, observed: Floats) -> Floats:
        if self.form == "normal":
            return normal_crps(forecast[:, 0], forecast[:, 1], observed)
        return ensemble_crps(forecast, observed, fair=self.form == "fair ensemble")

    def above(self, forecast: Floats, threshold: float, or_equal: bool = False) -> Floats:
        """The probability of more than `threshold`; NaN where the forecast is incomplete."""
        if self.form == "normal":
            return _normal_below(-forecast[:, 0], forecast[:, 1], -threshold)
        share = (forecast >= threshold if or_equal else forecast > threshold).mean(axis=1)
        return np.where(np.isnan(forecast).any(axis=1), np.nan, share)

    def mirrored(self, forecast: Floats) -> Floats:
        """The forecast of the outcome's negative."""
        return forecast * [-1, 1] if self.form == "normal" else -forecast

    def rank_histogram(self, forecast: Floats, observed: Floats, weight: Floats | None) -> Floats:
        """The share of outcomes in each gap between members, or in each tenth of the normal
        distribution. An outcome tied with members is shared among its possible ranks."""
        weight = np.ones(len(observed)) if weight is None else weight
        if self.form == "normal":
            below = _normal_below(forecast[:, 0], forecast[:, 1], observed)
            tenth = np.minimum(below * _NORMAL_RANKS, _NORMAL_RANKS - 1).astype(np.intp)
            return np.asarray(np.bincount(tenth, weight, _NORMAL_RANKS) / weight.sum())
        lowest = (forecast < observed[:, None]).sum(axis=1)
        beyond = (forecast <= observed[:, None]).sum(axis=1) + 1
        each, size = weight / (beyond - lowest), forecast.shape[1] + 2
        shares = np.cumsum(np.bincount(lowest, each, size) - np.bincount(beyond, each, size))
        return np.asarray(np.maximum(shares[:-1], 0) / weight.sum())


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
    return np.asarray(error * (2 * _normal_below(mean, deviation, observed) - 1) + spread)


def fair_brier(prob: Floats, loss: Floats, members: int) -> Floats:
    """Brier losses of an ensemble's shares, less what its finite size adds (Ferro 2014)."""
    return loss - prob * (1 - prob) / (members - 1)


def _normal_below(mean: Floats, deviation: Floats, value: Floats | float) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr((value - mean) / deviation))
