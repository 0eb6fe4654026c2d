"""The columns that were read, with the place of every row and the ways to type a column."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from brierly.cells.far_off import refuse_far_off
from brierly.cells.format import Format
from brierly.cells.labels import CASED, LETTERED, YES_NO, Labels, folded, to_labels
from brierly.cells.numbers import to_numbers, typed_numbers
from brierly.cells.text import (
    ENCODING_REMEDY,
    UNCALCULATED,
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
from brierly.frozen import frozen
from brierly.sources.expression import Expression
from brierly.sources.matches import Matches
from brierly.sources.operands import evaluate
from brierly.sources.options import Reading
from brierly.sources.rows import Origins
from brierly.sources.survey import Survey


@frozen
class Table:
    """Raw columns. `decimal` is as in `Format`; `fractions` marks percent cells. `computed`
    names the columns that the source does not have."""

    frame: pl.DataFrame
    origins: Origins
    reading: Reading
    survey: Survey
    decimal: str | None = None
    fractions: dict[str, Mask] = field(default_factory=dict)
    # Shared with the tables made from this one, and added to as columns are typed.
    remarks: list[str] = field(default_factory=list)
    is_whole: bool = False
    computed: tuple[str, ...] = ()
    # The account of a join, if the outcomes came from another source.
    matches: Matches | None = None
    # Columns of text that are held as integers.
    compacted: frozenset[str] = frozenset()
    # Columns of ids in which letter case counts.
    cased: tuple[str, ...] = ()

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

    def refuse(
        self,
        column: str,
        index: int,
        problem: str,
        code: str = "bad_cell",
        option: str | None = None,
    ) -> InputError:
        """The error to raise about one cell."""
        value = quoted(self.cell(column, index))
        return InputError(
            f"{self.place(index)}, column {quoted(column)}: {value} {problem}",
            code=code,
            option=option,
            column=column,
            rows=self.row_numbers(np.array([index])),
        )

    def filter(self, mask: Mask) -> "Table":
        if mask.all():
            return self
        return replace(
            self,
            frame=self.frame.filter(pl.Series(mask)),
            origins=self.origins.filter(mask.copy()),
            fractions={name: cells[mask] for name, cells in self.fractions.items()},
            is_whole=False,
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
        with self._placing(column):
            values, notes = to_numbers(self.frame[column], self.format(column), percent)
        self.remarks.extend(f"Column {quoted(column)} {note}." for note in notes)
        if percent and column in self.fractions:
            return np.where(self.fractions[column], self.numbers(column), values)
        return values

    def measured(self, column: str) -> Floats:
        """Numbers on no fixed scale, among which a marker such as -999 could pass for a value."""
        return self.unmarked(column, self.numbers(column))

    def unmarked(self, column: str, values: Floats) -> Floats:
        """The column's values, unless such a marker is among them."""
        if column not in self.computed:
            with self._placing(column):
                refuse_far_off(values, column, self.format(column), self.reading.real)
        return values

    def labels(self, column: str, markers: bool = True, exact: bool = False) -> Labels:
        """With `markers` off, "NA" and the like are labels; those of --missing never are.
        With `exact`, letter case tells labels apart."""
        exact = exact or column in self.cased
        with self._placing(column):
            return to_labels(self.frame[column], self.reading.missing, self.decimal, markers, exact)

    def with_case(self, columns: tuple[str, ...]) -> Self:
        """In which letter case tells the ids in these columns apart."""
        if columns:
            self.remarks.append(CASED)
        return replace(self, cased=(*self.cased, *columns))

    def names(self, column: str, markers: bool = True) -> Labels:
        """Labels that will be shown, and so are spelled alike in every part of the source."""
        labels, kind = self.labels(column, markers), self.frame.schema[column]
        is_text = not (kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean)
        is_as_written = column in (*self.computed, *self.cased)
        if not is_text or is_as_written or (self.is_whole and not labels.merges_cases):
            return labels
        own = labels.text
        keys = folded(own)
        known = self.survey.spellings(column, keys.filter(own.str.contains(LETTERED)).to_list())
        names = [known.get(key) or name for key, name in zip(keys, own, strict=True)]
        text = pl.Series(names, dtype=pl.String)
        return Labels(labels.codes, text, labels.merges_cases or not text.equals(own))

    def format(self, column: str) -> Format:
        survey, reading = self.survey, self.reading
        if column in self.computed:
            survey = Survey(lambda _: [self.frame[[column]]], reading.missing)
        shown = partial(survey.shown, column)
        return Format(shown, reading.missing, self.decimal, reading.date_order)

    def times(self, column: str) -> Times:
        with self._placing(column):
            times = to_times(self.frame[column], self.format(column))
        if times.counted:
            self.remarks.append(f"Column {quoted(column)} has times in {times.counted} since 1970.")
        if times.order:
            side = "day" if times.order == "dmy" else "month"
            self.remarks.append(f"Column {quoted(column)} has dates with the {side} first.")
        return times

    def with_expression(self, sql: str, option: str) -> "Table":
        """This table with the expression's value in a column named `sql`."""
        if sql in self.frame.columns:
            return self
        value = evaluate(Expression.parse(sql, option, self.frame.columns), self)
        frame = self.frame.with_columns(value.alias(sql))
        return replace(self, frame=frame, computed=(*self.computed, sql))

    def kept_by(self, where: str) -> Mask:
        """The rows for which a condition is true; one that cannot be decided is not."""
        table = self.with_expression(where, "--where")
        if (column := table.frame[where]).dtype == pl.Boolean:
            return np.asarray(column.fill_null(False).to_numpy())
        labels = table.labels(where)
        truths = [YES_NO.get(name.lower()) for name in labels.names]
        if None in truths:
            raise InputError(
                f'--where {quoted(where)} is not a condition. Write one such as "season >= 2020".',
                code="bad_option",
                option="where",
            )
        return np.array([*truths, 0], bool)[labels.codes]

    @contextmanager
    def _placing(self, column: str) -> Iterator[None]:
        try:
            yield
        except BadCell as bad:
            text, problem, option = self.cell(column, bad.index), bad.problem, bad.option
            if UNDECODED in text:
                problem, option = f"is not valid text. {ENCODING_REMEDY}", "encoding"
            elif text == UNCALCULATED:
                problem = "has no value yet. Open the workbook, recalculate it, and save it again."
                option = None
            elif text.strip().casefold() == column.casefold():
                problem = "repeats the header. Remove that row."
            raise self.refuse(column, bad.index, problem, bad.code, option) from None
