"""Corrections of probabilities: how each is fitted, and how it is applied.

No correction gives 0 or 1: a finite sample cannot show that something never happens.
"""

from collections.abc import Callable, Mapping
from dataclasses import field, replace

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.calibration import isotonic, logistic
from brierly.stats.calibration.logistic import expit, logit
from brierly.stats.calibration.temperature import LEAST, MOST, Temperatures, tempered
from brierly.stats.sample import Sample
from brierly.stats.tallies.tally import EVENT_SQUARES, EVENTS, OTHER_SQUARES, OTHERS, Tally

# Each method's parameters, at the values that change nothing.
IDENTITY: dict[str, dict[str, float]] = {
    "intercept": {"intercept": 0.0},
    "logistic": {"intercept": 0.0, "slope": 1.0},
    "beta": {"intercept": 0.0, "a": 1.0, "b": 1.0},
    "temperature": {"temperature": 1.0},
    "isotonic": {},
}
_FEWEST_EVENTS = 10
# Where a plain fit would be wild or infinite, one calibrated case at each of these steadies it.
_ANCHORS = np.array([0.05, 0.5, 0.95])


@frozen(slots=True)
class Curve:
    """Forecasts are first brought within `floor` and `ceiling`, since 0 and 1 have no log-odds.

    An isotonic curve has no `parameters`, but `knots` of forecast and corrected value.
    """

    method: str
    floor: float
    ceiling: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    knots: tuple[tuple[float, float], ...] = ()

    def __call__(self, prob: Floats) -> Floats:
        """The corrected probabilities; NaN stays NaN."""
        if self.method == "temperature":
            return tempered(prob, self.parameters["temperature"], self.floor)
        corrected, knots = np.empty(prob.shape), np.array(self.knots).T

        def of_block(rows: slice) -> None:
            held = np.clip(prob[rows], self.floor, self.ceiling)
            found = np.interp(held, knots[0], knots[1]) if self.knots else self._formula(held)
            np.clip(np.where(np.isnan(held), np.nan, found), LEAST, MOST, out=corrected[rows])

        map_blocks(of_block, len(prob), prob.shape[1] if prob.ndim == 2 else 1)
        return corrected

    def _formula(self, prob: Floats) -> Floats:
        given = self.parameters
        slope = given.get("slope", 1.0)
        a, b = given.get("a", slope), given.get("b", slope)
        return expit(given["intercept"] + a * np.log(prob) - b * np.log1p(-prob))


Fitter = Callable[[Bools | None], Curve]


def fitter(method: str, sample: Sample) -> Fitter:
    """What fits the marked rows, or all: by maximum likelihood, with their counts and weights."""
    if method != "temperature":
        needed = Sample(sample.prob, sample.outcome, count=sample.count, weight=sample.weight)
        return lambda rows: _fit(method, needed if rows is None else needed.take(rows.nonzero()[0]))
    temperatures = Temperatures(sample)

    def fit(rows: Bools | None) -> Curve:
        temperature, floor = temperatures.fit(rows)
        return Curve(method, floor, 1.0, {"temperature": temperature})

    return fit


def by_fold(curves: Mapping[int, Curve], fold: Ints, prob: Floats) -> Floats:
    """Each row corrected by the curve of its fold, if that has one."""
    if prob.ndim == 2:
        # Picking rows out of a wide matrix would take longer than correcting them.
        each = np.tile([1.0, LEAST], (fold.max() + 1, 1))
        for at, curve in curves.items():
            each[at] = curve.parameters["temperature"], curve.floor
        return tempered(prob, *each[fold].T)
    corrected = prob.copy()
    for at, curve in curves.items():
        rows = np.flatnonzero(fold == at)
        corrected[rows] = curve(prob[rows])
    return corrected


def _fit(method: str, sample: Sample) -> Curve:
    tally = Tally.of(sample)
    # Weights are scaled to add up to the effective number of cases, so their unit cannot matter.
    totals = tally.totals[:, 0]
    weight = float(totals[EVENTS] + totals[OTHERS])
    scale = weight / float(totals[EVENT_SQUARES] + totals[OTHER_SQUARES])
    cells = _Cells(tally.prob, tally.sums[EVENTS] * scale, tally.sums[OTHERS] * scale)
    inner = cells.take(slice(int(cells.prob[0] == 0), len(tally) - int(cells.prob[-1] == 1)))
    # How near to 0 and to 1 the forecasts came, short of certainty.
    nearest = [float(inner.prob.min(initial=0.25)), 1 - float(inner.prob.max(initial=0.75))]
    gaps = [min(gap, 1 / (weight * scale)) / 2 for gap in nearest]
    limits = Curve(method, max(gaps[0], LEAST), min(1 - gaps[1], MOST))
    if method == "isotonic":
        return _isotonic(limits, cells)
    if len(inner.prob) < len(tally):
        limits = _placing_certainty(_regression(limits, inner), cells, *nearest)
    return _regression(limits, cells)


