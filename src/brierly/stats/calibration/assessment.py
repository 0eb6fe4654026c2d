"""Do things happen as often as they were said to? The measures of one event or category."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import side_by_side
from brierly.stats.calibration import bins, chance, jeffreys
from brierly.stats.calibration.bins import BinSums
from brierly.stats.calibration.cells import Cells, LargestGap
from brierly.stats.calibration.groups import level_and_slope
from brierly.stats.calibration.lines import Lines
from brierly.stats.calibration.ratio import Ratio
from brierly.stats.calibration.smooth import Smooth
from brierly.stats.inference.estimate import Estimate, or_none
from brierly.stats.inference.units import BLOCKS, Influence, Question, Units, UnitSums
from brierly.stats.records import records
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import CASES, EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

NOT_SIMULATED = "not simulated: there are many results or categories; ask with --simulations 499"
FEW_UNITS = f"not tested: it needs at least {chance.FEWEST_UNITS} independent clusters"


@frozen(slots=True)
class Calibration:
    """`p_value`, `chance_reliability`, `band` and `gap` are simulated, or `reason` says why not.

    The intercept is fitted with the slope held at 1. Calibrated forecasts have 0 and 1.
    """

    p_value: float | None
    chance_reliability: float | None
    band: chance.Band | None
    reason: str | None
    intercept: Estimate
    slope: Estimate
    observed_over_expected: Estimate
    spiegelhalter_z: float | None
    ece: float
    gap: LargestGap | None
    mean_prob: float
    jeffreys_p: float
    smooth: Smooth | None


@frozen
class Assessment:
    """The calibration of each group of a tally. Its test takes `draws` simulations for each."""

    tally: Tally
    bins: BinSums
    units: Units
    level: float
    draws: int
    seed: int
    plain_mean: Floats | None = None

    def questions(self, sample: Sample) -> list[Question]:
        def of_scores() -> dict[str, Influence]:
            excess = (sample.outcome - sample.prob) * (1 - 2 * sample.prob)
            excess -= sample.segments.spread(self._excess[0] / self.tally.totals[:2].sum(axis=0))
            return {"excess": Influence(excess)}

        return [
            partial(self._lines.influences, sample),
            of_scores,
            lambda: {"rate": self._ratio.influence(sample)},
            *self.chance_questions(sample),
        ]

    def chance_questions(self, sample: Sample) -> list[Question]:
        def of_chance() -> dict[str, Influence]:
            cells = self._stacked_cells
            place = cells.holding(sample.prob, sample.segments)
            errors = sample.outcome - sample.prob
            return {"chance": Influence(errors, place, cells.most, chance.MOST_HEAPS)}

        return [of_chance] if self.draws else []

    def cuts(self) -> Ints:
        """The tally's first cell in each of those of the test."""
        if not self.draws:
            return np.empty(0, np.intp)
        cells = self._stacked_cells
        return self.tally.cuts(cells.low, cells.segments)

    def prepare(self) -> None:
        """Make the fits that a second pass needs, once for all of its batches."""
        _ = self._lines, self._excess, self.draws and self._cells

    def records(self, sums: UnitSums, smooth: list[Smooth | None]) -> list[Calibration]:
        (tests, reasons), (intercept, slope), z = side_by_side(
            [
                lambda: self.simulated(sums),
                lambda: self._lines.estimates(self.level, sums),
                lambda: self._spiegelhalter(sums),
            ],
            len(self.tally),
        )
        return records(
            Calibration,
            [test and test.p_value for test in tests],
            [test and test.reliability for test in tests],
            [test and test.band for test in tests],
            reasons,
            intercept.records(),
            slope.records(),
            self._ratio.estimates(self.level, sums, "rate").records(),
            or_none(z),
            bins.expected_error(self.bins).tolist(),
            [test and test.gap for test in tests],
            *jeffreys.of_groups(self.bins.segments.sum(self.bins.sums)),
            smooth,
        )

    def group_p_values(self, sums: UnitSums, found: list[Calibration]) -> Floats:
        """Each group's p-value, also below the smallest that its draws can give. NaN where a group
        has too few units."""
        units, (_, _, weight, events, said, *_) = self.units, self.bins.whole().sums
        with np.errstate(all="ignore"):
            fits = self._lines.variances.items()
            excess = np.array([sums.variance(name, own) / own - 1 for name, own in fits])
            # Units differ in proportion to their rates, so quiet ones understate how much they can.
            excess *= np.maximum(said * (weight - said) / (events * (weight - events)), 1)
        # Without a fit to go by, all of a unit's cases may be one.
        most = np.where(units.dependent, self.tally.totals[CASES] / np.maximum(units.count, 1), 1)
        effects = np.maximum(np.where(np.isfinite(excess), 1 + excess, most), 1)
        closed = level_and_slope(self.tally, effects, units.df)
        simulated = np.array([one.p_value for one in found], float)
        is_beyond = ~(simulated > 1.5 / (self.draws + 1))
        least = np.where(is_beyond, np.fmin(simulated, closed), simulated)
        return np.where(self._has_too_few_units, np.nan, least)

    @property
    def _has_too_few_units(self) -> Bools:
        return self.units.dependent & (self.units.count < chance.FEWEST_UNITS)

    @cached_property
    def _lines(self) -> Lines:
        return Lines.of(self.tally)

    @cached_property
    def _cells(self) -> list[Cells]:
        return [Cells.of(self.tally.group(at)) for at in range(len(self.tally.segments))]

    @property
    def _stacked_cells(self) -> BinSums:
        return BinSums.stacked([replace(one.bins, edges=None) for one in self._cells])

    def simulated(self, sums: UnitSums) -> tuple[list[chance.Chance | None], list[str | None]]:
        """Each group's test, or the reason why it has none."""
        groups, units = len(self.tally.segments), self.units
        if not self.draws:
            return [None] * groups, [NOT_SIMULATED] * groups
        heaps, most = units.heaps(chance.MOST_HEAPS), max(len(one.prob) for one in self._cells)
        keys, values = (
            sums.sums["chance"].folded() if units.any else (np.empty(0, int), np.empty(0))
        )
        own = Segments(keys.searchsorted(heaps.edges * most))

        def test(at: int, cells: Cells) -> chance.Chance:
            errors = None
            if units.dependent[at]:
                errors = np.zeros((heaps.sizes[at], most))
                errors.flat[keys[own[at]] - heaps.starts[at] * most] = values[own[at]]
                errors = errors[:, : len(cells.prob)]
                if units.kind[at] == BLOCKS:
                    errors = chance.with_neighbours(errors)
            return chance.simulate(cells, self.draws, self.seed, self.level, errors)

        too_few = self._has_too_few_units
        tests = [None if too_few[at] else test(at, one) for at, one in enumerate(self._cells)]
        return tests, [None if one else FEW_UNITS for one in tests]

    @cached_property
    def _ratio(self) -> Ratio:
        return Ratio(self.tally, self.bins, self.plain_mean)

    @cached_property
    def _excess(self) -> Floats:
        """The Brier score's sum less what the forecasts themselves expect, and its variance."""
        tally = self.tally

        def add_up(cells: slice, _: slice, groups: Segments) -> Floats:
            prob, sums = tally.prob[cells], tally.sums[:, cells]
            weight, slope = sums[EVENTS] + sums[OTHERS], 1 - 2 * prob
            squares = sums[EVENT_SQUARES] + sums[OTHER_SQUARES] if tally.weighted else weight
            excess = groups.dots(sums[EVENTS] - weight * prob, slope)
            return np.array([excess, groups.dots(squares * prob * (1 - prob), slope * slope)])

        return tally.segments.sum_blocks(add_up, width=2)

    def _spiegelhalter(self, sums: UnitSums) -> Floats:
        excess, variance = self._excess
        variance = np.maximum(variance, sums.variance("excess", variance))
        is_known = (variance > 0) & ~self.units.are_one
        return np.asarray(excess / np.sqrt(np.where(is_known, variance, np.nan)))
