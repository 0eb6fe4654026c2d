"""What a kind of forecast tells the rest of the program, which never asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from brierly.columns import names
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options import Options, flag_name
from brierly.results.score import Baseline, Entry, Profile, ScoreLine
from brierly.sources import Labels, Source, Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.calibration.low_bins import LOW_EDGES
from brierly.stats.comparison.paired_parts import Parts
from brierly.stats.inference.means import Means
from brierly.stats.inference.moments import Moments
from brierly.stats.inference.units import Question, Units, UnitSums
from brierly.stats.sample import Cases, Scored
from brierly.stats.scores.climatology import Climatology

# Sums by name. Each has its groups along an axis, and adds to another batch's.
Totals = dict[str, Any]
# Fields of an entry by name, each with a value for every group.
Fields = dict[str, list[Any]]
# The field that a kind fills with plain p-values or NaN, which are then adjusted over the groups.
GROUP_P = "calibration_adjusted_p"


@frozen(slots=True)
class Settings:
    """`edges` is None for one bin per probability, and `cells` for tallies that stay exact.
    `roc` and `decision_curve` ask for those curves, and `low_bins` lets the first bin be split.
    Slots that are `grouped` are each tested for calibration."""

    edges: Floats | None
    cells: int | None = None
    level: float = 0.95
    seed: int = 0
    simulations: int = 0
    roc: bool = False
    grouped: bool = False
    decision_curve: bool = False
    low_bins: bool = False
    act_at: tuple[float, ...] = ()
    # For one test a slot, where there are too many categories to test each.
    single_simulations: int = 0
    # Whether nothing is asked of the categories that `stats.tallies.sparse` would change.
    sparse: bool = False

    @property
    def summed_edges(self) -> Floats | None:
        """Those of the bins in which rows are added up: every edge that may be needed."""
        more = (*self.act_at, *(LOW_EDGES if self.low_bins else ()))
        return np.union1d(self.edges, more) if more and self.edges is not None else self.edges


@frozen(slots=True)
class Values:
    """One forecaster's values by row, NaN where missing. Odds also have each row's `margin`."""

    forecast: Floats
    margin: Floats | None = None


@frozen(slots=True)
class Happened:
    """`outcome` is a category's number, or below 0; it is 0 beside a number that was `observed`.
    `labels` tells what each label of an event's outcome was taken for, and `written` which
    label each row has."""

    outcome: Ints
    observed: Floats | None = None
    labels: Mapping[str, int] | None = None
    written: Labels | None = None


@frozen(slots=True)
class Given:
    """One forecaster's checked rows. `climate` is the baseline for numbers where none is given."""

    forecast: Floats
    observed: Floats | None = None
    baseline: Floats | None = None
    climate: Climatology | None = None


class Diagnostics(Protocol):
    """What a kind finds beside its scores, from the sums of all batches."""

    def questions(self, rows: Scored, given: Given) -> list[Question]:
        """What it needs of dependent rows, in a second pass."""

    def fields(self, sums: UnitSums) -> Fields: ...


