"""Signs in the used rows that a column is not what it was taken for. They add up over batches."""

import math
from collections.abc import Iterator

import numpy as np

from brierly.results.base import Finding
from brierly.sources import Labels
from brierly.validate.forecasts import Forecasts

# Calibrated percentages give such a likelihood ratio in at most 1 file of 50 (Markov's inequality).
_STRONG = math.log(50)


def label_counts(written: Labels | None, used: Forecasts) -> dict[str, int]:
    if written is None:
        return {}
    counts = np.bincount(written.codes[used.positions()], minlength=len(written.names))
    return dict(zip(written.names, counts.tolist(), strict=True))


def as_fractions(used: Forecasts) -> float:
    """The log likelihood ratio of reading percentages up to 1 as fractions.

    Each fraction is shrunk by a hundredth, so that one miss at 1 does not decide.
    """
    if used.categories is not None:
        return 0.0  # Their sums show the scale.
    total = 0.0
    for each in used.prob.values():
        prob = each if each.ndim == 1 else each[:, -1]
        low = (prob > 0) & (prob <= 0.01)
        percent, fraction = prob[low], 99 * prob[low]
        events = (used.outcome == 1 if used.events is None else used.events)[low]
        others = (1 if used.total is None else used.total[low]) - events.astype(float)
        total += events.sum() * math.log(99) + others @ np.log((1 - fraction) / (1 - percent))
    return float(total)


def on_percent(log_ratio: float) -> Iterator[Finding]:
    if log_ratio > _STRONG:
        message = (
            "With --percent, the values up to 1 were read as 1% or less, but they fit the outcomes "
            "far better as fractions. If they are fractions, leave --percent out or, where the "
            "column mixes both, write 0.9 as 90."
        )
        yield Finding("percent_or_fraction", "warning", message)
