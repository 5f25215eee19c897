#!lua
--uses seen queue
-- In: {after, up to: numbers of records, or nil for the last}. Out: {queued, after, up to}.
-- It takes one page of the list, so that a long one does not hold up the server.

local after, up_to, queued = input[1], input[2] or run.last_record, 0
if gone then return pack({0, up_to, up_to}) end
local lines = call('ZRANGEBYSCORE', R .. 'failed', after + 1, up_to, 'LIMIT', 0, 1000)
if #lines == 0 then after = up_to end
for _, line in ipairs(lines) do
  local number, _, names, retry = unpack(unpacked(line))
  after = number
  if retry then
    call('ZREM', R .. 'failed', line)
    for _, name in ipairs(names) do count(name, -1) end
    retry[7] = false  -- its key has been seen
    add(retry)
    queued = queued + 1
  end
end
run.failed = run.failed - queued
reopen()
flush()
return pack({queued, after, up_to})
