"""Types of Arrow and Parquet that Polars only carries: periods, intervals, bytes and odd zones."""

import json
import os

import numpy as np
import polars as pl

_PERIODS = {"Y-DEC": "Y", "A-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m"}


def allow_any_zone() -> None:
    """Polars knows no zone such as +05:30, and otherwise panics at a table that has one."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def is_foreign(kind: pl.DataType) -> bool:
    has_offset = isinstance(kind, pl.Datetime) and ":" in (kind.time_zone or "")
    return has_offset or kind == pl.Binary or isinstance(kind, pl.BaseExtension)


def in_zone(utc: pl.Series, zone: str) -> pl.Series:
    if ":" in zone and not zone.endswith(":00"):
        return utc.dt.offset_by(zone.replace(":", "h") + "m").cast(pl.String) + zone
    return utc.dt.convert_time_zone("UTC" if zone == "+00:00" else zone)


def plain(cells: pl.Series) -> pl.Series:
    """As dates, numbers or text, if the type is foreign."""
    kind = cells.dtype
    if not is_foreign(kind):
        return cells
    if isinstance(kind, pl.Datetime):
        return in_zone(cells.to_physical().cast(pl.Datetime(kind.time_unit)), str(kind.time_zone))
    if not isinstance(kind, pl.BaseExtension):
        try:
            return cells.cast(pl.String)
        except pl.exceptions.PolarsError:
            uuid = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"
            return cells.bin.encode("hex").str.replace(uuid, "$1-$2-$3-$4-$5")
    stored = cells.ext.storage()
    if kind.ext_name() == "pandas.interval":
        left, right = (plain(end).cast(pl.String) for end in stored.struct.unnest())
        return left + " to " + right
    if kind.ext_name() == "pandas.period" and (
        unit := _PERIODS.get(json.loads(kind.ext_metadata() or "{}").get("freq"))
    ):
        counts = stored.fill_null(np.iinfo(np.int64).min).to_numpy()  # The least is NumPy's NaT.
        return pl.Series(counts.view(f"datetime64[{unit}]").astype("datetime64[us]"))
    return plain(stored)
