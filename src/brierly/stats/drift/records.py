"""What the detectors find. Times are in days, and a group of None is the overall stream."""

from typing import Literal

from brierly.frozen import frozen

Kind = Literal["calibration_drift", "standing_fault", "skill_drop"]
Direction = Literal["too_low", "too_high", "underconfident", "overconfident", "worse", "flat"]


@frozen(slots=True)
class Detection:
    """One episode, measured over the `rows` from `start` to `time`, when the alert fired.

    `ended` is when the episode was seen to be over. The `parts` of an overall alert are the groups'
    own episodes that it covers. Only those two depend on later rows.

    | direction | `expected` | `observed` |
    | too_low, too_high | mean forecast (of `category`) | how often it happened |
    | under-, overconfident | 1 | share of the forecasts' distance from their mean that came true |
    | worse | skill before `start` | skill since |
    | flat | forecasts' distance from their recent mean (root mean square), before | since |
    """

    group: int | None
    kind: Kind
    direction: Direction
    category: int | None
    time: float
    start: float
    ended: float | None
    rows: int
    expected: float | None
    observed: float | None
    skill_before: float | None
    skill_since: float | None
    line: int  # The line of evidence that crossed: those of calibration, then those of skill.
    parts: tuple["Detection", ...] = ()


@frozen(slots=True)
class Stoppage:
    """Outcomes stopped arriving: `missing` of those due from `start` were overdue at `time`.

    `group` is None if it spanned groups when it fired. `groups` lists all that it has reached
    since, so that and `ended` depend on later rows.
    """

    group: int | None
    groups: tuple[int, ...]
    time: float
    start: float
    ended: float | None
    missing: int
    kind: Literal["outcomes_stopped"] = "outcomes_stopped"


@frozen(slots=True)
class Sensitivity:
    """What can be seen in a stream of `rows` forecasts like its latest ones.

    A total failure would show in about `failure_delay` rows (None: there is no skill to lose).
    With `too_little` data, not even a gross fault would have shown yet.
    """

    group: int | None
    rows: int
    failure_delay: int | None
    too_little: bool


@frozen(slots=True)
class Watch:
    """Alerts in order of time, and the sensitivity of the overall stream and then of each group."""

    alerts: tuple[Detection, ...]
    sensitivity: tuple[Sensitivity, ...]
