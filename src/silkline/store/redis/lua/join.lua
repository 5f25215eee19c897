#!lua flags=allow-oom
--uses seen queue
-- In: the fields of Joining. Out: {how, run}.
-- Allowed on a full server, since --fresh is one way to free it.

local worker, id, definition, outputs, terms, by_depth, login, again, fresh = unpack(input)
if stored then
  reap()
  flush()
end
-- This worker is there already if the script is being sent again after a lost reply.
local alone = #workers() == (is_worker() and 1 or 0)
local repeated = run.id == id and is_worker()
local known = call('HGET', crawl, 'definition')
fresh = fresh and alone
if known and known ~= definition and not fresh then return pack({'different', run.id}) end

local began = repeated or not stored or fresh or (again and run.finished)
if began and not repeated then
  local healthy = call('HGET', crawl, 'healthy_items')
  if healthy then call('HSET', crawl, 'baseline', healthy) end
  if fresh then call('HDEL', crawl, 'baseline', 'verdict') end
  call('HDEL', crawl, 'healthy_items')
  call('HSET', crawl, 'definition', definition)
  replace_run(id)
  run.by_depth = by_depth
elseif run.cleared then
  return pack({'cleared', run.id})
elseif alone then
  run.halt, run.paused = false, false
  for _, duty in ipairs(duties()) do
    duty[6] = false
    save_duty(duty)
  end
end

if login and run.session == 0 then
  run.session, run.steps = 1, -1
elseif not login and run.steps ~= 0 and alone then
  run.steps, freed[LOGIN] = 0, true
end
for _, name in ipairs(outputs) do
  call('SADD', prefix .. 'outputs', name)
  call('SADD', R .. 'outputs', name)
end
reopen()
call('HSET', crawl, 'terms', terms)
hear(me, worker)
flush()
return pack({began and 'began' or alone and 'resumed' or 'joined', run.id})
