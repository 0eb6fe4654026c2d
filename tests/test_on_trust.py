"""No gap is scored, and no scale, unit or meaning is taken on trust. Each remedy is applied."""

import re
import shlex

import numpy as np
import pytest
from pytest import approx

import brierly
from brierly.sources import open_source
from tests.alike import assert_alike
from tests.commands import run

RAIN = "p,mm / 0.8,3.2 / 0.3,0 / 0.9,{} / 0.1,0"
BETS = "p,y / 0.8,won / 0.3,lost / 0.9,{} / 0.1,lost"
UPDATES = (
    "id,p,y,due,made / a,0.6,1,1735689600{0},1733011200{0} / a,0.99,1,1735689600{0},1735603200{0}"
    " / b,0.3,0,1738368000{0},1733011200{0} / b,0.01,0,1738368000{0},1738281600{0}"
)
LEAD = "--id id --time due --issued made --lead"
AT_3 = "--follow-up t --horizon 3"
MODELS = ("survival_forest", "DeepSurv", "surv_risk")
PICKS = "p,pick,winner / 0.8,A,A / 0.3,B,A / 0.9,A,{} / 0.1,A,B"
CENSORED = "time,{},risk / 1,0,0.8 / 2,0,0.6 / 2.5,1,0.4 / 4,0,0.3 / 5,1,0.2"


def score(path, options):
    return run("score", path, *shlex.split(options), "--simulations", "0", "--json")


