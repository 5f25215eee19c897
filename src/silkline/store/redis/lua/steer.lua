#!lua flags=allow-oom
--uses seen queue
-- In: Steering. Out: nothing.

local paused, host, delay = unpack(input, 1, 3)
if gone then return false end
if paused ~= nil then run.paused = paused end
if host then host_of(host).delay = delay end
flush()
return false
