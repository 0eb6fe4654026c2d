"""A normal distribution for a number, as a mean and a standard deviation."""

from typing import ClassVar, Self

import numpy as np

from brierly.columns import names
from brierly.columns.names import Named
from brierly.columns.values import Forecaster, refuse_any
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.kinds.base import Values
from brierly.kinds.number import Distribution
from brierly.options import Options
from brierly.sources import Source, Table
from brierly.stats.arrays import Floats, Ints
from brierly.stats.scores.numeric import normal_below, normal_crps

_RANKS = 10


@frozen
class Normal(Distribution):
    options: ClassVar = ("mean",)
    ends: ClassVar = ("In the lowest tenth", "In the highest tenth")

    @classmethod
    def named(cls, source: Source, options: Options, option: str) -> list[Named]:
        if len(options.mean) != len(options.sd):
            message = "A normal forecast needs one --sd for each --mean."
            raise InputError(message, code="option_needed", option="sd")
        centres = [names.named(source, mean, "--mean") for mean in options.mean]
        if any(len(centre.columns) > 1 for centre in centres):
            raise InputError(
                "--mean takes one column. Repeat --mean and --sd for each forecaster or, for an "
                "ensemble, use --members.",
                code="bad_option",
                option="mean",
            )
        return [
            Named(centre.title, (centre.columns[0], source.column(sd, "--sd")))
            for centre, sd in zip(centres, options.sd, strict=True)
        ]

    @classmethod
    def of(cls, one: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Self:
        if options.log_scale:
            raise InputError(
                "--log-scale cannot be used with --mean: a normal forecast allows negative values. "
                "Give --quantiles or --members.",
                code="option_clash",
                option="log_scale",
            )
        return cls()

    @classmethod
    def read_as(cls, option: str, columns: int) -> str:
        return "mean and deviation"

    def values(self, table: Table, one: Forecaster, options: Options) -> Values:
        found = super().values(table, one, options)
        problem = "is no standard deviation: it must be above 0."
        refuse_any(table, one.columns[1], found.forecast[:, 1] <= 0, problem)
        return found

    @property
    def form(self) -> str:
        return "normal"

    def loss(self, forecast: Floats, observed: Floats) -> Floats:
        return normal_crps(forecast[:, 0], forecast[:, 1], observed)

    def ranks(self, forecast: Floats, observed: Floats) -> tuple[Ints, Ints, int]:
        below = normal_below(forecast[:, 0], forecast[:, 1], observed)
        tenth = np.minimum(below * _RANKS, _RANKS - 1).astype(np.intp)
        return tenth, tenth + 1, _RANKS

    def above(self, forecast: Floats, threshold: float, or_equal: bool = False) -> Floats:
        return normal_below(-forecast[:, 0], forecast[:, 1], -threshold)

    def mirrored(self, forecast: Floats) -> Floats:
        return np.asarray(forecast * [-1, 1])

    def centres(self, forecast: Floats) -> Floats:
        return forecast[None, :, 0]
