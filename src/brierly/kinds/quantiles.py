"""Quantiles of a number at some levels, scored by the weighted interval score.

The score and its parts are those of Bracher, Ray, Gneiting and Reich (2021).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl
from scipy import special

from brierly.columns.arrays import crossing
from brierly.columns.values import Forecaster, refuse_any
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.kinds.base import Fields, Given, Kind, Settings, Totals, Values
from brierly.kinds.number import Number
from brierly.options import Options, parse
from brierly.results.score import Baseline, Entry, Profile, ProfileLine, ScoreLine
from brierly.sources import Source, Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_blocks
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.means import Shares
from brierly.stats.inference.units import Question, Units, UnitSums
from brierly.stats.sample import Scored
from brierly.stats.scores.climatology import Climatology
from brierly.stats.scores.numeric import weighted_interval_score
from brierly.stats.segments import Segments

_FAULTS = ("too high", "too low", "too narrow", "too wide")
_ROWS_AT_ONCE = 500_000


@frozen(slots=True)
class WisParts:
    """They add up to the score."""

    overprediction: float
    underprediction: float
    dispersion: float


@frozen(slots=True)
class IntervalCoverage:
    """How often the central interval that should hold the `nominal` share of outcomes did."""

    nominal: float
    observed: Estimate


@frozen(slots=True)
class QuantileBaseline(Baseline):
    wis: float | None = None


@frozen(slots=True, kw_only=True)
class QuantileEntry(Entry):
    """`faults` are those of too high, too low, too narrow and too wide that are beyond chance."""

    wis: Estimate
    wis_parts: WisParts
    interval_coverage: tuple[IntervalCoverage, ...]
    levels: tuple[float, ...]
    faults: tuple[str, ...]


@frozen
class Quantiles(Number):
    options: ClassVar = ("quantiles",)
    rule_names: ClassVar = {"wis": ("WIS", "weighted interval score")}
    profile_names: ClassVar = ("interval_coverage",)
    entry: ClassVar = QuantileEntry
    baseline: ClassVar = QuantileBaseline

    levels: tuple[float, ...]

    @classmethod
    def aligned(
        cls, source: Source, given: list[Forecaster], options: Options
    ) -> tuple[list[Forecaster], None]:
        """Scores over different levels are not comparable, so only the shared ones count."""
        each = list(map(_columns_by_level, given))
        is_ragged = source.layout.is_ragged
        may_differ = options.forecaster if is_ragged is None else is_ragged
        offered = _levels_given(source, each[0], options) if may_differ else []
        offered = offered or [dict.fromkeys(own, 1.0) for own in each]
        # A level that is given only now and then would leave out all the other forecasts.
        usual = ({at for at, share in own.items() if share >= 0.5} for own in offered)
        shared = sorted(set(each[0]).intersection(*each, *usual))
        who = "forecasters" if len(offered) > 1 else "forecasts"
        if not shared:
            message = f"The {who} share no level of --quantiles. Score each on their own."
            raise InputError(message, code="no_shared_levels", option="quantiles")
        note = None
        if dropped := sorted({at for own in offered for at in own}.difference(shared)):
            note = (
                f"The {who} give different levels, and are scored on the {len(shared)} that "
                f"they share: {listed(shared, 25)}. Left out: {listed(dropped, 25)}."
            )
        labels = tuple(map(repr, shared))
        found = [
            replace(one, columns=tuple(map(own.__getitem__, shared)), labels=labels, note=note)
            for one, own in zip(given, each, strict=True)
        ]
        return found, None

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        return cls(tuple(map(float, one.labels)), log_scale=options.log_scale)

    @classmethod
    def read_as(cls, option: str, columns: int) -> str:
        return "quantiles"

    def values(self, table: Table, one: Forecaster, options: Options) -> Values:
        found = super().values(table, one, options)
        if (crossed := crossing(found.forecast)) is not None:
            at = int(crossed[crossed.any(axis=1).argmax()].argmax())
            problem = (
                f"is below the quantile before it, in {quoted(one.columns[at])}: quantiles cannot "
                "cross. Check which column has which level, or sort the row's values."
            )
            refuse_any(table, one.columns[at + 1], crossed[:, at], problem)
        return found

    def loss(self, forecast: Floats, observed: Floats) -> Floats:
        return weighted_interval_score(forecast, np.array(self.levels), observed)

    def baseline_loss(self, baseline: Floats, observed: Floats) -> Floats:
        mean, deviation = (baseline, 0 * baseline) if baseline.ndim == 1 else baseline.T
        return self.loss(mean[:, None] + np.outer(deviation, special.ndtri(self.levels)), observed)

    def climate_loss(self, climate: Climatology, observed: Floats, groups: Segments) -> Floats:
        quantiles = groups.spread(climate.quantiles(np.array(self.levels))).T
        return self.loss(np.broadcast_to(quantiles, (len(observed), len(self.levels))), observed)

    def climate_error(self, climate: Climatology) -> float:
        return climate.quantile_error

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        parts, marks = np.split(self.marks(rows, given), [3])
        found = {"parts": rows.segments.sum(rows.weighed(parts)), "marks": Shares.of(marks, rows)}
        return super().totals(rows, given, settings) | found

    def diagnostics(
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> "_Coverage":
        parts = totals["parts"] / totals["moments"]["wis"].weight
        return _Coverage(self, parts, totals["marks"], cases, settings.level)

    def at_threshold(self) -> tuple[Kind, ...]:
        raise InputError(
            "Quantiles give no probability for a threshold. Name the number itself as --outcome, "
            "without --threshold.",
            code="option_clash",
            option="quantiles",
        )

    @cached_property
    def intervals(self) -> tuple[Ints, Ints, Floats]:
        """Of each central interval, the narrowest first: the places of its ends, and its share."""
        levels = np.array(self.levels)
        is_pair = np.isclose(levels[:, None] + levels, 1, 0, 1e-9) & (levels[:, None] < levels)
        low, high = (ends[::-1] for ends in is_pair.nonzero())
        return low, high, np.round(levels[high] - levels[low], 9)

    def marks(self, rows: Scored, given: Given) -> Floats:
        """For each case, in lines: the three parts of its score; the shares of quantiles that lay
        above the outcome and not below it; the shares of intervals that held it, with their ends
        and without, and that lay above it; and whether each interval held it."""
        forecast, observed, levels = given.forecast, given.observed, np.array(self.levels)
        assert observed is not None
        (low, high, _), count = self.intervals, len(levels)
        # An interval's ends share its width. Any other level's whole loss is a miss to one side.
        over, under = 2 * (1 - levels), 2 * levels
        over[low], under[low], over[high], under[high] = 2, 0, 0, 2
        found = np.empty((8 + len(low), len(observed)))

        def of_block(block: slice) -> None:
            errors, out = forecast[block].T - observed[block], found[:, block]
            above, not_below = errors > 0, errors >= 0
            out[0] = np.einsum("l,ln->n", over / count, np.maximum(errors, 0))
            out[1] = np.einsum("l,ln->n", under / count, np.maximum(-errors, 0))
            out[2] = np.einsum("l,ln->n", 2 * levels[low] / count, errors[high] - errors[low])
            out[8:] = held = ~above[low] & not_below[high]
            for at, mark in enumerate(
                (above, not_below, held, ~not_below[low] & above[high], above[low])
            ):
                out[3 + at] = mark.sum(axis=0, dtype=np.int16) / max(len(mark), 1)

        map_blocks(of_block, len(observed), count)
        return found if rows.source is None else found.take(rows.source, axis=1)

    @property
    def title(self) -> str:
        return self.titled()

    def score_lines(self, entry: Entry) -> Iterator[ScoreLine]:
        assert isinstance(entry, QuantileEntry)
        parts, count = entry.wis_parts, len(self.levels)
        note = (
            f"WIS: the weighted interval score over {count} levels; its three parts add up to it."
        )
        yield ScoreLine(self.title, entry.wis, note=note if count > 1 else None)
        yield ScoreLine("  Overprediction", Estimate(parts.overprediction))
        yield ScoreLine("  Underprediction", Estimate(parts.underprediction))
        yield ScoreLine("  Dispersion", Estimate(parts.dispersion))
        yield ScoreLine("Skill", entry.skill, True)

    def diagnosis(self, entry: Entry) -> str:
        assert isinstance(entry, QuantileEntry)
        said = f"The forecasts are {' and '.join(entry.faults)}"
        if not entry.faults:
            checked = "too high, too low, too narrow or too wide"
            checked = checked if entry.interval_coverage else "too high or too low"
            said = f"These outcomes do not show the forecasts to be {checked}"
        if not entry.interval_coverage:
            return f"{said}."
        # The interval that hubs quote, or the nearest to it.
        one = min(entry.interval_coverage, key=lambda one: abs(one.nominal - 0.9))
        seen = one.observed
        held = f"their {100 * one.nominal:g}% interval held {seen.value:.0%} of outcomes"
        return f"{said}: {held}" + (
            "." if seen.low is None else f" (likely {seen.low:.0%} to {seen.high:.0%})."
        )

    def profiles(self, entry: Entry) -> Iterator[Profile]:
        assert isinstance(entry, QuantileEntry)
        if found := entry.interval_coverage:
            yield Profile(
                name="interval_coverage",
                columns=("nominal", "observed"),
                x=tuple(one.nominal for one in found),
                y=tuple(one.observed for one in found),
                title="How often each interval held the outcome",
                caption="Calibrated intervals lie on the diagonal. Below it they are too narrow or "
                "off centre, and above it too wide.",
                axes=("Nominal coverage", "Observed coverage"),
                header=("Interval", "Held"),
                lines=tuple(
                    ProfileLine(f"{100 * one.nominal:g}%", one.observed, one.nominal)
                    for one in found
                ),
                note="How often each central interval held the outcome. Its ends count as inside.",
            )


@frozen(slots=True)
class _Coverage:
    kind: Quantiles
    parts: Floats
    marks: Shares
    cases: Floats
    level: float

    def questions(self, rows: Scored, given: Given) -> list[Question]:
        return [lambda: {"marks": self.marks.influence(self.kind.marks(rows, given)[3:], rows)}]

    def fields(self, sums: UnitSums) -> Fields:
        groups, nominal = len(self.cases), self.kind.intervals[2].tolist()
        held = self.marks.estimates(self.cases, self.level, sums, "marks")
        seen = held.take(np.arange(5 * groups, len(held.value))).records()
        return {
            "wis_parts": list(map(WisParts, *self.parts.tolist())),
            "interval_coverage": [
                tuple(map(IntervalCoverage, nominal, seen[at::groups])) for at in range(groups)
            ],
            "levels": [self.kind.levels] * groups,
            "faults": [tuple(np.compress(own, _FAULTS).tolist()) for own in self._faults(sums).T],
        }

    def _faults(self, sums: UnitSums) -> Floats:
        """An outcome that equals a quantile counts for the forecast, as counts often do.

        Level and width are two tests, each at half of the error rate. A forecast that is only off
        centre also covers too little, so it is too narrow only if both tails hold too much.
        """
        found = self.marks.estimates(self.cases, (1 + self.level) / 2, sums, "marks")
        low, high = (end.reshape(-1, len(self.cases)) for end in (found.low, found.high))
        mean_level, nominal = np.mean(self.kind.levels), self.kind.intervals[2]
        faults = [low[0] > mean_level, high[1] < mean_level]
        if len(nominal):
            held, _, below = self.marks.rates[2:5]
            both_tails = np.minimum(below, 1 - held - below) > (1 - nominal.mean()) / 2
            is_short = (high[2] < nominal.mean()) & (both_tails | ~(faults[0] | faults[1]))
            faults += [is_short, low[3] > nominal.mean()]
        return np.array(faults)


def _columns_by_level(one: Forecaster) -> dict[float, str]:
    if not one.labels:
        raise InputError(
            f"--quantiles needs a level for {quoted(one.columns[0])}, as in "
            '0.05=lo,0.5=mid,0.95=hi, or a pattern such as "q*" whose star stands for the level.',
            code="bad_level",
            option="quantiles",
            column=one.columns[0],
        )
    found: dict[float, str] = {}
    for label, column in zip(one.labels, one.columns, strict=True):
        try:
            level = round(parse.share(label), 12)
        except ValueError:
            level = 0.0
        if not 0 < level < 1 or level in found:
            problem = (
                f"repeats that of {quoted(found[level])}"
                if level in found
                else "is not between 0 and 1"
            )
            raise InputError(
                f"--quantiles: the level {quoted(label)} of column {quoted(column)} {problem}. "
                f"Give each column its own level, as in 0.05={column} or 5%={column}.",
                code="bad_level",
                option="quantiles",
                column=column,
            )
        found[level] = column
    return found


def _levels_given(
    source: Source, columns: dict[float, str], options: Options
) -> list[dict[float, float]]:
    """For each forecaster of a long table, the share of their forecasts that has each level."""
    who = [source.column(options.forecaster, "--forecaster")] if options.forecaster else []
    filtered = source.expression_columns(options.where, "--where") if options.where else ()
    found: dict[str, Counter[float]] = defaultdict(Counter)
    forecasts = Counter[str]()
    for part in source.parts(_ROWS_AT_ONCE):
        table = part.read([*who, *columns.values(), *filtered], columns.values())
        table = table.filter(table.kept_by(options.where)) if options.where else table
        labels = table.labels(who[0], markers=False) if who else None
        codes = pl.Series("who", labels.codes if labels else np.zeros(table.height, int))
        given = pl.DataFrame({str(at): ~table.blank(column) for at, column in columns.items()})
        given = given.with_columns(any=pl.any_horizontal(pl.all()))
        for code, *counts, total in given.group_by(codes).agg(pl.all().sum()).iter_rows():
            if code >= 0 and total:
                name = labels.names[code].lower() if labels else ""
                found[name] += Counter(dict(zip(columns, counts, strict=True)))
                forecasts[name] += total
    return [{at: n / forecasts[name] for at, n in own.items()} for name, own in found.items()]
