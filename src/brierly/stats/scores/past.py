"""The `past` baseline: how often each outcome had happened when a forecast was made."""

from collections.abc import Callable, Iterable

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.ordering import packed, ranks, renumbered

PRIOR = 20.0
_NEVER = 2.0**62  # No time is later. It stands in for a missing one.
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
    cases, seen = 1.0 if weight is None else weight[usable], outcome[usable]
    shares = (seen, 1 - seen) if categories is None else (seen == at for at in range(categories))
    amounts = (cases * share for share in shares)
    overall, own, past = _past_sums(amounts, asked, known, group, lookback)
    counts = overall + 1.0
    if own is not None:
        counts *= prior / counts.sum(axis=0)
        counts += own
    rates: Floats = (counts[0] if categories is None else counts) / counts.sum(axis=0)
    rates, is_first = rates.take(past, axis=-1), np.take(~overall.any(axis=0), past)
    if said is not None and len(rows := np.flatnonzero(is_first & ~np.isnan(asked))):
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
    sums, own, past = _past_sums(amounts, asked, known, group, lookback)
    cases = sums[0] = np.where(sums[0] > 1, sums[0], np.nan)
    if own is not None:
        sums = sums * (prior / cases) + own
    mean, square = sums[1:] / sums[0]
    variance = (square - mean * mean) * cases / (cases - 1)
    return np.column_stack([origin + mean, np.sqrt(np.maximum(variance, _LEAST_VARIANCE))])[past]


def _past_sums(
    amounts: Iterable[Floats],
    asked: Floats,
    known: Floats,
    group: Ints | None,
    lookback: float | None,
) -> tuple[Floats, Floats | None, Ints]:
    """The sums over each cell's past, in all groups and in its own, and each row's cell. Only known
    rows have amounts."""
    usable = slice(None) if np.isfinite(known).all() else np.isfinite(known)
    cell, knowing = _cells(known[usable], None if group is None else group[usable])
    sums = np.array([np.bincount(cell, amount, len(knowing)) for amount in amounts], float)
    cell, asking = _cells(asked, group)

    def between(known: Array, asked: Array) -> Floats:
        order, running = known.argsort(kind="stable"), np.zeros((len(sums), len(known) + 1))
        np.cumsum(sums[:, order], axis=1, out=running[:, 1:])
        since = asked - 1j * (4 * _NEVER if lookback is None else lookback)
        start, stop = known[order].searchsorted([since, asked])
        return running[:, stop] - running[:, start]

    overall = between(1j * knowing.imag, 1j * asking.imag)
    return overall, None if group is None else between(knowing, asking), cell


def _cells(time: Floats, group: Ints | None) -> tuple[Ints, Array]:
    """Rows of one group and time are a cell: each row's, and the cells' keys in order."""
    if (undated := np.isnan(time)).any():
        time = np.where(undated, _NEVER, time)
    cell, count = ranks(time)
    if group is not None:
        cell, count = renumbered(packed([group, cell])[0])
    keys = np.zeros(count, complex)
    keys.real[cell], keys.imag[cell] = 0 if group is None else group, time
    return cell, keys
