"""The sampling error of the adjusted scores, in parts that need no people-by-people matrix."""

import numpy as np
from scipy import sparse

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.ordering import packed, renumbered
from brierly.stats.ranking.answers import AnswerLosses, by_column, sum_parts, sums
from brierly.stats.ranking.effects import FittedEffects, Participation
from brierly.stats.segments import order_of

# Clusters' worth of everyone's scatter that is added to each forecaster's own.
POOLED_CLUSTERS = 2.0
# The same for shrinking. A lucky run is also a steady one, so a record's own scatter, taken alone,
# would trust the luckiest most. It gets equal say only from this many clusters on.
STEADYING = 10.0
# Probes times answers: small tournaments can afford more probes.
PROBE_BUDGET = 500_000


@frozen(slots=True)
class ScoreErrors:
    """Parts of the error. Each matrix has a row for each forecaster.

    `own` (by cluster) is what a forecaster's residuals do to their score, with the yardstick held
    still; `common` (by cluster) is what the draw of questions does to all scores alike. `linked`
    and `local` (by probe) are the scores' response to the same simulated noise, with the yardstick
    free and held still: the excess is the price of being compared through other people.
    `variance` is that of `own` and `common` together.
    `steadied_variance` is `own_variance`, drawn towards that of everyone's records.

    The rest are variances that the sample cannot rule out: `own_allowance` for a short record,
    `cluster_allowance` for few or unequal clusters, and `reversal` for one cluster's outcomes
    going the other way.
    """

    variance: Floats
    own: sparse.csc_array
    own_variance: Floats
    steadied_variance: Floats
    own_df: Floats
    common: Floats
    common_df: float
    linked: Floats
    local: Floats
    own_allowance: Floats
    cluster_allowance: Floats
    reversal: float


@frozen(slots=True)
class _AnswerCells:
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
    def of(cls, answers: AnswerLosses, design: Participation, unit: Ints | None) -> "_AnswerCells":
        who, where, cell = answers.forecaster, answers.question, None
        if unit is not None:
            cell, count = renumbered(packed([unit[where], who])[0])
            one = np.empty(count, np.intp)
            one[cell] = np.arange(len(cell))
            who, where = who[one], unit[where[one]]
        leverage = _summed(cell, design.information) / design.forecaster_information[who]
        effective = 1 / sums(who, leverage**2)
        return cls(unit, cell, who, where, leverage, effective, _summed(unit, design.importance))


def _summed(codes: Ints | None, values: Floats) -> Floats:
    return values if codes is None else sums(codes, values)


def sampling_errors(
    answers: AnswerLosses,
    design: Participation,
    fitted: FittedEffects,
    cluster: Ints | None,
    block: Ints | None,
    seed: int,
) -> ScoreErrors:
    """`cluster` and `block` have a code for each question; None joins no questions.

    Variances are measured between blocks of time, if there are any. But only a cluster shares an
    outcome, so only a cluster can go the other way all at once.
    """
    clustered = _AnswerCells.of(answers, design, cluster)
    cells = clustered if block is None else _AnswerCells.of(answers, design, block)
    who, importance, clusters = cells.forecaster, cells.importance, cells.effective
    known = design.forecaster_information
    # This scale makes the local error exact when everyone answered everything.
    scale = known / (1 - known / known.sum())
    # The scale is set by the forecasters' average, so an error in that moves every score.
    in_average = design.matrix @ (design.importance / design.question_weight)

    def sandwich(of: _AnswerCells) -> tuple[sparse.csc_array, Floats, Floats, Floats]:
        """The own and common errors by unit, the variance of the first, and that of their sum."""
        influence = _summed(of.of_answer, answers.weight * fitted.residual)
        influence /= scale[of.forecaster]
        influence /= np.sqrt(np.maximum(1 - of.leverage, 1e-6))
        own, alone = by_column(influence, of.forecaster, of.unit), sums(of.forecaster, influence**2)
        common = _summed(of.of_question, design.importance * fitted.difficulty)
        common = common / np.sqrt(np.maximum(1 - of.importance, 1e-6)) - own.T @ in_average
        return own, common, alone, np.maximum(alone + 2 * (own @ common) + common @ common, 0)

    own, common, own_variance, variance = sandwich(cells)
    df, shortfall = clusters - 1, np.zeros_like(variance)
    scatter = clusters * own_variance
    pooled = float(df @ scatter / max(df.sum(), 1e-6))
    allowance = POOLED_CLUSTERS * pooled / clusters**2
    if cells.of_answer is not None:
        excess = _jackknife_excess(cells.leverage, 1 / np.bincount(who)[who])
        allowance += sums(who, own.data**2 * excess)
        # A few clusters can agree by chance, and naming them must not narrow an interval.
        shortfall = np.maximum(sandwich(_AnswerCells.of(answers, design, None))[-1] - variance, 0)
    reversal = 0.0
    if answers.flipped is not None:
        flipped = sums(answers.question, answers.weight * answers.flipped) / design.question_weight
        together = _moving_together(fitted.difficulty, cluster)
        gap = flipped[answers.question] - answers.flipped
        gap += (fitted.score - fitted.score.mean())[answers.forecaster]
        squares = sums(answers.forecaster, gap**2 * answers.weight) / known
        allowance += together * squares / clustered.effective**2
        level, share = fitted.score.mean(), clustered.importance @ clustered.importance
        reversal = together * float(design.importance @ (flipped - level) ** 2 * share**2)

    spread = np.sqrt((df * scatter + POOLED_CLUSTERS * pooled) / (df + POOLED_CLUSTERS))
    totals = _noise_totals(answers, design, spread, cells, seed)
    # Probes only estimate a variance, so three digits are plenty.
    linked, local = design.effects(totals, 1e-4), totals / scale[:, None]

    return ScoreErrors(
        variance,
        own,
        own_variance,
        (df * scatter + STEADYING * pooled) / (df + STEADYING) / clusters,
        df + POOLED_CLUSTERS,
        common,
        max(float(1 / (importance @ importance) - 1), 1.0),
        linked - in_average @ linked,
        local - in_average @ local,
        allowance,
        shortfall + common**2 @ _jackknife_excess(importance, 1 / len(importance)),
        reversal,
    )


