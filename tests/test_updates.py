"""Which of several forecasts of one event counts, and which came too late."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import brierly

UPDATED = (
    "q,who,p,y,at,due / a,ann,0.9,1,2026-01-09,2026-01-11 / a,ann,0.5,1,2026-01-01,2026-01-11"
    " / a,bo,0.8,1,2026-01-06,2026-01-11 / b,ann,0.3,0,2026-01-02,2026-01-20"
    " / b,ann,0.0,0,2026-01-21,2026-01-20"
)
ANN = (8 * 0.25 + 3 * 0.01) / 11  # The window runs to the end of the 11th.
ROLES = {"id": "q", "forecaster": "who", "issued": "at", "time": "due"}


@pytest.mark.parametrize(
    ("rule", "ann", "bo"),
    [
        ({}, (0.01 + 0.25 + 0.09) / 3, 0.04),
        ({"updates": "first"}, (0.25 + 0.09) / 2, 0.04),
        ({"updates": "last"}, (0.01 + 0.09) / 2, 0.04),
        ({"lead": "3d"}, (0.25 + 0.09) / 2, 0.04),
        ({"updates": "average"}, (ANN + 0.09) / 2, (5 * 0.25 + 6 * 0.04) / 11),
        ({"updates": "average", "baseline": 0.7}, (ANN + 0.09) / 2, (5 * 0.09 + 6 * 0.04) / 11),
        ({"updates": "active"}, (ANN + 0.09) / 2, 0.04),
    ],
)
def test_rules(write, rule, ann, bo):
    result = brierly.score(write(UPDATED), **ROLES, **rule)
    assert [entry.brier.value for entry in result.results] == approx([ann, bo])
    assert result.rows.excluded["late_forecast"] == 1
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values()) == 5


@pytest.mark.parametrize("prob", ["p", "0=no,1=p"])
def test_what_stands_in_for_a_late_joiner_is_not_in_their_calibration(prob):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.7, 0.99, (2, 60))
    rows = pl.DataFrame(
        {"q": [*range(60)] * 2, "who": ["ann"] * 60 + ["bo"] * 60, "p": p.ravel()}
        | {"y": np.tile(rng.random(60) < p[1], 2).astype(int), "at": [0] * 60 + [5] * 60}
    ).with_columns(due=10, no=1 - pl.col("p"), pair=pl.col("q") // 2)
    average, active = (
        brierly.score(rows, prob=prob, **ROLES, updates=rule, cluster="pair").results[1]
        for rule in ("average", "active")
    )
    assert average.brier.value > active.brier.value
    assert average.decomposition.reliability > active.decomposition.reliability
    ours, alone = ((one.categories or [one])[-1] for one in (average, active))
    assert [one.mean_prob for one in ours.bins if one.n] == approx(
        [one.mean_prob for one in alone.bins if one.n]
    )
    for name in ("value", "se"):
        assert getattr(ours.calibration.slope, name) == approx(
            getattr(alone.calibration.slope, name)
        )
    watched = brierly.monitor(rows, prob=prob, **ROLES, updates="average").groups[1]
    assert min(one.low for one in watched.calibration[-1].bins if one.n) >= 0.7


def test_a_time_average_counts_each_question_once(write):
    result = brierly.score(write(UPDATED), **ROLES, updates="average")
    assert [entry.n for entry in result.results] == [2, 1]
    shares = result.table("rows").partition_by("forecaster")
    assert [each["contribution"].sum() for each in shares] == approx(
        [entry.brier.value for entry in result.results]
    )


@pytest.mark.parametrize(
    ("issued", "resolved", "is_late"),
    [
        ("2026-01-05T10:00", "2026-01-05T10:00", True),
        ("2026-01-05T09:59", "2026-01-05T10:00", False),
        ("2026-01-05T23:00", "2026-01-05", False),
        ("2026-01-05", "2026-01-05", False),
        ("2026-01-06", "2026-01-05T10:00", True),
        ("2026-01-05T10:30+01:00", "2026-01-05T10:00Z", False),
    ],
)
def test_late_forecasts(write, issued, resolved, is_late):
    path = write(f"p,y,at,known / 0.9,1,{issued},{resolved} / 0.2,0,,")
    result = brierly.score(path, issued="at", resolved="known")
    assert result.rows.excluded == ({"late_forecast": 1} if is_late else {})


def test_zoned_and_bare_times_are_not_compared(write):
    path = write("p,y,at,known / 0.9,1,2026-01-05T10:00,2026-01-05T11:00Z")
    with pytest.raises(brierly.InputError, match="time zone"):
        brierly.score(path, issued="at", resolved="known")


def test_exact_copies_count_once(write):
    path = write("q,p,y,at / a,0.9,1,1 / a,0.9,1,1 / a,0.7,1,1 / b,0.9,1,1")
    result = brierly.score(path, id="q", issued="at")
    assert result.table("excluded").rows() == [(3, "duplicate")]


def test_as_of_hides_what_was_not_known(write):
    path = write("p,y,at,known / 0.9,1,1,2 / 0.8,1,1,6 / 0.7,1,7,8")
    result = brierly.score(path, issued="at", resolved="known", as_of=5)
    assert result.rows.excluded == {"after_as_of": 1, "missing_outcome": 1}


def test_score_by_lead_time(write):
    path = write("q,p,y,at,due / a,0.6,1,0,7 / a,0.9,1,6,7 / b,0.5,0,1,8 / b,0.1,0,7,8")
    table = brierly.score(path, id="q", issued="at", time="due").table("lead_time")
    assert table["low"].to_list() == [1, 7]
    assert table["score"].to_list() == approx([0.01, (0.16 + 0.25) / 2])
