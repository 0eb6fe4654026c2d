"""The account of a join: which rows of either side found a partner, and which nearly did."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from brierly.cells.text import Mask
from brierly.errors import quoted
from brierly.frozen import frozen

# Enough unmatched keys to find a near miss among, and few enough to compare at once.
MOST_EXAMPLES = 200
_MOST_CANDIDATES = 50_000


@frozen
class Matches:
    """Those of two batches add up to that of both.

    `used` marks the rows of the outcomes, called `truth`, that need no word, and `keys` holds their
    keys as written. `examples` are the keys of the first forecasts that found no outcome. An
    archive is expected to hold outcomes that nobody forecast.
    """

    truth: str
    keys: pl.DataFrame
    used: Mask
    rows: int
    matched: int
    examples: tuple[str, ...]
    is_archive: bool

    def __add__(self, other: "Matches") -> "Matches":
        return replace(
            self,
            used=self.used | other.used,
            rows=self.rows + other.rows,
            matched=self.matched + other.matched,
            examples=(self.examples + other.examples)[:MOST_EXAMPLES],
        )

    @property
    def unused(self) -> int:
        return int(np.count_nonzero(~self.used))

    def doubt(self) -> str | None:
        """Words on keys that seem meant to match and do not.

        Forecasts that only wait for their outcomes are no cause: they leave no outcome unused.
        A near miss may be of a key in use, where only one forecaster wrote it otherwise.
        """
        if self.matched == self.rows:
            return None
        theirs = shown(self.keys[np.argsort(self.used, kind="stable")[:_MOST_CANDIDATES]])
        ours = pl.Series(self.examples, dtype=pl.String)
        alike = dict(zip(_loosely(theirs), theirs, strict=True))
        pairs = zip(ours, map(alike.get, _loosely(ours)), strict=True)
        pair = next((pair for pair in pairs if pair[1]), None)
        are_enough = 2 * self.matched >= self.rows or (self.is_archive and self.matched)
        if pair is None and (are_enough or not self.unused):
            return None
        words = f"The keys of {self.matched:,} of {self.rows:,} rows are in {self.truth}."
        if pair is None and self.examples:
            unused = theirs.head(min(self.unused, 2000)).str.head(100).to_list()
            close = get_close_matches(ours[0][:100], unused, 1)
            pair = ours[0], (close or theirs)[0]
        if pair is None:
            return f"{words} The others have no key."
        end = "." if self.is_archive else ", or check --on."
        return (
            f"{words} The forecasts have {quoted(pair[0])}, for one, and the nearest there is "
            f"{quoted(pair[1])}. Write the keys alike{end}"
        )


def shown(keys: pl.DataFrame) -> pl.Series:
    """Each row's key as one text."""
    parts = pl.all().cast(pl.String).fill_null("")
    return keys.select(pl.concat_str(parts, separator=" / ")).to_series()


def _loosely(keys: pl.Series) -> pl.Series:
    """Without case, punctuation and leading zeros."""
    words = keys.str.to_lowercase().str.extract_all(r"\p{L}+|[1-9]\d*|0\b")
    return words.list.join(" ")