def main_score(ran):
    entry = ran.json["results"][0]
    return next(entry[rule]["value"] for rule in ("wis", "crps", "brier") if entry.get(rule))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        *(
            (f"p,y / .8,relapse / .3,well / .9,{gap} / .1,well", "--positive relapse", 7 / 150)
            for gap in (".", ".a", "._", "#DIV/0!", "#VALUE!", "#REF!", "#NV", "\\N")
        ),
        *(
            (BETS.format(gap), "--positive won", 7 / 150)
            for gap in ("#NOM?", "#\u041d/\u0414", "#BUSY!", "Err:503", "-nan", "..", "(null)")
        ),
        ("p,y / 0.8,#1 / 0.3,#2 / 0.1,#10", "--positive '#1'", 7 / 150),
        ("p,y / 0.8,severe / 0.3,mild / 0.1,none", "--positive severe", 7 / 150),
        ("p,z / 0.8,-9 / 0.3,-1 / 0.1,1", '--outcome "z < -5"', 7 / 150),
        ("pred,p,y / 1,0.8,1 / 0,0.6,0", "--prob p", 0.2),
        ("prediction,conf,y / 1,0.8,1 / 0,0.7,0 / 0.3,0.9,0", "", 0.03),
        (RAIN.format("."), '--outcome "mm > 0.2"', 7 / 150),
        (RAIN.format(-999), '--outcome "mm > 0.2" --where "mm <> -999"', 7 / 150),
        ("p,z / 0.8,-700 / 0.3,-999 / 0.1,-1200", '--outcome "z > -800"', 7 / 150),
        ("p,z / 0.8,999 / 0.3,20 / 0.1,600", '--outcome "z > 800"', 7 / 150),
        ("p,y,s / 0.8,1,2010-11 / 0.3,0,2019-20", "--where \"s = '2010-11'\"", 0.04),
        ("p,y / 0.8,H / 0.3,D / 0.1,A", "--positive H", 7 / 150),
        ("p,y / 0.8,won / 0.3,draw / 0.1,lost", "--positive won", 7 / 150),
        ("p,y / 0.8,closed / 0.3,open / 0.1,open", "--positive closed", 7 / 150),
        *((UPDATES.format(zeros), f"{LEAD} 7d", 1 / 8) for zeros in ("", "000", "000000000")),
        ("p,y / 0.8,1 / 0.3,0", "--percent", (0.992**2 + 0.003**2) / 2),
        ("p,x / 0.8,2.5 / 0.3,2.4 / 0.1,-2.5", '--outcome "abs(round(x) - 3) = 0"', 7 / 150),
        ("confidence,correct / 0.8,1 / 0.3,0 / 0.1,0", "", 7 / 150),
        ("p,y,correct / 0.8,1,1 / 0.3,0,1 / 0.1,0,1", "", 7 / 150),
        ("pick,confidence,result / Ajax,0.8,1 / PSV,0.3,0 / AZ,0.1,0", "", 7 / 150),
        *(
            (f"p,y,resolved / 0.8,1,{yes} / 0.5,0,{no} / 0.5,0,", "--where resolved", 0.04)
            for yes, no in (("TRUE", "false"), ("1", "0"), ("yes", "no"))
        ),
        *(
            (f"h,a,result / {first},H / {second},A", "--odds H=h,A=a", 0.279425)
            for first, second in (
                ("-150,+130", "+200,-240"),
                ("4/6,13/10", "2/1,5/12"),
                ("4-6,13-10", "3,1.41666667"),
            )
        ),
        ("h,a,result / evens,4/5,H / EVEN,-125,H", "--odds H=h,A=a", 2 * (10 / 19) ** 2),
        ("h,d,a,result / 200,200,200,H", "--odds H=h,D=d,A=a", 2 / 3),
        ("p1,p2,p3,y / 0,5,10,5", "--members p* --outcome y", 10 / 9),
        ("low_res,mean,hi_res,y / 0,5,10,5", "--members low_res,mean,hi_res", 10 / 9),
        (PICKS.format("Void"), '--outcome "pick = winner"', 7 / 150),
        (PICKS.format("off"), '--outcome "pick = winner" --void off', 7 / 150),
        (PICKS.format("tbd"), '--outcome "pick = winner" --where "winner <> \'tbd\'"', 7 / 150),
        ("p,a,b / .8,unknown,unknown / .3,cat,unknown / .1,cat,dog", '--outcome "a = b"', 7 / 150),
        ("p,y / 0.8,closed / 0.3,open / 0.1,open", "--outcome \"y = 'closed'\"", 7 / 150),
        ("p,profit / 0.8,0.9 / 0.3,-1 / 0.1,-1", '--outcome "profit > 0"', 7 / 150),
        ("p,goals_diff / 0.8,3 / 0.3,0 / 0.1,-1", '--outcome "goals_diff > 0"', 7 / 150),
        ("p,sales_growth / 0.8,3 / 0.3,0 / 0.1,-1", '--outcome "sales_growth > 0"', 7 / 150),
        (RAIN.format(-1).replace("mm", "profit"), '--outcome "profit > 0.2"', 0.2375),
        ("p,a,b / 0.8,-,- / 0.3,+,- / 0.1,-,+", '--outcome "a = b"', 7 / 150),
        ("low_a,low_max,low_b,y / 0,5,10,5", "--members low_*", 10 / 9),
        ("p,y,t / 0.8,1,-1 / 0.3,0,0 / 0.1,0,1", "--time t", 7 / 150),
        ("p,a,b / 0.8,0.3,0.1 / 0.3,0.3,0.2 / 0.1,0,0", '--outcome "a - b >= 0.2"', 7 / 150),
        *(
            (f"t,y,{name} / 1,1,0.8 / 4,0,0.3 / 5,0,0.1", f"--prob {given} {AT_3}", 7 / 150)
            for name, given in [("surv", "risk:surv"), *[[one] * 2 for one in MODELS]]
        ),
    ],
)
def test_what_is_certain_is_read(write, text, options, expected):
    assert main_score(score(write(text), options)) == approx(expected, abs=1e-6)


