"""Which columns name an event that several rows repeat.

Within such a key the outcome almost never varies, though the forecasts say that it should. Columns
that give the outcome away do the same, but within them the forecasts are not alike.
"""

from collections.abc import Sequence
from itertools import combinations
from math import log

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.calibration.isotonic import fit_rows
from brierly.stats.ordering import ranks

# A row's number is packed into this many bits, beside the codes of three columns.
_ROW_BITS = 15
MOST_ROWS = 1 << _ROW_BITS
_LONGEST_KEY = 3
# Ten columns make 165 pairs and triples.
_MOST_COMBINED = 10
# Most keys can be told to be no good from this many rows.
_GLANCE = 4_000
# The chance, for all keys together, that independent outcomes look repeated.
_FALSE_FINDS = 0.002
# A name may come back for another event, so outcomes may vary this share as often as by chance.
_IMPURITY = 0.1
# Fewer repeated rows than this share widen an interval by under a tenth.
_LEAST_REPEATED = 0.1
_FEWEST_EVENTS = 8
# The least share of the forecasts' variance that lies between events. Final scores in football,
# which give the outcome away, show up to 0.08; the quarters of a survey of economists 0.19.
_ALIKE = 0.15
# Where one outcome's groups have this many times the rows of the other's, the key was written
# after the outcome, as the date of a default is.
_UNEVEN = 5


@frozen(slots=True)
class Outcomes:
    """Each row's `forecast` as a rank, its `outcome` as a code from 0, and the `chance` that an
    independent row with that forecast has the same outcome."""

    forecast: Floats
    outcome: Ints
    chance: Floats

    @classmethod
    def of_event(cls, prob: Floats, happened: Array) -> "Outcomes":
        """The forecasts are recalibrated first, lest timid ones make sure things look repeated."""
        _, place, cases = np.unique(prob, return_inverse=True, return_counts=True)
        rate = fit_rows(np.bincount(place, happened)[None] / cases, cases.astype(float))[0, place]
        rank = (np.cumsum(cases) - cases / 2)[place]
        return cls(rank, happened.astype(np.intp), np.where(happened, rate, 1 - rate))

    @classmethod
    def of_number(cls, forecast: Floats, observed: Floats) -> "Outcomes":
        _, outcome, cases = np.unique(observed, return_inverse=True, return_counts=True)
        rank = np.sort(forecast).searchsorted(forecast).astype(float)
        return cls(rank, outcome, cases[outcome] / len(observed))

    def take(self, rows: Ints) -> "Outcomes":
        return Outcomes(self.forecast[rows], self.outcome[rows], self.chance[rows])


@frozen(slots=True)
class Repeats:
    """The places of the key's `columns`, and one row of each event."""

    columns: tuple[int, ...]
    rows: Ints


@frozen(slots=True)
class _Groups:
    """The rows in the `order` of their key, and which of them are the `same` as the one before."""

    order: Ints
    same: Bools

    @classmethod
    def of(cls, parts: list[Ints]) -> "_Groups":
        packed = np.zeros(len(parts[0]), np.int64)
        for part in (*parts, np.arange(len(packed))):
            packed <<= _ROW_BITS
            packed |= part
        packed.sort()
        key, same = packed >> _ROW_BITS, np.zeros(len(packed), bool)
        np.equal(key[1:], key[:-1], out=same[1:])
        return cls(packed & (MOST_ROWS - 1), same)

    def are_mixed(self, view: Outcomes) -> bool:
        at = self.same.nonzero()[0]
        later, earlier = self.order[at], self.order[at - 1]
        allowed = _IMPURITY * max(len(at) - view.chance[later].sum(), 0)
        changes = np.count_nonzero(view.outcome[later] != view.outcome[earlier])
        return bool(changes > allowed + 2 * allowed**0.5)


