"""What a validation adds to the scores: the smooth calibration curve, and decisions."""

from functools import partial

import numpy as np

from brierly.frozen import frozen
from brierly.kinds.base import Fields, Settings
from brierly.stats import stretches
from brierly.stats.arrays import Ints
from brierly.stats.calibration.bins import BinSums
from brierly.stats.calibration.smooth import CUT_OFFS, Smooth, Spline
from brierly.stats.discrimination import decision_curve, decisions
from brierly.stats.inference.units import Question, Units, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import Tally


@frozen(slots=True)
class Appraisal:
    """Of each group of a tally. The `bins` are those between `Settings.summed_edges`."""

    tally: Tally
    bins: BinSums
    units: Units
    settings: Settings
    spline: Spline | None

    @classmethod
    def of(
        cls, tally: Tally, made: Tally, bins: BinSums, units: Units, settings: Settings
    ) -> "Appraisal":
        """Calibration is that of the forecasts that were `made`, without any that stand in."""
        is_wanted = settings.roc or settings.simulations
        return cls(tally, bins, units, settings, Spline.of(made) if is_wanted else None)

    def questions(self, sample: Sample) -> list[Question]:
        act_at = np.array(self.settings.act_at)
        return [partial(decisions.influences, sample, act_at, self.units)] if len(act_at) else []

    def curve_questions(self, sample: Sample) -> list[Question]:
        if self.settings.decision_curve and stretches.are_clustered(self.units):
            return [partial(decision_curve.influences, self.tally, sample)]
        return []

    def cuts(self) -> Ints:
        """The tally's first cell at each threshold of the curve, and in each cell of the spline."""
        cut_offs = np.union1d(decision_curve.grid_of(self.tally)[0], CUT_OFFS)
        return stretches.cells_between(self.tally, cut_offs).starts

    def smooth_questions(self, sample: Sample) -> list[Question]:
        if self.spline and stretches.are_clustered(self.units):
            return [partial(self.spline.influences, sample)]
        return []

    def smooth(self, sums: UnitSums) -> list[Smooth | None]:
        if self.spline is None:
            return [None] * len(self.tally.segments)
        return self.spline.records(self.settings.level, sums)

    def fields(self, sums: UnitSums) -> Fields:
        found: Fields = {}
        tally, level, act_at = self.tally, self.settings.level, np.array(self.settings.act_at)
        if len(act_at):
            found["decisions"] = decisions.records(tally, self.bins, act_at, level, sums)
        if self.settings.decision_curve:
            found["decision_curve"], found["risks"] = decision_curve.records(tally, level, sums)
        return found
