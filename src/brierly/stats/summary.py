"""A sample reduced to sums. Summaries of two parts add up to the summary of the whole."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_blocks, side_by_side
from brierly.stats.calibration.bins import BinSums
from brierly.stats.inference.moments import Moments, weighings
from brierly.stats.sample import Sample, Scoring
from brierly.stats.tallies import grid
from brierly.stats.tallies.tally import Tally


@dataclass(frozen=True, slots=True)
class Summary:
    """`moments` has one entry per rule; `tallies` and `bins` one per category, or one in all.

    `bins` is None where each distinct probability is its own bin.
    """

    scoring: Scoring
    cases: float
    moments: dict[str, Moments]
    tallies: list[Tally]
    bins: list[BinSums] | None

    @classmethod
    def of(cls, sample: Sample, edges: Floats | None) -> "Summary":

        def tallied() -> tuple[list[Tally], list[BinSums] | None]:
            tallies = Tally.of_each(sample)
            return tallies, None if edges is None else [BinSums.of(one, edges) for one in tallies]

        moments, (tallies, bins) = side_by_side([partial(moments_of, sample), tallied], len(sample))
        return cls(sample.scoring, sample.cases, moments, tallies, bins)

    def __add__(self, other: "Summary") -> "Summary":
        moments = {rule: mine + other.moments[rule] for rule, mine in self.moments.items()}
        tallies = [grid.merged(pair) for pair in zip(self.tallies, other.tallies, strict=True)]
        bins = list(map(add, self.bins, other.bins)) if self.bins and other.bins else None
        return Summary(self.scoring, self.cases + other.cases, moments, tallies, bins)

    def within(self, cells: int) -> "Summary":
        """Each tally with more probabilities than this goes on a grid. The rest stays exact."""
        return replace(self, tallies=[grid.within(tally, cells) for tally in self.tallies])


def moments_of(sample: Sample, only: str | None = None) -> dict[str, Moments]:
    """Per rule. The Brier score's moments include the baseline's, where the sample has one."""
    outcomes = sample.scoring.outcomes
    rules = {name: rule for name, rule in sample.scoring.rules.items() if only in (None, name)}

    def of_block(rows: slice) -> list[Moments]:
        count, weight, baseline = (
            None if values is None else values[rows]
            for values in (sample.count, sample.weight, sample.baseline)
        )
        weighed = weighings(sample.outcome[rows], outcomes, count, weight)
        return [
            Moments.of(
                rule(sample.prob[rows]),
                weighed,
                rule(baseline) if name == "brier" and baseline is not None else None,
            )
            for name, rule in rules.items()
        ]

    blocks = map_blocks(of_block, len(sample), width=outcomes // 2)
    return {name: reduce(add, parts) for name, *parts in zip(rules, *blocks, strict=True)}
