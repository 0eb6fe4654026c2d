import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import brierly
from brierly import InputError

LONG = {"forecaster": "who", "id": "q"}
TIMES = {"issued": "at", "time": "due"}
NOISE = {"a": 0.1, "b": 0.8, "c": 1.5, "d": 3.0}


def tournament(questions=300, seed=0):
    """The better the forecaster, the harder the questions that they take."""
    rng = np.random.default_rng(seed)
    logit = rng.normal(0, 2.5, questions)
    shared = {"q": np.arange(questions), "y": (rng.random(questions) < expit(logit)).astype(int)}
    hard = np.abs(logit) < 1.7
    parts = [
        pl.DataFrame(shared | {"who": who, "p": expit(logit + rng.normal(0, noise, questions))})
        .with_columns(g=pl.col("q") % 2, k=pl.col("q") // 5)
        .filter(rng.random(questions) < np.where(hard == (who in "ab"), 0.95, 0.25))
        for who, noise in NOISE.items()
    ]
    return pl.concat(parts)


def rank(source, **options):
    """Every result must account for its rows, and show in every form."""
    result = brierly.rank(source, **options)
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values())
    assert result.table("excluded").height == result.rows.read - result.rows.used
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(result) and result.table().height >= len(result.ranking)
    return result


def adjusted(result):
    return {place.forecaster: place.adjusted.value for place in result.ranking}


def unshrunk(result):
    return {place.forecaster: place.unshrunk for place in result.ranking}


def fixed_effects(who, question, loss):
    """Each forecaster's fitted loss, averaged over the questions that two or more answered."""
    table = pl.DataFrame({"who": who, "q": question, "loss": loss}).filter(pl.len().over("q") > 1)
    people, questions = table["who"].to_dummies(), table["q"].to_dummies()
    design = np.hstack([people.to_numpy(), questions.to_numpy()]).astype(float)
    effects = np.linalg.lstsq(design, table["loss"].to_numpy())[0]
    level = effects[people.width :].mean()
    return {name[4:]: effect + level for name, effect in zip(people.columns, effects, strict=False)}


def test_scores_are_two_way_fixed_effects():
    table = tournament()
    result = rank(table, **LONG)
    loss = (table["p"] - table["y"]) ** 2
    assert unshrunk(result) == pytest.approx(fixed_effects(table["who"], table["q"], loss))
    assert list(adjusted(result)) == list("abcd")
    assert min(result.ranking, key=lambda place: place.raw).forecaster != "a"
    first, last = result.ranking[0], result.ranking[-1]
    assert first.could_be_first and not last.could_be_first
    assert first.questions == table.filter(who="a").height
    assert first.raw == pytest.approx(loss.filter(table["who"] == "a").mean())


def test_a_score_is_never_below_the_losses_already_incurred(write):
    rows = "A,1,.6,0 / A,2,.6,0 / B,1,1,0 / B,2,1,0 / B,3,.1,0 / B,4,.1,0 / B,5,.1,0"
    result = rank(write(f"who,q,p,y / {rows} / C,3,.1,0 / C,4,.1,0 / C,5,.1,0"), **LONG)
    assert adjusted(result) == pytest.approx({"A": 2 * 0.36 / 5, "B": 0.406, "C": 0.406})


def test_a_wide_table_with_gaps_equals_the_long_one():
    table = tournament()
    wide = table.pivot("who", index=["q", "y", "k"], values="p")
    wide = pl.concat([wide, pl.DataFrame({"q": [999], "y": [1], "k": [0]})], how="diagonal_relaxed")
    ours, theirs = rank(wide, prob=list(NOISE), cluster="k"), rank(table, cluster="k", **LONG)
    assert adjusted(ours) == pytest.approx(adjusted(theirs))
    assert ours.ranking[0].adjusted.se == pytest.approx(theirs.ranking[0].adjusted.se, rel=0.02)
    assert (ours.rows.excluded, ours.dependence) == ({"missing_forecast": 1}, theirs.dependence)


def test_each_forecaster_of_a_wide_table_has_their_own_last_update(write):
    path = write("q,a,b,y / 1,0.5,0.5,1 / 1,0.6,0.8,1 / 1,0.9,,1 / 2,0.2,0.4,0")
    result = rank(path, prob=["a", "b"], id="q", updates="last")
    assert adjusted(result) == pytest.approx({"a": 0.025, "b": 0.1})
    assert result.rows.excluded == {"superseded": 1}


def test_groups_are_ranked_on_their_own_rows():
    table = tournament()
    result = rank(table, by="g", **LONG)
    assert adjusted(result.groups[1]) == pytest.approx(adjusted(rank(table.filter(g=1), **LONG)))
    assert result.table()["g"].to_list() == [None] * 4 + ["0"] * 4 + ["1"] * 4


