"""Any source of forecasts becomes a table that remembers its row numbers."""

from brierly.read.expression import is_simple_expression
from brierly.read.files import Upload
from brierly.read.labels import Labels, label_key
from brierly.read.opening import open_source
from brierly.read.options import Reading
from brierly.read.source import Part, Source
from brierly.read.table import Table
from brierly.read.times import Times, parse_time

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
