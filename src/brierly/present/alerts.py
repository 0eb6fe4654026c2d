"""What an alert is called, what to do about it, and the message that is sent."""

from collections.abc import Iterator, Sequence

from brierly.errors import listed, printable, quoted
from brierly.present import words
from brierly.present.page import Block, Problem, Text
from brierly.results.monitor import Alert, Kind, MonitorResult

NAMES: dict[Kind, str] = {
    "calibration_drift": "drift",
    "standing_fault": "fault",
    "skill_drop": "skill drop",
    "outcomes_stopped": "stopped",
    "forecasts_stopped": "silent",
}
_HAPPENED: dict[Kind, str] = {
    "calibration_drift": "calibration has drifted",
    "standing_fault": "calibration has been off from the start",
    "skill_drop": "skill has dropped",
    "outcomes_stopped": "outcomes have stopped arriving",
    "forecasts_stopped": "forecasts have stopped",
}
_NEXT_STEPS: dict[Kind, str] = {
    "calibration_drift": "Look for what changed near that start, then recalibrate or retrain.",
    "standing_fault": "Check that the outcome is the one meant, then recalibrate.",
    "skill_drop": "Check the model's inputs, and whether it fell back to a default.",
    "outcomes_stopped": "Check the feed of outcomes, or resolve the overdue questions.",
    "forecasts_stopped": "Check the job that makes them, unless this is a planned break.",
}


def in_brief(result: MonitorResult) -> str:
    """Of a result that has alerts."""
    noun = "new alert" if result.only_new else "alert"
    if ongoing := [alert for alert in result.alerts if alert.ended is None]:
        needs = "needs" if len(ongoing) == 1 else "need"
        what = "; ".join(_by_kind(result, ongoing))
        return f"{words.counted(len(ongoing), noun)} {needs} attention: {what}."
    over = "has" if len(result.alerts) == 1 else "have"
    return f"{words.counted(len(result.alerts), noun)} fired, and {over} since ended."


def _by_kind(result: MonitorResult, alerts: Sequence[Alert]) -> Iterator[str]:
    for kind, said in _HAPPENED.items():
        if groups := [alert.group for alert in alerts if alert.kind == kind]:
            names = dict.fromkeys(quoted(words.group_name(group)) for group in groups if group)
            places = [f" in {listed(names, 3)}"] if names else []
            if result.is_grouped and not all(groups):
                places.append(" across groups")
            yield said + " and".join(places)


def when(result: MonitorResult, time: str) -> str:
    return time.partition("T")[0] if result.dated else f"time {time}"


def blocks(result: MonitorResult, alerts: Sequence[Alert], most: int) -> Iterator[Block]:
    shown = _by_urgency(alerts)[:most]
    for alert in shown:
        if alert.ended is None:
            yield Problem("error", _told(result, alert), None, _NEXT_STEPS[alert.kind], "Alert")
        else:
            yield Text(_told(result, alert))
    if len(shown) < len(alerts):
        yield Text(words.more(len(shown), len(alerts), "alerts").strip(), "aside")


def message(result: MonitorResult) -> tuple[str, str]:
    """The title and the text. It holds every alert, since all of them then count as seen."""
    told = [
        _told(result, alert) + (f" {_NEXT_STEPS[alert.kind]}" if alert.ended is None else "")
        for alert in _by_urgency(result.alerts)
    ]
    source = f"From brierly monitor on {printable(result.made.source)}."
    return in_brief(result), "\n\n".join([*told, source])


def _by_urgency(alerts: Sequence[Alert]) -> list[Alert]:
    """Those that go on first, and the latest of each lot first."""
    return sorted(alerts, key=lambda alert: alert.ended is None)[::-1]


def _told(result: MonitorResult, alert: Alert) -> str:
    raised = f"{alert.message} Raised {when(result, alert.time)}"
    if alert.ended is not None:
        return f"{raised}, ended {when(result, alert.ended)}."
    if not alert.groups or alert.groups == (alert.group,):
        return f"{raised}."
    names = listed((quoted(words.group_name(group)) for group in alert.groups), 5)
    return f"{raised}. It has reached {names}."
