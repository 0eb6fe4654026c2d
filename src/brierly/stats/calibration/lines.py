"""The calibration intercept and slope: logistic regressions on the forecasts' log-odds."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats
from brierly.stats.blocks import map_blocks
from brierly.stats.calibration import logistic
from brierly.stats.calibration.isotonic import thinned
from brierly.stats.calibration.logistic import Regression
from brierly.stats.discrimination.auc import ONE_CLASS, RARER, pseudo_weight, uneven_df
from brierly.stats.inference.estimate import Estimates, chosen
from brierly.stats.inference.intervals import ONE_UNIT, critical_value
from brierly.stats.inference.units import Influence, UnitSums, candidates
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.tallies.tally import (
    CASES,
    EVENTS,
    OTHERS,
    Tally,
    squared_errors,
)

_SEPARATED = "undefined: the forecasts are all alike, or split events from non-events perfectly"
# A fit on about this many pooled cells leaves a long tally one step from its own.
_POOLED = 5_000


@frozen(slots=True)
class Lines:
    """Each group's `fits`: of the intercept with the slope held at 1, and of both.

    `variances` are those of independent cases, and `robust` ones hold even if the line does not
    fit. `certain` marks groups with forecasts of 0 or 1, which have no log-odds and are left out.
    With weights, intervals add the variance of a heavy case that is yet `unseen`.
    """

    fits: dict[str, Regression]
    variances: dict[str, Floats]
    one_class: Bools
    certain: Bools
    robust: dict[str, Floats]
    unseen: dict[str, Floats]
    df: Floats

    @classmethod
    def of(cls, tally: Tally) -> "Lines":
        groups, sums = tally.segments, tally.sums
        is_zero, is_one = tally.prob[groups.starts] == 0, tally.prob[groups.lasts] == 1
        log_odds = np.empty(len(tally))
        map_blocks(lambda at: np.copyto(log_odds[at], logistic.logit(tally.prob[at])), len(tally))
        if len(ends := np.append(groups.starts[is_zero], groups.lasts[is_one])):
            sums = sums.copy()
            log_odds[ends], sums[:, ends] = 0, 0
        (first_event, last_event), (first_other, last_other) = (
            _ends(sums[row] > 0, groups) for row in (EVENTS, OTHERS)
        )
        one_class = (first_event > last_event) | (first_other > last_other)
        overlap = ~one_class & (first_event < last_other) & (first_other < last_event)
        overlap &= _has_overlapping_cases(sums, groups)
        starts = {
            "intercept": np.where(one_class, np.nan, [[0.0]]),
            "slope": np.where(overlap, [[0.0], [1.0]], np.nan),
        }
        for at in np.flatnonzero(groups.sizes > 3 * _POOLED).tolist():
            inner = slice(groups.starts[at] + is_zero[at], groups.edges[at + 1] - is_one[at])
            pooled = _pooled(log_odds[inner], sums[:, inner])
            for start in starts.values():
                rough = _fit(*pooled, start[:, at : at + 1]).coefficients[:, 0]
                start[:, at] = np.where(np.isnan(rough), start[:, at], rough)
        fits = {name: _fit(log_odds, sums, start, groups) for name, start in starts.items()}

        heavy, variances, unseen = pseudo_weight(tally), {}, {}
        for name, fit in fits.items():
            variances[name], unseen[name] = fit.covariance[-1, -1], np.zeros(len(groups))
            if tally.weighted:
                chance, lever = _chance_and_lever(fit, log_odds, groups)
                lever *= lever
                variances[name] = groups.dots(squared_errors(sums, chance), lever)
            if heavy is not None:
                weight, squares = tally.totals[:4].reshape(2, 2, -1)
                typical = np.where(weight > 0, squares, 0) / np.where(weight > 0, weight, 1)
                mean = groups.dots(sums[EVENTS] + sums[OTHERS], lever) / weight.sum(axis=0)
                unseen[name] = np.maximum(heavy**2 - typical.min(axis=0) ** 2, 0) * mean
        robust = dict(variances)
        if not tally.weighted:
            sandwich = _sandwich(fits["intercept"], log_odds, sums, groups)
            robust["intercept"] = np.fmax(sandwich, variances["intercept"])
        return cls(fits, variances, one_class, is_zero | is_one, robust, unseen, uneven_df(tally))

    def influences(self, sample: Sample) -> dict[str, Influence]:
        found = np.empty((len(self.fits), len(sample)))

        def of_block(rows: slice) -> None:
            prob, (which, parts) = sample.prob[rows], sample.segments.within(rows)
            has_log_odds = (prob > 0) & (prob < 1)
            log_odds = logistic.logit(np.where(has_log_odds, prob, 0.5))
            for out, fit in zip(found, self.fits.values(), strict=True):
                own = Regression(fit.coefficients[:, which], fit.covariance[..., which])
                chance, lever = _chance_and_lever(own, log_odds, parts)
                out[rows] = (sample.outcome[rows] - chance) * lever * has_log_odds

        map_blocks(of_block, len(sample))
        return dict(zip(self.fits, map(Influence, found), strict=True))

    def estimates(self, level: float, sums: UnitSums) -> list[Estimates]:
        """The intercept, and then the slope."""
        method = "logistic regression"
        methods = chosen(self.certain, f"{method}, without 0s and 1s", method)
        found = []
        for name, fit in self.fits.items():
            value, se = fit.coefficients[-1], np.sqrt(sums.variance(name, self.variances[name]))
            variance, df = candidates(sums.between_by(name, RARER), self.robust[name], self.df)
            half = (critical_value(level, df) * np.sqrt(variance + self.unseen[name])).max(axis=0)
            found.append(
                Estimates(value, value - half, value + half, se, methods)
                .without_interval(sums.units.are_one, ONE_UNIT)
                .undefined(np.isnan(value), _SEPARATED)
                .undefined(self.one_class, ONE_CLASS)
            )
        return found


def _has_overlapping_cases(sums: Array, groups: Segments) -> Bools | bool:
    """A forecast that stood briefly is a sliver of a case. A slope that only slivers keep from
    being infinite would look firm, so each class starts where it reaches half a case."""
    if sums.dtype.kind != "f":
        return True
    mass = sums[EVENTS] + sums[OTHERS]
    cases = sums[CASES] if len(sums) > CASES else mass
    if not ((cases > 0) & (cases < 0.5)).any():
        return True
    per_mass = np.divide(cases, mass, out=np.zeros(len(mass)), where=mass > 0)
    (first_event, last_event), (first_other, last_other) = (
        _ends((groups.running(own) >= 0.5) & (groups.later(own) + own >= 0.5), groups)
        for own in (sums[EVENTS] * per_mass, sums[OTHERS] * per_mass)
    )
    return np.asarray((first_event < last_other) & (first_other < last_event))


def _ends(marks: Bools, groups: Segments) -> tuple[Array, Array]:
    """Each group's first and last marked cell; the first lies after the last where it has none."""
    if len(groups) == 1 and marks.any():
        return marks.argmax(0, keepdims=True), len(marks) - 1 - marks[::-1].argmax(0, keepdims=True)
    places = np.append(marks.nonzero()[0], len(marks))
    edges = places.searchsorted(groups.edges)
    return places[edges[:-1]], np.where(edges[1:] > 0, places[edges[1:] - 1], -1)


