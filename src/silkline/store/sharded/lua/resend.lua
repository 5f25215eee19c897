#!lua flags=no-writes
--uses mail
-- In: target, and the stamps of its journal.
-- Out: {a Consignment that goes on from the last sack that both know, whether there is more}, or
-- nothing in it if they know none.

if gone then return false end
local to, stamps = input.target, input.stamps
for at = #stamps, 1, -1 do
  local known = count_up_to(stamps[at], to)
  if known then
    local sacks, size, left = {}, 0, call('LLEN', R .. 'lane:' .. to) - known
    while #sacks < left and size < MOST_BYTES do
      sacks[#sacks + 1] = call('LINDEX', R .. 'lane:' .. to, known + #sacks)
      size = size + #sacks[#sacks]
    end
    local released = stamp_in('released', to)
    return pack({{run.shard, to, stamps[at], stamps[#stamps], released, sacks}, #sacks < left})
  end
end
return pack({})
