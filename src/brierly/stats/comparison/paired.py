"""Paired differences between forecasters, with intervals and tests, in every group at once."""

from dataclasses import replace
from functools import partial
from math import ceil, sqrt

import numpy as np
from scipy import special

from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.stats.comparison import paired_parts
from brierly.stats.comparison.confidence_set import confidence_set_p_values, simulated_means
from brierly.stats.comparison.paired_parts import AUC, Parts, Split
from brierly.stats.comparison.panel import Differences, Panel, of_pairs, pairs_of
from brierly.stats.discrimination.auc import ONE_CLASS
from brierly.stats.discrimination.thresholds import Contest
from brierly.stats.inference.bootstrap import Resampler
from brierly.stats.inference.estimate import INFINITE_GAP, Estimate, Estimates, or_none, tidy
from brierly.stats.inference.intervals import ONE_UNIT, ROUNDING, Spread
from brierly.stats.inference.moments import SQUARED
from brierly.stats.inference.units import Between, Influence, Question, Units, UnitSums

IDENTICAL = "test undefined: the two score the same on every event"
CONSTANT = "test undefined: the difference never varies"
ONE_EVENT = "test undefined: there is only one event"
_BOTH_INFINITE = "undefined: both log losses are infinite"
_FEW_CASES = "no interval: it needs two independent events and non-events"
# Each reason for a main difference with no test, as the end of a sentence.
WHY_UNTESTED: dict[str | None, str] = {
    IDENTICAL: "the two score the same on every event",
    CONSTANT: "the difference never varies",
    ONE_EVENT: "there is only one event",
    ONE_UNIT: "all rows are one cluster",
}
# The convention of sample-size planning.
POWER = 0.8
# Units whose totals vary this little, beside their rows, differ by rounding alone.
_ROUNDING = 1e-20


@frozen(slots=True)
class Contrast:
    """A difference, and the two-sided p-value of there being none."""

    difference: Estimate
    p_value: float | None


@frozen(slots=True)
class Paired:
    """The forecasters at places `a` and `b`. `losses` has one contrast per rule, the main first."""

    a: int
    b: int
    losses: dict[str, Contrast]
    auc: Contrast | None
    split: Split | None

    @property
    def main(self) -> Contrast:
        return next(iter(self.losses.values()))


@frozen(slots=True)
class Comparison:
    """Of one group. `set_p_values` is the model confidence set's, for three or more forecasters."""

    cases: float
    scores: list[float]
    pairs: list[Paired]
    set_p_values: list[float | None]


