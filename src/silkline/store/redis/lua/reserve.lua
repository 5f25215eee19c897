#!lua
--uses shelves
-- In: key, value, budget, limit. Out: the value that the key has now.

if gone then return pack('') end
local shelf = shelf_key(RUN)
local held = call('HGET', shelf, input.key)
if held then return pack(held) end
if input.limit then
  if tonumber(call('HGET', shelf, input.budget) or 0) >= input.limit then return pack('') end
  call('HINCRBY', shelf, input.budget, 1)
end
call('HSET', shelf, input.key, input.value)
return pack(input.value)
