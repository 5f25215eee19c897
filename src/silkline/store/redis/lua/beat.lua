#!lua flags=allow-oom
--uses seen queue
-- In: {Worker, whether to dismiss the silent}. Out: the workers that are alive.

if not stored then return pack({}) end
local heard = tonumber(call('ZSCORE', prefix .. 'heard', me)) or 0
hear(me, input[1])
if input[2] and now - heard <= SILENCE / 2 then
  reap()
  flush()
end
return pack(workers())
