"""A journal as a verb's source: its table, and the options that it implies."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.labels import label_keys
from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.journal import Journal, times
from brierly.journal.frame import OFFERED, forecast_frame
from brierly.journal.values import CATEGORY_PREFIX, answers
from brierly.options import Options
from brierly.sources import Reading, Source
from brierly.sources.frames import from_polars
from brierly.sources.source import Layout

YES_NO = "yes/no"
_SECOND = timedelta(seconds=1)
_IS_YES_NO = pl.col("categories") == YES_NO
# No tag can have a colon in its name.
_FIRST_ENTRY, _KNOWN, EVEN_PREFIX = "id:entry", "resolved:by", "even:"


@frozen
class JournalSource(Source):
    """Its digest is that of the table: opening the file again would drop SQLite's locks."""

    columns_are_the_users = False

    journal: Journal

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.journal.path,)


def open_journal(
    journal: Journal, options: Options, reading: Reading
) -> tuple[JournalSource, dict[str, Any]]:
    """The source, and the options to add. A `where` among them includes the one given."""
    path, here = journal.path, Path.cwd()
    name = printable(path.relative_to(here) if path.is_relative_to(here) else path)
    frame = forecast_frame(journal.path)
    if frame.is_empty():
        raise InputError(
            f"{name} has no forecasts yet. Add one with `brierly journal add`.", code="no_rows"
        )
    if (written_out := CATEGORY_PREFIX + "yes") in frame:
        frame = frame.with_columns(prob=pl.when(_IS_YES_NO).then(written_out))
    notes = [f"{name} is a journal; its rows are numbered as its entries."]
    frame = _without_backdating(frame, notes)
    if options.needs_time:
        frame = _with_history_in_place(frame, notes)
    implied = _roles(frame, options)
    if frame.select(
        (pl.col("resolved").is_null() & (pl.col("issued") > pl.col("due"))).any()
    ).item():
        # Only its outcome makes a journal's forecast late, and an open one's is still to come.
        still_open = pl.col("resolved").fill_null(pl.col("issued").max() + timedelta(days=2))
        frame, implied["resolved"] = frame.with_columns(still_open.alias(_KNOWN)), _KNOWN
    frame = frame.with_columns(_due(frame["due"]))
    ids = frame["id"].unique()
    if label_keys(ids).n_unique() < len(ids):
        # In a table "A" and "a" are one label; in a journal they are two questions.
        frame = frame.with_columns(pl.col("entry").first().over("id").alias(_FIRST_ENTRY))
        implied["id"] = ["id", _FIRST_ENTRY]
    if not (options.prob or options.odds):
        asked = frame
        if options.where:
            whole = _source(frame, name, journal, reading)
            table = whole.read(whole.expression_columns(options.where, "--where"))
            asked = frame.filter(pl.Series(table.kept_by(options.where)))
        chosen, others = _one_kind(asked)
        if others:
            condition, note = _without_the_other_kind(chosen, others)
            implied["where"] = f"({options.where}) AND {condition}" if options.where else condition
            notes.append(note)
        frame, forecast = _forecast_columns(frame, chosen, options, notes)
        implied |= forecast
    added = {key: implied[key] for key in implied if key == "where" or key not in options.given}
    return _source(frame, name, journal, reading, notes), added


def _source(
    frame: pl.DataFrame, name: str, journal: Journal, reading: Reading, notes: Sequence[str] = ()
) -> JournalSource:
    numbers = frame["entry"].to_numpy().astype(np.int64)
    store = replace(from_polars(frame.drop(OFFERED), name), numbers=numbers, notes=tuple(notes))
    layout = Layout(name, store.columns, frozenset(), reading, None)
    return JournalSource(layout, (store,), (), journal)


