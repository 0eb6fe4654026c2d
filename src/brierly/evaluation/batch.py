"""One batch of checked rows, seen through each view that a recipe needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from brierly.errors import InputError
from brierly.evaluation.load import Checked
from brierly.evaluation.recipe import Recipe, Track
from brierly.evaluation.scored import Known, Slotted, with_lasting_clusters
from brierly.evaluation.slots import GROUPED, OVERALL, View
from brierly.stats.comparison.panel import Panel, Side
from brierly.stats.segments import Segments
from brierly.validate.forecasts import Forecasts


@dataclass
class Batch:
    checked: Checked
    recipe: Recipe
    known: Mapping[View, Known] = field(default_factory=dict)
    _slotted: dict[View, Slotted] = field(default_factory=dict)
    _panels: dict[tuple[View, int], Panel] = field(default_factory=dict)

    @property
    def used(self) -> Forecasts:
        return self.checked.selection.used

    @property
    def views(self) -> list[View]:
        """Those of the entries; none for a batch without a row that counts."""
        return (
            ([OVERALL] if self.used.group is None else [OVERALL, GROUPED]) if len(self.used) else []
        )

    def paired(self, view: View) -> View:
        """The view in which the forecasters of this one stand side by side."""
        return replace(view, of_events=self.used.forecaster is not None)

    def slotted(self, view: View) -> Slotted:
        if view not in self._slotted:
            rows = self._of_events if view.of_events else self._rows
            found = Slotted.of(rows, view.grouped, self.recipe.whole, self.known.get(view))
            self.recipe.refuse_too_many(len(found.slots))
            self._slotted[view] = found
        return self._slotted[view]

    @cached_property
    def _rows(self) -> Forecasts:
        return with_lasting_clusters(self.used, self.recipe.whole)

    @cached_property
    def _of_events(self) -> Forecasts:
        events = replace(events_of(self.used), forecaster=None)
        return with_lasting_clusters(events, self.recipe.whole)

    def panel(self, view: View, at: int) -> Panel:
        """The recipe's panel in this place. A long table is in order of forecaster and event."""
        if (view, at) not in self._panels:
            tracks, slotted = self.recipe.panels[at], self.slotted(view)
            if view.of_events:
                sides = self._long_sides(slotted, tracks[0])
            else:
                sides = [Side(slotted.scored(track)) for track in tracks]
            self._panels[view, at] = Panel.of(slotted.cases(tracks[0]), sides)
        return self._panels[view, at]

    def _long_sides(self, events: Slotted, track: Track) -> list[Side]:
        cases, sides = events.cases(track), []
        for _, own in self.slotted(OVERALL).forecasts(track).by_forecaster():
            if own.share is None or own.id is None:
                sides.append(Side(own.scored(cases=cases)))
                continue
            _refuse_late_joiner(own)
            place = np.argsort(cases.of_source(np.arange(len(cases))))
            event = np.cumsum(np.diff(own.id.codes, prepend=own.id.codes[0]) != 0)
            rows = own.scored(cases=own.cases(place[event], len(cases)))
            groups = Segments(rows.segments.edges[cases.segments.edges])
            sides.append(Side(replace(rows, groups=groups), rows.segments))
        return sides


def events_of(rows: Forecasts) -> Forecasts:
    """One row for each event, of rows that all forecasters share."""
    if rows.forecaster is None:
        return rows
    mine = np.flatnonzero(rows.forecaster.codes == 0)
    if rows.follow_up is not None:
        rows = replace(rows, prob={name: rows.mean_by_id(own) for name, own in rows.prob.items()})
    if rows.share is None or rows.id is None:
        return rows.take(mine)
    starts = np.flatnonzero(np.diff(rows.id.codes[mine], prepend=-1))
    return replace(rows.take(mine[starts]), share=None, absent=None)


def _refuse_late_joiner(own: Forecasts) -> None:
    if not own.kind.events and own.absent is not None and own.absent.any():
        row = own.absent.argmax(0, keepdims=True)
        raise InputError(
            f"{own.place(int(row[0]))}: this forecaster joined late, and a numeric forecast has no "
            "even one to stand in until then. Use --updates last, --lead, or rank.",
            code="option_needed",
            option="updates",
            rows=own.row_numbers(row),
        )
