"""Quantile forecasts, against scoringrules and the definitions."""

import pickle

import numpy as np
import polars as pl
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

import brierly
from benchmarks.runs import as_groups
from brierly import InputError
from tests.commands import run

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def forecasts(seed, n=300, shift=0.0, width=1.0, stem="q"):
    rng = np.random.default_rng(seed)
    centre = rng.normal(20, 3, n)
    quantiles = {f"{stem}{at}": centre + shift + width * special.ndtri(at) for at in LEVELS}
    return quantiles | {"y": rng.normal(centre)}


def matrix(table, stem="q"):
    return np.column_stack([table[f"{stem}{at}"] for at in LEVELS])


def entry_of(table, **options):
    return brierly.score(table, quantiles="q*", **options).results[0]


def test_the_worked_example(write):
    ran = run(
        "score", write("q0.1,q0.5,q0.9,y / 0,5,10,5 / 10,15,20,15"), "--quantiles", "q*", "--json"
    )
    (entry,) = ran.json["results"]
    assert entry["wis"]["value"] == approx(2 / 3)
    assert entry["wis_parts"] == approx(
        {"overprediction": 0, "underprediction": 0, "dispersion": 2 / 3}
    )
    assert [(one["nominal"], one["observed"]["value"]) for one in entry["interval_coverage"]] == [
        (0.8, 1)
    ]


@given(
    st.integers(0, 999), st.sets(st.sampled_from([0.01, 0.1, 0.3, 0.5, 0.8, 0.9, 0.99]), min_size=1)
)
def test_any_levels_agree_with_scoringrules_and_the_parts_add_up(seed, levels):
    rng, levels = np.random.default_rng(seed), np.array(sorted(levels))
    observed, weight = rng.normal(size=40).round(1), rng.random(40)
    quantiles = np.sort(rng.normal(size=(40, len(levels)))).round(1)
    each = scoringrules.crps_quantile(observed, quantiles, levels, backend="numpy")
    wanted = approx(np.average(each, weights=weight))
    order = rng.permutation(len(levels))
    assert brierly.wis(observed, quantiles[:, order], levels[order], weight=weight) == wanted
    table = {f"q{levels[at]}": quantiles[:, at] for at in order} | {"y": observed, "w": weight}
    entry = entry_of(table, weight="w")
    parts = entry.wis_parts
    assert entry.wis.value == wanted
    assert parts.overprediction + parts.underprediction + parts.dispersion == wanted


def test_parts_coverage_and_skill_follow_their_definitions():
    table = {name: values.round() for name, values in forecasts(1, shift=0.4).items()}
    y, (l90, l50, median, u50, u90) = table["y"], matrix(table).T
    entry, excess = entry_of(table), lambda x: np.maximum(x, 0).mean()
    over = excess(l90 - y) + excess(l50 - y) + excess(median - y) / 2
    assert entry.wis_parts.overprediction == approx(over / 2.5)
    assert entry.wis_parts.dispersion == approx(
        (0.05 * (u90 - l90) + 0.25 * (u50 - l50)).mean() / 2.5
    )
    for found, nominal, low, high in zip(
        entry.interval_coverage, (0.5, 0.9), (l50, l90), (u50, u90), strict=True
    ):
        held, seen = ((low <= y) & (y <= high)).sum(), found.observed
        assert (found.nominal, seen.value) == approx((nominal, held / 300))
        assert (seen.low, seen.high) == approx(proportion_confint(held, 300, method="wilson"))
    constant = np.tile(np.quantile(y, LEVELS, method="inverted_cdf"), (300, 1))
    assert entry.baseline.wis == approx(brierly.wis(y, constant, LEVELS))
    assert entry.skill.value == approx(1 - entry.wis.value / entry.baseline.wis)
    assert entry_of(table, baseline="20").baseline.wis == approx(np.abs(y - 20).mean())


def test_the_log_scale_is_that_of_forecasts_outcomes_and_baseline():
    table = forecasts(2) | {"last": np.full(300, 19.0)}
    ours = entry_of(table, log_scale=True, baseline="last")
    theirs = entry_of({name: np.log1p(values) for name, values in table.items()}, baseline="last")
    assert (ours.wis.value, ours.skill.low) == approx((theirs.wis.value, theirs.skill.low))
    ends = {"a": table["q0.05"], "b": table["q0.95"], "y": table["y"]}
    members = brierly.score(ends, members="a,b", log_scale=True, threshold=20).results[0]
    assert members.crps.value == approx(
        brierly.crps(np.log1p(table["y"]), np.log1p(matrix(table)[:, ::4]))
    )
    assert members.base_rate == approx((table["y"] > 20).mean())


@pytest.mark.parametrize(
    ("fault", "faults"),
    [
        ({"width": 0.6}, ("too narrow",)),
        ({"width": 1.6}, ("too wide",)),
        ({"shift": 1.0}, ("too high",)),
        ({"shift": -1.0}, ("too low",)),
        ({"shift": 0.35, "width": 0.3}, ("too high", "too narrow")),
    ],
)
def test_the_verdict_names_the_fault(fault, faults):
    result = brierly.score(forecasts(3, 600, **fault), quantiles="q*")
    assert result.results[0].faults == faults
    assert f"The forecasts are {' and '.join(faults)}: their 90%" in " ".join(str(result).split())


