"""A numeric forecast with an outcome such as `rain > 10`, which asks about that event."""

import re

from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.options import parse
from brierly.sources import Source
from brierly.validate.forecasts import Forecasts

_COMPARISON = re.compile(r"\s*(.+?)\s*([<>]=?)\s*([-+.\deE]+)\s*")


@frozen(slots=True)
class Threshold:
    column: str
    sign: str
    value: float

    @classmethod
    def of(cls, source: Source, outcome: str) -> "Threshold | None":
        """None where the outcome is a column, or no comparison with a number."""
        if source.find(outcome) or not (found := _COMPARISON.fullmatch(outcome)):
            return None
        try:
            value = parse.number(found[3])
        except ValueError:
            return None
        if (column := source.find(found[1].strip('"'))) is None:
            raise InputError(
                f"--outcome {quoted(outcome)} does not say what the forecasts are of. Compare one "
                "column with a number, or give what they forecast as --outcome, with --threshold.",
                code="option_needed",
                option="threshold",
            )
        return cls(column, found[2], value)

    def as_event(self, forecasts: Forecasts) -> Forecasts:
        return forecasts.beyond(self.value, self.sign)
