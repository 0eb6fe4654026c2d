"""Fit on one side of a split, and judge on the other."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from brierly import progress
from brierly.correction import Correction
from brierly.errors import InputError, quoted
from brierly.evaluation import caveats
from brierly.evaluation.load import Job, Loaded, begin, load
from brierly.evaluation.row_scores import row_scores
from brierly.kinds import KINDS
from brierly.options import flag_name
from brierly.options.keywords import with_options
from brierly.options.recalibrate import RecalibrateOptions
from brierly.results.base import Finding
from brierly.results.recalibrate import Gain, Mapped, RecalibrateResult
from brierly.sources.journal import EVEN_PREFIX, JournalSource
from brierly.sources.long import EVEN
from brierly.sources.names import wide_name
from brierly.stats.arrays import Floats
from brierly.stats.calibration import corrections
from brierly.stats.calibration.corrections import Curve, Fitter
from brierly.stats.calibration.temperature import NOT_OFFERED
from brierly.stats.inference.estimate import tidy
from brierly.stats.sample import Sample
from brierly.validate import faults
from brierly.validate.forecasts import Forecasts
from brierly.verbs.recalibrate import judge, other_file, splits
from brierly.verbs.recalibrate.splits import Holdout
from brierly.version import __version__

_GRID = np.unique([0.001, 0.002, 0.005, *np.arange(101) / 100, 0.995, 0.998, 0.999])
_Loaded = Loaded[RecalibrateOptions]


@with_options(RecalibrateOptions)
def recalibrate(source: Any, **options: Any) -> RecalibrateResult:
    """Fit a correction, and judge it on cases that it was not fitted on.

    `fit_on` may be any source.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        **options

    Returns:
        A result whose `gains` say whether it helped, and whose `correction` can be saved or
        applied.

    References:
        docs/recalibrate.md and docs/methods/recalibration.md

    Examples:
        >>> import brierly
        >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
        >>> brierly.recalibrate(too_bold).correction.apply([0.9, 0.1]).round(1)
        array([0.7, 0.3])
    """
    other = options.get("fit_on")
    if not isinstance(other, str | os.PathLike):
        options.pop("fit_on", None)
    job = begin("recalibrate", source, options, RecalibrateOptions)
    _check_options(job.options, other is not None)
    loaded = _load(job)
    method = _method(job.options, loaded.used)
    if other is None:
        origin, split = loaded, splits.within(loaded.used, job.options)
    else:
        origin = _load(begin("recalibrate", other, options, RecalibrateOptions))
        split = other_file.split(origin, loaded)

    progress.tell("Fitting")
    samples = list(_samples(_on_offer(split.fitted, origin.job)))
    curves, corrected = _corrected(split, method, samples, _on_offer(split.judged, job))
    loaded = _only_judged(loaded, split)
    gains, results = judge.gains(loaded, split.judged, corrected)

    found = [*caveats.of_entries(results[::2]), *_caveats(split, gains[: len(curves)])]
    common = loaded.common(found, {"rows": partial(_rows, split.judged, corrected)})
    inputs = (*common["made"].inputs, *origin.job.source.paths)
    return RecalibrateResult(
        method=method,
        design=split.design,
        gains=gains,
        corrections=tuple(
            replace(_correction(origin.job, at, *fitted), inputs=inputs)
            for at, fitted in enumerate(zip(curves, samples, gains, strict=False))
        ),
        mapped=tuple(
            map(partial(_mapped, len(split.judged.categories or ()) or None), curves, gains)
        ),
        results=results,
        **common | {"made": replace(common["made"], inputs=inputs)},
    )


def _check_options(options: RecalibrateOptions, has_other: bool) -> None:
    ways = {"fit_on": has_other, "holdout_from": options.holdout_from, "folds": options.folds}
    if len(chosen := [flag_name(way) for way, given in ways.items() if given]) > 1:
        raise InputError(
            f"{' and '.join(chosen)} each say how to judge the correction. Give one.",
            code="option_clash",
        )
    if options.bin_means:
        raise options.refusal("bin_means", "recalibrate")
    if options.act_at and not options.plan:
        raise options.refusal("act_at", "recalibrate")
    if options.forecaster and not (options.id or options.cluster):
        raise InputError(
            "--forecaster needs --id here, so that the forecasts of one event stay on one side.",
            code="option_needed",
            option="id",
        )


def _even_odds(job: Job[RecalibrateOptions]) -> list[str]:
    """Where questions differ in their options, the columns that are 0 for those not offered."""
    labels, source = job.roles.categories or (), job.source
    if isinstance(source, JournalSource):
        return [EVEN_PREFIX + label for label in labels if EVEN_PREFIX + label in source.columns]
    return [wide_name(EVEN, label) for label in labels] if source.layout.is_ragged else []


def _load(job: Job[RecalibrateOptions]) -> _Loaded:
    columns = tuple(dict.fromkeys([*job.roles.columns, *_even_odds(job)]))
    return load(replace(job, roles=replace(job.roles, columns=columns)))


def _on_offer(rows: Forecasts, job: Job[RecalibrateOptions]) -> Forecasts:
    if not (columns := _even_odds(job)):
        return rows
    absent = rows.table.frame.select(columns).to_numpy()[rows.positions()] == 0
    prob = {name: np.where(absent & (p == 0), NOT_OFFERED, p) for name, p in rows.prob.items()}
    return replace(rows, prob=prob)


def _method(options: RecalibrateOptions, used: Forecasts) -> str:
    methods = used.kind.corrections
    if not methods:
        raise InputError(
            "recalibrate corrects probabilities, not forecasts of a number. Name an event, "
            'as in --outcome "rain > 10".',
            code="option_clash",
            option="outcome",
        )
    if (method := options.method or methods[0]) not in methods:
        suited = next(kind for kind in KINDS if method in kind.corrections)
        message = f"--method {method} is for {suited.noun}. For {used.kind.noun}, use {methods[0]}."
        raise InputError(message, code="option_clash", option="method")
    return method


def _samples(rows: Forecasts) -> Iterator[Sample]:
    """One for each horizon and forecast column. What stands in for an absent forecaster is none
    of their forecasts, and is not fitted."""
    for _, part in replace(rows, absent=None).by_horizon():
        for name in part.prob:
            yield part.sample(name)


def _corrected(
    split: Holdout, method: str, samples: list[Sample], judged: Forecasts
) -> tuple[list[Curve], Forecasts]:
    """The fits on all samples; and the judged rows, each corrected by a fit that never saw it."""
    fitters = [corrections.fitter(method, sample) for sample in samples]
    curves = [fit(None) for fit in fitters]
    given = [prob for _, part in judged.by_horizon() for prob in part.prob.values()]
    if split.fold is None:
        found = [curve(prob) for curve, prob in zip(curves, given, strict=True)]
    else:
        found = list(map(partial(_cross_fitted, split), fitters, samples, given))
    step = len(judged.prob)
    if len(judged.horizons) > 1:
        found = [np.stack(found[at::step], axis=1) for at in range(step)]
    return curves, replace(judged, prob=dict(zip(judged.prob, found, strict=True)))


def _cross_fitted(split: Holdout, fit: Fitter, sample: Sample, prob: Floats) -> Floats:
    assert split.fold is not None
    of_case = split.fold[replace(split.fitted, absent=None).sample_rows()]
    curves, weighs = {}, sample.weighed(np.ones(len(sample))) > 0
    folds = int(split.fold.max()) + 1
    for fold in progress.tracked("Fitting folds", range(folds), folds):
        if (rest := (of_case != fold) & weighs).any():
            curves[fold] = fit(rest)
    return corrections.by_fold(curves, split.fold, prob)


def _only_judged(loaded: _Loaded, split: Holdout) -> _Loaded:
    """Rows that are not judged count as left out, each with its reason."""
    selection, used = loaded.checked.selection, loaded.used
    selection = selection.leaving_out(
        {reason: used.positions(rows) for reason, rows in split.left_out.items()},
        used=split.judged if split.left_out else used,
        pending=selection.pending.take(np.empty(0, np.intp)),
    )
    return loaded.choosing(selection)


def _correction(job: Job[Any], at: int, curve: Curve, sample: Sample, gain: Gain) -> Correction:
    horizon, place = divmod(at, len(job.roles.forecasters))
    role = job.roles.forecasters[place]
    columns = role.columns if job.roles.categories else role.columns[horizon : horizon + 1]
    return Correction(
        curve=curve,
        forecaster=gain.forecaster,
        columns=columns if role.holds in ("prob", "odds") else (),
        hold="odds" if role.holds == "odds" else "logits" if role.is_logit else "prob",
        percent=job.options.percent,
        categories=job.roles.categories,
        horizon=gain.horizon,
        cases=tidy(sample.cases)[0],
        verdict=gain.verdict,
        data_sha256=job.digest.result(),
        version=__version__,
    )


def _mapped(categories: int | None, curve: Curve, gain: Gain) -> Mapped:
    if categories is None:
        corrected = curve(_GRID)
    else:
        others = np.tile((1 - _GRID[:, None]) / (categories - 1), categories - 1)
        corrected = curve(np.column_stack([_GRID, others]))[:, 0]
    return Mapped(gain.forecaster, gain.horizon, tuple(_GRID.tolist()), tuple(corrected.tolist()))


def _caveats(split: Holdout, overall: tuple[Gain, ...]) -> Iterator[Finding]:
    if split.judged.forecaster is not None and len(split.judged.forecaster) > 1:
        message = (
            "One correction is fitted to all forecasters. For one's own, choose it by --where."
        )
        yield Finding("pooled_forecasters", "warning", message)
    known, later = faults.known_at(split.fitted), faults.known_at(split.judged)
    if split.design.kind == "later" and known is None:
        message = "Without --time or --resolved, outcomes are taken as known before the split."
        yield Finding("resolution_unknown", "warning", message)
    if split.design.kind == "file" and known and later and known.numeric == later.numeric:
        last, first = np.fmax.reduce(known.days), np.fmin.reduce(later.days)
        if last > first:
            message = (
                f"The fit uses outcomes up to {known.text(last)}, and the judged ones start at "
                f"{later.text(first)}: this correction could not have been made in time for them."
            )
            yield Finding("fit_is_later", "warning", message)
    for gain in overall:
        if gain.verdict == "helps" and (gain.log_loss_gain.high or 0) < 0:
            message = f"The correction of {quoted(gain.forecaster)} makes the log loss worse."
            yield Finding("log_loss_worse", "warning", message)


def _rows(judged: Forecasts, corrected: Forecasts) -> pl.DataFrame:
    """Each judged row's scores, as given and corrected."""
    before, after = (
        row_scores(replace(rows, forecaster=None), False) for rows in (judged, corrected)
    )
    changed = [name for name in ("prob", *judged.kind.worst) if name in after.columns]
    added = after.select(pl.col(changed).name.suffix("_corrected"))
    return before.drop("contribution").with_columns(added)
