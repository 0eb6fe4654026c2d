"""Dependent rows in batches. Memory grows with the clusters or periods, never with the rows.

A first pass lists the clusters. The statistics are then run once to note what they would ask of
each unit, a second pass adds that up, and they are run again with the answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from brierly.errors import InputError
from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.inference.units import Influence, RowUnits, renumbered, unit_codes
from brierly.stats.sample import Sample
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key


def with_lasting_clusters(rows: Forecasts) -> Forecasts:
    """Cluster codes that mean the same in every batch."""
    if rows.cluster is None:
        return rows
    return replace(rows, cluster=replace(rows.cluster, codes=_hashes(rows.cluster)))


def _hashes(key: Key) -> Ints:
    parts = [
        pl.Series([*names, None], dtype=pl.String).str.to_lowercase().gather(part).alias(str(at))
        for at, (names, part) in enumerate(zip(key.names, key.parts, strict=True))
    ]
    return np.asarray(pl.DataFrame(parts).hash_rows().to_numpy().view(np.int64)[key.codes])


@dataclass(frozen=True, slots=True)
class Largest:
    """For each distinct key, the largest of some values. Pieces are folded in as they pile up."""

    pieces: tuple[tuple[Ints, Floats], ...]

    @classmethod
    def of(cls, keys: Ints, values: Floats) -> "Largest":
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        return cls(((keys[starts], np.maximum.reduceat(values[order], starts)),))

    def __add__(self, other: "Largest") -> "Largest":
        both = Largest(self.pieces + other.pieces)
        sizes = [len(keys) for keys, _ in both.pieces]
        return both if sum(sizes) < 2 * sizes[0] else Largest((both.folded(),))

    def folded(self) -> tuple[Ints, Floats]:
        return Largest.of(*map(np.concatenate, zip(*self.pieces, strict=True))).pieces[0]


def outcomes_by_id(rows: Forecasts) -> Largest | None:
    """Each id's largest and smallest outcome, and its first and last row."""
    if rows.id is None or rows.total is not None:
        return None
    known = rows.take((rows.outcome >= 0) & ~rows.id.blank)
    assert known.id is not None
    numbers = known.row_numbers()
    outcome = known.outcome if known.observed is None else known.observed
    values = np.column_stack([outcome, -outcome, -numbers, numbers]).astype(float)
    return Largest.of(_hashes(known.id), values) if len(known) else None


def refuse_conflicts_between_batches(outcomes: Largest, source: str) -> None:
    values = outcomes.folded()[1]
    if (torn := values[:, 0] != -values[:, 1]).any():
        first, last = abs(values[torn.argmax(), 2:]).astype(int)
        raise InputError(
            f"{source}: the id in row {first} has conflicting outcomes, there and up to row "
            f"{last}. Correct them or, if these are different events, add another --id."
        )


@dataclass(frozen=True, slots=True)
class Roster:
    """The clusters or, without any, the periods, each with its latest time."""

    latest: Largest
    clustered: bool
    rows: int
    counted: bool

    @classmethod
    def of(cls, sample: Sample) -> "Roster":
        time = np.full(len(sample), np.nan) if sample.time is None else sample.time
        counted = sample.count is not None and bool((sample.count > 1).any())
        return cls(
            Largest.of(_keys(sample), time), sample.cluster is not None, len(sample), counted
        )

    def __add__(self, other: "Roster") -> "Roster":
        rows, counted = self.rows + other.rows, self.counted or other.counted
        return Roster(self.latest + other.latest, self.clustered, rows, counted)

    def units(self) -> "Deferred | None":
        keys, latest = self.latest.folded()
        clusters = np.arange(len(keys)) if self.clustered else None
        found = unit_codes(clusters, None if np.isnan(latest).any() else latest)
        if found is None or (found[1] == self.rows and not self.counted):
            return None
        return Deferred(keys, *found)


def _keys(sample: Sample) -> Ints:
    if sample.cluster is not None:
        return sample.cluster
    return (
        np.zeros(len(sample), np.int64)
        if sample.time is None
        else (sample.time + 0.0).view(np.int64)
    )


@dataclass(slots=True)
class Deferred:
    """Units that note each question at first, and after `replay` answer them in the same order."""

    keys: Ints
    codes: Ints
    count: int
    name: str
    rows: int = 0
    questions: list[tuple[Any, ...]] = field(default_factory=list)
    replies: Iterator[Any] | None = None

    def totals(self, value: Influence) -> Floats:
        if self.replies is not None:
            return np.asarray(next(self.replies).toarray()[:, 0], np.float64)
        self.questions.append((value, _one_cell, 1, None))
        return np.zeros(self.count)

    def table(
        self, value: Influence, cell: Influence, cells: int, heaps: int | None = None
    ) -> sparse.csr_array:
        if self.replies is not None:
            return sparse.csr_array(next(self.replies))
        self.questions.append((value, cell, cells, heaps))
        return sparse.csr_array((min(heaps or self.count, self.count), cells))

    def answers(self, sample: Sample) -> "Answers":
        """One batch's part of every answer."""
        codes = self.codes[np.searchsorted(self.keys, _keys(sample))]
        local, present = renumbered(codes)
        whole = np.empty(present, np.intp)
        whole[local] = codes
        units, found = RowUnits(sample, local, present, self.name), []
        for value, cell, cells, heaps in self.questions:
            part, rows = (
                units.table(value, cell, cells).tocoo(),
                min(heaps or self.count, self.count),
            )
            places = (whole[part.row] % rows, part.col)
            found.append(sparse.coo_array((part.data, places), shape=(rows, cells)))
        return Answers((found,))

    def twin(self) -> "Deferred":
        """The same units, for another list of questions."""
        return Deferred(self.keys, self.codes, self.count, self.name)

    def replay(self, answers: "Answers") -> None:
        self.replies = iter(answers.folded())


def _one_cell(sample: Sample) -> Array:
    return np.zeros(len(sample), np.intp)


@dataclass(frozen=True, slots=True)
class Answers:
    """Batches' answers, summed whenever the pile has doubled."""

    pile: tuple[list[Any], ...]

    def __add__(self, other: "Answers") -> "Answers":
        both = Answers(self.pile + other.pile)
        sizes = [sum(table.nnz for table in tables) for tables in both.pile]
        return both if sum(sizes) < 2 * sizes[0] else Answers((both.folded(),))

    def folded(self) -> list[Any]:
        return [_summed(tables) for tables in zip(*self.pile, strict=True)]


def _summed(tables: tuple[Any, ...]) -> Any:
    data, row, column = (
        np.concatenate([getattr(t, part) for t in tables]) for part in ("data", "row", "col")
    )
    return sparse.csr_array((data, (row, column)), shape=tables[0].shape).tocoo()
