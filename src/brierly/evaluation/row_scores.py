"""The score of each row, as a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError
from brierly.stats.arrays import Floats
from brierly.validate.forecasts import Forecasts


def row_scores(used: Forecasts, bin_means: bool = False) -> pl.DataFrame:
    """One line per row and forecaster: its score, and its `contribution` to the mean."""
    if bin_means:
        raise InputError(
            "Bin means have no exact score per row. See the table of bins.", code="no_such_name"
        )
    several = len({run.name for run in used.table.origins.runs}) > 1
    return pl.concat(row_score_tables(used, several, whole=True))


def row_score_tables(
    used: Forecasts, name_files: bool, whole: bool = False
) -> Iterator[pl.DataFrame]:
    """A batch that is not the `whole` input cannot tell a row's contribution."""
    origins = used.table.origins
    for horizon, at_horizon in used.by_horizon():
        for name, rows in at_horizon.by_forecaster():
            columns: dict[str, Any] = (
                {"file": origins.names(rows.positions())} if name_files else {}
            )
            columns |= {"row": rows.row_numbers(), "forecaster": name}
            columns |= {"horizon": horizon} if horizon else {}
            scores = _scores(rows) | ({"contribution": _contributions(rows)} if whole else {})
            for key in filter(None, (rows.id, rows.group)):
                for column, cells in key.cells():
                    columns[f"{column}_" if column in columns | scores else column] = cells
            yield pl.DataFrame(columns | scores)


def _scores(rows: Forecasts) -> dict[str, Any]:
    said = rows.kind.row_columns(rows.given(), rows.happened)
    if rows.total is not None:
        said = {"prob": rows.forecast(), "events": rows.events, "total": rows.total}
    if rows.follow_up is not None:
        said["censoring_weight"] = rows.layout().weight
    return said | {rule: rows.losses(rule=rule) for rule in rows.kind.worst}


def _contributions(rows: Forecasts) -> Floats:
    """Each row's part of the mean; a late joiner's first row includes what stood in before it."""
    scored = rows.scored()
    losses = scored.weighed(scored.loss(scored.main))
    if scored.source is not None:
        losses = np.bincount(scored.source, losses).astype(float)
    return losses / float(scored.weighed(np.ones(len(scored))).sum())
