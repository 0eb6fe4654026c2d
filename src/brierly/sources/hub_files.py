"""A hub's model output, read once into a row for each forecast.

Thousands of small files in a fixed format are parsed many at a time. A file that is not quite
plain goes to the ordinary reader, which reads it or says what is wrong.
"""

import csv
import hashlib
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from brierly import progress
from brierly.cells.labels import folded
from brierly.cells.text import Integers
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.sources.keys import numbered
from brierly.sources.opening import open_source
from brierly.sources.options import Reading
from brierly.sources.pivot import LEVEL_DIGITS, level_name, positions, rows_by_slot
from brierly.sources.records import NEWLINE, count
from brierly.sources.rows import Origins, Run
from brierly.sources.shaped import origins_at
from brierly.sources.survey import Survey
from brierly.sources.table import Table

MODEL, TYPE, TYPE_ID, VALUE = "model_id", "output_type", "output_type_id", "value"
_TYPES = ("quantile", "sample", "pmf", "cdf", "mean", "median")
_WHOLE = re.compile(r"^(-?\d+)\.0+$")
# Long enough for Polars' fixed costs to vanish, and short enough to take little memory.
_GROUP_BYTES = 2**24
# Polars spreads the parsing over all cores; this many groups keep them busy in between.
_GROUPS_AT_ONCE = 3


@frozen
class Submission:
    model: str
    path: Path
    name: str


@frozen
class HubBlock:
    """Some forecasts: their model and task, and a column of `values` for each slot.

    `types` are all the output types that the files had.
    """

    tasks: pl.DataFrame
    values: pl.DataFrame
    runs: tuple[Run, ...]
    types: frozenset[str]


@frozen
class _Loaded:
    """`header` is the first line of a CSV file, and `body` the whole lines under it."""

    file: Submission
    sha256: str
    header: bytes
    body: memoryview
    lines: int


def read_blocks(
    files: Sequence[Submission], output_type: str, reading: Reading
) -> tuple[list[HubBlock], list[str]]:
    """The forecasts of one output type, and each file's digest."""
    groups = list(_groups(files))
    pool = ThreadPoolExecutor(_GROUPS_AT_ONCE)
    try:
        work = pool.map(partial(_read_group, output_type, reading), groups)
        found = list(progress.tracked("Reading", work, len(groups)))
    finally:
        pool.shutdown(cancel_futures=True)
    return [b for blocks, _ in found for b in blocks], [d for _, digests in found for d in digests]


def _groups(files: Sequence[Submission]) -> Iterator[list[Submission]]:
    group: list[Submission] = []
    size = 0
    for file in files:
        group.append(file)
        size += file.path.stat().st_size if file.path.exists() else 0
        if size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    yield group


def _read_group(
    output_type: str, reading: Reading, files: list[Submission]
) -> tuple[list[HubBlock], list[str]]:
    loaded = list(map(_load, files))
    blocks = []
    for _, alike in groupby(loaded, lambda one: one.header):
        for some, table in _tables(list(alike), reading):
            blocks.append(_block(table, [one.file.model for one in some], output_type))
    return blocks, [one.sha256 for one in loaded]


def _load(file: Submission) -> _Loaded:
    try:
        content = file.path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{file.name} cannot be read: {error.strerror}.", code="unreadable"
        ) from None
    digest = hashlib.sha256(f"{file.model}\0".encode(errors="replace"))
    digest.update(content)
    if file.path.suffix.lower() != ".csv":
        return _Loaded(file, digest.hexdigest(), b"", memoryview(b""), 0)
    content += b"" if content.endswith(b"\n") else b"\n"
    cut, lines = content.find(b"\n") + 1, count(content, NEWLINE) - 1
    return _Loaded(file, digest.hexdigest(), content[:cut], memoryview(content)[cut:], lines)


