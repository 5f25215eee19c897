"""Which origins offer HTTP/2 and then refuse it, and so are asked over HTTP/1.1."""

from silkline.rules.recent import Recent
from silkline.rules.urls import origin_of

_REMEMBERED = 20_000


class Downgrades:
    """Those that one worker has met. It holds hashes, since a URL may be of any length."""

    def __init__(self) -> None:
        self._origins = Recent[int, bool](_REMEMBERED)
        self._dropped = Recent[int, bool](_REMEMBERED)

    def has(self, url: str) -> bool:
        return bool(self._origins.weight and self._origins.get(hash(origin_of(url))))

    def refused(self, url: str) -> None:
        self._origins.put(hash(origin_of(url)), True)

    def dropped(self, url: str) -> None:
        """On a kept connection, a reset looks like a close. Twice for one URL is not chance."""
        if self._dropped.get(hash(url)):
            self.refused(url)
        self._dropped.put(hash(url), True)
