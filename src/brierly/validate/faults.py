"""Rows that break the rules of an honest evaluation, each kind as a mask over all rows."""

import numpy as np

from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.ordering import in_order, packed
from brierly.stats.segments import starts_run
from brierly.validate.clock import Clock
from brierly.validate.forecasts import Forecasts


def late(forecasts: Forecasts) -> Bools:
    """Issued at or after the outcome became known or, where that is not given, after it was due."""
    issued, resolved, due = forecasts.issued, forecasts.resolved, forecasts.time
    found = np.zeros(len(forecasts), bool)
    if issued is not None and due is not None:
        found = issued.after(due)
    if issued is not None and resolved is not None:
        found = np.where(resolved.missing, found, issued.after(resolved, or_at=True))
    return found


def same_day(forecasts: Forecasts) -> Bools:
    """Issued on the day of the outcome, with no time of day to tell which came first."""
    issued, known = forecasts.issued, known_at(forecasts)
    if issued is None or known is None:
        return np.zeros(len(forecasts), bool)
    return issued.unordered(known) & (forecasts.outcome >= 0)


def known_at(forecasts: Forecasts) -> Clock | None:
    """When each outcome became known: its resolution or, failing that, its due time."""
    resolved, due = forecasts.resolved, forecasts.time
    if resolved is None or due is None:
        return resolved or due
    return resolved.or_else(due)


def conflicting(forecasts: Forecasts) -> Bools:
    """Every row with an outcome, of each id that has more than one."""
    if forecasts.id is None or forecasts.events is not None:
        return np.zeros(len(forecasts), bool)
    known = (forecasts.outcome >= 0) & ~forecasts.id.blank
    codes = forecasts.id.codes
    torn = np.zeros(len(forecasts.id), bool)
    for values in outcome_parts(forecasts):
        given = known & (values == values)
        one = np.zeros(len(torn), values.dtype)
        rows = slice(None) if given.all() else given
        one[codes[rows]] = values[rows]
        torn[codes[given & (values != one[codes])]] = True
    return np.asarray(torn[codes] & known)


def outcome_parts(forecasts: Forecasts) -> list[Array]:
    """All that says what happened in a row."""
    parts = (forecasts.outcome, forecasts.observed, forecasts.follow_up)
    return [part for part in parts if part is not None]


def repeated(forecasts: Forecasts, among: Bools | None = None) -> Bools:
    """Each row after the first with the same id, forecaster and, where given, issue time."""
    if forecasts.id is None:
        return np.zeros(len(forecasts), bool)
    counted = ~forecasts.id.blank if among is None else among & ~forecasts.id.blank
    issued = None if forecasts.issued is None else forecasts.issued.days
    return after_first([forecasts.id.codes, authors(forecasts)], counted, issued)


def after_first(parts: list[Ints], among: Bools, time: Floats | None = None) -> Bools:
    """Among some rows, those whose combination of codes, and time, an earlier one had."""
    rows, found = slice(None) if among.all() else among, np.zeros(len(among), bool)
    codes, count = packed([part[rows] for part in parts])
    time = None if time is None else np.fmin(time[rows], np.inf)  # Two gaps are equal.
    # Most tables have no such row, which a plain sort shows in a third of the time.
    if starts_run(np.sort(codes if time is None else codes * np.pi + time)).all():
        return found
    order, is_new = in_order(codes, count, time)
    if time is not None:
        is_new |= starts_run(time[order])
    again = np.zeros(len(order), bool)
    again[order[~is_new]] = True
    found[rows] = again
    return found


def not_yet_due(forecasts: Forecasts, today: Clock | None) -> Bools:
    """Resolved before their due date has come. Events tend to resolve early, non-events late."""
    if forecasts.time is None or today is None:
        return np.zeros(len(forecasts), bool)
    return forecasts.time.after(today) & (forecasts.outcome >= 0)


def authors(forecasts: Forecasts) -> Ints:
    """Each row's forecaster as a code; 0 throughout in a wide table."""
    who = forecasts.forecaster
    return np.zeros(len(forecasts), np.int8) if who is None else who.codes
