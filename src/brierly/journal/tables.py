"""Entries as a Polars table of text, in which a field that does not apply is null."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import polars as pl

from brierly.journal.entry import FIELDS, SEPARATOR
from brierly.journal.store import Store

_CHUNK = 50_000


def blank() -> pl.DataFrame:
    return pl.DataFrame(schema={"entry": pl.Int64} | dict.fromkeys(FIELDS, pl.String))


def load(
    store: Store, ids: pl.Series | None = None, fields: Sequence[str] = FIELDS
) -> pl.DataFrame:
    """All entries, or those with these ids, oldest first."""
    columns = ["entry", *fields]
    # One string a row crosses into Python several times faster than one a field.
    query = f"SELECT printf(?, {', '.join(columns)}) FROM entries"
    arguments = [SEPARATOR.join(["%s"] * len(columns))]
    if ids is not None:
        query += " WHERE id IN (SELECT json_extract(value, '$.id') FROM json_each(?))"
        arguments.append(ids.to_frame("id").write_json())
    cursor = store.connection.execute(f"{query} ORDER BY entry", arguments)
    parts = [_split([], columns)]
    while rows := cursor.fetchmany(_CHUNK):
        parts.append(_split([line for (line,) in rows], columns))
    return pl.concat(parts)


def _split(lines: list[str], columns: list[str]) -> pl.DataFrame:
    fields = pl.Series(lines, dtype=pl.String).str.split_exact(SEPARATOR, len(columns) - 1)
    table = fields.struct.rename_fields(columns).struct.unnest()
    return table.select(pl.col("entry").cast(pl.Int64), or_null(pl.exclude("entry")))


def or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def stored_rows(table: pl.DataFrame, **constants: str) -> Iterator[tuple[str, ...]]:
    """Each row's fields as they are stored, a chunk at a time to bound memory."""
    for chunk in table.iter_slices(_CHUNK):
        columns = [
            chunk[name].fill_null("").to_list()
            if name in chunk and chunk[name].null_count() < chunk.height
            else repeat(constants.get(name, ""), chunk.height)
            for name in FIELDS
        ]
        yield from zip(*columns, strict=True)


def distinct(column: pl.Series) -> list[str]:
    return column.drop_nulls().unique(maintain_order=True).to_list()
