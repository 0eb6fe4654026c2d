"""`brierly journal import`, which loads only when it is run."""

import json
from typing import Any

from brierly.cli import JOURNAL_HELP
from brierly.cli.command import OUTPUT, command
from brierly.frozen import frozen
from brierly.journal import Journal, Restored
from brierly.options import option
from brierly.options.declare import OptionSet
from brierly.options.journal_import import ImportOptions
from brierly.present import journal as words


@frozen(kw_only=True)
class Target(OptionSet):
    journal: str | None = option(OUTPUT, JOURNAL_HELP)
    json: bool = option(OUTPUT, "Print JSON.", default=False)


def _run(source: Any, keywords: dict[str, Any], output: dict[str, Any]) -> int:
    target = Target.of(output)
    journal = Journal(target.journal)
    result = journal.import_table(source, **keywords)
    if target.json:
        print(json.dumps(result.to_dict()))
    elif isinstance(result, Restored):
        print(words.restored(result))
    else:
        print(words.imported(result, journal.path))
    return 0


app = command(
    "journal import",
    "Record the forecasts and outcomes of a table, or restore an export.",
    [ImportOptions, Target],
    _run,
)
