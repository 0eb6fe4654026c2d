"""A result's page, and what hangs from it: downloads, single charts and the monitor's groups."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import pairwise
from typing import Any, TypeVar

import polars as pl
from fastapi import HTTPException, Response
from markupsafe import Markup

from brierly.correction import to_json
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.journal import Journal
from brierly.options import Options
from brierly.present import alerts, charts, monitor, report, saving, tables, words
from brierly.present.page import Block, Figure, Problem, Text, page_of
from brierly.results.base import Result
from brierly.results.monitor import MonitorResult, Status
from brierly.results.recalibrate import RecalibrateResult
from brierly.web.answers import csv_download, download, link, page, stem_of
from brierly.web.asking import Asked, opened
from brierly.web.glance import Glance, Rows
from brierly.web.roles import READING
from brierly.web.terms import Terms, term, terms_of
from brierly.web.workers import in_worker

Item = TypeVar("Item")
Draw = Callable[[Iterable[Block] | None], Markup]

_MOST_LINES = 100
_ROWS_A_PAGE = 200
_MOST_TILES = 200
_STATES = {"alert": "Need attention", "fine": "No alert", "too_little_data": "Cannot tell"}
_NAMES = {
    "reliability_resolution": "Reliability and resolution",
    "roc": "ROC curve",
    "murphy": "Murphy diagram",
    "rolling": "Rolling skill",
}


@frozen
class Tile:
    key: str
    name: str
    state: str
    figures: str


def shown(
    result: Result,
    query: Mapping[str, str],
    name: str,
    path: str,
    **around: Any,
) -> Response:
    """The view that the `query` asks for. `name` is the source's, and `path` the result's.

    Given the `source`, rows that findings name can be shown. `terms` link options to their fields.
    """
    if (file := as_file(result, query, name)) is not None:
        return file
    form, source, terms = map(around.get, ("form", "source", "terms"))
    terms = terms or terms_of(lambda name: f"#{name}" if form and name in form.fields else None)
    terms = terms | _commands(result, path) | (_row_links(result, path) if source else {})
    draw = partial(body_of, result, terms=terms)
    around |= {"result": result, "name": name, "path": path, "title_of": _title_of}
    around |= {"part": None, "board": {}, "rest": "", "rows": None}
    if chart := query.get("chart"):
        charts.draw(result, chart)  # It refuses a chart that this result does not have.
        blocks: list[Block] = [Text(_title_of(chart), "verdict"), Figure(chart)]
        around |= {"body": draw(blocks), "part": _title_of(chart)}
    elif key := query.get("group"):
        around |= _group(result, key, draw)
    elif source and (finding := query.get("rows")):
        around |= _rows(result, source, finding, query.get("start", ""), draw)
    else:
        around |= _whole(result, draw)
    corrections = result.mapped if isinstance(result, RecalibrateResult) else ()
    listed = {"charts": charts.names(result), "tables": _tables(result), "corrections": corrections}
    return page("result", **listed, **around)


def body_of(
    result: Result,
    blocks: Iterable[Block] | None = None,
    level: int = 1,
    terms: Terms | None = None,
) -> Markup:
    given = page_of(result, report.MOST_LINES) if blocks is None else list(blocks)
    # An aside that leads to a command is advice for the command line; the page has a button.
    advice = {
        at
        for first, (one, then) in enumerate(pairwise(given))
        if isinstance(then, Text) and then.style == "code" and then.text != result.made.command
        if isinstance(one, Text) and one.style == "aside"
        for at in (first, first + 1)
    }
    kept = [block for at, block in enumerate(given) if at not in advice]
    return in_worker(partial(report.body_of, result, kept, level=level, terms=terms or terms_of()))


def as_file(
    result: Result, query: Mapping[str, str], name: str, for_program: bool = False
) -> Response | None:
    stem = f"{stem_of(name)}-{result.verb}"
    if (wanted := query.get("download")) == "report":
        return download(in_worker(partial(report.html_of, result)), f"{stem}.html", "text/html")
    if wanted == "json":
        return download(saving.json_of(result), f"{stem}.json", "application/json")
    if wanted == "correction" and isinstance(result, RecalibrateResult):
        at = query.get("at", "")
        one = _numbered(result.corrections, at, "correction") if at else result.correction
        return download(to_json(one), f"{stem_of(name)}-correction.json", "application/json")
    if wanted:
        raise InputError(f"download takes report or json, not {quoted(wanted)}.", code="bad_option")
    if table := query.get("table"):
        return csv_download(result.table(table), f"{stem}-{table}.csv", marked=not for_program)
    return None


def _numbered(items: Sequence[Item], number: str, what: str) -> Item:
    if (found := {str(at): item for at, item in enumerate(items, 1)}.get(number)) is None:
        raise HTTPException(404, f"This result has no such {what}.")
    return found


def _commands(result: Result, path: str) -> Terms:
    """What stands for the commands that the library's sentences advise."""
    links = {name: term(_title_of(name), link(path, table=name)) for name in tables.makers(result)}
    found = {f"--table {name}": Markup("the table ") + one for name, one in links.items()}
    found |= {f"{name} (--export FILE)": one for name, one in links.items()}
    return found | {"`brierly plan`": term("Worksheet", link("/worksheet"))}


