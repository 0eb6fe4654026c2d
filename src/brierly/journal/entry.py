"""What one entry holds, and how entries are chained. docs/formats/journal.md specifies both."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

FORMAT = 2
EXPORT_FORMAT = 1
MARKER = "brierly_journal"  # The first name in an export.
GENESIS = "0" * 64
# No field may contain it, so a joined entry can be split in one way only.
SEPARATOR = "\x1f"

FORECAST, RESOLUTION, CORRECTION, PLAN = "forecast", "resolution", "correction", "plan"
KINDS = (FORECAST, RESOLUTION, CORRECTION, PLAN)
YES, NO, VOID = "yes", "no", "void"
DEFAULT_FORECASTER = "me"


class JournalEntry(NamedTuple):
    """The hashed fields, in order. Each is text, and empty when it does not apply."""

    kind: str
    recorded: str
    id: str = ""
    question: str = ""
    forecaster: str = ""
    prob: str = ""
    categories: str = ""
    outcome: str = ""
    time: str = ""
    claimed: str = ""
    due: str = ""
    tags: str = ""
    model: str = ""
    data_as_of: str = ""
    note: str = ""


FIELDS = JournalEntry._fields
COLUMNS = ("entry", *FIELDS, "digest")


def folded(name: str) -> str:
    """The form in which two spellings of a name are equal, as they are in the scores."""
    return name.lower()


def link(previous: str, number: int, fields: Sequence[str]) -> str:
    """An entry's digest, which commits to the entry and to everything before it."""
    line = f"{previous}{SEPARATOR}{number}{SEPARATOR}{SEPARATOR.join(fields)}"
    return sha256(line.encode()).hexdigest()
