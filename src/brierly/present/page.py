"""A result as a list of blocks, which the terminal and the report each draw in their own way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from importlib import import_module
from typing import Any, Literal

from brierly.frozen import frozen
from brierly.results.base import EMPTY, Result, Severity


@frozen(slots=True)
class Text:
    """A `verdict` leads the page; an `aside` explains; `code` is to be typed as it is."""

    text: str
    style: Literal["verdict", "plain", "aside", "code"] = "plain"


@frozen(slots=True)
class Heading:
    text: str


@frozen(slots=True)
class Problem:
    severity: Severity
    text: str
    why: str | None = None
    remedy: str | None = None
    label: str | None = None

    @property
    def title(self) -> str:
        return self.label or self.severity.capitalize()


@frozen(slots=True)
class PageTable:
    """The first `labels` columns hold words and the rest numbers. `note` explains it in a line.

    `sketch` is a last column of characters, header first, for where there are no charts.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str | None = None
    labels: int = 1
    sketch: Sequence[str] | None = None


@frozen(slots=True)
class Figure:
    """The place for `result.chart(name, **choices)`. The terminal leaves it out."""

    name: str
    choices: Mapping[str, Any] = field(default_factory=dict)
    # The result to draw, where that is one target's and not the page's own.
    of: Result | None = None


Block = Text | Heading | Problem | PageTable | Figure


@frozen(slots=True)
class InReport:
    """Blocks that the terminal leaves out, to stay short."""

    blocks: Sequence[Block]


def page_of(result: Result, most: int, brief: bool = False) -> list[Block]:
    """The verb's page, with at most `most` lines in each list of groups or forecasters.

    Each verb has a module of its name here, with a `page` and its `TABLES`.
    """
    if result.parts:
        return list(_of_targets(result, most))
    found: list[Block] = []
    for one in import_module(f"brierly.present.{result.verb}").page(result, most):
        found += [one] if not isinstance(one, InReport) else [] if brief else one.blocks
    return found


def _of_targets(result: Result, most: int) -> Iterator[Block]:
    yield Text("Targets have scales of their own, so each is judged apart.", "verdict")
    for finding in result.findings:
        if finding.code == "for_target":
            yield Problem(finding.severity, finding.message)
    for group, part in result.parts:
        yield Heading("Target: " + " / ".join(value or EMPTY for value in group.values()))
        for block in page_of(part, most):
            if isinstance(block, Figure):
                yield replace(block, of=part)
            elif isinstance(block, Text) and block.style in ("verdict", "code"):
                yield from [Text(block.text)] if block.style == "verdict" else []
            else:
                yield block
    yield Text(result.made.command, "code")
