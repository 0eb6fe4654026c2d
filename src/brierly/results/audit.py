"""The result of `audit`."""

from typing import ClassVar, Literal

from brierly.frozen import frozen
from brierly.results.base import Coverage, Result
from brierly.results.score import Entry

Status = Literal["passed", "warning", "error"]
# The rows of these findings are sound in themselves, and are neither exported nor printed.
NOTHING_TO_MEND = ("thin_bins", "unequal_coverage")


@frozen(slots=True)
class Check:
    """Something that was tested on the data. `findings` holds the codes of what it found."""

    name: str
    title: str
    status: Status
    detail: str
    findings: tuple[str, ...]


@frozen(slots=True)
class Declaration:
    """What the plan says, and the data cannot show. `text` is None where it says nothing."""

    name: str
    title: str
    text: str | None


@frozen(slots=True)
class Gap:
    """Something that could not be checked, and what it `needs`."""

    name: str
    title: str
    needs: str


@frozen(slots=True)
class Sheet:
    """The worksheet of an audit. `plan` is the plan's name."""

    plan: str | None
    training_sha256: str | None
    checked: tuple[Check, ...]
    declared: tuple[Declaration, ...]
    not_declared: tuple[Declaration, ...]
    not_checked: tuple[Gap, ...]


@frozen(slots=True)
class Missingness:
    """Whether rows with no outcome had other forecasts than the rest, in level or in spread.

    With categories or several horizons, the means are those of the one that differs most.
    """

    forecaster: str
    category: str | None
    missing: int
    mean_missing: float
    mean_known: float
    p_value: float | None


@frozen(slots=True)
class SoundScore:
    """The Brier score or CRPS of the `rows` that no error names."""

    forecaster: str
    horizon: float | None
    rows: int
    score: float


@frozen(kw_only=True, repr=False)
class AuditResult(Result):
    """`results` leaves out late forecasts, extra copies and conflicting outcomes.

    It is empty where no row can be scored. `table("faults")` has the rows at fault.
    """

    verb: ClassVar[str] = "audit"
    passed: bool
    worksheet: Sheet
    results: tuple[Entry, ...]
    coverage: tuple[Coverage, ...]
    missingness: tuple[Missingness, ...]
    without_errors: tuple[SoundScore, ...]

    @property
    def failed(self) -> bool:
        return not self.passed

    @property
    def overall(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.results if not entry.group)
