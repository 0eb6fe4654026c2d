"""`monitor` through its public door: windows, states, alerts and their words."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import brierly
from brierly import InputError
from brierly.cli import main
from brierly.present.monitor import group_page

START = date(2020, 1, 1)


def stream(seed=0, rows=1500, per_day=5, groups=1, shift_from=None, shift=1.5):
    """Calibrated forecasts. From one row on, the first group's log-odds are shifted."""
    rng = np.random.default_rng(seed)
    x, row = rng.normal(-0.2, 0.9, (groups, rows)), np.tile(np.arange(rows), groups)
    truth = x.copy()
    truth[0, rows if shift_from is None else shift_from :] += shift
    return pl.DataFrame(
        {
            "date": np.datetime64(START) + row // per_day,
            "g": np.repeat([f"g{code}" for code in range(groups)], rows),
            "p": expit(x).ravel(),
            "y": (rng.random(x.shape) < expit(truth)).ravel().astype(int),
            "match": np.arange(x.size),
        }
    ).sort("date", maintain_order=True)


def day(number):
    return START + timedelta(number)


def fired(result):
    return [(alert.group, alert.kind, alert.time, alert.message) for alert in result.alerts]


@pytest.mark.parametrize("window", [40, "10d"])
@pytest.mark.parametrize("weights", [1, 3])
def test_each_window_agrees_with_score_on_its_rows(window, weights):
    rows = stream(rows=300, groups=2).with_columns(w=1 + pl.col("match") % weights)
    rolling = brierly.monitor(rows, by="g", window=window, baseline=0.45, weight="w").table(
        "rolling"
    )
    for line in rolling.gather_every(23).iter_rows(named=True):
        own = rows.filter(g=line["g"]) if line["g"] else rows
        days = 10 if window == "10d" else 8 if line["g"] else 4
        own = own.filter(
            pl.col("date").is_between(line["time"] - timedelta(days - 1), line["time"])
        )
        entry = brierly.score(own, baseline=0.45, weight="w", time="date", simulations=0).results[0]
        loss = np.average((own["p"] - own["y"]) ** 2, weights=own["w"])
        assert (line["n"], line["score"]) == (own.height, pytest.approx(loss))
        for name, estimate in (("score", entry.brier), ("skill", entry.skill)):
            close = 0.01 * (estimate.high - estimate.low)
            assert line[name] == pytest.approx(estimate.value)
            assert line[f"{name}_low"] == pytest.approx(estimate.low, abs=close)
            assert line[f"{name}_high"] == pytest.approx(estimate.high, abs=close)


