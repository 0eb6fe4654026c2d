"""What `recalibrate` fits and how it judges, against independent answers."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax

import brierly
from benchmarks.recalibration import forecasts
from brierly import InputError
from brierly.stats.calibration import corrections
from brierly.stats.sample import Sample, Scoring

EXAMPLES = Path(__file__).parents[1] / "examples"
BINARY = ("logistic", "intercept", "beta", "isotonic")


def bold(n=1200, seed=0, boldness=2.0):
    rows = forecasts(np.random.default_rng(seed), n, boldness=boldness)
    days = [date(2020, 1, 1) + timedelta(day) for day in range(n)]
    return pl.DataFrame(rows).with_columns(pl.col("y").cast(pl.Int8), day=pl.Series(days))


def run(source, **options):
    return brierly.recalibrate(source, simulations=0, **options)


def corrected_rows(result):
    return result.table("rows")["prob_corrected"].to_numpy()


@pytest.mark.parametrize("method", ["logistic", "intercept", "beta"])
def test_fits_are_those_of_a_weighted_glm(method):
    rows = bold().with_columns(w=pl.col("item") % 3 + 0.5)
    p, y, w = (rows[name].to_numpy() for name in "pyw")
    features = {"logistic": [logit(p)], "intercept": [], "beta": [np.log(p), -np.log(1 - p)]}
    design = np.column_stack([np.ones(len(p)), *features[method]])
    offset = logit(p) if method == "intercept" else None
    model = sm.GLM(y, design, sm.families.Binomial(), offset=offset, var_weights=w).fit()
    correction = run(rows, method=method, weight="w").correction
    assert list(correction.parameters.values()) == pytest.approx(model.params, abs=1e-6)
    assert correction.apply(p) == pytest.approx(model.fittedvalues, abs=1e-6)


def test_temperature_minimises_the_log_loss(data):
    rows = pl.read_csv(data / "cifar10.csv").head(3000)
    prob = rows.select("^p\\d$").to_numpy()
    result = run(rows, prob="p*", outcome="label", folds=2)
    logs = np.log(np.maximum(prob, result.correction.curve.floor))

    def loss(temperature):
        return -np.log(softmax(logs / temperature, axis=1)[range(3000), rows["label"]]).mean()

    best = minimize_scalar(loss, bounds=(0.2, 5), options={"xatol": 1e-8}).x
    assert result.correction.parameters["temperature"] == pytest.approx(best, rel=1e-5)
    assert result.gains[0].verdict == "helps"
    assert (result.correction.apply(prob).argmax(axis=1) == prob.argmax(axis=1)).all()


def test_isotonic_steps_by_hand():
    # 0.4 and 0.6 pool into 10 of 20; each step then gets one case at its own mean forecast.
    prob, events = np.array([0.1, 0.4, 0.6, 0.9]), np.array([0.0, 6, 4, 10])
    sample = Sample(np.tile(prob, 2), np.repeat([1, 0], 4), count=np.append(events, 10 - events))
    knots = corrections.fitter("isotonic", sample)(None).knots
    assert np.array(knots) == pytest.approx(
        np.array([[0.1, 0.1 / 11], [0.5, 0.5], [0.9, 10.9 / 11]])
    )


@given(
    st.sampled_from(BINARY),
    st.lists(
        st.tuples(st.sampled_from([0, 1, 0.5, 1e-20]) | st.floats(0, 1), st.integers(0, 1)),
        min_size=1,
        max_size=40,
    ),
)
def test_no_correction_gives_certainty_or_turns_back(method, rows):
    prob, outcome = zip(*rows, strict=True)
    curve = corrections.fitter(method, Sample(np.array(prob, float), np.array(outcome)))(None)
    corrected = curve(np.linspace(0, 1, 101))
    assert ((corrected > 0) & (corrected < 1)).all()
    assert (np.diff(corrected) * np.sign(curve.parameters.get("slope", 1)) >= -1e-12).all()


def test_perfectly_separated_rows_are_fitted_with_three_calibrated_cases():
    prob, added = np.linspace(0.3, 0.7, 60), [0.05, 0.5, 0.95]
    curve = corrections.fitter("logistic", Sample(prob, (prob > 0.5).astype(int)))(None)
    design = sm.add_constant(logit(np.append(prob, added)))
    model = sm.GLM(np.append(prob > 0.5, added), design, sm.families.Binomial()).fit()
    assert list(curve.parameters.values()) == pytest.approx(model.params, abs=1e-6)


def test_a_classifier_that_never_missed_does_not_become_certain():
    sample = Sample(np.tile([0.8, 0.2, 0.0], (30, 1)), np.zeros(30, int), Scoring(3))
    corrected = corrections.fitter("temperature", sample)(None)(sample.prob)
    assert 0.8 < corrected[0, 0] < 0.99 and corrected[0, 2] > 0


@pytest.mark.parametrize("method", ["logistic", "beta", "isotonic"])
def test_certain_forecasts_get_the_rate_at_which_they_came_true(method):
    rows = {"p": [0, 0.25, 0.5, 0.75, 1], "events": [80, 300, 500, 700, 900], "total": [1000] * 5}
    result = run(rows, method=method)
    assert result.correction.apply([0, 1]) == pytest.approx([0.08, 0.9], abs=0.003)
    assert str(result).startswith("The correction helps")
    assert result.gains[0].log_loss_gain.reason.startswith("infinite")


def test_counts_and_the_unit_of_weights_change_no_fit():
    rows = bold().with_columns(pl.col("p").round(1), w=pl.col("item") % 4 + 1.0)
    counts = rows.group_by("p").agg(events=pl.col("y").sum(), total=pl.len()).sort("p")
    for method in BINARY:
        heavy = rows.with_columns(pl.col("w") * 1000)
        single, counted, weighed, heavier = (
            run(source, method=method, weight=weight, folds=2).mapped[0].corrected
            for source, weight in ((rows, None), (counts, None), (rows, "w"), (heavy, "w"))
        )
        assert counted == pytest.approx(single) and heavier == pytest.approx(weighed)
    assert run(counts).gains[0].n == len(rows)


def test_the_gain_is_that_of_compare_on_the_later_rows():
    rows = bold()
    result = run(rows, time="day", holdout_from="2021-06-01")
    earlier, later = rows[: (cut := (date(2021, 6, 1) - date(2020, 1, 1)).days)], rows[cut:]
    assert result.correction.curve == run(earlier, folds=2).correction.curve
    both = result.correction.apply_table(later)
    (pair,) = brierly.compare(both, prob=["p", "p_corrected"], time="day", simulations=0).pairs
    assert (result.gains[0].gain, result.gains[0].p_value) == (pair.difference, pair.p_value)
    assert result.rows.excluded == {"fitted_on": len(earlier)}
    assert pair.p_value > 0.05 and str(result).startswith("Too early to tell")


@pytest.mark.parametrize("options", [{}, {"id": "item"}, {"id": "item", "cluster": "pair"}])
def test_an_outcome_never_reaches_its_own_correction(options):
    rows = pl.DataFrame(forecasts(np.random.default_rng(1), 60, per_event=3 if options else 1))
    # Each pair holds rows of two events, so ids and clusters tie four rows together and more.
    rows = rows.with_columns(pair=pl.col("item") // 2 * 3 + pl.int_range(pl.len()) % 3)
    mine = rows["item"].to_numpy() == 7
    flipped = rows.with_columns(y=rows["y"] ^ pl.Series(mine))
    before, after = (corrected_rows(run(one, outcome="y", **options)) for one in (rows, flipped))
    assert (before[mine] == after[mine]).all() and (before != after).mean() > 0.8


def test_rows_across_the_split_are_neither_fitted_nor_judged():
    rows = pl.DataFrame({"p": [0.2, 0.7] * 5, "y": [0, 1] * 5, "due": range(1, 11)}).with_columns(
        made=pl.Series([0, 0, 0, 0, 0, 5, 6, 7, 8, 9]),
        known=pl.Series([1, 8, 3, 4, 5, 6, 7, 8, 9, 10]),
        team=pl.Series(list("abcdefghic")),
    )
    times = {"time": "due", "issued": "made", "resolved": "known"}
    result = run(rows, cluster="team", holdout_from=6, **times)
    left_out = {one.code: one.rows for one in result.findings if one.code in result.rows.excluded}
    # Row 2 resolved late, row 6 was forecast early, and rows 3 and 10 are one cluster.
    assert left_out == {"fitted_on": (1, 4, 5), "across_split": (2, 3, 6, 10)}
    assert (result.correction.cases, result.gains[0].n) == (3, 3)


def test_the_default_design():
    rows = bold(200).with_columns(station=pl.col("item") % 25)
    assert run(rows).design.kind == "folds"
    assert run(rows, time="day").design.holdout_from == "2020-04-10"
    # Every station has rows on both sides of any date.
    assert run(rows, time="day", cluster="station").design.kind == "folds"
    assert run(rows, time="day", folds=4).design.kept_whole == "blocks of time"


def test_another_file_is_fitted_and_never_judged(tmp_path):
    rows = bold()
    rows[:700].write_csv(old := tmp_path / "old.csv")
    for options in ({"id": "item"}, {}):
        result = run(rows[600:], fit_on=old, **options)
        assert (result.rows.used, result.rows.excluded) == (500, {"fitted_on": 100})
    assert result.correction.curve == run(rows[:700]).correction.curve
    with pytest.raises(InputError, match="never overwritten"):
        result.correction.save(old)
    late = run(rows[:500], fit_on=rows[500:], time="day")
    assert "fit_is_later" in [finding.code for finding in late.findings]


def test_rounded_rows_are_known_again_by_their_other_columns_or_their_order():
    rows = bold().with_columns(pl.col("p").round(1))
    shuffled = rows[:700].sample(fraction=1, shuffle=True, seed=0)
    assert run(rows[600:], fit_on=shuffled).rows.excluded == {"fitted_on": 100}
    bare = rows.select("p", "y")
    assert run(bare, fit_on=bare[200:500]).rows.excluded == {"fitted_on": 300}
    assert run(bare[600:], fit_on=bare[:600]).rows.excluded == {}


@pytest.mark.parametrize("digits", [1, 12])
def test_the_same_data_in_another_form_is_refused(tmp_path, digits):
    rows = bold(300).select(pl.col("p").round(digits), "y")
    rows.write_csv(tmp_path / "a.csv")
    rows.reverse().write_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="the same rows"):
        run(tmp_path / "a.csv", fit_on=tmp_path / "b.parquet")


def test_censoring_weights_recover_the_true_risk():
    random = np.random.default_rng(0)
    risk = expit(random.normal(-0.3, 1, 8000))
    event, lost = random.exponential(-1 / np.log1p(-risk)), random.exponential(1.5, 8000)
    rows = {"p": expit(logit(risk) + 1), "y": event < lost, "t": np.minimum(event, lost)}
    rows["early"] = 1 - np.sqrt(1 - risk)
    result = run(rows, prob=["early", "p"], follow_up="t", horizon=[0.5, 1], folds=3)
    right, shifted = (list(one.parameters.values()) for one in result.corrections)
    assert right == pytest.approx([0, 1], abs=0.1) and shifted == pytest.approx([-1, 1], abs=0.1)
    assert [gain.verdict for gain in result.gains] == ["no_help", "helps"]
    assert [one.columns for one in result.corrections] == [("early",), ("p",)]
    with pytest.raises(InputError, match="2 corrections"):
        _ = result.correction


def test_calibrated_forecasts_are_rarely_said_to_gain():
    random = np.random.default_rng(0)
    results = [run(forecasts(random, 300), outcome="y", folds=3) for _ in range(60)]
    verdicts = [result.gains[0].verdict for result in results]
    assert verdicts.count("helps") <= 1
    assert str(results[verdicts.index("no_help")]).startswith("The correction does not help")


def test_groups_and_forecasters_line_up_with_their_entries():
    rows = bold().with_columns(fair=bold(boldness=1.0)["p"], side=pl.col("item") % 2)
    result = run(rows, prob=["p", "fair"], outcome="y", by="side")
    assert [gain.verdict == "helps" for gain in result.overall] == [True, False]
    for gain in result.gains:
        assert gain.gain.value == pytest.approx(gain.before - gain.after)
    assert result.table()["side"].to_list() == [None, None, "0", "0", "1", "1"]
    assert result.table("correction").columns == ["forecaster", "prob", "corrected"]
    assert max(map(len, str(result).splitlines())) <= 80
    json.dumps(result.to_dict(), allow_nan=False)


def test_time_averages_of_a_long_table():
    options = {"forecaster": "forecaster", "id": "question", "issued": "issued", "time": "due"}
    result = run(EXAMPLES / "tournament.csv", updates="average", **options)
    (gain,) = result.gains
    assert gain.gain.value == pytest.approx(gain.before - gain.after)
    assert "pooled_forecasters" in [finding.code for finding in result.findings]
    assert result.rows.read == result.rows.used + sum(result.rows.excluded.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 3, "holdout_from": "2020-02-01"}, "Give one"),
        ({"holdout_from": "2020-02-01"}, "needs --time"),
        ({"holdout_from": "2030-01-01", "time": "day"}, "nothing to judge"),
        ({"holdout_from": "2010-01-01", "time": "day"}, "nothing to fit"),
        ({"holdout_from": "soon", "time": "day"}, "--holdout-from"),
        ({"method": "temperature"}, "for categories"),
        ({"folds": 50}, "more than the 40 rows"),
        ({"where": "item = 0"}, "only one row"),
        ({"forecaster": "item"}, "needs --id"),
        ({"mean": "p", "sd": "p", "outcome": "item"}, "not forecasts of a number"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        run(bold(40), **options)


@pytest.mark.parametrize("more", [{}, {"baseline": "sample"}, {"folds": 3}])
def test_options_that_a_question_did_not_offer_get_no_share(more):
    rng, rows, questions = np.random.default_rng(0), [], []
    for question in range(300):
        options = rng.choice(list("abcdef"), 2 + question % 3, replace=False)
        said = rng.dirichlet(np.full(len(options), 3))
        won = rng.choice(len(options), p=said**0.3 / (said**0.3).sum())
        questions.append((said, won))
        rows += [(question, o, p, options[won]) for o, p in zip(options, said, strict=True)]

    def loss(heat):
        return -sum(np.log(p[won] ** (1 / heat) / (p ** (1 / heat)).sum()) for p, won in questions)

    table = pl.DataFrame(rows, ["q", "o", "p", "y"], orient="row")
    result = brierly.recalibrate(table, long="o", id="q", **more)
    best = minimize_scalar(loss, bounds=(0.1, 50), options={"xatol": 1e-9}).x
    assert result.correction.parameters["temperature"] == pytest.approx(best, rel=1e-5)
    judged = brierly.recalibrate(
        table.filter(pl.col("q") < 100), long="o", id="q", fit_on=table.filter(pl.col("q") >= 100)
    )
    power = 1 / judged.correction.parameters["temperature"]
    brier = [
        ((p**power / (p**power).sum() - np.eye(len(p))[won]) ** 2).sum() for p, won in questions
    ]
    assert judged.gains[0].after == pytest.approx(np.mean(brier[:100]))
