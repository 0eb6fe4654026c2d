"""`brierly compare`."""

from functools import partial

from brierly.cli.command import verb_command
from brierly.options.compare import CompareOptions

app = partial(
    verb_command,
    "compare",
    """Is A better than B on the same events?

Name two or more forecasters with `--prob`, or give a long table with `--forecaster` and `--id`.

Example: `brierly compare rain.csv --prob p --prob model --outcome rained --time date`
""",
    CompareOptions,
)
