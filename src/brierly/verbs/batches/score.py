"""`score`, batch by batch."""

from collections.abc import Callable, Iterable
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
from brierly.verbs.ledger import added
from brierly.verbs.load import Checked, Job, refuse_unscorable


@dataclass(frozen=True, slots=True)
class FirstPass:
    """`outcomes` has one entry where rows have ids, and else none."""

    sums: Sums = field(default_factory=Sums)
    rosters: dict[Slot, Roster] = field(default_factory=dict)
    outcomes: dict[str, Largest] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options, checked: Checked) -> "FirstPass":
        refuse_conflicts(checked.everything)
        used, rosters = dependence.with_lasting_clusters(checked.selection.used), {}
        if used.cluster is not None or used.time is not None:
            rosters = {slot: Roster.of(rows.sample()) for slot, rows in slots(used)}
        outcomes = dependence.outcomes_by_id(checked.everything)
        return cls(Sums.of(checked, options), rosters, {"id": outcomes} if outcomes else {})

    def __add__(self, other: "FirstPass") -> "FirstPass":
        rosters, outcomes = added(self.rosters, other.rosters), added(self.outcomes, other.outcomes)
        return FirstPass(self.sums + other.sums, rosters, outcomes)

    def check(self, job: Job[Any]) -> None:
        """The refusals that only all batches together can give."""
        refuse_unscorable(job.source.name, self.sums.ledger, job.options)
        for outcomes in self.outcomes.values():
            dependence.refuse_conflicts_between_batches(outcomes, job.source.name)


def scored(job: Job[Any]) -> tuple[Sums, tuple[Entry, ...]]:
    with batches(job) as parts:
        first = sum(parts.each(partial(FirstPass.of, parts.options), "Scoring"), FirstPass())
        first.check(job)
        units = {slot: found for slot, roster in first.rosters.items() if (found := roster.units())}
        entries = partial(first.sums.entries, job.options, job.roles, units)
        if units:
            entries()
            second_pass(parts, units, partial(_answers, units))
        return first.sums, entries()


def second_pass(
    parts: Batches, units: dict[Any, Deferred], answers: Callable[[Checked], dict[Any, Answers]]
) -> None:
    summed: dict[Any, Answers] = reduce(added, parts.each(answers, "Allowing for dependence"))
    for key, deferred in units.items():
        deferred.replay(summed[key])


def _answers(units: dict[Slot, Deferred], checked: Checked) -> dict[Slot, Answers]:
    used = dependence.with_lasting_clusters(checked.selection.used)
    return {slot: units[slot].answers(rows.sample()) for slot, rows in slots(used) if slot in units}


def row_table(job: Job[Any], of_batch: Callable[[Checked], Iterable[pl.DataFrame]]) -> pl.DataFrame:
    """A table as long as the input, for which the input is read again."""
    with batches(job, here=True) as parts:
        found = parts.each(lambda checked: list(of_batch(checked)), "Listing rows")
        return pl.concat(table for tables in found for table in tables)
