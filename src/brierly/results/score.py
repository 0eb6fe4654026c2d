"""The result of `score`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Protocol

from brierly.frozen import frozen
from brierly.results.base import Coverage, Result, unlisted
from brierly.stats.calibration.assessment import Calibration
from brierly.stats.calibration.bins import Bin, Binned
from brierly.stats.calibration.isotonic import Decomposition, IsotonicCurve
from brierly.stats.calibration.top_label import TopLabel
from brierly.stats.discrimination.auc import Roc
from brierly.stats.discrimination.decision_curve import DecisionCurve, Risks
from brierly.stats.discrimination.decisions import Decision
from brierly.stats.inference.estimate import Estimate
from brierly.stats.scores.bounds import Bounds

Group = Mapping[str, str | None]


@frozen(slots=True)
class Baseline:
    """`kind` is sample, past, number, column or crowd; `name` is the number or column."""

    kind: str
    brier: float | None = None
    name: str | None = None
    crps: float | None = None


@frozen(slots=True)
class Category:
    label: str
    base_rate: float
    auc: Estimate
    bins: tuple[Bin, ...]
    calibration: Calibration
    curve: IsotonicCurve | None
    roc: Roc | None


@frozen(slots=True)
class Dependence:
    """Intervals and tests count these `units`, which are of this `kind`, as independent.

    Unequal ones are worth only so many `effective` ones. With both clusters and times, intervals
    also allow for the `other` of the two.
    """

    units: int
    kind: str
    effective: float | None = None
    other: "Dependence | None" = None


@frozen(slots=True)
class Censoring:
    """What was seen by the horizon; `at_risk` were still followed then.

    Where censoring follows the forecast, its weights come from several `strata` of that.
    """

    events: int
    competing: int
    censored: int
    at_risk: int
    strata: int = 1


@frozen(slots=True)
class Approximation:
    """AUC and the isotonic terms come from a grid of `cells`, and are off by at most this much."""

    cells: int
    auc: float
    decomposition: float


@frozen(slots=True)
class ScoreLine:
    """A line in the table of scores. `note` goes under the table."""

    name: str
    estimate: Estimate
    is_share: bool = False
    note: str | None = None


@frozen(slots=True)
class ProfileLine:
    name: str
    share: Estimate
    ideal: float


@frozen(slots=True, kw_only=True)
class Profile:
    """Shares `y` at the places `x`, which a page draws and tabulates without knowing of what.

    With one `ideal` for all they are bars, and else points that should lie on the diagonal.
    `columns` name x and y in the tidy table. `header`, `lines` and `note` are the table on a page.
    """

    name: str
    columns: tuple[str, str]
    x: tuple[float, ...]
    y: tuple[float, ...] | tuple[Estimate, ...]
    ideal: float | None = None
    title: str
    caption: str
    axes: tuple[str, str]
    header: tuple[str, str]
    lines: tuple[ProfileLine, ...]
    note: str


class Wording(Protocol):
    """What a kind of forecast tells a page; see `kinds.base.Kind`."""

    @property
    def rule(self) -> str: ...

    @property
    def title(self) -> str: ...

    def rival(self, baseline: Baseline, rate: str) -> str: ...

    def score_lines(self, entry: "Entry") -> Iterator[ScoreLine]: ...

    def diagnosis(self, entry: "Entry") -> str | None: ...

    def profiles(self, entry: "Entry") -> Iterator[Profile]: ...


@frozen(slots=True, kw_only=True)
class Entry:
    """One forecaster on one group; `group` is empty for all rows.

    With categories, the keys that belong to one event are None and stand in `categories`. For a
    numeric forecast, `skill` is that of the CRPS, unless there is a `threshold`. `kinds` scored
    it, the main one first.
    """

    forecaster: str
    group: Group
    n: float
    scale: str | None = None
    base_rate: float | None = None
    brier: Estimate | None = None
    log_loss: Estimate | None = None
    rps: Estimate | None = None
    auc: Estimate | None = None
    gini: Estimate | None = None
    skill: Estimate
    baseline: Baseline
    skill_within_groups: Estimate | None = None
    decomposition: Decomposition | None = None
    binned: Binned | None = None
    bins: tuple[Bin, ...] | None = None
    calibration: Calibration | None = None
    calibration_p_value: float | None = None
    calibration_adjusted_p: float | None = None
    chance_reliability: float | None = None
    curve: IsotonicCurve | None = None
    roc: Roc | None = None
    risks: Risks | None = None
    decisions: tuple[Decision, ...] | None = None
    decision_curve: DecisionCurve | None = None
    categories: tuple[Category, ...] | None = None
    top_label: TopLabel | None = None
    brier_bounds: Bounds | None = None
    skill_bounds: Bounds | None = None
    missing_bounds: Bounds | None = None
    margin: float | None = None
    dependence: Dependence | None = None
    horizon: float | None = None
    censoring: Censoring | None = None
    crps: Estimate | None = None
    crps_form: str | None = None
    crps_skill: Estimate | None = None
    rank_histogram: tuple[float, ...] | None = None
    threshold: float | None = None
    fair_brier: Estimate | None = None
    approximation: Approximation | None = None
    kinds: tuple[Wording, ...] = unlisted()

    @property
    def score(self) -> Estimate:
        """The main score: Brier, CRPS or WIS."""
        found: Estimate = getattr(self, self.kinds[0].rule)
        return found

    @property
    def baseline_score(self) -> float | None:
        found: float | None = getattr(self.baseline, self.kinds[0].rule)
        return found

    @property
    def profiles(self) -> list[Profile]:
        return [profile for kind in self.kinds for profile in kind.profiles(self)]


@frozen(slots=True)
class Lead:
    """Forecasts made from `low` up to `high` days (or time units) before they were due."""

    forecaster: str
    low: float
    high: float
    n: float
    base_rate: float | None
    score: Estimate
    skill: Estimate


@frozen(kw_only=True, repr=False)
class ScoreResult(Result):
    """`results` has one entry per forecaster and group, the overall entries first."""

    verb: ClassVar[str] = "score"
    results: tuple[Entry, ...]
    coverage: tuple[Coverage, ...] = ()
    by_lead: tuple[Lead, ...] = ()

    @property
    def overall(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.results if not entry.group)