def _tables(files: list[_Loaded], reading: Reading) -> Iterator[tuple[list[_Loaded], Table]]:
    if (table := _plain(files, reading)) is not None:
        yield files, table
    elif len(files) > 1:
        for half in (files[: len(files) // 2], files[len(files) // 2 :]):
            yield from _tables(half, reading)
    else:
        yield files, _ordinary(files[0].file, reading)


def _plain(files: list[_Loaded], reading: Reading) -> Table | None:
    """Files with one header as one table, unless a cell or row needs a closer look."""
    header = files[0].header.decode("utf-8-sig", "replace").rstrip("\r\n")
    is_usual = not (reading.encoding or reading.separator or reading.missing or "\r" in header)
    names = [name.strip() for name in next(csv.reader([header[:9999]]))] if is_usual else []
    if not {TYPE, TYPE_ID, VALUE} <= {*names} or len({*names}) < len(names) or "" in names:
        return None
    schema = {name: pl.Float64 if name == VALUE else pl.String for name in names}
    content = b"".join([files[0].header, *(one.body for one in files)])
    try:
        frame = pl.read_csv(content, has_header=False, skip_lines=1, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    runs = tuple(Run(one.file.name, 2, one.lines) for one in files)
    has_gaps = any(frame[name].has_nulls() for name in (TYPE, VALUE))
    if has_gaps or frame.height != sum(one.lines for one in files):
        return None
    return Table(frame, Origins(runs), reading, Survey(None))


def _ordinary(file: Submission, reading: Reading) -> Table:
    source = open_source(file.path, replace(reading, expected=(TYPE, TYPE_ID, VALUE)))
    if lacking := [name for name in (TYPE, TYPE_ID, VALUE) if name not in source.columns]:
        raise InputError(
            f"{file.name} lacks the column {listed(map(quoted, lacking))}, which all of a hub's "
            "model output has. Correct the file, or move it out of the hub.",
            code="no_column",
            column=lacking[0],
        )
    table = source.read(source.columns, [VALUE])
    numbers = table.row_numbers(np.arange(table.height))
    table = replace(table, origins=Origins((Run(file.name, 0, table.height, numbers),)))
    labels = [as_text(table.frame[name]) for name in source.columns if name != VALUE]
    return replace(table, frame=pl.DataFrame([*labels, table.frame[VALUE]]))


def as_text(cells: pl.Series) -> pl.Series:
    """As a CSV file would have them."""
    if cells.dtype == pl.Datetime and (cells == cells.dt.truncate("1d")).all():
        cells = cells.dt.date()
    elif cells.dtype.is_float():
        cells = cells.fill_nan(None)
    return cells.cast(pl.String)


@lru_cache(maxsize=2**14)
def tidied(text: str | None) -> str | None:
    """Without padding, with 1.0 as 1, and with the hubverse's NA as a gap."""
    text = _WHOLE.sub(r"\1", (text or "").strip())
    return None if text in ("", "NA") else text


def _codes(cells: pl.Series) -> tuple[Integers, list[str | None]]:
    """Each cell's position among the distinct tidied cells, the last of which is a gap."""
    # Most columns come in long runs, of which only the first cell need be looked up.
    hashes = cells.hash().to_numpy()
    ends = np.flatnonzero(hashes[1:] != hashes[:-1])
    has_runs = len(ends) < len(cells) // 4
    heads = np.append(0, ends + 1) if has_runs else ends[:0]
    categories = pl.Categories.random()  # Its own, whose codes run from 0 without gaps.
    coded = (cells.gather(heads) if has_runs else cells).cast(pl.Categorical(categories))
    names = [*map(tidied, categories.to_series().to_list()), None]
    physical = coded.to_physical()
    codes = (physical.fill_null(len(names) - 1) if coded.has_nulls() else physical).to_numpy()
    seen: dict[str | None, int] = {}
    same = [seen.setdefault(name, at) for at, name in enumerate(names)]
    codes = codes if len(seen) == len(same) else np.array(same, np.int32)[codes]
    return np.repeat(codes, np.diff(heads, append=len(cells))) if has_runs else codes, names


def _caseless(codes: Integers, names: list[str | None]) -> Integers:
    keys = folded(pl.Series(names, dtype=pl.String))
    if keys.n_unique() == len(set(names)):
        return codes
    return np.asarray(keys.rank("dense").fill_null(0).to_numpy().take(codes))


def _block(table: Table, models: list[str], output_type: str) -> HubBlock:
    codes, names = _codes(table.frame[TYPE])
    types = np.array([(name or "").lower() for name in names])
    if not {*types[:-1]} <= {*_TYPES} or table.frame[TYPE].has_nulls():
        problem = f"is none of the hubverse's output types, {listed(_TYPES)}. Correct it."
        _refuse_any(table, TYPE, ~np.isin(types, _TYPES)[codes], problem)
    counts = [run.count for run in table.origins.runs]
    file = np.repeat(np.arange(len(models), dtype=np.int32), counts)
    if (types[:-1] != output_type).any():
        wanted = (types == output_type).take(codes)
        table, file = table.filter(wanted), file[wanted]
    keys = [name for name in table.frame.columns if name not in (MODEL, TYPE, TYPE_ID, VALUE)]
    coded = {MODEL: (file, [*models, None])} | {key: _codes(table.frame[key]) for key in keys}
    forecast, first = numbered([file, *(_caseless(*coded[key]) for key in keys)])
    tasks = {
        key: pl.Series(labels, dtype=pl.String).gather(codes[first])
        for key, (codes, labels) in coded.items()
    }
    values = _values(table, forecast, len(first), output_type) if table.height else pl.DataFrame()
    runs = origins_at(table.origins, first).runs
    return HubBlock(pl.DataFrame(tasks), values, runs, frozenset(types[:-1].tolist()))


def _values(table: Table, forecast: Integers, forecasts: int, output_type: str) -> pl.DataFrame:
    values = table.numbers(VALUE)
    _refuse_any(table, VALUE, np.isinf(values), "is infinite. Correct it.")
    if output_type == "pmf":
        _refuse_any(table, VALUE, (values < 0) | (values > 1), "is no probability. Correct it.")
    label, labels = _labels(table, output_type)

    def twice(one: int, other: int) -> InputError:
        problem = (
            f"stands twice in one forecast, first in row {table.row_numbers(np.array([one]))[0]}. "
            "Remove one, or move the file out of the hub."
        )
        return table.refuse(TYPE_ID, other, problem, "repeated_label")

    if output_type == "sample":
        label = positions(forecast, label, twice)
        labels = [f"#{place + 1}" for place in range(label.max() + 1)]
    rows = rows_by_slot(forecast, label, (len(labels), forecasts), twice)
    matrix = np.append(values, np.nan)[rows]
    if np.isnan(values).any():
        # A value left empty is a gap in the forecast, and not one level or sample fewer.
        matrix[:, forecast[np.isnan(values)]] = np.nan
    return pl.DataFrame(dict(zip(labels, matrix, strict=True)))


def _labels(table: Table, output_type: str) -> tuple[Integers, list[str]]:
    """The code of each row's level, category or sample, and the labels."""
    codes, labels = _codes(table.frame[TYPE_ID])
    problem = f"names no {output_type.replace('pmf', 'category')}."
    if output_type == "quantile":
        labels, problem = list(map(_level, labels)), "is not a level between 0 and 1."
    # Threads hand out the codes in no fixed order, and that of categories may mean something.
    order = pl.Series(codes).unique(maintain_order=True) if output_type == "pmf" else None
    slots: dict[str, int] = {}
    slot = np.full(len(labels), -1, np.int32)
    for code in np.flatnonzero(np.bincount(codes)) if order is None else order:
        if (label := labels[code]) is not None:
            slot[code] = slots.setdefault(label, len(slots))
    if output_type == "sample":
        slot[slot >= 0] = np.argsort(np.argsort([*slots]))[slot[slot >= 0]]
    _refuse_any(table, TYPE_ID, (found := slot.take(codes)) < 0, f"{problem} Correct it.")
    return found, list(slots)


def _level(text: str | None) -> str | None:
    try:
        level = round(float(text or ""), LEVEL_DIGITS)
    except ValueError:
        return None
    return level_name(level) if 0 < level < 1 else None


def _refuse_any(table: Table, column: str, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise table.refuse(column, int(wrong.argmax()), problem)
