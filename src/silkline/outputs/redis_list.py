"""A Redis list of JSON items, as scrapy-redis's pipeline fills it.

Readers may pop the list, so each run's journal (see `irrevocable.py`) is kept beside it and written
in the same step. No key has a TTL, which would let a server evict it. All are plain strings, so a
user needs no right but GET and SET for them. Under silkline:written:{KEY}: they are:

    runs        the runs that have keys here
    RUN         the furthest position in the item log
    RUN:length  of the journal
    RUN:used    when it was last written
    RUN:N       a ring of pages of the journal
"""

import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from redis import exceptions

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs.irrevocable import REMEMBERED, Irrevocable, Recalled
from silkline.outputs.protocol import Place
from silkline.rules.item_log import IDENTITY_BYTES
from silkline.store.redis import cluster, replicas, troubles
from silkline.store.redis.address import Address
from silkline.store.redis.blocking import BlockingLink
from silkline.store.redis.link import Link
from silkline.store.redis.replicas import Ripening

T = TypeVar("T")
_WAIT_FOR_REPLICAS = 3.0
_PAGE = 500
_COMMON = f"""#!lua
local SIZE, REMEMBERED, PAGE = {IDENTITY_BYTES}, {REMEMBERED}, {_PAGE}
local PAGES, KEPT = REMEMBERED / PAGE + 1, 90 * 86400
local call, list, prefix, run, now = redis.call, KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local after = tonumber(ARGV[4])
local function number(name) return tonumber(call('GET', prefix .. name)) or 0 end
local function page(at) return prefix .. run .. ':' .. math.floor(at / PAGE) % PAGES end
local length = number(run .. ':length')
"""
_RECALL = f"""{_COMMON}
if not redis.acl_check_cmd('RPUSH', list, '') then call('RPUSH', list, '') end  -- fails, in words
if number(run .. ':used') == 0 then  -- a new run clears away those that are long unused
  local kept = {{run}}
  for other in string.gmatch(call('GET', prefix .. 'runs') or '', '%S+') do
    if number(other .. ':used') > now - KEPT then
      kept[#kept + 1] = other
    else
      local ends = {{'', ':length', ':used'}}
      for n = 0, math.min(PAGES - 1, number(other .. ':length') / PAGE) do
        ends[#ends + 1] = ':' .. n
      end
      for _, each in ipairs(ends) do call('SET', prefix .. other .. each, '', 'XX', 'PX', 1) end
    end
  end
  call('SET', prefix .. 'runs', table.concat(kept, ' '))
end
call('SET', prefix .. run .. ':used', now)

local found, at = {{}}, math.max(after, length - REMEMBERED)
while at < length do
  found[#found + 1] = string.sub(call('GET', page(at)) or '', at % PAGE * SIZE + 1)
  at = at - at % PAGE + PAGE
end
return {{length, table.concat(found), number(run)}}
"""
_GIVE = f"""{_COMMON}
if length ~= after then return 0 end
local position, identities = tonumber(ARGV[5]), ARGV[6]
for i = 7, #ARGV do call('RPUSH', list, ARGV[i]) end
while #identities > 0 do
  local before = length % PAGE > 0 and call('GET', page(length)) or ''
  local more = string.sub(identities, 1, (PAGE - length % PAGE) * SIZE)
  call('SET', page(length), before .. more)
  length, identities = length + #more / SIZE, string.sub(identities, #more + 1)
end
call('SET', prefix .. run .. ':length', length)
call('SET', prefix .. run .. ':used', now)
call('SET', prefix .. run, math.max(number(run), position))
return 1
"""


class RedisList(Irrevocable):
    """See `silkline.outputs.protocol.Sink`.

    A failover may take the list back to an earlier moment than the state. So the mark also has a
    place that the replicas are known to have reached, and the state keeps the items since then.
    """

    _may_go_back = True

    def __init__(self, url: str, default_key: str) -> None:
        address = Address(url, "the Redis URL of -o", ours=("key",))
        self._key = address.ours.get("key", default_key)
        self.name = f"{address.server}?key={self._key}"
        self._run = ""
        self._link = BlockingLink(address, self._key)
        self._ripening = Ripening[Place]()

    def _recall(self, run: str, after: int) -> Recalled:
        self._run, self._ripening = run, Ripening()
        if self._use(lambda link: link.send("TYPE", self._key)) not in (b"list", b"none"):
            raise UsageError(f"cannot write to {self.name}: that key is not a list")
        return Recalled(*self._script(_RECALL, after))

    def _give(self, items: list[bytes], identities: bytes, after: int, position: int) -> None:
        if not self._script(_GIVE, after, position, identities, *items):  # open it and look again
            raise OutputUnreachableError(f"{self.name} has lost writes, or had another writer")

    def _held_for_good(self, place: Place, is_last: bool) -> Place | None:
        if not is_last:
            return self._use(lambda link: self._ripening.offer(place, link, link.drops))
        self._give([], b"", self._mark.length, place.position)
        if not self._use(partial(replicas.catch_up, seconds=_WAIT_FOR_REPLICAS)):
            raise OutputUnreachableError(f"{self.name} has a replica that lacks its last items")
        return None if self._use(replicas.progress).absent else place

    def _script(self, text: str, *arguments: Any) -> Any:
        async def run(link: Link) -> Any:
            await link.connect()
            tag = cluster.tag_for(self._key) if link.slots else f"{{{self._key}}}"
            prefix = f"silkline:written:{tag}:"
            # The second key never exists, so a slot that is being moved refuses the script.
            common = 2, self._key, f"{prefix}never", prefix, self._run, int(time.time())
            return await link.send("EVAL", text, *common, *arguments)

        return self._use(run)

    def close(self) -> None:
        self._link.close()

    def _use(self, work: Callable[[Link], Coroutine[Any, Any, T]]) -> T:
        try:
            return self._link.use(work)
        except (exceptions.RedisError, OSError) as error:
            why = troubles.reason(error)
            if mistake := troubles.mistake(error):
                raise UsageError(f"{self.name} {mistake}") from None
            # A full server has room again once the list's readers catch up.
            if troubles.may_pass(error) or isinstance(error, exceptions.OutOfMemoryError):
                raise OutputUnreachableError(f"{self.name} is out of reach ({why})") from None
            raise OutputError(f"cannot write to {self.name}: {why}") from None
