"""The ranking: who can be compared, their adjusted scores, and their order."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.inference.estimate import Estimate
from brierly.stats.ordering import packed, renumbered
from brierly.stats.ranking.answers import AnswerLosses, collect, sums
from brierly.stats.ranking.effects import Participation, fit
from brierly.stats.ranking.inference import could_be_first, effect_variance, margins
from brierly.stats.ranking.lateness import lateness, onward_loss
from brierly.stats.ranking.sampling import extrapolation, sampling_errors
from brierly.stats.ranking.shrinkage import Skills, over_all_questions
from brierly.stats.scores.updates import spans
from brierly.stats.segments import starts_run
from brierly.stats.sort import sort_in_place

METHOD = "forecaster and question effects, clustered t"
# Scores closer than this share of the mean loss differ by rounding alone.
TIE = 1e-9


@frozen(slots=True)
class Ranked:
    """`shared` counts the questions that someone else answered too; `raw` is the mean of all."""

    forecaster: int
    rank: int
    questions: int
    shared: int
    raw: float
    adjusted: Estimate
    could_be_first: bool
    unshrunk: float


@frozen(slots=True)
class Unranked:
    forecaster: int
    questions: int
    shared: int
    raw: float
    reason: Literal["too_few_questions", "not_linked"]


@frozen(slots=True)
class Ranking:
    """`ranked` is best first. `questions` and `clusters` count those that the scores rest on."""

    ranked: tuple[Ranked, ...]
    unranked: tuple[Unranked, ...]
    min_questions: int
    questions: int
    clusters: int


def rank_forecasters(
    loss: Floats,
    forecaster: Ints,
    question: Ints,
    *,
    worst: float | None,
    weight: Floats | None = None,
    cluster: Ints | None = None,
    block: Ints | None = None,
    issued: Floats | None = None,
    due: Floats | None = None,
    min_questions: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Ranking:
    """Rank by the loss that each forecaster would have on the average question.

    Arrays have one entry for each row, with late forecasts removed; codes count from 0. `worst` is
    the top of a Brier score's scale, 1 or 2, and None for other losses. A question lies in one
    cluster, and a cluster in one `block` of time. With `issued`, a forecaster's rows on a question
    are averaged over time and the gain from joining late is given back. `min_questions` defaults
    to a third of the median number of shared questions, kept between 2 and ten clusters' worth.
    """
    if not np.isfinite(loss).all():
        raise InputError(
            "A ranking needs finite losses. Rank by the Brier score instead.", code="infinite_loss"
        )
    weight = np.broadcast_to(1.0, len(loss)) if weight is None else weight
    rows = slice(None) if weight.all() else weight > 0
    loss, forecaster, question, weight = loss[rows], forecaster[rows], question[rows], weight[rows]
    if not len(loss):
        return Ranking((), (), min_questions or 2, 0, 0)

    forecaster, (question, questions) = np.asarray(forecaster, np.intp), renumbered(question)
    if issued is None:
        raw = adjusted = collect(loss, forecaster, question, weight, worst)
        timing = np.zeros((int(forecaster.max()) + 1, 0))
    else:
        times = issued[rows], None if due is None else due[rows]
        raw, adjusted, timing = _over_time(loss, forecaster, question, weight, worst, *times)

    answered = np.bincount(raw.forecaster)
    totals = sums(raw.forecaster, raw.weight)
    means = sums(raw.forecaster, raw.weight * raw.loss) / np.where(answered, totals, 1)
    is_shared = (np.bincount(raw.question) > 1)[raw.question]
    shared = np.bincount(raw.forecaster[is_shared], minlength=len(answered))
    cluster, block = (
        None if codes is None else _of_questions(codes[rows], question)
        for codes in (cluster, block)
    )
    if min_questions is None:
        min_questions = _fewest_questions(raw, cluster, shared[answered > 0])
    enough = shared >= max(min_questions, 1)
    linked = _main_group(raw, enough, shared)

    def record(code: int) -> tuple[int, int, float]:
        return int(answered[code]), int(shared[code]), float(means[code])

    unranked = tuple(
        Unranked(code, *record(code), "not_linked" if enough[code] else "too_few_questions")
        for code in np.flatnonzero((answered > 0) & ~(enough & linked)).tolist()
    )
    if not enough.any():
        return Ranking((), unranked, min_questions, 0, 0)

    # Those with too few questions stay in the fit: their answers still link the others.
    kept = is_shared & linked[raw.forecaster]
    used = np.zeros(questions, bool)
    used[raw.question[kept]] = True
    cluster, block = (
        None if codes is None else renumbered(codes[used])[0] for codes in (cluster, block)
    )
    unit = cluster if block is None else block
    count = int(used.sum() if unit is None else unit.max() + 1)
    fitted = adjusted if kept.all() and answered.all() else adjusted.among(kept)
    places = _places(
        fitted, cluster, block, count, timing[linked], enough[linked], worst, level, seed
    )
    codes = np.flatnonzero(linked).tolist()
    ranked = tuple(
        Ranked(codes[index], rank, *record(codes[index]), estimate, hopeful, unshrunk)
        for index, rank, estimate, hopeful, unshrunk in places
    )
    return Ranking(ranked, unranked, min_questions, int(used.sum()), count)


def _fewest_questions(answers: AnswerLosses, cluster: Ints | None, shared: Ints) -> int:
    """Ten questions that share two outcomes are no record, so the cap counts clusters."""
    cells = len(answers.loss)
    if cluster is not None:
        cells = renumbered(packed([cluster[answers.question], answers.forecaster])[0])[1]
    return int(np.clip(np.ceil(np.median(shared) / 3), 2, 10 * len(answers.loss) // cells))


def _over_time(
    loss: Floats,
    forecaster: Ints,
    question: Ints,
    weight: Floats,
    worst: float | None,
    issued: Floats,
    due: Floats | None,
) -> tuple[AnswerLosses, AnswerLosses, Floats]:
    """Time-averaged answers, as they stand and with lateness given back, and that step's errors."""
    stood = spans(question, forecaster, issued, due)
    forecaster, question, weight = forecaster[stood.rows], question[stood.rows], weight[stood.rows]
    onward = onward_loss(loss[stood.rows], stood)
    first = np.flatnonzero(stood.first)
    raw = AnswerLosses.of(forecaster[first], question[first], weight[first], onward[first], worst)
    if not stood.start[first].any():
        return raw, raw, np.zeros((int(forecaster.max()) + 1, 0))
    late = lateness(onward, forecaster, question, stood)
    return raw, replace(raw, loss=raw.loss + late.gain[first]), late.errors


