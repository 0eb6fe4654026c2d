"""The columns that were read, with the place of every row and the ways to type a column."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from brierly.cells.labels import Labels, to_labels
from brierly.cells.numbers import to_numbers, typed_numbers
from brierly.cells.text import (
    ENCODING_REMEDY,
    UNDECODED,
    BadCell,
    Floats,
    Integers,
    Mask,
    by_distinct,
    is_blank,
    marker_values,
)
from brierly.cells.times import Times, to_times
from brierly.errors import InputError, quoted
from brierly.sources.expression import Expression
from brierly.sources.operands import evaluate
from brierly.sources.options import Reading
from brierly.sources.rows import Origins


@dataclass(frozen=True)
class Table:
    """Raw columns. `decimal` is as `to_numbers` takes it; `fractions` marks percent cells."""

    frame: pl.DataFrame
    origins: Origins
    reading: Reading
    decimal: str | None = None
    fractions: dict[str, Mask] = field(default_factory=dict)
    # Shared with the tables made from this one, and added to as columns are typed.
    remarks: list[str] = field(default_factory=list)

    @property
    def height(self) -> int:
        return self.frame.height

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on how the values typed so far were read."""
        return tuple(dict.fromkeys(self.remarks))

    def row_numbers(self, indices: Integers) -> Integers:
        """The rows' numbers as an editor or spreadsheet shows them."""
        return self.origins.numbers(indices)

    def place(self, index: int) -> str:
        return f"{self.origins.name(index)}, row {self.row_numbers(np.array([index]))[0]}"

    def cell(self, column: str, index: int) -> str:
        cell = self.frame[column].slice(int(index), 1)
        text = cell.cast(pl.String)[0] or ""
        return text.removesuffix(".0") if cell.dtype.is_float() else text

    def refuse(self, column: str, index: int, problem: str) -> InputError:
        """The error to raise about one cell."""
        value = quoted(self.cell(column, index))
        return InputError(f"{self.place(index)}, column {quoted(column)}: {value} {problem}")

    def filter(self, mask: Mask) -> "Table":
        if mask.all():
            return self
        return replace(
            self,
            frame=self.frame.filter(pl.Series(mask)),
            origins=self.origins.filter(mask.copy()),
            fractions={name: cells[mask] for name, cells in self.fractions.items()},
        )

    def blank(self, column: str) -> Mask:
        """Which cells are empty or hold a marker for a missing value."""
        cells, missing = self.frame[column], self.reading.missing
        if cells.dtype.is_numeric():
            values = typed_numbers(cells)
            return np.isnan(values) | np.isin(values, marker_values(missing))
        if cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
            return cells.is_null().to_numpy()
        blank, spread = by_distinct(cells.cast(pl.String), lambda text: is_blank(text, missing))
        return blank[spread]

    def numbers(self, column: str, percent: bool = False) -> Floats:
        """Doubles, NaN where missing. The array may share the source's memory: do not write."""
        cells, missing = self.frame[column], self.reading.missing
        with self._placing(column):
            values, notes = to_numbers(cells, missing, self.decimal, percent)
        self.remarks.extend(f"Column {quoted(column)} {note}." for note in notes)
        if percent and column in self.fractions:
            return np.where(self.fractions[column], self.numbers(column), values)
        return values

    def labels(self, column: str, markers: bool = True) -> Labels:
        """With `markers` off, "NA" and the like are labels; those of --missing never are."""
        with self._placing(column):
            return to_labels(self.frame[column], self.reading.missing, self.decimal, markers)

    def times(self, column: str) -> Times:
        reading = self.reading
        with self._placing(column):
            times = to_times(self.frame[column], reading.missing, self.decimal, reading.date_order)
        if times.order:
            side = "day" if times.order == "dmy" else "month"
            self.remarks.append(f"Column {quoted(column)} has dates with the {side} first.")
        return times

    def with_expression(self, sql: str, option: str) -> "Table":
        """This table with the expression's value in a column named `sql`."""
        if sql in self.frame.columns:
            return self
        value = evaluate(Expression.parse(sql, option, self.frame.columns), self)
        return replace(self, frame=self.frame.with_columns(value.alias(sql)))

    def kept_by(self, where: str) -> Mask:
        """The rows for which a condition is true; one that cannot be decided is not."""
        column = self.with_expression(where, "--where").frame[where]
        if column.dtype.to_python() is not bool:
            raise InputError(
                f'--where {quoted(where)} is not a condition. Write one such as "season >= 2020".',
                option="where",
            )
        return np.asarray(column.fill_null(False).to_numpy())

    @contextmanager
    def _placing(self, column: str) -> Iterator[None]:
        try:
            yield
        except BadCell as bad:
            text, problem = self.cell(column, bad.index), bad.problem
            if UNDECODED in text:
                problem = f"is not valid text. {ENCODING_REMEDY}"
            elif text.strip().casefold() == column.casefold():
                problem = "repeats the header. Remove that row."
            raise self.refuse(column, bad.index, problem) from bad
