"""When a stream's outcomes up to each due time can be judged.

Events often resolve early and non-events late, so the first outcomes to arrive are a biased lot.
A due time is settled once each outcome up to it has either arrived or become late.
"""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats
from brierly.stats.drift.steps import Steps
from brierly.stats.drift.stoppage import deadlines


@frozen(slots=True)
class Settlement:
    """The distinct `due` times in order, and `when` each is settled."""

    due: Floats
    when: Floats

    @classmethod
    def of(cls, ordered_due: Floats, known: Floats, grace: float) -> "Settlement":
        """`known` is when each outcome arrived, or NaN."""
        steps = Steps.of(ordered_due)
        known = np.maximum(np.nan_to_num(known, nan=np.inf), ordered_due)
        last = np.maximum.reduceat(known, steps.first)
        waited = np.minimum(last, deadlines(ordered_due, known, steps.time, grace))
        return cls(steps.time, np.maximum.accumulate(waited))

    def at(self, due: float) -> float:
        place = int(np.searchsorted(self.due, due, side="right")) - 1
        return max(due, float(self.when[place])) if place >= 0 else due

    def frontier(self, now: float) -> float:
        """The latest due time that is settled by `now`, or `now` if all are."""
        settled = int(np.searchsorted(self.when, now, side="right"))
        if settled == len(self.due):
            return now
        return float(self.due[settled - 1]) if settled else -np.inf
