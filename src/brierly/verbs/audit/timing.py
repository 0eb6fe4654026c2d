"""Checks of what was known when."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from brierly.errors import printable, quoted
from brierly.evaluation.findings import rows_phrase
from brierly.sources import parse_time
from brierly.stats.arrays import Bools, Floats
from brierly.validate import faults
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts
from brierly.verbs.audit.evidence import Checkup, Evidence, Report, fault, gap

# Months differ in length by a ninth, and are still one horizon.
SAME_LEAD = 0.15


def checks(evidence: Evidence) -> Iterator[Report]:
    for check in (_late_forecasts, _late_inputs, _before_holdout, _mixed_horizons, _not_yet_due):
        yield from check(evidence)


def _column(evidence: Evidence, *roles: str) -> str:
    """The column of the first of these roles that has one."""
    single = evidence.loaded.job.roles.single
    return quoted(next(single[role] for role in roles if role in single))


def _covering(tested: Checkup, among: Bools, blind: Bools) -> Iterator[Report]:
    """A check counts as made only for the rows that have the times for it."""
    count = int(np.count_nonzero(blind & among))
    if not count or count < np.count_nonzero(among) or tested.faults:
        yield tested
    if count:
        yield gap(tested.name, f"Times that can be ordered, in {rows_phrase(count)}")


def _late_forecasts(evidence: Evidence) -> Iterator[Report]:
    rows = evidence.rows
    known = faults.known_at(rows)
    if rows.issued is None or known is None:
        needs = ["--issued (when the forecast was made)"] * (rows.issued is None)
        needs += ["--resolved or --time (when the outcome was known)"] * (known is None)
        yield gap("late_forecast", " and ".join(needs))
        return
    when = "after the event" if rows.resolved is None else "at or after the outcome"
    late = faults.late(rows) & evidence.live
    found = fault("late_forecast", rows, late, f"issued {when}, and left out of the score.")
    detail = f"{_column(evidence, 'issued')} against {_column(evidence, 'resolved', 'time')}"
    blind = (rows.issued.missing | known.missing | faults.same_day(rows)) & ~evidence.unknown
    yield from _covering(Checkup("late_forecast", detail, found), evidence.live, blind)


def _late_inputs(evidence: Evidence) -> Iterator[Report]:
    rows, column = evidence.rows, evidence.loaded.job.roles.single.get("data_as_of")
    inputs = None if column is None else Clock.of(rows.table.times(column))
    limit = rows.issued or faults.known_at(rows)
    if inputs is None or limit is None or inputs.missing.all():
        yield gap("late_input", "--data-as-of (the date of each forecast's newest input)")
        return
    against = _column(evidence, "issued", "resolved", "time")
    check_comparable({f"--data-as-of {quoted(column)}": inputs, against: limit})
    what = "forecast" if rows.issued else "outcome"
    late = inputs.after(limit) & evidence.live
    found = fault("late_input", rows, late, f"with inputs dated after the {what}.")
    tested = Checkup("late_input", f"{quoted(column)} against {against}", found)
    if rows.issued:
        yield from _covering(tested, evidence.live, inputs.missing | limit.missing)
    else:
        # Inputs from before the outcome may still be later than the forecast.
        yield from [tested] * bool(found)
        yield gap("late_input", "--issued (when the forecast was made)")


def _before_holdout(evidence: Evidence) -> Iterator[Report]:
    rows, typed = evidence.rows, evidence.options.holdout_from
    clock = rows.time or rows.issued or rows.resolved
    if not typed or clock is None:
        needs = "--holdout-from (the date on which the holdout starts)"
        yield gap("before_holdout", needs + (" and --time" if clock is None else ""))
        return
    column = _column(evidence, "time", "issued", "resolved")
    start = Clock.of(parse_time(typed, "--holdout-from", evidence.options.date_order))
    check_comparable({column: clock, "--holdout-from": start})
    early = start.after(clock) & evidence.live
    what = f"dated before the holdout, which starts at {printable(typed)}."
    found = fault("before_holdout", rows, early, what)
    tested = Checkup("before_holdout", f"{column} from {printable(typed)} on", found)
    yield from _covering(tested, evidence.live, clock.missing | start.unordered(clock))


def lead_times(rows: Forecasts) -> Floats | None:
    """From each forecast to its due time or, with no column for that, its resolution."""
    issued, due = rows.issued, rows.time or rows.resolved
    if issued is None or due is None:
        return None
    by_date = issued.date_only | due.date_only
    leads = np.where(by_date, due.dates - issued.dates, due.days - issued.days)
    return None if np.isnan(leads).all() else leads


def span_words(lead: float, rows: Forecasts) -> str:
    number = f"{lead:,.0f}" if abs(lead) >= 100 else f"{lead:.3g}"
    in_days = rows.issued is not None and not rows.issued.numeric
    return number + (" day" if number == "1" else " days") * in_days


def _mixed_horizons(evidence: Evidence) -> Iterator[Report]:
    used, options = evidence.used, evidence.options
    if options.horizon:
        horizons = " and ".join(f"{horizon:g}" for horizon in options.horizon)
        yield Checkup("mixed_horizon", f"All judged at {horizons}, allowing for censoring", [])
        return
    if options.lead is not None:
        yield Checkup("mixed_horizon", f"All {span_words(options.lead, used)} ahead, by --lead", [])
        return
    leads = lead_times(used)
    if leads is None:
        yield gap("mixed_horizon", "--issued and --time, or --follow-up where follow-up differs")
        return
    low, high = float(np.nanmin(leads)), float(np.nanmax(leads))
    usual = _usual(leads, used)
    ends = span_words(high, used)
    ends = ends if low == high else f"{span_words(low, used).split()[0]} to {ends}"
    typical = "their group's median" if used.group else f"the median, {span_words(usual[0], used)}"
    what = f"with another lead time than {typical}. Leads run from {ends}."
    other = np.abs(leads - usual) > SAME_LEAD * np.abs(usual)
    tested = Checkup("mixed_horizon", f"{ends} ahead", fault("mixed_horizon", used, other, what))
    yield from _covering(tested, np.ones(len(used), bool), np.isnan(leads))


def _usual(leads: Floats, rows: Forecasts) -> Floats:
    """The middle lead time: of each row's group, since groups are scored apart, or else of all."""
    middle = pl.col("lead").fill_nan(None).quantile(0.5, "lower")
    if rows.group is None:
        return pl.DataFrame({"lead": leads}).select(middle).to_series().to_numpy()
    frame = pl.DataFrame({"lead": leads, "group": rows.group.codes})
    return frame.select(middle.over("group")).to_series().to_numpy()


def _not_yet_due(evidence: Evidence) -> Iterator[Report]:
    rows, today = evidence.rows, evidence.loaded.checked.today
    if rows.time is None or today is None:
        yield gap("not_yet_due", "--time (when each question is due), and --resolved or --as-of")
        return
    early = faults.not_yet_due(rows, today) & evidence.live & ~evidence.unknown
    as_of = today.text(today.days[0])
    found = fault("not_yet_due", rows, early, f"resolved, though not yet due as of {as_of}.")
    if found or rows.resolved is not None or evidence.options.as_of:
        tested = Checkup("not_yet_due", f"{_column(evidence, 'time')} as of {as_of}", found)
        yield from _covering(tested, evidence.live & ~evidence.unknown, rows.time.missing)
    else:
        # Today was taken from the due dates themselves, so none could lie after it.
        yield gap("not_yet_due", "--resolved, or --as-of (when the data were drawn)")
