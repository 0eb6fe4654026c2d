"""Several equally likely values of a number: the members of an ensemble, or samples."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from brierly.columns.values import Forecaster
from brierly.kinds.base import Given, Kind, Settings, Totals
from brierly.kinds.event import Event
from brierly.kinds.number import Distribution
from brierly.options import Options
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.means import Means
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases, Losses, Scored
from brierly.stats.scores.numeric import ensemble_crps


@dataclass(frozen=True)
class Ensemble(Distribution):
    """The `fair` CRPS is that of an endless ensemble from the same source."""

    options: ClassVar = ("members",)
    ends: ClassVar = ("Below every member", "Above every member")

    members: int
    fair: bool = False

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        return cls(len(one.columns), options.fair, log_scale=options.log_scale)

    @classmethod
    def read_as(cls, option: str, columns: int) -> str:
        return "ensemble"

    @property
    def form(self) -> str:
        return "fair" if self.fair else "plain"

    def loss(self, forecast: Floats, observed: Floats) -> Floats:
        return ensemble_crps(forecast, observed, self.fair)

    def ranks(self, forecast: Floats, observed: Floats) -> tuple[Ints, Ints, int]:
        below, up_to = (how(forecast, observed[:, None]) for how in (np.less, np.less_equal))
        return below.sum(axis=1), up_to.sum(axis=1) + 1, self.members + 1

    def above(self, forecast: Floats, threshold: float, or_equal: bool = False) -> Floats:
        share = (forecast >= threshold if or_equal else forecast > threshold).mean(axis=1)
        return np.where(np.isnan(forecast).any(axis=1), np.nan, share)

    def mirrored(self, forecast: Floats) -> Floats:
        return -forecast

    def at_threshold(self) -> tuple[Kind, ...]:
        return (Event(), FairShare(self.members)) if self.members > 1 else (Event(),)


@dataclass(frozen=True)
class FairShare(Event):
    """The share of members above a threshold, with the Brier score that an endless ensemble would
    be expected to get (Ferro 2014)."""

    members: int

    @property
    def rule(self) -> str:
        return "fair_brier"

    @property
    def worst(self) -> dict[str, float]:
        return {self.rule: np.inf}

    @property
    def events(self) -> int:
        return 0

    def scored(self, cases: Cases, given: Given) -> Losses:  # type: ignore[override]
        prob = cases.of_source(given.forecast)
        loss = np.square(prob - cases.outcome) - prob * (1 - prob) / (self.members - 1)
        return Losses.of(cases, {self.rule: loss})

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        return Kind.totals(self, rows, given, settings)

    def means(self, totals: Totals, cases: Floats) -> Means:
        return Kind.means(self, totals, cases)

    def diagnostics(  # type: ignore[override]
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> None:
        return None
