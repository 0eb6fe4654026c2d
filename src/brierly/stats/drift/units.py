"""From rows that are dependent or weighted to evidence that counts each outcome once."""

import numpy as np

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.drift.steps import Steps, split
from brierly.stats.ordering import by_time, in_order


def places(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    found, place = np.zeros(len(codes), np.int32), np.arange(len(codes), dtype=np.int32)
    order, is_new = in_order(codes, int(codes.max(initial=0)) + 1)
    if not is_new.all():
        found[order] = place - np.maximum.accumulate(place * is_new)
    return found


def one_per_unit(unit: Ints, time: Floats, said: Floats, mass: Floats, seed: int) -> Ints:
    """One row of each unit, drawn in proportion to `mass` from those at its first time.

    A mean of calibrated forecasts is not calibrated, but a drawn one is. The draw is a hash of
    the row's time, forecast and place in its unit, so other units cannot change it.
    """
    rows = np.flatnonzero(_is_least(time, unit))
    unit, wait = unit[rows], np.empty(len(rows))
    if not (place := places(unit)).any():
        return rows

    def draw(block: slice) -> None:
        own, bits = rows[block], np.full(block.stop - block.start, seed, np.uint64)
        for part in (time[own], said[own], place[block]):
            bits = _scrambled(np.bitwise_xor(bits, part.astype(np.float64).view(np.uint64)))
        wait[block] = -np.log(((bits >> 11) + 0.5) / 2**53) / np.maximum(mass[own], 1e-300)

    map_blocks(draw, len(rows))
    drawn = np.flatnonzero(_is_least(wait, unit))
    return np.asarray(rows[drawn[places(unit[drawn]) == 0]])


def _is_least(values: Floats, unit: Ints) -> Bools:
    least = np.full(int(unit.max()) + 1, np.inf)
    np.minimum.at(least, unit, values)
    return np.asarray(values == least[unit])


def _scrambled(bits: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        bits = (bits ^ (bits >> 31)) * np.uint64(factor)
    return bits


def discounts(weight: Floats, time: Floats, group: Ints | None) -> Floats:
    """Weights as shares of the largest so far in their group: no row counts as more than one."""
    largest = np.empty(len(time))
    for rows in split(by_time(time), group).values():
        steps = Steps.of(time[rows])
        so_far = np.maximum.accumulate(np.maximum.reduceat(weight[rows], steps.first))
        largest[rows] = steps.repeat(so_far)
    return weight / largest
