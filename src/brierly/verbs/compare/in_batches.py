"""`compare`, batch by batch: one pass for the losses, and one for what needs their fits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from brierly.evaluation.ledger import added
from brierly.evaluation.load import Checked, Job
from brierly.evaluation.runner import batches
from brierly.options import Options
from brierly.results.score import Group
from brierly.stats.comparison.paired import Comparison, compare_summary
from brierly.stats.comparison.paired_parts import Fit, Scatter
from brierly.stats.comparison.paired_summary import (
    CRPS,
    Differences,
    PairedSummary,
    Panel,
    differences_of,
)
from brierly.stats.sample import Scoring
from brierly.validate.forecasts import Forecasts
from brierly.verbs.batches import dependence
from brierly.verbs.batches import score as scoring
from brierly.verbs.batches.dependence import Deferred
from brierly.verbs.batches.first_pass import FirstPass
from brierly.verbs.batches.numeric import Scorer
from brierly.verbs.batches.sums import Slot, in_order
from brierly.verbs.compare.events import panel_of

# The place of a group's pairs among the slots of its forecasters, none of whom has this name.
_ALL = ""


@dataclass(frozen=True, slots=True)
class _PairedPass:
    scores: FirstPass = field(default_factory=FirstPass)
    differences: dict[tuple[Slot, str], Differences] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options, scorer: Scorer | None, checked: Checked) -> "_PairedPass":
        differences = {
            (slot, rule): found
            for slot, panel in _panels(checked.selection.used)
            for rule, found in differences_of(panel).items()
        }
        return cls(FirstPass.of(options, scorer, checked), differences)

    def __add__(self, other: "_PairedPass") -> "_PairedPass":
        return _PairedPass(self.scores + other.scores, added(self.differences, other.differences))

    def paired(self, slot: Slot, names: list[str]) -> PairedSummary:
        if (slot, CRPS) in self.differences:
            cases = self.scores.numeric.losses[Slot.of(slot.group, names[0], False)].cases
            return PairedSummary(Scoring(), cases, {CRPS: self.differences[slot, CRPS]}, [])
        each = [self.scores.sums.summaries[Slot.of(slot.group, name, False)] for name in names]
        rules = {rule: self.differences[slot, rule] for rule in each[0].scoring.rules}
        return PairedSummary(each[0].scoring, each[0].cases, rules, [one.tallies for one in each])


def compared(job: Job[Any]) -> tuple[scoring.Scores, list[tuple[Group, Comparison]]]:
    """The scores, and the comparison of all rows followed by each group's."""
    options, names = job.options, [one.name for one in job.roles.forecasters]
    with batches(job) as parts:
        scorer = Scorer.of(parts)
        work = partial(_PairedPass.of, parts.options, scorer)
        first = sum(parts.each(work, "Comparing"), _PairedPass())
        first.scores.check(parts)
        units = first.scores.units()
        groups: dict[Slot, Group] = {}
        for own, group in in_order(first.scores.scored, job.roles):
            if own.forecaster == names[0]:
                groups[slot := Slot.of(own.group, _ALL, False)] = group
                units |= {slot: units[own].twin()} if own in units else {}
        summaries = {slot: first.paired(slot, names) for slot in groups}
        fits = {slot: Fit.of_each(summary) for slot, summary in summaries.items()}

        def comparison(slot: Slot, scatter: Scatter | None = None) -> Comparison:
            if slot in units and fits[slot]:
                scatter = Scatter.over(units[slot], fits[slot])
            level, seed = options.level, options.seed
            return compare_summary(
                summaries[slot], units.get(slot), level, seed, fits[slot], scatter
            )

        if units:
            first.scores.entries(job, units)
            for slot in groups.keys() & units.keys():
                comparison(slot)
        scatters = {}
        if units or scorer is None:
            scatters = scoring.second_pass(parts, units, partial(_second_pass, units, scorer, fits))
        scores = scoring.Scores.of(parts, first.scores, scorer, units)
    found = [(group, comparison(slot, scatters.get(slot))) for slot, group in groups.items()]
    return scores, found


def _second_pass(
    units: dict[Slot, Deferred],
    scorer: Scorer | None,
    fits: dict[Slot, list[Fit]],
    checked: Checked,
) -> dict[Slot, Any]:
    found: dict[Slot, Any] = scoring.answers(units, scorer, checked)
    for slot, panel in _panels(dependence.with_lasting_clusters(checked.selection.used)):
        if slot in units:
            found[slot] = units[slot].answers(panel)
        elif fits[slot]:
            found[slot] = Scatter.of(panel, fits[slot])
    return found


def _panels(used: Forecasts) -> Iterator[tuple[Slot, Panel]]:
    for group, rows in [({}, used), *used.groups()] if len(used) else []:
        yield Slot.of(tuple(group.values()), _ALL, False), panel_of(rows)
