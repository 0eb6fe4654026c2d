"""Options of the verbs that can work batch by batch."""

from typing import Any

from brierly.frozen import frozen
from brierly.options import takes
from brierly.options.declare import option
from brierly.options.shared import Options
from brierly.options.takes import Takes

LARGE = "Large files"


@frozen(kw_only=True)
class LargeOptions(Options):
    batch_rows: int | None = option(
        LARGE,
        "Read this many rows at a time. Large files are read in batches without it.",
        takes.count(1, 10**9),
        remote=False,
    )
    scheduler: Any = option(
        LARGE,
        "Run the batches on the Dask scheduler at this address.",
        Takes("address", lambda given: given, "Any"),
    )
