"""The result of `compare`."""

from typing import ClassVar, Literal

from brierly.frozen import frozen
from brierly.results.base import Coverage, Result
from brierly.results.score import Entry, Group, Lead
from brierly.stats.comparison.paired import Contrast
from brierly.stats.comparison.paired_parts import Split
from brierly.stats.discrimination.thresholds import Curves
from brierly.stats.inference.estimate import Estimate

Verdict = Literal["a_better", "b_better", "unclear", "identical", "undefined"]


@frozen(slots=True)
class Running:
    """The mean difference after `n` steps, with limits that hold at every step at once.

    A step is a case or, where rows are dependent, one of the clusters.
    """

    step: Literal["case", "cluster"]
    n: tuple[float, ...]
    time: tuple[str | None, ...]
    difference: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@frozen(slots=True, kw_only=True)
class Pair:
    """Every difference is a's value less b's; `difference` is that of the result's `measure`.

    `verdict` follows `adjusted_p_value`, which allows for the other pairs (Holm). `more_events`
    would settle an unclear pair four times in five, if the true gap were the one seen.
    """

    a: str
    b: str
    group: Group
    horizon: float | None
    n: float
    score_a: float
    score_b: float
    difference: Estimate
    p_value: float | None
    adjusted_p_value: float | None
    verdict: Verdict
    more_events: int | None
    log_loss: Contrast | None
    rps: Contrast | None
    auc: Contrast | None
    split: Split | None
    confidence_sequence: Running | None = None


@frozen(slots=True)
class Candidate:
    """One of three or more forecasters, and whether the model confidence set holds them."""

    forecaster: str
    group: Group
    horizon: float | None
    score: float
    p_value: float | None
    could_be_best: bool


@frozen(slots=True)
class Thresholds:
    """The curves of one event, or of one category, with a line for each of `forecasters`."""

    category: str | None
    horizon: float | None
    curves: Curves


@frozen(kw_only=True, repr=False)
class CompareResult(Result):
    """`results` and `pairs` rest on the shared events alone, and list the overall ones first."""

    verb: ClassVar[str] = "compare"
    measure: str
    forecasters: tuple[str, ...]
    pairs: tuple[Pair, ...]
    confidence_set: tuple[Candidate, ...]
    results: tuple[Entry, ...]
    coverage: tuple[Coverage, ...]
    thresholds: tuple[Thresholds, ...] = ()
    by_lead: tuple[Lead, ...] = ()

    @property
    def overall(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.results if not entry.group)
