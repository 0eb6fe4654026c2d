"""Evidence that skill has fallen below its earlier level, and the episodes in it.

There are two signs: the gain over the baseline, and the spread of the forecasts. A model that
falls back to the base rate stays calibrated, but its spread shows it at once.
"""

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.drift.cusum import Crossing, Episode, first_crossing, recovery
from brierly.stats.drift.dispersion import SMALL_SAMPLE, Discount
from brierly.stats.drift.records import Direction
from brierly.stats.drift.steps import Steps, dot, latest_max, running
from brierly.stats.segments import starts_run

# A bold bet wins fastest when a sign is stuck at zero, and a timid one when it is noisy.
BETS = (0.9, 0.25)
# A sign's columns: the evidence of each bet, and then these. EXCESS and SQUARES are of the sign
# about its earlier level. As PART and WHOLE, the gain sums the loss and the baseline's loss; the
# spread sums squared distances and counts rows.
RECOVERED, BAR, EXCESS, SQUARES, PART, WHOLE = range(len(BETS), len(BETS) + 6)
GAIN, SPREAD = 0, 1

# Seasons differ, so only a fall below this share of the earlier level counts.
GAIN_KEPT, SPREAD_KEPT = 2 / 3, 0.4
WARM_UP, WARM_STEPS = 50, 3  # Rows and steps that must come before there is an earlier level.
# A failure drags the level down, so a bar stands for this many steps, which outlast the early ones.
HELD = 16
LEAST_EVENTS = 30  # With rare events, this many must come before a gain means anything.
RECENT = 25  # Rows before a step that give a recent mean.
FEWEST_STUCK = 5  # Fewer rows of a step may have one forecast by chance.
FORGET = 1000.0  # More than any threshold: taking it away wipes out the evidence so far.
LEAST_SPREAD = 1e-3  # As a share of the outcome's variance: less is no skill to lose.


def gain_evidence(
    steps: Steps, loss: Floats, baseline_loss: Floats, cases: Floats, *, has_units: bool
) -> list[Floats]:
    """By column, the sums for each step."""
    gain = baseline_loss - loss
    if has_units:  # A dry season shrinks every loss and every gain, but not the skill.
        gain *= steps.repeat(_inverse(steps.recent_mean(baseline_loss, RECENT)))
    scale = 2 * np.sqrt(steps.earlier_mean(gain * gain))
    # The effective number of rows behind the baseline's loss is about the number of rare events.
    mean, mean_square = steps.earlier_mean(baseline_loss), steps.earlier_mean(baseline_loss**2)
    ready = steps.first * mean**2 >= LEAST_EVENTS * mean_square
    sums = steps.sum(loss * cases), steps.sum(baseline_loss * cases)
    return [*_bets(steps, gain, scale, np.where(ready, GAIN_KEPT, 0)), *sums]


def spread_evidence(steps: Steps, prob: Floats, cases: Floats) -> list[Floats]:
    """By column, the sums for each step, which has so many `cases`."""
    copies = _copies(steps, prob, cases)
    recent = steps.recent_mean(prob, RECENT / copies)
    lean = prob - steps.repeat(recent)
    spread = dot(lean, lean) / 2  # For two categories, the square of the distance in one.
    scale = np.maximum(steps.earlier_mean(spread), LEAST_SPREAD * (1 - dot(recent, recent)) / 2)
    sums = steps.sum(spread), steps.rows.astype(np.float64)
    columns = _bets(steps, spread, scale, SPREAD_KEPT)
    return [*(copies * bet for bet in columns[:RECOVERED]), *columns[RECOVERED:], *sums]


def _copies(steps: Steps, prob: Floats, cases: Floats) -> float | Floats:
    """How many rows a count row is worth. One, since its cases share one forecast; but all of
    them once forecasts that had always differed within a step are all the same."""
    if not (cases > steps.rows).any():
        return 1.0
    differ = steps.sum(np.abs(prob - steps.repeat(prob[:, steps.first])).sum(axis=0)) > 0
    run = np.cumsum(starts_run(differ))
    is_stuck = ~differ & (run == 2) & (steps.rows >= FEWEST_STUCK)
    is_stuck &= steps.rows[run == 1].sum() >= WARM_UP
    return np.where(is_stuck, np.maximum(cases / steps.rows, 1), 1)


