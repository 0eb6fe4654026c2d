"""Checked forecasts: arrays with one entry a row, which remember where each row came from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brierly.errors import InputError
from brierly.sources import Table
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.sample import Sample, Scoring
from brierly.stats.scores.climatology import Climatology
from brierly.stats.scores.numeric import Numeric
from brierly.validate.clock import Clock
from brierly.validate.keys import Key

_PER_ROW = (
    *("outcome", "observed", "events", "total", "weight", "baseline", "share", "absent"),
    *("group", "forecaster", "id", "cluster", "time", "issued", "resolved", "follow_up"),
)


@dataclass(frozen=True, kw_only=True)
class Forecasts:
    """Missing numbers are NaN, and `outcome` is a category's number, MISSING or VOID.

    Count rows have `events` and `total`, and numeric forecasts `observed`; a known `outcome` is
    then 0. Under `follow_up`, `outcome` tells how it ended: 0 censored, 1 the event, 2 a competing
    one. In a time average, `share` is the part of its window for which a forecast stood, and
    `absent` the part before its forecaster joined.
    """

    table: Table
    prob: dict[str, Floats]
    outcome: Ints
    scoring: Scoring
    categories: tuple[str, ...] | None = None
    numeric: dict[str, Numeric] | None = None
    observed: Floats | None = None
    events: Floats | None = None
    total: Floats | None = None
    weight: Floats | None = None
    baseline: Floats | None = None
    share: Floats | None = None
    absent: Floats | None = None
    group: Key | None = None
    forecaster: Key | None = None
    id: Key | None = None
    cluster: Key | None = None
    time: Clock | None = None
    issued: Clock | None = None
    resolved: Clock | None = None
    follow_up: Floats | None = None
    horizons: tuple[float, ...] = ()
    position: Ints | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Array) -> "Forecasts":
        """The rows with these numbers, or those marked in a mask."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        held = vars(self)
        taken: dict[str, Any] = {
            name: held[name][rows] for name in _PER_ROW if held[name] is not None
        }
        taken["prob"] = {name: prob[rows] for name, prob in self.prob.items()}
        taken["position"] = self.positions(rows)
        return Forecasts(**held | taken)

    def positions(self, rows: Array | None = None) -> Ints:
        """Places in `table`: of all rows, of those numbered, or of those marked."""
        if rows is None:
            return np.arange(len(self)) if self.position is None else self.position
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return rows if self.position is None else self.position.take(rows)

    def row_numbers(self, rows: Array | None = None) -> Ints:
        """The rows' numbers as the user's editor shows them."""
        return self.table.row_numbers(self.positions(rows))

    def place(self, row: int) -> str:
        return self.table.place(int(self.positions(np.array([row]))[0]))

    def has_forecast(self, name: str) -> Bools:
        prob = self.prob[name]
        return ~np.isnan(prob if prob.ndim == 1 else prob.sum(axis=1))

    def groups(self) -> Iterator[tuple[dict[str, str | None], "Forecasts"]]:
        if self.group is not None:
            for code, rows in self.group.rows_by_value():
                yield self.group.value(code), self.take(rows)

    def by_forecaster(self) -> Iterator[tuple[str, "Forecasts"]]:
        """Each forecaster's name and rows, with their forecasts as the only ones in `prob`."""
        if self.forecaster is None:
            for name, prob in self.prob.items():
                yield name, self if len(self.prob) == 1 else replace(self, prob={name: prob})
        else:
            for code, rows in self.forecaster.rows_by_value():
                yield self.forecaster.label(code), self.take(rows)

    def by_horizon(self) -> Iterator[tuple[float | None, "Forecasts"]]:
        """Each horizon with its own probabilities; without censoring, None and all rows."""
        if len(self.horizons) < 2:
            yield next(iter(self.horizons), None), self
            return
        for at, horizon in enumerate(self.horizons):
            prob = {name: np.ascontiguousarray(each[:, at]) for name, each in self.prob.items()}
            yield horizon, replace(self, prob=prob, horizons=(horizon,))

    def exceeding(self, threshold: float, or_equal: bool = False) -> "Forecasts":
        """Numeric forecasts as probabilities of more than `threshold`."""
        assert self.numeric is not None and self.observed is not None
        prob = {
            name: self.numeric[name].above(each, threshold, or_equal)
            for name, each in self.prob.items()
        }
        above = self.observed >= threshold if or_equal else self.observed > threshold
        outcome = np.where(self.outcome < 0, self.outcome, above).astype(np.int8)
        return replace(self, prob=prob, outcome=outcome, numeric=None, observed=None, baseline=None)

    def forecast(self, name: str | None = None) -> Floats:
        """One forecaster's values; the name may be left out where there is only one."""
        if name is not None:
            return self.prob[name]
        (only,) = self.prob.values()
        return only

    def numeric_form(self, name: str | None = None) -> Numeric:
        assert self.numeric is not None
        return self.numeric[next(iter(self.prob)) if name is None else name]

    def climatology(self) -> Climatology:
        assert self.observed is not None
        return Climatology.of(self.observed, self.layout().mass)

    def losses(self, name: str | None = None, rule: str = "brier") -> Floats:
        """Each row's mean loss per case; for numeric forecasts, the CRPS."""
        if self.observed is not None:
            return self.numeric_form(name).crps(self.forecast(name), self.observed)
        return self.losses_of(self.forecast(name), rule)

    def losses_of(self, prob: Floats, rule: str = "brier") -> Floats:
        """The losses that other probabilities, such as a baseline's, have on these rows."""
        if self.events is None or self.total is None:
            return self.scoring.rules[rule](prob, self.happened)
        shares = np.stack([self.total - self.events, self.events]) / self.total
        return np.asarray((np.where(shares > 0, self.scoring.rules[rule](prob), 0) * shares).sum(0))

    @property
    def happened(self) -> Ints:
        """`outcome`, or under follow-up whether the event was seen by the horizon."""
        if self.follow_up is None:
            return self.outcome
        (horizon,) = self.horizons
        return np.asarray((self.outcome == 1) & (self.follow_up <= horizon)).view(np.int8)

    def baseline_losses(self) -> Floats:
        """Each row's loss under the baseline; with none given, under these rows' own rates."""
        if self.observed is not None:
            if self.baseline is None:
                return self.climatology().crps(self.observed)
            if self.baseline.ndim == 1:
                return np.abs(self.baseline - self.observed)
            return Numeric("normal").crps(self.baseline, self.observed)
        if self.baseline is not None:
            return self.losses_of(self.baseline)
        sample = self.sample(next(iter(self.prob)))
        weight = np.bincount(sample.outcome, sample.mass, self.scoring.outcomes)
        rates = weight / weight.sum() if self.categories else weight[1] / weight.sum()
        return self.losses_of(np.broadcast_to(rates, (len(self), *np.shape(rates))))

    def layout(self) -> Sample:
        """One row a row, with no forecasts: only their counts, weights and dependence."""
        follow_up = None if self.follow_up is None else self._censoring(self.follow_up)
        return Sample(
            np.broadcast_to(np.nan, len(self)),
            self.happened,
            self.scoring,
            self.share if self.total is None else self.total,
            self.weight if follow_up is None else follow_up.weight,
            self.baseline,
            None if self.cluster is None else self.cluster.codes,
            None if self.time is None or self.time.missing.any() else self.time.dates,
            follow_up,
        )

    def sample(self, name: str | None = None) -> Sample:
        """One forecaster's rows for the statistics, which need every outcome to be known.

        A count row becomes two, its events and its other cases. In a time average, the baseline
        or an even forecast stands in while a forecaster was absent.
        """
        sample, rows = replace(self.layout(), prob=self.forecast(name)), self.sample_rows()
        if isinstance(rows, slice):
            return sample
        sample = sample.take(rows)
        if self.events is not None and self.total is not None:
            events, others = self.events, self.total - self.events
            count = np.concatenate([events[events > 0], others[others > 0]])
            outcome = np.arange(len(rows)) < np.count_nonzero(events)
            return replace(sample, outcome=outcome.view(np.int8), count=count)
        assert self.absent is not None and sample.count is not None
        stand_ins = slice(len(self), None)
        even = 1 / self.scoring.outcomes
        sample.prob[stand_ins] = even if sample.baseline is None else sample.baseline[stand_ins]
        sample.count[stand_ins] = self.absent[rows[stand_ins]]
        return sample

    def sample_rows(self) -> Ints | slice:
        """For each row of `sample`, the row that it came from."""
        if self.events is not None and self.total is not None:
            has = (self.events > 0, self.total > self.events)
            return np.concatenate([np.flatnonzero(cases) for cases in has])
        if self.absent is not None and self.absent.any():
            return np.append(np.arange(len(self)), np.flatnonzero(self.absent))
        return slice(None)

    def _censoring(self, follow_up: Floats) -> FollowUp:
        (horizon,) = self.horizons
        if follow_up.max() < horizon:
            keys = [key for key in (self.group, self.forecaster) if key is not None]
            parts = [key.described(0) for key in keys if (key.codes == key.codes[0]).all()]
            raise InputError(
                f"--horizon {horizon:g} is beyond follow-up: the longest"
                f"{' for ' + ', '.join(parts) if parts else ''} is {follow_up.max():g} "
                f"({self.place(int(follow_up.argmax()))}). Use a shorter one, in the same units."
            )
        return FollowUp.of(follow_up, self.outcome > 0, horizon, self.weight)
