"""Entries as a Polars table of text, in which a field that does not apply is null."""

import json
from collections.abc import Iterator, Sequence
from itertools import repeat

import polars as pl

from brierly import progress
from brierly.journal.entry import FIELDS, SEPARATOR
from brierly.journal.store import JournalStore, joined

_CHUNK = 50_000
# Entries in one read, for which a writer may have to wait: about a millisecond's worth.
_STEP = 500


def load(store: JournalStore, fields: Sequence[str] = FIELDS) -> pl.DataFrame:
    """All entries, oldest first."""
    columns = ["entry", *fields]
    query = (
        f"SELECT max(entry), group_concat({joined(columns)}, '{SEPARATOR}') FROM "
        f"(SELECT * FROM entries WHERE entry > ? AND entry <= ? ORDER BY entry LIMIT {_STEP})"
    )
    ends = "SELECT (SELECT min(entry) - 1 FROM entries), (SELECT max(entry) FROM entries)"
    done, last = store.connection.execute(ends).fetchone()
    store.release()
    parts, texts = [_split([], columns)], []
    while done != last:
        progress.tell("Reading the journal", done, last)
        done, text = store.connection.execute(query, (done, last)).fetchone()
        texts.append(text)
        if done == last or len(texts) * _STEP >= _CHUNK:
            parts.append(_split(texts, columns))
            texts = []
    return pl.concat(parts)


def load_on(store: JournalStore, ids: pl.Series, kind: str, fields: Sequence[str]) -> pl.DataFrame:
    """The entries of one kind on these questions, in any order."""
    columns = ["entry", *fields]
    query = (
        f"SELECT group_concat({joined(columns)}, '{SEPARATOR}') FROM entries "
        "WHERE id IN (SELECT value FROM json_each(?)) AND kind = ?"
    )
    lots = (json.dumps(ids.slice(at, _STEP).to_list()) for at in range(0, len(ids), _STEP))
    texts = (store.connection.execute(query, (lot, kind)).fetchone()[0] for lot in lots)
    return _split(list(filter(None, texts)), columns)


def _split(texts: list[str], columns: list[str]) -> pl.DataFrame:
    cells = pl.Series(texts, dtype=pl.String).str.split(SEPARATOR).explode(empty_as_null=False)
    table = pl.DataFrame(
        cells.gather_every(len(columns), offset).alias(name) for offset, name in enumerate(columns)
    )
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
