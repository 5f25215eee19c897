#!lua flags=allow-oom
--uses mail standing
-- In: older_than (seconds), salt (for stamps). Out: {standing, the fields of each Consignment}.
-- Sorts the outbox into a sack for each shard that it has parcels for.

if gone then return false end
local parcels, consignments, size = {}, {}, 0
if run.posted_at and now - run.posted_at >= input.older_than then
  repeat
    local some = call('LPOP', R .. 'outbox', 50) or {}
    for _, parcel in ipairs(some) do
      local to = string.byte(parcel)
      parcels[to], size = parcels[to] or {}, size + #parcel
      table.insert(parcels[to], string.sub(parcel, 2))
    end
    if #some < 50 then run.posted_at = nil end
  until not run.posted_at or size > MOST_BYTES
  save_run()
end
for to, some in pairs(parcels) do
  local after = stamp_in('sent', to)
  local stamp = struct.pack('>I6', number_of(after) + 1) .. input.salt
  local sack = stamp .. table.concat(some)
  call('RPUSH', R .. 'lane:' .. to, sack)
  call('HSET', R .. 'sent', to, stamp)
  consignments[#consignments + 1] = {run.shard, to, after, after, stamp_in('released', to), {sack}}
end
return pack({standing(next_due()), consignments})
