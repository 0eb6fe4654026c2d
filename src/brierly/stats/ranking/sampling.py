"""The sampling error of the adjusted scores, in parts that need no people-by-people matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from brierly.stats.arrays import Floats, Ints
from brierly.stats.ranking.answers import Answers, by_forecaster, runs, sums
from brierly.stats.ranking.effects import Design, Fit

# Clusters' worth of everyone's scatter that is added to each forecaster's own.
POOLED_CLUSTERS = 2.0
# Probes times answers: small tournaments can afford more probes.
PROBE_BUDGET = 500_000


@dataclass(frozen=True, slots=True)
class Errors:
    """Parts of the error. Each matrix has a row for each forecaster.

    `own` (by cluster) is what a forecaster's residuals do to their score, with the yardstick held
    still; `common` (by cluster) is what the draw of questions does to all scores alike. `linked`
    and `local` (by probe) are the scores' response to the same simulated noise, with the yardstick
    free and held still: the excess is the price of being compared through other people. `doubt`
    is the variance that a short record cannot rule out, and `surprise` that of one cluster's
    outcomes going the other way. `extrapolation` comes of answering only hard or easy questions.
    """

    own: sparse.csr_array
    own_freedom: Floats
    common: Floats
    common_freedom: float
    linked: Floats
    local: Floats
    doubt: Floats
    surprise: float
    extrapolation: Floats


@dataclass(frozen=True, slots=True)
class _Cells:
    """A cell holds one forecaster's answers in one unit: a question, cluster or block of time.

    `effective` is each forecaster's number of units, allowing for their unequal `leverage`.
    """

    of_question: Ints | None
    of_answer: Ints | None
    forecaster: Ints
    unit: Ints
    leverage: Floats
    effective: Floats
    importance: Floats

    @classmethod
    def of(cls, answers: Answers, design: Design, unit: Ints | None) -> "_Cells":
        who, where, cell = answers.forecaster, answers.question, None
        if unit is not None:
            order, starts = runs(who, unit[where])
            cell = np.empty(len(order), dtype=np.intp)
            cell[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
            who, where = who[order[starts]], unit[where[order[starts]]]
        leverage = _summed(cell, design.information) / design.forecaster_information[who]
        effective = 1 / sums(who, leverage**2)
        return cls(unit, cell, who, where, leverage, effective, _summed(unit, design.importance))


def _summed(codes: Ints | None, values: Floats) -> Floats:
    return values if codes is None else sums(codes, values)


def sampling_errors(
    answers: Answers,
    design: Design,
    fitted: Fit,
    cluster: Ints | None,
    block: Ints | None,
    seed: int,
) -> Errors:
    """`cluster` and `block` have a code for each question; None joins no questions.

    Variances are measured between blocks of time, if there are any. But only a cluster shares an
    outcome, so only a cluster can go the other way all at once.
    """
    clustered = _Cells.of(answers, design, cluster)
    cells = clustered if block is None else _Cells.of(answers, design, block)
    who, importance, clusters = cells.forecaster, cells.importance, cells.effective
    total = _summed(cells.of_answer, answers.weight * fitted.residual)
    common = _summed(cells.of_question, design.importance * fitted.difficulty)

    known = design.forecaster_information
    # This scale makes the local error exact when everyone answered everything.
    scale = known / (1 - known / known.sum())
    influence = total / (scale[who] * np.sqrt(np.maximum(1 - cells.leverage, 1e-6)))
    own = by_forecaster(influence, who, cells.unit)

    freedom = clusters - 1
    scatter = clusters * sums(who, influence**2)
    pooled = float(freedom @ scatter / max(freedom.sum(), 1e-6))
    doubt = POOLED_CLUSTERS * pooled / clusters**2
    surprise = 0.0
    if answers.flipped is not None:
        flipped = sums(answers.question, answers.weight * answers.flipped) / design.question_weight
        gap = answers.flipped - flipped[answers.question]
        gap -= (fitted.score - fitted.score.mean())[answers.forecaster]
        doubt += sums(answers.forecaster, answers.weight * gap**2) / known / clustered.effective**2
        level, share = fitted.score.mean(), clustered.importance @ clustered.importance
        surprise = float(design.importance @ (flipped - level) ** 2 * share**2)

    spread = np.sqrt((freedom * scatter + POOLED_CLUSTERS * pooled) / (freedom + POOLED_CLUSTERS))
    totals = _noise_totals(answers, design, spread, cells.of_answer, seed)
    linked, local = design.effects(totals, 1e-5), totals / scale[:, None]

    # The scale is set by the forecasters' average, so an error in that moves every score.
    voice = design.matrix @ (design.importance / design.question_weight)
    common = common / np.sqrt(np.maximum(1 - importance, 1e-6)) - own.T @ voice
    return Errors(
        own,
        freedom + POOLED_CLUSTERS,
        common,
        float(1 / (importance @ importance) - 1 + POOLED_CLUSTERS),
        linked - voice @ linked,
        local - voice @ local,
        doubt,
        surprise,
        _extrapolation(answers, design, fitted),
    )


def _extrapolation(answers: Answers, design: Design, fitted: Fit) -> Floats:
    """Some lose more than others as questions get harder, which additive effects leave out.

    The error is a forecaster's own slope, whose usual size is measured here, times the distance
    from their questions' difficulty to the average.
    """
    who, difficulty = answers.forecaster, fitted.difficulty[answers.question]
    distance = sums(who, answers.weight * difficulty) / design.forecaster_weight
    difficulty -= distance[who]
    spread = sums(who, answers.weight * difficulty**2)
    tilt = sums(who, answers.weight * difficulty * fitted.residual)
    # Where everyone's questions were about equally hard, a slope is rounding or noise.
    measured = spread > 1e-12 * design.forecaster_weight * answers.loss.var()
    if not measured.any():
        return np.zeros_like(distance)
    usual = (tilt[measured] ** 2 / spread[measured]).sum() / spread[measured].sum()
    return np.asarray(min(usual, 1.0) * distance**2)


def _noise_totals(
    answers: Answers, design: Design, spread: Floats, cell: Ints | None, seed: int
) -> Floats:
    """Give each cell noise of a random sign in one random probe, and sum as the fit does.

    Squares summed over the probes estimate a variance without bias, and exactly where a single
    answer carries it, as when one answer joins two groups.
    """
    count = len(answers.loss)
    probes = int(np.clip(PROBE_BUDGET // count, 16, 64))
    draw = np.random.default_rng(seed).integers(2 * probes, size=count, dtype=np.uint8)
    draw = draw if cell is None else draw[cell]
    noise = answers.weight * spread[answers.forecaster] * ((draw & 1) * 2.0 - 1)

    def summed(codes: Ints, length: int) -> Floats:
        return sums(codes * probes + (draw >> 1), noise, length * probes).reshape(length, probes)

    means = summed(answers.question, len(design.importance)) / design.question_weight[:, None]
    return np.asarray(summed(answers.forecaster, len(spread)) - design.matrix @ means)