@pytest.mark.parametrize("batches", ["", " --batch-rows 1"])
@pytest.mark.parametrize(
    ("text", "options", "named", "remedy", "expected"),
    [
        (
            "p,mm / 0.9,12.5 / 0.2,0 / 0.1,T / 0.1,M",
            '--outcome "mm > 2.5"',
            'row 4, column "mm": "T" is not a number.*--missing',
            "--missing T --missing M",
            0.025,
        ),
        *(
            (RAIN.format(gap), '--outcome "mm > 0.2"', "row 4.*(--missing \\S+)", None, 7 / 150)
            for gap in ("-999", "-9999.0", "-99.9", "9999", "1e20", "9.96921e36", "-9", "-3.4e38")
        ),
        (RAIN.format(-1), '--outcome "mm > 0.2"', "row 4.*(--missing \\S+)", None, 7 / 150),
        (
            "p,home_goals,away_goals / 0.8,2,1 / 0.3,1,1 / 0.9,-1,-1 / 0.1,0,3",
            '--outcome "home_goals > away_goals"',
            "row 4.*(--missing \\S+)",
            None,
            7 / 150,
        ),
        *(
            (
                "p,y,t / " + " / ".join(f"0.5,1,{t}" for t in (*range(start, start + 6), gap)),
                "--time t",
                f'row 8, column "t": "{gap}"',
                f"--missing {gap}",
                0.25,
            )
            for start, gap in ((1, -999), (2001, 9999), (2001, -1), (1735689600, 0))
        ),
        *(
            (PICKS.format(gap), '--outcome "pick = winner"', "row 4", f"--missing={gap}", 7 / 150)
            for gap in ("pending", "?", "TBD", "-", "postponed")
        ),
        (BETS.format("?"), "--outcome \"y = 'won'\"", 'row 4, column "y"', "--void ?", 7 / 150),
        ("z,y / 0,1 / -999,1", "--prob z --logits", "row 3.*(--missing \\S+)", None, 0.25),
        (
            "p,y / 0.8,1 / 0.3,0 / 0.9,None / 0.1,0",
            "--positive 1",
            '"None"',
            "--missing None",
            7 / 150,
        ),
        (RAIN.format(-999), '--outcome "mm > 0.2"', "(--real \\S+)", None, 0.2375),
        ("a,b,y / 1,3,2 / 1,3,-999", "--members a,b", "row 3.*(--missing \\S+)", None, 0.5),
        ("a,b,y / 1,3,2 / 1,-99,", "--members a,b", '"b".*(--missing \\S+)', None, 0.5),
        *(
            (BETS.format(odd), "--positive won", f'"{odd}".*--void', f"--void {odd}", 7 / 150)
            for odd in ("open", "cancelled", "wno", "lsot", "refer")
        ),
        (
            "p,y / 0.8,relapse / 0.3,well / 0.9,relaspe / 0.1,ill",
            "--positive relapse",
            "relaspe",
            "--missing relaspe",
            7 / 150,
        ),
    ],
)
def test_a_gap_is_refused_until_it_is_named(write, text, options, named, remedy, expected, batches):
    refused = score(write(text), options + batches)
    found = re.search(named, refused.err)
    assert refused.status == 2 and found, refused.err
    ran = score(write(text), f"{options} {remedy or found[1]}{batches}")
    assert main_score(ran) == approx(expected)


