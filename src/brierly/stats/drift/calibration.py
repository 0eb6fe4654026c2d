"""Evidence that outcomes do not follow the forecasts, and the episodes in it.

Each alternative tilts a forecast along one axis: a category's log-odds, or (the last axis) the
distance from the mean forecast. Forecasts and outcomes have shape (categories, rows).
"""

from dataclasses import replace

import numpy as np

from brierly.stats.arrays import Floats
from brierly.stats.drift.cusum import Crossing, Episode, first_crossing, recovery
from brierly.stats.drift.dispersion import Discount
from brierly.stats.drift.records import Direction
from brierly.stats.drift.steps import Steps, dot

# Large up, small up, large down, small down.
SHIFTS = (0.8, 0.35, -0.8, -0.35)
STRETCHES = (1.0, 0.4, -1.0, -0.4)
TILTS = len(SHIFTS)
# An axis's columns: the log likelihood ratio of each tilt, and then these.
SAID, HAPPENED, VARIANCE, SQUARES = range(TILTS, TILTS + 4)

LARGEST_RATIO = 20.0  # Bounds what one certain, wrong forecast can weigh.
DRIFT_ODDS = 4.0  # Log odds by which "calibrated until then" must beat "always so".
CHANGE = 10.0  # Log likelihood ratio that tells two sizes of fault apart.
SOUND = 6.0  # Log likelihood ratio by which earlier rows rule out even the small tilt.
# Then these log odds will do. Some are needed, since a slight, lasting fault rules it out too.
SOUND_ODDS = 1.0
# A start is dated by faults that move a typical forecast's log-odds by at most this. Else a few
# sure misses would pass for a vast, sudden fault, though a lasting one has such days too.
LARGEST_SHIFT = 1.5


