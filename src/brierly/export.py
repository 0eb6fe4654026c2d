"""CSV that is safe to open in a spreadsheet."""

from pathlib import Path
from typing import IO

import polars as pl

# What starts a formula, in full-width forms too, even after spaces. A cell that starts with an
# apostrophe gets another, so that removing one always gives back the text.
_RISKY = r"^(['\t\r\n]|\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
# A signed number is no formula, and stays a number where a file's cells are passed on as text.
_NUMBER = r"^ *[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?%? *$"


def write_csv(frame: pl.DataFrame, to: IO[bytes]) -> None:
    """Write `frame` so that no text cell or header can run as a formula. Numbers stay numbers."""
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    safe = frame.with_columns(_as_text(text.cast(pl.String)))
    headers = pl.DataFrame({"name": frame.columns}, schema={"name": pl.String})
    safe.columns = headers.select(_as_text(pl.col("name"))).to_series().to_list()
    # Written from Python, a closed pipe is a BrokenPipeError; Polars makes it a bare OSError.
    for start in range(0, max(safe.height, 1), 100_000):
        part = safe.slice(start, 100_000)
        # Quoting all text keeps a cell whole where the spreadsheet splits on semicolons or tabs.
        to.write(part.write_csv(quote_style="non_numeric", include_header=not start).encode())


def read_csv(source: Path) -> pl.DataFrame:
    """The cells that `write_csv` was given, all as text."""
    frame = pl.read_csv(source.read_bytes(), infer_schema=False)
    frame.columns = [name.removeprefix("'") for name in frame.columns]
    return frame.select(pl.all().str.strip_prefix("'"))


def _as_text(cells: pl.Expr) -> pl.Expr:
    return (
        pl.when(cells.str.contains(_NUMBER))
        .then(cells)
        .otherwise(cells.str.replace(_RISKY, "'${1}"))
    )