@pytest.mark.parametrize("design", ["independent", "counts", "clusters"])
def test_calibrated_forecasts_are_seldom_faulted(design):
    def draw(seed):
        if design == "counts":
            quantiles = {f"q{at}": np.full(200, stats.poisson.ppf(at, 0.7)) for at in LEVELS}
            return quantiles | {"y": np.random.default_rng(seed).poisson(0.7, 200)}
        table = forecasts(seed, 40)
        copies = {name: values.repeat(5) for name, values in table.items()}
        return copies | {"cluster": np.arange(200) // 5} if design == "clusters" else table

    table, options = as_groups([draw(seed) for seed in range(400)])
    entries = brierly.score(table, quantiles="q*", **options).results[1:]
    assert np.mean([bool(entry.faults) for entry in entries]) <= 0.07


def test_every_verb_takes_them(tmp_path):
    table = forecasts(4) | forecasts(4, shift=1.5, stem="r") | {"day": np.arange(300)}
    both = {"quantiles": ["good:q*", "biased:r*"], "outcome": "y"}
    good, biased = (brierly.wis(table["y"], matrix(table, stem), LEVELS) for stem in "qr")
    compared = brierly.compare(table, **both)
    assert (compared.measure, compared.pairs[0].verdict) == ("wis", "a_better")
    assert compared.pairs[0].difference.value == approx(good - biased)
    ranked = brierly.rank(table, **both)
    assert [place.raw for place in ranked.ranking] == approx([good, biased])
    assert brierly.audit(table, **both).results[1].wis.value == approx(biased)
    watched = brierly.monitor(table, time="day", baseline="20", **both)
    assert (watched.rule, watched.groups[0].whole.score.value) == ("wis", approx(good))
    assert brierly.monitor(table, time="day", **both).groups[0].whole.skill.low > 0.3
    for result in (compared, ranked, watched):
        assert "CRPS" not in str(result) and "Brier" not in str(result)
    with pytest.raises(InputError, match="corrects probabilities"):
        brierly.recalibrate(table, **both)
    result = pickle.loads(pickle.dumps(brierly.score(table, **both)))
    assert result.table("interval_coverage")["nominal"].to_list() == [0.5, 0.9] * 2
    assert result.table()["wis"].to_list() == approx([good, biased])
    result.save(tmp_path / "report.html")
    assert "Nominal coverage" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("options", [{}, {"batch_rows": 70}])
def test_forecasters_are_scored_on_the_levels_that_they_share(options):
    table = forecasts(5)
    wanted = approx(brierly.wis(table["y"], matrix(table)[:, 1:4], LEVELS[1:4]))
    fewer = {0.25: "q0.25", 0.5: "q0.5", 0.75: "q0.75"}
    wide = brierly.score(table, quantiles=["all:q*", {"few": fewer}], **options)
    rows = pl.DataFrame(table)
    gaps = rows.with_columns(pl.lit(None).alias("q0.05"), pl.lit(None).alias("q0.95"))
    long = pl.concat(
        [rows.with_columns(who=pl.lit("a")), gaps.with_columns(who=pl.lit("b"))],
        how="vertical_relaxed",
    )
    for result in (wide, brierly.score(long, quantiles="q*", forecaster="who", **options)):
        assert [entry.wis.value for entry in result.results] == [wanted, wanted]
        assert "the 3 that they share: 0.25, 0.5, 0.75" in result.findings[0].message


@pytest.mark.parametrize(
    ("rows", "options", "said", "column", "numbers"),
    [
        ("1,2,3,2 / 1,5,4,2", {}, 'row 3, column "c": "4" is below .* "b".*sort', "c", (3,)),
        ("1,2,3,2 / -1,2,4,2", {"log_scale": True}, "row 3.*negative.*--log-scale", "a", (3,)),
        ("1,2,3,-2", {"log_scale": True}, "row 2.*negative.*--log-scale", "y", (2,)),
        ("1,2,3,2", {"quantiles": "5=a,50=b"}, 'column "a" is not between 0 and 1.*5%=a', "a", ()),
        ("1,2,3,2", {"quantiles": "0=a,0.5=b"}, "not between 0 and 1", "a", ()),
        ("1,2,3,2", {"quantiles": "50%=a,0.5=b"}, 'column "b" repeats that of "a"', "b", ()),
        ("1,2,3,2", {"quantiles": "a"}, "needs a level", "a", ()),
        ("1,2,3,2", {"quantiles": ["0.1=a", "0.5=b"]}, "share no level", None, ()),
        ("1,2,3,2", {"threshold": 2}, "no probability", None, ()),
        ("1,2,3,2", {"outcome": "y > 2"}, "no probability", None, ()),
    ],
)
def test_refusals_name_row_column_and_remedy(write, rows, options, said, column, numbers):
    with pytest.raises(InputError, match=said) as refusal:
        brierly.score(write(f"a,b,c,y / {rows}"), **{"quantiles": "0.1=a,0.5=b,0.9=c"} | options)
    assert (refusal.value.column, refusal.value.rows) == (column, numbers)


@pytest.mark.parametrize(
    ("quantiles", "levels", "said"),
    [
        ([[1, 3, 2]], [0.1, 0.5, 0.9], "position 0 cross: column 2 is below column 1"),
        ([[1, 2, 3]], [0.1, 0.5, 1], "between 0 and 1"),
        ([[1, 2, 3]], [0.5, 0.1, 0.5], "repeated"),
        ([[1, 2, 3]], [0.1, 0.5], "3 columns"),
        ([[1, np.nan, 3]], [0.1, 0.5, 0.9], "missing"),
    ],
)
def test_the_plain_function_refuses(quantiles, levels, said):
    with pytest.raises(InputError, match=said):
        brierly.wis([2], quantiles, levels)
