"""Labelled arrays as a table: a row for each cell, a column for each variable and coordinate."""

import hashlib
import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.sources.frames import portable, to_series
from brierly.sources.header import check_header
from brierly.sources.labelled import Variables, area_of, laid_out
from brierly.sources.netcdf import with_real_dates
from brierly.sources.rows import Chunk, Run

if TYPE_CHECKING:
    from xarray import DataArray

AREA = "area"
MOST_CELLS = 2**32 - 1


@dataclass(eq=False, repr=False)
class Grid:
    """The rows run over `sizes`, the last dimension fastest. Values are read when asked for."""

    name: str
    arrays: Variables
    sizes: dict[Hashable, int]
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    @classmethod
    def of(cls, name: str, variables: Variables) -> "Grid":
        """Over the dimensions of the largest variable, until `over` names others."""
        arrays = dict(variables)
        for array in variables.values():
            for label in (*array.dims, *array.coords):
                known = arrays.setdefault(str(label), array[label])
                # One array's single label, as `sel` leaves it, must not hide another's many.
                if label not in variables and known.ndim < array[label].ndim:
                    arrays[str(label)] = array[label]
        if (area := area_of(variables)) is not None and AREA not in map(str.lower, arrays):
            arrays[AREA] = area
        check_header(name, tuple(arrays))
        arrays = {label: with_real_dates(array) for label, array in arrays.items()}
        largest = max(variables.values(), key=lambda array: array.size, default=None)
        return cls(name, arrays, {} if largest is None else dict(largest.sizes), tuple(arrays))

    def spread(self, variable: str, dim: Hashable) -> "Grid":
        """With a column `variable.label` for each label of one of its dimensions."""
        array = self.arrays[variable]
        labels = to_series(array[dim].to_numpy()).cast(pl.String).to_list()
        if len(set(labels)) < len(labels):
            raise InputError(
                f"{self.name}: a label of {quoted(dim)} repeats. Give each its own.",
                code="repeated",
            )
        added = {
            f"{variable}.{label}": array.isel({dim: at}, drop=True)
            for at, label in enumerate(labels)
        }
        check_header(self.name, columns := tuple(self.arrays | added))
        return replace(self, arrays=self.arrays | added, columns=columns)

    def over(self, dims: Sequence[Hashable]) -> "Grid":
        known = {dim: size for array in self.arrays.values() for dim, size in array.sizes.items()}
        sizes = {dim: known[dim] for dim in dims}
        shape = " by ".join(f"{printable(dim)} ({size:,})" for dim, size in sizes.items())
        if math.prod(sizes.values()) > MOST_CELLS:
            raise InputError(
                f"{self.name} has {shape} cells; the limit is {MOST_CELLS:,}. Select a part.",
                code="too_large",
            )
        note = f"Each row is a cell of {shape}, numbered with the last changing fastest."
        return replace(self, sizes=sizes, notes=(note,) if len(dims) > 1 else ())

    def estimated_rows(self) -> int:
        return math.prod(self.sizes.values())

    def pieces(self, rows: int | None) -> Iterator["Slab"]:
        """Stretches of the first dimension."""
        length = next(iter(self.sizes.values()), 1)
        each = self.estimated_rows() // max(length, 1)
        step = max(rows // max(each, 1) if rows else length, 1)
        for start in range(0, max(length, 1), step):
            cut = dict.fromkeys(list(self.sizes)[:1], slice(start, min(start + step, length)))
            arrays = {
                name: array.isel(cut, missing_dims="ignore") for name, array in self.arrays.items()
            }
            sizes = self.sizes | {dim: at.stop - at.start for dim, at in cut.items()}
            yield Slab(replace(self, arrays=arrays, sizes=sizes), 1 + start * each)

    def column(self, name: str) -> pl.Series:
        array, dims = self.arrays[name], list(self.sizes)
        if extra := [dim for dim in array.dims if dim not in dims]:
            raise InputError(
                f"{self.name}: {quoted(name)} varies along {listed(map(quoted, extra))}, and the "
                "forecasts and outcomes do not. Select one label of it first, as with .sel.",
                code="bad_shape",
            )
        try:
            values = laid_out(array, dims)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{self.name} cannot be read: {printable(error)[:200]}.", code="unreadable"
            ) from None
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "D")
        shape = tuple(self.sizes.values())
        if values.dtype.kind in "biuf" or values.shape == shape:
            return to_series(np.broadcast_to(values, shape).ravel())
        # Text and dates are converted once for each label, not once for each cell.
        place = np.arange(values.size, dtype=np.uint32).reshape(values.shape)
        return to_series(values.ravel()).gather(np.broadcast_to(place, shape).ravel())

    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, array in self.arrays.items():
            digest.update(f"{name!r}:{dict(array.sizes)}:{array.dtype}:".encode())
            digest.update(_as_bytes(array))
        return digest.hexdigest()


@frozen
class Slab:
    """A part of a grid, whose first row has the number `first`."""

    grid: Grid
    first: int

    @property
    def rows(self) -> int:
        return self.grid.estimated_rows()

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        grid = self.grid
        cells = {name: portable(grid.column(name)) for name in columns}
        frame = pl.DataFrame(cells) if cells else pl.DataFrame(height=self.rows)
        return Chunk(frame, Run(grid.name, self.first, self.rows))


def _as_bytes(array: "DataArray") -> bytes | memoryview:
    values = array.to_numpy()
    if values.dtype.kind in "biufmM":
        return np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
    return repr(values.tolist()).encode()
