import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import brierly
from brierly import InputError
from brierly.present import tables

AB = {"prob": ["a", "b"]}
LONG = {"forecaster": "who", "id": "q"}


def wide(n=400, seed=0, **noise):
    rng = np.random.default_rng(seed)
    logit = rng.normal(0, 1.5, n)
    probs = {
        name: expit(logit + rng.normal(0, each, n))
        for name, each in (noise or {"a": 0.2, "b": 1.5}).items()
    }
    keys = {"q": np.arange(n), "g": np.arange(n) % 3, "w": rng.uniform(0.2, 3, n)}
    return pl.DataFrame(probs | keys | {"y": (rng.random(n) < expit(logit)).astype(int)})


def long(table, names="ab"):
    others = [column for column in table.columns if column not in names]
    melted = table.unpivot(list(names), index=others, variable_name="who", value_name="p")
    return melted.drop_nulls("p").sample(fraction=1, shuffle=True, seed=0)


def gap(table, a="a", b="b"):
    return ((table[a] - table["y"]) ** 2 - (table[b] - table["y"]) ** 2).to_numpy()


def compare(source, **options):
    """Every result must account for its rows, and show in every form."""
    result = brierly.compare(source, simulations=0, **options)
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values())
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(result)
    return result


def ends(estimate):
    return pytest.approx([estimate.value, estimate.low, estimate.high, estimate.se])


def codes(result):
    return {finding.code for finding in result.findings}


def test_difference_is_paired_and_in_the_order_given():
    table = wide()
    (pair,), (swapped,) = compare(table, **AB).pairs, compare(table, prob=["b", "a"]).pairs
    assert pair.difference.value == pytest.approx(gap(table).mean())
    assert pair.difference.se == pytest.approx(stats.sem(gap(table)))
    assert (pair.verdict, swapped.verdict, swapped.a) == ("a_better", "b_better", "b")
    assert swapped.difference.low == pytest.approx(-pair.difference.high)
    assert swapped.p_value == pytest.approx(pair.p_value)


def test_only_shared_rows_count(write):
    result = compare(write("a,b,y / 0.1,0.2,0 / 0.9,0.8,1 / 0.4,,1"), **AB)
    assert [entry.brier.value for entry in result.results] == pytest.approx([0.01, 0.04])
    assert [(one.forecasts, one.of) for one in result.coverage] == [(3, 3), (2, 3)]


@pytest.mark.parametrize(
    ("text", "value", "verdict"),
    [
        ("a,b,y / 0.2,0.2,0 / 0.7,0.7,1 / 0.6,0.6,0", 0, "identical"),
        ("a,b,y / 0.5,0.3,0 / 0.5,0.7,1", 0.16, "undefined"),
        ("a,b,y / 0.5,0.3,0", 0.16, "undefined"),
    ],
)
@pytest.mark.parametrize("bootstrap", [0, 50])
def test_nothing_to_test(write, text, value, verdict, bootstrap):
    result = compare(write(text), bootstrap=bootstrap, **AB)
    (pair,) = result.pairs
    assert pair.difference.value == pytest.approx(value)
    assert (pair.p_value, pair.verdict, pair.split) == (None, verdict, None)
    assert "undefined" in pair.difference.reason
    assert "test_undefined" in codes(result)


def test_an_infinite_log_loss_leaves_the_rest(write):
    (pair,) = compare(write("a,b,y / 0,0.3,1 / 0.5,0.6,0 / 0.8,0.7,1"), **AB).pairs
    assert pair.log_loss.difference.reason.startswith("infinite")
    assert pair.p_value is not None


def test_an_unclear_gap_says_what_would_settle_it():
    result = compare(wide(100, a=0.2, b=0.7), **AB)
    assert str(result).startswith("No clear difference")
    assert f"about {result.pairs[0].more_events:,} more events" in " ".join(str(result).split())


@pytest.mark.parametrize("cause", ["calibration", "resolution"])
def test_the_cause_of_a_gap(cause):
    table = wide(4000, a=0.0)
    worse = pl.col("a") ** 3 if cause == "calibration" else pl.lit(0.5)
    assert compare(table.with_columns(b=worse), **AB).pairs[0].split.cause == cause


