"""Spares the store most of the links that it would drop as seen."""

_MOST = 20_000  # in each of the two generations


class KnownUrls:
    """Recent URLs that the store is known to have, and the least depth it has them at."""

    def __init__(self) -> None:
        self._new: dict[str, int] = {}
        self._old: dict[str, int] = {}

    def has(self, url: str, depth: int) -> bool:
        known = self._new.get(url)
        if known is None and (known := self._old.get(url)) is not None:
            self._new[url] = known
        return known is not None and known <= depth

    def learn(self, offered: dict[str, int]) -> None:
        self._new.update(offered)
        if len(self._new) > _MOST:
            self._old, self._new = self._new, {}

    def forget(self) -> None:
        self._new, self._old = {}, {}
