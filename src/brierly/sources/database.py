"""The rows of a query, fetched once, in batches, over a connection that cannot write."""

import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.journal.store import sqlite_uri
from brierly.sources import servers
from brierly.sources.frames import Frame, Slice, from_polars, stacked
from brierly.sources.options import DATABASE_URL, Reading
from brierly.sources.rows import Chunk
from brierly.sources.source import Layout, Source, Store, joint_digest

# A longer result waits in temporary files, so that it can be scored within bounded memory.
MOST_BYTES_HELD = 2**29
_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


@frozen
class DatabaseSource(Source):
    """`address` is the file, or the URL without its password. `folder` holds a long result."""

    address: Path | str
    sha256: list[str]
    folder: Any = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.address,) if isinstance(self.address, Path) else ()

    @property
    def arguments(self) -> tuple[Path | str, ...]:
        return (self.address,)

    @property
    def is_on_disk(self) -> bool:
        return self.folder is not None

    def digest(self, of_files: list[str] | None = None) -> str:
        """Of the rows fetched: the rest of a database changes nothing in a result."""
        return joint_digest(self.sha256) if self.sha256 else super().digest()


@dataclass
class Spooled:
    """Rows from `first` on, which wait in a file. Sent to another process, it takes them along."""

    path: Path
    name: str
    columns: tuple[str, ...]
    first: int
    rows: int
    start: int = 0
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    def estimated_rows(self) -> int:
        return self.rows

    def pieces(self, rows: int | None) -> Iterator["Spooled"]:
        for start in range(0, self.rows, step := rows or self.rows):
            count = min(step, self.rows - start)
            yield replace(self, first=self.first + start, rows=count, start=start)

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        return self._loaded(columns or self.columns[:1]).read(columns, numeric)

    def _loaded(self, columns: Sequence[str]) -> Slice:
        wanted = [pl.nth(self.columns.index(name)).alias(name) for name in columns]
        frame = pl.scan_ipc(self.path).slice(self.start, self.rows).select(wanted).collect()
        return Slice(replace(from_polars(frame, self.name), first=self.first), 0, self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._loaded([*dict.fromkeys(filter(None, self.columns))]).__reduce__()


def open_database(source: Any, query: str | None, reading: Reading) -> DatabaseSource:
    text = os.fsdecode(source)
    if DATABASE_URL.match(text) and not text.lower().startswith("sqlite:///"):
        name = printable(text)
        address: Path | str = name
        batches = servers.fetch(text, name, query)
    else:
        text = text.split("///", 1)[1] if DATABASE_URL.match(text) else text
        name, address = printable(text), Path(text).expanduser().absolute()
        batches = _from_sqlite(address, name, query)
    with closing(batches):
        columns, stores, digests, folder = _kept(batches, name)
    repeated = frozenset(name for name in columns if columns.count(name) > 1)
    layout = Layout(name, tuple(dict.fromkeys(filter(None, columns))), repeated, reading, None)
    return DatabaseSource(layout, stores, (), address, digests, folder)


def _kept(
    batches: Iterator[servers.Batch], name: str
) -> tuple[tuple[str, ...], tuple[Store, ...], list[str], Any]:
    held: list[pl.DataFrame] = []
    spooled: list[Spooled] = []
    digests, folder, columns = [], None, tuple[str, ...]()

    def as_frame(frame: pl.DataFrame) -> Frame:
        return Frame(name, columns, list(frame.get_columns()), frame.height)

    for names, batch in batches:
        columns = tuple(name.strip() for name in names)
        held.append(batch)
        if folder is None and sum(one.estimated_size() for one in held) <= MOST_BYTES_HELD:
            continue
        folder = folder or tempfile.TemporaryDirectory(prefix="brierly-")
        for frame in filter(len, held):
            frame.write_ipc(path := Path(folder.name, f"{len(spooled)}.arrow"))
            first = spooled[-1].first + spooled[-1].rows if spooled else 1
            spooled.append(Spooled(path, name, columns, first, frame.height))
            digests.append(as_frame(frame).digest())
        held = []
    if not spooled and not sum(map(len, held)):
        raise InputError(
            f"The query gives no rows from {name}. Check it.", code="no_rows", option="query"
        )
    return columns, tuple(spooled) or (as_frame(stacked(held)),), digests, folder


def _from_sqlite(path: Path, name: str, query: str | None) -> servers.Batches:
    if not path.is_file():
        raise InputError(
            f'There is no file "{name}". Check the name and the folder.', code="no_file"
        )
    refused = []

    def authorize(action: int, table: str | None, *_: object) -> int:
        # Table-valued functions such as json_each declare their columns this way.
        if action in _READS or (action, table) == (sqlite3.SQLITE_UPDATE, "sqlite_master"):
            return sqlite3.SQLITE_OK
        refused.append(action)
        return sqlite3.SQLITE_DENY

    tables: list[str] = []
    try:
        with closing(sqlite3.connect(f"{sqlite_uri(path)}?mode=ro", uri=True)) as connection:
            tables += _tables(connection)
            # Read-only files still allow ATTACH and VACUUM INTO, which write others.
            connection.set_authorizer(authorize)
            cursor = connection.execute(query or _only_table(tables, name))
            yield from servers.batches_of([one[0] for one in cursor.description or ()], cursor)
    except (sqlite3.Error, UnicodeError) as error:
        if refused:
            raise servers.writes(name) from None
        hint = f" Its tables are {listed(map(quoted, tables), 20)}." if tables else ""
        raise servers.failed(name, str(error), hint) from None


def _tables(connection: sqlite3.Connection) -> list[str]:
    found = connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return [name for (name,) in found if not name.startswith("sqlite_")]


def _only_table(tables: list[str], name: str) -> str:
    if len(tables) != 1:
        raise servers.needs_query(name, f" Its tables are {listed(map(quoted, tables), 20)}.")
    return 'SELECT * FROM "{}"'.format(tables[0].replace('"', '""'))