@frozen(slots=True)
class Comparer:
    """By rule: the `differences`, the largest loss, and each forecaster's mean loss in each group.

    Only forecasts of events have `fits`, and only all rows together have `contests`.
    """

    differences: dict[str, Differences]
    worst: dict[str, float]
    means: dict[str, Floats]
    fits: list[Parts]
    cases: Floats
    units: Units
    contests: list[Contest]
    pseudo_weights: Floats | None

    def questions(self, panel: Panel) -> list[Question]:
        def of_rule(rule: str) -> Question:
            return lambda: {rule: Influence(_departures(panel, rule, self.means[rule]).ravel())}

        asked = [of_rule(rule) for rule in self.worst if self.units.any]
        asked += [partial(one.answers, panel) for one in self.contests]
        return asked + (paired_parts.questions(self.fits, panel, self.units) if self.fits else [])

    def comparisons(
        self,
        sums: UnitSums,
        level: float,
        seed: int,
        resamples: int = 0,
        panel: Panel | None = None,
    ) -> list[Comparison]:
        """One for each group. To resample, the `panel` of all rows is needed."""
        scores, groups = next(iter(self.means.values())), len(self.cases)
        found = {rule: self._of_rule(rule, sums, level) for rule in self.worst}
        splits: list[Split] = []
        if self.fits:
            found["auc"] = self._of_auc(sums, level)
            splits = paired_parts.splits(self.fits, self.cases, level, sums)
        values = self._per_event(panel) if resamples and panel is not None else {}
        places = list(zip(*(side.tolist() for side in pairs_of(len(scores))), strict=True))
        df = np.where(self.units.dependent, self.units.df, self.cases - 1).tolist()

        def of_group(at: int, cases: float, own: list[float]) -> Comparison:
            contrasts, drawn = {name: each[at::groups] for name, each in found.items()}, {}
            if values and panel is not None:
                resampler = Resampler(panel.group(at), self.units.group(at), resamples, seed)
                for name, lines in values.items():
                    drawn[name] = means = resampler.means(list(lines[:, panel.segments[at]]))
                    contrasts[name] = [
                        _resampled(one, means[a] - means[b], resampler, level)
                        for (a, b), one in zip(places, contrasts[name], strict=True)
                    ]
            areas, pairs = contrasts.pop("auc", None), []
            for pair, (a, b) in enumerate(places):
                losses = {rule: each[pair] for rule, each in contrasts.items()}
                is_tested = next(iter(losses.values())).p_value is not None
                split = splits[pair * groups + at] if splits and is_tested else None
                pairs.append(Paired(a, b, losses, areas[pair] if areas else None, split))
            main = next(iter(drawn.values()), None)
            return Comparison(cases, own, pairs, _confidence_set(own, pairs, df[at], seed, main))

        return list(map(of_group, range(groups), tidy(self.cases), scores.T.tolist()))

    def _of_rule(self, rule: str, sums: UnitSums, level: float) -> list[Contrast]:
        means, worst = self.means[rule], self.worst[rule]
        a, b = pairs_of(len(means))
        power_sums = self.differences[rule].sums.reshape(4, 4, -1)
        cases, units = np.tile(self.cases, len(a)), self.units.tiled(len(a))
        between = []
        for cut in sums.cuts:
            totals = cut.under("", len(means)).totals(rule).reshape(len(means), -1)
            one = Between.of(cut.units, totals, of_pairs)
            varies = one.squares > _ROUNDING * power_sums[SQUARED, 2]
            between.append(replace(one, squares=one.squares * varies, cubes=one.cubes * varies))
        light = None if self.pseudo_weights is None else np.tile(self.pseudo_weights, len(a))
        spread = Spread.of(power_sums, cases, between, ROUNDING, light)
        if spread.even is not None:
            # Between equals, one lucky event makes a skew that must not shorten the other side.
            spread = replace(spread, skew_factor=0.0, df=np.minimum(spread.df, cases - 1))
        found, p_values = spread.estimates(level, -worst, worst), spread.p_values()
        untested, is_one = np.isnan(p_values), np.isnan(spread.se)
        ours, theirs = (np.isinf(means[side]).ravel() for side in (a, b))
        found = (
            found.noting(untested, CONSTANT)
            .noting(untested & (power_sums[SQUARED, 2] == 0), IDENTICAL)
            .without_interval(is_one, ONE_EVENT)
            .without_interval(is_one & units.dependent, ONE_UNIT)
            .undefined(ours | theirs, INFINITE_GAP)
            .undefined(ours & theirs, _BOTH_INFINITE)
        )
        return list(
            map(Contrast, found.records(), or_none(np.where(ours | theirs, np.nan, p_values)))
        )

    @np.errstate(all="ignore")
    def _of_auc(self, sums: UnitSums, level: float) -> list[Contrast]:
        first, (a, b) = self.fits[0], pairs_of(len(self.fits))
        areas, units = np.array([fit.values[AUC] for fit in self.fits]), self.units.tiled(len(a))
        errors = paired_parts.errors(self.fits, sums, AUC, first.rarest - 1)
        gap, se = (areas[a] - areas[b]).ravel(), errors.plain
        df = np.minimum(np.tile(first.rarest, len(a)) - 1, units.df)
        method = "DeLong, paired" + ("" if len(first.tallies) == 1 else ", mean over categories")
        half = errors.half_width(level)
        low, high = np.maximum(gap - half, -1.0), np.minimum(gap + half, 1.0)
        is_constant, too_few = errors.lines.max(axis=0) < 1e-14, df < 1 - 1e-9
        found = Estimates.between(gap, low, high, se, units.named(method))
        found = found.without_interval(is_constant, CONSTANT)
        found = replace(found, se=np.where(is_constant, 0.0, se))
        found = found.without_interval(too_few, _FEW_CASES).undefined(np.isnan(gap), ONE_CLASS)
        p_values = np.fmax.reduce(2 * special.stdtr(errors.df, -np.abs(gap) / errors.lines))
        p_values = np.where(is_constant | too_few, np.nan, p_values)
        return list(map(Contrast, found.records(), or_none(p_values)))

    def _per_event(self, panel: Panel) -> dict[str, Floats]:
        """What is resampled. The AUC is followed to first order, through DeLong's placements."""
        values = {
            rule: _departures(panel, rule, np.zeros_like(self.means[rule])) for rule in self.worst
        }
        if self.fits:
            never = np.zeros(len(self.cases), bool)
            values["auc"] = np.stack(
                [
                    fit.errors(side, never)[AUC] + panel.segments.spread(fit.values[AUC])
                    for fit, side in zip(self.fits, panel.sides, strict=True)
                ]
            )
        return values


