"""Options of `rank` alone."""

from dataclasses import dataclass

from brierly.options import parse
from brierly.options.declare import option
from brierly.options.shared import EVALUATION, Options


@dataclass(frozen=True, kw_only=True)
class RankOptions(Options):
    min_questions: int | None = option(
        EVALUATION,
        "Rank only those with this many questions that someone else answered too. Default: a "
        "third of the median, kept between 2 and 10 (with --cluster, ten clusters' worth).",
        parse.whole(1, 10**9),
    )
    rule: str | None = option(
        EVALUATION,
        "The score to rank by: brier (the default), log_loss, or rps with --ordered.",
        parse.one_of("brier", "log_loss", "rps"),
    )
