"""Paired differences between forecasters, with intervals and tests, from their summary."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import ceil, inf, isnan, sqrt

import numpy as np
from scipy import special

from brierly.stats.arrays import Floats
from brierly.stats.comparison import paired_parts
from brierly.stats.comparison.confidence_set import confidence_set_p_values, simulated_means
from brierly.stats.comparison.paired_parts import AUC, RELIABILITY, RESOLUTION, Fit, Scatter, Split
from brierly.stats.comparison.paired_summary import PairedSummary, Panel, pair_powers
from brierly.stats.discrimination.auc import ONE_CLASS
from brierly.stats.inference import bootstrap
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import ONE_UNIT, Between, Spread, critical
from brierly.stats.inference.moments import SQUARED
from brierly.stats.inference.units import RowUnits, Units, units_of
from brierly.stats.sample import Sample

IDENTICAL = "test undefined: the two score the same on every event"
CONSTANT = "test undefined: the difference never varies"
ONE_EVENT = "test undefined: there is only one event"
_INFINITE = "infinite: one of them gave a probability of 0 to something that happened"
_BOTH_INFINITE = "undefined: both log losses are infinite"
POWER = 0.8
# Units whose totals vary this little, beside their rows, differ by rounding alone.
_ROUNDING = 1e-20


@dataclass(frozen=True, slots=True)
class Contrast:
    """A difference, and the two-sided p-value of there being none."""

    difference: Estimate
    p_value: float | None


@dataclass(frozen=True, slots=True)
class Duel:
    """The forecasters at places `a` and `b`. `losses` has one contrast per rule."""

    a: int
    b: int
    losses: dict[str, Contrast]
    auc: Contrast | None
    split: Split | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """`set_p_values` is the model confidence set's, for three or more forecasters."""

    summary: PairedSummary
    duels: list[Duel]
    set_p_values: list[float | None]


@dataclass(frozen=True, slots=True)
class Resamples:
    """By rule, and for "auc": each forecaster's value in each of the same resamples."""

    values: dict[str, Floats]
    units: RowUnits | None


def compare_panel(panel: Panel, level: float, resamples: int = 0, seed: int = 0) -> Comparison:
    """Both passes over rows that are in memory."""
    summary, units = PairedSummary.of(panel), units_of(panel)
    fits, scatter = Fit.of_each(summary), None
    if fits:
        scatter = Scatter.of(panel, fits) if units is None else Scatter.over(units, fits)
    drawn = _resample(panel, summary, fits, resamples, seed) if resamples else None
    return compare_summary(summary, units, level, seed, fits, scatter, drawn)


def compare_summary(
    summary: PairedSummary,
    units: Units | None,
    level: float,
    seed: int,
    fits: list[Fit],
    scatter: Scatter | None = None,
    drawn: Resamples | None = None,
) -> Comparison:
    """`units` must hand panels to its influences, and `fits` is `Fit.of_each(summary)`.

    Numeric forecasts have neither fits nor `scatter`.
    """
    pairs = list(combinations(range(len(summary.scores)), 2))
    losses = {rule: _of_rule(summary, rule, pairs, units, level) for rule in summary.rules}
    areas = _of_auc(fits, scatter, pairs, units, level)
    if drawn is not None:
        resampled = partial(_resampled, pairs, drawn, level)
        losses = {rule: resampled(rule, found) for rule, found in losses.items()}
        areas = areas and resampled("auc", areas)
    splits = _splits(fits, scatter, pairs, paired_parts.split_reach(level, summary.cases, units))
    duels = [
        Duel(
            *pair,
            {rule: found[at] for rule, found in losses.items()},
            areas[at] if areas else None,
            splits[at] if splits and losses[summary.main][at].p_value is not None else None,
        )
        for at, pair in enumerate(pairs)
    ]
    return Comparison(summary, duels, _confidence_set(summary, duels, units, seed, drawn))


