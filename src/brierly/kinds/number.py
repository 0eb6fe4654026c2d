"""What forecasts of a number share: their outcomes, their scale and their baselines."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, ClassVar

import numpy as np

from brierly.columns.names import Named
from brierly.columns.outcomes import MISSING
from brierly.columns.values import Forecaster, measurements, refuse_any
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.kinds.base import Fields, Given, Happened, Kind, Settings, Totals, Values
from brierly.kinds.event import Event
from brierly.options import Options
from brierly.results.score import Baseline, Entry, Profile, ProfileLine, ScoreLine
from brierly.sources import Source, Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.units import Question, Units, UnitSums
from brierly.stats.sample import Cases, Losses, Scored
from brierly.stats.scores.climatology import Climatology
from brierly.stats.scores.numeric import normal_crps
from brierly.stats.segments import Segments

_NEGATIVE = "is negative, and --log-scale takes log(1 + x). Correct it, or leave out --log-scale."


@frozen
class Number(Kind):
    """On the `log_scale`, all values are log(1 + x) from the moment that they are read."""

    needs_climate: ClassVar = True

    log_scale: bool = field(default=False, kw_only=True)

    @abstractmethod
    def loss(self, forecast: Floats, observed: Floats) -> Floats: ...

    @abstractmethod
    def baseline_loss(self, baseline: Floats, observed: Floats) -> Floats:
        """Of one value a row or, from earlier outcomes, a normal mean and deviation."""

    @abstractmethod
    def climate_loss(self, climate: Climatology, observed: Floats, groups: Segments) -> Floats: ...

    def column(self, table: Table, column: str) -> Floats:
        values = measurements(table, column)
        if self.log_scale:
            refuse_any(table, column, values < 0, _NEGATIVE)
        return self.scaled(values)

    def scaled(self, values: Floats) -> Floats:
        return np.log1p(np.maximum(values, -0.5)) if self.log_scale else values

    def values(self, table: Table, one: Forecaster, options: Options) -> Values:
        return Values(np.stack([self.column(table, column) for column in one.columns]).T)

    def happened(self, table: Table, outcome: str | Named, options: Options) -> Happened:
        assert isinstance(outcome, str)
        if table.frame[outcome].dtype.to_python() is bool:
            message = 'A numeric forecast needs a number as --outcome, or one such as "rain > 10".'
            raise InputError(message, code="bad_option", option="outcome", column=outcome)
        if options.void or options.positive is not None:
            raise InputError(
                "--void and --positive name labels, and this outcome is a number. "
                "Mark a gap with --missing, or an event with --threshold.",
                code="option_clash",
                option="void" if options.void else "positive",
            )
        observed = self.column(table, outcome)
        return Happened(np.isnan(observed) * np.int8(MISSING), observed)

    def baseline_column(self, table: Table, rival: Forecaster, options: Options) -> Floats:
        return self.column(table, rival.columns[0])

    def baseline_numbers(self, numbers: tuple[float, ...], options: Options) -> Floats:
        if self.log_scale and numbers[0] < 0:
            raise InputError(f"--baseline {_NEGATIVE}", code="bad_option", option="baseline")
        return self.scaled(np.array(numbers[0]))

    def as_baseline(self, forecast: Floats, observed: Floats | None) -> Floats:
        """The one value above the outcome that has the same loss."""
        assert observed is not None
        per_unit = self.baseline_loss(np.ones(1), np.zeros(1))
        return observed + self.loss(forecast, observed) / per_unit

    def scored(self, cases: Cases, given: Given) -> Losses:
        observed, rival = given.observed, None
        assert observed is not None
        if given.baseline is not None:
            rival = cases.of_source(self.baseline_loss(given.baseline, observed))
        elif given.climate is not None:
            rival = self.climate_loss(given.climate, cases.of_source(observed), cases.segments)
        loss = cases.of_source(self.loss(given.forecast, observed))
        return Losses.of(cases, {self.rule: loss}, rival)

    def centres(self, forecast: Floats) -> Floats:
        return np.asarray(forecast.mean(axis=1))[None]

    def row_columns(self, given: Given, outcome: Ints) -> dict[str, Any]:
        return {"observed": given.observed}

    def titled(self, *details: str) -> str:
        said = ", ".join([*details, *(["log scale"] if self.log_scale else [])])
        return self.rule_names[self.rule][0] + (f" ({said})" if said else "")

    def rival(self, baseline: Baseline, rate: str) -> str:
        if baseline.kind == "past":
            return "the spread of earlier outcomes"
        return f"always saying {baseline.name}" if baseline.name else "the spread of all outcomes"


@frozen
class Distribution(Number):
    """A whole distribution, scored by the CRPS and checked by the rank histogram."""

    rule_names: ClassVar = {"crps": ("CRPS", "CRPS")}
    profile_names: ClassVar = ("rank_histogram",)
    skill_fields: ClassVar = ("crps_skill",)
    # What the two ends of its rank histogram mean.
    ends: ClassVar[tuple[str, str]]

    @property
    @abstractmethod
    def form(self) -> str: ...

    @abstractmethod
    def ranks(self, forecast: Floats, observed: Floats) -> tuple[Ints, Ints, int]:
        """Each outcome's lowest rank, the one beyond its highest, and how many there are."""

    @abstractmethod
    def above(self, forecast: Floats, threshold: float, or_equal: bool = False) -> Floats:
        """The probability of more than `threshold`; NaN where the forecast is incomplete."""

    @abstractmethod
    def mirrored(self, forecast: Floats) -> Floats:
        """The forecast of the outcome's negative."""

    @classmethod
    def aligned(
        cls, source: Source, given: list[Forecaster], options: Options
    ) -> tuple[list[Forecaster], None]:
        if options.fair and any(len(one.columns) < 2 for one in given):
            raise InputError("--fair needs at least two members.", code="bad_option", option="fair")
        return [replace(one, labels=()) for one in given], None

    def baseline_loss(self, baseline: Floats, observed: Floats) -> Floats:
        if baseline.ndim == 1:
            return np.abs(baseline - observed)
        return normal_crps(baseline[:, 0], baseline[:, 1], observed)

    def climate_loss(self, climate: Climatology, observed: Floats, groups: Segments) -> Floats:
        return climate.crps(observed, groups)

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        """An outcome that is tied with members is shared among its possible ranks."""
        assert given.observed is not None
        *ends, count = self.ranks(given.forecast, given.observed)
        (lowest, beyond), groups = map(rows.of_source, ends), len(rows.segments)
        each, group = rows.weighed(1 / (beyond - lowest)), rows.segments.spread(np.arange(groups))

        def steps(end: Any) -> Any:
            size = (count + 1) * groups
            if end.dtype.kind != "f":
                return np.bincount(end * groups + group, each, size)
            # Ensembles of different sizes have ranks that end inside the largest's.
            below, above = (how(end).astype(int) * groups + group for how in (np.floor, np.ceil))
            share = end % 1
            return np.bincount(below, each * (1 - share), size) + np.bincount(
                above, each * share, size
            )

        starts, stops = steps(lowest), steps(beyond)
        weight = (starts - stops).reshape(count + 1, groups).cumsum(axis=0)[:-1]
        return super().totals(rows, given, settings) | {"ranks": weight}

    def diagnostics(
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> "RankHistogram":
        weight = totals["moments"]["crps"].weight
        return RankHistogram(np.maximum(totals["ranks"], 0) / weight, self.form)

    def at_threshold(self) -> tuple[Kind, ...]:
        return (Event(),)

    @property
    def title(self) -> str:
        return self.titled(self.form)

    def score_lines(self, entry: Entry) -> Iterator[ScoreLine]:
        assert entry.crps and entry.crps_skill
        yield ScoreLine(self.title, entry.crps)
        note = "CRPS skill is over --baseline or, with none, the spread of all outcomes."
        yield ScoreLine("CRPS skill", entry.crps_skill, True, note if entry.brier else None)

    def profiles(self, entry: Entry) -> Iterator[Profile]:
        shares = entry.rank_histogram or ()
        even = 1 / len(shares)
        yield Profile(
            name="rank_histogram",
            columns=("rank", "share"),
            x=tuple(range(1, len(shares) + 1)),
            y=shares,
            ideal=even,
            title="Where outcomes fell within the forecast",
            caption="Calibrated forecasts give level bars. A U shape means too narrow, a hump too "
            "wide, and a slope a bias.",
            axes=("Outcome's rank, from the lowest", "Share of outcomes"),
            header=("Outcomes", "Share"),
            lines=(
                ProfileLine(self.ends[0], Estimate(shares[0]), even),
                ProfileLine("Between", Estimate(sum(shares[1:-1])), 1 - 2 * even),
                ProfileLine(self.ends[1], Estimate(shares[-1]), even),
            ),
            note="The ends of the rank histogram. Too many at both means too narrow; at one, "
            "a bias.",
        )


@frozen(slots=True)
class RankHistogram:
    """`shares` has a line for each rank."""

    shares: Floats
    form: str

    def questions(self, rows: Scored, given: Given) -> list[Question]:
        return []

    def fields(self, sums: UnitSums) -> Fields:
        histograms = list(map(tuple, self.shares.T.tolist()))
        return {"rank_histogram": histograms, "crps_form": [self.form] * len(histograms)}