def _without_backdating(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A claim made later must not dilute a forecast that the journal timed."""
    if frame["claimed"].n_unique() < 2:
        return frame
    issued, pair = pl.col("issued"), ["id", pl.col("forecaster").str.to_lowercase()]
    timed = issued.filter(~pl.col("claimed")).min().over(pair)
    is_backdated = (issued < timed) & (pl.col("recorded") > timed)
    if count := frame.select(is_backdated.sum()).item():
        notes.append(
            "Forecasts that were dated back to before their forecaster's first timed one "
            f"({count:,}) have no weight."
        )
        # Of two forecasts at one time the later row counts, so these go first.
        frame = frame.sort(~is_backdated.fill_null(False), maintain_order=True)
        return frame.with_columns(issued=pl.when(is_backdated).then(timed).otherwise(issued))
    return frame


def _with_history_in_place(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """With no due date or time of its outcome, an imported question would lie on today."""
    if not frame["due"].has_nulls():
        return frame
    recorded, resolved, day = pl.col("recorded"), pl.col("resolved"), timedelta(days=1)
    last = pl.col("issued").max().over("id")
    last_day = pl.max_horizontal(last.dt.truncate("1d") + day - _SECOND, last + _SECOND)
    is_history = (
        pl.col("due").is_null()
        & resolved.is_between(recorded.max().over("id"), recorded.min().over("id") + day)
        & (last_day < recorded.min().over("id"))
    )
    if count := frame.select(pl.col("id").filter(is_history).n_unique()).item():
        notes.append(
            f"Questions imported with no due date or time of their outcome ({count:,}) are placed "
            "on the day of their last forecast."
        )
        return frame.with_columns(resolved=pl.when(is_history).then(last_day).otherwise(resolved))
    return frame


def _due(due: pl.Series) -> pl.Series:
    """A due date stays a date, so that a forecast made on that day is on time."""
    is_date = due.dt.truncate("1d") == due
    if is_date.all():
        return due.cast(pl.Date)
    if not is_date.any():
        return due
    return due.dt.strftime("%F").zip_with(is_date, due.dt.strftime("%FT%T%.6fZ"))


def _roles(frame: pl.DataFrame, options: Options) -> dict[str, Any]:
    latest = frame.select(pl.max_horizontal("recorded", "resolved").max()).item()
    implied: dict[str, Any] = {
        "outcome": "outcome",
        "id": "id",
        "resolved": "resolved",
        # A date, so that two runs on one day give the same result.
        "as_of": max(times.now(), latest).date().isoformat(),
    }
    if frame["forecaster"].n_unique() > 1:
        implied["forecaster"] = "forecaster"
    if frame["due"].count():
        implied["time"] = "due"
    if frame["issued"].count():
        implied["issued"] = "issued"
        if options.lead is None:
            implied["updates"] = "active" if "forecaster" in implied else "average"
    return implied


def _one_kind(asked: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The rows of the commoner kind of question, and how many questions the other kind has."""
    kinds = [asked.filter(_IS_YES_NO), asked.filter(~_IS_YES_NO)]
    if kinds[0].is_empty() or kinds[1].is_empty():
        return asked, 0
    scored = pl.col("id").filter(pl.col("outcome") != "void").n_unique()
    chosen, other = sorted(kinds, key=lambda rows: -rows.select(scored).item())
    return chosen, other["id"].n_unique()


def _without_the_other_kind(chosen: pl.DataFrame, others: int) -> tuple[str, str]:
    """The two kinds have different scales and baselines, so one score cannot cover both."""
    kinds = [
        ("yes/no questions", f"categories = '{YES_NO}'"),
        ("questions with categories", f"categories <> '{YES_NO}'"),
    ]
    (kept, condition), (rest, opposite) = kinds[:: 1 if chosen["categories"][0] == YES_NO else -1]
    note = (
        f"Only its {kept} count here, since {rest} ({others:,}) have another scale. "
        f'For those, add --where "{opposite}".'
    )
    return condition, note


def _forecast_columns(
    frame: pl.DataFrame, chosen: pl.DataFrame, options: Options, notes: list[str]
) -> tuple[pl.DataFrame, dict[str, Any]]:
    if chosen.select(_IS_YES_NO.all()).item():
        return frame, {"prob": "prob"}
    headers = (name for name in frame.columns if name.startswith(CATEGORY_PREFIX))
    spelled = [name.removeprefix(CATEGORY_PREFIX) for name in headers]
    spelling = {label.lower(): label for label in spelled}
    # In the order of the chosen questions, on which --ordered depends, not that of the columns.
    offered = {
        one: [spelling[label.lower()] for label in answers(one)]
        for one in chosen[OFFERED].unique(maintain_order=True)
    }
    fullest_first = sorted(offered.values(), key=len, reverse=True)
    labels = list(dict.fromkeys(label for each in fullest_first for label in each))
    implied: dict[str, Any] = {"prob": {label: CATEGORY_PREFIX + label for label in labels}}
    if all(len(each) == len(labels) for each in offered.values()):
        return frame, implied
    # Rates pooled over questions with different categories would be too easy to beat.
    even = {
        EVEN_PREFIX + label: pl.col(OFFERED).replace_strict(
            {one: (label in each) / len(each) for one, each in offered.items()}, default=None
        )
        for label in labels
    }
    if "baseline" not in options.given:
        notes.append(
            "Its questions differ in their categories, so the baseline is even odds on each."
        )
        implied["baseline"] = dict(zip(labels, even, strict=True))
    return frame.with_columns(**even), implied
