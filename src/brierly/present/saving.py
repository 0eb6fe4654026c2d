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
    if form not in (*_PAGES, "json", "csv", "md"):
        raise InputError(
            f"Cannot tell what to write to {quoted(path)}. End it in .html, .json, .csv or .md.",
            code="bad_suffix",
        )
    with new_file(path, result.made.inputs) as file:
        if form == "csv":
            write_csv(result.table(), file)
        elif form == "md":
            file.write(import_module("brierly.present.markdown").markdown_of(result).encode())
        elif form == "json":
            file.write(json_of(result).encode())
        else:
            if ending not in _PAGES:
                refuse_other_kind(path, "report", b"^<!doctype html>")
            file.write(import_module("brierly.present.report").html_of(result).encode())


def save_charts(result: Result, folder: Path) -> None:
    """Each chart as an SVG file of its name."""
    charts = import_module("brierly.present.charts")
    if not (names := charts.names(result)):
        raise InputError(
            "This result has nothing to draw. Leave --charts out.",
            code="no_charts",
            option="charts",
        )
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        message = f"Cannot make the folder {quoted(folder)}: {error.strerror}."
        raise InputError(message, code="cannot_write", option="charts") from None
    for name in names:
        charts.chart(result, name).save(folder / f"{name}.svg")
