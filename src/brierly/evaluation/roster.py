"""Which rows of different batches belong together. Memory grows with the clusters or periods."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from brierly.cells.labels import folded
from brierly.errors import InputError
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.keyed import Keyed
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases
from brierly.stats.segments import Segments, widened
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key

# Odd, and with no pattern in its bits: a multiple of it keeps one slot's keys from another's.
_APART = np.int64(0x1E3779B97F4A7C15)


def hashes(key: Key, exact: bool = False) -> Ints:
    """For each of the key's values, a number that is the same in every batch."""
    spelled = (pl.Series([*names, None], dtype=pl.String) for names in key.names)
    parts = [
        (names if exact else folded(names)).gather(part).alias(str(at))
        for at, (names, part) in enumerate(zip(spelled, key.parts, strict=True))
    ]
    return np.asarray(pl.DataFrame(parts).hash_rows().to_numpy().view(np.int64))


@dataclass(frozen=True)
class Roster:
    """Each slot's clusters or, without any, its periods. `latest` has each one's time and slot."""

    latest: Keyed
    clustered: bool
    row_counts: Floats

    @classmethod
    def of(cls, cases: Cases) -> "Roster":
        time = np.full(len(cases), np.nan) if cases.time is None else cases.time
        latest = Keyed.of(_keys(cases), np.column_stack([time, cases.segments.ids]), np.maximum)
        return cls(latest, cases.cluster is not None, Units.row_counts(cases))

    def __add__(self, other: "Roster") -> "Roster":
        return Roster(
            self.latest + other.latest, self.clustered, self.row_counts + other.row_counts
        )

    def widened(self, places: Ints, count: int) -> "Roster":
        latest = self.latest
        if (places != np.arange(len(places))).any():
            keys, values = latest.folded()
            before = values[:, 1].astype(np.int64)
            moved = np.column_stack([values[:, 0], places[before]])
            latest = Keyed.of(keys + (places[before] - before) * _APART, moved, np.maximum)
        return Roster(latest, self.clustered, widened(self.row_counts, places, count))

    def assigned(self) -> "Assigned":
        keys, values = self.latest.folded()
        slot = values[:, 1].astype(np.int64)
        own = keys - slot * _APART
        order = np.lexsort((own, slot))
        slots = Segments.of_sizes(np.bincount(slot, minlength=self.row_counts.shape[1]))
        cluster = np.arange(len(keys)) if self.clustered else None
        units, codes = Units.found(cluster, values[order, 0], slots)
        unit = np.empty(len(keys), np.intp)
        unit[order] = codes
        return Assigned(units.unless_rows(self.row_counts), keys, unit)


@dataclass(frozen=True, slots=True)
class Assigned:
    """The `unit` of each of a roster's rising `keys`."""

    units: Units
    keys: Ints
    unit: Ints

    def codes(self, cases: Cases) -> Ints:
        return self.unit[self.keys.searchsorted(_keys(cases))]


def _keys(cases: Cases) -> Ints:
    own = cases.cluster
    if own is None:
        assert cases.time is not None
        own = np.nan_to_num(cases.time + 0.0, nan=-np.inf).view(np.int64)
    return np.asarray(own + cases.segments.spread(np.arange(len(cases.segments))) * _APART)


def outcomes_by_id(rows: Forecasts) -> Keyed | None:
    """Each id's largest and smallest outcome, and its first and last row."""
    if rows.id is None or rows.total is not None:
        return None
    known = rows.take((rows.outcome >= 0) & ~rows.id.blank)
    assert known.id is not None
    numbers = known.row_numbers()
    outcome = known.outcome if known.observed is None else known.observed
    values = np.column_stack([outcome, -outcome, -numbers, numbers]).astype(float)
    ids = hashes(known.id, exact=True)[known.id.codes]
    return Keyed.of(ids, values, np.maximum) if len(known) else None


def refuse_conflicts_between_batches(outcomes: Keyed, source: str) -> None:
    values = outcomes.folded()[1]
    if (torn := values[:, 0] != -values[:, 1]).any():
        first, last = abs(values[torn.argmax(), 2:]).astype(int)
        raise InputError(
            f"{source}: the id in row {first} has conflicting outcomes, there and up to row "
            f"{last}. Correct them or, if these are different events, add another --id.",
            code="conflicting_outcome",
            option="id",
            rows=(first, last),
        )