def more_cases(difference: Estimate, cases: float, level: float, tests: int = 1) -> int | None:
    """About how many more cases would give one of `tests` tests its POWER, were the gap real."""
    value, low, high = difference.value, difference.low, difference.high
    if not value or low is None or high is None:
        return None
    error = (value - low if value > 0 else high - value) / critical(level)
    reach = critical(1 - (1 - level) / tests) + float(special.ndtri(POWER))
    ratio = reach * error / abs(value)
    return ceil(float(f"{cases * (ratio * ratio - 1):.2g}")) if 1 < ratio < 1e6 else None


def _of_rule(
    summary: PairedSummary,
    rule: str,
    pairs: list[tuple[int, int]],
    units: Units | None,
    level: float,
) -> list[Contrast]:
    sums, means = summary.rules[rule].sums, summary.rules[rule].means.tolist()
    worst = summary.scoring.worst.get(rule, inf)
    if units is not None:
        totals = [units.totals(partial(_departure, rule, *one)) for one in enumerate(means)]
        powers = pair_powers(np.stack(totals), np.ones((1, units.count)))[:, :, 0, 2:]
        powers[powers[:, :, 0] <= _ROUNDING * sums[:, :, SQUARED, 2]] = 0

    def contrast(a: int, b: int) -> Contrast:
        if inf in (means[a], means[b]):
            reason = _BOTH_INFINITE if means[a] == means[b] else _INFINITE
            return Contrast(Estimate.undefined(reason), None)
        between = Between(units.count, units.name, *powers[a, b].tolist()) if units else None
        spread = Spread.over(sums[a, b], summary.cases, between)
        if spread.even is not None:
            # Between equals, one lucky event makes a skew that must not shorten the other side.
            spread = replace(spread, lean=0.0, freedom=min(spread.freedom, summary.cases - 1))
        found, p_value = spread.estimate(level, -worst, worst), spread.p_value()
        if p_value is None and spread.se is None:
            found = Estimate(spread.mean, reason=ONE_UNIT if units else ONE_EVENT)
        elif p_value is None:
            found = replace(found, reason=CONSTANT if sums[a, b, SQUARED, 2] else IDENTICAL)
        return Contrast(found, p_value)

    return [contrast(a, b) for a, b in pairs]


def _departure(rule: str, at: int, mean: float, panel: Sample) -> Floats:
    """A censored row's loss may be infinite; it has no weight."""
    assert isinstance(panel, Panel)
    loss = panel.sides[at].loss(rule)
    return np.where(np.isfinite(loss), loss, 0) - (mean if mean < inf else 0)


def _of_auc(
    fits: list[Fit],
    scatter: Scatter | None,
    pairs: list[tuple[int, int]],
    units: Units | None,
    level: float,
) -> list[Contrast]:
    if not fits or isnan(fits[0].values[AUC]):
        return [Contrast(Estimate.undefined(ONE_CLASS), None)] * len(pairs) if fits else []
    freedom = min(fits[0].rarest, inf if units is None else units.count) - 1
    method = "DeLong, paired" + ("" if len(fits[0].tallies) == 1 else ", mean over categories")
    method += "" if units is None else f", over {units.count:,} {units.name}"
    reach = critical(level, max(freedom, 1))

    def contrast(a: int, b: int) -> Contrast:
        gap = fits[a].values[AUC] - fits[b].values[AUC]
        if scatter is None or freedom < 1 - 1e-9:
            few = "no interval: it needs two independent events and non-events"
            return Contrast(Estimate(gap, reason=few), None)
        se = sqrt(max(scatter.variance[AUC, a, b], 0.0))
        if se < 1e-14:
            return Contrast(Estimate(gap, se=0.0, reason=CONSTANT), None)
        low, high = max(gap - reach * se, -1.0), min(gap + reach * se, 1.0)
        p_value = 2 * float(special.stdtr(freedom, -abs(gap) / se))
        return Contrast(Estimate.between(gap, low, high, se, method), p_value)

    return [contrast(a, b) for a, b in pairs]