def test_clusters_and_weights_give_the_sandwich_error():
    table = wide().with_columns(c=pl.col("q") // 10)
    weight, gaps = table["w"].to_numpy(), gap(table)
    mean = np.average(gaps, weights=weight)
    parts = np.bincount(table["c"], weight * (gaps - mean)) / weight.sum()
    found = compare(table, cluster="c", weight="w", **AB).pairs[0].difference
    assert (found.value, found.se) == pytest.approx((mean, np.sqrt(parts @ parts * 40 / 39)))


@pytest.mark.parametrize("dependence", [{"cluster": "q"}, {"time": "q"}])
@pytest.mark.parametrize("bootstrap", [0, 300])
def test_copied_rows_do_not_narrow_the_interval(dependence, bootstrap):
    table = wide(300)
    found = compare(pl.concat([table] * 9), bootstrap=bootstrap, **dependence, **AB).pairs[0]
    assert found.difference.se == pytest.approx(stats.sem(gap(table)), rel=0.3)
    assert ("bootstrap" in found.auc.difference.method) == bool(bootstrap)


def test_count_rows_are_cases():
    counts = pl.DataFrame(
        {"a": [0.2, 0.6, 0.9], "b": [0.3, 0.3, 0.5], "events": [3, 12, 7], "total": [20, 19, 7]}
    )
    single = pl.DataFrame(
        [(a, b, int(case < e)) for a, b, e, n in counts.iter_rows() for case in range(n)],
        ["a", "b", "y"],
        orient="row",
    )
    (ours,), (theirs,) = compare(counts, **AB).pairs, compare(single, **AB).pairs
    for part in (lambda p: p.difference, lambda p: p.auc.difference, lambda p: p.split.resolution):
        one = part(ours)
        assert [one.value, one.low, one.high, one.se] == ends(part(theirs))
    assert ours.confidence_sequence.n == (20, 39, 46)
    assert ours.confidence_sequence.difference[-1] == pytest.approx(ours.difference.value)


def test_many_forecasters():
    table = wide(1500, a=0.2, b=0.2, c=1.5, d=2.0)
    result = compare(table, prob=list("abcd"), by="g")
    overall = [pair for pair in result.pairs if not pair.group]
    assert [pair.a + pair.b for pair in result.pairs[:6]] == ["ab", "ac", "ad", "bc", "bd", "cd"]
    for pair in overall:
        assert pair.difference.se == pytest.approx(stats.sem(gap(table, pair.a, pair.b)))
    least = min(overall, key=lambda pair: pair.p_value)
    assert least.adjusted_p_value == pytest.approx(6 * least.p_value, abs=0)
    hopeful = {c.forecaster for c in result.confidence_set if c.could_be_best and not c.group}
    assert hopeful == {"a", "b"}
    assert len(result.pairs) == 6 * 4
    assert max(map(len, str(result).splitlines())) <= 80
    assert all(result.table(name) is not None for name in tables.makers(result))


def test_groups_that_disagree_are_flagged():
    table = wide(3000)
    swap = pl.when(pl.col("g") == 0)
    table = table.with_columns(a=swap.then("b").otherwise("a"), b=swap.then("a").otherwise("b"))
    result = compare(table, by="g", **AB)
    assert [pair.verdict for pair in result.pairs[1:]] == ["b_better", "a_better", "a_better"]
    assert result.pairs[1].difference.value == pytest.approx(gap(table.filter(g=0)).mean())
    assert "groups_disagree" in codes(result)
    assert result.table()["g"].to_list() == [None, "0", "1", "2"]


@pytest.mark.parametrize("options", [{}, {"by": "g", "weight": "w"}, {"time": "q"}])
def test_a_long_table_equals_the_wide_one(options):
    table = wide().with_columns(b=pl.when(pl.col("q") % 7 > 0).then("b"))
    result, wanted = compare(long(table), **LONG, **options), compare(table, **AB, **options)
    assert result.rows.excluded == {"not_shared": 58}
    assert result.coverage == wanted.coverage
    for ours, theirs in zip(result.pairs, wanted.pairs, strict=True):
        one = ours.difference
        assert [one.value, one.low, one.high, one.se] == ends(theirs.difference)
        assert ours.auc.p_value == pytest.approx(theirs.auc.p_value)


def test_only_chooses_and_orders():
    table = wide(50, a=0.2, b=1, c=1)
    result = compare(long(table, "abc"), only=["c", "A"], **LONG)
    assert result.forecasters == ("c", "a")
    assert [entry.forecaster for entry in result.results] == ["c", "a"]
    assert result.pairs[0].difference.value == pytest.approx(gap(table, "c", "a").mean())
    assert result.rows.excluded == {"not_chosen": 50}


UPDATED = (
    "who,q,at,due,p,y / a,1,0,10,0.6,1 / a,1,5,10,0.8,1 / b,1,2,10,0.9,1 / b,1,11,10,1,1 / "
    "a,2,0,4,0.3,0 / b,2,0,4,0.4,0 / b,2,3,4,0.2,0"
)


@pytest.mark.parametrize(
    ("rule", "a", "b"),
    [
        ({"updates": "first"}, [0.16, 0.09], [0.01, 0.16]),
        ({"updates": "last"}, [0.04, 0.09], [0.01, 0.04]),
        ({"lead": 2}, [0.04, 0.09], [0.01, 0.16]),
        ({"updates": "average"}, [0.1, 0.09], [0.2 * 0.25 + 0.8 * 0.01, 0.13]),
    ],
)
def test_updates_are_paired_per_question(write, rule, a, b):
    result = compare(write(UPDATED), issued="at", time="due", **LONG, **rule)
    (pair,), gaps = result.pairs, np.subtract(a, b)
    assert (pair.n, result.rows.excluded["late_forecast"]) == (2, 1)
    assert pair.difference.value == pytest.approx(gaps.mean())
    assert pair.difference.se == pytest.approx(stats.sem(gaps))
    assert [e.brier.value for e in result.results] == pytest.approx([np.mean(a), np.mean(b)])


def test_all_updates_pair_on_the_issue_time():
    table = pl.concat(wide(60, seed).with_columns(at=seed, y=pl.col("q") % 2) for seed in range(3))
    ours = compare(long(table), issued="at", updates="all", **LONG).pairs[0].difference
    theirs = compare(table, id="q", **AB).pairs[0].difference
    assert [ours.value, ours.low, ours.high, ours.se] == ends(theirs)


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("a,b,y / 0.1,,0 / ,0.2,1", AB, "no shared rows"),
        ("p,y / 0.1,0", {}, "needs two forecasters"),
        ("a,b,y / 0.1,0.2,0", AB | {"only": "a"}, "--only chooses from a long table"),
        ("who,p,y / a,0.1,0 / b,0.2,0", {"forecaster": "who"}, "Add --id"),
        ("who,q,p,y / a,1,0.1,0 / a,2,0.2,0", LONG, 'only "a"'),
        ("who,q,p,y / a,1,0.1,0 / b,2,0.2,0", LONG, "no shared events.*--id"),
        ("who,q,p,y / a,1,.1,0 / b,1,.2,0 / c,2,.2,0", LONG, "rank.*--only a --only b"),
        ("who,q,p,y / a,1,.1,0 / b,1,.2,0", LONG | {"only": ["a", "z"]}, 'by "z"'),
        ("who,q,p,y / a,1,.1,0 / b,1,.2,0 / a,1,.3,0", LONG, r"rows 2, 4\).*--updates"),
        ("who,q,p,y / a,1,0.1,0 / b,1,0.2,1", LONG, r"conflicting outcomes \(rows 2, 3\).*--id"),
        ("who,q,p,y,w / a,1,.1,0,1 / b,1,.2,0,2", LONG | {"weight": "w"}, r"--weight \(rows 2, 3"),
        ("who,q,p,y / a,1,.1,0 / b,1,.2,0", LONG | {"by": "who"}, "more than one value of --by"),
    ],
)
def test_refusals(write, text, options, said):
    with pytest.raises(InputError, match=said):
        brierly.compare(write(text), **options)


