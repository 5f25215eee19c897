#!lua flags=allow-oom
--uses seen queue
-- In: {name, position, mark, done, Harvest or nil}. Out: whether this worker owns the duty.
-- Drops the items that every output of the run has, which is how a full server recovers.

local name, position, mark, done, harvest = unpack(input, 1, 5)
local duty = not gone and get(R .. 'duties', name)
if not duty or duty[3] ~= me then return pack(false) end
duty[4], duty[5], duty[6] = position, mark, done
save_duty(duty)
if harvest then gather(harvest) end

local everywhere, kept = run.items, false
for _, output in ipairs(call('SMEMBERS', R .. 'outputs')) do
  local its = get(R .. 'duties', output)
  local at = its and its[4] or 0
  if at >= run.trimmed then  -- or it came too late ever to be whole, and is not waited for
    everywhere, kept = math.min(everywhere, at), kept or output ~= '-'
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
