"""Taking pushed seeds on a Cluster, where no one script can reach both their key and the crawl's.

Some are first set aside in their own slot, each with a name of its own, where all workers see the
same ones. The crawl queues a seed only if its name is new, so it may be offered many times.
Those that were queued are kept for a while, and offered again if the crawl may have gone back.
"""

import os

from msgspec.structs import replace

from silkline.store.protocol import TakenSeed
from silkline.store.redis import cluster
from silkline.store.redis.connection import Connection, Server
from silkline.store.redis.link import Link
from silkline.store.redis.replicas import GIVEN_UP

_NAME = 12  # bytes, at the start of a row
# The last key never exists, so a slot that is being moved refuses the script.
_SET_ASIDE = f"""#!lua flags=allow-oom
local call, now = redis.call, tonumber(redis.call('TIME')[1])
local key, aside, queued, of_run = unpack(KEYS)
local limit, salt, run, offers_again = unpack(ARGV, 1, 4)
if call('GETSET', of_run, run) ~= run then call('UNLINK', queued) end
for i = 5, #ARGV do
  if call('LREM', aside, 1, ARGV[i]) == 1 then
    call('RPUSH', queued, struct.pack('>I6', now) .. ARGV[i])
  end
end
local oldest = call('LINDEX', queued, 0)
while oldest and struct.unpack('>I6', oldest) < now - {2 * GIVEN_UP} do
  call('LPOP', queued)
  oldest = call('LINDEX', queued, 0)
end
while offers_again == '1' and call('EXISTS', queued) == 1 do
  call('LPUSH', aside, string.sub(call('RPOP', queued), 7))
end

local kind = call('TYPE', key).ok
if call('EXISTS', aside) == 0 and kind ~= 'none' then
  local seeds = kind == 'list' and call('LPOP', key, limit)
    or kind == 'set' and call('SPOP', key, limit)
    or kind == 'zset' and call('ZPOPMAX', key, limit)
  if not seeds then return false end
  for i = 1, #seeds, kind == 'zset' and 2 or 1 do
    call('RPUSH', aside, salt .. struct.pack('>I4', i) .. seeds[i])
  end
end
return call('LRANGE', aside, 0, limit - 1)
"""


class SeedsAside:
    """One key's seeds, for one crawl. They are queued through `to_crawl`."""

    def __init__(self, server: Server, key: str, crawl: str, to_crawl: Link) -> None:
        aside = f"silkline:seeds:{cluster.tag_for(key)}:{crawl}"
        self._keys = key, aside, f"{aside}:queued", f"{aside}:run", f"{aside}:never"
        self._connection = Connection(server, key)
        self._to_crawl = to_crawl
        self._drops: int | None = None
        self._offered: list[bytes] = []  # rows
        self._queued: list[bytes] = []

    async def peek(self, limit: int, run: str) -> list[bytes] | None:
        """None if the key holds something else."""
        queued, self._queued = self._queued, []
        is_in_doubt, self._drops = self._drops != self._to_crawl.drops, self._to_crawl.drops
        terms = limit, os.urandom(_NAME - 4), run, int(is_in_doubt)
        rows = await self._connection.send(
            "EVAL", _SET_ASIDE, len(self._keys), *self._keys, *terms, *queued
        )
        self._offered = rows or []
        return None if rows is None else [row[_NAME:] for row in rows]

    def named(self, taken: TakenSeed) -> TakenSeed:
        """As the crawl is to get it. It has it before the next `peek`."""
        row = next(each for each in self._offered if each[_NAME:] == taken.seed)
        self._offered.remove(row)
        self._queued.append(row)
        return replace(taken, key="", seed=row[:_NAME])

    async def close(self) -> None:
        await self._connection.close()