def _splits(
    fits: list[Fit], scatter: Scatter | None, pairs: list[tuple[int, int]], reach: float
) -> list[Split]:
    if scatter is None:
        return []
    chance = (scatter.inflation * [fit.chance for fit in fits]).tolist()
    return [
        paired_parts.split(
            (ours[RELIABILITY] - theirs[RELIABILITY], ours[RESOLUTION] - theirs[RESOLUTION]),
            scatter.variance[RELIABILITY:, a, b].tolist(),
            (chance[a], chance[b]),
            reach,
        )
        for a, b in pairs
        for ours, theirs in [(fits[a].values, fits[b].values)]
    ]


def _resample(
    panel: Panel, summary: PairedSummary, fits: list[Fit], draws: int, seed: int
) -> Resamples:
    """The AUC is followed to first order, through DeLong's placements."""
    resampler, count = bootstrap.Resampler(panel, draws, seed), len(panel.sides)
    values = [_departure(rule, at, 0.0, panel) for rule in summary.rules for at in range(count)]
    if fits:
        errors = paired_parts.auc_errors(panel, fits)
        values += [error + fit.values[AUC] for error, fit in zip(errors, fits, strict=True)]
    means = resampler.means(values).reshape(-1, count, draws)
    return Resamples(dict(zip([*summary.rules, "auc"], means, strict=False)), resampler.units)


def _resampled(
    pairs: list[tuple[int, int]], drawn: Resamples, level: float, name: str, closed: list[Contrast]
) -> list[Contrast]:
    """Resamples hold no outcome that the sample lacks, so with few events their interval is too
    narrow. Each limit is therefore the wider of theirs and the closed form's."""
    found = []
    for (a, b), one in zip(pairs, closed, strict=True):
        gaps, plain = drawn.values[name][a] - drawn.values[name][b], one.difference
        gaps = gaps[np.isfinite(gaps)]
        if one.p_value is None or plain.low is None or plain.high is None or len(gaps) < 2:
            found.append(one)
            continue
        wide = bootstrap.percentile(plain, gaps, level, drawn.units)
        wide = replace(
            wide,
            low=min(plain.low, inf if wide.low is None else wide.low),
            high=max(plain.high, -inf if wide.high is None else wide.high),
            method=f"{wide.method}, no narrower than the closed form",
        )
        tail = float(np.mean(gaps * np.sign(plain.value or 0.0) <= 0))
        if drawn.units is not None and 0 < tail < 0.5:
            count = drawn.units.count
            tail = float(special.stdtr(count - 1, special.ndtri(tail) * sqrt(1 - 1 / count)))
        found.append(Contrast(wide, min(max(one.p_value, 2 * tail), 1.0)))
    return found


def _confidence_set(
    summary: PairedSummary,
    duels: list[Duel],
    units: Units | None,
    seed: int,
    drawn: Resamples | None,
) -> list[float | None]:
    scores = summary.scores
    freedom = (summary.cases if units is None else units.count) - 1
    if len(scores) < 3 or freedom < 1:
        return [None for _ in scores] if len(scores) > 2 else []
    variance, beaten = np.zeros((len(scores), len(scores))), np.ones(len(scores))
    for duel in duels:
        found = duel.losses[summary.main]
        variance[duel.a, duel.b] = variance[duel.b, duel.a] = (found.difference.se or 0.0) ** 2
        loser = duel.a if scores[duel.a] > scores[duel.b] else duel.b
        beaten[loser] = min(beaten[loser], 1.0 if found.p_value is None else found.p_value)
    draws = np.empty((0, 0)) if drawn is None else drawn.values[summary.main].T
    draws = draws[np.isfinite(draws).all(axis=1)]
    if len(draws) < 2:
        # Only differences matter, so the covariance of scores less the first one's will do.
        covariance = (variance[0] + variance[:, :1] - variance) / 2
        draws = simulated_means(scores, covariance, freedom, seed=seed)
    # No one is ruled out whom no rival beats in the smoothed test, which few events cannot fool.
    return list(np.maximum(confidence_set_p_values(scores, draws), beaten).tolist())
