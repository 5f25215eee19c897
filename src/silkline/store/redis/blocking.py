"""A link for code that blocks, which may itself have been called from an event loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import closing
from typing import Any, TypeVar

from redis import exceptions

from silkline.store.redis.address import Address
from silkline.store.redis.link import Link
from silkline.store.redis.sentinels import Sentinels

T = TypeVar("T")


class BlockingLink:
    """Runs a `Link` in a thread of its own, from its first use until it is closed."""

    def __init__(self, address: Address, key: str) -> None:
        self._address = address
        self._key = key
        self._running: tuple[asyncio.AbstractEventLoop, Link] | None = None

    def use(self, work: Callable[[Link], Coroutine[Any, Any, T]]) -> T:
        """Raises as `Link` does."""
        if not self._running:
            self._sentinels = Sentinels(self._address)
            link = Link(self._address, self._key, self._sentinels)
            self._running = asyncio.new_event_loop(), link
            threading.Thread(
                target=_serve, args=self._running[:1], name="silkline-redis", daemon=True
            ).start()
        loop, link = self._running
        return asyncio.run_coroutine_threadsafe(_attempt(work, link), loop).result()

    def close(self) -> None:
        if self._running:
            self.use(Link.drop)
            self.use(lambda _: self._sentinels.close())
            (loop, _), self._running = self._running, None
            loop.call_soon_threadsafe(loop.stop)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with closing(loop):
        loop.run_forever()


async def _attempt(work: Callable[[Link], Coroutine[Any, Any, T]], link: Link) -> T:
    try:
        return await work(link)
    except (exceptions.RedisError, OSError):
        await link.drop()
        raise
