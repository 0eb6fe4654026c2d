"""One result entry per forecaster and group, as `score`, `compare` and `audit` give them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from brierly import progress
from brierly.columns.outcomes import COMPETING
from brierly.errors import InputError
from brierly.evaluation.load import Loaded
from brierly.options import Options
from brierly.options.parse import MOST_BINS
from brierly.results.score import Baseline, Category, Censoring, Dependence, Entry, Group
from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_large, threads
from brierly.stats.evaluation import Evaluation, Settings, evaluate
from brierly.stats.inference import means
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.units import units_of
from brierly.stats.sample import Sample
from brierly.stats.scores import bounds
from brierly.stats.summary import moments_of
from brierly.validate.forecasts import Forecasts
from brierly.validate.roles import Roles
from brierly.verbs import numeric

MOST_ENTRIES = 200_000
MOST_BINS_IN_ALL = 5_000_000
# Calibration is simulated unasked for at most this many events or categories in all.
_SIMULATED = 60
OWN_RATE = Baseline("sample", None)
_BIN_MEANS = Estimate.undefined("undefined: bin means give only bounds")


@dataclass(frozen=True, slots=True)
class Recipe:
    """What all entries of one result share: `overall` settings, and those `per_group`."""

    baseline: Baseline
    categories: tuple[str, ...] | None
    overall: Settings
    per_group: Settings

    @classmethod
    def of(cls, options: Options, roles: Roles, forecasters: int, groups: int) -> "Recipe":
        events = len(roles.categories or "1")
        count = forecasters * (groups + 1) * max(len(options.horizon), 1)
        edges = edges_of(options)
        refuse_too_many(count, events * (0 if edges is None else len(edges) - 1))

        def settings(entries: int) -> Settings:
            draws = options.simulations
            if draws is None:
                # Each category is tested at a share of the level, which takes more draws.
                affordable = entries * events <= _SIMULATED and events <= 20
                draws = max(499, 50 * events - 1) if affordable else 0
            is_few = entries * events <= _SIMULATED
            return Settings(edges, options.level, options.seed, draws, options.bootstrap, is_few)

        role = roles.baseline
        name = role.rival.name if role.rival else ", ".join(f"{x:g}" for x in role.numbers) or None
        baseline = Baseline(role.kind, None, name)
        return cls(baseline, roles.categories, settings(count // (groups + 1)), settings(count))


def refuse_too_many(results: int, bins_each: int) -> None:
    if results > MOST_ENTRIES or results * bins_each > MOST_BINS_IN_ALL:
        raise InputError(
            f"The groups and forecasters make too many results, at least {results:,}: the limit "
            f"is {MOST_ENTRIES:,}, with {MOST_BINS_IN_ALL:,} bins in all. Use a coarser --by."
        )


def edges_of(options: Options) -> Floats | None:
    if isinstance(options.bins, int):
        # Dividing gives the doubles of the typed decimals, which stepping would miss.
        return np.arange(options.bins + 1) / options.bins
    return None if options.bins == "exact" else np.array(options.bins)


def entries(
    loaded: Loaded[Any], used: Forecasts | None = None, thresholds: tuple[float, ...] = ()
) -> tuple[Entry, ...]:
    """The overall entries and then each group's, of the rows `used` or else of all that count."""
    used = loaded.used if used is None else used
    scorer = _Scorer(loaded, used, thresholds)
    pending = loaded.checked.selection.pending
    pending_of = {tuple(group.items()): rows for group, rows in pending.groups()}
    found = list(scorer.entries({}, used, pending))
    groups = len(used.group or ())
    for group, rows in progress.tracked("Scoring groups", used.groups(), groups):
        found += scorer.entries(group, rows, pending_of.get(tuple(group.items())))
    return tuple(found)


