"""Long tables give what the same forecasts give side by side."""

import numpy as np
import polars as pl
import pytest

import brierly
from tests.alike import assert_alike
from tests.commands import run

OPTIONS = "q,option,p,y / 1,a,0.7,a / 1,b,0.3,a / 2,a,0.2,c / 2,b,0.3,c / 2,c,0.5,c"
BRIER = (0.18 + 0.38) / 2
LONG = {"long": "option", "id": "q", "simulations": 0}


def first(source, **options):
    return brierly.score(source, **options).results[0]


def wide(rows=1500):
    rng = np.random.default_rng(0)
    prob = rng.dirichlet(np.ones(3), rows)
    columns = {"q": np.arange(rows), "y": rng.choice(list("abc"), rows), "g": np.arange(rows) % 2}
    return pl.DataFrame(columns | dict(zip("abc", prob.T, strict=True)))


@pytest.mark.parametrize("batch_rows", [None, 400])
@pytest.mark.parametrize("order", ["q", "option"])
def test_categories_in_any_order_and_over_files(tmp_path, batch_rows, order):
    table = wide().unpivot(index=["q", "y", "g"], variable_name="option", value_name="p")
    table = table.sort(order, maintain_order=True)
    for at, shard in enumerate(table.iter_slices(2300)):
        shard.write_csv(tmp_path / f"{at}.csv")
    options = {"id": "q", "by": "g", "simulations": 0, "batch_rows": batch_rows}
    found = brierly.score(tmp_path / "*.csv", long="option", **options)
    expected = brierly.score(wide(), prob="p:a,b,c", **options)
    assert_alike(found.to_dict()["results"], expected.to_dict()["results"], 1e-9)
    assert found.rows.read == 1500


def test_different_options_have_even_odds_as_their_baseline(write):
    entry = first(write(OPTIONS), **LONG)
    assert entry.brier.value == pytest.approx(BRIER)
    assert entry.baseline.brier == pytest.approx((1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "q,option,p,y / 1,a,.7,1 / 1,b,.3,0 / 2,a,.2,0 / 2,b,.3,0 / 2,c,.5,1 / 3,a,1, / 3,b,0,",
            {},
        ),
        (
            "q,option,p,place / 1,a,.7,1 / 1,b,.3,2 / 2,a,.2,3 / 2,b,.3,2 / 2,c,.5,1",
            {"outcome": "place = 1"},
        ),
        ("q,option,p,y / 1,a,70,a / 1,B,30,A / 2,a,20,c / 2,b,30,c / 2,c,50,c", {"percent": True}),
        ("q,option,p,y / 1,a,70%,a / 1,b,30%,a / 2,a,20%,c / 2,b,30%,c / 2,c,50%,c", {}),
        (OPTIONS + " / 3,a,,a / 3,b,0.5,a / ,a,1,a / ,a,1,a", {}),
        (OPTIONS + " / 1,total,1,a / 4,z,7,z", {"where": "option <> 'total' and q < 4"}),
    ],
)
def test_as_people_write_them(write, text, options):
    entry = first(write(text), **LONG, **options)
    assert (entry.n, entry.brier.value) == (2, pytest.approx(BRIER))


def test_logits_of_different_options(write):
    table = pl.read_csv(write(OPTIONS)).with_columns(pl.col("p").log() + pl.col("q"))
    assert first(table, logits=True, **LONG).brier.value == pytest.approx(BRIER)


def test_options_that_are_names_are_not_a_column_each():
    race, horse = np.divmod(np.arange(18_000), 3)
    table = {"q": race, "option": np.char.add("horse ", np.arange(18_000).astype(str))}
    table |= {"p": np.array([0.5, 0.3, 0.2])[horse], "y": table["option"][3 * race + 1]}
    assert first(table, **LONG).brier.value == pytest.approx(0.25 + 0.49 + 0.04)


def test_the_truth_may_be_long_too(write):
    truth = write("q,option,won / 1,a,1 / 1,b,0 / 2,c,1 / 2,b,0 / 2,a,0", "t.csv")
    forecasts = pl.read_csv(write(OPTIONS)).drop("y")
    entry = first(forecasts, truth=truth, on=["q", "option"], **LONG)
    assert entry.brier.value == pytest.approx(BRIER)