def more_cases(difference: Estimate, cases: float, level: float, tests: int = 1) -> int | None:
    """About how many more cases would give one of `tests` tests its POWER, were the gap real."""
    value, low, high = difference.value, difference.low, difference.high
    if not value or low is None or high is None:
        return None
    error = (value - low if value > 0 else high - value) / -special.ndtri((1 - level) / 2)
    needed = special.ndtri(POWER) - special.ndtri((1 - level) / tests / 2)
    ratio = float(needed * error / abs(value))
    return ceil(float(f"{cases * (ratio * ratio - 1):.2g}")) if 1 < ratio < 1e6 else None


def _departures(panel: Panel, rule: str, means: Floats) -> Floats:
    """Each forecaster's losses less their mean. An infinite one counts as 0, and is never shown."""
    losses = np.stack([side.loss(rule) for side in panel.sides])
    losses[np.isinf(losses)] = 0
    losses -= panel.segments.spread(np.where(np.isinf(means), 0, means))
    return losses


def _resampled(closed: Contrast, gaps: Floats, resampler: Resampler, level: float) -> Contrast:
    gaps, plain = gaps[np.isfinite(gaps)], closed.difference
    if closed.p_value is None or plain.low is None or plain.high is None or len(gaps) < 2:
        return closed
    wide = resampler.percentile(plain, gaps, level)
    tail = float(np.mean(gaps * np.sign(plain.value or 0.0) <= 0))
    if resampler.units.any and 0 < tail < 0.5:
        count = resampler.count
        tail = float(special.stdtr(count - 1, special.ndtri(tail) * sqrt(1 - 1 / count)))
    return Contrast(wide, min(max(closed.p_value, 2 * tail), 1.0))


def _confidence_set(
    scores: list[float], pairs: list[Paired], df: float, seed: int, drawn: Floats | None
) -> list[float | None]:
    if len(scores) < 3 or df < 1:
        return [None for _ in scores] if len(scores) > 2 else []
    variance, beaten = np.zeros((len(scores), len(scores))), np.ones(len(scores))
    for pair in pairs:
        found = pair.main
        variance[pair.a, pair.b] = variance[pair.b, pair.a] = (found.difference.se or 0.0) ** 2
        loser = pair.a if scores[pair.a] > scores[pair.b] else pair.b
        beaten[loser] = min(beaten[loser], 1.0 if found.p_value is None else found.p_value)
    draws = np.empty((0, 0)) if drawn is None else drawn.T
    draws = draws[np.isfinite(draws).all(axis=1)]
    if len(draws) < 2:
        # Only differences matter, so the covariance of scores less the first one's will do.
        covariance = (variance[0] + variance[:, :1] - variance) / 2
        draws = simulated_means(np.array(scores), covariance, df, seed=seed)
    # No one is ruled out whom no rival beats in the smoothed test, which few events cannot fool.
    return list(np.maximum(confidence_set_p_values(np.array(scores), draws), beaten).tolist())
