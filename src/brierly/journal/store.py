"""The SQLite file: opening it safely, and appending to it in one transaction.

A reader holds up a writer. So a long read goes in short steps, up to the entry that was last when
it began: entries never change, and it sees the journal as it was then.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import chain, compress, count, islice
from pathlib import Path, PurePath
from typing import Literal, NamedTuple
from urllib.parse import quote

from brierly.errors import InputError, printable
from brierly.journal import index, times
from brierly.journal.entry import COLUMNS, FIELDS, FORMAT, GENESIS, SEPARATOR, JournalEntry, link

APPLICATION_ID = int.from_bytes(b"Brly")
WAIT_SECONDS = 120
SCHEMA = (
    "CREATE TABLE entries (entry INTEGER PRIMARY KEY, "
    + ", ".join(f"{column} TEXT NOT NULL" for column in COLUMNS[1:])
    + ")",
    "CREATE INDEX entries_by_id ON entries (id)",
    "CREATE TABLE head (entries INTEGER NOT NULL, digest TEXT NOT NULL)",
)
# Indexing this many entries takes about a fifth of a second.
_SHORT = 10_000
_ROWS_AT_ONCE = 200  # More are no quicker.
_CACHE = "PRAGMA cache_size = -65536"  # In kilobytes.
_EACH = "(SELECT value FROM json_each(?))"

# Closing any descriptor of a file drops the whole process's locks on it. So a journal is only ever
# opened through SQLite, except to create it, which no other thread may overtake.
_creating = threading.Lock()


class DamagedError(InputError):
    """The file is a journal, but something other than brierly has changed it."""

    def __init__(self, path: Path, detail: object) -> None:
        super().__init__(
            f"{printable(path)} is damaged ({printable(detail)}). Check it with "
            "`brierly journal verify`, and go back to a backup or an export.",
            code="journal_damaged",
        )


class Head(NamedTuple):
    entries: int
    digest: str


class JournalStore:
    """An open journal, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.path = path
        self.began = times.stamp(times.now())
        self.is_reading = False
        self.searches: dict[object, tuple[str, str | None]] = {}  # Those of this transaction.

    def version(self) -> int:
        return _pragma(self.connection, "user_version")

    def unindexed(self) -> int:
        return max(self.head().entries - index.length(self.connection), 0)

    def complete_index(self) -> None:
        index.extend(self.connection, self.head().entries)

    def release(self) -> None:
        """From here on, a reader holds up writers for one statement at a time."""
        if self.is_reading:
            self.connection.commit()

    def head(self) -> Head:
        rows = self.connection.execute("SELECT entries, digest FROM head").fetchall()
        if [tuple(map(type, row)) for row in rows] != [(int, str)]:
            raise DamagedError(self.path, "its head is unreadable")
        return Head(*rows[0])

    def clock(self) -> str:
        """The time of this write: later than that of every write before it."""
        last = self.connection.execute("SELECT recorded FROM entries ORDER BY entry DESC LIMIT 1")
        with self.decoding():
            return times.after((last.fetchone() or [""])[0])

    def entries(self, where: str, *values: object) -> Iterator[tuple[int, JournalEntry]]:
        """Numbered entries, oldest first. `where` is the package's own SQL, never a user's."""
        # As one text, they are read in one step, which never waits for another Python thread.
        query = f"SELECT group_concat({joined(COLUMNS[:-1])}, '{SEPARATOR}') FROM entries"
        (text,) = self.connection.execute(f"{query} WHERE {where}", values).fetchone()
        cells = [iter(text.split(SEPARATOR) if text else ())] * (1 + len(FIELDS))
        rows = sorted(
            (int(row[0]), JournalEntry._make(row[1:])) for row in zip(*cells, strict=True)
        )
        return iter(rows)

    def entries_on(self, ids: Sequence[str]) -> Iterator[tuple[int, JournalEntry]]:
        return self.entries(f"id IN {_EACH}", json.dumps(ids))

    def entries_beside(
        self, numbers: Sequence[int], last: int
    ) -> Iterator[tuple[int, JournalEntry]]:
        """Those up to number `last` that are on the same questions as these."""
        ids = f"SELECT id FROM entries WHERE entry IN {_EACH}"
        return self.entries(f"id IN ({ids}) AND +entry <= ?", json.dumps(numbers), last)

    def append(self, entries: Iterable[Sequence[str]]) -> Head:
        # Going on from the head, not the last row, keeps a removal visible for ever.
        number, digest = self.head()
        remaining = iter(entries)
        while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
            numbers, digests = range(number + 1, number + 1 + len(chunk)), []
            for number, fields in zip(numbers, chunk, strict=True):
                digests.append(digest := link(digest, number, fields))
            self._insert([numbers, *zip(*chunk, strict=True), digests])
        self.connection.execute("UPDATE head SET entries = ?, digest = ?", (number, digest))
        return Head(number, digest)

    def _insert(self, columns: list[Sequence[object]]) -> None:
        """Passing values to SQLite takes longer than storing them, so a constant is passed once."""
        height = len(columns[0])
        varies = tuple(column.count(column[0]) < height for column in columns)
        constants = [column[0] for column, many in zip(columns, varies, strict=True) if not many]
        cells = chain.from_iterable(zip(*compress(columns, varies), strict=True))
        self.connection.execute(_insertion(varies, height), [*constants, *cells])

    @contextmanager
    def decoding(self, *also: type[Exception]) -> Iterator[None]:
        """Stored values were checked when written, so one that cannot be read is damage."""
        failures: tuple[type[Exception], ...] = (ValueError, TypeError, LookupError, *also)
        try:
            yield
        except InputError:
            raise
        except failures as error:
            raise DamagedError(self.path, "an entry is unreadable") from error


