"""The `past` baseline: how often each outcome had happened when a forecast was made."""

from collections.abc import Callable

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints

PRIOR = 20.0
_LEAST_VARIANCE = 1e-300  # Equal outcomes make a forecast of one value.


def past_rates(
    outcome: Array,
    categories: int | None,
    asked: Floats,
    known: Floats,
    group: Ints | None = None,
    weight: Floats | None = None,
    lookback: float | None = None,
    *,
    prior: float = PRIOR,
    said: Callable[[Ints], Floats] | None = None,
) -> Floats:
    """Each row's rate among outcomes with `asked - lookback <= known < asked`, in its group.

    `outcome` is 0 or 1 (or a share of the row's cases), giving shape (n,), or a category's code,
    giving (n, categories). Times are in days. A row whose `known` is NaN or infinite adds nothing.
    A group starts with `prior` (above 0) cases at the overall past rate. That starts with one
    case of each outcome, which is even odds and soon outweighed even for rare events.
    Where over `PRIOR` cases of one time have no past at all, even odds would be far too easy to
    beat, and their mean forecast stands in: `said` gives the forecasts of some rows, or NaN.
    """
    usable = np.isfinite(known)
    cases = np.ones(usable.sum()) if weight is None else weight[usable]
    seen = outcome[usable]
    if categories is None:
        amounts = [cases * seen, cases * (1.0 - seen)]
    else:
        amounts = [cases * (seen == code) for code in range(categories)]

    overall, own = _past_sums(amounts, asked, known, group, lookback)
    counts = overall + 1.0
    if own is not None:
        counts *= prior / counts.sum(axis=0)
        counts += own
    rates: Floats = (counts[0] if categories is None else counts) / counts.sum(axis=0)
    if said is not None and len(rows := np.flatnonzero(~overall.any(axis=0) & ~np.isnan(asked))):
        mean = _mean_forecast(said(rows).T, asked[rows], None if weight is None else weight[rows])
        rates[..., rows] = np.where(np.isnan(mean), rates[..., rows], mean)
    return rates.T


def _mean_forecast(said: Floats, asked: Floats, weight: Floats | None) -> Floats:
    """For each row, the mean over the rows of its time; NaN where they are few."""
    table, time = np.atleast_2d(said), np.unique(asked, return_inverse=True)[1]
    cases = np.nan_to_num(1.0 if weight is None else weight) * ~np.isnan(table.sum(axis=0))
    total = np.bincount(time, cases)
    sums = np.stack([np.bincount(time, np.nan_to_num(each) * cases) for each in table])
    mean: Floats = (sums / np.where(total > PRIOR, total, np.nan))[:, time]
    return mean.reshape(said.shape)


def past_normal(
    observed: Floats,
    asked: Floats,
    known: Floats,
    group: Ints | None = None,
    lookback: float | None = None,
    *,
    prior: float = PRIOR,
) -> Floats:
    """The mean and deviation of the outcomes that `past_rates` would count, with shape (n, 2).

    Both are NaN until there are two.
    """
    usable = np.isfinite(known)
    seen = observed[usable]
    # Measured from the first outcome, values far from 0 keep the digits of their spread.
    origin = seen[known[usable] == known[usable].min()].min() if len(seen) else 0.0
    amounts = [np.ones(len(seen)), seen - origin, (seen - origin) ** 2]
    sums, own = _past_sums(amounts, asked, known, group, lookback)
    cases = sums[0] = np.where(sums[0] > 1, sums[0], np.nan)
    if own is not None:
        sums = sums * (prior / cases) + own
    mean, square = sums[1:] / sums[0]
    variance = (square - mean * mean) * cases / (cases - 1)
    return np.column_stack([origin + mean, np.sqrt(np.maximum(variance, _LEAST_VARIANCE))])


def _past_sums(
    amounts: list[Floats], asked: Floats, known: Floats, group: Ints | None, lookback: float | None
) -> tuple[Floats, Floats | None]:
    """Each row's sums over its past, in all groups and in its own. Only known rows have amounts."""
    usable = np.isfinite(known)
    times = np.unique(known[usable])
    slot = np.searchsorted(times, known[usable])
    stop = np.searchsorted(times, asked)
    start = np.zeros_like(stop) if lookback is None else np.searchsorted(times, asked - lookback)
    overall = _sums_between(amounts, slot, start, stop, len(times))
    if group is None:
        return overall, None
    first = group.astype(np.intp) * len(times)
    slots = (int(group.max(initial=0)) + 1) * len(times)
    return overall, _sums_between(amounts, first[usable] + slot, first + start, first + stop, slots)


def _sums_between(amounts: list[Floats], slot: Ints, start: Ints, stop: Ints, slots: int) -> Floats:
    """For each amount and each range, its sum over the slots from `start` up to `stop`."""
    if slots > 2 * len(slot):  # Mostly empty slots: memory must follow the rows.
        used, slot = np.unique(slot, return_inverse=True)
        start, stop, slots = np.searchsorted(used, start), np.searchsorted(used, stop), len(used)
    sums = np.empty((len(amounts), len(start)))
    running = np.zeros(slots + 1)
    for amount, out in zip(amounts, sums, strict=True):
        np.cumsum(np.bincount(slot, amount, slots), out=running[1:])
        np.subtract(running[stop], running[start], out=out)
    return sums
