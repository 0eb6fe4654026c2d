"""Many classes, logits and temperatures."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics

import brierly
from brierly.stats.calibration.temperature import Temperatures
from brierly.stats.sample import Sample, Scoring
from brierly.stats.tallies import sparse


def network(rows, classes, temperature=1.0):
    """Logits that this temperature would calibrate, and the labels."""
    rng = np.random.default_rng(classes)
    logits = 3 * rng.normal(size=(rows, classes))
    return temperature * logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def best_temperature(logits, label):
    def slope(power):
        expected = (special.softmax(power * logits, axis=1) * logits).sum()
        return expected - logits[np.arange(len(label)), label].sum()

    return 1 / optimize.brentq(slope, 0.02, 50, xtol=1e-13)


@pytest.mark.parametrize(
    ("digits", "options"),
    [(30, {"baseline": ",".join(f"{k}={1 / 61}" for k in range(61))}), (4, {"cluster": "c"})],
)
def test_many_classes_give_what_every_row_would(digits, options, monkeypatch):
    logits, label = network(5000, 61, 1.5)
    prob = special.softmax(logits, axis=1).round(digits)
    table = {"p": prob, "y": label, "c": np.arange(5000) // 10}
    quick = brierly.score(table, prob="p", outcome="y", **options)
    monkeypatch.setattr(sparse, "suits", lambda cases: False)
    plain = brierly.score(table, prob="p", outcome="y", **options)
    assert quick.results != plain.results
    entry = quick.results[0]
    assert entry.brier.value == pytest.approx(((prob - np.eye(61)[label]) ** 2).sum(1).mean())
    for at, one in enumerate(entry.categories[:5]):
        assert one.auc.value == pytest.approx(
            metrics.roc_auc_score(label == at, prob[:, at]), 1e-12
        )
    for name, error in {"curve": 1e-12, "bins": 1e-9, "calibration": 1e-6, "scores": 1e-4}.items():
        ours, theirs = quick.table(name), plain.table(name)
        for column in (one for one in ours if one.dtype.is_numeric()):
            expected = pytest.approx(theirs[column.name].to_list(), rel=error, abs=error)
            assert column.to_list() == expected, column.name


@pytest.mark.parametrize("temperature", [0.1, 1.0, 6.0])
def test_fits_that_share_a_pass_are_those_made_apart(temperature):
    logits, label = network(6000, 5, temperature)
    fits = Temperatures(Sample(special.softmax(logits, axis=1), label, Scoring(5)))
    for rows in (np.arange(6000) % 10 != fold for fold in range(4)):
        expected = best_temperature(logits[rows], label[rows])
        assert fits.fit(rows)[0] == pytest.approx(expected, rel=1e-7)


def test_a_correction_fitted_on_logits_is_applied_to_logits(tmp_path):
    logits, label = network(5000, 220, 2.0)
    result = brierly.recalibrate({"z": logits, "y": label}, prob="z", outcome="y", logits=True)
    temperature = result.correction.parameters["temperature"]
    assert temperature == pytest.approx(best_temperature(logits, label), rel=1e-7)
    before, after = result.results
    assert (before.top_label.verdict, after.top_label.verdict) == ("overconfident", "unclear")
    assert before.top_label.accuracy.value == after.top_label.accuracy.value
    expected = special.softmax(logits / temperature, axis=1)
    losses = [
        ((p - np.eye(220)[label]) ** 2).sum(1) for p in (special.softmax(logits, 1), expected)
    ]
    gains, gain = losses[0] - losses[1], result.gains[0].gain
    assert gain.high - gain.low == pytest.approx(3.92 * gains.std() / 5000**0.5, rel=0.02)
    result.correction.save(tmp_path / "fix.json")
    found = brierly.Correction.load(tmp_path / "fix.json").apply_table({"z": logits[:3]})
    assert found[:, -220:].to_numpy() == pytest.approx(expected[:3])


@pytest.mark.parametrize("verb", [brierly.score, brierly.recalibrate])
@pytest.mark.parametrize("bad", [np.inf, -np.inf])
def test_an_infinite_logit_is_refused_at_its_cell(verb, bad):
    logits, label = network(50, 3)
    logits[6, 1] = bad
    with pytest.raises(brierly.InputError, match="not a finite logit") as refusal:
        verb({"z": logits, "y": label}, prob="z", outcome="y", logits=True)
    assert (refusal.value.column, list(refusal.value.rows)) == ("z[1]", [7])
