"""The tables of `monitor`. In the overall lines, the columns of the group are null."""

from collections.abc import Iterable
from dataclasses import fields

import numpy as np
import polars as pl

from brierly.present import tables
from brierly.present.tables import Line
from brierly.results.monitor import Alert, MonitorResult, Series, Status
from brierly.results.score import Group
from brierly.stats.calibration.bins import Bin

_TAKEN = {
    *(one.name for record in (Alert, Series, Status, Bin) for one in fields(record)),
    *("new", "category"),
}
_NUMBERS = [one.name for one in fields(Series)][3:]
_SIZES = ("expected", "observed", "skill_before", "skill_since")


def _keys(result: MonitorResult, forecaster: str | None, group: Group) -> Line:
    return {"forecaster": forecaster} | tables.GroupColumns.of(result.groups, _TAKEN).cells(group)


def _of_lines(result: MonitorResult, lines: Iterable[Line], **types: type) -> pl.DataFrame:
    """These columns are there with their types, even where no line has a value for them."""
    schema = dict.fromkeys(_keys(result, None, {}), str) | types
    return pl.concat([pl.DataFrame(schema=schema), tables.of_lines(lines)], how="diagonal_relaxed")


def _groups(result: MonitorResult) -> pl.DataFrame:
    lines = (
        _keys(result, status.forecaster, status.group)
        | {"ongoing": " ".join(status.ongoing)}
        | tables.flat(status)
        for status in result.groups
    )
    return _of_lines(result, lines, state=str, ongoing=str)


def _alerts(result: MonitorResult) -> pl.DataFrame:
    lines = (
        _keys(result, alert.forecaster, alert.group) | tables.flat(alert) | {"new": new}
        for new, alerts in ((False, result.earlier_alerts), (True, result.alerts))
        for alert in alerts
    )
    texts = ("kind", "time", "start", "until", "ended", "message", "direction", "category")
    types = dict.fromkeys(texts, str) | {"n": int} | dict.fromkeys(_SIZES, float) | {"new": bool}
    return _of_lines(result, lines, **types)


def _rolling(result: MonitorResult) -> pl.DataFrame:
    series = result.rolling
    keys = _of_lines(result, (_keys(result, one.forecaster, one.group) for one in series))
    which = np.repeat(np.arange(len(series)), [len(one.time) for one in series])
    time = pl.Series("time", [time for one in series for time in one.time], pl.String)
    numbers = (
        pl.Series(
            name, np.concatenate([[], *(getattr(one, name) for one in series)]), nan_to_null=True
        )
        for name in _NUMBERS
    )
    time = time.str.to_date("%F", strict=False) if result.dated else time.cast(pl.Float64)
    return keys[which].with_columns(time, *numbers)


def _bins(result: MonitorResult) -> pl.DataFrame:
    lines = (
        _keys(result, status.forecaster, status.group) | tables.flat(event) | tables.flat(one)
        for status in result.groups
        for event in status.calibration
        for one in event.bins
    )
    return _of_lines(result, lines)


TABLES = {"groups": _groups, "alerts": _alerts, "rolling": _rolling, "bins": _bins}
