"""A link to Redis that waits out restarts and failovers, and the errors that it can end in."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from redis import exceptions

from silkline.errors import StoreError, UsageError
from silkline.options.messages import without_password
from silkline.store.redis import troubles
from silkline.store.redis.address import Address
from silkline.store.redis.link import Link
from silkline.store.redis.sentinels import Sentinels

log = logging.getLogger("silkline")
T = TypeVar("T")
_RETRY_GAP = 0.5


class LostReplyError(Exception):
    """A command that is not to be repeated may or may not have run, or was not sent."""


class Server:
    """What the connections to one URL share, so that an outage is told of once."""

    def __init__(self, url: str, patience: float) -> None:
        self.address = Address(url)
        self.sentinels = Sentinels(self.address)  # they are asked only if the URL has any
        self.shown = without_password(url)
        self.patience = patience
        self.waiting: set[Connection] = set()


class Connection:
    """A patient link to the server with `key`. It calls `on_break` if that may have lost writes."""

    def __init__(self, server: Server, key: str, on_break: Callable[[], None] = lambda: None):
        self.shown = server.shown
        self.link = Link(server.address, key, server.sentinels)
        self._server = server
        self._on_break = on_break
        self._lock = asyncio.Lock()
        self._down_since: float | None = None  # one wait for all commands, not one for each

    async def send(self, *command: Any, repeat: bool = True) -> Any:
        """Send a command until it is answered. Other error replies raise `ResponseError`."""
        return await self.use(lambda link: link.send(*command), repeat)

    async def use(self, work: Callable[[Link], Awaitable[T]], repeat: bool = True) -> T:
        """As `send`, for anything that is done with the link."""
        drops, waiting = self.link.drops, self._server.waiting
        async with self._lock:
            if not repeat and drops != self.link.drops:  # it was meant for the server as it was
                raise LostReplyError
            while True:
                sent_at = time.monotonic()
                try:
                    reply = await work(self.link)
                except asyncio.CancelledError:
                    self._on_break()
                    raise
                except (exceptions.RedisError, OSError) as error:
                    self._raise_unless_passing(error)
                    await self.link.drop()
                    self._on_break()
                    if not repeat:
                        raise LostReplyError from None
                    await self._wait(sent_at, error)
                else:
                    if waiting == {self}:
                        log.warning("Redis is back")
                    waiting.discard(self)
                    self._down_since = None
                    return reply

    async def _wait(self, sent_at: float, error: Exception) -> None:
        if self._down_since is None:  # an idle connection may simply have been closed
            self._down_since = sent_at
            return
        why, patience = troubles.reason(error), self._server.patience
        if time.monotonic() - self._down_since >= patience:
            raise StoreError(f"Redis at {self.shown} is out of reach: {why}")
        if not self._server.waiting:
            log.warning("Redis is out of reach (%s); waiting up to %g s", why, patience)
        self._server.waiting.add(self)
        await asyncio.sleep(_RETRY_GAP)

    def _raise_unless_passing(self, error: Exception) -> None:
        # Some refusals can be done without, so those are left to whoever sent the command.
        is_reply = isinstance(error, exceptions.ResponseError)
        if not is_reply and (mistake := troubles.mistake(error)):
            raise UsageError(f"Redis at {self.shown} {mistake}") from None
        if isinstance(error, exceptions.OutOfMemoryError):
            raise StoreError(
                f"Redis at {self.shown} is out of memory; raise its maxmemory"
            ) from None
        if not troubles.may_pass(error):
            raise error

    async def close(self) -> None:
        await self.link.drop()
