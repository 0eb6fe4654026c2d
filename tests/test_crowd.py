"""The crowd, against a plain loop over each moment's standing forecasts."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import brierly
from brierly import InputError

POOLS = {"mean": np.mean, "median": np.median}
LONG = {"prob": "p", "outcome": "y", "forecaster": "who", "id": "q", "simulations": 0}


def contest(seed, n=60):
    rng = np.random.default_rng(seed)
    question = rng.integers(0, 5, n)
    table = {"q": question, "who": rng.choice(list("abcd"), n), "made": rng.integers(0, 9, n)}
    table |= {"p": rng.random(n), "y": question % 2, "due": np.full(n, 10)}
    return pl.DataFrame(table)


def standing(table, question, moment):
    rows = table.filter(pl.col("q") == question, pl.col("made") <= moment)
    return dict(rows.sort("made", maintain_order=True).select("who", "p").iter_rows())


def by_name(result):
    return {entry.forecaster: entry for entry in result.overall}


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(list(POOLS)))
def test_the_crowd_follows_the_standing_forecasts(seed, how):
    table, pool = contest(seed), POOLS[how]
    options = LONG | {"crowd": how, "issued": "made", "time": "due"}
    last, average = [], []
    for question in range(5):
        days = range(table.filter(q=question)["made"].min(), 10)
        losses = [
            (pool([*standing(table, question, day).values()]) - question % 2) ** 2 for day in days
        ]
        last, average = [*last, losses[-1]], [*average, np.mean(losses)]
    for rule, wanted in (("last", last), ("average", average)):
        result = brierly.score(table, updates=rule, **options)
        assert by_name(result)["crowd"].brier.value == approx(np.mean(wanted))
        alone = brierly.score(table, updates=rule, **options | {"crowd": None})
        assert result.rows == alone.rows
        assert by_name(result)["a"].brier.value == by_name(alone)["a"].brier.value

    rivals = []
    for question, moment, _ in table.filter(who="a").select("q", "made", "p").iter_rows():
        then = standing(table, question, moment)
        others = [p for who, p in then.items() if who != "a"] or [then["a"]]
        rivals.append((pool(others) - question % 2) ** 2)
    found = by_name(brierly.score(table, baseline="crowd", **options))["a"]
    assert (found.baseline.kind, found.baseline.brier) == ("crowd", approx(np.mean(rivals)))


@pytest.mark.parametrize("how", POOLS)
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_nobody_is_measured_against_their_own_forecast(layout, how):
    rng = np.random.default_rng(0)
    said, happened, pool = rng.random((4, 50)), rng.integers(0, 2, 50), POOLS[how]
    table = pl.DataFrame(dict(zip("abcd", said, strict=True)) | {"y": happened, "q": range(50)})
    options = {"prob": list("abcd"), "outcome": "y", "crowd": how}
    if layout == "long":
        table = table.unpivot(index=["q", "y"], variable_name="who", value_name="p")
        options = {"prob": "p", "outcome": "y", "forecaster": "who", "id": "q", "crowd": how}
    whole, others = (brierly.brier(happened, pool(some, axis=0)) for some in (said, said[1:]))
    scored = brierly.score(table, baseline="crowd", **options)
    assert by_name(scored)["crowd"].brier.value == approx(whole)
    assert by_name(scored)["a"].baseline.brier == approx(others)
    assert "the crowd of the others" in " ".join(str(scored).split())

    compared = brierly.compare(table, **options)
    pair = next(one for one in compared.pairs if (one.a, one.b) == ("a", "crowd"))
    plain = {"a": said[0], "b": pool(said[1:], axis=0), "y": happened}
    (wanted,) = brierly.compare(plain, prob=["a", "b"]).pairs
    assert (pair.score_b, pair.p_value) == approx((others, wanted.p_value))
    assert compared.rows.used == table.height
    ranked = brierly.rank(table, **options)
    assert {one.forecaster: one.raw for one in ranked.ranking}["crowd"] == approx(whole)
    assert ranked.rows.used == table.height


def test_one_forecaster_can_be_compared_with_the_rest():
    table = contest(3)
    options = LONG | {"issued": "made", "time": "due", "updates": "average", "crowd": "mean"}
    result = brierly.compare(table, only=["a", "crowd"], **options)
    assert result.rows.used + sum(result.rows.excluded.values()) == table.height
    assert result.rows.excluded["not_chosen"] <= table.filter(pl.col("who") != "a").height


def test_medians_of_categories_add_up_and_quantiles_pool_by_level():
    said = {"a": [0.8, 0.1, 0.1], "b": [0.1, 0.8, 0.1], "c": [0.2, 0.2, 0.6]}
    table = {f"{who}{at}": [p] for who, own in said.items() for at, p in enumerate(own)} | {
        "y": [0]
    }
    named = [f"{who}:{who}*" for who in said]
    crowd = by_name(brierly.score(table, prob=named, crowd="median"))["crowd"]
    assert crowd.brier.value == approx(0.6**2 + 0.4**2 + 0.2**2)
    table = {"a0.1": [0], "a0.9": [4], "b0.1": [2], "b0.9": [8], "y": [7]}
    found = by_name(
        brierly.score(table, quantiles=["a:a*", "b:b*"], crowd="mean", baseline="crowd")
    )
    assert found["crowd"].wis.value == approx(brierly.wis([7], [[1, 6]], [0.1, 0.9]))
    assert found["a"].baseline.wis == approx(found["b"].wis.value)


@pytest.mark.parametrize(
    ("verb", "options", "said"),
    [
        (brierly.score, {"prob": "p", "outcome": "y"}, "at least two forecasters"),
        (
            brierly.rank,
            LONG | {"where": "who = 'a'", "simulations": None},
            "at least two forecasters",
        ),
        (brierly.score, {"prob": ["p", "crowd:y2"], "outcome": "y"}, "already called"),
        (brierly.score, LONG | {"by": "who"}, "--by differs"),
        (brierly.audit, LONG, "cannot be used with audit"),
    ],
)
def test_refusals(verb, options, said):
    with pytest.raises(InputError, match=said):
        verb(contest(0).with_columns(y2=0.5), crowd="mean", **options)


def test_the_good_judgment_crowd(data):
    """The file's last forecast is cut short, and its absent option counts as 0."""
    result = brierly.score(
        data / "gjp_forecasts.csv",
        truth=data / "gjp_questions.csv",
        on="ifp_id",
        id="ifp_id",
        prob="value",
        long="answer_option",
        outcome="outcome",
        forecaster="user_id",
        issued="timestamp",
        updates="last",
        crowd="mean",
    )
    assert by_name(result)["crowd"].brier.value == approx(0.3742176, abs=1e-7)
    assert result.rows.excluded["missing_forecaster"] == 18


