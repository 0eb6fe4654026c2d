"""Columns of records and lists: each field or item that an option names becomes a column."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.text import is_marker, trimmed
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.options import Options, declared
from brierly.sources.arrays import BARE, is_bare
from brierly.sources.arrow import plain
from brierly.sources.files import File
from brierly.sources.frames import Frame
from brierly.sources.header import check_header
from brierly.sources.names import wide_name
from brierly.sources.plain_headers import as_text, recognised
from brierly.sources.rows import Chunk, Origins
from brierly.sources.source import Piece, Source, Store
from brierly.sources.text import TextFile

_SAMPLE_ROWS, _LATER_ROWS = 200, 2**15
# A list as JSON, Python, NumPy or PostgreSQL writes it.
_LIST = r'^\s*(\[[^\[\]{}]*\]|\{[^\[\]{}:"]+\})\s*$'
_ITEM = r'[^\s,\[\]{}"]+'


@frozen
class NestedField:
    """What lies at `path` in a column's records; of a list of `length` items there, one `item`."""

    column: str
    path: tuple[str, ...] = ()
    item: int | None = None
    length: int = 0

    @property
    def name(self) -> str:
        dotted = ".".join((self.column, *self.path))
        return dotted if self.item is None else wide_name(dotted, str(self.item))


@frozen
class NestedPiece:
    inner: Piece
    fields: dict[str, NestedField]

    @property
    def rows(self) -> int:
        return self.inner.rows

    @property
    def file(self) -> File:
        return self.inner.file  # type: ignore[attr-defined, no-any-return]

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        fields = {name: self.fields.get(name) or NestedField(name) for name in columns}
        chunk = self.inner.read(
            list(dict.fromkeys(one.column for one in fields.values())),
            [name for name in numeric if name not in self.fields],
        )
        lists: dict[NestedField, pl.DataFrame] = {}
        found = {}
        for name, one in fields.items():
            if one.item is None:
                found[name] = _at(chunk.frame[one.column], one.path)
                continue
            if (whole := replace(one, item=None)) not in lists:
                lists[whole] = _items(chunk, whole)
            found[name] = lists[whole].to_series(one.item)
        return replace(chunk, frame=pl.DataFrame(found) if found else chunk.frame)


class NestedStore:
    def __init__(self, inner: Store, fields: dict[str, NestedField]) -> None:
        self.inner, self.fields = inner, fields
        self.name, self.notes, self.decimal = inner.name, inner.notes, inner.decimal
        self.columns = (*inner.columns, *fields)

    def estimated_rows(self) -> int:
        return self.inner.estimated_rows()

    def pieces(self, rows: int | None) -> Iterator[NestedPiece]:
        return (NestedPiece(piece, self.fields) for piece in self.inner.pieces(rows))


def _at(cells: pl.Series, path: tuple[str, ...]) -> pl.Series:
    cells = plain(cells)
    for at, key in enumerate(path):
        if not isinstance(cells.dtype, pl.Struct):
            return _in_json(cells.cast(pl.String, strict=False), path[at:])
        has = key in cells.struct.fields
        cells = cells.struct.field(key) if has else pl.repeat(None, len(cells), eager=True)
    return cells


def _in_json(text: pl.Series, path: tuple[str, ...]) -> pl.Series:
    """A cell that is no record stays as it is, for the cell rules to take for a gap or refuse."""
    text = text.str.replace_all(r"([:,\[]\s*)NaN\b", "${1}null")
    found = text.str.json_path_match("$" + "".join(f"[{json.dumps(key)}]" for key in path))
    if found.null_count() == text.null_count():
        return found
    is_record = text.str.json_path_match("$").str.starts_with("{").fill_null(False)
    return found.zip_with(is_record, text)


def _as_lists(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.List | pl.Array):
        return cells
    text = trimmed(cells)
    return text.set(is_marker(text, ()), None).str.extract_all(_ITEM)


def _items(chunk: Chunk, field: NestedField) -> pl.DataFrame:
    """A column for each place in the lists."""
    cells = _as_lists(_at(chunk.frame[field.column], field.path))
    lengths = cells.arr.len() if isinstance(cells.dtype, pl.Array) else cells.list.len()
    if (wrong := (lengths != field.length) & (lengths > 0)).any():
        at = int(wrong.arg_true()[0])
        row = Origins((chunk.run,)).numbers(np.array([at]))
        raise InputError(
            f"{chunk.run.name}, row {row[0]}, column {quoted(field.name)} has {lengths[at]:,} "
            f"values, where the first list has {field.length:,}. Give all lists one length or, if "
            "they differ by nature, give each value a row and use --long.",
            code="bad_cell",
            column=field.name,
            rows=row,
        )
    if isinstance(cells.dtype, pl.List):
        cells = pl.select(pl.when(lengths > 0).then(cells)).to_series().list.to_array(field.length)
    return cells.arr.to_struct().struct.unnest()


