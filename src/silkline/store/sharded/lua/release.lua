#!lua flags=allow-oom
--uses mail
-- In: lanes, each with its shard and the stamps that are sent and received for good. Out: true.

if gone then return false end
for _, lane in ipairs(input.lanes) do
  local to, sent, received = unpack(lane)
  local count = math.min(count_up_to(sent, to) or 0, count_up_to(received, to) or 0)
  if count > 0 then
    call('HSET', R .. 'released', to, stamp_of(call('LINDEX', R .. 'lane:' .. to, count - 1)))
    call('LTRIM', R .. 'lane:' .. to, count, -1)
  end
end
return pack(true)
