"""Dependent rows: which sets of them may count as independent, and sums over those sets.

A statistic names each case's part in its error as an `Influence`. A second pass over the rows adds
them up per unit, and the statistic gets its `UnitSums` back under the same names.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.blocks import side_by_side
from brierly.stats.inference.estimate import Texts
from brierly.stats.inference.keyed import Keyed
from brierly.stats.sample import Cases
from brierly.stats.segments import Segments

CLUSTERS, BLOCKS, PERIODS, SUBJECTS = "clusters", "blocks of time", "periods", "subjects"
# Ends the names of the sums over `Units.other`.
_OTHER = " (other)"
# However alike neighbouring blocks are, the quarters of a record count as independent. With fewer,
# a trend or a season would leave an interval that says nothing.
_FEWEST_STRETCHES = 4


@frozen(slots=True)
class Influence:
    """A `value` for each case, not yet weighed; or several such lines, one after the other.

    With `cell`, from 0 up to `cells`, each unit gets a sum for each cell. With `heaps`, a group's
    units are dealt into at most that many, which are as independent as they are. A value that is
    known also for censored subjects is `uncensored`, and takes no censoring weight. With `cases`,
    the values are of those, which stand for the rows that were asked about.
    """

    value: Floats
    cell: Ints | None = None
    cells: int = 1
    heaps: int | None = None
    uncensored: Floats | None = None
    cases: Cases | None = None


# Influences that share some work are found together, and apart from others on long arrays. A plain
# array holds sums that need no units.
Question = Callable[[], Mapping[str, Influence | Floats]]


@frozen
class Units:
    """Each group's units, and their `kind`: None for a group whose cases are independent.

    `share` is each unit's share of its group's weight, unless all are alike. With both clusters
    and times, the `other` units are a second way to cut the rows, which intervals allow for too.
    """

    segments: Segments
    kind: Array
    share: Floats | None = None
    other: "Units | None" = None

    @classmethod
    def independent(cls, groups: int) -> "Units":
        return cls(Segments(np.zeros(groups + 1, np.intp)), np.full(groups, None))

    @classmethod
    def weighing(cls, segments: Segments, kind: Array, mass: Floats) -> "Units":
        total = segments.sum(mass)
        return cls(segments, kind, mass / segments.spread(np.where(total > 0, total, 1)))

    @property
    def count(self) -> Ints:
        return self.segments.sizes

    @cached_property
    def dependent(self) -> Bools:
        return self.kind.astype(bool)

    @cached_property
    def any(self) -> bool:
        return bool(self.dependent.any())

    @cached_property
    def effective(self) -> Floats:
        """How many equal units would weigh as evenly as these do."""
        if self.share is None:
            return self.count.astype(np.float64)
        squares = self.segments.dots(self.share, self.share)
        return np.asarray(np.round(1 / np.where(squares > 0, squares, 1), 1))

    @property
    def df(self) -> Floats:
        """The degrees of freedom of a variance over the units."""
        df = np.where(self.count > 1, np.maximum(self.effective - 1, 1), 0)
        return np.where(self.dependent, df, np.inf)

    @cached_property
    def jackknife(self) -> Floats:
        """The factor of each unit's squared error in the jackknife's variance, over that in the
        plain one. A heavy unit draws the estimate towards itself, which hides its error."""
        if self.share is None:
            return np.broadcast_to(1.0, self.segments.length)
        even = self.segments.spread(1 - 1 / np.maximum(self.count, 2))
        # A unit that holds all there is has no error left to scale, but for rounding.
        return np.asarray(np.square(even / np.maximum(1 - self.share, 1e-3)))

    @cached_property
    def in_time(self) -> Bools:
        return np.asarray((self.kind == BLOCKS) | (self.kind == PERIODS))

    @property
    def are_one(self) -> Bools:
        return self.dependent & (self.count < 2)

    def named(self, method: Texts) -> Texts:
        """The method of an interval, with what it counted as independent."""
        if not self.any:
            return method
        over = np.full(len(self.kind), "", object)
        for kind in set(self.kind.tolist()) - {None}:
            counts, at = np.unique(self.count[own := self.kind == kind], return_inverse=True)
            over[own] = np.array([f", over {n:,} {kind}" for n in counts.tolist()], object)[at]
        return np.asarray(np.asarray(method, object) + over)

    def tiled(self, copies: int) -> "Units":
        if copies == 1:
            return self
        share = None if self.share is None else np.tile(self.share, copies)
        other = self.other and self.other.tiled(copies)
        return Units(self.segments.tiled(copies), np.tile(self.kind, copies), share, other)

    def answers(self, cases: Cases, questions: Sequence[Question]) -> dict[str, Keyed]:
        """These cases' part of the sums for all the questions."""

        def answer(question: Question) -> dict[str, Keyed]:
            asked = question()
            sums = {name: self.add_up(cases, one) for name, one in asked.items()}
            for name, one in asked.items():
                if self.other and isinstance(one, Influence):
                    sums[name + _OTHER] = self.other.add_up(otherwise, one)
            return sums

        otherwise = replace(cases, unit=cases.other_unit) if self.other else cases
        found = side_by_side([partial(answer, one) for one in questions], len(cases))
        return {name: sums for some in found for name, sums in some.items()}

    def group(self, at: int) -> "Units":
        share = None if self.share is None else self.share[self.segments[at]]
        return Units(Segments.whole(int(self.count[at])), self.kind[at : at + 1], share)

    def heaps(self, most: int) -> Segments:
        return Segments.of_sizes(np.minimum(self.count, most))

    def heap_of(self, most: int) -> Ints:
        """Each unit's place among the `heaps`."""
        own = self.segments
        place = np.arange(own.length) - own.spread(own.starts)
        return (place % most + own.spread(self.heaps(most).starts)).astype(np.int32)

    def add_up(self, cases: Cases, influence: Influence | Floats) -> Keyed:
        """The weighed sums of these cases, keyed by line, then by unit or heap, then by cell."""
        if not isinstance(influence, Influence):
            return Keyed.dense(influence)
        cases = cases if influence.cases is None else influence.cases
        lines = cases.weighed(influence.value.reshape(-1, len(cases)))
        if influence.cell is None and cases.follow_up is not None:
            lines = np.stack([cases.follow_up.allow_for_weights(line) for line in lines])
            if influence.uncensored is not None:
                lines += influence.uncensored * cases.follow_up.importance
        if cases.unit is None and influence.cell is None:
            return Keyed.dense(lines.ravel())
        keys = np.arange(len(cases)) if cases.unit is None else cases.unit
        count = self.segments.length
        if influence.cell is None and (runs := cases.runs) is not None:
            keys, lines = keys[runs.starts], runs.sum(lines)
        if influence.heaps and self.count.max() > influence.heaps:
            keys, count = (
                self.heap_of(influence.heaps).take(keys),
                self.heaps(influence.heaps).length,
            )
        each: Iterable[Ints] = repeat(keys)
        if influence.cell is not None:
            count, cells = count * influence.cells, influence.cell.reshape(lines.shape)
            each = (keys * np.int64(influence.cells) + own for own in cells)
        if cases.unit is None and not influence.heaps:
            return Keyed.joined(
                [Keyed((piece,)) for piece in zip(each, lines, strict=False)], count
            )
        return Keyed.joined(list(map(Keyed.summed, each, lines, repeat(count))), count)


