"""The rows of a long table, gathered into one row for each forecast."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from brierly.cells.labels import YES_NO, keys_of
from brierly.cells.text import Integers, Mask
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.sources.join import first_unlike
from brierly.sources.keys import numbered
from brierly.sources.names import wide_name
from brierly.sources.shaped import Borrowed, Read, ShapedTable, origins_at
from brierly.sources.table import Table

# Programs write the level 0.15 as 0.15000000000000002.
LEVEL_DIGITS = 9


def rows_by_slot(
    forecast: Integers,
    slot: Integers,
    shape: tuple[int, int],
    twice: Callable[[int, int], InputError],
) -> Integers:
    """For each slot and forecast, the row that fills it, or -1. Rows with slot -1 fill none."""
    rows = np.full((shape[0] + 1, shape[1]), -1, np.int32)
    every = np.arange(len(slot), dtype=np.int32)
    rows[slot, forecast] = every
    if np.count_nonzero(rows[:-1] >= 0) < np.count_nonzero(slot >= 0):
        first = int(((rows[slot, forecast] != every) & (slot >= 0)).argmax())
        raise twice(first, int(rows[slot[first], forecast[first]]))
    return rows[:-1]


def positions(
    forecast: Integers, label: Integers, twice: Callable[[int, int], InputError]
) -> Integers:
    """Each row's place in its forecast, in the order of the labels' codes; -1 with the code -1."""
    rows = np.flatnonzero(label >= 0)
    pair = forecast[rows].astype(np.int64) * (int(label.max(initial=0)) + 1) + label[rows]
    order = np.argsort(pair, kind="stable")
    rows, again = rows[order], np.flatnonzero(np.diff(pair[order]) == 0)
    if len(again):
        raise twice(int(rows[again[0]]), int(rows[again[0] + 1]))
    sizes = np.bincount(forecast[rows])
    slot = np.full(len(label), -1, np.int32)
    slot[rows] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return slot


def scattered(
    wide: Table, columns: tuple[str, ...], prob: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Back in the rows of a long table, with no share for options that were not on offer."""
    cells = [ShapedTable.of(wide).borrowed[column] for column in columns]
    rows = np.column_stack([one.rows for one in cells])
    found = np.full(cells[0].table.height + 1, np.nan)
    found[rows] = prob / np.where(rows >= 0, prob, 0 * prob).sum(axis=1, keepdims=True)
    return [cells[0].column], found[:-1, None]


def level_name(level: float) -> str:
    return f"{level:.{LEVEL_DIGITS}f}".rstrip("0").rstrip(".")


@frozen
class LongRows:
    """How to tell the forecasts of a long table apart, and the rows of each.

    `what` is option, level or member. `named` are the keys without which a row is left out.
    In the keys that are `exact`, letter case tells forecasts apart.
    """

    column: str
    what: str
    keys: tuple[str, ...]
    named: tuple[tuple[str, ...], ...]
    where: str | None
    where_columns: tuple[str, ...]
    exact: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.keys, *self.where_columns)

    def kept(self, table: Table) -> Mask:
        return table.kept_by(self.where) if self.where else np.ones(table.height, bool)

    def codes(self, table: Table) -> tuple[list[Integers], Mask]:
        """The codes of each key, and which rows say whose forecast of what they belong to."""
        codes = {key: table.labels(key, False, key in self.exact).codes for key in self.keys}
        is_named = [np.any([codes[key] >= 0 for key in keys], axis=0) for keys in self.named]
        return list(codes.values()), np.all(is_named, axis=0)

    def labels(self, table: Table, live: Mask) -> tuple[Integers, list[str]]:
        """The code of each row's label, -1 in a row that is not `live`, and the labels."""
        rows = table.filter(live)
        if self.what == "level":
            levels = rows.numbers(self.column).round(LEVEL_DIGITS)
            wrong = ~((levels > 0) & (levels < 1))
            problem = "is not a level between 0 and 1. Correct it, or leave it out with --where."
            distinct, found = np.unique(levels, return_inverse=True)
            names = [] if wrong.any() else list(map(level_name, distinct))
        else:
            labels = rows.names(self.column, markers=False)
            found, names, wrong = labels.codes, list(labels.names), labels.codes < 0
            problem = f"names no {self.what}. Fill it in, or leave the row out with --where."
        if wrong.any():
            raise rows.refuse(self.column, int(wrong.argmax()), problem)
        codes = np.full(table.height, -1, np.int32)
        codes[live] = found
        return codes, names


