"""Every statistic of one forecaster on one set of rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

from brierly.stats.arrays import Floats
from brierly.stats.blocks import BLOCK, side_by_side
from brierly.stats.calibration import assessment as calibration
from brierly.stats.calibration import bins, isotonic
from brierly.stats.discrimination import auc
from brierly.stats.discrimination.auc import Roc
from brierly.stats.inference import bootstrap, means
from brierly.stats.inference.censoring import FollowUp
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.units import Seen, Units, units_of
from brierly.stats.sample import Sample
from brierly.stats.summary import Summary
from brierly.stats.tallies.tally import Tally, in_order


@dataclass(frozen=True, slots=True)
class Settings:
    """`edges` is None for one bin per probability. `roc` asks for the ROC curve."""

    edges: Floats | None
    level: float = 0.95
    seed: int = 0
    simulations: int = 0
    resamples: int = 0
    roc: bool = False


@dataclass(frozen=True, slots=True)
class Event:
    """How the forecasts of one event, or of one category, fared."""

    base_rate: float
    auc: Estimate
    bins: tuple[bins.Bin, ...]
    calibration: calibration.Calibration
    curve: isotonic.Curve | None
    roc: Roc | None


@dataclass(frozen=True, slots=True)
class Evaluation:
    """`losses` has one estimate per rule; `resamples` is empty without a bootstrap."""

    cases: float
    weight: float
    units: tuple[int, str] | None
    losses: dict[str, Estimate]
    baseline: float
    skill: Estimate
    decomposition: isotonic.Decomposition
    binned: bins.Binned
    events: tuple[Event, ...]
    resamples: dict[str, Floats]


def evaluate(sample: Sample, settings: Settings) -> Evaluation:
    if sample.follow_up is not None and len(sample) > BLOCK and not settings.resamples:
        sample = _in_order_of_forecast(sample, sample.follow_up)
    summary, units = Summary.of(sample, settings.edges), units_of(sample)
    found = evaluate_summary(summary, settings, units)
    if sample.follow_up is not None:
        (event,) = found.events
        counted = bins.with_follow_up(event.bins, sample, sample.follow_up)
        found = replace(found, events=(replace(event, bins=counted),))
    if not settings.resamples:
        return found
    tally = None if sample.scoring.categories else summary.tallies[0]
    drawn = bootstrap.resample(sample, tally, settings.resamples, settings.seed)
    resampled = partial(bootstrap.percentile, level=settings.level, units=units)
    losses = {
        rule: resampled(loss, drawn[rule]) if rule in drawn else loss
        for rule, loss in found.losses.items()
    }
    events = found.events
    if tally is not None:
        events = (replace(events[0], auc=resampled(events[0].auc, drawn["auc"])),)
    skill = resampled(found.skill, drawn["skill"])
    return replace(found, losses=losses, skill=skill, events=events, resamples=drawn)


def evaluate_summary(summary: Summary, settings: Settings, units: Units | None) -> Evaluation:
    scoring, cases, level = summary.scoring, summary.cases, settings.level
    brier = summary.moments["brier"]
    binned = summary.bins or [bins.BinSums.of(tally, None) for tally in summary.tallies]

    def losses() -> dict[str, Estimate]:
        return {
            rule: means.mean_loss(moments, rule, scoring, cases, level, units)
            for rule, moments in summary.moments.items()
        }

    def event(label: int) -> tuple[Event, Tally]:
        own = Seen(units, methodcaller("event", label)) if units and scoring.categories else units
        return _event(summary.tallies[label], binned[label], settings, own)

    def events() -> list[tuple[Event, Tally]]:
        return [event(label) for label in range(len(binned))]

    skill_of = partial(means.brier_skill, brier, scoring, cases, level, units)
    rows = 0 if units is None else units.rows
    scores, (baseline, skill), each = side_by_side([losses, skill_of, events], rows)
    factor = 0.5 if scoring.halved else 1.0
    return Evaluation(
        bins.tidy(cases),
        float(brier.outcome_weights.sum()),
        None if units is None else (units.count, units.name),
        scores,
        baseline,
        skill,
        isotonic.decompose(brier.mean, [fit for _, fit in each], factor),
        bins.decompose(binned, factor),
        tuple(found for found, _ in each),
        {},
    )


def _event(
    tally: Tally, binned: bins.BinSums, settings: Settings, units: Units | None
) -> tuple[Event, Tally]:
    """The event's statistics, and its isotonic steps."""
    level, draws = settings.level, settings.simulations
    (area, fit), table, assessed = side_by_side(
        [
            lambda: (auc.estimate(tally, level, units), isotonic.steps(tally)),
            lambda: bins.table(binned, level, units),
            lambda: calibration.assess(tally, binned, level, draws, settings.seed, units),
        ],
        len(tally) if units is None else units.rows,
    )
    events, others = tally.totals[:2].tolist()
    curve, roc = isotonic.curve(tally, fit), auc.roc(tally) if settings.roc else None
    return Event(events / (events + others), area, table, assessed, curve, roc), fit


def _in_order_of_forecast(sample: Sample, follow_up: FollowUp) -> Sample:
    """Each subject is looked up in bins and ranks many times, which is quick in this order."""
    order, prob = in_order(sample.prob)
    follow_up = follow_up.reordered(order)
    ordered = replace(sample, prob=None, weight=None).take(order)  # type: ignore[arg-type]
    return replace(ordered, prob=prob, weight=follow_up.weight, follow_up=follow_up)
