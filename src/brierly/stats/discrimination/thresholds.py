"""Who serves a decision best, by the probability at which one would act.

One acts on a forecast at or above the threshold. The Murphy diagram and the decision curve put
forecasters in the same order at each threshold, on different scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

Line = tuple[float, ...]
_TIE = 1e-12


@dataclass(frozen=True, slots=True)
class Stretch:
    """From threshold `low` to `high`, the forecaster at this place alone had the lowest cost."""

    forecaster: int
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Curves:
    """`murphy` and `net_benefit` have a line for each forecaster; `act_on_all` is the net benefit
    of always acting. The area under a Murphy line is the Brier score."""

    threshold: Line
    murphy: tuple[Line, ...]
    net_benefit: tuple[Line, ...]
    act_on_all: Line
    wins: tuple[Stretch, ...]


def curves(tallies: Sequence[Tally]) -> Curves:
    """From each forecaster's tally of the same cases."""
    events, others = tallies[0].totals[:2, 0].tolist()
    rate = events / (events + others)
    threshold = grid(rate)
    below = np.stack([_shares_below(tally, threshold) for tally in tallies], axis=1)
    missed, false_alarms = below[EVENTS], np.maximum(1 - rate - below[OTHERS], 0)
    odds = threshold / (1 - threshold)
    murphy = 2 * (threshold * false_alarms + (1 - threshold) * missed)
    return Curves(
        tuple(threshold.tolist()),
        tuple(map(tuple, murphy.tolist())),
        tuple(map(tuple, (rate - missed - odds * false_alarms).tolist())),
        tuple((rate - odds * (1 - rate)).tolist()),
        _wins(murphy, threshold),
    )


def grid(rate: float) -> Floats:
    """Every whole percent and, for rare events, finer steps down to well below their rate."""
    finer = [np.arange(1, 100) / 10.0**k for k in range(3, 9) if 0 < rate < 50 / 10**k]
    return np.unique(np.concatenate([np.arange(1, 100) / 100, *finer]))


def _shares_below(tally: Tally, threshold: Floats) -> Floats:
    """The shares of all cases that are events, and others, forecast below each threshold."""
    cuts = np.searchsorted(tally.prob, threshold)
    starts = np.unique(np.append(0, cuts[cuts < len(tally)]))
    running = np.zeros((2, len(starts) + 1))
    np.cumsum(tally.pooled(starts).sums[:2], axis=1, out=running[:, 1:])
    return np.asarray(running[:, np.searchsorted(starts, cuts)] / running[:, -1].sum())


def _wins(murphy: Floats, threshold: Floats) -> tuple[Stretch, ...]:
    lowest = murphy <= murphy.min(axis=0) + _TIE
    winner = np.where(lowest.sum(axis=0) == 1, lowest.argmax(axis=0), -1)
    starts = np.flatnonzero(np.diff(winner, prepend=-2))
    ends = np.append(starts[1:], len(winner)) - 1
    return tuple(
        Stretch(int(winner[start]), float(threshold[start]), float(threshold[end]))
        for start, end in zip(starts, ends, strict=True)
        if winner[start] >= 0
    )