@frozen
class Pivot:
    """Each column in `values` becomes one for each slot, as does `even`, the even odds.

    A row's slot is its label or, with `by_position`, its place in its forecast. `absent` is the
    value of an option that a forecast does not offer. With `marks`, `outcome` says in each row
    whether that option happened. The columns in `varying` may differ within a forecast.
    """

    rows: LongRows
    values: tuple[str, ...]
    slots: tuple[str, ...]
    by_position: bool
    options: frozenset[str]
    absent: float
    even: str
    outcome: str | None
    outcome_columns: tuple[str, ...]
    marks: bool
    varying: frozenset[str]

    def __call__(self, read: Read, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        wide = {
            wide_name(column, label): (column, slot)
            for column in (*self.values, self.even)
            for slot, label in enumerate(self.slots)
        }
        columns = list(columns)
        plain = [name for name in columns if name not in wide]
        measured = {*numeric}.intersection(plain).difference(self.rows.columns)
        table = read([*plain, *self.rows.columns, *self.values], {*measured, *self.values})
        kept = self.rows.kept(table)
        codes, is_named = self.rows.codes(table)
        forecast, first = numbered([*codes, kept.view(np.int8)])
        label, labels = self.rows.labels(table, kept & is_named)
        rows = self._rows(table, forecast, len(first), label, labels)
        live = np.flatnonzero(label >= 0)
        for column in plain:
            if column not in self.varying:
                self._refuse_varying(table, column, live, first[forecast[live]])

        is_first = np.zeros(table.height, bool)
        is_first[first] = True
        found = ShapedTable.of(table).filter(is_first).with_case(self.rows.exact)
        found = replace(found, origins=origins_at(table.origins, first), kept=kept[first])
        asked = {name: wide[name] for name in columns if name in wide}
        found = self._with_values(found, table, rows, asked)
        if self.outcome and {*self.outcome_columns} <= {*plain}:
            found = self._with_outcome(found, table, rows, label, keys_of(labels))
        return found

    def _rows(
        self, table: Table, forecast: Integers, count: int, label: Integers, labels: list[str]
    ) -> Integers:
        def twice(one: int, other: int) -> InputError:
            key, twin = self._key(table, other), self._key(table, one)
            written = "" if twin == key else f", where it is written {twin}"
            return InputError(
                f"{table.place(other)}: the forecast of {key} has the "
                f"{self.rows.what} {quoted(labels[label[one]])} twice, first in "
                f"{table.place(one)}{written}. Remove one or, if these are different forecasts, "
                "tell them apart with --forecaster, --issued or another --id.",
                code="repeated_label",
                option="id",
                column=self.rows.column,
                rows=table.row_numbers(np.array([one, other])),
            )

        if self.by_position:
            slot = positions(forecast, label, twice)
        else:
            known = {key: at for at, key in enumerate(keys_of(self.slots))}
            beyond = len(self.slots)
            slot = np.array([*(known.get(key, beyond) for key in keys_of(labels)), -1])[label]
        if slot.max(initial=0) >= len(self.slots):
            raise InputError(
                f"{table.origins.name(0)} changed while it was read. Run it again.",
                code="source_changed",
            )
        return rows_by_slot(forecast, slot, (len(self.slots), count), twice)

    def _key(self, table: Table, row: int) -> str:
        return quoted(" / ".join(table.cell(key, row) for key in self.rows.keys))

    def _refuse_varying(self, table: Table, column: str, rows: Integers, firsts: Integers) -> None:
        if (row := first_unlike(table, column, rows, firsts)) is not None:
            first = int(firsts[np.searchsorted(rows, row)])
            remedy = "Give all its rows one value"
            if column in self.outcome_columns and self.outcome:
                remedy = "Write in each row the option that happened, or 1 or 0 for the row's own,"
            problem = (
                f"differs from {quoted(table.cell(column, first))} in another row of the forecast "
                f"of {self._key(table, row)}. {remedy} or, if these are different forecasts, add "
                "the column that tells them apart with another --id."
            )
            raise table.refuse(column, row, problem, "varies_in_forecast", "id")

    def _with_values(
        self, found: ShapedTable, table: Table, rows: Integers, asked: dict[str, tuple[str, int]]
    ) -> ShapedTable:
        offered = rows >= 0
        sizes, is_option = offered.sum(axis=0), self.rows.what == "option"
        cells = {name: one for name, one in asked.items() if one[0] != self.even}
        taken = dict.fromkeys(self.values, rows)
        for column in () if is_option else self.values:
            # A value left empty is a gap in the forecast, and not one level or member fewer.
            if (blank := table.blank(column)).any():
                taken[column] = np.where((blank[rows] & offered).any(axis=0), -1, rows)
        found = found.borrowing(
            {
                name: Borrowed(table, column, taken[column][at])
                for name, (column, at) in cells.items()
            }
        )
        filled = [
            pl.Series(name, offered[at] / np.maximum(sizes, 1)).set(pl.Series(sizes == 0), None)
            for name, (column, at) in asked.items()
            if column == self.even
        ]
        computed = (*found.computed, *(one.name for one in filled))
        # Even odds are fractions, whatever the scale of the forecasts.
        fractions = found.fractions | {one.name: np.ones(len(one), bool) for one in filled}
        for name, (_, at) in cells.items() if is_option else ():
            own = found.frame[name]
            own = own if own.dtype in (pl.String, pl.Float32) else own.cast(pl.Float64)
            absent = str(self.absent) if own.dtype == pl.String else self.absent
            filled.append(own.set(pl.Series(~offered[at] & (sizes > 0)), absent))
        frame = found.frame.with_columns(filled)
        return replace(found, frame=frame, computed=computed, fractions=fractions)

    def _with_outcome(
        self, found: ShapedTable, table: Table, rows: Integers, label: Integers, keys: list[str]
    ) -> ShapedTable:
        """With the outcome as the name of a slot. One that is no option at all is left as it is."""
        assert self.outcome is not None
        table = table.with_expression(self.outcome, "--outcome")
        said = table.labels(self.outcome, markers=not self.options & {"none", "na", "null"})
        words, offered = keys_of(said.names), rows >= 0
        if self.marks:
            mark = np.array([*(YES_NO.get(word, 2) for word in words), -1])[said.codes][rows]
            won = (mark == 1) & offered
            settled = (np.isin(mark, (0, 1)) | ~offered).all(axis=0) & offered.any(axis=0)
            wrong = (won.sum(axis=0) > 1) | (settled & ~won.any(axis=0))
        else:
            code = {key: at for at, key in enumerate(keys)}
            named = np.array([*(code.get(word, -2) for word in words), -2])[said.codes]
            won = (named == label)[rows] & offered
            is_option = np.array([*(word in self.options for word in words), False])[said.codes]
            wrong = (is_option[rows] & offered).any(axis=0) & ~won.any(axis=0)
        if wrong.any():
            own = rows[:, wrong.argmax()]
            raise self._not_on_offer(table, own[own >= 0])
        if not (self.marks or self.by_position):
            return found
        if self.marks:
            # With no winner, a word such as "void" stands; a 0 beside a gap says nothing yet.
            other = np.where((mark == 2) & offered, rows, -1).max(axis=0)
        else:
            other = rows.max(axis=0)
        as_said = Borrowed(table, self.outcome, other)
        names = pl.Series(self.slots).gather(won.argmax(axis=0))
        cells = names.zip_with(pl.Series(won.any(axis=0)), as_said.cells().cast(pl.String))
        return replace(
            found,
            frame=found.frame.with_columns(cells.alias(self.outcome)),
            borrowed=found.borrowed | {self.outcome: as_said},
            computed=(*found.computed, self.outcome),
        )

    def _not_on_offer(self, table: Table, rows: Integers) -> InputError:
        assert self.outcome is not None
        row, key = int(rows.min()), self._key(table, int(rows.min()))
        offer = listed(quoted(table.cell(self.rows.column, at)) for at in rows)
        problem = (
            f"was not on offer in the forecast of {key} ({table.place(row)}), which has {offer}. "
            "Correct it or, if it was given no chance, add its row with a probability of 0."
        )
        if self.marks:
            problem = (
                f"is a mark in the forecast of {key}, where not exactly one of {offer} is marked "
                "as what happened. Mark one, or leave all empty if it is not known."
            )
        return table.refuse(self.outcome, row, problem, "not_on_offer")