def test_the_sequence_follows_time_and_takes_a_cluster_as_one_step():
    table = wide(90)
    shuffled = pl.concat([table] * 2).sample(fraction=1, shuffle=True, seed=1)
    running = compare(shuffled, id="q", time="q", **AB).pairs[0].confidence_sequence
    assert (running.step, running.time[-1]) == ("cluster", "89")
    assert running.difference == pytest.approx(np.cumsum(gap(table)) / np.arange(1, 91))
    assert running.low == pytest.approx(compare(table, **AB).pairs[0].confidence_sequence.low)
    weighted = compare(table, weight="w", **AB)
    assert weighted.pairs[0].confidence_sequence is None and "no_sequence" in codes(weighted)


def test_censoring_at_two_horizons():
    rng, table = np.random.default_rng(0), wide(500)
    ends_at = rng.exponential(-1 / np.log1p(-table["a"].to_numpy()))
    leaves = rng.exponential(2, 500)
    table = table.with_columns(t=np.minimum(ends_at, leaves), y=ends_at <= leaves)
    table = table.with_columns(a2=1 - (1 - pl.col("a")) ** 2, b2=1 - (1 - pl.col("b")) ** 2)
    options = {"prob": ["A:1=a,2=a2", "B:1=b,2=b2"], "follow_up": "t", "horizon": [1, 2]}
    result = compare(table, **options)
    resampled = compare(table, bootstrap=500, **options)
    for at, pair in enumerate(result.pairs):
        a, b = result.results[2 * at : 2 * at + 2]
        assert (pair.horizon, pair.verdict) == (at + 1, "a_better")
        assert pair.difference.value == pytest.approx(a.brier.value - b.brier.value)
        assert pair.auc.difference.value == pytest.approx(a.auc.value - b.auc.value)
        assert resampled.pairs[at].difference.se == pytest.approx(pair.difference.se, rel=0.1)
    melted = long(table.select("a", "b", "q", "t", "y"))
    one = compare(melted, follow_up="t", horizon=1, **LONG).pairs[0].difference
    assert [one.value, one.low, one.high, one.se] == ends(result.pairs[0].difference)


