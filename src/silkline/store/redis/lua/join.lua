#!lua flags=allow-oom
--uses queue shelves
-- In: the fields of Joining, with `worker` encoded, and `tags` for the shards of a new run.
-- Out: {how, run}.
-- Allowed on a full server, since --fresh is one way to free it.

if stored then
  reap()
  flush()
end
-- This worker is there already if the script is being sent again after a lost reply.
local alone = #workers() == (is_worker() and 1 or 0)
local repeated = run.id == input.run and is_worker()
local known = call('HGET', crawl, 'definition')
local fresh = input.fresh and alone
if known and known ~= input.definition and not fresh then return pack({'different', run.id}) end

local began = repeated or not stored or fresh or (input.again and run.finished)
if began and not repeated then
  local healthy = call('HGET', crawl, 'healthy_items')
  if healthy then call('HSET', crawl, 'baseline', healthy) end
  if fresh then
    call('HDEL', crawl, 'baseline', 'verdict')
    call('UNLINK', prefix .. 'memos')
    empty_shelves()
  end
  if not stored then call('HSET', crawl, 'baseline', input.baseline) end
  call('HDEL', crawl, 'healthy_items')
  call('HSET', crawl, 'definition', input.definition)
  local began_at = math.max(now, (run.began or 0) + 0.001)
  replace_run(input.run)
  if input.tags then call('HSET', crawl, 'tags', pack(input.tags)) end
  run.began, run.is_fresh, run.shards = began_at, fresh, input.shards
  run.shard = (input.shards or 1) > 1 and 0 or nil
  run.by_depth, run.by_domain, run.url_rule = input.by_depth, input.by_domain, input.url_rule
  run.number = call('HINCRBY', crawl, 'runs', 1)
elseif run.cleared then
  return pack({'cleared', run.id})
elseif alone then
  run.halt, run.paused = false, false
  for _, duty in ipairs(duties()) do
    duty.done = false
    save_duty(duty)
  end
end

if input.login and run.session == 0 then
  run.session, run.steps = 1, -1
elseif not input.login and run.steps ~= 0 and alone then
  run.steps, freed[LOGIN] = 0, true
end
for _, name in ipairs(input.outputs) do
  call('SADD', prefix .. 'outputs', name)
  call('SADD', R .. 'outputs', name)
end
for _, name in ipairs(input.readers) do call('SADD', R .. 'readers', name) end
for _, name in ipairs(input.feeds) do call('SADD', prefix .. 'outputs', name) end
reopen()
call('HSET', crawl, 'terms', input.terms)
hear(me, input.worker)
flush()
return pack({began and 'began' or alone and 'resumed' or 'joined', run.id})
