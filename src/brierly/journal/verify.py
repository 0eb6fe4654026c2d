"""Recompute the chain, and compare it with the stored head and a published one."""

import marshal
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from brierly.errors import InputError, quoted
from brierly.journal import index
from brierly.journal.entry import COLUMNS, FORMAT, GENESIS, link
from brierly.journal.records import Verification
from brierly.journal.store import SCHEMA, DamagedError, Head, JournalStore, copied, opened


class BrokenChainError(Exception):
    """The first place at which the entries are not those that were written."""


def walk(rows: Iterable[Sequence[Any]]) -> Iterator[Head]:
    """The head after each stored row, for as long as the rows are sound."""
    digest = GENESIS
    for number, row in enumerate(rows, start=1):
        if row[0] != number:
            raise BrokenChainError(f"Entry {number:,} was removed or moved.")
        try:
            digest = link(digest, number, row[1:-1])
        except (TypeError, UnicodeError):
            raise BrokenChainError(f"Entry {number:,} holds something that is not text.") from None
        if digest != row[-1]:
            raise BrokenChainError(f"Entry {number:,} was edited, or swapped with another.")
        yield Head(number, digest)


def verify(path: Path, published: str | None) -> Verification:
    if published is not None:
        published = published.strip().lower()
        if not re.fullmatch("[0-9a-f]{64}", published):
            raise InputError(
                f"--head {quoted(published, 70)} is not a head digest. Give all 64 characters "
                "that `brierly journal verify` printed.",
                code="bad_option",
                option="head",
            )
    head = Head(0, GENESIS)
    published_entry = 0 if published == GENESIS else None
    problem = None
    try:
        with opened(path, "read") as original, copied(original) as store:
            query = f"SELECT {', '.join(COLUMNS)} FROM entries ORDER BY entry"
            for head in walk(store.connection.execute(query)):
                if head.digest == published:
                    published_entry = head.entries
            _check_file(store, head)
    except (BrokenChainError, DamagedError) as error:
        problem = str(error)
    if problem is None and published and published_entry is None:
        problem = (
            "No entry has the published head: entries up to it were removed or rewritten, "
            "or it is the head of another journal."
        )
    return Verification(problem is None, head.entries, head.digest, problem, published_entry)


def _check_file(store: JournalStore, found: Head) -> None:
    stored = store.head()
    if stored.entries > found.entries:
        raise BrokenChainError(
            f"The last entries were removed: {found.entries:,} are left of {stored.entries:,}."
        )
    if stored != found:
        raise BrokenChainError("The last entry is not the one that the journal last wrote.")
    # A trigger or a stale index would change what commands see without touching an entry.
    is_indexed = store.version() == FORMAT
    schema = store.connection.execute(
        "SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' "
        "AND NOT (type = 'table' AND name IN ('words_data', 'words_idx', 'words_config'))"
    )
    if {sql for (sql,) in schema} != {*SCHEMA, *(index.SCHEMA if is_indexed else ())}:
        raise BrokenChainError("The file's tables, indexes or triggers were changed.")
    (report,) = store.connection.execute("PRAGMA integrity_check(1)").fetchone()
    if report != "ok":
        raise DamagedError(store.path, report)
    if is_indexed:
        _check_index(store, found)


def _check_index(copy: JournalStore, head: Head) -> None:
    def digest() -> bytes:
        found = sha256()
        for row in index.contents(copy.connection):
            found.update(marshal.dumps(row, 2))  # Later versions depend on objects' identity.
        return found.digest()

    with copy.decoding():
        stored, length = digest(), index.length(copy.connection)
    index.drop(copy.connection)
    index.create(copy.connection)
    index.extend(copy.connection, length)
    if length > head.entries or digest() != stored:
        raise BrokenChainError(
            "The entries are sound, but the index that lists them was changed. "
            "Export the journal, and import that into a new file."
        )
