"""The robots.txt of origins that rendered pages call, such as an API's, which have no queue."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeAlias
from weakref import WeakValueDictionary

from silkline.fetch.protocol import Reply
from silkline.rules import redirects, robots, urls
from silkline.rules.page_calls import Setback
from silkline.rules.recent import Recent
from silkline.rules.robots import Robots

_Send: TypeAlias = Callable[[str], Awaitable[Reply | Setback]]
_MOST_BYTES = 8 << 20
_SHUNNED_FOR = 10  # times as long as it took to fail, so that a dead host holds up few pages
_LONGEST_SHUNNING = 60.0


class OtherRobots:
    """Each worker asks for itself. While one cannot be read, nothing is sent to its origin."""

    def __init__(self, user_agent: str) -> None:
        self._user_agent = user_agent
        self._known = Recent[str, tuple[float, Robots | Setback]](_MOST_BYTES)
        self._asking = WeakValueDictionary[str, asyncio.Lock]()

    async def rules(self, url: str, send: _Send) -> Robots | Setback:
        origin = urls.origin_of(url)
        async with self._asking.setdefault(origin, asyncio.Lock()):
            began, known = time.monotonic(), self._known.get(origin)
            if known and known[0] > began:
                return known[1]
            found = await self._read(origin, send)
            now = time.monotonic()
            if isinstance(found, Robots):
                self._known.put(origin, (now + robots.REFRESH, found), found.size + len(origin))
            elif found.may_pass and not found.wait:
                rest = min(_SHUNNED_FOR * (now - began), _LONGEST_SHUNNING)
                self._known.put(origin, (now + rest, found), 1000 + len(origin))
                found.wait = rest
            return found

    async def _read(self, origin: str, send: _Send) -> Robots | Setback:
        url, body = f"{origin}/robots.txt", b""
        for hops in range(robots.MAX_HOPS + 1):
            reply = await send(url)
            if isinstance(reply, Setback):
                if hops and reply.is_private:  # as if it were missing
                    break
                return reply
            if robots.is_unavailable(reply.status):
                return Setback(f"was not sent, as its robots.txt answered {reply.status}")
            if not (target := redirects.web_target(reply.status, reply.headers, url)):
                body = reply.body if reply.status < 300 else b""
                break
            url = target
        return Robots(body, self._user_agent)
