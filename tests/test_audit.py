import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import brierly
from brierly.plan import Plan
from brierly.stats.inference import missingness

EXAMPLES = Path(__file__).parents[1] / "examples"
ROLES = {"id": "id", "issued": "issued", "time": "due", "resolved": "known", "simulations": 0}
FAULTS = (
    *("late_forecast", "late_input", "duplicate", "conflicting_outcome", "training_overlap"),
    *("before_holdout", "mixed_horizon", "missing_forecast", "missing_outcome", "not_yet_due"),
)


def codes(result, severity=None):
    return {one.code: one for one in result.findings if severity in (None, one.severity)}


def sound(rng, n=400):
    prob, due = (
        rng.uniform(0.05, 0.95, n).round(1),
        np.datetime64("2021-01-01") + rng.integers(0, 300, n),
    )
    return {
        "id": np.arange(n),
        "p": prob,
        "y": (rng.random(n) < prob).astype(float),
        "inputs": due - 7 - rng.integers(0, 3, n),
        "issued": due - 7,
        "due": due,
        "known": due.copy(),
    }


def audited(rows, tmp_path, seen=()):
    pl.DataFrame(rows).write_csv(tmp_path / "data.csv")
    pl.DataFrame({"ID": [-1, *seen]}).write_csv(tmp_path / "fit.csv")
    leakage = {
        "data_as_of": "inputs",
        "training": tmp_path / "fit.csv",
        "holdout_from": "2021-01-01",
    }
    return brierly.audit(tmp_path / "data.csv", **ROLES, **leakage)


@pytest.mark.parametrize("seed", range(10))
def test_sound_data_has_no_fault(seed, tmp_path):
    result = audited(sound(np.random.default_rng(seed)), tmp_path)
    assert not result.failed and not codes(result).keys() & set(FAULTS)
    passed = {check.name for check in result.worksheet.checked if check.status == "passed"}
    assert passed >= set(FAULTS)


@pytest.mark.parametrize("seed", range(20))
def test_every_planted_fault_is_found_with_exactly_its_rows(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows, free = sound(rng), iter(rng.permutation(400))
    at = {code: [next(free) for _ in range(rng.integers(1, 6))] for code in FAULTS}
    rows["issued"][at["late_forecast"]] += 8
    rows["inputs"][at["late_input"]] += 4
    rows["p"][at["missing_forecast"]] = rows["y"][at["missing_outcome"]] = np.nan
    for column in ("inputs", "issued", "due", "known"):
        rows[column][at["before_holdout"]] -= 400
        rows[column][at["mixed_horizon"]] -= 30 * (column in ("inputs", "issued"))
    for column, date in (("issued", "2021-10-25"), ("known", "2021-10-28"), ("due", "2021-11-01")):
        rows[column][at["not_yet_due"]] = np.datetime64(date)
        rows["inputs"][at["not_yet_due"]] = np.datetime64("2021-10-01")
    copies, torn = at["duplicate"], at["conflicting_outcome"]
    rows = {name: np.append(values, values[copies + torn]) for name, values in rows.items()}
    rows["y"][-len(torn) :] = 1 - rows["y"][torn]
    at["duplicate"] = list(range(400, 400 + len(copies)))
    at["conflicting_outcome"] = torn + list(range(400 + len(copies), len(rows["y"])))

    result = audited(rows, tmp_path, at["training_overlap"])
    found, exported = codes(result), result.table("faults")
    for code, places in at.items():
        lines = sorted(place + 2 for place in places)
        assert (list(found[code].rows), found[code].count) == (lines, len(lines)), code
        assert found[code].severity == ("error" if code in FAULTS[:6] else "warning")
        assert found[code].why and found[code].remedy
        assert exported.filter(code=code)["row"].to_list() == lines
    assert result.failed and len(found) == len(result.findings)
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values())

    def score_without(*names):
        gone = [place for name in names for place in at[name]]
        return np.nanmean(np.delete((rows["p"] - rows["y"]) ** 2, gone))

    left_out = ("late_forecast", "duplicate", "conflicting_outcome")
    assert result.results[0].brier.value == pytest.approx(score_without(*left_out))
    assert result.without_errors[0].score == pytest.approx(score_without(*FAULTS[:6]))
    assert "cannot be trusted" in str(result)