def kinds(n):
    rng = np.random.default_rng(n)
    p, shares = rng.random(n), rng.dirichlet([1, 1, 1], n).T
    binary = {"p": p, "y": rng.random(n) < p, "c": np.arange(n) // 3}
    labels = {"y": rng.choice(list("abc"), n), **dict(zip("abc", shares, strict=True))}
    normal = {"y": rng.standard_t(3, n), "mu": rng.normal(0, 0.3, n), "sd": np.ones(n)}
    counts = {"p": p, "events": rng.binomial(4, p), "n": np.full(n, 4), "c": binary["c"]}
    return {
        "clusters": (binary, {"cluster": "c"}),
        "weighted clusters": (
            binary | {"w": np.arange(n) % 3 + 1},
            {"cluster": "c", "weight": "w"},
        ),
        "clustered counts": (counts, {"cluster": "c"}),
        "categories": (labels, {"prob": {c: c for c in "abc"}, "baseline": "a=0.3,b=0.3,c=0.4"}),
        "numeric": (normal, {"mean": "mu", "sd": "sd", "outcome": "y"}),
    }


@pytest.mark.parametrize("n", [24, 150])
@pytest.mark.parametrize("kind", kinds(3))
def test_every_kind_of_window_has_the_intervals_of_score(kind, n):
    rows, options = kinds(2 * n)[kind]
    rows, options = pl.DataFrame(rows), {"baseline": 0.5} | options
    timed = rows.with_columns(time=pl.int_range(2 * n) // n)
    window = brierly.monitor(timed, window=2, **options).groups[0].recent
    entry = brierly.score(rows[n:], simulations=0, **options).results[0]
    for ours, theirs in ((window.score, entry.score), (window.skill, entry.skill)):
        assert (ours.value, ours.se) == pytest.approx((theirs.value, theirs.se))
        close = 0.01 * (theirs.high - theirs.low)
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=close)


@pytest.mark.parametrize("mean", [-0.2, -3.0])
@pytest.mark.parametrize("shared", [True, False])
def test_rolling_intervals_cover_with_clusters(mean, shared):
    rng = np.random.default_rng(2)
    cluster = np.arange(1500 * 30).repeat(rng.integers(1, 6, 1500 * 30))
    p, luck = expit(rng.normal(mean, 0.9, 1500 * 30))[cluster], rng.random(len(cluster))
    y = (luck[cluster] if shared else luck) < p
    table = {"time": cluster // 30, "p": p, "y": y, "c": cluster}
    (series,) = brierly.monitor(table, window=30, cluster="c").rolling
    truth = np.mean(p * (1 - p))
    assert np.mean((series.score_low <= truth) & (truth <= series.score_high)) >= 0.93


@pytest.mark.parametrize(("mean", "rows", "least"), [(-0.2, 30, 0.93), (-5.0, 100, 0.93)])
def test_rolling_intervals_cover_with_few_rows_and_rare_events(mean, rows, least):
    rng = np.random.default_rng(1)
    p = expit(rng.normal(mean, 0.9, 2000 * rows))
    table = {"time": np.arange(len(p)) // rows, "p": p, "y": rng.random(len(p)) < p}
    (series,) = brierly.monitor(table, window=rows).rolling
    truth = np.mean(p * (1 - p))
    assert np.mean((series.score_low <= truth) & (truth <= series.score_high)) >= least


def test_weeks_end_on_sundays_and_repeat_the_daily_values():
    rows = stream(rows=200)
    daily, weekly = (brierly.monitor(rows, every=one).table("rolling") for one in ("day", "week"))
    assert weekly.equals(
        daily.filter((pl.col("time").dt.weekday() == 7) | (pl.col("time") == day(39)))
    )


def test_a_drift_is_one_alert_in_its_group_with_its_start_and_size():
    result = brierly.monitor(stream(groups=3, shift_from=1000), by="g")
    (alert,) = result.alerts
    assert (alert.group, alert.kind, alert.ended) == ({"g": "g0"}, "calibration_drift", None)
    assert abs(date.fromisoformat(alert.start) - day(200)).days < 15
    assert alert.time > day(200).isoformat() and alert.observed > alert.expected + 0.2
    assert all(part in alert.message for part in ('"g0"', alert.start, "too low"))
    assert [status.state for status in result.groups] == ["fine", "alert", "fine", "fine"]
    assert result.failed and result.table("alerts")["g"].to_list() == ["g0"]
    assert any(
        alert.message in getattr(b, "text", "") for b in group_page(result, result.groups[1], 20)
    )
    assert 'Read "date" as the time.' in result.made.reading


def test_a_fall_back_to_the_base_rate_is_a_skill_drop():
    rows = stream().with_columns(p=pl.when(pl.col("match") < 1000).then("p").otherwise(0.455))
    assert [alert.kind for alert in brierly.monitor(rows).alerts] == ["skill_drop"]


def test_a_small_group_has_too_little_data_and_bins_count_the_trailing_window():
    rows = stream(groups=2).filter((pl.col("g") == "g0") | (pl.col("date") < day(3)))
    result = brierly.monitor(rows, by="g", calibration_window="20d")
    assert [status.state for status in result.groups] == ["fine", "fine", "too_little_data"]
    counts = np.histogram(rows.tail(100)["p"], np.arange(11) / 10)[0]
    assert result.table("bins").filter(g="g0")["n"].to_list() == counts.tolist()
    assert result.groups[2].calibration == () and not result.failed


@pytest.mark.parametrize(
    "options", [{}, {"window": "30d", "weight": "w"}, {"cluster": "pair"}, {"forecaster": "who"}]
)
def test_nothing_at_a_date_depends_on_later_rows(options):
    rows = stream(groups=3, rows=900, shift_from=300, shift=2.5).with_columns(
        w=1 + pl.col("match") // 200 % 2,
        pair=pl.col("match") // 2,
        who=pl.when(pl.col("date") > day(150)).then(pl.col("match") % 2).otherwise(0),
    )
    rows = rows.filter((pl.col("g") != "g1") | (pl.col("date") > day(100)))
    whole = brierly.monitor(rows, by="g", **options)
    assert whole.alerts
    for cut in map(day, (40, 90, 140)):
        for part in (
            brierly.monitor(rows.filter(pl.col("date") <= cut), by="g", **options),
            brierly.monitor(rows, by="g", as_of=cut, **options),
        ):
            assert fired(part) == [one for one in fired(whole) if one[2] <= cut.isoformat()]
            assert part.table("rolling").equals(
                whole.table("rolling").filter(pl.col("time") <= cut)
            )
            assert part.rows.read == part.rows.used + sum(part.rows.excluded.values())


def test_events_that_resolve_before_non_events_raise_no_alert():
    lag = pl.duration(days=pl.when(pl.col("y") == 1).then(-3).otherwise(5))
    rows = stream(rows=2000, per_day=40).with_columns(known=pl.col("date") + lag)
    for today in (3, 20, 60):
        result = brierly.monitor(rows, time="date", resolved="known", as_of=day(today))
        assert not result.alerts
        assert ("waiting" in [finding.code for finding in result.findings]) == (today < 60)
        assert str(result)


def test_an_alert_fires_when_its_outcomes_are_known():
    rows = stream(shift_from=700).with_columns(known=pl.col("date") + pl.duration(days=2))
    (alert,) = brierly.monitor(rows, time="date", resolved="known").alerts
    today = date.fromisoformat(alert.time)
    assert today == date.fromisoformat(alert.until) + timedelta(2)
    for as_of, count in ((today, 1), (today - timedelta(1), 0)):
        assert (
            len(brierly.monitor(rows, time="date", resolved="known", as_of=as_of).alerts) == count
        )


def test_copies_of_a_forecast_count_once():
    rows = stream(shift_from=1000)
    once = brierly.monitor(rows, baseline=0.45)
    copies = brierly.monitor(pl.concat([rows] * 8), id="match", baseline=0.45)
    assert fired(copies) == fired(once)
    one, many = (result.groups[0].recent.score for result in (once, copies))
    assert (many.low, many.high) == pytest.approx((one.low, one.high), rel=0.01)


def test_count_rows_score_as_their_cases():
    counts = pl.DataFrame(
        {"time": [1, 2, 3], "p": [0.25, 0.6, 0.1], "events": [1, 3, 0], "n": [4, 5, 2]}
    )
    cases = pl.DataFrame(
        [
            (time, p, int(case < events))
            for time, p, events, n in counts.rows()
            for case in range(n)
        ],
        ["time", "p", "y"],
        orient="row",
    )
    tables = [
        brierly.monitor(t, window=6).table("rolling").drop("forecaster") for t in (counts, cases)
    ]
    assert tables[0].to_numpy() == pytest.approx(tables[1].to_numpy())


@pytest.mark.parametrize("options", [{}, {"weight": "w"}])
def test_the_order_of_a_clusters_rows_changes_no_alert(options):
    rows = stream(rows=2400, per_day=20, shift_from=1200).with_columns(
        p=pl.col("p").round(1).clip(0.1, 0.9), c=pl.col("match") // 4, w=1 + pl.col("match") % 2
    )
    orders = [rows.sample(fraction=1, shuffle=True, seed=seed) for seed in range(4)]
    first, *others = (fired(brierly.monitor(one, cluster="c", **options)) for one in orders)
    assert first and all(one == first for one in others)


def test_the_order_of_rows_that_agree_on_one_category_changes_no_alert():
    rows = stream(rows=2400, per_day=20, shift_from=1200).with_columns(
        a=0.1, b=0.9 * pl.col("p"), c=0.9 * (1 - pl.col("p")), unit=pl.col("match") // 4
    )
    rows = rows.with_columns(y=pl.col("y").replace_strict({0: "c", 1: "b"})).drop("p")
    first, second = (
        fired(brierly.monitor(one, prob="a,b,c", cluster="unit")) for one in (rows, rows.reverse())
    )
    assert first and first == second


def test_alerts_on_clusters_outlast_a_change_of_polars_hashes(monkeypatch):
    rows = stream(rows=2400, shift_from=1200).with_columns(c=pl.col("match") // 5)
    before, hash_rows = fired(brierly.monitor(rows, cluster="c")), pl.DataFrame.hash_rows
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda frame, seed=0: hash_rows(frame, seed + 1))
    assert before and fired(brierly.monitor(rows, cluster="c")) == before


def test_clusters_sorted_by_outcome_are_drawn_fairly():
    match = np.arange(24_000)
    happened = np.random.default_rng(0).random(len(match)) < 0.3
    rows = pl.DataFrame({"time": match // 800, "p": 0.3, "y": happened, "c": match // 4})
    result = brierly.monitor(rows.sort("c", "y"), cluster="c")
    assert not result.alerts and result.groups[0].failure_delay is None


def test_one_vast_early_weight_does_not_hide_a_later_fault():
    rows = stream(rows=3000, shift_from=2000).with_columns(w=1 + 999 * (pl.col("match") == 0))
    assert [alert.direction for alert in brierly.monitor(rows, weight="w").alerts] == ["too_low"]


def test_weights_that_undo_a_sampling_raise_no_alert():
    rows = stream(rows=6000).filter((pl.col("y") == 1) | (pl.col("match") % 4 == 0))
    assert brierly.monitor(rows).alerts
    assert not brierly.monitor(rows.with_columns(w=4 - 3 * pl.col("y")), weight="w").alerts


def test_forecasters_are_watched_on_their_own_rows():
    rows = stream().with_columns(low=pl.when(pl.col("match") >= 500).then(pl.col("p") / 2))
    result = brierly.monitor(rows, prob=["p", "low"])
    assert [(alert.forecaster, alert.kind) for alert in result.alerts] == [
        ("low", "standing_fault")
    ]
    assert [status.whole.n for status in result.groups] == [1500, 1000]
    assert result.table("rows").height == 2500


def test_a_stoppage_across_groups_is_one_alert():
    rows = stream(groups=4).with_columns(y=pl.when(pl.col("date") < day(250)).then("y"))
    assert "after_last_outcome" in [one.code for one in brierly.monitor(rows, by="g").findings]
    result = brierly.monitor(rows, by="g", as_of="today")
    (alert,) = result.alerts
    assert (alert.kind, alert.group, alert.start) == ("outcomes_stopped", {}, day(250).isoformat())
    assert len(alert.groups) == 4 and result.groups[1].overdue == 250


def test_numeric_forecasts_are_watched_by_their_crps():
    rng = np.random.default_rng(2)
    signal, noise = rng.normal(size=(2, 1500)) * [[2], [1]]
    lost = np.arange(1500) >= 1000
    rows = {
        "day": np.arange(1500),
        "m": signal * ~lost,
        "s": np.where(lost, 5**0.5, 1),
        "y": signal + noise,
    }
    result = brierly.monitor(rows, mean="m", sd="s")
    assert (result.rule, [alert.kind for alert in result.alerts]) == ("crps", ["skill_drop"])
    scored = brierly.score(rows, mean="m", sd="s", time="day", baseline="past").results[0]
    assert result.groups[0].whole.skill.value == pytest.approx(scored.skill.value)
    assert "CRPS" in str(result)


def test_each_event_has_its_score_and_the_past_baseline():
    rows = {"time": [1, 2, 3], "p": [0.8, 0.3, 0.6], "y": [1, 1, 0]}
    table = brierly.monitor(rows).table("rows")
    assert table["brier"].to_list() == pytest.approx([0.04, 0.49, 0.36])
    assert table["baseline_score"].to_list() == pytest.approx([1 / 4, 1 / 9, 9 / 16])


def test_a_first_day_of_rare_events_earns_no_skill_from_even_odds():
    rows = {"time": [1, 2], "p": [0.01, 0.01], "events": [10, 10], "n": [1000, 1000]}
    assert brierly.monitor(rows).groups[0].whole.skill.value == pytest.approx(0, abs=0.001)


def test_cron_hears_of_each_alert_once(tmp_path, capsys):
    path, seen = tmp_path / "rows.csv", tmp_path / "seen.json"
    stream(shift_from=700).write_csv(path)
    command = ["monitor", str(path), "--seen", str(seen)]
    assert main([*command, "--as-of", str(day(100))]) == 0
    assert main([*command, "--table", "nothing"]) == 2
    assert main(command) == 3
    capsys.readouterr()
    assert main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == brierly.monitor(path, seen=seen).to_dict()
    assert (printed["alerts"], len(printed["earlier_alerts"])) == ([], 1)
    assert main(command[:2]) == main([*command[:2], "--since", str(day(100))]) == 3
    assert main([*command[:2], "--since", printed["earlier_alerts"][0]["time"]]) == 0
    before = path.read_bytes()
    assert main([*command[:3], str(path)]) == 2 and path.read_bytes() == before


def test_a_private_file_of_seen_alerts_stays_private(tmp_path):
    seen = tmp_path / "seen.json"
    seen.touch(0o600)
    assert brierly.monitor(stream(shift_from=700), seen=seen).alerts
    assert seen.stat().st_size and seen.stat().st_mode & 0o777 == 0o600


def test_a_file_of_seen_alerts_in_format_1_is_read(write):
    entry = '{"forecaster": "p", "group": {}, "kind": "calibration_drift", '
    entry += '"start": "2020-05-01", "until": "2020-06-15"}'
    seen = write(f'{{"brierly_seen_alerts": 1, "alerts": [{entry}]}}', "seen.json")
    result = brierly.monitor(stream(shift_from=700), seen=seen)
    assert (len(result.alerts), len(result.earlier_alerts)) == (0, 1)
    with pytest.raises(InputError, match="newer"):
        brierly.monitor(stream(), seen=write('{"brierly_seen_alerts": 2}', "later.json"))


def test_a_journal_gives_what_its_table_gives(tmp_path):
    rows = stream(groups=2, rows=600, shift_from=200)
    rows = rows.with_columns(y=pl.when(pl.col("date") < day(100)).then("y"))
    journal = brierly.Journal(tmp_path / "journal.db")
    journal.import_table(rows, id="match", tag="g")
    kept, plain = brierly.monitor(journal, by="g"), brierly.monitor(rows, by="g", as_of="today")
    assert fired(kept) == fired(plain) and len(kept.alerts) == 2
    assert (
        kept.table("rolling").drop("forecaster").equals(plain.table("rolling").drop("forecaster"))
    )


@pytest.mark.parametrize("due", [None, "2020-01-01", "2090-01-01", "2020-01-01T10:00Z"])
def test_a_new_journal_is_too_early_to_judge(tmp_path, due):
    journal = brierly.Journal(tmp_path / "journal.db")
    journal.resolve(journal.add("Ships?", 0.7, due=due).id, "yes")
    result = brierly.monitor(journal)
    assert "too early to tell" in str(result) and json.dumps(result.to_dict(), allow_nan=False)
    for name in ("groups", "rolling", "bins", "rows"):
        assert result.table(name).is_empty() == (due == "2090-01-01")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "sample"}, "depends on later rows"),
        ({"follow_up": "match", "horizon": 3}, "censoring weights"),
        ({"bootstrap": 100}, "closed form"),
        ({"window": 0}, "--window takes"),
        ({"window": "2.5"}, "--window takes"),
        ({"every": "12h"}, "whole days"),
        ({"false_alarm_rate": 5}, "between 0 and 1"),
        ({"since": "soon"}, "--since"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        brierly.monitor(stream(rows=20), **options)


def test_the_time_is_never_guessed():
    with pytest.raises(InputError, match="Add --time COLUMN"):
        brierly.monitor(stream(rows=20).drop("date"))
    with pytest.raises(InputError, match="--time date or --time due"):
        brierly.monitor(stream(rows=20).with_columns(due="date"))


def test_soccer_by_league(data):
    options = {"prob": "1=prob1,0=probtie,-1=prob2", "outcome": "sign(score1 - score2)"}
    result = brierly.monitor(data / "soccer.csv", by="league", **options)
    assert result.overall[0].whole.score.value == pytest.approx(0.596480, abs=1e-6)
    assert [alert.kind for alert in result.alerts] == ["outcomes_stopped"]
    assert len(result.groups) == 38 and max(map(len, str(result).splitlines())) <= 80
