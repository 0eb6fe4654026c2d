"""From comparisons to the records of a result, with verdicts that allow for their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from brierly.results.compare import Candidate, Pair, Thresholds, Verdict
from brierly.results.score import Group
from brierly.stats.calibration.bins import tidy
from brierly.stats.comparison import paired
from brierly.stats.comparison.confidence_set import holm
from brierly.stats.comparison.paired import Comparison, Contrast, Duel
from brierly.stats.comparison.paired_summary import PairedSummary
from brierly.stats.discrimination import thresholds

_MOST_CURVES = 1000


@dataclass(frozen=True, slots=True)
class Compared:
    """What is kept of one group's comparison at one horizon."""

    group: Group
    horizon: float | None
    cases: float
    scores: list[float]
    duels: list[Duel]
    set_p_values: list[float | None]

    @classmethod
    def of(cls, group: Group, horizon: float | None, found: Comparison) -> "Compared":
        cases, scores = tidy(found.summary.cases), found.summary.scores.tolist()
        return cls(group, horizon, cases, scores, found.duels, found.set_p_values)


def pairs_of(family: Sequence[Compared], names: Sequence[str], level: float) -> Iterator[Pair]:
    """The pairs of a family of tests, whose p-values are adjusted together."""
    duels = [(part, duel) for part in family for duel in part.duels]
    mains = [next(iter(duel.losses.values())) for _, duel in duels]
    adjusted = holm([main.p_value for main in mains])
    for (part, duel), main, p_value in zip(duels, mains, adjusted, strict=True):
        verdict = _verdict(main, p_value, level)
        more = paired.more_cases(main.difference, part.cases, level, len(duels))
        yield Pair(
            a=names[duel.a],
            b=names[duel.b],
            group=part.group,
            horizon=part.horizon,
            n=part.cases,
            score_a=part.scores[duel.a],
            score_b=part.scores[duel.b],
            difference=main.difference,
            p_value=main.p_value,
            adjusted_p_value=p_value,
            verdict=verdict,
            more_events=more if verdict == "unclear" else None,
            log_loss=duel.losses.get("log_loss"),
            rps=duel.losses.get("rps"),
            auc=duel.auc,
            split=duel.split,
        )


def _verdict(main: Contrast, p_value: float | None, level: float) -> Verdict:
    if p_value is None:
        return "identical" if main.difference.reason == paired.IDENTICAL else "undefined"
    if p_value >= 1 - level or not main.difference.value:
        return "unclear"
    return "a_better" if main.difference.value < 0 else "b_better"


def candidates_of(
    parts: Sequence[Compared], names: Sequence[str], level: float
) -> tuple[Candidate, ...]:
    """Best first, within each part."""
    return tuple(
        Candidate(name, part.group, part.horizon, score, p, p is None or p >= 1 - level)
        for part in parts
        for score, name, p in sorted(
            zip(part.scores, names, part.set_p_values, strict=False), key=itemgetter(0)
        )
    )


def thresholds_of(
    summary: PairedSummary, categories: Sequence[str] | None, horizon: float | None
) -> Iterator[Thresholds]:
    if summary.tallies and len(summary.tallies) * len(categories or "1") <= _MOST_CURVES:
        for at, category in enumerate(categories or [None]):
            curves = thresholds.curves([tallies[at] for tallies in summary.tallies])
            yield Thresholds(category, horizon, curves)
