"""Asking Sentinel which server is the primary."""

import asyncio
import math
import time
from contextlib import suppress

from redis import exceptions
from redis.asyncio import Connection

from silkline.store.redis import troubles
from silkline.store.redis.address import Address, Node
from silkline.store.redis.wire import ask, fields_of

_ASK_EVERY = 1.0  # a primary that has been replaced may go on taking writes, which will be lost
_PASSED_OVER = 30.0  # seconds, for a sentinel that did not answer


class Sentinels:
    """A URL's sentinels. They are asked in turn, so one that is out of date is soon overruled."""

    def __init__(self, address: Address) -> None:
        self.primary = address.nodes[0]  # the latest that any has named, once one has answered
        self.replicas = 0  # that they know of, alive or not
        self._service = address.service
        self._connections = [address.connection_to(n, is_sentinel=True) for n in address.nodes]
        self._epoch = -1  # it rises with each failover
        self._silent: dict[Connection, float] = {}  # and until when each is passed over
        self._lock = asyncio.Lock()
        self._asked_at = -math.inf

    async def find(self) -> Node:
        """Ask until one answers."""
        errors: list[Exception] = []
        async with self._lock:
            for connection in sorted(self._in_turn(), key=self._is_silent):
                try:
                    await self._ask(connection)
                except (exceptions.RedisError, OSError) as error:
                    errors.append(error)
                else:
                    return self.primary
        raise self._explained(errors)

    async def look_again(self) -> None:
        """Ask one if it is time, and if any is likely to answer."""
        if self._lock.locked() or time.monotonic() - self._asked_at < _ASK_EVERY:
            return
        async with self._lock:
            for connection in self._in_turn():
                if not self._is_silent(connection):
                    with suppress(exceptions.RedisError, OSError):
                        await self._ask(connection)
                    break
            self._asked_at = time.monotonic()

    def _in_turn(self) -> list[Connection]:
        self._connections.append(self._connections.pop(0))
        return self._connections

    def _is_silent(self, connection: Connection) -> bool:
        return time.monotonic() < self._silent.get(connection, 0)

    async def _ask(self, connection: Connection) -> None:
        try:
            told = fields_of(await ask(connection, "SENTINEL", "MASTER", self._service))
        except BaseException:
            self._silent[connection] = time.monotonic() + _PASSED_OVER
            await connection.disconnect(nowait=True)
            raise
        if (epoch := int(told[b"config-epoch"])) >= self._epoch:
            self._epoch, self.replicas = epoch, int(told[b"num-slaves"])
            self.primary = told[b"ip"].decode(), int(told[b"port"])

    def _explained(self, errors: list[Exception]) -> Exception:
        for error in errors:
            why = troubles.reason(error)
            if isinstance(error, exceptions.AuthenticationError):
                return troubles.SetUpError(
                    "has sentinels that refuse the user name or password; they get only the URL's"
                    " options sentinel_username and sentinel_password"
                )
            if "No such master" in why:
                return troubles.SetUpError(f"has no sentinel that watches {self._service!r}")
            if "unknown command" in why:
                return troubles.SetUpError("names a server that is no sentinel; use redis://")
            if mistake := troubles.mistake(error):
                return troubles.SetUpError(mistake)
        return exceptions.ConnectionError(f"no sentinel answers: {troubles.reason(errors[0])}")

    async def close(self) -> None:
        for connection in self._connections:
            await connection.disconnect(nowait=True)
