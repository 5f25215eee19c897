"""One connection to Redis that outlasts restarts, and the errors that it can end in."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from redis import exceptions
from redis.asyncio import ConnectionPool

from silkline.errors import StoreError, UsageError
from silkline.options.values import without_password
from silkline.store.redis import troubles
from silkline.store.redis.address import Address

log = logging.getLogger("silkline")
_TIMEOUT = 15.0
_RETRY_GAP = 0.5


class LostReplyError(Exception):
    """A command that is not to be repeated may or may not have run, or was not sent."""


class Connection:
    """`on_break` is called whenever the server may since have restarted."""

    def __init__(self, url: str, patience: float, on_break: Callable[[], None]) -> None:
        self.shown = without_password(url)
        self._patience = patience
        self._on_break = on_break
        self._lock = asyncio.Lock()
        self._down_since: float | None = None  # one wait for all commands, not one for each
        self._warned = False
        self._breaks = 0
        address = Address(url)
        with address.errors():
            pool = ConnectionPool.from_url(
                address.url, socket_timeout=_TIMEOUT, socket_connect_timeout=5, protocol=2
            )
            self._connection = pool.make_connection()  # type: ignore[no-untyped-call]

    async def send(self, *command: Any, repeat: bool = True) -> Any:
        """Send a command until it is answered. Other error replies raise `ResponseError`."""
        breaks = self._breaks
        async with self._lock:
            if not repeat and breaks != self._breaks:  # it was meant for the server as it was
                raise LostReplyError
            while True:
                sent_at = time.monotonic()
                try:
                    reply = await self._send(command)
                except (exceptions.RedisError, OSError) as error:
                    self._raise_unless_passing(error)
                    await self._break()
                    if not repeat:
                        raise LostReplyError from None
                    await self._wait(sent_at, error)
                else:
                    if self._warned:
                        log.warning("Redis is back")
                    self._down_since, self._warned = None, False
                    return reply

    async def _send(self, command: tuple[Any, ...]) -> Any:
        try:
            await self._connection.send_command(*command, check_health=False)
            return await self._connection.read_response()
        except asyncio.CancelledError:  # or the next command would read this one's reply
            await self._break()
            raise

    async def _break(self) -> None:
        await self._connection.disconnect(nowait=True)
        self._breaks += 1
        self._on_break()

    async def _wait(self, sent_at: float, error: Exception) -> None:
        if self._down_since is None:  # an idle connection may simply have been closed
            self._down_since = sent_at
            return
        why = troubles.reason(error)
        if time.monotonic() - self._down_since >= self._patience:
            raise StoreError(f"Redis at {self.shown} is out of reach: {why}")
        if not self._warned:
            self._warned = True
            log.warning("Redis is out of reach (%s); waiting up to %g s", why, self._patience)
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
        await self._connection.disconnect(nowait=True)