@pytest.mark.parametrize(
    ("text", "options", "advice", "kept", "expected"),
    [
        ("q0.1,q0.5,q0.9,y / 0,5,10,5 / 10,15,20,15", "--members q0*", "--quantiles .*", "", 2 / 3),
        (BETS.format("other"), "--positive won", '--outcome ".*"', "", 0.2375),
        ("pred_class,confidence,label / 1,0.8,1 / 0,0.7,0 / 0,0.9,0", "", "--prob .*", "", 7 / 150),
        *(
            (f"{header},label / 1,0.8,1 / 0,0.7,0 / 0,0.9,0", "", "--prob .*", "", 7 / 150)
            for header in ("pred,conf", "pred_class,pred_prob", "model_answer,confidence")
        ),
        (
            "Predicted label,Confidence,y / cat,0.8,cat / dog,0.3,cat / owl,0.9,owl",
            "--outcome y",
            "--prob .*",
            "",
            7 / 150,
        ),
        *(
            (CENSORED.format(name), f"--outcome {name} {roles}", "--positive 0", "same", 0.079)
            for name in ("censored", "CNSR", "is_censored", "rightCensored", "event_free")
            for roles in ["--follow-up time --horizon 3"]
        ),
    ],
)
def test_a_doubtful_meaning_is_refused_with_its_command(
    write, text, options, advice, kept, expected
):
    refused = score(write(text), options)
    found = re.search(advice, refused.err)
    assert refused.status == 2 and found, refused.err
    again = f"{options if kept else ''} {found[0]}"
    assert main_score(score(write(text), again)) == approx(expected)


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        ("h,a,y / 1.1,1.2,H", "--odds H=h,A=a", "imply 174% in all, a margin that no bookmaker"),
        ("q,value,y / A,0,2 / A,1,2 / B,10,12", "--members value --id q", "--long"),
        ("p,y / 0.8,1 / 0.3,0 / 0.3,-99", "--positive 1", '"-99" is neither the event'),
        (
            "p,mm / 0.8,T / 0.3,M / 0.3,2",
            '--outcome "coalesce(mm, 0) > 0.5"',
            '"T" is not a number',
        ),
        ("h,a,y / 9,8,H", "--odds H=h,A=a", "no bookmaker"),
        ("h,a,y / -150,2.3,H", "--odds H=h,A=a", 'column "h": "-150" is not decimal odds'),
        ("h,a,y / 1/4,3,H", "--odds H=h,A=a", 'column "a": "3" is beside fractional odds'),
        ("a,b,y / 0.9,12.5,T / 0.2,x,0", '--prob a --outcome "b > y"', "is not a number"),
        ("id,p,y,due,made / a,0.6,1,30,1", f"{LEAD} 12h", '--lead "12h" has a unit'),
        ("p,y,t / 0.6,1,30", "--time t --baseline past --lookback 2w", "has a unit"),
        *(
            ("p,y,t / 0.6,1,2024-01-01", f"--time t --baseline past --lookback {span}", "183d")
            for span in ("6m", "6M", "6mo", "1y")
        ),
        *(
            (f"{header},y / 0,5,10,5", f"--members {header}", "--quantiles 0.05=")
            for header in ("lower,median,upper", "yhat_lo80,yhat,yhat_hi80", "q1,median,q3")
        ),
        *(
            (f"q,k,x,y / A,{a},0,2 / A,{b},5,2", "--members x --id q --long k", "holds levels")
            for a, b in ((0.1, 0.9), ("lower", "upper"))
        ),
        ("ens1,ens2,ensSD,y / 0,5,10,5", "--members ens*", '"ensSD" looks like a spread'),
        *(
            (f"t,y,{name} / 1,1,0.2 / 4,0,0.7", f"--prob {name} {AT_3}", "1 minus it")
            for name in ("survival_prob", "cox_surv_5y", "eventFree", "P(alive)")
        ),
        ("p,y,b / 0.8,1,1.25 / 0.3,0,3", "--baseline b", "1=ODDS_FOR,0=ODDS_AGAINST"),
        ("p,y,b / 0.8,1,-150 / 0.3,0,200", "--baseline b", "1=ODDS_FOR,0=ODDS_AGAINST"),
        ("p,y,odds / 80,1,1.25 / 30,0,3", "--baseline odds --percent", "1=ODDS_FOR"),
        ("p,y,t / 0.8,1,2024-01-31 14:30 EST", "--time t", "Write its offset"),
        ("q10,q50,q90,y / 0,5,10,5", "--members q*", "--quantiles 0.1=q10,0.5=q50,0.9=q90"),
        *(
            (f"{header},y / 0,10,5", f"--members {header}", f"--quantiles {level}=")
            for header, level in (
                ("q025,q975", 0.025),
                ("t_q10_mm,t_q90_mm", 0.1),
                ("q_0_1,q_0_9", 0.1),
                ("10th,90th", 0.1),
            )
        ),
        ("p,a,b / 0.8,$12,$3 / 0.3,$2,$4", '--outcome "a > b"', '"$12" is not a number'),
        ("p,a,b / 0.8,12 mm,3 mm / 0.3,2 mm,4 mm", '--outcome "a > b"', "is not a number"),
        ("p,y / 0.8,won / 0.3,win", "--positive won", '"win" is neither'),
        ("p,y / 0.8,rain / 0.3,dry / 0.9,rainn", "--positive rain", '"rainn" is neither'),
        ("2.5%,97.5%,y / 0,10,5", "--members 2.5%,97.5%", "--quantiles 0.025=2.5%,0.975=97.5%"),
    ],
)
def test_refusals(write, text, options, named):
    ran = score(write(text), options)
    assert ran.status == 2 and named in ran.err, ran.err


def test_whole_degrees_down_to_minus_one_are_values():
    rng = np.random.default_rng(0)
    for degrees in np.maximum(rng.normal(5, 4, (200, 20)).round(), -1):
        assert (open_source({"x": degrees}).read(["x"]).measured("x") == degrees).all()


