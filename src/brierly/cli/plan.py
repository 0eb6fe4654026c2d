"""`brierly plan`."""

import sys
from functools import partial
from typing import Any

from brierly.cli.command import OUTPUT, command
from brierly.frozen import frozen
from brierly.options import option, takes
from brierly.options.audit import AuditOptions
from brierly.options.declare import OptionSet
from brierly.options.plan import Worksheet


@frozen(kw_only=True)
class Destination(OptionSet):
    to: str | None = option(
        OUTPUT, "The file to write, or - to print it. Default: plan.toml.", takes.PATH
    )
    force: bool = option(OUTPUT, "Replace that file if it exists.", default=False)


def _run(
    source: Any, declarations: dict[str, Any], options: dict[str, Any], output: dict[str, Any]
) -> int:
    from brierly.present.plan import summary
    from brierly.verbs.plan import draft_plan

    where = Destination.of(output)
    to = None if where.to == "-" else where.to or "plan.toml"
    plan = draft_plan(source, to=to, force=where.force, **declarations, **options)
    if to is None:
        sys.stdout.buffer.write(plan.text.encode())
    else:
        print(summary(plan))
    return 0


app = partial(
    command,
    "plan",
    """Draft the worksheet that fixes an evaluation in advance.

It checks that the file can be read with these options, and shows no score. Every verb then takes
the worksheet as `--plan`.

Example: `brierly plan rain.csv --prob p --outcome rained --event "Rain by noon"`
""",
    [Worksheet, AuditOptions, Destination],
    _run,
)
