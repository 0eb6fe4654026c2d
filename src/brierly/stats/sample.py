"""What every statistic starts from: checked cases, and one forecaster's losses on them."""

from abc import ABC, abstractmethod
from dataclasses import field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.scores import rules
from brierly.stats.segments import Segments

ALL = slice(None)
# From this length on, adding up a run first is quicker than adding each row to its unit.
_LONG_RUN = 16


@frozen(slots=True)
class Scoring:
    """Which rules apply to probabilities. `categories` is None for a single event."""

    categories: int | None = None
    ordered: bool = False
    halved: bool = False

    @property
    def outcomes(self) -> int:
        return self.categories or 2

    @property
    def rules(self) -> dict[str, rules.Rule]:
        chosen: dict[str, rules.Rule] = {
            "brier": rules.half_brier if self.halved else rules.brier,
            "log_loss": rules.log_loss,
        }
        return chosen | {"rps": rules.rps} if self.ordered else chosen

    @property
    def worst(self) -> dict[str, float]:
        """The largest loss under each rule."""
        brier = 2.0 if self.categories and not self.halved else 1.0
        largest = {"brier": brier, "log_loss": np.inf, "rps": self.outcomes - 1.0}
        return {rule: largest[rule] for rule in self.rules}

    @property
    def scale(self) -> str:
        return f"0-{self.worst['brier']:g}"


@frozen
class Cases:
    """Rows with an outcome, in order of their group; `groups` is None where all are one.

    A row stands for `count` cases, each of importance `weight`: counts add information and
    weights do not. Rows of one `cluster`, or close in `time`, may be dependent; `unit` numbers
    those that count as one, and `other_unit` those of `Units.other`. With `follow_up`, the weights
    are censoring weights, estimated from each group's rows.
    `source` gives each row's place among those that it was made from.
    In a time average, a row that `stands_in` is the time before its forecaster joined.
    """

    outcome: Ints
    count: Floats | None = field(default=None, kw_only=True)
    weight: Floats | None = field(default=None, kw_only=True)
    cluster: Ints | None = field(default=None, kw_only=True)
    time: Floats | None = field(default=None, kw_only=True)
    unit: Ints | None = field(default=None, kw_only=True)
    other_unit: Ints | None = field(default=None, kw_only=True)
    source: Ints | None = field(default=None, kw_only=True)
    stands_in: Bools | None = field(default=None, kw_only=True)
    follow_up: FollowUp | None = field(default=None, kw_only=True)
    groups: Segments | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.outcome)

    @cached_property
    def segments(self) -> Segments:
        return Segments.whole(len(self)) if self.groups is None else self.groups

    @cached_property
    def runs(self) -> Segments | None:
        """The long stretches of rows with one `unit`."""
        return None if self.unit is None else self.segments.runs([self.unit], _LONG_RUN)

    @property
    def cases(self) -> Floats:
        """In each group."""
        segments = self.segments
        return segments.sizes.astype(float) if self.count is None else segments.sum(self.count)

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a mean, or None where every row adds 1."""
        if self.count is None or self.weight is None:
            return self.weight if self.count is None else self.count
        return self.count * self.weight

    def made(self) -> Self:
        """With no weight on stand-ins, unless a group has nothing else."""
        if self.stands_in is None or self.count is None:
            return self
        count = np.where(self.stands_in, 0.0, self.count)
        has_own = self.segments.spread(self.segments.sum(count) > 0)
        return replace(self, count=np.where(has_own, count, self.count))

    def weighed(self, values: Array) -> Floats:
        mass = self.mass
        return values if mass is None else values * mass

    def of_source(self, values: Array) -> Array:
        """Values of the rows that these were made from, one for each of these."""
        return values if self.source is None else values.take(self.source, axis=0)

    def shared(self) -> dict[str, Any]:
        """What all forecasters of these cases have in common."""
        return {one.name: getattr(self, one.name) for one in fields(Cases)}

    def take(self, rows: Ints | slice) -> Self:
        """These rows as one group. Censoring weights belong to all rows, and do not carry."""
        held = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        taken: dict[str, Any] = {name: values[rows] for name, values in held.items()}
        return replace(self, **taken, follow_up=None, groups=None)

    def group(self, at: int) -> Self:
        if len(self.segments) == 1:
            return self
        rows = self.segments[at]
        return replace(self.take(rows), follow_up=self.follow_up and self.follow_up.group(at, rows))


class Scored(Cases, ABC):
    """Cases with one forecaster's losses and the baseline's, whatever the kind of forecast."""

    @property
    @abstractmethod
    def worst(self) -> dict[str, float]:
        """The largest loss under each rule, the main rule first."""

    @property
    @abstractmethod
    def outcomes(self) -> int:
        """How many outcomes can happen; 1 where they cannot be listed."""

    @abstractmethod
    def loss(self, rule: str, rows: slice = ALL) -> Floats: ...

    @abstractmethod
    def possible(self, rule: str, rows: slice = ALL) -> Floats:
        """Each row's loss under every outcome, shape (outcomes, rows)."""

    @abstractmethod
    def baseline_loss(self) -> Floats | None:
        """Under the main rule. None where the baseline is each group's own rates."""

    @abstractmethod
    def baseline_possible(self, rows: slice = ALL) -> Floats | None: ...

    def events(self) -> list["Sample"]:
        """The yes/no forecasts that these hold."""
        return []

    @property
    def main(self) -> str:
        return next(iter(self.worst))


