"""Check a batch's columns and values, and put them in stored form. The journal is not consulted."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.journal import times, values
from brierly.journal.entry import DEFAULT_FORECASTER, SEPARATOR
from brierly.journal.tables import or_null
from brierly.journal.values import CATEGORY_PREFIX, LONGEST_NAME, LONGEST_TEXT

TAG_PREFIX = "tag_"
_YEARS = f"is not in the years {times.FIRST_YEAR} to 9999"
_SHARED = ("row", "id", "question", "due", "note")
_FORECAST_COLUMNS = (*_SHARED, "prob", "forecaster", "issued", "model", "data_as_of")
_OUTCOME_COLUMNS = (*_SHARED, "outcome", "resolved")


@frozen
class Origin:
    """Where a batch came from, for messages."""

    name: str

    def refusal(self, rows: Sequence[int], column: str, problem: str, code: str) -> InputError:
        """The `problem` is that of the first of the rows."""
        more = f" {len(rows) - 1:,} more rows are like it." if len(rows) > 1 else ""
        return InputError(
            f"{printable(self.name)}, row {rows[0]}, column {quoted(column)}: "
            f"{problem}{more} Nothing was recorded.",
            code=code,
            column=column,
            rows=rows,
        )


def forecast_rows(given: pl.DataFrame | None, origin: Origin) -> pl.DataFrame:
    batch = _Batch(given, origin, _FORECAST_COLUMNS, (CATEGORY_PREFIX, TAG_PREFIX))
    question, due = batch.text("question", LONGEST_TEXT), batch.time("due")
    prob, categories = batch.probabilities()
    return batch.table(
        id=batch.ids(question, due),
        question=question,
        forecaster=batch.text("forecaster").fill_null(DEFAULT_FORECASTER),
        prob=prob,
        categories=categories,
        time=batch.past_time("issued"),
        due=due,
        tags=batch.tags(),
        model=batch.text("model"),
        data_as_of=batch.time("data_as_of"),
        note=batch.text("note", LONGEST_TEXT),
    )


def outcome_rows(given: pl.DataFrame | None, origin: Origin) -> pl.DataFrame:
    batch = _Batch(given, origin, _OUTCOME_COLUMNS, ())
    outcome = batch.text("outcome")
    batch.check(outcome.is_null(), "outcome", "is empty. Leave out the questions that are open")
    return batch.table(
        id=batch.ids(batch.text("question", LONGEST_TEXT), batch.time("due")),
        outcome=outcome,
        time=batch.past_time("resolved"),
        note=batch.text("note", LONGEST_TEXT),
    )


class _Batch:
    """A caller's frame. Each method gives one checked column of text."""

    def __init__(
        self,
        given: pl.DataFrame | None,
        origin: Origin,
        known: tuple[str, ...],
        prefixes: tuple[str, ...],
    ) -> None:
        self.given = pl.DataFrame() if given is None else given
        if not isinstance(self.given, pl.DataFrame):
            raise InputError(
                "record takes Polars frames. For any other table, use import_table.",
                code="not_a_table",
            )
        self.origin = origin
        for name, dtype in self.given.schema.items():
            if name not in known and not name.startswith(prefixes):
                allowed = listed([*known, *(f"{prefix}…" for prefix in prefixes)], most=20)
                raise self.bad_column(name, f"is unknown. The columns are {allowed}")
            if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
                raise self.bad_column(name, f"holds {dtype}. Give one plain value a cell")
        if "row" in self.given and not self.given["row"].dtype.is_integer():
            raise self.bad_column("row", "must hold whole numbers")
        counted = pl.int_range(1, self.given.height + 1, eager=True)
        self.rows = self.given.get_column("row", default=counted)
        self.nulls = pl.repeat(None, self.given.height, dtype=pl.String, eager=True)

    def bad_column(self, name: str, problem: str) -> InputError:
        message = f"{printable(self.origin.name)}: the column {quoted(name)} {problem}."
        return InputError(message, code="bad_column", column=name)

    def column(self, name: str) -> pl.Series:
        return self.given.get_column(name, default=self.nulls)

    def table(self, **columns: pl.Series) -> pl.DataFrame:
        return pl.DataFrame({"row": self.rows, **columns})

    def check(self, faulty: pl.Series, name: str, problem: str) -> None:
        if faulty.any():
            cells = self.table(value=self.column(name).cast(pl.String)).filter(faulty).sort("row")
            value = quoted(cells["value"][0]) if cells["value"][0] else "it"
            raise self.origin.refusal(
                cells["row"].to_list(), name, f"{value} {problem}.", "bad_cell"
            )

    def text(self, name: str, longest: int = LONGEST_NAME) -> pl.Series:
        if name not in self.given:
            return self.nulls
        text = self.column(name).cast(pl.String).str.strip_chars()
        self.check(text.str.len_chars() > longest, name, f"is too long. Cut it to {longest:,}")
        unstorable = text.str.contains(f"[\x00{SEPARATOR}]")
        self.check(unstorable, name, "holds a control character. Remove it")
        return pl.select(or_null(pl.lit(text))).to_series()

    def ids(self, question: pl.Series, due: pl.Series) -> pl.Series:
        """A row without an id gets one from its question and due date: the same on every run."""
        ids = self.text("id")
        if not ids.has_nulls():
            return ids
        self.check(ids.is_null() & question.is_null(), "id", "is empty. Give an id or a question")
        keys = question.fill_null("") + SEPARATOR + due.fill_null("")
        made = pl.Series([sha256(key.encode()).hexdigest()[:16] for key in keys.to_list()])
        return ids.fill_null(made)

    def time(self, name: str) -> pl.Series:
        column = self.column(name)
        if column.null_count() == len(column):
            return self.nulls
        if column.dtype == pl.String:
            return self._typed_times(name)
        if isinstance(column.dtype, pl.Datetime):
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            column = column.dt.cast_time_unit("us")
        elif column.dtype != pl.Date:
            raise self.bad_column(name, f"holds {column.dtype}. Give dates or times")
        in_range = (
            column.dt.year().is_between(times.FIRST_YEAR, 9999).fill_null(False) | column.is_null()
        )
        self.check(~in_range, name, _YEARS)
        text = column.cast(pl.String)
        return text if column.dtype == pl.Date else text.str.replace(" ", "T", literal=True) + "Z"

    def _typed_times(self, name: str) -> pl.Series:
        text = self.text(name)
        stored = {typed: times.from_iso(typed) for typed in text.drop_nulls().unique()}
        found = text.replace_strict(stored, default=None, return_dtype=pl.String)
        problem = "is not an ISO 8601 time. Write it like 2030-01-31 or 2030-01-31T18:00Z"
        self.check(found.is_null() & text.is_not_null(), name, problem)
        self.check(found < str(times.FIRST_YEAR), name, _YEARS)
        return found

    def past_time(self, name: str) -> pl.Series:
        stored = self.time(name)
        self.check(stored > times.latest_claim(), name, times.FUTURE)
        return stored

    def number(self, name: str) -> pl.Series:
        column = self.column(name)
        # Through text, a float32 keeps the decimal that was typed.
        exact = column if column.dtype == pl.Float64 else column.cast(pl.String)
        number = exact.cast(pl.Float64, strict=False)
        faulty = ~number.is_between(0, 1).fill_null(False) & column.is_not_null()
        self.check(faulty, name, "is not a probability from 0 to 1. Write 70% as 0.7")
        return number.abs()

    def probabilities(self) -> tuple[pl.Series, pl.Series]:
        """A row has `prob` or else categories, among which null means not on offer."""
        single = self.number("prob").cast(pl.String)
        names = [name for name in self.given.columns if name.startswith(CATEGORY_PREFIX)]
        if not names:
            self.check(single.is_null(), "prob", "is empty. Give a probability, or drop the row")
            return single, self.nulls
        labels = values.labels([name.removeprefix(CATEGORY_PREFIX) for name in names])
        numbers = pl.DataFrame({str(i): self.number(name) for i, name in enumerate(names)})
        offered = [
            pl.when(pl.nth(i).is_not_null()).then(pl.lit(values.as_json(label)))
            for i, label in enumerate(labels)
        ]
        found = numbers.select(
            count=pl.sum_horizontal(pl.all().is_not_null()),
            total=pl.sum_horizontal(pl.all()),
            prob=_joined([pl.all().cast(pl.String)]),
            categories="[" + _joined(offered) + "]",
        )
        several = found["count"] > 0
        problem = "must be given, or else a probability for each category, but not both"
        self.check(several == single.is_not_null(), "prob", problem)
        off = ((found["total"] - 1).abs() > values.SUM_TOLERANCE) | (found["count"] < 2)
        problem = "and the other categories must be two or more probabilities that add up to 1"
        self.check(several & off, names[0], problem)
        return single.fill_null(found["prob"]), found["categories"]

    def tags(self) -> pl.Series:
        names = [name for name in self.given.columns if name.startswith(TAG_PREFIX)]
        tags = values.tag_names([name.removeprefix(TAG_PREFIX) for name in names])
        if not tags:
            return self.nulls
        cells = pl.DataFrame({tag: self.text(name) for tag, name in zip(tags, names, strict=True)})
        members = [
            pl.when(pl.col(tag).is_not_null()).then(
                pl.struct(tag).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
            )
            for tag in sorted(tags)
        ]
        return cells.select("{" + _joined(members) + "}").to_series()


def _joined(parts: list[Any]) -> pl.Expr:
    return or_null(pl.concat_str(parts, separator=",", ignore_nulls=True))
