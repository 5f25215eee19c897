"""A connection to whichever server is the primary for a key: alone, under Sentinel or in a Cluster.

redis-py's own clients for those are not used, as they hide what a crawl must know. They send a
command again when its reply is lost, and do not say that another server has taken over, which may
lack the last writes.
"""

import asyncio
import random
from contextlib import suppress
from typing import Any

from redis import exceptions
from redis.asyncio import Connection

from silkline.store.redis import cluster, troubles
from silkline.store.redis.address import Address, Node
from silkline.store.redis.sentinels import Sentinels
from silkline.store.redis.wire import ask, fields_of

# By URL. Any will do to find a Cluster again when the nodes that the URL names are gone.
_known_nodes: dict[str, list[Node]] = {}


class Link:
    """Commands are sent once, one at a time, and raise redis-py's errors or `OSError`.

    After an error that may pass, `drop` it, and the next command looks for the primary anew.
    """

    def __init__(self, address: Address, key: str, sentinels: Sentinels) -> None:
        self.slots: cluster.Slots | None = None  # on a Cluster, as of the last time it connected
        self.drops = 0
        self._address = address
        self._key = key
        self._sentinels = sentinels if address.service else None
        self._connection: Connection | None = None
        self._node: Node | None = None

    async def send(self, *command: Any) -> Any:
        try:
            return await ask(await self.connect(), *command)
        except asyncio.CancelledError:  # or the next command would read this one's reply
            await self.drop()
            raise

    async def connect(self) -> Connection:
        if not self._connection:
            return await self._find()
        if self._sentinels:
            await self._sentinels.look_again()
            if self._sentinels.primary != self._node:
                raise exceptions.ConnectionError("Sentinel has chosen another primary")
        return self._connection

    async def _find(self) -> Connection:
        try:
            if self._sentinels:
                hello = await self._greet(await self._sentinels.find())
                if hello.get(b"role", b"master") != b"master":
                    raise exceptions.ConnectionError("Sentinel has yet to name the new primary")
            else:
                await self._find_among_nodes()
        except BaseException:
            await self._hang_up()
            raise
        assert self._connection
        return self._connection

    async def _find_among_nodes(self) -> None:
        nodes = _known_nodes.get(self._address.server, self._address.nodes)
        # The one that was left has died or sent us on, and in either case others know better.
        *spare, last = sorted(nodes, key=lambda node: node == self._node)
        for node in spare:
            with suppress(exceptions.RedisError, OSError):
                hello = await self._greet(node)
                if hello.get(b"mode") == b"cluster" or node in self._address.nodes:
                    break  # or else a dead node's address has gone to some other server
        else:
            hello = await self._greet(last)
        assert self._connection
        if hello.get(b"mode") == b"sentinel":
            raise troubles.SetUpError("is a sentinel; use redis+sentinel://HOST:PORT/SERVICE")
        if hello.get(b"mode") != b"cluster":
            self.slots = None
            if len(self._address.nodes) > 1:
                raise troubles.SetUpError("is no Cluster, so its URL can name only one server")
            return
        self.slots = await cluster.Slots.read(self._connection)
        # The nodes that are given up for dead are not among these, so none is waited for again.
        alive = random.sample(self.slots.nodes, len(self.slots.nodes))
        _known_nodes[self._address.server] = list(dict.fromkeys([*alive, *self._address.nodes]))
        if (primary := self.slots.primary_of(self._key)) != self._node:
            await self._greet(primary)

    async def _greet(self, node: Node) -> dict[bytes, Any]:
        """Connect, and return what the server says of itself. A proxy may say nothing."""
        await self._hang_up()
        self._node, self._connection = node, self._address.connection_to(node)
        await self._connection.connect()  # type: ignore[no-untyped-call]
        try:
            return fields_of(await ask(self._connection, "HELLO"))
        except exceptions.ResponseError as error:
            if troubles.may_pass(error):
                raise
            return {}

    async def known_replicas(self) -> int:
        """How many servers might take this one's place, whether or not they are in touch."""
        if self.slots:
            return cluster.replicas_in(await self.send("CLUSTER", "NODES"))
        return self._sentinels.replicas if self._sentinels else 0

    async def drop(self) -> None:
        self.drops += 1
        await self._hang_up()

    async def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.disconnect(nowait=True)
