"""How the cells of a tally would vary if the forecasts were calibrated, whatever the weights."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Floats
from brierly.stats.tallies.tally import CASES

# Weights may follow the forecast, so those of events and others are compared within strata of it.
_MOST_STRATA, _FEWEST_IN_STRATUM = 40, 20
# A forecast of 0 or 1 has no log-odds. It is tested as this near, so that a miss weighs heavily.
_NEAREST = 1e-6


@frozen(slots=True)
class Trials:
    """Each cell is `count` trials, in which a non-event weighs `step` and an event `ratio` times
    that. Events are sampled that much less often, and so come at the rate `sampled`."""

    prob: Floats
    count: Floats
    step: Floats | float
    ratio: Floats | float
    sampled: Floats

    @classmethod
    def of(cls, prob: Floats, sums: Array, ratio: Floats | None = None) -> "Trials":
        """From the rows of a tally; `ratio` is needed where it has weights."""
        if ratio is None:
            return cls(prob, np.add(sums[0], sums[1], dtype=np.float64), 1.0, 1.0, prob)
        weight, squares = sums[0] / ratio + sums[1], sums[2] / ratio**2 + sums[3]
        sampled = prob / (prob + ratio * (1 - prob))
        return cls(prob, weight * weight / squares, squares / weight, ratio, sampled)

    @property
    def weight(self) -> Floats:
        """What each cell is expected to weigh."""
        return np.asarray(self.count * self.step * (1 + self.sampled * (self.ratio - 1)))

    @property
    def jump(self) -> Floats:
        """By how much an event in place of a non-event raises the sum of outcome - prob."""
        return np.asarray(self.step * (self.ratio * (1 - self.prob) + self.prob))


def log_odds_of(prob: Floats) -> Floats:
    """Finite, and never falling as the probability rises."""
    inner = np.clip(prob, _NEAREST, 1 - _NEAREST)
    return np.asarray(np.log(inner / (1 - inner)))


def weight_ratio(sums: Floats, groups: int = 1) -> Floats:
    """For each cell of a weighted tally: how many times as much an event weighs as a non-event.

    It is far from 1 in a case-control sample. What uneven weights could give by chance is left out.
    """
    sizes = np.divide(sums[:2] ** 2, sums[2:4], out=np.zeros_like(sums[:2]), where=sums[2:4] > 0)
    # Cases are not counted by outcome. Where both outcomes occur, Kish's sizes tell their shares.
    counts = sizes * (sums[CASES] / np.maximum(sizes.sum(axis=0), 1e-300))
    before = np.cumsum(sums[CASES]) - sums[CASES]
    per_stratum = max(_FEWEST_IN_STRATUM, sums[CASES].sum() / _MOST_STRATA / groups)
    starts = np.flatnonzero(np.diff(before // per_stratum, prepend=-1))
    strata = np.vstack([np.add.reduceat(rows, starts, axis=1) for rows in (sums[:4], counts)])
    mixed = (strata[2:4] > 0).all(axis=0)
    if not mixed.any():
        return np.ones(len(before))
    weight, squares, counts = np.split(strata[:, mixed], 3)
    mean = weight / counts
    scatter, df = np.maximum(squares / mean**2 - counts, 0).sum(axis=0), (counts - 1).sum(axis=0)
    spread = scatter.sum() / max(df.sum(), 1)
    own_spread = np.maximum(scatter / np.maximum(df, 1), spread)
    information = 1 / (1 / counts).sum(axis=0)
    events, others = mean / (weight.sum(axis=0) / counts.sum(axis=0)) @ information
    # Two standard errors for the one common ratio, and four for each of many strata's own.
    common = _beyond_chance(np.log(events / others), 2**2 * spread / information.sum())
    own = _beyond_chance(np.log(mean[0] / mean[1]) - common, 4**2 * own_spread / information)
    return np.asarray(np.exp(common + np.interp(np.arange(len(before)), starts[mixed], own)))


def _beyond_chance(value: Floats, square_by_chance: Floats) -> Floats:
    """0 within chance, and ever closer to the value beyond it."""
    square = np.maximum(value * value, 1e-24)
    return np.asarray(value * np.maximum(1 - (square_by_chance / square) ** 2, 0))
