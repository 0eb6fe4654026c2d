"""All that follows from the tallies of probabilities: AUC, bins, calibration and decompositions."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from brierly.frozen import frozen
from brierly.kinds.appraisal import Appraisal
from brierly.kinds.base import GROUP_P, Fields, Given, Settings, Totals
from brierly.results.score import Approximation
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import map_large, side_by_side
from brierly.stats.calibration import bins, isotonic, low_bins
from brierly.stats.calibration.assessment import Assessment
from brierly.stats.calibration.bins import BinSums
from brierly.stats.discrimination import auc
from brierly.stats.inference.units import Influence, Question, Units, UnitSums, changed, prefixed
from brierly.stats.records import records
from brierly.stats.sample import Sample, Scored
from brierly.stats.tallies import grid
from brierly.stats.tallies.pooling import as_tallied
from brierly.stats.tallies.tally import Tally

# Categories are worked on together until they have this many cells: enough to outweigh the fixed
# cost of a few hundred calls, and few enough to copy.
_CELLS_AT_ONCE = 1 << 17


@frozen
class Events:
    """The yes/no forecasts of some categories, as one tally with a group for each in each.

    `calibration` is of the forecasts that were made, without what stood in for late joiners.
    """

    tally: Tally
    bins: BinSums
    calibration: Assessment
    settings: Settings
    subjects: Floats | None
    appraisal: Appraisal

    def questions(self, sample: Sample, made: Bools | None) -> list[Question]:
        rows = as_tallied(self.tally, sample, self.calibration.units, self._cuts)
        calibration = [*self.calibration.questions(rows), *self.appraisal.smooth_questions(rows)]
        tallied: list[Question] = [
            partial(auc.influences, self.tally, rows),
            *only_of(made, calibration),
            *self.appraisal.curve_questions(rows),
        ]
        if len(rows) < len(sample):
            tallied = [changed(partial(replace, cases=rows), one) for one in tallied]
        binned = only_of(made, [lambda: {"bins": self.calibration.bins.influence(sample)}])
        return [*tallied, *binned, *self.appraisal.questions(sample)]

    def _cuts(self) -> Ints:
        """The cells of the tally at which some statistic takes a step."""
        return np.append(self.calibration.cuts(), self.appraisal.cuts())

    def fields(self, sums: UnitSums) -> tuple[Fields, Floats]:
        """Those of one event, and the decompositions' terms, which add over categories."""
        tally, level, groups = self.tally, self.settings.level, range(len(self.tally.segments))

        def of_runs() -> tuple[Fields, Floats]:
            fit, made = isotonic.steps(tally), self.calibration.tally
            area = auc.estimates(tally, level, sums)
            found: Fields = {
                "auc": area.records(),
                "gini": auc.gini(area).records(),
                "curve": isotonic.curves(made, fit if made is tally else isotonic.steps(made)),
                "roc": [auc.roc(tally.group(at)) if self.settings.roc else None for at in groups],
                "bins": bins.tables(self.calibration.bins, level, sums, self.subjects),
            }
            return found | self.appraisal.fields(sums), isotonic.scores(fit)

        (found, fitted), calibration = side_by_side(
            [of_runs, lambda: self.calibration.records(sums, self.appraisal.smooth(sums))],
            len(tally),
        )
        rate = tally.totals[0] / tally.totals[:2].sum(axis=0)
        found |= {"base_rate": rate.tolist(), "calibration": calibration}
        if self.settings.grouped:
            found[GROUP_P] = self.calibration.group_p_values(sums, calibration).tolist()
        return found, np.vstack([fitted, bins.decompose(self.bins)])


