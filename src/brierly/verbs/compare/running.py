"""The running difference between forecasters, with limits that may be looked at every day."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brierly.frozen import frozen
from brierly.results.compare import Pair, Running
from brierly.stats.arrays import Floats, Ints
from brierly.stats.comparison.panel import Panel
from brierly.stats.comparison.sequential import confidence_sequence
from brierly.stats.ordering import renumbered
from brierly.validate.forecasts import Forecasts

MOST_SEQUENCES = 10


def why_none(rows: Forecasts) -> str | None:
    """A confidence sequence needs a bound on each step that is known beforehand."""
    if rows.kind.worst[rows.kind.rule] == np.inf:
        return f"the {rows.kind.rule_names[rows.kind.rule][1]} has no upper bound"
    if rows.follow_up is not None:
        return "censoring weights change with every new row"
    if rows.weight is not None and np.ptp(rows.weight):
        return "unequal weights have no bound that is known beforehand"
    return None


def with_sequences(
    pairs: Sequence[Pair], names: Sequence[str], events: Forecasts, panel: Panel, level: float
) -> list[Pair]:
    """Every pair gets one or, where they are many, the leader's pairs with the runners-up."""
    steps, found = _Ordering.of(events), list(pairs)
    scores = [sorted((pair.score_a, pair.score_b)) for pair in pairs]
    for at in sorted(range(len(pairs)), key=scores.__getitem__)[:MOST_SEQUENCES]:
        a, b = (panel.sides[names.index(name)] for name in (pairs[at].a, pairs[at].b))
        possible = a.possible("brier") - b.possible("brier")
        if events.total is not None and steps.code is None:
            # Each count row is a batch: its cases have no order, least of all by outcome.
            row = np.empty(len(events), np.intp)
            row[events.sample_rows()] = np.arange(len(panel))
            gap = possible[:, row]
            least, most = gap.min(axis=0), gap.max(axis=0)
        else:
            lines = a.loss("brier") - b.loss("brier"), possible.min(axis=0), possible.max(axis=0)
            gap, least, most = (steps.means(line, events, panel) for line in lines)
        running = steps.running(gap, least, most, events, level)
        found[at] = replace(pairs[at], confidence_sequence=running)
    return found


@frozen(slots=True)
class _Ordering:
    """Rows of one cluster share an outcome, so they make one step, numbered in `code`.

    Steps are taken in `order`, by the time or else the place in the file of their last row.
    """

    code: Ints | None
    order: Ints | slice
    time: Floats | None

    @classmethod
    def of(cls, events: Forecasts) -> "_Ordering":
        clock = events.time or events.resolved
        time = None if clock is None or clock.missing.any() else clock.days
        if time is None and events.cluster is None and events.position is None:
            return cls(None, slice(None), None)
        code, keys = None, [events.positions().astype(float), *([] if time is None else [time])]
        if events.cluster is not None:
            codes, count = renumbered(events.cluster.codes)
            if count < len(events) or events.total is not None:
                code, latest = codes, np.full((len(keys), count), -np.inf)
                for out, key in zip(latest, keys, strict=True):
                    np.maximum.at(out, codes, key)
                keys = list(latest)
        order = np.lexsort(keys)
        return cls(code, order, None if time is None else keys[-1][order])

    def means(self, gap: Floats, events: Forecasts, panel: Panel) -> Floats:
        if self.code is None:
            return gap
        code = self.code[events.sample_rows()]
        return np.bincount(code, panel.weighed(gap)) / np.bincount(code, panel.mass)

    def running(
        self, gap: Floats, least: Floats, most: Floats, events: Forecasts, level: float
    ) -> Running:
        counts = None
        if gap.ndim == 2 and events.total is not None and events.events is not None:
            counts = np.stack([events.total - events.events, events.events])[:, self.order]
        lines = (line[..., self.order] for line in (gap, least, most))
        scale = events.kind.worst["brier"]
        found = confidence_sequence(*lines, scale=scale, counts=counts, level=level)
        clock = events.time or events.resolved
        times: tuple[str | None, ...] = (None,) * len(found.rows)
        if clock is not None and self.time is not None:
            times = tuple(map(clock.text, self.time[found.rows].tolist()))
        n, mean, low, high = (
            tuple(line.tolist()) for line in (found.n, found.mean, found.low, found.high)
        )
        return Running("case" if self.code is None else "cluster", n, times, mean, low, high)
