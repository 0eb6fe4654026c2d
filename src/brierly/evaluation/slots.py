"""Slots: each group, and each forecaster of a long table, along one axis of the sums."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from brierly.frozen import frozen
from brierly.sources import Reading, open_source
from brierly.stats.arrays import Ints
from brierly.stats.scores.climatology import Climatology
from brierly.stats.segments import widened
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key, combined

# The forecaster of a long table, or None; and then the group's value in each of its columns.
Slot = tuple[str | None, ...]

_FEWEST_CELLS = 1 << 10
_CELLS_IN_ALL = 1 << 21
# Tallies that cannot stay exact anyway are merged faster with fewer.
_COARSE_CELLS_IN_ALL = 1 << 19


@frozen(slots=True)
class View:
    """How rows fall into slots: all together or `grouped`. A view `of_events` has one row for each
    event of a long table, whose forecasters then stand side by side."""

    grouped: bool
    of_events: bool = False


OVERALL, GROUPED = View(False), View(True)


def slots_of(rows: Forecasts, grouped: bool) -> tuple[Ints | None, list[Slot]]:
    """Each row's slot, or None where there is only one; and the slots, by group and forecaster."""
    group, who = rows.group if grouped else None, rows.forecaster
    keys = [key.codes for key in (group, who) if key is not None]
    if not keys:
        return None, [(None,)]
    codes, count = combined(keys)
    one = np.empty(count, np.intp)
    one[codes] = np.arange(len(codes))
    names = [[None] * count] if who is None else _labels(who, one)
    slots = list(zip(*names, *([] if group is None else _labels(group, one)), strict=True))
    return codes if count > 1 else None, slots


def _labels(key: Key, rows: Ints) -> list[list[str | None]]:
    parts = zip(key.names, key.parts[:, key.codes[rows]], strict=True)
    return [np.array([*names, None], object)[part].tolist() for names, part in parts]


def caseless(slot: Slot) -> Slot:
    """Letter case tells no slots apart."""
    return tuple(part and part.lower() for part in slot)


def in_order(slots: Sequence[Slot]) -> Ints:
    """The order that `slots_of` would give these, had they come from one table."""
    who, *group = (
        {"label": labels, "row": range(len(slots))} for labels in zip(*slots, strict=True)
    )
    tables = (open_source(columns, Reading()).read(columns) for columns in (who, *group[::-1]))
    return np.lexsort([Key.read(table, ("label",)).codes for table in tables])


@frozen
class SlotSums:
    """`totals` holds sums with an axis of these `slots`, nested in dicts and lists.

    Adding another's puts its new slots last, so those of the first stay where they are.
    """

    slots: list[Slot]
    totals: dict[Any, Any]

    @cached_property
    def places(self) -> dict[Slot, int]:
        return {caseless(slot): at for at, slot in enumerate(self.slots)}

    def __add__(self, other: "SlotSums") -> "SlotSums":
        if self.slots == other.slots:
            return SlotSums(self.slots, merged(self.totals, other.totals))
        known, slots = dict(self.places), list(self.slots)
        places = np.array([known.setdefault(slot, len(known)) for slot in other.places])
        slots += [other.slots[at] for at in np.flatnonzero(places >= len(slots)).tolist()]
        ours = self.totals
        if len(slots) > len(self.slots):
            ours = _widened(ours, np.arange(len(self.slots)), len(slots))
        return SlotSums(slots, merged(ours, _widened(other.totals, places, len(slots))))

    def within(self, most: int) -> "SlotSums":
        """With at most this many cells in each grid, and fewer where many must share the memory."""
        grids = sum(isinstance(one, Tally | Climatology) for one in _leaves(self.totals))
        cells, fewer = (
            min(max(budget // max(grids * len(self.slots), 1), _FEWEST_CELLS), most)
            for budget in (_CELLS_IN_ALL, _COARSE_CELLS_IN_ALL)
        )

        def coarser(one: Any) -> Any:
            if isinstance(one, Tally):
                return grid.within(one, cells, fewer)
            return one.within(cells) if isinstance(one, Climatology) else one

        return replace(self, totals=_mapped(coarser, self.totals))


def merged(one: Any, other: Any) -> Any:
    """The sum of two sums, or of dicts or lists of them. A key that only one has stays."""
    if isinstance(one, dict):
        return one | {
            key: merged(one[key], value) if key in one else value for key, value in other.items()
        }
    if isinstance(one, list):
        return list(map(merged, one, other))
    return grid.merged(one, other) if isinstance(one, Tally) else one + other


def _widened(totals: dict[Any, Any], places: Ints, count: int) -> Any:
    def of_one(one: Any) -> Any:
        is_array = isinstance(one, np.ndarray)
        return widened(one, places, count) if is_array else one.widened(places, count)

    return _mapped(of_one, totals)


def _mapped(change: Any, totals: Any) -> Any:
    if isinstance(totals, dict):
        return {key: _mapped(change, value) for key, value in totals.items()}
    return [_mapped(change, one) for one in totals] if isinstance(totals, list) else change(totals)


def _leaves(totals: dict[Any, Any]) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, totals)
    return found
