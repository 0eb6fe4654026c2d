"""One episode is one alert, however many groups it reaches, and later rows do not change it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import brierly
from brierly.evaluation.load import load
from brierly.present.monitor import page
from brierly.present.page import Figure
from brierly.validate.timeline import before_any_outcome
from brierly.verbs.monitor.checks import begun

ROWS, GROUPS = 3000, 6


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
