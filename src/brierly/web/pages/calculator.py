"""The calculator: a few typed rows of probability, events and total."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response

from brierly.cells.numbers import decimal_marks
from brierly.errors import InputError, quoted
from brierly.options import Options
from brierly.present import words
from brierly.present.page import Block, Figure, PageTable, Text, page_of
from brierly.present.report import html_of
from brierly.results.base import Result
from brierly.results.score import ScoreResult
from brierly.sources import Upload
from brierly.sources.plain_headers import recognised
from brierly.web import answers
from brierly.web.answers import form_page, see
from brierly.web.asking import VERBS, ask, opened
from brierly.web.forms import Field, field_of
from brierly.web.jobs import long_job
from brierly.web.pages.results import as_file, body_of
from brierly.web.site import Here, Sent, Typed
from brierly.web.terms import terms_of
from brierly.web.workers import in_worker

router = APIRouter()
MOST_ROWS = 1_000
_COLUMNS = {"prob": "probability", "events": "events", "total": "total"}
_EXAMPLE = "10%   4  50\n30%  11  40\n50%  14  30\n70%  24  40\n90%  37  45"
_HELP = "One row a line, typed or pasted from a spreadsheet. 70% 24 40 means that 40 cases were "
_OPTIONS = ("percent", "decimal", "missing")
_FIELDS = (
    Field("rows", "Probability, events, total", _HELP + "given 70%, and 24 happened.", "prose"),
    Field(
        "bins",
        "Edges of the bins",
        "If you know them: 0,0.1,0.5,1, or 10 for ten of equal width. If not, as for tenths of the "
        "cases, leave this empty and put the rows in order.",
        flag="--bins",
    ),
    Field(
        "baseline",
        "Baseline",
        "A probability to beat. If empty, the rate in these rows.",
        flag="--baseline",
    ),
    *(field_of(name, VERBS["score"].options[name]) for name in _OPTIONS),
)


@router.post("/calculator")
def calculate(site: Here, sent: Sent, download: str = "") -> Response:
    kept = site.forms.keep()
    kept.put(sent.values)
    return see("/calculator", form=kept.key, download=download)


@router.get("/calculator")
@long_job
def calculator(request: Request, form: Typed, download: str = "") -> Response:
    form.values.setdefault("rows", _EXAMPLE)
    keywords = form.add(*_FIELDS).keywords(["baseline", *_OPTIONS])
    if form.text("meaning") == "bin_means":
        keywords |= form.keywords(["bins"]) | {"bin_means": True}
    else:
        keywords["bins"] = "exact"
    try:
        source, implied = _source(form.text("rows"))
        result = ask("score", source, implied | keywords)
        blocks = list(_blocks(result))
    except InputError as error:
        shown = [name for name in form.fields if name != "bins" or "bin_means" in keywords]
        form.refuse(error, () if error.column else shown, "rows")
        return form_page("calculator", form=form, body=None)
    if download == "report":
        report = in_worker(partial(html_of, result, blocks))
        return answers.download(report, "calculator-score.html", "text/html")
    terms = terms_of(lambda name: f"#{name}" if name in form.fields else None)
    return as_file(result, request.query_params, "calculator") or form_page(
        "calculator",
        form=form,
        body=body_of(result, blocks, level=2, terms=terms),
        is_example=form.text("rows") == _EXAMPLE,
    )


def _source(text: str) -> tuple[Any, dict[str, str]]:
    """The rows, and the options that they imply."""
    lines = text.strip("\n ").split("\n")
    if not text.strip():
        raise InputError("Type at least one row, such as: 70% 24 40", option="rows")
    rows = [row for at, line in enumerate(lines[: MOST_ROWS + 1], 1) for row in _rows(line, at)]
    if len(rows) > MOST_ROWS:
        raise InputError(f"The limit is {MOST_ROWS:,} rows. Upload more as a file.", option="rows")
    if any(re.match(r"[\d.,-]", cell) for cell in rows[0]):
        columns = map(list, zip(*rows, strict=True))
        # As in a file, any cell's decimal mark settles that of all: beside 0,001, 2.000 is 2000.
        marks = decimal_marks(pl.Series([cell for row in rows for cell in row]))
        decimal = {"decimal": marks.pop()} if len(marks) == 1 else {}
        return dict(zip(_COLUMNS.values(), columns, strict=True)), _COLUMNS | decimal
    file = Upload("typed rows", "\n".join(map(";".join, rows)).encode())
    header = opened(file, Options())
    named = {role: recognised(header, f"--{role}")[:1] for role in _COLUMNS}
    others = iter(name for name in header.columns if [name] not in named.values())
    return file, {role: "".join(found) or next(others, role) for role, found in named.items()}


def _rows(line: str, number: int) -> list[list[str]]:
    """One row or, where semicolons stand between whole rows, several."""
    line = re.sub(" %", "%", line.strip(" "))
    parts = line.strip("\t;, ").split(";")
    each = [_cells(part.strip()) for part in parts if part.strip()]
    if all(each):
        return each or [[""] * len(_COLUMNS)]
    # A spreadsheet pads a row with empty cells.
    if cells := _cells(line) or _cells(line.rstrip("\t;, ")) or _cells(line.strip("\t;, ")):
        return [cells]
    raise InputError(
        f"Row {number}, {quoted(line)}, needs three values: a probability, events and a total. "
        "Put spaces between them, as in: 70% 24 40",
        option="rows",
    )


def _cells(row: str) -> list[str]:
    # A comma between digits is a decimal mark, unless nothing else divides the cells.
    dividers = ["[\t;]"] if ";" in row else ["\t", r",?\s+", ","]
    splits = ([cell.strip() for cell in re.split(divider, row)] for divider in dividers)
    return next((cells for cells in splits if len(cells) == len(_COLUMNS)), [])


def _blocks(result: Result) -> Iterator[Block]:
    """The usual page, with each row's part in the score before the first table or chart."""
    blocks = page_of(result, MOST_ROWS)
    first = next(at for at, block in enumerate(blocks) if isinstance(block, PageTable | Figure))
    yield from blocks[:first]
    assert isinstance(result, ScoreResult)
    if result.results[0].brier_bounds:
        yield Text("A bin's mean does not fix its cases' scores, so no row has an exact share.")
    else:
        yield _contributions(result)
    yield from (b for b in blocks[first:] if not (isinstance(b, Text) and b.style == "code"))


def _contributions(result: ScoreResult) -> PageTable:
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
    return PageTable(["Row", "Said", "Events", "Total", "Brier", "Adds"], rows, note)
