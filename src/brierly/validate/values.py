"""A table's cells as forecasts. A value that cannot be right is refused; gaps are kept."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.options import Options, flag_name, parse
from brierly.read import Table
from brierly.read.names import find
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.numeric import Form, Numeric
from brierly.stats.sample import Scoring
from brierly.validate import outcomes
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasters import measurements, refuse_any, refuse_doubtful_scale, values_of
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.validate.names import Named
from brierly.validate.roles import Roles

_SMALLEST_WEIGHTS = 1e-50
_LATEST = 2.0**62
_THRESHOLD = re.compile(r"\s*(.+?)\s*([<>]=?)\s*([-+.\deE]+)\s*")


@dataclass(frozen=True, slots=True)
class Parsed:
    """`margins` holds, for each forecaster given as odds, the bookmaker's margin in each row.

    `labels` tells what each label of an event's outcome was taken for.
    """

    forecasts: Forecasts
    margins: dict[str, Floats]
    labels: dict[str, int]


def kept_by(table: Table, where: str) -> Bools:
    """The rows for which a condition is true; one that cannot be decided is not."""
    column = table.with_expression(where, "--where").frame[where]
    if column.dtype.to_python() is not bool:
        raise InputError(
            f'--where {quoted(where)} is not a condition. Write one such as "season >= 2020".'
        )
    return np.asarray(column.fill_null(False).to_numpy())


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
        role: Clock.of(table.times(roles.single[role]))
        for role in ("time", "issued", "resolved")
        if role in roles.single
    }
    for role, clock in clocks.items():
        if clock.numeric:
            problem = "is too large to be a time. Correct it, or name it with --missing."
            refuse_any(table, roles.single[role], np.abs(clock.days) > _LATEST, problem)
    check_comparable({f"{flag_name(r)} {quoted(roles.single[r])}": c for r, c in clocks.items()})
    is_numeric = bool(options.members or options.mean)
    threshold = _threshold(roles, table) if is_numeric else None
    happened, labels = _happened(table, roles, options, threshold[0] if threshold else None)
    forecasts = Forecasts(
        table=table,
        prob=prob,
        scoring=Scoring(
            len(roles.categories) if roles.categories else None, options.ordered, options.halve
        ),
        categories=roles.categories,
        weight=_not_negative(table, roles.single.get("weight"), "a weight"),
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
    if threshold:
        forecasts = _as_event(forecasts, options, *threshold[1:])
    if (
        forecasts.weight is not None
        and 0 < np.nanmax(forecasts.weight, initial=0) < _SMALLEST_WEIGHTS
    ):
        raise InputError(f"Every --weight is below {_SMALLEST_WEIGHTS:g}. Scale them up.")
    return Parsed(forecasts, margins, labels)


def _happened(
    table: Table, roles: Roles, options: Options, measured: str | None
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
    column = measured or roles.outcome or ""
    table = table.with_expression(column, "--outcome")
    if options.members or options.mean:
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


def is_of_a_number(roles: Roles) -> bool:
    """Whether the forecasts are scored by the CRPS."""
    return roles.forecasters[0].holds in ("members", "mean") and _comparison(roles) is None


def _comparison(roles: Roles) -> tuple[str, float, str] | None:
    is_column = not isinstance(roles.outcome, str) or roles.outcome in roles.columns
    found = None if is_column else _THRESHOLD.fullmatch(str(roles.outcome))
    try:
        return found and (found[1].strip('"'), parse.number(found[3]), found[2])
    except ValueError:
        return None


def _threshold(roles: Roles, table: Table) -> tuple[str, float, str] | None:
    """With a numeric forecast, an outcome such as `rain > 10` asks about that event."""
    if (found := _comparison(roles)) is None:
        return None
    if (column := find(found[0], table.frame.columns)) is None:
        raise InputError(
            f"--outcome {quoted(roles.outcome)} does not say what the forecasts are of. Compare "
            "one column with a number, or give what they forecast as --outcome, with --threshold."
        )
    return column, *found[1:]


def _as_event(forecasts: Forecasts, options: Options, value: float, sign: str) -> Forecasts:
    """A baseline is now the probability of that event."""
    assert forecasts.numeric is not None and forecasts.observed is not None
    if options.fair:
        raise InputError("For the fair Brier score, give a number as --outcome, with --threshold.")
    baseline = forecasts.baseline
    if baseline is not None and ((baseline < 0) | (baseline > 1)).any():
        raise InputError("With an event as --outcome, --baseline is a probability from 0 to 1.")
    if sign.startswith("<"):
        prob = {
            name: forecasts.numeric[name].mirrored(each) for name, each in forecasts.prob.items()
        }
        forecasts, value = replace(forecasts, prob=prob, observed=-forecasts.observed), -value
    return replace(forecasts.exceeding(value, sign.endswith("=")), baseline=baseline)


def _not_negative(table: Table, column: str | None, what: str) -> Floats | None:
    if column is None:
        return None
    values = measurements(table, column)
    problem = f"is negative, which {what} cannot be. Correct it, or name it with --missing."
    refuse_any(table, column, values < 0, problem)
    return values


def described(roles: Roles, labels: dict[str, int]) -> str:
    """One sentence on which columns were read as what."""
    what = {
        "prob": "probability",
        "odds": "odds",
        "members": "ensemble",
        "mean": "mean and deviation",
    }
    read = []
    for kind in dict.fromkeys(one.holds for one in roles.forecasters):
        columns = [c for one in roles.forecasters if one.holds == kind for c in one.columns]
        role = "probabilities" if kind == "prob" and len(columns) > 1 else what[kind]
        read.append(f"{listed(map(quoted, columns), 6)} as the {role}")
    if roles.counts:
        read.append(
            f"{quoted(roles.counts[0])} as the events among {quoted(roles.counts[1])} cases"
        )
    else:
        outcome = roles.outcome.columns if isinstance(roles.outcome, Named) else [roles.outcome]
        words = f" ({outcomes.in_words(labels)})" if labels else ""
        read.append(f"{listed(map(quoted, outcome), 6)} as the outcome{words}")
    return f"Read {', '.join(read[:-1])} and {read[-1]}."
