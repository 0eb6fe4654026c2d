"""Mean losses, skill and proportions, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.inference.estimate import INFINITE, Estimates, chosen
from brierly.stats.inference.intervals import (
    ONE_UNIT,
    ROUNDING,
    UNSEEN_SKEW,
    Spread,
    critical_value,
    pseudo_weights,
    wilson,
)
from brierly.stats.inference.moments import SQUARED, WEIGHT, Moments, power_sums
from brierly.stats.inference.units import (
    CLUSTERS,
    Between,
    Influence,
    Question,
    UnitSums,
    candidates,
)
from brierly.stats.sample import Cases, Scored
from brierly.stats.segments import widened

FEWEST_EVENTS = 10
FEW_EVENTS = f"too few events: with under {FEWEST_EVENTS}, the interval is only rough"
# So many rows of the rarer outcome are not looked at for coming from a few events.
_RARE, _PLENTY = "rare", 100_000
PERFECT_BASELINE = "undefined: the baseline is perfect, as with a single outcome"


@frozen(slots=True)
class Skill:
    """1 - score / baseline's score, from `Moments.joint` of the two.

    `by_outcome` has the weights, and then the squared weights, of each outcome in each group.
    """

    joint: Floats
    by_outcome: Floats

    @classmethod
    def of(cls, moments: Moments, own_rate: Floats | None = None) -> "Skill":
        """`own_rate` has the baseline's loss by outcome and group, where the moments lack it."""
        return cls(moments.joint(own_rate), moments.by_outcome)

    @property
    def baseline(self) -> Floats:
        return np.asarray(self.joint[WEIGHT, 0, 1] / self.joint[WEIGHT, 0, 0])

    @property
    def ratio(self) -> Floats:
        weight, theirs = self.joint[WEIGHT, 0, :2]
        return np.asarray(
            self.joint[WEIGHT, 1, 0] / np.where(theirs < 1e-100 * weight, np.inf, theirs)
        )

    def influence(self, rows: Scored, rival: Floats) -> Influence:
        return Influence(rows.loss(rows.main) - rows.segments.spread(self.ratio) * rival)

    @np.errstate(all="ignore")
    def estimates(
        self, cases: Floats, level: float, between: Sequence[Between], rounding: float = ROUNDING
    ) -> Estimates:
        """The interval is that of the mean of loss - ratio x the baseline's loss."""
        baseline, ratio, rare = self.baseline, self.ratio, rare_cases(*self.by_outcome)
        light = pseudo_weights(self.by_outcome, cases)
        spread = Spread.of(power_sums(self.joint, ratio), cases, between, rounding, light)
        if rare is not None:
            # Skill rests on the few cases of the rarer outcome, and on their best forecasts.
            weight, squares = self.joint[:2, 0, 0]
            worth = np.maximum(rare * spread.size * squares / weight**2, FEWEST_EVENTS)
            spread = replace(spread, df=np.minimum(spread.df, worth - 1), skew_factor=UNSEEN_SKEW)
        gap, value = spread.estimates(level), 1 - ratio
        down, up = gap.low / baseline, gap.high / baseline
        if rare is None:
            growth = self._error_growth
            # Shortening costs coverage with skewed outcomes, and only a worse forecast needs it.
            shortening = growth * np.maximum(1 - 1 / ratio, 0)
            down, up = down / (1 - shortening * down), up * (1 + growth * up)
        low, high = value - up, np.minimum(value - down, 1.0)
        found = Estimates.between(value, low, high, gap.se / baseline, gap.method)
        found = replace(found, reason=gap.reason)
        if rare is not None:
            found = found.noting((rare < FEWEST_EVENTS - 1e-9) & spread.has_interval, FEW_EVENTS)
        return found.undefined(baseline < 1e-100, PERFECT_BASELINE)

    @property
    def _error_growth(self) -> Floats:
        """By what share the standard error grows as the supposed ratio rises by 1.

        Where the error is the baseline's, it is in proportion to the ratio. Each limit then has its
        own error, as in Fieller's interval, and a far worse forecast cannot reach a ratio of 0.
        """
        sums, ratio = self.joint[SQUARED], self.ratio
        cross = sums[1, 1] - ratio * sums[0, 2] - self.baseline * (sums[1, 0] - ratio * sums[0, 1])
        squares = sums[2, 0] - ratio * (2 * sums[1, 1] - ratio * sums[0, 2])
        return np.asarray(np.clip(np.nan_to_num(-cross / squares), 0, 1 / ratio))


