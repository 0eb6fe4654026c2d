"""Options of `recalibrate` alone."""

from collections.abc import Mapping
from typing import ClassVar

from brierly.frozen import frozen
from brierly.options import takes
from brierly.options.declare import option
from brierly.options.shared import Options

CORRECTION = "Correction"
METHODS = ("logistic", "intercept", "beta", "isotonic", "temperature")
MOST_FOLDS = 50


@frozen(kw_only=True)
class RecalibrateOptions(Options):
    cannot_apply: ClassVar[Mapping[str, str]] = {
        "bin_means": "a correction acts on single forecasts",
        "crowd": "it corrects the forecasts as given. Use score, compare or rank",
        "act_at": "it judges by score. Use score on the corrected forecasts",
    }

    method: str | None = option(
        CORRECTION,
        "logistic (intercept and slope; the default), intercept, beta, isotonic, or temperature "
        "(for categories).",
        takes.one_of(*METHODS),
    )
    holdout_from: str | None = option(
        CORRECTION,
        "Fit on what was settled before this date, and judge on forecasts from it on. "
        "With times, the default is the middle one.",
        takes.DATE,
    )
    fit_on: str | None = option(
        CORRECTION,
        "Fit on this other file, which is read with the same options.",
        takes.SOURCE,
        label="File to fit on",
    )
    folds: int | None = option(
        CORRECTION,
        "Judge each of this many folds with a correction fitted on the rest. "
        "Without times, the default is 10.",
        takes.count(2, MOST_FOLDS),
    )
