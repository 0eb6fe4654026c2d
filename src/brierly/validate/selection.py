"""Which rows count. Every other row is excluded for exactly one reason, the first that applies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from brierly.columns import outcomes
from brierly.errors import InputError, listed
from brierly.frozen import frozen
from brierly.options import Options
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ordering import ranks
from brierly.stats.scores import updates
from brierly.validate import crowd, faults
from brierly.validate.clock import Clock
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import combined


@frozen(slots=True)
class Selection:
    """`pending` would count if they had an outcome. `excluded` holds places in the table.

    `coverage` gives each forecast column's rows, of the `eligible` rows that have an outcome.
    """

    used: Forecasts
    pending: Forecasts
    excluded: dict[str, Ints]
    coverage: dict[str, int]
    eligible: int

    def leaving_out(self, places: Mapping[str, Ints], **changes: Any) -> "Selection":
        """With more places in the table excluded, by reason, and other fields changed to match."""
        return replace(self, excluded=_with(self.excluded, places), **changes)


def _with(excluded: Mapping[str, Ints], more: Mapping[str, Ints]) -> dict[str, Ints]:
    return dict(excluded) | {
        reason: np.sort(np.append(excluded.get(reason, places[:0]), places), kind="stable")
        for reason, places in more.items()
        if len(places)
    }


def select(
    forecasts: Forecasts, options: Options, today: Clock | None, shared: bool = True
) -> Selection:
    """With `shared`, a row needs a forecast from everyone in a wide table, and else from one."""
    excluded: dict[str, Ints] = {}
    left = np.ones(len(forecasts), bool)

    def exclude(reason: str, rows: Bools) -> None:
        if rows.any() and (hit := rows & left).any():
            excluded.update(_with(excluded, {reason: forecasts.positions(hit)}))
            left[hit] = False

    unknown = forecasts.outcome == outcomes.MISSING
    if forecasts.follow_up is not None:
        unknown |= np.isnan(forecasts.follow_up)
    if options.as_of and today is not None and forecasts.resolved is not None:
        unknown |= forecasts.resolved.after(today)
    for reason, rows in _unusable(forecasts, options, today):
        exclude(reason, rows)

    present = {name: forecasts.has_forecast(name) for name in forecasts.prob}
    eligible = left & ~unknown
    coverage = {name: int(np.count_nonzero(has & eligible)) for name, has in present.items()}
    lacking = ~reduce(np.logical_and if shared else np.logical_or, present.values())
    exclude("missing_outcome", unknown & lacking)
    exclude("missing_forecast", lacking)
    if forecasts.baseline is not None:
        gaps = np.isnan(forecasts.baseline)
        exclude("missing_baseline", gaps if gaps.ndim == 1 else gaps.sum(axis=1) > 0)
    exclude("duplicate", _copies(forecasts, left))

    pending, _ = _standing(forecasts.take(left & unknown), options)
    exclude("missing_outcome", unknown)
    used, stands = _standing_with_crowd(forecasts.take(left), options)
    if not stands.all():
        gone = left.copy()
        gone[left] = ~stands
        if options.lead is None and options.averages_updates:
            exclude("joined_late", _joined_late(forecasts, gone, left & ~gone))
        exclude("not_standing" if options.lead is not None else "superseded", gone)
    return Selection(used, pending, excluded, coverage, int(np.count_nonzero(eligible)))


def refuse_conflicts(forecasts: Forecasts) -> None:
    torn = faults.conflicting(forecasts)
    if forecasts.id is None or not torn.any():
        return
    first = int(torn.argmax())
    rows = np.flatnonzero(torn & (forecasts.id.codes == forecasts.id.codes[first]))
    differs = np.any([part[rows] != part[first] for part in faults.outcome_parts(forecasts)], 0)
    shown = np.unique([*rows[:3], *rows[differs][:3]])
    raise InputError(
        f"{forecasts.place(first)}: the id {forecasts.id.described(first)} has conflicting "
        f"outcomes (rows {listed(forecasts.row_numbers(shown))}). Correct them or, if these are "
        "different events, add the column that tells them apart with another --id.",
        code="conflicting_outcome",
        option="id",
    )


def _unusable(
    forecasts: Forecasts, options: Options, today: Clock | None
) -> Iterator[tuple[str, Bools]]:
    yield "void", forecasts.outcome == outcomes.VOID
    if forecasts.weight is not None:
        yield "zero_weight", forecasts.weight == 0
        yield "missing_weight", np.isnan(forecasts.weight)
    if forecasts.total is not None:
        yield "no_cases", forecasts.total == 0
    for role in ("forecaster", "id", "cluster"):
        if (key := getattr(forecasts, role)) is not None and not key.is_found:
            yield f"missing_{role}", key.blank
    if forecasts.issued is not None:
        undated = forecasts.issued.missing
        if options.lead is not None:
            yield "missing_time", undated
        elif forecasts.id and options.updates not in (None, "all") and undated.any():
            # A lone forecast needs no time to tell when it stood.
            pair = _histories(forecasts)
            yield "missing_time", undated & (np.bincount(pair)[pair] > 1)
        if options.as_of and today is not None:
            yield "after_as_of", forecasts.issued.after(today)
        yield "late_forecast", faults.late(forecasts)


def _histories(forecasts: Forecasts) -> Ints:
    """One code for each forecaster's rows on each question."""
    assert forecasts.id is not None
    return combined([forecasts.id.codes, faults.authors(forecasts)])[0]


