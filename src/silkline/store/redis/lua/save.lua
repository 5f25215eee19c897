#!lua flags=allow-oom
--uses queue shelves
-- In: duty, counters, and perhaps results and shelving. Out: whether this worker owns the duty.
-- Drops the items that every output of the run has, which is how a full server recovers.

local duty = not gone and Duty.get(R .. 'duties', input.duty.name)
if not duty or duty.owner ~= me then return pack(false) end
duty.position, duty.mark, duty.done = input.duty.position, input.duty.mark, input.duty.done
duty.unsure = input.duty.unsure
save_duty(duty)
if input.results then gather(input.results) end
if input.shelving then shelve(input.shelving) end
for name, value in pairs(input.counters) do call('HSET', R .. 'counters', name, value) end

flush_list('items')
local everywhere, kept = run.items, false
for _, output in ipairs(call('SUNION', R .. 'outputs', R .. 'readers')) do
  local its = Duty.get(R .. 'duties', output)
  local at = its and its.position or 0
  if at >= run.trimmed then  -- or it came too late ever to be whole, and is not waited for
    everywhere = math.min(everywhere, at - (its and its.unsure or 0))
    kept = kept or (output ~= '-' and call('SISMEMBER', R .. 'outputs', output) == 1)
  end
end
if kept and everywhere > run.trimmed then
  local count = everywhere - run.trimmed
  local last = call('LRANGE', R .. 'items', math.max(0, count - LATEST), count - 1)
  call('RPUSH', R .. 'latest', unpack(last))  -- these stay to be looked at
  call('LTRIM', R .. 'latest', -LATEST, -1)
  call('LTRIM', R .. 'items', count, -1)
  run.trimmed = everywhere
end
flush()
return pack(true)
