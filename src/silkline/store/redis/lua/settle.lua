#!lua
--uses seen queue lease
-- In: {token, the last token that was answered, cookie version, Batch}.
-- Out: the parts of a Turn, or nothing if the run is gone.
-- Sent again with the same token, it changes nothing and gives the same answer.

local NEAR = 1000  -- how far down a list to look for a seed that another worker may have taken
local SAMPLE, SAMPLES, SPARSE = 5, 720, 60
if gone then return false end
local token, answered, cookie_version, batch = unpack(input)
local settlements, notices, seeds, loose, login, logged_out, halt, want, idle, max_pages,
  per_host, delay, share, taken, holding = unpack(batch, 1, 15)

local last = call('GET', R .. 'turn:' .. me)
local last_token = last and struct.unpack('>I6', last) or 0
if token <= last_token then return string.sub(last, 7) end

local function apply(notice)
  local name, host_name, version, condition, gap, pause, hold, open_for, good, shut, via, robots,
    why = unpack(notice, 1, 13)
  if pause > 0 or why then
    local host = host_of(host_name)
    if pause > 0 then host.paused = math.max(host.paused, now + pause) end
    host.quiet, host.why = math.max(host.quiet, now + math.max(pause, hold)), why
    call('ZADD', prefix .. 'quiet', host.quiet, host_name)
  end
  local origin = origin_of(name)
  if not origin or (version and version ~= origin.version) then return end
  origin.condition, origin.gap, origin.via = condition, gap, via
  origin.held = math.max(origin.held, now + hold)
  origin.open_until = open_for and now + open_for or origin.open_until
  origin.version = origin.version + (good and 0 or 1)
  call(shut and 'SADD' or 'SREM', R .. 'shut', name)
  if robots then call('HSET', R .. 'robots', name, robots) end
end

local function rebook(host, key, next_start)
  if next_start then
    host.due, host.undo = math.max(host.due, next_start), math.max(host.undo, next_start)
  elseif host.booked == key then
    host.due, host.booked = host.undo, nil
  end
end

local function keep_cookies(cookies)
  run.cookie_version = run.cookie_version + 1
  for name, value in pairs(cookies) do
    call('HSET', R .. 'cookies', name, value)
    call('ZADD', R .. 'cookie_versions', run.cookie_version, name)
  end
end

local function settle(settlement)
  local key, its_token, outcome, next_start, its_counters, cookies = unpack(settlement, 1, 6)
  local lease = get(R .. 'leases:' .. me, key)
  if not lease or lease[1] ~= its_token then return false end
  local request, kind = get(R .. 'requests', key), outcome[1]
  release(me, key, lease, request)
  rebook(host_of(lease[2]), key, next_start)
  for name, change in pairs(its_counters) do count(name, change) end
  if next(cookies) and lease[4] == run.session then keep_cookies(cookies) end

  if kind == 'again' then
    run.pending = run.pending + 1
    if outcome[3] then
      run.errors, request[9] = run.errors + 1, outcome[3]
      store_request(key, request)
    end
    if outcome[2] > 0 then
      call('ZADD', R .. 'waiting', now + outcome[2], key)
    else
      make_ready(key, request)
    end
    return true
  end

  local host = host_of(request[3])
  host.queued, host.ended = host.queued - 1, host.ended + 1
  call('HDEL', R .. 'requests', key)
  if run.by_depth then call('ZREM', R .. 'levels:' .. request[3], key) end
  if kind == 'done' then
    run.done, run.pages = run.done + 1, run.pages + (request[6] == 0 and outcome[3] and 1 or 0)
    gather(outcome[2], true)
  elseif kind == 'failed' then
    run.pages = run.pages + (#outcome[2][1] > 0 and 1 or 0)
    run.errors = run.errors + (outcome[3][3] and 0 or 1)
    list(outcome[3])
    gather(outcome[2], true)
  else
    if outcome[2][7] then give_up(key) end
    if not add(outcome[2], true) then run.done = run.done + 1 end
  end
  step(request[6], -1)
  return true
end

-- A seed is queued only by the worker that removes it from the list, in the same script.
local function take(key, seed, harvest)
  local kind = call('TYPE', key).ok
  local removed = kind == 'list' and call('LPOS', key, seed, 'MAXLEN', NEAR)
      and call('LREM', key, 1, seed)
    or kind == 'set' and call('SREM', key, seed)
    or kind == 'zset' and call('ZREM', key, seed)
  if removed == 1 then gather(harvest) end
end

local function sample()
  local number = math.floor(now / SAMPLE)
  if number == run.sampled then return end
  run.sampled = number
  call('HSET', R .. 'history', number, pack({now, run.done, run.errors, run.items}))
  if number % SPARSE ~= 0 then call('HDEL', R .. 'history', number - SAMPLES) end
end

-- Redis has lost its last writes, so it may think that this worker holds what it settled long ago.
if last_token < answered then return_leases(me) end

local lost, leases, log_in, cookies = {}, {}, false, {}
for _, notice in ipairs(notices) do apply(notice) end
if logged_out > 0 and logged_out == run.session then log_in_again() end
for _, settlement in ipairs(settlements) do
  if not settle(settlement) then lost[#lost + 1] = settlement[1] end
end
local before = run.last_request
gather(seeds)
local new_seeds = run.last_request - before
for _, seed in ipairs(taken) do take(unpack(seed)) end
for name, change in pairs(loose) do count(name, change) end
if last_token < answered and run.steps > 0 then log_in_again() end
if login and login[1] == run.session and run.steps > 0 then
  for _, entry in ipairs(login[2]) do add(entry) end
  step(run.session, -1)
end
run.halt = run.halt or halt or false
if want > 0 and not run.halt and not run.paused and is_worker() then
  if run.steps < 0 then run.steps, log_in = 1, true end
  run.delay = delay
  leases = lease({
    token = token, want = want, idle = idle, max_pages = max_pages, per_host = per_host,
    delay = delay, share = share, holding = holding,
  })
end
if #settlements > 0 then run.settled_at = now end
sample()
flush()

if cookie_version ~= run.cookie_version then
  for _, name in ipairs(call('ZRANGEBYSCORE', R .. 'cookie_versions', cookie_version + 1, '+inf')) do
    cookies[#cookies + 1] = {name, call('HGET', R .. 'cookies', name)}
  end
end
local answer = pack({
  now, totals(), leases, lost, next_due(), cookies, run.cookie_version, run.session,
  run.steps == 0, log_in, run.halt, call('ZCARD', prefix .. 'heard'), new_seeds,
})
call('SET', R .. 'turn:' .. me, struct.pack('>I6', token) .. answer, 'EX', 86400)
return answer
