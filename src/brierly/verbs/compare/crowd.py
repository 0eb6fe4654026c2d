"""Each forecaster against the crowd of the others, in place of a crowd that holds their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from brierly.evaluation.entries import Compared
from brierly.evaluation.load import Loaded
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.run import Evaluated, evaluate
from brierly.results.base import Finding
from brierly.validate.crowd import NAME

NOTE = Finding(
    "crowd_of_others",
    "note",
    "In each pair, the crowd is that of the other forecasters, so its score differs between pairs.",
)


def against_others(
    loaded: Loaded[Any], recipe: Recipe
) -> Iterator[tuple[tuple[str, str], Evaluated]]:
    """For each forecaster, the two names in the order of the rows, and their comparison."""
    used, selection = loaded.used, loaded.checked.selection
    each = dict(used.by_forecaster())
    if NAME not in each:
        return
    job = replace(loaded.job, options=replace(loaded.options, simulations=0))
    for name, rows in each.items():
        if name == NAME:
            continue
        column, (a, b) = next(iter(rows.prob)), sorted((name, NAME), key=list(each).index)
        prob = {name: rows.prob[column], NAME: rows.others[column]}
        both = replace(
            rows,
            prob={a: prob[a], b: prob[b]},
            kinds=dict.fromkeys(prob, rows.kind),
            forecaster=None,
            others={},
            against_others=False,
        )
        panels = tuple(
            tuple(replace(panel[0], column=side, name=side) for side in (a, b))
            for panel in recipe.panels
        )
        lines = tuple((track,) for panel in panels for track in panel)
        alone = replace(selection, used=both, pending=both.take(both.outcome[:0]))
        yield (
            (a, b),
            evaluate(
                replace(loaded, job=job).choosing(alone),
                replace(recipe, lines=lines, panels=panels),
            ),
        )


def in_place(
    parts: Sequence[Compared], names: Sequence[str], apart: Mapping[tuple[str, str], Evaluated]
) -> Iterator[Compared]:
    """Each pair of each part on its own, from the evaluation `apart` where it has one."""
    for at, part in enumerate(parts):
        for pair in part.comparison.pairs:
            scores, own = list(part.comparison.scores), pair
            if found := apart.get((names[pair.a], names[pair.b])):
                comparison = found.comparisons[at].comparison
                scores[pair.a], scores[pair.b] = comparison.scores
                own = replace(comparison.pairs[0], a=pair.a, b=pair.b)
            yield replace(part, comparison=replace(part.comparison, scores=scores, pairs=[own]))
