"""Which rows of different batches belong together. Memory grows with the clusters or periods."""

import numpy as np
import polars as pl

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.keyed import Keyed
from brierly.stats.inference.partition import Arrangement, Listed, listing, row_counts
from brierly.stats.sample import Cases
from brierly.stats.segments import Segments, widened
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key

# Odd, and with no pattern in its bits: a multiple of it keeps one slot's keys from another's.
_APART = np.int64(0x1E3779B97F4A7C15)


def hashes(key: Key, exact: bool = False) -> Ints:
    """For each of the key's values, a number that is the same in every batch."""
    texts = key.texts if exact else key.comparable
    parts = {str(at): text.gather(key.parts[at]) for at, text in enumerate(texts)}
    return np.asarray(pl.DataFrame(parts).hash_rows().to_numpy().view(np.int64))


@frozen(slots=True)
class Register:
    """Each slot's clusters, or its periods. `ends` has the last time of each, its first negated,
    and its slot."""

    ends: Keyed
    mass: Keyed

    @classmethod
    def of(cls, cases: Cases, name: str) -> "Register":
        listed, keys, _ = _listed(cases, name)
        order, ends = np.argsort(keys), [listed.last, -listed.first, listed.groups.ids]
        return cls(
            Keyed(((keys[order], np.column_stack(ends)[order]),), np.maximum),
            Keyed(((keys[order], listed.mass[order]),)),
        )

    def __add__(self, other: "Register") -> "Register":
        return Register(self.ends + other.ends, self.mass + other.mass)

    def moved(self, places: Ints) -> "Register":
        keys, ends = self.ends.folded()
        before = ends[:, 2].astype(np.int64)
        keys = keys + (places[before] - before) * _APART
        ends = np.column_stack([ends[:, :2], places[before]])
        return Register(Keyed.of(keys, ends, np.maximum), Keyed.of(keys, self.mass.folded()[1]))

    def listed(self, slots: int, by_time: bool) -> tuple[Listed, "Places"]:
        keys, ends = self.ends.folded()
        slot = ends[:, 2].astype(np.int64)
        order = np.lexsort((ends[:, 0] if by_time else keys - slot * _APART, slot))
        place = np.empty(len(keys), np.intp)
        place[order] = np.arange(len(keys))
        groups = Segments.of_sizes(np.bincount(slot, minlength=slots))
        mass = self.mass.folded()[1][order]
        return Listed(groups, mass, -ends[order, 1], ends[order, 0]), Places(keys, place)


@frozen(slots=True)
class Places:
    """The `place` in its list of each of a register's rising `keys`."""

    keys: Ints
    place: Ints

    def of(self, cases: Cases, name: str) -> Ints:
        _, keys, item = _listed(cases, name)
        return self.place[self.keys.searchsorted(keys)].take(item)


@frozen
class Roster:
    """The `registers` of the clusters and of the periods, whichever the rows have."""

    registers: dict[str, Register]
    row_counts: Floats

    @classmethod
    def of(cls, cases: Cases) -> "Roster":
        names = [name for name in ("cluster", "time") if getattr(cases, name) is not None]
        return cls({name: Register.of(cases, name) for name in names}, row_counts(cases))

    def __add__(self, other: "Roster") -> "Roster":
        both = {name: one + other.registers[name] for name, one in self.registers.items()}
        return Roster(both, self.row_counts + other.row_counts)

    def widened(self, places: Ints, count: int) -> "Roster":
        registers = self.registers
        if (places != np.arange(len(places))).any():
            registers = {name: one.moved(places) for name, one in registers.items()}
        return Roster(registers, widened(self.row_counts, places, count))

    def assigned(self) -> "Assigned":
        lists, places = {}, {}
        for name, one in self.registers.items():
            lists[name], places[name] = one.listed(self.row_counts.shape[1], name == "time")
        found = Arrangement.of(lists.get("cluster"), lambda: lists["time"], self.row_counts)
        return Assigned(found, places)


@frozen(slots=True)
class Assigned:
    """Tells each batch the units of its rows."""

    arrangement: Arrangement
    places: dict[str, Places]

    def placed(self, cases: Cases) -> Cases:
        def place(name: str) -> Ints:
            return self.places[name].of(cases, name)

        return self.arrangement.placed(cases, place(next(iter(self.places))), lambda: place("time"))


def _listed(cases: Cases, name: str) -> tuple[Listed, Ints, Ints]:
    """The batch's clusters or periods, a lasting key for each, and each row's place among them."""
    own, groups = getattr(cases, name), cases.segments
    listed, item = listing(None if name == "time" else own, cases.time, cases.mass, groups)
    keys = np.empty(listed.groups.length, own.dtype)
    keys[item] = own
    if name == "time":
        time = np.where(np.isnan(listed.last), np.nan, keys)
        listed, keys = Listed(listed.groups, listed.mass, time, time), np.nan_to_num(keys) + 0.0
        keys = keys.view(np.int64)
    return listed, keys + listed.groups.ids * _APART, item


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
