"""The result of `monitor`. Times are ISO 8601, or plain numbers as text where not `dated`."""

from dataclasses import fields, replace
from typing import Any, ClassVar, Literal

import numpy as np

from brierly.frozen import frozen
from brierly.results.base import Result, plain
from brierly.results.score import Group
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import Bin
from brierly.stats.inference.estimate import Estimate

Kind = Literal[
    "calibration_drift", "standing_fault", "skill_drop", "outcomes_stopped", "forecasts_stopped"
]
State = Literal["alert", "fine", "too_little_data"]
Obstacle = Literal["few_forecasts", "no_recent_forecasts", "one_date"]


@frozen(slots=True)
class Alert:
    """One episode. It fired at `time`, on `n` forecasts that were due from `start` to `until`.

    A `group` of {} is all groups together. A stoppage concerns every forecaster. An alert across
    `groups` lists those that it has reached. Only those and `ended` can change as rows are added.
    `expected` and `observed` are as `stats.drift.Alert` tells for each `direction`.
    """

    forecaster: str | None
    group: Group
    kind: Kind
    time: str
    message: str
    start: str
    until: str
    ended: str | None
    n: int
    direction: str | None = None
    category: str | None = None
    expected: float | None = None
    observed: float | None = None
    skill_before: float | None = None
    skill_since: float | None = None
    groups: tuple[Group, ...] = ()


@frozen(slots=True)
class Period:
    """The forecasts due from `start` to `end`. `baseline` is the baseline's score on them."""

    start: str
    end: str
    n: float
    base_rate: float | None
    score: Estimate
    baseline: float
    skill: Estimate


@frozen(slots=True)
class Reliability:
    """Calibration by bin of the event, or of one category, on forecasts due from `start`."""

    category: str | None
    start: str
    bins: tuple[Bin, ...]


@frozen(slots=True)
class Status:
    """Where one forecaster stands in one group, or in all ({}).

    `ongoing` has the kinds of its alerts that have not ended; a stoppage across groups belongs to
    the overall entry, so that it hides no group's own state. A total failure would show in about
    `failure_delay` forecasts, which at the latest pace take `failure_days`; None means that
    there is no skill to lose. `overdue` forecasts have no outcome after the grace period.
    `last_due` is when the latest forecast was due, and `obstacle` why a fault would not show.
    """

    forecaster: str
    group: Group
    state: State
    ongoing: tuple[Kind, ...]
    recent: Period | None
    whole: Period | None
    overdue: int
    failure_delay: int | None
    failure_days: float | None
    calibration: tuple[Reliability, ...]
    last_due: str | None
    obstacle: Obstacle | None


@frozen(slots=True, eq=False)
class Series:
    """Rolling scores as columns: a point for each day or week in which forecasts were due."""

    forecaster: str
    group: Group
    time: tuple[str, ...]
    n: Floats
    score: Floats
    score_low: Floats
    score_high: Floats
    baseline: Floats
    skill: Floats
    skill_low: Floats
    skill_high: Floats

    def to_dict(self) -> dict[str, Any]:
        """Column by column, since a run can have a million numbers here."""
        found = {"forecaster": self.forecaster, "group": dict(self.group), "time": list(self.time)}
        columns = {one.name: getattr(self, one.name) for one in fields(self)[len(found) :]}
        return found | {
            name: column.tolist() if np.isfinite(column).all() else plain(column)
            for name, column in columns.items()
        }


@frozen(slots=True)
class FalseAlarms:
    """The chance of any false alert is at most `rate` over `horizon` forecasts per group."""

    rate: float
    horizon: int
    scope: Literal["run", "group"]


@frozen(kw_only=True, repr=False)
class MonitorResult(Result):
    """With `only_new`, `alerts` holds the new ones and `earlier_alerts` the rest.

    `groups` and `rolling` are in step, with the overall entries first. Scores follow `rule`.
    A window is a number of forecasts, or a span such as "90d".
    """

    verb: ClassVar[str] = "monitor"
    alerts: tuple[Alert, ...]
    earlier_alerts: tuple[Alert, ...]
    only_new: bool
    false_alarms: FalseAlarms
    rule: str
    scale: str | None
    baseline: str
    window: int | str
    calibration_window: int | str
    dated: bool
    groups: tuple[Status, ...]
    rolling: tuple[Series, ...]

    @property
    def failed(self) -> bool:
        return bool(self.alerts)

    def to_dict(self) -> dict[str, Any]:
        rolling = [series.to_dict() for series in self.rolling]
        return Result.to_dict(replace(self, rolling=())) | {"rolling": rolling}

    @property
    def overall(self) -> tuple[Status, ...]:
        return tuple(status for status in self.groups if not status.group)

    @property
    def is_grouped(self) -> bool:
        return any(status.group for status in self.groups)

    def alerts_of(self, forecaster: str, group: Group) -> list[Alert]:
        """Every alert, earlier or new, that concerns this forecaster in this group."""
        return [
            alert
            for alert in (*self.earlier_alerts, *self.alerts)
            if alert.forecaster in (None, forecaster)
            and (alert.group == group or group in alert.groups)
        ]
