"""What the detectors found, as alerts in words."""

from collections.abc import Iterator, Sequence

from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.options.monitor import MonitorOptions
from brierly.present import words
from brierly.results.monitor import Alert
from brierly.results.score import Group
from brierly.stats import drift
from brierly.validate.keys import Key
from brierly.verbs.monitor.calendar import Arrivals, Calendar


@frozen(slots=True)
class Raised:
    """An alert, with its time as a number and the code of its group (None for all).

    `reached` has the groups whose part in an overall alert is not over.
    """

    alert: Alert
    time: float
    group: int | None
    reached: tuple[int | None, ...] = ()


@frozen(slots=True)
class Reporter:
    calendar: Calendar
    arrivals: Arrivals
    key: Key | None
    categories: tuple[str, ...] | None
    several: bool

    def group(self, code: int | None) -> Group:
        return {} if code is None or self.key is None else self.key.value(code)

    def place(self, code: int | None) -> str:
        if self.key is None:
            return ""
        return " across groups" if code is None else f" in {quoted(self.key.label(code))}"

    def _by_now(self, group: int | None, due: float | None) -> float | None:
        """When that due time could be judged, unless that is still to come."""
        if due is None:
            return None
        time = self.calendar.rounded(self.arrivals.settled(group, due))
        return time if time <= self.calendar.now else None

    def of_forecaster(self, name: str, alerts: Sequence[drift.Detection]) -> Iterator[Raised]:
        calendar = self.calendar
        for found in alerts:
            if (time := self._by_now(found.group, found.time)) is None:
                continue
            parts = [one for one in found.parts if self._by_now(one.group, one.time) is not None]
            ends = [self._by_now(one.group, one.ended) for one in (found, *parts)]
            over = [end for end in ends if end is not None]
            category = None
            if self.categories and found.direction in ("too_low", "too_high"):
                category = self.categories[1 if found.category is None else found.category]
            who = f" for {quoted(name)}" if self.several else ""
            where = who + self.place(found.group)
            alert = Alert(
                forecaster=name,
                group=self.group(found.group),
                kind=found.kind,
                time=calendar.text(time),
                message=_message(found, where, calendar.day(found.start), category),
                start=calendar.text(found.start),
                until=calendar.text(found.time),
                ended=calendar.text(max(over)) if len(over) == len(ends) else None,
                n=found.rows,
                direction=found.direction,
                category=category,
                expected=found.expected,
                observed=found.observed,
                skill_before=found.skill_before,
                skill_since=found.skill_since,
                groups=tuple(map(self.group, dict.fromkeys(one.group for one in parts))),
            )
            reached = (one.group for one, end in zip(parts, ends[1:], strict=True) if end is None)
            yield Raised(alert, time, found.group, tuple(reached))

    def stoppages(self, options: MonitorOptions) -> Iterator[Raised]:
        calendar, arrivals = self.calendar, self.arrivals
        for found in drift.find_stoppages(
            arrivals.due,
            arrivals.known,
            calendar.now,
            arrivals.group,
            grace=options.grace,
            rate=options.false_alarm_rate,
            per_group=options.per_group,
        ):
            across = self.key is not None and found.group is None
            alert = Alert(
                forecaster=None,
                group=self.group(found.group),
                kind=found.kind,
                time=calendar.text(found.time),
                message="Outcomes stopped arriving"
                f"{' in several groups' if across else self.place(found.group)}: "
                f"{words.counted(found.missing, 'forecast')} due since "
                f"{calendar.day(found.start)} had none by {calendar.day(found.time)}.",
                start=calendar.text(found.start),
                until=calendar.text(found.time),
                ended=None if found.ended is None else calendar.text(found.ended),
                n=found.missing,
                groups=tuple(map(self.group, found.groups)) if self.key is not None else (),
            )
            yield Raised(alert, calendar.rounded(found.time), found.group)


def _message(found: drift.Detection, where: str, start: str, category: str | None) -> str:
    what = {
        "calibration_drift": f"Calibration has drifted{where} since about {start}",
        "standing_fault": f"Calibration has been off{where} from the start ({start})",
        "skill_drop": f"Skill has dropped{where} since about {start}",
    }[found.kind]
    over = f"over {words.counted(found.rows, 'forecast')}"
    before, since = map(words.whole_percent, (found.skill_before, found.skill_since))
    skill = f"from {before} to {since}"
    if found.direction == "worse":
        return f"{what}: the gain over the baseline went {skill}, {over}."
    known = found.kind != "standing_fault" and None not in (found.skill_before, found.skill_since)
    said = f"{what}: {_size(found, category)}, {over}."
    return f"{said} Skill went {skill}." if known else said


def _size(found: drift.Detection, category: str | None) -> str:
    expected, observed = found.expected, found.observed
    if found.direction == "flat":
        sizes = " to ".join(words.precise_percent(x) for x in (expected, observed))
        return f"the forecasts have gone flat; their spread fell from {sizes}"
    if found.direction in ("too_low", "too_high"):
        subject = f"forecasts of {quoted(category)}" if category else "the forecasts"
        return (
            f"{subject} are {found.direction.replace('_', ' ')}; they said "
            f"{words.percent(expected)} on average and it happened {words.percent(observed)} of "
            "the time"
        )
    if observed is None:
        return "outcomes do not follow the forecasts"
    if found.direction == "underconfident":
        return (
            "the forecasts are too timid; outcomes varied with them "
            f"{observed:.1f} times as much as they said"
        )
    if observed < 0.05:
        return (
            "outcomes " + ("run against" if observed < -0.5 else "do not follow") + " the forecasts"
        )
    return (
        f"the forecasts are too extreme; only {words.percent(observed)} of their distance from "
        "the average forecast came true"
    )
