"""Paired differences of AUC, reliability and resolution.

Their errors depend on fits to the whole tally, so they take a second pass over the rows. Its
sums, `Scatter`, add up like those of the first.
"""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import Literal

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_large
from brierly.stats.calibration import isotonic
from brierly.stats.calibration.bins import bin_of
from brierly.stats.comparison.paired_summary import PairedSummary, Panel, pair_powers
from brierly.stats.discrimination import auc
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import critical
from brierly.stats.inference.units import Remembered, Units
from brierly.stats.sample import Sample
from brierly.stats.scores import rules
from brierly.stats.tallies.tally import EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

AUC, RELIABILITY, RESOLUTION = PARTS = range(3)
# An isotonic fit gains by chance from one to two times the variance that its steps absorb.
_OVERFIT = 2.0
_SPLIT = "isotonic, widened by the chance level"


@dataclass(frozen=True, slots=True)
class Split:
    """Difference = `reliability` - `resolution`. `cause` names those that clearly favour the
    forecaster with the lower score."""

    reliability: Estimate
    resolution: Estimate
    cause: Literal["calibration", "resolution", "both", "unclear"]


@dataclass(frozen=True, slots=True)
class Fit:
    """One forecaster's tallies and isotonic `steps`, per category. `values` follows PARTS.

    With categories, the AUC is the mean over those that both happened and did not.
    """

    tallies: list[Tally]
    steps: list[Tally]
    factor: float
    values: tuple[float, float, float]
    uncertainty: float

    @classmethod
    def of_each(cls, summary: PairedSummary) -> list["Fit"]:
        factor = 0.5 if summary.scoring.halved else 1.0

        def fit(at: int) -> Fit:
            tallies = summary.tallies[at]
            steps = [isotonic.steps(tally) for tally in tallies]
            terms = isotonic.decompose(float(summary.scores[at]), steps, factor)
            areas = [tally.area for tally in tallies if tally.area is not None]
            area = sum(areas) / len(areas) if areas else np.nan
            values = area, terms.reliability, terms.resolution
            return cls(tallies, steps, factor, values, terms.uncertainty)

        return map_large(fit, range(len(summary.tallies)), int(summary.cases))

    @property
    def weight(self) -> float:
        return float(self.tallies[0].totals[:2].sum())

    @property
    def rarest(self) -> float:
        """The effective number of cases in the smallest class that the AUC rests on."""
        return min((min(_sizes(one)) for one in self.tallies if one.area is not None), default=0.0)

    def errors(self, prob: Floats, outcome: Ints, independent: bool) -> Floats:
        """Each case's part in the error of each of `values`, scaled to be averaged.

        The fit is the best there is, so to first order its own error adds nothing.
        """
        found, rows = np.zeros((3, len(prob))), Sample(prob, outcome)
        ranked = sum(tally.area is not None for tally in self.tallies)
        for label, (tally, steps) in enumerate(zip(self.tallies, self.steps, strict=True)):
            event = rows if prob.ndim == 1 else rows.event(label)
            cell = auc.cell_of(tally, event)
            if tally.area is not None:
                # DeLong's variances divide by one less than the size of each class.
                sizes = np.array(_sizes(tally)) if independent else np.full(2, np.inf)
                scale = self.weight / ranked / np.sqrt(np.where(sizes > 1.001, 1 - 1 / sizes, 1))
                found[AUC] += (auc.errors_by_run(tally, tally.area) * scale[:, None]).take(cell)
            fitted = steps.rates.take(bin_of(steps.prob, tally.runs.prob))
            refitted = rules.brier(fitted).take(cell)
            found[RELIABILITY] += np.square(event.prob - event.outcome) - refitted
            found[RESOLUTION] -= refitted
        found[1:] *= self.factor
        found[RELIABILITY] -= self.values[RELIABILITY]
        found[RESOLUTION] -= self.values[RESOLUTION] - self.uncertainty
        return found

    @property
    def chance(self) -> float:
        """The most that overfitting should add to both terms, with independent cases."""
        absorbed = 0.0
        for steps in self.steps:
            weight = steps.sums[EVENTS] + steps.sums[OTHERS]
            squares = steps.sums[2:4].sum(axis=0) if steps.weighted else weight
            absorbed += float((steps.sums[EVENTS] * steps.sums[OTHERS] * squares / weight**3).sum())
        return _OVERFIT * self.factor * absorbed / self.weight


