"""Entries for forecasts of a number."""

from dataclasses import replace

from brierly.results.score import Baseline, Dependence, Entry, Group
from brierly.stats.arrays import Floats
from brierly.stats.calibration.bins import tidy
from brierly.stats.evaluation import Settings
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.losses import Losses
from brierly.stats.inference.units import Units
from brierly.stats.scores import numeric
from brierly.validate.forecasts import Forecasts


def entry(
    name: str, group: Group, rows: Forecasts, baseline: Baseline, settings: Settings
) -> Entry:
    assert rows.observed is not None
    losses = Losses.of(rows.layout(), settings.level, settings.resamples, settings.seed)
    form, loss, rival = rows.numeric_form(), rows.losses(), rows.baseline_losses()
    crps, skill = losses.mean(loss, floor=0.0), losses.skill(loss, rival)
    shares = form.rank_histogram(rows.forecast(), rows.observed, losses.sample.mass)
    baseline = replace(baseline, crps=losses.value(rival))
    return entry_of(
        name, group, form.name, losses.cases, crps, skill, baseline, shares, losses.units
    )


def entry_of(
    name: str,
    group: Group,
    form: str,
    cases: float,
    crps: Estimate,
    skill: Estimate,
    baseline: Baseline,
    ranks: Floats,
    units: Units | None,
) -> Entry:
    return Entry(
        forecaster=name,
        group=group,
        n=tidy(cases),
        crps=crps,
        crps_form=form,
        crps_skill=skill,
        skill=skill,
        baseline=baseline,
        rank_histogram=tuple(ranks.tolist()),
        dependence=Dependence(units.count, units.name) if units else None,
    )


def at_threshold(whole: Entry, threshold: float, event: Entry, fair: Estimate | None) -> Entry:
    """The entry of one event, with what holds for the `whole` forecast."""
    return replace(
        event,
        threshold=threshold,
        fair_brier=fair,
        crps=whole.crps,
        crps_form=whole.crps_form,
        crps_skill=whole.crps_skill,
        rank_histogram=whole.rank_histogram,
    )


def fair_losses(rows: Forecasts, event: Forecasts) -> Floats | None:
    """The Brier losses that an endless ensemble of the same kind would be expected to get."""
    members = rows.forecast().shape[1]
    if rows.numeric_form().form == "normal" or members < 2:
        return None
    return numeric.fair_brier(event.forecast(), event.losses(), members)


def fair_brier(rows: Forecasts, event: Forecasts, settings: Settings) -> Estimate | None:
    if (loss := fair_losses(rows, event)) is None:
        return None
    losses = Losses.of(event.layout(), settings.level, settings.resamples, settings.seed)
    return losses.mean(loss, floor=0.0)
