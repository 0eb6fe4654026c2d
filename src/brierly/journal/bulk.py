"""Record a batch: drop what the journal has already, refuse what contradicts it, add the rest."""

import os
from pathlib import Path

import polars as pl

from brierly.errors import listed, quoted
from brierly.journal import values
from brierly.journal.batch import Origin, forecast_rows, outcome_rows
from brierly.journal.entry import FORECAST, RESOLUTION, VOID, YES
from brierly.journal.records import Recorded
from brierly.journal.store import opened
from brierly.journal.tables import blank, distinct, load, stored_rows

_WHO = ["id", "forecaster"]
_DETAILS = ["question", "due", "tags", "model", "data_as_of", "note"]
_SAID = [*_WHO, "time", "prob", "categories", *_DETAILS]


def record(
    path: Path,
    forecasts: pl.DataFrame | None,
    outcomes: pl.DataFrame | None,
    source: str | None,
    timed_updates: bool,
) -> Recorded:
    said, happened = Origin(source or "forecasts"), Origin(source or "outcomes")
    forecasts, outcomes = forecast_rows(forecasts, said), outcome_rows(outcomes, happened)

    def additions(known: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        if timed_updates:
            _refuse_untimed_updates(forecasts, known, said)
        new = _new_forecasts(forecasts, known, said)
        return new, _new_outcomes(outcomes, new, known, happened)

    # A batch that is refused must not leave a new file behind.
    new = None if os.path.lexists(path) else additions(blank())
    with opened(path, "create") as store:
        head = store.head()
        if new is None or head.entries:
            ids = pl.concat([forecasts["id"], outcomes["id"]])
            with store.decoding():
                new = additions(load(store, ids.unique() if len(ids) < head.entries else None))
        made, closed = new
        # A forecast that comes with its outcome was not seen beforehand, whatever its time says.
        unseen = pl.col("time").is_not_null() | pl.col("id").is_in(closed["id"].implode())
        made = made.with_columns(claimed=pl.when(unseen).then(pl.lit(YES)))
        if made.height:
            head = store.append(stored_rows(made, kind=FORECAST, recorded=store.clock()))
        if closed.height:
            rows = stored_rows(closed, kind=RESOLUTION, recorded=store.clock(), claimed=YES)
            head = store.append(rows)
    repeated = forecasts.height - made.height, outcomes.height - closed.height
    return Recorded(made.height, closed.height, *repeated, head.digest)


def _refuse_untimed_updates(rows: pl.DataFrame, known: pl.DataFrame, origin: Origin) -> None:
    """Without a time, a retry cannot be told from a return to an earlier probability."""
    untimed = rows.filter(pl.col("time").is_null())
    if untimed.is_empty():
        return
    earlier = known.filter(kind=FORECAST).select(_SAID)
    said = pl.concat([earlier, rows.select(_SAID)], how="vertical_relaxed").unique()
    origin.refuse(
        _matching(untimed, said.filter(pl.struct(_WHO).is_duplicated()), _WHO),
        "issued",
        lambda row: (
            f"{quoted(row['id'])} has another forecast by {quoted(row['forecaster'])}, so this "
            "one needs the time it was issued. If it was sent before, drop the row"
        ),
    )


def _matching(rows: pl.DataFrame, others: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    return rows.join(others, on=on, how="semi", nulls_equal=True, maintain_order="left")


def _without(rows: pl.DataFrame, others: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    if others.is_empty():
        return rows
    return rows.join(others, on=on, how="anti", nulls_equal=True, maintain_order="left")


def _new_forecasts(rows: pl.DataFrame, known: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    earlier = known.filter(kind=FORECAST)
    shared_ids = rows["id"].n_unique() < rows.height
    if not shared_ids and known.is_empty():
        return rows
    if shared_ids:
        rows = _once_each(rows, origin)
    new = _without(rows, earlier, _SAID)
    if new.is_empty():
        return new
    origin.refuse(
        _matching(new, known.filter(kind=RESOLUTION), ["id"]),
        "id",
        lambda row: f"{quoted(row['id'])} is resolved, so it takes no more forecasts",
    )
    origin.refuse(
        _matching(new, earlier.drop_nulls("time"), [*_WHO, "time"]),
        "issued",
        lambda row: (
            f"the journal has a different forecast on {quoted(row['id'])} by "
            f"{quoted(row['forecaster'])} issued {row['time']}. An update needs its own time"
        ),
    )
    # In a batch that is not a mere repeat, such a row may be old news or a change of mind.
    untimed = rows.filter(pl.col("time").is_null())
    standing = earlier.unique(_WHO, keep="last")
    origin.refuse(
        _without(_matching(untimed, earlier, _SAID), standing, _SAID),
        "issued",
        lambda row: (
            f"this repeats a forecast on {quoted(row['id'])} that was updated since. "
            "If it is a new forecast, give the time it was issued; if not, drop the row"
        ),
    )
    _check_same_question(new, known, origin)
    return new


def _once_each(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    first = pl.struct(*_WHO, "time").is_first_distinct()
    if rows.select(first.all()).item():
        return rows
    rows = rows.unique(_SAID, keep="first", maintain_order=True)
    origin.refuse(
        rows.filter(~first),
        "issued",
        lambda row: (
            f"{quoted(row['id'])} has two different forecasts by {quoted(row['forecaster'])}. "
            "Give each its own time of issue, or its own id or forecaster"
        ),
    )
    return rows


def _check_same_question(new: pl.DataFrame, known: pl.DataFrame, origin: Origin) -> None:
    """An id keeps its wording and its categories, or two questions would be scored as one."""
    worded, before = new.drop_nulls("question"), known.drop_nulls("question")
    unseen = _without(worded, before, ["id", "question"])
    origin.refuse(
        _differing(unseen, before, pl.col("question")),
        "question",
        lambda row: (
            f"the id {quoted(row['id'])} is taken by {quoted(row['first'])}. "
            "Use that wording, or another id"
        ),
    )
    earlier = known.filter(kind=FORECAST)
    spelled = distinct(pl.concat([earlier["categories"], new["categories"]]))
    if spelled:
        sets = {categories: values.category_set(categories) for categories in spelled}
        offered = pl.col("categories").replace_strict(sets, default="yes/no")
        origin.refuse(
            _differing(new, earlier, offered),
            "prob",
            lambda row: (
                f"earlier forecasts on {quoted(row['id'])} are for {quoted(row['first'])}. "
                "Give the same categories, or another id"
            ),
        )


def _differing(new: pl.DataFrame, before: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
    """The new rows whose value is not the first that their id had."""
    both = pl.concat([table.select("id", first=value) for table in (before, new)])
    return new.join(both.unique("id", keep="first"), on="id").filter(value != pl.col("first"))


def _new_outcomes(
    rows: pl.DataFrame, forecasts: pl.DataFrame, known: pl.DataFrame, origin: Origin
) -> pl.DataFrame:
    if rows.is_empty():
        return rows
    asked = [table.select("id", "categories") for table in (known.filter(kind=FORECAST), forecasts)]
    questions = pl.concat(asked).unique("id", keep="first").fill_null("")
    rows = rows.join(questions, on="id", how="left", maintain_order="left")
    origin.refuse(
        rows.filter(pl.col("categories").is_null()),
        "id",
        lambda row: f"no question has the id {quoted(row['id'])}. Record its forecast first",
    )
    rows = _spelled_as_stored(rows, origin)
    # A repeat of an outcome that was corrected since must not undo the correction.
    new = _without(rows, known, ["id", "outcome"])
    resolved = known.drop_nulls("outcome").unique("id", keep="last")
    origin.refuse(
        new.join(resolved.select("id", standing="outcome"), on="id"),
        "outcome",
        lambda row: (
            f"{quoted(row['id'])} is already resolved as {quoted(row['standing'])}. "
            "If that was a mistake, use `brierly journal correct`"
        ),
    )
    if new["id"].n_unique() == new.height:
        return new
    origin.refuse(
        _differing(new, known.clear(), pl.col("outcome")),
        "outcome",
        lambda row: (
            f"{quoted(row['id'])} is {quoted(row['outcome'])} here and {quoted(row['first'])} "
            "in an earlier row. Give each question one outcome"
        ),
    )
    return new.group_by("id", maintain_order=True).agg(
        pl.col("time").min(), pl.col("outcome", "note").first(ignore_nulls=True)
    )


def _spelled_as_stored(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    spellings = pl.DataFrame(
        [
            (categories, typed, outcome)
            for categories in distinct(rows["categories"])
            for typed, outcome in values.outcome_spellings(categories).items()
        ],
        schema=["categories", "typed", "stored"],
        orient="row",
    )
    rows = rows.with_columns(typed=pl.col("outcome").str.to_lowercase()).join(
        spellings, on=["categories", "typed"], how="left", maintain_order="left"
    )
    origin.refuse(
        rows.filter(pl.col("stored").is_null()),
        "outcome",
        lambda row: (
            f"{quoted(row['outcome'])} is not an outcome of {quoted(row['id'])}. Give "
            f"{listed(map(quoted, values.answers(row['categories'])))} or {quoted(VOID)}"
        ),
    )
    return rows.select("row", "id", "time", "note", outcome="stored")
