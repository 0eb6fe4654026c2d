"""Forecasts of a number, batch by batch. Their default baseline takes a pass of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

from brierly.evaluation.ledger import added
from brierly.evaluation.load import Checked
from brierly.evaluation.runner import Batches
from brierly.options import Options
from brierly.results.base import Finding
from brierly.results.score import Entry, Group
from brierly.stats.arrays import Floats
from brierly.stats.inference import means
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import Spread
from brierly.stats.inference.losses import loss_moments
from brierly.stats.inference.moments import Moments
from brierly.stats.inference.units import Influence, Seen, Units
from brierly.stats.sample import Sample
from brierly.stats.scores.climatology import Climatology
from brierly.validate.forecasts import Forecasts
from brierly.validate.roles import Roles
from brierly.verbs import numeric
from brierly.verbs.batches.sums import Slot, Sums, in_order, recipe_for, slots, within_budget
from brierly.verbs.entries import OWN_RATE, Recipe, refuse_too_many


@dataclass(frozen=True, slots=True)
class Scored(Sample):
    """Rows with their CRPS as `prob` and the baseline's as `baseline`. For each threshold,
    `events` has them as yes/no forecasts, and `fair` their fair Brier losses, if any."""

    events: tuple[Sample, ...] = ()
    fair: tuple[Floats, ...] = ()


@dataclass(frozen=True, slots=True)
class Scorer:
    """What a batch needs to know. `climates` is empty where a baseline was given."""

    thresholds: tuple[float, ...]
    climates: dict[Slot, Climatology]

    @classmethod
    def of(cls, parts: Batches) -> "Scorer | None":
        """None for forecasts of events."""
        if not parts.job.roles.is_of_a_number:
            return None
        climates: dict[Slot, Climatology] = {}
        if parts.job.roles.baseline.kind == "sample":
            for found in parts.each(_climates, "Finding the baseline"):
                climates = added(climates, found)
                refuse_too_many(len(climates), 0)
                climates = within_budget(climates, 1)
        return cls(tuple(dict.fromkeys(getattr(parts.options, "threshold", ()))), climates)

    def scored(self, slot: Slot, rows: Forecasts) -> Scored:
        assert rows.observed is not None
        rival = self.climates[slot].crps(rows.observed) if self.climates else rows.baseline_losses()
        layout, events = rows.layout(), list(map(rows.exceeding, self.thresholds))
        return Scored(
            *(rows.losses(), layout.outcome, layout.scoring, layout.count, layout.weight, rival),
            *(layout.cluster, layout.time),
            events=tuple(event.sample() for event in events),
            fair=tuple(loss for e in events if (loss := numeric.fair_losses(rows, e)) is not None),
        )

    def findings(self) -> Iterator[Finding]:
        if pooled := [one.error for one in self.climates.values() if one.shift]:
            message = (
                "There are too many distinct outcomes to keep, so near ones are pooled in the "
                f"baseline. Its CRPS is within {max(pooled):.1g}."
            )
            yield Finding("approximate_baseline", "note", message)


def _climates(checked: Checked) -> dict[Slot, Climatology]:
    found = {slot: rows.climatology() for slot, rows in slots(checked.selection.used)}
    return within_budget(found, 1)


@dataclass(frozen=True, slots=True)
class _LossSums:
    """`joint` is of the CRPS and the baseline's, and `ranks` holds the weight in each rank."""

    form: str
    cases: float
    joint: Moments
    ranks: Floats
    fair: tuple[Moments, ...]

    @classmethod
    def of(cls, rows: Forecasts, scored: Scored) -> "_LossSums":
        assert rows.observed is not None
        form, joint = rows.numeric_form(), loss_moments(scored, scored.prob, scored.baseline)
        shares = form.rank_histogram(rows.forecast(), rows.observed, scored.mass)
        fair = tuple(loss_moments(scored, loss) for loss in scored.fair)
        return cls(form.name, scored.cases, joint, shares * joint.outcome_weights, fair)

    def __add__(self, other: "_LossSums") -> "_LossSums":
        fair = tuple(ours + theirs for ours, theirs in zip(self.fair, other.fair, strict=True))
        cases, joint = self.cases + other.cases, self.joint + other.joint
        return _LossSums(self.form, cases, joint, self.ranks + other.ranks, fair)

    def mean(
        self, moments: Moments, loss: Influence, level: float, units: Units | None
    ) -> Estimate:
        return Spread.of(moments.power_sums(), self.cases, units, loss).estimate(level, 0.0)

    def entry(self, name: str, group: Group, recipe: Recipe, units: Units | None) -> Entry:
        level, loss, rival = recipe.overall.level, attrgetter("prob"), attrgetter("baseline")
        crps = self.mean(self.joint, loss, level, units)
        skill = means.skill(self.joint, self.cases, level, units, loss, rival)
        baseline = replace(recipe.baseline, crps=self.joint.rival_mean)
        shares = self.ranks / self.joint.outcome_weights
        return numeric.entry_of(
            name, group, self.form, self.cases, crps, skill, baseline, shares, units
        )


@dataclass(frozen=True, slots=True)
class NumericSums:
    """`above` holds, for each threshold, the sums of the forecasts of exceeding it."""

    losses: dict[Slot, _LossSums] = field(default_factory=dict)
    above: dict[float, Sums] = field(default_factory=dict)

    @classmethod
    def of(cls, checked: Checked, options: Options, scorer: Scorer) -> "NumericSums":
        losses = {
            slot: _LossSums.of(rows, scorer.scored(slot, rows))
            for slot, rows in slots(checked.selection.used)
        }
        return cls(losses, {at: Sums.of(checked, options, at) for at in scorer.thresholds})

    def __add__(self, other: "NumericSums") -> "NumericSums":
        both = NumericSums(added(self.losses, other.losses), added(self.above, other.above))
        refuse_too_many(len(both.losses), 0)
        return both

    def entries(
        self, options: Options, roles: Roles, units: Mapping[Slot, Units]
    ) -> Iterator[Entry]:
        recipe = recipe_for(self.losses, options, roles, max(len(self.above), 1))
        own_rate = replace(recipe, baseline=OWN_RATE)
        for slot, group in in_order(self.losses, roles):
            sums, own = self.losses[slot], units.get(slot)
            whole = sums.entry(slot.forecaster, group, recipe, own)
            if not self.above:
                yield whole
            for at, (threshold, above) in enumerate(self.above.items()):
                event = above.entry(slot, group, own_rate, own and Seen(own, partial(_event, at)))
                fair = None
                if sums.fair:
                    fair = sums.mean(sums.fair[at], partial(_fair, at), options.level, own)
                yield numeric.at_threshold(whole, threshold, event, fair)


def _event(at: int, rows: Sample) -> Sample:
    assert isinstance(rows, Scored)
    return rows.events[at]


def _fair(at: int, rows: Sample) -> Floats:
    assert isinstance(rows, Scored)
    return rows.fair[at]
