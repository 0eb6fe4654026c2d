"""How the chance of a false alert is shared among kinds, groups and times."""

from collections.abc import Collection

import numpy as np

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints

RATE = 0.05
HORIZON = 4000  # Rows per group over which the rate holds.

CALIBRATION_SHARE, SKILL_SHARE, STOPPAGE_SHARE = 0.5, 0.3, 0.2
OVERALL_SHARE = 0.25  # Beside groups.

# A change is looked for from every 25th row: that costs a few rows of delay, and saves many
# by lowering the threshold. A stream's first row gets extra, to find standing faults.
SPACING = 25
OPENING = 1000
CAPACITY = HORIZON + OPENING


@frozen(slots=True)
class Budget:
    """The chance of a false alert that each row may spend, which falls as groups appear."""

    since: Floats
    in_group: Floats
    overall: Floats

    @classmethod
    def plan(
        cls, times: Collection[Floats], grouped: bool, rate: float, per_group: bool
    ) -> "Budget":
        """The budget for streams whose rows have these ordered times."""
        if not 0 < rate < 1:
            raise InputError(
                f"The false-alarm rate is {rate}. Give one between 0 and 1, like 0.05.",
                code="bad_option",
            )
        since, added = np.unique([time[0] for time in times], return_counts=True)
        whole = np.full(len(since), rate / CAPACITY)
        if not grouped:
            return cls(since, whole, whole)
        shared = rate * _shares(times, since, added)
        if per_group:
            return cls(since, whole, shared)
        return cls(since, (1 - OVERALL_SHARE) * shared, OVERALL_SHARE * shared)

    def per_row(self, group: int | None, time: Floats) -> Floats:
        price = self.overall if group is None else self.in_group
        return price[np.searchsorted(self.since, time, side="right") - 1]


def _shares(times: Collection[Floats], since: Floats, added: Ints) -> Floats:
    """Each row's share of the rate, from each time at which groups are added.

    Part of the rate is always held back for groups to come. What is released and not yet spent
    is spread evenly over the rows that the groups have left, so the shares never sum to over 1.
    """
    seen = np.cumsum(added)
    freed = released(added)
    counted = np.sort(np.concatenate([time[:HORIZON] for time in times]))
    left = HORIZON * (seen - added) - np.searchsorted(counted, since)
    shares, share = np.empty(len(since)), 0.0
    for at in range(len(since)):
        share = shares[at] = (share * left[at] + freed[at]) / (left[at] + CAPACITY * added[at])
    return shares


def released(added: Ints) -> Floats:
    """The part of the rate that is set free as each batch of streams is added."""
    return np.diff(1 - 0.5 * np.cumsum(added) ** -0.25, prepend=0)


def thresholds(rows: Floats, cases: Floats, per_row: Floats) -> Floats:
    """The evidence, in natural logs, that a change starting at each step must gather."""
    # A few count rows may hold more cases than it is worth waiting for.
    own = rows * (cases >= np.maximum(SPACING, rows + 1))
    credit = own + SPACING * np.diff(np.cumsum(rows - own) // SPACING, prepend=0)
    # A step is one look, however many rows it has: a vast one must not buy a low threshold.
    credit = np.minimum(credit, OPENING)
    credit[0] += OPENING
    with np.errstate(divide="ignore"):
        return -np.log(credit * per_row)


def usual_threshold(per_row: float) -> float:
    return float(-np.log(SPACING * per_row))
