"""Finding when running evidence first rises far enough. Totals come from `steps.running`."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats

RECOVERY = 8.0  # Evidence that closes an episode.


@frozen(slots=True)
class Crossing:
    """Which line of evidence crossed, at which step, and the step from which it rose."""

    line: int
    start: int
    step: int


def first_crossing(totals: Floats, threshold: Floats, begin: int) -> Crossing | None:
    """The first step at which a line has gained `threshold[s]` since some step s >= `begin`.

    Lines along several axes are numbered in order.
    """
    lines = totals.shape[:-1]
    bar = np.full((np.prod(lines), 1), np.inf)
    low, width = begin, 512
    # Growing blocks keep the work in step with the distance searched.
    while low < len(threshold):
        high = min(low + width, len(threshold))
        block = totals[..., low : high + 1].reshape(len(bar), -1)
        bars = block[:, :-1] + threshold[low:high]
        np.minimum(bars[:, :1], bar, out=bars[:, :1])
        np.minimum.accumulate(bars, axis=1, out=bars)
        excess = block[:, 1:] - bars
        crossed = (excess >= 0).any(axis=0)
        if crossed.any():
            at = int(crossed.argmax())
            line, step = int(excess[:, at].argmax()), low + at
            # The last of equal minima: a stretch with no evidence is not part of the rise.
            rise = totals[np.unravel_index(line, lines)][begin : step + 1]
            return Crossing(line, step - int(rise[::-1].argmin()), step)
        bar, low, width = bars[:, -1:], high, min(2 * width, 8192)
    return None


def recovery(totals: Floats, fired: int) -> int | None:
    """The step after `fired` at which one line of evidence for a recovery is enough."""
    threshold = np.broadcast_to(RECOVERY, len(totals) - 1)
    found = first_crossing(totals[None], threshold, fired + 1)
    return None if found is None else found.step


@frozen(slots=True)
class Episode:
    """A crossing that became an alert, and the step at which it was over."""

    crossing: Crossing
    end: int | None
    standing: bool = False

    def open_at(self, step: int) -> bool:
        return self.crossing.step <= step and (self.end is None or step < self.end)
