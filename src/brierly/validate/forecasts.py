"""Checked forecasts: arrays with one entry a row, which remember where each row came from."""

from collections.abc import Iterator
from dataclasses import field, replace
from functools import reduce
from typing import Any

import numpy as np

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.kinds.base import Given, Kind
from brierly.kinds.event import Event
from brierly.kinds.number import Distribution
from brierly.sources import Table
from brierly.stats.arrays import Array, Bools, Floats, Ints
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.sample import Cases, Sample, Scored
from brierly.stats.scores.climatology import Climatology
from brierly.stats.segments import Segments
from brierly.validate.clock import Clock
from brierly.validate.keys import Key

_PER_ROW = (
    *("outcome", "observed", "events", "total", "weight", "baseline", "share", "absent", "derived"),
    *("group", "forecaster", "id", "cluster", "time", "period", "issued", "resolved", "follow_up"),
)


@frozen(kw_only=True)
class Forecasts:
    """`prob` has each forecast column's values, which are of its kind. Missing numbers are NaN,
    and `outcome` is a category's number, MISSING or VOID.

    Count rows have `events` and `total`, and numeric forecasts `observed`; a known `outcome` is
    then 0. Under `follow_up`, `outcome` tells how it ended: 0 censored, 1 the event, 2 a competing
    one. In a time average, `share` is the part of its window for which a forecast stood, and
    `absent` the part before its forecaster joined. With a crowd, its rows are `derived`, and
    `others` has each forecast's crowd without it, the baseline where they go `against_others`.
    """

    table: Table
    prob: dict[str, Floats]
    kinds: dict[str, Kind]
    outcome: Ints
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
    period: Floats | None = None
    issued: Clock | None = None
    resolved: Clock | None = None
    follow_up: Floats | None = None
    horizons: tuple[float, ...] = ()
    derived: Bools | None = None
    others: dict[str, Floats] = field(default_factory=dict)
    against_others: bool = False
    position: Ints | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def kind(self) -> Kind:
        """Of the first forecasts. Those beside them have the same outcomes and rules."""
        return self.kinds[next(iter(self.prob))]

    @property
    def categories(self) -> tuple[str, ...] | None:
        return self.kind.categories

    @property
    def dates(self) -> Floats | None:
        """Those that intervals allow for: of `time`, or the `period` that was found."""
        return self.period if self.time is None else self.time.dates

    @property
    def named_cluster(self) -> Key | None:
        """One that was only found must not change which rows are fitted or judged."""
        return self.id if self.cluster is not None and self.cluster.is_found else self.cluster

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
        taken["others"] = {name: prob[rows] for name, prob in self.others.items()}
        taken["position"] = self.positions(rows)
        return Forecasts(**held | taken)

    def as_read(self) -> "Forecasts":
        return self if self.derived is None else self.take(~self.derived)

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
            others = {name: np.ascontiguousarray(each[:, at]) for name, each in self.others.items()}
            yield horizon, replace(self, prob=prob, others=others, horizons=(horizon,))

    def beyond(self, threshold: float, sign: str = ">") -> "Forecasts":
        """Forecasts of a number, as probabilities that it compares so with `threshold`."""
        assert self.observed is not None
        is_below, or_equal, prob = sign.startswith("<"), sign.endswith("="), {}
        limit = float(self.kind.scaled(np.array(threshold))) * (-1 if is_below else 1)
        for name, each in self.prob.items():
            kind = self.kinds[name]
            assert isinstance(kind, Distribution)
            prob[name] = kind.above(kind.mirrored(each) if is_below else each, limit, or_equal)
        observed = -self.observed if is_below else self.observed
        happened = observed >= limit if or_equal else observed > limit
        outcome = np.where(self.outcome < 0, self.outcome, happened).astype(np.int8)
        kinds: dict[str, Kind] = dict.fromkeys(prob, Event())
        return replace(self, prob=prob, kinds=kinds, outcome=outcome, observed=None, baseline=None)

    def forecast(self, name: str | None = None) -> Floats:
        """One forecaster's values; the name may be left out where there is only one."""
        if name is not None:
            return self.prob[name]
        (only,) = self.prob.values()
        return only

    @property
    def happened(self) -> Ints:
        """`outcome`, or under follow-up whether the event was seen by the horizon."""
        if self.follow_up is None:
            return self.outcome
        (horizon,) = self.horizons
        return np.asarray((self.outcome == 1) & (self.follow_up <= horizon)).view(np.int8)

    def given(self, name: str | None = None, climate: Climatology | None = None) -> Given:
        baseline = self.baseline
        if self.against_others and self.others:
            baseline = self.kind.as_baseline(
                self.others[name or next(iter(self.prob))], self.observed
            )
        return Given(self.forecast(name), self.observed, baseline, climate)

    def scored(self, name: str | None = None, cases: Cases | None = None) -> Scored:
        """One forecaster's losses, which need every outcome to be known."""
        kind = self.kind if name is None else self.kinds[name]
        return kind.scored(self.cases() if cases is None else cases, self.given(name))

    def sample(self, name: str | None = None) -> Sample:
        """`scored`, for forecasts that are known to be probabilities."""
        found = self.scored(name)
        assert isinstance(found, Sample)
        return found

    def losses(self, name: str | None = None, rule: str | None = None) -> Floats:
        """Each row's mean loss per case, by default under the main rule."""
        rows, rule = self.scored(name, Cases(self.happened)), rule or self.kind.rule
        return rows.loss(rule) if self.total is None else self._per_case(rows.possible(rule))

    def baseline_losses(self) -> Floats:
        """The same for the baseline, which must have been given."""
        rows = self.scored(next(iter(self.prob)), Cases(self.happened))
        found = rows.baseline_loss() if self.total is None else rows.baseline_possible()
        assert found is not None
        return found if self.total is None else self._per_case(found)

    def _per_case(self, possible: Floats) -> Floats:
        assert self.events is not None and self.total is not None
        shares = np.stack([self.total - self.events, self.events]) / self.total
        return np.asarray((np.where(shares > 0, possible, 0) * shares).sum(axis=0))

    def layout(self) -> Cases:
        """One case a row: only their counts, weights and dependence."""
        return self._cases(None, self.happened, self.share if self.total is None else self.total)

    def cases(self, slot: Ints | None = None, slots: int = 1) -> Cases:
        """The rows as statistics take them, in order of their `slot`, from 0 up to `slots`.

        A count row becomes two, its events and its other cases. In a time average, a row is added
        for the time before its forecaster joined.
        """
        rows = self.sample_rows()
        source = None if isinstance(rows, slice) else rows
        outcome, count, stands_in = self.happened[rows], self.share, None
        if self.events is not None and self.total is not None:
            events, others = self.events, self.total - self.events
            count = np.concatenate([events[events > 0], others[others > 0]])
            outcome = (np.arange(len(count)) < np.count_nonzero(events)).view(np.int8)
        elif source is not None and self.share is not None and self.absent is not None:
            count = np.append(self.share, self.absent[source[len(self) :]])
            stands_in = np.arange(len(source)) >= len(self)
        if slot is None:
            return self._cases(source, outcome, count, stands_in)
        order, groups = Segments.sorting(slot[rows], slots)
        count = None if count is None else count[order]
        stands_in = None if stands_in is None else stands_in[order]
        source = order if source is None else source[order]
        return self._cases(source, outcome[order], count, stands_in, groups)

    def sample_rows(self) -> Ints | slice:
        """For each of `cases` in one slot, the row that it came from."""
        if self.events is not None and self.total is not None:
            has = (self.events > 0, self.total > self.events)
            return np.concatenate([np.flatnonzero(cases) for cases in has])
        # Only probabilities have an even forecast to stand in.
        if self.absent is not None and self.kind.events and self.absent.any():
            return np.append(np.arange(len(self)), np.flatnonzero(self.absent))
        return slice(None)

    def _cases(
        self,
        source: Ints | None,
        outcome: Ints,
        count: Floats | None,
        stands_in: Bools | None = None,
        groups: Segments | None = None,
    ) -> Cases:
        bare = Cases(outcome, count=count, source=source, stands_in=stands_in, groups=groups)
        own = (self.weight, self.cluster and self.cluster.codes, self.dates)
        weight, cluster, time = (
            bare.of_source(x) if isinstance(x, np.ndarray) else None for x in own
        )
        follow_up = None if self.follow_up is None else self._censoring(bare, weight)
        weight = weight if follow_up is None else follow_up.weight
        return replace(bare, weight=weight, cluster=cluster, time=time, follow_up=follow_up)

    def _censoring(self, cases: Cases, weight: Floats | None) -> FollowUp:
        assert self.follow_up is not None
        (horizon,), time, groups = self.horizons, cases.of_source(self.follow_up), cases.segments
        if (is_short := groups.reduce(np.maximum, time, horizon) < horizon).any():
            short = self.take(cases.of_source(np.arange(len(self)))[groups[int(is_short.argmax())]])
            keys = [key for key in (short.group, short.forecaster) if key is not None]
            parts = [key.described(0) for key in keys if (key.codes == key.codes[0]).all()]
            assert short.follow_up is not None
            longest = int(short.follow_up.argmax())
            raise InputError(
                f"--horizon {horizon:g} is beyond follow-up: the longest"
                f"{' for ' + ', '.join(parts) if parts else ''} is {short.follow_up[longest]:g} "
                f"({short.place(longest)}). Use a shorter one, in the same units.",
                code="bad_option",
                option="horizon",
                rows=short.row_numbers(np.array([longest])),
            )
        # The mean forecast gives all forecasters the same weights.
        risk = cases.of_source(self.mean_by_id(reduce(np.add, self.prob.values()) / len(self.prob)))
        ended = cases.of_source(self.outcome) > 0
        return FollowUp.of(time, ended, horizon, weight, groups, risk)

    def mean_by_id(self, values: Floats) -> Floats:
        """For each row of a long table, the mean of its event's rows."""
        if self.forecaster is None or self.id is None:
            return values
        event, lines = self.id.codes, values.reshape(len(values), -1).T
        means = [np.bincount(event, line)[event] / np.bincount(event)[event] for line in lines]
        return np.transpose(means).reshape(values.shape)
