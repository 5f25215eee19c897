"""Taking pushed seeds on a Cluster, where no one script can reach both their key and the crawl's.

Some are first set aside in their own slot, each under a name of its own, where all workers see the
same ones. The crawl queues a seed only if its name is new, and then it is deleted.
"""

import os
from functools import partial

from msgspec.structs import replace

from silkline.store.protocol import TakenSeed
from silkline.store.redis import cluster
from silkline.store.redis.connection import Connection, Server
from silkline.store.redis.replicas import catch_up

_WAIT = 0.05  # for the crawl's replicas
# KEYS[3] never exists, so a slot that is being moved refuses the script.
_SET_ASIDE = """#!lua flags=allow-oom
local call, key, aside, limit = redis.call, KEYS[1], KEYS[2], ARGV[1]
for i = 3, #ARGV do call('HDEL', aside, ARGV[i]) end
local kind = call('TYPE', key).ok
if call('EXISTS', aside) == 0 and kind ~= 'none' then
  local seeds = kind == 'list' and call('LPOP', key, limit)
    or kind == 'set' and call('SPOP', key, limit)
    or kind == 'zset' and call('ZPOPMAX', key, limit)
  if not seeds then return false end
  for i = 1, #seeds, kind == 'zset' and 2 or 1 do
    call('HSET', aside, ARGV[2] .. struct.pack('>I4', i), seeds[i])
  end
end
return call('HGETALL', aside)
"""


class SeedsAside:
    """One key's seeds, for one crawl. They are queued through `to_crawl`."""

    def __init__(self, server: Server, key: str, crawl: str, to_crawl: Connection) -> None:
        aside = f"silkline:seeds:{cluster.tag_for(key)}:{crawl}"
        self._keys = key, aside, f"{aside}:never"
        self._connection = Connection(server, key)
        self._offered: list[tuple[bytes, bytes]] = []  # names and seeds
        self._queued: list[bytes] = []
        self._to_crawl, self._drops = to_crawl, 0

    async def peek(self, limit: int) -> list[bytes] | None:
        """None if the key holds something else."""
        queued, self._queued, link = self._queued, [], self._to_crawl.link
        is_copied = bool(queued) and await self._to_crawl.use(partial(catch_up, seconds=_WAIT))
        if not is_copied or link.drops != self._drops:  # a failover may yet lose them, or has
            queued = []
        self._drops = link.drops
        found = await self._connection.send(
            "EVAL", _SET_ASIDE, len(self._keys), *self._keys, limit, os.urandom(8), *queued
        )
        if found is None:
            return None
        self._offered = sorted(zip(found[::2], found[1::2], strict=True))
        return [seed for _, seed in self._offered]

    def named(self, taken: TakenSeed) -> TakenSeed:
        """As the crawl is to get it. It has it before the next `peek`."""
        name, _ = offered = next(each for each in self._offered if each[1] == taken.seed)
        self._offered.remove(offered)
        self._queued.append(name)
        return replace(taken, key="", seed=name)

    async def close(self) -> None:
        await self._connection.close()