@frozen
class Kind(ABC):
    # What is forecast, to follow "for".
    noun: ClassVar[str] = "a number"
    # The options that name its columns.
    options: ClassVar[tuple[str, ...]]
    # Each rule's name in a table and in a sentence, the main rule first.
    rule_names: ClassVar[Mapping[str, tuple[str, str]]]
    # The charts and tables of its `profiles`.
    profile_names: ClassVar[tuple[str, ...]] = ()
    # The methods by which `recalibrate` can correct it, the default first.
    corrections: ClassVar[tuple[str, ...]] = ()
    # Whether its default baseline takes a pass over the outcomes.
    needs_climate: ClassVar[bool] = False
    # Further fields of an entry that hold its skill.
    skill_fields: ClassVar[tuple[str, ...]] = ()
    entry: ClassVar[type[Entry]] = Entry
    baseline: ClassVar[type[Baseline]] = Baseline

    # From options and columns to checked values.

    @classmethod
    def named(cls, source: Source, options: Options, option: str) -> list[Named]:
        """Each forecaster's columns, as this option gives them."""
        return names.forecasters(source, getattr(options, option), flag_name(option))

    @classmethod
    @abstractmethod
    def aligned(
        cls, source: Source, given: list[Forecaster], options: Options
    ) -> tuple[list[Forecaster], tuple[str, ...] | None]:
        """The forecasters with their columns checked and in one order, and their categories."""

    @classmethod
    @abstractmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self: ...

    @classmethod
    @abstractmethod
    def read_as(cls, option: str, columns: int) -> str:
        """What so many columns are, to follow "as the"."""

    @abstractmethod
    def values(self, table: Table, one: Forecaster, options: Options) -> Values: ...

    @abstractmethod
    def happened(self, table: Table, outcome: str | Named, options: Options) -> Happened: ...

    @abstractmethod
    def baseline_column(self, table: Table, rival: Forecaster, options: Options) -> Floats: ...

    @abstractmethod
    def baseline_numbers(self, numbers: tuple[float, ...], options: Options) -> Floats:
        """Checked, as one row's baseline."""

    def pooled(self, forecast: Floats, is_median: bool) -> Floats:
        """A forecast, from the mean or median of several in each of its columns."""
        return forecast

    def as_baseline(self, forecast: Floats, observed: Floats | None) -> Floats:
        """A baseline that scores as these forecasts do."""
        return forecast

    @property
    def categories(self) -> tuple[str, ...] | None:
        return None

    @property
    def events(self) -> int:
        """How many yes/no forecasts each forecast holds, each with bins and a calibration test."""
        return 0

    # From values to losses, sums and results.

    @property
    def rule(self) -> str:
        return next(iter(self.rule_names))

    @property
    def worst(self) -> dict[str, float]:
        """The largest loss under each of its rules."""
        return {self.rule: float("inf")}

    @property
    def scale(self) -> str | None:
        return None

    @abstractmethod
    def scored(self, cases: Cases, given: Given) -> Scored: ...

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        return {"moments": Moments.of_each(rows)}

    def means(self, totals: Totals, cases: Floats) -> Means:
        return Means(totals["moments"], self.worst, cases)

    def diagnostics(
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> Diagnostics | None:
        return None

    def parts(self, totals: Totals, slots: Ints | None, score: Floats) -> Parts | None:
        """What a comparison needs of these slots to tell where a difference comes from."""
        return None

    def at_threshold(self) -> tuple["Kind", ...]:
        """The kinds that score its probability of more than a threshold."""
        raise InputError(
            "--threshold needs a numeric forecast: --members, or --mean and --sd.",
            code="option_needed",
            option="threshold",
        )

    def scaled(self, values: Floats) -> Floats:
        """Outcomes on the scale that is scored."""
        return values

    @abstractmethod
    def centres(self, forecast: Floats) -> Floats:
        """One or more lines with a number a row, to tell whether two sets of forecasts differ."""

    @abstractmethod
    def row_columns(self, given: Given, outcome: Ints) -> dict[str, Any]:
        """What the table of rows shows beside the losses."""

    # Words.

    @property
    def title(self) -> str:
        """Of its main score."""
        return self.rule_names[self.rule][0]

    @abstractmethod
    def rival(self, baseline: Baseline, rate: str) -> str:
        """A baseline that is no column, to follow "beat". `rate` is its probability."""

    def climate_error(self, climate: Climatology) -> float:
        """At most how far the pooling of near outcomes moves the default baseline's score."""
        return climate.crps_error

    @abstractmethod
    def score_lines(self, entry: Entry) -> Iterator[ScoreLine]: ...

    def diagnosis(self, entry: Entry) -> str | None:
        """A sentence on what its diagnostics found."""
        return None

    def profiles(self, entry: Entry) -> Iterator[Profile]:
        return iter(())
