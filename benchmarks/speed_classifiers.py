"""A classifier of 1,000 classes, from its float32 matrix in a file."""

import numpy as np

from benchmarks.timing import Case, scaled, scratch, script

CLASSES = 1000
LOAD = """
import sys, numpy as np
values, label = np.load(sys.argv[1]), np.load(sys.argv[2])
"""
OURS = "import brierly; brierly.{}({{'z': values, 'y': label}}, prob='z', outcome='y', logits={})"
METRICS = """
from sklearn import metrics
metrics.brier_score_loss(label, values), metrics.log_loss(label, values)
metrics.roc_auc_score(label, values, multi_class="ovr")
"""
# What CalibratedClassifierCV(method="temperature") fits, without a model to wrap.
ONE_FIT = """
from sklearn.calibration import _TemperatureScaling
_TemperatureScaling().fit(values, label)
"""


def saved(rows):
    """The labels, logits and probabilities of a network that is right seven times in ten, and
    overconfident."""
    rng = np.random.default_rng(0)
    label = rng.permutation(rows) % CLASSES
    logits = rng.standard_normal((rows, CLASSES), dtype=np.float32)
    logits[np.arange(rows), label] += 3.8
    logits *= 5
    prob = np.exp(logits - logits.max(axis=1, keepdims=True))
    prob /= prob.sum(axis=1, keepdims=True)
    for name, values in {"label": label, "logits": logits, "prob": prob}.items():
        np.save(path := scratch(f"{name}.npy"), values)
        yield path


def cases():
    label, logits, prob = saved(max(scaled(50_000), CLASSES))
    for verb, values, peer, theirs, goal in (
        ("score", prob, "scikit-learn: Brier, log loss and AUC", METRICS, 3),
        ("recalibrate", prob, "scikit-learn, one fit", ONE_FIT, 1),
        ("recalibrate", logits, "scikit-learn, one fit", ONE_FIT, 1),
    ):
        is_logits = values == logits
        yield Case(
            f"`{verb}`, 50,000 of 1,000 {'logits' if is_logits else 'probabilities'}",
            peer,
            script(LOAD + OURS.format(verb, is_logits), values, label),
            script(LOAD + theirs, values, label),
            goal,
        )
