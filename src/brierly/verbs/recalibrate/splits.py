"""Which rows fit a correction and which judge it. No outcome is ever on both sides."""

from dataclasses import field, replace
from functools import reduce

import numpy as np

from brierly.errors import InputError, quoted
from brierly.evaluation.findings import rows_phrase
from brierly.frozen import frozen
from brierly.options.recalibrate import RecalibrateOptions
from brierly.results.recalibrate import Design
from brierly.stats.arrays import Bools, Floats, Ints
from brierly.stats.inference.partition import unit_codes
from brierly.stats.inference.units import BLOCKS
from brierly.stats.ordering import renumbered
from brierly.validate import faults, timeline
from brierly.validate.clock import Clock, check_comparable
from brierly.validate.forecasts import Forecasts

FOLDS = 10
# A split in time that leaves less than this on either side is passed over for folds.
_LEAST_SHARE = 0.2
_END_OF_DAY = 1 - 1e-9


@frozen(slots=True)
class Holdout:
    """With `fold`, both sides are the same rows, and each fold is judged by a fit on the rest.

    `left_out` marks, by reason, the rows of the source that are not judged.
    """

    design: Design
    fitted: Forecasts
    judged: Forecasts
    fold: Ints | None = None
    left_out: dict[str, Bools] = field(default_factory=dict)


def within(used: Forecasts, options: RecalibrateOptions) -> Holdout:
    """The split that was asked for; else a later period where there is one, and else folds."""
    linked = _linked(used)
    spans = None if options.folds else _Spans.of(used, linked)
    if options.holdout_from:
        if spans is None:
            raise InputError(
                "--holdout-from needs --time or --issued: a column of times to split.",
                code="option_needed",
                option="time",
            )
        return _from_date(used, spans, options)
    if spans is not None and (cut := spans.middle()) is not None:
        split = spans.split(used, cut)
        if all(_can_stand(part, used) for part in (split.fitted, split.judged)):
            return split
    return _folds(used, linked, options)


def _linked(used: Forecasts) -> Ints | None:
    """Codes for the sets of rows that ids and clusters tie together."""
    if (named := used.named_cluster) is None:
        return None
    clusters, count = renumbered(named.codes)
    if used.id is None or used.id.columns == named.columns:
        return clusters
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    size = count + len(used.id)
    links = (np.ones(len(used), bool), (clusters, count + used.id.codes.astype(np.intp)))
    _, component = connected_components(sparse.csr_array(links, (size, size)), directed=False)
    return renumbered(component[clusters])[0]


@frozen(slots=True)
class _Spans:
    """For each row, when its cluster was first forecast and when all of it was due and known."""

    start: Floats
    end: Floats
    clocks: tuple[Clock, ...]

    @classmethod
    def of(cls, used: Forecasts, linked: Ints | None) -> "_Spans | None":
        clocks = tuple(one for one in (used.time, used.issued, used.resolved) if one is not None)
        if not clocks:
            return None
        start = reduce(np.fmin, (clock.days for clock in clocks))
        end = reduce(np.fmax, (clock.days + _END_OF_DAY * clock.date_only for clock in clocks))
        if (known := faults.known_at(used)) is not None:
            end = np.where(known.missing, np.nan, end)
        if linked is not None:
            first, last = np.full((2, linked.max() + 1), np.nan)
            np.fmin.at(first, linked, start)
            np.fmax.at(last, linked, end)
            start, end = first[linked], last[linked]
        return cls(start, end, clocks)

    def middle(self) -> float | None:
        """The date that comes nearest to halving the rows."""
        dated = self.start[~np.isnan(self.start)]
        if not len(dated):
            return None
        dates, rows = np.unique(
            dated if self.clocks[0].numeric else np.floor(dated), return_counts=True
        )
        return float(dates[np.abs(rows.cumsum() - rows - len(dated) / 2).argmin()])

    def split(self, used: Forecasts, cut: float) -> Holdout:
        fitted, judged = self.end < cut, self.start >= cut
        undated = np.isnan(self.end) & ~judged
        left_out = {
            "fitted_on": fitted,
            "across_split": ~(fitted | judged | undated),
            "missing_time": undated,
        }
        design = Design("later", holdout_from=self.clocks[0].text(cut))
        return Holdout(design, used.take(fitted), used.take(judged), left_out=left_out)


def _from_date(used: Forecasts, spans: _Spans, options: RecalibrateOptions) -> Holdout:
    typed, numeric = options.holdout_from or "", spans.clocks[0].numeric
    cut = timeline.typed_time(typed, "--holdout-from", options, numeric)
    for clock in spans.clocks:
        check_comparable({"The file": clock, "--holdout-from": cut})
    split = spans.split(used, float(cut.days[0]))
    if len(split.fitted) and len(split.judged):
        return split
    lacks = "fit on before" if len(split.judged) else "judge from"
    across, why = int(split.left_out["across_split"].sum()), ""
    if across:
        why = (
            f" {rows_phrase(across)} cannot be used: they, or their ids or clusters, start before "
            "that date and are settled after it."
        )
    raise InputError(
        f"--holdout-from {quoted(typed)} leaves nothing to {lacks} that date.{why} "
        "Choose another date, or use --folds 10.",
        code="nothing_to_score",
        option="holdout_from",
    )


def _can_stand(part: Forecasts, whole: Forecasts) -> bool:
    if len(part) < _LEAST_SHARE * len(whole):
        return False
    return part.follow_up is None or bool(part.follow_up.max() >= max(part.horizons))


def _folds(used: Forecasts, linked: Ints | None, options: RecalibrateOptions) -> Holdout:
    random = np.random.default_rng(options.seed)
    time = None if used.time is None or used.time.missing.any() else used.time.dates
    unit, units, kind = unit_codes(linked, time) or (np.arange(len(used)), len(used), "rows")
    if kind == "rows" and used.total is not None:
        units, kind = int(used.total.sum()), "cases"
    folds = options.folds or min(FOLDS, units)
    if units < 2:
        raise InputError(
            f"There is only one {kind.removesuffix('s')}, so a correction cannot be judged on "
            "another than it was fitted on. Add more, or name another file with --fit-on.",
            code="cannot_split",
            option="fit_on",
        )
    if folds > units:
        raise InputError(
            f"--folds {folds} is more than the {units} {kind}. Choose fewer.",
            code="bad_option",
            option="folds",
        )
    if kind == "cases":
        used, fold = _cases_dealt(used, folds, random)
    elif kind == BLOCKS:
        fold = unit * folds // units
    else:
        fold = (random.permutation(units) % folds)[unit]
    return Holdout(Design("folds", folds=folds, kept_whole=kind), used, used, fold)


def _cases_dealt(
    used: Forecasts, folds: int, random: np.random.Generator
) -> tuple[Forecasts, Ints]:
    """Count rows, each as one row for every fold to which chance dealt some of its cases."""
    assert used.events is not None and used.total is not None
    counts = np.stack([used.events, used.total - used.events]).astype(np.int64)
    while True:
        events, others = random.multinomial(counts, np.full(folds, 1 / folds)).astype(np.float64)
        rows, fold = np.nonzero(events + others)
        if fold.min() < fold.max():
            dealt = events[rows, fold]
            return replace(used.take(rows), events=dealt, total=dealt + others[rows, fold]), fold
