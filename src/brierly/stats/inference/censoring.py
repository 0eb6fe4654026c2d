"""Outcomes cut short by the end of follow-up: inverse-probability-of-censoring weights.

G is the Kaplan-Meier curve of censoring in the rows being scored, with events before censorings
at ties. An outcome seen at time T weighs 1 / G(T-), one still open at the horizon 1 / G(horizon).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import map_threads
from brierly.stats.inference.units import ranks


@dataclass(frozen=True)
class FollowUp:
    """`step` numbers each row's time, all times past the horizon as one. `lost` marks rows
    censored by the horizon, whose `weight` is 0, and `seen_out` those still followed at it.
    `at_risk` (of censoring) and `hazard` are per step."""

    step: Ints
    lost: Bools
    seen_out: Bools
    importance: Floats
    at_risk: Floats
    hazard: Floats
    weight: Floats

    @classmethod
    def of(
        cls, time: Floats, ended: Bools, horizon: float, importance: Floats | None = None
    ) -> "FollowUp":
        """`ended` marks follow-up that ended in the event or in a competing one.

        A censoring exactly at the horizon counts as one, unless the study itself ends there.
        """
        importance = np.ones(len(time)) if importance is None else importance
        seen_out = time > horizon
        if not seen_out.any():
            seen_out = ~ended & (time == horizon)
        lost = ~ended & ~seen_out
        step, steps = ranks(np.where(seen_out, np.floor(horizon) + 1, time))
        leaving = np.bincount(step, importance, steps)
        censored = np.bincount(step, importance * lost, steps)
        at_risk = np.append(np.cumsum(leaving[:0:-1])[::-1], 0) + censored
        hazard = np.divide(censored, at_risk, out=np.zeros(steps), where=at_risk > 0)
        uncensored = np.append(1, np.cumprod(1 - hazard[:-1]))
        weight = importance * ~lost / uncensored[step]
        return cls(step, lost, seen_out, importance, at_risk, hazard, weight)

    def allow_for_weights(self, parts: Floats) -> Floats:
        """Add to each row's part in a weighted sum its part through the estimate of G."""
        steps = len(self.hazard)
        later = np.append(np.cumsum(np.bincount(self.step, parts, steps)[:0:-1])[::-1], 0)
        remaining = self.at_risk * (1 - self.hazard)
        mean_later = np.divide(later, remaining, out=np.zeros(steps), where=remaining > 0)
        owed = np.cumsum(mean_later * self.hazard)
        if_seen, if_lost = mean_later * self.hazard - owed, mean_later - owed
        through_weights: Floats = np.stack([if_seen, if_lost], axis=1).take(self._cell)
        through_weights *= self.importance
        through_weights += parts
        return through_weights

    @cached_property
    def _cell(self) -> Ints:
        return 2 * self.step + self.lost

    def reordered(self, order: Ints) -> "FollowUp":
        per_row = ("step", "lost", "seen_out", "importance", "weight")
        moved = map_threads(lambda name: getattr(self, name).take(order), per_row)
        return replace(self, **dict(zip(per_row, moved, strict=True)))
