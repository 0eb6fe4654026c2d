"""Resampled intervals for one group. Each unit is drawn a Poisson number of times.

The draws depend only on the seed and the number of units, so statistics and forecasters on the
same rows share their resamples, and their differences are paired.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import inf
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from brierly import progress
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_threads
from brierly.stats.discrimination import auc
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.intervals import critical_value
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases, Sample, Scored
from brierly.stats.tallies.tally import Tally

if TYPE_CHECKING:
    from scipy import sparse

_WEIGHTS_AT_ONCE = 1 << 21


class Resampler:
    """Sums of per-case values over resamples of one group's units."""

    def __init__(self, cases: Cases, units: Units, draws: int, seed: int) -> None:
        self.cases, self.units, self.draws, self.seed = cases, units, draws, seed
        # A count row of independent cases is drawn as many times as its cases would be.
        self.rates = None if units.any else cases.count
        own = cases.unit if units.any else None
        self.codes = np.arange(len(cases)) if own is None else own - own.min()
        self.count = int(units.count[0]) if units.any else len(cases)
        mass = cases.mass if units.any else cases.weight
        self.mass = np.ones(len(cases)) if mass is None else mass

    def adder(self, cell: Ints, cells: int) -> "sparse.csr_array":
        """The matrix that turns a resample into the weight in each cell."""
        from scipy import sparse

        return sparse.csr_array((self.mass, (cell, self.codes)), shape=(cells, self.count))

    def per_unit(self, values: list[Floats]) -> Floats:
        """The matrix that turns a resample into its weight and the sum of each of `values`."""
        terms = [self.mass, *(self.mass * value for value in values)]
        if self.cases.follow_up is not None:
            terms = [self.cases.follow_up.allow_for_weights(term) for term in terms]
        return np.stack([np.bincount(self.codes, term, self.count) for term in terms])

    def run(self, statistics: Callable[[Floats], list[Floats]]) -> Floats:
        """`statistics` of times drawn, shape (units, resamples); one row of results each."""
        step = max(_WEIGHTS_AT_ONCE // self.count, 4)
        begun = itertools.count(0, step)

        def some(start: int) -> Floats:
            progress.tell("Resampling", next(begun), self.draws)
            rng = np.random.default_rng([self.seed, start])
            shape = (self.count, min(step, self.draws - start))
            if self.rates is None:
                drawn = _poisson_table().take(rng.integers(0, 1 << 16, shape, dtype=np.uint16))
            else:
                drawn = rng.poisson(self.rates[:, None], shape).astype(np.float64)
            # A resample can lack rows, or one class; its statistic is then left out.
            with np.errstate(divide="ignore", invalid="ignore"):
                return np.stack(statistics(drawn))

        return np.concatenate(map_threads(some, range(0, self.draws, step)), axis=1)

    def means(self, values: list[Floats]) -> Floats:
        """The mean of each of `values` in each resample."""
        adder = self.per_unit(values)

        def statistics(drawn: Floats) -> list[Floats]:
            weight, *sums = adder @ drawn
            return [total / weight for total in sums]

        return self.run(statistics)

    def scores(self, rows: Scored, tally: Tally | None) -> dict[str, Floats]:
        """Each finite mean loss, the skill and, given the rows' tally, the AUC, per resample."""
        from scipy import sparse

        losses = {rule: rows.loss(rule) for rule in rows.worst}
        losses = {rule: loss for rule, loss in losses.items() if np.isfinite(loss.sum())}
        if (rival := rows.baseline_loss()) is not None:
            losses["baseline"] = rival
        if tally is None:
            add_cells = self.adder(rows.outcome, rows.outcomes)
        elif rows.follow_up is None:
            add_cells = self.adder(auc.cell_of(tally, *rows.events()), 2 * len(tally.runs))
        else:
            return self._censored_scores(*rows.events(), losses=losses, tally=tally)
        add_losses = sparse.csr_array(self.per_unit(list(losses.values())))

        def statistics(drawn: Floats) -> list[Floats]:
            weight, *sums = np.asarray(add_losses @ drawn)
            means = [total / weight for total in sums]
            cells = (add_cells @ drawn).reshape(rows.outcomes, -1, drawn.shape[1])
            outcomes = np.einsum("kcd->kd", cells)
            if rival is None:
                impurity = 1 - np.square(outcomes / weight).sum(axis=0)
                baseline = impurity * rows.worst[rows.main] / 2
            else:
                baseline = means[-1]
            found = [*means, 1 - means[0] / np.where(baseline > 1e-15, baseline, np.nan)]
            if tally is not None:
                others, events = cells
                pairs = np.einsum("cd,cd->d", events, np.cumsum(others, axis=0) - others / 2)
                found.append(pairs / outcomes.prod(axis=0))
            return found

        return dict(zip([*losses, "skill", "auc"], self.run(statistics), strict=False))

    def _censored_scores(
        self, sample: Sample, *, losses: dict[str, Floats], tally: Tally
    ) -> dict[str, Floats]:
        """Censoring weights change with every resample; they are followed to first order."""
        errors = auc.errors_by_run(tally).take(auc.cell_of(tally, sample)) * tally.totals[:2].sum()
        *means, rate, error = self.means([*losses.values(), sample.outcome.astype(float), errors])
        drawn = dict(zip(losses, means, strict=True))
        baseline = drawn.get("baseline", rate * (1 - rate))
        skill = 1 - drawn["brier"] / np.where(baseline > 1e-15, baseline, np.nan)
        return drawn | {"skill": skill, "auc": np.clip(tally.area + error, 0, 1)}

    def percentile(self, estimate: Estimate, resampled: Floats, level: float) -> Estimate:
        """With the resamples' interval, widened like a t interval where units are few.

        Resamples hold no outcome that the sample lacks, so with few events their interval is too
        narrow. Each limit is therefore the wider of theirs and the closed form's.
        """
        usable = resampled[np.isfinite(resampled)]
        if (
            estimate.value is None
            or estimate.low is None
            or estimate.high is None
            or len(usable) < 2
        ):
            return estimate
        count = self.count if self.units.any else inf
        tail = float(special.ndtr(-critical_value(level, count - 1) / np.sqrt(1 - 1 / count)))
        low, high = np.quantile(usable, [tail, 1 - tail])
        method = f"bootstrap, {len(usable):,} resamples"
        method += f" of {self.count:,} {self.units.kind[0]}" if self.units.any else ""
        low, high = min(low, estimate.low), max(high, estimate.high)
        method += ", no narrower than the closed form"
        found = Estimate.between(estimate.value, low, high, float(usable.std(ddof=1)), method)
        return replace(found, reason=estimate.reason)


@cache
def _poisson_table() -> Floats:
    """Poisson(1) quantiles for every 16-bit number: a look-up is ten times faster than a draw."""
    shares = (np.arange(1 << 16) + 0.5) / (1 << 16)
    return np.searchsorted(special.pdtr(np.arange(12), 1.0), shares).astype(np.float64)
