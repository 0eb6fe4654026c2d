"""What was known when: the date taken as today, and the baseline of earlier outcomes."""

import re
import time
from dataclasses import replace

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.options import Options, parse
from brierly.read import Source, parse_time
from brierly.stats.arrays import Array, Floats
from brierly.stats.past import past_rates
from brierly.validate import faults, names
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts

_PLAIN_TIMES = {"date", "time", "due", "duedate", "datetime", "timestamp", "day"}


def plain_time(source: Source) -> str:
    """The one column whose header plainly says that it holds the time."""
    found = [c for c in source.columns if re.sub(r"[\W_]", "", c.casefold()) in _PLAIN_TIMES]
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"--time {names.typed(column)}" for column in found)
        raise InputError(f"Several columns of {source.name} could hold the time. Add {choices}.")
    raise InputError(
        f"Cannot tell which column of {source.name} says when each event took place. Add --time "
        f"COLUMN, with dates or period numbers. Its columns are "
        f"{listed(map(quoted, source.columns), 20)}."
    )


def today_of(forecasts: Forecasts, options: Options) -> Clock | None:
    """`--as-of`, or the last time with an outcome, which cannot lie in the future."""
    clocks = {
        "--time": forecasts.time,
        "--issued": forecasts.issued,
        "--resolved": forecasts.resolved,
    }
    given = {name: clock for name, clock in clocks.items() if clock is not None}
    if options.as_of:
        today = _typed(options.as_of, options, any(clock.numeric for clock in given.values()))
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


def _typed(text: str, options: Options, numeric: bool) -> Clock:
    if not numeric:
        return Clock.of(parse_time(text, "--as-of", options.date_order))
    try:
        return Clock(np.array([parse.number(text)]), np.array([False]), False, True)
    except ValueError:
        raise InputError("The times are plain numbers, so --as-of must be a number too.") from None


def with_past_baseline(forecasts: Forecasts, options: Options) -> Forecasts:
    """Each row's baseline is its group's rate among outcomes known before the day of its forecast.

    Rows that lack the times for that get none.
    """
    known_at = faults.known_at(forecasts)
    assert known_at is not None
    asked = np.fmin.reduce([c.dates for c in (forecasts.issued, forecasts.time, known_at) if c])
    group = None if forecasts.group is None else forecasts.group.codes
    informs = (forecasts.outcome >= 0) & ~known_at.missing
    if forecasts.id is not None and forecasts.total is None:
        # An outcome counts once, however many forecasts it had.
        keys = [forecasts.id.codes] + ([] if group is None else [group])
        informs &= ~faults.after_first(keys, informs & ~forecasts.id.blank)
    if forecasts.weight is not None:
        informs &= forecasts.weight > 0
    known = np.where(informs, known_at.dates, np.nan)

    def rates(outcome: Array, categories: int | None, cases: Floats | None = None) -> Floats:
        return past_rates(
            outcome, categories, asked, known, group, cases, options.lookback, prior=options.prior
        )

    if forecasts.observed is not None:
        raise InputError("--baseline past is for probabilities. Use sample, a number or a column.")
    if forecasts.events is not None and forecasts.total is not None:
        baseline = rates(forecasts.events / np.maximum(forecasts.total, 1), None, forecasts.total)
    else:
        baseline = rates(forecasts.outcome, forecasts.scoring.categories)
    baseline[np.isnan(asked)] = np.nan
    return replace(forecasts, baseline=np.ascontiguousarray(baseline))
