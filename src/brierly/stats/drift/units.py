"""From rows that are dependent or weighted to evidence that counts each outcome once."""

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.drift.steps import Steps


def places(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    if not len(codes) or np.bincount(codes).max() == 1:
        return np.zeros(len(codes), np.intp)
    order = np.argsort(codes, kind="stable")
    runs = Steps.of(codes[order].astype(np.float64))
    found = np.empty(len(codes), np.intp)
    found[order] = np.arange(len(codes)) - np.repeat(runs.first, runs.rows)
    return found


def one_per_unit(unit: Ints, time: Floats, said: Floats, mass: Floats, seed: int) -> Ints:
    """One row of each unit, drawn in proportion to `mass` from those at its first time.

    A mean of calibrated forecasts is not calibrated, but a drawn one is. The draw is a hash of
    the row's time, forecast and place in its unit, so other units cannot change it.
    """
    opening = np.full(int(unit.max()) + 1, np.inf)
    np.minimum.at(opening, unit, time)
    rows = np.flatnonzero(time == opening[unit])
    place = places(unit[rows])
    if not place.any():
        return rows
    bits = np.full(len(rows), seed, np.uint64)
    for part in (time[rows], said[rows], place):
        bits = _scrambled(bits ^ part.astype(np.float64).view(np.uint64))
    wait = -np.log(((bits >> 11) + 0.5) / 2**53) / mass[rows]
    order = rows[np.lexsort((wait, unit[rows]))]
    return np.sort(order[np.diff(unit[order], prepend=-1) != 0])


def _scrambled(bits: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        bits = (bits ^ (bits >> 31)) * np.uint64(factor)
    return bits


def discounts(weight: Floats, time: Floats, group: Ints | None) -> Floats:
    """Weights as shares of the largest so far in their group: no row counts as more than one."""
    codes = np.zeros(len(time), np.intp) if group is None else group
    order = np.lexsort((-weight, time, codes))
    largest = np.empty(len(time))
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        largest[rows] = np.maximum.accumulate(weight[rows])
    return weight / largest
