"""Tables in memory: Polars, pandas, Arrow, and dicts of arrays."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.numbers import spelled
from brierly.cells.text import Integers, Mask
from brierly.errors import InputError, printable, quoted
from brierly.frozen import frozen
from brierly.sources.arrow import allow_any_zone, in_zone, is_foreign, plain
from brierly.sources.header import check_header
from brierly.sources.rows import Chunk, Run


@frozen
class Slice:
    """Some rows of a table in memory. Sent to another process, it takes only those rows along."""

    table: "Frame"
    start: int
    rows: int

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        table, rows = self.table, slice(self.start, self.start + self.rows)
        cells = {
            name: portable(table.series(name).slice(self.start, self.rows)) for name in columns
        }
        if table.numbers is None:
            run = Run(table.name, table.first + self.start, self.rows)
        else:
            run = Run(table.name, 0, self.rows, table.numbers[rows])
        fractions = {name: mask[rows] for name, mask in table.fractions.items() if name in cells}
        frame = pl.DataFrame(cells) if cells else pl.DataFrame(height=self.rows)
        return Chunk(frame, run, (), fractions)

    def __reduce__(self) -> tuple[Any, ...]:
        table, rows = self.table, slice(self.start, self.start + self.rows)
        part = Frame(
            table.name,
            table.columns,
            [portable(table.load(at)[rows]) for at in range(len(table.columns))],
            self.rows,
            first=table.first + self.start,
            numbers=None if table.numbers is None else table.numbers[rows],
            fractions={name: mask[rows] for name, mask in table.fractions.items()},
        )
        return Slice, (part, 0, self.rows)


@dataclass(eq=False, repr=False)
class Frame:
    """Columns by position. One given as a function is converted when it is first used."""

    name: str
    columns: tuple[str, ...]
    cells: list[pl.Series | Callable[[], pl.Series]]
    height: int
    first: int = 1
    numbers: Integers | None = None
    fractions: dict[str, Mask] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    def __post_init__(self) -> None:
        check_header(self.name, self.columns)

    def load(self, position: int) -> pl.Series:
        cells = self.cells[position]
        if not isinstance(cells, pl.Series):
            cells = self.cells[position] = cells()
        return cells

    def series(self, column: str) -> pl.Series:
        return self.load(self.columns.index(column))

    def estimated_rows(self) -> int:
        return self.height

    def pieces(self, rows: int | None) -> Iterator[Slice]:
        step = rows or max(1, self.height)
        for start in range(0, max(1, self.height), step):
            yield Slice(self, start, min(step, self.height - start))

    def digest(self) -> str:
        """A hash of the names and values, whatever library held them and however chunked."""
        digest = hashlib.sha256()
        for position, name in enumerate(self.columns):
            cells = portable(self.load(position))
            digest.update(f"{len(name)}:{name}:{len(cells)}:".encode())
            while isinstance(cells.dtype, pl.Array | pl.List):
                cells = cells.explode()
            if cells.dtype.is_float():
                for start in range(0, len(cells), 2**20):
                    values = cells.slice(start, 2**20).to_numpy()
                    if (gaps := np.isnan(values)).any():
                        values = np.where(gaps, np.float64(np.nan), values)  # There are many NaNs.
                    digest.update(np.ascontiguousarray(values, "<f8").data)
                continue
            gaps = cells.is_null().to_numpy() if cells.has_nulls() else np.zeros(len(cells), bool)
            digest.update(np.packbits(gaps).data)
            if cells.dtype.is_signed_integer() and cells.dtype != pl.Int128:
                filled = cells.fill_null(0) if cells.has_nulls() else cells
                digest.update(np.ascontiguousarray(filled.to_numpy(), "<i8").data)
                continue
            for start in range(0, len(cells), 2**18):
                text = _as_text(cells.slice(start, 2**18))
                text = text.fill_null("") if text.has_nulls() else text
                digest.update(text.str.len_bytes().to_numpy().astype("<u4").data)
                digest.update(text.str.join("")[0].encode())
        return digest.hexdigest()


def with_single_values(frame: pl.DataFrame, source: str, carried: Collection[str]) -> pl.DataFrame:
    """With types that the cell rules take, except in the columns that are only carried along."""
    for name, kind in zip(frame.columns, frame.dtypes, strict=True):
        if name in carried or _casts_to_text(kind):
            continue
        if kind.is_nested() or kind == pl.Duration:
            what = "lists or records" if kind.is_nested() else "durations"
            raise InputError(
                f"{source}, column {quoted(name)} holds {what}. Give each value a column of its "
                "own, as numbers (such as days) or text.",
                code="bad_column",
                column=name,
            )
        frame = frame.with_columns(plain(frame[name]).alias(name))
    return frame


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """With lists, records, bytes and durations as text."""
    odd = [name for name, kind in frame.schema.items() if not _casts_to_text(kind)]
    return frame.with_columns(_as_text(frame[name]).alias(name) for name in odd) if odd else frame


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Where files give one column different types, it becomes text, and the cell rules decide."""
    if len(frames) == 1:
        return frames[0]
    if not frames[0].width:
        return pl.DataFrame(height=sum(frame.height for frame in frames))
    for name in frames[0].columns:
        kinds = {frame[name].dtype for frame in frames} - {pl.Null()}
        if len(kinds) > 1 and not all(kind.is_integer() for kind in kinds):
            frames = [
                frame.with_columns(spelled(flattened(frame[[name]])[name]).alias(name))
                for frame in frames
            ]
    return pl.concat(frames, how="vertical_relaxed")


