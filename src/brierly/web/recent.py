"""A store in memory that forgets what was used longest ago."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Recent(Generic[Item]):
    def __init__(self, most: int) -> None:
        self._most = most
        self._items: dict[Hashable, Item] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Item | None:
        return self._items.get(key)

    def use(self, key: Hashable, new: Callable[[], Item]) -> Item:
        """The item of this key, which is made if there is none. It becomes the newest."""
        with self._lock:
            item = self._items[key] = self._items.pop(key) if key in self._items else new()
            if len(self._items) > self._most:
                del self._items[next(iter(self._items))]
            return item

    def pop(self, key: Hashable) -> Item | None:
        with self._lock:
            return self._items.pop(key, None)

    def newest_first(self) -> list[Item]:
        with self._lock:
            return list(reversed(self._items.values()))
