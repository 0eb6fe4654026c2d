"""What `monitor` refuses, and what it tells about the rows that it was given."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from brierly.errors import InputError, quoted
from brierly.evaluation import findings as shared
from brierly.evaluation.load import Job, Loaded, begin
from brierly.evaluation.recipe import MOST_BINS_IN_ALL, edges_of
from brierly.options.monitor import MonitorOptions
from brierly.results.base import Finding
from brierly.sources.journal import JournalSource
from brierly.validate.baselines import BaselineRole
from brierly.validate.forecasts import Forecasts
from brierly.verbs.monitor.calendar import Arrivals, Calendar

MOST_STREAMS = 20_000
MOST_CATEGORIES = 100


def begun(source: Any, keywords: Mapping[str, Any]) -> Job[MonitorOptions]:
    typed = MonitorOptions.of(keywords)
    if typed.baseline == "sample":
        raise InputError(
            "--baseline sample cannot be used with monitor: that rate depends on later rows. "
            "Use past, a number or a column.",
            code="option_clash",
            option="baseline",
        )
    job = begin("monitor", source, keywords, MonitorOptions)
    _refuse(job.options, ("follow_up", "bin_means"))  # A plan's other options are passed over.
    if job.roles.baseline.kind != "sample":
        return job
    # A plan's `sample` is meant for the verbs that see all rows at once.
    roles = replace(job.roles, baseline=BaselineRole("past"))
    return replace(job, roles=roles, options=replace(job.options, baseline="past"))


def _refuse(options: MonitorOptions, keywords: Iterable[str]) -> None:
    for keyword in keywords:
        if getattr(options, keyword):
            raise options.refusal(keyword, "monitor")


def size(used: Forecasts, options: MonitorOptions) -> None:
    categories = len(used.categories or "1")
    if categories > MOST_CATEGORIES:
        raise InputError(
            f"monitor takes up to {MOST_CATEGORIES} categories, not {categories:,}. "
            "Watch one event, such as that the likeliest category is right.",
            code="too_large",
            option="prob",
        )
    who = len(used.prob) if used.forecaster is None else len(used.forecaster)
    groups = 0 if used.group is None else len(used.group)
    streams = min(who * (groups + 1), 2 * len(used) * len(used.prob))
    edges = edges_of(options)
    bins = 2 * len(used) if edges is None else streams * len(edges)
    if streams > MOST_STREAMS or bins * categories > MOST_BINS_IN_ALL:
        raise InputError(
            f"{groups:,} groups and {who:,} forecasters are too many to monitor: the limit is "
            f"{MOST_STREAMS:,} pairs, with {MOST_BINS_IN_ALL:,} bins in all. "
            "Use a coarser --by, or fewer --bins.",
            code="too_large",
            option="by",
        )


def baseline_name(job: Job[MonitorOptions]) -> str:
    """past, a column's name, or numbers."""
    role = job.roles.baseline
    return role.rival.name if role.rival else ", ".join(f"{x:g}" for x in role.numbers) or "past"


def findings(
    loaded: Loaded[MonitorOptions], calendar: Calendar, arrivals: Arrivals, stopped: bool
) -> Iterator[Finding]:
    used, pending, options = loaded.used, loaded.checked.selection.pending, loaded.options
    if arrivals.settling:
        codes = range(0 if used.group is None else len(used.group))
        frontiers = np.array([arrivals.frontier(code, calendar.now) for code in [*codes, None]])
        waiting = calendar.due(used) > frontiers[-1 if used.group is None else used.group.codes]
        if waiting.any():
            message = (
                f"{shared.rows_phrase(waiting.sum())} will count once the outcomes that were due "
                "by the same time are in, or late: the first to arrive can be a biased lot."
            )
            yield shared.about(used, waiting, "waiting", "warning", message)
    knows_today = options.as_of or options.is_unattended or calendar.clock.numeric
    if not (stopped or knows_today) and pending.time is not None:
        due = calendar.read(pending.time)
        unwatched = (due > calendar.now) & (due + options.grace < time.time() / 86_400)
        if unwatched.any():
            message = (
                f"{shared.rows_phrase(unwatched.sum())} due after the last outcome, on "
                f"{calendar.day(calendar.now)}, still without one. If this file should be up to "
                "date, add --as-of today to check whether outcomes have stopped."
            )
            yield Finding("after_last_outcome", "warning", message, int(unwatched.sum()))
    if used.cluster is not None and len(used):
        units = np.count_nonzero(np.bincount(used.cluster.codes))
        if units < len(used) or used.total is not None:
            kind = "event" if used.cluster.is_found else "cluster" if options.cluster else "id"
            message = (
                f"Alerts count each {kind} ({units:,} in all) once per forecaster and group, by "
                "one of its rows, drawn at random."
            )
            yield Finding("counted_once", "note", message)
    if not used.kind.events:
        message = "Numeric forecasts are watched for lost skill and stoppages, not for calibration."
        yield Finding("skill_only", "note", message)


def reworded(
    common: dict[str, Any], loaded: Loaded[MonitorOptions], calendar: Calendar
) -> dict[str, Any]:
    """The fields of every result, with the time as the monitor took it."""
    job, made = loaded.job, common["made"]
    column = job.roles.single.get("time")
    if column and not (job.asked.keywords.get("time") or isinstance(job.source, JournalSource)):
        made = replace(made, reading=(*made.reading, f"Read {quoted(column)} as the time."))
    if not job.options.as_of:
        made = replace(made, as_of=calendar.text(calendar.now))
    found = tuple(one for one in common["findings"] if one.code != "undated")
    return common | {"made": made, "findings": found}