def _casts_to_text(kind: pl.DataType) -> bool:
    return not (kind.is_nested() or is_foreign(kind) or kind in (pl.Object, pl.Duration))


def portable(cells: pl.Series) -> pl.Series:
    return _as_text(cells) if cells.dtype == pl.Object else cells


def _as_text(cells: pl.Series) -> pl.Series:
    if (cells := plain(cells)).dtype == pl.String:
        return cells
    return cells.cast(pl.String) if _casts_to_text(cells.dtype) else _text_of(cells.to_list())


def _text_of(values: Sequence[Any]) -> pl.Series:
    texts = [None if v is None else str(v).encode(errors="replace").decode() for v in values]
    return pl.Series(texts, dtype=pl.String)


def _header(name: object) -> str:
    return str(name).strip().encode(errors="replace").decode()


def from_polars(frame: pl.DataFrame, name: str = "the table") -> Frame:
    return Frame(name, tuple(map(_header, frame.columns)), list(frame.get_columns()), frame.height)


def from_object(source: Any) -> Frame:
    if isinstance(source, Mapping):
        return from_mapping(source)
    if _is_pandas(source) and hasattr(source, "columns"):
        return _from_pandas(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return from_mapping({name: source[name] for name in source.dtype.names})
    if hasattr(source, "column_names") and hasattr(source, "columns"):  # PyArrow's own tables
        cells = [_later(column) for column in source.columns]
        return Frame("the table", tuple(map(_header, source.column_names)), [*cells], len(source))
    try:
        if isinstance(source, pl.LazyFrame):
            source = source.collect()
        elif hasattr(source, "__arrow_c_stream__") and not isinstance(source, pl.DataFrame):
            allow_any_zone()
            source = source if _is_pandas(source) else pl.DataFrame(source)
    except (pl.exceptions.PolarsError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The table cannot be read: {printable(error)[:300]}", code="unreadable"
        ) from None
    if isinstance(source, pl.DataFrame):
        return from_polars(source)
    raise InputError(
        f"Type {type(source).__name__} is not a source. Give a path, a Polars, pandas or Arrow "
        'table, or a dict of columns such as {"p": [0.7, 0.2], "y": [1, 0]}.',
        code="not_a_table",
    )


def from_mapping(source: Mapping[Any, Any], name: str = "the table") -> Frame:
    indexed = [(key, cells) for key, cells in source.items() if _is_pandas(cells)]
    indexed = [(key, cells) for key, cells in indexed if hasattr(cells, "index")]
    for key, cells in indexed[1:]:
        if not cells.index.equals(indexed[0][1].index):
            raise InputError(
                f"The series {quoted(indexed[0][0])} and {quoted(key)} have different indexes, so "
                "their rows cannot be paired. Align them first, as with pandas.concat(axis=1).",
                code="unpaired",
            )
    lengths = {}
    for key, cells in source.items():
        listlike = hasattr(cells, "__len__") and not isinstance(cells, str | bytes | Mapping | set)
        if not listlike or getattr(cells, "ndim", 1) not in (1, 2):
            raise InputError(
                f"{name}, column {quoted(key)} is not a list of values, nor a matrix. "
                "Give each column one value, or one list, for each row.",
                code="not_a_table",
            )
        lengths[len(cells)] = key
    if len(lengths) > 1:
        (one, first), (other, second), *_ = lengths.items()
        raise InputError(
            f"{name}: column {quoted(first)} has {one:,} values but {quoted(second)} has "
            f"{other:,}. Give each column one value for each row.",
            code="bad_shape",
        )
    # Models hand out one value for each row as a matrix of one column.
    cells = [_later(cells[:, 0] if _is_one_column(cells) else cells) for cells in source.values()]
    return Frame(name, tuple(map(_header, source)), list(cells), next(iter(lengths), 0))


def _is_one_column(cells: Any) -> bool:
    return getattr(cells, "shape", ())[1:] == (1,) and not hasattr(cells, "columns")


def _from_pandas(frame: Any) -> Frame:
    names = [_header(name) for name in frame.columns]
    cells: list[pl.Series | Callable[[], pl.Series]] = [
        _later(column) for _, column in frame.items()
    ]
    for level, name in enumerate(frame.index.names):
        if name is not None and _header(name) not in names:
            names.append(_header(name))
            cells.append(_later(frame.index.get_level_values(level)))
    return Frame("the table", tuple(names), cells, len(frame))


def _is_pandas(value: object) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(value).__mro__)


