import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brierly.stats.scores.updates import first, last, standing_at, time_shares

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 9)), max_size=25)


def columns(rows):
    question, forecaster, issued = np.array(rows, dtype=np.int32).reshape(-1, 3).T
    return question, forecaster, issued.astype(float)


def standing(rows, question, forecaster, day):
    own = [(r[2], i) for i, r in enumerate(rows) if r[:2] == (question, forecaster) and r[2] <= day]
    return max(own)[1] if own else None


def test_a_worked_time_average():
    shares = time_shares(*columns([(0, 0, 4), (0, 1, 7), (0, 0, 2)]), np.full(3, 12.0))
    assert shares.share == pytest.approx([0.8, 0.5, 0.2])
    assert shares.absent == pytest.approx([0, 0.5, 0])


def test_an_empty_window_uses_the_last_forecast():
    shares = time_shares(*columns([(0, 0, 6), (0, 0, 5), (0, 1, 7)]), np.full(3, 5.0))
    assert shares.share.tolist() == [1, 0, 1]
    assert not shares.absent.any()


def test_time_after_the_due_date_counts_for_nothing():
    shares = time_shares(*columns([(0, 0, 0), (0, 0, 8), (0, 1, 9)]), np.full(3, 5.0))
    assert shares.share.tolist() == [1, 0, 0]
    assert shares.absent.tolist() == [0, 0, 1]


@pytest.mark.parametrize("due", [None, np.full(3, np.nan)])
def test_without_a_due_date_the_window_ends_at_the_last_forecast(due):
    shares = time_shares(*columns([(0, 0, 0), (0, 0, 1), (0, 0, 4)]), due)
    assert shares.share.tolist() == [0.25, 0.75, 0]


@given(ROWS)
def test_shares_agree_with_counting_days(rows):
    share, absent = np.zeros(len(rows)), np.zeros(len(rows))
    for question, forecaster in {row[:2] for row in rows}:
        days = range(min(row[2] for row in rows if row[0] == question), 10)
        held = [standing(rows, question, forecaster, day) for day in days]
        present = [row for row in held if row is not None]
        np.add.at(share, present, 1 / len(days))
        absent[present[0]] = held.count(None) / len(days)
    shares = time_shares(*columns(rows), np.full(len(rows), 10.0))
    assert shares.share == pytest.approx(share)
    assert shares.absent == pytest.approx(absent)


@given(ROWS)
def test_choices_agree_with_a_search(rows):
    def chosen(day):
        return {standing(rows, *pair, day(pair)) for pair in {row[:2] for row in rows}} - {None}

    def joined(pair):
        return min(row[2] for row in rows if row[:2] == pair)

    at_lead = standing_at(*columns(rows), np.full(len(rows), 10.0), 6)
    assert set(np.flatnonzero(first(*columns(rows)))) == chosen(joined)
    assert set(np.flatnonzero(last(*columns(rows)))) == chosen(lambda pair: 10)
    assert set(np.flatnonzero(at_lead)) == chosen(lambda pair: 4)
