#!lua flags=allow-oom
--uses queue
-- In: worker (encoded), reap, and perhaps alive. Out: the workers that are alive.

if not stored then return pack({}) end
local heard = tonumber(call('ZSCORE', prefix .. 'heard', me)) or 0
hear(me, input.worker)
if input.reap and now - heard <= SILENCE / 2 then
  reap(input.alive)
  flush()
end
return pack(workers())
