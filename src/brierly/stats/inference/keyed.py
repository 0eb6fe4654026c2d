"""Values by whole-number key, which merge in time and memory that grow only with the keys."""

import numpy as np

from brierly.frozen import frozen
from brierly.stats.arrays import Floats, Ints
from brierly.stats.blocks import BLOCK
from brierly.stats.segments import order_of


@frozen(slots=True)
class Keyed:
    """Pieces of distinct, rising keys and their values. Keys of None are 0, 1, 2 and so on.

    Values with the same key are joined by `how`, whenever the pile of pieces has doubled.
    """

    pieces: tuple[tuple[Ints | None, Floats], ...]
    how: np.ufunc = np.add

    @classmethod
    def dense(cls, values: Floats) -> "Keyed":
        return cls(((None, values),))

    @classmethod
    def of(cls, keys: Ints, values: Floats, how: np.ufunc = np.add) -> "Keyed":
        order = np.argsort(keys, kind="stable")
        return cls._of_sorted(keys[order], values[order], how)

    @classmethod
    def summed(cls, keys: Ints, values: Floats, count: int) -> "Keyed":
        """For keys from 0 up to `count`."""
        # Beyond this, most of a dense array would be zeros.
        if count <= 4 * len(keys):
            found = cls.dense(np.bincount(keys, values, count).astype(np.float64, copy=False))
            return found if count <= max(len(keys), BLOCK) else cls((found.folded(),))
        order = order_of(keys, count)
        return cls._of_sorted(keys[order], values[order], np.add)

    @classmethod
    def joined(cls, lines: list["Keyed"], count: int) -> "Keyed":
        """One after the other, each of one piece and with keys up to `count`."""
        if len(lines) == 1:
            return lines[0]
        keys, values = zip(*(line.pieces[0] for line in lines), strict=True)
        moved = [own + at * count for at, own in enumerate(keys) if own is not None]
        return cls(((np.concatenate(moved) if moved else None, np.concatenate(values)),))

    @classmethod
    def _of_sorted(cls, keys: Ints, values: Floats, how: np.ufunc) -> "Keyed":
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        return cls(((keys[starts], how.reduceat(values, starts)),), how)

    def __add__(self, other: "Keyed") -> "Keyed":
        pieces = self.pieces + other.pieces
        if len(pieces) == 2 and pieces[0][0] is None and pieces[1][0] is None:
            return Keyed.dense(self.how(pieces[0][1], pieces[1][1]))
        both, sizes = Keyed(pieces, self.how), [len(values) for _, values in pieces]
        return both if sum(sizes) < 2 * sizes[0] else Keyed((both.folded(),), self.how)

    def folded(self) -> tuple[Ints, Floats]:
        listed = [
            _filled(values) if keys is None else (keys, values) for keys, values in self.pieces
        ]
        if len(listed) == 1:
            return listed[0]
        keys, values = map(np.concatenate, zip(*listed, strict=True))
        return Keyed.of(keys, values, self.how).folded()

    def filled(self, count: int) -> Floats:
        """The values of the keys from 0 up to `count`."""
        if len(self.pieces) == 1 and self.pieces[0][0] is None:
            return self.pieces[0][1]
        found, (keys, values) = np.zeros(count), self.folded()
        found[keys] = values
        return found


def _filled(values: Floats) -> tuple[Ints, Floats]:
    keys = (values != 0).nonzero()[0]
    return keys, values.take(keys)
