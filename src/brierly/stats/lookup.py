"""Where each of many probabilities lies among some edges, several times faster than a search."""

import numpy as np

from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import BLOCK, map_blocks
from brierly.stats.segments import Segments

# With fewer probabilities, making the table takes longer than searching.
_FEW = 4096
# With this many buckets to an edge, few hold more than one, and hardly any more than `_STEPS`.
_BUCKETS_AN_EDGE, _STEPS = 4, 4


def place_among(
    low: Floats, prob: Floats, segments: Segments | None = None, groups: Segments | None = None
) -> Ints:
    """For each probability, the last of the rising edges `low` that is not above it, or else the
    first. With `segments` of the edges, each of the probabilities' `groups` has its own."""
    if segments is None or groups is None:
        segments, groups = Segments.whole(len(low)), Segments.whole(len(prob))

    def search(values: Floats, parts: Segments) -> Ints:
        after = segments.search(low, values, parts, "right")
        return np.maximum(after - 1, parts.spread(segments.starts))

    if len(prob) < max(_FEW, len(low) // 4):
        return search(prob, groups)
    # Buckets of equal width in log-odds, from nearly the lowest edge to nearly the highest.
    count = max(_BUCKETS_AN_EDGE * len(low), min(len(prob), BLOCK)) // len(groups) + 2
    some = np.sort(_odds_bits(low[:: len(low) // 1000 + 1].clip(1e-300, 1 - 1e-16)))
    least, most = some[min(1, len(some) - 1)], some[max(len(some) - 2, 0)]
    shift = int(max(most - least, 0) // count).bit_length()

    def bucket_of(values: Floats, which: slice, parts: Segments) -> Ints:
        bucket = _odds_bits(values) >> shift
        np.clip(bucket, least >> shift, (least >> shift) + count - 1, out=bucket)
        bucket += parts.spread(np.arange(which.start, which.stop) * count - (least >> shift))
        return bucket

    # Each bucket starts at the last edge that lies in an earlier one.
    after = bucket_of(low, slice(0, len(groups)), segments) + 1
    is_filled, following = segments.sizes > 0, np.append(low[1:], np.inf)
    after[segments.starts[is_filled]] = is_filled.nonzero()[0] * count
    following[segments.lasts[is_filled]], after[0] = np.inf, 0
    table = np.arange(len(low), dtype=np.int32).repeat(np.diff(after, append=count * len(groups)))
    found = np.empty(len(prob), np.intp)

    def of_block(rows: slice) -> Ints:
        own, place = prob[rows], found[rows]
        place[:] = table.take(bucket_of(own, *groups.within(rows)))
        place += own >= following.take(place)
        rest = (own >= following.take(place)).nonzero()[0]
        for _ in range(_STEPS - 1):
            place[rest] += 1
            rest = rest[own[rest] >= following[place[rest]]]
        return np.asarray(rest + rows.start)

    if len(crowded := np.concatenate(map_blocks(of_block, len(prob)))):
        found[crowded] = search(prob[crowded], groups.keeping(crowded))
    return found


def _odds_bits(prob: Floats) -> Ints:
    """Integers that rise with the probability, about as its log-odds do."""
    odds = 1 - prob
    with np.errstate(divide="ignore"):
        return np.divide(prob, odds, out=odds).view(np.int64)
