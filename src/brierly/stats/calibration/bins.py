"""Bins of probability: the reliability table and Murphy's binned decomposition."""

from dataclasses import dataclass, replace
from functools import partial
from math import inf, sqrt

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import is_long_and_sorted, map_blocks, sum_blocks
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import critical, wilson
from brierly.stats.inference.units import Remembered, Units
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import CASES, EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

THIN = 30
# A bin's own design effect is too noisy to use with fewer units than this.
_FEWEST_UNITS = 5
_EMPTY = Estimate.undefined("undefined: no forecast fell in this bin")


@dataclass(frozen=True, slots=True)
class Bin:
    """`thin` marks fewer than 30 cases, or weights or dependence that leave fewer in effect.

    With censoring, `at_risk` counts those still followed at the horizon.
    """

    low: float
    high: float
    n: float
    events: float
    mean_prob: float | None
    observed: Estimate
    thin: bool
    at_risk: int | None = None


@dataclass(frozen=True, slots=True)
class Binned:
    """Brier = reliability - resolution + uncertainty + within_variance - within_covariance."""

    reliability: float
    resolution: float
    uncertainty: float
    within_variance: float | None
    within_covariance: float | None


@dataclass(frozen=True, slots=True)
class BinSums:
    """Per bin: cases, squared weights, and weighted sums of 1, y, p, p squared and p x y."""

    low: Floats
    high: Floats
    sums: Floats

    @classmethod
    def of(cls, tally: Tally, edges: Floats | None) -> "BinSums":
        """Bins are closed on the left, the last on both sides. No edges: one per probability."""
        low, high = (tally.prob, tally.prob) if edges is None else (edges[:-1], edges[1:])
        cuts = np.append(np.searchsorted(tally.prob, low), len(tally))

        def add_up(cells: slice) -> Floats:
            prob, block = tally.prob[cells], tally.sums[:, cells]
            terms = np.empty((7 if tally.weighted else 5, len(prob)))
            np.add(block[EVENTS], block[OTHERS], out=terms[0])
            terms[1] = block[EVENTS]
            np.multiply(terms[:2], prob, out=terms[2:4])
            np.multiply(terms[2], prob, out=terms[4])
            if tally.weighted:
                terms[5], terms[6] = block[CASES], block[EVENT_SQUARES] + block[OTHER_SQUARES]
            local = np.minimum(np.maximum(cuts - cells.start, 0), len(prob))
            filled = (local[1:] > local[:-1]).nonzero()[0]
            sums = np.zeros((len(terms), len(low)))
            sums[:, filled] = np.add.reduceat(terms, local[filled], axis=1)
            return sums

        sums = sum_blocks(add_up, len(tally), width=2)
        order = [5, 6, 0, 1, 2, 4, 3] if tally.weighted else [0, 0, 0, 1, 2, 4, 3]
        return cls(low, high, sums.take(order, axis=0))

    def __add__(self, other: "BinSums") -> "BinSums":
        return BinSums(self.low, self.high, self.sums + other.sums)

    def with_whole_counts(self) -> "BinSums":
        """For unweighted cases that were split in two, and added up again with rounding."""
        return replace(self, sums=np.vstack([np.rint(self.sums[:4]), self.sums[4:]]))

    def whole(self) -> "BinSums":
        """Everything in one bin."""
        return BinSums(self.low[:1], self.high[-1:], self.sums.sum(axis=1, keepdims=True))

    def holding(self, prob: Floats) -> Ints:
        return bin_of(self.low, prob)


def bin_of(low: Floats, prob: Floats) -> Ints:
    """The bin of each probability, given the bins' lower edges."""
    if not is_long_and_sorted(prob):
        if len(low) > 64 or len(prob) < 2048:
            return np.searchsorted(low[1:], prob, side="right")
        # A search guesses wrong at every other turn, and a few comparisons never do.
        return np.concatenate(
            map_blocks(partial(_edges_below, low, prob), len(prob)), dtype=np.intp
        )
    if len(low) * 16 < len(prob):
        starts = np.searchsorted(prob, low[1:])
        return np.repeat(np.arange(len(low)), np.diff(starts, prepend=0, append=len(prob)))
    # A stable sort merges the two in one pass, which puts each probability after its edges.
    merged = np.argsort(np.concatenate([low[1:], prob]), kind="stable")
    return np.flatnonzero(merged >= len(low) - 1) - np.arange(len(prob))


def _edges_below(low: Floats, prob: Floats, rows: slice) -> Ints:
    count = np.zeros(len(prob[rows]), np.int8)
    for edge in low[1:]:
        count += (prob[rows] >= edge).view(np.int8)
    return count