@pytest.mark.parametrize("batch_rows", [None, 10])
@pytest.mark.parametrize("fair", [False, True])
def test_ensembles_of_different_sizes(batch_rows, fair):
    rng = np.random.default_rng(1)
    members, observed = [rng.normal(size=size) for size in rng.integers(2, 9, 40)], rng.random(40)
    rows = [(q, f"m{q}-{m}", x, observed[q]) for q in range(40) for m, x in enumerate(members[q])]
    table = pl.DataFrame(rows, ["q", "option", "x", "y"], orient="row")
    crps = [
        np.abs(x - y).mean() - np.abs(x - x[:, None]).sum() / (2 * len(x) * (len(x) - fair))
        for x, y in zip(members, observed, strict=True)
    ]
    result = brierly.score(
        table, members="x", fair=fair, threshold=0, batch_rows=batch_rows, **LONG
    )
    assert result.results[0].crps.value == pytest.approx(np.mean(crps))
    errors = [((x > 0).mean() - (y > 0)) ** 2 for x, y in zip(members, observed, strict=True)]
    assert result.results[0].brier.value == pytest.approx(np.mean(errors))


def test_quantiles(write):
    text = (
        "q,option,x,y / 1,0.75,6,7 / 1,.25,2,7 / 1,50%,4,7 / 2,0.25,1,2 / 2,0.50,2,2 / 2,0.75,3,2"
    )
    expected = brierly.wis([7, 2], [[2, 4, 6], [1, 2, 3]], [0.25, 0.5, 0.75])
    assert first(write(text), quantiles="x", **LONG).wis.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (OPTIONS + " / 1,A,0.1,a", ["row 7", "twice", "row 2", "--forecaster"]),
        (OPTIONS.replace("0.7,a", "0.7,c").replace("0.3,a", "0.3,c"), ["row 2", "not on offer"]),
        (OPTIONS.replace("0.3,a", "0.3,b"), ['row 3, column "y"', "differs"]),
        (OPTIONS.replace("0.5,c", "1.5,c"), ['row 6, column "p"', "not a probability"]),
        (OPTIONS.replace("0.5,c", "0.1,c"), ["row 4", "add up to 0.6"]),
        (OPTIONS.replace("2,b", "2,"), ["row 5", "names no option"]),
        ("q,option,p,y / 1,a,.7,1 / 1,b,.3,0 / 2,a,.5,1 / 2,b,.5,1", ["row 4", "exactly one"]),
        ("q,option,p,y / 1,a,.7,1 / 2,b,.3,0", ["not long"]),
    ],
)
def test_refusals(write, text, words):
    ran = run("score", write(text), "--long", "option", "--id", "q")
    assert ran.status == 2
    assert [word for word in words if word not in " ".join(ran.err.split())] == []


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (OPTIONS, []),
        (OPTIONS, ["--positive", "a"]),
        (OPTIONS, ["--id", "q"]),
        ("q,option,p,y / 1,a,.7,1 / 1,b,.3,0 / 2,a,.4,0 / 2,b,.6,1", ["--id", "q"]),
        ("q,option,p,y / 1,yes,.7,no / 1,no,.3,no / 2,yes,.4,yes / 2,no,.6,yes", ["--id", "q"]),
        ("q,option,p,y / 1,yes,.7,no / 1,no,.3,no / 2,yes,.4,yes / 2,no,.6,yes", []),
        ("q,member,x,y / 1,1,3,4 / 1,2,5,4", ["--members", "x"]),
        ("q,level,x,y / 1,0.1,3,4 / 1,0.9,5,4", ["--quantiles", "x"]),
    ],
)
def test_a_table_that_looks_long(write, text, options):
    ran = run("score", write(text), *options)
    assert ran.status == 2 and f"--long {text.split(',')[1]}" in " ".join(ran.err.split())


def test_the_good_judgment_project(data):
    entry = first(
        data / "gjp_forecasts.csv",
        truth=data / "gjp_questions.csv",
        on="ifp_id",
        id="forecast_id",
        cluster="ifp_id",
        prob="value",
        long="answer_option",
        outcome="outcome",
        simulations=0,
    )
    assert (entry.n, round(entry.brier.value, 6)) == (4409, 0.495567)


