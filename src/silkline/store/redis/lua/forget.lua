#!lua flags=allow-oom
--uses shelves
-- In: runs. Out: whether there may be more to forget.
-- It takes a few at a time, so that many do not hold up the server.

local MOST = 500
if gone then return pack(false) end
local keys = call('ZRANGEBYSCORE', reached, '-inf', (run.number or 0) - input.runs, 'LIMIT', 0, MOST)
if #keys > 0 then
  call('HDEL', shelf_key(PAGES), unpack(keys))
  call('ZREM', reached, unpack(keys))
end
return pack(#keys == MOST)
