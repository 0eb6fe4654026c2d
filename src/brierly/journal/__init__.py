"""The forecast journal: an append-only, hash-chained record in one SQLite file."""

from brierly.journal.api import Journal
from brierly.journal.records import Forecast, Imported, Recorded, Restored, SealedPlan, Verification
from brierly.journal.store import is_journal

__all__ = [
    "Forecast",
    "Imported",
    "Journal",
    "Recorded",
    "Restored",
    "SealedPlan",
    "Verification",
    "is_journal",
]