def test_an_open_label_can_be_counted_as_no_event(write):
    path = write(PICKS.format("pending"))
    advice = score(path, '--outcome "pick = winner"').err.partition("--outcome:")[2].strip()
    assert main_score(score(path, f'--outcome "pick = winner {advice}"')) == approx(0.2375)


def test_a_competing_label_passes_through_an_expression(write):
    path = write("t,y,p / 1,relapse,0.8 / 2,died,0.3 / 5,well,0.1")
    given = {"follow_up": "t", "horizon": 3, "competing": "died", "outcome": "y = 'relapse'"}
    entry = brierly.score(path, **given).results[0]
    assert (entry.censoring.competing, entry.brier.value) == (1, approx(7 / 150))


def test_minutes_in_a_stored_plan_stay_minutes_and_say_so(write):
    path = write("p,y,t / 0.8,1,2024-01-01 / 0.3,0,2024-01-02")
    text = 'format = 1 / [options] / time = "t" / baseline = "past" / lookback = "{}"'
    for span, expected in (("90m", True), ("90min", False)):
        plan = brierly.Plan.read(write(text.format(span), "plan.toml"))
        assert plan.options["lookback"] == approx(1 / 16)
        assert ("plan_minutes" in warnings(brierly.score(path, plan=plan))) == expected


def test_whoever_joins_after_the_due_date_is_told_so(write):
    path = write(
        "q,who,p,y,made,due,known / a,A,0.6,1,1,5,9 / a,A,0.9,1,7,5,9 / a,B,0.9,1,7,5,9"
        " / a,B,0.8,1,8,5,9"
    )
    roles = {"id": "q", "forecaster": "who", "issued": "made", "time": "due", "resolved": "known"}
    result = brierly.score(path, updates="average", **roles)
    assert result.rows.excluded == {"joined_late": 2, "superseded": 1}


def test_one_cluster_is_singular(write):
    result = brierly.score(write("p,y,c / 0.8,1,a / 0.3,0,a"), cluster="c")
    assert "Only 1 cluster:" in str(result)


def test_the_day_of_a_time_is_the_one_written(write):
    path = write("p,y,made,known / 0.8,1,2023-12-31T18:00-08:00,2023-12-31")
    today = "year(made) = 2023 and day(made) = 31 and made < '2024-01-01'"
    assert brierly.score(path, issued="made", resolved="known", where=today).rows.used == 1
    assert brierly.score(path, where="made > '2024-01-01 01:00Z'").rows.used == 1
    early = write("p,y,made,known / 0.8,1,2024-01-06T02:00+09:00,2024-01-05 / 0.8,1,,2024-01-05")
    assert brierly.score(early, issued="made", resolved="known").rows.excluded == {
        "late_forecast": 1
    }


@pytest.mark.parametrize("other", ["Ligue e\u0301", "\uff2cigue \u00e9", "LIGUE\u00a0\u00c9"])
def test_labels_that_look_alike_are_one(write, other):
    path = write(f"p,y,league / 0.8,1,Ligue \u00e9 / 0.3,0,{other} / 0.1,0,Ligue \u00e9")
    groups = [entry.group for entry in brierly.score(path, by="league").results]
    assert groups == [{}, {"league": "Ligue \u00e9"}]


@pytest.mark.parametrize(
    ("column", "horizon", "standing"),
    [("days", 60, "wrong"), ("time", 60, "open"), ("months", 60, "passed"), ("time", 9, "wrong")],
)
def test_a_plans_horizon_passes_only_in_a_known_unit(write, column, horizon, standing):
    path = write(f"p,y,{column} / 0.8,1,5 / 0.3,0,70 / 0.1,0,90")
    plan = brierly.Plan.of({"follow_up": column, "horizon": horizon, "time_horizon": "5 years"})
    result = brierly.audit(path, plan=plan)
    is_wrong = "horizon_mismatch" in [finding.code for finding in result.findings]
    is_open = "declared_horizon" in [gap.name for gap in result.worksheet.not_checked]
    assert standing == ("wrong" if is_wrong else "open" if is_open else "passed")


def warnings(result):
    return {finding.code for finding in result.findings if finding.severity == "warning"}


