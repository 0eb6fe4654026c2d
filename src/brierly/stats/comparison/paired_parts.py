"""Paired differences of AUC, reliability and resolution.

Their errors depend on fits to the whole tally, so they take a second pass over the rows.
"""

from functools import cached_property, partial
from typing import Literal

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import HUGE, map_blocks, map_large
from brierly.stats.calibration import isotonic
from brierly.stats.comparison.panel import Panel, Side, of_pairs, pair_powers, pairs_of
from brierly.stats.discrimination import auc
from brierly.stats.inference.estimate import Estimate, Estimates
from brierly.stats.inference.intervals import critical_value
from brierly.stats.inference.units import (
    Between,
    Influence,
    Question,
    Units,
    UnitSums,
    candidates,
    prefixed,
)
from brierly.stats.sample import Sample
from brierly.stats.scores import rules
from brierly.stats.segments import Segments
from brierly.stats.stretches import MOST_HEAPS
from brierly.stats.tallies.grid import snapped
from brierly.stats.tallies.tally import CASES, EVENTS, OTHERS, Tally

AUC, RELIABILITY, RESOLUTION = range(3)
# An isotonic fit gains by chance from one to two times the variance that its steps absorb.
_OVERFIT = 2.0
# Fits that are alike gain alike, and the error of the resolutions' difference measures how unlike
# they are. This many such errors covered as well as no limit at all, in every design simulated.
_UNSHARED = 2.0
# Up to this many cases, and so units, each unit has its own sum for each step of the fit.
_MANY_CASES = 1_000_000
_SPLIT = "isotonic, widened by the chance level"
_CAUSES = np.array(["unclear", "calibration", "resolution", "both"], object)


@frozen(slots=True)
class Split:
    """Difference = `reliability` - `resolution`. `cause` names those that clearly favour the
    forecaster with the lower score."""

    reliability: Estimate
    resolution: Estimate
    cause: Literal["calibration", "resolution", "both", "unclear"]


