"""Cells as dates and times. Polars parses them, one layout at a time."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brierly.cells.format import Format
from brierly.cells.numbers import to_numbers
from brierly.cells.text import BadCell, Mask, by_distinct, is_blank, refuse_first, trimmed
from brierly.errors import InputError, printable, quoted
from brierly.frozen import frozen

_PART = r"[0-9]{1,4}(?![0-9])|[a-z]{3,9}(?![a-z])"
_STAMP = (
    rf"(?ai)(?P<a>{_PART})[-/., ]*(?P<b>{_PART})(?:[-/., ]*(?P<c>{_PART}))?"
    r"(?:(?:t|[,:]? *)(?P<H>[0-9]{1,2}):(?P<M>[0-9]{1,2})"
    r"(?::(?P<S>[0-9]{1,2})(?P<f>\.[0-9]{1,9})?)?(?: *(?P<p>[ap]m))?)?"
    r"(?P<utc> *(?:z|utc|gmt))?(?(H)(?: *(?P<offset>[+-][0-9]{1,2}(?::?[0-9]{2})?))?)"
)
# The directives for a date's parts, each of which is a year (Y), a word (b) or a short number (n).
_DATES = {"Ynn": "Ymd", "Ybn": "Ybd", "nbY": "dbY", "nbn": "dby", "bnY": "bdY", "bnn": "bdy"}
_DATES |= {"nnY": "dmY", "nnn": "dmy", "Yn": "Ym", "Yb": "Yb", "bY": "bY", "nY": "mY"}
# Polars' parser is lenient, and would read "jan 2024" as the 20th. These hold it to a layout.
_SHAPES = {"Y": "[0-9]{4}", "y": "[0-9]{2}", "b": "[a-z]{3}", "B": "[a-z]{4,9}", "p": "[ap]m"}
_SHAPES[".f"] = r"\.[0-9]+"
_RESPELLINGS = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +": "",
    r"([0-9])(st|nd|rd|th)\b": "$1",
    r"\bsept\b": "sep",
    r"([ap])\.m\.": "${1}m",
    r"( [0-9]{1,2})( ?[ap]m)$": "$1:00$2",
    r"(-[0-9]{2}[t ][0-9]{2})(z?)$": "$1:00$2",
    r"^([0-9]{1,2}) wk ([0-9]{4})$": "${2}w$1",
    r" 0?0(:[0-9:.]+ ?am)": " 12$1",
    r"^([a-z]{3} +[0-9]+) ([0-9]+:.+) ([0-9]{4})$": "$1 $3 $2",
    r"(:[0-9]{2}),([0-9])": "$1.$2",
    r"^([0-9]{4})([0-9]{2})([0-9]{2})[t ]([0-9]{2}):?([0-9]{2}):?([0-9]{2})": "$1-$2-$3 $4:$5:$6",
    r"^([0-9]{4})([0-9]{2})([0-9]{2})[t ]([0-9]{2}):?": "$1-$2-$3 $4:",
    r"^(?:q([1-4])|([1-4]) ?q)[-/ ]?([0-9]{4})$": "${3}q$1$2",
    r"^([0-9]{4})[- ]?m([0-9]{1,2})$": "$1-$2",
    r"^([0-9]{4})[- ]?w([0-9]{1,2})$": "${1}-w$2",
    r"^([0-9]{4})[- ]?h2$": "$1-7",
    r"^([0-9]{4})[- ]?h1$": "$1-1",
} | {rf"^([0-9]{{4}})[-/ ]?q{n}$": f"$1-{3 * n - 2}" for n in range(1, 5)}
_NAMED_ZONE = re.compile(r":[0-9]{2}.*[ \[(](?!gmt)([a-z]{1,3}t|[a-z]+/[a-z_]+)\b")
_MOST_LAYOUTS = 200  # Each costs a pass over the cells that are left.
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103. Nobody numbers periods so high.
_DAY = 86_400_000_000
_NOT_A_DATE = (
    "is not a date. Write it as 2024-01-31 or 2024-01-31 14:30+01:00 or, "
    "if it marks a gap, name it with --missing."
)
SERIAL_REMEDY = "If these are a spreadsheet's dates, format them as dates and save again."


@frozen
class Times:
    """Moments as datetime64[us] (in UTC if `zoned`), or plain float64 periods if `numeric`.

    `local` holds zoned times as they were written, where that is not UTC. `order` is "dmy" or
    "mdy" where the cells needed one, and `counted` their unit if they count from 1970.
    """

    values: NDArray[Any]
    zoned: bool = False
    date_only: Mask | bool = False
    numeric: bool = False
    order: str | None = None
    local: NDArray[Any] | None = None
    counted: str | None = None

    @property
    def as_written(self) -> NDArray[Any]:
        return self.values if self.local is None else self.local


def parse_time(text: object, option: str, date_order: str | None = None) -> Times:
    """One date, time or period number that the user typed in an option."""
    cell = pl.Series([printable(text).strip()])
    try:
        times = to_times(cell, Format(lambda clue: clue(cell), date_order=date_order))
    except BadCell as bad:
        problem = bad.problem.replace(_NOT_A_DATE, "is not a date. Write it as 2024-01-31.")
        raise InputError(f"{option} {quoted(text)} {problem}", code=bad.code) from None
    if np.isnan(times.values[0]):
        raise InputError(
            f"{option} {quoted(text)} is not a date. Write it as 2024-01-31.", code="not_a_date"
        )
    return times


def to_times(cells: pl.Series, format: Format) -> Times:
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return _typed(cells, cells.dtype == pl.Date or format.shown(_hours) != {"hours"})
    if (kind := min(format.shown(kind_of_time), default="text")) != "text":
        return _from_numbers(to_numbers(cells, format)[0], *kind.split())
    times, spread = by_distinct(cells.cast(pl.String), lambda text: _from_text(text, format))
    flags, local = times.date_only, times.local
    return replace(
        times,
        values=times.values[spread],
        date_only=flags if isinstance(flags, bool) else flags[spread],
        local=None if local is None else local[spread],
    )


def kind_of_time(text: pl.Series) -> set[str]:
    """Most cells are text, digits such as 20240131, counts from 1970 or plain periods."""
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).drop_nulls()
    if 2 * len(numbers) < len(text) + (not len(numbers)):
        return {"text"}
    middle = float(np.sort(numbers.to_numpy())[len(numbers) // 2])
    digits = len(f"{middle:.0f}")
    if digits in _COMPACT and 2 * _compact(numbers, digits).count() > len(numbers):
        return {f"compact {digits}"}
    for unit, per_second in _PER_SECOND.items():
        if _EPOCH_SECONDS[0] < middle / per_second < _EPOCH_SECONDS[1]:
            return {f"{unit} {'hours' if (numbers % (86_400 * per_second) != 0).any() else 'days'}"}
    return {"periods any"}


def _from_numbers(values: NDArray[np.float64], kind: str, detail: str) -> Times:
    if kind == "periods":
        return Times(values, numeric=True)
    numbers = pl.Series(values, nan_to_null=True)
    if kind == "compact":
        moments = _compact(numbers, int(detail))
    else:
        micro = (numbers / _PER_SECOND[kind] * 1e6).round().cast(pl.Int64, strict=False)
        moments = micro.set(micro.abs().fill_null(0) > 1e16, None).cast(pl.Datetime("us"))
    refuse_first(numbers.is_not_null() & moments.is_null(), _NOT_A_DATE)
    times = _typed(moments, detail in ("8", "days"))
    return times if kind == "compact" else replace(times, counted=kind)


def _compact(numbers: pl.Series, digits: int) -> pl.Series:
    fits = (numbers % 1 == 0) & (numbers / 10.0 ** (digits - 4)).is_between(1900, 2101)
    text = numbers.set(~fits.fill_null(False), None).cast(pl.Int64).cast(pl.String)
    # Polars takes no hour without its minute.
    text, digits = (text + "00", 12) if digits == 10 else (text, digits)
    return text.str.to_datetime(_COMPACT[digits], time_unit="us", strict=False)


def _hours(text: pl.Series) -> set[str]:
    """Workbooks and pandas have no type for dates: they store them as midnights."""
    return {"days" if text.str.contains(r"^[-0-9]+( 00:00:00[.0]*)?$").all() else "hours"}


def _typed(cells: pl.Series, midnight_is_date: bool) -> Times:
    moments = cells.dt.cast_time_unit("us") if cells.dtype == pl.Datetime else None
    if moments is None:
        return Times(cells.cast(pl.Datetime("us"), strict=False).to_numpy(), date_only=True)
    if zone := getattr(cells.dtype, "time_zone", None):
        local = None if zone == "UTC" else moments.dt.replace_time_zone(None).to_numpy()
        return Times(moments.to_numpy(), zoned=True, local=local)
    if not midnight_is_date:
        return Times(moments.to_numpy())
    return Times(moments.to_numpy(), date_only=_all_or_each(moments.to_physical() % _DAY == 0))


def _all_or_each(flags: pl.Series) -> Mask | bool:
    return True if flags.all() else flags.fill_null(False).to_numpy() if flags.any() else False


def _from_text(text: pl.Series, format: Format) -> Times:
    written = np.full(len(text), "NaT", "datetime64[us]")
    offsets = np.zeros(len(text), "timedelta64[m]")
    timed, zoned = np.zeros((2, len(text)), bool)
    left, rows, order, is_tidied = text, np.arange(len(text)), None, False
    for _ in range(_MOST_LAYOUTS):
        if left.has_nulls() or (format.missing and len(left) == len(text)):
            filled = ~is_blank(left, format.missing) if format.missing else left.is_not_null()
            left, rows = left.filter(filled), rows[np.asarray(filled)]
        if left.is_empty():
            break
        found = re.fullmatch(_STAMP, left[0]) if len(left[0]) < 60 else None
        parts = "".join(map(_kind_of_part, found.group("a", "b", "c"))) if found else ""
        directives, problem = _DATES.get(parts, ""), _NOT_A_DATE
        if needs_order := parts in ("nnY", "nnn"):
            order = format.date_order or min(format.shown(_order), default=None)
            directives = "md" + directives[2] if order == "mdy" else directives
            side = "month" if order == "mdy" else "day"
            problem = f"is not a date with the {side} first. Correct it, or check --date-order."
        moments, minutes = _parsed(left, found, directives) if found and directives else (None, 0)
        if found is None or moments is None or np.isnat(moments[0]):
            if is_tidied and _NAMED_ZONE.search(left[0]):
                problem = "names its zone, as several zones may. Write its offset, such as -05:00."
                raise BadCell(int(rows[0]), problem, "not_a_date")
            if is_tidied:
                raise BadCell(int(rows[0]), problem if order else _NOT_A_DATE, "not_a_date")
            left, is_tidied = _tidied(left), True
            continue
        read = ~np.isnat(moments)
        if needs_order and order is None:
            dates = pl.Series(moments).dt
            if (differ := dates.day() != dates.month()).any():
                remedy = "Say which with --date-order dmy or --date-order mdy."
                problem = f"could be day-first or month-first. {remedy}"
                raise BadCell(int(rows[differ.arg_true()[0]]), problem, "date_order", "date_order")
        at = slice(None) if len(rows) == len(text) else rows
        written[at], offsets[at] = moments, minutes
        timed[at], zoned[at] = bool(found["H"]), bool(found["utc"] or found["offset"])
        left, rows = left.filter(~read), rows[~read]
    else:
        raise BadCell(int(rows[0]), "is one of too many ways to write a date. Write all alike.")
    is_zoned = bool(timed.any()) and format.shown(_zone) == {"zoned"}
    if (odd := timed & (zoned != is_zoned)).any():
        has, others = ("no", "one") if is_zoned else ("a", "none")
        problem = f"has {has} time zone, but other times in the column have {others}."
        raise BadCell(int(odd.argmax()), f"{problem} Give a zone to all of them or to none.")
    bare = ~timed & ~np.isnat(written)
    date_only = not timed.any() or (bare if bare.any() else False)
    if offsets.view(np.int64).any():
        return Times(written - offsets, is_zoned, date_only, order=order, local=written)
    return Times(written, is_zoned, date_only, order=order)


def _kind_of_part(part: str | None) -> str:
    return "" if part is None else "b" if part.isalpha() else "nn?Y"[len(part) - 1]


def _parsed(text: pl.Series, found: re.Match[str], date: str) -> tuple[NDArray[Any], Any]:
    """The cells that are laid out as `found` is, as written, and their zones' minutes."""
    clock = {"H": "I" if found["p"] else "H", "M": "M", "S": "S", "f": ".f", "p": "p"}
    cell, offset = found[0], found["offset"] or ""
    layout, shape, done = "", "", 0
    for name, directive in (dict(zip("abc", date, strict=False)) | clock).items():
        if found[name]:
            directive = "B" if directive == "b" and len(found[name]) > 3 else directive
            between, done = cell[done : found.start(name)], found.end(name)
            layout += f"{between}%{directive}"
            shape += pl.escape_regex(between) + _SHAPES.get(directive, "[0-9]{1,2}")
    rest = cell[done : len(cell) - len(offset)]
    shape += pl.escape_regex(rest) + "[-+:0-9]" * len(offset)
    # The stamps that programs write need no check of their shape, which takes as long as parsing.
    if date != "Ymd" or not (text.str.len_bytes() == len(cell)).all():
        text = text.set(~text.str.contains(f"(?i)^{shape}$"), None)
    minutes: Any = 0
    if offset:
        minutes, spread = by_distinct(text.str.tail(len(offset)), _minutes)
        minutes, text = minutes[spread], text.str.head(-len(offset))
    if "d" not in date:
        text, layout = "1 " + text, "%d " + layout
    moments = text.str.to_datetime(layout + rest, time_unit="us", strict=False, cache=False)
    if "y" in date and (late := moments.dt.year() == 2069).any():
        moments = moments.dt.offset_by("-100y").zip_with(late, moments)  # As POSIX has it.
    if offset:
        moments = moments.set(pl.Series(np.isnat(minutes)), None)
    return moments.to_numpy(), minutes