@lru_cache(16)
def _insertion(varies: tuple[bool, ...], height: int) -> str:
    place = count(1)
    cells = ", ".join(f"column{next(place)}" if many else "?" for many in varies)
    rows = ", ".join([f"({', '.join('?' * sum(varies))})"] * height)
    return f"INSERT INTO entries SELECT {cells}" + (f" FROM (VALUES {rows})" if height > 1 else "")


def joined(columns: Sequence[str]) -> str:
    """SQL for a row as one text, which crosses into Python several times faster than its fields."""
    return f"printf('{SEPARATOR.join(['%s'] * len(columns))}', {', '.join(columns)})"


def is_journal(path: str | os.PathLike[str]) -> bool:
    """Whether this is a journal's file, from its first page. It never waits for a writer."""
    if not os.path.isfile(path):
        return False
    try:
        with closing(_connect(Path(path), "immutable=1")) as connection:
            return _pragma(connection, "application_id") == APPLICATION_ID
    except sqlite3.Error as error:
        # SQLite, but being written or damaged: opening it properly will tell which.
        return _code(error) == sqlite3.SQLITE_CORRUPT


@contextmanager
def opened(path: Path, mode: Literal["read", "write", "create"]) -> Iterator[JournalStore]:
    """One transaction. A write is on disk when the block ends, or undone if it raises."""
    try:
        if mode == "create":
            _create(path)
        if not path.is_file():
            raise InputError(
                f"There is no journal at {printable(path)}. Name its file with --journal, "
                "or start one with `brierly journal add`.",
                code="no_journal",
                option="journal",
            )
        # Even a reader opens it writable, so that SQLite can undo a write cut short by a crash.
        with closing(_connect(path, "mode=rw")) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute(_CACHE)
            connection.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            is_started = _is_started(connection, path)
            if mode != "read":
                yield from _writing(
                    JournalStore(connection if is_started else _start(connection), path)
                )
            elif is_started:
                store = JournalStore(connection, path)
                store.is_reading = True
                yield store
            else:
                with blank_store(path) as blank:
                    yield blank
            connection.commit()
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        raise _explain(error, path) from error


def _writing(store: JournalStore) -> Iterator[JournalStore]:
    _migrate(store)
    yield store
    # Indexing takes longer than recording, and a pipeline that only scores never needs it.
    with store.decoding():
        if store.unindexed() <= _SHORT:
            store.complete_index()


