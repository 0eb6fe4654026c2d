"""Labels such as "pending" and "void" in an outcome's expression, which are no non-events."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from brierly.cells.labels import label_key
from brierly.cells.text import OPEN_WORDS, UNSETTLED_WORDS, VOID_WORDS
from brierly.sources.expression import Expression, sql_name

if TYPE_CHECKING:
    from brierly.sources.table import Table


def settled(
    value: pl.Series, expression: Expression, table: "Table", labels: Mapping[str, pl.Series]
) -> pl.Series:
    """The value, but a void or competing label where a column has one. An open one is refused.

    `labels` has the keys of each column of text. A label that the expression names is left to it.
    """
    named = {label_key(token.value) for token in expression.tokens if token.kind == "text"}
    aside = {*VOID_WORDS, *map(label_key, table.reading.void_or_competing)} - named
    # Beside 'closed', "open" is the opposite; set against a pick, it is no result.
    is_pairwise = len(labels) > 1 and named <= UNSETTLED_WORDS
    doubtful = (UNSETTLED_WORDS if is_pairwise else OPEN_WORDS) - named - aside
    for column, keys in labels.items():
        for word in keys.filter(keys.is_in(doubtful | aside)).unique(maintain_order=True):
            if word in aside:
                value = keys.zip_with(keys.eq_missing(word), value.cast(pl.String))
            elif not (is_pairwise and _is_class(word, table, labels)):
                problem = (
                    "leaves the outcome open. Name it with --missing or --void or, to count it as "
                    f"no event, add to --outcome: and {sql_name(column)} <> '{word}'"
                )
                row = (keys == word).arg_true()[0]
                raise table.refuse(column, row, problem, "open_outcome", "missing")
    return value


def _is_class(word: str, table: "Table", labels: Mapping[str, pl.Series]) -> bool:
    """A classifier may well predict "unknown", or "running"; and a test "-" beside "+"."""
    needed = {word} if word.isalpha() else {word, "+"}
    return all(needed <= table.format(one).shown(_unsettled, everywhere=True) for one in labels)


def _unsettled(text: pl.Series) -> set[str]:
    return {*text.unique().str.to_lowercase()} & (UNSETTLED_WORDS | {"+"})
