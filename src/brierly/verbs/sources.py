"""A verb's source, opened, with its options."""

from collections.abc import Mapping
from typing import Any, TypeVar

from brierly.options import Options
from brierly.read import Reading, Source, open_source
from brierly.validate.names import expected_headers

SomeOptions = TypeVar("SomeOptions", bound=Options)


def opened(
    source: Any, keywords: Mapping[str, Any], options_class: type[SomeOptions]
) -> tuple[Source, SomeOptions]:
    options = options_class.of(keywords)
    return open_source(source, reading_of(options)), options


def reading_of(options: Options) -> Reading:
    return Reading(
        encoding=options.encoding,
        sheet=options.sheet,
        separator=options.separator,
        decimal=options.decimal,
        date_order=options.date_order,
        missing=options.missing,
        expected=expected_headers(options),
    )
