"""From a source to alerts, rolling scores and the state of each group."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from brierly import progress
from brierly.evaluation.load import Loaded, load
from brierly.evaluation.row_scores import row_scores
from brierly.evaluation.targets import each_target
from brierly.options.keywords import with_options
from brierly.options.monitor import MonitorOptions
from brierly.present.alerts import message
from brierly.results.monitor import FalseAlarms, Kind, MonitorResult, Series, State, Status
from brierly.sources.hub import SeveralTargets
from brierly.stats import drift
from brierly.validate.forecasts import Forecasts
from brierly.verbs.monitor import checks, detect
from brierly.verbs.monitor.activity import Activity, activity_of, silences
from brierly.verbs.monitor.alerts import Raised, Reporter
from brierly.verbs.monitor.calendar import Arrivals, Calendar, due_by_now
from brierly.verbs.monitor.notify import Recipients
from brierly.verbs.monitor.scores import Scores, WindowScorer
from brierly.verbs.monitor.seen import Seen


@with_options(MonitorOptions)
def monitor(source: Any, **options: Any) -> MonitorResult:
    """Watch forecasts over time: rolling skill per group, and alerts with a false-alarm rate.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result with `rolling` scores and `alerts`. `failed` is true if there is an alert.

    References:
        docs/monitor.md and docs/methods/monitoring.md

    Examples:
        >>> import brierly
        >>> rows = {"day": range(400), "p": [0.9] * 400, "y": [0, 1] * 200}
        >>> [alert.kind for alert in brierly.monitor(rows).alerts]
        ['standing_fault']
    """
    with monitoring(source, **options) as result:
        return result


@contextmanager
def monitoring(source: Any, **options: Any) -> Iterator[MonitorResult]:
    """`monitor`, but alerts are sent once the block has ended well, and only then are seen."""
    try:
        job = checks.begun(source, options)
    except SeveralTargets as several:
        if options.get("seen"):
            raise  # One file cannot tell two targets' alerts apart.
        yield each_target(monitor, several, options)
        return
    seen = None if job.options.seen is None else Seen.read(Path(job.options.seen).expanduser())
    recipients = Recipients.of(job.options.notify)
    result = _result(load(job, shared=False), seen)
    yield result
    if result.alerts and job.options.notify:
        recipients.send(*message(result))
    if seen is not None:
        seen.add(result.alerts, result.made.inputs)


def _result(loaded: Loaded[MonitorOptions], seen: Seen | None) -> MonitorResult:
    options, calendar = loaded.options, Calendar.of(loaded)
    since = calendar.typed(options.since, "--since", options) if options.since else -math.inf
    loaded = due_by_now(loaded, calendar)
    used = loaded.used
    checks.size(used, options)
    arrivals = Arrivals.of(loaded, calendar)
    own = {name: _with_forecast(rows) for name, rows in used.by_forecaster()}
    own = {name: rows for name, rows in own.items() if len(rows)}
    several = used.forecaster is not None or len(used.prob) > 1
    reporter = Reporter(calendar, arrivals, used.group, used.categories, several)

    progress.tell("Watching")
    first_times = [float(calendar.due(rows).min()) for rows in own.values()]
    rates = detect.rates(first_times, options, len(used.prob) if used.forecaster is None else None)
    clusters = detect.checksums(used.cluster)
    watched = {
        name: detect.watch(rows, calendar.due(rows), clusters, options, rate)
        for (name, rows), rate in zip(own.items(), rates, strict=True)
    }
    raised = list(reporter.stoppages(options))
    for name, found in watched.items():
        raised += reporter.of_forecaster(name, found.alerts)
    pending = dict(loaded.checked.selection.pending.by_forecaster())
    pending = {name: _with_forecast(rows) for name, rows in pending.items()}
    activity = {
        name: activity_of(rows, pending.get(name), calendar, options.grace)
        for name, rows in own.items()
    }
    if options.is_unattended:
        raised += silences(activity, reporter)
    raised.sort(key=lambda one: one.time)

    progress.tell("Scoring")
    statuses, rolling = _groups(loaded, own, watched, activity, raised, reporter)
    is_new = [one.time > since and (seen is None or one.alert not in seen) for one in raised]
    rows = {"rows": partial(_row_scores, own or dict(used.by_forecaster()), calendar)}
    stopped = any("outcomes_stopped" in status.ongoing for status in statuses)
    common = loaded.common(checks.findings(loaded, calendar, arrivals, stopped), rows)
    return MonitorResult(
        alerts=tuple(one.alert for one, new in zip(raised, is_new, strict=True) if new),
        earlier_alerts=tuple(one.alert for one, new in zip(raised, is_new, strict=True) if not new),
        only_new=bool(options.since or options.seen),
        false_alarms=FalseAlarms(
            options.false_alarm_rate, drift.HORIZON, "group" if options.per_group else "run"
        ),
        rule=used.kind.rule,
        scale=used.kind.scale,
        baseline=checks.baseline_name(loaded.job),
        window=options.window,
        calibration_window=options.calibration_window,
        dated=not calendar.clock.numeric,
        groups=statuses,
        rolling=rolling,
        **checks.reworded(common, loaded, calendar),
    )


def _with_forecast(rows: Forecasts) -> Forecasts:
    return rows.take(rows.has_forecast(next(iter(rows.prob))))


def _groups(
    loaded: Loaded[MonitorOptions],
    own: dict[str, Forecasts],
    watched: dict[str, detect.Watched],
    activity: dict[str, dict[int | None, Activity]],
    raised: list[Raised],
    reporter: Reporter,
) -> tuple[tuple[Status, ...], tuple[Series, ...]]:
    calendar, arrivals = reporter.calendar, reporter.arrivals
    scorer = WindowScorer(
        calendar, loaded.options, lambda code: arrivals.frontier(code, calendar.now)
    )
    scored = {
        (name, code): one for name, rows in own.items() for code, one in scorer.of(rows).items()
    }
    overdue = arrivals.overdue(calendar.now - loaded.options.grace)
    # A group whose outcomes never came has no scores, and is the one to look at.
    silent = overdue.keys() - {code for _, code in scored} if len(own) == 1 else set()
    scored |= {(name, code): Scores() for code in silent if overdue[code] for name in own}
    keys = sorted(scored, key=lambda key: -1 if key[1] is None else key[1])
    ongoing: dict[tuple[str | None, int | None], list[Kind]] = defaultdict(list)
    for one in raised:
        if one.alert.ended is None:
            for code in (one.group, *one.reached):
                ongoing[one.alert.forecaster, code].append(one.alert.kind)
    rolling = [scored[name, code].named(name, reporter.group(code)) for name, code in keys]
    statuses = []
    for (name, code), series in zip(keys, rolling, strict=True):
        scores, sensitivity = scored[name, code], watched[name].sensitivity.get(code)
        kinds = tuple(dict.fromkeys(ongoing[name, code] + ongoing[None, code]))
        too_little = scores.whole is None or sensitivity is None or sensitivity.too_little
        active = activity[name].get(code)
        obstacle = active.obstacle(too_little) if active else "few_forecasts"
        state: State = "alert" if kinds else "too_little_data" if obstacle else "fine"
        delay = sensitivity.failure_delay if sensitivity else None
        status = Status(
            forecaster=name,
            group=series.group,
            state=state,
            ongoing=kinds,
            recent=scores.recent,
            whole=scores.whole,
            overdue=overdue.get(code, 0),
            failure_delay=delay,
            failure_days=(delay and delay * watched[name].pace[code]) or None,
            calibration=scores.calibration,
            last_due=calendar.text(active.last) if active else None,
            obstacle=obstacle,
        )
        statuses.append(status)
    return tuple(statuses), tuple(rolling)


def _row_scores(own: dict[str, Forecasts], calendar: Calendar) -> pl.DataFrame:
    """Each event's score, beside the baseline's."""
    parts = []
    for rows in own.values():
        if len(rows):
            table = row_scores(rows, bin_means=False).drop("contribution")
            due = pl.Series("due", calendar.texts(calendar.due(rows)), pl.String)
            rival = pl.Series("baseline_score", rows.baseline_losses())
            extra = [one for one in (due, rival) if one.name not in table]
            parts.append(table.with_columns(extra))
    return pl.concat(parts) if parts else pl.DataFrame(schema={"row": pl.Int64})
