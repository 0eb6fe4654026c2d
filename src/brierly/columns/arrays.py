"""Bare arrays for the plain functions. Missing values are refused, and nothing broadcasts."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

from brierly.columns.limits import ROUNDING, within_unit
from brierly.errors import InputError, quoted
from brierly.stats.arrays import Array, Bools, Floats
from brierly.stats.blocks import map_blocks, row_sums
from brierly.stats.sample import Sample, Scoring

_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
_largest = np.maximum.reduce


class Arrays(NamedTuple):
    """Arrays of matching shapes. Their values are checked block by block, while in the cache."""

    outcome: Array
    prob: Array
    weight: Floats | None

    @classmethod
    def of(cls, outcome: Any, prob: Any, weight: Any) -> "Arrays":
        if not (type(outcome) is type(prob) is np.ndarray and weight is None):
            check_same_index(outcome=outcome, prob=prob, weight=weight)
            if isinstance(prob, Mapping) or hasattr(prob, "columns"):
                outcome, prob = _by_label(outcome, prob)
        prob = numbers(prob, "prob")
        outcome = numbers(outcome, "outcome")
        if outcome.ndim != 1 or not (prob.ndim == 1 or (prob.ndim == 2 and prob.shape[1] > 1)):
            raise InputError(
                f"outcome has the shape {outcome.shape} and prob {prob.shape}. Give one outcome a "
                "row, and one probability or one for each of two or more categories.",
                code="bad_shape",
            )
        check_lengths(outcome=outcome, prob=prob)
        return cls(outcome, prob, None if weight is None else weights(weight, outcome))

    def checked(self, rows: slice) -> tuple[Floats, Array]:
        """A block's probabilities and outcomes."""
        prob, outcome = np.ascontiguousarray(self.prob[rows], np.float64), self.outcome[rows]
        if not within_unit(prob):
            refuse_unless(
                (prob >= 0) & (prob <= 1), prob, rows, "prob", "a probability from 0 to 1"
            )
        last = 1 if prob.ndim == 1 else prob.shape[1] - 1
        if outcome.dtype.kind == "f" or _largest(outcome.view(_UNSIGNED[outcome.itemsize])) > last:
            valid = (outcome >= 0) & (outcome <= last) & (outcome == np.floor(outcome))
            what = "0 or 1" if last == 1 else f"a column's number, 0 to {last}"
            refuse_unless(valid, outcome, rows, "outcome", what)
        if prob.ndim == 1:
            return prob, outcome
        sums = row_sums(prob)
        if _largest(off := abs(sums - 1.0)) > ROUNDING:
            refuse_unless(off <= ROUNDING, sums, rows, "the sum of prob", "1")
        return prob, outcome.astype(np.intp, copy=False)

    def sample(self) -> Sample:
        categories = None if self.prob.ndim == 1 else self.prob.shape[1]
        outcome: Array = np.empty(len(self.outcome), np.int32 if categories else np.int8)

        def check(rows: slice) -> None:
            outcome[rows] = self.checked(rows)[1]

        map_blocks(check, len(outcome), categories or 1)
        prob = np.ascontiguousarray(self.prob, np.float64)
        # As counts, weights skip the sums that only intervals need.
        return Sample(prob, outcome, Scoring(categories), count=self.weight)


def by_level(quantiles: Array, levels: Any) -> tuple[Array, Floats]:
    """The columns and their levels, in rising order."""
    levels = np.atleast_1d(np.asarray(numbers(levels, "levels"), np.float64))
    if levels.shape != quantiles.shape[1:]:
        message = f"quantiles has {quantiles.shape[1]} columns but levels {levels.size} values."
        raise InputError(message, code="bad_shape", option="levels")
    refuse_unless((levels > 0) & (levels < 1), levels, slice(0, None), "levels", "between 0 and 1")
    order = np.arange(len(levels))
    if (levels[1:] <= levels[:-1]).any():
        order = np.argsort(levels)
        quantiles, levels = quantiles[:, order], levels[order]
        if len(twice := levels[1:][levels[1:] == levels[:-1]]):
            raise InputError(
                f"The level {twice[0]:g} is repeated. Give each once.",
                code="repeated",
                option="levels",
            )
    if (crossed := crossing(quantiles)) is not None:
        row, at = np.argwhere(crossed)[0]
        raise InputError(
            f"The quantiles at position {row:,} cross: column {order[at + 1]} is below column "
            f"{order[at]}, whose level is lower. Check the levels, or sort the row's values.",
            code="bad_value",
            option="quantiles",
        )
    return quantiles, levels


def crossing(quantiles: Floats) -> Bools | None:
    """Where a quantile lies above the next by more than rounding, or None if none does."""

    def falls(rows: slice) -> bool:
        block = quantiles[rows]
        if not block.flags.c_contiguous:
            return bool((block[:, 1:] < block[:, :-1]).any())
        # One long line is quicker than many short ones, apart from where they meet.
        line, width = block.ravel(), block.shape[1]
        lower = line[1:] < line[:-1]
        lower[width - 1 :: width] = False
        return bool(lower.any())

    if not any(map_blocks(falls, len(quantiles), quantiles.shape[1])):
        return None
    crossed = quantiles[:, 1:] < quantiles[:, :-1] - 1e-12 * np.abs(quantiles[:, :-1])
    return crossed if crossed.any() else None


