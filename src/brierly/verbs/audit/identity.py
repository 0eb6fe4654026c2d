"""Checks that each case counts once: copies, and ids with more than one outcome."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from brierly.errors import listed, quoted
from brierly.evaluation.findings import rows_phrase
from brierly.evaluation.load import Loaded
from brierly.frozen import frozen
from brierly.options.audit import AuditOptions
from brierly.stats.arrays import Array, Bools
from brierly.validate import faults
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import combined
from brierly.validate.selection import select
from brierly.verbs.audit.evidence import Checkup, Evidence, Report, fault, gap


@frozen(slots=True)
class Duplicates:
    """Masks over all rows. `unclear` rows repeat an id, and may be updates or copies."""

    copies: Bools
    unclear: Bools
    torn: Bools


def repeats_of(rows: Forecasts, options: AuditOptions) -> Duplicates:
    copies, unclear, torn = (np.zeros(len(rows), bool) for _ in range(3))
    if rows.id is None or len(rows.id) == len(rows):
        return Duplicates(copies, unclear, torn)
    torn = faults.conflicting(rows)
    keys = [key.codes for key in (rows.id, rows.forecaster, rows.group) if key is not None]
    if not faults.after_first(keys, ~rows.id.blank).any():
        return Duplicates(copies, unclear, torn)
    series, count = combined(keys)
    at = np.flatnonzero((np.bincount(series)[series] > 1) & ~rows.id.blank)
    slot = [series[at]] + ([] if rows.issued is None else [rows.issued.days[at]])
    again = _after_first(slot)
    if not again.any():
        return Duplicates(copies, unclear, torn)
    some = rows.take(at)
    facts = [some.outcome, some.observed, some.follow_up, some.events, some.total]
    case = [*slot, *(each for each in facts if each is not None)]
    case += [] if some.time is None else [some.time.days]
    same = _after_first([*case, *some.prob.values()])
    if some.issued is None:
        timed = np.zeros(len(at), bool)
    else:
        timed = ~some.issued.missing
        # Two forecasts can be made on one day, but not at one instant.
        instant = timed & (some.issued.days != some.issued.dates)
        if instant.any():
            same |= instant & _after_first(case)
    # Where most ids are updated, an equal value with no time may be an update that kept it.
    updated = np.count_nonzero(np.bincount(series[at[again & ~same]]))
    if options.updates or updated > count / 2:
        same &= timed
    copies[at] = same
    if not (options.updates or rows.total is not None):
        unclear[at] = again & ~same & ~torn[at]
    return Duplicates(copies, unclear, torn)


def _after_first(parts: list[Array]) -> Bools:
    """Rows that equal an earlier one in every part. Two gaps are equal."""
    columns = [column for part in parts for column in part.reshape(len(part), -1).T]
    frame = pl.DataFrame([np.ascontiguousarray(column) for column in columns], orient="col")
    return ~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()


def without(loaded: Loaded[AuditOptions], repeats: Duplicates) -> Loaded[AuditOptions]:
    """The same rows, chosen again with copies and conflicting outcomes left out."""
    checked, unsound = loaded.checked, repeats.copies | repeats.torn
    if not unsound.any():
        return loaded
    rows = checked.everything
    selection = select(rows.take(~unsound), loaded.options, checked.today)
    reasons = {"duplicate": repeats.copies, "conflicting_outcome": repeats.torn & ~repeats.copies}
    places = {reason: rows.positions(marked) for reason, marked in reasons.items()}
    return loaded.choosing(selection.leaving_out(places))


def checks(evidence: Evidence, repeats: Duplicates) -> Iterator[Report]:
    rows = evidence.rows
    names = ["duplicate"] + ["conflicting_outcome"] * (rows.total is None)
    if rows.id is None:
        yield from (gap(name, "--id (the column of questions or cases)") for name in names)
        return
    columns = [*rows.id.columns, *(rows.forecaster.columns if rows.forecaster else ())]
    columns += [evidence.loaded.job.roles.single["issued"]] if rows.issued else []
    found = fault("duplicate", rows, repeats.copies, "repeating an earlier one, and left out.")
    what = "with the id of an earlier one, and taken as updates."
    found += fault("repeated_id", rows, repeats.unclear, what)
    yield Checkup("duplicate", f"On {listed(map(quoted, columns))}", found)
    if rows.total is None:
        what = "whose id has more than one outcome, all left out."
        found = fault("conflicting_outcome", rows, repeats.torn, what)
        yield Checkup("conflicting_outcome", f"On {listed(map(quoted, rows.id.columns))}", found)
    if blank := int(np.count_nonzero(rows.id.blank)):
        names += ["training_overlap"] * bool(evidence.options.training)
        yield from (gap(name, f"An id, in {rows_phrase(blank)}") for name in names)
