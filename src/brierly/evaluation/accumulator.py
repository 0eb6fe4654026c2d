"""The sums of any number of batches. Those of two parts add up to those of the whole."""

from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np

from brierly.columns.outcomes import COMPETING
from brierly.errors import InputError
from brierly.evaluation import caveats, roster
from brierly.evaluation.batch import Batch
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger
from brierly.evaluation.recipe import MOST_CELLS, Track, map_tracks
from brierly.evaluation.scored import Slotted
from brierly.evaluation.slots import GROUPED, OVERALL, Slot, SlotSums, View, caseless, merged
from brierly.evaluation.totals import Ends
from brierly.frozen import frozen
from brierly.kinds.base import Totals
from brierly.options.parse import MOST_BINS
from brierly.stats.arrays import Floats
from brierly.stats.comparison.panel import Differences
from brierly.stats.inference.moments import THINNING, Moments
from brierly.stats.scores import bounds
from brierly.stats.tallies import sparse
from brierly.validate.selection import refuse_conflicts

# Beside the tracks and the panels' places, these are the keys of a view's totals.
CASES, UNITS, CLIMATE = "cases", "units", "climate"


@frozen(slots=True)
class Accumulator:
    """`unresolved` is as `bounds.unresolved_sums` gives it. `misses` has the rows that make a log
    loss infinite, by threshold and forecaster. `checks` are for faults that no one batch shows."""

    ledger: Ledger = field(default_factory=Ledger)
    views: dict[View, SlotSums] = field(default_factory=dict)
    unresolved: dict[tuple[Track, Slot], Floats] = field(default_factory=dict)
    misses: dict[float | None, dict[str, Marked]] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch) -> "Accumulator":
        checks = {} if batch.recipe.whole else _checks(batch)
        views = {view: _sums(batch, view) for view in batch.views}
        for view in batch.views if batch.recipe.panels else ():
            _add_differences(batch, batch.paired(view), views)
        found = cls(batch.checked.ledger, views, _unresolved(batch), _misses(batch, views), checks)
        return found if batch.recipe.whole else found._within_budget()

    @classmethod
    def of_outcomes(cls, batch: Batch) -> "Accumulator":
        """Only each slot's climatology, which must be known before any baseline's loss is."""
        track = next(one for one in batch.recipe.tracks if one.kind.needs_climate)
        each = {view: batch.slotted(view) for view in batch.views}
        views = {
            view: SlotSums(one.slots, {CLIMATE: one.climate(track)}) for view, one in each.items()
        }
        return cls(views=views)._within_budget()

    def __add__(self, other: "Accumulator") -> "Accumulator":
        parts = ("ledger", "views", "unresolved", "misses", "checks")
        both = Accumulator(*(merged(getattr(self, name), getattr(other, name)) for name in parts))
        return both._within_budget()

    def _within_budget(self) -> "Accumulator":
        """The overall results keep their fine grid, however many groups must share the rest."""
        return replace(
            self, views={view: one.within(MOST_CELLS) for view, one in self.views.items()}
        )


def _checks(batch: Batch) -> dict[str, Any]:
    rows = batch.checked.everything
    refuse_conflicts(rows)
    found = {"outcomes": roster.outcomes_by_id(rows), "ends": Ends.of(rows)}
    return {name: one for name, one in found.items() if one is not None}


def _sums(batch: Batch, view: View) -> SlotSums:
    slotted, tracks = batch.slotted(view), batch.recipe.tracks
    totals = _of_cases(slotted, tracks[0])
    totals |= map_tracks(partial(_of_track, batch, view), tracks, len(slotted.rows))
    return SlotSums(slotted.slots, totals)


def _of_cases(slotted: Slotted, track: Track) -> dict[Any, Any]:
    cases = slotted.cases(track)
    if slotted.whole:
        return {CASES: cases.cases, UNITS: slotted.units(track)}
    may_depend = cases.cluster is not None or cases.time is not None
    return {CASES: cases.cases} | ({UNITS: roster.Roster.of(cases)} if may_depend else {})