def _migrate(store: JournalStore) -> None:
    """Format 1 lacks only the index. No entry changes, so neither does any head."""
    if store.version() < FORMAT:
        index.create(store.connection)
        store.connection.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def indexed(path: Path) -> Iterator[JournalStore]:
    """To read with a complete index. Where there is no file yet, the journal is empty."""
    if not os.path.lexists(path):
        with blank_store(path) as blank:
            yield blank
        return
    with opened(path, "read") as store, store.decoding():
        if store.version() == FORMAT and not store.unindexed():
            yield store
            return
        if store.head().entries <= _SHORT or not _is_writable(path):
            with copied(store) as copy:
                _migrate(copy)
                copy.complete_index()
                yield copy
            return
    with opened(path, "write") as store, store.decoding():
        store.complete_index()
    with indexed(path) as store:
        yield store


def awaits_index(path: Path) -> bool:
    """Whether the next list has a long journal to index first."""
    if not path.is_file() or not _is_writable(path):
        return False
    with opened(path, "read") as store, store.decoding():
        return (store.unindexed() if store.version() == FORMAT else store.head().entries) > _SHORT


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


@contextmanager
def copied(store: JournalStore) -> Iterator[JournalStore]:
    """A private copy in a temporary file, on which slow work holds up no writer."""
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        store.connection.backup(copy)
        store.release()
        copy.execute(_CACHE)
        copy.execute("BEGIN")
        yield JournalStore(copy, store.path)


@contextmanager
def blank_store(path: Path) -> Iterator[JournalStore]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as blank:
        yield JournalStore(_start(blank), path)


def sqlite_uri(absolute: PurePath) -> str:
    """`as_uri` makes a Windows share's server the URI's host, and SQLite takes no host."""
    start = "file://" if absolute.as_posix().startswith("/") else "file:///"
    return start + quote(os.fsencode(absolute.as_posix()), safe="/:")


def _connect(path: Path, query: str) -> sqlite3.Connection:
    address = f"{sqlite_uri(path.absolute())}?{query}"
    return sqlite3.connect(address, uri=True, timeout=WAIT_SECONDS, isolation_level=None)


def _create(path: Path) -> None:
    with _creating:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _start(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in SCHEMA:
        connection.execute(statement)
    connection.execute("INSERT INTO head VALUES (0, ?)", (GENESIS,))
    index.create(connection)
    return connection


def _is_started(connection: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file, which is what a crash during the very first write leaves."""
    if _pragma(connection, "application_id") != APPLICATION_ID:
        if path.stat().st_size:
            raise _not_a_journal(path)
        return False
    check_format(_pragma(connection, "user_version"), FORMAT, path)
    return True


def check_format(version: int, newest: int, path: Path) -> None:
    if version > newest:
        raise InputError(
            f"{printable(path)} is in journal format {version}, from a newer brierly; this one "
            f"reads format {newest}. Upgrade brierly.",
            code="newer_format",
        )
    if version < 1:
        raise DamagedError(path, "it has no format version")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _not_a_journal(path: Path) -> InputError:
    return InputError(
        f"{printable(path)} is not a brierly journal, and was left as it is. "
        "Give --journal a journal's file, or a new name.",
        code="not_a_journal",
        option="journal",
    )


def _explain(error: Exception, path: Path) -> InputError:
    match _code(error):
        case sqlite3.SQLITE_NOTADB:
            return _not_a_journal(path)
        case sqlite3.SQLITE_BUSY:
            remedy = "Try again when the other program has finished with it"
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            remedy = "Check that the disk has room, and try again"
        case code if isinstance(error, OSError) or code in (
            sqlite3.SQLITE_READONLY,
            sqlite3.SQLITE_CANTOPEN,
            sqlite3.SQLITE_PERM,
        ):
            remedy = "Check the path, and the permissions of the file and its folder"
        case _:
            return DamagedError(path, error)
    cause = getattr(error, "strerror", None) or error
    message = f"Cannot use {printable(path)}: {cause}. Nothing was recorded. {remedy}."
    return InputError(message, code="journal_unusable")
