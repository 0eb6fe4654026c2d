"""Options of `rank` alone."""

from collections.abc import Mapping
from typing import ClassVar

from brierly.frozen import frozen
from brierly.options import parse, takes
from brierly.options.declare import option
from brierly.options.shared import EVALUATION, Options

_NO_BASELINE = "forecasters are measured against each other, not against past outcomes"
_NO_CALIBRATION = "it does not look at calibration; score does"


@frozen(kw_only=True)
class RankOptions(Options):
    cannot_apply: ClassVar[Mapping[str, str]] = {
        "bin_means": "bins are not questions. Use score",
        "lookback": _NO_BASELINE,
        "prior": _NO_BASELINE,
        "bins": _NO_CALIBRATION,
        "act_at": "it ranks by score. Use compare for decisions",
        "simulations": _NO_CALIBRATION,
        "bootstrap": "resampled rankings are too sure of themselves, so its intervals are "
        "closed-form",
    }

    baseline: parse.Columns | None = option(
        EVALUATION,
        "A forecaster. Adds each one's relative skill against it, as forecast hubs publish.",
        takes.LABEL,
    )
    min_questions: int | None = option(
        EVALUATION,
        "Rank only those with this many questions that someone else answered too. Default: a "
        "third of the median, kept between 2 and 10 (with --cluster, ten clusters' worth).",
        takes.count(1, 10**9),
        label="Fewest questions",
    )
    rule: str | None = option(
        EVALUATION,
        "The score to rank by: brier (the default), log_loss, or rps with --ordered.",
        takes.one_of("brier", "log_loss", "rps", words=("Brier score", "Log loss", "RPS")),
    )