class _Scorer:
    def __init__(self, loaded: Loaded[Any], used: Forecasts, thresholds: tuple[float, ...]) -> None:
        self.options: Options = loaded.options
        self.margins = loaded.checked.parsed.margins
        self.thresholds = tuple(dict.fromkeys(thresholds))
        self.columns = {one.name: one for one in loaded.job.roles.forecasters}
        forecasters = len(used.forecaster or used.prob) * max(len(thresholds), 1)
        self.recipe = Recipe.of(self.options, loaded.job.roles, forecasters, len(used.group or ()))
        if self.options.bins == "exact" and used.numeric is None:
            _check_exact_bins(used)

    def entries(self, group: Group, used: Forecasts, pending: Forecasts | None) -> Iterator[Entry]:
        if not group:
            progress.tell("Scoring")
        waiting = dict(pending.by_horizon()) if pending else {}
        for at, (horizon, part) in enumerate(used.by_horizon()):
            waiting_of = dict(waiting[horizon].by_forecaster()) if waiting else {}
            work = partial(self._of_forecaster, group, at if len(used.horizons) > 1 else None)
            each = ((name, rows, waiting_of.get(name)) for name, rows in part.by_forecaster())
            # A few forecasters are served better by threads within each one's long arrays.
            if len(used.prob) < 4 * threads():
                yield from chain.from_iterable(map(work, each))
            else:
                yield from chain.from_iterable(map_large(work, list(each), len(part)))

    def _of_forecaster(
        self, group: Group, horizon: int | None, own: tuple[str, Forecasts, Forecasts | None]
    ) -> list[Entry]:
        name, rows, pending = own
        role = self.columns[next(iter(rows.prob))]
        if horizon is not None and not (role.is_named or rows.forecaster):
            name = role.columns[horizon]
        if rows.numeric is None:
            return [self._entry(name, group, rows, pending)]
        return list(self._numeric(name, group, rows, pending))

    def _numeric(
        self, name: str, group: Group, rows: Forecasts, pending: Forecasts | None
    ) -> Iterator[Entry]:
        whole = numeric.entry(name, group, rows, self.recipe.baseline, self.recipe.overall)
        if not self.thresholds:
            yield whole
        for threshold in self.thresholds:
            event = rows.exceeding(threshold)
            found = self._entry(
                name, group, event, pending.exceeding(threshold) if pending else None
            )
            fair = numeric.fair_brier(rows, event, self.recipe.overall)
            yield numeric.at_threshold(whole, threshold, found, fair)

    def _entry(self, name: str, group: Group, rows: Forecasts, pending: Forecasts | None) -> Entry:
        sample, settings = rows.sample(), self.recipe.per_group if group else self.recipe.overall
        found = evaluate(sample, settings)
        recipe = (
            self.recipe if rows.baseline is not None else replace(self.recipe, baseline=OWN_RATE)
        )
        entry = entry_of(name, group, found, recipe, sample.scoring.scale)
        extras: dict[str, Any] = {}
        if self.options.bin_means:
            entry = _from_bin_means(entry, rows, settings)
        elif not group and rows.group is not None and rows.baseline is None:
            extras["skill_within_groups"] = _skill_within_groups(rows, settings.level)
        if pending and not self.options.bin_means:
            known = found.losses["brier"].value or 0.0
            unresolved = bounds.unresolved_sums(unresolved_sample(pending))
            extras["missing_bounds"] = bounds.with_unresolved(known, found.weight, unresolved)
        if (margin := self.margins.get(next(iter(rows.prob)))) is not None:
            extras["margin"] = float(margin[rows.positions()].mean())
        if sample.follow_up is not None:
            lost, at_risk = sample.follow_up.lost, sample.follow_up.seen_out
            counted = (sample.outcome, (rows.outcome == COMPETING) & ~at_risk, lost, at_risk)
            extras["censoring"] = Censoring(*(int(np.count_nonzero(each)) for each in counted))
            extras["horizon"] = rows.horizons[0]
        return replace(entry, **extras) if extras else entry