@frozen
class Tallied:
    """`factor` is the scale of the Brier score. `arranged` puts each event's fields in an entry."""

    totals: Totals
    units: Units
    settings: Settings
    factor: float
    arranged: Callable[[list[Fields]], Fields]

    def __post_init__(self) -> None:
        for events in self._held.values():
            events.calibration.prepare()

    def questions(self, rows: Scored, given: Given) -> list[Question]:
        assert isinstance(rows, Sample)
        made = None if rows.stands_in is None else np.asarray(rows.made().count) > 0
        if len(self._held) == 1:
            ((labels, events),) = self._held.items()
            return [prefixed("0/", one) for one in events.questions(rows.event(labels), made)]

        def of_chunk(labels: range) -> dict[str, Any]:
            asked = self._held[labels].questions(rows.event(labels), made)
            return {f"{labels.start}/{k}": v for one in asked for k, v in one().items()}

        return [partial(of_chunk, labels) for labels in self._held]

    def fields(self, sums: UnitSums) -> Fields:
        groups, tallies = len(self.units.kind), self.totals["tallies"]

        def of_chunk(labels: range) -> tuple[list[Fields], Floats]:
            events = self._held.get(labels) or self._events(labels)
            found, terms = events.fields(sums.under(f"{labels.start}/", len(labels)))
            each = [
                {name: values[start : start + groups] for name, values in found.items()}
                for start in range(0, groups * len(labels), groups)
            ]
            return each, terms.reshape(len(terms), -1, groups).sum(axis=1)

        chunks = map_large(of_chunk, self._chunks, len(tallies[0]) * len(tallies))
        events = [one for each, _ in chunks for one in each]
        terms = self.factor * np.sum([terms for _, terms in chunks], axis=0)
        isotonic_terms = isotonic.decompose(self.totals["moments"]["brier"].mean, terms[:2])
        found: Fields = {
            "decomposition": records(isotonic.Decomposition, *isotonic_terms.tolist()),
            "binned": records(bins.Binned, *terms[2:].tolist()),
        }
        if self.settings.grouped:
            found[GROUP_P] = (
                np.min([one.pop(GROUP_P) for one in events], 0) * len(events)
            ).tolist()
        return found | self.arranged(events) | self._tests(events) | _approximations(tallies)

    @cached_property
    def _chunks(self) -> list[range]:
        tallies = self.totals["tallies"]
        step = max(_CELLS_AT_ONCE // max(map(len, tallies)), 1)
        return [range(len(tallies))[at : at + step] for at in range(0, len(tallies), step)]

    @cached_property
    def _held(self) -> dict[range, Events]:
        """Only a second pass needs the fits of all categories at once."""
        return {labels: self._events(labels) for labels in self._chunks if self.units.any}

    def _events(self, labels: range) -> Events:
        settings, some = self.settings, slice(labels.start, labels.stop)
        tally = Tally.stacked(self.totals["tallies"][some])
        fine, units = BinSums.stacked(self.totals["bins"][some]), self.units.tiled(len(labels))
        binned, subjects = low_bins.shown(
            fine, settings.edges, settings.low_bins, self.totals.get("subjects")
        )
        test = settings.level, settings.simulations, settings.seed
        made = tally, binned
        if "made" in self.totals:
            own = BinSums.stacked(self.totals["made_bins"][some])
            made = (
                Tally.stacked(self.totals["made"][some]),
                low_bins.shown(own, settings.edges, settings.low_bins)[0],
            )
        calibration = Assessment(made[0], made[1], units, *test, self.totals.get("plain_mean"))
        appraisal = Appraisal.of(tally, made[0], fine, units, settings)
        return Events(tally, binned, calibration, settings, subjects, appraisal)

    def _tests(self, events: list[Fields]) -> Fields:
        """Bonferroni's bound holds however the categories depend on each other."""
        if not self.settings.simulations:
            return {}
        found: Fields = {"calibration_p_value": [], "chance_reliability": []}
        for own in zip(*(event["calibration"] for event in events), strict=True):
            p_values = [one.p_value for one in own if one.p_value is not None]
            chance = self.factor * sum(one.chance_reliability or 0.0 for one in own)
            p_value = min(1.0, min(p_values) * len(p_values)) if p_values else None
            found["calibration_p_value"].append(p_value)
            found["chance_reliability"].append(chance if p_values else None)
        return found


def only_of(rows: Bools | None, questions: list[Question]) -> list[Question]:
    """With no part for the other rows, in any line."""
    if rows is None:
        return questions

    def masked(one: Influence) -> Influence:
        return replace(one, value=(one.value.reshape(-1, len(rows)) * rows).ravel())

    return [changed(masked, one) for one in questions]


def _approximations(tallies: list[Tally]) -> Fields:
    coarse = [(tally, tally.shifts > 0) for tally in tallies if tally.shifts.any()]
    if not coarse:
        return {}
    cells = np.max([tally.segments.sizes * own for tally, own in coarse], axis=0).tolist()
    area = np.max([grid.auc_error(tally) * own for tally, own in coarse], axis=0).tolist()
    terms = np.sum([grid.isotonic_error(tally) * own for tally, own in coarse], axis=0).tolist()
    return {
        "approximation": [
            one if one.cells else None for one in map(Approximation, cells, area, terms)
        ]
    }
