"""A plan's values as commented TOML, for people to read and edit."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tomli_w

from brierly.errors import printable
from brierly.plan.tables import FORMAT, TABLES

_INTRODUCTIONS = {
    "worksheet": "What you declare. An audit checks what it can, and lists the rest as declared.",
    "options": "The options of every verb, with _ for -. One that is given otherwise is flagged.",
    "audit": "The options of audit alone.",
}
TO_FILL_IN = ("event", "time_horizon", "availability", "sample", "eligibility", "holdout")


def written(values: Mapping[str, Any], hints: Mapping[str, Any], remarks: Iterable[str]) -> str:
    """`hints` are values to show as comments, ready to be switched on."""
    lines = [
        *_comment("An evaluation plan for brierly. Use it with: brierly audit FILE --plan PLAN"),
        *(line for remark in remarks for line in _comment(remark)),
        f"format = {FORMAT}",
    ]
    values = dict.fromkeys(TO_FILL_IN, "") | dict(values)
    for table, known in TABLES.items():
        lines += ["", "", f"[{table}]", *_comment(_INTRODUCTIONS[table])]
        for key, value in {**values, **{k: hints[k] for k in hints if k not in values}}.items():
            if key in known:
                setting = f"{key} = {_inline(value)}"
                shown = setting if key in values else f"# {printable(setting)}"
                lines += ["", *_comment(known[key].help), shown]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> Iterator[str]:
    return (f"# {line}" for line in textwrap.wrap(printable(text), 78, break_on_hyphens=False))


def _inline(value: Any) -> str:
    """One line a value: the library would put a map under a header of its own."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_inline(k)} = {_inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
