"""One episode is one alert, however many groups it reaches, and later rows do not change it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import brierly
from brierly.evaluation.load import load
from brierly.present.monitor import page
from brierly.present.page import Figure, Heading
from brierly.stats.drift import watch_forecasts
from brierly.validate.timeline import before_any_outcome
from brierly.verbs.monitor.checks import begun

ROWS, GROUPS = 3000, 6
EXAMPLES = Path(__file__).parents[1] / "examples"


def leagues(faulty, shift=1.0, flat=False, until=ROWS):
    """From row 400 on, the first groups' log-odds are shifted, or their forecasts go flat."""
    rng = np.random.default_rng(5)
    x = rng.normal(-0.2, 0.9, (GROUPS, ROWS))
    truth, during = x.copy(), (slice(faulty), slice(400, until))
    if flat:
        x[during] = -0.17
    else:
        truth[during] += shift
    columns = {
        "day": np.tile(np.arange(ROWS) // 5, GROUPS),
        "g": np.repeat(list("abcdef"), ROWS),
        "p": expit(x).ravel(),
        "y": (rng.random(x.shape) < expit(truth)).ravel(),
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize(("flat", "kind"), [(False, "calibration_drift"), (True, "skill_drop")])
def test_a_fault_in_every_group_is_one_alert(flat, kind):
    result = brierly.monitor(leagues(GROUPS, flat=flat), by="g")
    (alert,) = result.alerts
    assert (alert.group, alert.kind, alert.ended) == ({}, kind, None)
    assert sorted(group["g"] for group in alert.groups) == list("abcdef")
    assert {status.ongoing for status in result.groups} == {(kind,)}


def test_a_general_alert_ends_when_its_groups_have_recovered():
    result = brierly.monitor(leagues(GROUPS, until=600), by="g")
    (alert,) = result.alerts
    assert alert.groups and alert.ended is not None
    assert {status.state for status in result.groups} == {"fine"}


def test_faults_in_a_few_groups_keep_their_own_alerts():
    alerts = brierly.monitor(leagues(2), by="g").alerts
    assert sorted(alert.group["g"] for alert in alerts if alert.group) == ["a", "b"]


def test_a_general_fault_is_reported_once_as_it_spreads(tmp_path):
    rows, seen = leagues(GROUPS), str(tmp_path / "seen.json")
    runs = [brierly.monitor(rows, by="g", as_of=str(day), seen=seen) for day in range(85, 130, 8)]
    assert sum(len(result.alerts) for result in runs) == 1


@pytest.mark.parametrize("faulty", [1, GROUPS])
def test_later_rows_change_no_digit_of_an_alert(faulty):
    rows = leagues(faulty)
    whole, cut = (
        [replace(alert, groups=()) for alert in brierly.monitor(part, by="g").alerts]
        for part in (rows, rows.filter(pl.col("day") < 150))
    )
    assert whole == cut != []


def test_the_groups_are_charted_before_all_together():
    blocks = page(brierly.monitor(leagues(1), by="g"), 10)
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert figures == [Figure("rolling", {"group": True}), Figure("rolling")]


@pytest.mark.parametrize(("ahead", "marked"), [(0, 0), (99, 100 * 5 * GROUPS)])
def test_forecasts_from_before_any_outcome_are_marked_if_many(ahead, marked):
    rows = leagues(0).with_columns(made=pl.col("day") - ahead)
    loaded = load(begun(rows, {"time": "day", "issued": "made"}))
    assert before_any_outcome(loaded.used, loaded.checked.everything).sum() == marked


def test_one_bad_day_does_not_date_a_fault_that_always_stood():
    (alert,) = brierly.monitor(EXAMPLES / "rain.csv", prob="model", outcome="rained").alerts
    assert (alert.kind, alert.start) == ("standing_fault", "2024-01-01")


@pytest.mark.parametrize(("since", "kind"), [(0, "standing_fault"), (1500, "calibration_drift")])
def test_rare_events_that_ignore_the_forecasts_get_the_right_kind(since, kind):
    rng, row, right = np.random.default_rng(0), np.arange(4000), 0
    for x in rng.normal(-4, 1.3, (60, 4000)):
        y = rng.random(4000) < expit(np.where(row < since, x, -3.3))
        right += watch_forecasts(expit(x), y, row // 3.0).alerts[0].kind == kind
    # A fault is taken to have always stood unless the rows show otherwise.
    assert right > (30 if since else 57)


def test_a_slight_fault_that_always_stood_is_seldom_taken_for_a_drift():
    rng, time, kinds = np.random.default_rng(0), np.arange(20_000) // 3.0, []
    for x in rng.normal(size=(30, 20_000)):
        alerts = watch_forecasts(expit(x), rng.random(len(x)) < expit(x - 0.15), time).alerts
        kinds += [alert.kind for alert in alerts[:1]]
    assert kinds.count("standing_fault") > 3 * kinds.count("calibration_drift")


@pytest.mark.parametrize(
    ("options", "window"),
    [({}, "latest period"), ({"window": 5000}, "last 5,000 or more forecasts")],
)
def test_a_window_that_count_rows_overfill_is_not_called_by_its_size(options, window):
    counts = {"prob": "pd", "events": "defaults", "total": "total", "time": "year"}
    result = brierly.monitor(EXAMPLES / "grades.csv", **counts, **options)
    assert Heading(f"The {window}, over time") in page(result, 10)
