"""Means and skill of losses that are given row by row, with no list of possible outcomes."""

from dataclasses import dataclass
from math import inf

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.blocks import sum_blocks
from brierly.stats.calibration.bins import tidy
from brierly.stats.inference import bootstrap, means
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import Spread
from brierly.stats.inference.moments import Moments, weighings
from brierly.stats.inference.units import RowUnits, units_of
from brierly.stats.sample import Sample


@dataclass(frozen=True, slots=True)
class Losses:
    """`sample` gives the rows' counts, weights and dependence; its forecasts are not used."""

    sample: Sample
    units: RowUnits | None
    level: float
    resampler: bootstrap.Resampler | None

    @classmethod
    def of(cls, sample: Sample, level: float, resamples: int = 0, seed: int = 0) -> "Losses":
        resampler = bootstrap.Resampler(sample, resamples, seed) if resamples else None
        return cls(sample, units_of(sample), level, resampler)

    @property
    def cases(self) -> float:
        return tidy(self.sample.cases)

    def value(self, loss: Floats) -> float:
        return float(np.average(loss, weights=self.sample.mass))

    def spread(self, loss: Floats) -> Spread:
        sums = loss_moments(self.sample, loss).power_sums()
        return Spread.of(sums, self.sample.cases, self.units, lambda _: loss)

    def mean(self, loss: Floats, floor: float = -inf) -> Estimate:
        found = self.spread(loss).estimate(self.level, floor)
        if self.resampler is None:
            return found
        return bootstrap.percentile(found, self.resampler.means([loss])[0], self.level, self.units)

    def skill(self, loss: Floats, rival: Floats) -> Estimate:
        joint, cases = loss_moments(self.sample, loss, rival), self.sample.cases
        found = means.skill(joint, cases, self.level, self.units, lambda _: loss, lambda _: rival)
        if self.resampler is None:
            return found
        ours, theirs = self.resampler.means([loss, rival])
        drawn = 1 - ours / np.where(theirs > 0, theirs, np.nan)
        return bootstrap.percentile(found, drawn, self.level, self.units)


def loss_moments(rows: Sample, loss: Floats, rival: Floats | None = None) -> Moments:
    def of_block(block: slice) -> Moments:
        count, weight, theirs = (
            None if values is None else values[block] for values in (rows.count, rows.weight, rival)
        )
        weighed = weighings(np.zeros(len(loss[block]), np.int8), 1, count, weight)
        return Moments.of(loss[None, block], weighed, None if theirs is None else theirs[None])

    return sum_blocks(of_block, len(loss), width=2)