def table(bins: BinSums, level: float, units: Units | None = None) -> tuple[Bin, ...]:
    """Each bin's event rate with Wilson's interval, on its effective number of cases."""
    effects = [1.0] * len(bins.low) if units is None else _design_effects(bins, units).tolist()
    reach = critical(level, inf if units is None else max(units.count - 1, 1))
    rows = []
    columns = zip(bins.low.tolist(), bins.high.tolist(), effects, bins.sums.T.tolist(), strict=True)
    for low, high, effect, (cases, squares, weight, events, prob, _, _) in columns:
        if not weight:
            rows.append(Bin(low, high, 0, 0, None, _EMPTY, True))
            continue
        rate, size = min(events / weight, 1.0), weight * weight / squares / effect
        method = "Wilson" if abs(size - cases) < 1e-9 * cases else "Wilson, on the effective n"
        observed = Estimate.between(
            rate, *wilson(rate, size, reach), sqrt(rate * (1 - rate) / size), method
        )
        mean_prob = min(max(prob / weight, low), high)
        thin = size < THIN - 1e-9
        rows.append(Bin(low, high, tidy(cases), tidy(rate * cases), mean_prob, observed, thin))
    return tuple(rows)


def with_follow_up(rows: tuple[Bin, ...], sample: Sample, follow_up: FollowUp) -> tuple[Bin, ...]:
    """Counts of subjects, censored or not, in place of the weighted counts."""
    place = bin_of(np.array([row.low for row in rows]), sample.prob)
    kind = sample.outcome + 2 * follow_up.seen_out.view(np.int8)
    kinds = np.bincount(3 * place + kind, minlength=3 * len(rows)).reshape(-1, 3)
    counts = [each.tolist() for each in (kinds.sum(axis=1), kinds[:, 1], kinds[:, 2])]
    return tuple(
        replace(row, n=n, events=events, at_risk=at_risk)
        for row, n, events, at_risk in zip(rows, *counts, strict=True)
    )


def tidy(count: float) -> float:
    """A number of cases, as an integer unless time shares or weights have split cases."""
    return round(count) if abs(count - round(count)) < 1e-6 else count


def decompose(categories: list[BinSums], factor: float = 1.0) -> Binned:
    """Murphy's terms, with the two that make them add up, summed over categories."""
    terms = [0.0] * 5
    for bins in categories:
        total, all_events = bins.sums[2:4].sum(axis=1).tolist()
        base_rate, share = all_events / total, factor / total
        terms[2] += factor * base_rate * (1 - base_rate)
        for weight, events, prob, prob_squared, prob_events in bins.sums[2:].T.tolist():
            if weight:
                rate, mean_prob = events / weight, prob / weight
                terms[0] += share * weight * (mean_prob - rate) ** 2
                terms[1] += share * weight * (rate - base_rate) ** 2
                terms[3] += share * max(prob_squared - prob * mean_prob, 0.0)
                terms[4] += share * 2 * (prob_events - prob * rate)
    return Binned(*terms)


def expected_error(bins: BinSums) -> float:
    """ECE: the mean gap between a bin's forecast and its event rate."""
    weight, events, prob = bins.sums[2:5]
    return float(np.abs(events - prob).sum() / weight.sum())


def _design_effects(bins: BinSums, units: Units) -> Floats:
    """By how much dependence multiplies the variance of each bin's event rate; at least 1."""
    squares, weight, events = bins.sums[1:4]
    rate = np.divide(events, weight, out=np.zeros_like(weight), where=weight > 0)
    holding = Remembered(lambda sample: bins.holding(sample.prob))
    errors = units.table(lambda rows: rows.outcome - rate.take(holding(rows)), holding, len(rate))
    place, error = errors.indices, errors.data
    present = np.bincount(place, error != 0, len(rate))
    dependent = np.bincount(place, error * error, len(rate))
    independent = squares * rate * (1 - rate)
    known = (present >= _FEWEST_UNITS) & (independent > 1e-12 * squares)
    if not known.any():
        return np.full(len(rate), max(bins.sums[0].sum() / units.count, 1.0))
    dependent = dependent[known] * present[known] / (present[known] - 1)
    effects = np.full(len(rate), dependent.sum() / independent[known].sum())
    effects[known] = dependent / independent[known]
    most = np.divide(weight**2, squares, out=np.ones_like(weight), where=weight > 0)
    return np.asarray(np.maximum(np.minimum(effects, most), 1.0))
