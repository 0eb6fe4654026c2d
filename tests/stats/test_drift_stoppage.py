from functools import partial

import numpy as np
import polars as pl
import pytest

from benchmarks import alerts as sim
from brierly.stats.drift import find_stoppages

# Six groups, each with four forecasts due on each of 400 days.
DUE = np.tile(np.repeat(np.arange(400.0), 4), 6)
GROUP = np.repeat(np.arange(6), 1600)


def without(lost):
    return np.where(lost, np.nan, DUE + 1)


def test_ordinary_gaps_rarely_alert():
    assert sim.alerted(sim.simulate(sim.arrivals, 60, find_stoppages)) <= 0.02


def test_a_stoppage_among_ordinary_gaps_is_one_alert():
    for (stop,) in sim.simulate(partial(sim.arrivals, stop_from=500), 10, find_stoppages):
        assert (stop.group, stop.groups, stop.ended) == (None, (0, 1, 2, 3, 4), None)
        assert 498 <= stop.start <= 500 < stop.time < 520


def test_fixtures_not_yet_due_and_results_not_yet_late_are_no_stoppage():
    assert find_stoppages(DUE, without(DUE >= 200), 207, GROUP) == ()


@pytest.mark.parametrize("lag", [20, 60])
def test_a_long_but_usual_lag_is_no_stoppage(lag):
    assert find_stoppages(DUE, DUE + lag, 399, GROUP) == ()


def test_outcomes_that_never_began_have_not_stopped():
    assert find_stoppages(DUE, without(GROUP == 2), 500, GROUP) == ()


@pytest.mark.parametrize(("groups", "named"), [((4,), 4), ((1, 2), None), (tuple(range(6)), None)])
def test_the_groups_are_named(groups, named):
    (stop,) = find_stoppages(DUE, without((DUE >= 200) & np.isin(GROUP, groups)), 399, GROUP)
    assert (stop.group, stop.groups, stop.start, stop.ended) == (named, groups, 200, None)
    # The third silent day, then 7 days of grace and 3 times the lag.
    assert (stop.time, stop.missing) == (202 + 7 + 3, 12 * len(groups))


def test_separate_stoppages_are_separate_alerts():
    lost = ((DUE >= 100) & (GROUP == 0)) | ((DUE >= 200) & (DUE < 230))
    own, general = find_stoppages(DUE, without(lost), 399, GROUP)
    assert (own.group, own.start, own.ended) == (0, 100, None)
    assert (general.group, general.start, general.ended) == (None, 200, 232 + 10)


def test_a_group_that_does_not_resume_keeps_the_stoppage_open():
    lost = (DUE >= 200) & ((DUE < 230) | (GROUP == 3))
    (stop,) = find_stoppages(DUE, without(lost), 399, GROUP)
    assert stop.ended is None


def test_clearing_the_backlog_ends_it():
    known = np.where(DUE >= 380, 450, DUE)
    assert [stop.ended for stop in find_stoppages(DUE, known, 440)] == [None]
    assert [stop.ended for stop in find_stoppages(DUE, known, 460)] == [450]


def test_nothing_depends_on_later_rows_or_on_their_order():
    rng = np.random.default_rng(3)
    due, known, now, group = sim.arrivals(rng)
    known[(due >= 150) & (due < 190) & (group == 1)] = np.nan
    known[(due >= 450) & (due < 500)] = 520

    def fired(rows, date):
        stops = find_stoppages(due[rows], known[rows], date, group[rows])
        return [(stop.time, stop.group, stop.start, stop.missing) for stop in stops]

    whole = fired(rng.permutation(len(due)), now)
    assert len(whole) == 2
    for date in [*range(140, 600, 23), *(stop[0] for stop in whole)]:
        assert fired(due <= date, date) == [stop for stop in whole if stop[0] <= date]


def test_the_football_file_stops_once_when_it_was_saved(data):
    table = pl.read_csv(data / "soccer.csv", try_parse_dates=True, infer_schema_length=None)
    due = table["date"].cast(pl.Float64).to_numpy()
    known = np.where(table["score1"].is_null().to_numpy(), np.nan, due)
    league = table["league"].rank("dense").to_numpy()
    saved = np.datetime64("2019-04-05").astype(float)
    assert find_stoppages(due, known, saved, league) == ()
    (stop,) = find_stoppages(due, known, saved + 1000, league)
    assert (stop.group, stop.start, stop.ended) == (None, saved, None)