def _bets(steps: Steps, sign: Floats, scale: Floats, kept: float | Floats) -> list[Floats]:
    """Bet that each row's sign, in units of `scale` and cut to [-1, 1], is under the bar."""
    value = np.clip(sign * steps.repeat(_inverse(scale) * (steps.first > 0)), -1, 1)
    total, squares = steps.sum(value), steps.sum(value * value)
    level, error = _earlier_level(steps, total, squares)
    is_ready = (steps.first >= WARM_UP) & (np.arange(len(total)) >= WARM_STEPS)
    bar = latest_max(kept * np.maximum(level - 2 * error, 0) * is_ready, HELD)
    short = steps.repeat(bar) - value
    columns = [steps.sum(np.log(1 + bet * short)) * (bar > 0) for bet in BETS]
    surplus = value - steps.repeat(np.maximum(kept * level, bar))
    excess = (total - steps.rows * level) * (bar > 0)
    about_level = np.maximum(squares - level * (total + excess), 0) * (bar > 0)
    recovered = steps.sum(np.log(1 + BETS[-1] * surplus))
    return [*columns, recovered, bar * steps.rows, excess, about_level]


def _earlier_level(steps: Steps, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The mean of the earlier rows, and its standard error: that of independent rows or, if
    larger, that of whole steps."""
    # The first step has no scale, and so no values.
    rows = np.where(steps.first > 0, steps.rows, 0.0)
    count = np.maximum(running(rows)[:-1], 1)

    def mean(by_step: Floats) -> Floats:
        return np.asarray(running(by_step)[:-1] / count)

    level = mean(total)
    variance = mean(squares) - level**2
    if (is_shared := rows > 1).any():
        of_steps = mean(total**2) - level * (2 * mean(total * rows) - level * mean(rows**2))
        few = 1 + SMALL_SAMPLE / np.maximum(np.arange(len(rows)) - 2, 1)
        variance = np.maximum(
            variance, few * of_steps * (np.arange(len(rows)) > is_shared.argmax())
        )
    return level, np.sqrt(np.maximum(variance, 0) / count)


def allow_for_dependence(table: Floats, rows: Floats) -> tuple[Floats, Discount]:
    """The table's evidence with each step at its worth."""
    discount = Discount.of(rows, table[:, EXCESS], table[:, SQUARES])
    evidence = table[:, :BAR].copy()
    discount.apply(evidence)
    return evidence, discount


def _inverse(scale: Floats) -> Floats:
    inverse: Floats = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 1e-100)
    return inverse


def episodes(table: Floats, threshold: Floats, drifts: list[Episode]) -> list[Episode]:
    """Drops in skill, from a table of shape (signs, columns, steps).

    A lower gain during one of the `drifts` of calibration belongs to that episode.
    """
    gains = table[:, : len(BETS)].copy()
    for drift in drifts:
        during = gains[GAIN, :, drift.crossing.step : drift.end]
        during[:] = 0
        during[:, 0] = -FORGET
    totals = running(gains).reshape(-1, len(threshold) + 1)
    found: list[Episode] = []
    crossing = first_crossing(totals, threshold, 0)
    recovered = running(table[:, RECOVERED])
    while crossing is not None:
        end = recovery(recovered[crossing.line // len(BETS)], crossing.step)
        found.append(Episode(crossing, end))
        crossing = None if end is None else first_crossing(totals, threshold, end + 1)
    return found


def ratios(sign: Floats, crossing: Crossing) -> list[float | None]:
    """A sign's part over its whole, before the crossing's start and since."""
    spans = slice(crossing.start), slice(crossing.start, crossing.step + 1)
    sums = [sign[PART:, span].sum(axis=1).tolist() for span in spans]
    return [part / whole if whole > 0 else None for part, whole in sums]


def skills(table: Floats, crossing: Crossing) -> list[float | None]:
    """Skill before the crossing's start and since."""
    return [None if ratio is None else 1 - ratio for ratio in ratios(table[GAIN], crossing)]


def describe(
    table: Floats, crossing: Crossing
) -> tuple[Direction, None, float | None, float | None]:
    """The direction, no category, and the level before and since."""
    if crossing.line // len(BETS) == GAIN:
        before, since = skills(table, crossing)
        return "worse", None, before, since
    before, since = (ratio and ratio**0.5 for ratio in ratios(table[SPREAD], crossing))
    return "flat", None, before, since


def growth(table: Floats, rows: Floats) -> float:
    """Evidence per row if the forecasts became the baseline's from now on."""
    return float(np.log1p(BETS[0] * table[GAIN, BAR, -1] / rows[-1]))