def _minutes(offsets: pl.Series) -> NDArray[Any]:
    parts = offsets.str.extract_groups(r"^([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?$")
    sign, hours, minutes = parts.struct.unnest()
    whole = (hours.cast(pl.Int64) * 60 + minutes.cast(pl.Int64).fill_null(0)) * 60_000
    return (-whole).zip_with(sign == "-", whole).cast(pl.Duration("ms")).to_numpy()


def _tidied(text: pl.Series) -> pl.Series:
    """Without padding and markers, and with the rarer spellings as commoner ones."""
    text = trimmed(text).set(pl.Series(is_blank(text, ())), None).str.to_lowercase()
    for pattern, replacement in _RESPELLINGS.items():
        text = text.str.replace(pattern, replacement)
    mondays = (text + "-1").str.to_date("%G-w%V-%u", strict=False)
    return mondays.cast(pl.String).fill_null(text)


def _order(text: pl.Series) -> set[str]:
    high, low = "(1[3-9]|[23][0-9])(st|nd|rd|th)?[-/., ]+", "(0?[1-9]|1[0-2])[-/., ]+"
    start = "(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    day, month = (text.str.contains(f"{start}{one}[0-9]").sum() for one in (high + low, low + high))
    return {"dmy" if day >= month else "mdy"} if day or month else set()


def _zone(text: pl.Series) -> set[str]:
    timed = text.filter(text.str.contains("(?i)[0-9][:t][0-9]|^[0-9]{8} "))
    zoned = timed.str.contains(r"(?i)(z|utc|gmt|[:t][0-9.,: apm]+[+-][0-9:]+|(utc|gmt) ?[+-].+)$")
    return {"zoned" if 2 * zoned.sum() >= len(timed) else "bare"} if len(timed) else set()
