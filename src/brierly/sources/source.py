"""An opened source: its columns, and its rows as a whole or in parts."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property
from operator import is_
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np
import polars as pl

from brierly.cells.labels import as_integers
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.sources import names
from brierly.sources.blocks import NotPlainNumbers
from brierly.sources.expression import Expression
from brierly.sources.files import File
from brierly.sources.frames import Frame, stacked, with_single_values
from brierly.sources.grid import Grid
from brierly.sources.options import Reading
from brierly.sources.rows import Chunk, Origins
from brierly.sources.survey import Survey
from brierly.sources.table import Table

_SURVEY_ROWS = 2**15


class Piece(Protocol):
    """A stretch of one file or frame."""

    @property
    def rows(self) -> int: ...

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk: ...


class Store(Protocol):
    """One file or frame. `columns` has a name for each position, "" where there is no column."""

    name: str
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    decimal: str | None

    def estimated_rows(self) -> int: ...

    def pieces(self, rows: int | None) -> Iterator[Piece]: ...


@frozen
class Layout:
    """What is settled once for a source, and holds for all of its parts."""

    name: str
    columns: tuple[str, ...]
    repeated: frozenset[str]
    reading: Reading
    decimal: str | None
    # For a column that not all files have, one that lacks it.
    lacking: dict[str, str] = field(default_factory=dict)
    # Whether some forecasts have fewer members or levels than others. Only long tables know.
    is_ragged: bool | None = None

    def read(
        self,
        pieces: Callable[[], Iterable[Piece]],
        columns: Iterable[str],
        numeric: Iterable[str],
        carried: Collection[str] = (),
        labels: Collection[str] = (),
    ) -> Table:
        wanted, plain = list(dict.fromkeys(columns)), set(numeric)
        for column in wanted:
            self.check(column)
        while True:
            try:
                chunks = (piece.read(wanted, plain) for piece in pieces())
                return self._table([_compact(chunk, labels) for chunk in chunks], carried)
            except NotPlainNumbers as untidy:
                plain -= set(untidy.columns)

    def check(self, column: str, option: str = "Column") -> None:
        if column not in self.columns:
            raise names.not_found(column, option, self.columns, self.name)
        if column in self.repeated:
            raise InputError(
                f"{self.name} has more than one column named {quoted(column)}. Rename all but one.",
                code="repeated",
                column=column,
            )
        if column in self.lacking:
            raise InputError(
                f"{self.lacking[column]} lacks the column {quoted(column)}, which other files "
                "have. Add it there, or leave that file out.",
                code="no_column",
                column=column,
            )

    def _table(self, chunks: list[Chunk], carried: Collection[str]) -> Table:
        chunks = [
            replace(chunk, frame=with_single_values(chunk.frame, chunk.run.name, carried))
            for chunk in chunks
        ]
        chunks = [chunk for chunk in chunks if chunk.run.count or chunk.notes] or chunks[:1]
        fractions = {
            name: np.concatenate(
                [chunk.fractions.get(name, np.zeros(chunk.run.count, bool)) for chunk in chunks]
            )
            for name in {name for chunk in chunks for name in chunk.fractions}
        }
        origins = Origins(tuple(chunk.run for chunk in chunks))
        notes = [note for chunk in chunks for note in chunk.notes]
        frame = stacked([chunk.frame for chunk in chunks])
        if len(chunks) > 1:
            # In one piece, a column of doubles is shared with NumPy, and so held only once.
            frame = frame.with_columns(one.rechunk() for one in frame if one.dtype == pl.Float64)
        survey = Survey(lambda column: [frame[[column]]], self.reading.missing)
        table = Table(frame, origins, self.reading, survey, self.decimal, fractions, notes)
        return replace(table, compacted=frozenset().union(*(one.compacted for one in chunks)))


@frozen
class Part:
    """Some consecutive rows of a source. It can be pickled, and read in another process.

    There its table may raise `Unsettled`: hand that to `survey.settle` here, and send it again.
    """

    layout: Layout
    pieces: tuple[Piece, ...]
    survey: Survey

    @property
    def estimated_rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def read(self, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        return replace(self.layout.read(lambda: self.pieces, columns, numeric), survey=self.survey)


@frozen
class Source:
    """One table, or several with the same columns. Only the headers are read on opening."""

    # Where they are, a column that no option names may have been overlooked.
    columns_are_the_users: ClassVar[bool] = True

    layout: Layout
    stores: tuple[Store, ...]
    files: tuple[File, ...]

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def columns(self) -> tuple[str, ...]:
        return self.layout.columns

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(file.origin for file in self.files if isinstance(file.origin, Path))

    @property
    def arguments(self) -> tuple[Path | str, ...]:
        """What names it on a command line."""
        return self.paths or tuple(file.name for file in self.files if file.uploaded)

    @property
    def is_on_disk(self) -> bool:
        """Whether reading it in parts saves memory."""
        return bool(self.files)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for store in self.stores for note in store.notes))

    def find(self, name: str) -> str | None:
        return names.find(name, self.columns)

    def column(self, name: str, option: str) -> str:
        column = self.find(name) or name
        self.layout.check(column, option)
        return column

    def expression_columns(self, sql: str, option: str) -> tuple[str, ...]:
        """Check an expression, or a column's name, and give the columns that it needs."""
        return Expression.parse(sql, option, self.columns, self.name).columns

    def read(
        self,
        columns: Iterable[str],
        numeric: Iterable[str] = (),
        carried: Collection[str] = (),
        labels: Collection[str] = (),
    ) -> Table:
        """Only these columns. Those in `numeric` are parsed as doubles where they can be, and
        `labels` as integers. Those in `carried` are only passed on, and so may be of any type."""
        table = self.layout.read(lambda: self._pieces(None), columns, numeric, carried, labels)
        in_order = all(map(is_, self.stores, self._by_name))
        return replace(table, survey=table.survey if in_order else self.survey, is_whole=True)

    def parts(self, rows_per_part: int) -> Iterator[Part]:
        """Parts of about this many rows, in order, made as they are asked for."""
        pieces: list[Piece] = []
        rows = 0
        for piece in self._pieces(max(1, rows_per_part)):
            if pieces and rows + piece.rows > 1.1 * rows_per_part:
                yield Part(self.layout, tuple(pieces), self.survey)
                pieces, rows = [], 0
            pieces.append(piece)
            rows += piece.rows
        yield Part(self.layout, tuple(pieces), self.survey)

    @cached_property
    def survey(self) -> Survey:
        """Shared by all parts, so that each reads a cell as the whole source would."""
        ordered = replace(self, stores=self._by_name)
        return Survey(
            lambda column: (part.read([column]).frame for part in ordered.parts(_SURVEY_ROWS)),
            self.layout.reading.missing,
        )

    @property
    def _by_name(self) -> tuple[Store, ...]:
        return tuple(sorted(self.stores, key=lambda store: store.name))

    def estimated_rows(self) -> int:
        return sum(store.estimated_rows() for store in self.stores)

    def digest(self, of_files: list[str] | None = None) -> str:
        """SHA-256 of one file's bytes, of several files' digests, or of a frame's values.

        `of_files` are the files' digests, if those were found elsewhere.
        """
        stores = (getattr(store, "inner", store) for store in self.stores)
        tables = (store.digest() for store in stores if isinstance(store, Frame | Grid))
        return joint_digest(of_files or [file.digest() for file in self.files] or list(tables))

    def _pieces(self, rows: int | None) -> Iterator[Piece]:
        for store in self.stores:
            yield from store.pieces(rows)


def _compact(chunk: Chunk, labels: Collection[str]) -> Chunk:
    """An integer takes a quarter of the memory of its text."""
    texts = [one for one in chunk.frame if one.name in labels and one.dtype == pl.String]
    if not (whole := [one for one in map(as_integers, texts) if one.dtype != pl.String]):
        return chunk
    compacted = frozenset(one.name for one in whole)
    return replace(chunk, frame=chunk.frame.with_columns(whole), compacted=compacted)


def joint_digest(digests: list[str]) -> str:
    joined = "".join(digests)
    return joined if len(digests) == 1 else hashlib.sha256(joined.encode()).hexdigest()
