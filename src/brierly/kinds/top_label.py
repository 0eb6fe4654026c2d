"""The diagnostics of categories: those of each against the rest, and those of the top label."""

import numpy as np

from brierly.frozen import frozen
from brierly.kinds.base import Diagnostics, Fields, Given, Settings, Totals
from brierly.kinds.tallied import only_of
from brierly.stats.calibration import top_label
from brierly.stats.calibration.assessment import Assessment
from brierly.stats.calibration.bins import BinSums
from brierly.stats.inference.units import Question, Units, UnitSums, prefixed
from brierly.stats.sample import Sample, Scored
from brierly.stats.tallies.tally import Tally

TOP_LABEL = "top_label"


def top_label_totals(rows: Sample, settings: Settings) -> Totals:
    """Of the forecasts that were made, without what stood in for late joiners."""
    tally = Tally.of(top_label.sample_of(rows.made()))
    return {TOP_LABEL: {"tally": tally, "bins": BinSums.of(tally, settings.edges)}}


def has_top_label(totals: Totals) -> bool:
    """A stored summary may lack these sums, and so hold them for only some rows once merged."""
    if TOP_LABEL not in totals or "made" in totals:
        return TOP_LABEL in totals
    weight = totals[TOP_LABEL]["bins"].whole().sums[2]
    return np.allclose(weight, totals["moments"]["brier"].weight, rtol=1e-10, atol=0)


@frozen(slots=True)
class WithTopLabel:
    each: Diagnostics | None
    top: Assessment

    @classmethod
    def of(
        cls, each: Diagnostics | None, totals: Totals, units: Units, settings: Settings
    ) -> "WithTopLabel":
        own, draws = totals[TOP_LABEL], settings.simulations or settings.single_simulations
        top = Assessment(own["tally"], own["bins"], units, settings.level, draws, settings.seed)
        return cls(each, top)

    def questions(self, rows: Scored, given: Given) -> list[Question]:
        assert isinstance(rows, Sample)
        asked = top_label.questions(self.top, top_label.sample_of(rows))
        if rows.stands_in is not None:
            asked = only_of(np.asarray(rows.made().count) > 0, asked)
        others = self.each.questions(rows, given) if self.each else []
        return [*others, *(prefixed(f"{TOP_LABEL}/", one) for one in asked)]

    def fields(self, sums: UnitSums) -> Fields:
        found = self.each.fields(sums) if self.each else {}
        return found | {TOP_LABEL: top_label.of_groups(self.top, sums.under(f"{TOP_LABEL}/"))}
