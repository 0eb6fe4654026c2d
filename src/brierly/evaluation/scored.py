"""One batch's scored rows in one view: what every verb's statistics are made of."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from brierly.evaluation.recipe import Track
from brierly.evaluation.roster import Assigned, hashes
from brierly.evaluation.slots import Slot, caseless, slots_of
from brierly.frozen import frozen
from brierly.kinds.base import Given
from brierly.stats.arrays import Ints
from brierly.stats.inference.partition import with_units
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases, Scored
from brierly.stats.scores.climatology import Climatology
from brierly.validate.forecasts import Forecasts

T = TypeVar("T")


@frozen(slots=True)
class Known:
    """What earlier passes over all batches found of a view."""

    slots: list[Slot]
    places: dict[Slot, int]
    climate: Climatology | None = None
    assigned: Assigned | None = None


@dataclass
class Slotted:
    """Rows, each in a slot. Those that are the `whole` input can tell their own units and climate.

    What is computed is kept, so that a second pass over a lone batch repeats nothing.
    """

    rows: Forecasts
    slot: Ints | None
    slots: list[Slot]
    whole: bool
    known: Known | None = None
    _held: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, rows: Forecasts, grouped: bool, whole: bool, known: Known | None = None
    ) -> "Slotted":
        slot, slots = slots_of(rows, grouped)
        if known is not None and len(known.slots) > 1:
            places = np.array([known.places[caseless(one)] for one in slots])
            slot = np.full(len(rows), places[0]) if slot is None else places[slot]
        slots = slots if known is None else known.slots
        return cls(rows, slot, slots, whole, known)

    def forecasts(self, track: Track) -> Forecasts:
        """At the track's horizon and threshold."""

        def find() -> Forecasts:
            rows = self._once("horizons", lambda: [one for _, one in self.rows.by_horizon()])
            own: Forecasts = rows[track.horizon]
            return own if track.threshold is None else own.beyond(track.threshold)

        return self._once(("forecasts", track.horizon, track.threshold), find)

    def cases(self, track: Track) -> Cases:
        """With each one's unit, where that is known."""

        def find() -> Cases:
            cases = self.forecasts(track).cases(self.slot, len(self.slots))
            if self.whole:
                return _in_units_of(cases, self._once("units", partial(_units_of, cases))[1])
            assigned = self.known and self.known.assigned
            return assigned.placed(cases) if assigned else cases

        return self._once(("cases", track.horizon, track.threshold), find)

    def units(self, track: Track) -> Units:
        """Of the whole input. All tracks have the same."""
        self.cases(track)
        found: Units = self._held["units"][0]
        return found

    def climate(self, track: Track) -> Climatology:
        """Of all batches where they are known, and else of these rows."""
        if self.known is not None and self.known.climate is not None:
            return self.known.climate
        cases, observed = self.cases(track), self.rows.observed
        assert observed is not None
        return self._once(
            "climate", lambda: Climatology.of(cases.of_source(observed), cases.mass, cases.segments)
        )

    def given(self, track: Track) -> Given:
        needs_climate = track.kind.needs_climate and self.rows.baseline is None
        return self.forecasts(track).given(
            track.column, self.climate(track) if needs_climate else None
        )

    def scored(self, track: Track) -> Scored:
        """In the order of `cases`."""
        return self._once(track, lambda: track.kind.scored(self.cases(track), self.given(track)))

    def _once(self, name: Hashable, find: Callable[[], T]) -> T:
        if name not in self._held:
            self._held[name] = find()
        found: T = self._held[name]
        return found


def _units_of(cases: Cases) -> tuple[Units, Cases]:
    units, placed = with_units(cases)
    return units, _in_units_of(cases, placed)


def _in_units_of(cases: Cases, placed: Cases) -> Cases:
    """The units replace the clusters and times, whose memory is then free."""
    return replace(cases, cluster=None, time=None, unit=placed.unit, other_unit=placed.other_unit)


def with_lasting_clusters(rows: Forecasts, whole: bool) -> Forecasts:
    """Cluster codes in an order that does not depend on the batch, since random draws follow it."""
    key = rows.cluster
    if key is None or (whole and len(key) == rows.table.height and rows.total is None):
        return rows
    lasting = hashes(key).copy()
    if rows.id is not None and rows.id.columns == key.columns and rows.total is None:
        # Ids that differ in case are two if their outcomes differ, which no one batch may see.
        outcome = np.zeros(len(key))
        outcome[key.codes] = rows.outcome if rows.observed is None else rows.observed + 0.0
        lasting = lasting + outcome.view(np.int64)
    if whole:
        order, lasting = np.argsort(lasting), np.empty(len(lasting), np.int32)
        lasting[order] = np.arange(len(lasting))
    return replace(rows, cluster=replace(key, codes=lasting[key.codes]))
