"""The tally of one among many categories, which few rows had, in a fraction of its cells.

Events, their neighbours, the ends and all from a half up stay as they are. The other rows give way
to two for each narrow stretch, as in `condensing`, and no stretch reaches across an event or a
bin's edge. So AUC, the isotonic fit and the bins are unchanged, and the logistic fits keep six
digits.
"""

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_large
from brierly.stats.sample import Cases, Sample
from brierly.stats.tallies.condensing import two_points
from brierly.stats.tallies.tally import Tally

# Below this many rows, a category has hardly more distinct probabilities than stretches.
_FEWEST_ROWS = 5_000
# In bits of a probability: each doubling has eight stretches.
_WIDTH = 49
# Counts that are multiples of this add up without rounding.
_GRAIN = 2.0**-26


def suits(cases: Cases) -> bool:
    """Whether the rows are many and unweighted, in one group."""
    return cases.mass is None and len(cases) >= _FEWEST_ROWS and len(cases.segments) == 1


def tallies(sample: Sample, edges: Floats) -> list[Tally]:
    """One for each category."""

    def of_category(at: int) -> Tally:
        prob = sample.prob[:, at] + 0.0
        events = np.sort(prob[sample.outcome == at])
        prob.sort()
        return _tally(prob, events, _starts(prob, events, edges))

    return map_large(of_category, range(sample.outcomes), len(sample))


def _starts(prob: Floats, events: Floats, edges: Floats) -> Ints:
    """Where each stretch of the sorted probabilities starts."""
    beside = np.append(prob.searchsorted(events) - 1, prob.searchsorted(events, "right"))
    neighbours = prob.take(np.append(beside, [0, len(prob)]), mode="clip")
    kept = np.concatenate([events, neighbours, prob[prob.searchsorted(0.5) :]])
    stretch, is_start = prob.view(np.int64) >> _WIDTH, np.ones(len(prob) + 1, bool)
    np.not_equal(stretch[1:], stretch[:-1], out=is_start[1:-1])
    is_start[prob.searchsorted(np.append(kept, edges))] = True
    is_start[prob.searchsorted(kept, "right")] = True
    return is_start[:-1].nonzero()[0]


def _tally(prob: Floats, events: Floats, starts: Ints) -> Tally:
    bits, ends = prob.view(np.int64), np.append(starts[1:], len(prob))
    first, count = bits[starts], ends - starts
    along = (bits - first.repeat(count)).astype(np.float64)
    squares = along * along
    sums = [np.add.reduceat(power, starts) for power in (along, squares, squares * along)]
    points, share = two_points(np.array(sums) / count)
    points = first + np.clip(points, 0, bits[ends - 1] - first)
    lower = np.rint(count * share / _GRAIN) * _GRAIN
    cells = np.zeros((2, 2 * len(starts)))
    cells[1, ::2], cells[1, 1::2] = lower, count - lower
    found = Tally(points.T.ravel().view(np.float64), cells).without_repeats()
    happened = np.bincount(found.prob.searchsorted(events), minlength=len(found))
    return Tally(found.prob, np.array([happened, found.sums[1] - happened]))