@pytest.mark.parametrize("batch_rows", [None, 1])
def test_each_label_of_the_non_event_is_counted(write, batch_rows):
    path = write("p,y / 0.8,H / 0.3,D / 0.1,A / 0.1,a / 0.2,A / ,D")
    result = brierly.score(path, positive="H", batch_rows=batch_rows)
    assert '1 "D", 3 "A" = no event' in " ".join(str(result).split())


@pytest.mark.parametrize("batch_rows", [None, 2])
def test_percentages_that_fit_better_as_fractions(write, batch_rows):
    path = write("price,result / 80,yes / 35,no / 0.90,yes / 0.30,no")
    result = brierly.score(path, prob="price", percent=True, batch_rows=batch_rows)
    assert "percent_or_fraction" in warnings(result) and "as fractions" in " ".join(
        str(result).split()
    )


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize(("scale", "is_doubted"), [(1, True), (100, False), (30, False)])
def test_real_percentages_under_1_stay_fine(scale, is_doubted, counted):
    rng = np.random.default_rng(5)
    given = rng.random(3000)
    cases = 20 if counted else 1
    happened = rng.binomial(cases, given / scale)
    table = {"events": happened, "n": np.full(3000, cases)} if counted else {"y": happened}
    result = brierly.score({"p": given} | table, percent=True, simulations=0)
    assert ("percent_or_fraction" in warnings(result)) == is_doubted


def test_an_unused_follow_up_is_pointed_out(data):
    path, roles = data / "breast_cancer.csv", {"prob": "pred5", "outcome": "status"}
    assert "--follow-up rfstime" in " ".join(str(brierly.score(path, **roles)).split())
    followed = brierly.score(path, follow_up="ryear", horizon=5, **roles)
    assert "unused_follow_up" not in warnings(followed)


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [("status,time", "12", True), ("y,time", "12", False), ("status,time", "2024-01-05", False)],
)
def test_a_time_is_follow_up_only_beside_a_status(write, header, cell, expected):
    result = brierly.score(write(f"p,{header} / 0.8,1,{cell}"), outcome=header.split(",")[0])
    assert ("unused_follow_up" in warnings(result)) == expected


def test_confidence_that_is_named_gets_a_warning(write):
    path = write("pred_class,confidence,label / 1,0.8,1 / 0,0.7,0 / 0,0.9,0")
    assert "confidence" in warnings(brierly.score(path, prob="confidence"))


@pytest.mark.parametrize("ids", [("aB3", "Ab3"), ("q1", "Q1")])
def test_ids_that_differ_in_case_and_disagree_are_two(write, ids):
    rows = f"id,p,y / {ids[0]},0.9,1 / {ids[1]},0.2,0 / zz,0.3,0 / zz,0.3,0 / k,0.6,1"
    whole, parts = (brierly.score(write(rows), id="id", batch_rows=n).to_dict() for n in (None, 1))
    assert whole["rows"]["used"] == 5
    assert_alike(parts["results"], whole["results"], 1e-12)
    assert brierly.score(write(rows), id="id", updates="last").rows.used == 4
    agreeing = write(rows.replace("0.2,0", "0.2,1"))
    assert brierly.score(agreeing, id="id", updates="last").rows.used == 3


def test_members_in_a_long_table(write):
    rows = "q,m,value,y / A,1,0,2 / A,2,1,2 / A,3,5,2 / B,1,10,12 / B,2,11,12 / B,3,15,12"
    roles = "--members value --outcome y --id q"
    assert "--long COLUMN" in score(write(rows), roles).err
    assert main_score(score(write(rows), f"{roles} --long m")) == approx(8 / 9)


def test_audit_finds_gaps_too(write):
    result = brierly.audit(write("p,y / .8,relapse / .3,well / .9,."), positive="relapse")
    assert result.rows.excluded == {"missing_outcome": 1}
    with pytest.raises(brierly.InputError, match="marker for a gap") as caught:
        brierly.audit(write(RAIN.format(-999)), outcome="mm > 0.2")
    assert (caught.value.column, caught.value.rows, caught.value.option) == ("mm", (4,), "missing")


def test_marks_of_no_width_make_no_group(write):
    path = write("p,y,g / 0.8,1,East / 0.3,0,East\u200b / 0.1,0,\ufeffEast")
    assert {one.n for one in brierly.score(path, by="g", simulations=0).results} == {3}
