"""A table's cells as forecasts. A value that cannot be right is refused; gaps are kept."""

import re
from dataclasses import replace

import numpy as np

from brierly.cells.labels import CASED
from brierly.cells.times import SERIAL_REMEDY
from brierly.columns import outcomes
from brierly.columns.values import measurements, refuse_any
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.kinds.base import Happened, Kind
from brierly.options import Options, flag_name
from brierly.sources import Labels, Table
from brierly.stats.arrays import Floats
from brierly.validate import faults
from brierly.validate.clock import Clock, check_comparable, readable_dates
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.validate.roles import Roles

_SMALLEST_WEIGHTS = 1e-50
_LATEST = 2.0**62
# Earlier than any date or year.
_UNDATED = -1e6
# A spreadsheet numbers the days of 1982 to 2064 so.
_SERIAL_DAYS = (30_000, 60_000)
_OF_DATES = re.compile("(?i)date|day|due|issued|resolved")


@frozen(slots=True)
class Parsed:
    """`margins` holds, for each forecaster given as odds, the bookmaker's margin in each row.

    `labels` tells what each label of an event's outcome was taken for, and `written` which
    label each row has, where --positive names the event.
    """

    forecasts: Forecasts
    margins: dict[str, Floats]
    labels: dict[str, int]
    written: Labels | None


def parse_table(table: Table, roles: Roles, options: Options) -> Parsed:
    kinds = roles.kinds(options)
    values = {one.name: kinds[one.name].values(table, one, options) for one in roles.forecasters}
    prob = {name: one.forecast for name, one in values.items()}
    margins = {name: one.margin for name, one in values.items() if one.margin is not None}
    keys = {role: Key.read(table, columns) for role, columns in roles.keys.items()}
    if roles.found.event:
        keys["cluster"] = Key.found(table, roles.found.event, keys.get("id"))
    period = None
    if roles.found.dates:
        period = np.nan_to_num(readable_dates(table, roles.found.dates).dates, nan=_UNDATED)
    clocks = {
        role: _clock(table, roles.single[role])
        for role in ("time", "issued", "resolved")
        if role in roles.single
    }
    check_comparable({f"{flag_name(r)} {quoted(roles.single[r])}": c for r, c in clocks.items()})
    happened, events, total = _happened(table, roles, options, next(iter(kinds.values())))
    forecasts = Forecasts(
        table=table,
        prob=prob,
        kinds=kinds,
        outcome=happened.outcome,
        observed=happened.observed,
        events=events,
        total=total,
        weight=_weights(table, roles.single.get("weight")),
        group=keys.get("by"),
        forecaster=keys.get("forecaster"),
        id=keys.get("id"),
        cluster=keys.get("cluster", keys.get("id")),
        time=clocks.get("time"),
        period=period,
        issued=clocks.get("issued"),
        resolved=clocks.get("resolved"),
        follow_up=_not_negative(table, roles.single.get("follow_up"), "a follow-up time"),
        horizons=options.horizon,
    )
    forecasts = _with_letter_case(forecasts)
    if roles.threshold:
        forecasts = roles.threshold.as_event(forecasts)
    baseline = roles.baseline.values(table, options, forecasts.kind)
    labels = dict(happened.labels or {})
    written = None if options.positive is None else happened.written
    return Parsed(replace(forecasts, baseline=baseline), margins, labels, written)


def _with_letter_case(rows: Forecasts) -> Forecasts:
    """Ids such as aB3 and Ab3 are two, if as one they would have two outcomes."""
    table, key = rows.table, rows.id
    if key is not None and key.merged and (torn := faults.conflicting(rows).sum()):
        exact = Key.read(table, key.columns, exact=True)
        apart = replace(rows, id=exact, cluster=exact if rows.cluster is key else rows.cluster)
        if faults.conflicting(apart).sum() < torn:
            table.remarks.append(CASED)
            rows = apart
    table.remarks.extend(
        f"In column {quoted(column)}, values that differ only in letter case count as one."
        for key in (rows.group, rows.id, rows.cluster, rows.forecaster)
        for column in (key.merged if key is not None else ())
    )
    return rows


def _happened(
    table: Table, roles: Roles, options: Options, kind: Kind
) -> tuple[Happened, Floats | None, Floats | None]:
    """For count rows, with their events and totals."""
    if roles.counts:
        events, total = outcomes.of_counts(table, roles.counts)
        return Happened(np.isnan(events + total) * np.int8(outcomes.MISSING)), events, total
    outcome = roles.threshold.column if roles.threshold else roles.outcome or ""
    table = table.with_expression(outcome, "--outcome") if isinstance(outcome, str) else table
    return kind.happened(table, outcome, options), None, None


def _clock(table: Table, column: str) -> Clock:
    times = table.times(column)
    clock = Clock.of(times)
    if times.counted:
        problem = "is no time like the others. Correct it, or name it with --missing."
        refuse_any(table, column, clock.days < 1, problem)
    if not clock.numeric:
        return clock
    problem = "is too large to be a time. Correct it, or name it with --missing."
    refuse_any(table, column, np.abs(clock.days) > _LATEST, problem)
    table.unmarked(column, clock.days)
    low, high = _SERIAL_DAYS
    if _OF_DATES.search(column) and ((clock.days > low) & (clock.days < high)).any():
        table.remarks.append(
            f"Column {quoted(column)} has plain numbers, read as periods. {SERIAL_REMEDY}"
        )
    return clock


def _weights(table: Table, column: str | None) -> Floats | None:
    weights = _not_negative(table, column, "a weight")
    if weights is not None and 0 < np.nanmax(weights, initial=0) < _SMALLEST_WEIGHTS:
        raise InputError(
            f"Every --weight is below {_SMALLEST_WEIGHTS:g}. Scale them up.",
            code="bad_value",
            option="weight",
        )
    return weights


def _not_negative(table: Table, column: str | None, what: str) -> Floats | None:
    if column is None:
        return None
    values = measurements(table, column)
    problem = f"is negative, which {what} cannot be. Correct it, or name it with --missing."
    refuse_any(table, column, values < 0, problem)
    return values
