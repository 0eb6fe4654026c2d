"""Parquet and Arrow files, read a slice at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.sources.arrow import allow_any_zone
from brierly.sources.files import File
from brierly.sources.header import check_header
from brierly.sources.options import MOST_CELLS
from brierly.sources.rows import Chunk, Run

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def _scan(file: File) -> pl.LazyFrame:
    allow_any_zone()
    with file.stored() as stream:
        scan: Any = pl.scan_ipc if stream.read(5) == b"ARROW" else pl.scan_parquet
    frame: pl.LazyFrame = scan(file.origin, glob=False, hive_partitioning=False)
    for key, value in file.partition:
        if key not in frame.collect_schema():
            frame = frame.with_columns(pl.lit(value.replace(_NO_PARTITION, "")).alias(key))
    return frame


@frozen
class ParquetSlice:
    file: File
    columns: tuple[str, ...]
    start: int
    rows: int

    def read(self, columns: Sequence[str], numeric: Collection[str]) -> Chunk:
        name = self.file.name
        wanted = [pl.nth(self.columns.index(column)).alias(column) for column in columns]
        try:
            frame = _scan(self.file).slice(self.start, self.rows).select(wanted).collect()
        except _FAULTS as error:
            reason = printable(str(error).partition("\n")[0])[:200]
            raise InputError(
                f"{name} cannot be read ({reason}). Export it again as CSV.", code="unreadable"
            ) from None
        if not columns:
            frame = pl.DataFrame(height=self.rows)
        elif frame.height != self.rows:
            raise InputError(
                f"{name} changed while it was being read. Run it again.", code="source_changed"
            )
        return Chunk(frame, Run(name, self.start + 1, self.rows))


class ParquetFile:
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    def __init__(self, file: File) -> None:
        self.file, self.name = file, file.name
        try:
            scan = _scan(file)
            self.columns = tuple(name.strip() for name in scan.collect_schema())
            self.height: int = scan.select(pl.len()).collect().item()
        except _FAULTS:
            raise file.damaged("Parquet") from None
        check_header(file.name, self.columns)
        # A few kilobytes of Parquet can stand for billions of rows.
        if file.uploaded and self.height * len(self.columns) > MOST_CELLS:
            raise InputError(
                f"{file.name} has more cells than the limit of {MOST_CELLS:,} for an upload. "
                "Use the command line.",
                code="too_large",
            )

    def estimated_rows(self) -> int:
        return self.height

    def pieces(self, rows: int | None) -> Iterator[ParquetSlice]:
        step = rows or max(1, self.height)
        for start in range(0, max(1, self.height), step):
            yield ParquetSlice(self.file, self.columns, start, min(step, self.height - start))