def _joined_late(forecasts: Forecasts, gone: Bools, kept: Bools) -> Bools:
    """The rows that are `gone` though no other of their forecaster counts for the question."""
    pair = _histories(forecasts)
    return np.asarray(gone & (np.bincount(pair, kept)[pair] == 0))


def _copies(forecasts: Forecasts, among: Bools) -> Bools:
    """Rows that repeat another's id, forecaster, issue time, forecast and weight.

    Without issue times, a repeat may be an update that kept its value, and stays.
    """
    if forecasts.id is None or forecasts.issued is None or forecasts.total is not None:
        return np.zeros(len(among), bool)
    among = among & ~forecasts.issued.missing
    repeats = faults.repeated(forecasts, among)
    if not repeats.any():
        return repeats
    suspect = np.zeros(len(forecasts.id), bool)
    suspect[forecasts.id.codes[repeats]] = True
    rows = np.flatnonzero(among & suspect[forecasts.id.codes])
    values = [forecasts.issued.days, *forecasts.prob.values(), forecasts.outcome]
    values += [] if forecasts.weight is None else [forecasts.weight]
    columns = np.column_stack([np.nan_to_num(each[rows], nan=-1.0) for each in values])
    keys = [key.codes[rows] for key in (forecasts.id, forecasts.forecaster, forecasts.group) if key]
    parts = [*keys, *(ranks(column)[0] for column in columns.T)]
    found = np.zeros(len(among), bool)
    found[rows] = faults.after_first(parts, np.ones(len(rows), bool))
    return found


def _standing_with_crowd(forecasts: Forecasts, options: Options) -> tuple[Forecasts, Bools]:
    """Where the rule keeps each one's forecast at one moment, the crowd pools just those. Else it
    has a history, to which the same rule applies."""
    if not (options.has_crowd and options.forecaster):
        return _standing(forecasts, options)
    if forecasts.issued is None or options.updates == "last" or options.lead is not None:
        used, stands = _standing(forecasts, options)
        return crowd.with_rows(used, options), stands
    used, stands = _standing(crowd.with_rows(forecasts, options, forecasts.issued.days), options)
    return used, stands[: len(forecasts)]


def _standing(forecasts: Forecasts, options: Options) -> tuple[Forecasts, Bools]:
    """The forecasts that the rule for updates keeps, and which those are."""
    everything = np.ones(len(forecasts), bool)
    rule = "lead" if options.lead is not None else options.updates
    if forecasts.id is None or rule in (None, "all") or not len(forecasts):
        return forecasts, everything
    question, _ = combined([forecasts.id.codes])
    issued = forecasts.issued.days if forecasts.issued else np.arange(len(forecasts), dtype=float)
    if (undated := np.isnan(issued)).any():
        # A lone forecast with no time stands for its question's whole window.
        opening = np.full(int(question.max()) + 1, np.nan)
        np.fmin.at(opening, question, issued)
        issued = np.where(undated, np.nan_to_num(opening)[question], issued)
    history = (question, faults.authors(forecasts), issued)
    if options.lead is None and options.averages_updates:
        ends = window_ends(forecasts)
        shares = updates.time_shares(*history, ends, own_time=rule == "active")
        # Whoever joins after the window has closed has not taken part.
        too_late = np.zeros_like(everything) if ends is None else issued > ends
        stands = (shares.share > 0) | ((shares.absent > 0) & ~too_late)
        if not (shares.share[stands] == 1).all():
            forecasts = replace(forecasts, share=shares.share, absent=shares.absent)
    elif options.lead is not None:
        stands = updates.standing_at(*history, window_ends(forecasts, 0), options.lead)
    else:
        stands = (updates.first if rule == "first" else updates.last)(*history)
    return forecasts.take(stands), stands


def window_ends(forecasts: Forecasts, day: float = 1.0) -> Floats | None:
    """When each row's question was due or, where it has no due date, resolved.

    A bare date lasts for this much of its `day`: a lead counts back from the date itself.
    """
    due, resolved = forecasts.time, forecasts.resolved
    end = due.or_else(resolved) if due and resolved else due or resolved
    return None if end is None else end.days + day * end.date_only