@frozen
class Losses(Scored):
    """Forecasts of a number, scored row by row. `outcome` is 0 throughout.

    `scores` has a column for each of `rules`, and `rival` the baseline's loss under the first.
    """

    rules: tuple[str, ...]
    scores: Floats
    rival: Floats | None = None

    @classmethod
    def of(cls, cases: Cases, losses: dict[str, Floats], rival: Floats | None = None) -> "Losses":
        scores = np.stack(list(losses.values())).T
        held: dict[str, Any] = cases.shared() | {"outcome": np.zeros(len(cases), np.int8)}
        return cls(rules=tuple(losses), scores=scores, rival=rival, **held)

    @property
    def worst(self) -> dict[str, float]:
        return dict.fromkeys(self.rules, np.inf)

    @property
    def outcomes(self) -> int:
        return 1

    def loss(self, rule: str, rows: slice = ALL) -> Floats:
        return self.scores[rows, self.rules.index(rule)]

    def possible(self, rule: str, rows: slice = ALL) -> Floats:
        return self.loss(rule, rows)[None]

    def baseline_loss(self) -> Floats | None:
        return self.rival

    def baseline_possible(self, rows: slice = ALL) -> Floats | None:
        return None if self.rival is None else self.rival[None, rows]


@frozen(init=False)
class Sample(Scored):
    """Probabilities, whose losses are found as they are needed.

    `baseline` is a rival forecast shaped like `prob`; without it, each group's own rate is.
    """

    prob: Floats
    scoring: Scoring
    baseline: Floats | None

    def __init__(
        self,
        prob: Floats,
        outcome: Ints,
        scoring: Scoring = Scoring(),  # noqa: B008  # It is frozen.
        *,
        baseline: Floats | None = None,
        **cases: Any,
    ) -> None:
        Cases.__init__(self, outcome, **cases)
        vars(self).update(prob=prob, scoring=scoring, baseline=baseline)

    @property
    def worst(self) -> dict[str, float]:
        return self.scoring.worst

    @property
    def outcomes(self) -> int:
        return self.scoring.outcomes

    def loss(self, rule: str, rows: slice = ALL) -> Floats:
        loss = self.scoring.rules[rule](self.prob[rows], self.outcome[rows])
        return loss if self.follow_up is None else np.where(self.follow_up.lost[rows], 0.0, loss)

    def possible(self, rule: str, rows: slice = ALL) -> Floats:
        return self.scoring.rules[rule](self.prob[rows])

    def baseline_loss(self) -> Floats | None:
        rule = self.scoring.rules["brier"]
        return None if self.baseline is None else rule(self.baseline, self.outcome)

    def baseline_possible(self, rows: slice = ALL) -> Floats | None:
        return None if self.baseline is None else self.scoring.rules["brier"](self.baseline[rows])

    def events(self) -> list["Sample"]:
        return [self.event(range(at, at + 1)) for at in range(self.scoring.categories or 1)]

    def event(self, categories: range) -> "Sample":
        """The yes/no forecasts of one category, or of several, one after the other.

        Those of several keep only their outcomes and groups.
        """
        if self.scoring.categories is None:
            return self
        happened = (self.outcome == np.array(categories)[:, None]).view(np.int8).ravel()
        prob = self.prob[:, categories.start : categories.stop].T.ravel()
        if len(categories) > 1:
            return Sample(prob, happened, groups=self.segments.tiled(len(categories)))
        return replace(self, prob=prob, outcome=happened, scoring=Scoring(), baseline=None)
