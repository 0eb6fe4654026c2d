"""One forecaster's rows, put to the detectors so that each outcome counts once."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl

from brierly.frozen import frozen
from brierly.options.monitor import MonitorOptions
from brierly.stats import drift
from brierly.stats.arrays import Floats, Ints
from brierly.stats.drift.steps import with_overall
from brierly.stats.drift.units import discounts, one_per_unit
from brierly.stats.drift.watch import LATEST
from brierly.stats.ordering import by_time, in_order, renumbered
from brierly.stats.segments import starts_run
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key, combined


@frozen(slots=True)
class Watched:
    """By group: what the detectors could see, and the days between the latest rows counted."""

    alerts: tuple[drift.Detection, ...]
    sensitivity: dict[int | None, drift.Sensitivity]
    pace: dict[int | None, float]


def rates(first_times: list[float], options: MonitorOptions, columns: int | None) -> list[float]:
    """Each forecaster's part of the false-alarm rate.

    A wide table's `columns` share it evenly. In a long one, some is held back for those to come,
    so that a newcomer changes no earlier alert.
    """
    rate = options.false_alarm_rate
    if options.per_group:
        return [rate] * len(first_times)
    if columns:
        return [rate / columns] * len(first_times)
    _, cohort, added = np.unique(first_times, return_inverse=True, return_counts=True)
    found: list[float] = (rate * (drift.released(added) / added)[cohort]).tolist()
    return found


def checksums(cluster: Key | None) -> Ints | None:
    """A number for each cluster's name, or None if no two rows share a cluster.

    Polars' hashes, and so alerts, would vary by version.
    """
    if cluster is None or np.bincount(cluster.codes).max(initial=0) <= 1:
        return None
    sums = np.zeros(len(cluster), np.uint32)
    for text, part in zip(cluster.comparable, cluster.parts, strict=True):
        names = text.fill_null("").cast(pl.Binary)
        sums = 31 * sums + np.fromiter(map(zlib.crc32, names), np.uint32, len(names))[part]
    return sums.astype(np.intp)


def watch(
    rows: Forecasts, due: Floats, names: Ints | None, options: MonitorOptions, rate: float
) -> Watched:
    """`names` are the `checksums` of the rows' clusters."""
    shared_from = np.inf
    if rows.cluster is not None and names is not None:
        unit = rows.cluster.codes
        if rows.group is not None:
            shared_from = _first_shared(unit, rows.group.codes, due)
            if shared_from < np.inf:
                unit, _ = combined([unit, rows.group.codes])
        said = rows.forecast().reshape(len(rows), -1).T
        seen = next(one for one in (rows.observed, rows.events, rows.outcome) if one is not None)
        name = names[rows.cluster.codes]
        mass = rows.layout().weighed(np.broadcast_to(1.0, len(rows)))
        drawn = one_per_unit(renumbered(unit)[0], due, [name, *said, seen], mass, options.seed)
        if len(drawn) < len(rows):
            rows, due = rows.take(drawn), due[drawn]
    group = None if rows.group is None else rows.group.codes
    found = _detect(rows, due, group, options, rate)
    # Groups that share clusters are not independent, so their evidence may not be added up.
    alerts = tuple(
        alert
        for one in found.alerts
        for alert in ([one] if one.group is not None or one.time < shared_from else one.parts)
    )
    sensitivity = {one.group: one for one in found.sensitivity}
    if shared_from < np.inf:
        delays = [one.failure_delay for one in found.sensitivity[1:] if one.failure_delay]
        sensitivity[None] = replace(
            sensitivity[None],
            failure_delay=min(delays) * len(found.sensitivity[1:]) if delays else None,
            too_little=all(one.too_little for one in found.sensitivity[1:]),
        )
    members = with_overall(by_time(due), group)
    latest = {code: due[own[-LATEST:]] for code, own in members.items()}
    pace = {code: float(np.ptp(times)) / max(len(times) - 1, 1) for code, times in latest.items()}
    watched = Watched(alerts, sensitivity, pace)
    return watched if rows.total is None else _in_cases(watched, rows.total, due, members)


def _in_cases(
    watched: Watched, total: Floats, due: Floats, members: dict[int | None, Ints]
) -> Watched:
    """The detectors step through count rows, but readers count the cases in them."""
    size = {code: float(total[own[-LATEST:]].mean()) for code, own in members.items()}

    def cases(alert: drift.Detection) -> int:
        own = members[alert.group]
        return int(total[own][(due[own] >= alert.start) & (due[own] <= alert.time)].sum())

    return Watched(
        tuple(replace(one, rows=cases(one)) for one in watched.alerts),
        {
            code: replace(
                one, failure_delay=one.failure_delay and round(one.failure_delay * size[code])
            )
            for code, one in watched.sensitivity.items()
        },
        {code: days / size[code] for code, days in watched.pace.items()},
    )


def _detect(
    rows: Forecasts, due: Floats, group: Ints | None, options: MonitorOptions, rate: float
) -> drift.Watch:
    cases = rows.total if rows.cluster is None else None
    if rows.weight is not None:
        cases = discounts(rows.weight, due, group) * (1 if cases is None else cases)
    if not rows.kind.events:
        losses = rows.losses(), rows.baseline_losses()
        return drift.watch_losses(
            *losses, due, group, cases, rate=rate, per_group=options.per_group
        )
    return drift.watch_forecasts(
        rows.forecast(),
        rows.outcome if rows.events is None or rows.total is None else rows.events / rows.total,
        due,
        group,
        cases,
        # The detectors' own past rate starts at the forecasts: even odds would flatter the start.
        losses=None if options.baseline == "past" else (rows.losses(), rows.baseline_losses()),
        rate=rate,
        per_group=options.per_group,
    )


def _first_shared(cluster: Ints, group: Ints, due: Floats) -> float:
    """When a cluster first had rows in two groups."""
    one = np.empty(int(cluster.max()) + 1, group.dtype)
    one[cluster] = group
    if (one[cluster] == group).all():
        return np.inf
    order, is_new = in_order(cluster, len(one), due)
    return float(due[order[starts_run(group[order]) & ~is_new]].min())
