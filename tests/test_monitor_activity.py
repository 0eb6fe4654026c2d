"""The monitor says when it cannot tell, and notices when forecasts or outcomes stop."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import brierly

TODAY = datetime.now(UTC).date()


def league(name, weeks_ago, seed=1):
    """Simulated: 30 calibrated forecasts on each of these weeks."""
    rng = np.random.default_rng(seed)
    days = np.repeat([TODAY - timedelta(weeks=int(back)) for back in weeks_ago], 30).tolist()
    p = rng.uniform(0.02, 0.98, len(days))
    return pl.DataFrame({"date": days, "league": name, "p": p, "y": rng.random(len(p)) < p})


def states(result):
    return {one.group.get("league"): (one.state, one.obstacle) for one in result.groups}


@pytest.fixture
def one_dead():
    return pl.concat([league("live", range(90, 0, -1)), league("dead", range(90, 29, -1), 2)])


def test_a_league_with_no_recent_forecast_is_not_fine(one_dead):
    result = brierly.monitor(one_dead, by="league")
    assert states(result)["dead"] == ("too_little_data", "no_recent_forecasts")
    assert states(result)["live"] == ("fine", None) and not result.failed
    verdict = f'stopped for "dead": the last was due on {TODAY - timedelta(weeks=30)}'
    assert verdict in " ".join(str(result).split())


def test_a_job_hears_of_it_once(one_dead, tmp_path):
    first, second = (brierly.monitor(one_dead, by="league", seen=tmp_path / "s") for _ in range(2))
    assert [(one.kind, one.group) for one in first.alerts] == [
        ("forecasts_stopped", {"league": "dead"})
    ]
    assert "Check the job that makes them" in " ".join(str(first).split())
    first.save(tmp_path / "report.html")
    assert "Forecasts have stopped" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert first.table("groups")["obstacle"].to_list() == [None, "no_recent_forecasts", None]
    assert (second.alerts, states(second)["dead"][0]) == ((), "alert")


@pytest.mark.parametrize(("weeks", "kinds"), [(2, []), (6, ["forecasts_stopped"]), (40, [])])
def test_a_whole_source_that_stops_is_news_unless_it_is_an_archive(tmp_path, weeks, kinds):
    rows = pl.concat([league(name, range(90, weeks - 1, -1)) for name in "ab"])
    result = brierly.monitor(rows, by="league", seen=tmp_path / "s")
    assert [one.kind for one in result.alerts] == kinds
    assert (states(result)["a"][0] == "fine") == (weeks == 2)


def test_neither_a_usual_break_nor_forecasts_still_to_come_are_silence(one_dead):
    seasons = [*range(130, 95, -1), *range(78, 43, -1)]
    seasonal = pl.concat([league("a", seasons), league("b", range(130, 27, -1))])
    assert states(brierly.monitor(seasonal, by="league"))["a"] == ("fine", None)
    fixtures = league("dead", [-1]).with_columns(y=pl.lit(None, pl.Boolean))
    coming = brierly.monitor(pl.concat([one_dead, fixtures]), by="league")
    assert states(coming)["dead"] == ("fine", None)


def test_outcomes_that_stop_are_in_the_verdict_and_reach_a_job(tmp_path):
    known = pl.col("date") < TODAY - timedelta(weeks=11)
    rows = league("a", range(90, 1, -1)).with_columns(y=pl.when(known).then("y"))
    said = " ".join(str(brierly.monitor(rows)).split())
    assert said.startswith(f"No alerts up to {TODAY - timedelta(weeks=12)}, but since then 300")
    watched = brierly.monitor(rows, seen=tmp_path / "s")
    assert [one.kind for one in watched.alerts] == ["outcomes_stopped"]
    assert watched.made.as_of == TODAY.isoformat()


def imported(tmp_path, rows, *columns):
    journal = brierly.Journal(tmp_path / "journal.db")
    rows = rows.with_row_index("id")
    said = rows.select("id", *columns, prob="p", tag_league="league")
    journal.record(said, rows.select("id", outcome="y"))
    return brierly.monitor(journal, by="league")


def test_history_with_no_due_date_lies_where_it_was_issued(tmp_path):
    rows = pl.concat([league(name, range(60, 0, -1), seed) for seed, name in enumerate("ab")])
    has_failed = (pl.col("league") == "b") & (pl.col("date") > TODAY - timedelta(weeks=15))
    rows = rows.with_columns(y=pl.when(has_failed).then(pl.col("y").shuffle(1)).otherwise("y"))
    result = imported(tmp_path, rows, pl.col("date").alias("issued"))
    assert states(result)["a"] == ("fine", None) and states(result)["b"][0] == "alert"
    assert result.alerts[0].time < (TODAY - timedelta(weeks=5)).isoformat()


def test_history_with_no_time_at_all_is_not_called_fine(tmp_path):
    result = imported(tmp_path, league("a", range(60, 0, -1)))
    assert states(result)["a"][0] == "too_little_data"
    assert str(result).startswith("It cannot tell")
