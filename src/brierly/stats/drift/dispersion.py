"""Cases that share a time may share their luck, so a step counts for what it has proved worth.

Evidence is divided by a factor known before the step, and then capped. Both keep a fair bet fair or
worse, so the bound on false alerts among independent cases stands. The constants were chosen on the
streams of benchmarks/alerts.py.
"""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints

# Standard errors by which steps are taken to scatter more than they have. With fewer, a calm start
# lets slight dependence raise false alerts; with more, independent streams are slowed.
MARGIN = 0.5
# Before any scatter is seen, cases of one time are taken to have this correlation, which is about
# that of defaults in a year. It hardly touches steps of under twenty cases, and fades quickly.
PRIOR_CORRELATION = 0.005
# A variance from k jumps is often far too small, so it is taken 1 + this / k times: about what
# Student's t adds to a normal's square, three and a half deviations out.
SMALL_SAMPLE = 12.0
# From this many jumps on, the largest is left out: it may be the very change that is looked for.
ENOUGH_JUMPS = 7
# The second largest may be that change's end, and then counts for at most this times all others.
RUNNER_UP = 3.0
# With fewer steps than this, the caps add up to less than a usual threshold.
FEWEST_STEPS = 5
# Standard errors by which two steps' mean errors must differ to rule out independent, sound cases.
CLEAR_JUMP = 3.0
# Much smaller steps tell little: a day's batch may share its luck though the odd pair of rows
# between the batches does not. A step of 64 to 127 cases learns from all those of over 64 / this.
SMALLER = 4


@frozen(slots=True)
class Discount:
    """For each of the `steps` of several cases: whether it is too `early` for a gross fault to show
    and, for each line of evidence, its two design effects and its cap."""

    steps: Ints
    early: Bools
    feared: Floats
    evident: Floats
    cap: Floats

    @classmethod
    def of(cls, cases: Floats, excess: Floats, squares: Floats) -> "Discount":
        """`excess` and `squares` have shape (lines, steps)."""
        cases = cases.round(9)  # A sum of weights depends on the order of its rows.
        steps = np.flatnonzero(cases > 1)
        size, excess, squares = cases[steps], excess[:, steps], squares[:, steps]
        sizes = np.unique(size)
        least = sizes[sizes.searchsorted(2 ** np.floor(np.log2(size)) / SMALLER, "right")]
        early, seen = np.empty(len(steps), np.bool_), np.empty(squares.shape)
        effects = np.empty((2, *squares.shape))
        for one in np.unique(least):
            telling, own = size >= one, least == one
            among = own[telling]
            sums = size[telling], excess[:, telling], squares[:, telling]
            early[own], effects[..., own] = _early(*sums)[among], design_effects(*sums)[..., among]
            seen[:, own] = np.cumsum(squares[:, telling] > 0, axis=-1)[:, among]
        # A few steps cannot show how much steps differ. These caps add up to just over the lowest
        # threshold at the fourth, and from the eighth on one step can alert alone.
        return cls(steps, early, effects[0], effects[1], np.maximum(seen**2 / 4, 1))

    def apply(self, evidence: Floats) -> None:
        """Change `evidence`, of shape (lines, bets, all steps)."""
        divided = evidence[..., self.steps] / self.feared[:, None]
        evidence[..., self.steps] = np.minimum(divided, self.cap[:, None])

    def worth(self, rows: Floats, since: int) -> Floats:
        """By line, what the mean row counts for in the steps from `since` on."""
        latest = self.steps >= since
        lost = (1 - 1 / self.feared[:, latest]) @ rows[self.steps[latest]]
        return np.asarray(1 - lost / rows[since:].sum())

    def is_untried(self, rows: Floats, since: int) -> bool:
        """Whether there are too few steps: in all, or of the size that holds most latest rows."""
        untried = (self.steps >= since) & self.early
        share = rows[self.steps[untried]].sum() / rows[since:].sum()
        return bool(len(rows) < FEWEST_STEPS or share > 0.5)


def design_effects(cases: Floats, excess: Floats, squares: Floats) -> Floats:
    """For each step, how many times the variance of independent cases its errors should have: as
    far as is to be feared, and as far as is evident.

    Each has several cases. `excess` sums its errors and `squares` their squares; both may have
    several lines. The correlation within a step comes from the jumps between earlier steps' mean
    errors, which a lasting fault leaves alone.
    """
    others, variance = cases - 1, squares / cases**2
    # Jumps between large steps count for more, but not so much that a few decide.
    scale = 1 / _pairs(1 / cases)
    by_chance, by_correlation = scale * _pairs(variance), scale * _pairs(variance * others)
    beyond = scale * np.diff(excess / cases) ** 2 - by_chance
    # Stands for the square of `by_chance`, which one rare event would make far too large.
    per_case = squares / cases
    squared = per_case[..., 1:] * per_case[..., :-1]
    surplus, exposure, noise, jumps = (
        _before(each) for each in (beyond, by_correlation, squared, np.sign(by_correlation))
    )
    # A squared normal has a variance of 2, and two jumps that share a step add 1 more.
    error = np.sqrt(3 * noise)
    surplus = np.where(jumps >= ENOUGH_JUMPS, _without_one_episode(surplus, error), surplus)
    enlarged = surplus * (1 + SMALL_SAMPLE / np.maximum(jumps, 1))
    surplus = np.maximum([enlarged + MARGIN * error, enlarged * (surplus > error)], 0)
    correlation = np.divide(surplus, exposure, out=np.zeros_like(surplus), where=exposure > 0)
    correlation += PRIOR_CORRELATION / (1 + jumps) ** 2
    return np.asarray(1 + others * np.minimum(correlation, 1))


def _without_one_episode(surplus: Floats, error: Floats) -> Floats:
    """Running totals of jumps, less the two that a fault makes as it comes and goes."""
    each = np.diff(surplus, prepend=0)
    largest = np.maximum.accumulate(each, axis=-1)
    second = np.maximum.accumulate(each - np.diff(largest, prepend=0), axis=-1)
    rest = surplus - largest - second
    return np.asarray(rest + np.minimum(second, RUNNER_UP * (np.maximum(rest, 0) + error)))


def _early(cases: Floats, excess: Floats, squares: Floats) -> Bools:
    """The first few steps; and those from a clear jump on, while it is taken for dependence."""
    first = slice(ENOUGH_JUMPS + 1)
    mean, variance = excess[:, first] / cases[first], squares[:, first] / cases[first] ** 2
    is_clear = (np.diff(mean) ** 2 > CLEAR_JUMP**2 * _pairs(variance)).any(axis=0)
    early = np.arange(len(cases)) + 1 < FEWEST_STEPS
    early[first][1:] |= np.logical_or.accumulate(is_clear)
    return early


def _pairs(by_step: Floats) -> Floats:
    return np.asarray(by_step[..., 1:] + by_step[..., :-1])


def _before(by_jump: Floats) -> Floats:
    """For each step, the total over the jumps between earlier steps."""
    totals = np.zeros((*by_jump.shape[:-1], by_jump.shape[-1] + 1))
    np.cumsum(by_jump[..., :-1], axis=-1, out=totals[..., 2:])
    return totals
