"""Record a batch: drop what the journal has already, and add the rest by the journal's rules."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from brierly.errors import InputError
from brierly.journal import repeats, rules
from brierly.journal.batch import Origin, forecast_rows, outcome_rows
from brierly.journal.entry import FORECAST, RESOLUTION, YES, JournalEntry, folded
from brierly.journal.finding import known_spelling
from brierly.journal.question import Question, gather
from brierly.journal.records import Recorded
from brierly.journal.store import JournalStore, blank_store, opened
from brierly.journal.tables import distinct, stored_rows

# Questions are judged in lots of about this many rows, which bounds memory.
_LOT = 1_000
# The rules speak of a method's keywords.
_COLUMN_OF = {"at": "resolved"}


def record(
    path: Path,
    forecasts: pl.DataFrame | None,
    outcomes: pl.DataFrame | None,
    source: str | None,
    timed_updates: bool,
) -> Recorded:
    origins = {FORECAST: Origin(source or "forecasts"), RESOLUTION: Origin(source or "outcomes")}
    forecasts = forecast_rows(forecasts, origins[FORECAST])
    outcomes = outcome_rows(outcomes, origins[RESOLUTION])
    rows = _together(forecasts, outcomes)
    new = None
    if not os.path.lexists(path):  # A batch that is refused must not leave a new file behind.
        with blank_store(path) as blank:
            new = _additions(blank, rows, origins, timed_updates)
    with opened(path, "create") as store:
        if new is None or store.head().entries:
            with store.decoding(pl.exceptions.PolarsError):
                new = _additions(store, rows, origins, timed_updates)
        count = int((new["kind"] == FORECAST).sum())
        made, closed = new.head(count), new.slice(count)
        for part in (made, closed):
            if part.height:
                store.append(stored_rows(part, recorded=store.clock()))
        head = store.head()
    repeated = forecasts.height - made.height, outcomes.height - closed.height
    return Recorded(made.height, closed.height, *repeated, head.digest)


def _together(forecasts: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """The forecasts and then the outcomes, numbered by their `place`."""
    # A forecast that comes with its outcome was not seen beforehand, whatever its time says.
    unseen = pl.col("time").is_not_null() | pl.col("id").is_in(outcomes["id"].implode())
    forecasts = forecasts.with_columns(
        kind=pl.lit(FORECAST), claimed=pl.when(unseen).then(pl.lit(YES))
    )
    outcomes = outcomes.with_columns(kind=pl.lit(RESOLUTION), claimed=pl.lit(YES))
    if outcomes["id"].n_unique() < outcomes.height:
        first_note = pl.col("note").first(ignore_nulls=True)
        outcomes = outcomes.with_columns(pl.col("time").min().over("id"), first_note.over("id"))
    return pl.concat([forecasts, outcomes], how="diagonal_relaxed").with_row_index("place")


@dataclass
class _Verdicts:
    """What becomes of the rows, by place. `doubtful` ones are refused if any forecast is new."""

    repeated: list[int] = field(default_factory=list)
    respelled: dict[int, str] = field(default_factory=dict)
    doubtful: list[tuple[int, InputError]] = field(default_factory=list)
    # Of each kind of fault: the places, and the first one's error.
    refused: dict[str, list[int]] = field(default_factory=dict)
    first: tuple[int, InputError] | None = None

    def refuse(self, place: int, error: InputError) -> None:
        self.refused.setdefault(error.code, []).append(place)
        if self.first is None or place < self.first[0]:
            self.first = place, error


def _additions(
    store: JournalStore, rows: pl.DataFrame, origins: dict[str, Origin], timed_updates: bool
) -> pl.DataFrame:
    """The rows that are new, as they are stored."""
    rows, verdicts = _with_known_names(store, rows), _Verdicts()
    now, last = store.clock(), store.head().entries
    verdicts.repeated = repeats.copies(store, rows) if last else []
    unsure = rows.filter(~pl.col("place").is_in(verdicts.repeated)) if verdicts.repeated else rows
    for questions, lot in _lots(store, unsure):
        entries = map(JournalEntry._make, stored_rows(lot, recorded=now))
        placed = list(zip(lot["place"].to_list(), entries, strict=True))
        _judge(questions, placed, repeats.Earlier(last), verdicts)
        if timed_updates:
            for place, error in repeats.untimed_updates(questions, placed):
                verdicts.refuse(place, error)
    new = rows
    if verdicts.respelled:
        places, outcomes = list(verdicts.respelled), list(verdicts.respelled.values())
        new = new.with_columns(new["outcome"].clone().scatter(places, outcomes))
    if verdicts.repeated:
        new = new.filter(~pl.col("place").is_in(verdicts.repeated))
    if verdicts.doubtful and FORECAST in new["kind"]:
        for place, error in verdicts.doubtful:
            verdicts.refuse(place, error)
    if verdicts.first:
        place, error = verdicts.first
        numbers = rows["row"].gather(sorted(verdicts.refused[error.code])).to_list()
        column = _COLUMN_OF.get(error.option or "", error.option or "id")
        raise origins[rows["kind"][place]].refusal(numbers, column, str(error), error.code)
    return new


def _judge(
    questions: dict[str, Question],
    placed: list[tuple[int, JournalEntry]],
    earlier: repeats.Earlier,
    verdicts: _Verdicts,
) -> None:
    for place, given in placed:
        question = questions.get(given.id) or questions.setdefault(given.id, Question(given.id))
        try:
            if earlier.has(question, given):
                verdicts.repeated.append(place)
                if doubt := earlier.doubt(question, given):
                    verdicts.doubtful.append((place, doubt))
                continue
            rule = rules.forecast if given.kind == FORECAST else rules.resolution
            entry = rule(question, given)
        except InputError as error:
            verdicts.refuse(place, error)
            continue
        question.take(earlier.last + 1 + place, entry)
        if entry.outcome != given.outcome:
            verdicts.respelled[place] = entry.outcome


def _with_known_names(store: JournalStore, rows: pl.DataFrame) -> pl.DataFrame:
    first: dict[str, str] = {}
    spelling = {
        name: first.setdefault(folded(name), known_spelling(store, name))
        for name in distinct(rows["forecaster"])
    }
    changed = {name: known for name, known in spelling.items() if name != known}
    return rows.with_columns(pl.col("forecaster").replace(changed)) if changed else rows


def _lots(
    store: JournalStore, rows: pl.DataFrame
) -> Iterator[tuple[dict[str, Question], pl.DataFrame]]:
    """All the rows of some questions, with what the journal has on those.

    A new question's only forecast is left out, since no rule can object to it.
    """
    is_empty = not store.head().entries
    rows = rows.with_columns(
        alone=pl.col("id").is_unique() & (pl.col("kind") == FORECAST),
        lot=pl.col("place").first().over("id") // _LOT,
    )
    places = rows.select("alone", "lot").with_row_index("at")
    places = places.filter(~pl.col("alone")) if is_empty else places
    for chosen in places.group_by("lot", maintain_order=True).agg("at")["at"]:
        lot = rows[chosen]
        questions = gather(store.entries_on(distinct(lot["id"])))
        known = pl.Series(list(questions), dtype=pl.String).implode()
        yield questions, lot.filter(~pl.col("alone") | pl.col("id").is_in(known))
