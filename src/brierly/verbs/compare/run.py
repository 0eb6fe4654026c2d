"""The steps of `compare`, and its findings."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import comb
from typing import Any

from brierly import progress
from brierly.errors import InputError, quoted
from brierly.evaluation import caveats, findings
from brierly.evaluation.load import Job, Loaded, begin, load
from brierly.evaluation.row_scores import row_scores
from brierly.evaluation.runner import goes_in_batches
from brierly.options.compare import CompareOptions
from brierly.options.keywords import with_options
from brierly.results.base import Coverage, Finding
from brierly.results.compare import CompareResult, Pair, Thresholds
from brierly.stats.comparison.paired import compare_panel
from brierly.validate.forecasts import Forecasts
from brierly.verbs.batches import score as scoring
from brierly.verbs.compare import events, in_batches, running
from brierly.verbs.compare.events import MOST_FORECASTERS, events_of, panel_of
from brierly.verbs.compare.pairs import Compared, candidates_of, pairs_of, thresholds_of
from brierly.verbs.entries import entries
from brierly.verbs.leads import by_lead

MOST_PAIRS = 200_000


@with_options(CompareOptions)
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
    if goes_in_batches(job, "--forecaster" if job.options.forecaster else None):
        return _compare_in_batches(job)
    return compare_loaded(load(job))


def _compare_in_batches(job: Job[CompareOptions]) -> CompareResult:
    scores, comparisons = in_batches.compared(job)
    ledger, results = scores.ledger, scores.entries
    names, level = tuple(one.name for one in job.roles.forecasters), job.options.level
    refuse_too_many_pairs(len(names), len(comparisons) - 1, 1)
    overall, *grouped = (Compared.of(group, None, found) for group, found in comparisons)
    pairs, in_groups = (
        list(pairs_of([overall], names, level)),
        list(pairs_of(grouped, names, level)),
    )
    found = [
        *job.asked.findings,
        *caveats.of_entries(results),
        *scores.findings,
        *of_pairs(pairs, in_groups, ledger.coverages),
        _no_sequence("the rows were read in batches"),
        *ledger.findings(),
    ]
    return CompareResult(
        measure="crps" if job.roles.is_of_a_number else "brier",
        forecasters=names,
        pairs=(*pairs, *in_groups),
        confidence_set=candidates_of([overall, *grouped], names, level),
        results=results,
        coverage=ledger.coverages,
        thresholds=tuple(thresholds_of(comparisons[0][1].summary, job.roles.categories, None)),
        rows=ledger.rows,
        findings=findings.ordered(found),
        made=job.provenance(ledger),
        row_tables=scoring.row_tables(job),
    )


def compare_loaded(loaded: Loaded[CompareOptions]) -> CompareResult:
    loaded, coverage = events.shared(loaded)
    used, options = loaded.used, loaded.options
    names, level = events.names_of(used), options.level
    refuse_too_many_pairs(len(names), len(used.group or ()), len(used.horizons))
    compared = partial(compare_panel, level=level, resamples=options.bootstrap, seed=options.seed)
    results = entries(loaded)

    progress.tell("Comparing")
    overall: list[Compared] = []
    curves: list[Thresholds] = []
    for horizon, rows in used.by_horizon():
        panel = panel_of(rows)
        found = compared(panel)
        overall.append(Compared.of({}, horizon, found))
        curves += thresholds_of(found.summary, used.categories, horizon)
    pairs = list(pairs_of(overall, names, level))
    if not running.why_none(used):
        pairs = running.with_sequences(pairs, names, events_of(used), panel, level)
    grouped = [
        Compared.of(group, horizon, compared(panel_of(rows)))
        for group, part in progress.tracked("Comparing", used.groups(), len(used.group or ()))
        for horizon, rows in part.by_horizon()
    ]
    in_groups = list(pairs_of(grouped, names, level))
    noticed = [
        *caveats.of_entries(results),
        *caveats.of_rows(used, results),
        *of_pairs(pairs, in_groups, coverage),
        *_of_rows(used),
    ]
    return CompareResult(
        measure="brier" if used.numeric is None else "crps",
        forecasters=names,
        pairs=(*pairs, *in_groups),
        confidence_set=candidates_of([*overall, *grouped], names, level),
        results=results,
        coverage=coverage,
        thresholds=tuple(curves),
        by_lead=by_lead(used, level),
        **loaded.common(noticed, {"rows": partial(row_scores, used)}),
    )


def refuse_unsuitable(job: Job[CompareOptions]) -> None:
    """What the options alone rule out."""
    options, given = job.options, job.roles.forecasters
    if options.bin_means:
        raise options.refusal("bin_means", "compare")
    if "forecaster" in job.roles.keys:
        if "id" not in job.roles.keys:
            raise InputError(
                "A long table is paired on what was forecast. Add --id with the column for that."
            )
    elif options.only:
        raise InputError("--only chooses from a long table (--forecaster). Name columns by --prob.")
    elif len(given) < 2:
        how = "--prob NAME:HORIZON=COLUMN,… for each" if len(options.horizon) > 1 else None
        raise InputError(
            f"compare needs two forecasters, but has only {quoted(given[0].name)}. Give "
            f"{how or 'another column, as in --prob a --prob b'}, or for a long table "
            "--forecaster and --id. To test one against a baseline, use score."
        )
    elif len(given) > MOST_FORECASTERS:
        raise InputError(
            f"{len(given):,} forecasters were named; compare takes up to {MOST_FORECASTERS}. "
            "Name fewer, or use rank."
        )


def refuse_too_many_pairs(forecasters: int, groups: int, horizons: int) -> None:
    if (count := comb(forecasters, 2) * (groups + 1) * max(horizons, 1)) > MOST_PAIRS:
        raise InputError(
            f"{forecasters:,} forecasters in {groups:,} groups make {count:,} pairs; the limit is "
            f"{MOST_PAIRS:,}. Compare fewer, or use a coarser --by."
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
        why = (pair.difference.reason or "").partition(": ")[2]
        message = f"The test of {quoted(pair.a)} against {quoted(pair.b)} is undefined: {why}."
        message += f" So are {more:,} more." if more > 1 else " So is one more." * more
        yield Finding("test_undefined", "note", message)
    fewest = min(coverage, key=lambda one: one.forecasts, default=None)
    if fewest and fewest.forecasts < 0.8 * max(one.forecasts for one in coverage):
        message = (
            f"{quoted(fewest.forecaster)} forecast only {fewest.forecasts:,} of {fewest.of:,} "
            "events. The verdict holds for the shared ones, which may be unlike the rest."
        )
        yield Finding("uneven_coverage", "warning", message)


def _no_sequence(why: str) -> Finding:
    return Finding("no_sequence", "note", f"There is no confidence sequence: {why}.")


def _of_rows(used: Forecasts) -> Iterator[Finding]:
    if why := running.why_none(used):
        yield _no_sequence(why)
    if used.absent is not None and used.absent.any():
        stand_in = "an even forecast" if used.baseline is None else "the baseline"
        message = f"Until a forecaster joined a question, {stand_in} stood in for them."
        yield Finding("joined_late", "note", message)
