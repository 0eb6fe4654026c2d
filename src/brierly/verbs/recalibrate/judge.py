"""The paired gain of corrected forecasts over those given, as `compare` would find it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from brierly.evaluation.load import Loaded
from brierly.options import Options
from brierly.results.recalibrate import Gain, Verdict
from brierly.results.score import Entry
from brierly.stats.comparison.paired import Contrast, compare_panel
from brierly.stats.comparison.paired_summary import Panel, Side
from brierly.validate.forecasts import Forecasts
from brierly.verbs.entries import entries

# A gain that is surely under this share of the score is not worth waiting for.
_NEGLIGIBLE = 0.02


def gains(
    loaded: Loaded[Any], given: Forecasts, corrected: Forecasts
) -> tuple[tuple[Gain, ...], tuple[Entry, ...]]:
    """The gains, and for each the entries as given and as corrected."""
    sides = [replace(rows, forecaster=None) for rows in (given, corrected)]
    before, after = (entries(loaded, rows) for rows in sides)
    gain = partial(_gain, options=loaded.options)
    found = tuple(map(gain, before, after, _parts(sides[0]), _parts(sides[1])))
    renamed = (replace(e, forecaster=f"{e.forecaster}, corrected", margin=None) for e in after)
    return found, tuple(entry for pair in zip(before, renamed, strict=True) for entry in pair)


def _parts(rows: Forecasts) -> Iterator[Forecasts]:
    """The rows of each entry, in the order of `entries`."""
    for whole in (rows, *(group for _, group in rows.groups())):
        for _, part in whole.by_horizon():
            yield from (own for _, own in part.by_forecaster())


def _gain(
    before: Entry, after: Entry, given: Forecasts, corrected: Forecasts, options: Options
) -> Gain:
    samples = given.sample(), corrected.sample()
    panel = Panel.of(samples[0], [Side(sample) for sample in samples])
    (duel,) = compare_panel(panel, options.level, options.bootstrap, options.seed).duels
    brier, score = duel.losses["brier"], before.score.value or 0.0
    return Gain(
        forecaster=before.forecaster,
        group=before.group,
        horizon=before.horizon,
        n=before.n,
        base_rate=before.base_rate,
        before=score,
        after=after.score.value or 0.0,
        gain=brier.difference,
        p_value=brier.p_value,
        verdict=_verdict(brier, score),
        skill_before=before.skill.value,
        skill_after=after.skill.value,
        log_loss_gain=duel.losses["log_loss"].difference,
    )


def _verdict(brier: Contrast, score: float) -> Verdict:
    low, high = brier.difference.low, brier.difference.high
    if low is None or high is None:
        return "unclear"
    if low > 0 and brier.p_value is not None:
        return "helps"
    return "no_help" if high <= _NEGLIGIBLE * score else "unclear"
