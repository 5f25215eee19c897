"""A worker's copies of the scripts, styles and pictures that its rendered pages share."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from weakref import WeakValueDictionary

from silkline.fetch.protocol import Reply
from silkline.rules import page_calls
from silkline.rules.page_calls import Setback
from silkline.rules.recent import Recent

_MOST_BYTES = 64 << 20
_OVERHEAD = 2048


class Assets:
    """A cache of them. Pages that want the same one at once wait for one request."""

    def __init__(self) -> None:
        self._kept = Recent[Hashable, tuple[float, Reply]](_MOST_BYTES)
        self._asking = WeakValueDictionary[Hashable, asyncio.Lock]()

    async def get(
        self, key: Hashable, send: Callable[[], Awaitable[Reply | Setback]]
    ) -> Reply | Setback:
        async with self._asking.setdefault(key, asyncio.Lock()):
            kept = self._kept.get(key)
            if kept and kept[0] > time.monotonic():
                return kept[1]
            result = await send()
            if isinstance(result, Reply) and page_calls.is_reusable(result.status, result.headers):
                bare = Reply(result.status, result.headers, result.body)
                weight = len(bare.body) + len(repr(key)) + _OVERHEAD
                self._kept.put(key, (time.monotonic() + page_calls.REUSED_FOR, bare), weight)
            return result