@frozen
class Means:
    """Each group's mean loss under every rule, and its skill under the first.

    `own_rate` has the baseline's loss by outcome and group, where that is the group's own rate.
    """

    moments: dict[str, Moments]
    worst: dict[str, float]
    cases: Floats
    own_rate: Floats | None = None

    @cached_property
    def skill(self) -> Skill | None:
        main = next(iter(self.moments.values()))
        return (
            Skill.of(main, self.own_rate) if main.has_rival or self.own_rate is not None else None
        )

    def questions(self, rows: Scored) -> list[Question]:
        def of_rule(rule: str) -> dict[str, Influence]:
            loss, moments = rows.loss(rule), self.moments[rule]
            loss = np.where(np.isfinite(loss), loss, 0) if moments.infinite.any() else loss
            return {rule: Influence(loss - rows.segments.spread(moments.mean))}

        def of_skill(skill: Skill) -> dict[str, Influence]:
            rival = rows.baseline_loss()
            if rival is None:
                assert self.own_rate is not None
                rival = self.own_rate[
                    rows.outcome, rows.segments.spread(np.arange(len(self.cases)))
                ]
            return {"skill": skill.influence(rows, rival)}

        def of_rare() -> dict[str, Influence]:
            commonest = rows.segments.spread(self._by_outcome[0].argmax(axis=0))
            # As one cell, they get no part in the error of censoring weights.
            return {
                _RARE: Influence((rows.outcome != commonest) * 1.0, np.zeros(len(rows), np.int8))
            }

        asked: list[Question] = [partial(of_rule, rule) for rule in self.moments]
        rare = rare_cases(*self._by_outcome)
        if rows.unit is not None and rare is not None and rare.min() < _PLENTY:
            asked.append(of_rare)
        return [*asked, partial(of_skill, self.skill)] if self.skill else asked

    def estimates(self, level: float, sums: UnitSums) -> dict[str, Estimates]:
        """By rule, and "skill" where there is a baseline."""
        light = pseudo_weights(self._by_outcome, self.cases)
        found = {
            rule: Spread.of(
                power_sums(moments.joint()), self.cases, sums.between(rule), ROUNDING, light
            )
            .estimates(level, 0.0, self.worst[rule])
            .undefined(moments.infinite, INFINITE)
            for rule, moments in self.moments.items()
        }
        if self.skill:
            skill = self.skill.estimates(self.cases, level, sums.between("skill"))
            found["skill"] = skill.noting(_in_few_clusters(sums) & (skill.low < np.inf), FEW_EVENTS)
        return found

    @property
    def _by_outcome(self) -> Floats:
        return next(iter(self.moments.values())).by_outcome


def _in_few_clusters(sums: UnitSums) -> Bools:
    """Whether few clusters hold all of the rarer outcomes, as when each event fills many rows."""
    found = np.zeros(len(sums.units.kind), bool)
    for cut in sums.cuts if _RARE in sums.sums else ():
        units, holding = cut.units, cut.units.segments.sum(cut.totals(_RARE) > 0)
        found |= (units.kind == CLUSTERS) & (holding < FEWEST_EVENTS) & (2 * holding <= units.count)
    return found


def rare_cases(weight: Floats, squares: Floats) -> Floats | None:
    """From the weights and squared weights by outcome, the effective number of cases that did not
    have the commonest."""
    if len(weight) == 1:
        return None
    rest = np.arange(len(weight))[:, None] != weight.argmax(axis=0)
    weight, squares = (weight * rest).sum(axis=0), (squares * rest).sum(axis=0)
    return np.asarray(weight**2 / np.where(squares > 0, squares, 1))


def proportions(
    rate: Floats, size: Floats, cases: Floats, level: float, df: Floats | float = np.inf
) -> Estimates:
    """With Wilson's interval, for rates that are as firm as those of `size` independent cases.

    `size` and `df` may have several lines, and the interval then holds those of all.
    """
    size = np.atleast_2d(size)
    least = size.min(axis=0)
    is_plain = np.abs(least - cases) < 1e-9 * cases
    method = (
        "Wilson" if is_plain.all() else chosen(is_plain, "Wilson", "Wilson, on the effective n")
    )
    low, high = wilson(rate, size, critical_value(level, np.maximum(df, 1)))
    se = np.sqrt(rate * (1 - rate) / least)
    return Estimates.between(rate, low.min(axis=0), high.max(axis=0), se, method)


@frozen(slots=True)
class Shares:
    """The means of some marks from 0 to 1, such as whether an interval held the outcome.

    For each mark and group, `sums` has the weighed sums of 1, the mark, its square and the weight.
    """

    sums: Floats

    @classmethod
    def of(cls, marks: Floats, cases: Cases) -> "Shares":
        """From one line for each mark."""
        mass, groups = cases.weighed(np.ones(len(cases))), cases.segments
        squares = groups.sum(mass if cases.weight is None else mass * cases.weight)
        sums = groups.sum(mass), groups.dots(marks, mass), groups.dots(marks * marks, mass), squares
        return cls(np.array(np.broadcast_arrays(*sums)))

    def __add__(self, other: "Shares") -> "Shares":
        return Shares(self.sums + other.sums)

    def widened(self, places: Ints, count: int) -> "Shares":
        return Shares(widened(self.sums, places, count))

    @property
    def rates(self) -> Floats:
        return np.asarray(np.clip(self.sums[1] / self.sums[0], 0, 1))

    def influence(self, marks: Floats, cases: Cases) -> Influence:
        return Influence((marks - cases.segments.spread(self.rates)).ravel())

    @np.errstate(all="ignore")
    def estimates(self, cases: Floats, level: float, sums: UnitSums, name: str) -> Estimates:
        """For each mark, and within it each group. Dependence never narrows an interval."""
        count = len(self.rates)
        (weight, _, second, squares), rate = self.sums.reshape(4, -1), self.rates.ravel()
        size, most, sums = weight**2 / squares, rate * (1 - rate), sums.under("", count)
        # Marks between 0 and 1 vary less than yes and no. Four cases at even odds steady the ratio.
        size *= (size * most + 1) / (size * np.maximum(second / weight - rate * rate, 0) + 1)
        variance, df = candidates(sums.between(name), most * weight**2 / size)
        # A share of 0 or 1 shows nothing of the dependence, so each unit counts once.
        units = np.where(sums.units.dependent, sums.units.effective, size)
        worth = np.where(most > 1e-12, most * weight**2 / variance, units)
        found = proportions(rate, np.clip(worth, 1, size), np.tile(cases, count), level, df)
        return found.without_interval(sums.units.are_one, ONE_UNIT)
