"""The default bins: tenths, with the first split up where it would hold most of the cases.

Which it will be is known only after the last batch. So rows are added up in finer bins, and these
are pooled at the end.
"""

from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Bools, Floats
from brierly.stats.calibration.bins import THIN, BinSums
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import Tally

LOW_EDGES = np.array([0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05])
# With less of the cases, the other tenths have enough to show; with fewer, the parts are all thin.
_CROWDED, _FEWEST_CASES = 2 / 3, 100


def shown(
    fine: BinSums, edges: Floats | None, may_split: bool, subjects: Floats | None = None
) -> tuple[BinSums, Floats | None]:
    """The bins between `edges`, with those of `LOW_EDGES` that a group needs; and the `subjects`
    of the fine bins, pooled alike."""
    if fine.edges is None or edges is None or len(fine.edges) == len(edges):
        return fine, subjects
    low, groups = fine.edges[:-1], len(fine.segments)
    is_start = np.tile(_among(low, edges), (groups, 1))
    if may_split:
        cases = fine.sums[0] if subjects is None else subjects[0]
        is_start |= _splits(cases.reshape(groups, -1), low, edges[1])
    starts = np.flatnonzero(is_start)
    sums = np.add.reduceat(fine.sums, starts, axis=1)
    subjects = None if subjects is None else np.add.reduceat(subjects, starts, axis=1)
    if len(starts) == groups * (len(edges) - 1):
        return BinSums.between(edges, sums.reshape(len(sums), groups, -1)), subjects
    high = fine.high[np.append(starts[1:], len(fine.low)) - 1]
    return BinSums(fine.low[starts], high, sums, fine.segments.keeping(starts)), subjects


def refined(coarse: BinSums, tally: Tally, edges: Floats) -> BinSums:
    """Bins that were stored without these finer `edges`, divided as the tally divides them."""
    assert coarse.edges is not None
    fine = BinSums.of(tally, edges)
    if not tally.shifts.any():
        return fine
    parts = Segments.marked(_among(fine.low, coarse.edges))
    whole = parts.spread(parts.sum(fine.sums))
    share = fine.sums / np.where(whole > 0, whole, 1)
    share[:, parts.starts] += whole[:, parts.starts] == 0
    return replace(fine, sums=share * parts.spread(coarse.sums))


def _splits(cases: Floats, low: Floats, tenth: float) -> Bools:
    """By group, the low edges with enough cases below them, if some are left above."""
    below = cases.cumsum(axis=1) - cases
    first = below[:, low.searchsorted(tenth), None]
    is_crowded = first >= np.maximum(_CROWDED * cases.sum(axis=1)[:, None], _FEWEST_CASES) - 1e-6
    is_edge = _among(low, LOW_EDGES) & (below > THIN - 1e-6) & is_crowded
    return np.asarray(is_edge & (is_edge & (below < first - 1e-6)).any(axis=1, keepdims=True))


def _among(values: Floats, rising: Floats) -> Bools:
    return np.asarray(rising.take(rising.searchsorted(values), mode="clip") == values)