def numbers(values: Any, name: str) -> Array:
    if type(values) is not np.ndarray:
        if np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        try:
            values = np.asarray(values)
        except ValueError:
            raise InputError(f"The rows of {name} differ in length.", code="bad_shape") from None
    if values.dtype.kind in "biuf" and values.dtype.isnative:
        return values  # type: ignore[no-any-return]
    if values.dtype.kind in "iufO":
        try:
            return np.asarray(values, np.float64)
        except (TypeError, ValueError):
            pass
    if name == "outcome" and values.ndim == 1:
        return _outcome_codes(values, None)
    raise InputError(
        f"{name} must hold numbers, with none missing. brierly.score reads text and gaps.",
        code="bad_value",
    )


def weights(weight: Any, like: Array) -> Floats:
    values = np.asarray(numbers(weight, "weight"), np.float64)
    if values.ndim != 1:
        raise InputError(
            f"weight has the shape {values.shape}. Give one weight a row.", code="bad_shape"
        )
    check_lengths(outcome=like, weight=values)
    largest = values.max()
    if not (values.min() >= 0 and largest < np.inf):
        valid = (values >= 0) & (values < np.inf)
        refuse_unless(valid, values, slice(0, None), "weight", "a finite weight of 0 or more")
    if largest == 0:
        raise InputError(
            "Every weight is 0, so there is nothing to score.", code="nothing_to_score"
        )
    return values if 1e-50 < largest < 1e50 else values / largest


def check_lengths(**arrays: Array) -> None:
    (one, first), (other, second) = arrays.items()
    if len(first) != len(second):
        raise InputError(
            f"{one} has {len(first):,} rows but {other} has {len(second):,}.", code="bad_shape"
        )
    if not len(first):
        raise InputError(
            "There is nothing to score: the arrays are empty.", code="nothing_to_score"
        )


def check_same_index(**inputs: Any) -> None:
    """Labelled rows are never paired by position."""
    if all(each is None or type(each) is np.ndarray for each in inputs.values()):
        return
    indexes = [(name, each.index) for name, each in inputs.items() if hasattr(each, "iloc")]
    labelled = {name: each for name, each in inputs.items() if hasattr(each, "coords")}
    labelled = {name: each for name, each in labelled.items() if getattr(each, "ndim", 0)}
    if len({each.dims[0] for each in labelled.values()}) > 1:
        raise InputError(
            f"{' and '.join(labelled)} start with different dimensions, so their rows cannot be "
            "paired. The functions of brierly.grids pair them by name.",
            code="unpaired",
        )
    for name, each in labelled.items():
        indexes.append((name, each.get_index(each.dims[0])))
        columns = list(each.get_index(each.dims[-1])) if name == "prob" and each.ndim == 2 else []
        if columns != list(range(len(columns))):
            raise InputError(
                f"prob labels its categories along {quoted(each.dims[-1])}. The functions of "
                "brierly.grids match them by label.",
                code="bad_value",
            )
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {name} have different indexes, so their rows cannot be "
                "paired. Align them first, as with .reindex or .align.",
                code="unpaired",
            )


def refuse_unless(valid: Bools, values: Array, rows: slice, name: str, what: str) -> None:
    if not valid.all():
        _refuse(np.unravel_index(valid.argmin(), valid.shape), values, rows.start, name, what)


def _refuse(at: tuple[Any, ...], values: Array, start: int, name: str, what: str) -> NoReturn:
    value, where = values[at].item(), f"{name} at position {start + at[0]:,}"
    if value != value:
        raise InputError(
            f"{where} is missing. Drop it, or let brierly.score account for it.", code="bad_value"
        )
    hint = " Divide percentages by 100." if name == "prob" and 1 < value <= 100 else ""
    raise InputError(f"{where} is {value:.10g}, not {what}.{hint}", code="bad_value")


def _by_label(outcome: Any, table: Any) -> tuple[Array, Floats]:
    """Outcomes as column numbers of a table whose column names are the labels."""
    names = list(
        table if isinstance(table, Mapping) else getattr(table, "column_names", table.columns)
    )
    columns = {str(name): table[name] for name in names}
    if len(columns) < max(len(names), 2):
        raise InputError(
            "prob as a table needs one column for each of two or more categories.", code="bad_value"
        )
    check_same_index(outcome=outcome, **{f"prob[{quoted(k)}]": v for k, v in columns.items()})
    values = [numbers(column, "prob") for column in columns.values()]
    if len({column.shape for column in values}) > 1:
        raise InputError("The columns of prob differ in length.", code="bad_shape")
    return _outcome_codes(outcome, tuple(columns)), np.stack(values, axis=-1)


def _outcome_codes(outcome: Any, categories: tuple[str, ...] | None) -> Array:
    # Labels need the table machinery, which plain numbers should not wait for.
    from brierly.columns import outcomes
    from brierly.options import Options
    from brierly.sources import Reading, open_source

    table = open_source({"outcome": outcome}, Reading()).read(("outcome",))
    if categories is None:
        codes = outcomes.of_event(table, "outcome", Options())[0]
    else:
        codes = outcomes.of_categories(table, "outcome", categories, Options())
    if table.height < len(outcome) or (codes < 0).any():
        raise InputError(
            "An outcome is missing or void. Drop it, or let brierly.score account for it.",
            code="bad_value",
        )
    return codes
