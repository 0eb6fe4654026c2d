"""What was known when: the date taken as today, and the baseline of earlier outcomes."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from brierly.cells.times import SERIAL_REMEDY
from brierly.errors import InputError
from brierly.options import Options, parse
from brierly.sources import parse_time
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.scores.past import PRIOR, past_normal, past_rates
from brierly.validate import faults
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts

_COMPACT_DATE = re.compile("(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]")


def today_of(forecasts: Forecasts, options: Options) -> Clock | None:
    """`--as-of`, or the last time with an outcome, which cannot lie in the future."""
    clocks = {
        "--time": forecasts.time,
        "--issued": forecasts.issued,
        "--resolved": forecasts.resolved,
    }
    given = {name: clock for name, clock in clocks.items() if clock is not None}
    if options.as_of:
        numeric = any(clock.numeric for clock in given.values())
        today = typed_time(options.as_of, "--as-of", options, numeric)
        check_comparable(given | {"--as-of": today})
        return today
    known = faults.known_at(forecasts)
    if known is None:
        return None
    days = np.where((forecasts.outcome >= 0) & ~known.missing, known.days, -np.inf)
    if not len(days) or days.max() == -np.inf:
        return None
    last, now = known[days.argmax(axis=0, keepdims=True)], time.time() / 86_400
    if known.numeric or last.dates[0] <= now:
        return last
    return Clock(np.floor([now]), np.array([True]), known.zoned, False)


def typed_time(text: str, option: str, options: Options, numeric: bool) -> Clock:
    if not numeric:
        is_today = text.strip().lower() in ("today", "now")
        text = time.strftime("%Y-%m-%d", time.gmtime()) if is_today else text
        return Clock.of(parse_time(text, option, options.date_order))
    # As a period, 20240131 would lie after every day that a spreadsheet has numbered.
    if not _COMPACT_DATE.fullmatch(text.strip()):
        with suppress(ValueError):
            return Clock(np.array([parse.number(text)]), np.array([False]), False, True)
    raise InputError(
        f"The times are plain numbers, so {option} must be a number too, and no date. "
        f"{SERIAL_REMEDY}",
        code="bad_time",
        option=option[2:].replace("-", "_"),
    )


def _asked(forecasts: Forecasts) -> Floats:
    clocks = forecasts.issued, forecasts.time, faults.known_at(forecasts)
    return reduce(np.fmin, [clock.dates for clock in clocks if clock is not None])


def before_any_outcome(used: Forecasts, everything: Forecasts) -> Bools:
    """The rows whose past baseline rests on no outcome, if they are enough to sway the skill."""
    known_at = faults.known_at(everything)
    assert known_at is not None
    known = known_at.dates[(everything.outcome >= 0) & ~known_at.missing]
    rows: Bools = _asked(used) <= known.min(initial=np.inf)
    return rows & bool(rows.sum() > max(PRIOR, len(rows) / 10))


def with_past_baseline(forecasts: Forecasts, options: Options) -> Forecasts:
    """Each row's baseline is its group's rate among outcomes known before the day of its forecast.

    Rows that lack the times for that get none. For numbers, it is a normal distribution with
    those outcomes' mean and deviation.
    """
    known_at = faults.known_at(forecasts)
    assert known_at is not None
    asked = _asked(forecasts)
    group = None if forecasts.group is None else forecasts.group.codes
    informs = (forecasts.outcome >= 0) & ~known_at.missing
    if forecasts.id is not None and forecasts.total is None:
        # An outcome counts once, however many forecasts it had.
        keys = [forecasts.id.codes] + ([] if group is None else [group])
        informs &= ~faults.after_first(keys, informs & ~forecasts.id.blank)
    if forecasts.weight is not None:
        informs &= forecasts.weight > 0
    known = np.where(informs, known_at.dates, np.nan)

    def said(rows: Ints) -> Floats:
        given = np.stack([prob[rows] for prob in forecasts.prob.values()])
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(given, axis=0) / (~np.isnan(given)).sum(axis=0))

    def rates(outcome: Array, categories: int | None, cases: Floats | None = None) -> Floats:
        past = (asked, known, group, cases, options.lookback)
        return past_rates(outcome, categories, *past, prior=options.prior, said=said)

    if forecasts.observed is not None:
        baseline = past_normal(
            forecasts.observed, asked, known, group, options.lookback, prior=options.prior
        )
    elif forecasts.events is not None and forecasts.total is not None:
        baseline = rates(forecasts.events / np.maximum(forecasts.total, 1), None, forecasts.total)
    else:
        baseline = rates(forecasts.outcome, len(forecasts.categories or ()) or None)
    baseline[np.isnan(asked)] = np.nan
    return replace(forecasts, baseline=np.ascontiguousarray(baseline))
