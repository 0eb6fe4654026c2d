"""Export every entry with its digest, and restore an export exactly."""

import codecs
import json
import os
from collections import deque
from pathlib import Path
from typing import IO, Any

import polars as pl

from brierly.drafts import replacing
from brierly.errors import InputError, printable
from brierly.export import read_csv, write_csv
from brierly.journal.entry import COLUMNS, EXPORT_FORMAT, GENESIS, MARKER
from brierly.journal.records import Restored
from brierly.journal.store import Head, check_format, is_journal, opened
from brierly.journal.tables import load, stored_rows
from brierly.journal.verify import BrokenChainError, walk

_OPENING = 100
_UNREADABLE = (pl.exceptions.PolarsError, ValueError, TypeError, KeyError)


def is_export(path: Path) -> bool:
    """Whether a file is a journal's export."""
    return opens_like_export(_opening(path))


def opens_like_export(content: bytes) -> bool:
    """As CSV or JSON, its first name is the marker."""
    opening = content[:_OPENING].removeprefix(codecs.BOM_UTF8)
    return opening.lstrip(b'{" \r\n').startswith(MARKER.encode() + b'"')


def _opening(path: Path) -> bytes:
    if not os.path.isfile(path) or is_journal(path):
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_OPENING)
    except OSError as error:
        raise InputError(
            f"Cannot read {printable(path)}: {error.strerror}.", code="unreadable"
        ) from error


def _everything(path: Path) -> tuple[pl.DataFrame, Head]:
    with opened(path, "read") as store:
        head = store.head()
        return load(store, COLUMNS[1:]), head


def as_dict(path: Path) -> dict[str, Any]:
    entries, head = _everything(path)
    return {MARKER: EXPORT_FORMAT, "total": head.entries, "entries": entries.to_dicts()}


def export(path: Path, to: str | os.PathLike[str] | IO[bytes]) -> int:
    entries, head = _everything(path)
    # The total shows up an export that has lost its last lines.
    marks = {MARKER: EXPORT_FORMAT, "total": head.entries}
    table = entries.with_columns(**marks).select(*marks, *COLUMNS)
    if isinstance(to, str | os.PathLike):
        _save(table, Path(to))
    else:
        write_csv(table, to)
    return entries.height


def _save(table: pl.DataFrame, target: Path) -> None:
    """As private as the journal; and an earlier export survives until this one is whole."""
    try:
        empty = target.is_file() and not target.stat().st_size
        if target.exists() and not empty and not _is_earlier_export(target, table["digest"]):
            raise InputError(
                f"{printable(target)} exists and is not an earlier export of this journal. "
                "Choose another name, or remove that file.",
                code="would_overwrite",
            )
        with replacing(target, 0o600) as file:
            write_csv(table, file)
    except OSError as error:
        raise InputError(
            f"Cannot write {printable(target)}: {error.strerror or error}.", code="cannot_write"
        ) from error


def _is_earlier_export(file: Path, digests: pl.Series) -> bool:
    """An export with entries that this journal lacks may be the only copy of them."""
    if not is_export(file):
        return False
    try:
        last = _parse(file)[0]["digest"].last()
    except _UNREADABLE:
        return False
    return last is None or last in digests


def restore(path: Path, source: Path) -> Restored:
    entries = _read(source)
    digests = pl.concat([pl.Series([GENESIS]), entries["digest"]])
    with opened(path, "create") as store:
        head = store.head()
        shared = min(head.entries, entries.height)
        found = store.connection.execute("SELECT digest FROM entries WHERE entry = ?", (shared,))
        if (found.fetchone() or [GENESIS])[0] != digests[shared]:
            raise InputError(
                f"{printable(source)} and {printable(path)} have different histories, which cannot "
                "be merged. Import the export into a new file, named with --journal.",
                code="other_history",
            )
        if shared < entries.height:
            head = store.append(stored_rows(entries.slice(shared)))
    return Restored(entries.height - shared, shared, head.digest)


def _read(source: Path) -> pl.DataFrame:
    """An export's entries, provided that they are whole and their chain is sound."""
    if not os.path.isfile(source):
        raise InputError(f"There is no file {printable(source)}. Check its name.", code="no_file")
    if not is_export(source):
        raise InputError(
            f"{printable(source)} is not a journal's export. "
            "Make one with `brierly journal export FILE`.",
            code="not_a_journal",
        )
    try:
        entries, total = _parse(source)
        deque(walk(entries.iter_rows()), maxlen=0)
        if entries.height != total:
            raise BrokenChainError(f"It has {entries.height:,} entries of {total:,}.")
    except InputError:
        raise
    except (BrokenChainError, *_UNREADABLE) as error:
        problem = error if isinstance(error, BrokenChainError) else "It cannot be read."
        raise InputError(
            f"{printable(source)} has changed since it was exported. {problem} Nothing was "
            "recorded. Export it again, and do not save it from a spreadsheet.",
            code="altered_export",
        ) from error
    return entries


def _parse(source: Path) -> tuple[pl.DataFrame, int]:
    if _opening(source).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        whole = json.loads(source.read_bytes())
        check_format(whole[MARKER], EXPORT_FORMAT, source)
        schema = dict.fromkeys(COLUMNS, pl.String) | {"entry": pl.Int64}
        table, total = pl.DataFrame(whole["entries"], schema=schema), whole["total"]
    else:
        table, total = read_csv(source), 0
        if table.height:
            check_format(int(table[MARKER][0]), EXPORT_FORMAT, source)
            total = int(table["total"][0])
    texts = pl.col(COLUMNS[1:]).fill_null("")
    return table.select(pl.col("entry").cast(pl.Int64), texts), total
