"""Mean scores per grid point, or over any other dimensions, without intervals.

The outcome comes first, as in the plain functions.
"""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from brierly.columns.limits import ROUNDING, within_unit
from brierly.errors import InputError, listed, quoted
from brierly.grids.cells import Dims, GridCells, Tile
from brierly.options.keywords import refusing_unknown
from brierly.sources.labelled import is_xarray
from brierly.stats.arrays import Array, Floats
from brierly.stats.scores import rules
from brierly.stats.scores.numeric import ensemble_crps

if TYPE_CHECKING:
    from xarray import DataArray


Weight: TypeAlias = "DataArray | Literal['area'] | None"
Missing = Literal["refuse", "skip"]


@refusing_unknown
def brier(
    outcome: "DataArray",
    prob: "DataArray",
    *,
    categories: Hashable = None,
    keep: Dims = None,
    reduce: Dims = None,
    weight: Weight = None,
    missing: Missing = "refuse",
) -> "DataArray":
    """The Brier score: the mean of (p - y)^2, from 0 to 1, or to 2 summed over categories.

    Parameters:
        outcome: What happened in each cell: 1 or 0, or the label of a category.
        prob: The forecast probabilities.
        categories: The dimension of `prob` whose labels are the outcomes, if there are several.
        keep: The dimensions to keep.
        reduce: Or those to average over. With neither, all are reduced.
        weight: Each cell's importance, or "area" for bands of latitude.
        missing: Whether to "refuse" missing cells or to "skip" them.

    Returns:
        The means. Their coordinate `n` counts the cases used.

    References:
        docs/xarray.md and docs/methods/scoring.md

    Examples:
        >>> import xarray as xr
        >>> from brierly import grids
        >>> prob = xr.DataArray([[0.5, 1.0], [0.5, 0.5]], dims=("time", "site"))
        >>> grids.brier(xr.ones_like(prob), prob, keep="site").values.tolist()
        [0.25, 0.125]
    """
    return _score("brier", rules.brier, outcome, prob, categories, keep, reduce, weight, missing)


@refusing_unknown
def log_loss(
    outcome: "DataArray",
    prob: "DataArray",
    *,
    categories: Hashable = None,
    keep: Dims = None,
    reduce: Dims = None,
    weight: Weight = None,
    missing: Missing = "refuse",
) -> "DataArray":
    """The log loss: the mean of -ln(the probability given to what happened), never clipped.

    Parameters:
        outcome: What happened in each cell: 1 or 0, or the label of a category.
        prob: The forecast probabilities.
        categories: The dimension of `prob` whose labels are the outcomes, if there are several.
        keep: The dimensions to keep.
        reduce: Or those to average over. With neither, all are reduced.
        weight: Each cell's importance, or "area" for bands of latitude.
        missing: Whether to "refuse" missing cells or to "skip" them.

    Returns:
        The means. Their coordinate `n` counts the cases used.

    References:
        docs/xarray.md and docs/methods/scoring.md

    Examples:
        >>> import xarray as xr
        >>> from brierly import grids
        >>> prob = xr.DataArray([0.5, 0.5], dims="time")
        >>> round(grids.log_loss(xr.ones_like(prob), prob).item(), 6)  # ln 2
        0.693147
    """
    return _score(
        "log_loss", rules.log_loss, outcome, prob, categories, keep, reduce, weight, missing
    )


@refusing_unknown
def rps(
    outcome: "DataArray",
    prob: "DataArray",
    *,
    categories: Hashable,
    keep: Dims = None,
    reduce: Dims = None,
    weight: Weight = None,
    missing: Missing = "refuse",
) -> "DataArray":
    """The ranked probability score: the Brier scores of "at most category k", summed over k.

    Parameters:
        outcome: What happened in each cell: 1 or 0, or the label of a category.
        prob: The forecast probabilities.
        categories: The dimension of `prob` whose labels are the outcomes, in their order.
        keep: The dimensions to keep.
        reduce: Or those to average over. With neither, all are reduced.
        weight: Each cell's importance, or "area" for bands of latitude.
        missing: Whether to "refuse" missing cells or to "skip" them.

    Returns:
        The means. Their coordinate `n` counts the cases used.

    References:
        docs/xarray.md and docs/methods/scoring.md

    Examples:
        >>> import xarray as xr
        >>> from brierly import grids
        >>> prob = xr.DataArray([[0.2, 0.3, 0.5]], {"time": [1], "rain": ["dry", "wet", "flood"]})
        >>> outcome = xr.DataArray(["flood"], {"time": [1]})
        >>> round(grids.rps(outcome, prob, categories="rain").item(), 6)  # 0.2^2 + 0.5^2
        0.29
    """
    return _score("rps", rules.rps, outcome, prob, categories, keep, reduce, weight, missing)


