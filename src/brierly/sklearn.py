"""Scorers for scikit-learn's `cross_validate` and `GridSearchCV`, where greater is better."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from importlib import import_module
from typing import Any, Literal

import numpy as np

from brierly import metrics
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.stats.arrays import Array, Floats

__all__ = ["Scorer", "scorers"]

Measure = Literal["neg_brier", "skill", "neg_reliability"]
MEASURES: tuple[Measure, ...] = ("neg_brier", "skill", "neg_reliability")


@frozen
class Scorer:
    """One measure of a classifier's `predict_proba`, whose columns are matched by label.

    Call it with a fitted estimator, X, y and perhaps `sample_weight`. The scale is 0 to 1 for two
    classes, or for `positive` against the rest, and else 0 to 2.

    Parameters:
        measure: Minus the Brier score; skill, which is 1 - score / the baseline's score; or minus
            the reliability of `brierly.decompose`.
        positive: The class that is the event, against the rest.
        classes: Every label. Default: those of the fitted model and the test fold together.
        baseline: What skill is measured against: the probability of `positive`, or one for each
            class. Default: the fold's own rates.

    References:
        docs/scikit-learn.md and docs/methods/scoring.md

    Examples:
        >>> from sklearn.dummy import DummyClassifier
        >>> from brierly.sklearn import Scorer
        >>> X, y = [[0], [0]], ["no", "yes"]
        >>> Scorer("neg_brier")(DummyClassifier().fit(X, y), X, y)
        -0.25
    """

    measure: Measure = "neg_brier"
    _: KW_ONLY
    positive: Hashable = None
    classes: Sequence[Hashable] | None = None
    baseline: float | Mapping[Any, float] | None = None

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise InputError(
                f"There is no measure {quoted(self.measure)}. Choose from: {listed(MEASURES)}.",
                code="no_such_name",
            )
        if self.classes is not None:
            classes = tuple(np.asarray(self.classes, dtype=object).ravel().tolist())
            if len(set(classes)) < max(len(classes), 2):
                raise InputError(
                    "classes must name two or more labels, each once.", code="bad_option"
                )
            if self.positive is not None and self.positive not in classes:
                raise InputError(
                    f"positive, {quoted(self.positive)}, is not among classes.",
                    code="other_categories",
                )
            object.__setattr__(self, "classes", classes)
        if not isinstance(self.baseline, Mapping | None) and self.positive is None:
            raise InputError(
                "A baseline is the probability of one class: name it with positive=, or give a "
                "dict with the probability of each.",
                code="bad_option",
            )

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{type(estimator).__name__} gives no probabilities. Wrap it in "
                "CalibratedClassifierCV.",
                code="bad_option",
            )
        seen, happened = _labels(y)
        fitted = np.asarray(estimator.classes_).tolist()
        classes = self._classes([*fitted, *seen])
        outcome = np.array([classes.index(label) for label in seen])[happened]
        if self.positive is not None:
            outcome = outcome == classes.index(self.positive)
        prob = self._arranged(np.asarray(estimator.predict_proba(X)), fitted, classes)
        weight = None if sample_weight is None else np.asarray(sample_weight)
        if self.measure == "neg_reliability":
            return -metrics.decompose(outcome, prob, weight=weight).reliability
        score = metrics.brier(outcome, prob, weight=weight)
        if self.measure == "neg_brier":
            return -score
        rates = self._rates(outcome, weight, classes)
        rival = metrics.brier(outcome, np.broadcast_to(rates, prob.shape), weight=weight)
        if not rival:
            message = "Skill is undefined: this fold has one outcome. Stratify, or give a baseline."
            warnings.warn(message, stacklevel=2)
            return np.nan
        return 1 - score / rival

    def _classes(self, met: list[Hashable]) -> list[Hashable]:
        met = list(dict.fromkeys(met))
        if self.classes is not None:
            if unknown := [label for label in met if label not in self.classes]:
                declared = listed(map(repr, self.classes))
                raise InputError(
                    f"The label {unknown[0]!r} is not among classes: {declared}.",
                    code="other_categories",
                )
            return list(self.classes)
        if self.positive is not None and self.positive not in met:
            raise InputError(
                f"positive, {self.positive!r}, is not among the labels {listed(map(repr, met))}. "
                "Check its spelling or, if a fold may lack it, also name every label in classes=.",
                code="other_categories",
            )
        named = self.baseline if isinstance(self.baseline, Mapping) else ()
        return list(dict.fromkeys([*met, *named]))

    def _arranged(self, given: Array, labels: list[Hashable], classes: list[Hashable]) -> Floats:
        """The event's probability, or one for each class: 0 for a class that was never fitted."""
        if given.ndim != 2 or given.shape[1] != len(labels):
            raise InputError(
                f"predict_proba gave the shape {given.shape}, for {len(labels)} classes. "
                "It must give one column for each.",
                code="bad_shape",
            )
        prob = np.zeros((len(given), max(len(classes), 2)))
        prob[:, [classes.index(label) for label in labels]] = given
        # Averaged probabilities can pass 1 by a rounding error.
        prob[(prob > 1) & (prob < 1 + 1e-6)] = 1
        if self.positive is not None:
            return prob[:, classes.index(self.positive)]
        return prob[:, 1] if len(classes) <= 2 else prob

    def _rates(self, outcome: Array, weight: Array | None, classes: list[Hashable]) -> Any:
        if isinstance(self.baseline, Mapping):
            if set(self.baseline) != set(classes) or abs(sum(self.baseline.values()) - 1) > 1e-6:
                raise InputError(
                    f"baseline must give each of {listed(map(repr, classes))} a probability, "
                    "and these must add up to 1.",
                    code="bad_value",
                )
            given = np.array([list(self.baseline.values())])
            return self._arranged(given, list(self.baseline), classes)
        if self.baseline is not None:
            return self.baseline
        totals = np.bincount(outcome, weight, max(len(classes), 2))
        is_event = self.positive is not None or len(classes) <= 2
        return (totals[1] if is_event else totals) / totals.sum()

    def get_metadata_routing(self) -> Any:
        """Asks for `sample_weight` where scikit-learn routes metadata."""
        routing = import_module("sklearn.utils.metadata_routing")
        request = routing.MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search asks this of each scorer in a dict before it passes on weights.
        return True


