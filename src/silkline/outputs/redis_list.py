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
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis, exceptions

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs.irrevocable import REMEMBERED, Irrevocable, Recalled
from silkline.outputs.item_log import IDENTITY_BYTES
from silkline.store.redis import troubles
from silkline.store.redis.address import Address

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
    """See `silkline.outputs.protocol.Sink`."""

    def __init__(self, url: str, default_key: str) -> None:
        address = Address(url, "the Redis URL of -o", ours=("key",))
        self._key = address.ours.get("key", default_key)
        self.name = f"{address.server}?key={self._key}"
        self._run = ""
        with address.errors():
            self._redis = Redis.from_url(address.url, socket_timeout=15)
            self._redis.connection_pool.make_connection()

    def _recall(self, run: str, after: int) -> Recalled:
        self._run = run
        with self._errors():
            if self._redis.type(self._key) not in (b"list", b"none"):
                raise UsageError(f"cannot write to {self.name}: that key is not a list")
        return Recalled(*self._script(_RECALL, after))

    def _give(self, items: list[bytes], identities: bytes, after: int, position: int) -> None:
        if not self._script(_GIVE, after, position, identities, *items):  # open it and look again
            raise OutputUnreachableError(f"{self.name} has lost writes, or had another writer")

    def _script(self, text: str, *arguments: Any) -> Any:
        common = self._key, f"silkline:written:{{{self._key}}}:", self._run, int(time.time())
        with self._errors():
            return self._redis.eval(text, 1, *common, *arguments)

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.RedisError as error:
            why = troubles.reason(error)
            if mistake := troubles.mistake(error):
                raise UsageError(f"{self.name} {mistake}") from None
            # A full server has room again once the list's readers catch up.
            if troubles.may_pass(error) or isinstance(error, exceptions.OutOfMemoryError):
                raise OutputUnreachableError(f"{self.name} is out of reach ({why})") from None
            raise OutputError(f"cannot write to {self.name}: {why}") from None
