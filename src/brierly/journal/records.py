"""What the journal's methods return."""

from dataclasses import asdict
from typing import Any, Literal

from brierly.frozen import frozen

State = Literal["open", "overdue", "resolved"]


@frozen
class _Record:
    def to_dict(self) -> dict[str, Any]:
        """The same as `--json` prints."""
        return asdict(self)


@frozen
class Forecast(_Record):
    """One forecaster's word on one question, and its state now. Times are ISO 8601, in UTC."""

    id: str
    question: str
    prob: float | dict[str, float]
    issued: str
    due: str | None
    outcome: str | None
    forecaster: str
    state: State
    resolved: str | None
    first_outcome: str | None
    updates: int
    claimed: bool
    tags: dict[str, str]
    model: str | None
    data_as_of: str | None
    note: str | None
    entry: int


@frozen
class SealedPlan(_Record):
    """The text of an evaluation plan, and when the journal first saw it."""

    entry: int
    sealed: str
    name: str
    text: str
    sha256: str


@frozen
class Recorded(_Record):
    """How many rows of a batch were new, and how many were there already."""

    forecasts: int
    outcomes: int
    repeated_forecasts: int
    repeated_outcomes: int
    head: str


@frozen
class Imported(Recorded):
    """A table's batch, with how many `rows` were read, used and excluded, and how it was read."""

    rows: dict[str, Any]
    reading: list[str]


@frozen
class Restored(_Record):
    """How many entries of an export were new, and how many were there already."""

    added: int
    repeated: int
    head: str


@frozen
class Verification(_Record):
    """The state of the chain. `entries` and `head` describe the part that is sound."""

    ok: bool
    entries: int
    head: str
    problem: str | None
    published_entry: int | None
