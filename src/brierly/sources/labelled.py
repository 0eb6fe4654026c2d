"""xarray's labelled arrays and NetCDF files, aligned by their coordinates."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from brierly.errors import InputError, listed, printable, quoted
from brierly.extras import require
from brierly.sources.files import File
from brierly.sources.netcdf import as_meant, with_months_as_days

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

Variables = dict[str, "DataArray"]
_LATITUDES = ("lat", "latitude")


def is_xarray(value: object) -> bool:
    return any(kind.__module__.partition(".")[0] == "xarray" for kind in type(value).__mro__)


def is_labelled(source: object) -> bool:
    return is_xarray(source) or (
        isinstance(source, Mapping) and any(map(is_xarray, source.values()))
    )


def variables_of(source: Any) -> Variables:
    """Of a Dataset, or of a dict of DataArrays."""
    if not isinstance(source, Mapping):
        raise InputError(
            "One labelled array is not a source. Give a Dataset, or a dict such as "
            '{"p": forecast, "y": observed}.',
            code="not_a_table",
        )
    return aligned({str(name): array for name, array in source.items()})


def read_netcdf(files: Sequence[File]) -> Variables:
    """Files with the same variables are joined along their coordinates; all are then aligned."""
    xarray = require("xarray", "xarray")
    alike: dict[frozenset[Hashable], list[tuple[File, Dataset]]] = {}
    for file in files:
        dataset = _opened(file)
        alike.setdefault(frozenset(dataset.data_vars), []).append((file, dataset))
    found: Variables = {}
    for parts in alike.values():
        names, datasets = listed(file.name for file, _ in parts), [data for _, data in parts]
        whole = datasets[0]
        if len(parts) > 1:
            # Each file has its own packing, which joining them would forget.
            datasets = [data.map(_unpacked) for data in datasets]
            rules = {"data_vars": "minimal", "coords": "minimal", "compat": "equals"}
            try:
                whole = xarray.combine_by_coords(
                    datasets, join="exact", combine_attrs="drop_conflicts", **rules
                )
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"{names} hold the same variables, but do not continue each other along a "
                    f"coordinate: {printable(error)[:200]}",
                    code="unpaired",
                ) from None
            _refuse_overlap(names, whole)
        for name, array in whole.data_vars.items():
            if str(name) in found:
                raise InputError(
                    f"{names}: {quoted(name)} is in another file too. Rename one.", code="repeated"
                )
            found[str(name)] = array
    return aligned(found)


def _unpacked(array: "DataArray") -> "DataArray":
    return array.copy(data=as_meant(array, array.to_numpy())).drop_encoding()


def _opened(file: File) -> "Dataset":
    with file.stored() as stream:
        start = stream.read(4)
    # The NetCDF library reads what was cut off a classic file as zeros; SciPy's reader refuses.
    if start == b"CDF\x05":
        raise InputError(
            f"{file.name} is in the CDF-5 format. Convert it with: nccopy -k nc4", code="unreadable"
        )
    xarray, engine = require("xarray", "xarray"), "scipy" if start[:3] == b"CDF" else "netcdf4"
    if engine == "netcdf4":
        require("netCDF4", "xarray")
    try:
        stored = xarray.open_dataset(file.origin, engine=engine, decode_cf=False, cache=False)
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, OverflowError):
        raise file.damaged("NetCDF") from None
    stored = with_months_as_days(stored)
    # A time that cannot be decoded stays a number, and matters only if it is used.
    with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
        dated = {name: _decodes(xarray, stored, name) for name in stored.variables}
        dataset: Dataset = xarray.decode_cf(
            stored, decode_times=dated, decode_coords="all", decode_timedelta=False
        )
    return dataset


def _decodes(xarray: Any, stored: "Dataset", name: Hashable) -> bool:
    if "since" in str(stored[name].attrs.get("units")):
        try:
            xarray.decode_cf(xarray.Dataset({name: stored.variables[name]}))
        except (ValueError, OverflowError):
            return False
    return True


def _refuse_overlap(names: str, whole: "Dataset") -> None:
    for dim, index in whole.indexes.items():
        if not index.is_unique:
            twice = index[index.duplicated()][0]
            raise InputError(
                f"{names} overlap: {quoted(dim)} has {quoted(twice)} twice, so its rows would "
                "count twice. Leave one out.",
                code="repeated",
            )


def aligned(arrays: Mapping[str, Any]) -> Variables:
    """The arrays on common coordinates, with NaN where one lacks a label that another has."""
    xarray = require("xarray", "xarray")
    for name, array in arrays.items():
        if not isinstance(array, xarray.DataArray):
            raise InputError(
                f"{quoted(name)} is a {type(array).__name__}, which has no coordinates to pair it "
                "by. Give every array as an xarray.DataArray.",
                code="unpaired",
            )
    found = dict(arrays)
    for dim in dict.fromkeys(dim for array in arrays.values() for dim in array.dims):
        first, *others = (name for name, array in found.items() if dim in array.dims)
        for name in others:
            found[name] = _matched(dim, first, found[first], name, found[name])
    try:
        joined = xarray.align(*found.values(), join="outer", copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The arrays cannot be aligned: {printable(error)[:300]}", code="unpaired"
        ) from None
    # Booleans with gaps become Python objects, which nothing could score quickly.
    return {
        name: new.astype(np.float32) if (old.dtype.kind, new.dtype.kind) == ("b", "O") else new
        for (name, old), new in zip(found.items(), joined, strict=True)
    }


def _matched(dim: Hashable, one: str, first: "DataArray", other: str, second: "DataArray") -> Any:
    """`second`, checked to be pairable with `first` along one dimension."""
    both = f"{quoted(one)} and {quoted(other)}"
    ours, theirs = first.indexes.get(dim), second.indexes.get(dim)
    if ours is None or theirs is None:
        along = (name for name, coord in first.coords.items() if dim in coord.dims)
        differ = any(
            not first[name].reset_coords(drop=True).equals(second[name].reset_coords(drop=True))
            for name in along
            if name in second.coords
        )
        if ours is not theirs or differ or first.sizes[dim] != second.sizes[dim]:
            raise InputError(
                f"{both} cannot be paired along {quoted(dim)}: they differ, and it does not have "
                "a coordinate in both. Give it one, with assign_coords.",
                code="unpaired",
            )
        return second
    if ours.equals(theirs):
        return second
    if not (ours.is_unique and theirs.is_unique):
        raise InputError(
            f"{both} cannot be paired: a label of {quoted(dim)} repeats. Drop one.", code="unpaired"
        )
    if "f" in (ours.dtype.kind, theirs.dtype.kind) and {ours.dtype.kind, theirs.dtype.kind} <= {
        *"fiu"
    }:
        # One grid is often stored in single precision here and in double there.
        places, near = (index.to_numpy().astype(np.float32) for index in (ours, theirs))
        if not np.array_equal(np.sort(places), np.sort(near)):
            raise InputError(
                f"{both} are on different grids: their values of {quoted(dim)} differ. Put them "
                "on one first, as with .sel or .interp_like.",
                code="unpaired",
            )
        order = np.argsort(near)[np.argsort(np.argsort(places))]
        moved = second if np.array_equal(places, near) else second.isel({dim: order})
        return moved.assign_coords({dim: first[dim].variable})
    if not ours.isin(theirs).any():
        raise InputError(
            f"{both} have no label of {quoted(dim)} in common: one starts with "
            f"{quoted(ours[0] if len(ours) else '')} and the other with "
            f"{quoted(theirs[0] if len(theirs) else '')}. Label them in the same way.",
            code="unpaired",
        )
    return second


def area_of(arrays: Mapping[str, "DataArray"]) -> "DataArray | None":
    """The relative area of each band of latitude, which reaches halfway to its neighbours."""
    for array in arrays.values():
        for dim in array.indexes:
            if (
                str(dim).lower() in _LATITUDES
                and array[dim].dtype.kind in "fiu"
                and dim in array.dims
            ):
                degrees = array[dim].to_numpy().astype(np.float64)
                if len(degrees) and np.abs(degrees).max() <= 90:
                    return array[dim].reset_coords(drop=True).copy(data=_bands(degrees))
    return None


def _bands(degrees: Any) -> Any:
    rising, place = np.unique(degrees, return_inverse=True)
    if len(rising) == 1:
        return np.ones(len(degrees))
    beyond = np.concatenate([[2 * rising[0] - rising[1]], rising, [2 * rising[-1] - rising[-2]]])
    edges = np.clip((beyond[1:] + beyond[:-1]) / 2, -90, 90)
    return np.diff(np.sin(np.radians(edges)))[place]


def laid_out(array: "DataArray", dims: Sequence[Hashable]) -> Any:
    """The values with their axes in this order, and of length 1 where the array has none."""
    own = [dim for dim in dims if dim in array.dims]
    values = as_meant(array, array.variable.transpose(*own).to_numpy())
    return values[tuple(slice(None) if dim in own else None for dim in dims)]
