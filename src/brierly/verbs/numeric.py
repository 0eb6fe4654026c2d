"""Entries for forecasts of a number."""

from dataclasses import replace

from brierly.results.score import Baseline, Dependence, Entry, Group
from brierly.stats import numeric
from brierly.stats.estimate import Estimate
from brierly.stats.evaluation import Settings
from brierly.stats.losses import Losses
from brierly.validate.forecasts import Forecasts


def entry(
    name: str, group: Group, rows: Forecasts, baseline: Baseline, settings: Settings
) -> Entry:
    assert rows.numeric is not None and rows.observed is not None
    losses = Losses.of(rows.layout(), settings.level, settings.resamples, settings.seed)
    loss, rival = rows.losses(), rows.baseline_losses()
    crps, skill = losses.mean(loss, floor=0.0), losses.skill(loss, rival)
    shares = rows.numeric.rank_histogram(rows.forecast(), rows.observed, losses.sample.mass)
    return Entry(
        forecaster=name,
        group=group,
        n=losses.cases,
        crps=crps,
        crps_form=rows.numeric.name,
        crps_skill=skill,
        skill=skill,
        baseline=replace(baseline, crps=losses.value(rival)),
        rank_histogram=tuple(shares.tolist()),
        dependence=Dependence(losses.units.count, losses.units.name) if losses.units else None,
    )


def fair_brier(rows: Forecasts, event: Forecasts, settings: Settings) -> Estimate | None:
    """The Brier score that an endless ensemble of the same kind would be expected to get."""
    members = rows.forecast().shape[1]
    if rows.numeric is None or rows.numeric.form == "normal" or members < 2:
        return None
    losses = Losses.of(event.layout(), settings.level, settings.resamples, settings.seed)
    return losses.mean(numeric.fair_brier(event.forecast(), event.losses(), members), floor=0.0)
