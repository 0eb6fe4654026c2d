"""The account of every row read. Ledgers of two batches add up to that of both."""

from collections.abc import Iterator
from dataclasses import field

from brierly.evaluation import findings, signs
from brierly.evaluation.findings import Marked
from brierly.evaluation.slots import merged
from brierly.frozen import frozen
from brierly.results.base import Coverage, Finding, Rows, unlisted
from brierly.sources.matches import Matches


@frozen(slots=True)
class Ledger:
    """`flagged` rows were used, but need a word. `labels` gives each outcome label's meaning.

    `today` is the date taken as today, in days and as text. `label_counts` and `as_fractions` are
    as `signs` gives them.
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
    label_counts: dict[str, int] = field(default_factory=dict)
    as_fractions: float = 0.0
    matches: Matches | None = unlisted(default=None)

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(
            self.read + other.read,
            self.used + other.used,
            self.eligible + other.eligible,
            merged(self.excluded, other.excluded),
            merged(self.flagged, other.flagged),
            merged(self.coverage, other.coverage),
            self.labels | other.labels,
            tuple(dict.fromkeys(self.notes + other.notes)),
            max(filter(None, [self.today, other.today]), default=None),
            merged(self.label_counts, other.label_counts),
            self.as_fractions + other.as_fractions,
            self.matches + other.matches if self.matches and other.matches else other.matches,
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
        yield from signs.on_percent(self.as_fractions)
        yield from findings.of_join(self.matches) if self.matches else ()
        yield from (findings.flag(code, rows) for code, rows in self.flagged.items())
        yield from (findings.exclusion(why, rows) for why, rows in self.excluded.items())
