"""The paired gain of corrected forecasts over those given, as `compare` would find it."""

from dataclasses import replace
from typing import Any

from brierly.evaluation.load import Loaded
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.run import evaluate
from brierly.results.recalibrate import Gain, Verdict
from brierly.results.score import Entry
from brierly.stats.comparison.paired import Contrast, Paired
from brierly.validate.forecasts import Forecasts

# A gain that is surely under this share of the score is not worth waiting for.
_NEGLIGIBLE = 0.02


def gains(
    loaded: Loaded[Any], given: Forecasts, corrected: Forecasts
) -> tuple[tuple[Gain, ...], tuple[Entry, ...]]:
    """The gains, and for each the entries as given and as corrected."""
    # No forecaster's name can hold a NUL.
    after = {f"{name}\0": name for name in given.prob}
    both = replace(
        given,
        prob=given.prob | {new: corrected.prob[name] for new, name in after.items()},
        kinds=given.kinds | {new: given.kinds[name] for new, name in after.items()},
        forecaster=None,
    )
    recipe = Recipe.of(replace(loaded.options, forecaster=None), loaded.job.roles)
    panels = tuple(
        (track, replace(track, column=f"{track.column}\0", name=f"{track.name}, corrected"))
        for track in recipe.tracks
    )
    recipe = replace(
        recipe,
        lines=tuple((one,) for panel in panels for one in panel),
        panels=panels,
        only_losses=True,
    )
    found = evaluate(loaded.choosing(replace(loaded.checked.selection, used=both)), recipe)
    pairs = (compared.comparison.pairs[0] for compared in found.comparisons)
    return tuple(map(_gain, found.entries[::2], found.entries[1::2], pairs)), found.entries


def _gain(before: Entry, after: Entry, pair: Paired) -> Gain:
    brier, score = pair.main, before.score.value or 0.0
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
        log_loss_gain=pair.losses["log_loss"].difference,
    )


def _verdict(brier: Contrast, score: float) -> Verdict:
    low, high = brier.difference.low, brier.difference.high
    if low is None or high is None:
        return "unclear"
    if low > 0 and brier.p_value is not None:
        return "helps"
    return "no_help" if high <= _NEGLIGIBLE * score else "unclear"