# From the units' totals and lines of factors: by line, the sums of the totals' squares and cubes.
Powers = Callable[[Floats, Floats, Segments], Floats]


def _powers(parts: Floats, factors: Floats, segments: Segments) -> Floats:
    squares = parts * parts
    return np.array([[segments.dots(squares, one) for one in (x, x * parts)] for x in factors])


@frozen(slots=True)
class Between:
    """The sums of squares and of cubes of the units' weighed departures from a mean.

    An interval multiplies the plain variance by one factor for `uneven` units and one for `serial`
    dependence between them, and has `df` degrees of freedom.
    """

    units: Units
    squares: Floats
    cubes: Floats
    uneven: Floats
    serial: Floats
    df: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, units: Units, parts: Floats, powers: Powers = _powers) -> "Between":
        """`powers` may give the sums of several statistics, each for all groups."""
        segments = units.segments
        factors = np.ones((1, segments.length))
        is_even = units.share is None or (units.effective == units.count).all()
        sums = powers(
            parts, factors if is_even else np.vstack([factors, units.jackknife]), segments
        )
        (squares, cubes), jackknifed = sums[0], sums[-1, 0]
        copies = len(squares) // len(segments)
        each, alike = units.tiled(copies), np.ones(len(squares))
        if units.in_time.any():
            steps = np.diff(parts, prepend=parts[..., :1])
            steps[..., segments.starts[segments.sizes > 0]] = 0
            alike = serial_factor(each, squares, powers(steps, factors, segments)[0, 0])
        uneven = np.where((squares > 0) & (each.effective < each.count), jackknifed / squares, 1)
        df = np.minimum(each.df, np.maximum(np.round(each.effective / alike, 1) - 1, 1))
        return cls(each, squares, cubes, uneven, alike, np.where(each.dependent, df, np.inf))

    @property
    def inflation(self) -> Floats:
        return self.uneven * self.serial

    @property
    def plain_variance(self) -> Floats:
        count = self.units.count
        return np.asarray(self.squares * count / np.maximum(count - 1, 1))

    @property
    def variance(self) -> Floats:
        return self.plain_variance * self.inflation


