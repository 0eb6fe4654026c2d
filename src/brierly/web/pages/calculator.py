"""The calculator: a few typed rows of probability, events and total."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response

from brierly.columns.names import recognised
from brierly.errors import InputError, quoted
from brierly.options import Options
from brierly.present import words
from brierly.present.page import Block, Figure, Table, Text, page_of
from brierly.results.base import Result
from brierly.results.score import ScoreResult
from brierly.sources import Upload
from brierly.web.answers import page
from brierly.web.asking import VERBS, ask, opened
from brierly.web.forms import Field, Form, Values, field_of
from brierly.web.jobs import long_job
from brierly.web.pages.results import as_file, body_of
from brierly.web.site import Sent

router = APIRouter()
MOST_ROWS = 1_000
_COLUMNS = {"prob": "probability", "events": "events", "total": "total"}
_EXAMPLE = "10%   4  50\n30%  11  40\n50%  14  30\n70%  24  40\n90%  37  45"
_HELP = "One row a line, typed or pasted from a spreadsheet. 70% 24 40 means that 40 cases were "
_OPTIONS = ("percent", "decimal", "missing")
_FIELDS = (
    Field("rows", "Probability, events, total", _HELP + "given 70%, and 24 happened.", "prose"),
    Field("bins", "Bins", "A count, or edges such as 0,0.1,0.5,1.", flag="--bins"),
    Field(
        "baseline",
        "Baseline",
        "A probability to beat. If empty, the rate in these rows.",
        flag="--baseline",
    ),
    *(field_of(name, VERBS["score"].options[name]) for name in _OPTIONS),
)


@router.get("/calculator")
@long_job
def example() -> Response:
    return _calculate(Values(rows=_EXAMPLE), {})


@router.post("/calculator")
@long_job
def calculate(request: Request, sent: Sent) -> Response:
    return _calculate(sent.values, dict(request.query_params))


def _calculate(values: Values, query: dict[str, str]) -> Response:
    form = Form(values).add(*_FIELDS)
    keywords = form.keywords(["baseline", *_OPTIONS])
    if form.text("meaning") == "bin_means":
        keywords |= form.keywords(["bins"]) | {"bin_means": True}
    else:
        keywords["bins"] = "exact"
    try:
        source, columns = _source(form.text("rows"))
        result = ask("score", source, columns | keywords)
    except InputError as error:
        shown = [name for name in form.fields if name != "bins" or "bin_means" in keywords]
        in_a_row = re.search(r"\brow \d", str(error))
        form.refuse(InputError(str(error), option="rows") if in_a_row else error, shown, "rows")
        return page("calculator", form=form, body=None)
    return as_file(result, query, "calculator") or page(
        "calculator",
        form=form,
        body=body_of(result, _blocks(result), level=2),
        is_example=form.text("rows") == _EXAMPLE,
    )


def _source(text: str) -> tuple[Any, dict[str, str]]:
    """The rows, and the options that name their columns."""
    lines = text.strip("\n ").split("\n")
    if not text.strip():
        raise InputError("Type at least one row, such as: 70% 24 40", option="rows")
    if len(lines) > MOST_ROWS:
        raise InputError(f"The limit is {MOST_ROWS:,} rows. Upload more as a file.", option="rows")
    rows = [_cells(line, number) for number, line in enumerate(lines, 1)]
    if any(re.match(r"[\d.,-]", cell) for cell in rows[0]):
        columns = map(list, zip(*rows, strict=True))
        return dict(zip(_COLUMNS.values(), columns, strict=True)), _COLUMNS
    file = Upload("typed rows", "\n".join(map(";".join, rows)).encode())
    header = opened(file, Options())
    named = {role: recognised(header, f"--{role}")[:1] for role in _COLUMNS}
    others = iter(name for name in header.columns if [name] not in named.values())
    return file, {role: "".join(found) or next(others, role) for role, found in named.items()}


def _cells(line: str, number: int) -> list[str]:
    if not line.strip():
        return [""] * len(_COLUMNS)
    line = re.sub(" %", "%", line.strip(" "))
    # A comma between digits is a decimal mark, unless nothing else divides the cells.
    for divider in ("[\t;]", r",?\s+", ","):
        if len(cells := re.split(divider, line)) == len(_COLUMNS):
            return [cell.strip() for cell in cells]
    raise InputError(
        f"Row {number}, {quoted(line)}, needs three values: a probability, events and a total. "
        "Put spaces between them, as in: 70% 24 40",
        option="rows",
    )


def _blocks(result: Result) -> Iterator[Block]:
    """The usual page, with each row's part in the score before the first table or chart."""
    blocks = page_of(result, MOST_ROWS)
    first = next(at for at, block in enumerate(blocks) if isinstance(block, Table | Figure))
    yield from blocks[:first]
    assert isinstance(result, ScoreResult)
    if result.results[0].brier_bounds:
        yield Text("A bin's mean does not fix its cases' scores, so no row has an exact share.")
    else:
        yield _contributions(result)
    yield from (b for b in blocks[first:] if not (isinstance(b, Text) and b.style == "code"))


def _contributions(result: ScoreResult) -> Table:
    table = result.table("rows")
    rows = [
        [
            str(row["row"]),
            words.precise_percent(row["prob"]),
            *map(words.count, (row["events"], row["total"])),
            *(words.number(row[key], 4) for key in ("brier", "contribution")),
        ]
        for row in table.iter_rows(named=True)
    ]
    sums = [words.count(float(table[key].sum())) for key in ("events", "total")]
    rows.append(["All", "", *sums, "", words.number(result.results[0].score.value, 4)])
    note = "A row adds its own Brier score times its share of the cases. Lower is better."
    return Table(["Row", "Said", "Events", "Total", "Brier", "Adds"], rows, note)
