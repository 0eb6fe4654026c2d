"""From rows that are dependent or weighted to evidence that counts each outcome once."""

from collections.abc import Sequence

import numpy as np

from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.drift.steps import Steps, latest_max, split
from brierly.stats.ordering import by_time, in_order

# Rows for which a large weight makes the others count for less.
_REMEMBERED = 1024


def places(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    found, place = np.zeros(len(codes), np.int32), np.arange(len(codes), dtype=np.int32)
    order, is_new = in_order(codes, int(codes.max(initial=0)) + 1)
    if not is_new.all():
        found[order] = place - np.maximum.accumulate(place * is_new)
    return found


def one_per_unit(
    unit: Ints, time: Floats, content: Sequence[Array], mass: Floats, seed: int
) -> Ints:
    """One row of each unit, drawn in proportion to `mass` from those at its first time.

    A mean of calibrated forecasts is not calibrated, but a drawn one is. The draw is a hash of the
    row's `content`, which must name its unit, so neither other units nor the order can change it.
    """
    rows = np.flatnonzero(_is_least(time, unit))
    unit, bits = unit[rows], np.full(len(rows), seed, np.uint64)
    if np.bincount(unit).max() == 1:
        return rows
    rough = mass.astype(np.float32)  # The last digits of a share may depend on other rows.

    def digest(block: slice) -> None:
        for part in (*content, rough):
            own = np.add(part[rows[block]], 0.0, dtype=np.float64).view(np.uint64)
            bits[block] = _scrambled(bits[block] ^ own)

    map_blocks(digest, len(rows))
    # Rows that are alike each get their own draw. All of these bits still fit one quick sort.
    spare = 61 - len(rows).bit_length() - int(unit.max()).bit_length()
    copy = places(unit.astype(np.int64) << spare | (bits >> 64 - spare).view(np.int64))
    wait = np.empty(len(rows))

    def draw(block: slice) -> None:
        own = _scrambled(bits[block] + copy[block].astype(np.uint64))
        wait[block] = -np.log(((own >> 11) + 0.5) / 2**53) / np.maximum(mass[rows[block]], 1e-300)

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
    """Weights as shares of their group's largest of late: no row counts as more than one."""
    largest = np.empty(len(time))
    for rows in split(by_time(time), group).values():
        steps = Steps.of(time[rows])
        of_step = steps.repeat(np.maximum.reduceat(weight[rows], steps.first))
        largest[rows] = steps.repeat(latest_max(of_step, _REMEMBERED)[steps.first])
    return weight / largest
