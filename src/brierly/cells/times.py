"""Cells as dates and times. The order of day and month comes from the whole column."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brierly.cells.numbers import to_numbers
from brierly.cells.text import BadCell, Mask, by_distinct, is_marker, refuse_first, trimmed
from brierly.errors import InputError, printable, quoted

# Written in the syntax that Python's and Polars' regular expressions share.
_STAMP = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(?P<b>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ]+(?P<c>[0-9]{1,4}))?"
    r"(?:(?:t|,? +|, *)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)? *(?P<half>[ap]m)?)?"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<sign>[+-])(?P<zh>[0-9]{1,2}):?(?P<zm>[0-9]{2})?)?$"
)
_NUMBER = r"^[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?$"
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}
_NOT_A_DATE = (
    "is not a date. Write it as 2024-01-31 or 2024-01-31 14:30+01:00 or, "
    "if it marks a gap, name it with --missing."
)
SERIAL_REMEDY = "If these are a spreadsheet's dates, format them as dates and save again."
_ORDER_REMEDY = "Say which with --date-order dmy or --date-order mdy."


class UnknownOrder(BadCell):
    """Dates that read as well day-first as month-first."""


@dataclass(frozen=True)
class Times:
    """Moments as datetime64[us] (in UTC if `zoned`), or plain float64 periods if `numeric`.

    `order` is "dmy" or "mdy" where the cells were written in a form that needs one.
    """

    values: NDArray[Any]
    zoned: bool = False
    date_only: Mask | bool = False
    numeric: bool = False
    order: str | None = None


def parse_time(text: object, option: str, date_order: str | None = None) -> Times:
    """One date, time or period number that the user typed in an option."""
    try:
        times = to_times(pl.Series([printable(text)]), (), None, date_order)
    except BadCell as bad:
        problem = bad.problem.replace(_NOT_A_DATE, "is not a date. Write it as 2024-01-31.")
        raise InputError(f"{option} {quoted(text)} {problem}") from None
    if np.isnan(times.values[0]):
        raise InputError(f"{option} {quoted(text)} is not a date. Write it as 2024-01-31.")
    return times


def to_times(
    cells: pl.Series, missing: tuple[str, ...], decimal: str | None, order: str | None
) -> Times:
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return _typed(cells)
    if cells.dtype.is_numeric():
        return _from_numbers(to_numbers(cells, missing, decimal)[0])
    times, spread = by_distinct(
        cells.cast(pl.String), lambda text: _from_text(text, missing, decimal, order)
    )
    flags = times.date_only
    flags = flags if isinstance(flags, bool) else flags[spread]
    return replace(times, values=times.values[spread], date_only=flags)


def _from_numbers(values: NDArray[np.float64]) -> Times:
    """Periods, unless the numbers are dates written as 20240131."""
    known = pl.Series(values, nan_to_null=True)
    if known.count() and known.is_between(19_000_101, 21_001_231).all() and (known % 1 == 0).all():
        dates = known.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if 2 * dates.count() > known.count():
            refuse_first(known.is_not_null() & dates.is_null(), _NOT_A_DATE)
            return _typed(dates)
    return Times(values, numeric=True)


def _typed(cells: pl.Series) -> Times:
    zoned = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is not None
    if zoned:
        cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    moments = cells.cast(pl.Datetime("us"), strict=False)
    # Workbooks and pandas have no type for dates: they store them as midnights.
    date_only = not zoned and (moments.to_physical() % 86_400_000_000 == 0).all()
    return Times(moments.to_numpy(), zoned, date_only)


def _from_text(
    text: pl.Series, missing: tuple[str, ...], decimal: str | None, order: str | None
) -> Times:
    if not missing and (times := _from_iso(text)) is not None:
        return times
    fields = _fields_by_position(text) if not missing else None
    if fields is None:
        text = trimmed(text)
        text = text.set(is_marker(text, missing), None)
        fields = _fields_by_position(text)
    first = text.drop_nulls().head(1)
    if first.is_empty():
        return Times(np.full(len(text), "NaT", "datetime64[us]"))
    if first.str.contains(_NUMBER).all():
        return _from_numbers(to_numbers(text, missing, decimal)[0])
    if fields is None:
        fields = text.str.extract_groups(_STAMP).struct.unnest()
    present = text.is_not_null()
    if fields["c"].null_count() > text.null_count():
        refuse_first(text.str.contains(_NUMBER), _NOT_A_DATE)
    day, order = _days(fields, present, order)
    timed = fields["hour"].is_not_null()
    zoned = fields["utc"].is_not_null() | fields["sign"].is_not_null()
    moments = day.cast(pl.Datetime("us")).to_physical()
    if timed.any() or zoned.any():
        moments += fields.select(_time_of_day()).to_series()
    refuse_first(
        present & (moments.is_null() | (fields["sign"].is_not_null() & ~timed)), _NOT_A_DATE
    )
    if zoned.any():
        refuse_first(
            timed & ~zoned,
            "has no time zone, but other times in the column have one. "
            "Give a zone to all of them or to none.",
        )
    date_only = not timed.any() or (False if timed.equals(present) else (~timed).to_numpy())
    return Times(moments.cast(pl.Datetime("us")).to_numpy(), zoned.any(), date_only, order=order)


def _from_iso(text: pl.Series) -> Times | None:
    """Polars' own parser is the quickest, for the stamps that programs write."""
    pattern = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ])[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{6})?(Z?)$"
    found = re.match(pattern, text[0] or "") if len(text) > 1000 else None
    if found is None or not (text.str.len_bytes() == len(found[0])).all():
        return None
    layout = f"%Y-%m-%d{found[1]}%H:%M:%S{'%.6f' if found[2] else ''}{found[3]}"
    moments = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    if moments.null_count() > text.null_count():
        return None
    return Times(moments.dt.replace_time_zone(None).to_numpy(), zoned=bool(found[3]))