def test_numeric_forecasts():
    rng = np.random.default_rng(0)
    table = {"m": rng.normal(size=200), "s": np.ones(200), "zero": np.zeros(200)}
    table["y"] = table["m"] + rng.normal(size=200)
    result = compare(table, mean=["m", "zero"], sd=["s", "s"], outcome="y")
    a, b = (
        z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi)
        for z in (table["y"] - table["m"], table["y"])
    )
    (pair,) = result.pairs
    assert (pair.difference.value, pair.difference.se) == pytest.approx(
        ((a - b).mean(), stats.sem(a - b))
    )
    assert (result.measure, pair.auc, result.thresholds) == ("crps", None, ())


def test_a_journal_needs_no_options(tmp_path):
    journal = brierly.Journal(tmp_path / "journal.db")
    for at, (a, b, outcome) in enumerate([(0.9, 0.6, "yes"), (0.2, 0.3, "no"), (0.7, 0.4, "yes")]):
        journal.add(f"Q{at}?", a, id=f"q{at}", forecaster="a", due="2999-01-01")
        journal.add(f"Q{at}?", b, id=f"q{at}", forecaster="b", due="2999-01-01")
        journal.resolve(f"q{at}", outcome)
    difference = compare(journal).pairs[0].difference.value
    assert difference == pytest.approx((0.14 - 0.61) / 3, abs=1e-6)
    assert [place.forecaster for place in brierly.rank(journal).ranking] == ["a", "b"]


def test_flares_from_the_command_line(data):
    words = ["compare", data / "flares.csv", "--prob", "NOAA", "--prob", "SIDC", "--json"]
    printed = subprocess.run([sys.executable, "-m", "brierly", *words], capture_output=True)
    difference = json.loads(printed.stdout)["pairs"][0]["difference"]
    assert (difference["value"], difference["se"]) == pytest.approx((-0.027719, 0.00585), abs=5e-7)


