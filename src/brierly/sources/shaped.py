"""A source whose rows are joined, pivoted or otherwise reshaped as they are read."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import field, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from brierly.cells.format import Format
from brierly.cells.labels import Labels
from brierly.cells.text import Integers, Mask
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.sources.rows import Origins, Run
from brierly.sources.source import Part, Source, joint_digest
from brierly.sources.survey import Survey
from brierly.sources.table import Table


@frozen
class Borrowed:
    """A column whose cells stand in `rows` of another table; -1 where they stand nowhere."""

    table: Table
    column: str
    rows: Integers

    def cells(self) -> pl.Series:
        cells = self.table.frame[self.column]
        cells = cells.extend_constant(None, 1) if self.rows.min(initial=0) < 0 else cells
        return cells.rechunk().gather(self.rows)


@frozen
class ShapedTable(Table):
    """Borrowed cells are read in the format of their own table, and refused at their own place.

    `kept` is the verdict of --where, if that was reached before the rows were reshaped.
    """

    borrowed: dict[str, Borrowed] = field(default_factory=dict)
    kept: Mask | None = None

    @classmethod
    def of(cls, table: Table) -> "ShapedTable":
        return table if isinstance(table, cls) else cls(**vars(table))

    def borrowing(self, columns: dict[str, Borrowed]) -> "ShapedTable":
        cells = [one.cells().alias(name) for name, one in columns.items()]
        fractions = {
            name: np.append(one.table.fractions[one.column], False)[one.rows]
            for name, one in columns.items()
            if one.column in one.table.fractions
        }
        return replace(
            self,
            frame=self.frame.with_columns(cells),
            fractions=self.fractions | fractions,
            borrowed=self.borrowed | columns,
        )

    def format(self, column: str) -> Format:
        if (one := self.borrowed.get(column)) and column not in self.computed:
            return one.table.format(one.column)
        return super().format(column)

    def names(self, column: str, markers: bool = True) -> Labels:
        if not (one := self.borrowed.get(column)) or column in self.computed:
            return super().names(column, markers)
        used = np.zeros(one.table.height + 1, bool)
        used[one.rows] = True
        labels = one.table.filter(used[:-1]).names(one.column, markers)
        codes = np.full(len(used), -1, labels.codes.dtype)
        codes[:-1][used[:-1]] = labels.codes
        return replace(labels, codes=codes[one.rows])

    def refuse(self, column: str, index: int, *problem: Any, **facts: Any) -> InputError:
        if (one := self.borrowed.get(column)) and one.rows[index] >= 0:
            return one.table.refuse(one.column, int(one.rows[index]), *problem, **facts)
        return super().refuse(column, index, *problem, **facts)

    def filter(self, mask: Mask) -> "ShapedTable":
        if mask.all():
            return self
        return replace(
            self.of(super().filter(mask)),
            borrowed={
                name: replace(one, rows=one.rows[mask]) for name, one in self.borrowed.items()
            },
            kept=None if self.kept is None else self.kept[mask],
        )

    def kept_by(self, where: str) -> Mask:
        return super().kept_by(where) if self.kept is None else self.kept


def origins_at(origins: Origins, rows: Integers) -> Origins:
    """The origins of some rows, in rising order, as if no others had been read."""
    positions, numbers = origins.unfiltered(rows), origins.numbers(rows)
    ends = np.searchsorted(positions, np.cumsum([run.count for run in origins.runs])).tolist()
    runs = [
        Run(run.name, 0, end - start, numbers[start:end])
        for run, start, end in zip(origins.runs, [0, *ends], ends, strict=False)
        if end > start
    ]
    return Origins(tuple(runs) or (Run(origins.runs[0].name, 0, 0),))


class Read(Protocol):
    def __call__(self, columns: Iterable[str], numeric: Iterable[str] = (), /) -> Table: ...


class Step(Protocol):
    """Gives a table of these columns, from whichever columns it needs to `read`."""

    def __call__(
        self, read: Read, columns: Iterable[str], numeric: Iterable[str] = ()
    ) -> Table: ...


def _through(steps: tuple[Step, ...], read: Read) -> Read:
    return reduce(lambda before, step: partial(step, before), steps, read)


@frozen
class ShapedPart(Part):
    steps: tuple[Step, ...] = ()

    def read(self, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        return _through(self.steps, super().read)(columns, numeric)


@frozen
class ShapedSource(Source):
    """The rows of `root` after each step. `beside` holds the other sources that they draw on."""

    root: Source
    steps: tuple[Step, ...] = ()
    beside: tuple[Source, ...] = ()
    said: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Source) -> "ShapedSource":
        if isinstance(source, cls):
            return source
        return cls(source.layout, source.stores, source.files, source)

    def then(self, step: Step, columns: Iterable[str], *notes: str) -> "ShapedSource":
        """With one more step, which adds these columns."""
        layout = replace(self.layout, columns=tuple(dict.fromkeys([*self.columns, *columns])))
        return replace(self, layout=layout, steps=(*self.steps, step), said=(*self.said, *notes))

    @property
    def columns_are_the_users(self) -> bool:  # type: ignore[override]
        return self.root.columns_are_the_users

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(path for source in (self.root, *self.beside) for path in source.paths)

    @property
    def arguments(self) -> tuple[Path | str, ...]:
        return self.root.arguments

    @property
    def is_on_disk(self) -> bool:
        return self.root.is_on_disk

    @cached_property
    def notes(self) -> tuple[str, ...]:
        others = (f"In {one.name}: {note}" for one in self.beside for note in one.notes)
        return (*self.root.notes, *others, *self.said)

    @cached_property
    def survey(self) -> Survey:
        return self.root.survey

    def read(
        self,
        columns: Iterable[str],
        numeric: Iterable[str] = (),
        carried: Collection[str] = (),
        labels: Collection[str] = (),
    ) -> Table:
        return _through(self.steps, partial(self.root.read, carried=carried))(columns, numeric)

    def parts(self, rows_per_part: int) -> Iterator[Part]:
        for part in self.root.parts(rows_per_part):
            yield ShapedPart(part.layout, part.pieces, part.survey, self.steps)

    def estimated_rows(self) -> int:
        return self.root.estimated_rows()

    def digest(self, of_files: list[str] | None = None) -> str:
        return joint_digest([self.root.digest(of_files), *(one.digest() for one in self.beside)])