@pytest.mark.parametrize(
    ("text", "options", "copies"),
    [
        ("p,y / 0.2,0 / 0.2,0", {"id": None}, ()),
        ("id,p,y / a,0.2,0 / b,0.2,0 / A,0.2,0 / a,0.2,0", {}, (4, 5)),
        ("id,p,y / ,0.2,0 / ,0.2,0 / b,0.3,1", {}, ()),
        ("id,p,y / a,0.2,0 / a,0.2,0", {"updates": "last"}, ()),
        ("id,p,y / a,0.2,0 / a,0.2,0 / a,0.1,0 / b,0.5,1 / b,0.8,1", {}, ()),
        ("id,w,p,y / a,x,0.2,0 / a,z,0.2,0 / a,x,0.2,0", {"forecaster": "w"}, (4,)),
        ("id,g,p,y / a,x,0.2,0 / a,z,0.2,0", {"by": "g"}, ()),
        ("id,t,p,y / a,2024-01-01,0.2,0 / a,2024-01-02,0.2,0", {"issued": "t"}, ()),
        ("id,t,p,y / a,2024-01-01,0.2,0 / a,2024-01-01,0.3,0", {"issued": "t"}, ()),
        ("id,t,p,y / a,2024-01-01,0.2, / a,2024-01-01,0.2,", {"issued": "t"}, (3,)),
        ("id,t,p,y / a,2024-01-01 09:30,0.2,0 / a,2024-01-01 09:30,0.3,0", {"issued": "t"}, (3,)),
        ("id,p,events,total / a,0.1,1,9 / a,0.1,2,9", {}, ()),
        ("id,p,events,total / a,0.1,1,9 / b,0.2,3,7 / a,0.1,1,9", {}, (4,)),
    ],
)
def test_what_a_duplicate_is(write, text, options, copies):
    result = brierly.audit(write(text), **{"id": "id"} | options)
    assert {code: one.rows for code, one in codes(result, "error").items()} == (
        {"duplicate": copies} if copies else {}
    )
    assert result.rows.excluded.get("duplicate", 0) == len(copies)


def test_a_forecast_on_the_day_is_neither_late_nor_checked(write):
    path = write("a,b,p,y / 2024-01-02 10:00,2024-01-02,0.2,0")
    result = brierly.audit(path, issued="a", resolved="b")
    assert not result.failed and codes(result)["same_day"].rows == (2,)
    assert "late_forecast" in {one.name for one in result.worksheet.not_checked}
    assert "late_forecast" not in {one.name for one in result.worksheet.checked}


def test_an_audit_with_nothing_to_score_still_reports(write):
    path = write("a,b,p,y / 2024-01-02 10:00,2024-01-02 10:00,0.2,0")
    result = brierly.audit(path, issued="a", resolved="b")
    assert result.failed and result.results == () and "at or after" in str(result)


def test_errors_that_leave_too_little_follow_up_are_reported(write):
    path = write("id,t,y,p / a,5,1,0.7 / a,6,0,0.7 / b,1,1,0.3 / c,2,0,0.2")
    result = brierly.audit(path, id="id", follow_up="t", horizon=3)
    assert codes(result)["conflicting_outcome"].rows == (2, 3) and result.results == ()
    assert "cannot be trusted" in str(result)
    with pytest.raises(brierly.InputError, match="beyond follow-up"):
        brierly.audit(path, id="id", follow_up="t", horizon=7)
    overlapping = brierly.audit(path, id="id", follow_up="t", horizon=3, training={"id": ["b"]})
    assert "training_overlap" in codes(overlapping) and overlapping.without_errors == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"training": "fit.csv"}, "needs --id"),
        ({"where": "p > 0.5"}, "No row"),
        ({"data_as_of": "bare"}, "needs --issued"),
        ({"holdout_from": "2024-01-01"}, "needs --time"),
        ({"issued": "zoned", "data_as_of": "bare"}, "time zone"),
        ({"issued": "zoned", "data_as_of": "open"}, "--date-order"),
        ({"issued": "zoned", "data_as_of": "absent"}, "--data-as-of"),
        ({"issued": "zoned", "holdout_from": "soon"}, "--holdout-from"),
        ({"id": "open", "training": {"other": [1]}}, "--id"),
        ({"id": "open", "training": {"open": [None]}}, "no ids"),
    ],
)
def test_refusals(write, options, message):
    path = write("zoned,bare,open,p,y / 2024-01-02T10:00Z,2024-01-02 09:00,01/02/2024,0.2,0")
    with pytest.raises(brierly.InputError, match=message):
        brierly.audit(path, **options)