def _jackknife_excess(leverage: Floats, even: Floats | float) -> Floats:
    """What leaving a cluster out adds to its squared part, as a share. A dominant cluster pulls the
    fit to itself, and hides its own error; among equal clusters this is 0."""
    return np.maximum((1 - even) / np.maximum(1 - leverage, 1e-6) - 1, 0)


def _moving_together(difficulty: Floats, cluster: Ints | None) -> float:
    """The variance of a cluster's mean loss, as a share of what it would be if it moved as one.

    Questions on one event can all go wrong at once; a hospital's thousand patients cannot.
    """
    if cluster is None or not difficulty.var() or len(size := np.bincount(cluster)) == len(cluster):
        return 1.0
    within = difficulty - (sums(cluster, difficulty) / size)[cluster]
    apart = min(within @ within / (len(cluster) - len(size)) / difficulty.var(ddof=1), 1.0)
    return float(1 - apart * (1 - len(cluster) / (size @ size)))


def extrapolation(
    answers: AnswerLosses, design: Participation, fitted: FittedEffects, skill_variance: float
) -> Floats:
    """Each score's likely error from answering only hard or only easy questions, with its sign.

    Some lose more than others as questions get harder, which additive effects leave out. The error
    is a forecaster's own slope times the distance from their questions' difficulty to the average.
    """
    who, difficulty = answers.forecaster, fitted.difficulty[answers.question]
    distance = sums(who, answers.weight * difficulty) / design.forecaster_weight
    difficulty -= distance[who]
    tilts = answers.weight * difficulty
    spread = sums(who, np.multiply(tilts, difficulty, out=difficulty))
    tilts *= fitted.residual
    # Less each answer's own square, which is noise.
    tilt = sums(who, tilts) ** 2 - sums(who, np.square(tilts, out=tilts))
    # Where everyone's questions were about equally hard, a slope is rounding or noise.
    measured = spread > 1e-12 * design.forecaster_weight * answers.loss.var()
    slope = 0.0
    if measured.any():
        slope = max((tilt[measured] / spread[measured]).sum() / spread[measured].sum(), 0.0)
    # Slopes within a forecaster's own questions say little of those that they skipped. There, gaps
    # in skill may be anything from constant to proportional: a uniform share has a square of 1/3.
    if level := fitted.score.mean():
        slope += skill_variance / level**2 / 3
    return np.asarray(np.sqrt(min(slope, 1.0)) * distance)


def _noise_totals(
    answers: AnswerLosses, design: Participation, spread: Floats, cells: _AnswerCells, seed: int
) -> Floats:
    """Give each cell noise of a random sign in one random probe, and sum as the fit does.

    Squares summed over the probes estimate a variance without bias, and exactly where a single
    answer carries it, as when one answer joins two groups.
    """
    count = len(answers.loss)
    probes = int(np.clip(PROBE_BUDGET // count, 16, 64))
    drawn = np.random.default_rng(seed).integers(2 * probes, size=count, dtype=np.uint8)
    draw = np.empty(len(cells.forecaster), np.uint8)
    draw[order_of(cells.forecaster, len(spread))] = drawn[: len(draw)]
    draw = draw if cells.of_answer is None else draw[cells.of_answer]

    def of_part(part: sparse.csc_array, questions: slice, rows: slice) -> Floats:
        noise = part.data * spread[part.indices] * ((draw[rows] & 1) * 2.0 - 1)
        by_person, by_question = (
            sums(codes * probes + (draw[rows] >> 1), noise, length * probes).reshape(-1, probes)
            for codes, length in zip(
                (answers.forecaster[rows], answers.question[rows] - questions.start),
                part.shape,
                strict=True,
            )
        )
        by_question /= design.question_weight[questions, None]
        return np.asarray(by_person - part @ by_question)

    return sum_parts(of_part, design.matrix)
