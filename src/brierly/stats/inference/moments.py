"""Sums of the powers of a loss: all that a mean and its interval need, and they merge."""

from dataclasses import dataclass
from math import comb

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import dots

_POWERS = np.arange(4)
# Rows of `Moments.sums` by how a case is weighed; EVEN ignores what happened.
WEIGHT, SQUARED, CUBED, EVEN = range(4)


@dataclass(frozen=True, slots=True)
class Moments:
    """`sums[k, j, a, b]` adds up weighing j x loss^a x rival's loss^b under outcome k.

    Without a rival, b is 0 alone. `infinite` tells that an infinite loss happened; it and those
    that only could have happened are left out of the sums.
    """

    sums: Floats
    infinite: bool = False

    @classmethod
    def of(cls, losses: Floats, weighings: Floats, rival: Floats | None = None) -> "Moments":
        """From each row's loss under every outcome, shape (K, n), and its `weighings`."""
        infinite = False
        if not np.isfinite(losses.sum()):
            finite = np.isfinite(losses)
            infinite = bool(weighings[:, WEIGHT][~finite].any())
            losses, weighings = np.where(finite, losses, 0), weighings * finite[:, None]
        if rival is not None:
            # The rival's powers are further ways to weigh a row.
            weighings = (weighings[:, :, None] * _powers(rival)[:, None]).reshape(
                len(losses), -1, losses.shape[1]
            )
        sums = dots(weighings[:, :, None], _powers(losses)[:, None])
        sums = sums.reshape(len(losses), -1, 1 if rival is None else 4, 4).swapaxes(2, 3)
        if sums.shape[1] == 2:
            sums = sums.take([0, 0, 0, 1], axis=1)
        return cls(np.ascontiguousarray(sums), infinite)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums, self.infinite or other.infinite)

    @property
    def has_rival(self) -> bool:
        return bool(self.sums.shape[3] > 1)

    @property
    def outcome_weights(self) -> Floats:
        return self.sums[:, WEIGHT, 0, 0]

    @property
    def mean(self) -> float:
        weight, loss = self.sums[:, WEIGHT, :2, 0].sum(axis=0)
        return float(loss / weight)

    @property
    def rival_mean(self) -> float:
        weight, loss = self.sums[:, WEIGHT, 0, :2].sum(axis=0)
        return float(loss / weight)

    def against(self, rival: Floats) -> "Moments":
        """With a rival whose loss depends on the outcome alone, such as the sample's own rate."""
        return Moments(self.sums * (rival[:, None] ** _POWERS)[:, None, None], self.infinite)

    def power_sums(self, ratio: float = 0.0) -> Floats:
        """Per weighing, the sums of powers 0 to 3 of: loss - ratio x rival's loss."""
        joint: Floats = self.sums.sum(axis=0)
        if not ratio:
            return joint[:, :, 0]
        expansion = np.zeros((4, 4, 4))
        for power in range(4):
            for b in range(power + 1):
                expansion[power - b, b, power] = comb(power, b) * (-ratio) ** b
        return joint.reshape(4, 16) @ expansion.reshape(16, 4)


def weighings(outcome: Ints, outcomes: int, count: Floats | None, weight: Floats | None) -> Floats:
    """Each row's part in each sum of `Moments`, shape (K, J, n).

    Unweighted rows need WEIGHT and EVEN only. A loss with no list of outcomes, such as CRPS,
    takes `outcomes` = 1 and zeros.
    """
    table = np.empty((outcomes, 2 if weight is None else 4, len(outcome)))
    table[:, WEIGHT] = outcome == np.arange(outcomes, dtype=np.int16)[:, None]
    table[:, -1] = outcomes > 1
    if weight is not None:
        table[:, WEIGHT] *= weight
        table[:, EVEN] *= weight
        np.multiply(table[:, WEIGHT], weight, out=table[:, SQUARED])
        np.multiply(table[:, SQUARED], weight, out=table[:, CUBED])
    if count is not None:
        table *= count
    return table


def _powers(losses: Floats) -> Floats:
    powers = np.empty((len(losses), 4, losses.shape[1]))
    powers[:, 0] = 1
    powers[:, 1] = losses
    np.multiply(powers[:, 1], powers[:, 1], out=powers[:, 2])
    np.multiply(powers[:, 2], powers[:, 1], out=powers[:, 3])
    return powers
