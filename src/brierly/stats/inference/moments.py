"""Sums of the powers of a loss: all that a mean and its interval need, and they merge."""

from math import comb

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.sample import Scored
from brierly.stats.segments import Segments, widened

_POWERS = np.arange(4)[:, None]
# Rows of `Moments.sums` by how a case is weighed; EVEN ignores what happened.
WEIGHT, SQUARED, CUBED, EVEN = range(4)
# EVEN only shapes the two pseudo-cases of an interval. Beside thousands of real cases, one row in
# so many tells it well enough. A prime does not keep step with rows that come in cycles.
THINNING = 17


@frozen(slots=True)
class Moments:
    """`sums[k, j, a, b, g]` adds up weighing j x loss^a x rival's loss^b, under outcome k in
    group g.

    Without a rival, b is 0 alone. `infinite` marks groups in which an infinite loss happened; it
    and those that only could have happened are left out of the sums.
    """

    sums: Floats
    infinite: Bools

    @classmethod
    def of_each(cls, rows: Scored, rules: tuple[str, ...] | None = None) -> dict[str, "Moments"]:
        """By rule. The main rule's include the baseline's, where the rows have one."""
        rules, outcomes = rules or tuple(rows.worst), rows.outcomes
        widths = [4 if rows.baseline_possible(slice(1)) is not None else 1, *[1] * (len(rules) - 1)]
        infinite = np.zeros((len(rules), len(rows.segments)), bool)

        def of_block(block: slice, which: slice, parts: Segments) -> Floats:
            count, weight = (None if x is None else x[block] for x in (rows.count, rows.weight))
            weighed, found = weighings(rows.outcome[block], outcomes, count, weight), []
            for at, rule in enumerate(rules):
                losses, own = rows.possible(rule, block), weighed
                if not np.isfinite(losses.sum()):
                    finite = np.isfinite(losses)
                    happened = (weighed[:, WEIGHT] * ~finite).sum(axis=0)
                    infinite[at, which][parts.sum(happened) > 0] = True
                    losses, own = np.where(finite, losses, 0), weighed * finite[:, None]
                rival = None if at else rows.baseline_possible(block)
                found.append(_sums(losses, own, rival, parts))
            return np.concatenate(found, axis=3)

        sums = rows.segments.sum_blocks(of_block, width=max(outcomes // 2, 2))
        sums = sums.take([0, 0, 0, 1], axis=1) if sums.shape[1] == 2 else sums
        each = np.split(sums, np.cumsum(widths[:-1]), axis=3)
        return {rule: cls(*own) for rule, *own in zip(rules, each, infinite, strict=True)}

    @classmethod
    def of_many_outcomes(cls, rows: Scored) -> dict[str, "Moments"]:
        """As `of_each`, for unweighted rows in one group, with EVEN from only some of them."""
        some, found = rows.take(slice(None, None, THINNING)), {}
        for rule, one in cls.of_each(some).items():
            sums, loss = one.sums * (len(rows) / len(some)), rows.loss(rule)
            is_finite, rival = np.isfinite(loss), rows.baseline_loss() if one.has_rival else None
            ours = np.where(is_finite, loss, 0) ** _POWERS * is_finite
            for a, b in np.ndindex(sums.shape[2:4]):
                terms = ours[a] if rival is None else ours[a] * rival**b
                sums[:, :EVEN, a, b, 0] = np.bincount(rows.outcome, terms, rows.outcomes)[:, None]
            found[rule] = cls(sums, np.array([not is_finite.all()]))
        return found

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums, self.infinite | other.infinite)

    def widened(self, places: Ints, count: int) -> "Moments":
        return Moments(widened(self.sums, places, count), widened(self.infinite, places, count))

    @property
    def has_rival(self) -> bool:
        return bool(self.sums.shape[3] > 1)

    @property
    def outcome_weights(self) -> Floats:
        return self.sums[:, WEIGHT, 0, 0]

    @property
    def by_outcome(self) -> Floats:
        """The weights, and then the squared weights, of each outcome in each group."""
        return self.sums[:, :CUBED, 0, 0].swapaxes(0, 1)

    @property
    def weight(self) -> Floats:
        return np.asarray(self.outcome_weights.sum(axis=0))

    @property
    def mean(self) -> Floats:
        return np.asarray(self.sums[:, WEIGHT, 1, 0].sum(axis=0) / self.weight)

    def joint(self, rival: Floats | None = None) -> Floats:
        """`sums` over all outcomes. A `rival`'s loss depends on outcome and group alone, as that of
        a group's own rate does."""
        if rival is None:
            return np.asarray(self.sums.sum(axis=0))
        return np.asarray(
            np.einsum("kjag,kbg->jabg", self.sums[:, :, :, 0], rival[:, None] ** _POWERS)
        )


def power_sums(joint: Floats, ratio: Floats | None = None) -> Floats:
    """From `Moments.joint`, per weighing, the sums of powers 0 to 3 of: loss - ratio x rival's."""
    sums = joint[:, :, 0].copy()
    if ratio is not None:
        for b in range(1, 4):
            factor = (-ratio) ** b
            for power in range(b, 4):
                sums[:, power] += comb(power, b) * factor * joint[:, power - b, b]
    return sums


def weighings(outcome: Ints, outcomes: int, count: Floats | None, weight: Floats | None) -> Floats:
    """Each row's part in each sum of `Moments`, shape (K, J, n).

    Unweighted rows need WEIGHT and EVEN only. EVEN is 0 where outcomes cannot be listed.
    """
    table = np.empty((outcomes, 2 if weight is None else 4, len(outcome)))
    table[:, WEIGHT] = outcome == np.arange(outcomes, dtype=np.int16)[:, None]
    table[:, -1] = outcomes > 1
    if weight is not None:
        table[:, WEIGHT] *= weight
        table[:, EVEN] *= weight
        np.multiply(table[:, WEIGHT], weight, out=table[:, SQUARED])
        np.multiply(table[:, SQUARED], weight, out=table[:, CUBED])
    if count is not None:
        table *= count
    return table


def _sums(losses: Floats, weighed: Floats, rival: Floats | None, parts: Segments) -> Floats:
    """From each row's loss under every outcome, shape (K, n), and its `weighings`."""
    outcomes, rows = losses.shape
    if rival is not None:
        # The rival's powers are further ways to weigh a row.
        weighed = (weighed[:, :, None] * powers(rival)[:, None]).reshape(outcomes, -1, rows)
    sums = parts.dots(weighed[:, :, None], powers(losses)[:, None])
    return sums.reshape(outcomes, -1, 1 if rival is None else 4, 4, len(parts)).swapaxes(2, 3)


def powers(losses: Floats) -> Floats:
    """The powers 0 to 3 of each line, along a new second axis."""
    found = np.empty((len(losses), 4, losses.shape[1]))
    found[:, 0] = 1
    found[:, 1] = losses
    np.multiply(found[:, 1], found[:, 1], out=found[:, 2])
    np.multiply(found[:, 2], found[:, 1], out=found[:, 3])
    return found
