"""What could change how a set of entries is read."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from brierly.errors import listed, quoted
from brierly.evaluation.findings import Marked, rows_phrase
from brierly.results.base import Finding
from brierly.results.score import Dependence, Entry
from brierly.stats.inference.means import FEW_EVENTS, FEWEST_EVENTS
from brierly.stats.inference.partition import FEWEST_BLOCKS
from brierly.stats.inference.units import BLOCKS, CLUSTERS, PERIODS
from brierly.validate.forecasts import Forecasts

FEWEST_CLUSTERS = 20
# Blocks of time are few by design, and get a word only where they are worth under half as many.
_FEWEST_UNITS = {CLUSTERS: FEWEST_CLUSTERS, PERIODS: FEWEST_CLUSTERS, BLOCKS: FEWEST_BLOCKS // 2}
FEWEST_AT_RISK = 10
_REVERSED_AUC = 0.4


def of_entries(entries: Sequence[Entry]) -> Iterator[Finding]:
    overall = [entry for entry in entries if not entry.group]
    groups = [entry for entry in entries if entry.group]
    rough = "so intervals for skill and AUC are only rough."
    if short := [entry for entry in overall if has_few_events(entry)]:
        whose = (
            "" if len(short) == len(overall) else f" for {len(short):,} of {len(overall):,} results"
        )
        message = f"Too few events{whose}: {how_few(short)}, {rough}"
        yield Finding("few_events", "warning", message)
    elif count := sum(map(has_few_events, groups)):
        message = f"Too few events in {count:,} of {len(groups):,} group results, {rough}"
        yield Finding("few_events_in_groups", "note", message)
    if backward := [e.forecaster for e in overall if _looks_reversed(e)]:
        message = (
            f"The forecasts of {listed(map(quoted, dict.fromkeys(backward)), 3)} look reversed: "
            "events got lower probabilities than non-events."
        )
        remedy = "If they are for the opposite outcome, name that one with --positive."
        yield Finding("looks_reversed", "warning", message, remedy=remedy)
    yield from _of_units([entry.dependence for entry in overall if entry.dependence])
    seen = [entry.censoring for entry in overall if entry.censoring]
    if thin := [one.at_risk for one in seen if one.at_risk < min(FEWEST_AT_RISK, one.censored)]:
        message = f"Only {min(thin)} still followed at the horizon, to stand for all the censored."
        why, remedy = "A few outcomes then decide the score.", "Use a shorter --horizon."
        yield Finding("few_at_risk", "warning", message, why=why, remedy=remedy)
    if any(entry.censoring and entry.censoring.strata > 1 for entry in entries):
        message = "Censoring follows the forecast, so its weights come from tenths of the forecast."
        yield Finding("censoring_follows_risk", "note", message)
    if any(entry.brier_bounds for entry in overall):
        message = "The probabilities are bin means, so the score is known only within bounds."
        remedy = "Their edges (--bins) narrow them most, and rows in the order of their means next."
        yield Finding("bin_means", "note", message, remedy=remedy)
    if any(entry.margin is not None for entry in overall):
        message = "The margin was removed from the odds. A better score does not show a profit."
        yield Finding("odds_margin", "note", message)
    if inexact := [entry.approximation for entry in entries if entry.approximation]:
        worst = max(max(one.auc, one.decomposition) for one in inexact)
        message = (
            "There are too many distinct probabilities to keep, so AUC, the isotonic terms and the "
            f"calibration fit come from a fine grid. AUC and those terms are within {worst:.1g}."
        )
        yield Finding("approximate", "note", message)


def too_few_units(found: Dependence | None) -> Dependence | None:
    """These units, or else the other ones, if they are too few."""
    if found is None or round(_worth(found)) < _FEWEST_UNITS.get(found.kind, 0):
        return found
    return too_few_units(found.other)


def _worth(found: Dependence) -> float:
    return found.effective or found.units


def _of_units(found: list[Dependence]) -> Iterator[Finding]:
    if not (few := [one for one in map(too_few_units, found) if one]):
        return
    least = min(few, key=_worth)
    which = "Only" if len(set(found)) == 1 else "Some forecasters have only"
    kind = least.kind.removesuffix("s") if least.units == 1 else least.kind
    counted = f"{which} {least.units:,} {kind}"
    if round(_worth(least)) < least.units:
        counted += f", so unequal that they count as {_worth(least):g}"
    message = f"{counted}: with under {_FEWEST_UNITS[least.kind]}, intervals are rough."
    yield Finding("few_clusters" if least.kind == CLUSTERS else "few_periods", "warning", message)


def how_few(short: Sequence[Entry]) -> str:
    each = (entry.dependence for entry in short)
    in_clusters = all(one and CLUSTERS in (one.kind, one.other and one.other.kind) for one in each)
    return f"under {FEWEST_EVENTS} {'clusters with' if in_clusters else 'of'} the rarer outcome"


def _looks_reversed(entry: Entry) -> bool:
    """Well below chance, and not for want of events: in a large panel, someone is just below."""
    auc = entry.auc
    if auc is None or auc.value is None or auc.high is None or entry.skill.reason:
        return False
    return auc.value < _REVERSED_AUC and auc.high < 0.5


def has_few_events(entry: Entry) -> bool:
    return entry.skill.reason == FEW_EVENTS or (entry.base_rate in (0, 1))


def certain_misses(used: Forecasts) -> dict[str, Marked]:
    """Per forecast column, the rows in which what happened had a probability of 0."""
    wrong = {name: np.zeros(len(used), bool) for name in used.prob}
    for _, rows in used.by_horizon():
        known = True if rows.follow_up is None else rows.layout().weighed(np.ones(len(rows))) > 0
        for name in rows.prob:
            wrong[name] |= np.isinf(rows.losses(name, "log_loss")) & known
    return {name: Marked.among(used, rows) for name, rows in wrong.items() if rows.any()}


def of_certain_misses(
    misses: Mapping[str, Marked], threshold: float | None = None
) -> Iterator[Finding]:
    above = "" if threshold is None else f" above {threshold:g}"
    for name, marked in misses.items():
        message = (
            f"The log loss of {quoted(name + above)} is infinite: in {rows_phrase(marked.count)}, "
            "what happened was given a probability of 0."
        )
        yield Finding("infinite_log_loss", "warning", message, marked.count, marked.rows)
