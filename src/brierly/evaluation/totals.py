"""Totals among count rows, which no single batch can tell from data."""

import numpy as np

from brierly.evaluation.load import check, load
from brierly.evaluation.runner import Batches
from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.validate.forecasts import Forecasts
from brierly.validate.totals import refuse_totals

_HEAD_ROWS = 100_000


@frozen(slots=True)
class Ends:
    """The events and cases of the first row, of the last, and of all."""

    first: Floats
    last: Floats
    whole: Floats

    @classmethod
    def of(cls, rows: Forecasts) -> "Ends | None":
        if rows.events is None or rows.total is None or not len(rows):
            return None
        counts = np.nan_to_num(np.column_stack([rows.events, rows.total]))
        return cls(counts[0].copy(), counts[-1].copy(), counts.sum(axis=0))

    def __add__(self, other: "Ends") -> "Ends":
        return Ends(self.first, other.last, self.whole + other.whole)

    @property
    def hold_half(self) -> bool:
        """Whether one end has the counts of all other rows together."""
        return bool(self.whole.any()) and any(
            np.array_equal(2 * end, self.whole) for end in (self.first, self.last)
        )


def refuse_totals_in(parts: Batches, ends: Ends) -> None:
    """Subtotals show in the first rows, and a total of all rows at one of the `ends`."""
    roles = parts.job.roles
    head = next(parts.source.parts(_HEAD_ROWS)).read(roles.columns, roles.numeric)
    refuse_totals(check(head, roles, parts.options).everything)
    # Only a totals row or a tiny table comes this far, so reading it whole costs no good run.
    if ends.hold_half:
        load(parts.job, lenient=True)
