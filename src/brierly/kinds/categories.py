"""A probability for each of several outcomes, of which one happens."""

from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from brierly.columns import outcomes
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.frozen import frozen
from brierly.kinds.base import Diagnostics, Fields, Given, Happened, Settings, Totals
from brierly.kinds.probability import Probabilities
from brierly.kinds.top_label import WithTopLabel, has_top_label, top_label_totals
from brierly.options import Options
from brierly.results.score import Baseline, Category
from brierly.sources import Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.units import Units
from brierly.stats.records import records
from brierly.stats.sample import Sample, Scored, Scoring


@frozen
class Categories(Probabilities):
    """`ordered` ones form a scale. The `halved` Brier score runs from 0 to 1."""

    noun: ClassVar = "categories"
    corrections: ClassVar = ("temperature",)

    labels: tuple[str, ...]
    ordered: bool = False
    halved: bool = False

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        return cls(categories or (), options.ordered, options.halve)

    def happened(self, table: Table, outcome: str | Named, options: Options) -> Happened:
        if isinstance(outcome, Named):
            return Happened(outcomes.of_marks(table, outcome, self.labels, options))
        return Happened(outcomes.of_categories(table, outcome, self.labels, options))

    @property
    def categories(self) -> tuple[str, ...]:
        return self.labels

    @property
    def scoring(self) -> Scoring:
        return Scoring(len(self.labels), self.ordered, self.halved)

    def pooled(self, forecast: Floats, is_median: bool) -> Floats:
        """Medians need not add up to 1, and may even all be 0."""
        if not is_median:
            return forecast
        shares = np.where(forecast.sum(axis=1, keepdims=True) == 0, 1, forecast)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        assert isinstance(rows, Sample)
        return super().totals(rows, given, settings) | top_label_totals(rows, settings)

    def diagnostics(
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> Diagnostics:
        each = super().diagnostics(totals, cases, units, settings)
        return WithTopLabel.of(each, totals, units, settings) if has_top_label(totals) else each

    def entry_fields(self, events: list[Fields]) -> Fields:
        names = [one.name for one in fields(Category)][1:]
        each = (
            records(Category, [label] * len(event["auc"]), *(event[name] for name in names))
            for label, event in zip(self.labels, events, strict=True)
        )
        return {"categories": list(zip(*each, strict=True))}

    def row_columns(self, given: Given, outcome: Ints) -> dict[str, Any]:
        return {"outcome": pl.Series(self.labels).gather(outcome)}

    def rival(self, baseline: Baseline, rate: str) -> str:
        if baseline.kind == "past":
            return "the rate of earlier outcomes"
        own_rates = "always giving each outcome's overall rate"
        return f"always saying {baseline.name}" if baseline.name else own_rates