def _fields(cells: pl.Series, field: NestedField) -> Iterator[NestedField]:
    """The fields and items that these cells show."""
    cells = plain(cells).drop_nulls()
    keys: list[str] = []
    if isinstance(cells.dtype, pl.Struct):
        keys = cells.struct.fields
    elif cells.dtype == pl.String:
        keys = _keys(cells.filter(cells.str.contains(r'^\s*\{\s*"')))
        cells = cells.filter(cells.str.contains(_LIST)) if not keys else cells
    elif not cells.dtype.is_nested():
        return
    for key in keys:
        yield (inner := replace(field, path=(*field.path, key)))
        yield from _fields(_at(cells, (key,)), inner)
    if not keys:
        length = next(filter(None, map(len, _as_lists(cells.head(_SAMPLE_ROWS)).drop_nulls())), 0)
        yield from (replace(field, item=item, length=length) for item in range(length))


def _keys(records: pl.Series) -> list[str]:
    keys: dict[str, Any] = {}
    for text in records:
        with suppress(ValueError, RecursionError):
            keys |= json.loads(text)
    return list(keys)


def with_fields(source: Source, options: Options, forecasts: bool = True) -> Source:
    """With the fields and items of each column that the options name, or name a field of."""
    known = declared(type(options))
    texts = [
        as_text(one).casefold()
        for keyword, given in options.as_keywords().items()
        if known[keyword].takes.sort in ("column", "columns", "outcome", "condition", "value")
        for one in (given if isinstance(given, tuple) else [given])
        if isinstance(one, str | dict)
    ]
    dotted = {word for text in texts for word in re.findall(r"\w[\w-]*(?:\.[\w*-]+)+", text)}
    dotted = {word for word in dotted if not any(word in c.casefold() for c in source.columns)}
    sought = {w: column for w in dotted if (column := source.find(w.partition(".")[0]))}
    named = [_column_in(source, one)[1] for _, one in _forecasts(source, options) if forecasts]
    named += [BARE] if is_bare(source) else []
    indexed = (name for text in texts for name in re.findall(r"([\w-]+)[\w.-]*\[[\d*]+\]", text))
    named += map(source.find, indexed)
    columns = [
        name
        for name in dict.fromkeys([*sought.values(), *named])
        if name and not all(_holds_numbers(store, name) for store in source.stores)
    ]
    fields: dict[str, NestedField] = {}
    for rows in (_SAMPLE_ROWS, _LATER_ROWS) if columns else ():
        # The first forecasts may be empty, and a field such as the outcome may start late.
        for part in source.parts(rows):
            frame = part.layout.read(lambda p=part: p.pieces, columns, (), columns).frame  # type: ignore[misc]
            found = (one for name in columns for one in _fields(frame[name], NestedField(name)))
            fields = {one.name: one for one in found if one.name not in source.columns} | fields
            lacks = any(word not in map(str.casefold, fields) for word in sought if "*" not in word)
            if not lacks and all(frame[name].count() for name in columns):
                return _with(source, fields)
            if rows == _SAMPLE_ROWS:
                break
    return _with(source, fields)


def _holds_numbers(store: Store, column: str) -> bool:
    """Whether that is known without reading any rows."""
    if column not in store.columns:
        return False
    if isinstance(store, TextFile):
        at = store.columns.index(column)
        cells = "".join(row[at] for row in store.dialect.sample if at < len(row))
        return bool(re.search("[0-9]", cells)) and not re.search(r"[\[{]", cells)
    return isinstance(store, Frame) and store.series(column).dtype.is_numeric()


def _with(source: Source, fields: dict[str, NestedField]) -> Source:
    if not fields:
        return source
    check_header(source.name, columns := (*source.columns, *fields))
    stores = tuple(NestedStore(store, fields) for store in source.stores)
    return replace(source, layout=replace(source.layout, columns=columns), stores=stores)


def _forecasts(source: Source, options: Options) -> Iterator[tuple[str, Any]]:
    for keyword in options.holding("probabilities", "numbers"):
        yield from ((keyword, one) for one in getattr(options, keyword))
    if not options.names_forecasts:
        found = [BARE] if is_bare(source) else recognised(source, "--prob")
        yield from (("prob", one) for one in found if len(found) == 1)


def _column_in(source: Source, given: Any) -> tuple[str, str | None]:
    """The forecaster's name and the column, where a value names just one."""
    if not isinstance(given, str):
        return "", None
    title, _, name = ("", "", given) if source.find(given) else given.rpartition(":")
    column = source.find(name)
    return title or column or "", column


def implied_by_fields(source: Source, options: Options) -> dict[str, Any]:
    """A list's items are the outcomes from 0 on, or the members; a record's fields are labels."""
    fields = getattr(source.stores[0], "fields", {}).values()
    implied: dict[str, Any] = {}
    is_spread = is_bare(source)
    for keyword, given in _forecasts(source, options) if fields or is_spread else ():
        title, column = _column_in(source, given)
        inside = {
            one.path[-1] if one.item is None else str(one.item): one.name
            for one in fields
            if column == _parent(one)
        }
        if inside and not options.long:
            is_spread, names = True, list(inside.values())
            pattern = f"{column}.*" if "." in names[0][len(column or "") :] else f"{column}[*]"
            given = {title: inside} if keyword != "members" else f"{title}:{pattern}"
            given = f"{title}:{names[0]}" if len(names) == 1 else given
        implied.setdefault(keyword, []).append(given)
    return implied if is_spread else {}


def _parent(field: NestedField) -> str:
    return NestedField(field.column, field.path[:-1] if field.item is None else field.path).name