def scorers(
    *,
    positive: Hashable = None,
    classes: Sequence[Hashable] | None = None,
    baseline: float | Mapping[Any, float] | None = None,
) -> dict[str, Scorer]:
    """A `Scorer` for each measure.

    Parameters:
        positive: The class that is the event, against the rest.
        classes: Every label. Default: those of the fitted model and the test fold together.
        baseline: What skill is measured against: the probability of `positive`, or one for each
            class. Default: the fold's own rates.

    Returns:
        The scorers by name, to give as `scoring`.

    References:
        docs/scikit-learn.md and docs/methods/scoring.md

    Examples:
        >>> from sklearn.dummy import DummyClassifier
        >>> from sklearn.model_selection import cross_validate
        >>> from brierly.sklearn import scorers
        >>> X, y = [[0]] * 4, [0, 1] * 2
        >>> folds = cross_validate(DummyClassifier(), X, y, cv=2, scoring=scorers())
        >>> folds["test_skill"].tolist()
        [0.0, 0.0]
    """
    first = Scorer(positive=positive, classes=classes, baseline=baseline)
    return {measure: replace(first, measure=measure) for measure in MEASURES}


def _labels(y: Any) -> tuple[list[Hashable], Array]:
    """The distinct labels, and each row's place among them."""
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    try:
        distinct, places = np.unique(values, return_inverse=True)
        is_sound = values.ndim == 1 and bool((distinct == distinct).all())
    except TypeError:
        is_sound = False
    if not is_sound:
        raise InputError(
            "y must hold one label a row, all of one type and none missing.", code="bad_option"
        )
    return distinct.tolist(), places
