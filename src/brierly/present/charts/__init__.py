"""Charts of results. They draw a result's summaries, never its rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any

from brierly.errors import InputError, quoted
from brierly.kinds import PROFILES
from brierly.present.charts import (
    calibration,
    correction,
    decisions,
    decomposition,
    paired,
    profiles,
    reliability,
    rolling,
    skill,
    sorting,
)
from brierly.present.charts.drawing import Drawing
from brierly.results.base import Result

if TYPE_CHECKING:
    import altair

# Each gives None for a result that lacks what it draws. The first that applies is the main one.
_CHARTS: dict[str, Callable[..., Drawing | None]] = {
    "differences": paired.differences,
    "leaderboard": paired.leaderboard,
    "rolling": rolling.rolling,
    "correction": correction.correction,
    "reliability": reliability.reliability,
    "top_label": reliability.top_label,
    **{name: partial(profiles.profile, name) for name in PROFILES},
    "calibration": calibration.calibration,
    "risks": calibration.risks,
    "decomposition": decomposition.decomposition,
    "reliability_resolution": decomposition.reliability_resolution,
    "roc": sorting.roc,
    "confidence_sequence": paired.confidence_sequence,
    "murphy": decisions.murphy,
    "decision_curve": decisions.decision_curve,
    "groups": skill.groups,
    "lead_time": skill.lead_time,
}
# What a chart takes as `**which`, to choose entries by.
_WHICH = ("forecaster", "horizon", "threshold", "group")


def names(result: Result) -> list[str]:
    """The charts that this result has, the main one first."""
    return [name for name, make in _CHARTS.items() if make(result)]


def draw(result: Result, name: str | None = None, **choices: Any) -> Drawing:
    name = name or next((name for name, make in _CHARTS.items() if make(result)), None)
    if make := _CHARTS.get(name or ""):
        own = list(signature(make).parameters)[1:]
        known = [*_WHICH, *own[:-1]] if "which" in own else own
        for choice in choices.keys() - known:
            remedy = f"It takes: {', '.join(known)}" if known else "It takes none"
            raise InputError(
                f"The chart {quoted(name)} has no choice {quoted(choice)}. {remedy}.",
                code="no_such_name",
            )
        if drawing := make(result, **choices):
            return _with_horizon(drawing, result, choices.get("horizon"))
    if not (there := names(result)):
        raise InputError(
            "This result has nothing to draw. See its table() instead.", code="no_charts"
        )
    asked = quoted(name) + (" for these choices" if name in there else "")
    raise InputError(
        f"This result has no chart {asked}. Choose from: {', '.join(there)}.", code="no_charts"
    )


def _with_horizon(drawing: Drawing, result: Result, chosen: Any) -> Drawing:
    """Several horizons are told apart within a chart."""
    horizons = [chosen] if chosen is not None else result.made.options.get("horizon") or []
    if len(horizons) != 1:
        return drawing
    return replace(drawing, title=f"{drawing.title}, at the horizon of {float(horizons[0]):g}")


def chart(result: Result, name: str | None = None, **choices: Any) -> "altair.TopLevelMixin":
    """A chart with its title, caption and key, which stands alone."""
    # Reports do without Altair's import, which takes half a second.
    from brierly.present.charts.standalone import standalone
    from brierly.present.subject import subject_of

    if result.parts:
        raise InputError(
            "A chart is of one target. Choose it with --where.",
            code="several_targets",
            option="where",
        )
    return standalone(draw(result, name, **choices), subject_of(result, **choices))
