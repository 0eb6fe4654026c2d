"""The steps of `compare`, and its findings."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import Any

from brierly.errors import InputError, quoted
from brierly.evaluation.batch import events_of
from brierly.evaluation.load import Job, Loaded, begin
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.run import Evaluated, evaluate
from brierly.evaluation.runner import rows_of
from brierly.evaluation.slots import OVERALL
from brierly.evaluation.targets import per_target
from brierly.options.compare import CompareOptions
from brierly.options.keywords import with_options
from brierly.results.base import Coverage, Finding
from brierly.results.compare import CompareResult, Pair
from brierly.stats.comparison.paired import WHY_UNTESTED
from brierly.verbs.compare import crowd, events, running
from brierly.verbs.compare.events import MOST_FORECASTERS
from brierly.verbs.compare.pairs import candidates_of, pairs_of, thresholds_of

MOST_PAIRS = 200_000


@with_options(CompareOptions)
@per_target
def compare(source: Any, **options: Any) -> CompareResult:
    """Compare forecasters on the events that they share: paired differences and a verdict.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result whose `pairs` has each difference in score, a's less b's, with its interval.

    References:
        docs/compare.md and docs/methods/comparing.md

    Examples:
        >>> import brierly
        >>> table = {"a": [0.1, 0.9, 0.4], "b": [0.2, 0.8, None], "y": [0, 1, 1]}
        >>> round(brierly.compare(table, prob=["a", "b"]).pairs[0].difference.value, 3)
        -0.03
    """
    job = begin("compare", source, options, CompareOptions)
    refuse_unsuitable(job)
    recipe, level = Recipe.of(job.options, job.roles, compared=True), job.options.level
    names, coverage, apart = tuple(one.name for one in job.roles.forecasters), None, {}
    with rows_of(job, "--forecaster" if job.options.forecaster else None) as rows:
        if isinstance(rows, Loaded):
            rows, coverage = events.shared(rows)
            names = events.names_of(rows.used)
            refuse_too_many_pairs(len(names), len(rows.used.group or ()), len(recipe.panels))
            apart = dict(crowd.against_others(rows, recipe)) if job.options.crowd else {}
        found = evaluate(rows, recipe)
    coverage = found.ledger.coverages if coverage is None else coverage
    parts = list(crowd.in_place(found.comparisons, names, apart)) if apart else found.comparisons
    overall, in_groups = (
        list(pairs_of([part for part in parts if bool(part.group) == grouped], names, level))
        for grouped in (False, True)
    )
    pairs, noticed = _with_sequences(overall, names, found)
    for at, pair in enumerate(pairs):
        if pair.confidence_sequence and (own := apart.get((pair.a, pair.b))):
            (pairs[at],), _ = _with_sequences([pair], (pair.a, pair.b), own)
    noticed += [crowd.NOTE] if apart else []
    return CompareResult(
        measure=recipe.tracks[0].kind.rule,
        forecasters=names,
        pairs=(*pairs, *in_groups),
        confidence_set=candidates_of(found.comparisons, names, level),
        results=found.entries,
        coverage=coverage,
        thresholds=tuple(thresholds_of(found.finisher)),
        by_lead=found.by_lead(),
        **found.common([*of_pairs(pairs, in_groups, coverage), *noticed]),
    )


def _with_sequences(
    pairs: list[Pair], names: Sequence[str], found: Evaluated
) -> tuple[list[Pair], list[Finding]]:
    """The running differences, or why there are none; and a word on those who joined late."""
    batch, noticed = found.finisher.batch, []
    if why := "the rows were read in batches" if batch is None else running.why_none(batch.used):
        noticed.append(Finding("no_sequence", "note", f"There is no confidence sequence: {why}."))
    if batch is None:
        return pairs, noticed
    used, level = batch.used, batch.recipe.options.level
    if used.absent is not None and used.absent.any():
        stand_in = "an even forecast" if used.baseline is None else "the baseline"
        message = f"Until a forecaster joined a question, {stand_in} stood in for them."
        noticed.append(Finding("joined_late", "note", message))
    if not why:
        panel = batch.panel(batch.paired(OVERALL), 0)
        pairs = running.with_sequences(pairs, names, events_of(used), panel, level)
    return pairs, noticed


def refuse_unsuitable(job: Job[CompareOptions]) -> None:
    """What the options alone rule out."""
    options, given = job.options, job.roles.forecasters
    if options.bin_means:
        raise options.refusal("bin_means", "compare")
    if "forecaster" in job.roles.keys:
        if "id" not in job.roles.keys:
            raise InputError(
                "A long table is paired on what was forecast. Add --id with the column for that.",
                code="option_needed",
                option="id",
            )
    elif options.only:
        raise InputError(
            "--only chooses from a long table (--forecaster). Name columns by --prob.",
            code="option_clash",
            option="only",
        )
    elif len(given) < 2 and not options.crowd:
        how = "--prob NAME:HORIZON=COLUMN,… for each" if len(options.horizon) > 1 else None
        raise InputError(
            f"compare needs two forecasters, but has only {quoted(given[0].name)}. Give "
            f"{how or 'another column, as in --prob a --prob b'}, or for a long table "
            "--forecaster and --id. To test one against a baseline, use score.",
            code="too_few_forecasters",
            option="prob",
        )
    elif len(given) > MOST_FORECASTERS:
        raise InputError(
            f"{len(given):,} forecasters were named; compare takes up to {MOST_FORECASTERS}. "
            "Name fewer, or use rank.",
            code="too_large",
        )


def refuse_too_many_pairs(forecasters: int, groups: int, horizons: int) -> None:
    if (count := comb(forecasters, 2) * (groups + 1) * max(horizons, 1)) > MOST_PAIRS:
        raise InputError(
            f"{forecasters:,} forecasters in {groups:,} groups make {count:,} pairs; the limit is "
            f"{MOST_PAIRS:,}. Compare fewer, or use a coarser --by.",
            code="too_large",
            option="by",
        )


def of_pairs(
    overall: Sequence[Pair], in_groups: Sequence[Pair], coverage: Sequence[Coverage]
) -> Iterator[Finding]:
    """What could change how the overall pairs are read."""
    verdicts: dict[tuple[str, str, float | None], set[str]] = {}
    for pair in (*overall, *in_groups):
        verdicts.setdefault((pair.a, pair.b, pair.horizon), set()).add(pair.verdict)
    if torn := [key for key, seen in verdicts.items() if seen >= {"a_better", "b_better"}]:
        a, b, _ = torn[0]
        message = f"Which of {quoted(a)} and {quoted(b)} is better depends on the group."
        yield Finding("groups_disagree", "warning", message)
    if untested := [pair for pair in overall if pair.p_value is None]:
        pair, more = untested[0], len(untested) - 1
        why = WHY_UNTESTED[pair.difference.reason]
        message = f"The test of {quoted(pair.a)} against {quoted(pair.b)} is undefined: {why}."
        message += f" So are {more:,} more." if more > 1 else (" So is one more." if more else "")
        yield Finding("test_undefined", "note", message)
    fewest = min(coverage, key=lambda one: one.forecasts, default=None)
    if fewest and fewest.forecasts < 0.8 * max(one.forecasts for one in coverage):
        message = (
            f"{quoted(fewest.forecaster)} forecast only {fewest.forecasts:,} of {fewest.of:,} "
            "events. The verdict holds for the shared ones, which may be unlike the rest."
        )
        yield Finding("uneven_coverage", "warning", message)
