"""A result as a file."""

import json
from importlib import import_module
from pathlib import Path

from brierly.errors import InputError, quoted
from brierly.export import write_csv
from brierly.results.base import Result
from brierly.writing import new_file, refuse_other_kind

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
    with new_file(path, result.made.inputs) as file:
        if form == "csv":
            write_csv(result.table(), file)
        elif form == "json":
            file.write(json_of(result).encode())
        else:
            if ending not in _PAGES:
                refuse_other_kind(path, "report", b"^<!doctype html>")
            file.write(import_module("brierly.present.report").html_of(result).encode())
