"""What the CF conventions say about stored values and times, where xarray leaves it out."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

# What the NetCDF library leaves in a cell that was never written. Bytes have no such value.
_UNWRITTEN = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "u2": 65535}
_UNWRITTEN |= {"i4": -2147483647, "u4": 4294967295, "i8": -9223372036854775806}
_UNWRITTEN |= {"u8": 18446744073709551614}
_PACKING = {"scale_factor": 1, "add_offset": 0}
_CALENDAR_STEPS = re.compile(r"(?i)(month|year)s? since (\d{1,4})-(\d\d?)(?:-(\d\d?))?")


def as_meant(array: "DataArray", values: Any) -> Any:
    """Values read from a file: NaN where unwritten or out of range, and unpacked to decimals."""
    stored, attributes = array.encoding, array.attrs
    if "dtype" not in stored or values.dtype.kind not in "fiu":
        return values
    kind, raw = np.dtype(stored["dtype"]), values
    # A float32 scale of 0.01 would unpack 10 to 0.099999994, which is under a threshold of 0.1.
    scale, offset = (Decimal(str(stored.get(key, one))) for key, one in _PACKING.items())
    if scale != 1 or offset:
        raw = (values.astype(np.float64) - float(offset)) / float(scale)
    if kind.kind != "f" and (scale != 1 or offset):
        raw = np.rint(raw)
        digits = -min(int(number.as_tuple().exponent) for number in (scale, offset))
        exact = np.round(raw * float(scale) + float(offset), min(digits, 17))
        values = np.where(np.abs(exact - values) < 0.1 * abs(float(scale)), exact, values)
    gaps = np.zeros((), bool)
    is_unsigned = str(stored.get("_Unsigned")).lower() == "true"
    if stored.get("_FillValue") is None and (fill := _UNWRITTEN.get(kind.str[1:])):
        # Unpacked as float32, a long fill value has lost its last digits.
        gaps = raw == fill if raw is values else np.isclose(raw, fill, rtol=2e-7, atol=0)
    ends = attributes.get("valid_range", [attributes.get(f"valid_{end}") for end in ("min", "max")])
    for end, is_beyond in zip(np.ravel(ends), (np.less, np.greater), strict=False):
        if isinstance(end, np.number | int | float):
            # The range is in stored units, unless it has the type of the unpacked values.
            unpacked = isinstance(end, np.floating) and kind.kind != "f"
            if is_unsigned and isinstance(end, np.signedinteger):
                end = end.astype(f"u{kind.itemsize}")
            gaps = gaps | is_beyond(values.astype(type(end)) if unpacked else raw, end)
    return np.where(gaps, np.nan, values) if gaps.any() else values


def with_months_as_days(dataset: "Dataset") -> "Dataset":
    """Times in months or years since a date, which xarray refuses, in days since 1970."""
    for name, variable in list(dataset.variables.items()):
        if found := _CALENDAR_STEPS.match(str(variable.attrs.get("units"))):
            months = variable.to_numpy() * (12.0 if found[1].lower() == "year" else 1.0)
            start = np.datetime64(f"{found[2]:0>4}-{found[3]:0>2}")
            first = (start + np.floor(months).astype("timedelta64[M]")).astype("datetime64[D]")
            days = first.astype(float) + int(found[4] or 1) - 1 + np.floor(months % 1 * 30)
            units = {"units": "days since 1970-01-01", "calendar": "proleptic_gregorian"}
            dataset[name] = (variable.dims, np.where(np.isnan(months), np.nan, days), units)
    return dataset


def with_real_dates(array: "DataArray") -> "DataArray":
    """A model's calendar, such as noleap or 360_day, as ordinary times in the same order."""
    if array.dtype.kind != "O" or not array.size or not hasattr(array.values.flat[0], "calendar"):
        return array
    moments = [_real_date(moment) for moment in array.values.flat]
    return type(array)(np.reshape(moments, array.shape), dims=array.dims)


def _real_date(moment: Any) -> Any:
    month = np.datetime64(f"{moment.year:04}-{moment.month:02}")
    last = float((month + np.timedelta64(1, "M") - month.astype("datetime64[D]")).astype(int)) - 1
    day = moment.day - 1 + (moment.hour * 3600 + moment.minute * 60 + moment.second) / 86_400
    if day > last:  # Days such as 30 February share the month's last one.
        day = last + (day - last) / max(moment.daysinmonth - last, 1)
    return month.astype("datetime64[us]") + np.timedelta64(round(day * 86_400), "s")
