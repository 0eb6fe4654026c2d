"""What a journal holds, in outline. It takes the same time however long the journal is."""

import time
from pathlib import Path
from typing import get_args

from brierly.frozen import frozen
from brierly.journal import finding, index, times
from brierly.journal.finding import Count, Filter
from brierly.journal.records import State
from brierly.journal.store import JournalStore, indexed

# As many as a menu can usefully offer.
MOST_NAMES = 100


@frozen
class Overview:
    """Two overviews with the same `state` give the same scores. `taken` is on the monotonic clock.

    `forecasters`, and each tag's values, stop at one more than `MOST_NAMES`. The tags that most
    questions have come first. `has` holds any of: outcome, model, categories, yes/no.
    """

    state: str
    taken: float
    entries: int
    counts: dict[State, Count]
    forecasters: list[str]
    tags: dict[str, list[str]]
    has: frozenset[str]

    @classmethod
    def of(cls, store: JournalStore) -> "Overview":
        head, most = store.head(), MOST_NAMES + 1
        query = "SELECT value FROM counts WHERE field = ? ORDER BY questions DESC, key LIMIT ?"
        tags = [tag for (tag,) in store.connection.execute(query, (index.TAG, MOST_NAMES))]
        return cls(
            state=f"{head.digest} {store.began[: times.DATE_LENGTH]}",
            taken=time.monotonic(),
            entries=head.entries,
            counts={state: finding.count(store, Filter(state)) for state in get_args(State)},
            forecasters=finding.names(store, index.FORECASTER, most),
            tags={tag: finding.names(store, index.TAG + tag, most) for tag in tags},
            has=frozenset(finding.names(store, index.HAS, most)),
        )

    @property
    def questions(self) -> int:
        return self.counts["open"].questions + self.counts["resolved"].questions


def overview_of(path: Path) -> Overview:
    with indexed(path) as store:
        return Overview.of(store)