def test_training_ids_match_as_labels_on_every_column(write):
    path = write("site,id,p,y / A,1,0.2,0 / B,1,0.4,1 / B,2,0.5,1 / A,007,0.5,0")
    training = {"id": [1.0, 2.0, 7.0], "site": [" a", "A", "A"]}
    found = codes(brierly.audit(path, id=["site", "id"], training=training))
    assert (found["training_overlap"].rows, found["possible_overlap"].rows) == ((2,), (5,))


def test_bounds_are_the_best_and_worst_of_every_completion():
    prob = np.array([0.9, 0.2, 0.6, 0.3, 0.8])
    ends = brierly.audit({"p": prob, "y": [1, 0, None, None, None]}).results[0].missing_bounds
    scores = [np.mean((prob - [1, 0, *rest]) ** 2) for rest in product([0, 1], repeat=3)]
    assert (ends.low, ends.high) == pytest.approx((min(scores), max(scores)))


@pytest.mark.parametrize("goes", [lambda p: p > 0.6, lambda p: abs(p - 0.5) < 0.2])
def test_selective_gaps_are_noticed(goes):
    rng = np.random.default_rng(0)
    rows = sound(rng)
    missing = goes(rows["p"]) & (rng.random(400) < 0.5)
    result = brierly.audit({"p": rows["p"], "y": np.where(missing, np.nan, rows["y"])})
    assert "selective_outcomes" in codes(result)
    assert result.missingness[0].mean_missing == pytest.approx(rows["p"][missing].mean())


def test_the_missingness_test_agrees_with_scipy_and_keeps_its_size():
    rng = np.random.default_rng(1)
    missing = np.arange(300) < 40
    values = (rng.normal(size=300) + 0.5 * missing).round(1)
    theirs = stats.mannwhitneyu(values[missing], values[~missing], use_continuity=False).pvalue
    assert missingness.p_value(values, missing) == pytest.approx(2 * theirs)
    for size in (1, 10):
        cluster = np.arange(300) // size
        draws = (rng.beta(0.3, 9, 300)[cluster] for _ in range(2000))
        assert (
            np.mean([missingness.p_value(each, missing, cluster) <= 0.05 for each in draws]) < 0.06
        )


def test_reversed_perfect_thin_and_few():
    rows = sound(np.random.default_rng(2))
    prob, outcome = rows["p"], rows["y"]

    def warned(p, y):
        return codes(brierly.audit({"p": p, "y": y}, bins=2, simulations=0), "warning")

    assert not warned(prob, outcome)
    assert warned(1 - prob, outcome).keys() == {"reversed"}
    assert warned(0.1 + 0.8 * outcome, outcome).keys() == {"too_good"}
    assert warned(prob[:8], outcome[:8]).keys() == {"few_events", "thin_bins"}
    assert warned(np.append([0.9] * 3, prob[3:] / 3), outcome)["thin_bins"].count == 3


def test_unequal_coverage(write):
    long = write("id,w,p,y / a,x,0.2,0 / a,z,0.3,0 / b,x,0.6,1")
    result = brierly.audit(long, id="id", forecaster="w")
    assert codes(result)["unequal_coverage"].rows == (4,)
    assert [(one.forecasts, one.of) for one in result.coverage] == [(2, 2), (1, 2)]
    wide = brierly.audit(write("a,b,y / 0.1,0.2,0 / 0.4,,1 / ,,1"), prob=["a", "b"])
    assert [codes(wide)[code].rows for code in ("unequal_coverage", "missing_forecast")] == [
        (3,),
        (3, 4),
    ]


