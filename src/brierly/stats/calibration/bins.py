"""Bins of probability: the reliability table and Murphy's binned decomposition."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.calibration import jeffreys
from brierly.stats.inference.estimate import Estimate, Estimates, tidy
from brierly.stats.inference.means import proportions
from brierly.stats.inference.units import Between, Influence, UnitSums
from brierly.stats.lookup import place_among
from brierly.stats.records import records
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments, widened
from brierly.stats.tallies.tally import CASES, EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

THIN = 30
# A bin's own design effect is too noisy to use with fewer units than this.
_FEWEST_UNITS = 5
_EMPTY = Estimate.undefined("undefined: no forecast fell in this bin")


@frozen(slots=True)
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
    jeffreys_p: float | None = None
    at_risk: int | None = None


@frozen(slots=True)
class Binned:
    """Brier = reliability - resolution + uncertainty + within_variance - within_covariance."""

    reliability: float
    resolution: float
    uncertainty: float
    within_variance: float | None
    within_covariance: float | None


@frozen(slots=True)
class BinSums:
    """Per bin: cases, squared weights, and weighted sums of 1, y, p, p squared and p x y.

    `segments` are each group's bins. Where all groups have the same, `edges` holds them.
    """

    low: Floats
    high: Floats
    sums: Floats
    segments: Segments
    edges: Floats | None = None

    @classmethod
    def of(cls, tally: Tally, edges: Floats | None) -> "BinSums":
        """Bins are closed on the left, the last on both sides. No edges: one per probability."""
        if edges is None:
            low, high, segments, cuts = (
                tally.prob,
                tally.prob,
                tally.segments,
                np.arange(len(tally)),
            )
        else:
            low, high, segments = _tiled(edges, len(tally.segments))
            is_short = len(tally) < len(low)
            cuts = _first_cells(tally, edges) if is_short else tally.cuts(low, segments)

        def add_up(cells: slice, _: slice, bins: Segments) -> Floats:
            prob, block = tally.prob[cells], tally.sums[:, cells]
            terms = np.empty((7 if tally.weighted else 5, len(prob)))
            np.add(block[EVENTS], block[OTHERS], out=terms[0])
            terms[1] = block[EVENTS]
            np.multiply(terms[:2], prob, out=terms[2:4])
            np.multiply(terms[2], prob, out=terms[4])
            if tally.weighted:
                terms[5], terms[6] = block[CASES], block[EVENT_SQUARES] + block[OTHER_SQUARES]
            return bins.sum(terms)

        sums = Segments(np.append(cuts, len(tally))).sum_blocks(add_up, width=2)
        order = [5, 6, 0, 1, 2, 4, 3] if tally.weighted else [0, 0, 0, 1, 2, 4, 3]
        return cls(low, high, sums.take(order, axis=0), segments, edges)

    @classmethod
    def between(cls, edges: Floats, sums: Floats) -> "BinSums":
        """From sums of shape (7, groups, bins)."""
        low, high, segments = _tiled(edges, sums.shape[1])
        return cls(low, high, sums.reshape(len(sums), -1), segments, edges)

    @classmethod
    def stacked(cls, parts: Sequence["BinSums"]) -> "BinSums":
        """The groups of all, one after the other. All have the same `edges`, or none."""
        if len(parts) == 1:
            return parts[0]
        low, high, sums = (
            np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in ("low", "high", "sums")
        )
        segments = Segments.joined([part.segments for part in parts])
        return cls(low, high, sums, segments, parts[0].edges)

    def __add__(self, other: "BinSums") -> "BinSums":
        return replace(self, sums=self.sums + other.sums)

    def widened(self, places: Ints, count: int) -> "BinSums":
        assert self.edges is not None
        by_group = self.sums.reshape(len(self.sums), len(places), -1).swapaxes(1, 2)
        return BinSums.between(self.edges, widened(by_group, places, count).swapaxes(1, 2))

    def whole(self) -> "BinSums":
        """Each group's cases in one bin."""
        return BinSums.between(np.array([0.0, 1.0]), self.segments.sum(self.sums)[..., None])

    @property
    def most(self) -> int:
        """The most bins of any group."""
        return int(self.segments.sizes.max())

    @property
    def rates(self) -> Floats:
        weight, events = self.sums[2:4]
        return np.asarray(np.minimum(events / np.where(weight > 0, weight, 1), 1.0))

    def holding(self, prob: Floats, groups: Segments) -> Ints:
        """Each probability's bin, counted within its group."""
        if self.edges is not None:
            return place_among(self.edges[:-1], prob)
        place = place_among(self.low, prob, self.segments, groups)
        return place - groups.spread(self.segments.starts)

    def influence(self, sample: Sample) -> Influence:
        """Each case's departure from its bin's event rate."""
        place = self.holding(sample.prob, sample.segments)
        place = place.astype(np.min_scalar_type(-self.most))
        rate = self.rates.take(sample.segments.spread(self.segments.starts) + place)
        return Influence(np.subtract(sample.outcome, rate, out=rate), place, self.most)


def _first_cells(tally: Tally, edges: Floats) -> Ints:
    """Where each group's bins start in the tally, by looking up the cells and not the edges."""
    count = len(edges) - 1
    place = place_among(edges[:-1], tally.prob) + count * tally.segments.ids
    return Segments.of_sizes(np.bincount(place, minlength=count * len(tally.segments))).starts


def _tiled(edges: Floats, groups: int) -> tuple[Floats, Floats, Segments]:
    segments = Segments(np.arange(groups + 1) * (len(edges) - 1))
    if groups == 1:
        return edges[:-1], edges[1:], segments
    return np.tile(edges[:-1], groups), np.tile(edges[1:], groups), segments