def _fields_by_position(text: pl.Series) -> pl.DataFrame | None:
    """Cells that all have the first one's layout are cut by position, which is far quicker."""
    first = text.drop_nulls().head(1).to_list()
    found = re.match(_STAMP, first[0], re.ASCII) if first and len(first[0]) < 60 else None
    if found is None or not first[0].isprintable():
        return None
    layout = "".join("[0-9]" if mark.isdigit() else pl.escape_regex(mark) for mark in found[0])
    if not text.str.contains(f"^{layout}$").all():
        return None
    return text.to_frame("cell").select(
        (
            pl.col("cell").str.slice(found.start(name), len(part))
            if part
            else pl.lit(None, pl.String)
        ).alias(name)
        for name, part in found.groupdict().items()
    )


def _days(
    fields: pl.DataFrame, present: pl.Series, order: str | None
) -> tuple[pl.Series, str | None]:
    a, b, c = (fields[name].cast(pl.Int32, strict=False) for name in "abc")
    year_first = fields["a"].str.len_bytes().eq(4) & a.is_not_null()
    no_day = (c.is_null() & fields["hour"].is_null()).fill_null(False)
    day = c.set(no_day, 1)
    if (year_first & b.is_not_null() | ~present).all():
        return _date(a, b, day), None
    named_a, named_b = (
        fields[name].str.to_lowercase().replace_strict(_MONTHS, default=None, return_dtype=pl.Int32)
        for name in "ab"
    )
    digits = fields["c"].str.len_bytes()
    year = (c + 1900 + 100 * (c < 69).cast(pl.Int32)).zip_with(digits == 2, c)
    year = year.set(~digits.is_in([2, 4]).fill_null(False), None)
    open_order = (~year_first & a.is_not_null() & b.is_not_null() & year.is_not_null()).fill_null(
        False
    )
    order = (order or _order(a, b, open_order)) if open_order.any() else None
    month_first = named_a.is_not_null() | (open_order & (order == "mdy"))
    a, b = a.fill_null(named_a), b.fill_null(named_b)
    dates = _date(year, a.zip_with(month_first, b), b.zip_with(month_first, a))
    dates = _date(a, b, day).zip_with(year_first, dates)
    dates = _date(b, named_a, a * 0 + 1).zip_with((no_day & (b > 999)).fill_null(False), dates)
    if order:
        side = "day" if order == "dmy" else "month"
        refuse_first(
            open_order & dates.is_null(),
            f"is not a date with the {side} first. Correct it, or check --date-order.",
        )
    return dates.set(named_a.is_not_null() & named_b.is_not_null(), None), order


def _order(a: pl.Series, b: pl.Series, open_order: pl.Series) -> str | None:
    day_first, month_first = (open_order & (a > 12)).sum(), (open_order & (b > 12)).sum()
    if day_first or month_first:
        return "dmy" if day_first >= month_first else "mdy"
    doubtful = (open_order & (a != b)).arg_true()
    if len(doubtful):
        raise UnknownOrder(doubtful[0], f"could be day-first or month-first. {_ORDER_REMEDY}")
    return None


def _date(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    """The date, or null where the calendar has no such day."""
    months = ((year - 1970) * 12 + month - 1).set(~month.is_between(1, 12).fill_null(False), None)
    low, high = months.min(), months.max()
    if not isinstance(low, int) or not isinstance(high, int):
        return months.cast(pl.Date)
    starts = np.arange(low, high + 2).astype("datetime64[M]").astype("datetime64[D]")
    first_days = pl.Series(starts.astype(np.int32))
    days = first_days.gather(months - low) + day - 1
    valid = (day >= 1) & (days < first_days.gather(months - low + 1))
    return days.set(~valid.fill_null(False), None).cast(pl.Date)


def _time_of_day() -> pl.Expr:
    """Microseconds from the date's midnight in UTC, or null where the clock has no such time."""
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Int64).fill_null(0)
        for name in ("hour", "minute", "second", "zh", "zm")
    )
    half = pl.col("half").str.to_lowercase()
    valid = (hour < 24) & (minute < 60) & (second < 61) & (zone_hour < 24) & (zone_minute < 60)
    valid &= half.is_null() | (hour <= 12)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(int))
    offset = (zone_hour * 60 + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    micro = pl.col("fraction").str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64).fill_null(0)
    return pl.when(valid).then(((hour * 60 + minute - offset) * 60 + second) * 1_000_000 + micro)
