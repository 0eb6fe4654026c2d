"""Parquet files, read a slice at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from brierly.errors import InputError
from brierly.sources.files import File
from brierly.sources.header import check_header
from brierly.sources.options import MOST_CELLS
from brierly.sources.rows import Chunk, Run

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def _scan(file: File) -> pl.LazyFrame:
    return pl.scan_parquet(file.origin, glob=False, hive_partitioning=False)


@dataclass(frozen=True)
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
        except _FAULTS:
            raise self.file.damaged("Parquet") from None
        if not columns:
            frame = pl.DataFrame(height=self.rows)
        elif frame.height != self.rows:
            raise InputError(f"{name} changed while it was being read. Run it again.")
        return Chunk(frame, Run(name, self.start + 1, self.rows))


class ParquetFile:
    notes: tuple[str, ...] = ()
    decimal: str | None = None

    def __init__(self, file: File) -> None:
        self.file, self.name = file, file.name
        try:
            self.columns = tuple(name.strip() for name in _scan(file).collect_schema())
            self.height: int = _scan(file).select(pl.len()).collect().item()
        except _FAULTS:
            raise file.damaged("Parquet") from None
        check_header(file.name, self.columns)
        # A few kilobytes of Parquet can stand for billions of rows.
        if file.uploaded and self.height * len(self.columns) > MOST_CELLS:
            raise InputError(
                f"{file.name} has more cells than the limit of {MOST_CELLS:,} for an upload. "
                "Use the command line."
            )

    def estimated_rows(self) -> int:
        return self.height

    def pieces(self, rows: int | None) -> Iterator[ParquetSlice]:
        step = rows or max(1, self.height)
        for start in range(0, max(1, self.height), step):
            yield ParquetSlice(self.file, self.columns, start, min(step, self.height - start))
