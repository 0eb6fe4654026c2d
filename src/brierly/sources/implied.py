"""A verb's source, opened, with the options that it implies."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

from brierly.errors import InputError, printable
from brierly.journal import Journal, is_journal
from brierly.journal.entry import MARKER
from brierly.options import Options, flag_name
from brierly.sources import Reading, Source
from brierly.sources.grid_rows import Settle, with_grid
from brierly.sources.layouts import open_layout
from brierly.sources.names import name_key
from brierly.sources.opening import refuse_forked
from brierly.sources.plain_headers import expected_headers, plain_header

SomeOptions = TypeVar("SomeOptions", bound=Options)


def opened(
    source: Any, keywords: Mapping[str, Any], options_class: type[SomeOptions], settle: Settle
) -> tuple[Source, SomeOptions]:
    """The options come back with those that the source implies, where none were given.

    `settle` gives the columns their roles, on which the rows of a grid depend.
    """
    refuse_forked()
    options = options_class.of(keywords)
    table: Source
    if not options.query and (journal := journal_of(source)) is not None:
        for keyword in filter(options.is_set, ("truth", "long", "output_type", "logits")):
            message = f"{flag_name(keyword)} cannot be used with a journal. Leave it out."
            raise InputError(message, code="option_clash", option=keyword)
        from brierly.sources.journal import open_journal

        table, implied = open_journal(journal, options, reading_of(options))
    else:
        with_rows = partial(with_grid, options=options, settle=settle)
        table, implied = open_layout(source, options, reading_of(options), with_rows)
        if MARKER in table.columns:
            raise InputError(
                f"{table.name} is a journal's export. Restore it first, with "
                "`brierly journal import FILE --journal NEW`, and name that journal.",
                code="is_journal",
            )
        if options.needs_time and not (options.time or options.resolved or "time" in implied):
            implied["time"] = plain_header(table, "--time", "time")
    if not implied:
        return table, options
    return table, options_class.of({**keywords, **implied})


def journal_of(source: Any) -> Journal | None:
    """The journal that a source names, if any. Ask before opening a file in any other way."""
    items = source if isinstance(source, list | tuple) else [source]
    for item in items:
        if isinstance(item, Journal) or (
            isinstance(item, str | os.PathLike) and is_journal(os.path.expanduser(item))
        ):
            if len(items) > 1:
                raise InputError(
                    f"{printable(os.fspath(item))} is a journal, which is read on its own. "
                    "Name only that one.",
                    code="is_journal",
                )
            return Journal(item)
    return None


def reading_of(options: Options) -> Reading:
    return Reading(
        encoding=options.encoding,
        sheet=options.sheet,
        separator=options.separator,
        decimal=options.decimal,
        date_order=options.date_order,
        missing=options.missing,
        real=getattr(options, "real", ()),
        void_or_competing=(*options.void, *options.competing),
        expected=expected_headers(options),
        ids=frozenset(map(name_key, (*options.id, *options.cluster)))
        - {*map(name_key, (*options.by, options.forecaster or ""))},
    )