def said(result):
    return " ".join(str(result).split())


def test_the_crowd_can_be_found_among_many_forecasters():
    rng = np.random.default_rng(0)
    who, question = np.divmod(np.arange(60 * 6), 6)
    table = {"who": who, "q": question, "p": rng.random(len(who)), "y": question % 2}
    assert "\ncrowd " in str(brierly.score(table, crowd="mean", **LONG))
    options = {key: LONG[key] for key in ("prob", "outcome", "forecaster", "id")}
    ranked = brierly.rank(table, crowd="mean", **options)
    (place,) = (one.rank for one in ranked.ranking if one.forecaster == "crowd")
    assert f"The crowd is ranked {place}." in said(ranked)
    with pytest.raises(InputError, match="own forecast"):
        brierly.rank(table, crowd="mean", baseline="crowd", **options)


def test_pages_say_which_crowd_each_one_meets():
    rng = np.random.default_rng(0)
    table = {"a": rng.random(50), "b": rng.random(50), "y": rng.integers(0, 2, 50)}
    options = {"prob": ["a", "b"], "outcome": "y", "crowd": "mean", "simulations": 0}
    assert "Behind need not be the gap" in said(brierly.compare(table, **options))
    scored = brierly.score(table, baseline="crowd", **options)
    assert '"crowd" is the baseline.' in said(scored)
    notes = scored.table("measures").filter(measure="Skill score")["note"]
    assert notes[0] == "the gain over the crowd of the others"


def test_a_baseline_forecast_with_no_time_does_not_stand():
    table = {
        "q": [1, 1, 1, 2, 2, 2],
        "who": list("aabaab"),
        "at": [1, None, 2, 1, 2, 3],
        "p": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "y": [0, 0, 0, 1, 1, 1],
    }
    results = brierly.score(table, **LONG, issued="at", baseline="a").results
    (own,) = (one for one in results if one.forecaster == "b")
    assert own.baseline.brier == approx((0.1**2 + 0.5**2) / 2)
