"""The passes over a job's rows, and what they come to.

Forecasts of a number start with a pass for their baseline. Then one pass adds up the rows, and
dependent rows or a comparison take a second. Rows in memory are the case of one batch.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl

from brierly import progress
from brierly.evaluation import caveats, findings, roster
from brierly.evaluation.accumulator import CLIMATE, Accumulator
from brierly.evaluation.batch import Batch
from brierly.evaluation.entries import Compared, Finisher
from brierly.evaluation.findings import Marked
from brierly.evaluation.fitted import Fitted
from brierly.evaluation.leads import by_lead
from brierly.evaluation.ledger import Ledger
from brierly.evaluation.load import Checked, Job, Loaded, refuse_unscorable
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.row_scores import row_score_tables, row_scores
from brierly.evaluation.runner import Batches, batches
from brierly.evaluation.scored import Known
from brierly.evaluation.slots import View, merged
from brierly.evaluation.totals import refuse_totals_in
from brierly.frozen import frozen
from brierly.results.base import Finding
from brierly.results.score import Entry, Lead

T = TypeVar("T")


@frozen(slots=True)
class Evaluated:
    """`findings` are those on the scores. `finisher` holds what they were made from."""

    rows: Loaded[Any] | Batches
    ledger: Ledger
    entries: tuple[Entry, ...]
    comparisons: list[Compared]
    findings: list[Finding]
    finisher: Finisher

    def by_lead(self) -> tuple[Lead, ...]:
        """The bands follow from all rows together, so batches have none."""
        batch = self.finisher.batch
        return () if batch is None or batch.recipe.options.bin_means else by_lead(batch)

    def common(self, found: Iterable[Finding] = ()) -> dict[str, Any]:
        """The fields that every result has, with the verb's own findings."""
        rows, options, every = self.rows, self.rows.options, [*self.findings, *found]
        if isinstance(rows, Loaded):
            return rows.common(every, {"rows": partial(row_scores, rows.used, options.bin_means)})
        if options.issued and (options.time or options.resolved):
            message = "There are no scores by lead time: the rows were read in batches."
            every.append(Finding("no_leads", "note", message))
        return rows.job.common(self.ledger, every, _row_tables(rows.job))


def evaluate(rows: Loaded[Any] | Batches, recipe: Recipe | None = None) -> Evaluated:
    """By default, the entries that the job's options ask for."""
    passes = Passes.over(rows, recipe)
    climates = passes.climates()
    sums = passes.sums()
    fitted = Fitted.of(sums, passes.recipe)
    answers = {}
    if fitted.needs_rows:
        passes = passes.knowing(sums, fitted)
        answers = reduce(merged, passes.each(fitted.answers, "Finding the intervals"))
    finisher = Finisher(passes.recipe, sums, fitted, answers, passes.batch)
    entries = finisher.entries()
    found = [*on_scores(entries, sums), *climates]
    ledger = _with_early_rows(rows, sums.ledger) if isinstance(rows, Batches) else sums.ledger
    return Evaluated(rows, ledger, entries, finisher.comparisons(), found, finisher)


def on_scores(entries: tuple[Entry, ...], sums: Accumulator) -> Iterator[Finding]:
    yield from caveats.of_entries(entries)
    for threshold in dict.fromkeys(entry.threshold for entry in entries if not entry.group):
        yield from caveats.of_certain_misses(sums.misses.get(threshold, {}), threshold)


@dataclass(slots=True)
class Passes:
    """`batch` is the one batch of rows that are in memory."""

    rows: Loaded[Any] | Batches
    recipe: Recipe
    batch: Batch | None
    known: Mapping[View, Known]

    @classmethod
    def over(cls, rows: Loaded[Any] | Batches, recipe: Recipe | None = None) -> "Passes":
        recipe = recipe or Recipe.of(rows.options, rows.job.roles)
        recipe = replace(recipe, options=rows.options, whole=isinstance(rows, Loaded))
        return cls(
            rows, recipe, Batch(rows.checked, recipe) if isinstance(rows, Loaded) else None, {}
        )

    def each(self, work: Callable[[Batch], T], doing: str) -> Iterator[T]:
        if isinstance(self.rows, Batches):
            return self.rows.each(partial(_on_batch, self.recipe, self.known, work), doing)
        assert self.batch is not None
        progress.tell(doing)
        return iter([work(self.batch)])

    def added(self, work: Callable[[Batch], Accumulator], doing: str) -> Accumulator:
        def merge(sums: Accumulator, more: Accumulator) -> Accumulator:
            sums += more
            self.recipe.refuse_too_many(sum(len(one.slots) for one in sums.views.values()))
            return sums

        return reduce(merge, self.each(work, doing))

    def climates(self) -> list[Finding]:
        """Find the outcomes' spread in each slot, if several batches need it for their baseline."""
        is_needed = any(track.kind.needs_climate for track in self.recipe.tracks)
        if self.batch is not None or not is_needed or self.recipe.roles.baseline.kind != "sample":
            return []
        views = self.added(Accumulator.of_outcomes, "Finding the baseline").views
        self.known = {
            view: Known(one.slots, one.places, one.totals[CLIMATE]) for view, one in views.items()
        }
        errors = [
            track.kind.climate_error(one.totals[CLIMATE])
            for one in views.values()
            for track in self.recipe.tracks
            if track.kind.needs_climate and one.totals[CLIMATE].shift.any()
        ]
        message = (
            "There are too many distinct outcomes to keep, so near ones are pooled in the "
            f"baseline. Its score is within {max(errors, default=0):.1g}."
        )
        return [Finding("approximate_baseline", "note", message)] if errors else []

    def sums(self, may_be_empty: bool = False) -> Accumulator:
        """With the refusals that only all batches together can give."""
        sums, job = self.added(Accumulator.of, "Scoring"), self.rows.job
        if "ends" in sums.checks and isinstance(self.rows, Batches):
            refuse_totals_in(self.rows, sums.checks["ends"])
        if not may_be_empty:
            refuse_unscorable(job.source.name, sums.ledger, job.options)
        if "outcomes" in sums.checks:
            roster.refuse_conflicts_between_batches(sums.checks["outcomes"], job.source.name)
        return sums

    def knowing(self, sums: Accumulator, fitted: Fitted) -> "Passes":
        if self.batch is not None:
            return self
        known = {
            view: Known(
                *(one.slots, one.places),
                self.known[view].climate if self.known else None,
                fitted.views[view].assigned,
            )
            for view, one in sums.views.items()
        }
        return replace(self, known=known)


def _on_batch(
    recipe: Recipe, known: Mapping[View, Known], work: Callable[[Batch], T], checked: Checked
) -> T:
    return work(Batch(checked, recipe, known))


def _with_early_rows(parts: Batches, ledger: Ledger) -> Ledger:
    """Which rows resolved before being due depends on the last day of all batches."""
    options = parts.options
    if not (options.resolved and options.time) or options.as_of or ledger.today is None:
        return ledger
    flagged = parts.each(partial(_flagged, ledger.today[0]), "Checking the dates")
    return replace(ledger, flagged=reduce(merged, flagged))


def _flagged(today: float, checked: Checked) -> dict[str, Marked]:
    if checked.today is None:
        return checked.ledger.flagged
    return findings.flagged(checked.selection.used, replace(checked.today, days=np.array([today])))


def _row_tables(job: Job[Any]) -> dict[str, Callable[[], pl.DataFrame]]:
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
