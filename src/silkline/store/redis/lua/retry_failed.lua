#!lua
--uses queue
-- In: after and up_to, numbers of lines (nil for the last). Out: {queued, after, up to}.
-- It takes one page of the list, so that a long one does not hold up the server.

local after, up_to, queued = input.after, input.up_to or run.last_record, 0
if gone then return pack({0, up_to, up_to}) end
local lines = call('ZRANGEBYSCORE', R .. 'failed', after + 1, up_to, 'LIMIT', 0, 1000)
if #lines == 0 then after = up_to end
for _, data in ipairs(lines) do
  local line = Line.named(unpacked(data))
  after = line.number
  if line.retry then
    local entry = Entry.named(line.retry)
    call('ZREM', R .. 'failed', data)
    for _, name in ipairs(line.counters) do count(name, -1) end
    entry.filtered = false  -- its key has been seen
    add(entry)
    queued = queued + 1
  end
end
run.failed = run.failed - queued
if input.after == 0 then forget_missing_files() end
reopen()
flush()
return pack({queued, after, up_to})