@pytest.mark.parametrize("dependence", [{"cluster": "first"}, {"time": "first"}])
def test_copied_questions_do_not_narrow_the_intervals(dependence):
    table = tournament()
    copies = pl.concat(table.with_columns(first="q", q=pl.col("q") + 1000 * at) for at in range(9))
    ours, theirs = rank(copies, **LONG, **dependence), rank(table, **LONG)
    assert ours.ranking[0].adjusted.se == pytest.approx(theirs.ranking[0].adjusted.se, rel=0.3)


def test_a_few_due_dates_count_as_that_many_units():
    table = tournament().with_columns(due=pl.col("q") // 60)
    dated, clustered = rank(table, time="due", **LONG), rank(table, cluster="due", **LONG)
    assert dated.dependence.units == 5 and "few_clusters" in [one.code for one in dated.findings]
    assert dated.ranking[0].adjusted.se == pytest.approx(clustered.ranking[0].adjusted.se)


def test_due_dates_do_not_hide_who_is_clearly_worse():
    places = rank(tournament().with_columns(due="q"), **LONG, time="due").ranking
    assert {place.forecaster: place.could_be_first for place in places}["d"] is False
    assert all(place.adjusted.high - place.adjusted.low < 0.15 for place in places)


def test_those_who_cannot_be_ranked_are_listed_apart():
    table = tournament().select("who", "q", "p", "y")
    island = [(who, 1000 + q, 0.5, q % 2) for who in "xz" for q in range(12)]
    extra = pl.DataFrame(
        [*island, ("new", 0, 0.5, table.filter(q=0)["y"][0])], table.schema, orient="row"
    )
    result = rank(pl.concat([table, extra]), **LONG)
    reasons = {one.forecaster: one.reason for one in result.unranked}
    assert reasons == {"new": "too_few_questions", "x": "not_linked", "z": "not_linked"}
    assert result.rows.excluded == {"unranked": 24}
    assert "no link to the rest" in str(result)


def test_no_shared_questions_are_refused(write):
    with pytest.raises(InputError, match=r"no shared questions.*--id"):
        rank(write("who,q,p,y / a,1,0.1,0 / b,2,0.2,0"), **LONG)


def test_one_shared_question_gives_no_ranking(write):
    result = rank(write("who,q,p,y / a,1,0.1,0 / b,1,0.2,0"), **LONG)
    assert (result.ranking, len(result.unranked), result.rows.used) == ((), 2, 0)


def test_issue_times_give_the_time_average(write):
    rows = "a,1,0,10,0.6,1 / a,1,5,10,0.8,1 / b,1,0,10,0.5,1 / b,1,11,10,1,1 / a,2,0,4,0.3,0"
    result = rank(write(f"who,q,at,due,p,y / {rows} / b,2,0,4,0.4,0"), **LONG, **TIMES)
    assert adjusted(result) == pytest.approx({"a": 0.095, "b": 0.205})
    assert result.time_adjusted and result.rows.excluded == {"late_forecast": 1}


def test_someone_who_only_forecast_after_the_result_is_listed_apart(write):
    rows = "a,1,0,9,.6,1 / b,1,0,9,.5,1 / a,2,0,9,.3,0 / b,2,0,9,.4,0 / z,1,10,9,1,1 / z,2,10,9,0,0"
    result = rank(write(f"who,q,at,due,p,y / {rows}"), **LONG, **TIMES)
    assert [(one.forecaster, one.questions) for one in result.unranked] == [("z", 0)]


def test_without_due_dates_the_window_ends_at_the_last_forecast(write):
    rows = "a,1,0,0.6,1 / a,1,5,0.8,1 / a,1,10,1,1 / b,1,0,0.5,1 / a,2,0,0.3,0 / b,2,0,0.4,0"
    result = rank(write(f"who,q,at,p,y / {rows}"), issued="at", **LONG)
    assert adjusted(result) == pytest.approx({"a": 0.095, "b": 0.205})


def test_arriving_late_earns_nothing():
    """Everyone says the same at any time, and the outcome comes into view as time passes."""
    rng, rows = np.random.default_rng(0), []
    for q in range(60):
        y = int(rng.random() < 0.5)
        for who, joins in [("early", 0), ("also early", 0), ("late", 8)]:
            rows += [(who, q, at, 10, 0.5 + (y - 0.5) * at / 10, y) for at in range(joins, 10)]
    table = pl.DataFrame(rows, ["who", "q", "at", "due", "p", "y"], orient="row")
    places = {place.forecaster: place for place in rank(table, **LONG, **TIMES).ranking}
    early, late = places["early"], places["late"]
    assert late.raw < early.raw - 0.08
    assert late.adjusted.value == pytest.approx(early.adjusted.value, abs=0.005)


def test_weights_count_rows_and_categories():
    table = {"a": [0.9, 0.6, 0.3], "b": [0.5, 0.5, 0.5], "y": [1, 0, 0], "w": [1, 3, 4]}
    weighted = rank(table, prob=["a", "b"], weight="w")
    assert adjusted(weighted) == pytest.approx({"a": 1.45 / 8, "b": 0.25})
    counts = {"a": table["a"], "b": table["b"], "events": [1, 0, 0], "total": table["w"]}
    assert adjusted(rank(counts, prob=["a", "b"])) == pytest.approx(adjusted(weighted))
    frame = pl.DataFrame(table).with_columns(na=1 - pl.col("a"), nb=1 - pl.col("b"))
    options = {"prob": ["a:1=a,0=na", "b:1=b,0=nb"], "weight": "w", "ordered": True}
    both = rank(frame, **options)
    assert (both.scale, adjusted(both)) == ("0-2", pytest.approx({"a": 2.9 / 8, "b": 0.5}))
    assert adjusted(rank(frame, rule="rps", **options)) == pytest.approx(adjusted(weighted))


def test_censoring_and_numeric_forecasts():
    table = {"t": [1, 2, 2, 4, 5], "y": [1, 1, 0, 1, 0], "a": [0.8, 0.6, 0.4, 0.3, 0.2]}
    result = rank(table | {"b": [0.5] * 5}, prob=["a", "b"], follow_up="t", horizon=3)
    assert adjusted(result) == pytest.approx({"a": 0.079, "b": 0.25})
    members = {"a1": [0, 0], "a2": [1, 1], "a3": [5, 5], "b1": [9, 9], "b2": [9, 9], "b3": [9, 9]}
    result = rank(members | {"y": [2, 2]}, members=["a:a1,a2,a3", "b:b1,b2,b3"], outcome="y")
    assert (result.measure, adjusted(result)) == ("crps", pytest.approx({"a": 8 / 9, "b": 7}))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "needs several forecasters"),
        ({"forecaster": "who"}, "Add --id"),
        (LONG | {"where": "who = 'a'"}, 'only "a"'),
        (LONG | {"bootstrap": 100}, "--bootstrap cannot be used"),
        (LONG | {"baseline": 0.5}, "none of the forecasters"),
        (LONG | {"rule": "rps"}, "--ordered"),
        (LONG | {"rule": "log_loss"}, 'row 3.*"b".*infinite'),
        (LONG | {"cluster": "who"}, r"--cluster \(rows 2, 3\)"),
    ],
)
def test_refusals(write, options, said):
    with pytest.raises(InputError, match=said):
        brierly.rank(write("who,q,p,y / a,1,0.1,0 / b,1,1,0"), **options)


