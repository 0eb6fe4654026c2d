"""Fields made from declared options, their values, and where an error belongs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from starlette.datastructures import MultiDict

from brierly.columns.names import as_text
from brierly.errors import InputError, quoted
from brierly.options import Declared, flag_name

Values = MultiDict
Control = Literal["text", "date", "secret", "lines", "prose", "tick", "menu", "menus", "file"]
Choices = Sequence[tuple[str, str]]

_LABELS = {
    "prob": "Probabilities",
    "positive": "Which outcome is the event",
    "void": "Annulled outcomes",
    "ordered": "Ordered categories",
    "percent": "Percentages without a % sign",
    "where": "Filter",
    "by": "Group by",
    "id": "What was forecast",
    "time": "Time of the event",
    "sd": "Standard deviation",
    "follow_up": "Follow-up time",
    "competing": "Competing outcomes",
    "missing": "Markers of an empty cell",
    "decimal": "Decimal mark",
    "min_questions": "Fewest questions",
    "only": "Only these forecasters",
    "sample_sha256": "Sample's SHA-256",
}
_CHOICES: dict[str, Choices] = {
    "updates": [(one, one) for one in ("all", "first", "last", "average")],
    "rule": [("brier", "Brier score"), ("log_loss", "Log loss"), ("rps", "RPS")],
    "decimal": [(".", "Point: 0.7"), (",", "Comma: 0,7")],
    "date_order": [("dmy", "Day first"), ("mdy", "Month first")],
    "scale": [("0-1", "0 to 1"), ("0-2", "0 to 2")],
}
_COLUMNS = "events total weight forecaster time issued resolved follow_up data_as_of by id cluster"


@dataclass(frozen=True)
class Field:
    """`flag` is the name by which the library's messages call it. `blank` stands for no value."""

    name: str
    label: str
    help: str = ""
    control: Control = "text"
    choices: Choices = ()
    blank: str = ""
    flag: str = ""


def field_of(name: str, one: Declared, columns: Sequence[str] | None = None) -> Field:
    """Given the file's `columns`, an option that names one becomes a menu."""
    label = _LABELS.get(name, name.replace("_", " ").capitalize())
    help, flag = re.sub(r" Repeats\.$", "", one.help), flag_name(name)
    if columns is not None and name in _COLUMNS.split():
        control: Control = "menus" if one.repeats else "menu"
        return Field(name, label, help, control, menu_of(columns), "None", flag)
    if name in _CHOICES:
        return Field(name, label, help, "menu", _CHOICES[name], "Automatic", flag)
    if one.repeats:
        return Field(name, label, f"{help} One a line.", "lines", flag=flag)
    if one.is_flag:
        return Field(name, label, help, "tick", flag=flag)
    default = "" if one.default is None else _text(one.default)
    return Field(name, label, help, blank=default, flag=flag)


def menu_of(names: Iterable[str]) -> Choices:
    return [(name, name if len(name) <= 60 else name[:59] + "…") for name in names]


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
    remedies: tuple[str, ...] = ()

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
            many = control in ("lines", "menus")
            found[name] = True if control == "tick" else given if many else given[-1].strip()
        return found

    def needs_look(self, names: Iterable[str]) -> bool:
        """Whether a folded section holds a value, the error or a remedy for it."""
        return any(self.all(name) or name in (self.fault, *self.remedies) for name in names)

    def refuse(
        self, error: InputError, shown: Iterable[str] | None = None, otherwise: str | None = None
    ) -> "Form":
        """Put the message beside that one of the `shown` fields which it concerns."""
        fields = [self.fields[name] for name in (self.fields if shown is None else shown)]
        self.error = message = str(error)
        # Users' text is in quotes, and may look like an option.
        flags = re.findall(r"--[a-z][a-z\d-]*", re.sub(r'"[^"]*"', "", message))
        named = [one.name for flag in flags for one in fields if one.flag == flag]
        holding = [
            one.name
            for one in fields
            if any(f"column {quoted(value)}" in message for value in self.all(one.name))
        ]
        known = [error.option] if error.option else []
        known = [name for name in known if name in {one.name for one in fields}]
        self.fault = next(iter(known + holding + named), otherwise)
        self.remedies = tuple(name for name in dict.fromkeys(named) if name != self.fault)
        return self


def as_typed(keywords: Mapping[str, Any], options: Mapping[str, Declared]) -> Values:
    """Checked options as they would stand in fields of text."""
    typed = Values()
    for name, value in keywords.items():
        if name in options and value is not False:
            each = value if options[name].repeats else [value]
            typed[name] = "\n".join(map(_text, each))
    return typed


def _text(value: Any) -> str:
    if isinstance(value, dict):
        if all(isinstance(inner, dict) for inner in value.values()):
            return "\n".join(as_text(dict([item])) for item in value.items())
        return as_text(value)
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "on" if value is True else str(value)
