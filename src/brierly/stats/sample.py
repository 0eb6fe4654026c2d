"""What every statistic starts from: one forecaster's checked rows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from brierly.stats.arrays import Array, Floats, Ints
from brierly.stats.scores import rules

if TYPE_CHECKING:
    from brierly.stats.inference.censoring import FollowUp


@dataclass(frozen=True, slots=True)
class Scoring:
    """Which rules apply to a kind of forecast. `categories` is None for a single event."""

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
        return {"brier": brier, "log_loss": np.inf, "rps": self.outcomes - 1.0}

    @property
    def scale(self) -> str:
        return f"0-{self.worst['brier']:g}"


@dataclass(frozen=True, slots=True)
class Sample:
    """Rows with a forecast and an outcome.

    A row stands for `count` cases, each of importance `weight`: counts add information and
    weights do not. `baseline` is a rival forecast shaped like `prob`; without it the rival is
    the sample's own rate. Rows of one `cluster`, or close in `time`, may be dependent. With
    `follow_up`, the weights are censoring weights, estimated from these rows.
    """

    prob: Floats
    outcome: Ints
    scoring: Scoring = Scoring()
    count: Floats | None = None
    weight: Floats | None = None
    baseline: Floats | None = None
    cluster: Ints | None = None
    time: Floats | None = None
    follow_up: "FollowUp | None" = None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def cases(self) -> float:
        return len(self) if self.count is None else float(self.count.sum())

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a mean, or None where every row adds 1."""
        if self.count is None or self.weight is None:
            return self.weight if self.count is None else self.count
        return self.count * self.weight

    def weighed(self, values: Array) -> Floats:
        mass = self.mass
        return values if mass is None else values * mass

    def loss(self, rule: str) -> Floats:
        loss = self.scoring.rules[rule](self.prob, self.outcome)
        return loss if self.follow_up is None else np.where(self.follow_up.lost, 0.0, loss)

    def take(self, rows: Ints) -> "Sample":
        """Copies of these rows. Censoring weights belong to the whole sample, and do not carry."""
        per_row = ("prob", "outcome", "count", "weight", "baseline", "cluster", "time")
        held = {name: getattr(self, name) for name in per_row}
        taken = {name: None if values is None else values[rows] for name, values in held.items()}
        return Sample(scoring=self.scoring, **taken)  # type: ignore[arg-type]

    def event(self, category: int) -> "Sample":
        """The yes/no forecasts of one category."""
        happened = (self.outcome == category).view(np.int8)
        prob = np.ascontiguousarray(self.prob[:, category])
        return replace(self, prob=prob, outcome=happened, scoring=Scoring(), baseline=None)
