"""`rank`: who is best, when people answered different questions?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from brierly import progress
from brierly.errors import InputError, quoted
from brierly.evaluation import findings
from brierly.evaluation.caveats import FEWEST_CLUSTERS
from brierly.evaluation.load import Job, begin, load, refuse_unscorable
from brierly.evaluation.targets import per_target
from brierly.frozen import frozen
from brierly.options.keywords import with_options
from brierly.options.rank import RankOptions
from brierly.results.base import Finding
from brierly.results.rank import Apart, Place, RankResult, Standings
from brierly.results.score import Dependence, Group
from brierly.stats.inference.units import BLOCKS
from brierly.stats.ranking import rank_forecasters
from brierly.stats.ranking.relative import relative_skill
from brierly.validate import faults
from brierly.validate.baselines import is_name
from brierly.validate.crowd import NAME as CROWD
from brierly.validate.forecasts import Forecasts
from brierly.validate.rival import code_of
from brierly.validate.roles import settle
from brierly.verbs.rank import rows as rank_rows
from brierly.verbs.rank.rows import Entrants

MOST_GROUPS = 10_000


@with_options(RankOptions)
@per_target
def rank(source: Any, **options: Any) -> RankResult:
    """Rank forecasters by the score that each would have on the average question.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result whose `ranking` has each forecaster's raw and adjusted score, the best first.

    References:
        docs/rank.md and docs/methods/ranking.md

    Examples:
        >>> import brierly
        >>> table = {"a": [0.6, 0.4, 0.7], "b": [0.9, 0.1, None], "y": [1, 0, 1]}
        >>> [place.forecaster for place in brierly.rank(table, prob=["a", "b"]).ranking]
        ['b', 'a']
    """
    job = _suited(begin("rank", source, options, RankOptions))
    field = Entrants.of(load(job, shared=False))
    rows, checked = field.rows, field.loaded.checked
    assert rows.forecaster is not None
    if not len(rows):
        refuse_unscorable(job.source.name, replace(checked.ledger, coverage={}), job.options)
    if (rows.forecaster.codes == rows.forecaster.codes[0]).all():
        raise InputError(
            f"rank needs two forecasters, but has only {rows.forecaster.described(0)} from "
            f"{job.source.name}. Use score for one.",
            code="too_few_forecasters",
        )
    if len(rows.group or ()) > MOST_GROUPS:
        raise InputError(
            f"rank takes up to {MOST_GROUPS:,} groups. Use a coarser --by.",
            code="too_large",
            option="by",
        )
    progress.tell("Ranking")
    name = cache(rows.forecaster.label)
    overall = _Board.of(field, {}, rows, name)
    standings = overall.standings
    if not standings.ranking and not any(one.shared for one in standings.unranked):
        raise InputError(
            f"There are no shared questions in {job.source.name}: no two forecasters answered the "
            "same one. Check that --id names what was forecast, in the same words for everyone, or "
            "use score to see each on their own rows.",
            code="too_few_forecasters",
        )
    tracked = progress.tracked("Ranking groups", rows.groups(), len(rows.group or ()))
    groups = [_Board.of(field, group, part, name) for group, part in tracked]
    unused = set(overall.unused).difference(*(group.counted for group in groups))

    rule = job.options.rule or rows.kind.rule
    return RankResult(
        ranking=standings.ranking,
        unranked=standings.unranked,
        measure=rule,
        scale=rows.kind.scale if rule == rows.kind.rule else None,
        questions=standings.questions,
        min_questions=standings.min_questions,
        time_adjusted=_is_averaged(job.options),
        dependence=overall.dependence,
        groups=tuple(group.standings for group in groups),
        **field.without(sorted(unused)).common(_findings(overall, rows, job.options)),
    )


def _suited(job: Job[RankOptions]) -> Job[RankOptions]:
    """Refuse what cannot apply, pass over what only a plan gave, and average over time."""
    options, keys = job.options, job.roles.keys
    if options.bin_means:
        raise options.refusal("bin_means", "rank")
    if "forecaster" in keys and "id" not in keys:
        raise InputError(
            "rank needs to know who answered what. Add --id with the question column.",
            code="option_needed",
            option="id",
        )
    if len(options.horizon) > 1:
        raise InputError(
            "rank takes one --horizon at a time. Run it once for each.",
            code="option_clash",
            option="horizon",
        )
    if "forecaster" not in keys and len(job.roles.forecasters) < 2 and not options.crowd:
        raise InputError(
            "rank needs several forecasters. For a long table, add --forecaster COLUMN and --id "
            "COLUMN; for a wide one, give --prob for each forecaster's column.",
            code="too_few_forecasters",
            option="forecaster",
        )
    kind = next(iter(job.roles.scored_kinds(options).values()))
    if options.rule and options.rule not in kind.rule_names:
        message = f"--rule is for probabilities. These forecasts are ranked by the {kind.title}."
        raise InputError(message, code="option_clash", option="rule")
    if options.rule == "rps" and not options.ordered:
        raise InputError(
            '--rule "rps" needs categories on a scale. Add --ordered.',
            code="option_needed",
            option="ordered",
        )
    if options.crowd and job.typed.get("baseline") == CROWD:
        raise InputError(
            "The crowd in a ranking holds each one's own forecast, so it cannot be the baseline. "
            "Drop --baseline, or use score, which measures each against the crowd of the others.",
            code="option_clash",
            option="baseline",
        )
    keywords = {k: v for k, v in options.as_keywords().items() if k not in options.cannot_apply}
    planned = job.asked.keywords.get("baseline")
    if job.typed.get("baseline") is None and not (
        options.forecaster and is_name(job.source, planned)
    ):
        keywords.pop("baseline", None)
    is_open = options.updates is None and options.lead is None
    if is_open and options.issued and options.id and "total" not in job.roles.single:
        keywords["updates"] = "last" if options.follow_up else "average"
    if options.updates == "active":
        keywords["updates"] = "average"  # A ranking has its own way to allow for joining late.
    if keywords == options.as_keywords():
        return job
    options = RankOptions.of(keywords)
    return replace(job, options=options, roles=settle(job.source, options).having(job.roles.found))


def _is_averaged(options: RankOptions) -> bool:
    return options.updates == "average"


@frozen(slots=True)
class _Board:
    """`counted` has the codes of those whose rows may bear on a score, and `unused` the rest."""

    standings: Standings
    dependence: Dependence | None
    counted: list[int]
    unused: list[int]

    @classmethod
    def of(
        cls, field: Entrants, group: Group, rows: Forecasts, name: Callable[[int], str]
    ) -> "_Board":
        options, who = field.loaded.options, rows.forecaster
        assert who is not None
        rule = options.rule or rows.kind.rule
        weight, (cluster, block) = rank_rows.weights_of(rows), rank_rows.units_of(rows)
        kind = "clusters" if block is None else BLOCKS
        issued = rows.issued.days if rows.issued and _is_averaged(options) else None
        loss, question = (
            rank_rows.losses_of(field, rows, rule, weight),
            rank_rows.questions_of(rows),
        )
        skills: dict[int, float] = {}
        if options.baseline is not None:
            baseline = code_of(who, str(options.baseline))
            each = relative_skill(loss, who.codes, question, weight, baseline).tolist()
            skills = {code: skill for code, skill in enumerate(each) if np.isfinite(skill)}
        found = rank_forecasters(
            loss,
            who.codes,
            question,
            worst=rows.kind.worst[rule] if rule == "brier" else None,
            weight=weight,
            cluster=cluster,
            block=block,
            issued=issued,
            due=None if issued is None else field.due(rows),
            min_questions=options.min_questions,
            level=options.level,
            seed=options.seed,
        )
        ranking = tuple(
            Place(
                name(one.forecaster),
                *(one.rank, one.questions, one.shared, one.raw, one.adjusted, one.could_be_first),
                one.unshrunk,
                skills.get(one.forecaster),
            )
            for one in found.ranked
        )
        apart = [
            Apart(name(one.forecaster), one.questions, one.shared, one.raw, one.reason)
            for one in found.unranked
        ]
        # Someone whose forecasts were all late, say, has no answer but is not passed over.
        present = set(np.flatnonzero(np.bincount(who.codes)).tolist())
        silent = (present if group else field.entrants) - {one.forecaster for one in found.ranked}
        for code in sorted(silent - {one.forecaster for one in found.unranked}):
            apart.append(Apart(name(code), 0, 0, None, "too_few_questions"))
        unused = [
            one.forecaster
            for one in found.unranked
            if one.reason == "not_linked" or not one.shared or not found.ranked
        ]
        return cls(
            Standings(group, ranking, tuple(apart), found.questions, found.min_questions),
            None if cluster is None and block is None else Dependence(found.clusters, kind),
            sorted(present.difference(unused)),
            unused,
        )


def _of_leader(ranking: tuple[Place, ...]) -> Iterator[Finding]:
    """Even shrunk, a short record can lead where no long one is good."""
    if len(ranking) > 2 and sum(place.could_be_first for place in ranking) > 1:
        leader, usual = ranking[0], float(np.median([place.shared for place in ranking]))
        if leader.shared < usual / 2:
            message = (
                f"{quoted(leader.forecaster)} leads on only {leader.shared:,} shared questions, "
                f"where {usual:,.0f} is usual, so that may be luck. --min-questions raises the bar."
            )
            yield Finding("short_record", "warning", message)


def _findings(overall: _Board, rows: Forecasts, options: RankOptions) -> Iterator[Finding]:
    standings, units = overall.standings, overall.dependence
    count, kind = (units.units, units.kind) if units else (standings.questions, "shared questions")
    # Ten blocks of time are usual, and their intervals cover.
    if standings.ranking and count < (10 if kind == BLOCKS else FEWEST_CLUSTERS):
        kind = kind.removesuffix("s") if count == 1 else kind
        message = f"Only {count} {kind}: with under {FEWEST_CLUSTERS}, intervals are rough."
        yield Finding("few_clusters", "warning", message)
    yield from _of_leader(standings.ranking)
    if cut_off := sum(one.reason == "not_linked" for one in standings.unranked):
        message = (
            f"{cut_off:,} of the forecasters cannot be placed: no chain of shared questions links "
            "them to those ranked. Rank them apart, with --by or --where."
        )
        yield Finding("not_linked", "warning", message)
    if options.issued and not _is_averaged(options) and options.lead is None:
        message = (
            "Scores are not adjusted for time, so those who forecast later may gain. "
            "--updates average, with --id, adjusts them."
        )
        yield Finding("not_time_adjusted", "warning", message)
    is_unsaid = not (options.issued or options.updates or options.events)
    if is_unsaid and (again := faults.repeated(rows)).any():
        message = (
            f"{findings.rows_phrase(again.sum())} repeat a forecaster and id, and are averaged "
            "with the first. If they are other questions, add an --id; if updates, add --issued."
        )
        yield findings.about(rows, again, "repeated_id", "warning", message)
    if options.ordered and not options.rule:
        message = "The Brier score ignores the categories' order; --rule rps ranks with it."
        yield Finding("order_unused", "note", message)
    if rows.follow_up is not None:
        message = (
            "Questions are weighted for censoring, and those censored are not counted. "
            "The intervals take the weights as known."
        )
        yield Finding("censoring_weights", "note", message)