def repeated_key(
    columns: Sequence[Floats], views: Sequence[Outcomes], sampled: float = 1.0
) -> Repeats | None:
    """The key that names the fewest events, if any does.

    `columns` holds whole numbers, or a number for each text. A key need hold in only one of the
    `views`. The rows are the share `sampled` of all, and so show fewer repeats.
    """
    rows, parts = len(columns[0]), range(min(len(columns), _MOST_COMBINED))
    keys: list[tuple[int, ...]] = [(one,) for one in range(len(columns))]
    keys += [key for size in range(2, _LONGEST_KEY + 1) for key in combinations(parts, size)]
    needed = log(len(keys) * len(views) / _FALSE_FINDS)
    least = _LEAST_REPEATED * max(sampled, 0.1) * rows
    # In a fixed shuffle, a name that several events share shows as mixed however rows are sorted.
    shuffle = np.random.default_rng(0).permutation(rows)
    columns, views = [one[shuffle] for one in columns], [one.take(shuffle) for one in views]
    codes = [ranks(one)[0] for one in columns]
    # Only a key that is too coarse is worth making longer.
    too_coarse: set[tuple[int, ...]] = {()}
    best = None
    for key in keys:
        if not too_coarse.issuperset(combinations(key, len(key) - 1)):
            continue
        for length in sorted({min(rows, _GLANCE), rows}):
            groups = _Groups.of([codes[at][:length] for at in key])
            pure = [view for view in views if not groups.are_mixed(view)]
            if np.count_nonzero(groups.same) < least * (length / rows) ** 2:
                pure = []
            elif not pure:
                too_coarse.add(key)
            if not pure:
                break
        firsts = groups.order[~groups.same]
        # A later key is longer or less plain, and must be clearly coarser to be preferred.
        if (
            (best is None or len(firsts) < 0.9 * len(best.rows))
            and any(_are_events(groups, view, needed, len(key) == 1) for view in pure)
            and not _compare_to_outcome([columns[at] for at in key], views[0])
        ):
            best = Repeats(key, shuffle[firsts])
    return best


def _compare_to_outcome(columns: list[Floats], view: Outcomes) -> bool:
    """Whether comparing two columns tells the outcome: two scores, or a team and the winner."""
    signs = ((one >= other) * 1 + (one > other) for one, other in combinations(columns, 2))
    return not all(_Groups.of([sign]).are_mixed(view) for sign in signs)


def _are_events(groups: _Groups, view: Outcomes, needed: float, is_one_column: bool) -> bool:
    view, starts = view.take(groups.order), np.flatnonzero(~groups.same)
    size, outcome = np.diff(starts, append=len(groups.order)), view.outcome[starts]
    is_pure = np.minimum.reduceat(view.outcome, starts) == np.maximum.reduceat(view.outcome, starts)
    # A likelihood ratio, which independent outcomes exceed at most 1 / ratio of the time.
    log_ratio = -np.add.reduceat(np.log(view.chance), starts) * (1 - 1 / size)
    if_pure = np.logaddexp(log(_IMPURITY), log(1 - _IMPURITY) + log_ratio)
    several = np.count_nonzero(size > 1)
    if several < _FEWEST_EVENTS or np.where(is_pure, if_pure, log(_IMPURITY)).sum() < needed:
        return False
    is_event = outcome.max() == 1
    mean_size = np.bincount(outcome, size) / np.maximum(np.bincount(outcome), 1)
    if is_event and mean_size.max() > _UNEVEN * mean_size.min():
        return False
    # Next values of a measurement had much the same forecasts. So unless the outcome plainly does
    # not follow the key's values, groups must differ even from their neighbours.
    order = np.arange(len(size))
    if is_one_column and np.count_nonzero(np.diff(outcome)) >= _FEWEST_EVENTS:
        order = np.random.default_rng(0).permutation(order)
    order = order[np.argsort(outcome[order], kind="stable")]
    compared = np.diff(outcome[order]) == 0 if is_event else np.ones(len(size) - 1, bool)
    mean = np.add.reduceat(view.forecast, starts) / size
    within = ((view.forecast - mean.repeat(size)) ** 2).sum() / (size.sum() - len(size))
    noise = 1 / size[order[1:]] + 1 / size[order[:-1]]
    between = np.average(np.diff(mean[order]) ** 2 - within * noise, weights=compared / noise) / 2
    # Few groups tell that share only roughly, and must show more.
    return bool(between > (_ALIKE + 4 / several) * (abs(between) + within))
