"""Options of `score` alone."""

from brierly.frozen import frozen
from brierly.options import takes
from brierly.options.declare import option
from brierly.options.large import LargeOptions
from brierly.options.shared import NUMERIC


@frozen(kw_only=True)
class ScoreOptions(LargeOptions):
    threshold: tuple[float, ...] = option(
        NUMERIC, "Also score the probability of more than this value.", takes.number(), ()
    )
