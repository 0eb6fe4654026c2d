"""The SQLite file: opening it safely, and appending to it in one transaction."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from brierly.errors import InputError, printable
from brierly.journal import times
from brierly.journal.entry import COLUMNS, FIELDS, FORMAT, GENESIS, Entry, link

APPLICATION_ID = int.from_bytes(b"Brly")
WAIT_SECONDS = 120
SCHEMA = (
    "CREATE TABLE entries (entry INTEGER PRIMARY KEY, "
    + ", ".join(f"{column} TEXT NOT NULL" for column in COLUMNS[1:])
    + ")",
    "CREATE INDEX entries_by_id ON entries (id)",
    "CREATE TABLE head (entries INTEGER NOT NULL, digest TEXT NOT NULL)",
)
INSERT = f"INSERT INTO entries VALUES ({', '.join('?' * len(COLUMNS))})"

# Closing any descriptor of a file drops the whole process's locks on it. So a journal is only ever
# opened through SQLite, except to create it, which no other thread may overtake.
_creating = threading.Lock()


class DamagedError(InputError):
    """The file is a journal, but something other than brierly has changed it."""

    def __init__(self, path: Path, detail: object) -> None:
        super().__init__(
            f"{printable(path)} is damaged ({printable(detail)}). Check it with "
            "`brierly journal verify`, and go back to a backup or an export."
        )


class Head(NamedTuple):
    entries: int
    digest: str


class Store:
    """An open journal, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.path = path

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

    def entries(self, where: str, *values: str) -> Iterator[tuple[int, Entry]]:
        """Numbered entries, oldest first. `where` is the package's own SQL, never a user's."""
        query = f"SELECT entry, {', '.join(FIELDS)} FROM entries WHERE {where} ORDER BY entry"
        for row in self.connection.execute(query, values):
            yield row[0], Entry._make(row[1:])

    def append(self, entries: Iterable[Sequence[str]]) -> Head:
        # Going on from the head, not the last row, keeps a removal visible for ever.
        number, digest = self.head()

        def rows() -> Iterator[tuple[object, ...]]:
            nonlocal number, digest
            for fields in entries:
                number += 1
                digest = link(digest, number, fields)
                yield number, *fields, digest

        self.connection.executemany(INSERT, rows())
        self.connection.execute("UPDATE head SET entries = ?, digest = ?", (number, digest))
        return Head(number, digest)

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
def opened(path: Path, mode: Literal["read", "write", "create"]) -> Iterator[Store]:
    """One transaction. A write is on disk when the block ends, or undone if it raises."""
    try:
        if mode == "create":
            _create(path)
        if not path.is_file():
            raise InputError(
                f"There is no journal at {printable(path)}. Name its file with --journal, "
                "or start one with `brierly journal add`."
            )
        # Even a reader opens it writable, so that SQLite can undo a write cut short by a crash.
        with closing(_connect(path, "mode=rw")) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA cache_size = -65536")
            connection.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            if _is_started(connection, path):
                yield Store(connection, path)
            elif mode == "read":
                with closing(sqlite3.connect(":memory:")) as blank:
                    yield Store(_start(blank), path)
            else:
                yield Store(_start(connection), path)
            connection.execute("COMMIT")
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        raise _explain(error, path) from error


def _connect(path: Path, query: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{query}"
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
    return connection


def _is_started(connection: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file, which is what a crash during the very first write leaves."""
    if _pragma(connection, "application_id") != APPLICATION_ID:
        if path.stat().st_size:
            raise _not_a_journal(path)
        return False
    check_format(_pragma(connection, "user_version"), path)
    return True


def check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise InputError(
            f"{printable(path)} is in journal format {version}, from a newer brierly; this one "
            f"reads format {FORMAT}. Upgrade brierly."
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
        "Give --journal a journal's file, or a new name."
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
    return InputError(f"Cannot use {printable(path)}: {cause}. Nothing was recorded. {remedy}.")
