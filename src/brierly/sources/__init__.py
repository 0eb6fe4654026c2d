"""Any source of forecasts becomes a table that remembers its row numbers."""

from brierly.cells.labels import Labels, label_key
from brierly.cells.times import Times, parse_time
from brierly.sources.expression import is_simple_expression
from brierly.sources.files import Upload
from brierly.sources.opening import open_source
from brierly.sources.options import Reading
from brierly.sources.source import Part, Source
from brierly.sources.table import Table

__all__ = [
    "Labels",
    "Part",
    "Reading",
    "Source",
    "Table",
    "Times",
    "Upload",
    "is_simple_expression",
    "label_key",
    "open_source",
    "parse_time",
]
