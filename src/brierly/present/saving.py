"""A result as a file."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from brierly.errors import InputError, printable, quoted
from brierly.export import write_csv
from brierly.journal import is_journal
from brierly.journal.transfer import is_export
from brierly.results.base import Result

_PAGES = ("html", "htm")


def json_of(result: Result) -> str:
    return json.dumps(result.to_dict(), allow_nan=False)


def save(result: Result, path: Path, form: str | None = None) -> None:
    ending = path.suffix.lower().removeprefix(".")
    form = form or ending
    if form not in (*_PAGES, "json", "csv"):
        raise InputError(
            f"Cannot tell what to write to {quoted(path)}. End it in .html, .json or .csv."
        )
    with writing(path, result.made.inputs):
        if form == "csv":
            write_csv(result.table(), path)
        elif form == "json":
            path.write_text(json_of(result), encoding="utf-8")
        else:
            if ending not in _PAGES:
                refuse_other_kind(path, "report", b"^<!doctype html>")
            path.write_text(
                import_module("brierly.present.report").html_of(result), encoding="utf-8"
            )


@contextmanager
def writing(path: Path, inputs: Iterable[Path]) -> Iterator[None]:
    """Around any write of a user's file: never over an input or a journal, and failing clearly."""
    try:
        is_named = path.exists() and any(one.exists() and path.samefile(one) for one in inputs)
        if is_named or _is_standard_input(path):
            raise InputError(
                f"{printable(path)} is an input, and is never overwritten. Choose another name."
            )
        if is_journal(path) or is_export(path):
            what = "a journal" if is_journal(path) else "a journal's export"
            raise InputError(
                f"{printable(path)} is {what}, and is never overwritten. Choose another name."
            )
        yield
    except OSError as error:
        raise InputError(f"Cannot write {printable(path)}: {error.strerror or error}.") from None


def refuse_other_kind(path: Path, kind: str, pattern: bytes) -> None:
    """In `--html *.csv`, the first of the data files is taken for the name to write to."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        opening = file.read(4096)
    if opening and not re.search(pattern, opening):
        raise InputError(
            f"{printable(path)} exists and is not an earlier {kind}. "
            "Choose another name, or remove that file."
        )


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(0))
    return False