def _of_track(batch: Batch, view: View, track: Track) -> Totals:
    slotted, settings = batch.slotted(view), batch.recipe.settings()
    rows, used = slotted.scored(track), slotted.rows
    totals = track.kind.totals(rows, slotted.given(track), settings)
    if settings.edges is None and not view.grouped:
        _refuse_too_many_bins(totals)
    if (margin := batch.checked.parsed.margins.get(track.column)) is not None:
        slot = np.zeros(len(used), np.intp) if slotted.slot is None else slotted.slot
        sums = (np.bincount(slot, x, len(slotted.slots)) for x in (None, margin[used.positions()]))
        totals["margins"] = np.array(list(sums), float)
    if (follow_up := rows.follow_up) is not None:
        competing = (rows.of_source(used.outcome) == COMPETING) & ~follow_up.seen_out
        marks = rows.outcome, competing, follow_up.lost, follow_up.seen_out
        totals["censoring"] = np.array([*map(rows.segments.sum, marks), follow_up.strata.sizes])
        if view.grouped:
            # Skill within groups is a figure for all rows, and so has their censoring weights.
            every, weight = batch.slotted(OVERALL).cases(track), np.empty(len(used))
            weight[slice(None) if every.source is None else every.source] = every.weight
            own = replace(rows, weight=rows.of_source(weight))
            totals["within"] = Moments.of_each(own, (own.main,))[own.main]
    return totals


def _refuse_too_many_bins(totals: Totals) -> None:
    if any(bins.most > MOST_BINS for bins in totals.get("bins", ())):
        raise InputError(
            f"--bins exact would make more than {MOST_BINS:,} bins. Give a count or edges.",
            code="too_large",
            option="bins",
        )


def _add_differences(batch: Batch, view: View, views: dict[View, SlotSums]) -> None:
    if view not in views:
        slotted = batch.slotted(view)
        views[view] = SlotSums(slotted.slots, _of_cases(slotted, batch.recipe.tracks[0]))
    for at in range(len(batch.recipe.panels)):
        panel = batch.panel(view, at)
        is_sparse = batch.recipe.settings().sparse and sparse.suits(panel.sides[0].rows)
        step = THINNING if is_sparse or panel.outweighs_pseudo_cases else 1
        views[view].totals[at] = {rule: Differences.of(panel, rule, step) for rule in panel.worst}


def _unresolved(batch: Batch) -> dict[tuple[Track, Slot], Floats]:
    """Rows with no outcome are each given one, so that they can be weighed like the others."""
    pending = batch.checked.selection.pending
    found: dict[tuple[Track, Slot], Floats] = {}
    if not len(pending) or batch.recipe.options.bin_means:
        return {}
    filled = replace(pending, outcome=np.zeros(len(pending), np.int8), follow_up=None, cluster=None)
    if pending.total is not None:
        filled = replace(filled, events=np.zeros(len(pending)), total=np.nan_to_num(pending.total))
    for view in (OVERALL,) if pending.group is None else (OVERALL, GROUPED):
        slotted = Slotted.of(filled, view.grouped, whole=False)
        for track in (one for one in batch.recipe.tracks if one.kind.events):
            sums = bounds.unresolved_sums(slotted.scored(track)).T
            found |= {
                (track, caseless(slot)): one for slot, one in zip(slotted.slots, sums, strict=True)
            }
    return found


def _misses(batch: Batch, views: dict[View, SlotSums]) -> dict[float | None, dict[str, Marked]]:
    infinite = {
        track.threshold
        for track in (batch.recipe.tracks if views else ())
        if any(one.infinite.any() for one in views[OVERALL].totals[track]["moments"].values())
    }
    used = batch.used
    return {at: caveats.certain_misses(used if at is None else used.beyond(at)) for at in infinite}
