"""What every verb's result holds, and the ways to show it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import field, fields, is_dataclass
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict, Unpack

from brierly.frozen import frozen

if TYPE_CHECKING:
    import altair
    import polars
    import xarray

Severity = Literal["error", "warning", "note"]
MOST_ROWS_LISTED = 10_000
# What a label of blank cells is called.
EMPTY = "(empty)"


def unlisted(**how: Any) -> Any:
    """A field that stays out of the JSON."""
    return field(metadata={"json": False}, repr=False, compare=False, **how)


# The code of the note that every page shows beside its verdict.
FOUND_DEPENDENCE = "found_dependence"


@frozen(slots=True)
class Finding:
    """Something that a reader must know. `rows` holds the first 10,000 of `count` row numbers."""

    code: str
    severity: Severity
    message: str
    count: int = 0
    rows: tuple[int, ...] = ()
    why: str | None = None
    remedy: str | None = None


@frozen(slots=True)
class Rows:
    """`read` is `used` plus everything `excluded`, which is counted by reason."""

    read: int
    used: int
    excluded: Mapping[str, int]


@frozen(slots=True)
class Coverage:
    """A forecaster gave `forecasts` on the `of` rows or events that could have been scored."""

    forecaster: str
    forecasts: int
    of: int


@frozen(slots=True)
class Provenance:
    """How a result was made. `options` holds those that were given, from a plan or directly."""

    version: str
    source: str
    data_sha256: str
    plan_sha256: str | None
    seed: int
    level: float
    as_of: str | None
    options: Mapping[str, Any]
    reading: tuple[str, ...]
    command: str
    inputs: tuple[Path, ...] = unlisted(default=())


class ChartChoices(TypedDict, total=False):
    """Which of a result's records a chart draws. Each is a label as the result has it."""

    forecaster: Any
    horizon: Any
    threshold: Any
    category: Any
    group: Any
    a: Any
    b: Any


@frozen(kw_only=True, repr=False)
class Result:
    """`row_tables` makes, on request, the tables that are as long as the input."""

    verb: ClassVar[str]
    rows: Rows
    findings: tuple[Finding, ...]
    made: Provenance
    row_tables: Mapping[str, Callable[[], "polars.DataFrame"]] = unlisted(default_factory=dict)
    # Of a hub with several targets: each target, and the result that it would have alone.
    parts: tuple[tuple[Mapping[str, str | None], "Result"], ...] = unlisted(default=())

    @property
    def failed(self) -> bool:
        """Whether a check failed, for which the command line exits with 3."""
        return False

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data.

        Returns:
            Exactly what `--json` prints.

        References:
            docs/reference.md

        Examples:
            >>> import brierly
            >>> result = brierly.score({"p": [0.7, 0.4], "y": [1, 0]})
            >>> result.to_dict()["rows"]
            {'read': 2, 'used': 2, 'excluded': {}}
        """
        return {"verb": self.verb, **plain(self)}

    def table(self, name: str | None = None) -> "polars.DataFrame":
        """One of the result's tidy tables.

        Parameters:
            name: Its name. Default: the main one. A wrong name lists the right ones.

        Returns:
            A Polars table.

        References:
            docs/reports.md

        Examples:
            >>> import brierly
            >>> result = brierly.score({"p": [0.7, 0.4], "y": [1, 0]})
            >>> result.table("bins")["n"].sum() == 2
            True
        """
        table: polars.DataFrame = _presenter("tables").table(self, name)
        return table

    def chart(
        self, name: str | None = None, **choices: Unpack[ChartChoices]
    ) -> "altair.TopLevelMixin":
        """One of the result's charts.

        Parameters:
            name: Its name. Default: the main one. A wrong name lists the right ones.
            **choices: What to draw, where the chart has that choice: a `forecaster`, `horizon`,
                `threshold`, `category` or `group`, or the forecasters `a` and `b` of a pair.
                `group=True` draws every group.

        Returns:
            An Altair chart, which shows in a notebook and saves as SVG, PNG or PDF.

        References:
            docs/reports.md

        Examples:
            >>> import brierly
            >>> result = brierly.score({"p": [0.7, 0.4], "y": [1, 0]})
            >>> result.chart("reliability").save("reliability.json")
        """
        chart: altair.TopLevelMixin = _presenter("charts").chart(self, name, **choices)
        return chart

    def to_xarray(self, table: str | None = None) -> "xarray.Dataset":
        """A table as labelled arrays.

        Parameters:
            table: Its name. Default: the main one.

        Returns:
            A dataset with a dimension for the forecaster and for each `by` column.

        References:
            docs/xarray.md

        Examples:
            >>> import brierly
            >>> rows = {"p": [0.5, 0.5, 1.0, 0.5], "y": [1, 0, 1, 0], "site": ["a", "a", "b", "b"]}
            >>> brierly.score(rows, by="site").to_xarray().brier.sel(site="b").item()
            0.125
        """
        dataset: xarray.Dataset = import_module("brierly.grids").to_xarray(self, table)
        return dataset

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result to a file.

        Parameters:
            path: Its ending chooses a report (.html), the JSON (.json), the main table (.csv) or
                the main measures in Markdown (.md).

        References:
            docs/reports.md

        Examples:
            >>> import brierly
            >>> result = brierly.score({"p": [0.7, 0.4], "y": [1, 0]})
            >>> result.save("scores.csv")
        """
        _presenter("saving").save(self, Path(path))

    def __repr__(self) -> str:
        return str(_presenter("terminal").text_of(self))

    def _repr_html_(self) -> str:
        return str(_presenter("report").fragment(self))

    def __getstate__(self) -> dict[str, Any]:
        # A pickled result leaves the input's rows behind.
        return vars(self) | {"row_tables": {}}


def _presenter(name: str) -> Any:
    # Results never depend on how they are shown; these conveniences look it up when called.
    return import_module(f"brierly.present.{name}")


def plain(value: Any) -> Any:
    """Records as dicts and lists of strings, finite numbers, booleans and None."""
    kind = type(value)
    if kind is float:
        return value if math.isfinite(value) else None
    if value is None or kind is str or kind is int or kind is bool:
        return value
    if is_dataclass(kind):
        return {name: plain(getattr(value, name)) for name in _listed_fields(kind)}
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return plain(value.tolist())


@cache
def _listed_fields(record: Any) -> tuple[str, ...]:
    return tuple(one.name for one in fields(record) if one.metadata.get("json", True))
