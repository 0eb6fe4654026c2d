"""What a plan of unknown origin may not do: name a file, or have any expression evaluated."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from brierly.errors import InputError, quoted
from brierly.options import declared
from brierly.options.audit import AuditOptions

_OPERATOR = re.compile(r"[-+*/%<>=(),]")


def check_harmless(values: Mapping[str, Any], name: str, columns: Sequence[str]) -> None:
    known = declared(AuditOptions)
    for key, value in values.items():
        if not known[key].remote:
            raise InputError(
                f"{name} names a {key} file, which only a plan that is read from its own file may "
                f"do. Remove the key {key}, and give the {key} data separately."
                if known[key].takes.sort == "file"
                else f"{name} has the key {key}, which only a plan that is read from its own file "
                "may have. Remove it.",
                code="bad_plan",
                option=key,
            )
        is_expression = known[key].takes.is_expression and isinstance(value, str)
        if is_expression and not _is_plain(value, key, columns):
            raise InputError(
                f"{name}: {key} is {quoted(value)}, but here it can only be a column, or one "
                'comparison or difference such as "obs > 0.2". Simplify it.',
                code="bad_plan",
                option=key,
            )


def _is_plain(value: str, key: str, columns: Sequence[str]) -> bool:
    # The reader loads Polars, which a plan without expressions does not need.
    from brierly.sources.expression import KEYWORDS, is_simple_expression
    from brierly.sources.names import find
    from brierly.sources.plain_headers import is_typed_map

    if find(value, columns) or (key == "outcome" and is_typed_map(value)):
        return True
    is_name = not _OPERATOR.search(value) and not KEYWORDS & {*re.findall(r"\w+", value.lower())}
    return is_name or is_simple_expression(value)