@frozen
class Parts:
    """One forecaster's tallies and isotonic `steps`, per category, and each group's `values`:
    AUC, reliability and resolution.

    With categories, the AUC is the mean over those that both happened and did not.
    """

    tallies: list[Tally]
    steps: list[Tally]
    factor: float
    values: Floats
    uncertainty: Floats

    @classmethod
    def of(cls, tallies: list[Tally], score: Floats, factor: float) -> "Parts":
        """`factor` is the scale of the Brier `score`."""
        steps = [isotonic.steps(tally) for tally in tallies]
        *terms, uncertainty = isotonic.decompose(
            score, factor * np.sum(list(map(isotonic.scores, steps)), 0)
        )
        areas = np.array([tally.area for tally in tallies])
        with np.errstate(invalid="ignore"):
            area = np.nansum(areas, axis=0) / (~np.isnan(areas)).sum(axis=0)
        return cls(tallies, steps, factor, np.array([area, *terms]), uncertainty)

    @property
    def weight(self) -> Floats:
        return np.asarray(self.tallies[0].totals[:2].sum(axis=0))

    @property
    def rarest(self) -> Floats:
        """The effective number of cases in the smallest class that the AUC rests on."""
        sizes = np.array([auc.class_sizes(one).min(axis=0) for one in self.tallies])
        return np.asarray(sizes.min(axis=0, where=sizes > 0, initial=np.inf))

    def errors(self, side: Side, independent: Bools) -> Floats:
        """Each event's part in the error of each of `values`, scaled to be averaged.

        The fit is the best there is, so to first order its own error adds nothing.
        """
        rows = side.rows
        assert isinstance(rows, Sample)
        found = np.zeros((3, len(rows)))
        found[RELIABILITY] = -rows.segments.spread(self.values[RELIABILITY])
        found[RESOLUTION] = rows.segments.spread(self.uncertainty - self.values[RESOLUTION])
        ranked = np.maximum(sum(~np.isnan(tally.area) for tally in self.tallies), 1)

        def add(event: Sample, cell: Ints, by_run: Floats, some: slice) -> None:
            placement, refitted = by_run.take(cell[some], axis=0).T
            found[AUC, some] += placement
            found[1:, some] -= refitted
            found[RELIABILITY, some] += self.factor * rules.brier(
                event.prob[some], event.outcome[some]
            )

        for label, (tally, steps) in enumerate(zip(self.tallies, self.steps, strict=True)):
            event, runs = rows.event(range(label, label + 1)), tally.runs
            # DeLong's variances divide by one less than the size of each class.
            sizes = auc.class_sizes(tally)[::-1]
            kept = 1 - 1 / np.where(independent & (sizes > 1.001), sizes, np.inf)
            scale = runs.segments.spread(self.weight / ranked / np.sqrt(kept))
            fitted = steps.rates.take(auc.holding(steps, runs.prob, runs.segments))
            terms = auc.errors_by_run(tally) * scale, self.factor * rules.brier(fitted)
            cell = auc.cell_of(tally, snapped(tally, event))
            by_run = np.stack(terms, axis=-1).reshape(-1, 2)
            map_blocks(partial(add, event, cell, by_run), len(rows), 2)
        return side.per_event(lambda some: found[:, some])

    @cached_property
    def chance(self) -> Floats:
        """The most that overfitting should add to both terms, with independent cases."""
        absorbed = np.zeros(len(self.weight))
        for steps in self.steps:
            weight = steps.sums[EVENTS] + steps.sums[OTHERS]
            squares = steps.sums[2:4].sum(axis=0) if steps.weighted else weight
            variance = steps.sums[EVENTS] * steps.sums[OTHERS] * squares / weight**3
            absorbed += steps.segments.sum(variance)
        return _OVERFIT * self.factor * absorbed / self.weight

    @property
    def _heaps(self) -> int:
        """The most sums that a step keeps in one group."""
        return MOST_HEAPS if self.tallies[0].totals[CASES].sum() > _MANY_CASES else _MANY_CASES

    def influences(self, panel: Panel, side: Side) -> dict[str, Influence]:
        """In a time average, an event falls in the step of its mean forecast."""
        rows, groups = side.rows, panel.segments
        assert isinstance(rows, Sample)
        found = {}
        for label, steps in enumerate(self.steps):
            event = snapped(self.tallies[label], rows.event(range(label, label + 1)))
            prob = side.per_event(event.prob.__getitem__)
            happened = panel.outcome == (label if rows.scoring.categories else 1)
            step, most = auc.holding(steps, prob, groups), int(steps.segments.sizes.max())
            own = step - groups.spread(steps.segments.starts)
            errors = happened - steps.rates.take(step)
            found[f"steps {label}"] = Influence(errors, own, most, self._heaps)
        return found

    def dependent_chance(self, sums: UnitSums) -> Floats:
        """As `chance`, from the variance that the steps absorb from whole units, if more."""
        absorbed = np.zeros(len(self.weight))
        for label, steps in enumerate(self.steps):
            most = int(steps.segments.sizes.max())
            group, step, error = sums.cells(f"steps {label}", most, self._heaps)
            weight = (steps.sums[EVENTS] + steps.sums[OTHERS]).take(
                steps.segments.starts[group] + step
            )
            absorbed += np.bincount(group, error * error / weight, len(absorbed))
        theirs = _OVERFIT * self.factor * absorbed / self.weight
        return np.maximum(self.chance, theirs * (sums.units.dependent & (self.chance > 0)))


