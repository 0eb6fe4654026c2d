"""Mean losses and skill, with their intervals, from a sample's moments."""

from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import Spread
from brierly.stats.inference.moments import SQUARED, Moments
from brierly.stats.inference.units import Influence, Units
from brierly.stats.sample import Sample, Scoring

FEWEST_EVENTS = 10
FEW_EVENTS = f"too few events: with under {FEWEST_EVENTS}, the interval is only rough"
INFINITE = "infinite: something happened that was given a probability of 0"


def mean_loss(
    moments: Moments, rule: str, scoring: Scoring, cases: float, level: float, units: Units | None
) -> Estimate:
    if moments.infinite:
        return Estimate.undefined(INFINITE)
    spread = Spread.of(moments.power_sums(), cases, units, lambda sample: sample.loss(rule))
    return spread.estimate(level, 0.0, scoring.worst[rule])


def outcome_rates(moments: Moments) -> Floats:
    return moments.outcome_weights / float(moments.outcome_weights.sum())


def own_rate_losses(moments: Moments, scoring: Scoring) -> Floats:
    """Under each outcome, the Brier loss of always forecasting the sample's own rates."""
    rates = outcome_rates(moments)
    return scoring.rules["brier"](rates[None] if scoring.categories else rates[1:])[:, 0]


def rare_cases(moments: Moments) -> float:
    """The effective number of cases that did not have the commonest outcome."""
    weight, squares = moments.outcome_weights, moments.sums[:, SQUARED, 0, 0]
    rest = np.arange(len(weight)) != weight.argmax()
    return float(weight[rest].sum() ** 2 / squares[rest].sum()) if squares[rest].any() else 0.0


def brier_skill(
    moments: Moments, scoring: Scoring, cases: float, level: float, units: Units | None
) -> tuple[float, Estimate]:
    """The baseline's Brier score, and the skill against it."""
    rule = scoring.rules["brier"]
    by_outcome = own_rate_losses(moments, scoring)
    joint = moments if moments.has_rival else moments.against(by_outcome)

    def rival(sample: Sample) -> Floats:
        if sample.baseline is None:
            return by_outcome[sample.outcome]
        return rule(sample.baseline, sample.outcome)

    found = skill(joint, cases, level, units, lambda sample: sample.loss("brier"), rival)
    if found.reason is None and rare_cases(moments) < FEWEST_EVENTS - 1e-9:
        found = replace(found, reason=FEW_EVENTS)
    return joint.rival_mean, found


def skill(
    joint: Moments,
    cases: float,
    level: float,
    units: Units | None,
    loss: Influence,
    rival: Influence,
) -> Estimate:
    """1 - score / rival's score. The interval is that of the mean of loss - ratio x rival."""
    baseline = joint.rival_mean
    if baseline < 1e-100:
        return Estimate.undefined("undefined: the baseline is perfect, as with a single outcome")
    ratio = joint.mean / baseline
    spread = Spread.of(
        joint.power_sums(ratio), cases, units, lambda rows: loss(rows) - ratio * rival(rows)
    )
    if len(joint.sums) > 1:
        # Skill rests on the few cases of the rarer outcome, and on the best forecasts among them.
        weight, squares = joint.power_sums()[:2, 0]
        rare = rare_cases(joint) * spread.size * squares / weight**2
        freedom = min(spread.freedom, max(rare, FEWEST_EVENTS) - 1)
        spread = replace(spread, freedom=freedom, lean=2.0)
    gap, value = spread.estimate(level), 1 - ratio
    if gap.low is None or gap.high is None:
        return replace(gap, value=value)
    low, high = value - gap.high / baseline, min(value - gap.low / baseline, 1.0)
    se = None if gap.se is None else gap.se / baseline
    return Estimate(value, min(low, value), max(high, value), se, gap.method)