def _row_links(result: Result, path: str) -> Terms:
    anchor = Markup('<a href="{}">{}</a>')
    return {
        (phrase := words.rows_named(finding)): anchor.format(link(path, rows=at), phrase)
        for at, finding in enumerate(result.findings, 1)
        if finding.rows
    }


def _rows(result: Result, source: Asked, number: str, typed: str, draw: Draw) -> dict[str, Any]:
    """The rows that a finding names, as they stand in the file."""
    finding = _numbered(result.findings, number, "finding")
    start = int(typed) if typed.isdecimal() and len(typed) < 9 else 0
    numbers = finding.rows[start : start + _ROWS_A_PAGE]
    reading = {key: value for key, value in result.made.options.items() if key in READING}
    columns, lines = in_worker(partial(_lines, source, reading, numbers))
    rows = {"columns": columns, "lines": lines if numbers else [], "finding": finding}
    rows |= {"number": number, "start": start, "per_page": _ROWS_A_PAGE}
    heading = Text(f"{words.counted(finding.count, 'row')} of the data", "verdict")
    problem = Problem(finding.severity, finding.message, finding.why, finding.remedy)
    return {"body": draw([heading, problem]), "part": "Rows", "rows": rows}


def _lines(
    source: Asked, reading: Mapping[str, Any], numbers: Sequence[int]
) -> tuple[Sequence[str], Rows]:
    if isinstance(source, Journal):
        # A journal's rows are numbered as its entries.
        frame = source.frame().filter(pl.col("entry").is_in(numbers))
        columns = [name for name in frame.columns if frame[name].count() and name != "entry"]
        cells = frame.select(pl.col(columns).cast(pl.String).fill_null("")).rows()
        return columns, list(zip(frame["entry"], map(list, cells), strict=True))
    glance = Glance.of(opened(source, Options.of(reading)))
    return glance.columns, glance.rows(numbers)


def _tables(result: Result) -> list[str]:
    """Those with something in them. The ones as long as the input are made only on request."""
    long = result.row_tables
    return [name for name in tables.makers(result) if name in long or result.table(name).height]


def _title_of(name: str) -> str:
    return _NAMES.get(name) or name.replace("_", " ").capitalize()


def _whole(result: Result, draw: Draw) -> dict[str, Any]:
    """The monitor's groups come by state, straight after its verdict and alerts."""
    if not (board := _board(result)):
        return {"body": draw(None)}
    blocks = page_of(result, _MOST_LINES)
    at = next(at for at, block in enumerate(blocks) if at and not isinstance(block, Problem))
    body, rest = draw(blocks[:at]), draw(blocks[at:])
    return {"body": body, "board": board, "rest": rest}


def _group(result: Result, key: str, draw: Draw) -> dict[str, Any]:
    if isinstance(result, MonitorResult):
        for status in result.groups:
            if _key(status) == key:
                body = draw(monitor.group_page(result, status, _MOST_LINES))
                return {"body": body, "part": _name(result, status)}
    raise HTTPException(404, "This result has no such group.")


def _key(status: Status) -> str:
    """The same for a group whatever others come and go."""
    return sha256(ascii((status.forecaster, *status.group.items())).encode()).hexdigest()[:12]


def _name(result: MonitorResult, status: Status) -> str:
    group = words.group_name(status.group)
    return group if len(result.overall) == 1 else f"{status.forecaster}: {group}"


def _board(result: Result) -> dict[str, tuple[str, int, list[Tile]]]:
    """By state: its title, how many groups are in it, and the first of them."""
    if not isinstance(result, MonitorResult) or len(result.groups) < 2:
        return {}
    board = {}
    for state, title in _STATES.items():
        if found := [status for status in result.groups if status.state == state]:
            board[state] = title, len(found), [_tile(result, one) for one in found[:_MOST_TILES]]
    return board


def _tile(result: MonitorResult, status: Status) -> Tile:
    recent = status.recent
    figures = f"Skill lately {words.value(recent.skill, words.percent)}" if recent else "No scores"
    if status.last_due:
        last = f"Last due {alerts.when(result, status.last_due)}"
        figures = last if status.obstacle == "no_recent_forecasts" else f"{figures} · {last}"
    return Tile(_key(status), _name(result, status), monitor.state(status).lower(), figures)
