"""A worker's parsed copies of the robots.txt files that the store holds."""

from silkline.rules.robots import Robots
from silkline.store.protocol import Store

_CACHED = 4096


class RobotsCache:
    """A copy is known by when it was read, so a newer one takes its place."""

    def __init__(self, store: Store, user_agent: str) -> None:
        self._store = store
        self._user_agent = user_agent
        self._rules: dict[str, tuple[float, Robots]] = {}

    async def rules(self, origin: str, read_at: float) -> Robots:
        cached = self._rules.get(origin)
        if cached and cached[0] == read_at:
            return cached[1]
        return self.remember(origin, read_at, await self._store.robots(origin))

    def remember(self, origin: str, read_at: float, body: bytes) -> Robots:
        if len(self._rules) >= _CACHED:
            del self._rules[next(iter(self._rules))]
        self._rules[origin] = read_at, Robots(body, self._user_agent)
        return self._rules[origin][1]
