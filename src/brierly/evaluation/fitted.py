"""What the sums of all batches give, and what it still needs to ask of the rows, by name."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from brierly.evaluation.accumulator import CASES, UNITS, Accumulator
from brierly.evaluation.batch import Batch
from brierly.evaluation.recipe import Recipe, Track, map_tracks
from brierly.evaluation.roster import Assigned, Roster
from brierly.evaluation.slots import GROUPED, OVERALL, SlotSums, View, caseless
from brierly.frozen import frozen
from brierly.kinds.base import Diagnostics
from brierly.kinds.probability import Probabilities
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import map_large
from brierly.stats.comparison.paired import Comparer
from brierly.stats.comparison.paired_parts import Parts
from brierly.stats.discrimination.thresholds import contests_of
from brierly.stats.inference.intervals import pseudo_weights
from brierly.stats.inference.keyed import Keyed
from brierly.stats.inference.means import Means, Skill
from brierly.stats.inference.units import Influence, Question, Units
from brierly.stats.sample import Scored

# By view, and by track or the place of a panel: the sums under each name.
Answers = dict[tuple[View, Track | int], dict[str, Keyed]]
WITHIN = "skill_within_groups"


@frozen(slots=True)
class Within:
    """Skill against each group's own rate, which gives no credit for telling groups apart.

    `own_rate` has that baseline's loss by outcome and by slot of the grouped view.
    """

    skill: Skill
    own_rate: Floats

    def question(self, rows: Scored, group: Ints | None) -> Question:
        def influence() -> dict[str, Influence]:
            rival = self.own_rate[rows.outcome, 0 if group is None else rows.of_source(group)]
            return {WITHIN: self.skill.influence(rows, rival)}

        return influence


@frozen(slots=True)
class TrackFit:
    means: Means
    diagnostics: Diagnostics | None
    within: Within | None = None


@frozen(slots=True)
class ViewFit:
    """`assigned` tells each batch its rows' units."""

    cases: Floats
    units: Units
    assigned: Assigned | None
    tracks: dict[Track, TrackFit]
    comparers: list[Comparer]

    @property
    def needs_rows(self) -> bool:
        return self.units.any or any(one.fits for one in self.comparers)


@frozen(slots=True)
class Fitted:
    views: dict[View, ViewFit]

    @classmethod
    def of(cls, sums: Accumulator, recipe: Recipe) -> "Fitted":
        views: dict[View, ViewFit] = {}
        shown = len(sums.views[OVERALL].slots)
        for view, own in sums.views.items():
            shown += len(own.slots) if view == GROUPED else 0
            recipe.refuse_too_many(shown)
            views[view] = _fit(own, recipe, shown)
        if GROUPED in views and not recipe.options.bin_means:
            for track, one in views[OVERALL].tracks.items():
                within = _within(sums, track, one.means)
                views[OVERALL].tracks[track] = replace(one, within=within)
        for view, fit in views.items():
            scored = replace(view, of_events=False)
            for at in filter(sums.views[view].totals.__contains__, range(len(recipe.panels))):
                differences = sums.views[view].totals[at]
                fit.comparers.append(
                    _comparer(recipe, at, differences, fit, sums.views[scored], view)
                )
        return cls(views)

    @property
    def needs_rows(self) -> bool:
        return any(fit.needs_rows for fit in self.views.values())

    def answers(self, batch: Batch) -> Answers:
        """One batch's part of the second pass."""
        found: Answers = {}
        for view, fit in self.views.items() if len(batch.used) else ():
            # Panels take the most room, and so come before the tracks' sums are held too.
            for at, comparer in enumerate(fit.comparers if fit.needs_rows else ()):
                panel = batch.panel(view, at)
                found[view, at] = fit.units.answers(panel, comparer.questions(panel))
            tracks = list(fit.tracks) if fit.units.any else []
            each = map_tracks(partial(self._of_track, batch, view), tracks, len(batch.used))
            found |= {(view, track): sums for track, sums in each.items()}
        return found

    def _of_track(self, batch: Batch, view: View, track: Track) -> dict[str, Keyed]:
        slotted, fit = batch.slotted(view), self.views[view].tracks[track]
        rows = slotted.scored(track)
        asked = fit.means.questions(rows)
        asked += fit.diagnostics.questions(rows, slotted.given(track)) if fit.diagnostics else []
        asked += [fit.within.question(rows, batch.slotted(GROUPED).slot)] if fit.within else []
        return self.views[view].units.answers(rows, asked)