def test_flares_with_gaps(data):
    result = compare(data / "flares_with_gaps.csv", prob=["NOAA", "AMOS"], outcome="rlz.C1")
    assert (result.rows.used, result.rows.read) == (660, 731)
    assert result.pairs[0].difference.value == pytest.approx(-0.019924, abs=5e-7)


def test_governors(data):
    path = data / "governors.csv"
    roles = {"prob": "probwin", "outcome": "probwin_outcome", "cluster": ["year", "state"]}
    brier = brierly.score(path, simulations=0, **roles).results[0].brier
    assert (brier.value, brier.se) == pytest.approx((0.039541, 0.010067), abs=5e-7)


def test_governors_model_versions(data):
    path, ids = data / "governors.csv", ["year", "state", "party", "candidate", "forecast_date"]
    roles = {"prob": "probwin", "outcome": "probwin_outcome", "cluster": ids[:2], "id": ids}
    result = compare(path, forecaster="forecast_type", only=["lite", "deluxe"], **roles)
    table = pl.read_csv(path, infer_schema_length=None).with_columns(
        loss=(pl.col("probwin") - pl.col("probwin_outcome")) ** 2
    )
    lite, deluxe = (table.filter(forecast_type=name) for name in result.forecasters)
    gaps = lite.join(deluxe, ids).select(*ids[:2], gap=pl.col("loss") - pl.col("loss_right"))
    mean = gaps["gap"].mean()
    parts = gaps.group_by(ids[:2]).agg((pl.col("gap") - mean).sum())["gap"].to_numpy() / len(gaps)
    found, races = result.pairs[0].difference, len(parts)
    assert found.value == pytest.approx(mean)
    assert found.se == pytest.approx(np.sqrt(parts @ parts * races / (races - 1)))


@pytest.mark.parametrize("time", [None, "date", "time"])
def test_baseball(data, time):
    result = compare(
        data / "baseball.csv", prob=["fivethirtyeight", "vegas"], outcome="y", time=time
    )
    (pair,) = result.pairs
    found = (pair.score_a, pair.score_b, pair.difference.value)
    assert found == pytest.approx((0.242495, 0.240862, 0.001633), abs=5e-7)
    assert pair.confidence_sequence.low[-1] > 0


def test_world_cup_in_play(data):
    roles = {
        "prob": "1=prob1,X=probtie,2=prob2",
        "outcome": "1=prob1_outcome,X=probtie_outcome,2=prob2_outcome",
        "id": ["season", "team1", "team2"],
    }
    (entry,) = brierly.score(data / "world_cup_in_play.csv", simulations=0, **roles).results
    assert (entry.n, entry.dependence.units) == (13_232, 128)
    assert entry.brier.value == pytest.approx(0.415608, abs=5e-7)


def test_bookmakers(data):
    path, books = data / "odds_england_2025.csv", ("B365", "BFD", "BW")
    odds = [f"{book}:H={book}H,D={book}D,A={book}A" for book in books]
    result = compare(path, odds=odds, outcome="FTR", ordered=True)
    assert (result.rows.used, result.pairs[0].score_a) == (271, pytest.approx(0.608247, abs=5e-7))
    table, losses = pl.read_csv(path, infer_schema_length=None), []
    for book in books[1:]:
        implied = 1 / table.select(book + side for side in "HDA").to_numpy()
        error = implied / implied.sum(1, keepdims=True) - (
            table["FTR"].to_numpy()[:, None] == [*"HDA"]
        )
        losses.append([(error**2).sum(1), (error.cumsum(1) ** 2).sum(1)])
    pair = result.pairs[2]
    for found, gaps in zip((pair, pair.rps), np.subtract(*losses), strict=True):
        wanted = (gaps.mean(), stats.sem(gaps))
        assert (found.difference.value, found.difference.se) == pytest.approx(wanted)
