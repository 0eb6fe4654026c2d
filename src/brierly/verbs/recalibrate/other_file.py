"""A correction fitted on another source, and the rows that the two have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.labels import label_keys
from brierly.errors import InputError
from brierly.evaluation.load import Loaded
from brierly.results.recalibrate import Design
from brierly.sources import label_key
from brierly.sources.frames import flattened
from brierly.stats.arrays import Array, Bools
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.verbs.recalibrate.splits import Holdout

_SHORTEST_STRETCH = 20


def split(fitted: Loaded[Any], judged: Loaded[Any]) -> Holdout:
    """Rows that the fit has seen are not judged."""
    name, digest = fitted.job.source.name, fitted.job.digest.result()
    _check_alike(fitted, judged)
    seen = np.zeros(len(judged.used), bool)
    for how, rows in _in_common(fitted, judged):
        seen |= rows
        if seen.all():
            raise InputError(
                f"--fit-on {name} has {how} as {judged.job.source.name}, so the correction would "
                "be judged on what it was fitted on. Give other data, or drop --fit-on to split "
                "one file.",
                code="bad_option",
                option="fit_on",
            )
    design = Design("file", fit_source=name, fit_sha256=digest, fit_rows=fitted.checked.rows)
    return Holdout(design, fitted.used, judged.used.take(~seen), left_out={"fitted_on": seen})


def _check_alike(fitted: Loaded[Any], judged: Loaded[Any]) -> None:
    def outline(rows: Forecasts) -> tuple[int, list[str]]:
        return len(rows.prob), [label_key(label) for label in rows.categories or ()]

    ours, theirs = outline(fitted.used), outline(judged.used)
    # A long table's questions have options of their own, and one temperature suits them all.
    if ours[0] != theirs[0] or (ours != theirs and not judged.options.long):
        raise InputError(
            f"{fitted.job.source.name} and {judged.job.source.name} differ in their categories or "
            "in the order of them. Name each column: --prob A=COLUMN,B=COLUMN.",
            code="other_categories",
            option="prob",
        )


def _in_common(fitted: Loaded[Any], judged: Loaded[Any]) -> Iterator[tuple[str, Bools]]:
    sides = (fitted.used, judged.used)
    for role, name in (("id", "id"), ("cluster", "named_cluster")):
        ours, theirs = (getattr(side, name) for side in sides)
        if ours is not None and theirs is not None:
            yield f"the same {role}s", np.isin(_of_key(theirs), _of_key(ours))
    if fitted.used.id is not None and judged.used.id is not None:
        return
    said = [_hashed(list(side.prob.values())) for side in sides]
    whole = [_hashed([one, *_outcomes(side)]) for one, side in zip(said, sides, strict=True)]
    yield "the same rows", _copied(*whole)
    yield "the same rows", _beyond_chance(*said)
    # Rounded forecasts repeat by chance; with a date or a name beside them they do not.
    scored = {*fitted.job.roles.numeric, *judged.job.roles.numeric, judged.job.roles.outcome}
    theirs = set(fitted.job.source.columns) - fitted.job.source.layout.repeated
    shared = (theirs & set(judged.job.source.columns)) - judged.job.source.layout.repeated
    if columns := sorted(shared - scored):
        cells = [_of_cells(side, columns) for side in (fitted, judged)]
        yield "the same rows", _beyond_chance(*map(_hashed, zip(said, cells, strict=True)))


def _outcomes(rows: Forecasts) -> list[Array]:
    counts = (rows.events, rows.total, rows.follow_up)
    return [rows.outcome.astype(np.int64), *(each for each in counts if each is not None)]


def _hashed(arrays: Sequence[Array]) -> Array:
    """One number a row. Floats are cut to single precision, as another format may hold them."""
    columns = [column for each in arrays for column in each.reshape(len(each), -1).T]
    narrow = (one.astype(np.float32) if one.dtype.kind == "f" else one for one in columns)
    return pl.DataFrame({str(at): one for at, one in enumerate(narrow)}).hash_rows().to_numpy()


def _of_key(key: Key) -> Array:
    return (
        pl.DataFrame({name: label_keys(cells) for name, cells in key.cells()})
        .hash_rows()
        .to_numpy()
    )


def _of_cells(side: Loaded[Any], columns: list[str]) -> Array:
    cells = flattened(side.job.source.read(columns, carried=columns).frame).cast(pl.String)
    rows = side.used.table.origins.unfiltered(side.used.positions())
    return cells.hash_rows().to_numpy()[rows]


def _copied(fitted: Array, judged: Array) -> Bools:
    """The judged rows, if both sides hold the same ones or one is a stretch of the other."""
    found = np.zeros(len(judged), bool)
    if len(fitted) == len(judged) and np.array_equal(np.sort(fitted), np.sort(judged)):
        return ~found
    short, long = sorted((fitted, judged), key=len)
    # In a sorted file, a stretch of few values could recur by chance.
    if np.count_nonzero(short[1:] != short[:-1]) >= _SHORTEST_STRETCH:
        at = long.tobytes().find(short.tobytes())
        if at >= 0:
            start = at // long.itemsize if long is judged else 0
            found[start : start + len(short)] = True
    return found


def _beyond_chance(fitted: Array, judged: Array) -> Bools:
    """The judged rows that have a match, if matches are far commoner than within either side.

    Outcomes play no part in this, so leaving out a chance match biases nothing.
    """
    (ours, our_rows), (theirs, their_rows) = (
        np.unique(side, return_counts=True) for side in (fitted, judged)
    )
    _, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    matches = float(our_rows[here] @ their_rows[there])
    repeats = float(our_rows @ (our_rows - 1) + their_rows @ (their_rows - 1))
    pairs = len(fitted) * (len(fitted) - 1) + len(judged) * (len(judged) - 1)
    by_chance = (repeats + 2) / (pairs + 2) * len(fitted) * len(judged)
    if matches <= 1.5 * by_chance + 4 * np.sqrt(by_chance):
        return np.zeros(len(judged), bool)
    return np.isin(judged, ours[here])