def observed(
    bins: BinSums, level: float, sums: UnitSums, name: str
) -> tuple[Ints, Estimates, Floats]:
    """The bins with cases, the event rate of each with Wilson's interval, and its effective number
    of cases. Dependent rows need the sums of `BinSums.influence` under this name."""
    filled = bins.sums[2].nonzero()[0]
    cases, squares, weight = bins.sums[:3, filled]
    effects, df = np.swapaxes(
        [np.array([[1.0], [np.inf]]).repeat(len(filled), axis=1)]
        + [_design_effects(bins, cut, name)[:, filled] for cut in sums.cuts],
        0,
        1,
    )
    size = weight * weight / squares / effects
    return filled, proportions(bins.rates[filled], size, cases, level, df), size.min(axis=0)


def tables(
    bins: BinSums, level: float, sums: UnitSums, subjects: Floats | None = None
) -> list[tuple[Bin, ...]]:
    """Each group's bins. With censoring, `subject_counts` take the place of the weighted counts."""
    filled, rates, size = observed(bins, level, sums, "bins")
    cases, _, weight, _, prob = bins.sums[:5, filled]
    low, high = bins.low[filled], bins.high[filled]
    mean_prob = np.minimum(np.maximum(prob / weight, low), high)
    columns = (low.tolist(), high.tolist(), tidy(cases), tidy(rates.value * cases))
    thin, p_values = (size < THIN - 1e-9).tolist(), jeffreys.p_values(bins.sums[:, filled]).tolist()
    found = records(Bin, *columns, mean_prob.tolist(), rates.records(), thin, p_values)
    if len(filled) < len(bins.low):
        own = slice(None if bins.edges is None else len(bins.edges) - 1)
        ends = list(zip(bins.low[own].tolist(), bins.high[own].tolist(), strict=True))
        empty = {one: Bin(*one, 0, 0, None, _EMPTY, True) for one in set(ends)}
        every = np.tile(np.fromiter(map(empty.get, ends), object), len(bins.low) // len(ends))
        every[filled] = np.fromiter(found, object, len(found))
        found = every.tolist()
    if subjects is not None:
        counts = zip(found, *map(tidy, subjects), strict=True)
        found = [replace(one, n=n, events=events, at_risk=left) for one, n, events, left in counts]
    return bins.segments.tuples(found)


def subject_counts(bins: BinSums, sample: Sample, seen_out: Bools) -> Floats:
    """Per bin: the subjects, censored or not, the events, and those still at risk."""
    groups = sample.segments
    place = bins.holding(sample.prob, groups) + groups.spread(bins.segments.starts)
    state = sample.outcome + 2 * seen_out.view(np.int8)
    counts = np.bincount(3 * place + state, minlength=3 * len(bins.low)).reshape(-1, 3)
    return np.array([counts.sum(axis=1), counts[:, 1], counts[:, 2]], float)


def decompose(bins: BinSums) -> Floats:
    """The terms of `Binned` for each group: Murphy's, with the two that make them add up."""
    groups, (weight, events, prob, prob_squared, prob_events) = bins.segments, bins.sums[2:]
    total, all_events = groups.sum(bins.sums[2:4])
    base_rate, divisor = all_events / total, np.where(weight > 0, weight, 1)
    rate, mean_prob = events / divisor, prob / divisor
    terms = [
        weight * (mean_prob - rate) ** 2,
        weight * (rate - groups.spread(base_rate)) ** 2,
        np.maximum(prob_squared - prob * mean_prob, 0.0),
        2 * (prob_events - prob * rate),
    ]
    reliability, resolution, *within = groups.sum(np.array(terms)) / total
    return np.array([reliability, resolution, base_rate * (1 - base_rate), *within])


def expected_error(bins: BinSums) -> Floats:
    """ECE: the mean gap between a bin's forecast and its event rate."""
    weight, events, prob = bins.sums[2:5]
    return bins.segments.sum(np.abs(events - prob)) / bins.segments.sum(weight)


@np.errstate(all="ignore")
def _design_effects(bins: BinSums, sums: UnitSums, name: str) -> Floats:
    """By how much dependence multiplies the variance of each bin's event rate, at least by 1,
    and then the degrees of freedom of that variance.

    A bin with few units takes the effect of its group's other bins or, with none, the largest.
    """
    groups, (cases, squares, weight), rate = bins.segments, bins.sums[:3], bins.rates
    units, (keys, error) = sums.units, sums.sums[name].folded()
    unit, cell = np.divmod(keys, bins.most)
    place = groups.starts.take(units.segments.ids.take(unit)) + cell
    # How alike neighbouring blocks of time are shows best in all bins together.
    totals = np.bincount(unit, error, units.segments.length).astype(np.float64, copy=False)
    overall = Between.of(units, totals)
    # A unit whose errors cancel, but for rounding, tells nothing of their spread.
    present = np.bincount(place, error * error > 1e-20 * squares.take(place), len(rate))
    independent = squares * rate * (1 - rate)
    known = (present >= _FEWEST_UNITS) & (independent > 1e-12 * squares)
    dependent = np.bincount(place, error * error * units.jackknife.take(unit), len(rate))
    dependent = dependent * groups.spread(overall.serial) * present / (present - 1)
    ours, theirs = groups.sum(np.where(known, [dependent, independent], 0))
    most = np.where(weight > 0, weight**2 / squares, 1)
    effects = np.minimum(
        np.where(known, dependent / independent, groups.spread(ours / theirs)), most
    )
    largest = groups.spread(groups.sum(cases) / units.effective)
    effects = np.maximum(np.where(groups.spread(theirs > 0), effects, largest), 1.0)
    df = np.minimum(groups.spread(overall.df), np.where(known, present - 1, np.inf))
    return np.where(groups.spread(units.dependent), [effects, df], [[1.0], [np.inf]])
