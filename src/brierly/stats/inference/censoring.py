"""Outcomes cut short by the end of follow-up: inverse-probability-of-censoring weights.

G is the Kaplan-Meier curve of censoring in the rows being scored, with events before censorings
at ties. An outcome seen at time T weighs 1 / G(T-), one still open at the horizon 1 / G(horizon).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import map_threads
from brierly.stats.segments import Segments, numbered_within, ranks

_PER_ROW = ("step", "lost", "seen_out", "importance", "weight")


@dataclass(frozen=True)
class FollowUp:
    """`step` numbers each row's time within its group, all times past the horizon as one. `lost`
    marks rows censored by the horizon, whose `weight` is 0, and `seen_out` those still followed at
    it. `at_risk` (of censoring) and `hazard` are per step, and `steps` are each group's."""

    step: Ints
    lost: Bools
    seen_out: Bools
    importance: Floats
    weight: Floats
    steps: Segments
    at_risk: Floats
    hazard: Floats

    @classmethod
    def of(
        cls,
        time: Floats,
        ended: Bools,
        horizon: float,
        importance: Floats | None = None,
        groups: Segments | None = None,
    ) -> "FollowUp":
        """`ended` marks follow-up that ended in the event or in a competing one.

        A censoring exactly at the horizon counts as one, unless the study itself ends there.
        """
        groups = Segments.whole(len(time)) if groups is None else groups
        importance = np.ones(len(time)) if importance is None else importance
        seen_out = time > horizon
        if (ends_there := groups.sum(seen_out) == 0).any():
            seen_out |= groups.spread(ends_there) & ~ended & (time == horizon)
        lost = ~ended & ~seen_out
        step, steps = numbered_within(
            *ranks(np.where(seen_out, np.floor(horizon) + 1, time)), groups
        )
        leaving = np.bincount(step, importance, steps.length).astype(float)
        censored = np.bincount(step, importance * lost, steps.length)
        at_risk = steps.later(leaving) + censored
        hazard = np.divide(censored, at_risk, out=np.zeros(steps.length), where=at_risk > 0)
        # Only a group's last step can lose everyone, and no weight rests on that one.
        kept = np.log1p(-np.where(hazard < 1, hazard, 0))
        uncensored = np.exp(steps.running(kept) - kept)
        weight = importance * ~lost / uncensored[step]
        return cls(step, lost, seen_out, importance, weight, steps, at_risk, hazard)

    def allow_for_weights(self, parts: Floats) -> Floats:
        """Add to each row's part in a weighted sum its part through the estimate of G."""
        count = self.steps.length
        later = self.steps.later(np.bincount(self.step, parts, count).astype(float))
        remaining = self.at_risk * (1 - self.hazard)
        mean_later = np.divide(later, remaining, out=np.zeros(count), where=remaining > 0)
        owed = self.steps.running(mean_later * self.hazard)
        if_seen, if_lost = mean_later * self.hazard - owed, mean_later - owed
        through_weights: Floats = np.stack([if_seen, if_lost], axis=1).take(self._cell)
        through_weights *= self.importance
        through_weights += parts
        return through_weights

    @cached_property
    def _cell(self) -> Ints:
        return 2 * self.step + self.lost

    def reordered(self, order: Ints) -> "FollowUp":
        """With the rows in another order within each group."""
        moved = map_threads(lambda name: getattr(self, name).take(order), _PER_ROW)
        return replace(self, **dict(zip(_PER_ROW, moved, strict=True)))

    def group(self, at: int, rows: slice) -> "FollowUp":
        own = self.steps[at]
        step, *rest = (getattr(self, name)[rows] for name in _PER_ROW)
        lost, seen_out, importance, weight = rest
        per_step = Segments.whole(own.stop - own.start), self.at_risk[own], self.hazard[own]
        return FollowUp(step - own.start, lost, seen_out, importance, weight, *per_step)
