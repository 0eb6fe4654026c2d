"""A classifier's top label, against figures found row by row."""

import numpy as np
import pytest
from scipy import special, stats

import brierly
from brierly.present.page import PageTable, page_of


def classifier(rows=2000, classes=12, power=1.0, seed=0):
    """Calibrated probabilities, raised to a power."""
    rng = np.random.default_rng(seed)
    logits = 3 * rng.normal(size=(rows, classes))
    label = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return {"p": special.softmax(power * logits, axis=1), "y": label}


def scored(table, **options):
    return brierly.score(table, prob="p", outcome="y", **options)


def by_hand(prob, label, weight=None, bins=10):
    weight = np.ones(len(label)) if weight is None else weight
    confidence, right = prob.max(axis=1), prob.argmax(axis=1) == label
    place = np.minimum(confidence * bins, bins - 1).astype(int)
    gaps = np.abs(np.bincount(place, weight * (right - confidence))).sum()
    return pytest.approx(np.array([weight @ right, weight @ confidence, gaps]) / weight.sum())


def figures(entry):
    return [entry.top_label.accuracy.value, entry.top_label.mean_confidence, entry.top_label.ece]


def test_public_classifiers(data):
    news = brierly.score(data / "newsgroups_probs.npy", truth=data / "newsgroups_labels.npy")
    cifar = brierly.score(data / "cifar10.csv", prob="p*", outcome="label")
    assert figures(news.results[0]) == pytest.approx([0.923394, 0.722258, 0.201136], abs=1e-6)
    assert figures(cifar.results[0]) == pytest.approx([0.9294, 0.961472, 0.032160], abs=1e-6)
    assert "are underconfident" in str(news) and "are overconfident" in str(cifar)


@pytest.mark.parametrize("batches", [{}, {"batch_rows": 700}])
def test_weights_groups_bins_and_batches(batches):
    rng = np.random.default_rng(1)
    table = classifier(classes=4, power=1.5)
    table |= {"w": rng.exponential(size=2000), "g": rng.integers(0, 2, 2000)}
    found = scored(table, weight="w", by="g", bins=15, simulations=0, **batches).results
    for entry, rows in zip(found, [slice(None), table["g"] == 0, table["g"] == 1], strict=True):
        assert figures(entry) == by_hand(*(table[name][rows] for name in "pyw"), bins=15)
        assert entry.top_label.verdict == "unclear" and entry.top_label.reason


def test_repeated_rows_add_nothing_to_the_interval():
    table = classifier(300, 4)
    once = scored(table).results[0].top_label
    wilson = stats.binomtest(round(300 * once.accuracy.value), 300).proportion_ci(method="wilson")
    assert (once.accuracy.low, once.accuracy.high) == pytest.approx(wilson)
    copies = {name: values.repeat(20, axis=0) for name, values in table.items()}
    found = scored(copies | {"c": np.arange(300).repeat(20)}, cluster="c").results[0].top_label
    assert (found.accuracy.low, found.accuracy.high) == pytest.approx(wilson, abs=1e-3)
    assert found.verdict == once.verdict == "unclear"


@pytest.mark.parametrize(
    ("power", "verdict"), [(1, "unclear"), (1.5, "overconfident"), (0.7, "underconfident")]
)
def test_many_classes_get_a_verdict_and_a_short_page(power, verdict):
    result = scored(classifier(classes=50, power=power))
    assert result.results[0].top_label.verdict == verdict
    assert ("confident" in str(result)) == (power != 1)
    assert max(len(one.rows) for one in page_of(result, 50, True) if isinstance(one, PageTable)) < 8
    assert result.table("top_label")["n"].sum() == 2000
    assert "Accuracy (top label)" in result.table("measures")["measure"]
    assert "confidence" in result.chart("top_label").description


def test_faults_that_cancel_get_no_direction():
    prob = np.repeat([[0.6, 0.3, 0.1], [0.9, 0.05, 0.05]], 1000, axis=0)
    label = np.tile(np.repeat([0, 1, 2], [750, 175, 75]), 2)
    top = scored({"p": prob, "y": label}).results[0].top_label
    assert (top.verdict, top.ece) == ("miscalibrated", pytest.approx(0.15))


def test_summaries_keep_the_top_label_of_all_rows_or_none(tmp_path):
    table = classifier(200, 3)
    brierly.Summary(prob="p", outcome="y").update(table).save(tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as stored:
        np.savez(tmp_path / "old.npz", **{k: v for k, v in stored.items() if "top_" not in k})
    new, old = (brierly.Summary.load(tmp_path / name) for name in ("new.npz", "old.npz"))
    assert figures(new.score().results[0]) == by_hand(table["p"], table["y"])
    assert old.score().results[0].top_label is None
    assert old.update(classifier(200, 3, seed=1)).score().results[0].top_label is None