@frozen(slots=True)
class _Cells:
    """Rising probabilities, with the effective numbers of events and others at each."""

    prob: Floats
    events: Floats
    others: Floats

    def take(self, cells: slice) -> "_Cells":
        return _Cells(self.prob[cells], self.events[cells], self.others[cells])

    def is_enough(self) -> bool:
        """Whether both outcomes are frequent, and no threshold tells them apart without error."""
        if min(self.events.sum(), self.others.sum()) < _FEWEST_EVENTS:
            return False
        events, others = self.prob[self.events > 0], self.prob[self.others > 0]
        return bool(events[0] < others[-1] and others[0] < events[-1])

    def anchored(self) -> "_Cells":
        added = ((self.prob, _ANCHORS), (self.events, _ANCHORS), (self.others, 1 - _ANCHORS))
        return _Cells(*map(np.concatenate, added))


def _regression(limits: Curve, cells: _Cells) -> Curve:
    cells = replace(cells, prob=np.clip(cells.prob, limits.floor, limits.ceiling))
    enough = cells.is_enough() and (limits.method != "beta" or len(cells.prob) > 2)
    found = _parameters(limits.method, cells) if enough else None
    found = found or _parameters(limits.method, cells.anchored()) or IDENTITY[limits.method]
    return replace(limits, parameters=found)


def _parameters(method: str, cells: _Cells) -> dict[str, float] | None:
    prob, offset = cells.prob, None
    if method == "beta":
        features = {"a": np.log(prob), "b": -np.log1p(-prob)}
    elif method == "logistic":
        features = {"slope": logit(prob)}
    else:
        features, offset = {}, logit(prob)
    while True:
        names = ["intercept", *features]
        design = np.array(list(features.values())).reshape(len(features), len(prob))
        start = np.array([[IDENTITY[method][name]] for name in names])
        fitted = logistic.fit(design, cells.events, cells.others, start, offset).coefficients
        if np.isnan(fitted).any():
            return None
        found = dict(zip(names, fitted[:, 0].tolist(), strict=True))
        # A beta curve must not turn back: a term that comes out negative is dropped.
        falling = [name for name in ("a", "b") if found.get(name, 0) < 0]
        if not falling:
            return dict.fromkeys(IDENTITY[method], 0.0) | found
        del features[min(falling, key=found.__getitem__)]


def _placing_certainty(curve: Curve, cells: _Cells, above_0: float, below_1: float) -> Curve:
    """Read 0 and 1 as the forecasts whose corrected values best fit what happened after them.

    They stay beyond all other forecasts, so the order is kept.
    """

    def best(candidates: Floats, at: int) -> float:
        rate = cells.events[at] / (cells.events[at] + cells.others[at])
        return float(candidates[np.abs(curve(candidates) - rate).argmin()])

    floor, ceiling = curve.floor, curve.ceiling
    if cells.prob[0] == 0:
        floor = best(np.geomspace(floor, max(0.9 * above_0, floor), 200), 0)
    if cells.prob[-1] == 1:
        ceiling = best(1 - np.geomspace(1 - ceiling, max(0.9 * below_1, 1 - ceiling), 200), -1)
    return replace(curve, floor=floor, ceiling=ceiling)


def _isotonic(limits: Curve, cells: _Cells) -> Curve:
    """Lines between the steps' centres. Each step gets one more case, at its mean forecast."""
    steps = isotonic.steps(Tally(cells.prob, np.stack([cells.events, cells.others])))
    cases = steps.sums.sum(axis=0)
    starts = np.searchsorted(cells.prob, steps.prob)
    said = np.add.reduceat(cells.prob * (cells.events + cells.others), starts) / cases
    said = np.maximum.accumulate(np.clip(said, limits.floor, limits.ceiling))
    rates = isotonic.fit_rows(((steps.sums[EVENTS] + said) / (cases + 1))[None], cases + 1)[0]
    knots = zip(said.tolist(), np.clip(rates, LEAST, MOST).tolist(), strict=True)
    return replace(limits, knots=tuple(knots))
