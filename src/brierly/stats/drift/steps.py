"""Streams of rows in order of time. Rows that share a time are one step."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.segments import Segments, starts_run


@frozen(slots=True)
class Steps:
    """Each step's time, its number of rows and the position of its first row."""

    time: Floats
    rows: Ints
    first: Ints

    @classmethod
    def of(cls, ordered_time: Floats) -> "Steps":
        first = np.flatnonzero(starts_run(ordered_time))
        return cls(ordered_time[first], np.diff(first, append=len(ordered_time)), first)

    def sum(self, by_row: Floats) -> Floats:
        if len(self.first) == by_row.shape[-1]:
            return by_row
        return np.add.reduceat(by_row, self.first, axis=-1)

    def repeat(self, by_step: Floats) -> Floats:
        if len(self.first) == self.first[-1] + self.rows[-1]:
            return by_step
        return np.repeat(by_step, self.rows, axis=-1)

    def earlier_mean(self, by_row: Floats) -> Floats:
        """For each step, the mean over the rows of all earlier steps (0 for the first)."""
        return running(self.sum(by_row))[..., :-1] / np.maximum(self.first, 1)

    def recent_mean(self, by_row: Floats, rows: float | Floats) -> Floats:
        """For each step, the mean over it and the fewest steps before it that hold `rows`."""
        totals = running(self.sum(by_row))
        since = np.maximum(np.searchsorted(self.first, self.first - rows, side="right") - 1, 0)
        return (totals[..., 1:] - totals[..., since]) / (self.first + self.rows - self.first[since])


def running(by_step: Floats) -> Floats:
    """Totals before each step and after the last: steps a to b sum to `[b + 1] - [a]`."""
    totals = np.zeros((*by_step.shape[:-1], by_step.shape[-1] + 1))
    np.cumsum(by_step, axis=-1, out=totals[..., 1:])
    return totals


def latest_max(values: Floats, count: int) -> Floats:
    """The largest of the `count` values up to each, for a power of two."""
    found = values.copy()
    for power in range(count.bit_length() - 1):
        found[2**power :] = np.maximum(found[2**power :], found[: -(2**power)])
    return found


def split(order: Ints, group: Ints | None) -> dict[int | None, Ints]:
    """Each group's row numbers, in the given order."""
    if group is None:
        return {None: order}
    by_group, groups = Segments.sorting(group[order], int(group.max()) + 1)
    rows = order[by_group]
    return {code: rows[groups[code]] for code in groups.sizes.nonzero()[0].tolist()}


def with_overall(order: Ints, group: Ints | None) -> dict[int | None, Ints]:
    """All rows under None, and then each group's."""
    return {None: order} | split(order, group)


def dot(left: Floats, right: Floats) -> Floats:
    """Each row's sum of products over the categories."""
    product: Floats = np.einsum("kn,kn->n", left, right)
    return product
