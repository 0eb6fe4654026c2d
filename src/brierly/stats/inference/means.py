"""Mean losses, skill and proportions, with their intervals."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.estimate import INFINITE, Estimates, chosen
from brierly.stats.inference.intervals import (
    ONE_UNIT,
    ROUNDING,
    UNSEEN_SKEW,
    Spread,
    critical_value,
    wilson,
)
from brierly.stats.inference.moments import WEIGHT, Moments, power_sums
from brierly.stats.inference.units import Between, Influence, Question, UnitSums
from brierly.stats.sample import Cases, Scored
from brierly.stats.segments import widened

FEWEST_EVENTS = 10
FEW_EVENTS = f"too few events: with under {FEWEST_EVENTS}, the interval is only rough"
PERFECT_BASELINE = "undefined: the baseline is perfect, as with a single outcome"


@dataclass(frozen=True, slots=True)
class Skill:
    """1 - score / baseline's score, from `Moments.joint` of the two.

    `rare` is the effective number of cases without the commonest outcome, or None where outcomes
    cannot be listed.
    """

    joint: Floats
    rare: Floats | None

    @classmethod
    def of(cls, moments: Moments, own_rate: Floats | None = None) -> "Skill":
        """`own_rate` has the baseline's loss by outcome and group, where the moments lack it."""
        return cls(moments.joint(own_rate), rare_cases(*moments.sums[:, :2, 0, 0].swapaxes(0, 1)))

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
        self, cases: Floats, level: float, between: Between | None, rounding: float = ROUNDING
    ) -> Estimates:
        """The interval is that of the mean of loss - ratio x the baseline's loss."""
        baseline, ratio = self.baseline, self.ratio
        spread = Spread.of(power_sums(self.joint, ratio), cases, between, rounding)
        if self.rare is not None:
            # Skill rests on the few cases of the rarer outcome, and on their best forecasts.
            weight, squares = self.joint[:2, 0, 0]
            rare = np.maximum(self.rare * spread.size * squares / weight**2, FEWEST_EVENTS)
            spread = replace(spread, df=np.minimum(spread.df, rare - 1), skew_factor=UNSEEN_SKEW)
        gap, value = spread.estimates(level), 1 - ratio
        low, high = value - gap.high / baseline, np.minimum(value - gap.low / baseline, 1.0)
        found = Estimates.between(value, low, high, gap.se / baseline, gap.method)
        found = replace(found, reason=gap.reason)
        if self.rare is not None:
            found = found.noting((self.rare < FEWEST_EVENTS - 1e-9) & (spread.df >= 1), FEW_EVENTS)
        return found.undefined(baseline < 1e-100, PERFECT_BASELINE)


@dataclass(frozen=True)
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

        asked: list[Question] = [partial(of_rule, rule) for rule in self.moments]
        return [*asked, partial(of_skill, self.skill)] if self.skill else asked

    def estimates(self, level: float, sums: UnitSums) -> dict[str, Estimates]:
        """By rule, and "skill" where there is a baseline."""
        found = {
            rule: Spread.of(power_sums(moments.joint()), self.cases, sums.between(rule))
            .estimates(level, 0.0, self.worst[rule])
            .undefined(moments.infinite, INFINITE)
            for rule, moments in self.moments.items()
        }
        if self.skill:
            found["skill"] = self.skill.estimates(self.cases, level, sums.between("skill"))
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
    """With Wilson's interval, for rates that are as firm as those of `size` independent cases."""
    is_plain = np.abs(size - cases) < 1e-9 * cases
    method = (
        "Wilson" if is_plain.all() else chosen(is_plain, "Wilson", "Wilson, on the effective n")
    )
    low, high = wilson(rate, size, critical_value(level, np.maximum(df, 1)))
    return Estimates.between(rate, low, high, np.sqrt(rate * (1 - rate) / size), method)


@dataclass(frozen=True, slots=True)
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
        if sums.units.any:
            variance = sums.variance(name, np.zeros(len(rate))) / weight**2
            # A share of 0 or 1 shows nothing of the dependence, so each unit counts once.
            worth = np.where(most > 1e-12, most / variance, sums.units.count)
            size = np.where(sums.units.dependent, np.clip(worth, 1, size), size)
        found = proportions(rate, size, np.tile(cases, count), level, sums.units.df)
        return found.without_interval(sums.units.are_one, ONE_UNIT)
