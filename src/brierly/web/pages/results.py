"""A result's page, and what hangs from it: downloads, single charts and the monitor's groups."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from fastapi import HTTPException, Response
from markupsafe import Markup

from brierly.errors import InputError, quoted
from brierly.export import write_csv
from brierly.present import charts, monitor, report, saving, tables, words
from brierly.present.page import Block, Figure, Problem, Text, page_of
from brierly.results.base import Result
from brierly.results.monitor import MonitorResult, Status
from brierly.web.answers import download, page
from brierly.web.workers import in_worker

_MOST_LINES = 100
_MOST_TILES = 200
_STATES = {"alert": "Need attention", "fine": "No alert", "too_little_data": "Too little data"}
_NAMES = {
    "reliability_resolution": "Reliability and resolution",
    "roc": "ROC curve",
    "murphy": "Murphy diagram",
    "rolling": "Rolling skill",
}


@dataclass(frozen=True)
class Tile:
    key: str
    name: str
    state: str
    figures: str


def shown(
    result: Result, query: Mapping[str, str], name: str, path: str, **around: Any
) -> Response:
    """The view that the `query` asks for. `name` is the source's, and `path` the result's."""
    if (file := as_file(result, query, name)) is not None:
        return file
    around |= {"result": result, "name": name, "path": path, "title_of": _title_of}
    around |= {"part": None, "board": {}, "rest": ""}
    if chart := query.get("chart"):
        charts.draw(result, chart)  # It refuses a chart that this result does not have.
        blocks: list[Block] = [Text(_title_of(chart), "verdict"), Figure(chart)]
        around |= {"body": body_of(result, blocks), "part": _title_of(chart)}
    elif key := query.get("group"):
        around |= _group(result, key)
    else:
        around |= _whole(result)
    return page("result", charts=charts.names(result), tables=_tables(result), **around)


def body_of(result: Result, blocks: Iterable[Block] | None = None, level: int = 1) -> Markup:
    chosen = None if blocks is None else list(blocks)
    return in_worker(partial(report.body_of, result, chosen, level=level))


def as_file(result: Result, query: Mapping[str, str], name: str) -> Response | None:
    stem = f"{name.removesuffix('.gz').rsplit('.', 1)[0]}-{result.verb}"
    if (wanted := query.get("download")) == "report":
        return download(in_worker(partial(report.html_of, result)), f"{stem}.html", "text/html")
    if wanted == "json":
        return download(saving.json_of(result), f"{stem}.json", "application/json")
    if wanted:
        raise InputError(f"download takes report or json, not {quoted(wanted)}.")
    if table := query.get("table"):
        write_csv(result.table(table), written := io.BytesIO())
        return download(written.getvalue(), f"{stem}-{table}.csv", "text/csv")
    return None


def _tables(result: Result) -> list[str]:
    """Those with something in them. The ones as long as the input are made only on request."""
    long = result.row_tables
    return [name for name in tables.makers(result) if name in long or result.table(name).height]


def _title_of(name: str) -> str:
    return _NAMES.get(name) or name.replace("_", " ").capitalize()


def _whole(result: Result) -> dict[str, Any]:
    """The monitor's groups come by state, straight after its verdict and alerts."""
    if not (board := _board(result)):
        return {"body": body_of(result)}
    blocks = page_of(result, _MOST_LINES)
    at = next(at for at, block in enumerate(blocks) if at and not isinstance(block, Problem))
    body, rest = body_of(result, blocks[:at]), body_of(result, blocks[at:])
    return {"body": body, "board": board, "rest": rest}


def _group(result: Result, key: str) -> dict[str, Any]:
    if isinstance(result, MonitorResult):
        for status in result.groups:
            if _key(status) == key:
                body = body_of(result, monitor.group_page(result, status, _MOST_LINES))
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
    return Tile(_key(status), _name(result, status), monitor.state(status).lower(), figures)
