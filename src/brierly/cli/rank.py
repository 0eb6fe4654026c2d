"""`brierly rank`."""

from functools import partial

from brierly.cli.command import verb_command
from brierly.options.rank import RankOptions

app = partial(
    verb_command,
    "rank",
    """Who is best, when people answered different questions?

Scores allow for each question's difficulty and, given `--issued`, for when people joined it.

Example: `brierly rank tournament.csv --forecaster forecaster --id question --issued issued`
""",
    RankOptions,
)
