"""The entries of a result: one for each line of the recipe in each slot."""

from collections.abc import Mapping
from functools import partial
from itertools import repeat

import numpy as np

from brierly.evaluation import bin_means
from brierly.evaluation.accumulator import Accumulator
from brierly.evaluation.batch import Batch
from brierly.evaluation.fitted import WITHIN, Answers, Fitted
from brierly.evaluation.recipe import Recipe, Track, map_tracks
from brierly.evaluation.slots import GROUPED, OVERALL, View, caseless, in_order
from brierly.frozen import frozen
from brierly.kinds.base import GROUP_P, Fields
from brierly.results.score import Censoring, Dependence, Entry, Group
from brierly.stats.arrays import Floats, Ints
from brierly.stats.comparison.paired import Comparison
from brierly.stats.inference.bootstrap import Resampler
from brierly.stats.inference.estimate import or_none, tidy
from brierly.stats.inference.units import Units, UnitSums
from brierly.stats.records import records, uncollected
from brierly.stats.scores import bounds


@frozen(slots=True)
class Compared:
    """One panel's comparison in one group."""

    group: Group
    horizon: float | None
    comparison: Comparison


@frozen(slots=True)
class Finisher:
    """`batch` is the whole input, where it came as one. Resampling and bin means need that."""

    recipe: Recipe
    sums: Accumulator
    fitted: Fitted
    answers: Answers
    batch: Batch | None = None

    @uncollected()
    def entries(self) -> tuple[Entry, ...]:
        """The overall entries, and then each group's: by horizon, forecaster and threshold."""
        found: list[Entry] = []
        for view in filter(self.sums.views.__contains__, (OVERALL, GROUPED)):
            rows = int(self.fitted.views[view].cases.sum())
            fields = map_tracks(partial(self._fields, view), self.recipe.tracks, rows)
            shared = self._shared(view)
            each = [self._of_line(view, line, shared, fields) for line in self.recipe.lines]
            slots, groups = self._order(view)
            horizons = [line[0].horizon for line in self.recipe.lines]
            line, place = np.divmod(np.arange(len(each) * len(slots)), len(slots))
            order = np.lexsort((line, place, np.take(horizons, line), groups[place]))
            found += (
                each[at][slot]
                for at, slot in zip(line[order].tolist(), slots[place[order]].tolist(), strict=True)
            )
        return tuple(found)

    @uncollected()
    def comparisons(self) -> list[Compared]:
        """The overall ones, and then each group's, each by panel."""
        options, found = self.recipe.options, list[Compared]()
        for view, fit in self.fitted.views.items():
            each = [
                comparer.comparisons(
                    self.unit_sums(view, at),
                    *(options.level, options.seed, options.bootstrap),
                    self.batch.panel(view, at) if self.batch else None,
                )
                for at, comparer in enumerate(fit.comparers)
            ]
            horizons = [self.recipe.horizon(panel[0]) for panel in self.recipe.panels]
            groups = self._groups(view) if each else []
            for slot in self._order(view)[0].tolist() if each else ():
                found += (
                    Compared(groups[slot], at, own[slot])
                    for at, own in zip(horizons, each, strict=True)
                )
        return found

    def _order(self, view: View) -> tuple[Ints, Ints]:
        """The slots in the order of a result, and the number of the group of each of those."""
        slots = self.sums.views[view].slots
        order = np.arange(len(slots)) if self.recipe.whole or len(slots) < 2 else in_order(slots)
        if slots[0][0] is None:
            return order, np.arange(len(slots))
        groups = [caseless(slots[at][1:]) for at in order.tolist()]
        return order, np.cumsum(
            [one != before for one, before in zip(groups, [(), *groups], strict=False)]
        )

    def _groups(self, view: View) -> list[Group]:
        columns = self.recipe.roles.keys["by"] if view.grouped else ()
        return [dict(zip(columns, slot[1:], strict=True)) for slot in self.sums.views[view].slots]

    def unit_sums(self, view: View, key: Track | int) -> UnitSums:
        return UnitSums(self.fitted.views[view].units, self.answers.get((view, key), {}))

    def _shared(self, view: View) -> Fields:
        fit = self.fitted.views[view]
        found: Fields = {"group": self._groups(view), "n": tidy(fit.cases)}
        if fit.units.any:
            found["dependence"] = _dependence(fit.units)
        return found

    def _of_line(
        self, view: View, line: tuple[Track, ...], shared: Fields, fields: Mapping[Track, Fields]
    ) -> list[Entry]:
        main, last, slots = line[0], line[-1], self.sums.views[view].slots
        columns = {name: values for track in line[::-1] for name, values in fields[track].items()}
        found = records(
            last.kind.entry,
            [slot[0] or main.name for slot in slots],
            scale=repeat(main.kind.scale),
            horizon=repeat(self.recipe.horizon(main)),
            threshold=repeat(main.threshold),
            kinds=repeat((main.kind,) if main is last else (main.kind, last.kind)),
            **columns | shared,
        )
        if self.batch is not None and self.recipe.options.bin_means:
            rows = self.batch.slotted(view).scored(main)
            return bin_means.bounded(found, self.batch.used, rows, self.recipe.settings())
        return found

    def _fields(self, view: View, track: Track) -> Fields:
        fit, sums = self.fitted.views[view].tracks[track], self.unit_sums(view, track)
        level, cases, kind = self.recipe.options.level, fit.means.cases, track.kind
        estimates = fit.means.estimates(level, sums)
        if fit.within:
            estimates[WITHIN] = fit.within.skill.estimates(cases, level, sums.between(WITHIN))
        found: Fields = {name: one.records() for name, one in estimates.items()}
        found |= fit.diagnostics.fields(sums) if fit.diagnostics else {}
        if GROUP_P in found:
            found[GROUP_P] = self._adjusted(view, np.array(found[GROUP_P]))
        if self.batch is not None and self.recipe.options.bootstrap:
            self._resample(self.batch, view, track, sums.units, found)
        if fit.means.skill:
            role = self.recipe.roles.baseline
            source, name = (
                ("sample", None) if self.recipe.has_own_rate(track) else (role.kind, role.name)
            )
            scores = fit.means.skill.baseline.tolist()
            columns = {"name": repeat(name), kind.rule: scores}
            found["baseline"] = records(kind.baseline, [source] * len(scores), **columns)
            found |= dict.fromkeys(kind.skill_fields, found["skill"])
        return found | self._context(view, track)

    def _adjusted(self, view: View, p_values: Floats) -> list[float | None]:
        """Bonferroni's, over the groups in which each forecaster was tested."""
        names = [slot[0] or "" for slot in self.sums.views[view].slots]
        who = np.unique(names, return_inverse=True)[1]
        return list(or_none(np.minimum(p_values * np.bincount(who, ~np.isnan(p_values))[who], 1)))

    def _context(self, view: View, track: Track) -> Fields:
        """What is known of the rows beside their scores."""
        own, found = self.sums.views[view], {}
        totals = own.totals[track]
        if "margins" in totals:
            found["margin"] = (totals["margins"][1] / totals["margins"][0]).tolist()
        if "censoring" in totals:
            found["censoring"] = list(map(Censoring, *totals["censoring"].astype(int).tolist()))
        if self.sums.unresolved and track.kind.events:
            brier = totals["moments"]["brier"]
            open_sums = (self.sums.unresolved.get((track, slot)) for slot in own.places)
            found["missing_bounds"] = [
                None if sums is None else bounds.with_unresolved(mean, weight, sums)
                for mean, weight, sums in zip(
                    brier.mean.tolist(), brier.weight.tolist(), open_sums, strict=True
                )
            ]
        return found

    def _resample(
        self, batch: Batch, view: View, track: Track, units: Units, found: Fields
    ) -> None:
        """Each slot's resamples are work enough for a call of their own."""
        options, rows = self.recipe.options, batch.slotted(view).scored(track)
        tallies = self.sums.views[view].totals[track].get("tallies", ())
        for at in range(len(rows.segments)):
            own, tally = rows.group(at), tallies[0].group(at) if len(tallies) == 1 else None
            resampler = Resampler(own, units.group(at), options.bootstrap, options.seed)
            draws = resampler.scores(own, tally)
            draws |= {"gini": 2 * draws["auc"] - 1} if "auc" in draws else {}
            for name, drawn in draws.items():
                if name in found:
                    found[name][at] = resampler.percentile(found[name][at], drawn, options.level)


def _dependence(units: Units) -> list[Dependence | None]:
    others = _dependence(units.other) if units.other else [None] * len(units.kind)
    columns = units.count.tolist(), units.kind.tolist(), units.effective.tolist(), others
    return [one[1] and Dependence(*one) for one in zip(*columns, strict=True)]
