"""Many forecasters at once: the model confidence set, and Holm's adjustment."""

from collections.abc import Sequence

import numpy as np

from brierly.stats.arrays import Floats

# Gaps below this share of the losses' size are rounding.
_ROUNDING = 1e-12


def confidence_set_p_values(means: Floats, draws: Floats) -> Floats:
    """Each model's p-value; the 95% set holds those with at least 0.05.

    Hansen, Lunde and Nason's (2011) procedure with the range statistic. `draws` has a row for each
    resample of the mean losses, scattered about `means`. Identical models share one p-value.
    """
    noise = np.ascontiguousarray((draws - means).T)
    rounding = max(_ROUNDING * np.abs(draws).max(), np.finfo(float).tiny)
    spread = np.array([np.sqrt(np.mean((noise - own) ** 2, axis=1)) for own in noise])
    gap = means[:, None] - means
    gap[np.abs(gap) <= rounding] = 0
    # A gap that never varies is certain, and adds nothing to the statistic's chance level.
    steady = spread <= rounding
    statistic = gap / np.maximum(spread, rounding)
    spread[steady] = np.inf

    # The order of elimination needs no draws: each time, drop the one most clearly beaten.
    left = np.arange(len(means))
    dropped = []
    while len(left):
        beaten = statistic[np.ix_(left, left)].max(axis=1)
        dropped.append((left[beaten.argmax()], beaten.max()))
        left = np.delete(left, beaten.argmax())

    # Putting them back in reverse, each model adds only its own pairs to the largest of each draw.
    order = np.array([model for model, _ in dropped])
    largest = np.zeros(len(draws))
    chance = np.empty(len(means))
    for step in reversed(range(len(order))):
        model, observed = dropped[step]
        rest = order[step:]
        pairs = np.abs(noise[rest] - noise[model]) / spread[model, rest, None]
        np.maximum(largest, pairs.max(axis=0), out=largest)
        chance[step] = (1 + np.count_nonzero(largest >= observed)) / (1 + len(draws))
    p_values = np.empty(len(means))
    p_values[order] = np.maximum.accumulate(chance)
    return np.asarray(np.where(steady & (gap == 0), p_values, 0).max(axis=1))


def simulated_means(
    means: Floats, covariance: Floats, df: float, *, draws: int = 2000, seed: int = 0
) -> Floats:
    """Draws from the multivariate t about `means`; `covariance`, its scale, may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    # A root of rounding error is far larger than rounding error, and would part identical models.
    values[values < len(means) * np.finfo(float).eps * values.max()] = 0
    generator = np.random.default_rng(seed)
    normal = generator.standard_normal((draws, len(means))) @ (vectors * np.sqrt(values)).T
    if np.isfinite(df):
        normal /= np.sqrt(generator.chisquare(df, (draws, 1)) / df)
    return np.asarray(means + normal)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A missing p-value stays missing, and counts as no test."""
    tests = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for place, (p, index) in enumerate(tests):
        floor = max(floor, min((len(tests) - place) * p, 1.0))
        adjusted[index] = floor
    return adjusted
