import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.svm import LinearSVC

from brierly import InputError
from brierly.sklearn import Scorer, scorers

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 2))
LATENT = X[:, 0] + RANDOM.normal(size=150)
TWO = np.where(LATENT > 0.5, "rain", "sun")
KINDS = ["low", "mid", "high"]
THREE = np.array(KINDS)[np.digitize(LATENT, [-0.5, 0.5])]
WEIGHT = RANDOM.uniform(0.1, 3, 150)


@pytest.mark.parametrize("positive", [None, "rain", "sun"])
def test_two_classes_score_the_same_whichever_is_the_event(positive):
    model = LogisticRegression().fit(X, TWO)
    prob, rained = model.predict_proba(X)[:, 0], TWO == "rain"
    fitted = IsotonicRegression().fit_transform(prob, rained, sample_weight=WEIGHT)
    brier, best, rival = (
        np.average((each - rained) ** 2, weights=WEIGHT)
        for each in (prob, fitted, np.average(rained, weights=WEIGHT))
    )
    labels = pd.Series(TWO, index=range(500, 650), dtype="category")
    found = [one(model, X, labels, WEIGHT) for one in scorers(positive=positive).values()]
    assert found == pytest.approx([-brier, 1 - brier / rival, best - brier])


def test_several_classes_in_cross_validate():
    scoring = scorers(classes=KINDS) | {"theirs": "neg_brier_score"}
    found = cross_validate(LogisticRegression(), X, THREE, scoring=scoring, error_score="raise")
    assert found["test_neg_brier"] == pytest.approx(found["test_theirs"])


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_weights_on(routing):
    train, test = np.arange(100), np.arange(100, 150)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression()
        model = model.set_fit_request(sample_weight=True) if routing else model
        search = GridSearchCV(model, {"C": [1e-6, 1]}, scoring=scorers(), refit="skill")
        search.set_params(cv=[(train, test)], n_jobs=1 if routing else 2)
        search.fit(X, TWO, sample_weight=WEIGHT)
    prob = LogisticRegression().fit(X[train], TWO[train], WEIGHT[train]).predict_proba(X[test])
    theirs = brier_score_loss(TWO[test] == "sun", prob[:, 1], sample_weight=WEIGHT[test])
    assert search.best_params_ == {"C": 1}
    assert search.cv_results_["mean_test_neg_brier"][1] == pytest.approx(-theirs)


def test_a_fold_that_lacks_a_class_keeps_its_scale():
    model = DummyClassifier().fit(X[:4], ["low", "low", "low", "mid"])
    scorer = Scorer(classes=KINDS)
    assert scorer(model, X[:1], ["high"]) == pytest.approx(-(0.75**2 + 0.25**2 + 1))
    assert scorer(model, X[:1], ["low"]) == pytest.approx(-2 * 0.25**2)
    assert Scorer(positive="high")(model, X[:2], ["high", "low"]) == -0.5
    one_class = DummyClassifier().fit(X[:2], ["sun", "sun"])
    assert Scorer()(one_class, X[:4], ["sun", "sun", "sun", "rain"]) == -0.25
    assert Scorer()(one_class, X[:1], ["sun"]) == 0


def test_skill_on_one_outcome_needs_a_baseline():
    model = DummyClassifier().fit(X[:4], ["sun", "sun", "sun", "rain"])
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(Scorer("skill")(model, X[:2], ["sun", "sun"]))
    for choices in ({"positive": "rain", "baseline": 0.4}, {"baseline": {"sun": 0.6, "rain": 0.4}}):
        found = Scorer("skill", **choices)(model, X[:2], ["sun", "sun"])
        assert found == pytest.approx(1 - 0.25**2 / 0.4**2)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"positive": "Low"}, "spelling"),
        ({"classes": ["low", "mid"]}, "'high' is not among"),
        ({"measure": "skill", "baseline": 0.3}, "positive="),
        ({"measure": "skill", "baseline": {"low": 1.0}}, "each of"),
        ({"measure": "brier"}, "neg_brier"),
    ],
)
def test_nothing_is_guessed(choices, message):
    with pytest.raises(InputError, match=message):
        Scorer(**choices)(DummyClassifier().fit(X, THREE), X, THREE)


def test_a_model_must_give_probabilities():
    with pytest.raises(InputError, match="no probabilities"):
        Scorer()(LinearSVC().fit(X, TWO), X, TWO)


def test_scikit_learn_is_optional():
    code = "import sys, brierly.sklearn; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_several_classes_need_no_naming():
    model = DummyClassifier().fit(X[:4], ["a", "a", "b", "c"])
    assert Scorer()(model, X[:2], ["a", "a"]) == pytest.approx(-(0.5**2 + 2 * 0.25**2))
