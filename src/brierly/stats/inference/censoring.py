"""Outcomes cut short by the end of follow-up: inverse-probability-of-censoring weights.

G is the Kaplan-Meier curve of censoring in the rows being scored, with events before censorings
at ties. An outcome seen at time T weighs 1 / G(T-), one still open at the horizon 1 / G(horizon).
Where censoring clearly follows the forecast, each tenth of the forecasts has a curve of its own.
"""

from functools import cached_property

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ordering import by_value, numbered_within, ranks, renumbered
from brierly.stats.segments import Segments

_PER_ROW = ("step", "lost", "seen_out", "importance", "weight")
# Within tenths, too little of a link with risk is left to bias a score beyond its error.
_STRATA = 10
# A link is clear at the 1% level. One too weak to show moves a score by about half its error.
_CLEAR_LINK = 2.576


@frozen
class FollowUp:
    """`step` numbers each row's time within its group, all times past the horizon as one. `lost`
    marks rows censored by the horizon, whose `weight` is 0, and `seen_out` those still followed at
    it. `at_risk` (of censoring) and `hazard` are per step, `steps` are each stratum's, and
    `strata` each group's."""

    step: Ints
    lost: Bools
    seen_out: Bools
    importance: Floats
    weight: Floats
    steps: Segments
    at_risk: Floats
    hazard: Floats
    strata: Segments

    @classmethod
    def of(
        cls,
        time: Floats,
        ended: Bools,
        horizon: float,
        importance: Floats | None = None,
        groups: Segments | None = None,
        risk: Floats | None = None,
    ) -> "FollowUp":
        """`ended` marks follow-up that ended in the event or in a competing one.

        A censoring exactly at the horizon counts as one, unless the study itself ends there.
        `risk` is the forecast that censoring may follow.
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
        plain = cls._of_steps(
            step, lost, seen_out, importance, steps, Segments(np.arange(len(groups) + 1))
        )
        if risk is None or not (is_linked := np.abs(plain.link(risk, groups)) > _CLEAR_LINK).any():
            return plain
        stratum, strata = _strata(risk, seen_out, is_linked, groups)
        within = step - groups.spread(steps.starts)
        step, count = renumbered(stratum * np.int64(steps.sizes.max()) + within)
        of_step = np.empty(count, np.intp)
        of_step[step] = stratum
        steps = Segments(of_step.searchsorted(np.arange(strata.length + 1)))
        return cls._of_steps(step, lost, seen_out, importance, steps, strata)

    @classmethod
    def _of_steps(
        cls,
        step: Ints,
        lost: Bools,
        seen_out: Bools,
        importance: Floats,
        steps: Segments,
        strata: Segments,
    ) -> "FollowUp":
        leaving = np.bincount(step, importance, steps.length).astype(float)
        censored = np.bincount(step, importance * lost, steps.length)
        at_risk = steps.later(leaving) + censored
        hazard = np.divide(censored, at_risk, out=np.zeros(steps.length), where=at_risk > 0)
        # Only a group's last step can lose everyone, and no weight rests on that one.
        kept = np.log1p(-np.where(hazard < 1, hazard, 0))
        uncensored = np.exp(steps.running(kept) - kept)
        weight = importance * ~lost / uncensored[step]
        return cls(step, lost, seen_out, importance, weight, steps, at_risk, hazard, strata)

    @np.errstate(all="ignore")
    def link(self, risk: Floats, groups: Segments) -> Floats:
        """The z of a score test that the hazard of censoring does not change with the log-odds of
        the risk, from each subject's martingale residual."""
        exposure = self.steps.running(self.hazard).take(self.step)
        # At a tie, an event has left before the censorings.
        exposure -= self.hazard.take(self.step) * ~self.lost
        exposure *= self.importance
        risk = np.clip(risk, 1e-6, 1 - 1e-6)
        log_odds = np.log(risk / (1 - risk))
        log_odds -= groups.spread(groups.dots(log_odds, exposure) / groups.sum(exposure))
        parts = (self.lost * self.importance - exposure) * log_odds
        # Forecasts that are all alike leave only rounding.
        least = 1e-20 * groups.dots(self.importance, self.importance)
        return np.asarray(groups.sum(parts) / np.sqrt(groups.dots(parts, parts) + least))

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

    def group(self, at: int, rows: slice) -> "FollowUp":
        edges = self.steps.edges[self.strata.edges[at] : self.strata.edges[at + 1] + 1]
        own = slice(edges[0], edges[-1])
        step, *rest = (getattr(self, name)[rows] for name in _PER_ROW)
        lost, seen_out, importance, weight = rest
        per_step = Segments(edges - edges[0]), self.at_risk[own], self.hazard[own]
        strata = Segments.whole(len(edges) - 1)
        return FollowUp(step - own.start, lost, seen_out, importance, weight, *per_step, strata)


def _strata(
    risk: Floats, seen_out: Bools, is_linked: Bools, groups: Segments
) -> tuple[Ints, Segments]:
    """Each row's stratum, and each group's strata. Equal forecasts stay together.

    A tenth with nobody followed to the horizon has nobody to stand for its censored, and joins the
    next lower one that has, or else the lowest that has.
    """
    _, ordered = by_value(risk, groups)
    tenth = np.zeros(len(risk), np.intp)
    for step in range(1, _STRATA):
        tenth += risk >= groups.spread(ordered[groups.starts + groups.sizes * step // _STRATA])
    cell = tenth * groups.spread(is_linked) + groups.spread(np.arange(len(groups)) * _STRATA)
    stands = np.bincount(cell[seen_out], minlength=len(groups) * _STRATA).reshape(-1, _STRATA) > 0
    strata = Segments.of_sizes(np.maximum(stands.sum(axis=1), 1))
    stratum = np.maximum(stands.cumsum(axis=1) - 1, 0) + strata.starts[:, None]
    return stratum.take(cell), strata
