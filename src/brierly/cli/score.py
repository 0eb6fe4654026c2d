"""`brierly score`."""

from functools import partial

from brierly.cli.command import verb_command
from brierly.options.score import ScoreOptions

app = partial(
    verb_command,
    "score",
    """How good are these forecasts, and why?

A file with plain headers such as `probability` and `outcome` needs no options.

Example: `brierly score rain.csv --prob p --outcome "mm > 0.2" --by station`
""",
    ScoreOptions,
)
