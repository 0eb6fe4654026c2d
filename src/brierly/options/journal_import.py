"""Options of `journal import`: the shared ones that name columns, and the journal's own."""

from dataclasses import field
from typing import Any

from brierly.frozen import frozen
from brierly.options import parse, takes
from brierly.options.declare import OptionSet, declared, option
from brierly.options.shared import ROWS, TIMES, Options

DETAILS = "Kept with each forecast"


def _shared(keyword: str) -> Any:
    one = declared(Options)[keyword]
    return field(default=one.default, metadata={"option": one})


@frozen(kw_only=True)
class ImportOptions(OptionSet):
    prob: tuple[parse.Columns, ...] = _shared("prob")
    odds: tuple[parse.Columns, ...] = _shared("odds")
    outcome: parse.Columns | None = _shared("outcome")
    positive: str | None = _shared("positive")
    void: tuple[str, ...] = _shared("void")
    percent: bool = _shared("percent")

    id: tuple[str, ...] = _shared("id")
    question: str | None = option(
        ROWS,
        "The column of questions. Without --id, a question and its due date make the id.",
        takes.COLUMN,
    )
    forecaster: str | None = _shared("forecaster")
    where: str | None = _shared("where")

    time: str | None = option(TIMES, "When the event takes place or is due.", takes.COLUMN)
    due: str | None = option(TIMES, "The same as --time.", takes.COLUMN)
    issued: str | None = _shared("issued")
    resolved: str | None = _shared("resolved")

    tag: tuple[str, ...] = option(DETAILS, "A column to keep as a tag. Repeats.", takes.COLUMN, ())
    by: tuple[str, ...] = option(DETAILS, "The same as --tag.", takes.COLUMN, ())
    model: str | None = option(DETAILS, "The column of model versions.", takes.COLUMN)
    data_as_of: str | None = option(
        DETAILS, "The column of times of the newest data used.", takes.COLUMN
    )
    note: str | None = option(DETAILS, "The column of notes.", takes.COLUMN)

    missing: tuple[str, ...] = _shared("missing")
    sheet: str | None = _shared("sheet")
    encoding: str | None = _shared("encoding")
    separator: str | None = _shared("separator")
    decimal: str | None = _shared("decimal")
    date_order: str | None = _shared("date_order")

    def shared(self) -> Options:
        """Those that the other verbs have too."""
        given = {
            key: value for key, value in self.as_keywords().items() if key in declared(Options)
        }
        return Options(given=tuple(given), **given)