def _fit(
    log_odds: Floats, sums: Array, start: Floats, groups: Segments | None = None
) -> Regression:
    """The intercept alone, or with the slope, as `start` has one line or two."""
    features = log_odds[None][: len(start) - 1]
    offset = log_odds if len(start) == 1 else None
    return logistic.fit(features, sums[EVENTS], sums[OTHERS], start, offset, groups)


def _pooled(log_odds: Floats, sums: Array) -> tuple[Floats, Floats]:
    ends = np.linspace(log_odds[0], log_odds[-1], _POOLED // 2)[:-1]
    starts = np.union1d(thinned(len(log_odds), _POOLED // 2), np.searchsorted(log_odds, ends))
    cells = Tally(log_odds, sums[:2]).pooled(starts).sums
    weighed = np.add.reduceat(log_odds * (sums[EVENTS] + sums[OTHERS]), starts)
    return weighed / cells.sum(axis=0), cells


def _sandwich(fit: Regression, log_odds: Floats, sums: Array, groups: Segments) -> Floats:
    """The variance of unweighted cases, whether or not the line fits. A long tally is pooled."""
    starts, pooled = groups.thinned(_POOLED)
    cells = Segments(np.append(starts, len(log_odds)))
    if pooled is not groups:
        sums, log_odds = cells.sum(sums), log_odds[(cells.starts + cells.lasts) // 2]
    chance, lever = _chance_and_lever(fit, log_odds, pooled)
    return pooled.dots(squared_errors(sums, chance), lever * lever)


def _chance_and_lever(fit: Regression, log_odds: Floats, groups: Segments) -> tuple[Floats, Floats]:
    """The fitted probability, and how far an error there moves the last coefficient."""
    intercept, slope = [*groups.spread(np.nan_to_num(fit.coefficients)), 1.0][:2]
    level, tilt = [*groups.spread(np.nan_to_num(fit.covariance[-1])), 0.0][:2]
    return logistic.expit(intercept + slope * log_odds), level + tilt * log_odds