def _fit(sums: SlotSums, recipe: Recipe, shown: int) -> ViewFit:
    cases, units, assigned = sums.totals[CASES], sums.totals.get(UNITS), None
    if isinstance(units, Roster):
        assigned = units.assigned()
        units = assigned.arrangement.units
    units = units or Units.independent(len(cases))
    settings = replace(recipe.settings(shown), grouped=len(sums.slots[0]) > 1)

    def of_track(track: Track) -> TrackFit:
        totals, kind = sums.totals[track], track.kind
        return TrackFit(kind.means(totals, cases), kind.diagnostics(totals, cases, units, settings))

    tracks = [track for track in recipe.tracks if track in sums.totals]
    fits = map_tracks(of_track, tracks, int(cases.sum()))
    return ViewFit(cases, units, assigned if units.any else None, fits, [])


def _within(sums: Accumulator, track: Track, overall: Means) -> Within | None:
    kind, groups = track.kind, sums.views[GROUPED]
    if overall.own_rate is None or overall.skill is None or not isinstance(kind, Probabilities):
        return None
    totals = groups.totals[track]
    moments = totals.get("within", totals["moments"][kind.rule])
    own_rate, joint = kind.own_rate_losses(moments), np.zeros_like(overall.skill.joint)
    whose = np.zeros(len(groups.slots), np.intp)
    if len(places := sums.views[OVERALL].places) > 1:
        whose[:] = [places[caseless(slot[:1])] for slot in groups.slots]
    for total, each in zip(
        joint.reshape(64, -1), moments.joint(own_rate).reshape(64, -1), strict=True
    ):
        total += np.bincount(whose, each, len(places))
    return Within(Skill(joint, overall.skill.by_outcome), own_rate)


def _comparer(
    recipe: Recipe,
    panel: int,
    differences: dict[str, Any],
    fit: ViewFit,
    scored: SlotSums,
    view: View,
) -> Comparer:
    """The forecasters are the tracks or, in a long table, the slots within each group."""
    tracks = recipe.panels[panel]
    groups, kind = len(fit.cases), tracks[0].kind
    each = len(scored.slots) // groups
    sides = [
        (scored.totals[track], np.arange(groups) * each + at)
        for track in tracks
        for at in range(each)
    ]

    @np.errstate(invalid="ignore")  # Where every loss is infinite, no finite one has a mean.
    def mean(rule: str, totals: dict[str, Any], slots: Ints) -> Floats:
        moments = totals["moments"][rule]
        return np.where(moments.infinite, np.inf, moments.mean)[slots]

    means = {rule: np.array([mean(rule, *side) for side in sides]) for rule in kind.worst}

    def parts(at: int) -> Parts | None:
        totals, slots = sides[at]
        return kind.parts(totals, slots if each > 1 else None, means[kind.rule][at])

    fits = map_large(parts, range(len(sides)), int(fit.cases.sum())) if recipe.needs_parts else []
    found = [one for one in fits if one]
    contests = [] if view.grouped else contests_of([one.tallies for one in found], fit.units)
    totals, slots = sides[0]
    light = pseudo_weights(totals["moments"][kind.rule].by_outcome[..., slots], fit.cases)
    return Comparer(differences, kind.worst, means, found, fit.cases, fit.units, contests, light)
