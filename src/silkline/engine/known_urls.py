"""Spares the store most of the links that it would drop as seen."""

_MOST = 4 << 20  # bytes in each of the two generations, or about 20,000 usual URLs
_ENTRY = 130  # besides the URL


class KnownUrls:
    """Recent URLs that the store is known to have, and the least depth it has them at."""

    def __init__(self) -> None:
        self._new: dict[str, int] = {}
        self._old: dict[str, int] = {}
        self._size = 0  # of the new

    def has(self, url: str, depth: int) -> bool:
        known = self._new.get(url)
        if known is None and (known := self._old.get(url)) is not None:
            self.learn({url: known})
        return known is not None and known <= depth

    def learn(self, offered: dict[str, int]) -> None:
        self._new.update(offered)
        self._size += _ENTRY * len(offered) + sum(map(len, offered))
        if self._size > _MOST:
            self._old, self._new, self._size = self._new, {}, 0

    def forget(self) -> None:
        self._new, self._old, self._size = {}, {}, 0
