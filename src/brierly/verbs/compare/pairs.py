"""From comparisons to the records of a result, with verdicts that allow for their number."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from brierly.evaluation.entries import Compared, Finisher
from brierly.results.compare import Candidate, Pair, Thresholds, Verdict
from brierly.stats.comparison import paired
from brierly.stats.comparison.confidence_set import holm
from brierly.stats.comparison.paired import Contrast


def pairs_of(family: Sequence[Compared], names: Sequence[str], level: float) -> Iterator[Pair]:
    """The pairs of a family of tests, whose p-values are adjusted together."""
    found = [(part, pair) for part in family for pair in part.comparison.pairs]
    adjusted = holm([pair.main.p_value for _, pair in found])
    for (part, pair), p_value in zip(found, adjusted, strict=True):
        main, cases, scores = pair.main, part.comparison.cases, part.comparison.scores
        verdict = _verdict(main, p_value, level)
        more = paired.more_cases(main.difference, cases, level, len(found))
        yield Pair(
            a=names[pair.a],
            b=names[pair.b],
            group=part.group,
            horizon=part.horizon,
            n=cases,
            score_a=scores[pair.a],
            score_b=scores[pair.b],
            difference=main.difference,
            p_value=main.p_value,
            adjusted_p_value=p_value,
            verdict=verdict,
            more_events=more if verdict == "unclear" else None,
            log_loss=pair.losses.get("log_loss"),
            rps=pair.losses.get("rps"),
            auc=pair.auc,
            split=pair.split,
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
            zip(part.comparison.scores, names, part.comparison.set_p_values, strict=False),
            key=itemgetter(0),
        )
    )


def thresholds_of(finisher: Finisher) -> Iterator[Thresholds]:
    """Of all rows, for each horizon and category."""
    recipe, views = finisher.recipe, finisher.fitted.views
    view, fit = next(one for one in views.items() if one[1].comparers and not one[0].grouped)
    tests = sum(len(comparer.contests) for comparer in fit.comparers)
    for at, ((track, *_), comparer) in enumerate(zip(recipe.panels, fit.comparers, strict=True)):
        sums = finisher.unit_sums(view, at)
        for category, one in zip(track.kind.categories or [None], comparer.contests, strict=False):
            curves = one.curves(sums, recipe.options.level, tests)
            yield Thresholds(category, recipe.horizon(track), curves)
