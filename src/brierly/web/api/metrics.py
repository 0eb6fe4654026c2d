"""The monitor's state in Prometheus' text format."""

import math
from collections.abc import Iterator, Mapping
from typing import get_args

from brierly.errors import printable
from brierly.journal.overview import Overview
from brierly.results.monitor import Kind, MonitorResult, Status

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
HELP = {
    "forecasts_waiting": "Forecasts without an outcome, by whether they are due yet.",
    "rows_excluded": "Rows of the journal that were not scored, by reason.",
    "cases": "Cases scored, lately or since the start.",
    "score": "The mean Brier score. Lower is better.",
    "skill": "The gain over the baseline, as a share of its score.",
    "skill_low": "The lower end of the interval for skill.",
    "skill_high": "The upper end of the interval for skill.",
    "alert": "1 while an alert of this kind goes on.",
    "enough_data": "1 if there are enough forecasts for a gross fault to show.",
    "forecasts_stopped": "1 if there has been no forecast for longer than ever before.",
    "outcomes_overdue": "Forecasts that have no outcome after the grace period.",
}
# That one is raised only with --seen or --notify, and has a gauge of its own.
_KINDS = [kind for kind in get_args(Kind) if kind != "forecasts_stopped"]
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

Sample = tuple[str, Mapping[str, str], float | None]


def text_of(now: Overview, result: MonitorResult | None) -> str:
    lines: dict[str, list[str]] = {name: [] for name in HELP}
    for name, labels, value in _samples(now, result):
        if value is not None and math.isfinite(value):
            pairs = ",".join(f'{key}="{_label(text)}"' for key, text in labels.items())
            lines[name].append(f"brierly_{name}{{{pairs}}} {float(value)!r}\n")
    return "".join(
        f"# HELP brierly_{name} {HELP[name]}\n# TYPE brierly_{name} gauge\n{''.join(samples)}"
        for name, samples in lines.items()
        if samples
    )


def _label(text: str) -> str:
    """The format has an escape for a new line. Other control characters are spelled out."""
    return "\n".join(map(printable, text.split("\n"))).translate(_ESCAPES)


def _samples(now: Overview, result: MonitorResult | None) -> Iterator[Sample]:
    overdue = now.counts["overdue"].forecasts
    yield "forecasts_waiting", {"state": "open"}, now.counts["open"].forecasts - overdue
    yield "forecasts_waiting", {"state": "overdue"}, overdue
    if result is None:
        return
    for reason, count in result.rows.excluded.items():
        yield "rows_excluded", {"reason": reason}, count
    for status in result.groups:
        who = {"forecaster": status.forecaster, "group": _group(status)}
        for span, period in (("recent", status.recent), ("whole", status.whole)):
            if period:
                labels, skill = who | {"period": span}, period.skill
                yield "cases", labels, period.n
                yield "score", labels, period.score.value
                yield "skill", labels, skill.value
                yield "skill_low", labels, skill.low
                yield "skill_high", labels, skill.high
        yield "forecasts_stopped", who, status.obstacle == "no_recent_forecasts"
        for kind in _KINDS:
            yield "alert", who | {"kind": kind}, kind in status.ongoing
        yield "enough_data", who, status.state != "too_little_data"
        yield "outcomes_overdue", who, status.overdue


def _group(status: Status) -> str:
    """Such as league=East; empty for all groups together. No two groups get the same text."""
    cells = {name: (value or "").replace("\\", r"\\") for name, value in status.group.items()}
    return ",".join(name + "=" + cell.replace(",", r"\,") for name, cell in cells.items())
