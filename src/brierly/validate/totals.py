"""Count rows that only add up other rows, and would count their cases twice."""

import numpy as np

from brierly.errors import InputError
from brierly.stats.arrays import Floats, Ints
from brierly.validate.forecasts import Forecasts

# Fewer cases than this can add up by accident.
_FEWEST_CASES = 20


def refuse_totals(forecasts: Forecasts) -> None:
    """A total under or above the table, or subtotals under its first two parts."""
    if forecasts.events is None or forecasts.total is None or len(forecasts) < 2:
        return
    prob = next(iter(forecasts.prob.values()))
    counts = np.nan_to_num(np.stack([forecasts.events, forecasts.total]))
    last, found = len(prob) - 1, None
    for row in _sums_of_those_above(prob, counts):
        if row == last or len(_sums_of_those_above(prob[row + 1 :], counts[:, row + 1 :])):
            found = int(row)
            break
    if found is None and last in _sums_of_those_above(prob[::-1], counts[:, ::-1]):
        found = 0
    if found is not None:
        raise InputError(
            f"{forecasts.place(found)} looks like a totals row: its counts are the sums of the "
            f"rows {'above' if found else 'below'}. Delete every such row, or leave them out with "
            "--where. If it is data, move it among the other rows.",
            code="totals_row",
            rows=forecasts.row_numbers(np.array([found])),
        )


def _sums_of_those_above(prob: Floats, counts: Floats) -> Ints:
    """The rows that hold the sums of all above, and no forecast of their own."""
    rows = np.flatnonzero((counts.cumsum(axis=1) == 2 * counts).all(axis=0) & (counts[1] > 0))
    return (
        rows[[_is_derived(prob[: row + 1], counts[:, : row + 1]) for row in rows]]
        if len(rows)
        else rows
    )


def _is_derived(prob: Floats, counts: Floats) -> bool:
    """Whether the last probability is missing, or a sum or mean of what stands above it."""
    if np.isnan(prob[-1]):
        return True
    above, (events, total) = np.nan_to_num(prob[:-1]), counts[:, -1]
    derived = [above.sum(), above.mean(), above @ counts[1, :-1] / total, events / total]
    is_close = np.isclose(derived, prob[-1], atol=0.0051).any()
    return bool(len(above) > 1 and total >= _FEWEST_CASES and is_close)
