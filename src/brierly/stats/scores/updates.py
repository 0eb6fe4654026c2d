"""Forecasts that are updated: which one stands when, and for how long.

Every function takes one entry per row: codes from 0 for the question and the forecaster, and times
in days. Late forecasts must be removed first. Of rows issued at the same time, the later row wins.
"""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ordering import in_order, packed
from brierly.stats.segments import starts_run


@frozen(slots=True)
class TimeShares:
    """Shares of the question's window, which sum to 1 for each forecaster and question.

    `share` is the part for which a row stood. `absent` is the part before its forecaster joined,
    on their first row, and 0 on the others.
    """

    share: Floats
    absent: Floats


@frozen(slots=True)
class Spans:
    """When each of `rows` stood, from 0 (its question's window opens) to 1 (it closes).

    They are in order of question, forecaster and time; `first` marks where each history starts.
    """

    rows: Ints
    start: Floats
    end: Floats
    first: Bools


@frozen(slots=True)
class _Histories:
    """Row numbers by question, forecaster and time, less those replaced at the same instant."""

    rows: Ints
    opens: Bools
    closes: Bools


def first(question: Ints, forecaster: Ints, issued: Floats) -> Bools:
    """Each forecaster's first forecast of each question."""
    histories = _histories(question, forecaster, issued)
    return _marked(histories.rows[histories.opens], len(issued))


def last(question: Ints, forecaster: Ints, issued: Floats) -> Bools:
    """Each forecaster's last forecast of each question."""
    histories = _histories(question, forecaster, issued)
    return _marked(histories.rows[histories.closes], len(issued))


def standing_at(
    question: Ints, forecaster: Ints, issued: Floats, due: Floats | None, lead: float
) -> Bools:
    """The forecasts standing `lead` days before the due date; none for those who joined later."""
    in_time = np.flatnonzero(issued <= _closing(question, issued, due) - lead)
    standing = last(question[in_time], forecaster[in_time], issued[in_time])
    return _marked(in_time[standing], len(issued))


def time_shares(
    question: Ints, forecaster: Ints, issued: Floats, due: Floats | None, own_time: bool = False
) -> TimeShares:
    """The weights of the time average over each question's scheduled window.

    With `own_time`, each forecaster's window opens when they join, so nobody is absent.
    """
    stood = spans(question, forecaster, issued, due)
    share, absent = np.zeros((2, len(issued)))
    share[stood.rows] = stood.end - stood.start
    if own_time:
        present = (1 - stood.start[stood.first])[np.cumsum(stood.first) - 1]
        share[stood.rows] /= np.where(present > 0, present, 1)
    else:
        absent[stood.rows] = stood.first * stood.start
    return TimeShares(share, absent)


def spans(question: Ints, forecaster: Ints, issued: Floats, due: Floats | None) -> Spans:
    """When each row stood in the window from its question's first forecast to its due date.

    The last forecast stands to the end, and alone fills an empty window. If the question was due
    before it opened, each forecaster's first does: an update after the due date has no weight.
    """
    opening = -_largest(question, -issued)
    length = _closing(question, issued, due) - opening
    start = np.divide(issued - opening, length, out=np.zeros(len(issued)), where=length > 0)
    histories = _histories(question, forecaster, issued)
    start = np.minimum(start[histories.rows], 1.0)
    start[(length[histories.rows] < 0) & ~histories.opens] = 1.0
    end = np.where(histories.closes, 1.0, np.roll(start, -1))
    return Spans(histories.rows, start, end, histories.opens)


def _histories(question: Ints, forecaster: Ints, issued: Floats) -> _Histories:
    rows, opens = in_order(*packed([question, forecaster]), issued)
    is_new = opens | starts_run(issued[rows])
    if not is_new.all():
        rows, opens = rows[np.roll(is_new, -1)], opens[is_new]
    return _Histories(rows, opens, np.roll(opens, -1))


def _closing(question: Ints, issued: Floats, due: Floats | None) -> Floats:
    """Each row's question's latest due date or, where none is known, its last forecast."""
    if due is None:
        return _largest(question, issued)
    closing = _largest(question, due)
    unknown = np.isnan(closing)
    return np.where(unknown, _largest(question, issued), closing) if unknown.any() else closing


def _largest(question: Ints, values: Floats) -> Floats:
    largest = np.full(int(question.max(initial=0)) + 1, np.nan)
    np.fmax.at(largest, question, values)
    return largest[question]


def _marked(rows: Ints, count: int) -> Bools:
    marks = np.zeros(count, dtype=bool)
    marks[rows] = True
    return marks
