"""A bounded sample of a source's rows, the same however they are read afterwards."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from brierly.sources.parquet import ParquetFile
from brierly.sources.shaped import ShapedSource
from brierly.sources.source import Piece, Source, Store
from brierly.sources.table import Table
from brierly.sources.text import TextFile

# Rows that belong together often lie together, and a sorted file shows few dates at its start.
# So the sample is whole stretches, from all over the source.
_STRETCHES = 16
# A stretch of Parquet costs a whole page of each column, so a small file gets fewer.
_FEWEST_STRETCHES, _PARQUET_ROWS = 4, 800_000


def sample_of(
    source: Source,
    rows: int,
    columns: Sequence[str],
    numeric: Collection[str],
    carried: Collection[str],
) -> Table:
    """About so many rows, or all, read as `Source.read` would. Their numbers mean nothing."""
    if source.estimated_rows() <= 1.25 * rows:
        return source.read(columns, numeric, carried)
    if isinstance(source, ShapedSource):
        # Only it knows where its rows may be cut.
        return next(source.parts(rows)).read(columns, numeric)
    stores = sorted(source.stores, key=lambda store: store.name)
    ends = np.cumsum([store.estimated_rows() for store in stores])
    count = _STRETCHES
    if isinstance(stores[0], ParquetFile):
        count = min(max(int(ends[-1]) // _PARQUET_ROWS, len(stores), _FEWEST_STRETCHES), count)
    middles = (np.arange(count) + 0.5) / count * ends[-1]
    shares = np.bincount(np.searchsorted(ends, middles)).tolist()
    pieces = [
        piece
        for store, many in zip(stores, shares, strict=False)
        if many
        for piece in _stretches(store, rows // count, many)
    ]
    return source.layout.read(lambda: pieces, columns, numeric, carried)


def _stretches(store: Store, rows: int, many: int) -> Iterator[Piece]:
    if isinstance(store, TextFile):
        return iter([store.stretches(rows, many)])
    pieces = max(store.estimated_rows() // rows, 1)
    wanted = set(np.linspace(0, pieces - 1, many).round().astype(int).tolist())
    return (one for at, one in enumerate(islice(store.pieces(rows), pieces)) if at in wanted)