@pytest.mark.parametrize(
    ("declared", "code"),
    [
        ({"scale": "0-1", "sample_rows": 400, "time_horizon": "1 week ahead"}, None),
        ({"scale": "0-2"}, "plan_mismatch"),
        ({"sample_rows": 399}, "plan_mismatch"),
        ({"sample_sha256": "0" * 64}, "plan_mismatch"),
        ({"time_horizon": "30d"}, "horizon_mismatch"),
    ],
)
def test_declarations_are_checked(declared, code):
    result = brierly.audit(sound(np.random.default_rng(3)), plan=Plan.of(ROLES | declared))
    assert codes(result).keys() & {"plan_mismatch", "horizon_mismatch"} == {code} - {None}


def test_count_rows_need_a_reason():
    rows = {"p": [0.2, 0.8], "events": [10, 40], "total": [50, 50]}
    assert "counts_undeclared" in codes(brierly.audit(rows))
    assert not brierly.audit(rows, plan=Plan.of({"counts": "One rate a grade"})).findings


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("forecasts", {}),
        (
            "rain",
            {"members": "member_*", "outcome": "mm", "id": ["date", "station"], "time": "date"},
        ),
        ("football", {"odds": "H=odds_H,D=odds_D,A=odds_A", "id": "match", "by": "league"}),
        ("grades", {"id": ["year", "grade"], "time": "year", "holdout_from": 2004}),
        ("grades", {"bin_means": True}),
        (
            "tournament",
            {
                "id": "question",
                "forecaster": "forecaster",
                "issued": "issued",
                "time": "due",
                "updates": "average",
            },
        ),
    ],
)
def test_every_kind_of_sound_forecast_passes_with_the_scores_of_score(name, options):
    path, options = EXAMPLES / f"{name}.csv", options | {"simulations": 0}
    result = brierly.audit(path, **options)
    options.pop("holdout_from", None)
    assert not result.failed
    assert result.to_dict()["results"] == brierly.score(path, **options).to_dict()["results"]
    assert max(map(len, str(result).split("How this was made")[0].splitlines())) <= 80


def test_updates_in_a_real_file_are_no_error(data):
    marks = "1=prob1_outcome,X=probtie_outcome,2=prob2_outcome"
    options = {"prob": "1=prob1,X=probtie,2=prob2", "outcome": marks, "simulations": 0}
    result = brierly.audit(
        data / "world_cup_in_play.csv", id=["season", "team1", "team2"], **options
    )
    assert not result.failed and result.rows.used == 13_232 and "repeated_id" in codes(result)


def run(folder, *words):
    command = [sys.executable, "-m", "brierly", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_two_commands_give_a_worksheet_and_an_audit(tmp_path):
    roles = "--prob old_risk --prob new_risk --outcome status --positive relapse --competing died"
    roles += " --follow-up days --horizon 1825 --id patient --event Relapse"
    assert run(tmp_path, "plan", EXAMPLES / "patients.csv", *roles.split()).returncode == 0
    done = run(tmp_path, "audit", EXAMPLES / "patients.csv", "--plan", "plan.toml", "--json")
    printed = json.loads(done.stdout)
    assert done.returncode == 0 and printed["worksheet"]["declared"][0]["text"] == "Relapse"
    counts = {one["code"]: one["count"] for one in printed["findings"]}
    assert (counts["missing_forecast"], counts["missing_outcome"]) == (24, 9)
    assert [entry["horizon"] for entry in printed["results"]] == [1825, 1825]


def test_an_error_exits_with_3_and_exports_safe_cells(write, tmp_path):
    path, training = write("code,p,y / =1+1,0.2,0 / b,0.7,1"), write("code / =1+1", "fit.csv")
    words = ["audit", path, "--id", "code", "--training", training, "--export"]
    assert run(tmp_path, *words, "faults.csv").returncode == 3
    assert pl.read_csv(tmp_path / "faults.csv").select("row", "code_").row(0) == (2, "'=1+1")
    assert run(tmp_path, *words, training).returncode == 2
    assert training.read_text() == "code\n=1+1\n"


def test_faults_keep_the_types_of_their_cells(write):
    path = write("id,p,y\n1,0.2,0\n1,0.2,1\n2,0.7,1\n3,0.4,0\n")
    typed = pl.read_csv(path)
    assert brierly.audit(path, id="id").table("faults")["id", "y"].row(0) == ("1", "0")
    assert brierly.audit(typed, id="id").table("faults")["id", "y"].row(0) == (1, 0)
