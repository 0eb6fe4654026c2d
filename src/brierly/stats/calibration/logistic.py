"""Logistic regression on counts of events, by damped Newton steps."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.segments import Segments

_MOST_STEPS = 2000
_SAFE_STEP = 1.7
# Convergence is quadratic: after a step this small, the error is about its square.
_SMALL_STEP = 3e-5


@frozen(slots=True)
class Regression:
    """For each group along the last axis; NaN where its fit did not settle.

    The intercept comes first. `covariance` is the inverse of the information.
    """

    coefficients: Floats
    covariance: Floats


def logit(prob: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(prob / (1 - prob))


def expit(log_odds: Floats) -> Floats:
    odds_against = np.exp(np.minimum(-log_odds, 700.0))
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


@np.errstate(all="ignore")
def fit(
    features: Floats,
    events: Array,
    others: Array,
    start: Floats,
    offset: Floats | None = None,
    segments: Segments | None = None,
) -> Regression:
    """Fit an intercept and one coefficient for each of up to two `features`, in each group.

    `start` has a column for each group; one that is NaN is not fitted. A step that could move a
    log-odds by d > 1.7 is cut to log(1 + d). On this loss, either kind always gains likelihood, so
    no line search is needed.
    """
    segments = Segments.whole(len(events)) if segments is None else segments
    size, groups = start.shape
    extent = np.ones((size, groups))
    if size > 1:
        extent[1:] = np.maximum(
            segments.reduce(np.maximum, features), -segments.reduce(np.minimum, features)
        )
    found = Regression(np.full((size, groups), np.nan), np.full((size, size, groups), np.nan))
    rows = _Rows(features, events, others, offset, segments)
    group, coefficients, is_open = np.arange(groups), start.copy(), ~np.isnan(start[0])
    coefficients[:, ~is_open] = 0
    has_closed = not is_open.all()
    for _ in range(_MOST_STEPS):
        if has_closed and not is_open.any():
            break
        # Once half of the work is on groups that are done, copying the rest pays.
        if has_closed and 2 * rows.segments.sizes[is_open].sum() < rows.segments.length:
            kept = is_open.nonzero()[0]
            rows, group, is_open = rows.select(kept), group[kept], is_open[kept]
            coefficients, extent = coefficients[:, kept], extent[:, kept]
        sums = rows.derivatives(coefficients)
        covariance = _inverse(sums[1:])
        step = np.add.reduce(covariance * sums[0], axis=1)
        moved = np.add.reduce(np.abs(step) * extent)
        if not moved.max() <= _SAFE_STEP:
            is_open &= moved < np.inf
            step *= np.where(moved <= _SAFE_STEP, 1, np.log1p(moved) / moved)
            has_closed = True
        np.add(coefficients, step, out=coefficients, where=is_open)
        if (settles := is_open & (moved < _SMALL_STEP)).any():
            is_open, has_closed = is_open & ~settles, True
            settles &= (covariance.diagonal() > 0).all(axis=1)
            found.coefficients[:, group[settles]] = coefficients[:, settles]
            found.covariance[..., group[settles]] = covariance[..., settles]
    return found


@frozen(slots=True)
class _Rows:
    features: Floats
    events: Array
    others: Array
    offset: Floats | None
    segments: Segments

    def select(self, groups: Ints) -> "_Rows":
        at, segments = self.segments.select(groups)
        offset = None if self.offset is None else self.offset[at]
        return _Rows(self.features[:, at], self.events[at], self.others[at], offset, segments)

    def derivatives(self, coefficients: Floats) -> Floats:
        """The gradient of the log likelihood, and below it the information."""
        size = len(coefficients)

        def of_block(cells: slice, which: slice, parts: Segments) -> Floats:
            given, (log_odds, *slopes) = (
                self.features[:, cells],
                parts.spread(coefficients[:, which]),
            )
            log_odds = log_odds if self.offset is None else log_odds + self.offset[cells]
            for slope, feature in zip(slopes, given, strict=True):
                log_odds = log_odds + slope * feature
            chance = expit(log_odds)
            expected = (self.events[cells] + self.others[cells]) * chance
            terms = np.empty((size + 1, len(expected)))
            np.subtract(self.events[cells], expected, out=terms[0])
            np.multiply(expected, 1 - chance, out=terms[1])
            np.multiply(given, terms[1], out=terms[2:])
            sums = np.empty((size + 1, size, len(parts)))
            sums[:, 0] = parts.sum(terms)
            if size > 1:
                sums[:, 1:] = parts.dots(terms[:, None], given)
            return sums

        return self.segments.sum_blocks(of_block, width=2)


def _inverse(matrices: Floats) -> Floats:
    """Along the first two axes; not finite where there is none, for which LAPACK would raise."""
    if len(matrices) == 1:
        return 1 / matrices
    if len(matrices) == 2:
        (a, b), (c, d) = matrices
        return np.asarray(np.array([[d, -b], [-c, a]]) / (a * d - b * c))
    cofactors = np.cross(matrices[[1, 2, 0]], matrices[[2, 0, 1]], axis=1)
    return np.asarray(cofactors.swapaxes(0, 1) / (matrices[0] * cofactors[0]).sum(axis=0))