def _later(cells: Any) -> Callable[[], pl.Series]:
    return lambda: to_series(cells)


def to_series(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if _is_pandas(cells):
        return _from_pandas_column(cells)
    if isinstance(cells, np.ma.MaskedArray):
        return _without(to_series(cells.data), np.ma.getmaskarray(cells))
    if hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__"):
        allow_any_zone()
        too_long = "decimal256" in str(getattr(cells, "type", ""))  # Polars has no such type.
        return pl.Series(cells.cast("string") if too_long else cells)
    if hasattr(cells, "detach"):  # PyTorch hands out no tensor that is being trained, or on a GPU.
        cells = cells.detach().cpu()
        cells = cells.float() if "bfloat" in str(cells.dtype) else cells
    if hasattr(cells, "__array__"):
        array = np.asarray(cells)
        if array.dtype.kind in "Mm":
            return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
        if array.dtype.kind in "biuf":
            native = array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64
            return pl.Series(array.astype(native, copy=False))
        cells = (
            np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
        ).tolist()
    return from_list(cells if isinstance(cells, list) else list(cells))


def from_list(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list, tuple, np.ndarray}:
        return _nested(values, kinds)
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        if kinds == {int, float} and not any(type(v) is int and abs(v) > 2**53 for v in values):
            return pl.Series(values, dtype=pl.Float64)
        if len(kinds) == 1 and issubclass(kinds.pop(), int | float | str | np.number):
            return pl.Series(values)
    # Dates and mixed values are read as a file's cells would be.
    text = _text_of(values)
    floats = pl.Series([v if isinstance(v, float) else None for v in values], dtype=pl.Float64)
    return spelled(floats).fill_null(text)


def _nested(values: list[Any], kinds: set[type]) -> pl.Series:
    """Lists of numbers as such, and anything else as JSON, whose records may differ."""
    if kinds <= {list, tuple, np.ndarray}:
        with suppress(TypeError, ValueError):
            if (matrix := np.array(values)).ndim == 2 and matrix.dtype.kind in "iuf":
                return to_series(matrix)

    def as_json(value: Any) -> str:
        return json.dumps(value, default=lambda v: getattr(v, "tolist", v.__str__)())

    return _text_of([v if v is None or isinstance(v, str) else as_json(v) for v in values])


def _from_pandas_column(cells: Any) -> pl.Series:
    """Through NumPy, since Polars needs PyArrow for pandas' own types."""
    dtype, array = cells.dtype, getattr(cells, "array", cells)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return to_series(cells.to_numpy())
    if hasattr(dtype, "categories"):
        values = portable(_from_pandas_column(dtype.categories))
        return values.extend_constant(None, 1).gather(array.codes)
    if getattr(dtype, "tz", None) is not None:
        is_fixed = dtype.tz.utcoffset(None) is not None
        offset = datetime(2000, 1, 1, tzinfo=dtype.tz).isoformat()[19:] if is_fixed else "UTC"
        return in_zone(
            to_series(array.tz_convert(None).to_numpy()), getattr(dtype.tz, "key", offset)
        )
    if getattr(dtype, "storage", None) == "pyarrow":
        return to_series(array.__arrow_array__())
    if hasattr(dtype, "numpy_dtype"):
        values = to_series(cells.to_numpy(dtype=dtype.numpy_dtype, na_value=0))
        return _without(values, np.asarray(cells.isna()))
    if str(dtype).startswith("period"):
        return to_series(array.to_timestamp().to_numpy())
    objects = cells.to_numpy(dtype=object, copy=True)
    objects[np.asarray(cells.isna())] = None
    return from_list(objects.tolist())


def _without(cells: pl.Series, gaps: Mask) -> pl.Series:
    return pl.select(pl.when(pl.Series(~gaps)).then(cells)).to_series() if gaps.any() else cells
