"""The tables of a plan file, and the checks of their keys and values."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from difflib import get_close_matches
from typing import Any

from brierly.errors import InputError, printable, quoted
from brierly.options import Declared, Options, declared
from brierly.options.audit import AuditOptions
from brierly.options.plan import Worksheet
from brierly.results.base import Finding

FORMAT = 1

TABLES: dict[str, dict[str, Declared]] = {
    "worksheet": dict(declared(Worksheet)),
    "options": {key: one for key, one in declared(Options).items() if key != "plan"},
    "audit": {k: one for k, one in declared(AuditOptions).items() if k not in declared(Options)},
}
_TABLE_OF = {key: table for table, keys in TABLES.items() for key in keys}


def read_tables(text: str, name: str) -> dict[str, dict[str, Any]]:
    """Each table's checked values. An empty text or list counts as not stated."""
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a plan in TOML: {printable(error)[:200]}. Text goes in quotes, as in "
            'outcome = "status". `brierly plan FILE` drafts one.',
            code="bad_plan",
        ) from None
    _check_format(document.pop("format", None), name)
    for table, values in document.items():
        if table not in TABLES:
            raise _unknown(table, None, name)
        if not isinstance(values, dict):
            raise InputError(
                f"{name}: {table} must be a table, under a line [{table}].", code="bad_plan"
            )
    return {table: _checked(table, document.get(table, {}), name) for table in TABLES}


def on_minutes(text: str) -> Iterator[Finding]:
    for key, number in re.findall(r"(?im)^\s*(lead|lookback)\s*=\s*.([0-9.]+) ?m\b", text):
        message = (
            f"The plan's {key} of {number}m is {number} minutes. Write {number}min if that is "
            "meant, or months in days."
        )
        yield Finding("plan_minutes", "warning", message)


def _check_format(version: Any, name: str) -> None:
    if type(version) is not int or version < 1:
        raise InputError(
            f"{name} needs its format version on the first line: format = {FORMAT}", code="bad_plan"
        )
    if version > FORMAT:
        raise InputError(
            f"{name} has format {version}, which is newer than this brierly reads ({FORMAT}). "
            "Upgrade brierly.",
            code="newer_format",
        )


def _unknown(key: str, table: str | None, name: str) -> InputError:
    where = f"in [{table}]" if table else "at the top"
    known = [*_TABLE_OF, *([] if table else TABLES)]
    close = get_close_matches(key[:100].lower().replace("-", "_"), known, 1)
    if key in _TABLE_OF:
        hint = f"Move it under [{_TABLE_OF[key]}]."
    elif close and key != "plan":
        home = _TABLE_OF.get(close[0], table)
        hint = f"Did you mean {close[0]}{(f', under [{home}]' if home != table else '')}?"
    else:
        hint = "Remove it. Keys are the options of `brierly plan --help`, with _ for -."
    return InputError(f"{name} has an unknown key {quoted(key)} {where}. {hint}", code="bad_plan")


def _checked(table: str, values: Mapping[str, Any], name: str) -> dict[str, Any]:
    found = {}
    for key, value in values.items():
        if (one := TABLES[table].get(key)) is None:
            raise _unknown(key, table, name)
        if value in ("", []):
            continue
        items = value if one.repeats and isinstance(value, list) else [value]
        try:
            parsed = tuple(_parsed(one, item) for item in items)
        except (ValueError, RecursionError) as expected:
            raise InputError(
                f"{name}: {key} in [{table}] takes {expected}, not {quoted(value)}.",
                code="bad_plan",
            ) from None
        found[key] = parsed if one.repeats else parsed[0]
    return found


def _parsed(one: Declared, value: Any) -> Any:
    """TOML values have types, so a value of the wrong one is a slip and is not converted."""
    if one.is_flag and not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    if isinstance(value, date) and one.takes.sort == "date":
        return value.isoformat()
    if isinstance(value, str) and one.takes.sort == "span":
        value = re.sub(r"(?i)m\s*$", "min", value)  # In format 1, 90m is minutes.
    parsed = one.takes.parse(value)
    if isinstance(parsed, str) and not isinstance(value, str):
        is_number = type(value) in (int, float)
        may_be_number = one.takes.sort in ("label", "date", "value")
        if not (may_be_number if is_number else one.takes.sort == "label"):
            raise ValueError("text in quotes")
    return parsed
