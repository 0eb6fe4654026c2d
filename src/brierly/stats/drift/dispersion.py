"""Cases that share a time may share their luck, so a step counts for what it has proved worth.

Evidence is divided by a factor known before the step, and then capped. Both keep a fair bet fair or
worse, so the bound on false alerts among independent cases stands. The constants were chosen on the
streams of benchmarks/alerts.py.
"""

import numpy as np

from brierly.stats.arrays import Floats, Ints

# Standard errors by which steps must scatter beyond chance before they are discounted. With fewer,
# independent streams are often slowed; with more, dependence is found too late.
SIGNIFICANT = 1.0
# Before any scatter is seen, cases of one time are taken to have this correlation, which is about
# that of defaults in a year. It hardly touches steps of under twenty cases, and fades quickly.
PRIOR_CORRELATION = 0.005
# A variance from k jumps is often far too small, so it is taken 1 + this / k times: about what
# Student's t adds to a normal's square, three and a half deviations out.
SMALL_SAMPLE = 12.0
# From this many jumps on, the largest is left out: it may be the very change that is looked for.
ENOUGH_JUMPS = 7
# With fewer steps than this, the caps in `discount` add up to less than a usual threshold.
FEWEST_STEPS = 5
# Steps that differ in size by more than this tell little of each other: a day's batch may share its
# luck though the odd pair of rows between the batches does not.
UNLIKE = 8


def alike(cases: Floats) -> list[Ints]:
    """The steps of several cases, in series of like size, which are each discounted on their own.

    Sizes are measured by the first, so that an even stream is one series and no later step counts.
    """
    several = np.flatnonzero(cases > 1)
    size = np.rint(np.log(cases[several] / cases[several[:1]]) / np.log(UNLIKE))
    return [several[size == one] for one in np.unique(size)]


def design_effect(cases: Floats, excess: Floats, squares: Floats) -> Floats:
    """For each step, how many times the variance of independent cases its errors should have.

    The steps are `alike`. `excess` sums each one's errors and `squares` their squares; both may
    have several lines. The correlation within a step comes from the jumps between earlier steps'
    mean errors, which a lasting fault leaves alone.
    """
    others, variance = cases - 1, squares / cases**2
    # Each jump is scaled to a sum of errors, so that large steps count for more.
    scale = 1 / _pairs(1 / cases) ** 2
    by_chance, by_correlation = scale * _pairs(variance), scale * _pairs(variance * others)
    beyond = scale * np.diff(excess / cases) ** 2 - by_chance
    surplus, exposure, noise, jumps = (
        _before(each) for each in (beyond, by_correlation, by_chance**2, np.sign(by_correlation))
    )
    largest = np.maximum.accumulate(np.diff(surplus, prepend=0), axis=-1)
    surplus -= np.where(jumps >= ENOUGH_JUMPS, largest, 0)
    # A squared normal has a variance of 2, and two jumps that share a step add 1 more.
    clear = (surplus > SIGNIFICANT * np.sqrt(3 * noise)) & (exposure > 0)
    correlation = np.divide(surplus, exposure, out=np.zeros_like(surplus), where=clear)
    correlation *= 1 + SMALL_SAMPLE / np.maximum(jumps, 1)
    correlation += PRIOR_CORRELATION / (1 + jumps) ** 2
    return np.asarray(1 + others * np.minimum(correlation, 1))


def discount(evidence: Floats, effect: Floats, squares: Floats) -> None:
    """Change `evidence`, of shape (lines, bets, steps). `effect` and `squares` have no bets."""
    seen = np.cumsum(squares > 0, axis=-1)
    # A few steps cannot show how much steps differ. These caps add up to just over the lowest
    # threshold at the fourth, and from the eighth on one step can alert alone.
    evidence /= effect[:, None]
    np.minimum(evidence, np.maximum(seen**2 / 4, 1)[:, None], out=evidence)


def _pairs(by_step: Floats) -> Floats:
    return np.asarray(by_step[..., 1:] + by_step[..., :-1])


def _before(by_jump: Floats) -> Floats:
    """For each step, the total over the jumps between earlier steps."""
    totals = np.zeros((*by_jump.shape[:-1], by_jump.shape[-1] + 1))
    np.cumsum(by_jump[..., :-1], axis=-1, out=totals[..., 2:])
    return totals
