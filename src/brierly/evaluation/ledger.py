"""The account of every row read. Ledgers of two batches add up to that of both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from brierly.evaluation import findings
from brierly.evaluation.findings import Marked
from brierly.results.base import Coverage, Finding, Rows

Key = TypeVar("Key")


@dataclass(frozen=True, slots=True)
class Ledger:
    """`flagged` rows were used, but need a word. `labels` gives each outcome label's meaning.

    `today` is the date taken as today, in days and as text.
    """

    read: int = 0
    used: int = 0
    eligible: int = 0
    excluded: dict[str, Marked] = field(default_factory=dict)
    flagged: dict[str, Marked] = field(default_factory=dict)
    coverage: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    today: tuple[float, str] | None = None

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(
            self.read + other.read,
            self.used + other.used,
            self.eligible + other.eligible,
            added(self.excluded, other.excluded),
            added(self.flagged, other.flagged),
            added(self.coverage, other.coverage),
            self.labels | other.labels,
            tuple(dict.fromkeys(self.notes + other.notes)),
            max(filter(None, [self.today, other.today]), default=None),
        )

    @property
    def rows(self) -> Rows:
        return Rows(self.read, self.used, {why: rows.count for why, rows in self.excluded.items()})

    @property
    def coverages(self) -> tuple[Coverage, ...]:
        """For forecasters side by side, how many rows each had before only shared ones counted."""
        found = tuple(Coverage(name, count, self.eligible) for name, count in self.coverage.items())
        return found if len(found) > 1 else ()

    def findings(self) -> Iterator[Finding]:
        yield from (findings.flag(code, rows) for code, rows in self.flagged.items())
        yield from (findings.exclusion(why, rows) for why, rows in self.excluded.items())


def added(one: Mapping[Key, Any], other: Mapping[Key, Any]) -> dict[Key, Any]:
    """Both mappings, with the values of shared keys added up."""
    return {
        **one,
        **{key: one[key] + value if key in one else value for key, value in other.items()},
    }
