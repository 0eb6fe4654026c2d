"""Options of `monitor` alone."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar

from brierly.frozen import frozen
from brierly.options import parse, takes
from brierly.options.declare import option
from brierly.options.shared import EVALUATION, Options
from brierly.options.takes import Takes

WINDOWS, ALERTS = "Rolling scores", "Alerts"
_PERIODS = {"day": 1.0, "daily": 1.0, "week": 7.0, "weekly": 7.0}
_NO_CENSORING = "censoring weights depend on later rows. Use score with --by for each period"
_BASELINE = option(
    EVALUATION,
    "What skill is measured against: past (earlier outcomes in the group; the default), a number "
    "or a column.",
    takes.BASELINE,
    all_rows=("past",),
)


def _window(value: Any) -> int | str:
    """A count of forecasts, or a span as text in days."""
    try:
        if str(value).strip().removesuffix(".0").isdecimal():
            return parse.whole(1, 10**15)(value)
        if not str(value)[-1:].isdigit() or hasattr(value, "total_seconds"):
            return f"{parse.positive(parse.days(value)):.15g}d"
    except ValueError:
        pass
    raise ValueError(f"a number of forecasts such as 200, or a span such as {parse.SPANS}")


_WINDOW = Takes("value", _window, "int | str | timedelta")


def _period(value: Any) -> float:
    try:
        return _PERIODS.get(str(value).strip().lower()) or parse.positive(parse.days(value))
    except ValueError:
        raise ValueError(f'"day", "week" or a span such as {parse.SPANS}') from None


def _address(value: Any) -> str:
    """Never refused here, where the message would repeat it."""
    return str(value)


def _rate(value: Any) -> float:
    if not 1e-12 <= (rate := parse.number(value)) < 1:
        raise ValueError("a chance between 0 and 1, such as 0.01 or 1%")
    return rate


@frozen(kw_only=True)
class MonitorOptions(Options):
    needs_time: ClassVar[bool] = True
    cannot_apply: ClassVar[Mapping[str, str]] = {
        "follow_up": _NO_CENSORING,
        "horizon": _NO_CENSORING,
        "competing": _NO_CENSORING,
        "bin_means": "bin means give only bounds on a score. Use score with --by for each period",
        "crowd": "it watches each forecaster apart. Use score, compare or rank",
        "act_at": "it follows scores. Use score with --by for each period",
        "bootstrap": "its many intervals come from a closed form. Leave it out",
        "simulations": "its alerts take the place of the simulated test. Leave it out",
    }

    baseline: parse.Columns | None = field(default="past", metadata=_BASELINE.metadata)

    window: int | str = option(
        WINDOWS, "Score the last N forecasts, or a span such as 90d.", _WINDOW, 200
    )
    every: float = option(
        WINDOWS,
        "Days between rolling scores; or day, or week.",
        replace(takes.SPAN, parse=_period),
        1.0,
    )
    calibration_window: int | str = option(
        WINDOWS, "The last N forecasts, or the span, for calibration by bin.", _WINDOW, 1000
    )

    false_alarm_rate: float = option(
        ALERTS,
        "The most that the chance of any false alert may be, over 4,000 forecasts per group.",
        takes.number(_rate),
        0.05,
    )
    per_group: bool = option(
        ALERTS,
        "Hold that rate for each group and forecaster, not for the whole run: alerts come sooner, "
        "and more are false.",
        default=False,
    )
    grace: float = option(
        ALERTS, "Days for which an outcome may be overdue before it is late.", takes.SPAN, 7.0
    )
    since: str | None = option(ALERTS, "Report only alerts that fired after this date.", takes.DATE)
    seen: str | None = option(
        ALERTS,
        "Report only alerts that are not in this file, and add them to it. For cron.",
        takes.PATH,
    )
    notify: tuple[str, ...] = option(
        ALERTS,
        "Send the reported alerts to this Apprise URL, or to the one in env:NAME. Repeats.",
        Takes("address", _address, "str"),
        (),
    )

    @property
    def is_unattended(self) -> bool:
        """Whether a job watches live forecasts, so that today is today."""
        return bool(self.seen or self.notify)
