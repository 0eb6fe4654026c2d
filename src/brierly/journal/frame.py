"""The journal as an ordinary table: one row per forecast, with what became of its question."""

import json
from datetime import timedelta
from pathlib import Path

import polars as pl

from brierly.errors import InputError
from brierly.journal import values
from brierly.journal.entry import CORRECTION, FORECAST, NO, PLAN, RESOLUTION, YES
from brierly.journal.store import opened
from brierly.journal.tables import distinct, load
from brierly.journal.times import DATE_LENGTH
from brierly.journal.values import CATEGORY_PREFIX, FRAME_COLUMNS

MOST_CELLS = 500_000_000
# A question's categories as stored. Unlike "H/D/A", they can be told apart whatever they hold.
OFFERED = "categories:stored"
_TICK = timedelta(microseconds=1)


def forecast_frame(path: Path) -> pl.DataFrame:
    """The columns of `Journal.frame`, and `OFFERED`."""
    with opened(path, "read") as store:
        entries = load(store)
    with store.decoding(pl.exceptions.PolarsError, AttributeError):
        entries = entries.filter(pl.col("kind") != PLAN)
        is_forecast = entries["kind"] == FORECAST
        frame, categories = _with_probabilities(_with_times(_with_outcomes(entries)))
        frame = frame.with_columns(pl.col("question").fill_null(pl.col("id")))
        columns = frame.select(*FRAME_COLUMNS, *categories, OFFERED)
        return columns.with_columns(tag.filter(is_forecast) for tag in _tags(entries))


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{rows:,} entries with {columns:,} different tags or categories make a table of over "
            f"{MOST_CELLS:,} cells. Keep unrelated kinds of question in separate journals.",
            code="too_large",
        )


def _tags(entries: pl.DataFrame) -> list[pl.Series]:
    """An entry has its own tags, or else its question's; a later correction overrides both."""
    spelled = distinct(entries["tags"])
    decoded = [json.loads(tags) for tags in spelled]
    names = sorted({name for tags in decoded for name in tags})
    _check_size(entries.height, len(names))
    position = entries["tags"].replace_strict(
        spelled, range(len(spelled)), default=None, return_dtype=pl.UInt32
    )
    own, kind = pl.col("value"), pl.col("kind")
    mends = (kind == CORRECTION) & own.is_not_null()
    corrected = pl.when(mends).then(own).last(ignore_nulls=True).over("id")
    later = pl.col("entry") < pl.when(mends).then("entry").max().over("id")
    columns = []
    for name in names:
        given = pl.Series([tags.get(name) for tags in decoded], dtype=pl.String).gather(position)
        table = entries.select("entry", "id", "kind", value=given)
        if table.select(((own.is_null() & (kind == FORECAST)) | mends).any()).item():
            inherited = own.forward_fill().over("id")
            given = table.select(pl.when(later).then(corrected).otherwise(inherited)).to_series()
        columns.append(given.replace("", None).alias(name))  # A correction may remove a tag.
    return columns


def _with_outcomes(entries: pl.DataFrame) -> pl.DataFrame:
    questions = entries.group_by("id").agg(
        pl.col("question", "due", "outcome").last(ignore_nulls=True)
    )
    resolutions = entries.filter(kind=RESOLUTION).select(
        "id", first_outcome="outcome", said="time", noted="recorded", imported="claimed"
    )
    return (
        entries.filter(kind=FORECAST)
        .drop("question", "due", "outcome")
        .join(questions, on="id", how="left", maintain_order="left")
        .join(resolutions, on="id", how="left", maintain_order="left")
    )


def _is_date(name: str) -> pl.Expr:
    return pl.col(name).str.len_bytes() == DATE_LENGTH


def _moment(name: str) -> pl.Expr:
    text = pl.col(name)
    full = pl.when(_is_date(name)).then(text + "T00:00:00.000000Z").otherwise(text)
    return full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.6fZ", time_unit="us", time_zone="UTC")


def _with_times(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(
        *map(_moment, ["time", "recorded", "due", "data_as_of", "said", "noted"]),
        due_is_date=_is_date("due"),
        said_is_date=_is_date("said"),
        claimed=pl.col("claimed").is_not_null(),
    )
    time, recorded, due, said = map(pl.col, ["time", "recorded", "due", "said"])
    rest_of_day = timedelta(days=1) - _TICK
    # A lone forecast that came with its outcome and no time was issued nobody knows when.
    undated = pl.col("claimed") & time.is_null() & pl.struct("id", "forecaster").is_unique()
    frame = frame.with_columns(
        issued=pl.when(~undated).then(pl.min_horizontal(time, recorded)),
        deadline=pl.when("due_is_date").then(due + rest_of_day).otherwise(due + _TICK),
        said=pl.when("said_is_date").then(said + rest_of_day).otherwise(said),
    )
    # An outcome imported with no time is taken to date from the deadline, unless the journal itself
    # timed a forecast after that: a guess must not make it late.
    overtaken = (time.is_null() & (pl.col("issued") >= pl.col("deadline"))).any().over("id")
    guess = pl.when(pl.col("imported").is_not_null() & ~overtaken).then("deadline")
    return frame.with_columns(resolved=pl.min_horizontal(pl.coalesce(said, guess), "noted"))


def _with_probabilities(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """`prob` for yes/no rows; and, once any question has categories, a column for each."""
    prob, offered = pl.col("prob"), pl.col("categories")
    yes_no = pl.when(offered.is_null()).then(prob).cast(pl.Float64)
    frame = frame.with_columns(offered.fill_null(""), prob=yes_no, numbers=prob)
    sets = {categories: values.answers(categories) for categories in distinct(frame["categories"])}
    shown = {categories: "/".join(labels) for categories, labels in sets.items()}
    # An update may give the categories in another order or letter case, and is the same question.
    as_first_given = offered.first().over("id") if len(sets) > 1 else offered
    frame = frame.with_columns(as_first_given.alias(OFFERED))
    described = pl.col(OFFERED).replace_strict(shown, default=None, return_dtype=pl.String)
    described = described.alias("categories")
    if not any(sets):
        return frame.with_columns(described), []
    # Labels that differ only in letter case are one category, under its first spelling.
    spelling = {YES: YES, NO: NO} if "" in sets else {}
    places: dict[str, dict[str, int]] = {}
    for categories, labels in sets.items():
        for place, label in enumerate(labels):
            places.setdefault(spelling.setdefault(label.lower(), label), {})[categories] = place
    _check_size(frame.height, len(places))
    written = pl.col("numbers").str.split(",").cast(pl.List(pl.Float64))
    both_sides = pl.concat_list(prob, (1 - prob).round(15))
    frame = frame.with_columns(numbers=pl.when(offered == "").then(both_sides).otherwise(written))
    columns = {
        CATEGORY_PREFIX + label: pl.col("numbers")
        .list.get(offered.replace_strict(place, default=None, return_dtype=pl.Int64))
        .fill_null(0.0)
        for label, place in places.items()
    }
    respelled = {label: spelling[label.lower()] for labels in sets.values() for label in labels}
    outcomes = pl.col("outcome", "first_outcome").replace(respelled)
    return frame.with_columns(described, outcomes, **columns), list(columns)
