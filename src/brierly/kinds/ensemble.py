"""Several equally likely values of a number: the members of an ensemble, or samples."""

from typing import ClassVar, Self

import numpy as np

from brierly.columns.values import Forecaster, refuse_any
from brierly.frozen import frozen
from brierly.kinds.base import Given, Kind, Settings, Totals, Values
from brierly.kinds.event import Event
from brierly.kinds.number import Distribution
from brierly.options import Options
from brierly.sources import Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.means import Means
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases, Losses, Scored
from brierly.stats.scores.numeric import ensemble_crps


@frozen
class Ensemble(Distribution):
    """The `fair` CRPS is that of an endless ensemble from the same source.

    Where ensembles differ in size, a smaller one's row is filled up with infinity.
    """

    options: ClassVar = ("members",)
    ends: ClassVar = ("Below every member", "Above every member")

    members: int
    fair: bool = False
    is_ragged: bool = False

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        return cls(len(one.columns), options.fair, one.is_ragged, log_scale=options.log_scale)

    @classmethod
    def read_as(cls, option: str, columns: int) -> str:
        return "ensemble"

    @property
    def form(self) -> str:
        return "fair" if self.fair else "plain"

    def values(self, table: Table, one: Forecaster, options: Options) -> Values:
        found = super().values(table, one, options)
        if not self.is_ragged:
            return found
        absent = np.isnan(found.forecast)
        if self.fair:
            problem = "is its ensemble's only member, and --fair needs two. Leave out --fair."
            refuse_any(table, one.columns[0], ~absent[:, 0] & absent[:, 1], problem)
        return Values(np.where(absent & ~absent[:, :1], np.inf, found.forecast))

    def sizes(self, forecast: Floats) -> Ints:
        return np.asarray(self.members - np.isinf(forecast).sum(axis=1))

    def loss(self, forecast: Floats, observed: Floats) -> Floats:
        if not self.is_ragged:
            return ensemble_crps(forecast, observed, self.fair)
        loss, sizes = np.empty(len(observed)), self.sizes(forecast)
        for size in np.unique(sizes):
            rows = sizes == size
            loss[rows] = ensemble_crps(forecast[rows, :size], observed[rows], self.fair)
        return loss

    def centres(self, forecast: Floats) -> Floats:
        return np.asarray(forecast.mean(axis=1, where=~np.isinf(forecast)))[None]

    def ranks(self, forecast: Floats, observed: Floats) -> tuple[Ints, Ints, int]:
        below, up_to = (how(forecast, observed[:, None]) for how in (np.less, np.less_equal))
        lowest, beyond, count = below.sum(axis=1), up_to.sum(axis=1) + 1, self.members + 1
        if self.is_ragged:
            own = self.sizes(forecast) + 1
            return lowest * count / own, beyond * count / own, count
        return lowest, beyond, count

    def above(self, forecast: Floats, threshold: float, or_equal: bool = False) -> Floats:
        is_above = forecast >= threshold if or_equal else forecast > threshold
        share = is_above.mean(axis=1, where=~np.isinf(forecast) if self.is_ragged else True)
        return np.where(np.isnan(forecast).any(axis=1), np.nan, share)

    def mirrored(self, forecast: Floats) -> Floats:
        return -forecast

    def at_threshold(self) -> tuple[Kind, ...]:
        has_fair_form = self.members > 1 and not self.is_ragged
        return (Event(), FairShare(self.members)) if has_fair_form else (Event(),)


@frozen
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
