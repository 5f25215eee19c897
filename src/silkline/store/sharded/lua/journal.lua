#!lua flags=no-writes
--uses mail
-- In: source. Out: the stamps that this shard could go back to in that one's lane, the latest last.

if gone then return false end
local stamps = call('LRANGE', R .. 'journal:' .. input.source, 0, -1)
for i, line in ipairs(stamps) do stamps[i] = stamp_of(line) end
if #stamps == 0 or number_of(stamps[1]) == 1 then table.insert(stamps, 1, '') end
return pack(stamps)
