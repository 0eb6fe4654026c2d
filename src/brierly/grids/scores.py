"""Mean scores per grid point, or over any other dimensions, without intervals.

The outcome comes first, as in the plain functions. Name the dimensions to `keep`, or those to
`reduce`; with neither, all are reduced. `weight` is a DataArray, or "area" for bands of latitude.
Missing cells are refused unless `missing="skip"`; the coordinate `n` counts the cases used.
"""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.grids.cells import Cells, Dims, Tile
from brierly.sources.labelled import is_xarray
from brierly.stats.arrays import Array, Floats
from brierly.stats.scores import rules
from brierly.stats.scores.numeric import ensemble_crps
from brierly.validate.arrays import ROUNDING, within_unit

if TYPE_CHECKING:
    from xarray import DataArray


class Reduction(TypedDict, total=False):
    keep: Dims
    reduce: Dims
    weight: "DataArray | Literal['area'] | None"
    missing: Literal["refuse", "skip"]


def brier(
    outcome: "DataArray",
    prob: "DataArray",
    *,
    categories: Hashable = None,
    **how: Unpack[Reduction],
) -> "DataArray":
    """The Brier score: 0 to 1, or 0 to 2 over the dimension `categories`, whose labels are the
    outcomes."""
    return _score("brier", rules.brier, outcome, prob, categories, how)


def log_loss(
    outcome: "DataArray",
    prob: "DataArray",
    *,
    categories: Hashable = None,
    **how: Unpack[Reduction],
) -> "DataArray":
    """The log loss in natural logs, never clipped."""
    return _score("log_loss", rules.log_loss, outcome, prob, categories, how)


def rps(
    outcome: "DataArray", prob: "DataArray", *, categories: Hashable, **how: Unpack[Reduction]
) -> "DataArray":
    """The ranked probability score, in the order of the dimension `categories`."""
    return _score("rps", rules.rps, outcome, prob, categories, how)


def crps(
    observed: "DataArray",
    members: "DataArray",
    *,
    member: Hashable = "member",
    fair: bool = False,
    **how: Unpack[Reduction],
) -> "DataArray":
    """The CRPS of the ensembles along the dimension `member`. One gap makes a cell missing."""
    cells = _cells({"observed": observed, "members": members}, member, how)
    if fair and members.sizes[member] < 2:
        raise InputError("The fair CRPS needs at least two members.")

    def loss(tile: Tile) -> tuple[Floats, bool]:
        seen, said = cells.flat("observed", tile, np.float64), cells.flat("members", tile)
        with np.errstate(invalid="ignore"):
            losses = ensemble_crps(said, seen, fair)
        if has_gaps := not np.isfinite(losses.sum()):
            cells.refuse(np.isinf(seen), "observed", tile, "not finite.", seen)
            cells.refuse(np.isinf(said), "members", tile, "not finite.", said)
        return losses, has_gaps

    found = cells.mean(loss, "crps", how.get("missing", "refuse"))
    return found.assign_attrs(form="fair" if fair else "plain")


def _cells(given: dict[str, Any], inner: Hashable, how: Reduction) -> Cells:
    for unknown in how.keys() - Reduction.__optional_keys__:
        raise InputError(
            f"There is no option {quoted(unknown)}. Choose from keep, reduce, weight and missing."
        )
    cells = Cells.of(given, how.get("weight"), inner, how.get("keep"), how.get("reduce"))
    for name, values in cells.values.items():
        if values.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold numbers. brierly.score reads text.")
    return cells


def _score(
    name: str, rule: rules.Rule, outcome: Any, prob: Any, categories: Hashable, how: Reduction
) -> "DataArray":
    if is_xarray(outcome) and is_xarray(prob) and categories in prob.dims:
        outcome = _numbered(outcome, prob.get_index(categories))
    cells = _cells({"outcome": outcome, "prob": prob}, categories, how)
    found = cells.mean(partial(_loss, cells, rule), name, how.get("missing", "refuse"))
    return found.assign_attrs(scale="0-2" if categories else "0-1") if name == "brier" else found


def _numbered(outcome: "DataArray", labels: Any) -> "DataArray":
    """Outcomes as their places among the labels of the categories, and NaN where missing."""
    if len(labels) < 2 or not labels.is_unique:
        raise InputError("The dimension of categories needs two or more labels, each once.")
    values = outcome.to_numpy()
    places = labels.get_indexer(values.ravel()).reshape(values.shape)
    unknown = (places < 0) & outcome.notnull().to_numpy()
    if unknown.any():
        raise InputError(
            f"The outcome {quoted(values[unknown][0])} is none of the categories "
            f"{listed(map(quoted, labels))}. Correct it, or mask it with .where."
        )
    return outcome.copy(deep=False, data=np.where(places < 0, np.float32("nan"), places))


def _loss(cells: Cells, rule: rules.Rule, tile: Tile) -> tuple[Floats, bool]:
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
    cells: Cells, rule: rules.Rule, tile: Tile, prob: Floats, outcome: Array
) -> Floats:
    sums = np.einsum("nk->n", prob)
    cells.refuse(np.abs(sums - 1) > ROUNDING, "The sum of prob", tile, "not 1.", sums)
    losses = rule(prob, np.nan_to_num(outcome).astype(np.intp))
    return np.where(np.isnan(sums + outcome), np.nan, losses)
