"""A table of what a worker knows of each host, which cannot grow with the crawl."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Recent(dict[str, T]):
    """Makes a missing value, and forgets the older half of its keys when it has `most`."""

    def __init__(self, make: Callable[[], T], most: int) -> None:
        self._make = make
        self._most = most

    def __missing__(self, key: str) -> T:
        if len(self) >= self._most:
            for old in list(self)[: self._most // 2]:
                del self[old]
        self[key] = value = self._make()
        return value
