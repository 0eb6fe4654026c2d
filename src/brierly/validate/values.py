"""A table's cells as forecasts. A value that cannot be right is refused; gaps are kept."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from brierly.cells.times import SERIAL_REMEDY
from brierly.columns import outcomes
from brierly.columns.names import Named
from brierly.columns.values import measurements, refuse_any, refuse_doubtful_scale, values_of
from brierly.errors import InputError, quoted
from brierly.options import Options, flag_name
from brierly.sources import Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.sample import Scoring
from brierly.stats.scores.numeric import Form, Numeric
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.validate.roles import Roles

_SMALLEST_WEIGHTS = 1e-50
_LATEST = 2.0**62
# A spreadsheet numbers the days of 1982 to 2064 so.
_SERIAL_DAYS = (30_000, 60_000)
_OF_DATES = re.compile("(?i)date|day|due|issued|resolved")


@dataclass(frozen=True, slots=True)
class Parsed:
    """`margins` holds, for each forecaster given as odds, the bookmaker's margin in each row.

    `labels` tells what each label of an event's outcome was taken for.
    """

    forecasts: Forecasts
    margins: dict[str, Floats]
    labels: dict[str, int]


def parse_table(table: Table, roles: Roles, options: Options) -> Parsed:
    has_categories = roles.categories is not None
    values = {
        one.name: values_of(table, one, options.percent, has_categories)
        for one in roles.forecasters
    }
    if not (options.prob or options.percent) and roles.forecasters[0].holds == "prob":
        refuse_doubtful_scale(table, roles.forecasters[0].columns[0])
    prob = {name: forecast for name, (forecast, _) in values.items()}
    margins = {name: margin for name, (_, margin) in values.items() if margin is not None}
    keys = {role: Key.read(table, columns) for role, columns in roles.keys.items()}
    clocks = {
        role: _clock(table, roles.single[role])
        for role in ("time", "issued", "resolved")
        if role in roles.single
    }
    check_comparable({f"{flag_name(r)} {quoted(roles.single[r])}": c for r, c in clocks.items()})
    happened, labels = _happened(table, roles, options)
    forecasts = Forecasts(
        table=table,
        prob=prob,
        scoring=Scoring(
            len(roles.categories) if roles.categories else None, options.ordered, options.halve
        ),
        categories=roles.categories,
        weight=_weights(table, roles.single.get("weight")),
        baseline=roles.baseline.values(table, options, has_categories),
        group=keys.get("by"),
        forecaster=keys.get("forecaster"),
        id=keys.get("id"),
        cluster=keys.get("cluster", keys.get("id")),
        time=clocks.get("time"),
        issued=clocks.get("issued"),
        resolved=clocks.get("resolved"),
        follow_up=_not_negative(table, roles.single.get("follow_up"), "a follow-up time"),
        horizons=options.horizon,
        **happened,
    )
    if roles.threshold:
        forecasts = roles.threshold.as_event(forecasts)
    return Parsed(forecasts, margins, labels)


def _happened(
    table: Table, roles: Roles, options: Options
) -> tuple[dict[str, Any], dict[str, int]]:
    """The fields of `Forecasts` that tell what happened, and the meaning of each label."""
    outcome: Ints
    if roles.counts:
        events, total = outcomes.of_counts(table, roles.counts)
        outcome = np.isnan(events + total) * np.int8(outcomes.MISSING)
        return {"outcome": outcome, "events": events, "total": total}, {}
    if isinstance(roles.outcome, Named):
        outcome = outcomes.of_marks(table, roles.outcome, roles.categories or (), options)
        return {"outcome": outcome}, {}
    column = roles.threshold.column if roles.threshold else roles.outcome or ""
    table = table.with_expression(column, "--outcome")
    if options.is_numeric:
        if table.frame[column].dtype.to_python() is bool:
            raise InputError(
                'A numeric forecast needs a number as --outcome, or one such as "rain > 10".'
            )
        if options.void or options.positive is not None:
            raise InputError(
                "--void and --positive name labels, and this outcome is a number. "
                "Mark a gap with --missing, or an event with --threshold."
            )
        observed = measurements(table, column)
        ensemble: Form = "fair ensemble" if options.fair else "ensemble"
        forms = {
            one.name: Numeric("normal" if one.holds == "mean" else ensemble)
            for one in roles.forecasters
        }
        outcome = np.isnan(observed) * np.int8(outcomes.MISSING)
        return {"outcome": outcome, "observed": observed, "numeric": forms}, {}
    if roles.categories:
        return {"outcome": outcomes.of_categories(table, column, roles.categories, options)}, {}
    outcome, labels = outcomes.of_event(table, column, options)
    return {"outcome": outcome}, labels


def _clock(table: Table, column: str) -> Clock:
    clock = Clock.of(table.times(column))
    if not clock.numeric:
        return clock
    problem = "is too large to be a time. Correct it, or name it with --missing."
    refuse_any(table, column, np.abs(clock.days) > _LATEST, problem)
    low, high = _SERIAL_DAYS
    if _OF_DATES.search(column) and ((clock.days > low) & (clock.days < high)).any():
        table.remarks.append(
            f"Column {quoted(column)} has plain numbers, read as periods. {SERIAL_REMEDY}"
        )
    return clock


def _weights(table: Table, column: str | None) -> Floats | None:
    weights = _not_negative(table, column, "a weight")
    if weights is not None and 0 < np.nanmax(weights, initial=0) < _SMALLEST_WEIGHTS:
        raise InputError(f"Every --weight is below {_SMALLEST_WEIGHTS:g}. Scale them up.")
    return weights


def _not_negative(table: Table, column: str | None, what: str) -> Floats | None:
    if column is None:
        return None
    values = measurements(table, column)
    problem = f"is negative, which {what} cannot be. Correct it, or name it with --missing."
    refuse_any(table, column, values < 0, problem)
    return values
