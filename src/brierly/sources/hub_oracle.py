"""A hub's outcomes: its oracle output, as one row for each thing observed."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.options import Options
from brierly.sources.frames import from_polars
from brierly.sources.hub_files import MODEL, TYPE, TYPE_ID, as_text, tidied
from brierly.sources.join import joined, key_pairs
from brierly.sources.opening import open_source
from brierly.sources.options import Reading
from brierly.sources.plain_headers import as_text as as_typed
from brierly.sources.source import Layout, Source
from brierly.sources.table import Table

_ORACLE = "oracle_value"
# A time series of the target, given as --truth, will do for forecasts of a number.
_OBSERVED = (_ORACLE, "observation")
# For each of these, the oracle's value is the number observed.
_OF_A_NUMBER = ("quantile", "sample", "mean", "median")


@frozen
class OracleSource(Source):
    """The rows of `whole` that serve one output type."""

    whole: Source

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.whole.paths

    def digest(self, of_files: list[str] | None = None) -> str:
        return self.whole.digest()


def open_oracle(folder: Path, reading: Reading) -> Source:
    names = (f"oracle-output{suffix}" for suffix in (".csv", ".parquet", ""))
    found = [path for name in names if (path := folder / "target-data" / name).exists()]
    if not found:
        raise InputError(
            f"{printable(folder)} has no outcomes: there is no target-data/oracle-output.csv or "
            f".parquet. Add it, or name a file with the tasks' columns and {_ORACLE} as --truth.",
            code="option_needed",
            option="truth",
        )
    if len(found) > 1:
        raise InputError(
            f"{listed(map(printable, found))} all hold the hub's outcomes. Keep one, or choose it "
            "with --truth.",
            code="ambiguous",
            option="truth",
        )
    is_text = found[0].is_dir() and any(found[0].rglob("*.csv"))
    return open_source(found[0] / "**" / "*.csv" if is_text else found[0], reading)


def with_oracle(
    source: Source, oracle: Source, tasks: list[str], kind: str, options: Options
) -> tuple[Source, dict[str, Any]]:
    """The forecasts with their outcomes, joined by the task columns that both have."""
    keys = [name for name in tasks if name in oracle.columns and name != MODEL]
    named = oracle.find(as_typed(options.outcome)) if options.outcome else None
    value = named or next((name for name in _OBSERVED if name in oracle.columns), None)
    if value is None or not keys:
        raise InputError(
            f"{oracle.name} needs the column {quoted(_ORACLE)}, and those of the hub's tasks that "
            f"say what was observed, among {listed(map(quoted, tasks[1:]))}. It has "
            f"{listed(map(quoted, oracle.columns), 20)}.",
            code="no_column",
            option="truth",
        )
    table = oracle.read(oracle.columns, carried={*oracle.columns} - {*keys, value, TYPE, TYPE_ID})
    table = _of_categories(table, value) if kind == "pmf" else _of_numbers(table, kind)
    frame = table.frame.with_columns(_tidy(table.frame[key]) for key in keys)
    # A column may serve only another output type, as the horizon does a rate of change.
    keys = [key for key in keys if frame[key].count()] or keys
    rows = np.arange(table.height)
    names, numbers = table.origins.names(rows).cast(pl.String), table.row_numbers(rows)
    stores = [
        replace(from_polars(frame.filter(mine), name), numbers=numbers[mine.to_numpy()])
        for name in names.unique(maintain_order=True).to_list() or [oracle.name]
        for mine in [names == name]
    ]
    layout = Layout(oracle.name, oracle.columns, frozenset(), table.reading, oracle.layout.decimal)
    truth = OracleSource(layout, tuple(stores), (), oracle)
    pairs = key_pairs(source, truth, [(key, key) for key in keys])
    columns = {name: name for name in oracle.columns if name not in (*tasks, TYPE, TYPE_ID)}
    shaped = joined(source, truth, pairs, columns, is_archive=True)
    return shaped, {} if options.outcome else {"outcome": value}


def _tidy(cells: pl.Series) -> pl.Series:
    text = as_text(cells)
    names = text.drop_nulls().unique()
    return text.replace(names, pl.Series([*map(tidied, names)], dtype=pl.String))


def _types(table: Table) -> pl.Series:
    return _tidy(table.frame[TYPE]).str.to_lowercase().fill_null("")


def _of_numbers(table: Table, kind: str) -> Table:
    """The outcome is repeated for each output type; one type's rows stand in for another's."""
    if TYPE not in table.frame.columns:
        return table
    own = (types := _types(table)) == kind
    return table.filter((own if own.any() else types.is_in([*_OF_A_NUMBER, ""])).to_numpy())


def _of_categories(table: Table, value: str) -> Table:
    """The oracle gives the category that was observed a 1, and the others a 0."""
    if TYPE_ID not in table.frame.columns:
        if value != _ORACLE:
            return table
        raise InputError(
            f"{table.origins.runs[0].name} has no column {quoted(TYPE_ID)}, so it cannot say "
            "which category was observed. Add its pmf rows.",
            code="no_column",
            column=TYPE_ID,
        )
    if TYPE in table.frame.columns:
        table = table.filter((_types(table) == "pmf").to_numpy())
    marks = table.numbers(value)
    if (wrong := ~(np.isin(marks, (0, 1)) | np.isnan(marks))).any():
        problem = "is neither 1, for the category observed, nor 0. Correct it."
        raise table.refuse(value, int(wrong.argmax()), problem)
    table = table.filter(marks == 1)
    observed = _tidy(table.frame[TYPE_ID]).alias(value)
    return replace(table, frame=table.frame.with_columns(observed))