def evidence(steps: Steps, prob: Floats, outcome: Floats, cases: Floats, centre: Floats) -> Floats:
    """Sums for each step, with shape (axes, columns, steps). `centre` is the mean forecast."""
    shifted = range(1, 2) if len(prob) == 2 else range(len(prob))
    table = np.empty((len(shifted) + 1, SQUARES + 1, len(steps.time)))

    def total(by_row: Floats) -> Floats:
        return steps.sum(by_row * cases)

    for axis, category in zip(table, shifted, strict=False):
        p, y = prob[category], outcome[category]
        axis[SAID], axis[HAPPENED] = total(p), total(y)
        axis[VARIANCE] = axis[SAID] - total(p * p)
        axis[SQUARES] = axis[HAPPENED] + total(p * (p - 2 * y))
        for tilt, shift in enumerate(SHIFTS):
            axis[tilt] = shift * axis[HAPPENED] - total(np.log(1 + np.expm1(shift) * p))

    axis = table[-1]
    boldness = _boldness(prob, centre)
    earned = total(dot(outcome, boldness))
    for tilt in range(TILTS // 2):
        stretch = STRETCHES[tilt]
        factor = np.exp(stretch * boldness)
        axis[tilt] = stretch * earned - total(np.log(dot(prob, factor)))
        axis[tilt + TILTS // 2] = -stretch * earned - total(np.log(dot(prob, 1 / factor)))
    lean = prob - centre
    level = dot(lean, centre)
    axis[SAID], axis[HAPPENED] = total(dot(lean, lean)), total(dot(lean, outcome) - level)
    square = (lean - dot(lean, prob)) ** 2
    axis[VARIANCE], axis[SQUARES] = total(dot(square, prob)), total(dot(square, outcome))
    return table


def allow_for_dependence(table: Floats, cases: Floats) -> tuple[Floats, Discount]:
    """The table's running totals with each step at its worth."""
    discount = Discount.of(cases, table[:, HAPPENED] - table[:, SAID], table[:, SQUARES])
    for effect in discount.feared, discount.evident:
        # Shared luck in the level bends the slope too, in rare events most of all.
        effect[-1] = np.maximum(effect[-1], effect[:-1].mean(axis=0))
    totals = np.zeros((*table.shape[:-1], len(cases) + 1))
    worth = totals[..., 1:]
    worth[:] = table
    discount.apply(worth[:, :TILTS])
    # These only date a fault, and caution about the first steps would make it seem to have stood.
    worth[:, SAID:, discount.steps] /= discount.evident[:, None]
    return np.cumsum(totals, axis=-1, out=totals), discount


def _boldness(prob: Floats, centre: Floats) -> Floats:
    ratio = (prob + 1e-9) / (centre + 1e-9)
    return np.log(np.clip(ratio, 1 / LARGEST_RATIO, LARGEST_RATIO, out=ratio), out=ratio)


def episodes(sums: Floats, cases: Floats, threshold: Floats) -> list[Episode]:
    """Standing faults and drifts, from a table's running totals. During one, only a change in the
    fault is a new episode."""
    totals = sums[:, :TILTS]
    crossing = first_crossing(totals, threshold, 0)
    if crossing is None:
        return []
    # The small tilt judges recovery: a fault of half the large one would come and go.
    against = -totals[:, 1::2].reshape(-1, len(threshold) + 1)
    found: list[Episode] = []
    while crossing is not None:
        axis, begin = sums[crossing.line // TILTS], crossing.step + 1
        if not found or not found[-1].open_at(crossing.step):
            largest = LARGEST_SHIFT
            if crossing.line // TILTS == len(sums) - 1:
                # A stretch moves each forecast in proportion to its distance from the mean.
                largest /= np.sqrt(2 * max(axis[SAID, begin], 1e-9) / cases[:begin].sum())
            standing = not found and _from_the_start(axis, crossing, largest)
            if standing:
                crossing = replace(crossing, start=_hidden_start(axis, crossing, largest))
                standing = not crossing.start
            end = recovery(against[crossing.line // 2], crossing.step)
            found.append(Episode(crossing, end, standing))
        elif _gains(axis, found[-1].crossing.start, crossing, np.inf)[0] > CHANGE:
            found[-1] = replace(found[-1], end=crossing.step)
            found.append(Episode(crossing, recovery(against[crossing.line // 2], crossing.step)))
        crossing = first_crossing(totals, threshold, begin)
    return found


def _from_the_start(axis: Floats, crossing: Crossing, largest: float) -> bool:
    changed, calibrated_before = _gains(axis, 0, crossing, largest)
    was_sound = axis[crossing.line % TILTS | 1, crossing.start] < -SOUND
    return changed <= CHANGE and calibrated_before <= (SOUND_ODDS if was_sound else DRIFT_ODDS)


def _hidden_start(axis: Floats, crossing: Crossing, largest: float) -> int:
    """The step at which a fault began after all, or 0.

    Luck or a slight lean can keep a line rising from the first row, long before a real change.
    """
    both = axis[:, crossing.step + 1]
    after = both[:, None] - axis[:, : crossing.step + 1]
    fits = _fit(after, both, largest)
    start = int(fits.argmax())
    return start if fits[start] - fits[0] > DRIFT_ODDS else 0


def _fit(part: Floats, whole: Floats, largest: float) -> Floats:
    """Log likelihood gained by one constant tilt, up to `largest`, in a part of some rows."""
    # Under a fault, outcomes can vary more than the forecasts imply.
    dispersion = max(1.0, whole[SQUARES] / max(whole[VARIANCE], 1e-9))
    variance = np.maximum(part[VARIANCE], 1e-9) * dispersion
    tilt = np.minimum(np.abs(part[HAPPENED] - part[SAID]) / variance, largest)
    fit: Floats = tilt * (np.abs(part[HAPPENED] - part[SAID]) - tilt * variance / 2)
    return fit


def _gains(axis: Floats, since: int, crossing: Crossing, largest: float) -> tuple[float, float]:
    """Log likelihood gained over one constant fault: by two faults, and by none and then one."""
    before = axis[:, crossing.start] - axis[:, since]
    after = axis[:, crossing.step + 1] - axis[:, crossing.start]
    both = before + after
    first, second, one = (float(_fit(part, both, largest)) for part in (before, after, both))
    return first + second - one, second - one


def describe(
    table: Floats, cases: Floats, crossing: Crossing
) -> tuple[Direction, int | None, float | None, float | None]:
    """The direction, the category (None for two), and what was expected and observed."""
    axis, tilt = divmod(crossing.line, TILTS)
    span = slice(crossing.start, crossing.step + 1)
    said, happened = table[axis, SAID : HAPPENED + 1, span].sum(axis=1).tolist()
    up = SHIFTS[tilt] > 0
    if axis == len(table) - 1:
        held = happened / said if said > 0 else None
        return "underconfident" if up else "overconfident", None, 1.0, held
    count = float(cases[span].sum())
    category = axis if len(table) > 2 else None
    return "too_low" if up else "too_high", category, said / count, happened / count


def growth(prob: Floats, cases: Floats, centre: Floats) -> tuple[float, float]:
    """Evidence per row if outcomes ignored the forecasts, and under the plainest large shift."""
    boldness = _boldness(prob, centre)
    ignored = -dot(centre, boldness) - np.log(dot(prob, np.exp(-boldness)))
    scale = 1 + np.expm1(SHIFTS[0]) * prob
    shifted = SHIFTS[0] * np.exp(SHIFTS[0]) * prob / scale - np.log(scale)
    return float(np.mean(ignored * cases)), float(np.mean(shifted * cases, axis=1).max())
