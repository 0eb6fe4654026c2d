"""`score`, batch by batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import polars as pl

from brierly.options import Options
from brierly.results.score import Entry
from brierly.validate.selection import refuse_conflicts
from brierly.verbs.batches import dependence
from brierly.verbs.batches.dependence import Answers, Deferred, Largest, Roster
from brierly.verbs.batches.runner import Batches, batches
from brierly.verbs.batches.sums import Slot, Sums, slots
from brierly.verbs.batches.totals import Ends
from brierly.verbs.ledger import added
from brierly.verbs.load import Checked, Job, load, refuse_unscorable
from brierly.verbs.row_scores import row_score_tables


@dataclass(frozen=True, slots=True)
class FirstPass:
    """`outcomes` has one entry where rows have ids, and `ends` one for count rows."""

    sums: Sums = field(default_factory=Sums)
    rosters: dict[Slot, Roster] = field(default_factory=dict)
    outcomes: dict[str, Largest] = field(default_factory=dict)
    ends: dict[str, Ends] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options, checked: Checked) -> "FirstPass":
        refuse_conflicts(checked.everything)
        used, rosters = dependence.with_lasting_clusters(checked.selection.used), {}
        if used.cluster is not None or used.time is not None:
            rosters = {slot: Roster.of(rows.sample()) for slot, rows in slots(used)}
        outcomes = dependence.outcomes_by_id(checked.everything)
        ends = Ends.of(checked.everything)
        return cls(
            Sums.of(checked, options),
            rosters,
            {"id": outcomes} if outcomes else {},
            {"counts": ends} if ends else {},
        )

    def __add__(self, other: "FirstPass") -> "FirstPass":
        rosters, outcomes = added(self.rosters, other.rosters), added(self.outcomes, other.outcomes)
        return FirstPass(self.sums + other.sums, rosters, outcomes, added(self.ends, other.ends))

    def check(self, job: Job[Any]) -> None:
        """The refusals that only all batches together can give."""
        self.check_totals(job)
        refuse_unscorable(job.source.name, self.sums.ledger, job.options)
        for outcomes in self.outcomes.values():
            dependence.refuse_conflicts_between_batches(outcomes, job.source.name)

    def check_totals(self, job: Job[Any]) -> None:
        # Only a totals row or a tiny table comes this far, so reading it whole costs no good run.
        if any(ends.hold_half for ends in self.ends.values()):
            load(job, lenient=True)

    def units(self) -> dict[Slot, Deferred]:
        """Of the slots whose rows are dependent."""
        return {slot: found for slot, roster in self.rosters.items() if (found := roster.units())}


def scored(job: Job[Any]) -> tuple[Sums, tuple[Entry, ...]]:
    with batches(job) as parts:
        first = sum(parts.each(partial(FirstPass.of, parts.options), "Scoring"), FirstPass())
        first.check(job)
        if units := first.units():
            first.sums.entries(job.options, job.roles, units)
            second_pass(parts, units, partial(answers, units))
    return first.sums, first.sums.entries(job.options, job.roles, units)


def second_pass(
    parts: Batches, units: dict[Slot, Deferred], work: Callable[[Checked], dict[Slot, Any]]
) -> dict[Slot, Any]:
    """Add up `work`, hand the units their answers, and give back whatever else it found."""
    try:
        summed: dict[Slot, Any] = reduce(added, parts.each(work, "Finding the intervals"))
    finally:
        # Rows that the first pass never saw may also be why this one failed.
        parts.refuse_changes()
    for slot, deferred in units.items():
        deferred.replay(summed.pop(slot))
    return summed


def answers(units: dict[Slot, Deferred], checked: Checked) -> dict[Slot, Answers]:
    if not units:
        return {}
    used = dependence.with_lasting_clusters(checked.selection.used)
    return {slot: units[slot].answers(rows.sample()) for slot, rows in slots(used) if slot in units}


def row_tables(job: Job[Any]) -> dict[str, Callable[[], pl.DataFrame]]:
    """The tables that are as long as the input, for which it is read again."""
    several = len(job.source.files) > 1

    def read(of_batch: Callable[[Checked], list[pl.DataFrame]]) -> pl.DataFrame:
        with batches(job, here=True) as parts:
            return pl.concat(one for some in parts.each(of_batch, "Listing rows") for one in some)

    return {
        "excluded": partial(read, lambda checked: [checked.excluded_table(several)]),
        "rows": partial(read, lambda checked: list(row_score_tables(checked.selection.used))),
    }