def questions(fits: list[Parts], panel: Panel, units: Units) -> list[Question]:
    def of_events() -> dict[str, Influence | Floats]:
        errors = map_large(
            lambda at: fits[at].errors(panel.sides[at], ~units.dependent),
            range(len(fits)),
            len(panel) if len(panel) < HUGE else 0,
        )

        def of_block(events: slice, groups: Segments) -> Floats:
            weighed = panel.weighings(events)
            squared = weighed[:1] if panel.weight is None else weighed[1:2]
            parts = (np.stack([each[part, events] for each in errors]) for part in range(3))
            return np.stack([pair_powers(one, squared, groups, cubes=False)[0, 2] for one in parts])

        found: dict[str, Influence | Floats] = {"scatter": panel.add_up(of_block).ravel()}
        return found | {
            f"{at}/parts": Influence(own.ravel()) for at, own in enumerate(errors) if units.any
        }

    steps = [
        prefixed(f"{at}/", partial(fit.influences, panel, side))
        for at, (fit, side) in enumerate(zip(fits, panel.sides, strict=True))
    ]
    return [of_events, *steps] if units.any else [of_events]


@frozen(slots=True)
class Errors:
    """Of a's value less b's, by pair and group: the `plain` standard error, and the lines of
    `candidates` with their degrees of freedom."""

    plain: Floats
    lines: Floats
    df: Floats

    def half_width(self, level: float) -> Floats:
        return np.asarray((critical_value(level, self.df) * self.lines).max(axis=0))


def errors(fits: list[Parts], sums: UnitSums, part: int, df: Floats) -> Errors:
    """`df` are each group's degrees of freedom, were its cases independent."""
    first, pairs, between = fits[0], len(pairs_of(len(fits))[0]), []
    scatter = sums.sums["scatter"].filled(3 * pairs * len(df)).reshape(3, pairs, -1)[part]
    for cut in sums.cuts:
        totals = np.stack([cut.under(f"{at}/", 3).totals("parts") for at in range(len(fits))])
        between.append(Between.of(cut.units, np.split(totals, 3, axis=1)[part], of_pairs))
    if part == AUC:
        # With dependence, the cases' errors lack DeLong's correction, which is at most this.
        scatter = scatter / np.where(sums.units.dependent, 1 - 1 / np.maximum(first.rarest, 2), 1)
    plain = scatter.ravel()
    variance, lines = candidates(between, plain, np.tile(df, pairs))
    if between:
        main = between[0]
        plain = np.where(main.units.dependent, main.plain_variance, plain)
    weight = np.tile(first.weight, pairs)
    return Errors(np.sqrt(plain.clip(0)) / weight, np.sqrt(variance.clip(0)) / weight, lines)


def splits(fits: list[Parts], cases: Floats, level: float, sums: UnitSums) -> list[Split]:
    """For each pair, and within it for each group."""
    units, (a, b) = sums.units, pairs_of(len(fits))
    values = np.array([fit.values for fit in fits])
    chance = np.array(
        [
            fit.dependent_chance(sums.under(f"{at}/")) if units.any else fit.chance
            for at, fit in enumerate(fits)
        ]
    )
    error = {part: errors(fits, sums, part, cases - 1) for part in (RELIABILITY, RESOLUTION)}
    unshared = _UNSHARED * error[RESOLUTION].lines.max(axis=0).reshape(len(a), -1)
    down, up = (
        np.minimum(own, np.maximum(own - other, 0) + unshared)
        for own, other in ((chance[a], chance[b]), (chance[b], chance[a]))
    )

    def difference(part: int) -> Estimates:
        gap, half = (values[a, part] - values[b, part]).ravel(), error[part].half_width(level)
        low, high = gap - half - down.ravel(), gap + half + up.ravel()
        return Estimates(gap, low, high, error[part].plain, _SPLIT)

    reliability, resolution = difference(RELIABILITY), difference(RESOLUTION)
    a_leads = reliability.value < resolution.value
    cause = _CAUSES[_clears(reliability, ~a_leads) + 2 * _clears(resolution, a_leads)]
    return list(map(Split, reliability.records(), resolution.records(), cause.tolist()))


def _clears(estimates: Estimates, above: Bools) -> Bools:
    return np.where(above, estimates.low > 1e-12, estimates.high < -1e-12)