@np.errstate(all="ignore")
def serial_factor(units: Units, squares: Floats, steps: Floats) -> Floats:
    """How many neighbouring blocks of time are worth one independent block.

    `steps` adds up the squared differences between neighbours, and von Neumann's ratio turns that
    into their correlation r. A first-order autoregression then has (1 + r) / (1 - r) times the
    variance. Chance alone gives r a variance of 1 / blocks, so it is shrunk by that much.
    """
    r = np.where(units.in_time & (squares > 0), np.maximum(1 - steps / squares / 2, 0), 0)
    r *= r * r / (r * r + 1 / np.maximum(units.count, 1))
    most = np.maximum(units.effective / _FEWEST_STRETCHES, 1)
    return np.asarray(np.minimum((1 + r) / (1 - r), most))


@frozen(slots=True)
class UnitSums:
    """What the second pass found, by name. There is nothing where no group is dependent."""

    units: Units
    sums: Mapping[str, Keyed]

    @classmethod
    def independent(cls, groups: int) -> "UnitSums":
        return cls(Units.independent(groups), {})

    def under(self, prefix: str, copies: int = 1) -> "UnitSums":
        """Those whose names were given this prefix, for so many lines of each group."""
        own = {k.removeprefix(prefix): v for k, v in self.sums.items() if k.startswith(prefix)}
        return UnitSums(self.units.tiled(copies), own)

    def totals(self, name: str) -> Floats:
        return self.sums[name].filled(self.units.segments.length)

    @property
    def cuts(self) -> list["UnitSums"]:
        """The sums for each way of cutting the rows into units, the main one first."""
        if (other := self.units.other) is None or not self.units.any:
            return [self] if self.units.any else []
        own = {k.removesuffix(_OTHER): v for k, v in self.sums.items() if k.endswith(_OTHER)}
        return [self, UnitSums(other, own)]

    def between_by(self, name: str, mass: str) -> list[Between]:
        """For a statistic that rests on some of the cases, whose weight is summed under `mass`.
        Where that is spread less evenly than all weight is, it gives the units' shares."""
        found = []
        for cut in self.cuts:
            if (units := cut.units).share is not None:
                own = Units.weighing(units.segments, units.kind, cut.totals(mass).clip(0))
                is_fewer = (own.effective < units.effective) & (units.kind != SUBJECTS)
                assert own.share is not None
                share = np.where(units.segments.spread(is_fewer), own.share, units.share)
                units = replace(units, share=share)
            found.append(Between.of(units, cut.totals(name)))
        return found

    def between(self, name: str) -> list[Between]:
        return [Between.of(cut.units, cut.totals(name)) for cut in self.cuts]

    def variance(self, name: str, independent: Floats) -> Floats:
        """The plain one of a statistic, from each unit's part in its error; else as given."""
        if not self.units.any:
            return independent
        parts, count = self.totals(name), self.units.count
        variance = self.units.segments.dots(parts, parts) * count / np.maximum(count - 1, 1)
        return np.where(self.units.dependent, variance, independent)

    def cells(self, name: str, cells: int, heaps: int) -> tuple[Ints, Ints, Floats]:
        """The sums by heap and cell that are not empty, each with its group and its cell."""
        keys, values = self.sums[name].folded()
        heap, cell = np.divmod(keys, cells)
        return self.units.heaps(heaps).ids.take(heap), cell, values


def candidates(
    between: Sequence[Between], independent: Floats, df: Floats | float = np.inf
) -> tuple[Floats, Floats]:
    """Variances and their degrees of freedom: a line for independent cases, and one for each cut.

    An interval holds those of all lines, so that naming dependence never narrows it. Censored
    subjects are no dependence: their line is the only one.
    """
    found = [(independent, np.broadcast_to(df, independent.shape))]
    for one in between:
        own = np.array([one.variance, np.minimum(one.df, df)])
        found[0] = tuple(np.where(one.units.kind == SUBJECTS, own, found[0]))
        found.append(tuple(np.where(one.units.dependent, own, found[0])))
    variance, lines = np.swapaxes(found, 0, 1)
    return variance, np.maximum(lines, 1)


def prefixed(prefix: str, question: Question) -> Question:
    return lambda: {prefix + name: influence for name, influence in question().items()}


def changed(change: Callable[[Influence], Influence], question: Question) -> Question:
    return lambda: {
        name: change(one) if isinstance(one, Influence) else one for name, one in question().items()
    }
