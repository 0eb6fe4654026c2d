"""The crowd: at any moment, the mean or median of each forecaster's standing forecast."""

from bisect import bisect_left, insort
from itertools import pairwise

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.segments import Segments, starts_run


@frozen(slots=True)
class Crowd:
    """For each row, the pool of `everyone` and that of the `others`, once its moment was over.

    Where there are no others, the forecaster's own stands in. `closing` has the last row of each
    moment.
    """

    everyone: Floats
    others: Floats
    closing: Ints


def pooled(values: Floats, median: bool) -> Floats:
    """Along the first axis, without the forecasts that are NaN; NaN where all are."""
    count = (~np.isnan(values)).sum(axis=0, keepdims=True)
    if not median:
        return np.asarray(np.nansum(values, axis=0) / np.where(count, count, np.nan)[0])
    ordered = np.sort(values, axis=0)
    middle = (np.take_along_axis(ordered, at, 0)[0] for at in ((count - 1) // 2, count // 2))
    return np.asarray(sum(middle) / 2)


def over_time(question: Ints, who: Ints, moment: Floats, values: Floats, median: bool) -> Crowd:
    """`values` has a column for each category or level. Of rows at one moment, the later stands."""
    order = np.lexsort((moment, question))
    question, who, moment, values = question[order], who[order], moment[order], values[order]
    questions = Segments.marked(starts_run(question))
    moments = Segments.marked(questions.run_starts(moment))
    # Each row's predecessor by the same forecaster, and the one that stands at its moment's end.
    by_person = np.lexsort((who, question))
    follows = (np.diff(who[by_person]) == 0) & (np.diff(question[by_person]) == 0)
    earlier, stands = np.full(len(order), -1), np.empty(len(order), np.intp)
    earlier[by_person[1:][follows]] = by_person[:-1][follows]
    lasts = np.flatnonzero(np.append(~follows | (np.diff(moments.ids[by_person]) != 0), True))
    stands[by_person] = by_person[lasts[lasts.searchsorted(np.arange(len(order)))]]
    pools = _medians if median else _means
    found = np.empty((2, *values.shape))
    for at, column in enumerate(values.T):
        found[:, order, at] = pools(column, earlier, column[stands], questions, moments)
    return Crowd(found[0], found[1], order[moments.lasts])


def _means(
    value: Floats, earlier: Ints, own: Floats, questions: Segments, moments: Segments
) -> Floats:
    ends, joins = moments.lasts[moments.ids], earlier < 0
    count = np.rint(questions.running(joins.astype(float)))[ends]
    total = questions.running(value - np.where(joins, 0, value[earlier]))[ends]
    others = np.where(count > 1, (total - own) / np.maximum(count - 1, 1), own)
    # Running sums keep a trace of forecasts that were withdrawn.
    return np.asarray(np.clip([total / count, others], value.min(), value.max()))


def _medians(
    value: Floats, earlier: Ints, own: Floats, questions: Segments, moments: Segments
) -> Floats:
    """NumPy has no running median, so the standing forecasts are kept in a sorted list."""
    values, before, owns = value.tolist(), earlier.tolist(), own.tolist()
    opens, everyone, others = set(questions.starts.tolist()), [], []
    standing: list[float] = []
    for start, stop in pairwise(moments.edges.tolist()):
        standing = [] if start in opens else standing
        for row in range(start, stop):
            if before[row] >= 0:
                del standing[bisect_left(standing, values[before[row]])]
            insort(standing, values[row])
        size = len(standing)
        everyone += [(standing[(size - 1) // 2] + standing[size // 2]) / 2] * (stop - start)
        for mine in owns[start:stop]:
            gone = bisect_left(standing, mine)
            low, high = (at + (at >= gone) for at in ((size - 2) // 2, (size - 1) // 2))
            others.append((standing[low] + standing[high]) / 2 if size > 1 else mine)
    return np.array([everyone, others])