def test_recession(data):
    path, ids = data / "recession.csv", ["DATE.FC.due", "FC.Horizon"]
    roles = {"prob": "Prob.Forecast", "outcome": "gdp.first.recess", "cluster": ids[0]}
    result = rank(path, forecaster="ID", id=ids, **roles)
    assert len(result.ranking) + len(result.unranked) == 440
    table = pl.read_csv(path, infer_schema_length=None).with_columns(
        loss=(pl.col(roles["prob"]) - pl.col(roles["outcome"])) ** 2
    )
    # At the least-squares fit, each forecaster's residuals add up to 0: find it by alternation.
    who, question = table["ID"].to_numpy(), table.select(pl.struct(ids).rank("dense"))[:, 0] - 1
    loss, question, skill = table["loss"].to_numpy(), question.to_numpy(), np.zeros(who.max() + 1)
    for _ in range(1500):
        hard = np.bincount(question, loss - skill[who]) / np.bincount(question)
        skill = np.bincount(who, loss - hard[question]) / np.maximum(np.bincount(who), 1)
    wanted = {name: max(skill[int(name)] + hard.mean(), 0) for name in adjusted(result)}
    assert unshrunk(result) == pytest.approx(wanted, abs=1e-4)
    (average,) = (place for place in result.ranking if place.forecaster == "0")
    assert average.could_be_first and average.rank < len(result.ranking) / 10
    assert min(place.shared for place in result.ranking[:5]) > 50


def test_repeated_answers_with_no_rule_are_pointed_out():
    table = {"who": list("aaabbba"), "q": [1, 2, 3, 1, 2, 3, 1], "p": [0.6] * 7, "y": [1] * 7}
    found = brierly.rank(table, forecaster="who", id="q").findings
    assert [one.rows for one in found if one.code == "repeated_id"] == [(7,)]


def test_censoring_that_follows_risk_is_weighed_as_in_score():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.9, 2000)
    event, lost = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(0.6 / risk)
    table = {"a": risk, "b": risk**2, "t": np.minimum(event, lost), "y": event < lost}
    options = {"prob": ["a", "b"], "outcome": "y", "follow_up": "t", "horizon": 1}
    scored = brierly.score(table, simulations=0, **options).results
    assert scored[0].censoring.strata > 1
    raw = {place.forecaster: place.raw for place in brierly.rank(table, **options).ranking}
    assert raw == pytest.approx({entry.forecaster: entry.brier.value for entry in scored})