def _main_group(answers: AnswerLosses, enough: Bools, shared: Ints) -> Bools:
    """The connected group with the most people to rank or, at a tie, the most shared answers."""
    # Linking each answer to the one before it on its question connects the same people.
    who, people = answers.forecaster, len(shared)
    links = (who[1:] * people + who[:-1])[~starts_run(answers.question)[1:]]
    sort_in_place(links)
    links = links[starts_run(links)]
    graph = sparse.csr_array((np.ones(len(links)), np.divmod(links, people)), (people, people))
    group = connected_components(graph, directed=False)[1]
    size = np.bincount(group, enough + shared / (shared.sum() + 1))
    return np.asarray(group == size.argmax())


def _of_questions(cluster: Ints, question: Ints) -> Ints:
    codes = np.zeros(int(question.max()) + 1, dtype=cluster.dtype)
    np.maximum.at(codes, question, cluster)
    return codes.astype(np.intp)


def _places(
    answers: AnswerLosses,
    cluster: Ints | None,
    block: Ints | None,
    clusters: int,
    timing: Floats,
    enough: Bools,
    worst: float | None,
    level: float,
    seed: int,
) -> list[tuple[int, int, Estimate, bool, float]]:
    """Best first: index, rank, adjusted score, whether they could be first, unshrunk score."""
    design = Participation.of(answers.forecaster, answers.question, answers.weight)
    fitted = fit(answers, design)
    tie = TIE * float(np.abs(answers.loss).mean())
    errors = (
        sampling_errors(answers, design, fitted, cluster, block, seed) if clusters > 1 else None
    )
    variance = np.zeros_like(fitted.score) if errors is None else effect_variance(errors, timing)
    skills = Skills.of(fitted.score, variance)
    shrunk = skills.shrunk(fitted.score, variance)
    adjusted = over_all_questions(answers, design, fitted.score, shrunk, worst)
    order, ranks, value = _ordered(adjusted, enough, tie, worst)
    unshrunk = np.clip(fitted.score[order], 0, worst)

    if errors is None:
        reason = "an interval needs at least two independent questions"
        estimates = [Estimate(each, method=METHOD, reason=reason) for each in value]
        hopeful = np.ones(len(order), dtype=bool)
    else:
        # Intervals and tests must hold for someone who is unlike the rest, so they are not shrunk.
        beyond = extrapolation(answers, design, fitted, skills.variance)
        se, down, up = (part[order] for part in margins(errors, timing, beyond, level))
        low, high = np.clip([unshrunk - down, unshrunk + up], 0, worst).tolist()
        estimates = [
            Estimate.between(*parts, method=METHOD)
            for parts in zip(value, low, high, se, strict=True)
        ]
        shifts = np.column_stack([timing, beyond])
        hopeful = could_be_first(fitted.score, errors, shifts, order, level, tie)
        hopeful |= np.equal(ranks, 1)
    columns = order.tolist(), ranks, estimates, hopeful.tolist(), unshrunk.tolist()
    return list(zip(*columns, strict=True))


def _ordered(
    score: Floats, enough: Bools, tie: float, worst: float | None
) -> tuple[Ints, list[int], list[float]]:
    """Those with enough questions, best first, with their ranks and scores. Ties share both."""
    order = np.flatnonzero(enough)
    order = order[np.argsort(score[order])]
    worse = np.diff(score[order], prepend=-np.inf) > tie
    ranks = np.maximum.accumulate(np.where(worse, np.arange(len(order)), 0))
    # Giving back what lateness gained can take a score off its scale.
    value = np.clip(score[order[ranks]], 0, worst)
    return order[np.lexsort((order, ranks))], (ranks + 1).tolist(), value.tolist()
