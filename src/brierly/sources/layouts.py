"""Forecasts as people hold them: in a database or a hub, nested, long, or apart from outcomes.

The code for each is imported when a source needs it, so that a plain file is scored sooner.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from brierly.errors import InputError
from brierly.journal import Journal, is_journal
from brierly.options import Options
from brierly.options.parse import InMemory
from brierly.sources.arrays import is_bare
from brierly.sources.looks_long import refuse_long
from brierly.sources.nested import implied_by_fields, with_fields
from brierly.sources.opening import open_source
from brierly.sources.options import DATABASE_URL, Reading
from brierly.sources.source import Source

Opened = tuple[Source, dict[str, Any]]


def open_layout(
    source: Any, options: Options, reading: Reading, with_rows: Callable[[Source], Opened]
) -> Opened:
    """A source with one forecast and its outcome in each row, and the options that it implies.

    `with_rows` settles the rows of a grid.
    """
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):
        from brierly.sources.hub import Hub, hub_of, open_hub

        if isinstance(source, Hub):
            return open_hub(source, options)
        if (folder := hub_of(source)) is not None:
            truth = _open_truth(source, options, reading)
            return open_hub(Hub.read(folder, truth, options, reading), options)
    truth = _open_truth(source, options, reading)
    if options.output_type:
        raise InputError(
            "--output-type is for a hub's folder, which holds model-output. Leave it out.",
            code="option_clash",
            option="output_type",
        )
    if is_database(source):
        from brierly.sources.database import open_database

        table: Source = open_database(source, options.query, reading)
    else:
        sheet = None if _is_workbook(options.truth) and not _is_workbook(source) else reading.sheet
        table = open_source(source, replace(reading, sheet=sheet))
    table, implied = with_rows(table)
    if not implied:
        table = with_fields(table, options)
        implied = implied_by_fields(table, options)

    def so_far() -> Options:
        return type(options).of(options.as_keywords() | implied) if implied else options

    if truth is None and is_bare(table):
        raise InputError(
            f"{table.name} is a bare array. Give the outcomes as another, with --truth.",
            code="option_needed",
            option="truth",
        )
    if truth is not None:
        from brierly.sources.join import with_truth

        table, more = with_truth(table, with_fields(truth, options, forecasts=False), so_far())
        implied |= more
    if not options.long:
        refuse_long(table, so_far())
        return table, implied
    from brierly.sources.long import with_long

    table, more = with_long(table, so_far())
    return table, implied | more


def is_database(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    if DATABASE_URL.match(text := os.fsdecode(source)) or is_journal(
        path := os.path.expanduser(text)
    ):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


def _is_workbook(source: Any) -> bool:
    """Of two sources, --sheet is for the first that is."""
    name = source if isinstance(source, str) else getattr(source, "name", source)
    return isinstance(name, str | InMemory) and str(name).lower().endswith((".xlsx", ".xlsm"))


def _open_truth(source: Any, options: Options, reading: Reading) -> Source | None:
    """A query is for the forecasts or, if they are in no database, for the outcomes."""
    truth = options.truth.value if isinstance(options.truth, InMemory) else options.truth
    query = options.query if options.query and not is_database(source) else None
    if query and not is_database(truth):
        raise InputError(
            "--query is for a SQLite file or a database's URL, and the source is neither. Check "
            "its name, or leave the query out.",
            code="option_clash",
            option="query",
        )
    if truth is None:
        return None
    if not query and (isinstance(truth, Journal) or (isinstance(truth, str) and is_journal(truth))):
        return open_source(Journal(truth).frame(), reading)
    if not is_database(truth):
        sheet = None if _is_workbook(source) or not _is_workbook(truth) else reading.sheet
        return open_source(truth, replace(reading, sheet=sheet, separator=None))
    from brierly.sources.database import open_database

    try:
        return open_database(truth, query, reading)
    except InputError as error:
        if error.code != "option_needed" or query == options.query:
            raise
    raise InputError(
        "One --query cannot read both the forecasts and the outcomes. Join them in the query, "
        "or save the outcomes as a file.",
        code="option_clash",
        option="truth",
    )
