"""`brierly monitor`."""

import sys
from contextlib import ExitStack
from functools import partial
from typing import Any

from brierly.cli.command import Output, command, put_out
from brierly.errors import InputError
from brierly.options.monitor import MonitorOptions


def _run(source: Any, keywords: dict[str, Any], shown: dict[str, Any]) -> int:
    from brierly.cli.progress import progress_bar
    from brierly.verbs.monitor import monitoring

    if "notify" in keywords and isinstance(source, list) and any("://" in one for one in source):
        raise InputError("Give each address its own --notify.", code="bad_option", option="notify")
    output = Output.of(shown)
    output.refuse_clash("--seen", keywords.get("seen"))
    # An alert counts as seen only once it has been put out, and delivered.
    with ExitStack() as until_put_out:
        with progress_bar():
            result = until_put_out.enter_context(monitoring(source, **keywords))
        status = put_out(result, output)
        sys.stdout.flush()
    return status


app = partial(
    command,
    "monitor",
    """Has quality changed, and where?

Rolling skill per group, and alerts with a stated false-alarm rate. The exit status is 3 if there
is an alert; with `--seen` or `--since`, only if there is a new one. It is 2 if `--notify`
fails, and the next run then sends the alerts again.

Example: `brierly monitor rain.csv --prob p --outcome rained --time date --by station`
""",
    [MonitorOptions, Output],
    _run,
)
