"""`score`, batch by batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from brierly.evaluation import caveats, findings
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger, added
from brierly.evaluation.load import Checked, Job
from brierly.evaluation.row_scores import row_score_tables
from brierly.evaluation.runner import Batches, batches
from brierly.results.base import Finding
from brierly.results.score import Entry
from brierly.stats.inference.units import BLOCKS
from brierly.verbs.batches import dependence
from brierly.verbs.batches.dependence import Answers, Deferred
from brierly.verbs.batches.first_pass import FirstPass
from brierly.verbs.batches.numeric import Scorer
from brierly.verbs.batches.sums import Slot, slots


@dataclass(frozen=True, slots=True)
class Scores:
    """What all batches gave. `findings` are those that batches must tell in their own way."""

    ledger: Ledger
    entries: tuple[Entry, ...]
    findings: tuple[Finding, ...]

    @classmethod
    def of(
        cls, parts: Batches, first: FirstPass, scorer: Scorer | None, units: dict[Slot, Deferred]
    ) -> "Scores":
        """`units` must have their answers."""
        job, found = parts.job, list(scorer.findings() if scorer else ())
        for threshold, sums in [(None, first.sums), *first.numeric.above.items()]:
            found += caveats.of_certain_misses(sums.certain_misses, threshold)
        ledger = _with_early_rows(parts, first.sums.ledger)
        is_dated = job.options.time and "undated" not in ledger.flagged
        if is_dated and not any(one.name == BLOCKS for one in units.values()):
            found += findings.few_periods(ledger.used)
        if job.options.issued and (job.options.time or job.options.resolved):
            message = "There are no scores by lead time: the rows were read in batches."
            found.append(Finding("no_leads", "note", message))
        return cls(ledger, first.entries(job, units), tuple(found))


def _with_early_rows(parts: Batches, ledger: Ledger) -> Ledger:
    """Which rows resolved before being due depends on the last day of all batches."""
    options = parts.options
    if not (options.resolved and options.time) or options.as_of or ledger.today is None:
        return ledger
    flagged = parts.each(partial(_flagged, ledger.today[0]), "Checking the dates")
    return replace(ledger, flagged=reduce(added, flagged))


def _flagged(today: float, checked: Checked) -> dict[str, Marked]:
    if checked.today is None:
        return checked.ledger.flagged
    return findings.flagged(checked.selection.used, replace(checked.today, days=np.array([today])))


def scored(job: Job[Any]) -> Scores:
    with batches(job) as parts:
        scorer = Scorer.of(parts)
        work = partial(FirstPass.of, parts.options, scorer)
        first = sum(parts.each(work, "Scoring"), FirstPass())
        first.check(parts)
        if units := first.units():
            first.entries(job, units)
            second_pass(parts, units, partial(answers, units, scorer))
        return Scores.of(parts, first, scorer, units)


def second_pass(
    parts: Batches, units: dict[Slot, Deferred], work: Callable[[Checked], dict[Slot, Any]]
) -> dict[Slot, Any]:
    """Add up `work`, hand the units their answers, and give back whatever else it found."""
    summed: dict[Slot, Any] = reduce(added, parts.each(work, "Finding the intervals"))
    for slot, deferred in units.items():
        deferred.replay(summed.pop(slot))
    return summed


def answers(
    units: dict[Slot, Deferred], scorer: Scorer | None, checked: Checked
) -> dict[Slot, Answers]:
    if not units:
        return {}
    return {
        slot: units[slot].answers(scorer.scored(slot, rows) if scorer else rows.sample())
        for slot, rows in slots(dependence.with_lasting_clusters(checked.selection.used))
        if slot in units
    }


def row_tables(job: Job[Any]) -> dict[str, Callable[[], pl.DataFrame]]:
    """The tables that are as long as the input, for which it is read again."""
    several = len(job.source.files) > 1

    def read(of_batch: Callable[[Checked], list[pl.DataFrame]]) -> pl.DataFrame:
        with batches(job, here=True) as parts:
            return pl.concat(one for some in parts.each(of_batch, "Listing rows") for one in some)

    return {
        "excluded": partial(read, lambda checked: [checked.excluded_table(several)]),
        "rows": partial(
            read, lambda checked: list(row_score_tables(checked.selection.used, several))
        ),
    }
