"""A result as a list of blocks, which the terminal and the report each draw in their own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from brierly.results.base import Result, Severity


@dataclass(frozen=True, slots=True)
class Text:
    """A `verdict` leads the page; an `aside` explains; `code` is to be typed as it is."""

    text: str
    style: Literal["verdict", "plain", "aside", "code"] = "plain"


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Severity
    text: str
    why: str | None = None
    remedy: str | None = None
    label: str | None = None

    @property
    def title(self) -> str:
        return self.label or self.severity.capitalize()


@dataclass(frozen=True, slots=True)
class Table:
    """The first `labels` columns hold words and the rest numbers. `note` explains it in a line.

    `sketch` is a last column of characters, header first, for where there are no charts.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str | None = None
    labels: int = 1
    sketch: Sequence[str] | None = None


@dataclass(frozen=True, slots=True)
class Figure:
    """The place for `result.chart(name, **choices)`. The terminal leaves it out."""

    name: str
    choices: Mapping[str, Any] = field(default_factory=dict)


Block = Text | Heading | Problem | Table | Figure


def page_of(result: Result, most: int) -> list[Block]:
    """The verb's page, with at most `most` lines in each list of groups or forecasters.

    Each verb has a module of its name here, with a `page` and its `TABLES`.
    """
    return list(import_module(f"brierly.present.{result.verb}").page(result, most))
