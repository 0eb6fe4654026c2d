"""Public files against published values, R's, and independent NumPy computations."""

import shlex

import pytest
from pytest import approx

from tests.commands import run

ODDS = "--odds H=B365H,D=B365D,A=B365A --outcome FTR"
SOCCER = '--prob 1=prob1,0=probtie,-1=prob2 --ordered --outcome "sign(score1 - score2)"'
WORLD_CUP = (
    "--prob 1=prob1,X=probtie,2=prob2 --outcome 1=prob1_outcome,X=probtie_outcome,2=prob2_outcome"
    " --id season --id team1 --id team2"
)
CIFAR = "--prob " + ",".join(f"{k}=p{k}" for k in range(10)) + " --outcome label"
# File, options, and for each dotted key of the first entry its value, to the digits written.
KNOWN = [
    (
        "niamey",
        "--prob EMOS --outcome obs",
        "brier.value 0.232025 decomposition.reliability 0.018283 decomposition.resolution 0.030469"
        " decomposition.uncertainty 0.244211 auc.value 0.642961",
    ),
    *(
        (
            "flares",
            f"--prob {name} --outcome y",
            f"brier.value {brier} decomposition.reliability {reliability}"
            f" decomposition.resolution {resolution} decomposition.uncertainty 0.211",
        )
        for name, brier, reliability, resolution in [
            ("NOAA", "0.144", "0.006", "0.073"),
            ("SIDC", "0.172", "0.014", "0.053"),
            ("ASSA", "0.184", "0.007", "0.035"),
            ("MCSTAT", "0.193", "0.034", "0.052"),
        ]
    ),
    ("flares", "--prob NOAA --prob SIDC --outcome y", "log_loss.value 0.449"),
    ("flares_with_gaps", "--prob NOAA --prob AMOS --outcome rlz.C1", "n 660"),
    ("flares_with_gaps", "--prob MCSTAT --outcome rlz.C1 --missing -0.01", "n 595"),
    (
        "tampere",
        '--prob p24_cat0 --outcome "obs <= 0.2" --bins exact',
        "n 346 brier.value 0.144480 binned.reliability 0.025355 binned.resolution 0.060175"
        " binned.uncertainty 0.179299 skill.value 0.194198",
    ),
    (
        "credit_grades",
        "--prob PD --events Defaults --total Obligors --cluster Time",
        "n 27311 brier.value 0.01469689 dependence.units 10",
    ),
    ("nfl", "--prob prob1 --outcome prob1_outcome --void 0.5", "n 1882 brier.value 0.220826"),
    ("soccer", SOCCER, "n 19979 brier.value 0.596480 baseline.brier 0.644196 rps.value 0.407408"),
    ("odds_belgium_2002", ODDS, "n 249 brier.value 0.562793"),
    ("odds_england_2004", ODDS, "n 380 brier.value 0.591094"),
    ("odds_england_2025", ODDS, "n 271 brier.value 0.608247"),
    ("cifar10", CIFAR, "brier.value 0.109952 log_loss.value 0.249171"),
    (
        "governors",
        "--prob probwin --outcome probwin_outcome --cluster year --cluster state",
        "brier.value 0.039541 brier.se 0.010067 dependence.units 109",
    ),
    ("world_cup_in_play", WORLD_CUP, "n 13232 brier.value 0.415608 dependence.units 128"),
    ("baseball", "--prob fivethirtyeight --prob vegas --outcome y", "brier.value 0.242495"),
    ("baseball", "--prob vegas --outcome y", "brier.value 0.240862"),
]


@pytest.mark.parametrize(("name", "options", "answers"), KNOWN)
def test_known_answers(data, name, options, answers):
    arguments = [data / f"{name}.csv", *shlex.split(options), "--simulations", "19"]
    entry, words = run("score", *arguments, "--json").json["results"][0], answers.split()
    for key, written in zip(words[::2], words[1::2], strict=True):
        found = entry
        for part in key.split("."):
            found = found[part]
        assert found == approx(float(written), abs=0.51 * 0.1 ** len(written.partition(".")[2])), (
            key
        )
    assert (
        max(map(len, run("score", *arguments).out.split("How this was made")[0].split("\n"))) <= 80
    )


@pytest.mark.parametrize(
    ("name", "options", "rows"), [("niamey", "--prob ENS --outcome obs", 6), ("soccer", SOCCER, 5)]
)
def test_infinite_log_loss_names_its_rows(data, name, options, rows):
    found = run("score", data / f"{name}.csv", *shlex.split(options), "--json").json
    assert found["results"][0]["log_loss"]["reason"].startswith("infinite")
    assert [len(f["rows"]) for f in found["findings"] if f["code"] == "infinite_log_loss"] == [rows]


@pytest.mark.parametrize(
    ("name", "options", "named"),
    [
        ("nfl", "--prob prob1 --outcome prob1_outcome", ['"0.5"', "--void", "6 more"]),
        ("flares_with_gaps", "--prob MCSTAT --outcome rlz.C1", ["-0.01", "--missing", "135 more"]),
    ],
)
def test_refused_as_they_stand(data, name, options, named):
    ran = run("score", data / f"{name}.csv", *options.split())
    assert ran.status == 2
    assert all(part in ran.err for part in named), ran.err


def test_a_panel_of_hundreds(data):
    options = "--forecaster ID --id DATE.FC.due --id FC.Horizon --cluster DATE.FC.due"
    options += " --prob Prob.Forecast --outcome gdp.first.recess --json"
    found = run("score", data / "recession.csv", *options.split()).json
    assert len(found["results"]) == 440
    assert sum(entry["n"] for entry in found["results"]) == found["rows"]["used"]
