"""A batch of rows as sums per group and forecaster, and such sums as result entries."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from brierly.evaluation import caveats
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger, added
from brierly.evaluation.load import Checked
from brierly.options import Options
from brierly.results.score import Approximation, Entry, Group
from brierly.sources import Reading, open_source
from brierly.stats.arrays import Floats
from brierly.stats.evaluation import evaluate_summary
from brierly.stats.inference import means
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.units import Units
from brierly.stats.scores import bounds
from brierly.stats.scores.climatology import Climatology
from brierly.stats.summary import Summary
from brierly.stats.tallies import grid
from brierly.stats.tallies.condensing import summary_within
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.validate.roles import Roles
from brierly.verbs.entries import Recipe, edges_of, entry_of, refuse_too_many, unresolved_sample

Gridded = TypeVar("Gridded", Summary, Climatology)
MOST_CELLS = 1 << 17
_FEWEST_CELLS = 1 << 10
_CELLS_IN_ALL = 1 << 23


@dataclass(frozen=True, slots=True)
class Slot:
    """One forecaster in one group; no `group` is all rows. Letter case tells no slots apart."""

    key: tuple[str | None, ...]
    group: tuple[str | None, ...] = field(compare=False)
    forecaster: str = field(compare=False)

    @classmethod
    def of(cls, group: tuple[str | None, ...], forecaster: str, is_label: bool) -> "Slot":
        name = forecaster.lower() if is_label else forecaster
        return cls((name, *(part and part.lower() for part in group)), group, forecaster)


def slots(rows: Forecasts) -> Iterator[tuple[Slot, Forecasts]]:
    for group, part in [({}, rows), *rows.groups()] if len(rows) else []:
        for name, own in part.by_forecaster():
            yield Slot.of(tuple(group.values()), name, rows.forecaster is not None), own


@dataclass(frozen=True, slots=True)
class Sums:
    """`unresolved` is as `bounds.unresolved_sums` gives it; `margins` holds a count and a sum."""

    ledger: Ledger = field(default_factory=Ledger)
    summaries: dict[Slot, Summary] = field(default_factory=dict)
    unresolved: dict[Slot, Floats] = field(default_factory=dict)
    margins: dict[Slot, Floats] = field(default_factory=dict)
    certain_misses: dict[str, Marked] = field(default_factory=dict)

    @classmethod
    def of(cls, checked: Checked, options: Options, threshold: float | None = None) -> "Sums":
        """Numeric forecasts are summed as those of more than `threshold`."""
        used, pending, edges = checked.selection.used, checked.selection.pending, edges_of(options)
        if threshold is not None:
            used, pending = used.exceeding(threshold), pending.exceeding(threshold)
        assert edges is not None
        groups = np.count_nonzero(np.bincount(used.group.codes)) if used.group else 0
        refuse_too_many(int(groups), 0)
        summaries, margins = {}, {}
        for slot, rows in slots(used):
            summaries[slot] = summary_within(rows.sample(), edges, MOST_CELLS)
            if (margin := checked.parsed.margins.get(next(iter(rows.prob)))) is not None:
                margins[slot] = np.array([len(rows), margin[rows.positions()].sum()])
        unresolved = {
            slot: bounds.unresolved_sums(unresolved_sample(rows)) for slot, rows in slots(pending)
        }
        infinite = any(one.moments["log_loss"].infinite for one in summaries.values())
        misses = caveats.certain_misses(used) if infinite else {}
        return cls(checked.ledger, summaries, unresolved, margins, misses)

    def __add__(self, other: "Sums") -> "Sums":
        summaries = added(self.summaries, other.summaries)
        if one := next(iter(summaries.values()), None):
            refuse_too_many(len(summaries), sum(len(bins.low) for bins in one.bins or ()))
            summaries = within_budget(summaries, len(one.tallies))
        return Sums(
            self.ledger + other.ledger,
            summaries,
            added(self.unresolved, other.unresolved),
            added(self.margins, other.margins),
            added(self.certain_misses, other.certain_misses),
        )

    def entries(
        self, options: Options, roles: Roles, units: Mapping[Slot, Units | None]
    ) -> tuple[Entry, ...]:
        recipe = recipe_for(self.summaries, options, roles)
        return tuple(
            self.entry(slot, group, recipe, units.get(slot))
            for slot, group in in_order(self.summaries, roles)
        )

    def entry(self, slot: Slot, group: Group, recipe: Recipe, units: Units | None) -> Entry:
        summary, settings = self.summaries[slot], recipe.per_group if group else recipe.overall
        found = evaluate_summary(summary, settings, units)
        entry = entry_of(slot.forecaster, group, found, recipe, summary.scoring.scale)
        extras: dict[str, Any] = {"approximation": _approximation(summary)}
        if slot in self.unresolved:
            brier = summary.moments["brier"].mean
            extras["missing_bounds"] = bounds.with_unresolved(
                brier, found.weight, self.unresolved[slot]
            )
        if slot in self.margins:
            extras["margin"] = float(self.margins[slot][1] / self.margins[slot][0])
        if not group and recipe.baseline.kind == "sample":
            extras["skill_within_groups"] = self._skill_within_groups(slot, settings.level, units)
        return replace(entry, **extras)

    def _skill_within_groups(
        self, whole: Slot, level: float, units: Units | None
    ) -> Estimate | None:
        parts = [
            moments.against(means.own_rate_losses(moments, summary.scoring))
            for slot, summary in self.summaries.items()
            if slot.group and slot.key[0] == whole.key[0]
            for moments in [summary.moments["brier"]]
        ]
        if not parts:
            return None
        summary = self.summaries[whole]
        _, found = means.brier_skill(
            reduce(add, parts), summary.scoring, summary.cases, level, None
        )
        if units is None:
            return found
        return Estimate(found.value, reason="no interval: dependent rows were read in batches")


def in_order(slots: Iterable[Slot], roles: Roles) -> list[tuple[Slot, Group]]:
    """The slots as a table in memory would order them: overall first, then by group."""
    found = list(slots)
    columns = roles.keys.get("by", ())
    places = [
        _places([slot.group[at] if slot.group else None for slot in found])
        for at in range(len(columns))
    ]
    names = [one.name for one in roles.forecasters]
    if "forecaster" in roles.keys:
        places.append(_places([slot.forecaster for slot in found]))
    else:
        places.append([names.index(slot.forecaster) for slot in found])
    ranked = sorted(zip((bool(s.group) for s in found), *places, range(len(found)), strict=True))
    ordered = (found[row[-1]] for row in ranked)
    return [(slot, dict(zip(columns, slot.group, strict=False))) for slot in ordered]


def recipe_for(slots: Collection[Slot], options: Options, roles: Roles, copies: int = 1) -> Recipe:
    """Each slot gives this many `copies` of an entry."""
    forecasters, groups = sum(not slot.group for slot in slots), {slot.key[1:] for slot in slots}
    return Recipe.of(options, roles, forecasters * copies, len(groups) - 1)


def within_budget(held: dict[Slot, Gridded], grids_each: int) -> dict[Slot, Gridded]:
    """The overall results keep their fine grid, however many groups must share the rest."""
    cells = {
        grouped: min(max(_CELLS_IN_ALL // (count * grids_each), _FEWEST_CELLS), MOST_CELLS)
        for grouped, count in Counter(bool(slot.group) for slot in held).items()
    }
    return {slot: one.within(cells[bool(slot.group)]) for slot, one in held.items()}


def _approximation(summary: Summary) -> Approximation | None:
    coarse = [tally for tally in summary.tallies if tally.shift]
    if not coarse:
        return None
    cells = max(map(len, coarse))
    return Approximation(
        cells, max(map(grid.auc_error, coarse)), sum(map(grid.isotonic_error, coarse))
    )


def _places(labels: list[str | None]) -> list[int]:
    """Each label's place in the order that the reader gives labels."""
    columns = {"label": labels, "row": range(len(labels))}
    table = open_source(columns, Reading()).read(columns)
    return list(Key.read(table, ("label",)).codes.tolist())
