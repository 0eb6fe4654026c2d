"""A classifier's top label: was the likeliest category right as often as it was said to be?"""

from dataclasses import replace
from typing import Literal

import numpy as np

from brierly.frozen import frozen
from brierly.stats.blocks import map_blocks
from brierly.stats.calibration import bins, isotonic
from brierly.stats.calibration.assessment import Assessment
from brierly.stats.calibration.bins import Bin
from brierly.stats.calibration.cells import LargestGap
from brierly.stats.calibration.chance import Band
from brierly.stats.calibration.isotonic import IsotonicCurve
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.means import Shares
from brierly.stats.inference.units import Influence, Question, UnitSums
from brierly.stats.records import records
from brierly.stats.sample import Sample, Scoring
from brierly.stats.tallies import grid

Verdict = Literal["overconfident", "underconfident", "miscalibrated", "unclear"]


@frozen(slots=True)
class TopLabel:
    """`p_value`, `gap` and `band` are simulated, or `reason` says why not.

    The `verdict` is unclear unless the test rejects, and has a direction only if the interval of
    the `accuracy` also leaves out the `mean_confidence`.
    """

    accuracy: Estimate
    mean_confidence: float
    ece: float
    verdict: Verdict
    p_value: float | None
    reason: str | None
    gap: LargestGap | None
    band: Band | None
    bins: tuple[Bin, ...]
    curve: IsotonicCurve


def sample_of(rows: Sample) -> Sample:
    """The yes/no forecasts that the likeliest category happens. Of tied ones, the first counts."""
    confidence, is_right = np.empty(len(rows)), np.empty(len(rows), np.int8)

    def of_block(block: slice) -> None:
        prob = rows.prob[block]
        confidence[block] = prob.max(axis=1)
        is_right[block] = (prob == confidence[block, None]).argmax(axis=1) == rows.outcome[block]

    map_blocks(of_block, len(rows), rows.outcomes)
    return replace(rows, prob=confidence, outcome=is_right, scoring=Scoring(), baseline=None)


def questions(of: Assessment, sample: Sample) -> list[Question]:
    def of_rates() -> dict[str, Influence]:
        accuracy = _accuracy(of).influence(sample.outcome.astype(np.float64), sample)
        return {"accuracy": accuracy, "bins": of.bins.influence(sample)}

    return [of_rates, *of.chance_questions(grid.snapped(of.tally, sample))]


def of_groups(of: Assessment, sums: UnitSums) -> list[TopLabel]:
    cases, _, weight, _, said = of.bins.whole().sums[:5]
    accuracy = _accuracy(of).estimates(cases, of.level, sums, "accuracy")
    confidence, (tests, reasons) = np.minimum(said / weight, 1), of.simulated(sums)
    p_values = [test and test.p_value for test in tests]
    is_off = np.array(p_values, float) <= 1 - of.level + 1e-12
    verdicts = np.select(
        [~is_off, accuracy.high < confidence, accuracy.low > confidence],
        ["unclear", "overconfident", "underconfident"],
        "miscalibrated",
    )
    return records(
        TopLabel,
        accuracy.records(),
        confidence.tolist(),
        bins.expected_error(of.bins).tolist(),
        verdicts.tolist(),
        p_values,
        reasons,
        [test and test.gap for test in tests],
        [test and test.band for test in tests],
        bins.tables(of.bins, of.level, sums),
        isotonic.curves(of.tally, isotonic.steps(of.tally)),
    )


def _accuracy(of: Assessment) -> Shares:
    _, squares, weight, right = of.bins.whole().sums[:4]
    return Shares(np.array([[weight], [right], [right], [squares]]))
