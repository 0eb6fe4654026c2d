"""Which dimensions of labelled arrays make the rows, and the options that follow from them."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from brierly.errors import InputError, listed, quoted
from brierly.options import Options, flag_name
from brierly.sources import Source
from brierly.sources.grid import Grid
from brierly.sources.plain_headers import typed
from brierly.stats.inference.partition import FEWEST_BLOCKS

if TYPE_CHECKING:
    from brierly.validate.roles import Roles

Settle = Callable[[Source, Options], "Roles"]
_MEMBER_DIMS = ("member", "members", "number", "realization", "realisation", "ensemble", "ens")
_ALONG = re.compile(r"(?:([^:\[\]]+):)?([^\[\]]+)\[([^\[\]]+)\]")


def with_grid(source: Source, options: Options, settle: Settle) -> tuple[Source, dict[str, Any]]:
    """A source of labelled arrays with its rows settled, and the options that it implies.

    Any other source comes back as it is.
    """
    grid = source.stores[0]
    if not isinstance(grid, Grid):
        return source, {}
    implied: dict[str, Any] = {}
    for keyword in ("members", "quantiles", "prob", "odds", "baseline"):
        given = getattr(options, keyword) or ()
        found = []
        for one in given if isinstance(given, tuple) else [given]:
            grid, named = _spread(grid, source, one, keyword)
            found.append(named)
        if found:
            implied[keyword] = found if isinstance(given, tuple) else found[0]
    source = _holding(source, grid)
    dated = [name for name, array in grid.arrays.items() if _is_time(name, array)]
    # Options such as --baseline past need a time, and the grid's own will do.
    timed = {"time": dated[0]} if dated and not options.time else {}
    roles = settle(source, type(options).of(options.as_keywords() | implied | timed))
    outcome = _dims(grid, _outcome_columns(source, roles))
    grid = grid.over(_row_dims(grid, roles, outcome))
    return _holding(source, grid), implied | _dependence(grid, roles, options, outcome)


def _holding(source: Source, grid: Grid) -> Source:
    return replace(source, layout=replace(source.layout, columns=grid.columns), stores=(grid,))


def _spread(grid: Grid, source: Source, given: Any, keyword: str) -> tuple[Grid, Any]:
    """`rain[member]` stands for one column for each label of that dimension."""
    if not isinstance(given, str):
        return grid, given
    along = None if source.find(given) else _ALONG.fullmatch(given.strip())
    if along:
        title, variable = along[1], source.column(along[2], flag_name(keyword))
        wanted: tuple[str, ...] = (along[3].strip().lower(),)
    elif keyword == "members" and (column := source.find(given)):
        title, variable, wanted = None, column, _MEMBER_DIMS
    else:
        return grid, given
    dims = grid.arrays[variable].dims
    found = [dim for dim in dims if str(dim).lower() in wanted]
    if len(found) != 1:
        raise InputError(
            f"Say which dimension of {quoted(variable)} holds the "
            f"{'members' if keyword == 'members' else 'categories'}, as in {flag_name(keyword)} "
            f"{typed(variable + '[DIMENSION]')}. It has {listed(map(quoted, dims)) or 'none'}.",
            code="ambiguous",
        )
    return grid.spread(variable, found[0]), f"{title or variable}:{variable}.*"


def _outcome_columns(source: Source, roles: "Roles") -> Iterable[str]:
    if roles.outcome is not None and not isinstance(roles.outcome, str):
        return roles.outcome.columns
    return roles.counts or source.expression_columns(roles.outcome or "", "--outcome")


def _dims(grid: Grid, columns: Iterable[str]) -> list[Hashable]:
    return list(dict.fromkeys(dim for column in columns for dim in grid.arrays[column].dims))


def _row_dims(grid: Grid, roles: "Roles", outcome: list[Hashable]) -> list[Hashable]:
    """A dimension that only one side has must be named: it may be a misspelling of another."""
    keys = (roles.keys.get(role, ()) for role in ("by", "forecaster", "id"))
    named = [dims[0] for key in keys for column in key if len(dims := _dims(grid, [column])) == 1]
    forecasts = [column for one in roles.forecasters for column in one.columns]
    for column in forecasts:
        own = grid.arrays[column].dims
        for dim in (*own, *outcome):
            if (dim in own) != (dim in outcome) and dim not in named:
                sides = (quoted(column), "the outcome")
                has, lacks = sides if dim in own else sides[::-1]
                flag = typed(str(dim))
                spread = typed(f"{column}[{dim}]")
                raise InputError(
                    f"{grid.name}: {has} has the dimension {quoted(dim)}, and {lacks} has not. "
                    f"Rename it if they mean the same, or add --by {flag} to score each label."
                    + (f" If it holds categories, write --prob {spread}." if dim in own else ""),
                    code="bad_shape",
                    option="by",
                )
    return list(dict.fromkeys([*outcome, *_dims(grid, forecasts)]))


def _is_time(name: str, array: Any) -> bool:
    return bool(array.dims == (name,) and array.dtype.kind == "M")


def _dependence(
    grid: Grid, roles: "Roles", options: Options, outcome: list[Hashable]
) -> dict[str, Any]:
    """Cells of one time, and forecasts of one outcome, do not count as independent."""
    implied: dict[str, Any] = {}
    labels = [str(dim) for dim in outcome]
    if options.forecaster and not options.id:
        who = _dims(grid, roles.keys["forecaster"])
        implied["id"] = [str(dim) for dim in grid.sizes if len(who) == 1 and dim not in who]
    dated = [name for name in labels if _is_time(name, grid.arrays[name])]
    time = roles.single["time"] if options.time else next(iter(dated), None)
    if time and not options.time:
        implied["time"] = time
    if options.cluster or options.id:
        return implied
    if time is not None and _periods(grid.arrays[time].to_numpy()) >= FEWEST_BLOCKS:
        if not set(grid.arrays[time].dims) <= set(outcome):
            implied["cluster"] = labels
        return implied
    times = [time] if time else [name for name in labels if name.lower() == "time"]
    if times and len(grid.sizes) > 1:
        implied["cluster"] = times
    elif len(grid.sizes) > len(outcome):
        implied["cluster"] = labels
    return implied


def _periods(times: Any) -> int:
    days = times.astype("datetime64[D]") if times.dtype.kind == "M" else times
    return len(set(np.ravel(days).tolist()))