@refusing_unknown
def crps(
    observed: "DataArray",
    members: "DataArray",
    *,
    member: Hashable = "member",
    fair: bool = False,
    keep: Dims = None,
    reduce: Dims = None,
    weight: Weight = None,
    missing: Missing = "refuse",
) -> "DataArray":
    """The CRPS of ensembles, as `brierly.crps` defines it. One gap makes a cell missing.

    Parameters:
        observed: The number that came about in each cell.
        members: The ensembles.
        member: The dimension along which each ensemble lies.
        fair: Estimate the score of an endless ensemble, of which the members are independent draws.
        keep: The dimensions to keep.
        reduce: Or those to average over. With neither, all are reduced.
        weight: Each cell's importance, or "area" for bands of latitude.
        missing: Whether to "refuse" missing cells or to "skip" them.

    Returns:
        The means. Their coordinate `n` counts the cases used.

    References:
        docs/xarray.md and docs/methods/numeric.md

    Examples:
        >>> import xarray as xr
        >>> from brierly import grids
        >>> members = xr.DataArray([[1.0, 3.0]], dims=("time", "member"))
        >>> grids.crps(xr.DataArray([2.0], dims="time"), members).item()
        0.5
    """
    cells = _cells({"observed": observed, "members": members}, weight, member, keep, reduce)
    if fair and members.sizes[member] < 2:
        raise InputError("The fair CRPS needs at least two members.", code="bad_value")

    def loss(tile: Tile) -> tuple[Floats, bool]:
        seen, said = cells.flat("observed", tile, np.float64), cells.flat("members", tile)
        with np.errstate(invalid="ignore"):
            losses = ensemble_crps(said, seen, fair)
        if has_gaps := not np.isfinite(losses.sum()):
            cells.refuse(np.isinf(seen), "observed", tile, "not finite.", seen)
            cells.refuse(np.isinf(said), "members", tile, "not finite.", said)
        return losses, has_gaps

    found = cells.mean(loss, "crps", missing)
    return found.assign_attrs(form="fair" if fair else "plain")


def _cells(
    given: dict[str, Any], weight: Weight, inner: Hashable, keep: Dims, reduce: Dims
) -> GridCells:
    cells = GridCells.of(given, weight, inner, keep, reduce)
    for name, values in cells.values.items():
        if values.dtype.kind not in "biuf":
            raise InputError(
                f"{name} must hold numbers. brierly.score reads text.", code="bad_value"
            )
    return cells


def _score(
    name: str,
    rule: rules.Rule,
    outcome: Any,
    prob: Any,
    categories: Hashable,
    keep: Dims,
    reduce: Dims,
    weight: Weight,
    missing: Missing,
) -> "DataArray":
    if is_xarray(outcome) and is_xarray(prob) and categories in prob.dims:
        outcome = _numbered(outcome, prob.get_index(categories))
    cells = _cells({"outcome": outcome, "prob": prob}, weight, categories, keep, reduce)
    found = cells.mean(partial(_loss, cells, rule), name, missing)
    return found.assign_attrs(scale="0-2" if categories else "0-1") if name == "brier" else found


def _numbered(outcome: "DataArray", labels: Any) -> "DataArray":
    """Outcomes as their places among the labels of the categories, and NaN where missing."""
    if len(labels) < 2 or not labels.is_unique:
        raise InputError(
            "The dimension of categories needs two or more labels, each once.", code="bad_value"
        )
    values = outcome.to_numpy()
    places = labels.get_indexer(values.ravel()).reshape(values.shape)
    unknown = (places < 0) & outcome.notnull().to_numpy()
    if unknown.any():
        raise InputError(
            f"The outcome {quoted(values[unknown][0])} is none of the categories "
            f"{listed(map(quoted, labels))}. Correct it, or mask it with .where.",
            code="other_categories",
        )
    return outcome.copy(deep=False, data=np.where(places < 0, np.float32("nan"), places))


def _loss(cells: GridCells, rule: rules.Rule, tile: Tile) -> tuple[Floats, bool]:
    prob, outcome = cells.flat("prob", tile, np.float64), cells.flat("outcome", tile)
    has_gaps = not within_unit(prob)
    if has_gaps:
        problem = "not a probability from 0 to 1."
        cells.refuse((prob < 0) | (prob > 1), "prob", tile, problem, prob)
    if prob.ndim == 2:
        return _of_categories(cells, rule, tile, prob, outcome), True
    if outcome.dtype.kind != "b" and not (known := (outcome == 0) | (outcome == 1)).all():
        has_gaps = True
        cells.refuse(~known & (outcome == outcome), "outcome", tile, "not 0 or 1.", outcome)
    return rule(prob, outcome), has_gaps


def _of_categories(
    cells: GridCells, rule: rules.Rule, tile: Tile, prob: Floats, outcome: Array
) -> Floats:
    sums = np.einsum("nk->n", prob)
    cells.refuse(np.abs(sums - 1) > ROUNDING, "The sum of prob", tile, "not 1.", sums)
    losses = rule(prob, np.nan_to_num(outcome).astype(np.intp))
    return np.where(np.isnan(sums + outcome), np.nan, losses)
