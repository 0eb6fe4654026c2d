"""Checks of what is missing: forecasts, outcomes, and events that not everyone forecast."""

from collections.abc import Iterator, Sequence

import numpy as np

from brierly.errors import listed, quoted
from brierly.results.audit import Missingness
from brierly.results.base import Coverage
from brierly.results.score import Entry
from brierly.stats.arrays import Bools, Floats
from brierly.stats.inference import missingness
from brierly.validate import faults
from brierly.validate.forecasts import Forecasts
from brierly.verbs.audit.evidence import Checkup, Evidence, Fault, Report, fault, gap, remark


def missing_forecasts(evidence: Evidence) -> Report:
    rows = evidence.rows
    lacking = {name: ~rows.has_forecast(name) & evidence.live for name in rows.prob}
    whose = listed((quoted(name) for name, marked in lacking.items() if marked.any()), 4)
    marked = np.logical_or.reduce(list(lacking.values()))
    what = f"with no forecast{(f' from {whose}' if len(lacking) > 1 else '')}, and left out."
    found = fault("missing_forecast", rows, marked, what)
    return Checkup("missing_forecast", _share(marked, evidence), found)


def _share(marked: Bools, evidence: Evidence) -> str:
    return f"{np.count_nonzero(marked):,} of {np.count_nonzero(evidence.live):,} missing"


def missing_outcomes(
    evidence: Evidence, overall: Sequence[Entry], tests: Sequence[Missingness]
) -> Report:
    what = "with no outcome, and left out."
    bounds = [entry.missing_bounds for entry in overall if entry.missing_bounds]
    if len(bounds) == len(overall) == 1:
        what += (
            f" However they fall, the Brier score is {bounds[0].low:.3g} to {bounds[0].high:.3g}."
        )
    found = fault("missing_outcome", evidence.rows, evidence.unknown, what)
    found += _selective(tests, evidence.options.level)
    return Checkup("missing_outcome", _share(evidence.unknown, evidence), found)


def _selective(tests: Sequence[Missingness], level: float) -> list[Fault]:
    tested = [(test.p_value, test) for test in tests if test.p_value is not None]
    if not tested:
        return []
    p_value, test = min(tested, key=lambda pair: pair[0])
    if p_value * len(tested) > 1 - level:
        return []
    message = (
        f"The rows with no outcome had other forecasts than the rest, in level or in spread: for "
        f"{quoted(test.forecaster)}, mean {test.mean_missing:.3g} against {test.mean_known:.3g}."
    )
    return [remark("selective_outcomes", message)]


def missingness_of(evidence: Evidence) -> Iterator[Missingness]:
    """One test a forecast column. A long table has one such column, for all its forecasters."""
    used, pending = evidence.used, evidence.loaded.checked.selection.pending
    if not len(used) or not len(pending):
        return
    missing = np.arange(len(used) + len(pending)) >= len(used)
    cluster = None
    if used.cluster is not None and pending.cluster is not None:
        cluster = np.concatenate([used.cluster.codes, pending.cluster.codes])
    labels = used.categories or [f"{horizon:g}" for horizon in used.horizons]
    for name in used.prob:
        columns = np.concatenate([_columns(used, name), _columns(pending, name)], axis=1)
        tests = [missingness.p_value(column, missing, cluster) for column in columns]
        at = int(np.argmin([2 if test is None else test for test in tests]))
        least, column = tests[at], columns[at]
        yield Missingness(
            name,
            labels[at] if len(columns) > 1 else None,
            len(pending),
            float(column[len(used) :].mean()),
            float(column[: len(used)].mean()),
            None if least is None else min(1.0, least * len(columns)),
        )


def _columns(rows: Forecasts, name: str) -> Floats:
    return rows.kinds[name].centres(rows.prob[name])


def coverage(evidence: Evidence) -> tuple[tuple[Coverage, ...], list[Report]]:
    rows, scorable = evidence.rows, evidence.live & ~evidence.unknown
    given = [rows.has_forecast(name) for name in rows.prob]
    if rows.forecaster is None:
        counts = evidence.loaded.checked.ledger.coverages
        partial = np.logical_or.reduce(given) & ~np.logical_and.reduce(given) & scorable
    elif rows.id is None:
        return (), [gap("unequal_coverage", "--id (the column of questions or cases)")]
    else:
        who, event = rows.forecaster, rows.id.codes
        scorable &= given[0] & ~who.blank & ~rows.id.blank
        first = scorable & ~faults.after_first([event, who.codes], scorable)
        answers, each = (
            np.bincount(event[first], minlength=len(rows.id)),
            np.bincount(who.codes[first]),
        )
        events = int(np.count_nonzero(answers))
        counts = tuple(
            Coverage(who.label(c), int(each[c]), events) for c in np.flatnonzero(each).tolist()
        )
        partial = scorable & (answers[event] < len(counts))
    if len(counts) < 2:
        return (), []
    fewest, most = (pick(one.forecasts for one in counts) for pick in (min, max))
    answered = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    detail = f"{len(counts):,} forecasters, each on {answered} of {counts[0].of:,}"
    what = "on events that not everyone forecast."
    if rows.forecaster is None:
        what = "that only some forecasters forecast, so all are scored on the rows that they share."
    found = fault("unequal_coverage", rows, partial, what)
    return counts, [Checkup("unequal_coverage", detail, found)]
