"""Fields made from declared options, their values, and where an error belongs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from starlette.datastructures import MultiDict

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options import Declared, flag_name
from brierly.sources.plain_headers import as_text

Values = MultiDict
Control = Literal[
    "text", "date", "secret", "lines", "prose", "tick", "ticks", "menu", "menus", "file"
]
Choices = Sequence[tuple[str, str]]
_LONGEST_CHOICE = 60


@frozen
class Field:
    """`flag` is the name by which the library's messages call it. `blank` stands for no value.

    A link to it leads to the element `anchor`, where that is not the field itself.
    """

    name: str
    label: str
    help: str = ""
    control: Control = "text"
    choices: Choices = ()
    blank: str = ""
    flag: str = ""
    anchor: str = ""


def field_of(name: str, one: Declared, columns: Sequence[str] | None = None) -> Field:
    """Given the file's `columns`, an option that names one becomes a menu."""
    help = re.sub(r" Repeats\.$", "", one.help)
    plain = Field(name, one.label_of(name), help, flag=flag_name(name))
    if columns is not None and one.takes.sort == "column":
        control: Control = "menus" if one.repeats else "menu"
        return replace(plain, control=control, choices=menu_of(columns), blank="None")
    if choices := list(one.takes.choices.items()):
        return replace(plain, control="menu", choices=choices, blank="Automatic")
    if one.takes.sort == "file":
        return replace(plain, control="file")
    if one.repeats:
        return replace(plain, control="lines", help=f"{help} One a line.")
    if one.is_flag:
        return replace(plain, control="tick")
    return replace(plain, blank="" if one.default is None else as_words(one.default))


def menu_of(names: Iterable[str]) -> Choices:
    most = _LONGEST_CHOICE
    return [(name, name if len(name) <= most else name[: most - 1] + "…") for name in names]


def sections_of(options: Mapping[str, Declared]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, one in options.items():
        found.setdefault(one.section, []).append(name)
    return found


@dataclass
class Form:
    """What was typed, and the `error`. That stands beside the field `fault`, or else on top."""

    values: Values
    fields: dict[str, Field] = field(default_factory=dict)
    error: str | None = None
    fault: str | None = None

    @cached_property
    def size(self) -> int:
        return sum(len(name) + len(value) for name, value in self.values.multi_items())

    def copy(self) -> "Form":
        return replace(self, values=Values(self.values), fields={})

    def add(self, *fields: Field) -> "Form":
        self.fields |= {one.name: one for one in fields}
        return self

    def text(self, name: str) -> str:
        return str(self.values.get(name, ""))

    def all(self, name: str) -> list[str]:
        return [value for value in self.values.getlist(name) if value.strip()]

    def keywords(self, names: Iterable[str]) -> dict[str, Any]:
        """These fields as a verb takes them. An empty one is not given."""
        found: dict[str, Any] = {}
        for name in filter(self.all, names):
            control, given = self.fields[name].control, self.all(name)
            if control == "lines":
                given = [line.strip() for line in "\n".join(given).split("\n") if line.strip()]
            many = control in ("lines", "menus", "ticks")
            if control != "file":
                found[name] = True if control == "tick" else given if many else given[-1].strip()
        return found

    def needs_look(self, names: Iterable[str]) -> bool:
        """Whether a folded section holds a value or the error."""
        return any(self.all(name) or name == self.fault for name in names)

    def refuse(
        self, error: InputError, shown: Iterable[str] | None = None, otherwise: str | None = None
    ) -> "Form":
        """Put the message beside that one of the `shown` fields which it concerns."""
        fields = [self.fields[name] for name in (self.fields if shown is None else shown)]
        flag = flag_name(error.option) if error.option else None
        holding = [one.name for one in fields if error.column in self.all(one.name)]
        named = [one.name for one in fields if one.name == error.option or one.flag == flag]
        both = [name for name in named if name in holding]
        self.error, self.fault = str(error), next(iter(both + holding + named), otherwise)
        return self


def as_typed(keywords: Mapping[str, Any], options: Mapping[str, Declared]) -> Values:
    """Checked options as they would stand in fields of text."""
    typed = Values()
    for name, value in keywords.items():
        if name in options and value is not False:
            each = value if options[name].repeats else [value]
            typed[name] = "\n".join(map(as_words, each))
    return typed


def as_words(value: Any) -> str:
    if isinstance(value, dict):
        if all(isinstance(inner, dict) for inner in value.values()):
            return "\n".join(as_text(dict([item])) for item in value.items())
        return as_text(value)
    if isinstance(value, tuple | list):
        return ",".join(map(as_words, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "on" if value is True else str(value)
