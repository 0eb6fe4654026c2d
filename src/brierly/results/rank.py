"""The result of `rank`."""

from typing import ClassVar, Literal

from brierly.frozen import frozen
from brierly.results.base import Result
from brierly.results.score import Dependence, Group
from brierly.stats.inference.estimate import Estimate


@frozen(slots=True)
class Place:
    """`adjusted` is the score expected on the average question, and `raw` the plain mean.

    `shared` counts the `questions` that someone else answered too. A short record's `adjusted`
    is drawn towards the field's average; `unshrunk` is without that. `relative_skill` is below 1
    for one who beats the baseline in a pairwise tournament.
    """

    forecaster: str
    rank: int
    questions: int
    shared: int
    raw: float
    adjusted: Estimate
    could_be_first: bool
    unshrunk: float
    relative_skill: float | None = None


@frozen(slots=True)
class Apart:
    """A forecaster who cannot be ranked, and why."""

    forecaster: str
    questions: int
    shared: int
    raw: float | None
    reason: Literal["too_few_questions", "not_linked"]


@frozen(slots=True)
class Standings:
    """The ranking within one group, from that group's rows alone."""

    group: Group
    ranking: tuple[Place, ...]
    unranked: tuple[Apart, ...]
    questions: int
    min_questions: int


@frozen(kw_only=True, repr=False)
class RankResult(Result):
    """`ranking` is best first, and rests on `questions` that two or more answered."""

    verb: ClassVar[str] = "rank"
    ranking: tuple[Place, ...]
    unranked: tuple[Apart, ...]
    measure: str
    scale: str | None
    questions: int
    min_questions: int
    time_adjusted: bool
    dependence: Dependence | None
    groups: tuple[Standings, ...] = ()
