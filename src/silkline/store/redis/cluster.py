"""Which primary of a Cluster has which keys."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, count

from redis import exceptions
from redis.asyncio import Connection
from redis.crc import key_slot

from silkline.store.redis.address import Node
from silkline.store.redis.wire import ask


def slot_of(key: str) -> int:
    return key_slot(key.encode())


@cache
def tag_for(key: str) -> str:
    """What another key must contain to be in the same slot."""
    slot = slot_of(key)
    if slot_of(f"{key}:") == slot == slot_of(f":{key}"):  # it has a tag of its own
        return key
    tags = chain([f"{{{key}}}"], (f"{{{number}}}{key}" for number in count()))
    return next(tag for tag in tags if slot_of(tag) == slot)  # the first, unless it has a brace


class Slots:
    """A Cluster as one of its nodes sees it."""

    def __init__(self, ranges: list[tuple[range, Node]], nodes: list[Node]) -> None:
        self._ranges = ranges
        self.nodes = nodes  # primaries and replicas
        self.primaries = list(dict.fromkeys(primary for _, primary in ranges))

    @classmethod
    async def read(cls, connection: Connection) -> "Slots":
        ranges, nodes = [], list[Node]()
        for first, last, *servers in sorted(await ask(connection, "CLUSTER", "SLOTS")):
            # A node that names no host is on the one that was asked.
            found = [(host.decode() if host else connection.host, at) for host, at, *_ in servers]
            ranges.append((range(first, last + 1), found[0]))
            nodes += found
        return cls(ranges, list(dict.fromkeys(nodes)))

    def primary_of(self, key: str) -> Node:
        slot = slot_of(key)
        for slots, primary in self._ranges:
            if slot in slots:
                return primary
        raise exceptions.ConnectionError(f"no node of the Cluster serves slot {slot}")

    def names_on(self, primary: Node, start: str) -> Iterator[str]:
        """Those of `start` and a number that, as hash tags, would be on a primary."""
        names = (f"{start}{number}" for number in count())
        return (name for name in names if self.primary_of(name) == primary)


def replicas_in(nodes: bytes) -> int:
    """Those of the node that gave this reply to CLUSTER NODES, alive or not."""
    rows = [line.split() for line in nodes.splitlines()]
    own = next(row[0] for row in rows if b"myself" in row[2])
    return sum(row[3] == own for row in rows)
