"""The one way to write a file that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from brierly.drafts import replacing
from brierly.errors import InputError, printable
from brierly.journal import is_journal
from brierly.journal.transfer import is_export


@contextmanager
def new_file(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """It replaces the old file whole or not at all, and never an input or a journal."""
    try:
        is_named = path.exists() and any(one.exists() and path.samefile(one) for one in inputs)
        if is_named or _is_standard_input(path):
            raise InputError(
                f"{printable(path)} is an input, and is never overwritten. Choose another name.",
                code="would_overwrite",
            )
        if is_journal(path) or is_export(path):
            what = "a journal" if is_journal(path) else "a journal's export"
            raise InputError(
                f"{printable(path)} is {what}, and is never overwritten. Choose another name.",
                code="would_overwrite",
            )
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"Cannot write {printable(path)}: {error.strerror or error}.", code="cannot_write"
        ) from None


def refuse_other_kind(path: Path, kind: str, pattern: bytes) -> None:
    """In `--html *.csv`, the first of the data files is taken for the name to write to."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        opening = file.read(4096)
    if opening and not re.search(pattern, opening):
        raise InputError(
            f"{printable(path)} exists and is not an earlier {kind}. "
            "Choose another name, or remove that file.",
            code="would_overwrite",
        )


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(0))
    return False
