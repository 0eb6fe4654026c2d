"""The probability of one event."""

from typing import Any, ClassVar, Self

from brierly.columns import outcomes
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.frozen import frozen
from brierly.kinds.base import Fields, Given, Happened
from brierly.kinds.probability import Probabilities
from brierly.options import Options
from brierly.results.score import Baseline
from brierly.sources import Table
from brierly.stats.arrays import Ints
from brierly.stats.sample import Scoring


@frozen
class Event(Probabilities):
    noun: ClassVar = "one event"
    corrections: ClassVar = ("logistic", "intercept", "beta", "isotonic")

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        return cls()

    def happened(self, table: Table, outcome: str | Named, options: Options) -> Happened:
        assert isinstance(outcome, str)
        codes, labels, written = outcomes.of_event(table, outcome, options)
        return Happened(codes, labels=labels, written=written)

    @property
    def scoring(self) -> Scoring:
        return Scoring()

    def entry_fields(self, events: list[Fields]) -> Fields:
        return events[0]

    def row_columns(self, given: Given, outcome: Ints) -> dict[str, Any]:
        return {"prob": given.forecast, "outcome": outcome}

    def rival(self, baseline: Baseline, rate: str) -> str:
        return (
            "the rate of earlier outcomes" if baseline.kind == "past" else f"always saying {rate}"
        )
