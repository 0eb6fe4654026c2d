"""Who serves a decision best, by the probability at which one would act.

One acts on a forecast at or above the threshold. The Murphy diagram and the decision curve put
forecasters in the same order at each threshold, on different scales.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from brierly.frozen import frozen
from brierly.stats import stretches
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.blocks import sum_blocks
from brierly.stats.comparison.panel import Panel
from brierly.stats.inference.estimate import chosen
from brierly.stats.inference.keyed import Keyed
from brierly.stats.inference.units import CLUSTERS, Units, UnitSums
from brierly.stats.sample import Sample
from brierly.stats.segments import Segments
from brierly.stats.stretches import Cut
from brierly.stats.tallies.grid import snapped
from brierly.stats.tallies.tally import EVENTS, OTHERS, Tally

Line = tuple[float, ...]
_TIE = 1e-12
# At each threshold the leader is tested against this many, the nearest.
_RIVALS = 3
_MOST_CURVES = 1000
# Whole percents, and steps that are finer by each power of ten; with the event rate under which
# each threshold is used.
_POWERS = np.arange(8, 1, -1)
_GRID = np.concatenate([np.arange(1, 100) / 10.0**k for k in _POWERS])
_GRID, _LAST = np.unique(_GRID[::-1], return_index=True)
_USED_UNDER = np.where(_POWERS > 2, 50 / 10.0**_POWERS, 2).repeat(99)[::-1][_LAST]


@frozen(slots=True)
class Stretch:
    """From threshold `low` to `high`, the forecaster at this place had clearly the lowest cost."""

    forecaster: int
    low: float
    high: float


@frozen(slots=True)
class Curves:
    """`murphy` and `net_benefit` have a line for each forecaster; `act_on_all` is the net benefit
    of always acting. The area under a Murphy line is the Brier score."""

    threshold: Line
    murphy: tuple[Line, ...]
    net_benefit: tuple[Line, ...]
    act_on_all: Line
    wins: tuple[Stretch, ...]


def grids(rates: Floats) -> tuple[Floats, Bools]:
    """Every whole percent and, for rare events, finer steps down to well below their rate: the
    thresholds for any of these rates, and for each rate those that are its own."""
    is_own = np.where(rates > 0, rates, 1)[:, None] < _USED_UNDER
    is_used = is_own.any(axis=0)
    return _GRID[is_used], is_own[:, is_used]


@frozen
class Contest:
    """Each forecaster's tally of the same cases in one group: of the event, or of a category."""

    tallies: Sequence[Tally]
    units: Units
    label: int = 0

    def answers(self, panel: Panel) -> dict[str, Floats]:
        """What the test needs of the rows."""
        if not self._pairs:
            return {}
        found = {f"apart {self.label}": self._apart(panel).ravel()}
        if stretches.are_clustered(self.units) or panel.sides[0].events is not None:
            for at, unit in enumerate((panel.unit, panel.other_unit)[: len(self._cuts)]):
                found[f"heaps {self.label} {at}"] = self._by_heap(panel, unit).ravel()
        return found

    def curves(self, sums: UnitSums, level: float, contests: int = 1) -> Curves:
        """The test allows for this many `contests`."""
        threshold, rate, (missed, false_alarms) = self._threshold, self._rate, self._errors
        odds = threshold / (1 - threshold)
        return Curves(
            tuple(threshold.tolist()),
            tuple(map(tuple, (2 * self._costs).tolist())),
            tuple(map(tuple, (rate - missed - odds * false_alarms).tolist())),
            tuple((rate - odds * (1 - rate)).tolist()),
            self._wins(self._p_values(sums), 1 - level, contests) if self._pairs else (),
        )

    @cached_property
    def _rate(self) -> float:
        events, others = self.tallies[0].totals[:2, 0].tolist()
        return float(events / (events + others))

    @cached_property
    def _threshold(self) -> Floats:
        return grids(np.array([self._rate]))[0]

    @cached_property
    def _below(self) -> Floats:
        """`stretches.sums_of` what lies below each threshold, by forecaster."""
        each = (
            stretches.sums_of(one, stretches.cells_between(one, self._threshold))
            for one in self.tallies
        )
        return np.stack(list(each), axis=1).cumsum(axis=2)

    @cached_property
    def _errors(self) -> Floats:
        """The shares of all cases that are misses, and false alarms."""
        below, every = self._below[:2, :, :-1], self._below[:2, :, -1:]
        return np.asarray([below[EVENTS], every[OTHERS] - below[OTHERS]] / every.sum(axis=0))

    @cached_property
    def _costs(self) -> Floats:
        missed, false_alarms = self._errors
        return np.asarray(self._threshold * false_alarms + (1 - self._threshold) * missed)

    @cached_property
    def _places(self) -> Ints:
        """At each threshold the leader, and then the nearest rivals."""
        return np.argsort(np.round(self._costs, 14), axis=0, kind="stable")[: _RIVALS + 1]

    @cached_property
    def _leads(self) -> Floats:
        costs = np.take_along_axis(self._costs, self._places, axis=0)
        return np.asarray(costs[1:] - costs[0])

    @cached_property
    def _pair_codes(self) -> Ints:
        first, others = self._places[0], self._places[1:]
        return np.asarray(np.minimum(first, others) * len(self.tallies) + np.maximum(first, others))

    @cached_property
    def _pairs(self) -> list[int]:
        found: list[int] = np.unique(self._pair_codes[:, self._leads[0] > _TIE]).tolist()
        return found

    @property
    def _cuts(self) -> list[Units]:
        return [self.units, self.units.other] if self.units.other else [self.units]

    def _event(self, panel: Panel, at: int) -> Sample:
        rows = panel.sides[at].rows
        assert isinstance(rows, Sample)
        return snapped(self.tallies[at], rows.event(range(self.label, self.label + 1)))

    def _apart(self, panel: Panel) -> Floats:
        """By pair, stretch and outcome: the squared weights whose lower forecast lies there, less
        those whose higher one does. In a time average, an event has its mean forecast."""
        pairs = [divmod(code, len(self.tallies)) for code in self._pairs]
        first, cells = panel.sides[0].rows, 2 * len(self._threshold) + 2
        assert isinstance(first, Sample)
        happened = panel.outcome == (self.label if first.scoring.categories else 1)
        squares = panel.mass if panel.weight is None else panel.weighed(panel.weight)

        def cell_of(at: int) -> Ints:
            prob = panel.sides[at].per_event(self._event(panel, at).prob.__getitem__)
            stretch = stretches.stretch_of(self._threshold, prob).astype(np.int16)
            return np.asarray(2 * stretch + happened)

        cells_of = {at: cell_of(at) for at in {at for pair in pairs for at in pair}}

        def of_block(events: slice) -> Floats:
            weight = None if squares is None else squares[events]
            cell = {at: own[events] for at, own in cells_of.items()}
            each = {at: np.bincount(own, weight, cells) for at, own in cell.items()}
            higher = (np.bincount(np.maximum(cell[a], cell[b]), weight, cells) for a, b in pairs)
            return np.array(
                [each[a] + each[b] - 2.0 * own for (a, b), own in zip(pairs, higher, strict=True)]
            )

        return sum_blocks(of_block, len(panel))

    def _by_heap(self, panel: Panel, unit: Ints | None) -> Floats:
        """By heap of units, forecaster and threshold: the weighed costs, and then the weight."""
        threshold, most = self._threshold, stretches.MOST_HEAPS
        cells = 2 * len(threshold) + 2
        first = ((np.arange(len(panel)) if unit is None else unit) % most).astype(np.int32) * cells
        found = np.zeros((most, len(self.tallies), len(threshold) + 1))
        for at in np.unique(self._places).tolist():
            rows, events = self._event(panel, at), panel.sides[at].events
            cell = stretches.stretch_of(threshold, rows.prob) * 2
            cell += rows.outcome
            cell += first if events is None else first.repeat(events.sizes)
            sums = np.bincount(cell, rows.mass, most * cells).reshape(most, -1, 2).cumsum(axis=1)
            false_alarms, missed = sums[:, -1:, 0] - sums[:, :-1, 0], sums[:, :-1, 1]
            found[:, at, :-1] = threshold * false_alarms + (1 - threshold) * missed
            found[:, at, -1] = sums[:, -1].sum(axis=1)
        return found

    @np.errstate(all="ignore")
    def _p_values(self, sums: UnitSums) -> Floats:
        """Two-sided, of the least clear of the leader's leads at each threshold.

        Only cases on which two forecasters act differently tell them apart. Between equals, as in
        McNemar's test, such cases happen at about the threshold's own rate.
        """
        t, total, at = (
            self._threshold,
            self._below[:2, 0, -1].sum(),
            np.arange(len(self._threshold)),
        )
        apart = sums.sums[f"apart {self.label}"].filled(len(self._pairs) * (2 * len(t) + 2))
        pair = np.searchsorted(self._pairs, self._pair_codes).clip(max=len(self._pairs) - 1)
        others, events = (
            apart.reshape(len(self._pairs), -1, 2).cumsum(axis=1)[pair, at].transpose(2, 0, 1)
        )
        variance = np.maximum(
            events * (1 - t) ** 2 + others * t * t, (events + others) * t * (1 - t)
        )
        errors = [
            self._errors_by_heap(sums.sums[name], units)
            for cut, units in enumerate(self._cuts)
            if (name := f"heaps {self.label} {cut}") in sums.sums
        ]
        variances, df = stretches.variances(variance.reshape(-1, 1), errors)
        z = (self._leads * total).reshape(-1, 1) / np.sqrt(variances)
        p_values = 2 * special.stdtr(df, -z).reshape(-1, len(t)).max(axis=0)
        return np.where((self._leads[0] > _TIE) & ~self.units.are_one, p_values, np.nan)

    def _errors_by_heap(self, sums: Keyed, units: Units) -> Cut:
        """Each heap's part in the error of each lead. The events of a time average are clusters."""
        shape = stretches.MOST_HEAPS, len(self.tallies), len(self._threshold) + 1
        heaps = sums.filled(int(np.prod(shape))).reshape(shape)
        heaps = heaps[heaps[:, self._places[0, 0], -1] > 0].T
        costs = heaps[np.arange(len(self._threshold)), self._places]
        weight = heaps[-1, self._places[0, 0]]
        errors = costs[1:] - costs[0] - self._leads[..., None] * weight
        kind = chosen(stretches.clustered(units), units.kind, CLUSTERS)
        own = Units.weighing(Segments.whole(len(weight)), kind, weight)
        return Cut(own, errors.reshape(-1, len(weight)))

    def _wins(self, p_values: Floats, alpha: float, contests: int) -> tuple[Stretch, ...]:
        """A stretch is clear at each of its thresholds, and at one even by Bonferroni's bound."""
        tests = np.count_nonzero(self._leads[0] > _TIE) * contests * len(self.tallies) / 2
        winner, threshold = np.where(p_values < alpha, self._places[0], -1), self._threshold
        starts = np.flatnonzero(np.diff(winner, prepend=-2))
        ends = np.append(starts[1:], len(winner)) - 1
        is_clear = np.fmin.reduceat(p_values, starts) < alpha / tests
        return tuple(
            Stretch(int(winner[start]), float(threshold[start]), float(threshold[end]))
            for start, end in zip(starts[is_clear], ends[is_clear], strict=True)
        )


def contests_of(tallies: Sequence[Sequence[Tally]], units: Units) -> list[Contest]:
    """From each forecaster's tallies by category: one for each category, unless they are many."""
    if sum(map(len, tallies)) > _MOST_CURVES:
        return []
    return [Contest(own, units, at) for at, own in enumerate(zip(*tallies, strict=True))]
