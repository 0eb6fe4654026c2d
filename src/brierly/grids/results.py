"""A verb's tables as labelled arrays."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from brierly.errors import InputError
from brierly.extras import require
from brierly.results.base import EMPTY, Result
from brierly.sources.names import find

if TYPE_CHECKING:
    from xarray import Dataset

_KEYS = ("forecaster", "a", "b", "horizon", "threshold", "category")
_LINE = "line"
MOST_CELLS = 50_000_000


def to_xarray(result: Result, table: str | None = None) -> "Dataset":
    """One of a result's tables, with a dimension for the forecaster and for each `by` column.

    With `by`, the overall lines are left out. Where lines still share their labels, as bins do, the
    dimension `line` numbers them.

    Parameters:
        result: A verb's result.
        table: The table's name. Default: the main one.

    Returns:
        A dataset with a variable for each of the table's other columns.

    References:
        docs/xarray.md

    Examples:
        >>> from brierly import grids, score
        >>> rows = {"p": [0.5, 0.5, 1.0, 0.5], "y": [1, 0, 1, 0], "site": ["a", "a", "b", "b"]}
        >>> grids.to_xarray(score(rows, by="site")).brier.sel(site="b").item()
        0.125
    """
    frame = result.table(table)
    named = result.made.options.get("by", ())
    by = [found for name in named if (found := _column(frame, name))]
    if by:
        frame = frame.filter(pl.any_horizontal(pl.col(by).is_not_null()))
        frame = frame.with_columns(_typed(frame[name]) for name in by)
    dims = [key for key in _KEYS if key in frame.columns and key not in by] + by
    if not dims or frame.select(dims).is_duplicated().any():
        line = pl.int_range(pl.len())
        frame = frame.with_columns((line.over(dims) if dims else line).alias(_LINE))
        dims.append(_LINE)
    coords, places = {}, []
    for dim in dims:
        labels = frame[dim].unique(maintain_order=True)
        labels = labels if labels.dtype == pl.String else labels.sort()
        coords[dim] = labels.to_numpy()
        places.append(frame[dim].replace_strict(labels, range(len(labels))).to_numpy())
    shape = tuple(map(len, coords.values()))
    if np.prod(shape, dtype=float) * frame.width > MOST_CELLS:
        raise InputError(
            "These groups fill too little of a grid to make one. Use result.table().",
            code="bad_value",
        )
    variables = {
        name: (dims, _filled(frame[name], shape, tuple(places)))
        for name in frame.columns
        if name not in dims
    }
    attrs = {"command": result.made.command, "data_sha256": result.made.data_sha256}
    dataset: Dataset = require("xarray", "xarray").Dataset(variables, coords, attrs)
    return dataset


def _column(frame: pl.DataFrame, name: str) -> str | None:
    return find(f"group_{name}", frame.columns) or find(name, frame.columns)


def _typed(labels: pl.Series) -> pl.Series:
    """Groups are named in text. Numbers and dates get their type back, so that `sel` finds them."""
    if labels.dtype != pl.String or labels.str.contains(r"^0\d+$").any():
        return labels
    named, labels = labels, labels.replace(EMPTY, None)
    ways = [labels.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64)]
    ways += [labels.str.to_datetime(form, strict=False) for form in ("%F", "%F %T%.f", "%FT%T%.f")]
    alike = (labels.null_count(), labels.n_unique())
    return next((one for one in ways if (one.null_count(), one.n_unique()) == alike), named)


def _filled(cells: pl.Series, shape: tuple[int, ...], places: tuple[Any, ...]) -> Any:
    is_text = cells.dtype == pl.String
    values = cells.fill_null("") if is_text else cells
    values = values if is_text or cells.dtype.is_temporal() else cells.cast(pl.Float64)
    given = values.to_numpy()
    whole = np.full(shape, "" if is_text else None, given.dtype)
    whole[places] = given
    return whole
