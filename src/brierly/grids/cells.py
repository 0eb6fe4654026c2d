"""Forecasts and outcomes on one set of dimensions, and their mean loss over some of these."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.extras import require
from brierly.frozen import frozen
from brierly.sources.labelled import Variables, aligned, area_of, laid_out
from brierly.stats.arrays import Array, Bools, Floats
from brierly.stats.blocks import BLOCK, map_threads

if TYPE_CHECKING:
    from xarray import DataArray

Dims = Hashable | Iterable[Hashable]
Tile = tuple[slice, ...]
# A tile's flat losses, NaN where a value is missing, and whether any may be.
Loss = Callable[[Tile], tuple[Floats, bool]]
_STRETCHES = 8


@frozen
class GridCells:
    """`values` has the outcome, the forecast and perhaps "weight", all with the axes `dims`.

    The forecast has one more axis, `inner`, if it has members or categories.
    """

    arrays: Variables
    values: dict[str, Array]
    dims: tuple[Hashable, ...]
    shape: tuple[int, ...]
    kept: tuple[Hashable, ...]
    inner: Hashable | None

    @classmethod
    def of(
        cls,
        given: dict[str, Any],
        weight: Any,
        inner: Hashable | None,
        keep: Dims | None,
        reduce: Dims | None,
    ) -> "GridCells":
        by_area = isinstance(weight, str) and weight == "area"
        arrays = aligned(given if weight is None or by_area else given | {"weight": weight})
        if by_area:
            if (area := area_of(arrays)) is None:
                raise InputError(
                    'weight="area" needs a dimension lat or latitude, in degrees.', code="bad_shape"
                )
            arrays["weight"] = area
        (_, outcome), (name, forecast), *_ = arrays.items()
        if inner is not None and (inner not in forecast.dims or inner in outcome.dims):
            raise InputError(
                f"{quoted(inner)} must be a dimension of {name} alone, which has "
                f"{listed(map(quoted, forecast.dims))}.",
                code="bad_shape",
            )
        sizes = {
            dim: n for dim, n in (*forecast.sizes.items(), *outcome.sizes.items()) if dim != inner
        }
        if not (forecast.size and outcome.size):
            raise InputError(
                "There is nothing to score: the arrays are empty.", code="nothing_to_score"
            )
        kept = _kept(arrays, tuple(sizes), keep, reduce)
        dims, shape = tuple(sizes), tuple(sizes.values())
        values = {}
        for key, array in arrays.items():
            last = (inner,) if key == name and inner is not None else ()
            own = laid_out(array, (*dims, *last))
            values[key] = np.broadcast_to(own, shape + own.shape[len(shape) :])
        return cls(arrays, values, dims, shape, kept, inner)

    def flat(self, name: str, tile: Tile, dtype: Any = None) -> Array:
        """One array's values in a tile, one row a cell."""
        values = self.values[name]
        return np.ascontiguousarray(values[tile], dtype).reshape(-1, *values.shape[len(tile) :])

    def refuse(self, wrong: Bools, name: str, tile: Tile, problem: str, values: Array) -> None:
        """Name the first of a tile's `values` that is `wrong`, by its coordinates."""
        if wrong.any():
            first = np.unravel_index(wrong.argmax(), wrong.shape)
            value = "" if np.isnan(values[first]) else f"{values[first]:.10g}, "
            raise InputError(
                f"{name}{self._place(tile, int(first[0]))} is {value}{problem}", code="bad_value"
            )

    def _place(self, tile: Tile, cell: int) -> str:
        parts = []
        for dim, cut, at in zip(self.dims, tile, np.unravel_index(cell, _shape(tile)), strict=True):
            array = next(array for array in self.arrays.values() if dim in array.dims)
            label = array.get_index(dim)[cut.start + int(at)]
            parts.append(f"{dim}={quoted(str(label).removesuffix(' 00:00:00'))}")
        return f" at {', '.join(parts)}" if parts else ""

    def mean(self, loss: Loss, name: str, missing: str) -> "DataArray":
        """The mean over the dimensions that are not kept. Its coordinate `n` counts the cases."""
        if missing not in ("refuse", "skip"):
            raise InputError(
                f'missing is "refuse" or "skip", not {quoted(missing)}.', code="bad_value"
            )
        stays = [dim in self.kept for dim in self.dims]
        totals = np.zeros(
            (3, *(n if kept else 1 for n, kept in zip(self.shape, stays, strict=True)))
        )
        tasks = list(self._tasks(stays))
        found = map_threads(lambda task: self._sums(loss, task[1], stays, missing), tasks)
        for (place, _), sums in zip(tasks, found, strict=True):
            totals[(slice(None), *place)] += sums
        losses, weights, cases = totals.reshape(3, *np.compress(stays, self.shape).astype(int))
        if not weights.any():
            raise InputError(
                "There is nothing to score: every cell is missing or has weight 0.",
                code="nothing_to_score",
            )
        dims = [dim for dim in self.dims if dim in self.kept]
        coords = {
            key: coord.variable
            for array in reversed(self.arrays.values())
            for key, coord in array.coords.items()
            if coord.dims and set(coord.dims) <= set(dims)
        }
        count = {"n_cases" if "n" in (*coords, *dims) else "n": (dims, cases.astype(np.int64))}
        mean = losses / np.where(weights > 0, weights, np.nan)
        result: DataArray = require("xarray", "xarray").DataArray(mean, coords | count, dims, name)
        return result.transpose(*self.kept)

    def _tasks(self, stays: list[bool]) -> Iterator[tuple[Tile, list[Tile]]]:
        """Tiles that fit the cache, in lists that add to one place in the result.

        The lists do not depend on the number of cores, so neither does the result.
        """
        room = BLOCK // max(array.size // math.prod(self.shape) for array in self.values.values())
        cuts: list[list[slice]] = []
        for length in reversed(self.shape):
            step = min(max(room, 1), length)
            cuts.insert(0, [slice(at, min(at + step, length)) for at in range(0, length, step)])
            room //= step
        sides = list(zip(cuts, stays, strict=True))
        places = list(product(*(own if kept else [slice(None)] for own, kept in sides)))
        for place in places:
            choices = ([at] if kept else own for at, (own, kept) in zip(place, sides, strict=True))
            tiles = list(product(*choices))
            step = math.ceil(len(tiles) / max(_STRETCHES // len(places), 1))
            yield from ((place, tiles[at : at + step]) for at in range(0, len(tiles), step))

    def _sums(self, loss: Loss, tiles: list[Tile], stays: list[bool], missing: str) -> Floats:
        """Weighed losses, weights and cases, each added up over the reduced axes."""
        kept = [n if stay else 1 for n, stay in zip(_shape(tiles[0]), stays, strict=True)]
        sums, weighted, whole = np.zeros((3, *kept)), "weight" in self.values, 0

        def add(row: int, values: Array, shape: tuple[int, ...]) -> None:
            axes = tuple(at for at, n in enumerate(shape) if n > 1 and not stays[at])
            values = values.reshape(shape)
            sums[row] += np.add.reduce(values, axes, np.float64, keepdims=True) if axes else values

        for tile in tiles:
            (losses, has_gaps), shape = loss(tile), _shape(tile)
            counts: Bools | None = None
            if weighted:
                weight = self.flat("weight", tile, np.float64)
                if not (weight.min() > 0 and weight.max() < np.inf):
                    wrong = ~((weight >= 0) & (weight < np.inf))
                    problem = "not a finite weight of 0 or more. Fill gaps in weights with 0."
                    self.refuse(wrong, "weight", tile, problem, weight)
                    counts = weight > 0
            if has_gaps:
                gaps = np.isnan(losses) if counts is None else np.isnan(losses) & counts
                if missing == "refuse":
                    problem = 'missing. To leave such cells out and count the rest: missing="skip".'
                    self.refuse(gaps, "A value", tile, problem, losses)
                counts = ~gaps if counts is None else counts & ~gaps
            if counts is None:
                whole += len(losses) // sums[0].size
            else:
                losses = np.where(counts, losses, 0.0)
                add(2, counts, shape)
            if weighted:
                losses *= weight
                add(1, weight if counts is None else weight * counts, shape)
            add(0, losses, shape)
        sums[2] += whole
        if not weighted:
            sums[1] = sums[2]
        return sums


def _shape(tile: Tile) -> tuple[int, ...]:
    return tuple(cut.stop - cut.start for cut in tile)


def _kept(
    arrays: Variables, dims: tuple[Hashable, ...], keep: Dims | None, reduce: Dims | None
) -> tuple[Hashable, ...]:
    kept, reduced = (_names(given) for given in (keep, reduce))
    for dim in (*kept, *reduced):
        if dim not in dims:
            raise InputError(
                f"There is no dimension {quoted(dim)} to keep or reduce. "
                f"There are {listed(map(quoted, dims)) or 'none'}.",
                code="bad_shape",
            )
    if (
        keep is not None
        and reduce is not None
        and sorted(map(dims.index, kept + reduced)) != [*range(len(dims))]
    ):
        raise InputError(
            "Together, keep and reduce must name each dimension once.", code="bad_value"
        )
    (one, outcome), (other, forecast), *_ = arrays.items()
    for dim in dims:
        if (dim in outcome.dims) != (dim in forecast.dims) and dim not in (*kept, *reduced):
            has, lacks = (one, other) if dim in outcome.dims else (other, one)
            raise InputError(
                f"{has} has the dimension {quoted(dim)}, and {lacks} has not. Rename it if they "
                f"mean the same, or name it in keep or reduce to repeat {lacks} along it.",
                code="bad_shape",
            )
    for dim in arrays["weight"].dims if "weight" in arrays else ():
        if dim not in dims:
            raise InputError(
                f"weight has the dimension {quoted(dim)}, and the cells have not.", code="bad_shape"
            )
    if keep is None and reduce is not None:
        return tuple(dim for dim in dims if dim not in reduced)
    return kept


def _names(given: Dims | None) -> tuple[Hashable, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(dict.fromkeys(given))
    return () if given is None else (given,)
