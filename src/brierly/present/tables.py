"""Results as tidy tables: one line a record, and plain columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from importlib import import_module
from typing import Any

import polars as pl

from brierly.errors import InputError, quoted
from brierly.results.base import Result
from brierly.results.score import Entry
from brierly.stats.bins import Bin
from brierly.stats.estimate import Estimate

Line = dict[str, Any]
Maker = Callable[[Any], pl.DataFrame]

_ALWAYS = ("p_value", "mean_prob")
_TAKEN = {"category", "prob", "rank", "share", *Entry.__slots__, *Bin.__slots__}


def makers(result: Result) -> dict[str, Maker]:
    """Every table of a result by name, the main one first."""
    own = import_module(f"brierly.present.{result.verb}").TABLES
    long = {name: lambda _, make=make: make() for name, make in result.row_tables.items()}
    return {**own, **long, "findings": lambda result: of_records(result.findings)}


def table(result: Result, name: str | None) -> pl.DataFrame:
    known = makers(result)
    if name is not None and name not in known:
        raise InputError(f"There is no table {quoted(name)}. Choose from: {', '.join(known)}.")
    return known[name or next(iter(known))](result)


def of_records(records: Iterable[Any]) -> pl.DataFrame:
    return of_lines(map(flat, records))


def of_lines(lines: Iterable[Line]) -> pl.DataFrame:
    return pl.DataFrame(list(lines), infer_schema_length=None, strict=False)


def flat(record: Any, prefix: str = "") -> Line:
    """A record's single values. An estimate gives four columns, and a group one per key."""
    line: Line = {}
    names = [one.name for one in fields(record)]
    for name in names:
        value, column = getattr(record, name), prefix + name
        if isinstance(value, Estimate):
            infinite = (value.reason or "").startswith("infinite")
            line[column] = float("inf") if infinite else value.value
            line |= {f"{column}_{end}": getattr(value, end) for end in ("low", "high", "se")}
        elif isinstance(value, Mapping):
            line |= group_columns(value, names)
        elif is_dataclass(value):
            line |= flat(value, f"{column}_")
        elif not isinstance(value, tuple) and (value is not None or name in _ALWAYS):
            line[column] = value
    return line


def group_columns(group: Mapping[str, Any], taken: Iterable[str] = _TAKEN) -> Line:
    """A user's column keeps its name, unless one of ours has it."""
    return {(f"group_{key}" if key in taken else key): value for key, value in group.items()}


def _keys(entry: Entry, blank: Line) -> Line:
    keys = {"forecaster": entry.forecaster} | blank | group_columns(entry.group)
    optional = {"horizon": entry.horizon, "threshold": entry.threshold}
    return keys | {name: value for name, value in optional.items() if value is not None}


def _blank_group(result: Any) -> Line:
    return group_columns(dict.fromkeys(result.results[-1].group)) if result.results else {}


def _events(result: Any) -> Iterator[tuple[Line, Any]]:
    """Each entry's event, or each of its categories, with the columns that tell them apart."""
    blank = _blank_group(result)
    for entry in result.results:
        if entry.categories is None:
            yield _keys(entry, blank), entry
        for one in entry.categories or ():
            yield _keys(entry, blank) | {"category": one.label}, one


def _scores(result: Any) -> pl.DataFrame:
    blank = _blank_group(result)
    return of_lines(_keys(e, blank) | flat(replace(e, group={})) for e in result.results)


def _per_event(lines: Callable[[Any], Iterable[Line]]) -> Maker:
    def make(result: Any) -> pl.DataFrame:
        return of_lines(keys | line for keys, event in _events(result) for line in lines(event))

    return make


def points(record: Any) -> list[Line]:
    """A record of parallel tuples, one line a point."""
    if record is None:
        return []
    names = [one.name for one in fields(record)]
    columns = (getattr(record, name) for name in names)
    return [dict(zip(names, point, strict=True)) for point in zip(*columns, strict=True)]


def _ranks(result: Any) -> pl.DataFrame:
    blank = _blank_group(result)
    return of_lines(
        _keys(entry, blank) | {"rank": rank, "share": share}
        for entry in result.results
        for rank, share in enumerate(entry.rank_histogram or (), 1)
    )


ENTRY_TABLES: dict[str, Maker] = {
    "scores": _scores,
    "bins": _per_event(lambda event: map(flat, event.bins or ())),
    "calibration": _per_event(lambda event: [flat(event.calibration)] if event.calibration else []),
    "curve": _per_event(lambda event: points(event.curve)),
    "band": _per_event(lambda event: points(event.calibration and event.calibration.band)),
    "roc": _per_event(lambda event: points(event.roc)),
    "rank_histogram": _ranks,
}
