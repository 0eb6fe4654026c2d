"""What one reading of all batches gives: the sums, and what tells how rows belong together."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from brierly.evaluation.ledger import added
from brierly.evaluation.load import Checked, Job, refuse_unscorable
from brierly.evaluation.runner import Batches
from brierly.evaluation.totals import Ends, refuse_totals_in
from brierly.options import Options
from brierly.results.score import Entry
from brierly.validate.selection import refuse_conflicts
from brierly.verbs.batches import dependence
from brierly.verbs.batches.dependence import Deferred, Largest, Roster
from brierly.verbs.batches.numeric import NumericSums, Scorer
from brierly.verbs.batches.sums import Slot, Sums, slots


@dataclass(frozen=True, slots=True)
class FirstPass:
    """`outcomes` has one entry where rows have ids, and `ends` one for count rows. Of numeric
    forecasts, `sums` has only the ledger."""

    sums: Sums = field(default_factory=Sums)
    numeric: NumericSums = field(default_factory=NumericSums)
    rosters: dict[Slot, Roster] = field(default_factory=dict)
    outcomes: dict[str, Largest] = field(default_factory=dict)
    ends: dict[str, Ends] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options, scorer: Scorer | None, checked: Checked) -> "FirstPass":
        refuse_conflicts(checked.everything)
        used, rosters = dependence.with_lasting_clusters(checked.selection.used), {}
        if used.cluster is not None or used.time is not None:
            rosters = {slot: Roster.of(rows.sample()) for slot, rows in slots(used)}
        outcomes = dependence.outcomes_by_id(checked.everything)
        ends = Ends.of(checked.everything)
        return cls(
            Sums(checked.ledger) if scorer else Sums.of(checked, options),
            NumericSums.of(checked, options, scorer) if scorer else NumericSums(),
            rosters,
            {"id": outcomes} if outcomes else {},
            {"counts": ends} if ends else {},
        )

    def __add__(self, other: "FirstPass") -> "FirstPass":
        return FirstPass(
            self.sums + other.sums,
            self.numeric + other.numeric,
            added(self.rosters, other.rosters),
            added(self.outcomes, other.outcomes),
            added(self.ends, other.ends),
        )

    @property
    def scored(self) -> Collection[Slot]:
        return self.numeric.losses.keys() or self.sums.summaries.keys()

    def entries(self, job: Job[Any], units: dict[Slot, Deferred]) -> tuple[Entry, ...]:
        sums = self.numeric if self.numeric.losses else self.sums
        return tuple(sums.entries(job.options, job.roles, units))

    def check(self, parts: Batches) -> None:
        """The refusals that only all batches together can give."""
        job = parts.job
        self.check_totals(parts)
        refuse_unscorable(job.source.name, self.sums.ledger, job.options)
        for outcomes in self.outcomes.values():
            dependence.refuse_conflicts_between_batches(outcomes, job.source.name)

    def check_totals(self, parts: Batches) -> None:
        for ends in self.ends.values():
            refuse_totals_in(parts, ends)

    def units(self) -> dict[Slot, Deferred]:
        """Of the slots whose rows are dependent."""
        return {slot: found for slot, roster in self.rosters.items() if (found := roster.units())}
