"""Do the rows with no outcome have other forecasts than the rest?"""

from math import sqrt

import numpy as np
from scipy import special

from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.ordering import ranks


def p_value(values: Floats, missing: Bools, cluster: Ints | None = None) -> float | None:
    """Two rank tests, of level (Wilcoxon) and of spread (Ansari-Bradley), with Bonferroni's bound.

    Ranks keep the size right for skewed risks. None where all the values are alike.
    """
    place, distinct = ranks(values)
    if distinct < 2:
        return None
    ties = np.bincount(place)
    level = (np.cumsum(ties) - ties / 2) / len(values) - 0.5
    tests = (_two_sided(scores[place], missing, cluster) for scores in (level, np.abs(level)))
    return min(1.0, 2 * min(tests))


def _two_sided(scores: Floats, missing: Bools, cluster: Ints | None) -> float:
    rows, share = len(scores), float(missing.mean())
    scores = scores - scores.mean()
    variance = share * (1 - share) * float(np.square(scores).sum()) * rows / (rows - 1)
    if variance < 1e-20:
        return 1.0
    parts = scores * (missing - share)
    if cluster is not None:
        # The rows of one cluster often go missing together, and have like forecasts.
        variance = max(variance, float(np.square(np.bincount(cluster, parts)).sum()))
    return float(2 * special.ndtr(-abs(parts.sum()) / sqrt(variance)))
