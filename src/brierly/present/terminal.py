"""A page as text for a terminal."""

import io

from rich.console import Console
from rich.table import Table
from rich.text import Text as Styled

from brierly.errors import printable
from brierly.present.page import Block, Figure, Heading, PageTable, Problem, Text, page_of
from brierly.results.base import Result

WIDTH = 80
_MOST_LINES = 50
_STYLES = {"verdict": "bold", "plain": "", "aside": "dim", "code": "dim"}
_COLOURS = {"error": "bold red", "warning": "yellow", "note": "dim"}


def text_of(result: Result) -> str:
    buffer = io.StringIO()
    show(result, Console(file=buffer, width=WIDTH, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(result: Result, console: Console) -> None:
    previous: Block | None = None
    for block in page_of(result, _MOST_LINES, brief=True):
        if isinstance(block, Figure):
            continue
        apart = isinstance(block, Heading | PageTable) or isinstance(previous, PageTable)
        if previous and apart and not isinstance(previous, Heading):
            console.print()
        _draw(block, console)
        previous = block


def _draw(block: Text | Heading | Problem | PageTable, console: Console) -> None:
    if isinstance(block, Text):
        # A command is broken by the shell's own rule, so that it can be pasted.
        lines = _continued(block.text, console.width) if block.style == "code" else [block.text]
        for line in lines:
            console.print(_styled(line, _STYLES[block.style]), soft_wrap=block.style == "code")
    elif isinstance(block, Heading):
        console.print(_styled(block.text, "bold underline"))
    elif isinstance(block, Problem):
        label = _styled(f"{block.title}: ", _COLOURS[block.severity])
        said = " ".join(filter(None, [block.text, block.why, block.remedy]))
        console.print(Styled.assemble(label, _styled(said)))
    else:
        console.print(_grid(block, console.width))
        if block.note:
            console.print(_styled(block.note, "dim"))


def _continued(command: str, width: int) -> list[str]:
    start, *options = command.split(" --")
    lines = [start]
    for option in options:
        inside_quotes = "".join(lines).replace("'\"'\"'", "").count("'") % 2
        if len(lines[-1]) + len(option) + 5 > width and not inside_quotes:
            lines[-1:] = [lines[-1] + " \\", " "]
        lines[-1] += f" --{option}"
    return lines


def _grid(table: PageTable, width: int) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for at, name in enumerate(table.header):
        is_label = at < table.labels
        grid.add_column(
            _styled(name),
            justify="left" if is_label else "right",
            no_wrap=not is_label,
            overflow="fold",
        )
    rows = [list(row) for row in table.rows]
    used = sum(max(map(len, column)) + 2 for column in zip(table.header, *rows, strict=True))
    if table.sketch and used + max(map(len, table.sketch)) <= width:
        grid.add_column(_styled(table.sketch[0]), no_wrap=True)
        rows = [[*row, line] for row, line in zip(rows, table.sketch[1:], strict=True)]
    for row in rows:
        grid.add_row(*map(_styled, row))
    return grid


def _styled(text: str, style: str = "") -> Styled:
    """Never markup, and never a control character."""
    return Styled(printable(text), style)