def entry_of(name: str, group: Group, found: Evaluation, recipe: Recipe, scale: str) -> Entry:
    calibrations = [event.calibration for event in found.events]
    p_values = [one.p_value for one in calibrations if one.p_value is not None]
    chance = sum(one.chance_reliability or 0.0 for one in calibrations)
    if recipe.categories is None:
        (event,) = found.events
        own: dict[str, Any] = {part: getattr(event, part) for part in event.__slots__}
    else:
        pairs = zip(recipe.categories, found.events, strict=True)
        own = {
            "categories": tuple(
                Category(label, e.base_rate, e.auc, e.bins, e.calibration, e.curve, e.roc)
                for label, e in pairs
            )
        }
        chance *= 0.5 if scale == "0-1" else 1.0
    own.update(found.losses)
    return Entry(
        forecaster=name,
        group=group,
        n=found.cases,
        scale=scale,
        skill=found.skill,
        baseline=Baseline(recipe.baseline.kind, found.baseline, recipe.baseline.name),
        decomposition=found.decomposition,
        binned=found.binned,
        # Bonferroni's bound holds however the categories depend on each other.
        calibration_p_value=min(1.0, min(p_values) * len(p_values)) if p_values else None,
        chance_reliability=chance if p_values else None,
        dependence=Dependence(*found.units) if found.units else None,
        **own,
    )


def unresolved_sample(pending: Forecasts) -> Sample:
    """Rows with no outcome, each given one so that they can be weighed like the others."""
    filled = replace(pending, outcome=np.zeros(len(pending), np.int8), follow_up=None)
    if pending.total is not None:
        filled = replace(filled, events=np.zeros(len(pending)), total=np.nan_to_num(pending.total))
    return filled.sample()


def _skill_within_groups(rows: Forecasts, level: float) -> Estimate:
    """Skill against each group's own rate, which gives no credit for telling groups apart."""
    assert rows.group is not None
    sample = rows.sample()
    group = rows.group.codes[rows.sample_rows()]
    outcomes, groups = sample.scoring.outcomes, len(rows.group)
    cell = group * outcomes + sample.outcome
    weight = np.bincount(cell, sample.mass, groups * outcomes).reshape(groups, outcomes)
    rates = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1e-300)
    rival = replace(sample, baseline=rates[group] if sample.scoring.categories else rates[group, 1])
    moments = moments_of(rival, only="brier")["brier"]
    return means.brier_skill(moments, sample.scoring, sample.cases, level, units_of(rival))[1]


def _from_bin_means(entry: Entry, rows: Forecasts, settings: Settings) -> Entry:
    """Only what holds whatever the single forecasts were, and bounds for the score."""
    assert rows.events is not None and rows.total is not None and settings.edges is not None
    assert entry.binned and entry.calibration and entry.baseline.brier is not None
    score = bounds.from_bin_means(rows.forecast(), rows.events, rows.total, settings.edges)
    rival = entry.baseline.brier
    return replace(
        entry,
        **dict.fromkeys(("brier", "log_loss", "auc", "skill"), _BIN_MEANS),  # type: ignore[arg-type]
        brier_bounds=score,
        skill_bounds=bounds.Bounds(1 - score.high / rival, 1 - score.low / rival)
        if rival
        else None,
        decomposition=None,
        curve=None,
        roc=None,
        binned=replace(entry.binned, within_variance=None, within_covariance=None),
        calibration=replace(
            entry.calibration, intercept=_BIN_MEANS, slope=_BIN_MEANS, spiegelhalter_z=None
        ),
    )


def _check_exact_bins(used: Forecasts) -> None:
    for prob in used.prob.values():
        for column in prob.reshape(len(prob), -1).T:
            if len(column) > MOST_BINS and len(np.unique(column)) > MOST_BINS:
                raise InputError(
                    f"--bins exact would make more than {MOST_BINS:,} bins. Give a count or edges."
                )
