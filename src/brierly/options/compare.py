"""Options of `compare` alone."""

from collections.abc import Mapping
from typing import ClassVar

from brierly.frozen import frozen
from brierly.options import takes
from brierly.options.declare import option
from brierly.options.large import LargeOptions
from brierly.options.shared import ROWS


@frozen(kw_only=True)
class CompareOptions(LargeOptions):
    cannot_apply: ClassVar[Mapping[str, str]] = {
        "bin_means": "bins do not pair forecasts. Use score"
    }

    only: tuple[str, ...] = option(
        ROWS,
        "Long tables: compare just these forecasters, in this order. Repeats.",
        takes.LABEL,
        (),
        label="Only these forecasters",
    )