@dataclass(frozen=True, slots=True)
class Scatter:
    """`variance[part, a, b]` is that of a's value less b's, or a share of it for some cases.

    `inflation` is how many times dependence multiplies each forecaster's chance level.
    """

    variance: Floats
    inflation: Floats

    @classmethod
    def of(cls, panel: Panel, fits: list[Fit]) -> "Scatter":
        """Of independent cases."""
        errors = map_large(lambda at: _errors(fits, at, True, panel), range(len(fits)), len(panel))

        def of_block(events: slice) -> Floats:
            weighed = panel.weighings(events)
            squared = weighed[:1] if panel.weight is None else weighed[1:2]
            parts = np.stack([each[:, events] for each in errors], axis=1)
            return np.stack([pair_powers(part, squared, cubes=False)[:, :, 0, 2] for part in parts])

        return cls(panel.add_up(of_block) / fits[0].weight ** 2, np.ones(len(fits)))

    @classmethod
    def over(cls, units: Units, fits: list[Fit]) -> "Scatter":
        """Of dependent cases."""
        totals = np.empty((3, len(fits), units.count))
        inflation = np.ones(len(fits))
        for at, fit in enumerate(fits):
            errors = Remembered(partial(_errors, fits, at, False))
            for part in PARTS:
                totals[part, at] = units.totals(partial(errors.line, part))
            inflation[at] = _inflation(units, fit, at)
        ones = np.ones((1, units.count))
        squares = np.stack([pair_powers(part, ones, cubes=False)[:, :, 0, 2] for part in totals])
        return cls(squares * units.count / max(units.count - 1, 1) / fits[0].weight ** 2, inflation)

    def __add__(self, other: "Scatter") -> "Scatter":
        return Scatter(self.variance + other.variance, self.inflation)


def auc_errors(panel: Panel, fits: list[Fit]) -> list[Floats]:
    return [_errors(fits, at, False, panel)[AUC].copy() for at in range(len(fits))]


def split(
    gaps: tuple[float, float], variances: list[float], chance: tuple[float, float], reach: float
) -> Split:
    """From the differences of reliability and of resolution, and a's and b's chance levels."""
    reliability, resolution = (
        Estimate(gap, gap - reach * se - chance[0], gap + reach * se + chance[1], se, _SPLIT)
        for gap, se in zip(gaps, (sqrt(max(each, 0.0)) for each in variances), strict=True)
    )
    a_leads = gaps[0] < gaps[1]
    calibrated, resolved = _clears(reliability, not a_leads), _clears(resolution, a_leads)
    if calibrated or resolved:
        cause = "both" if calibrated and resolved else "calibration" if calibrated else "resolution"
        return Split(reliability, resolution, cause)  # type: ignore[arg-type]
    return Split(reliability, resolution, "unclear")


def split_reach(level: float, cases: float, units: Units | None) -> float:
    return critical(level, max((cases if units is None else units.count) - 1, 1))


def _clears(estimate: Estimate, above: bool) -> bool:
    assert estimate.low is not None and estimate.high is not None
    return estimate.low > 1e-12 if above else estimate.high < -1e-12


def _errors(fits: list[Fit], at: int, independent: bool, panel: Sample) -> Floats:
    assert isinstance(panel, Panel)
    return panel.sides[at].per_event(partial(fits[at].errors, independent=independent))


def _inflation(units: Units, fit: Fit, at: int) -> float:
    """The variance that the fit's steps absorb from whole units, over that from single cases."""
    absorbed = 0.0
    for label, steps in enumerate(fit.steps):
        weight = steps.sums[EVENTS] + steps.sums[OTHERS]
        both = Remembered(partial(_residual_and_step, steps, at, label))
        cell = partial(_as_whole, partial(both.line, 1))
        table = units.table(partial(both.line, 0), cell, len(steps))
        absorbed += float((table.multiply(table).sum(axis=0) / weight).sum())
    alone = fit.chance
    return max(_OVERFIT * fit.factor * absorbed / fit.weight / alone, 1.0) if alone else 1.0


def _residual_and_step(steps: Tally, at: int, label: int, panel: Sample) -> Floats:
    """Per event; in a time average, an event falls in the step of its mean forecast."""
    assert isinstance(panel, Panel)
    prob = panel.sides[at].per_event(lambda prob, _: prob if prob.ndim == 1 else prob[:, label])
    happened = panel.outcome == (label if panel.scoring.categories else 1)
    step = bin_of(steps.prob, prob)
    return np.stack([happened - steps.rates.take(step), step])


def _as_whole(value: partial[Floats], rows: Sample) -> Ints:
    return value(rows).astype(np.intp)


def _sizes(tally: Tally) -> list[float]:
    """The effective numbers of non-events and of events."""
    totals = tally.totals.tolist()
    rows = ((OTHERS, OTHER_SQUARES), (EVENTS, EVENT_SQUARES))
    return [totals[row] ** 2 / totals[squares] for row, squares in rows]
