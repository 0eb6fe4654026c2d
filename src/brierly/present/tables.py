"""Results as tidy tables: one line a record, and plain columns."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from typing import Any

import polars as pl

from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.kinds import KINDS, PROFILES
from brierly.results.base import EMPTY, Result
from brierly.results.score import Entry, Group
from brierly.stats.calibration.assessment import Calibration
from brierly.stats.calibration.bins import Bin
from brierly.stats.calibration.chance import Band
from brierly.stats.calibration.isotonic import IsotonicCurve
from brierly.stats.discrimination.auc import Roc
from brierly.stats.inference.estimate import Estimate

Line = dict[str, Any]
Maker = Callable[[Any], pl.DataFrame]

_ALWAYS = ("p_value", "mean_prob", "jeffreys_p")
_TAKEN = {"category", "prob", "rank", "share", *Bin.__slots__}
_TAKEN |= {one.name for kind in KINDS for one in fields(kind.entry) if one.repr}


def makers(result: Result) -> dict[str, Maker]:
    """Every table of a result by name, the main one first."""
    own = import_module(f"brierly.present.{result.verb}").TABLES
    long = {name: lambda _, make=make: make() for name, make in result.row_tables.items()}
    return {**own, **long, "findings": lambda result: of_records(result.findings)}


def table(result: Result, name: str | None) -> pl.DataFrame:
    if result.parts:
        each = (_of_target(table(part, name), group) for group, part in result.parts)
        return pl.concat(each, how="diagonal_relaxed")
    known = makers(result)
    if name is not None and name not in known:
        raise InputError(
            f"There is no table {quoted(name)}. Choose from: {', '.join(known)}.",
            code="no_such_name",
        )
    return known[name or next(iter(known))](result)


def _of_target(lines: pl.DataFrame, group: Mapping[str, str | None]) -> pl.DataFrame:
    labels = (pl.repeat(value, len(lines), dtype=pl.String).alias(k) for k, value in group.items())
    return lines.select(*labels, pl.exclude(*group))


def of_records(records: Iterable[Any]) -> pl.DataFrame:
    return of_lines(map(flat, records))


def of_lines(lines: Iterable[Line]) -> pl.DataFrame:
    return pl.DataFrame(list(lines), infer_schema_length=None, strict=False)


def flat(record: Any, prefix: str = "") -> Line:
    """A record's single values, without its group. An estimate gives four columns."""
    line: Line = {}
    for field in fields(record):
        value, column = getattr(record, field.name), prefix + field.name
        if isinstance(value, Estimate):
            line |= _cells(column, value)
        elif is_dataclass(value):
            line |= flat(value, f"{column}_")
        elif value is None:
            line |= {column: None} if field.name in _ALWAYS else {}
        elif not isinstance(value, tuple | Mapping):
            line[column] = value
    return line


def _cells(column: str, value: Any) -> Line:
    if not isinstance(value, Estimate):
        return {column: value}
    ends = {f"{column}_{end}": getattr(value, end) for end in ("low", "high", "se")}
    return {column: float("inf") if value.is_infinite else value.value} | ends


@frozen(slots=True)
class GroupColumns:
    """The users' `by` columns in a table. Each keeps its name, unless one of ours has it."""

    names: dict[str, str]

    @classmethod
    def of(cls, records: Sequence[Any], taken: Collection[str]) -> "GroupColumns":
        """For records that list the overall ones first."""
        columns = records[-1].group if records else ()
        return cls({key: f"group_{key}" if key in taken else key for key in columns})

    def cells(self, group: Group) -> Line:
        """Only the overall lines are null."""
        if not group:
            return dict.fromkeys(self.names.values())
        return {name: group[key] or EMPTY for key, name in self.names.items()}


def keyed(result: Any, own: Collection[str] = ()) -> Iterator[tuple[Line, Entry]]:
    """Each entry with the columns that tell it apart, in a table that has these of its `own`."""
    by = GroupColumns.of(result.results, {*_TAKEN, *own})
    for entry in result.results:
        optional = {"horizon": entry.horizon, "threshold": entry.threshold}
        given = {name: value for name, value in optional.items() if value is not None}
        yield {"forecaster": entry.forecaster} | by.cells(entry.group) | given, entry


def _scores(result: Any) -> pl.DataFrame:
    return of_lines(keys | flat(entry) for keys, entry in keyed(result))


def per_event(record: Any, lines: Callable[[Any], Iterable[Line]]) -> Maker:
    """A table with the fields of `record`, for each entry's event or each of its categories."""

    def events(result: Any) -> Iterator[tuple[Line, Any]]:
        for keys, entry in keyed(result, record.__slots__):
            if entry.categories is None:
                yield keys, entry
            for one in entry.categories or ():
                yield keys | {"category": one.label}, one

    return lambda result: of_lines(
        keys | line for keys, event in events(result) for line in lines(event)
    )


def points(record: Any) -> list[Line]:
    """A record of parallel tuples, one line a point."""
    if record is None:
        return []
    names = [one.name for one in fields(record)]
    columns = (getattr(record, name) for name in names)
    return [dict(zip(names, point, strict=True)) for point in zip(*columns, strict=True)]


def _profile(name: str, result: Any) -> pl.DataFrame:
    return of_lines(
        keys | {own.columns[0]: x} | _cells(own.columns[1], y)
        for keys, entry in keyed(result, ("nominal",))
        for own in entry.profiles
        if own.name == name
        for x, y in zip(own.x, own.y, strict=True)
    )


ENTRY_TABLES: dict[str, Maker] = {
    "scores": _scores,
    "bins": per_event(Bin, lambda event: map(flat, event.bins or ())),
    "calibration": per_event(
        Calibration, lambda event: [flat(event.calibration)] if event.calibration else []
    ),
    "curve": per_event(IsotonicCurve, lambda event: points(event.curve)),
    "band": per_event(Band, lambda event: points(event.calibration and event.calibration.band)),
    "roc": per_event(Roc, lambda event: points(event.roc)),
    **{name: partial(_profile, name) for name in PROFILES},
}
