"""The library, the command line, the API and the forms give one answer."""

import polars as pl
import pytest

import brierly
from tests.commands import run
from tests.web.visiting import EXAMPLES, Page, result_of, submit, upload

TOURNAMENT = {"prob": "prob", "outcome": "outcome", "forecaster": "forecaster", "id": "question"}
RAIN = {"prob": "p", "outcome": "rained"}


def numbers(result):
    """All but where the file lay, and how the options were spelled."""
    kept = {key: value for key, value in result.items() if key not in ("made", "worksheet")}
    return kept, result["made"]["data_sha256"]


@pytest.mark.parametrize(
    ("verb", "name", "options"),
    [
        (
            "score",
            "rain.csv",
            RAIN | {"by": "station", "bins": "5", "simulations": "99", "act_at": "0.3"},
        ),
        ("compare", "rain.csv", RAIN | {"prob": ["p", "model"], "crowd": "mean"}),
        ("rank", "tournament.csv", TOURNAMENT | {"issued": "issued", "time": "due"}),
        ("audit", "rain.csv", RAIN | {"id": ["date", "station"]}),
        ("recalibrate", "rain.csv", RAIN | {"prob": "model", "time": "date"}),
        ("monitor", "rain.csv", RAIN | {"prob": "model", "time": "date", "by": "station"}),
    ],
)
def test_every_door_gives_the_same_result(client, monkeypatch, verb, name, options):
    monkeypatch.chdir(EXAMPLES)
    content = (EXAMPLES / name).read_bytes()
    flags = [
        f"--{key}={one}"
        for key, value in options.items()
        for one in (value if isinstance(value, list) else [value])
    ]
    expected = numbers(getattr(brierly, verb)(name, **options).to_dict())
    assert numbers(run(verb, name, "--json", *flags).json) == expected
    over_http = client.post(f"/api/{verb}", params=options | {"name": name}, content=content)
    assert numbers(over_http.json()) == expected
    form = upload(client, content, name)
    assert numbers(result_of(client, form, verb=verb, **options)) == expected


SIGN = {"kind": "categories", "outcome": "score1", "test": "sign", "limit": "score2"}
GRID = {
    "categories_grid_key": ["1", "0", "-1"],
    "categories_grid_column_0": ["prob1", "probtie", "prob2"],
}
CENSORED = {"kind": "risk"} | {
    "prob": "pred5",
    "outcome": "status",
    "follow_up": "rfstime",
    "horizon": "1825",
}


@pytest.mark.parametrize(
    ("name", "choices", "brier"),
    [
        ("odds_england_2004.csv", {}, 0.591094),
        ("odds_england_2025.csv", {}, 0.608247),
        ("credit_grades.csv", {}, 0.014697),
        ("cifar10.csv", {}, 0.109952),
        ("niamey.csv", {"prob": "EMOS"}, 0.232025),
        ("nfl.csv", {"void": "0.5"}, 0.220826),
        ("tampere.csv", {"prob": "p24_cat0", "test": "<=", "limit": "0.2"}, 0.144480),
        ("soccer.csv", SIGN | GRID, 0.596480),
        ("breast_cancer.csv", CENSORED, 0.224782),
    ],
)
def test_real_files_need_only_menus(client, data, name, choices, brier):
    form = upload(client, (data / name).read_bytes(), name)
    found = result_of(client, form, simulations="0", **choices)
    assert found["results"][0]["brier"]["value"] == pytest.approx(brier, abs=1e-6)


def test_an_ensemble_is_ticked(client, data):
    form = upload(client, (data / "innsbruck.csv").read_bytes())
    members = [f"rainfc.{at}" for at in range(1, 12)]
    found = result_of(client, form, kind="ensemble", members=members, outcome="rain")
    assert found["results"][0]["crps"]["value"] == pytest.approx(6.977277, abs=1e-6)


def test_categories_mix_forecasters_and_keep_the_chosen_order(client):
    path = EXAMPLES / "football.csv"
    form = submit(client, upload(client, path.read_bytes()), refresh="")
    second = {
        "column_1": ["odds_H", "odds_D", "odds_A"],
        "name_1": "Book",
        "place": ["2", "1", "3"],
    }
    second = {f"categories_grid_{name}": value for name, value in second.items()}
    found = result_of(client, form, ordered="on", simulations="0", **second)
    expected = brierly.score(
        path,
        prob="D=draw,H=home,A=away",
        odds="Book:H=odds_H,D=odds_D,A=odds_A",
        outcome="result",
        ordered=True,
        simulations=0,
    )
    assert found["results"] == expected.to_dict()["results"]


QUANTILES = {
    "q5": [1, 2, 0],
    "q50": [3, 4, 2],
    "q95": [6, 9, 5],
    "case": list("abc"),
    "y": [4, 1, 7],
}


def test_quantiles_are_guessed_and_may_come_as_a_long_table(client):
    wide = pl.DataFrame(QUANTILES)
    expected = brierly.wis(wide["y"], wide[:, :3].to_numpy(), [0.05, 0.5, 0.95])
    found = result_of(client, upload(client, wide.write_csv().encode()))
    assert found["results"][0]["wis"]["value"] == pytest.approx(expected)
    named = wide.rename({"q5": "0.05", "q50": "0.5", "q95": "0.95"})
    long = named.unpivot(index=["case", "y"], variable_name="level")
    chosen = {"kind": "quantiles", "long": "level", "quantiles_grid_values": "value", "id": "case"}
    found = result_of(client, upload(client, long.write_csv().encode()), **chosen)
    assert found["results"][0]["wis"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("key", "join"), [("case", {}), ("ref", {"on": "case", "on_theirs": "ref"})]
)
def test_outcomes_come_from_a_second_file(client, key, join):
    truth = {"truth": ("truth.csv", f"{key},outcome,site\nb,lost,X\na,won,Y".encode())}
    form = submit(client, upload(client, b"case,p\na,0.7\nb,0.4\nc,0.5"), files=truth)
    found = result_of(client, form, positive="won", by="site", **join)
    assert found["results"][0]["brier"]["value"] == pytest.approx((0.3**2 + 0.4**2) / 2)
    assert len(found["results"]) == 3 and found["rows"]["excluded"] == {"missing_outcome": 1}
    broken = submit(client, form, files={"truth": ("truth.csv", b"")})
    assert list(Page(broken).faults) == ["truth"]


def test_logits_and_independence_are_ticked(client):
    form = upload(client, b"p,y\n0,1\n0,0")
    found = result_of(client, form, logits="on", independent="on")
    assert found["results"][0]["brier"]["value"] == 0.25 and found["made"]["options"]["independent"]
