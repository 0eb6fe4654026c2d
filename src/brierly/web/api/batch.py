"""A batch as JSON, and as the frames that the journal records."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, WithJsonSchema

from brierly.errors import InputError
from brierly.journal.batch import TAG_PREFIX
from brierly.journal.values import CATEGORY_PREFIX, LONGEST_TEXT

MOST_ROWS = 50_000
_MOST_NAMES = 1_000
_MOST_CELLS = 5_000_000

# A number is taken as its text, and the OpenAPI document must say so.
_TEXT_OR_NUMBER = {"anyOf": [{"type": "string", "maxLength": LONGEST_TEXT}, {"type": "number"}]}
Text = Annotated[str, Field(max_length=LONGEST_TEXT), WithJsonSchema(_TEXT_OR_NUMBER)]


def _optional(description: str) -> Any:
    return Field(None, description=description)


class _Row(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: Text | None = _optional("What is forecast. Without it, question and due make the id.")
    question: Text | None = _optional("The question in words.")
    due: Text | None = _optional("When the outcome should be known, in ISO 8601.")
    note: Text | None = _optional("Anything to keep with it.")


class NewForecast(_Row):
    prob: StrictFloat | dict[Text, StrictFloat] = Field(
        description='From 0 to 1, or one for each category: {"H": 0.5, "D": 0.3, "A": 0.2}.'
    )
    issued: Text | None = _optional(
        "When it was made, in ISO 8601. An update needs it; the journal times a first forecast."
    )
    forecaster: Text | None = _optional("Who made it.")
    model: Text | None = _optional("The model's version.")
    data_as_of: Text | None = _optional("The time of the newest data that it used.")
    tags: dict[Text, Text] | None = _optional('To group by later: {"league": "East"}.')


class NewOutcome(_Row):
    outcome: StrictBool | Text = Field(
        description="true, false, 1, 0, yes, no, a category or void."
    )
    resolved: Text | None = _optional("When it became known, in ISO 8601.")


class BatchBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    forecasts: list[NewForecast] = Field([], max_length=MOST_ROWS, fail_fast=True)
    outcomes: list[NewOutcome] = Field([], max_length=MOST_ROWS, fail_fast=True)

    def frames(self) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
        return _forecasts(self.forecasts), _outcomes(self.outcomes)


def _forecasts(rows: Sequence[NewForecast]) -> pl.DataFrame | None:
    if not rows:
        return None
    single = [None if isinstance(row.prob, dict) else row.prob for row in rows]
    categories = [row.prob if isinstance(row.prob, dict) else {} for row in rows]
    return pl.DataFrame(
        [
            *_texts(rows, NewForecast.model_fields.keys() - {"prob", "tags"}),
            pl.Series("prob", single, pl.Float64),
            *_spread(categories, CATEGORY_PREFIX, pl.Float64),
            *_spread([row.tags or {} for row in rows], TAG_PREFIX, pl.String),
        ]
    )


def _outcomes(rows: Sequence[NewOutcome]) -> pl.DataFrame | None:
    if not rows:
        return None
    said = [str(row.outcome) for row in rows]
    others = _texts(rows, NewOutcome.model_fields.keys() - {"outcome"})
    return pl.DataFrame([*others, pl.Series("outcome", said)])


def _texts(rows: Sequence[_Row], names: set[str]) -> list[pl.Series]:
    return [pl.Series(name, [getattr(row, name) for row in rows], pl.String) for name in names]


def _spread(cells: Sequence[Mapping[str, Any]], prefix: str, kind: Any) -> list[pl.Series]:
    names = dict.fromkeys(name for cell in cells for name in cell)
    if len(names) > (most := min(_MOST_NAMES, _MOST_CELLS // len(cells))):
        raise InputError(
            f"These forecasts have {len(names):,} different categories or tags; for a batch of "
            f"this length the limit is {most:,}. Send smaller batches. Nothing was recorded.",
            code="too_large",
        )
    return [pl.Series(prefix + name, [cell.get(name) for cell in cells], kind) for name in names]
