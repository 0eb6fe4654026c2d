"""Options of `compare` alone."""

from dataclasses import dataclass

from brierly.options.declare import option
from brierly.options.large import LargeOptions
from brierly.options.shared import ROWS


@dataclass(frozen=True, kw_only=True)
class CompareOptions(LargeOptions):
    only: tuple[str, ...] = option(
        ROWS, "Long tables: compare just these forecasters, in this order. Repeats.", default=()
    )