def test_a_forecaster_as_the_baseline_counts_as_it_stood(write):
    text = "q,who,at,p,y / 1,me,1,.9,1 / 1,old,2,.5,1 / 1,me,3,.9,1 / 1,old,4,.8,1 / 2,me,1,.1,0"
    result = brierly.score(write(text), forecaster="who", id="q", issued="at", baseline="old")
    assert result.results[0].skill.value == pytest.approx(1 - 0.01 / 0.25)
    assert result.rows.excluded == {"missing_baseline": 2}


def test_the_rank_histogram_of_different_sizes_is_level_when_calibrated():
    rows = [
        (10 * size + rank, member, member + 0.5, rank)
        for size in (2, 3, 5)
        for rank in range(size + 1)
        for member in range(size)
    ]
    table = pl.DataFrame(rows, ["q", "option", "x", "y"], orient="row")
    assert first(table, members="x", **LONG).rank_histogram == pytest.approx([1 / 6] * 6)


@pytest.mark.parametrize("given", [{"outcome": "a=y,b=p"}, {"events": "y", "total": "p"}])
def test_outcomes_in_a_wide_form_are_refused_as_such(write, given):
    with pytest.raises(brierly.InputError, match="--long cannot be used with"):
        first(write(OPTIONS), **LONG, **given)


def test_only_the_winner_marked(write):
    with pytest.raises(brierly.InputError, match="1 or 0 for the row's own"):
        first(write("q,option,p,y / 1,a,0.7,1 / 1,b,0.3, / 2,a,0.2, / 2,b,0.8,1"), **LONG)


def test_the_option_among_the_keys_is_no_id(write):
    rows = pl.read_csv(write(OPTIONS))
    truth = rows.select("q", "option", y=pl.col("y") == pl.col("option"))
    found = first(rows.drop("y"), truth=truth, on=["q", "option"], long="option", simulations=0)
    assert found.brier.value == pytest.approx(BRIER)


@pytest.mark.parametrize("who", [{}, {"forecaster": "who"}])
def test_a_stray_level_costs_no_forecast(who):
    rows = {"q": [1, 1, 2, 3], "level": [0.5, 0.9, 0.5, 0.5], "v": [1, 9, 2, 3], "y": [0] * 4}
    options = {"long": "level", "id": "q", "quantiles": "v", "simulations": 0, **who}
    result = brierly.score(rows | {"who": ["a"] * 4}, **options)
    assert (result.rows.used, result.results[0].wis.value) == (3, 2)
    assert any("Left out: 0.9" in one.message for one in result.findings)


@pytest.mark.parametrize("batch_rows", [None, 400])
def test_many_ids_that_differ_in_case_are_apart_however_far_apart_they_stand(tmp_path, batch_rows):
    twin = pl.when(pl.col("q") < 750).then(pl.lit("a")).otherwise(pl.lit("A"))
    table = wide().unpivot(index=["q", "y", "g"], variable_name="option", value_name="p").sort("q")
    path = tmp_path / "long.csv"
    table.with_columns(q=pl.format("{}{}", pl.col("q") % 750, twin)).write_csv(path)
    result = brierly.score(path, batch_rows=batch_rows, **LONG)
    assert result.results[0].brier.value == pytest.approx(first(table, **LONG).brier.value)
    assert result.rows.used == 1500 and result.results[0].dependence is None
    said = " ".join(str(result).split())
    assert "count as different" in said and "count as one" not in said


def test_an_id_in_two_spellings_is_one_forecast(write):
    text = OPTIONS.replace(" / 1,a", " / xA,a").replace(" / 1,b", " / xa,b")
    assert first(write(text), **LONG).brier.value == pytest.approx(BRIER)


def test_a_row_given_again_in_another_case_is_refused_with_both_spellings(write):
    path = write("q,m,v,y / q1,1,1,1 / q1,2,2,1 / q2,1,1,2 / q2,2,3,2 / Q1,1,40,1")
    with pytest.raises(brierly.InputError, match=r'"Q1" has the member "1" twice.* written "q1"'):
        first(path, long="m", id="q", members="v")


def test_a_table_given_again_in_capitals_is_not_counted_twice():
    table = wide(30).unpivot(index=["q", "y", "g"], variable_name="option", value_name="p")
    twice = pl.concat(table.with_columns(q=pl.format(form, "q")) for form in ("q{}", "Q{}"))
    with pytest.raises(brierly.InputError, match="twice"):
        first(twice, **LONG)
