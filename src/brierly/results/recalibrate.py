"""The result of `recalibrate`."""

from typing import TYPE_CHECKING, ClassVar, Literal

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.results.base import Result, Rows
from brierly.results.score import Entry, Group
from brierly.stats.inference.estimate import Estimate

if TYPE_CHECKING:
    from brierly.correction import Correction

Verdict = Literal["helps", "unclear", "no_help"]


@frozen(slots=True)
class Design:
    """How fitted rows were kept from judged ones: by a `later` period, a `file`, or `folds`.

    `kept_whole` names what no fold divides: cases, rows, clusters or blocks of time.
    """

    kind: Literal["later", "file", "folds"]
    holdout_from: str | None = None
    folds: int | None = None
    kept_whole: str | None = None
    fit_source: str | None = None
    fit_sha256: str | None = None
    fit_rows: Rows | None = None


@frozen(slots=True, kw_only=True)
class Gain:
    """Brier scores on rows that the correction never saw. `gain` is `before` minus `after`."""

    forecaster: str
    group: Group
    horizon: float | None
    n: float
    base_rate: float | None
    before: float
    after: float
    gain: Estimate
    p_value: float | None
    verdict: Verdict
    skill_before: float | None
    skill_after: float | None
    log_loss_gain: Estimate


@frozen(slots=True)
class Mapped:
    """Each `prob` becomes `corrected`. With categories, the others share the rest evenly."""

    forecaster: str
    horizon: float | None
    prob: tuple[float, ...]
    corrected: tuple[float, ...]


@frozen(kw_only=True, repr=False)
class RecalibrateResult(Result):
    """`gains` starts with one for each of `corrections` and `mapped`; the groups' follow.

    `results` scores the judged rows, with two entries for each gain: as given, and corrected.
    """

    verb: ClassVar[str] = "recalibrate"
    method: str
    design: Design
    gains: tuple[Gain, ...]
    corrections: tuple["Correction", ...]
    mapped: tuple[Mapped, ...]
    results: tuple[Entry, ...]

    @property
    def overall(self) -> tuple[Gain, ...]:
        return self.gains[: len(self.corrections)]

    @property
    def correction(self) -> "Correction":
        """The one correction, to save or to apply."""
        if len(self.corrections) > 1:
            raise InputError(
                f"There are {len(self.corrections)} corrections, and a file holds one. Name one "
                "--prob and at most one --horizon or, in Python, choose from result.corrections.",
                code="ambiguous",
                option="prob",
            )
        return self.corrections[0]
